"""Writes the type stubs, and docs/reference.md, python-api.md and numpy-names.md, from the built package.

`make generate` runs it. With --check it changes nothing, and fails if a file is out of date.
"""

import argparse
import ast
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import tenure
from tenure import _core, _files, _line_profile, _records
from tenure._numpy import namespace

LINE_LENGTH = 120
Row = dict[str, Any]

INTRODUCTION = """\
# Python functions and dtypes

<!-- tools/generate.py writes this page from src/base/dtype_table.cpp and src/frontend/functions/. -->

This page lists every dtype and array function of `tenure`. The command line's [PROGRAM language](program.md) has the
same functions, and so has [C++](library.md), where keywords are designated initialisers.
[Operations](operations.md) gives their accuracy and their differences from NumPy. `Tensor`, `load`, `save` and the rest
of the package are in [Python classes and modules](python-api.md).
"""
API_INTRODUCTION = """\
# Python classes and modules

<!-- tools/generate.py writes this page from the package's docstrings and type stubs. -->

This page lists the classes of `tenure`, and its functions for files, devices and kernels. The array functions, such as
`sum` and `linalg.solve`, are in [Python functions and dtypes](reference.md).
"""
NUMPY_INTRODUCTION = """\
# NumPy's names

<!-- tools/generate.py writes this page from NumPy's namespace and python/tenure/_numpy/. -->

This page says what each name of [`tenure.numpy`](numpy.md) does. A *native* function runs in Tenure, on the device of
its arguments, though a few of them [fall back to NumPy](numpy.md#the-fallback) for some arguments. Constants, and the
classes and modules that are not listed, are NumPy's own.
"""
# Every public name of the package that is not in the function table must be in one of these sections.
API_SECTIONS = {
    "Tensors": "Tensor DType Device from_dlpack",
    "Files": "load save Archive",
    "Evaluation": "eval explain synchronize line_profile",
    "Devices and streams": "devices stats reset_stats set_memory_limit profile choose_device trace Stream Event",
    "Kernels": "kernel Kernel autotune associative_scan associative_reduce",
}
API_MODULES = ("lang", "pjrt", "dask")
# The classes that users call. Instances of the others come from functions.
API_CONSTRUCTORS = {"Archive", "Device", "Event", "Stream", "lang.MatrixSums", "lang.Var", "lang.range"}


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


def public_names(scope: object) -> list[str]:
    return sorted(name for name in vars(scope) if not name.startswith("_"))


def stub_definitions(stubs: str) -> dict[str, ast.FunctionDef]:
    """The compiled module's functions and methods by qualified name. Only the stubs have their signatures."""
    module = ast.parse(stubs)
    scopes = {"": module.body} | {f"{node.name}.": node.body for node in module.body if isinstance(node, ast.ClassDef)}
    return {
        prefix + node.name: node
        for prefix, body in scopes.items()
        for node in body
        if isinstance(node, ast.FunctionDef)
    }


def parameters_of(value: Any, definition: ast.FunctionDef | None) -> str:
    """As a caller writes them: without `self` and without annotations."""
    if definition is not None:
        for node in ast.walk(definition.args):
            if isinstance(node, ast.arg):
                node.annotation = None
        text = ast.unparse(definition.args)
    else:
        plain = [each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()]
        # A default that is a function goes by its name.
        text = re.sub(r"<function (?:\S*\.)?(\w+) at \w+>", r"\1", str(inspect.Signature(plain))[1:-1])
    return re.sub(r"^self(, /)?(, |$)", "", text).replace("'", '"')


def description_of(value: object) -> str:
    """A docstring as Markdown, without the signature that nanobind puts first."""
    text = re.sub(r"\A\w+\(.*\)( -> .*)?(\n\n|\Z)", "", inspect.cleandoc(value.__doc__ or ""))
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"(\*|__|<)", r"\\\1", piece) for piece in pieces[::2]]
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", "".join(pieces))


def api_entry(name: str, value: Any, stubs: dict[str, ast.FunctionDef]) -> Iterator[str]:
    """A function with its signature, or a class with a table of its members."""
    yield f"\n### `{name}`"
    is_class = isinstance(value, type)
    if is_class and issubclass(value, tuple):
        fields = ", ".join(map(code, vars(value)["_fields"]))
        yield "\n" + textwrap.fill(f"A named tuple of {fields}.", LINE_LENGTH)
    elif not is_class or name in API_CONSTRUCTORS:
        parameters = parameters_of(value, stubs.get(f"{name}.__init__" if is_class else name))
        yield "\n```python"
        yield textwrap.fill(f"{name}({parameters})", 100, subsequent_indent=" " * (len(name) + 1))
        yield "```"
    if description := description_of(value):
        yield f"\n{description}"
    rows = list(member_rows(name, value, stubs)) if is_class else []
    if described := [table_line(*row) for row in rows if row[1]]:
        yield from ("", table_line("member", "description"), "|---|---|", *described)
    if others := ", ".join(member for member, description in rows if not description):
        yield "\n" + textwrap.fill(f"{'Other members' if described else 'Members'}: {others}.", LINE_LENGTH)


def member_rows(name: str, owner: type, stubs: dict[str, ast.FunctionDef]) -> Iterator[tuple[str, str]]:
    fields = vars(owner).get("_fields", ())
    annotated = [member for member in inspect.get_annotations(owner) if not member.startswith("_")]
    for member in sorted({*public_names(owner), *annotated} - {*fields}, key=lambda each: (each.lower(), each)):
        value = getattr(owner, member, None)
        call = f"({parameters_of(value, stubs.get(f'{name}.{member}'))})" if callable(value) else ""
        description = "" if value is None else " ".join(description_of(value).split())
        yield code(member + call), description


def python_api(rows: list[Row], stub_text: str) -> Iterator[str]:
    stubs = stub_definitions(stub_text)
    known = {name for row in rows for name in (row["name"], *row["other_names"])}
    known |= {name for names in API_SECTIONS.values() for name in names.split()}
    if missing := [name for name in public_names(tenure) if name not in known and callable(getattr(tenure, name))]:
        raise ValueError(f"add {', '.join(missing)} to API_SECTIONS")
    for title, names in API_SECTIONS.items():
        yield f"\n## {title}"
        for name in names.split():
            yield from api_entry(name, getattr(tenure, name), stubs)
    for module_name in API_MODULES:
        module = importlib.import_module(f"tenure.{module_name}")
        yield f"\n## tenure.{module_name}\n\n{description_of(module)}"
        values = {f"{module_name}.{name}": getattr(module, name) for name in module.__all__}
        # The kernel language's elementwise functions share a docstring, so one entry lists them all.
        elementwise = {name: value for name, value in values.items() if "of this name" in (value.__doc__ or "")}
        for name, value in values.items():
            if name not in elementwise:
                yield from api_entry(name, value, stubs)
        if elementwise:
            yield "\n### Elementwise functions\n\nThese do for traced values what their namesakes do for tensors.\n"
            yield textwrap.fill(", ".join(map(code, elementwise)), LINE_LENGTH)
    yield "\n## Results\n\nFunctions return these types. You do not construct them yourself."
    records = [value for value in vars(_records).values() if isinstance(value, type) and issubclass(value, tuple)]
    others = [_files.MemberInfo, _line_profile.LineProfile, _line_profile.LineCost]
    for value in sorted([*records, *others], key=lambda value: value.__name__):
        yield from api_entry(value.__name__, value, stubs)


def generated_files(root: Path) -> Iterator[tuple[Path, str]]:
    rows = _core._describe_functions()
    core = root / "python/tenure/_core.pyi"
    text = with_region(core.read_text(encoding="utf-8"), "methods", method_stubs(rows))
    text = with_region(text, "dtypes", (f"{dtype.name}: DType" for dtype in dtypes()))
    text = with_region(text, "functions", function_stubs(rows, ""))
    yield core, text
    for module in sorted({row["name"].rpartition(".")[0] for row in rows} - {""}):
        path = root / f"python/tenure/{module}.pyi"
        yield path, with_region(path.read_text(encoding="utf-8"), "functions", function_stubs(rows, module))
    lines = [*dtype_table(), *function_tables(rows)]
    yield root / "docs/reference.md", INTRODUCTION + "".join(f"{line}\n" for line in lines)
    # These pages need Dask and the version of NumPy that the tests pin, and so Python 3.11.
    if f"numpy=={np.__version__}; python_version >=" in (Path(__file__).parent / "requirements-test.txt").read_text():
        yield root / "docs/numpy-names.md", NUMPY_INTRODUCTION + "".join(f"{line}\n" for line in numpy_names())
        yield root / "docs/python-api.md", API_INTRODUCTION + "".join(f"{line}\n" for line in python_api(rows, text))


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
