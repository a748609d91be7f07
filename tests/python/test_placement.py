"""Profiles, choosing a device, and traces, from the library. tests/cli has more of each."""

import json
import pickle

import numpy as np
import pytest
import tenure as tn

CHOICE = """
import sys
import tenure as tn

def job(device):
    tn.save("total.npy", tn.sum(tn.load("x.npy", device=device)))

print(tn.choose_device(job).reasons)
tn.set_memory_limit("32MiB", "cpu")
print(sorted(name for name, value in tn.profile("cpu").items() if not value))
device, reasons = tn.choose_device(job)
print(device, "cpu: " in reasons and "by its profile" in reasons, tn.stats()["file_read_bytes"])
"""


def test_a_dry_run_does_none_of_the_job(run_script, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(1024))
    lines = run_script(CHOICE, TENURE_DEVICE="", TENURE_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert lines[0] == "auto chose cpu: it should finish first"
    assert lines[1].startswith("  the job: 8.0 KiB in, 8 B out, 1 launch")
    assert lines[2].endswith("by cautious defaults, as it has no profile")
    assert lines[-2:] == ["[]", "cpu True 0"]
    assert not (tmp_path / "total.npy").exists()


def test_a_dry_run_ends_at_an_exception_but_not_at_an_interrupt(monkeypatch):
    monkeypatch.delenv("TENURE_DEVICE", raising=False)
    escaped = []

    def job(device, error=KeyError):
        escaped.append(tn.ones(10) * 2)
        tn.eval(escaped[0])
        raise error

    assert "up to where its dry run failed: KeyError()" in tn.choose_device(job).reasons
    with pytest.raises(RuntimeError, match="holds no values"):
        escaped[0].tolist()
    with pytest.raises(KeyboardInterrupt):
        tn.choose_device(lambda device: job(device, KeyboardInterrupt))
    assert tn.ones(1).device in tn.devices()


def test_a_dry_run_changes_no_file_and_no_real_tensor(monkeypatch, tmp_path):
    monkeypatch.delenv("TENURE_DEVICE", raising=False)
    path = tmp_path / "x.npy"
    np.save(path, [1, 2, 3])
    total = tn.ones(3, dtype=tn.int64, device="cpu")

    def job(device):
        nonlocal total
        doubled = tn.load(path, device=device) * 2
        tn.save(path, doubled)
        total += doubled.to_device("cpu") + 1

    job(tn.choose_device(job).device)
    assert (np.load(path).tolist(), total.tolist()) == ([2, 4, 6], [4, 6, 8])
    assert "cannot change a tensor on cpu" in tn.choose_device(lambda device: total.delete()).reasons


READS = {
    "asarray": np.asarray,
    "a number": lambda x: float(x.sum()),
    "tolist": lambda x: x.tolist(),
    "text": str,
    "a pickle": pickle.dumps,
    "a shape": lambda x: len(x[x > 0]),
    "a move": lambda x: x.to_device("cpu"),
    "a background move": lambda x: x.to_device("cpu", blocking=False),
    "host memory": lambda x: x.to_memory_space("host").tolist(),
    "DLPack": lambda x: np.from_dlpack(x, device="cpu"),
}


@pytest.mark.parametrize("mode", ["copy", "stream"])
@pytest.mark.parametrize("read", READS)
def test_a_dry_run_hands_the_job_no_value(monkeypatch, tmp_path, read, mode):
    monkeypatch.delenv("TENURE_DEVICE", raising=False)
    path = tmp_path / "x.npy"
    np.save(path, [1, 2, 3])

    def job(device):
        try:
            result = READS[read](tn.load(path, device=device, mode=mode) * 2)
        except Exception:
            result = "a fallback"
        np.save(path, str(result))

    reasons = tn.choose_device(job).reasons
    assert np.load(path).tolist() == [1, 2, 3]
    assert "the job: 24 B in" in reasons and "up to where it first reads a value" in reasons


def test_the_variable_decides(monkeypatch):
    monkeypatch.setenv("TENURE_DEVICE", "cpu")
    assert tn.choose_device(pytest.fail) == ("cpu", "auto chose cpu: TENURE_DEVICE names it\n")


def kernels_by_track(path):
    events = json.loads(path.read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    return [(tracks[event["tid"]], event["name"]) for event in events if event.get("cat") == "kernel"]


def test_a_trace_has_the_work_of_its_block_by_stream(device, tmp_path):
    x = tn.asarray(np.ones(100), device=device)
    tn.eval(tn.cos(x))
    with pytest.raises(KeyError), tn.trace(tmp_path / "trace.json"):
        tn.eval(tn.exp(x))
        with tn.Stream(device):
            tn.eval(tn.sin(x))
        raise KeyError
    tn.eval(tn.tan(x))
    (first_track, first), (second_track, second) = sorted(kernels_by_track(tmp_path / "trace.json"))
    assert first_track == f"{device} default stream" and "exp" in first
    assert second_track.startswith(f"{device} stream ") and "sin" in second


def test_a_trace_replaces_only_a_trace_and_does_not_nest(tmp_path):
    path = tmp_path / "trace.json"
    for _ in range(2):
        with tn.trace(path), pytest.raises(ValueError, match="another trace"), tn.trace(tmp_path / "other.json"):
            pass
    assert [file.name for file in tmp_path.iterdir()] == ["trace.json"]
    path.write_text("notes")
    with pytest.raises(OSError, match="is not a trace"), tn.trace(path):
        pass
    assert path.read_text() == "notes"
    with tn.trace(path, overwrite=True):
        pass
    assert kernels_by_track(path) == []


def test_a_trace_spares_a_file_that_its_block_saved(tmp_path):
    with pytest.raises(OSError, match="already exists"), tn.trace(tmp_path / "x.npy"):
        tn.save(tmp_path / "x.npy", tn.arange(3, device="cpu"))
    assert np.load(tmp_path / "x.npy").tolist() == [0, 1, 2]
