"""Subclasses of NumPy's array whose elements are not all that they mean. None of this imports NumPy."""

from __future__ import annotations

import sys


def _is_instance(obj: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(obj, kind)


def refuse_masked_array(obj: object) -> None:
    if _is_instance(obj, "numpy.ma", "MaskedArray"):
        raise TypeError(
            "a tensor has no mask, so it cannot take a masked array; pass its .filled(value) or .compressed()"
        )


def overrides(kind: type, protocol: str) -> bool:
    """Whether a type has its own __array_ufunc__ or __array_function__, and not that of NumPy's array."""
    inherited = getattr(getattr(sys.modules.get("numpy"), "ndarray", None), protocol, None)
    return getattr(kind, protocol, inherited) is not inherited


def decides_operator(obj: object, function: str, is_in_place: bool) -> bool:
    """Whether an operator between a tensor and this array is left to the array, as NEP 13 asks."""
    if function in ("multiply", "pow") and _is_instance(obj, "numpy", "matrix"):
        raise TypeError(
            "* and ** mean matrix products to a numpy.matrix, but work on each element of a tensor; use @, or convert "
            "it with numpy.asarray"
        )
    has_own_rules = overrides(type(obj), "__array_ufunc__")
    if has_own_rules and is_in_place:
        raise TypeError(
            f"{function}: {type(obj).__name__} has rules of its own, so the result cannot be stored in a tensor"
        )
    return has_own_rules
