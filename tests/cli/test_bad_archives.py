"""Damaged and hostile archives are refused by their cause, before anything large is allocated."""

import io
import json
import resource
import struct
import warnings
import zipfile

import numpy as np
import pytest
import safetensors.numpy


def npy(a):
    file = io.BytesIO()
    np.save(file, a)
    return file.getvalue()


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, content in members:
            archive.writestr(name, content)
    return file.getvalue()


def with_entry(content, **fields):
    """Changes the last entry of the zip directory."""
    content = bytearray(content)
    for name, value in fields.items():
        offset = {"flags": 8, "checksum": 16, "compressed": 20, "size": 24, "offset": 42}[name]
        struct.pack_into("<H" if name == "flags" else "<I", content, content.rindex(b"PK\1\2") + offset, value)
    return bytes(content)


def tensors(header, data_bytes=8):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + bytes(data_bytes)


def entry(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def claiming(shape, payload):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue() + payload


X = ("x.npy", npy(np.arange(1000)))
STORED = zipped(X, method=zipfile.ZIP_STORED)
NOISE = np.random.default_rng(0).bytes(3_000_000)

BAD_FILES = {
    "checksum": (with_entry(zipped(X), checksum=1), "checksum is wrong"),
    "checksum of a stored member": (with_entry(STORED, checksum=1), "checksum is wrong"),
    "checksum of an empty array": (with_entry(zipped(("x.npy", npy(np.ones(0)))), checksum=1), "checksum is wrong"),
    "bomb": (with_entry(zipped(("x.npy", claiming((8,), bytes(10**7)))), size=136), "inflates past its stated size"),
    "impossible size": (with_entry(zipped(X), size=2**32 - 2), "cannot inflate to its stated size"),
    "possible but false size": (
        with_entry(zipped(("x.npy", claiming((3 * 10**9,), NOISE))), size=3 * 10**9 + 128),
        "short of its stated size",
    ),
    "short stream": (with_entry(zipped(X), compressed=200), "compressed data is truncated"),
    "member and shape": (zipped(("x.npy", claiming((2**40,), b"abc"))), "disagrees with its shape"),
    "stored sizes": (with_entry(STORED, size=5), "sizes disagree"),
    "past the data": (with_entry(STORED, size=2**30, compressed=2**30), "reaches past the data"),
    "overlapping members": (with_entry(zipped(X, ("y.npy", X[1])), offset=0), "overlap"),
    "duplicate members": (zipped(X, X), "duplicate key 'x'"),
    "duplicate by suffix": (zipped(X, ("x", X[1])), "duplicate key 'x'"),
    "encrypted": (with_entry(STORED, flags=1), "encrypted"),
    "bzip2": (zipped(X, method=zipfile.ZIP_BZIP2), "compression method 12"),
    "no array": (zipped(("notes.txt", "some words")), "not a .npy file"),
    "object member": (zipped(("x.npy", npy(np.array([None])))), "pickle"),
    "pytorch": (zipped(("model/data.pkl", b"\x80\x02.")), "its pickle is corrupt"),
    "offsets and shape": (tensors({"x": entry((3,))}), "disagrees with its shape"),
    "overflow": (tensors({"x": entry((2**40, 2**40))}), "overflows"),
    "past 64 bits": (tensors({"x": entry(offsets=(0, 2**64 + 8))}), "no whole number"),
    "negative": (tensors({"x": entry((-2,))}), "no whole number"),
    "backwards": (tensors({"x": entry(offsets=(8, 0))}), "not a start and an end"),
    "terabytes": (tensors({"x": entry((2**40,), (0, 2**42))}), "truncated"),
    "overlap": (tensors({"x": entry(), "y": entry(offsets=(4, 12))}, 12), "'x' and 'y' overlap"),
    "gap": (tensors({"x": entry(offsets=(4, 12))}, 12), "gap"),
    "trailing": (tensors({"x": entry()}, 9), "belong to no tensor"),
    "duplicate keys": (tensors(json.dumps({"x": entry(), "y": entry()}).replace('"y"', r'"\u0078"')), "duplicate key"),
    "no dtype": (tensors({"x": {"shape": [2], "data_offsets": [0, 8]}}), "no valid 'dtype'"),
    "metadata": (tensors({"__metadata__": {"a": 1}, "x": entry()}), "metadata 'a' is not a string"),
    "json": (tensors('{"x": '), "not valid JSON"),
    "nested": (tensors('{"x":' + "[" * 10**5), "nested past the limit"),
    "huge header": (struct.pack("<Q", 2**63) + b'{"x":1}', "over the limit of 100000000"),
    "escapes": (tensors({"\x1b[2J\n": entry((3,))}), r"'\x1b[2J\x0a'"),
    "other json": (b'{"a": 1}', "no 'weight_map'"),
    "shard outside": (b'{"weight_map": {"x": "a/../../x"}}', "outside the index's folder"),
    "shard that is the index": (b'{"weight_map": {"x": "bad"}}', "must be a .safetensors file"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 548105171\n", "Git LFS pointer"),
    "csv": (b"\xef\xbb\xbfa;b\r\n1,5;2\r\n", "CSV"),
    "page": (b"<!DOCTYPE html><html>", "web page"),
}


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))


@pytest.mark.parametrize("case", BAD_FILES)
def test_bad_file(host, case):
    content, cause = BAD_FILES[case]
    (host.folder / "bad").write_bytes(content)
    host.environment["TENURE_THREADS"] = "2"
    message = host.fail("convert", "bad", "out.safetensors", preexec_fn=limit_memory)
    assert message.startswith("cannot load 'bad': ")
    assert cause in message
    assert host.files() == ["bad"]


def test_a_bad_checksum_late_in_a_transfer(tenure):
    (tenure.folder / "bad").write_bytes(with_entry(zipped(("x.npy", claiming((9 * 10**6,), NOISE * 3))), checksum=1))
    assert "tensor 'x': its checksum is wrong" in tenure.fail("eval", "sum(x)", "x=bad")


@pytest.mark.parametrize(
    "content", [zipped(("x.npy", npy([1]))), safetensors.numpy.save({"x": np.ones(1)})], ids=["npz", "safetensors"]
)
def test_every_truncation(host, content):
    for size in range(4, len(content)):
        (host.folder / "cut").write_bytes(content[:size])
        assert "truncated" in host.fail("info", "cut"), size


@pytest.mark.parametrize("command", ["eval sum(x) x=bad", "eval x x=bad -o out.npz", "diff bad bad"])
def test_a_stored_member_is_checked_by_every_command(tenure, command):
    (tenure.folder / "bad").write_bytes(with_entry(STORED, checksum=1))
    result = tenure.run(*command.split())
    assert (result.returncode, tenure.files()) == (2, ["bad"])
    assert "tensor 'x': its checksum is wrong" in result.stderr
