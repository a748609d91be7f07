"""Devices, profiles, auto, limits, traces and the kernel cache."""

import ctypes
import itertools
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


def test_devices(host):
    reports = json.loads(host.succeed("devices", "--json").stdout)
    cpu = next(report for report in reports if report["name"] == "cpu")
    assert cpu["usable"] and cpu["keeps_subnormals"]
    assert cpu["memory_bytes"] > 0
    assert "LLVM" in cpu["driver"]
    assert {"bool", "bfloat16", "float64", "complex128"} <= set(cpu["dtypes"])
    assert {report["name"].split(":")[0] for report in reports} == {"cpu", "cuda", "vulkan", "pjrt"}
    assert all(report["usable"] != bool(report["problem"]) for report in reports)

    text = host.succeed("devices").stdout
    assert re.findall(r"^\S+", text, re.MULTILINE) == [report["name"] for report in reports]
    assert all(report["driver"] in text and report["problem"] in text for report in reports)


@pytest.fixture
def auto(host):
    """With no default device and no profile."""
    del host.environment["TENURE_DEVICE"]
    host.environment["TENURE_CACHE_DIR"] = str(host.folder / "cache")
    return host


def reasons(auto, program="sum(ones(5))"):
    """The line of --explain for each device."""
    return dict(re.findall(r"^  (cpu|\w+:\d+): (.*)$", auto.succeed("eval", program, "--explain").stderr, re.MULTILINE))


@pytest.mark.long
def test_a_profile_is_stored_and_used_unless_it_is_damaged_or_others_may_write_it(auto, device):
    assert "as it has no profile" in reasons(auto)["cpu"]
    (profile,) = json.loads(auto.succeed("profile", "--device", device, "--json").stdout)
    assert profile["device"] == device
    assert all(profile.values())
    if device.startswith("pjrt"):
        assert device not in reasons(auto)
        return
    assert "by its profile" in reasons(auto)[device]

    (entry,) = (auto.folder / "cache/profiles-v1").iterdir()
    entry.chmod(0o666)
    assert "as it has no profile" in reasons(auto)[device]
    entry.chmod(0o600)
    entry.write_bytes(entry.read_bytes().replace(b"launch_seconds ", b"launch_seconds 9"))
    assert "as it has no profile" in reasons(auto)[device]


def test_a_small_job_never_loads_a_gpu_driver(auto):
    # The dynamic loader then names every library that it looks for.
    auto.environment["LD_DEBUG"] = "libs"
    result = auto.succeed("eval", "sum(x)", *auto.inputs(x=np.ones(2**18, np.float32)), "--explain")
    assert result.stdout == "262144.0\n"
    assert "auto chose cpu" in result.stderr and "the job: 1.0 MiB in" in result.stderr
    assert "libLLVM" in result.stderr and not re.search("libcuda|libvulkan", result.stderr)
    assert "libcuda" in auto.succeed("devices").stderr


def test_auto_does_the_job_once(auto):
    x = np.arange(-500, 500)
    result = auto.succeed("eval", "x[x > 0] * int(max(x))", *auto.inputs(x=x), "-o", "y.npy", "--stats", "--json")
    np.testing.assert_array_equal(np.load(auto.folder / "y.npy"), x[x > 0] * x.max())
    assert json.loads(result.stderr)["file_read_bytes"] == x.nbytes


def test_auto_leaves_errors_to_the_real_run(auto):
    (auto.folder / "x.npy").write_text("junk")
    assert "x.npy" in auto.fail("eval", "x + 1", "x=x.npy")
    # In the dry run, the sum is zero.
    assert auto.printed("ones(6).reshape(int(sum(x)), 2).shape", x=np.ones(3)) == "(3, 2)"


def test_memory_limit(tenure, device):
    assert tenure.printed("sum(x)", "--memory-limit", "1MiB", x=np.ones(2**18)) == "262144.0"
    message = tenure.fail("eval", "ones(2**18)", "--memory-limit", "1MiB", "-o", "y.npy")
    assert f"{device} is out of memory: 2.0 MiB asked for, 0 B in use, 1.0 MiB allowed" in message
    assert tenure.files() == ["x.npy"]


def test_trace(tenure, device):
    tenure.environment["TENURE_CACHE_DIR"] = str(tenure.folder / "cache")
    name = 'a "quoted\\" name\n\udcff.npy'
    np.save(tenure.folder / name, np.ones((500, 3000)))
    result = tenure.succeed("eval", "std(x, axis=0)", f"x={name}", "--trace", "t.json", "--stats", "--json")
    counters = json.loads(result.stderr)
    events = json.loads((tenure.folder / "t.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    by_kind = {kind: [span for span in spans if span["cat"] == kind] for kind in {span["cat"] for span in spans}}

    assert sorted(by_kind) == ["compile", "copy", "kernel", "read"]
    assert len(by_kind["kernel"]) == counters["launches"]
    # A Vulkan device's start tries its arithmetic with a kernel, and any matrix instructions with another.
    assert len(by_kind["compile"]) - counters["compiles"] in ((1, 2) if device.startswith("vulkan") else (0,))
    assert {tracks[span["tid"]] for span in by_kind["kernel"]} == {f"{device} default stream"}
    assert max(span["ts"] for span in by_kind["read"]) < min(span["ts"] for span in by_kind["kernel"])

    # Perfetto drops a span that neither follows nor lies within the others of its track.
    times = [(span["tid"], round(span["ts"] * 1000), round((span["ts"] + span["dur"]) * 1000)) for span in spans]
    for (track, start, end), (other_track, other_start, other_end) in itertools.permutations(times, 2):
        assert track != other_track or not start < other_start < end < other_end


def test_a_failed_job_leaves_its_trace(host):
    host.fail("eval", "arange(3)[arange(4)]", "--trace", "t.json")
    assert any(
        event.get("cat") == "kernel" for event in json.loads((host.folder / "t.json").read_text())["traceEvents"]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["eval", "1", "--memory-limit", "lots"], "--memory-limit"),
        (["eval", "1", "--memory-limit", ""], "--memory-limit"),
        (["eval", "1", "--trace", "notes.txt", "--force"], "is not a trace"),
        (["eval", "1", "--trace", "x.npy", "--force"], "cannot end in .npy"),
        (["eval", "1", "--trace", "missing/t.json"], "its folder does not exist"),
        (["profile", "--device", "cuda:99"], "not available"),
    ],
)
def test_mistakes(host, arguments, cause):
    (host.folder / "notes.txt").write_text("mine")
    assert cause in host.fail(*arguments)
    assert host.files() == ["notes.txt"] and (host.folder / "notes.txt").read_text() == "mine"


def test_processes_share_a_cache_that_is_too_small(tenure):
    cache = tenure.folder / "cache"
    program = "x = arange(12).reshape(3, 4); sum(x, 0), max(x, 1), sort(-x)[0], cumsum(x)[-1], x.T[1] // 2"
    # Each of the cache's 16 folders gets room for a middling one of this device's binaries.
    tenure.environment.update(TENURE_CACHE_DIR=str(tenure.folder / "unlimited"), TENURE_INTERPRET="0")
    tenure.json(program)
    sizes = sorted(path.stat().st_size for path in (tenure.folder / "unlimited").rglob("*") if path.is_file())
    limit_bytes = 16 * -(-sizes[len(sizes) // 2] // 4096) * 4096
    tenure.environment.update(TENURE_CACHE_DIR=str(cache), TENURE_CACHE_SIZE=str(limit_bytes))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: tenure.json(program), range(6)))
    assert results == [[[12, 15, 18, 21], [3, 7, 11], [-3, -2, -1, 0], 66, [0, 2, 4]]] * 6
    entries = [path for path in cache.rglob("*") if path.is_file()]
    assert all(re.fullmatch("[0-9a-f]{32}", path.name) for path in entries)
    assert 0 < sum(path.stat().st_size for path in entries) <= limit_bytes


@pytest.mark.long
def test_a_read_only_cache_is_still_read(tenure, device):
    cache = tenure.folder / "cache"
    tenure.environment.update(TENURE_CACHE_DIR=str(cache), TENURE_INTERPRET="0")

    def compiles(program):
        result = tenure.succeed("eval", program, "--stats", "--json", preexec_fn=obey_permissions)
        return json.loads(result.stderr)["compiles"]

    assert compiles("arange(3) * 2") == 1
    for path in [cache, *cache.rglob("*")]:
        path.chmod(0o500)
    assert [compiles("arange(3) * 2"), compiles("arange(3) ^ 2"), compiles("arange(3) ^ 2")] == [0, 1, 1]
    assert "cannot write to the cache folder" in tenure.fail("profile", "--device", device, preexec_fn=obey_permissions)


def obey_permissions():
    """Root ignores a file's mode, unless it gives up CAP_DAC_OVERRIDE before it starts the program."""
    drop_from_bounding_set, dac_override = 24, 1
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(drop_from_bounding_set, dac_override, 0, 0, 0)
