"""More files in use than the process may have descriptors."""

import json
import os
import resource

import numpy as np
import pytest
import safetensors.numpy
import tenure as tn

ROOM = 200
COUNT = ROOM + 30
A = np.arange(COUNT * 4, dtype=np.int32).reshape(COUNT, 4)


@pytest.fixture(autouse=True)
def few_descriptors(device):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    lowered = (len(os.listdir("/proc/self/fd")) + ROOM, before[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, lowered)
    yield
    after = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert after == lowered


@pytest.fixture
def index(tmp_path):
    for number, row in enumerate(A):
        safetensors.numpy.save_file({f"w{number}": row}, tmp_path / f"{number}.safetensors")
    weight_map = {f"w{number}": f"{number}.safetensors" for number in range(COUNT)}
    (tmp_path / "index.json").write_text(json.dumps({"weight_map": weight_map}))
    return tmp_path / "index.json"


@pytest.fixture
def streamed(device, tmp_path, monkeypatch):
    """They are opened by relative paths, from a working folder that is then left."""
    monkeypatch.chdir(tmp_path)
    for number, row in enumerate(A):
        np.save(f"{number}.npy", row)
    tensors = [tn.load(f"{number}.npy", device=device, mode="stream") for number in range(COUNT)]
    monkeypatch.chdir(tmp_path.parent)
    yield tensors
    tensors.clear()


@pytest.mark.parametrize("mode", ["copy", "stream", "shared"])
def test_shards(device, index, mode):
    with tn.load(index, device="cpu" if mode == "shared" else device, mode=mode) as archive:
        assert [tensor.tolist() for tensor in archive.read().values()] == A.tolist()


def test_streamed_files_meet_in_one_result(streamed, tmp_path):
    tn.save(tmp_path / "0.npy", sum(streamed))
    np.testing.assert_array_equal(np.load(tmp_path / "0.npy"), A.sum(axis=0))
    assert streamed[0].tolist() == A[0].tolist()


def write_again(path):
    np.save(path, -A[0])


def replace_with_a_lookalike(path):
    """It has the old size and time, and on many file systems the old inode number."""
    status = path.stat()
    path.unlink()
    write_again(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change", [os.unlink, replace_with_a_lookalike, write_again])
def test_a_file_that_could_not_be_kept_open_never_gives_other_data(streamed, tmp_path, change):
    change(tmp_path / f"{COUNT - 1}.npy")
    with pytest.raises(OSError, match=f"{COUNT - 1}.npy.*changed.* after it was opened"):
        streamed[-1].tolist()
    assert streamed[-2].tolist() == A[-2].tolist()
