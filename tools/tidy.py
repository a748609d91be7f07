"""Runs clang-tidy on every C++ file of a configured build, and checks that each file compiles by itself.

Nearly all of clang-tidy's time goes to headers. So the checks run on whole folders, as the build compiles them. That
would hide an include which a file lacks and its neighbour has. A second pass therefore parses each file alone, on
top of a precompiled header that the file includes anyway.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
# These look only at the file that is being compiled, or at how it includes others.
FILE_CHECKS = ["bugprone-suspicious-include", "misc-unused-alias-decls", "readability-duplicate-include"]
# Precompiling a header takes about as long as parsing it twice.
MIN_USERS = 5

Flags = tuple[str, ...]
Command = list[str]


@dataclass(frozen=True)
class Source:
    path: Path
    flags: Flags


def units_of(build: Path, root: Path) -> list[Source]:
    """What the build compiles, but for the sources of other projects."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words, path = shlex.split(entry["command"]), Path(entry["file"])
        if path.parent.name == "Unity" or (path.is_relative_to(root) and "site-packages" not in path.parts):
            units.append(Source(path, tuple(words[1 : words.index("-o")])))
    return units


def members_of(unit: Source) -> list[Source]:
    """The files of a folder's unit. Empty for a unit that is one file."""
    names = INCLUDE.findall(unit.path.read_text(encoding="utf-8")) if unit.path.parent.name == "Unity" else []
    return [Source(Path(name), unit.flags) for name in names]


@cache
def headers_of(path: Path, flags: Flags) -> frozenset[Path | str]:
    """All that a file includes, directly or not: the project's headers as paths, and the others by name."""
    folders = [path.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    headers: set[Path | str] = set()
    for name in INCLUDE.findall(path.read_text(encoding="utf-8")):
        header = next((folder / name for folder in folders if (folder / name).is_file()), None)
        headers |= {header.resolve(), *headers_of(header.resolve(), flags)} if header else {name}
    return frozenset(headers)


def choose_headers(files: list[Source]) -> dict[Source, Source]:
    """For most files, the largest of their headers that enough other files choose too."""
    own = {
        file: [Source(header, file.flags) for header in headers_of(file.path, file.flags) if isinstance(header, Path)]
        for file in files
    }
    candidates = {header for headers in own.values() for header in headers}
    while True:
        chosen = {
            file: max(allowed, key=lambda header: (len(headers_of(header.path, header.flags)), header.path))
            for file, headers in own.items()
            if (allowed := candidates.intersection(headers))
        }
        users = Counter(chosen.values())
        fewest = min(users.values(), default=MIN_USERS)
        if fewest >= MIN_USERS:
            return chosen
        candidates -= {header for header, count in users.items() if count == fewest}


def run_all(commands: Iterable[Command], jobs: int) -> bool:
    def run(command: Command) -> bool:
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, file=sys.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(jobs) as threads:
        return all(list(threads.map(run, commands)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="one that is configured with no precompiled headers")
    parser.add_argument("--root", type=Path, default=Path(__file__).parent.parent)
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    # A precompiled header must come from the same version of Clang.
    compiler = Path(shutil.which(options.clang_tidy) or options.clang_tidy).resolve().with_name("clang++")

    def tidy(source: Source, checks: list[str], *flags: str) -> Command:
        settings = [f"--config-file={options.root / '.clang-tidy'}", f"--checks={','.join(checks)}", "--quiet"]
        return [options.clang_tidy, *settings, str(source.path), "--", *source.flags, *flags]

    units = units_of(options.build.resolve(), options.root.resolve())
    units.sort(key=lambda unit: -len(members_of(unit)))
    files = [file for unit in units for file in members_of(unit)]
    chosen = choose_headers(files)
    with tempfile.TemporaryDirectory() as folder:
        precompiled = {header: f"{folder}/{number}.pch" for number, header in enumerate(set(chosen.values()))}
        first_pass = [tidy(unit, [f"-{check}" for check in FILE_CHECKS if members_of(unit)]) for unit in units]
        for header, output in precompiled.items():
            stub = Path(output).with_suffix(".hpp")
            stub.write_text(f'#include "{header.path}"\n', encoding="utf-8")
            first_pass.append(
                [
                    str(compiler),
                    *header.flags,
                    "-w",
                    "-fpch-instantiate-templates",
                    "-xc++-header",
                    str(stub),
                    "-o",
                    output,
                ]
            )
        is_clean = run_all(first_pass, options.jobs)
        second_pass = [
            tidy(file, ["-*", *FILE_CHECKS], *(["-include-pch", precompiled[chosen[file]]] if file in chosen else []))
            for file in files
        ]
        return 0 if run_all(second_pass, options.jobs) and is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
