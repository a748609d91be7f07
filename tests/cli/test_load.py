"""Every form of `.npy` that NumPy writes, and files that must be refused."""

import io
import os
import pickle
import struct

import numpy as np
import pytest

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
PLAIN = "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }"
PAYLOAD = np.arange(6, dtype="<i4").tobytes()


def npy(header, payload=PAYLOAD, version=1, alignment=64):
    length_format = "<H" if version == 1 else "<I"
    text = header.encode("latin-1")
    text += b" " * (-(9 + struct.calcsize(length_format) + len(text)) % alignment) + b"\n"
    return b"\x93NUMPY" + bytes([version, 0]) + struct.pack(length_format, len(text)) + text + payload


def written(save, *arguments, **options):
    buffer = io.BytesIO()
    save(buffer, *arguments, **options)
    return buffer.getvalue()


def assert_loads_as_numpy(tenure, content):
    (tenure.folder / "in.npy").write_bytes(content)
    expected = np.load(tenure.folder / "in.npy")
    expected = expected.astype(expected.dtype.newbyteorder("="))
    result = tenure.saved("x", "x=in.npy")
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()


def random_bits(dtype, shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    bytes_ = np.random.default_rng(0).integers(0, 2 if dtype.endswith("?") else 256, size, dtype=np.uint8)
    return bytes_.view(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["<" + code for code in DTYPES] + [">i2", ">u4", ">i8", ">f4", ">f8"])
def test_dtypes_and_byte_orders(tenure, dtype):
    assert_loads_as_numpy(tenure, written(np.save, random_bits(dtype, (3, 7))))


@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (5, 4), (2, 3, 4), (1,) * 30 + (2, 3)])
@pytest.mark.parametrize("order", "CF")
def test_shapes_and_orders(tenure, shape, order):
    assert_loads_as_numpy(tenure, written(np.save, np.array(random_bits("<i4", shape), order=order)))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions(tenure, version):
    assert_loads_as_numpy(tenure, written(np.lib.format.write_array, random_bits("<f8", (4,)), version))


def test_swapped_file_of_many_transfer_blocks(tenure):
    assert_loads_as_numpy(tenure, written(np.save, np.asfortranarray(random_bits(">u8", (2001, 1503)))))


@pytest.mark.filterwarnings("ignore:.*Python 2")
@pytest.mark.parametrize(
    "content",
    [
        npy(PLAIN, alignment=16),
        npy(PLAIN, alignment=1),
        npy("{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 3L), }", alignment=16),
        npy('{"shape":(6,),"fortran_order":True,"descr":"=i4"}'),
        npy("{u'descr': u'i4', u'fortran_order': False, u'shape': ( 2 , 3 , )}"),
        npy("{'descr': '<i4', 'fortran_order': True, 'shape': (), }"),
        npy("{'descr': '<i4', 'fortran_order': True, 'shape': (0, 3), }", b""),
        npy(PLAIN) + npy(PLAIN),
    ],
    ids=["16", "unaligned", "long", "compact", "unicode", "fortran-scalar", "fortran-empty", "two-arrays"],
)
def test_header_styles(tenure, content):
    assert_loads_as_numpy(tenure, content)


def test_any_nonzero_byte_is_true(tenure):
    raw = np.arange(259).astype(np.uint8)
    assert tenure.json("astype(x, uint8)", x=raw.view(bool)) == (raw != 0).astype(int).tolist()


def test_format_is_found_by_content(host):
    (host.folder / "a=b.data").write_bytes(npy(PLAIN))
    assert host.printed("x.shape", "x=a=b.data") == "(2, 3)"


def with_shape(shape):
    return npy(PLAIN.replace("(2, 3)", shape))


BAD_FILES = {
    "empty": (b"", "the file is empty"),
    "text": (b"1,2,3\n4,5,6\n", "such as a CSV"),
    "pickle": (pickle.dumps(np.ones(3)), "pickle"),
    "object": (written(np.save, np.array([None, 1])), "object array"),
    "structured": (written(np.save, np.zeros(2, [("a", "f4"), ("b", "O")])), "object array"),
    "long complex": (written(np.save, np.ones(2, np.clongdouble)), "(complex long double) is not supported"),
    "strings": (written(np.save, np.array(["a"])), "(strings) is not supported"),
    "dates": (written(np.save, np.zeros(2, "M8[s]")), "(dates) is not supported"),
    "odd-size": (npy(PLAIN.replace("i4", "i3")), "dtype '<i3' is not supported"),
    "short-payload": (npy(PLAIN, PAYLOAD[:-1]), "needs 24 bytes of data, but it has 23"),
    "terabytes": (with_shape("(1000000, 1000000)"), "needs 4000000000000 bytes"),
    "overflow": (with_shape(f"({2**40}, {2**40})"), "over the limit"),
    "huge-extent": (with_shape(f"({2**70},)"), "fits 64 bits"),
    "negative": (with_shape("(-2, -3)"), "negative"),
    "fraction": (with_shape("(2.0, 3)"), "expected ',' or ')'"),
    "rank": (with_shape(str((1,) * 33)), "rank is over the limit of 32"),
    "nested": (with_shape("(" * 5000), "corrupt"),
    "version": (npy(PLAIN, version=4), "version 4.0"),
    "huge-header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "over the limit of 1048576"),
    "no-shape": (npy("{'descr': '<i4', 'fortran_order': False}"), "has no 'shape'"),
    "repeated-key": (npy(PLAIN.replace("}", "'shape': (6,)}")), "'shape' is unknown or repeated"),
    "order": (npy(PLAIN.replace("False", "0")), "expected True or False"),
    "trailing": (npy(PLAIN + "x"), "only spaces after the dict"),
    "escapes": (npy(PLAIN.replace("<i4", "\x1b[2J\n\x9b")), r"'\x1b[2J\x0a\xc2\x9b'"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_bad_file(host, case):
    content, cause = BAD_FILES[case]
    (host.folder / "bad.npy").write_bytes(content)
    message = host.fail("eval", "x", "x=bad.npy")
    assert message.startswith("cannot load 'bad.npy': ")
    assert cause in message


def test_every_truncation(host):
    content = npy(PLAIN, alignment=1)
    for size in range(1, len(content)):
        (host.folder / "cut.npy").write_bytes(content[:size])
        assert "truncated" in host.fail("eval", "x", "x=cut.npy"), size


def test_damage_to_any_header_byte(host):
    content = npy(PLAIN, alignment=1)
    for position in range(len(content) - len(PAYLOAD)):
        (host.folder / "bad.npy").write_bytes(content[:position] + b"\xff" + content[position + 1 :])
        assert host.fail("eval", "x", "x=bad.npy").startswith("cannot load 'bad.npy': "), position


def test_paths_that_are_not_files(host):
    (host.folder / "folder.npy").mkdir()
    os.mkfifo(host.folder / "pipe.npy")
    assert "is a directory" in host.fail("eval", "x", "x=folder.npy")
    assert "is a pipe" in host.fail("eval", "x", "x=pipe.npy")
    assert "is a device" in host.fail("eval", "x", "x=/dev/zero")
    assert host.fail("eval", "x", "x=größe\n.npy") == r"cannot load 'größe\x0a.npy': No such file or directory"
