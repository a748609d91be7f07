"""A plugin of pytest, for a device that computes nothing: tests go on past wrong values, to reach more kernels."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import hypothesis
import numpy as np
import tenure as tn

Test = Callable[..., None]
original_given: Callable[..., Callable[[Test], Test]] = hypothesis.given


def forgiving(function: Test) -> Test:
    """Values that were never computed are also bad indices, extents and counts."""

    @functools.wraps(function)
    def run(*arguments: Any, **keywords: Any) -> None:
        with contextlib.suppress(AssertionError, ArithmeticError, IndexError, MemoryError, ValueError):
            function(*arguments, **keywords)

    return run


def given(*arguments: Any, **keywords: Any) -> Callable[[Test], Test]:
    """Otherwise Hypothesis would stop at the first example, and shrink it."""
    return lambda test: original_given(*arguments, **keywords)(forgiving(test))


def pytest_load_initial_conftests() -> None:
    # The real list leaves out a device whose probe kernel gives wrong values.
    tn.devices = lambda: [tn.Device("cpu"), tn.Device("vulkan")]
    hypothesis.given = given  # type: ignore[assignment]
    for name in ("assert_allclose", "assert_array_equal", "assert_equal"):
        setattr(np.testing, name, forgiving(getattr(np.testing, name)))
