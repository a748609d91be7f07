#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "tenure/creation.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/other_names.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"
#include "tenure/statistics.hpp"

// An axis or a dtype in the place of the options, as in NumPy: `sum(x, 0)`, `sum(x, {0, 2})`, `zeros({3}, float32)`.
// The reductions, `softmax` and `flip` take one axis or several. The running sums and products, `sort`, `argsort`,
// `concat`, `stack` and `take` take one. `asarray`, `zeros`, `ones`, `empty`, `full`, their `_like` forms, `arange`,
// `linspace`, `eye` and `identity` take a dtype.
//
// These are templates so that `{}` and designated initialisers always mean options.

#pragma GCC visibility push(default)
namespace tenure {

#define TENURE_AXIS(name)                                      \
  template <detail::AxisNumber Number>                         \
  Tensor name(const Tensor& x, Number axis) {                  \
    return name(x, {.axis = static_cast<std::int64_t>(axis)}); \
  }
#define TENURE_AXES(name)                                                          \
  TENURE_AXIS(name)                                                                \
  template <detail::AxisNumber Number>                                             \
  Tensor name(const Tensor& x, std::initializer_list<Number> axes) {               \
    return name(x, {.axis = std::vector<std::int64_t>(axes.begin(), axes.end())}); \
  }
#define TENURE_JOINING_AXIS(name)                                   \
  template <detail::AxisNumber Number>                              \
  Tensor name(const std::vector<Tensor>& arrays, Number axis) {     \
    return name(arrays, {.axis = static_cast<std::int64_t>(axis)}); \
  }
#define TENURE_DTYPE(name, First)                      \
  template <std::same_as<DType> Type>                  \
  Tensor name(const First& first, Type dtype) {        \
    return name(first, CreateOptions{.dtype = dtype}); \
  }

TENURE_AXES(sum)
TENURE_AXES(prod)
TENURE_AXES(mean)
TENURE_AXES(var)
TENURE_AXES(std)
TENURE_AXES(min)
TENURE_AXES(max)
TENURE_AXES(amin)
TENURE_AXES(amax)
TENURE_AXES(argmin)
TENURE_AXES(argmax)
TENURE_AXES(all)
TENURE_AXES(any)
TENURE_AXES(count_nonzero)
TENURE_AXES(ptp)
TENURE_AXES(average)
TENURE_AXES(median)
TENURE_AXES(softmax)
TENURE_AXES(logsumexp)
TENURE_AXES(flip)
TENURE_AXES(nansum)
TENURE_AXES(nanprod)
TENURE_AXES(nanmean)
TENURE_AXES(nanvar)
TENURE_AXES(nanstd)
TENURE_AXES(nanmin)
TENURE_AXES(nanmax)
TENURE_AXES(nanargmin)
TENURE_AXES(nanargmax)
TENURE_AXES(nanmedian)
TENURE_AXIS(cumsum)
TENURE_AXIS(cumprod)
TENURE_AXIS(cumulative_sum)
TENURE_AXIS(cumulative_prod)
TENURE_AXIS(nancumsum)
TENURE_AXIS(nancumprod)
TENURE_AXIS(sort)
TENURE_AXIS(argsort)
TENURE_JOINING_AXIS(concat)
TENURE_JOINING_AXIS(concatenate)
TENURE_JOINING_AXIS(stack)
TENURE_DTYPE(zeros, Shape)
TENURE_DTYPE(ones, Shape)
TENURE_DTYPE(empty, Shape)
TENURE_DTYPE(zeros_like, Tensor)
TENURE_DTYPE(ones_like, Tensor)
TENURE_DTYPE(empty_like, Tensor)
TENURE_DTYPE(arange, Scalar)
TENURE_DTYPE(identity, std::int64_t)
TENURE_DTYPE(asarray, Operand)
TENURE_DTYPE(asarray, detail::FlatElements)
TENURE_DTYPE(asarray, std::initializer_list<detail::BracedEntry>)

#undef TENURE_AXIS
#undef TENURE_AXES
#undef TENURE_JOINING_AXIS
#undef TENURE_DTYPE

template <detail::AxisNumber Number>
Tensor take(const Tensor& x, const Index& indices, Number axis) {
  return take(x, indices, {.axis = static_cast<std::int64_t>(axis)});
}

template <class Range, std::same_as<DType> Type>
Tensor asarray(const Range& values, const Shape& shape, Type dtype) {
  return asarray(values, shape, {.dtype = dtype});
}

template <std::same_as<DType> Type>
Tensor eye(std::int64_t n, Type dtype) {
  return identity(n, dtype);
}

template <std::same_as<DType> Type>
Tensor linspace(Scalar start, Scalar stop, std::int64_t num, Type dtype) {
  return linspace(start, stop, num, {.dtype = dtype});
}

template <std::same_as<DType> Type>
Tensor full(const Shape& shape, Scalar fill_value, Type dtype) {
  return full(shape, fill_value, {.dtype = dtype});
}

template <std::same_as<DType> Type>
Tensor full_like(const Tensor& x, Scalar fill_value, Type dtype) {
  return full_like(x, fill_value, {.dtype = dtype});
}

template <std::same_as<DType> Type>
Tensor arange(Scalar start, Scalar stop, Type dtype) {
  return arange(start, stop, CreateOptions{.dtype = dtype});
}

template <std::same_as<DType> Type>
Tensor arange(Scalar start, Scalar stop, Scalar step, Type dtype) {
  return arange(start, stop, step, {.dtype = dtype});
}

}  // namespace tenure
#pragma GCC visibility pop
