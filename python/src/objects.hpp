#pragma once

#include <optional>
#include <string_view>

#include "boundary.hpp"
#include "tenure/detail/handle.hpp"

// The Python objects that stand for tensors, dtypes and devices.

namespace tenure::python {

/// It is a plain CPython object, since one is made for every operation. An element of a tensor on `cpu`, and what is
/// computed from such, starts as a host scalar. It gets a handle only when something else than arithmetic needs one.
struct TensorObject {
  PyObject header;
  PyObject* weak_references;
  std::optional<Handle> handle;
  HostScalar scalar;
};

struct DTypeObject {
  DType dtype;
};

/// Set by `bind_tensor`.
inline PyTypeObject* tensor_type = nullptr;

/// Null if the object is no tensor.
inline TensorObject* tensor_in(nb::handle object) {
  return Py_TYPE(object.ptr()) == tensor_type ? reinterpret_cast<TensorObject*>(object.ptr()) : nullptr;
}

inline const Handle* handle_in(nb::handle object) {
  TensorObject* tensor = tensor_in(object);
  if (tensor == nullptr) return nullptr;
  return tensor->handle ? &*tensor->handle : &tensor->handle.emplace(tensor->scalar.tensor());
}

inline Tensor value_of(const TensorObject& tensor) {
  return tensor.handle ? tensor.handle->value() : tensor.scalar.tensor();
}

/// Throws TypeError if the object is no tensor.
const Handle& to_handle(nb::handle object, std::string_view function);
/// A device or its name; nothing for None.
std::optional<Device> to_device(nb::handle object);

nb::object wrap(Handle handle);
nb::object wrap(const HostScalar& scalar);
void free_tensor(PyObject* object);
inline nb::object wrap(const Tensor& tensor) { return wrap(Handle(tensor)); }
nb::object wrap(DType dtype);
nb::object wrap(const Shape& shape);
nb::str wrap(std::string_view text);

/// The view lives as long as the string.
std::string_view text_of(nb::handle string);
std::string type_name_of(nb::handle object);

}  // namespace tenure::python
