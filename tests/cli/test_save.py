"""A save leaves the whole old file or the whole new one, and nothing else."""

import os
import resource
import stat
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_payload_can_be_mapped(tenure):
    x = np.arange(12.0).reshape(3, 4)
    tenure.succeed("eval", "x.T[::-1]", *tenure.inputs(x=x), "-o", "out.npy")
    mapped = np.load(tenure.folder / "out.npy", mmap_mode="r")
    assert mapped.offset == 4096
    np.testing.assert_array_equal(mapped, x.T[::-1], strict=True)
    assert (tenure.folder / "out.npy").stat().st_size == 4096 + x.nbytes
    assert tenure.files() == ["out.npy", "x.npy"]


def test_output_may_be_the_input(tenure):
    tenure.succeed("eval", "x[::-1] + 1", *tenure.inputs(x=np.arange(4)), "-o", "x.npy", "--force")
    assert np.load(tenure.folder / "x.npy").tolist() == [4, 3, 2, 1]


@pytest.mark.parametrize("program", ["2 + 3", "0.5", "True", "[[1, 2], [3, 4.5]]", "(4, 5)"])
def test_numbers_and_lists_are_saved_as_arrays(host, program):
    np.testing.assert_array_equal(host.saved(program), np.array(eval(program)), strict=True)


def test_several_tensors_do_not_fit_one_file(host):
    assert "must be one tensor" in host.fail("eval", "ones(2), ones(3)", "-o", "out.npy", lines=3)
    assert host.files() == []


def test_existing_output_is_refused_before_any_input_is_read(host):
    (host.folder / "out.npy").write_text("old")
    (host.folder / "bad.npy").write_text("junk")
    assert "already exists; --force" in host.fail("eval", "x", "x=bad.npy", "-o", "out.npy")
    assert (host.folder / "out.npy").read_text() == "old"


def test_one_of_several_racing_saves_wins(host):
    def save(number):
        return host.run("eval", f"full(2**20, {number})", "-o", "out.npy")

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(save, range(4)))
    winners = [number for number, result in enumerate(results) if result.returncode == 0]
    assert np.unique(np.load(host.folder / "out.npy")).tolist() == winners
    assert sum("already exists" in result.stderr for result in results) == 3
    assert host.files() == ["out.npy"]


@pytest.mark.parametrize("limit_bytes", [100, 100_000])
def test_full_disk_leaves_the_old_output(tenure, limit_bytes):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    (tenure.folder / "out.npy").write_text("old")
    message = tenure.fail("eval", "arange(100000)", "-o", "out.npy", "--force", preexec_fn=limit_file_size)
    assert message == "cannot save 'out.npy': File too large"
    assert (tenure.folder / "out.npy").read_text() == "old"
    assert tenure.files() == ["out.npy"]


def test_a_file_larger_than_the_disk_is_refused_at_once(host):
    assert "No space left on device: it takes " in host.fail("eval", "zeros((2**25, 2**25), uint8)", "-o", "out.npy")
    assert host.files() == []


def test_new_file_follows_the_umask(host):
    host.succeed("eval", "1", "-o", "out.npy", umask=0o027)
    assert mode_of(host.folder / "out.npy") == 0o640


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_file_keeps_its_permissions(host, mode):
    output = host.folder / "out.npy"
    output.write_text("old")
    output.chmod(mode)
    host.succeed("eval", "7", "-o", "out.npy", "--force", umask=0o022)
    assert (np.load(output), mode_of(output)) == (7, mode)


def test_replaced_file_keeps_its_access_control_list(host):
    output, attribute, anyone = host.folder / "out.npy", "system.posix_acl_access", 2**32 - 1
    # The owner and user 1234 may read and write; the group and others may not.
    entries = [(1, 6, anyone), (2, 6, 1234), (4, 0, anyone), (16, 6, anyone), (32, 0, anyone)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    output.write_text("old")
    try:
        os.setxattr(output, attribute, acl)
    except OSError:
        pytest.skip("this file system has no access control lists")
    host.succeed("eval", "7", "-o", "out.npy", "--force")
    assert (np.load(output), os.getxattr(output, attribute)) == (7, acl)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_read_only_file_is_not_replaced(host):
    (host.folder / "out.npy").write_text("old")
    (host.folder / "out.npy").chmod(0o444)
    assert "Permission denied" in host.fail("eval", "1", "-o", "out.npy", "--force")


def test_symbolic_link_is_followed(host):
    (host.folder / "data").mkdir()
    (host.folder / "link.npy").symlink_to("data/target.npy")
    assert "already exists" in host.fail("eval", "1", "-o", "link.npy")
    for value in (1, 2):
        host.succeed("eval", str(value), "-o", "link.npy", "--force")
        assert np.load(host.folder / "data/target.npy") == value
    assert (host.folder / "link.npy").is_symlink()


@pytest.mark.parametrize(("blob_mode", "new_mode"), [(0o600, 0o600), (0o444, 0o644)])
def test_a_link_to_safetensors_is_replaced_and_its_target_is_kept(host, blob_mode, new_mode):
    blob, link = host.folder / "blob", host.folder / "revision/model.safetensors"
    safetensors.numpy.save_file({"w": np.arange(3.0)}, blob)
    blob.chmod(blob_mode)
    before = blob.read_bytes()
    link.parent.mkdir()
    link.symlink_to("../blob")
    assert "already exists" in host.fail("convert", link, link)
    host.succeed("convert", link, link, "--force", "--dtype", "float32")
    assert (blob.read_bytes(), link.is_symlink(), mode_of(link)) == (before, False, new_mode)
    np.testing.assert_array_equal(safetensors.numpy.load_file(link)["w"], np.float32([0, 1, 2]), strict=True)


def test_longest_file_name(host):
    name = "n" * 251 + ".npy"
    host.succeed("eval", "1", "-o", name)
    assert host.files() == [name]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("out.csv", "must be .npy"),
        ("out", "must be .npy"),
        ("", "must be .npy"),
        ("missing/out.npy", "its folder does not exist"),
        ("folder.npy", "is a directory"),
        ("pipe.npy", "is a pipe"),
        ("loop.npy", "symbolic links"),
        ("n" * 300 + ".npy", "too long"),
    ],
)
def test_bad_output_path(host, path, cause):
    (host.folder / "folder.npy").mkdir()
    os.mkfifo(host.folder / "pipe.npy")
    (host.folder / "loop.npy").symlink_to("loop.npy")
    assert cause in host.fail("eval", "1", "-o", path, "--force")
    assert host.files() == ["folder.npy", "loop.npy", "pipe.npy"]
