#pragma once

#include <functional>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

struct PointerOptions {
  Device device = Device("cpu");
  /// Called once, on any thread, when neither a tensor nor queued work uses the memory; also if the call throws.
  std::function<void(void* data)> deleter = nullptr;
  /// Whether its owner leaves the memory unchanged. If not, operations that read it are launched at once instead of
  /// lazily.
  bool frozen = false;
  /// The distance between neighbours along each axis, in elements. They may be zero or negative. By default the
  /// elements are packed in row-major order.
  Shape strides = {};
};

/// A tensor on memory that is not Tenure's, with no copy. `data` is the element whose indices are all zero. Tenure
/// never writes the memory: assigning to the tensor gives it memory of its own. Work that writes the memory must be
/// ordered before the device's current stream. Throws ValueError if the address is not aligned for the dtype.
Tensor from_pointer(const void* data, DType dtype, const Shape& shape, const PointerOptions& options = {});

/// The same, with the dtype of the pointer's type.
template <Element T>
Tensor from_pointer(const T* data, const Shape& shape, const PointerOptions& options = {}) {
  return from_pointer(data, dtype_of<T>(), shape, options);
}

}  // namespace tenure
#pragma GCC visibility pop
