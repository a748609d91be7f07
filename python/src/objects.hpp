#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "boundary.hpp"
#include "tenure/detail/automatic.hpp"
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
  if (tensor->handle) return &*tensor->handle;
  const Handle& made = tensor->handle.emplace(tensor->scalar.tensor());
  if (tensor->scalar.is_automatic) made.make_automatic();
  return &made;
}

/// Null for what is no tensor, and for a host scalar.
inline const Handle* held_handle(const TensorObject* tensor) {
  return tensor != nullptr && tensor->handle ? &*tensor->handle : nullptr;
}

inline bool is_automatic(const TensorObject* tensor) {
  return tensor != nullptr && (tensor->handle ? tensor->handle->is_automatic() : tensor->scalar.is_automatic);
}

/// Runs a call on one or two objects, as a placed call if either is an automatic tensor.
template <class Call>
void place_call(detail::CallKind kind, nb::handle a, nb::handle b, const Call& call) {
  const TensorObject* first = tensor_in(a);
  const TensorObject* second = b.is_valid() ? tensor_in(b) : nullptr;
  if (!is_automatic(first) && !is_automatic(second)) return call();
  // An automatic host scalar can be anywhere, but any other is on `cpu`.
  const auto operand = [](nb::handle object, const TensorObject* tensor) {
    return tensor == nullptr || is_automatic(tensor) ? held_handle(tensor) : handle_in(object);
  };
  detail::run_placed(std::array{operand(a, first), operand(b, second)}, kind, std::cref(call));
}

/// The same for a call that gives an object.
template <class Call>
nb::object place_result(nb::handle a, nb::handle b, const Call& call) {
  nb::object result;
  place_call(detail::CallKind::Computes, a, b, [&] { result = call(); });
  return result;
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
/// For a new cell. `asked` is the device that the user gave for it, which may make it automatic.
nb::object wrap_new(Handle handle, const std::optional<Device>& asked);
nb::object wrap(DType dtype);
nb::object wrap(const Shape& shape);
nb::str wrap(std::string_view text);

/// The view lives as long as the string.
std::string_view text_of(nb::handle string);
std::string type_name_of(nb::handle object);

}  // namespace tenure::python
