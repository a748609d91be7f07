#pragma once

#include <memory>
#include <optional>
#include <span>

#include "boundary.hpp"
#include "tenure/detail/function_table.hpp"

namespace tenure::python {

/// An object's memory, through Python's buffer protocol. Destroying it needs the GIL.
class Buffer {
 public:
  /// Throws what the object raises if it cannot give what `flags` ask for.
  Buffer(nb::handle object, int flags);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  /// Only of a packed buffer.
  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }
  /// Nothing for a format that Tenure lacks, or for the other byte order.
  std::optional<DType> dtype() const;
  Shape shape() const;
  const Py_buffer& view() const { return view_; }

 private:
  Py_buffer view_{};
};

/// Whether an object is a buffer of a class that was written in Python, as subclasses of NumPy's array are.
inline bool may_be_array_subclass(nb::handle object) {
  return PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE) != 0 && PyObject_CheckBuffer(object.ptr()) != 0;
}

/// The elements of an object that has the buffer protocol. They are copied only if they are not packed.
std::shared_ptr<const functions::HostArray> to_host_array(nb::handle object);

/// A handle that follows the object's memory.
Handle share_buffer(nb::handle object);

/// Those of row-major order, in elements.
Shape packed_strides(const Shape& shape);

}  // namespace tenure::python
