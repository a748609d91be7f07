"""Source lines in explain, traces and profiles, and TENURE_EAGER."""

import inspect
import json

import numpy as np
import pytest
import tenure as tn


def this_line():
    return inspect.currentframe().f_back.f_lineno


@pytest.mark.parametrize("size", [100, 100000])
def test_explain_and_traces_name_the_lines_that_recorded_a_kernel(device, tmp_path, size):
    x = tn.asarray(np.ones(size, dtype=np.float32), device=device)
    y, first = tn.exp(x), this_line()
    # NumPy hands this to the package's Python part, whose own lines are not named.
    z, second = np.add(y, 1), this_line()
    assert f"{__file__}:{first}, {second}\n" in tn.explain(z)
    with tn.trace(tmp_path / "trace.json"):
        tn.eval(z)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    sources = [event["args"]["source"] for event in events if event.get("cat") == "kernel"]
    assert sources in ([f"{__file__}:{first}, {second}"], [f"{__file__}:{first}", f"{__file__}:{second}"])


def test_a_profile_charges_the_line_that_recorded_the_work_and_not_the_one_that_read_it(device):
    a = np.ones(2**18, dtype=np.float32)
    tn.reset_stats()
    with tn.line_profile() as profile:
        x, upload = tn.asarray(a, device=device), this_line()
        y, compute = tn.sin(x) * 2, this_line()
        _, read = np.asarray(y), this_line()
    costs = {cost.line: cost for cost in profile.lines}
    assert {cost.file for cost in profile.lines} == {__file__}
    assert (costs[upload].uploaded_bytes, costs[upload].launches) == (a.nbytes, 0)
    assert (costs[compute].launches, costs[compute].compiles) == (1, tn.stats()["compiles"])
    assert costs[compute].kernel_seconds > 0
    assert (costs[read].downloaded_bytes, costs[read].launches) == (a.nbytes, 0)
    row = next(row for row in str(profile).splitlines() if f"test_showing_cost.py:{compute} " in row)
    assert row.endswith("y, compute = tn.sin(x) * 2, this_line()")


def test_a_profile_counts_compiles_and_small_work(run_script, tmp_path):
    script = """\
        import tenure as tn
        with tn.line_profile() as profile:
            large = tn.arange(10**5, device="cpu") * 3
            small = tn.arange(10, device="cpu").sum()
            tn.eval(large, small)
        for cost in sorted(profile.lines):
            print(cost.line, cost.compiles, cost.compile_seconds > 0, cost.kernel_seconds > 0)
    """
    rows = run_script(script, TENURE_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert rows[:2] == ["3 1 True True", "4 0 False True"]


def test_there_is_one_profile_at_a_time():
    with tn.line_profile(), pytest.raises(ValueError, match="another profile"), tn.line_profile():
        pass
    with tn.line_profile() as empty:
        pass
    assert empty.lines == []


def test_eager_mode_runs_and_raises_at_the_call(device, run_script):
    script = """
        import numpy as np, pytest, tenure as tn
        x = tn.asarray(np.arange(20000.0, dtype=np.float32))
        for y in (x * 2, x.sum(), tn.zeros(5), tn.concat([x, x]), x[:2100, None] * x[:2100]):
            assert y.buffer_info().is_resident
        x[1:] = 1
        assert tn.explain(x) == "nothing to run\\n"
        bad = tn.asarray([0, 20000])
        with pytest.raises(IndexError, match="20000"):
            x[bad]
        with pytest.raises(IndexError, match="20000"):
            x[bad] = 7
        print(float(x.sum()))
    """
    assert run_script(script, TENURE_EAGER="1", TENURE_DEVICE=device) == "19999.0"


def test_a_switch_that_is_neither_on_nor_off_is_refused(run_script):
    script = """
        import pytest, tenure as tn
        with pytest.raises(ValueError, match="TENURE_EAGER must be 0 or 1, not 'yes'"):
            tn.ones(3, device="cpu") + 1
    """
    run_script(script, TENURE_EAGER="yes")
