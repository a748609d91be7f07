"""`convert --dtype` rounds floats to floats, and refuses any other change of a value."""

import shlex

import numpy as np
import pytest
import safetensors.numpy

WEIGHTS = np.random.default_rng(0).normal(0, 0.02, 1000).astype("f4")


@pytest.mark.parametrize(
    ("values", "dtype", "lost"),
    [
        ([2048, 2049, 70000], "float16", 2),
        ([0.1, 1e5, np.inf, np.nan], "float16", 1),
        ([127, -128, 128, np.nan, -np.inf], "int8", 3),
        ([2.0**63, -(2.0**63)], "int64", 1),
        ([2**63 - 1, 2**53 + 1, 2**53], "complex64", 2),
        ([-1, 255, 256], "uint8", 2),
        ([0, 1, 2], "bool", 1),
    ],
)
def test_values_that_do_not_fit_are_refused(host, values, dtype, lost):
    np.savez(host.folder / "x.npz", fits=[1], x=values)
    result = host.run("convert", "x.npz", "y.safetensors", "--dtype", dtype)
    assert (result.returncode, host.files()) == (2, ["x.npz"])
    assert f"{lost} of the {len(values)} {np.array(values).dtype} values of 'x' do not fit {dtype}" in result.stderr


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([0.1, 1e-30, np.inf], "float16"), ([-128.0, -0.0, 127], "int8"), ([2**40], "float32"), ([0.0, 1], "bool")],
)
def test_values_that_fit_are_converted(host, values, dtype):
    host.inputs(x=values)
    assert host.succeed("convert", "x.npy", "y.npy", "--dtype", dtype).stderr == ""
    np.testing.assert_array_equal(np.load(host.folder / "y.npy"), np.array(values).astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_fractions_are_refused_and_the_suggested_commands_work(host, dtype):
    safetensors.numpy.save_file({"it's w": WEIGHTS}, host.folder / "my model.safetensors")
    cause, *advice = host.fail("convert", "my model.safetensors", "q.npy", "--dtype", dtype, lines=3).splitlines()
    assert cause.endswith(f"1000 of the 1000 float32 values of 'it's w' would lose their fractions in {dtype}")
    assert host.files() == ["my model.safetensors"]

    w = WEIGHTS.astype(float)
    scaled = w / np.abs(w).max() * 127 if dtype == "int8" else (w - w.min()) / np.ptp(w) * 255
    for line, expected in zip(advice, [w, np.round(scaled)], strict=True):
        host.succeed(*shlex.split(line.partition(" tenure ")[2]), "--force")
        np.testing.assert_array_equal(np.load(host.folder / "q.npy"), expected.astype(dtype), strict=True)
