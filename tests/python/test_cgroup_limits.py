"""A process in made-up cgroups, which it sees through a mount namespace of its own. The kernel enforces none."""

import os
import subprocess
import sys
import textwrap

import pytest
import tenure as tn

MIB = 2**20
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
ENTER = """
mount --bind groups /sys/fs/cgroup
mount --bind cgroup /proc/$$/cgroup
mount --bind mountinfo /proc/$$/mountinfo
exec "$@"
"""

# The process is in /job/step, and the limits are those of /job.
VERSIONS = {
    1: {
        "cgroup": "4:memory:/job/step\n3:cpu:/job/step\n0::/",
        "mountinfo": "31 23 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
        "32 23 0:28 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory",
        "groups/memory/job/memory.limit_in_bytes": 128 * MIB,
        "groups/cpu/job/cpu.cfs_quota_us": 50000,
        "groups/cpu/job/cpu.cfs_period_us": 100000,
    },
    2: {
        "cgroup": "0::/job/step",
        "mountinfo": "30 23 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "groups/job/memory.max": 128 * MIB,
        "groups/job/cpu.max": "50000 100000",
    },
}
USAGE = {1: ("groups/memory/job/memory.stat", "total_rss"), 2: ("groups/job/memory.stat", "anon")}

PRELUDE = """
import pathlib, sys
import tenure as tn

def set_usage(mebibytes):
    pathlib.Path(sys.argv[1]).write_text(f"{sys.argv[2]} {mebibytes << 20}\\n")

def allocate(mebibytes):
    x = tn.ones(mebibytes << 20, dtype=tn.uint8)
    tn.eval(x)
    return x

def refusal(mebibytes):
    try:
        allocate(mebibytes)
    except MemoryError as error:
        return str(error)
"""


@pytest.fixture(params=VERSIONS)
def run_limited(request, tmp_path):
    """Runs Python source under a limit of 128 MiB and half a core, and gives the lines that it prints."""
    for name, content in VERSIONS[request.param].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    enter = [*PRIVATE_MOUNTS, ENTER, "sh"]
    if subprocess.run(["env", *enter, "true"], cwd=tmp_path, capture_output=True).returncode != 0:
        pytest.skip("this system allows no private mounts")
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(tn.__path__[0]), "TENURE_DEVICE": "cpu"}
    environment.pop("TENURE_THREADS", None)

    def run(source):
        command = [*enter, sys.executable, "-c", PRELUDE + textwrap.dedent(source), *USAGE[request.param]]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run


def test_passing_the_limit_is_a_memory_error(run_limited):
    message, total = run_limited("print(refusal(200)); print(int(allocate(64).sum()))")
    assert "200.0 MiB asked for, 0 B in use, 128.0 MiB allowed: all that the process's cgroup has" in message
    assert int(total) == 64 * MIB


def test_what_the_group_uses_counts(run_limited):
    script = """
        set_usage(90)
        print(refusal(40) is not None, refusal(10) is not None)
        set_usage(10)
        print(refusal(40) is not None)
    """
    assert run_limited(script) == ["True False", "False"]


def test_the_quota_sets_the_threads(run_limited):
    script = """
        import os
        before = len(os.listdir("/proc/self/task"))
        allocate(32).sum().item()
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_limited(script) == ["0"]
