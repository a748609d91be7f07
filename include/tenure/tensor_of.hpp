#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "tenure/buffer.hpp"
#include "tenure/error.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Elements in host memory, which this keeps alive.
template <Element T>
class HostSpan : public std::span<const T> {
 public:
  explicit HostSpan(HostCopy copy)
      : std::span<const T>(reinterpret_cast<const T*>(copy.bytes.data()), copy.bytes.size() / sizeof(T)),
        owner_(std::move(copy.owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

/// A Tensor whose dtype is known to the compiler.
template <Element Number>
class TensorOf : public Tensor {
 public:
  /// Throws TypeError unless the dtype is that of `Number`.
  explicit TensorOf(const Tensor& tensor) : Tensor(checked(tensor)) {}

  /// See `data_pointer` and `to_host`.
  const Number* data() const { return static_cast<const Number*>(data_pointer(checked(*this))); }
  HostSpan<Number> to_host() const { return HostSpan<Number>(tenure::to_host(checked(*this))); }

  std::vector<Number> to_vector() const { return Tensor::to_vector<Number>(); }
  Number item() const { return Tensor::item<Number>(); }
  /// Reads one element, and moves no other.
  Number at(std::initializer_list<std::int64_t> position) const {
    return index(std::vector<Index>(position.begin(), position.end())).template item<Number>();
  }

 private:
  static const Tensor& checked(const Tensor& tensor) {
    if (tensor.dtype() == dtype_of<Number>()) return tensor;
    throw TypeError("TensorOf: asked for " + std::string(dtype_name(dtype_of<Number>())) + ", but the tensor is " +
                    std::string(dtype_name(tensor.dtype())) + "; convert it with astype");
  }
};

}  // namespace tenure
#pragma GCC visibility pop
