"""One flipped bit in a stored member of a .npz is found by every read of all of it, as NumPy finds it."""

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn
from limits import MIB, room_for

# Several threads read it, and it is large enough for a device to copy it from the file's mapping.
A = np.random.default_rng(0).integers(0, 100, (2500, 1000), np.int32)
WRONG = "tensor 'a': its checksum is wrong"


def flip(path, position, bit=1):
    content = bytearray(path.read_bytes())
    content[position] ^= bit
    path.write_bytes(content)
    with pytest.raises(zipfile.BadZipFile, match="CRC"), np.load(path) as archive:
        archive["a"]


def damage(path, array, element_byte):
    content = path.read_bytes()
    flip(path, content.rindex(b"PK\1\2") - array.nbytes + element_byte)


@pytest.fixture
def path(tmp_path):
    np.savez(tmp_path / "a.npz", a=A)
    return tmp_path / "a.npz"


def test_checksums_agree_with_numpys_at_every_length(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, 1100, np.uint8)
    arrays = {str(size): noise[:size] for size in range(noise.size)}
    np.savez(tmp_path / "numpy.npz", **arrays)
    tn.save(tmp_path / "tenure.npz", tn.load(tmp_path / "numpy.npz", device="cpu"))
    with zipfile.ZipFile(tmp_path / "tenure.npz") as archive:
        assert (len(archive.namelist()), archive.testzip()) == (noise.size, None)


@pytest.mark.parametrize("element_byte", [0, A.nbytes // 2, A.nbytes - 1])
def test_a_copy_is_checked(device, path, element_byte):
    np.testing.assert_array_equal(tn.load(path, device=device)["a"], A)
    damage(path, A, element_byte)
    with pytest.raises(OSError, match=WRONG):
        tn.load(path, device=device)["a"]


@pytest.mark.parametrize("mode", ["copy", "stream"])
@pytest.mark.parametrize("size", [0, 5])
def test_the_header_counts_too(device, tmp_path, mode, size):
    path = tmp_path / "a.npz"
    np.savez(path, a=np.arange(size, dtype="<i4"), b=np.arange(3, dtype=">i4"))
    # It turns the byte order around.
    flip(path, path.read_bytes().index(b"<i4"), bit=2)
    archive = tn.load(path, device=device, mode=mode)
    with pytest.raises(OSError, match=WRONG):
        archive.read()["a"].tolist()
    assert archive["b"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "program",
    [lambda x: x.sum(axis=0), lambda x: x[::-1] + 1, lambda x: (x[1:] - x[:-1]).max()],
    ids=["in order", "backwards", "overlapping"],
)
def test_a_streamed_result_is_checked(device, path, tmp_path, program):
    with room_for(4 * MIB, device):
        np.testing.assert_array_equal(program(tn.load(path, device=device, mode="stream")["a"]), program(A))
        damage(path, A, A.nbytes // 2)
        x = tn.load(path, device=device, mode="stream")["a"]
        for _ in range(2):
            with pytest.raises(OSError, match=WRONG):
                tn.save(tmp_path / "out.npz", program(x))
    assert os.listdir(tmp_path) == ["a.npz"]


def test_more_scattered_reads_than_are_kept_track_of(tmp_path):
    def read_by_columns():
        x = tn.load(path, device="cpu", mode="stream")["a"]
        return np.hstack([np.asarray(x[:, 1024:]), np.asarray(x[:, :1024])])

    path, a = tmp_path / "a.npz", np.random.default_rng(0).integers(0, 256, (17_000, 2048), np.uint8)
    np.savez(path, a=a)
    assert np.array_equal(read_by_columns(), np.roll(a, 1024, axis=1))
    damage(path, a, a.nbytes - 1)
    with pytest.raises(OSError, match=WRONG):
        read_by_columns()


def test_threads_that_read_the_same_bytes_all_find_it(path):
    def totals():
        x = tn.load(path, device="cpu", mode="stream")["a"]
        with ThreadPoolExecutor(4) as pool:
            return [pool.submit(lambda shift: int(tn.sum(x + shift)), shift) for shift in range(4)]

    assert [total.result() for total in totals()] == [(A + shift).sum() for shift in range(4)]
    damage(path, A, 12345)
    assert all(WRONG in str(total.exception()) for total in totals())


def test_a_shared_member_is_checked(path):
    tn.save(path, {"a": tn.asarray(A, device="cpu")})
    np.testing.assert_array_equal(tn.load(path, device="cpu", mode="shared")["a"], A)
    damage(path, A, A.nbytes // 2)
    with pytest.raises(OSError, match=WRONG):
        tn.load(path, device="cpu", mode="shared")["a"]
