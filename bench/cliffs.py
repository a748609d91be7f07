"""Times operations whose speed depends on their data, and prints NumPy's time and Tenure's as a multiple of it.

python bench/cliffs.py --device cpu --sizes 1e5,1e7 --only 'sort int64'
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tenure as tn
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]

ROW_LENGTH = 5000


@dataclass(frozen=True)
class Case:
    name: str
    # Takes the number of elements.
    make: Callable[[int], Arrays]
    # Takes NumPy or Tenure, and then the arrays.
    run: Callable[..., Any]
    # Converts the last array for both libraries, if it is not to become a tensor.
    on_host: Callable[[NDArray[Any]], Any] | None = None


def generator() -> np.random.Generator:
    return np.random.default_rng(0)


def few_values(dtype: str, distinct: int, step: int, size: int) -> Arrays:
    lowest = -(distinct // 2) if np.dtype(dtype).kind == "i" else 0
    return [(generator().integers(lowest, lowest + distinct, size) * step).astype(dtype)]


def normal(dtype: str, size: int) -> Arrays:
    return [generator().standard_normal(size).astype(dtype)]


def uniform(dtype: str, size: int) -> Arrays:
    return [generator().random(size).astype(dtype)]


def normal_rows(dtype: str, size: int) -> Arrays:
    return [generator().standard_normal((max(size // ROW_LENGTH, 1), ROW_LENGTH)).astype(dtype)]


def members(dtype: str, count: int, step: int, size: int) -> Arrays:
    values = (generator().integers(0, 4 * count, size + count) * step).astype(dtype)
    return [values[:size], values[size:]]


def masked(dtype: str, run: int, share: float, size: int) -> Arrays:
    random = generator()
    c = random.random(size) / 8 + (1j * random.random(size) / 8 if dtype.startswith("complex") else 0)
    return [np.zeros(size, dtype), c.astype(dtype), np.repeat(random.random(size // run + 1) >= share, run)[:size]]


def repeated(places: int | None, size: int) -> Arrays:
    return [np.zeros(places or size), generator().integers(0, places or size, size)]


def call(name: str, xp: Any, *arrays: Any) -> Any:
    return getattr(xp, name)(*arrays)


def call_at_middle(name: str, xp: Any, x: Any) -> Any:
    return getattr(xp, name)(x, x.shape[-1] // 2)


def square_where(_: Any, z: Any, c: Any, m: Any) -> Any:
    m = ~m  # A new mask, as in each step of a loop.
    z[m] = z[m] ** 2 + c[m]
    return z


def increment(_: Any, x: Any, ix: Any) -> Any:
    x[ix] += 1
    return x


def sorting_cases() -> Iterator[Case]:
    for name in ("sort", "argsort", "unique"):
        run = partial(call, name)
        for dtype, most in (("int64", 1000), ("int32", 1000), ("uint8", 100), ("bool", 2)):
            for distinct in (2, 10, 100, 1000):
                if distinct <= most:
                    yield Case(f"{name} {dtype}, {distinct} values", partial(few_values, dtype, distinct, 1), run)
        yield Case(f"{name} int64, 10 values far apart", partial(few_values, "int64", 10, 10**15 + 1), run)
        for dtype in ("float64", "float32"):
            yield Case(f"{name} {dtype}, normal", partial(normal, dtype), run)
            yield Case(f"{name} {dtype}, uniform", partial(uniform, dtype), run)
            if name != "unique":
                yield Case(f"{name} {dtype}, rows of {ROW_LENGTH}", partial(normal_rows, dtype), run)


def selection_cases() -> Iterator[Case]:
    for name in ("partition", "argpartition"):
        run = partial(call_at_middle, name)
        for dtype in ("float64", "float32"):
            yield Case(f"{name} {dtype}", partial(normal, dtype), run)
            yield Case(f"{name} {dtype}, rows of {ROW_LENGTH}", partial(normal_rows, dtype), run)


def median_cases() -> Iterator[Case]:
    for dtype in ("float64", "float32"):
        yield Case(f"median {dtype}", partial(normal, dtype), partial(call, "median"))
        yield Case(f"median {dtype}, rows of {ROW_LENGTH}", partial(normal_rows, dtype), lambda xp, x: xp.median(x, 1))
        yield Case(f"quartiles {dtype}", partial(normal, dtype), lambda xp, x: xp.quantile(x, [0.25, 0.5, 0.75]))


def indexing_cases() -> Iterator[Case]:
    for label, dtype, step in (("int64", "int64", 1), ("int64 far apart", "int64", 10**9), ("float64", "float64", 1)):
        for count in (20, 100, 1000, 10**6):
            yield Case(f"isin {label}, {count} candidates", partial(members, dtype, count, step), partial(call, "isin"))
    for dtype in ("complex128", "float64"):
        for run, share in ((1, 0.5), (1000, 0.5), (1000, 0.02), (1000, 0.98)):
            name = f"z[m] = z[m]**2 + c[m], {dtype}, {share:.0%} in runs of {run}"
            yield Case(name, partial(masked, dtype, run, share), square_where)
    for label, places in (("1000 places", 1000), ("as many places", None)):
        make = partial(repeated, places)
        yield Case(f"x[ix] += 1, {label}, tensor", make, increment)
        yield Case(f"x[ix] += 1, {label}, NumPy array", make, increment, np.asarray)
        yield Case(f"x[ix] += 1, {label}, list", make, increment, lambda ix: ix.tolist())


def best_seconds(step: Callable[[], object], repeats: int) -> float:
    """The least time of several runs. Runs that take over a second in all are not repeated further."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 1:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(case: Case, size: int, device: str, repeats: int) -> tuple[float, float]:
    arrays: list[Any] = case.make(size)
    tensors: list[Any] = [tn.asarray(array, device=device, copy=True) for array in arrays]
    if case.on_host is not None:
        arrays[-1] = tensors[-1] = case.on_host(arrays[-1])

    def step() -> None:
        tn.eval(case.run(tn, *tensors))
        tn.synchronize(device)

    step()
    return best_seconds(lambda: case.run(np, *arrays), repeats), best_seconds(step, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sizes", default="1e5,1e6,1e7", help="numbers of elements, with commas between them")
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    sizes = [int(float(size)) for size in options.sizes.split(",")]

    print("| case |" + "".join(f" NumPy, {size:,} | ratio |" for size in sizes))
    print("|---|" + "--:|--:|" * len(sizes))
    for case in (*sorting_cases(), *selection_cases(), *median_cases(), *indexing_cases()):
        if re.search(options.only, case.name):
            times = [measure(case, size, options.device, options.repeats) for size in sizes]
            cells = "".join(f" {theirs * 1e3:.2f} ms | {ours / theirs:.2f} |" for theirs, ours in times)
            print(f"| {case.name} |{cells}", flush=True)


if __name__ == "__main__":
    main()
