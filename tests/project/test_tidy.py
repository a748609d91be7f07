"""tools/tidy.py checks a folder as one unit, and must still find what a check of each file would."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CLANG_TIDY = shutil.which("clang-tidy-22") or shutil.which("clang-tidy")
CLEAN = '#include "common.hpp"\n#include "own.hpp"\nint last() { return common() + own(); }\n'


@pytest.mark.skipif(CLANG_TIDY is None, reason="no clang-tidy: `make lint` installs it")
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN, None),
        (CLEAN.replace('#include "own.hpp"\n', ""), "undeclared identifier 'own'"),
        (CLEAN.replace("+ own()", "+ (sizeof(10) > 0 ? 1 : 0)"), "bugprone-sizeof-expression"),
        ('#include "own.hpp"\n' + CLEAN, "readability-duplicate-include"),
    ],
)
def test_a_fault_in_the_last_file_of_a_folder(tmp_path, text, complaint):
    sources = {f"file{number}.cpp": CLEAN.replace("last", f"function{number}") for number in range(6)} | {
        "last.cpp": text
    }
    # Of the two, this one has more behind it, and so is precompiled.
    headers = {"common.hpp": "#include <climits>\nint common();\n", "own.hpp": "int own();\n"}
    files = {f"src/{name}": "#pragma once\n" + content for name, content in headers.items()}
    files |= {f"src/{name}": content for name, content in sources.items()}
    files["build/Unity/unit.cxx"] = "".join(f'#include "{tmp_path}/src/{name}"\n' for name in sources)
    unit = str(tmp_path / "build/Unity/unit.cxx")
    files["build/compile_commands.json"] = json.dumps(
        [{"file": unit, "command": f"c++ -std=c++20 -o unit.o -c {unit}"}]
    )
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    shutil.copy(ROOT / ".clang-tidy", tmp_path)

    command = [
        sys.executable,
        ROOT / "tools/tidy.py",
        tmp_path / "build",
        "--root",
        tmp_path,
        "--clang-tidy",
        CLANG_TIDY,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == (complaint is not None), result.stderr
    assert complaint is None or complaint in result.stderr
