"""Writes the type stubs, docs/reference.md and docs/numpy-names.md from the built package's tables.

`make generate` runs it. With --check it changes nothing, and fails if a file is out of date.
"""

import argparse
import importlib
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from tenure import _core
from tenure._numpy import namespace

LINE_LENGTH = 120
Row = dict[str, Any]

INTRODUCTION = """\
# Reference

<!-- tools/generate.py writes this page from src/base/dtype_table.cpp and src/frontend/functions/. -->

Every dtype and array function, in Python's spelling. [PROGRAM](cli.md#functions) has the same functions, and
[C++](library.md) has them with keywords as designated initialisers. [operations.md](operations.md) gives their accuracy
and their differences from NumPy.
"""
NUMPY_INTRODUCTION = """\
# NumPy's names

<!-- tools/generate.py writes this page from NumPy's namespace and python/tenure/_numpy/. -->

What each name of [`tenure.numpy`](numpy.md) does. A few [forms of native functions](numpy.md#the-fallback) fall back.
Constants, and the classes and modules that are not listed, are NumPy's own.
"""


def split_parameters(text: str) -> list[str]:
    """At the commas outside brackets."""
    parameters = [""]
    for piece in text.split(", "):
        if parameters[-1].count("[") > parameters[-1].count("]"):
            parameters[-1] += ", " + piece
        else:
            parameters.append(piece)
    return parameters[1:]


def stub(name: str, parameters: str, result: str, indent: str = "") -> Iterator[str]:
    """A function's lines, laid out as ruff would."""
    parameters = parameters.replace("'", '"')
    head, tail = f"{indent}def {name}(", f") -> {result}: ..."
    if len(head + parameters + tail) <= LINE_LENGTH:
        yield head + parameters + tail
        return
    yield head
    if len(f"{indent}    {parameters}") <= LINE_LENGTH:
        yield f"{indent}    {parameters}"
    else:
        yield from (f"{indent}    {parameter}," for parameter in split_parameters(parameters))
    yield indent + tail


def function_stubs(rows: list[Row], module: str) -> Iterator[str]:
    for row in sorted(rows, key=lambda row: row["name"]):
        own_module, _, name = row["name"].rpartition(".")
        if own_module == module and not row["is_method_only"]:
            yield from stub(name, row["typed_signature"], row["result"])
    yield ""  # Ruff wants this before what follows.
    if not module:
        yield from sorted(f"{other} = {row['name']}" for row in rows for other in row["other_names"])


def method_stubs(rows: list[Row]) -> Iterator[str]:
    by_name = {name: row for row in rows for name in (row["name"], *row["other_names"])}
    for name in sorted(_core._table_methods):
        row = by_name[name]
        yield from stub(name, f"self, {row['typed_method_signature']}", row["result"], indent="    ")


def with_region(text: str, region: str, lines: Iterable[str]) -> str:
    """The text with new lines between the region's two marks."""
    marks = re.search(rf"# Begin {region}:.*\n((?:.*\n)*?) *# End {region}\.", text)
    if marks is None:
        raise ValueError(f"the marks of the region '{region}' are missing")
    return text[: marks.start(1)] + "".join(f"{line}\n" for line in lines) + text[marks.end(1) :]


def dtypes() -> list[_core.DType]:
    return [value for value in vars(_core).values() if isinstance(value, _core.DType)]


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def table_line(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def dtype_table() -> Iterator[str]:
    yield "\n## Table of dtypes\n"
    yield "An empty cell means that the format lacks the dtype.\n"
    yield table_line(
        "dtype", "bytes", "exponent, fraction bits", "computed in", ".npy", "safetensors", "StableHLO", "DLPack"
    )
    yield "|---" * 8 + "|"
    for dtype in dtypes():
        row = dtype._describe()
        layout = f"{row['exponent_bits']}, {row['fraction_bits']}" if row["exponent_bits"] else ""
        names = [code(row[column]) for column in ("compute", "numpy", "safetensors", "stablehlo")]
        yield table_line(code(dtype.name), dtype.itemsize, layout, *names, "yes" if row["has_dlpack"] else "")


def function_tables(rows: list[Row]) -> Iterator[str]:
    for family, members in groupby(rows, key=lambda row: row["family"]):
        yield f"\n## {family}\n"
        yield table_line("function", "result", "other names")
        yield "|---" * 3 + "|"
        for row in members:
            # The descriptions are plain text, and Markdown would take their stars for emphasis.
            description = row["description"].replace("*", "\\*")
            yield table_line(
                code(f"{row['name']}({row['signature']})"), description, ", ".join(map(code, row["other_names"]))
            )


def numpy_groups(path: str) -> dict[str, list[str]]:
    """The names of one of NumPy's modules, by what Tenure does for them."""
    module = importlib.import_module(f"numpy.{path}".rstrip("."))
    own = namespace.names_of(path)
    in_table = {name for row in _core._describe_functions() for name in (row["name"], *row["other_names"])}
    groups: dict[str, list[str]] = {}
    for name, value in sorted(vars(module).items()):
        if name.startswith("_") or not (name in own or namespace.is_function(value)):
            continue
        if not namespace.is_function(value):
            group = "Constants, classes and index tricks"
        elif namespace.is_native(name, path):
            group = "Native, and in C++ and PROGRAM too" if name in in_table and not path else "Native"
        else:
            group = "Run by NumPy, as a fallback" if name in own else "NumPy's own, since they compute no array"
        groups.setdefault(group, []).append(name)
    return groups


def numpy_names() -> Iterator[str]:
    for path in ("", "lib.stride_tricks", "linalg", "fft"):
        yield f"\n## {f'numpy.{path}'.rstrip('.')}"
        for group, names in sorted(numpy_groups(path).items(), key=lambda item: -len(item[1])):
            yield f"\n**{group}** ({len(names)})\n"
            yield textwrap.fill(", ".join(map(code, names)), LINE_LENGTH)


def generated_files(root: Path) -> Iterator[tuple[Path, str]]:
    rows = _core._describe_functions()
    core = root / "python/tenure/_core.pyi"
    text = with_region(core.read_text(encoding="utf-8"), "methods", method_stubs(rows))
    text = with_region(text, "dtypes", (f"{dtype.name}: DType" for dtype in dtypes()))
    yield core, with_region(text, "functions", function_stubs(rows, ""))
    for module in sorted({row["name"].rpartition(".")[0] for row in rows} - {""}):
        path = root / f"python/tenure/{module}.pyi"
        yield path, with_region(path.read_text(encoding="utf-8"), "functions", function_stubs(rows, module))
    lines = [*dtype_table(), *function_tables(rows)]
    yield root / "docs/reference.md", INTRODUCTION + "".join(f"{line}\n" for line in lines)
    # The page is about the version that the tests pin, which needs Python 3.11.
    if f"numpy=={np.__version__}; python_version >=" in (Path(__file__).parent / "requirements-test.txt").read_text():
        yield root / "docs/numpy-names.md", NUMPY_INTRODUCTION + "".join(f"{line}\n" for line in numpy_names())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parent.parent, help="the checkout")
    options = parser.parse_args()
    is_current = True
    for path, text in generated_files(options.root):
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if options.check:
            print(f"{path} is out of date; run `make generate`", file=sys.stderr)
            is_current = False
        else:
            path.write_text(text, encoding="utf-8")
    return 0 if is_current else 1


if __name__ == "__main__":
    sys.exit(main())
