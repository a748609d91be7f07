"""The function table, the files that are generated from it, and the C++ headers agree."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tenure import _core

ROOT = Path(__file__).parents[2]
GENERATED = [
    "python/tenure/_core.pyi",
    "python/tenure/random.pyi",
    "python/tenure/fft.pyi",
    "python/tenure/mle.pyi",
    "python/tenure/linalg.pyi",
    "docs/reference.md",
]
GENERATED += ["docs/numpy-names.md", "docs/python-api.md"]


def check_generated(root):
    return subprocess.run([sys.executable, ROOT / "tools/generate.py", "--check", root], capture_output=True, text=True)


def test_the_stubs_and_the_reference_are_current():
    result = check_generated(ROOT)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("stale", ["python/tenure/_core.pyi", "docs/reference.md"])
def test_a_stale_file_is_noticed(tmp_path, stale):
    for name in GENERATED:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / stale).write_text((ROOT / stale).read_text().replace("keepdims", "keepdim"))
    result = check_generated(tmp_path)
    assert (result.returncode, result.stderr) == (1, f"{tmp_path / stale} is out of date; run `make generate`\n")


def test_cpp_has_every_function(run, tmp_path):
    # A Tensor is a value, with no aliases or order of its own, and with members that tell its shape and dtype.
    needless = "array asanyarray ascontiguousarray asfortranarray copy isfortran may_share_memory shares_memory"
    needless += " iscomplexobj isrealobj isscalar ndim shape size"
    rows = [row for row in _core._describe_functions() if not row["is_method_only"] or row["name"] == "trace"]
    names = {name for row in rows for name in (row["name"], *row["other_names"])} - set(needless.split())
    wanted = ["delete_" if name == "delete" else name.replace(".", "::") for name in sorted(names)]
    uses = "".join(f"namespace n{at} {{ using tenure::{name}; }}\n" for at, name in enumerate(wanted))
    (tmp_path / "uses.cpp").write_text("#include <tenure/tenure.hpp>\n" + uses)
    assert len(wanted) > 330
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "uses.cpp")


def test_a_row_must_match_its_function(tmp_path):
    rows = {
        'row("topk", topk, "x, k, axis=-1, *, largest=True", "")': False,
        'row("topk", topk, "x, k, axis=-1", "")': True,
        'row("topk", topk, "x, k, axis=-1, *, largest=True, sorted=True", "")': True,
    }
    lines = [
        '#include "frontend/functions/records.hpp"',
        '#include "frontend/functions/row.hpp"',
        "using namespace tenure;",
    ]
    lines += [f"const auto entry{at} = functions::{row};" for at, row in enumerate(rows)]
    (tmp_path / "rows.cpp").write_text("\n".join(lines))
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        f"-I{ROOT}/include",
        f"-I{ROOT}/src",
        "rows.cpp",
    ]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert {int(line) for line in re.findall(r"^rows.cpp:(\d+):\d+: +(?:error|in)", errors, re.MULTILINE)} == {
        4 + at for at, is_wrong in enumerate(rows.values()) if is_wrong
    }, errors
