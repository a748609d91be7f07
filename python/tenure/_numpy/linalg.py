"""The native forms of numpy.linalg, where they differ from tenure.linalg."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor, linalg
from .dispatch import NO_VALUE, Native


def _raising_at_call(function: Native) -> Native:
    """Programs catch LinAlgError around the call, and often never read the result."""

    def run(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        linalg.check(result)
        return result

    return run


def _has_real_spectrum(a: Any, values: Tensor) -> bool:
    return not np.iscomplexobj(a) and bool(_core.all(values.imag == 0))


def eig(a: Any) -> Any:
    values, vectors = result = linalg.eig(a)
    return type(result)(values.real.copy(), vectors.real.copy()) if _has_real_spectrum(a, values) else result


def eigvals(a: Any) -> Tensor:
    values = linalg.eigvals(a)
    return values.real.copy() if _has_real_spectrum(a, values) else values


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = NO_VALUE) -> Tensor:
    """NumPy's default suits only double precision, in which NumPy always computes. Single takes `lstsq`'s."""
    if rcond is not None and rtol is not NO_VALUE:
        raise ValueError("pinv: takes rcond or rtol, but not both")
    if rcond is None and rtol is NO_VALUE:
        is_single = getattr(a, "dtype", None) in (np.float32, np.complex64)
        rtol = math.log2(math.prod(a.shape[-2:]) + 1) * float(np.finfo(np.float32).eps) if is_single else 1e-15
    return linalg.pinv(a, rtol=rtol if rcond is None else rcond, hermitian=hermitian)


_MAY_FAIL = ("cholesky", "inv", "matrix_power", "matrix_rank", "solve", "tensorinv", "tensorsolve")

NATIVES: dict[str, Native] = {
    **{name: function for name, function in vars(linalg).items() if name in np.linalg.__all__},
    **{name: _raising_at_call(getattr(linalg, name)) for name in _MAY_FAIL},
    "eig": eig,
    "eigvals": eigvals,
    "pinv": pinv,
}
