"""Prints a digest of each of many small computations on cpu, for comparing the interpreter with the kernels."""

import hashlib
import sys

import numpy as np
import tenure as tn

UNARY = """abs negative sign square reciprocal sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh erf erfc floor ceil trunc round isnan isinf logical_not bitwise_invert"""
BINARY = """add subtract multiply divide floor_divide remainder pow minimum maximum equal less less_equal atan2 hypot
    copysign nextafter logaddexp bitwise_and bitwise_xor bitwise_left_shift bitwise_right_shift"""
EDGES = [0.0, -0.0, 1, -1, 0.5, 2, 1e-40, 1e-310, 1e30, -1e300, 88.7, 255, np.inf, -np.inf, np.nan]


def sample(dtype, seed, shape=(300,)):
    data = np.random.default_rng(seed)
    values = data.standard_normal(shape) * 10.0 ** data.integers(-1, 3, shape)
    if dtype.kind == "V":
        return tn.random.uniform(shape, seed=seed, dtype=dtype, device="cpu")
    if len(shape) == 1 and shape[0] == 300:
        values[data.choice(300, 60, replace=False)] = data.choice(EDGES, 60)
    x = tn.asarray(values, device="cpu")
    return (x + 1j * x[::-1]).astype(dtype) if dtype.kind == "c" else x.astype(dtype)


def show(label, *results):
    tn.eval(*results)
    for position, result in enumerate(results):
        if result.dtype.kind in "fc":
            data = np.nan_to_num(np.asarray(result), nan=7.0, posinf=np.inf, neginf=-np.inf).tobytes()
        else:
            data = repr(result.tolist()).encode()
        print(label, position, hashlib.sha1(data).hexdigest())


def defined(names, *operands):
    for name in names.split():
        try:
            yield getattr(tn, name)(*operands)
        except (TypeError, OverflowError):
            continue


def main(dtype):
    x, y = sample(dtype, 1), sample(dtype, 2)
    tn.eval(x, y)
    show("unary", *defined(UNARY, x))
    show("binary", *defined(BINARY, x, y), tn.where(x == y[::-1], x, y))
    if dtype.kind in "fiu":
        show("casts", *(x.astype(other) for other in (tn.bool, tn.int8, tn.uint32, tn.int64, tn.float16, tn.float32)))
        scalars = [result for i in range(40) for result in defined("add divide remainder less", x[i], y[i])]
        show("scalars", *scalars, *(result for i in range(40) for result in defined("exp sin abs", x[i])))
        show("sorts", tn.sort(x), tn.argsort(x), tn.argsort(x[:20]), tn.argmax(x), tn.argmin(y[:40]))
    for shape, axis in [((13,), 0), ((5000,), 0), ((20, 300), 1), ((300, 20), 0), ((200, 3), 0), ((9, 30, 7), (0, 2))]:
        z = sample(dtype, 3, shape)
        tn.eval(z)
        show(f"sums {shape}", tn.sum(z, axis=axis), tn.cumsum(z, axis=0))
        if dtype.kind == "f":
            show(f"others {shape}", tn.mean(z, axis=axis), tn.prod(1 + z / 4096, axis=axis), tn.max(z * 0, axis=axis))
    a, b = sample(dtype, 4, (19, 400)), sample(dtype, 5, (400, 13))
    show("products", a @ b, a @ b[:, 0], a[0] @ b)


if __name__ == "__main__":
    main(getattr(tn, sys.argv[1]))
