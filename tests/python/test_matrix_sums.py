"""Matrix instructions in users' kernels."""

import itertools

import numpy as np
import pytest
import tenure as tn
from products import exact, normal
from tenure import lang as tl

pytestmark = pytest.mark.usefixtures("native_device")


def places_of_item(shape):
    for position in tl.range(tl.item_id(), shape[0] * shape[1], tl.group_size()):
        yield position // shape[1], position % shape[1]


@tn.kernel
def sum_of_products(a, b, c: tl.Output, *, shapes, transpose_a, transpose_b):
    a_tile, b_tile, c_tile = (tl.shared(shape, array.dtype) for shape, array in zip(shapes, (a, b, c), strict=True))
    sums = tl.MatrixSums(*shapes[2], a.dtype)
    for number in tl.range(a.shape[0]):
        for tile, array, shape in ((a_tile, a, shapes[0]), (b_tile, b, shapes[1])):
            for row, column in places_of_item(shape):
                tile[row, column] = array[number, row, column]
        sums.add_product(a_tile, b_tile, transpose_a=transpose_a, transpose_b=transpose_b)
    sums.store(c_tile)
    for row, column in places_of_item(shapes[2]):
        c[row, column] = c_tile[row, column]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8"])
@pytest.mark.parametrize(("rows", "columns", "items"), [(16, 16, 32), (64, 32, 128), (48, 16, 64), (16, 32, 50)])
def test_products_in_every_transposition(device, dtype, rows, columns, items):
    a, b = normal((3, rows, 64), "float32", device, 1), normal((3, 64, columns), "float32", device, 2)
    a, b = ((x * (30 if dtype == "int8" else 1)).clip(-128, 127).astype(getattr(tn, dtype)) for x in (a, b))
    wanted = (exact(a) @ exact(b)).sum(axis=0)
    for transpose_a, transpose_b in itertools.product([False, True], repeat=2):
        left, right = a.mT if transpose_a else a, b.mT if transpose_b else b
        found = sum_of_products(
            left,
            right,
            tn.zeros((rows, columns), dtype=tn.int32 if dtype == "int8" else tn.float32, device=device),
            shapes=(left.shape[1:], right.shape[1:], (rows, columns)),
            transpose_a=transpose_a,
            transpose_b=transpose_b,
            groups=1,
            items=items,
        )
        np.testing.assert_allclose(exact(found), wanted, rtol=0, atol=0 if dtype == "int8" else 1e-4)


def halves(*shape):
    return tl.shared(shape, tn.float16)


def square_sums():
    return tl.MatrixSums(16, 16, tn.float16)


MISTAKES = {
    "must be float16, bfloat16 or int8": lambda _: tl.MatrixSums(16, 16, tn.float32),
    "positive multiples of 16": lambda _: tl.MatrixSums(16, 24, tn.float16),
    "more than 128 for each": lambda _: tl.MatrixSums(128, 128, tn.float16),
    "not a shared array with two axes": lambda out: square_sums().add_product(out, halves(16, 16)),
    "has the dtype int8, not float16": lambda _: square_sums().add_product(
        tl.shared((16, 32), tn.int8), halves(32, 16)
    ),
    r"\(16, 32\) and \(16, 16\) does not give": lambda _: square_sums().add_product(halves(16, 32), halves(16, 16)),
    "a multiple of 16 for float16, not 8": lambda _: square_sums().add_product(halves(16, 8), halves(8, 16)),
    r"has the shape \(16, 32\)": lambda _: square_sums().store(tl.shared((16, 32), tn.float32)),
    "takes whole shared arrays": lambda _: square_sums().store(1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(device, message):
    @tn.kernel
    def mistaken(out: tl.Output):
        MISTAKES[message](out)

    with pytest.raises((TypeError, ValueError), match=message):
        mistaken(tn.zeros((16, 16), dtype=tn.float16, device=device), groups=1, items=32)


def test_all_items_must_take_part(device):
    @tn.kernel
    def divergent(out: tl.Output):
        sums, tile = square_sums(), halves(16, 16)
        with tl.if_(tl.item_id() < 16):
            sums.add_product(tile, tile)
        out[0] = 1

    with pytest.raises(ValueError, match="barrier"):
        divergent(tn.zeros(1, device=device), groups=1, items=32)
