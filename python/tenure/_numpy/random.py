"""NumPy's random numbers, as tensors.

NumPy draws them on the host, so a seed gives the numbers that it always gave. That reads no tensor, and so is not
counted as a fallback.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._installed import is_installed
from .conversion import can_hold, to_tensor
from .default_device import on_auto
from .fallback import fall_back
from .scalar_types import plain_type

Draw = Callable[..., Any]

# These give no samples.
_OTHERS = {"bytes", "get_bit_generator", "get_state", "seed", "set_bit_generator", "set_state", "spawn", "test"}


def _shuffle(source: Any, x: Tensor, axis: int = 0) -> None:
    x[...] = _permutation(source, x, axis)


def _permutation(source: Any, x: Tensor, axis: int = 0) -> Tensor:
    return _core.take(x, source("permutation")(_core.size(x, axis)), axis=axis)


def _choice(source: Any, x: Tensor, *args: Any, axis: int = 0, **kwargs: Any) -> Tensor:
    return _core.take(x, _draw(source, "choice", (_core.size(x, axis), *args), kwargs), axis=axis)


# These need only the length of a tensor, which stays on its device.
_BY_POSITIONS: dict[str, Draw] = {"shuffle": _shuffle, "permutation": _permutation, "choice": _choice}


def _draw(source: Callable[[str], Draw], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Samples as NumPy gives them. Tensors among the arguments are read."""

    def host(value: Any) -> Any:
        return value.item() if isinstance(value, Tensor) and _core.isscalar(value) else plain_type(value)

    args, kwargs = tuple(map(host, args)), {key: host(value) for key, value in kwargs.items()}
    if not any(isinstance(value, Tensor) for value in (*args, *kwargs.values())):
        return source(name)(*args, **kwargs)
    if name in _BY_POSITIONS and args and isinstance(args[0], Tensor) and args[0].ndim > 0 and len(args) < 5:
        return _BY_POSITIONS[name](source, *args, **kwargs)
    return fall_back(f"numpy.random.{name}", source(name), args, kwargs)


@on_auto
def _sample(source: Callable[[str], Draw], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    result, device = _draw(source, name, args, kwargs), _core._default_device()
    is_new = type(result) is np.ndarray and result is not kwargs.get("out")
    return to_tensor(result, device) if is_new and can_hold(device, result.dtype) else result


def _function(name: str) -> Draw:
    def function(*args: Any, **kwargs: Any) -> Any:
        return _sample(vars(np.random).__getitem__, name, args, kwargs)

    function.__module__, function.__name__, function.__qualname__ = "tenure.numpy.random", name, name
    function.__doc__ = getattr(np.random, name).__doc__
    return function


def _method(base: type, name: str) -> Draw:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A library that was handed the generator expects NumPy's arrays, and so do NumPy's methods of each other.
        if is_installed(sys._getframe(1).f_code.co_filename):
            return getattr(base, name)(self, *args, **kwargs)
        return _sample(lambda other: getattr(base, other).__get__(self), name, args, kwargs)

    method.__name__, method.__doc__ = name, getattr(base, name).__doc__
    return method


def _rebuilt(kind: type, plain: Any) -> Any:
    if isinstance(plain, np.random.Generator):
        return kind(plain.bit_generator)
    made = kind(plain._bit_generator)
    made.set_state(plain.get_state(legacy=False))
    return made


def _giving_tensors(base: Any) -> Any:
    def reduce(self: Any) -> tuple[Any, ...]:
        return _rebuilt, (type(self), _rebuilt(base, self))

    names = [name for name in dir(base) if not name.startswith("_") and callable(getattr(base, name))]
    members: dict[str, Any] = {name: _method(base, name) for name in names if name not in _OTHERS}
    members |= {"__module__": "tenure.numpy.random", "__doc__": base.__doc__, "__reduce__": reduce}
    return type(base.__name__, (base,), members)


Generator = _giving_tensors(np.random.Generator)
RandomState = _giving_tensors(np.random.RandomState)


def default_rng(seed: Any = None) -> Any:
    """As NumPy's."""
    if isinstance(seed, Generator):
        return seed
    return Generator(np.random.default_rng(seed.tolist() if isinstance(seed, Tensor) else seed).bit_generator)


def namespace() -> dict[str, Any]:
    plain = {name: getattr(np.random, name) for name in np.random.__all__}
    samplers = [name for name, value in plain.items() if not isinstance(value, type) and name not in _OTHERS]
    own = {"Generator": Generator, "RandomState": RandomState, "default_rng": default_rng}
    return plain | {name: _function(name) for name in samplers} | own
