"""What the body of a kernel is written in. See docs/kernels.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, overload

from ._blocks import Range as _Range
from ._blocks import break_, continue_, else_, if_, return_, while_
from ._core import Device, Tensor, _tracer, float64
from ._traced import Array, Indices, Input, Operand, Output, Value, Var
from ._traced import OwnArray as _OwnArray
from ._traced import call as _call
from ._traced import to_dtype as _to_dtype
from ._traced import to_extents as _to_extents
from ._traced import unwrap as _unwrap
from ._traced import unwrap_indices as _unwrap_indices

__all__ = [
    "Array", "Input", "MatrixSums", "Output", "Value", "Var", "abs", "acos", "acosh", "add", "asin", "asinh", "astype",
    "atan", "atan2", "atanh", "atomic_add", "atomic_and", "atomic_compare_exchange", "atomic_exchange", "atomic_max",
    "atomic_min", "atomic_or", "atomic_xor", "barrier", "bit_count", "bitcast", "break_", "ceil", "ceil_div", "clip",
    "complex_from_parts", "conj", "continue_", "copysign", "cos", "cosh", "divide", "else_", "erf", "erfc", "exp",
    "expm1", "floor", "floor_divide", "fma", "fmod", "global_id", "group_count", "group_id", "group_size", "hypot",
    "if_", "imag", "isfinite", "isinf", "isnan", "item_id", "local", "log", "log10", "log1p", "log2", "logaddexp",
    "maximum", "minimum", "multiply", "nextafter", "pow", "random_bits", "random_integer", "random_normal",
    "random_uniform", "range", "real", "remainder", "return_", "round", "rsqrt", "shared", "sin", "sinh", "sqrt",
    "subgroup_all", "subgroup_any", "subgroup_ballot", "subgroup_broadcast", "subgroup_id", "subgroup_lane",
    "subgroup_reduce", "subgroup_scan", "subgroup_shuffle", "subgroup_size", "sum", "tan", "tanh", "trunc",
    "uninitialized", "vector", "where", "while_",
]  # fmt: skip

range = _Range
_Shape = SupportsIndex | Sequence[SupportsIndex]
_Combine = Callable[[Value, Value], Operand]


# Positions. An axis is 0, 1 or 2, and neighbouring items differ on axis 0.


def item_id(axis: int = 0) -> Value:
    """The item's position within its group."""
    return Value(_tracer.item_id(axis))


def group_id(axis: int = 0) -> Value:
    """The group's position within the grid."""
    return Value(_tracer.group_id(axis))


def global_id(axis: int = 0) -> Value:
    """The item's position within the grid."""
    return Value(_tracer.global_id(axis))


def group_count(axis: int = 0) -> Value:
    """The groups of the grid along an axis."""
    return Value(_tracer.group_count(axis))


def group_size(axis: int = 0) -> int:
    """The items of a group along an axis. The kernel is specialised to it."""
    return int(_tracer.group_size(axis))


# Memory.


def uninitialized(shape: _Shape, *, dtype: Any = float64, device: Device | str | None = None) -> Tensor:
    """For an Output of which the kernel writes every element: a tensor that nothing fills first."""
    tensor: Tensor = _tracer.uninitialized(_to_extents(shape), _to_dtype(dtype), device)
    return tensor


def shared(shape: _Shape, dtype: Any) -> Array:
    """A new array that the items of a group share. Its first elements are unspecified."""
    extents = _to_extents(shape)
    return _OwnArray(_tracer.shared(extents, _to_dtype(dtype)), extents)


def local(shape: _Shape, dtype: Any, fill: Operand = 0) -> Array:
    """A new array of each item's own."""
    extents = _to_extents(shape)
    return _OwnArray(_tracer.local(extents, _to_dtype(dtype), _unwrap(fill)), extents)


def barrier() -> None:
    """Waits for all items of the group, which then see what each has written. All must reach it together."""
    _tracer.barrier()


class MatrixSums:
    """A matrix of zeros in the registers of a group's items, to which matrix instructions add products.

    Factors of `float16` and `bfloat16` are summed in `float32`, and those of `int8` in `int32`. The methods wait for
    all items at their start and at their end, as `barrier` does.
    """

    def __init__(self, rows: int, columns: int, factor: Any) -> None:
        self._handle = _tracer.MatrixSums(*_to_extents((rows, columns)), _to_dtype(factor))

    def add_product(self, a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> None:
        """Adds `a @ b`, of two shared matrices. With `transpose_a`, `a` holds the transpose of its factor."""
        self._handle.add_product(self._matrix(a), self._matrix(b), bool(transpose_a), bool(transpose_b))

    def store(self, to: Array) -> None:
        """Writes the sums to a shared matrix of their shape and dtype."""
        self._handle.store(self._matrix(to))

    @staticmethod
    def _matrix(array: Array) -> Any:
        if not isinstance(array, Input):
            raise TypeError(f"kernel: MatrixSums takes whole shared arrays, not {type(array).__name__}")
        return array._handle


def _handle_of(array: Array) -> Any:
    if not isinstance(array, Input):
        raise TypeError("kernel: an atomic takes the array and the indices apart, as in atomic_add(counts, i, 1)")
    return array._handle


def _atomic(name: str) -> Callable[[Array, Indices, Operand], Value]:
    def atomic(array: Array, indices: Indices, value: Operand, /) -> Value:
        """Updates an element of 32 or 64 bits in an Output or a shared array, and gives its old value."""
        return Value(getattr(_handle_of(array), name)(_unwrap_indices(indices), _unwrap(value)))

    atomic.__name__ = atomic.__qualname__ = name
    return atomic


atomic_add = _atomic("atomic_add")
atomic_min = _atomic("atomic_min")
atomic_max = _atomic("atomic_max")
atomic_and = _atomic("atomic_and")
atomic_or = _atomic("atomic_or")
atomic_xor = _atomic("atomic_xor")
atomic_exchange = _atomic("atomic_exchange")


def atomic_compare_exchange(array: Array, indices: Indices, expected: Operand, value: Operand, /) -> Value:
    """Stores the value if the element has the bits of `expected`, and gives the element's old value."""
    return Value(_handle_of(array).atomic_compare_exchange(_unwrap_indices(indices), _unwrap(expected), _unwrap(value)))


# Numbers.


def _unary(name: str) -> Callable[[Operand], Value]:
    def function(x: Operand, /) -> Value:
        """The elementwise function of this name, on a traced value."""
        return _call(name, x)

    function.__name__ = function.__qualname__ = name
    return function


def _binary(name: str) -> Callable[[Operand, Operand], Value]:
    def function(a: Operand, b: Operand, /) -> Value:
        """The elementwise function of this name, on traced values."""
        return _call(name, a, b)

    function.__name__ = function.__qualname__ = name
    return function


abs = _unary("abs")
sqrt = _unary("sqrt")
rsqrt = _unary("rsqrt")
exp = _unary("exp")
expm1 = _unary("expm1")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
asin = _unary("asin")
acos = _unary("acos")
atan = _unary("atan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
asinh = _unary("asinh")
acosh = _unary("acosh")
atanh = _unary("atanh")
erf = _unary("erf")
erfc = _unary("erfc")
floor = _unary("floor")
ceil = _unary("ceil")
trunc = _unary("trunc")
round = _unary("round")
isnan = _unary("isnan")
isinf = _unary("isinf")
isfinite = _unary("isfinite")
real = _unary("real")
imag = _unary("imag")
conj = _unary("conj")
bit_count = _unary("bit_count")
add = _binary("add")
multiply = _binary("multiply")
divide = _binary("divide")
floor_divide = _binary("floor_divide")
remainder = _binary("remainder")
fmod = _binary("fmod")
pow = _binary("pow")
minimum = _binary("minimum")
maximum = _binary("maximum")
atan2 = _binary("atan2")
hypot = _binary("hypot")
logaddexp = _binary("logaddexp")
copysign = _binary("copysign")
nextafter = _binary("nextafter")
complex_from_parts = _binary("complex_from_parts")


def where(condition: Operand, a: Operand, b: Operand, /) -> Value:
    """`a` if the condition holds, else `b`. Both are computed."""
    return _call("where", condition, a, b)


def fma(a: Operand, b: Operand, c: Operand, /) -> Value:
    """`a * b + c`, rounded once if the device can. No other product is fused with a sum."""
    return _call("fma", a, b, c)


def clip(x: Operand, low: Operand, high: Operand, /) -> Value:
    """The nearest value from `low` to `high`."""
    return minimum(maximum(x, low), high)


@overload
def ceil_div(a: int, b: int, /) -> int: ...
@overload
def ceil_div(a: Value, b: Value | int, /) -> Value: ...
@overload
def ceil_div(a: int, b: Value, /) -> Value: ...
def ceil_div(a: Any, b: Any, /) -> Any:
    """How many pieces of size `b`, which is positive, cover `a`. It takes the host's integers too, as for a grid."""
    if isinstance(a, Value) or isinstance(b, Value):
        whole = a // b
        return whole + (a % b != 0).astype(whole.dtype)
    return a // b + (a % b != 0)


def astype(x: Operand, dtype: Any, /) -> Value:
    """As for tensors: a float is truncated and saturates, and an integer wraps."""
    return Value(_tracer.astype(_unwrap(x), _to_dtype(dtype)))


def bitcast(x: Operand, dtype: Any, /) -> Value:
    """The same bits as another integer or real dtype of their size."""
    return Value(_tracer.bitcast(_unwrap(x), _to_dtype(dtype)))


def vector(lanes: Sequence[Operand], /) -> Value:
    """A vector of 2 to 16 numbers, in the dtype of their sum. Operations work on each lane."""
    return Value(_tracer.vector([_unwrap(lane) for lane in lanes]))


def sum(x: Operand, /) -> Value:
    """The sum of a vector's lanes, from the first on."""
    return Value(_tracer.sum(_unwrap(x)))


# Random numbers. Each is the one that `tenure.random` gives for that seed at that position.


def random_bits(seed: Operand, position: Operand, /) -> Value:
    """A uint64 whose bits are all random."""
    return Value(_tracer.random_bits(_unwrap(seed), _unwrap(position)))


def random_uniform(seed: Operand, position: Operand, /, dtype: Any = float64) -> Value:
    """A random float32 or float64 that is at least 0 and below 1."""
    return Value(_tracer.random_uniform(_unwrap(seed), _unwrap(position), _to_dtype(dtype)))


def random_normal(seed: Operand, position: Operand, /, dtype: Any = float64) -> Value:
    """A normally distributed float32 or float64, with mean 0 and standard deviation 1."""
    return Value(_tracer.random_normal(_unwrap(seed), _unwrap(position), _to_dtype(dtype)))


def random_integer(seed: Operand, position: Operand, /, low: Operand, high: Operand) -> Value:
    """A random int64 that is at least `low` and below `high`. If there is none, it is `low`."""
    return Value(_tracer.random_integer(_unwrap(seed), _unwrap(position), _unwrap(low), _unwrap(high)))


# Subgroups. All items of one must reach an exchange together, and a group must be whole subgroups.


def subgroup_size() -> int:
    """A subgroup is so many neighbouring items: a power of two that depends on the device."""
    return int(_tracer.subgroup_size())


def subgroup_id() -> Value:
    """The subgroup's position within its group."""
    return Value(_tracer.subgroup_id())


def subgroup_lane() -> Value:
    """The item's place within its subgroup."""
    return Value(_tracer.subgroup_lane())


def subgroup_shuffle(x: Operand, lane: Operand, /) -> Value:
    """The `x` of the item at that place, modulo the size."""
    return Value(_tracer.subgroup_shuffle(_unwrap(x), _unwrap(lane)))


def subgroup_broadcast(x: Operand, lane: Operand = 0, /) -> Value:
    """The `x` of the item at that place, by default the first."""
    return subgroup_shuffle(x, lane)


def subgroup_any(condition: Operand, /) -> Value:
    """Whether it holds for any item of the subgroup."""
    return Value(_tracer.subgroup_any(_unwrap(condition)))


def subgroup_all(condition: Operand, /) -> Value:
    """Whether it holds for every item of the subgroup."""
    return Value(_tracer.subgroup_all(_unwrap(condition)))


def subgroup_ballot(condition: Operand, /) -> Value:
    """A uint64 whose bit `i` is the condition of the item at place `i`."""
    return Value(_tracer.subgroup_ballot(_unwrap(condition)))


def _on_handles(combine: _Combine) -> Callable[[tuple[Any, Any]], Any]:
    return lambda pair: _unwrap(combine(Value(pair[0]), Value(pair[1])))


def subgroup_reduce(x: Operand, combine: _Combine = add, /) -> Value:
    """Combines the `x` of all items of the subgroup with an associative function."""
    return Value(_tracer.subgroup_reduce(_unwrap(x), _on_handles(combine)))


def subgroup_scan(x: Operand, combine: _Combine = add, /) -> Value:
    """Combines the `x` of the subgroup's items up to and including this one with an associative function."""
    return Value(_tracer.subgroup_scan(_unwrap(x), _on_handles(combine)))
