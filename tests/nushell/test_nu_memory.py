"""Under a cgroup's limit, what would get the plugin or the shell killed is an error."""

import subprocess

import pytest

LIMIT_BYTES = 32 * 2**20


@pytest.fixture
def limited(host):
    """The shell sees a made-up limit on the topmost cgroup of either version, which the kernel does not enforce."""
    (host.folder / "groups/memory").mkdir(parents=True)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        (host.folder / "groups" / name).write_text(f"{LIMIT_BYTES}\n")
    mount = 'grep -q " /sys/fs/cgroup.* - cgroup" /proc/self/mountinfo; mount --bind groups /sys/fs/cgroup; exec "$@"'
    enter = ["env", "unshare", "--map-root-user", "--mount", "sh", "-ec", mount, "sh"]
    if subprocess.run([*enter, "true"], cwd=host.folder, capture_output=True).returncode != 0:
        pytest.skip("this system has no cgroups, or allows no private mounts")
    host.command = [*enter, *host.command]
    return host


def test_what_does_not_fit_fails_and_tensors_survive(limited):
    script = """
        let kept = [20 22] | tenure from-nu
        let wide = '' | fill --width 100000
        [
            (failure-of { tenure eval 'arange(10 ** 7)' | tenure to-npy large.npy }).message
            (failure-of { tenure zeros 200000 | tenure into-nu }).message
            (failure-of { 1..300 | each { $wide } | tenure from-nu }).message
            ($kept | tenure sum)
        ]
    """
    allocated, sent, received, total = limited.value(script)
    assert "32.0 MiB allowed" in allocated
    assert "would not fit in memory" in sent
    assert "does not fit in memory" in received
    assert total == 42
