"""Odd shapes, slices and dtypes, where a schedule that suits the usual ones may fall off a cliff."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from workloads import Array, Input, Shape, Sizes, Workload, chain, nearest, softmax, standardize

Compute = Callable[..., Array]
Cases = dict[str, Workload]

# Peers add long columns one element after another, which loses digits.
TOLERANCES = {"float16": 1e-2, "float32": 2e-3, "float64": 1e-10}


def case(compute: Compute, *shapes: Shape, dtype: str = "float32", reads: int = 1) -> Workload:
    return Workload(compute, [Input(shape, dtype=dtype) for shape in shapes], reads, tolerance=TOLERANCES[dtype])


def summed(axis: int) -> Compute:
    return lambda xp, x: xp.sum(x, axis=axis)


def permuted(*axes: int) -> Compute:
    return lambda xp, x: xp.contiguous(xp.permute(x, axes))


def shape_of(label: str, elements: int) -> Shape:
    """In a label such as 'N×3', N is the odd extent that gives about so many elements."""
    extents = label.split("×")
    rest = elements // math.prod(int(extent) for extent in extents if extent != "N")
    return tuple(max(rest | 1, 3) if extent == "N" else int(extent) for extent in extents)


def over_shapes(name: str, compute: Compute, labels: str, elements: int) -> Cases:
    return {f"{name}, {label}": case(compute, shape_of(label, elements)) for label in labels.split()}


def shape_cases(elements: int) -> Cases:
    over = partial(over_shapes, elements=elements)
    matrices = "2×N 3×N 7×N 17×N 127×N 4099×N N×127 N×17 N×7 N×3 N×2"
    few = "3×N 4099×N N×37 N×3"
    return {
        **over("sum axis 0", summed(0), matrices),
        **over("sum axis 1", summed(1), matrices),
        **over("transpose", permuted(1, 0), matrices),
        **over("max axis 0", lambda xp, x: xp.max(x, axis=0, keepdims=False), few),
        **over("argmin axis 0", lambda xp, x: xp.argmin(x, axis=0), few),
        **over("argmin axis 1", lambda xp, x: xp.argmin(x, axis=1), few),
        **over("cumsum axis 0", lambda xp, x: xp.cumsum(x, axis=0), few),
        **over("cumsum axis 1", lambda xp, x: xp.cumsum(x, axis=1), few),
        **over("softmax", softmax, few),
        **over("standardize", standardize, few),
        **over("sum axis 1", summed(1), "251×N×257 N×7×3 3×N×5 N×67×2"),
        **over("permute 021", permuted(0, 2, 1), "251×N×257 N×7×3 N×4×64"),
        **over("permute 102", permuted(1, 0, 2), "251×N×257 N×509×3"),
        **over("permute 201", permuted(2, 0, 1), "251×N×257 N×509×3"),
    }


def slice_cases(elements: int) -> Cases:
    over = partial(over_shapes, elements=elements)
    return {
        "chain, odd length": case(chain, *[(elements - 3,)] * 3),
        **over("x[1:] - x[:-1]", lambda _, x: x[1:] - x[:-1], "N"),
        **over("x[::2] + x[1::2]", lambda _, x: x[:-1:2] + x[1::2], "N"),
        **over("x[:, 1:-2] * 2", lambda _, x: x[:, 1:-2] * 2, "4099×N N×8"),
        **over("sum of x[1:, 3:]", lambda xp, x: xp.sum(x[1:, 3:]), "4099×N N×8"),
        **over("x - x[0]", lambda _, x: x - x[0], "N×3"),
        **over("x * x[:, :1]", lambda _, x: x * x[:, :1], "N×3"),
    }


def dtype_cases(elements: int) -> Cases:
    flat, matrix = (elements - 3,), shape_of("N×1021", elements)
    cases: Cases = {}
    for dtype in ("float16", "float64"):
        cases |= {
            f"chain, {dtype}": case(chain, flat, flat, flat, dtype=dtype),
            f"softmax, {dtype}": case(softmax, matrix, dtype=dtype),
            f"sum axis 0, {dtype}": case(summed(0), matrix, dtype=dtype),
            f"sum axis 1, {dtype}": case(summed(1), matrix, dtype=dtype),
            f"transpose, {dtype}": case(permuted(1, 0), matrix, dtype=dtype),
        }
    return cases


def top_indices(xp: Any, x: Array, k: int) -> Array:
    return xp.top_indices(x, k)


def scatter_add(xp: Any, x: Array, indices: Array, updates: Array) -> Array:
    return xp.scatter_add(x, indices, updates)


def indexing_cases(elements: int) -> Cases:
    cases: Cases = {}
    for label in ("N", "N×4099", "N×101", "N×7"):
        inputs = [Input(shape_of(label, elements))]
        cases[f"sort, {label}"] = Workload(lambda xp, x: xp.sort(x), inputs, reads=0, tolerance=0)
        cases[f"argsort, {label}"] = Workload(lambda xp, x: xp.argsort(x), inputs, reads=0, tolerance=0)
    for k, label in ((10, "1×N"), (1000, "1×N"), (10, "N×4099"), (3, "N×37")):
        inputs = [Input(shape_of(label, elements))]
        cases[f"top {k}, {label}"] = Workload(partial(top_indices, k=k), inputs, tolerance=1e-2)
    for label in ("N", "N×3", "N×67"):
        count, *row = shape = shape_of(label, elements)
        for rows, size in ((count, "as many"), (251, "251")):
            table, indices = Input((rows, *row)), Input((count,), below=rows)
            cases[f"gather {label} from {size}"] = Workload(lambda _, x, i: x[i], [table, indices], 0, tolerance=0)
            cases[f"scatter_add {label} into {size}"] = Workload(scatter_add, [table, indices, Input(shape)], 0)
    return cases


def attention(xp: Any, q: Array, k: Array, v: Array) -> Array:
    return softmax(xp, q @ k.T * 0.125) @ v


def product_cases(elements: int) -> Cases:
    def product(compute: Compute, *shapes: Shape, dtype: str = "float32") -> Workload:
        return case(compute, *shapes, dtype=dtype, reads=0)

    side = math.isqrt(elements) // 4 | 1
    long, many = elements // 67 | 1, elements // 35 | 1
    nearest_inputs = [Input((long // 16, 37)), Input((101, 37))]
    return {
        "a @ b, odd sides": product(lambda _, a, b: a @ b, (side, side + 2), (side + 2, side + 4)),
        "a.T @ b.T, float64": product(lambda _, a, b: a.T @ b.T, (side, side), (side, side), dtype="float64"),
        "a @ b + c, N×67": product(lambda _, a, b, c: a @ b + c, (long, 67), (67, 45), (45,)),
        "a @ b.T, 3 rows": product(lambda _, a, b: a @ b.T, (3, 4 * side), (4 * side, 4 * side)),
        "a.T @ a, N×67": product(lambda _, a: a.T @ a, (long, 67)),
        "a @ b, N×5×7": product(lambda _, a, b: a @ b, (many, 5, 7), (many, 7, 5)),
        "max of a @ b.T": product(
            lambda xp, a, b: xp.max(a @ b.T, axis=1, keepdims=False), (2 * side, 67), (8 * side, 67)
        ),
        "nearest, N×37": Workload(nearest, nearest_inputs, reads=0, rowwise=(0,), tolerance=1e-3),
        "attention, N×72": product(attention, *[(4 * side, 72)] * 3),
    }


def sweep(sizes: Sizes) -> Cases:
    elements = sizes.swept
    cases = shape_cases(elements) | slice_cases(elements) | dtype_cases(elements)
    return cases | indexing_cases(elements // 4) | product_cases(elements)
