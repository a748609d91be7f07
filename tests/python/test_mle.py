"""Multilinear polynomials against their definitions, and the sumcheck example."""

import importlib.util
import math
from pathlib import Path

import numpy as np
import pytest
import tenure as tn
from field_oracle import EXTENSIONS, KOALABEAR, assert_equal, base_of, pair
from tenure import mle

ROOT = Path(__file__).parents[2]
CASES = [("koalabear", "koalabear"), ("koalabear4", "koalabear4"), *((base_of(each), each) for each in EXTENSIONS)]


def lagrange(z):
    count = len(z)
    terms = [[z[k] if i >> (count - 1 - k) & 1 else 1 - z[k] for k in range(count)] for i in range(2**count)]
    return np.array([math.prod(each) for each in terms], object)


def test_known_answers(device):
    v, z = (tn.asarray(each, dtype=tn.koalabear, device=device) for each in ([1, 2, 3, 4], [2, 3]))
    assert mle.partial_lagrange(z).tolist() == [2, KOALABEAR - 3, KOALABEAR - 4, 6]
    assert int(mle.evaluate(v, z)) == int(mle.evaluate(v, (2, 3))) == 8
    assert (mle.fix_last_variable(v, 3).tolist(), mle.fold(v, 5).tolist()) == ([4, 6], [11, 23])


@pytest.mark.parametrize(("values", "point"), CASES)
@pytest.mark.parametrize(("count", "length"), [(0, 1), (1, 0), (3, 5), (8, 256)])
def test_tables_and_evaluations(device, values, point, count, length):
    (v, x), (z, y) = pair(values, (3, 1, length), device), pair(point, (2, count), device, 1)
    table = np.stack([lagrange(each) for each in z])
    assert_equal(mle.partial_lagrange(y), table, point)
    assert_equal(mle.evaluate(x, y), (v * table[:, :length]).sum(axis=-1), point)


@pytest.mark.parametrize(("values", "point"), CASES)
@pytest.mark.parametrize("length", [0, 1, 37, 64])
def test_halving(device, values, point, length):
    (v, x), (a, y), (filler, padding) = (
        pair(*each, device) for each in ((values, (2, length)), (point, (2,)), (values, ()))
    )
    for last, options in ((0, {}), (filler[()], {"padding": padding})):
        whole = np.concat([v, np.full((2, length % 2), last, object)], axis=1)
        expected = (1 - a[:, None]) * whole[:, 0::2] + a[:, None] * whole[:, 1::2]
        assert_equal(mle.fix_last_variable(x, y, **options), expected, point)
    whole = np.concat([v, np.zeros((2, length % 2), object)], axis=1)
    assert_equal(mle.fold(x, y[0]), whole[:, 0::2] + whole[:, 1::2] * a[0], point)


@pytest.mark.parametrize("length", [2**14, 2**13 + 77, 100])
def test_a_long_evaluation_is_the_variables_fixed_in_reverse(device, length):
    x = tn.random.uniform((2, length), seed=1, dtype=tn.koalabear, device=device)
    z, y = pair("koalabear4", (14,), device)
    v = np.pad(np.asarray(x).astype(object), ((0, 0), (0, 2**14 - length)))
    for a in z[::-1]:
        v = v[:, 0::2] + (v[:, 1::2] - v[:, 0::2]) * a
    assert_equal(mle.evaluate(x, y), v[:, 0], "koalabear4")


def test_integers_beside_a_field_do_not_wrap(device):
    v, x = pair("koalabear", (8,), device)
    z, y = pair("koalabear", (3,), device, 1)
    for table, point in ((x, np.asarray(y)), (np.asarray(x), y), (x.astype(tn.koalabear4), y.astype(tn.int64))):
        assert np.asarray(mle.evaluate(table, point)).flat[0] == (v * lagrange(z)).sum().terms[0]
    assert mle.fix_last_variable(np.array([5, 1], np.uint32), y[0] * 0 + 2).tolist() == [KOALABEAR - 3]
    e, w = pair("koalabear4", (3,), device)
    expected = [e[0] + 3 * (e[1] - e[0]), e[2] + 3 * (7 - e[2])]
    assert_equal(mle.fix_last_variable(w, np.int64(3), padding=tn.asarray(7, device=device)), expected, "koalabear4")
    with pytest.raises(TypeError, match="could be elements or coefficients"):
        mle.evaluate(w, w[:2].tolist())


@pytest.mark.parametrize("length", [4, 5])
def test_a_padding_is_checked_whatever_the_length(length):
    v = tn.ones(length, dtype=tn.koalabear)
    for wrong in (tn.koalabear4, tn.babybear):
        with pytest.raises(TypeError, match=wrong.name):
            mle.fix_last_variable(v, 2, padding=tn.ones((), dtype=wrong))
    with pytest.raises(ValueError, match="broadcast"):
        mle.fix_last_variable(v, 2, padding=v)


def test_mistakes():
    v = tn.ones(5, dtype=tn.koalabear)
    with pytest.raises(ValueError, match="v has 5 entries, but a point of 2 coordinates takes 4"):
        mle.evaluate(v, v[:2])
    with pytest.raises(ValueError, match="v needs an axis"):
        mle.fold(v[0], 1)
    with pytest.raises(ValueError, match="z has 64 coordinates"):
        mle.partial_lagrange(tn.ones(64, dtype=tn.koalabear))
    with pytest.raises(TypeError, match="koalabear"):
        mle.fix_last_variable(v, 0.5)


@pytest.fixture(scope="module")
def sumcheck():
    spec = importlib.util.spec_from_file_location("sumcheck", ROOT / "examples/sumcheck.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.long
def test_a_sumcheck_is_the_same_on_every_device_and_notices_tampering(sumcheck, device):
    tables = sumcheck.make_tables(6, device)
    claim, rounds = sumcheck.prove(*tables)
    a, b = (np.asarray(each).astype(object) for each in tables)
    assert claim == (a * b).sum() % KOALABEAR
    assert (claim, rounds) == sumcheck.prove(*sumcheck.make_tables(6, "cpu"))
    assert sumcheck.verify(*tables, claim, rounds)
    assert not sumcheck.verify(*tables, claim + 1, rounds)
    assert not sumcheck.verify(*tables, claim, rounds[:-1])
    for number, point in ((0, 0), (3, 1), (5, 2)):
        assert not sumcheck.verify(*tables, claim, sumcheck.tampered(rounds, number, point))


def test_a_sumcheck_reads_little_and_compiles_for_size_classes_alone(sumcheck, native_device):
    shorter, tables = (sumcheck.make_tables(variables, native_device) for variables in (16, 17))
    tn.eval(*shorter, *tables)
    sumcheck.prove(*shorter)
    tn.reset_stats(native_device)
    sumcheck.prove(*tables)
    counters = tn.stats(native_device)
    # The longest sums are cut into chunks, which the shorter tables' were not.
    assert counters["compiles"] <= 2 and counters["downloaded_bytes"] == 17 * 3 * 16
