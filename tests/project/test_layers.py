"""The layering check accepts what the design allows, and fails on the rest."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[2] / "tools" / "check_layers.py"
HEADERS = [
    "include/tenure/tensor.hpp",
    "include/tenure/elementwise.hpp",
    "src/base/error.hpp",
    "src/engine/evaluation/streamer.hpp",
    "src/library/ops/shared.hpp",
    "src/backends/registry.hpp",
    "src/backends/cpu/device.hpp",
    "src/backends/cuda/device.hpp",
    "cli/output.hpp",
]


def check(root, source, include):
    for name, text in {**dict.fromkeys(HEADERS, ""), source: f"#include <vector>\n#include {include}\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/library/ops/a.cpp", '"base/error.hpp"'),
        ("src/library/ops/a.cpp", '"backends/registry.hpp"'),
        ("src/backends/registry.cpp", '"backends/cuda/device.hpp"'),
        ("src/backends/cpu/a.cpp", '"backends/cpu/device.hpp"'),
        ("src/library/ops/a.cpp", '"tenure/elementwise.hpp"'),
        ("src/library/streaming/a.cpp", '"engine/evaluation/streamer.hpp"'),
        ("cli/a.cpp", "<tenure/tensor.hpp>"),
        ("cli/a.cpp", '"output.hpp"'),
        ("tests/internal/a.cpp", '"library/ops/shared.hpp"'),
    ],
)
def test_allowed(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("src/base/a.cpp", '"library/ops/shared.hpp"'),
        ("src/base/a.cpp", '"../library/ops/shared.hpp"'),
        ("src/base/a.cpp", "<library/ops/shared.hpp>"),
        ("src/library/ops/a.cpp", '"../../../cli/output.hpp"'),
        ("src/library/ops/a.cpp", '"backends/cpu/device.hpp"'),
        ("src/backends/cpu/a.cpp", '"backends/cuda/device.hpp"'),
        ("src/library/lang/a.cpp", '"library/ops/shared.hpp"'),
        ("src/library/lang/a.cpp", '"tenure/elementwise.hpp"'),
        ("src/io/a.cpp", '"engine/evaluation/streamer.hpp"'),
        ("include/tenure/a.hpp", '"base/error.hpp"'),
        ("cli/a.cpp", '"base/error.hpp"'),
        ("examples/a.cpp", '"../src/base/error.hpp"'),
        ("bench/a.cpp", '"base/error.hpp"'),
        ("tests/conformance/a.cpp", '"base/error.hpp"'),
    ],
)
def test_refused(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: includes ")


def test_unknown_folder(tmp_path):
    result = check(tmp_path, "src/misc/a.cpp", "<string>")
    assert result.returncode == 1
    assert "not a known layer" in result.stderr
