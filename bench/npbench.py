"""Whole programs: runs NPBench's NumPy programs, unchanged, on NumPy, Tenure and CuPy.

Usage: npbench.py CHECKOUT [--libraries cpu,auto,cupy] [--preset M] [--only NAME,...]

CHECKOUT is a copy of github.com/spcl/npbench. Each program runs in a process of its own for each library, with empty
caches. Its arrays are already on the device, which for `auto` is the host. Every result and every array argument is
forced, and is compared with NumPy's.
"""

import argparse
import builtins
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# A program is repeated until it has run for this long, but at most so often.
SECONDS = 0.5
MAX_RUNS = 6
# A first run of this length is mostly the program's own time, and is not repeated.
LONG_SECONDS = 3.0
CACHES = ("TENURE_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR")
# NPBench's own bound on the norm of the error, relative to that of the reference. A program may name another.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Library:
    # What the program gets for `import numpy`.
    namespace: Any
    place: Callable[[Any], Any]
    finish: Callable[[list[Any]], None]
    to_numpy: Callable[[Any], Any]
    after_first_run: Callable[[], None] = lambda: None


def library_named(name: str) -> Library:
    if name == "numpy":
        return Library(np, np.copy, lambda _: None, np.asarray)
    if name == "cupy":
        cupy: Any = __import__("cupy")
        return Library(cupy, cupy.array, lambda _: cupy.cuda.Device().synchronize(), cupy.asnumpy)

    import tenure as tn
    import tenure.numpy

    def finish(values: list[Any]) -> None:
        tn.eval(*(value for value in values if isinstance(value, tn.Tensor)))
        tn.synchronize()

    def start_gpu() -> None:
        """A longer program would have started it by now, as its work came to repay that."""
        if name == "auto":
            tn.eval(tn.zeros(1))

    return Library(tenure.numpy, lambda array: tn.asarray(array, device=name), finish, np.asarray, start_gpu)


def is_timed(times: list[float]) -> bool:
    if len(times) < 2:
        return sum(times) > LONG_SECONDS
    # The second run may be the first on a GPU, and compile for it.
    return len(times) == MAX_RUNS or (len(times) > 3 and sum(times[2:]) > SECONDS) or min(times) > SECONDS


def load_module(path: Path, namespace: Any) -> dict[str, Any]:
    def import_with_namespace(name: str, *rest: Any, **keywords: Any) -> types.ModuleType | Any:
        return namespace if name == "numpy" else __import__(name, *rest, **keywords)

    names = {"__name__": path.stem, "__builtins__": {**vars(builtins), "__import__": import_with_namespace}}
    exec(compile(path.read_text(), str(path), "exec"), names)
    return names


def arguments_for(folder: Path, info: dict[str, Any], preset: str) -> list[Any]:
    values = dict(info["parameters"][preset])
    if "init" in info:
        start = info["init"]
        make = load_module(folder / f"{info['module_name']}.py", np)[start["func_name"]]
        made = make(*(values[name] for name in start["input_args"]))
        values.update(zip(start["output_args"], made if isinstance(made, tuple) else [made], strict=True))
    return [values[name] for name in info["input_args"]]


def measure(checkout: Path, name: str, preset: str, library_name: str, scratch: Path) -> dict[str, Any]:
    """NumPy's run leaves the arguments and the expected values in the scratch folder, for the others."""
    info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
    folder = checkout / "npbench" / "benchmarks" / info["relative_path"]
    saved = scratch / f"{name}.pickle"
    is_reference = library_name == "numpy"
    arguments, expected = (
        (arguments_for(folder, info, preset), []) if is_reference else pickle.loads(saved.read_bytes())
    )
    library = library_named(library_name)
    program = load_module(folder / f"{info['module_name']}_numpy.py", library.namespace)[info["func_name"]]

    times: list[float] = []
    while not is_timed(times):
        placed = [library.place(value) if isinstance(value, np.ndarray) else value for value in arguments]
        arrays = [own for own, given in zip(placed, arguments, strict=True) if isinstance(given, np.ndarray)]
        library.finish(arrays)
        start = time.perf_counter()
        result = program(*placed)
        values = [*(result if isinstance(result, tuple) else [] if result is None else [result]), *arrays]
        library.finish(values)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            library.after_first_run()

    # A program with a tolerance of its own is chaotic, and only its results meet that.
    is_chaotic = "norm_error" in info and result is not None
    found = [library.to_numpy(value) for value in values[: len(values) - len(arrays) if is_chaotic else None]]
    if is_reference:
        saved.write_bytes(pickle.dumps((arguments, found)))
    elif not all(is_close(*pair, info.get("norm_error", TOLERANCE)) for pair in zip(found, expected, strict=True)):
        return {"failure": "wrong"}
    fallbacks = sys.modules["tenure"].stats()["fallbacks"] // len(times) if "tenure" in sys.modules else 0
    return {"first": times[0], "seconds": statistics.median(times[1:] or times), "fallbacks": fallbacks}


def is_close(found: Any, expected: Any, tolerance: float) -> bool:
    if found.shape != expected.shape:
        return False
    if np.allclose(found, expected, equal_nan=True):
        return True
    return bool(np.linalg.norm((found * 1.0 - expected).ravel()) <= tolerance * np.linalg.norm(expected.ravel()))


def in_own_process(options: argparse.Namespace, name: str, library: str, scratch: str) -> dict[str, Any]:
    command = [sys.executable, __file__, str(options.checkout), "--preset", options.preset]
    environment = {**os.environ, **{cache: tempfile.mkdtemp(dir=scratch) for cache in CACHES}}
    environment["TENURE_DEVICE"] = "" if library in ("numpy", "cupy", "auto") else library
    try:
        done = subprocess.run(
            [*command, "--worker", name, library, scratch],
            env=environment,
            capture_output=True,
            text=True,
            timeout=options.timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return {"failure": f"over {options.timeout:g} s"}
    if done.returncode != 0:
        return {"failure": (done.stderr.strip().splitlines() or ["crashed"])[-1][:70]}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--libraries", default="cpu", help="Tenure's devices, auto, and cupy")
    parser.add_argument("--preset", default="M")
    parser.add_argument("--only", help="the programs to run; by default all")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one program on one library")
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        name, library, scratch = options.worker
        print(json.dumps(measure(options.checkout, name, options.preset, library, Path(scratch))))
        return

    every_name = sorted(path.stem for path in (options.checkout / "bench_info").glob("*.json"))
    if not every_name:
        parser.error(f"{options.checkout} is not a checkout of NPBench: it has no bench_info/*.json")
    libraries = options.libraries.split(",")
    speeds: dict[str, list[tuple[float, float, str]]] = {library: [] for library in libraries}
    columns = "".join(f" {library} | first |" for library in libraries)
    print(f"| program | NumPy, ms |{columns}\n|---|---|{'---|---|' * len(libraries)}")
    for name in options.only.split(",") if options.only else every_name:
        with tempfile.TemporaryDirectory() as scratch:
            reference = in_own_process(options, name, "numpy", scratch)
            cells = [reference.get("failure") or f"{1000 * reference['seconds']:.1f}"]
            for library in libraries if "seconds" in reference else []:
                own = in_own_process(options, name, library, scratch)
                if "seconds" in own:
                    speeds[library].append(
                        (reference["seconds"] / own["seconds"], reference["first"] / own["first"], name)
                    )
                    cells += [f"{speed:#.3g}".rstrip(".") for speed in speeds[library][-1][:2]]
                else:
                    cells += [own["failure"], ""]
                if own.get("fallbacks"):
                    cells[-1] += f"; {own['fallbacks']} fallbacks"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    for library, rows in speeds.items():
        if rows:
            mean = statistics.geometric_mean(row[0] for row in rows)
            first = statistics.geometric_mean(row[1] for row in rows)
            worst, _, name = min(rows)
            print(
                f"{library}: {len(rows)} run and are right; {mean:.2f}x NumPy's speed, and {first:.2f}x in a first run;"
            )
            print(f"  the worst is {name}, at {worst:.3f}x")


if __name__ == "__main__":
    main()
