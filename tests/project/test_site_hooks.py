"""The C++ reference of the web site, which is made from the headers' text."""

import importlib.util
import sys
from pathlib import Path

import pytest

pytest.importorskip("mkdocs", reason="`make docs` installs it")

HEADER = """#pragma once
namespace tenure {
class Later;
namespace detail {
void hidden();
}

// About what follows.

/// Gives a * b, as docs/numpy.md says.
inline int product(int a, int b = {}) {
  return a * b;
}

class Box {
 public:
  Box(int size) : size_(size) {}
  /// In bytes.
  int size() const;

 private:
  int size_;
};

inline int Box::size() const { return size_; }
}  // namespace tenure
"""


def test_a_page_has_the_public_declarations_and_their_comments(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("site_hooks", Path(__file__).parents[2] / "tools/site_hooks.py")
    hooks = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "site_hooks", hooks)
    spec.loader.exec_module(hooks)
    monkeypatch.setattr(hooks, "INCLUDE", tmp_path)
    (tmp_path / "box.hpp").write_text(HEADER)

    assert [entry.name for entry in hooks.entries(tmp_path / "box.hpp")] == ["", "product", "Box"]
    page = hooks.header_page(tmp_path / "box.hpp")
    assert "Gives a \\* b, as [numpy.md](../numpy.md) says.\n\n```cpp\ninline int product(int a, int b = {});\n" in page
    assert "class Box {\n public:\n  Box(int size);\n  /// In bytes.\n  int size() const;\n};" in page
    assert "About what follows." in page
