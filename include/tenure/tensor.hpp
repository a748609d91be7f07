#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "tenure/device.hpp"
#include "tenure/dtype.hpp"
#include "tenure/index.hpp"
#include "tenure/reduction_options.hpp"
#include "tenure/scalar.hpp"
#include "tenure/shape.hpp"

namespace tenure::graph {
struct Node;
}

#pragma GCC visibility push(default)
namespace tenure {

class Operand;

namespace detail {

template <class Number>
concept AxisNumber = std::integral<Number> && !std::same_as<Number, bool>;

template <class Never>
void refuse_assignment_to_temporary() {
  static_assert(std::is_void_v<Never>,
                "x[i] and x(i, j) are new tensors, so assigning to them would not change x: write x.set(i, value) or "
                "x.set({i, j}, value)");
}

}  // namespace detail

struct CopyOptions {
  MemorySpace memory_space = MemorySpace::Device;
  /// If false, the call returns once the copy is queued on the current stream. The result can be used at once.
  bool blocking = true;
};

/// An array on one device. Operations on it are recorded, and run fused when a value is read, saved or passed to
/// `eval`. A Tensor is a value, as an `int` is: changing one changes none of its copies. Copying it copies no data.
class Tensor {
 public:
  /// A tensor with no value yet, to be assigned later. Any other use is a ValueError.
  Tensor() = default;
  // There is no move, so that a Tensor never loses its value.
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) & = default;
  ~Tensor() = default;

  /// `x[0] = 1` does not compile, and the message says to use `set`.
  template <class Value>
  void operator=(const Value& /*value*/) && {  // NOLINT(misc-unconventional-assign-operator)
    detail::refuse_assignment_to_temporary<Value>();
  }

  /// False if it was default-constructed, and has not been assigned since.
  bool has_value() const { return node_ != nullptr; }

  const Shape& shape() const;
  DType dtype() const;
  Device device() const;
  int ndim() const;
  /// The number of elements.
  std::int64_t size() const;

  /// NumPy's indexing: `x.index({0, slice(0, 10), newaxis})` is `x[0, 0:10, None]`. Without positions or tensors among
  /// the entries, the result is a view. A mask is evaluated at the call. A tensor's element that is out of range is an
  /// IndexError when a result that depends on it is read.
  Tensor index(const std::vector<Index>& entries) const;
  /// Indexes the first axis.
  Tensor operator[](const Index& entry) const { return index({entry}); }
  /// `index` without the braces: `x(0, 1)` is `x[0, 1]`.
  template <std::convertible_to<Index>... Entries>
  Tensor operator()(const Entries&... entries) const {
    return index({Index(entries)...});
  }

  /// `x[entries] = value`: gives this tensor a new value, and changes no other. `value` is broadcast and converted. Of
  /// repeated positions the last one counts. If nothing else holds the old value, only the part written costs anything.
  void set(const std::vector<Index>& entries, const Operand& value) &;
  void set(std::initializer_list<Index> entries, const Operand& value) & { set(std::vector(entries), value); }
  void set(const Index& entry, const Operand& value) & { set({entry}, value); }

  /// The view with the axes in the opposite order.
  Tensor T() const;
  /// The view with the last two axes swapped.
  Tensor mT() const;
  /// These four are the functions of the same names.
  Tensor reshape(const Shape& shape) const;
  Tensor ravel() const;
  Tensor squeeze(const Axes& axis = {}) const;
  Tensor astype(DType dtype) const;

  // NOLINTBEGIN(bugprone-macro-parentheses)
  /// The reductions: `x.sum()`, `x.sum(0)`, `x.sum({0, 2})` and `x.sum({.axis = 0, .keepdims = true})`. The forms with
  /// axes are templates so that `{}` and designated initialisers always mean options.
#define TENURE_REDUCTION(name, Options)                                                \
  Tensor name(const Options& options = {}) const;                                      \
  template <detail::AxisNumber Number>                                                 \
  Tensor name(Number axis) const {                                                     \
    return name(Options{.axis = Axes(axis)});                                          \
  }                                                                                    \
  template <detail::AxisNumber Number>                                                 \
  Tensor name(std::initializer_list<Number> axes) const {                              \
    return name(Options{.axis = std::vector<std::int64_t>(axes.begin(), axes.end())}); \
  }
  TENURE_REDUCTION(sum, SumOptions)
  TENURE_REDUCTION(prod, SumOptions)
  TENURE_REDUCTION(mean, SumOptions)
  TENURE_REDUCTION(var, VarianceOptions)
  TENURE_REDUCTION(std, VarianceOptions)
  TENURE_REDUCTION(min, ReduceOptions)
  TENURE_REDUCTION(max, ReduceOptions)
  TENURE_REDUCTION(argmin, ReduceOptions)
  TENURE_REDUCTION(argmax, ReduceOptions)
  TENURE_REDUCTION(all, ReduceOptions)
  TENURE_REDUCTION(any, ReduceOptions)
#undef TENURE_REDUCTION
  // NOLINTEND(bugprone-macro-parentheses)

  /// The same values on `device`. If they are there already, and in that memory space, it is this tensor.
  Tensor to_device(const Device& device, const CopyOptions& options = {}) const;
  /// Operations on a tensor in host memory copy it to the device each time that they run.
  MemorySpace memory_space() const;

  /// Lets go of the value. From then on, anything but asking this tensor for its shape, dtype and device is a
  /// ValueError. The memory is freed once the copies of this tensor, and the work that reads it, are done with it.
  void delete_() &;
  bool is_deleted() const;

  /// The elements in row-major order. The first read downloads them, and later ones use that copy. `Number` must be the
  /// tensor's dtype.
  template <Element Number>
  std::vector<Number> to_vector() const {
    check_read(dtype_of<Number>(), false);
    // std::vector<bool> has no array of elements to read into.
    std::vector<std::conditional_t<std::is_same_v<Number, bool>, std::uint8_t, Number>> values(
        static_cast<std::size_t>(size()));
    read_into(values.data());
    if constexpr (std::is_same_v<Number, bool>) {
      return std::vector<bool>(values.begin(), values.end());
    } else {
      return values;
    }
  }

  /// Copies the elements, packed in row-major order, to a destination of exactly their size.
  void to_bytes(std::span<std::byte> destination) const;

  /// The only element. `Number` must be the tensor's dtype.
  template <Element Number>
  Number item() const {
    check_read(dtype_of<Number>(), true);
    return to_vector<Number>()[0];
  }

 private:
  friend struct TensorAccess;

  explicit Tensor(std::shared_ptr<graph::Node> node) : node_(std::move(node)) {}
  /// Throws ValueError if there is no value.
  const graph::Node& node() const;
  void check_read(DType wanted, bool single) const;
  void read_into(void* destination) const;

  std::shared_ptr<graph::Node> node_;
};

/// An argument that may be a tensor or a number.
class Operand {
 public:
  Operand(const Tensor& tensor) : value_(tensor) {}
  Operand(Scalar scalar) : value_(scalar) {}
  template <Element T>
  Operand(T number) : value_(Scalar(number)) {}

  /// Null when the operand is a number.
  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  /// Null when the operand is a tensor.
  const Scalar* scalar() const { return std::get_if<Scalar>(&value_); }

 private:
  std::variant<Tensor, Scalar> value_;
};

}  // namespace tenure
#pragma GCC visibility pop
