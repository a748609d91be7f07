"""Tensor files against NumPy and the safetensors package, bit for bit and both ways."""

import io
import json
import os
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import oracle
import pytest
import safetensors
import safetensors.numpy
import tenure as tn
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

SAFETENSORS_DTYPES = [name for name in oracle.DTYPES if name != "complex128"]
NAMES = st.text("ab.:/ é\n\"'漢", max_size=6)


@st.composite
def random_bits(draw, dtypes):
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    size = int(np.prod(shape)) * dtype.itemsize
    return generator.integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8).view(dtype).reshape(shape)


def named(dtypes):
    return st.dictionaries(NAMES, random_bits(dtypes), max_size=5)


def bits(a):
    a = np.asarray(a)
    return a.dtype.name, a.shape, (a if a.dtype.isnative else a.byteswap()).tobytes()


def assert_same(ours, theirs):
    assert {name: bits(a) for name, a in ours.items()} == {name: bits(a) for name, a in theirs.items()}


class Unseekable(io.BytesIO):
    """Makes zipfile put each member's sizes after its data."""

    def seek(self, *arguments):
        raise OSError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@oracle.examples(60)
def test_npz_from_numpy_and_back(device, folder, data):
    arrays = data.draw(named(oracle.NUMPY_DTYPES))
    file = data.draw(st.sampled_from([io.BytesIO, Unseekable]))()
    zip64_limit = data.draw(st.sampled_from([0, zipfile.ZIP64_LIMIT]))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", zip64_limit), zipfile.ZipFile(file, "w") as archive:
        archive.comment = data.draw(st.sampled_from([b"", b"made by a test"]))
        for name, a in arrays.items():
            stored = np.array(a, order=data.draw(st.sampled_from("CF")))
            if data.draw(st.booleans()):
                stored = stored.byteswap().view(stored.dtype.newbyteorder())
            archive.compression = data.draw(st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, stored, (data.draw(st.integers(1, 3)), 0))
    (folder / "theirs").write_bytes(file.getvalue())
    loaded = tn.load(folder / "theirs", device=device)
    assert list(loaded) == list(arrays)
    assert_same(loaded, arrays)

    tn.save(folder / "ours.npz", loaded, compress=data.draw(st.booleans()))
    with np.load(folder / "ours.npz") as theirs:
        assert theirs.zip.testzip() is None
        assert_same(arrays, theirs)


def restyled(content, data):
    """The same file with another writer's habits: spaces, escapes, order, and data at any alignment."""
    (size,) = struct.unpack("<Q", content[:8])
    entries = data.draw(st.permutations(list(json.loads(content[8 : 8 + size]).items())))
    text = json.dumps(dict(entries), indent=data.draw(st.sampled_from([None, 1])), sort_keys=data.draw(st.booleans()))
    header = text.encode() + b" " * data.draw(st.integers(0, 9))
    return struct.pack("<Q", len(header)) + header + content[8 + size :]


@oracle.examples(60)
def test_safetensors_from_its_package_and_back(device, folder, data):
    arrays = data.draw(named(SAFETENSORS_DTYPES))
    metadata = data.draw(st.dictionaries(NAMES, NAMES, max_size=2))
    content = safetensors.numpy.save(arrays, metadata or None)
    (folder / "theirs").write_bytes(restyled(content, data) if data.draw(st.booleans()) else content)
    loaded = tn.load(folder / "theirs", device=device)
    assert loaded.metadata == metadata
    assert_same(loaded, arrays)

    tn.save(folder / "ours.safetensors", dict(loaded) if metadata else loaded, metadata=metadata or None)
    with safetensors.safe_open(folder / "ours.safetensors", "numpy") as theirs:
        assert (theirs.metadata() or {}) == metadata
        assert_same(arrays, {name: theirs.get_tensor(name) for name in theirs.keys()})
    assert_same(tn.load(folder / "ours.safetensors", device="cpu", mode="shared"), arrays)


@pytest.mark.parametrize("size", [0x7B, 0x280, 0x4B50])
def test_a_header_length_that_spells_another_format(tmp_path, size):
    header = json.dumps({"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}).ljust(size).encode()
    (tmp_path / "x").write_bytes(struct.pack("<Q", size) + header + b"\x07")
    assert tn.load(tmp_path / "x", device="cpu")["a"].tolist() == [7]


def mixed_sizes():
    generator = np.random.default_rng(0)
    sizes = [0, 3, 5_000_001, *generator.integers(1, 60_000, 150), 2**20, 1_500_000, 1]
    return {f"t{i}": generator.integers(0, 9, size).astype(["i2", "f4", "u1"][i % 3]) for i, size in enumerate(sizes)}


WRITERS = {
    "npz": lambda file, arrays: np.savez(file, **arrays),
    "deflated": lambda file, arrays: np.savez_compressed(file, **arrays),
    "safetensors": lambda file, arrays: file.write(safetensors.numpy.save(arrays)),
}


def written(folder, kind, arrays):
    with open(folder / "in", "wb") as file:
        WRITERS[kind](file, arrays)
    return folder / "in"


@pytest.mark.parametrize("kind", WRITERS)
def test_many_members_of_many_sizes(device, tmp_path, kind):
    arrays = mixed_sizes()
    path = written(tmp_path, kind, arrays)
    live_bytes = tn.stats(device)["live_bytes"]
    for read in (tn.Archive.read, dict):
        loaded = read(tn.load(path, device=device))
        # Neighbours in one allocation are still tensors of their own.
        loaded["t5"][...] = 100
        assert_same(loaded, {**arrays, "t5": np.full_like(arrays["t5"], 100)})
        tn.save(tmp_path / "out.npz", loaded, compress=kind == "deflated")
        with np.load(tmp_path / "out.npz") as theirs:
            assert_same(loaded, theirs)
    del loaded
    assert tn.stats(device)["live_bytes"] <= live_bytes


def test_many_members_under_a_memory_limit(device, tmp_path):
    archive = tn.load(written(tmp_path, "npz", {f"t{i}": np.full(2**15, i) for i in range(40)}), device=device)
    tn.set_memory_limit(tn.stats(device)["live_bytes"] + 2**23, device)
    try:
        with pytest.raises(MemoryError):
            archive.read()
        assert [int(x[0]) for x in archive.read(["t3", "t39"]).values()] == [3, 39]
    finally:
        tn.set_memory_limit(None, device)


@pytest.mark.parametrize("kind", WRITERS)
def test_only_the_members_asked_for_are_read_and_only_once(device, tmp_path, kind):
    path = written(tmp_path, kind, {f"layer.{i}/w": np.full(100, i) for i in range(50)})
    tn.reset_stats(device)
    archive = tn.load(path, device=device)
    assert (len(archive), "layer.7/w" in archive, "w" in archive) == (50, True, False)
    info = archive.info("layer.7/w")
    assert (info.dtype, info.shape, info.nbytes, info.is_compressed) == (tn.int64, (100,), 800, kind == "deflated")
    assert tn.stats(device)["file_read_bytes"] == 0
    for i in [*range(49, 29, -1), 49]:
        assert archive[f"layer.{i}/w"].tolist() == [i] * 100
    assert tn.stats(device)["file_read_bytes"] == 20 * 800
    with pytest.raises(KeyError):
        archive["w"]
    with archive:
        kept = archive["layer.1/w"]
    with pytest.raises(ValueError, match="closed"):
        archive["layer.2/w"]
    assert kept[0] == 1


def test_one_unsupported_member_does_not_stop_the_others(tmp_path):
    arrays = {f"t{i}": np.array([None] if i == 20 else [i]) for i in range(40)}
    archive = tn.load(written(tmp_path, "npz", arrays), device="cpu")
    for i, name in enumerate(archive):
        if i != 20:
            assert archive[name].tolist() == [i]
            continue
        with pytest.raises(OSError, match="tensor 't20': it holds an object array"):
            archive[name]
    eight = np.ones(4, oracle.ml_dtypes.float8_e8m0fnu)
    archive = tn.load(written(tmp_path, "safetensors", {"a": eight, "b": np.ones(1)}), device="cpu")
    assert (archive.info("a").shape, archive.info("a").problem) == ((4,), "dtype 'F8_E8M0' is not supported")
    assert archive["b"].tolist() == [1]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_change_in_place_is_an_error_but_a_replacement_is_not(device, tmp_path, kind):
    path = written(tmp_path, kind, {"a": np.ones(3), "b": np.ones(3)})
    archive = tn.load(path, device=device)
    first = archive["a"]
    written(tmp_path, kind, {"a": np.zeros(3), "b": np.zeros(3)})
    with pytest.raises(OSError, match="changed in place"):
        archive["b"]
    assert first.tolist() == archive["a"].tolist() == [1] * 3

    path = path.rename(tmp_path / "x.npz")
    archive = tn.load(path, device=device)
    tn.save(path, {"a": archive["a"] + 5})
    assert (archive["b"].tolist(), np.load(path)["a"].tolist()) == ([0] * 3, [5] * 3)


def test_a_sharded_checkpoint(device, tmp_path):
    arrays = {"z": np.arange(3.0), "a.b": np.ones((2, 2), "f2"), "m": np.arange(4)}
    shards = {"z": "1.safetensors", "a.b": "sub/2.safetensors", "m": "1.safetensors"}
    (tmp_path / "sub").mkdir()
    for shard in shards.values():
        part = {name: a for name, a in arrays.items() if shards[name] == shard}
        safetensors.numpy.save_file(part, tmp_path / shard, {"format": "pt"})
    # As in a model hub's cache.
    (tmp_path / "sub/blob").write_text(
        json.dumps({"metadata": {"total_size": 64, "step": 7}, "weight_map": shards}, indent=2)
    )
    (tmp_path / "index.json").symlink_to("sub/blob")
    archive = tn.load(tmp_path / "index.json", device=device)
    assert (list(archive), archive.metadata) == (list(arrays), {"step": "7", "format": "pt"})
    assert_same(archive, arrays)

    tn.save(tmp_path / "whole.safetensors", archive)
    assert tn.Archive(tmp_path / "whole.safetensors").metadata == archive.metadata

    (tmp_path / "1.safetensors").unlink()
    archive = tn.load(tmp_path / "index.json", device=device)
    assert bits(archive["a.b"]) == bits(arrays["a.b"])
    with pytest.raises(OSError, match="tensor 'z'.*1.safetensors': No such file"):
        archive["z"]


def test_a_large_strided_tensor_is_packed_in_parts(device, tmp_path):
    a = np.arange(2 * 17_000_000, dtype=np.int32).reshape(-1, 2)
    x = tn.asarray(a, device=device)
    tn.reset_stats(device)
    tn.save(tmp_path / "x.npy", x.T)
    counters = tn.stats(device)
    assert counters["peak_bytes"] - counters["live_bytes"] <= 2**26
    assert np.array_equal(np.load(tmp_path / "x.npy"), a.T)


def test_a_broadcast_is_saved_within_a_memory_limit(device, tmp_path):
    row = tn.arange(2000, device=device) + 1
    tn.set_memory_limit(tn.stats(device)["live_bytes"] + 2**22, device)
    try:
        tn.save(tmp_path / "x.npy", tn.broadcast_to(row, (3, 500, 2000)))
    finally:
        tn.set_memory_limit(None, device)
    assert np.array_equal(np.load(tmp_path / "x.npy"), np.broadcast_to(np.arange(1, 2001), (3, 500, 2000)))


def test_an_interrupt_ends_a_save_of_many_small_members(run_script):
    source = """
        import os, signal, threading, numpy as np, tenure as tn

        noise = tn.asarray(np.random.default_rng(0).random(4000), device="cpu")
        tn.save("x.npz", {"old": noise})
        members = dict.fromkeys(map(str, range(10**5)), noise)

        def interrupt():
            while tn.stats("cpu")["readbacks"] < 10:
                pass
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            tn.save("x.npz", members, compress=True)
        except KeyboardInterrupt:
            print(os.listdir(), list(np.load("x.npz")))
    """
    assert run_script(source) == "['x.npz'] ['old']"


def test_threads_that_read_one_member_share_it(device, tmp_path):
    archive = tn.load(written(tmp_path, "deflated", {"a": np.arange(10**6)}), device=device)
    with ThreadPoolExecutor(4) as pool:
        assert all(x is archive["a"] for x in list(pool.map(archive.get, "aaaa")))


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    x = tn.ones(2, device="cpu")
    for name, content, options, cause in [
        ("a.npy", {"x": x}, {}, "holds one tensor"),
        ("a.npz", {"x": tn.astype(x, tn.float8_e5m2)}, {}, "no name for float8_e5m2, the dtype of 'x'"),
        ("a.safetensors", {"x": x * 1j}, {}, "no name for complex128"),
        ("a.safetensors", {"__metadata__": x}, {}, "keeps the name"),
        ("a.safetensors", {"\udcff": x}, {}, "not UTF-8"),
        ("a.safetensors", x, {"compress": True}, "only a .npz"),
        ("a.npz", x, {"metadata": {"a": "b"}}, "place for metadata"),
        ("a.npz", {"a\0b": x}, {}, "null character"),
        ("a.npz", {"n" * 65532: x}, {}, "too long"),
    ]:
        with pytest.raises(OSError, match=cause):
            tn.save(tmp_path / name, content, **options)
    for content, options in [({1: x}, {}), ({"x": [1]}, {}), (x, {"metadata": {"a": 1}})]:
        with pytest.raises(TypeError):
            tn.save(tmp_path / "a.safetensors", content, **options)
    with pytest.raises(IndexError):
        tn.save(tmp_path / "a.npz", {"good": x, "bad": x[tn.arange(5, device="cpu")]})
    assert os.listdir(tmp_path) == []


def test_more_members_than_plain_zip_can_count(tmp_path):
    x = tn.asarray(7, device="cpu")
    tn.save(tmp_path / "x.npz", dict.fromkeys(map(str, range(66_000)), x))
    with np.load(tmp_path / "x.npz") as theirs:
        assert (len(theirs), theirs["65999"]) == (66_000, 7)
    assert len(tn.load(tmp_path / "x.npz")) == 66_000


@pytest.mark.skipif("TENURE_TEST_HUGE_FILES" not in os.environ, reason="TENURE_TEST_HUGE_FILES needs 9 GiB of memory")
@pytest.mark.parametrize("compress", [False, True])
def test_a_member_over_4_gib(tmp_path, compress):
    path, row = tmp_path / "x.npz", np.arange(1000, dtype=np.int32) // 100
    shape, after = (1_100_000, 1000), np.arange(3)
    tn.save(
        path,
        {"huge": tn.broadcast_to(tn.asarray(row, device="cpu"), shape), "after": tn.asarray(after)},
        compress=compress,
    )
    with np.load(path) as theirs:
        assert (theirs["huge"] == row).all() and theirs["after"].tolist() == [0, 1, 2]
    (np.savez_compressed if compress else np.savez)(path, huge=np.broadcast_to(row, shape), after=after)
    with tn.load(path, device="cpu") as ours:
        assert ours["huge"].shape == shape and tn.all(ours["huge"] == row) and ours["after"].tolist() == [0, 1, 2]
    path.unlink()


@pytest.mark.skipif("TENURE_TEST_CHECKPOINT" not in os.environ, reason="TENURE_TEST_CHECKPOINT names no .safetensors")
def test_a_real_checkpoint(device):
    path = os.environ["TENURE_TEST_CHECKPOINT"]
    assert_same(tn.load(path, device=device), safetensors.numpy.load_file(path))
