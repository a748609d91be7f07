"""Bad Zarr, HDF5, GGUF and PyTorch files are refused by their cause, within caps on memory and time."""

import gzip
import io
import json
import pickle
import resource
import struct
import zipfile

import numpy as np
import pytest

h5py = pytest.importorskip("h5py")

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def array(chunk=bytes(16), chunks=(4,), **changes):
    metadata = {
        **{
            "zarr_format": 3,
            "node_type": "array",
            "shape": [4],
            "data_type": "int32",
            "fill_value": 0,
            "codecs": [BYTES],
        },
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default"},
    }
    return {"zarr.json": json.dumps({**metadata, **changes}).encode(), "c/0": chunk}


def sharded(shard, chunks=(4,), inner=(2,), index_codecs=(BYTES,)):
    settings = {"chunk_shape": inner, "codecs": [BYTES], "index_codecs": index_codecs}
    return array(shard, chunks, codecs=[{"name": "sharding_indexed", "configuration": settings}])


def gguf(*fields, tensors=0, keys=1, version=3):
    texts = [struct.pack("<Q", len(field)) + field.encode() if isinstance(field, str) else field for field in fields]
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys) + b"".join(texts)


def gguf_tensor(extent, kind=0, offset=0):
    return gguf("w", struct.pack("<IQIQ", 1, extent, kind, offset), bytes(64), tensors=1, keys=0)


def checkpoint(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("m/data.pkl", content)
    return file.getvalue()


def doubled(value, times):
    for _ in range(times):
        value = [value, value]
    return value


def hdf5(fill):
    file = io.BytesIO()
    with h5py.File(file, "w") as opened:
        fill(opened)
    return file.getvalue()


def with_raw_chunk(file, data, **filters):
    file.create_dataset("a", (4,), "i4", chunks=(4,), allow_unknown_filter=True, **filters).id.write_direct_chunk(
        (0,), data
    )


def with_damaged_heap(offset, damage):
    """The heap's size is at 8 bytes from its start, and its first object's index and size at 16 and 24."""
    content = bytearray(hdf5(lambda file: file.create_dataset("a", data=[1]).attrs.create("units", "kelvin")))
    start = content.index(b"GCOL") + offset
    content[start : start + len(damage)] = damage
    return bytes(content)


GROUP = json.dumps({"zarr_format": 2}).encode()
BAD_FILES = {
    "zarr: not JSON": (lambda: {"zarr.json": b"{"}, "not valid JSON"),
    "zarr: nested JSON": (lambda: {"zarr.json": b"[" * 10**6}, "nested past the limit"),
    "zarr: nested groups": (lambda: {"a/" * depth + ".zgroup": GROUP for depth in range(70)}, "nested past the limit"),
    "zarr: version": (lambda: array(zarr_format=4), "version '4' is not supported"),
    "zarr: shape": (lambda: array(shape=[2**61, 2**61], chunks=[1, 1]), "the header is corrupt"),
    "zarr: negative shape": (lambda: array(shape=[-1]), "no valid 'shape'"),
    "zarr: empty chunks": (lambda: array(chunks=[0]), "do not suit"),
    "zarr: huge chunks": (lambda: array(chunks=[2**40]), "over the limit"),
    "zarr: short chunk": (lambda: array(bytes(15)), "holds 15 bytes, but its shape and dtype need 16"),
    "zarr: bomb": (lambda: array(gzip.compress(bytes(10**6)), codecs=[BYTES, "gzip"]), "inflates past its size"),
    "zarr: corrupt": (lambda: array(codecs=[BYTES, "blosc"]), "Blosc data is corrupt"),
    "zarr: checksum": (lambda: array(bytes(20), codecs=[BYTES, "crc32c"]), "checksum is wrong"),
    "zarr: codec": (lambda: array(codecs=[BYTES, "numcodecs.pickle"]), "codec 'numcodecs.pickle' is not supported"),
    "zarr: dtype": (lambda: array(data_type="string"), "dtype 'string' is not supported"),
    "zarr: extension": (lambda: array(future={}), "'future', which is not supported"),
    "zarr: separator": (
        lambda: array(chunk_key_encoding={"name": "v2", "configuration": {"separator": "/../"}}),
        "separator",
    ),
    "zarr: short shard": (lambda: sharded(bytes(8)), "shorter than its index"),
    "zarr: shard's entry": (lambda: sharded(struct.pack("<4Q", 2**63, 8, 0, 8)), "truncated"),
    "zarr: huge index": (lambda: sharded(b"", [2**40], [1]), "more chunks than the limit"),
    "gguf: version": (lambda: gguf(version=1), "version 1 is not supported"),
    "gguf: big-endian": (lambda: gguf(version=3 << 24), "big-endian"),
    "gguf: counts": (lambda: gguf(tensors=2**60), "over the limit"),
    "gguf: string": (lambda: gguf(struct.pack("<Q", 2**62)), "truncated"),
    "gguf: array": (lambda: gguf("k", struct.pack("<IIQ", 9, 0, 2**62), bytes(10**7)), "more values than the limit"),
    "gguf: nesting": (lambda: gguf("k", b"\x09\0\0\0", struct.pack("<IQ", 9, 1) * 10**5), "nested past the limit"),
    "gguf: alignment": (lambda: gguf("general.alignment", struct.pack("<II", 4, 0)), "no power of two"),
    "gguf: offset": (lambda: gguf_tensor(4, offset=2**64 - 8), "reaches past its end"),
    "gguf: extent": (lambda: gguf_tensor(2**40), "reaches past its end"),
    "gguf: part of a block": (lambda: gguf_tensor(33, kind=2), "a block of Q4_0 has 32"),
    "gguf: type": (lambda: gguf_tensor(4, kind=999), "type 999 is not supported"),
    "pickle: truncated": (lambda: checkpoint(pickle.dumps({"a": 1})[:-4]), "truncated"),
    "pickle: stack": (lambda: checkpoint(b"\x80\x02R."), "corrupt"),
    "pickle: size": (lambda: checkpoint(bytes(2**27 + 1)), "over the limit"),
    "pickle: values": (lambda: checkpoint(b"]" * 10**7), "more values than the limit"),
    "pickle: nesting": (lambda: checkpoint(b"]" * 10**5 + b"a" * (10**5 - 1) + b"."), "nested past the limit"),
    "pickle: cycle": (lambda: checkpoint(b"]2a."), "nested past the limit"),
    "pickle: doubling": (lambda: checkpoint(pickle.dumps(doubled("x" * 100, 50))), "unfolds past the limit"),
    "hdf5: truncated": (lambda: hdf5(lambda file: file.create_dataset("a", data=np.ones(1000)))[:-100], "truncated"),
    "hdf5: only a signature": (lambda: b"\x89HDF\r\n\x1a\n" + bytes(600), "libhdf5 cannot read it"),
    "hdf5: nesting": (lambda: hdf5(lambda file: file.create_group("g/" * 100)), "64 levels"),
    "hdf5: vast heap": (lambda: with_damaged_heap(8, struct.pack("<Q", 2**40)), "attributes is over the limit"),
    "hdf5: empty object in the heap": (lambda: with_damaged_heap(16, bytes(16)), "heap of its attributes"),
    "hdf5: vast object in the heap": (lambda: with_damaged_heap(24, b"\xff" * 8), "heap of its attributes"),
    "hdf5: filter": (lambda: hdf5(lambda file: with_raw_chunk(file, bytes(16), compression=31999)), "filter 31999"),
    "hdf5: LZF": (
        lambda: hdf5(lambda file: with_raw_chunk(file, b"\x20\x05", compression="lzf")),
        "LZF data is corrupt",
    ),
    "classic NetCDF": (lambda: b"CDF\1" + bytes(100), "nccopy"),
    "a folder": (lambda: {"notes.txt": b""}, "holds no model"),
}


def within_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_its_cause(host, name):
    make, cause = BAD_FILES[name]
    content = make()
    for key, data in content.items() if isinstance(content, dict) else [("", content)]:
        (host.folder / "bad" / key).parent.mkdir(parents=True, exist_ok=True)
        (host.folder / "bad" / key).write_bytes(data)
    message = host.fail("convert", "bad", "out.npz", preexec_fn=within_limits)
    assert message.startswith("cannot load 'bad': ")
    assert cause in message
    assert host.files() == ["bad"]


def test_a_slice_of_a_vast_array_of_missing_chunks_is_quick(host):
    (host.folder / "vast").mkdir()
    (host.folder / "vast/zarr.json").write_bytes(array(shape=[2**50], fill_value=7)["zarr.json"])
    assert host.succeed("eval", "x[::2**48]", "x=vast", preexec_fn=within_limits).stdout == "[7 7 7 7]\n"


def test_the_blocks_of_hdf5s_lz4_filter(host):
    """They are framed by hand, since the filter's plugin is large. The second is stored as it is."""
    block = bytes(pytest.importorskip("numcodecs").LZ4().encode(np.array([5, 5, 5], "<i4")))[4:]
    data = struct.pack(">QII", 16, 12, len(block)) + block + struct.pack(">I", 4) + struct.pack("<i", 9)
    (host.folder / "a.h5").write_bytes(hdf5(lambda file: with_raw_chunk(file, data, compression=32004)))
    assert host.succeed("eval", "x", "x=a.h5").stdout == "[5 5 5 9]\n"
