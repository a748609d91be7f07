"""Floating-point errors under errstate.

A kernel has no flags. So while some error is to be raised, called, printed or logged, each operation is run at once
and its result searched for what an error leaves: an infinity, a NaN, or a tiny value. Only then does NumPy repeat the
operation on the host, and react as it always does.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import is_field, to_array

_QUIET = ("ignore", "warn")
# Besides the ufuncs, these can set a flag.
_ARITHMETIC = {
    "astype",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "dot",
    "mean",
    "prod",
    "round",
    "sinc",
}
_ARITHMETIC |= {"std", "sum", "var", "nansum", "nanprod", "outer", "inner", "diff", "ptp", "average", "polyval"}
_ARITHMETIC |= {"corrcoef", "cov", "cross", "gradient", "kron", "tensordot", "trapezoid", "nanstd", "nanvar"}
_INTEGER_DIVISIONS = ("floor_divide", "remainder", "fmod")

_is_checking = ContextVar("is_checking", default=False)
_lock = threading.Lock()
# The blocks of errstate that watch for errors, in all threads, and the threads in which seterr asks for it.
_watchers: set[object] = set()


def _update(watcher: object, is_open: bool = True) -> None:
    with _lock:
        if is_open and any(mode not in _QUIET for mode in np.geterr().values()):
            _watchers.add(watcher)
        else:
            _watchers.discard(watcher)
        _core._watch_errors(bool(_watchers))


class errstate(np.errstate):
    __doc__ = np.errstate.__doc__

    def __init__(self, **modes: Any) -> None:
        super().__init__(**modes)
        self._modes = modes

    def __enter__(self) -> None:
        super().__enter__()
        _update(self)

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        _update(self, is_open=False)

    def __call__(self, function: Any) -> Any:
        @functools.wraps(function)
        def within(*args: Any, **kwargs: Any) -> Any:
            with errstate(**self._modes):
                return function(*args, **kwargs)

        return within


def seterr(*args: Any, **kwargs: Any) -> Any:
    """As NumPy's seterr, for operations on tensors too."""
    before = np.seterr(*args, **kwargs)
    _update(threading.get_ident())
    return before


def _may_have_failed(name: str, args: tuple[Any, ...], result: Tensor, watches_underflow: bool) -> bool:
    if result.dtype.kind in "fc":
        suspects = ~_core.isfinite(result)
        if watches_underflow:
            suspects |= _core.abs(result) < _core.finfo(result).smallest_normal
        return bool(suspects.any())
    if name in _INTEGER_DIVISIONS:
        return bool(_core.any(_core.equal(args[1], 0)))
    return name == "astype" and result.dtype.kind in "iu" and not _core.isfinite(args[0]).all()


@contextlib.contextmanager
def unchecked() -> Iterator[None]:
    token = _is_checking.set(True)
    try:
        yield
    finally:
        _is_checking.reset(token)


def _on_host(value: Any) -> Any:
    return to_array(value, None, None) if isinstance(value, Tensor) else value


def check(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Tensor) -> None:
    """The compiled part calls this after each operation, while there is a watcher."""
    modes: dict[str, Any] = dict(np.geterr())
    reference = getattr(np, name, None)
    if _is_checking.get() or all(mode in _QUIET for mode in modes.values()) or is_field(result.dtype):
        return
    if reference is None or not (isinstance(reference, np.ufunc) or name in _ARITHMETIC):
        return
    with unchecked():
        if _may_have_failed(name, args, result, modes["under"] not in _QUIET):
            modes = {kind: "ignore" if mode in _QUIET else mode for kind, mode in modes.items()}
            with np.errstate(**modes):
                reference(*map(_on_host, args), **{key: _on_host(value) for key, value in kwargs.items()})
