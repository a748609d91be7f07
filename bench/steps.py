"""Small steps from Python, beside NumPy in the same run: elements, scalars, slices and short loops.

Usage: steps.py [--device DEVICE] [PATTERN]
"""

import argparse
import re
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tenure as tn

SIDE = 1000
STEPS = 2000
REPEATS = 7

# Each statement runs with i from 10 to 999, so that its offsets and lengths change. Its results stay alive until they
# are evaluated, since Tenure would not compute those that are dropped.
STATEMENTS = {
    "write an element": "A[i, 3] = 1.5",
    "read an element": "float(A[i, 3])",
    "compare elements": "bool(A[i, 3] < A[i, 4])",
    "update an element": "A[i, 3] += A[i, 4]",
    "arithmetic on scalars": "s = s * 0.5 + t",
    "iterate over 10 elements": "for element in ten: pass",
    "add slices": "y = A[i, :i] + v[:i]; force(y)",
    "assign a slice": "A[i, :i] = v[:i]",
    "update a slice": "A[i, :i] += 2 * v[:i]",
    "update a slice of 10": "A[i, i - 10 : i] *= 0.5",
    "update a column": "A[:i, i] -= 0.5 * A[:i, i - 1]",
    "a dot product of slices": "A[i, 5] -= A[i, :i] @ v[:i]",
    "sum a slice": "float(A[i, :i].sum())",
    "exp of a slice": "y = xp.exp(v[:i]); force(y)",
    "100 operations on 1,024 floats": "\n        ".join(["y = x", *["y = y * 0.5 + x"] * 50, "force(y)"]),
    "a step of four launches": "y = A[:64, :64] @ v[:64]; v[:64] = y / y.sum(); q[1:] = 0.5 * q[:-1]; q[0] = y[0]",
    "a step of an ODE on 1,000": "p, q = p + 0.01 * q, q + 0.01 * ((1 - p * p) * q - p)",
    "the same with an eval": "p, q = p + 0.01 * q, q + 0.01 * ((1 - p * p) * q - p); force(p, q)",
}


def loop_for(statement: str, *, forces: bool) -> Callable[..., Any]:
    """NumPy's loop has no call of force, which would only slow it down."""
    source = f"""
def loop(xp, indices, A, v, x, p, q):
    s, t, ten = A[0, 0], A[0, 1], v[:10]
    for i in indices:
        {statement}
    force(A, p, q, s)
"""
    if not forces:
        source = re.sub(r"force\(.*\)", "pass", source)
    names: dict[str, Callable[..., Any]] = {"force": tn.eval}
    exec(source, names)
    return names["loop"]


def seconds_per_step(loop: Callable[..., Any], xp: Any, place: Callable[[Any], Any], steps: int) -> float:
    random = np.random.default_rng(0)
    shapes = [(SIDE, SIDE), (SIDE,), (1024,), (SIDE,), (SIDE,)]
    arrays = [random.random(shape) / SIDE for shape in shapes]
    arrays[2] = arrays[2].astype(np.float32)
    placed = [place(array) for array in arrays]
    indices = [10 + step % (SIDE - 10) for step in range(steps)]
    start = time.perf_counter()
    loop(xp, indices, *placed)
    tn.synchronize()
    return (time.perf_counter() - start) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("pattern", nargs="?", default="")
    options = parser.parse_args()
    print(f"| step, on `{options.device}` | NumPy, µs | Tenure, µs | ratio |\n|---|---|---|---|")
    for name, statement in STATEMENTS.items():
        if options.pattern not in name:
            continue
        steps = STEPS // 10 if "\n" in statement else STEPS
        theirs, ours = [], []
        for_numpy, for_tenure = loop_for(statement, forces=False), loop_for(statement, forces=True)
        for _ in range(REPEATS):
            theirs.append(seconds_per_step(for_numpy, np, np.asarray, steps))
            ours.append(seconds_per_step(for_tenure, tn, lambda a: tn.asarray(a, device=options.device), steps))
        print(
            f"| {name} | {1e6 * min(theirs):.3g} | {1e6 * min(ours):.3g} | {min(ours) / min(theirs):.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
