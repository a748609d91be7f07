"""Calls that NumPy runs for Tenure, and `python -m tenure`."""

import gc
import os
import subprocess
import sys
import textwrap
import warnings
import weakref

import numpy as np
import pytest
import tenure as tn
from tenure._numpy import fallback

pytestmark = pytest.mark.filterwarnings("ignore::tenure._fallbacks.FallbackWarning")


def test_results_come_back_and_are_counted_by_line(tnp, device):
    x = tn.asarray([[2.0, 0], [0, 4]], device=device)
    tn.reset_stats()
    with tn.line_profile() as profile:
        counts, edges = np.histogram(x, "sqrt")
        differences = [tnp.subtract.reduce(x) for _ in range(2)]
    assert counts.device == edges.device == differences[0].device == device
    assert (counts.tolist(), edges.tolist(), differences[0].tolist()) == ([2, 2], [0, 2, 4], [2, -4])
    assert tn.stats()["fallbacks"] == tn.stats(device)["fallbacks"] == 3
    counts = sorted((cost.line, cost.fallbacks) for cost in profile.lines if cost.fallbacks)
    assert [(line - counts[0][0], count) for line, count in counts] == [(0, 1), (1, 2)]
    assert "fallbacks" in str(profile)
    tn.reset_stats(device)
    assert tn.stats()["fallbacks"] == 0


def test_what_numpy_changes_is_written_back(tnp, device):
    x = tn.asarray(np.arange(6.0).reshape(2, 3), device=device)
    column = x[:, 1]
    assert np.subtract.accumulate(x[:, 2], out=column) is column
    np.negative.at(x.T, (0, 1))
    assert x.tolist() == [[0, 2, 2], [-3, -3, 5]]
    a = np.ones(2)
    a += column
    assert type(a) is np.ndarray and a.tolist() == [3, -2]
    with pytest.raises(ValueError, match="read-only"):
        np.subtract.accumulate(column, out=tn.broadcast_to(column, (2,)))


def test_a_write_to_numpys_own_array_reaches_it(tnp, default_device):
    a, memory = np.zeros((2, 2)), bytearray(2)
    tnp.fill_diagonal(a, 1)
    tnp.add(a, tnp.ones(2), out=a)
    tnp.copyto(a[0], tnp.arange(2))
    tnp.frombuffer(memory, tnp.uint8)[1] = 7
    gaps = np.array([np.nan])
    tnp.nan_to_num(gaps, copy=False)
    assert gaps == 0
    assert (a.tolist(), list(memory)) == ([[0, 1], [1, 2]], [0, 7])


def test_a_write_to_a_view_of_a_mapped_file_reaches_it(tnp, default_device, tmp_path):
    tnp.save(tmp_path / "x", tnp.zeros(2))
    tnp.asarray(tnp.load(tmp_path / "x.npy", mmap_mode="r+"))[0] = 9
    assert np.load(tmp_path / "x.npy").tolist() == [9, 0]


def test_a_part_costs_only_itself(tnp, default_device, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1000, 1000)))
    tn.reset_stats()
    for whole in (tn.load(tmp_path / "x.npy", mode="stream"), tn.random.uniform((3000, 3000), low=1, high=1.001)):
        assert tnp.divide.reduce(whole[:2, :2]).tolist() == pytest.approx([1, 1], rel=0.01)
    assert tn.stats()["file_read_bytes"] < 2**20
    assert not whole.buffer_info().is_resident


def test_a_view_that_only_numpy_has_writes_through_or_is_read_only(tnp, default_device):
    x = tnp.zeros(4)
    records = x.view([("a", float), ("b", float)])
    assert records.flags.writeable == (default_device == "cpu")
    if records.flags.writeable:
        records["b"] = 1
        assert x.tolist() == [0, 1, 0, 1]


def test_strings_dates_and_objects_stay_numpys(tnp, default_device):
    tn.reset_stats()
    arrays = [tnp.array(["a"]), tnp.zeros(1, "M8[D]"), tnp.array([2**70]), tnp.array(b"ab"), tnp.ones(1, np.longdouble)]
    assert [(type(a), a.dtype.kind) for a in arrays] == [(np.ndarray, kind) for kind in "UMOSf"]
    assert tn.stats()["fallbacks"] == 0
    words, counts = tnp.unique(["b", "a", "b"], return_counts=True)
    assert (type(words), counts.device, counts.tolist()) == (np.ndarray, default_device, [1, 2])


def test_a_subclass_keeps_its_meaning(tnp, default_device):
    masked = np.ma.array([1.0, 5], mask=[False, True])
    assert tnp.sum(masked) == 1 and (tnp.ones(2) + masked).mask.tolist() == [False, True]
    assert type(tnp.concatenate([np.matrix([[1]]), np.matrix([[2]])])) is np.matrix


def test_it_warns_once_where_data_leaves_a_gpu(tnp, device, monkeypatch):
    monkeypatch.setattr(fallback, "_warned", set())
    x = tn.ones(2, device=device)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for function in (np.roots, tnp.roots, lambda x: np.polyfit(x.cumsum(), x, 1)):
            function(x)
    named = [(str(warning.message).split()[0], warning.filename) for warning in caught]
    assert named == ([] if device == "cpu" else [("numpy.roots", __file__), ("numpy.polyfit", __file__)])


def test_it_can_be_made_an_error(tnp, default_device, monkeypatch):
    x = tnp.eye(2)
    monkeypatch.setenv("TENURE_FALLBACK", "error")
    tn.reset_stats()
    for call in (lambda: np.roots(x[0]), lambda: tnp.pad(x, 1, "linear_ramp"), lambda: x.astype(str)):
        with pytest.raises(TypeError, match="would fall back to NumPy.*TENURE_FALLBACK"):
            call()
    assert tn.stats()["readbacks"] == 0 and tnp.median(tnp.random.rand(3)) < 1
    monkeypatch.setenv("TENURE_FALLBACK", "yes")
    with pytest.raises(ValueError, match="must be 'error' or empty"):
        np.roots(x[0])


def test_a_wrong_shape_or_a_field_moves_no_data(tnp, device):
    x = tn.ones((2, 3), device=device)
    tn.reset_stats()
    with pytest.raises(np.exceptions.AxisError):
        tnp.median(x, axis=2)
    with pytest.raises(TypeError, match="koalabear"):
        tnp.sqrt(tn.ones(2, dtype=tn.koalabear, device=device))
    assert tn.stats()["readbacks"] == 0


def test_without_tenure_numpy_no_operator_falls_back(device):
    z = tn.asarray([1j], device=device)
    for call in (lambda: z < z, z.max, lambda: z.astype(float)):
        with pytest.raises(TypeError, match="complex128"):
            call()


@pytest.mark.parametrize("code", ["np.pad(x, 1, 'linear_ramp')", "np.subtract.reduce(x)", "np.sum(x, out=x[0, ...])"])
def test_no_tensor_waits_for_the_collector(tnp, code):
    gc.disable()
    try:
        names = {"np": tnp, "x": tn.ones(3, device="cpu")}
        reference = weakref.ref(names["x"])
        eval(code, names)
        names.clear()
        assert reference() is None
    finally:
        gc.enable()


def run_module(folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(tn.__path__[0])}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_a_script_prints_what_it_did(tmp_path, device):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/helper.py").write_text("from numpy import *\ndef ramp(n): return arange(n) / pi\n")
    script = """
        import json, pickle, sys
        import numpy as np
        import numpy.linalg as la
        from numpy.random import default_rng
        from scipy import linalg, ndimage
        import helper

        x = default_rng(1).integers(0, 9, (40, 50))
        print(sys.argv, __name__, repr(x), [x.max()], np.round(helper.ramp(3), 3), round(la.norm(x[0]), 6))
        print(ndimage.maximum_filter(x, 3).sum(), json.dumps(np.median(x)), pickle.loads(pickle.dumps(x[:2, :2])))
        np.ravel(own := linalg.hilbert(2))[0] = np.asarray(own)[1] = 5
        print(own)
        json.dump({"mean": np.ones(2).mean()}, sys.stdout, indent=1)
        print(*(type(a).__name__ for a in (x, helper.ramp(1), la.inv([[2.0]]), linalg.hilbert(2))), file=sys.stderr)
        print(getattr(x, "device"), file=sys.stderr)
        sys.exit(3)
    """
    (tmp_path / "job/script.py").write_text(textwrap.dedent(script))
    plain = run_module(tmp_path, "job/script.py", "--device", "-x")
    own = run_module(tmp_path, "-m", "tenure", "--device", device, "--profile", "job/script.py", "--device", "-x")
    assert (own.returncode, own.stdout) == (plain.returncode, plain.stdout), own.stderr
    kinds, place, heading, *rows = own.stderr.splitlines()
    assert (kinds, place) == ("Tensor Tensor Tensor ndarray", str(tn.Device(device)))
    assert "fallbacks" in heading and any("script.py:" in row and "la.inv" in row for row in rows)


def test_errors_name_their_cause(tmp_path):
    (tmp_path / "bad.py").write_text("import numpy\nnumpy.ones(2) + numpy.ones(3)\n")
    failed = run_module(tmp_path, "-m", "tenure", "--device", "cpu", "bad.py")
    assert failed.returncode == 1 and "runpy" not in failed.stderr
    assert 'File "bad.py", line 2' in failed.stderr and "ValueError" in failed.stderr
    for arguments, cause in [(["none.py"], "no file none.py"), (["--device", "gpu9", "bad.py"], "gpu9")]:
        refused = run_module(tmp_path, "-m", "tenure", *arguments)
        assert refused.returncode == 2 and cause in refused.stderr
