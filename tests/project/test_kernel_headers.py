"""Mistakes in C++ that the compiler must refuse."""

import os
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
SOURCE = """
#include <tenure/elementwise.hpp>
#include <tenure/kernel.hpp>
using namespace tenure::lang;
void body(const Input& x, const Output& out) { Value i = item_id(); Var n(0); %s }
"""


def errors_of(statements):
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
    result = subprocess.run(command, input=SOURCE % statements, capture_output=True, text=True)
    return result.stderr if result.returncode else None


def test_the_right_forms_compile():
    assert errors_of("if_(i < 3, [&] { n = n + 1; }); Value kept = out(i); out(i) = kept + x(i);") is None


@pytest.mark.parametrize("statements", ["if (i < 3) n = 1;", "while (n) n -= 1;", "n = out(i) ? 1 : 2;"])
def test_a_traced_condition_says_what_to_write(statements):
    assert "write lang::if_(condition, body)" in errors_of(statements)


@pytest.mark.parametrize("statements", ["i = i + 1;", "x(i) = 1;", "auto late = out(i); n = late;"])
def test_what_would_silently_mean_something_else_is_refused(statements):
    assert errors_of(statements)


@pytest.mark.parametrize("statement", ["t[0] = 1;", "t(0, 1) = t;", "t[0] += 1;"])
def test_assigning_to_an_index_of_a_tensor_names_set(statement):
    assert "write x.set(i, value)" in errors_of(f"tenure::Tensor t; {statement}")
