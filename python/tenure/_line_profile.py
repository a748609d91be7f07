"""The cost of a program by source line."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _core, _fallbacks


def name_users_lines() -> None:
    """Has errors, explain, traces and profiles name the innermost line that is not the package's own."""
    folder = os.path.dirname(name_users_lines.__code__.co_filename) + os.sep
    _core._name_lines_outside(folder.encode("utf-8", "backslashreplace"))


class LineCost(NamedTuple):
    """What the work that one line recorded or started has cost."""

    file: str
    line: int
    kernel_seconds: float
    compile_seconds: float
    transfer_seconds: float
    launches: int
    compiles: int
    uploaded_bytes: int
    downloaded_bytes: int
    moves: int
    fallbacks: int = 0
    fallback_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return self.kernel_seconds + self.compile_seconds + self.transfer_seconds + self.fallback_seconds


def _size(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def _cells(cost: LineCost) -> list[str]:
    times = (cost.seconds, cost.kernel_seconds, cost.compile_seconds, cost.transfer_seconds)
    place = f"{os.path.basename(cost.file)}:{cost.line}" if cost.file else "(no line)"
    return [
        *(f"{1000 * seconds:.3f}" for seconds in times),
        str(cost.launches),
        str(cost.compiles),
        str(cost.fallbacks),
        str(cost.moves),
        _size(cost.uploaded_bytes),
        _size(cost.downloaded_bytes),
        f"{place}  {linecache.getline(cost.file, cost.line).strip()}".rstrip(),
    ]


class LineProfile:
    """The result of line_profile. Once its block has ended, lines has the costliest line first."""

    lines: list[LineCost]

    def __init__(self) -> None:
        self.lines = []

    def __str__(self) -> str:
        heading = ["ms", "kernels", "compiling", "transfers", "launches", "compiles", "fallbacks"]
        heading += ["moves", "uploaded", "downloaded", "line"]
        rows = [heading, *map(_cells, self.lines)]
        widths = [max(len(row[column]) for row in rows) for column in range(len(heading) - 1)]
        return "\n".join("  ".join([*map(str.rjust, row, widths), row[-1]]) for row in rows)

    __repr__ = __str__


@contextmanager
def line_profile() -> Iterator[LineProfile]:
    """Measures the time, launches, compiles, transfers and fallbacks of a with block by source line, as a table.

    A kernel's cost goes to the lines that recorded its operations, wherever it ran. Work that is still pending when
    the block ends has not run, and is not counted.
    """
    profile = LineProfile()
    _core._start_line_profile()
    fallbacks = _fallbacks.by_line = {}
    try:
        yield profile
    finally:
        _fallbacks.by_line = None
        costs = {row[:2]: LineCost(*row) for row in _core._stop_line_profile()}
        for place, times in list(fallbacks.items()):
            cost = costs.get(place, LineCost(*place, 0.0, 0.0, 0.0, 0, 0, 0, 0, 0))
            costs[place] = cost._replace(fallbacks=len(times), fallback_seconds=sum(times))
        profile.lines = sorted(costs.values(), key=lambda cost: -cost.seconds)
