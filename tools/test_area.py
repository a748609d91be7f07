"""Runs the tests of some areas of the source on one device, in about a minute each. `make test-area` runs it.

An area is named by any path in it. Without a path, the areas are those of the files that differ from HEAD.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Area:
    # Patterns of files under tests/, without their `test_` and `.py`.
    python: str = ""
    # A pattern for the names that CTest knows: `conformance` or `internal`, and a shard's number.
    cpp: str = ""
    device: str = "cpu"


PJRT = Area("python/pjrt_* python/overlapping_assignments", "conformance", "pjrt")
FIELDS = Area("python/field_* python/mle python/ntt python/hashing")
FFT = Area("python/fft python/fft_programs python/fft_random_programs python/convolution python/ntt")
LINALG = Area("python/factorisations python/linalg")
# A path belongs to the longest of these that it starts with.
AREAS = {
    "include": Area("project/function_table project/kernel_headers", "conformance"),
    "src/base": Area("python/dtype_table python/arguments python/package python/faults", "internal"),
    "src/compiler": Area("", "conformance|internal"),
    "src/compiler/math": Area(
        "python/oracle_elementwise python/field_arithmetic python/range python/dtype_table python/float8", "internal"
    ),
    "src/compiler/schedules/fft": FFT,
    "src/compiler/schedules/fields": FIELDS,
    "src/compiler/schedules/linalg": LINALG,
    "src/compiler/stablehlo": PJRT,
    "src/runtime": Area(
        "python/streams python/buffers python/spilling python/concurrency cli/cache_safety", "conformance|internal"
    ),
    "src/backends": Area("cli/llvm_versions python/placement", "conformance"),
    "src/backends/cuda": Area("", "conformance|internal", "cuda"),
    "src/backends/pjrt": PJRT,
    "src/backends/vulkan": Area("cli/vulkan python/lesser_gpus", "conformance", "vulkan"),
    "src/engine": Area("python/aliasing python/stateful python/overlapping_assignments python/spilling", "conformance"),
    "src/library": Area("python/oracle_* python/faults python/range python/aliasing python/streams python/buffers"),
    "src/library/fields": FIELDS,
    "src/library/lang": Area("python/kernel* python/random_kernels python/associative"),
    "src/library/fft": FFT,
    "src/library/linalg": LINALG,
    "src/library/streaming": Area("python/streamed_* python/zarr_files cli/streaming"),
    "src/io": Area(
        "python/*files python/checksums python/earlier_releases cli/load cli/save cli/bad_* cli/file_commands"
    ),
    "src/frontend": Area(
        "python/arguments python/package python/numpy_dispatch python/oracle_extras "
        "project/function_table cli/program cli/print cli/mistakes"
    ),
    "src/frontend/placement": Area("python/placement cli/runtime", "internal"),
    "cli": Area("cli/c* cli/file_commands cli/m* cli/print cli/runtime cli/streaming"),
    "nushell": Area("nushell/*"),
    "python": Area(
        "python/arguments python/package python/tensor python/numpy_dispatch python/other_types "
        "python/dlpack python/pickling python/dask python/real_callers"
    ),
}


def area_of(path: str) -> Area | None:
    relative = PurePosixPath(os.path.relpath(path, ROOT))
    if relative.match("tests/*/test_*.py"):
        return Area(f"{relative.parent.name}/{relative.stem.removeprefix('test_')}")
    if relative.is_relative_to("tests/conformance") or relative.is_relative_to("tests/internal"):
        return Area(cpp=relative.parts[1])
    folders = [folder for folder in AREAS if relative.is_relative_to(folder)]
    return AREAS[max(folders, key=len)] if folders else None


def files_of(area: Area) -> list[Path]:
    files = []
    for pattern in area.python.split():
        folder, name = pattern.split("/")
        found = sorted((ROOT / "tests" / folder).glob(f"test_{name}.py"))
        if not found:
            raise FileNotFoundError(f"no test matches {pattern}")
        files += found
    return files


def changed_paths() -> list[str]:
    commands = [
        ["git", "diff", "--name-only", "--diff-filter=d", "HEAD"],
        ["git", "ls-files", "--others", "--exclude-standard"],
    ]
    outputs = [subprocess.check_output(command, cwd=ROOT, text=True) for command in commands]
    return [str(ROOT / line) for output in outputs for line in output.splitlines()]


def passes(areas: list[Area], device: str, build: str, jobs: str) -> bool:
    """Runs each test of the areas once."""
    commands: list[list[str | Path]] = []
    if programs := "|".join(area.cpp for area in areas if area.cpp):
        commands.append(["ctest", "--test-dir", build, "--output-on-failure", "--parallel", jobs, "-R", programs])
    if files := sorted({file for area in areas for file in files_of(area)}):
        commands.append([sys.executable, "-m", "pytest", "-q", "-n", jobs, *files])
    environment = {**os.environ, "TENURE_TEST_DEVICES": device}
    return all(subprocess.run(command, env=environment).returncode == 0 for command in commands)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--build", default="build")
    parser.add_argument("--jobs", default="2")
    options = parser.parse_args()
    areas = [area for area in map(area_of, options.paths or changed_paths()) if area is not None]
    if not areas:
        print(f"No area was named or changed. The areas are: {', '.join(AREAS)}", file=sys.stderr)
        return 2
    for device in sorted({area.device for area in areas}):
        if not passes([area for area in areas if area.device == device], device, options.build, options.jobs):
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
