"""r_, c_, mgrid and ogrid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import PYTHON_NUMBERS, beside
from .default_device import on_auto
from .dispatch import is_foreign
from .fallback import fall_back


def _is_count(step: Any) -> bool:
    """An imaginary step gives the number of points, and includes the stop."""
    return isinstance(step, (complex, np.complexfloating))


class _Trick:
    def __init__(self, name: str) -> None:
        self._name = name
        self.__doc__ = getattr(np, name).__doc__

    def _native(self, key: Any) -> Any:
        raise NotImplementedError

    @on_auto
    def __getitem__(self, key: Any) -> Any:
        try:
            if is_foreign([key]):
                raise TypeError("an entry is a subclass of NumPy's array")
            return self._native(key)
        except TypeError as error:
            return fall_back(f"numpy.{self._name}", getattr(np, self._name).__getitem__, (key,), {}, error)


class _Joiner(_Trick):
    def _native(self, key: Any) -> Tensor:
        entries = key if isinstance(key, tuple) else (key,)
        pieces = []
        for entry in entries:
            if isinstance(entry, slice):
                start, step = 0 if entry.start is None else entry.start, entry.step
                entry = (
                    _core.linspace(start, entry.stop, int(abs(step)))
                    if _is_count(step)
                    else _core.arange(start, entry.stop, step)
                )
                entry = entry.to_device(next((x.device for x in entries if isinstance(x, Tensor)), entry.device))
            pieces.append(entry if type(entry) in PYTHON_NUMBERS else beside(entry, *entries))
        dtype = _core.result_type(*pieces)
        arrays = [_core.atleast_1d(beside(piece, *pieces, dtype=dtype)) for piece in pieces]
        if self._name == "r_":
            return _core.concat(arrays)
        return _core.concat([x[:, None] if x.ndim == 1 else x for x in arrays], axis=-1)


class _Grid(_Trick):
    def _native(self, key: Any) -> Any:
        ranges = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(entry, slice) for entry in ranges):
            raise TypeError("a grid takes only slices")
        bounds = [
            (0 if entry.start is None else entry.start, entry.stop, 1 if entry.step is None else entry.step)
            for entry in ranges
        ]
        dtype = _core.result_type(
            0, *(abs(value) if _is_count(value) else value for triple in bounds for value in triple)
        )
        lines = []
        for start, stop, step in bounds:
            if _is_count(step):
                lines.append(_core.linspace(start, stop, int(abs(step)), dtype=dtype))
            else:
                lines.append(_core.arange(math.ceil((stop - start) / step), dtype=dtype) * step + start)
        if not isinstance(key, tuple):
            return lines[0]
        if self._name == "ogrid":
            return tuple(
                line.reshape([-1 if at == axis else 1 for at in range(len(lines))]) for axis, line in enumerate(lines)
            )
        return _core.stack(_core.meshgrid(*lines, indexing="ij"))


TRICKS = {"r_": _Joiner("r_"), "c_": _Joiner("c_"), "mgrid": _Grid("mgrid"), "ogrid": _Grid("ogrid")}
