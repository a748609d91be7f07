#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Without a dtype, a function takes that of its argument, else `float64`. Without a device it takes that of its
/// argument, else the default device.
struct CreateOptions {
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// Copies packed row-major elements of type `dtype`, in the host's byte order, into a new tensor.
Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape, const CreateOptions& options = {});

namespace detail {
template <class Range>
using ElementOf = typename decltype(std::span(std::declval<const Range&>()))::value_type;
}

/// Numbers that lie side by side in memory, as those of a `std::vector`, `std::array`, `std::span` or C array do.
template <class Range>
concept ElementRange = Element<detail::ElementOf<Range>>;

/// Copies `values`, taken in row-major order, into a new tensor of that shape. The dtype is that of their C++ type.
template <ElementRange Range>
Tensor asarray(const Range& values, const Shape& shape, const CreateOptions& options = {}) {
  return from_bytes(std::as_bytes(std::span(values)), dtype_of<detail::ElementOf<Range>>(), shape, options);
}

template <Element T, std::size_t Extent>
Tensor asarray(std::span<T, Extent> values, const Shape& shape, const CreateOptions& options = {}) {
  return from_bytes(std::as_bytes(values), dtype_of<T>(), shape, options);
}

template <Element T>
Tensor asarray(const std::vector<T>& values, const Shape& shape, const CreateOptions& options = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(bytes)), bool_, shape, options);
  } else {
    return asarray(std::span(values), shape, options);
  }
}

namespace detail {

/// The elements of a range. It is a conversion, so that `asarray(values, {})` takes the braces for a shape.
struct FlatElements {
  template <ElementRange Range>
  FlatElements(const Range& values) : bytes(std::as_bytes(std::span(values))), dtype(dtype_of<ElementOf<Range>>()) {}
  FlatElements(const std::vector<bool>& values)
      : unpacked(values.begin(), values.end()), bytes(std::as_bytes(std::span(unpacked))), dtype(bool_) {}
  FlatElements(const FlatElements&) = delete;

  std::vector<std::uint8_t> unpacked;
  std::span<const std::byte> bytes;
  DType dtype;
};

/// What stands between braces: a number, or braces again.
struct BracedEntry {
  template <Element T>
  BracedEntry(T value) : number(value), dtype(dtype_of<T>()) {}
  BracedEntry(std::initializer_list<BracedEntry> list) : entries(list) {}

  std::optional<Scalar> number;
  DType dtype = bool_;
  std::vector<BracedEntry> entries;
};

}  // namespace detail

/// Copies a range, such as a `std::vector`, into a tensor with one axis.
Tensor asarray(const detail::FlatElements& values, const CreateOptions& options = {});

/// Numbers in braces, nested to any depth: `asarray({{1.0, 2.0}, {3.0, 4.0}})`. Their C++ types are promoted as dtypes
/// are, so `{1, 2}` gives `int32` and `{1, 2.5}` `float64`. Rows of different lengths are a ValueError.
Tensor asarray(std::initializer_list<detail::BracedEntry> values, const CreateOptions& options = {});

/// A number becomes a tensor of rank 0. A tensor is converted or moved as the options ask, else returned unchanged.
Tensor asarray(const Operand& value, const CreateOptions& options = {});

Tensor full(const Shape& shape, Scalar fill_value, const CreateOptions& options = {});
Tensor zeros(const Shape& shape, const CreateOptions& options = {});
Tensor ones(const Shape& shape, const CreateOptions& options = {});
/// The elements are unspecified.
Tensor empty(const Shape& shape, const CreateOptions& options = {});
Tensor full_like(const Tensor& x, Scalar fill_value, const CreateOptions& options = {});
Tensor zeros_like(const Tensor& x, const CreateOptions& options = {});
Tensor ones_like(const Tensor& x, const CreateOptions& options = {});
Tensor empty_like(const Tensor& x, const CreateOptions& options = {});

/// The dtype is `int64` if all arguments are integers, else `float64`.
Tensor arange(Scalar stop, const CreateOptions& options = {});
Tensor arange(Scalar start, Scalar stop, const CreateOptions& options = {});
Tensor arange(Scalar start, Scalar stop, Scalar step, const CreateOptions& options = {});

struct LinspaceOptions {
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
  bool endpoint = true;
};

/// The dtype is `complex128` if an end is complex, else `float64`.
Tensor linspace(Scalar start, Scalar stop, std::int64_t num, const LinspaceOptions& options = {});

/// For ends that are tensors, which broadcast. The new axis is the first, and the dtype is theirs if that is floating.
Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t num, const LinspaceOptions& options = {});

struct LogspaceOptions {
  bool endpoint = true;
  double base = 10;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// `base` to the power of `linspace`.
Tensor logspace(double start, double stop, std::int64_t num, const LogspaceOptions& options = {});
/// A geometric progression between two ends of one sign.
Tensor geomspace(double start, double stop, std::int64_t num, const LinspaceOptions& options = {});

struct EyeOptions {
  std::int64_t k = 0;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// Ones on diagonal `k`, zeros elsewhere.
Tensor eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols = std::nullopt, const EyeOptions& options = {});
/// The identity matrix.
Tensor identity(std::int64_t n, const CreateOptions& options = {});

struct TriangleOptions {
  std::int64_t k = 0;
};

/// Zeroes what is above diagonal `k` of the last two axes.
Tensor tril(const Tensor& x, const TriangleOptions& options = {});
/// Zeroes what is below diagonal `k` of the last two axes.
Tensor triu(const Tensor& x, const TriangleOptions& options = {});

struct MeshgridOptions {
  /// "xy" or "ij".
  std::string indexing = "xy";
};

std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, const MeshgridOptions& options = {});

/// Each element's coordinates, along a new first axis. The dtype is by default `int64`.
Tensor indices(const Shape& shape, const CreateOptions& options = {});
/// The index that picks every combination of these vectors' positions. A mask stands for its true positions.
std::vector<Tensor> ix_(const std::vector<Tensor>& vectors);

}  // namespace tenure
#pragma GCC visibility pop
