"""Assignments that read the tensor which they write. On `pjrt` the back end cuts such a graph into several programs."""

import numpy as np
import pytest
import tenure as tn

STEPS = {
    "shift": "u[1:] = u[:-1]",
    "stencil": "u[1:-1] = u[:-2] + u[2:]",
    "two fields": "u[1:] = u[:-1] - v[1:]; v[:-1] = v[1:] + u[:-1]",
    "broadcast row": "u[1:] = u[0]; u[0] += v[-1]",
    "indices from itself": "u[u[:1, 0] % 7] = v[:1]; v = v + u",
    "through a scan": "w = xp.cumsum(u, axis=0); u[::-1] = w; v = v - w",
    "a base computed from the values": "u = v * 3; u[2:] = v[:-2]; v = u + 1",
}


@pytest.mark.parametrize("holds_each_step", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_steps_that_stay_pending(device, step, holds_each_step):
    start = np.random.default_rng(0).integers(-9, 9, (2, 40, 33))
    results = []
    for xp, (u, v) in [(np, start.copy()), (tn, (tn.asarray(each, device=device) for each in start))]:
        variables, held = {"xp": xp, "u": u, "v": v}, []
        del u, v
        for _ in range(4):
            exec(STEPS[step], variables)
            if holds_each_step:
                held.append(variables["u"].copy())
        results.append([variables["u"], variables["v"], *held])
    tn.eval(*results[1][:2])
    for expected, x in zip(*results, strict=True):
        np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("rows", [6, 10_000])
@pytest.mark.parametrize(
    "value",
    [
        "a.sum(axis=1, keepdims=True)",
        "a.max(axis=1, keepdims=True)",
        "xp.cumsum(a[:, :1], axis=0)",
        "a @ a[:1].T",
        "xp.sort(-a[:, 0])",
    ],
)
def test_the_values_are_another_expression_that_equals_the_base(device, value, rows):
    """A compiler may merge the two."""
    results = []
    for xp, a in [(np, np.arange(rows * 2.0)), (tn, tn.asarray(np.arange(rows * 2.0), device=device))]:
        variables = {"xp": xp, "a": a.reshape(rows, 2)}
        exec(f"u = {value}; u[1:] = ({value})[:-1]", variables)
        results.append(variables["u"])
    np.testing.assert_array_equal(results[1], results[0])


def test_a_long_loop_needs_a_few_copies_and_compiles_few_programs(device):
    a = np.random.default_rng(0).integers(-9, 9, 2**18)
    u = tn.asarray(a, device=device)
    before = tn.stats(device)["live_bytes"]
    tn.reset_stats(device)
    for _ in range(60):
        u[1:-1] = u[:-2] - u[2:]
        a[1:-1] = a[:-2] - a[2:]
    np.testing.assert_array_equal(u, a)
    assert tn.stats(device)["peak_bytes"] - before <= 4 * a.nbytes
    assert tn.stats(device)["compiles"] <= 8
