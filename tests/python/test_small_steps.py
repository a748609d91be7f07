"""Small work on cpu runs with no compiler, and loops of small steps plan nothing new on any device."""

import itertools
import operator
from pathlib import Path

import numpy as np
import pytest
import tenure as tn

PROGRAMS = Path(__file__).with_name("small_programs.py").read_text()
DTYPES = ["float32", "float64", "float16", "complex64", "int8", "uint64", "koalabear"]


def counted(device, work):
    tn.synchronize(device)
    before = tn.stats(device)
    work()
    return {name: count - before[name] for name, count in tn.stats(device).items()}


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_interpreter_gives_the_bits_of_the_kernels_and_compiles_nothing(run_script, dtype):
    counters = "\nprint(tn.stats()['compiles'] + tn.stats()['cache_hits'])"
    *interpreted, kernels_of_interpreter = run_script(PROGRAMS + counters, dtype).splitlines()
    *compiled, kernels = run_script(PROGRAMS + counters, dtype, TENURE_INTERPRET="0").splitlines()
    assert interpreted == compiled
    assert (int(kernels_of_interpreter), int(kernels) > 0) == (0, True)


HOT_OPS = """
dtype = getattr(tn, sys.argv[1])
x, y = (tn.tile(sample(dtype, seed), 27)[:8099] for seed in (1, 2))
tn.eval(x, y)
CALLS = [("sin", x), ("log", x), ("pow", x, abs(y)), ("pow", 2, abs(y)), ("remainder", x, y), ("divide", x, y[:1])]

def run(repeats):
    for name, *operands in CALLS:
        for result in defined(name, *operands):
            show(name, result)
            # The second operation overwrites the first one's result.
            show(name, getattr(tn, name)(*operands[:-1], operands[-1] * 1))
            for _ in range(repeats):
                tn.eval(getattr(tn, name)(*operands))

# A thread that ends waits for its compiles.
thread = threading.Thread(target=run, args=[700])
thread.start()
thread.join()
while os.path.exists(f"/proc/self/task/{thread.native_id}"):
    time.sleep(0.01)
run(0)
print(tn.stats()["compiles"])
"""


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int16"])
def test_an_op_that_is_interpreted_for_long_is_compiled_in_the_background(run_script, tmp_path, dtype):
    script = "import os, threading, time\n" + PROGRAMS.partition("def main")[0] + HOT_OPS
    *digests, compiles = run_script(script, dtype, TENURE_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert digests[: len(digests) // 2] == digests[len(digests) // 2 :]
    assert compiles == "0"
    assert sum(path.is_file() for path in (tmp_path / "cache").rglob("*")) >= 3


SCALAR_TYPES = [np.bool_, np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32, np.float64]
OPERATORS = [operator.add, operator.mul, operator.truediv, operator.floordiv, operator.gt, operator.eq, operator.pow]


@pytest.mark.parametrize("apply", OPERATORS)
def test_elements_and_numbers_combine_as_numpys_scalars_do(apply):
    arrays = [np.array([3, 1], dtype=kind) for kind in SCALAR_TYPES]
    pairs = [(array[0], tn.asarray(array, device="cpu")[0]) for array in arrays] + [(n, n) for n in (True, 2, 0.5)]
    for (a, x), (b, y) in itertools.product(pairs, repeat=2):
        if isinstance(x, tn.Tensor) or isinstance(y, tn.Tensor):
            # An array, since NumPy's scalars and arrays differ in a few promotions.
            expected = apply(*(np.array([v]) if isinstance(v, np.generic) else v for v in (a, b)))[0]
            result = apply(x, y)
            if apply is not operator.pow or a is not pairs[0][0]:
                assert result.dtype == expected.dtype, (a, b)
            assert result.item() == pytest.approx(expected.item(), rel=1e-3)


def test_a_number_that_does_not_fit_an_element_is_refused():
    x = tn.asarray(np.arange(9000, dtype=np.uint8), device="cpu")
    with pytest.raises(OverflowError, match="300"):
        x[5] + 300
    with pytest.raises(OverflowError, match="-1"):
        x[5] = -1
    with pytest.raises(IndexError, match="9000"):
        x[9000] = 1
    assert (bool(x[5] < 300), int(x[5]), int(x[-1])) == (True, 5, 8999 % 256)


@pytest.mark.parametrize("side", [20, 200])
def test_a_write_in_place_changes_nothing_that_was_made_before(device, side):
    a = np.arange(side * side, dtype=np.float32).reshape(side, side)
    x = tn.asarray(a, device=device)
    for step in range(4):
        before = a.copy()
        copy, element, row, whole, host = x.copy(), x[1, 1], x[1] * 2, x + 1, np.asarray(x)
        for target in (a, x):
            target[1, 1] = -step
            target[2, 1:] = target[2, :-1]
            target[1, :5] += target[2, :5]
        assert float(element) == before[1, 1]
        for value, expected in [(copy, before), (row, before[1] * 2), (whole, before + 1), (host, before), (x, a)]:
            np.testing.assert_array_equal(value, expected)


def solve_lower(lower, b, x):
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
        lower[i, :i] *= 0.5


def test_small_steps_on_large_tensors_that_read_each_other_launch_no_kernels():
    def orthogonalize(xp, a):
        q, r = xp.zeros_like(a), xp.zeros_like(a)
        for k in range(4):
            q[:, k] = a[:, k] / xp.sqrt(a[:, k] @ a[:, k])
            for j in range(k + 1, 100):
                r[k, j] = q[:, k] @ a[:, j]
                a[:, j] -= q[:, k] * r[k, j]
        return np.asarray(r)

    a = np.random.default_rng(0).random((100, 100))
    found = []
    counters = counted("cpu", lambda: found.append(orthogonalize(tn, tn.asarray(a, device="cpu"))))
    np.testing.assert_allclose(found[0], orthogonalize(np, a), atol=1e-12)
    assert counters["cache_hits"] + counters["compiles"] < 20


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64"])
def test_a_long_list_of_elements_becomes_an_array(device, dtype):
    a = (np.arange(200) % 7).astype(dtype)
    x = tn.asarray(a, device=device)
    for items in list(x), [x[i : i + 1].max() for i in range(100)], [x[i : i + 2] for i in range(70)]:
        expected = np.asarray([np.asarray(item) for item in items])
        for stacked in tn.asarray(items), tn.stack(items):
            assert stacked.device == x.device
            np.testing.assert_array_equal(np.asarray(stacked), expected, strict=True)


def test_moving_offsets_and_growing_lengths_plan_nothing_new(native_device):
    size = 250
    data = np.random.default_rng(0)
    arrays = [data.random((size, size), dtype=np.float32) + size * np.eye(size, dtype=np.float32)]
    arrays += [data.random(size, dtype=np.float32), np.zeros(size, dtype=np.float32)]
    lower, b, x = (tn.asarray(array, device=native_device) for array in arrays)

    def steps(start, stop):
        for i in range(start, stop):
            x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
            lower[i, :i] *= 0.5

    steps(0, 70)
    counts = counted(native_device, lambda: steps(70, size))
    assert (counts["plans"], counts["readbacks"]) == (0, 0)
    solve_lower(*arrays)
    np.testing.assert_allclose(x, arrays[2], rtol=1e-3, atol=1e-7)
    np.testing.assert_array_equal(lower, arrays[0])


def test_large_slices_that_move_and_grow_plan_nothing_new(native_device):
    a = np.random.default_rng(0).integers(0, 100, (40, 30000))
    x = tn.asarray(a, device=native_device)

    def steps(start, stop):
        for i in range(start, stop):
            part = (slice(i, i + 3), slice(i, 20000 + 7 * i))
            assert (x[part] * x[:3, : 20000 + 6 * i]).sum(axis=1).tolist() == (
                (a[part] * a[:3, : 20000 + 6 * i]).sum(axis=1).tolist()
            )

    steps(1, 3)
    assert counted(native_device, lambda: steps(3, 30))["plans"] == 0


def test_a_plan_is_not_reused_where_its_sizes_no_longer_agree(device):
    a = np.arange(12000.0)
    x = tn.asarray(a, device=device)
    for first, second in [(9000, 9000), (9000, 9004), (9004, 9000), (9008, 9008)]:
        results = x[:first] * 2, x[:second] + 1, x[:first].sum(), x[:second].max()
        tn.eval(*results)
        for result, expected in zip(results, (a[:first] * 2, a[:second] + 1, a[:first].sum(), second - 1), strict=True):
            np.testing.assert_array_equal(result, expected)


def test_elements_of_an_argument_are_exported_as_such(pjrt):
    x, scale, table = (tn.asarray(np.float32(value), device="cpu") for value in ([0, 0, 0], 0, [5, 7]))
    y = x * (x[0] - 2 * x[2]) + tn.exp(1 - scale) * table[1]
    program = tn.pjrt.Executable.compile(tn.pjrt.to_stablehlo(y, [x, scale]), device=pjrt)
    (result,) = program(np.float32([1, 2, 4]), np.float32(1))
    assert result.tolist() == [0, -7, -21]


def test_what_the_host_has_assigned_is_not_exported_as_a_constant():
    x = tn.asarray(np.ones(3), device="cpu")
    table = tn.asarray(np.zeros(9000), device="cpu")
    table[:3] = x * 2
    for result in (table + 1, x * table[0]):
        with pytest.raises(ValueError, match="computed already"):
            tn.pjrt.to_stablehlo(result, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dot_products_and_updates_of_short_slices_keep_their_bits_in_a_loop(dtype):
    a = np.random.default_rng(0).standard_normal((40, 300)).astype(dtype)
    x = tn.asarray(a, device="cpu")
    for step, length in enumerate([2, 3, 7, 16, 33, 40] * 3):
        before = x.copy()
        for target in (a, x):
            target[step, :length] += target[:length, step + 1]
            target[step, 1:length] -= target[step, : length - 1]
            target[:length, -step][::-1] *= target[step + 2, :length]
            target[step, 50:] /= a.dtype.type(1.5)
        np.testing.assert_array_equal(x, a)
        assert not np.array_equal(before, a)
        for left, right in [(np.s_[step, :length], np.s_[:length, 5]), (np.s_[step], np.s_[1, ::-1])]:
            untouched = tn.asarray(a, device="cpu")
            assert float(x[left] @ x[right]) == float(untouched[left] @ untouched[right])
            assert float(x[left] @ x[right]) == pytest.approx(a[left].astype("g") @ a[right], abs=1e-3)
