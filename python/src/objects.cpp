#include "objects.hpp"

#include <array>
#include <vector>

#include "bindings.hpp"
#include "tenure/detail/dtype_table.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/error.hpp"

namespace tenure::python {
namespace {

/// One for each dtype, never freed.
std::vector<PyObject*> dtype_objects;

nb::object dtype_equals(const DTypeObject& self, nb::handle other) {
  if (nb::isinstance<DTypeObject>(other)) return nb::bool_(nb::cast<DTypeObject&>(other).dtype == self.dtype);
  return call_python("tenure._interop", "names_dtype", other, wrap(self.dtype));
}

Py_hash_t dtype_hash(const DTypeObject& self) {
  static std::vector<std::optional<Py_hash_t>> known(all_dtypes().size());
  std::optional<Py_hash_t>& hash = known[static_cast<std::size_t>(self.dtype)];
  if (!hash) hash = nb::cast<Py_hash_t>(call_python("tenure._interop", "hash_of_dtype", wrap(dtype_name(self.dtype))));
  return *hash;
}

nb::object numpy_dtype(const DTypeObject& self) {
  return call_python("tenure._numpy.conversion", "dtype_named", wrap(dtype_name(self.dtype)));
}

nb::object numpy_scalar_type(const DTypeObject& self) { return numpy_dtype(self).attr("type"); }

/// The rest of what NumPy's dtypes have, such as `char` and `str`.
nb::object numpy_attribute(const DTypeObject& self, const nb::str& name) {
  return call_python("tenure._interop", "dtype_attribute", wrap(self.dtype), name);
}

/// The dtype's row of the table as data, from which tools/generate.py writes the reference.
nb::dict describe_dtype(const DTypeObject& self) {
  const detail::DTypeRow& row = detail::row_of(self.dtype);
  nb::dict columns;
  columns["compute"] = wrap(dtype_name(row.compute));
  columns["exponent_bits"] = row.layout.exponent_bits;
  columns["fraction_bits"] = row.layout.fraction_bits;
  columns["numpy"] = wrap(row.outside.numpy);
  columns["safetensors"] = wrap(row.outside.safetensors);
  columns["stablehlo"] = wrap(row.outside.stablehlo);
  columns["has_dlpack"] = row.outside.dlpack.has_value();
  return columns;
}

nb::str numpy_kind(const DTypeObject& self) {
  switch (kind_of(self.dtype)) {
    case DTypeKind::Bool: return nb::str("b");
    case DTypeKind::Signed: return nb::str("i");
    case DTypeKind::Unsigned: return nb::str("u");
    case DTypeKind::Float: return nb::str("f");
    case DTypeKind::Complex: return nb::str("c");
    case DTypeKind::Field: break;
  }
  return nb::str("V");
}

PyObject* class_of_dtype(PyObject* self, void* /*closure*/) {
  return guarded([&] { return call_python("tenure._interop", "class_of_dtype", nb::handle(self)); });
}

void bind_dtypes(nb::module_& module) {
  const auto name = [](const DTypeObject& self) { return wrap(dtype_name(self.dtype)); };
  static std::array attributes = {PyGetSetDef{"__class__", class_of_dtype, nullptr, nullptr, nullptr}, PyGetSetDef{}};
  static const std::array slots = {PyType_Slot{Py_tp_getset, attributes.data()}, PyType_Slot{}};
  nb::class_<DTypeObject> type(module, "DType", nb::is_final(), nb::type_slots(slots.data()),
                               "The type of a tensor's elements, such as float32.");
  type.attr("__module__") = "tenure";
  type.def_prop_ro("name", name, "NumPy's name for it.")
      .def_prop_ro("kind", numpy_kind, "NumPy's letter for its kind: b, i, u, f or c, and V for a field.")
      .def_prop_ro(
          "itemsize", [](const DTypeObject& self) { return itemsize(self.dtype); }, "The bytes in one element.")
      .def_prop_ro("dtype", numpy_dtype, "NumPy's dtype of this name, which is how numpy.dtype converts it.")
      .def_prop_ro("type", numpy_scalar_type, "NumPy's scalar type of this name.")
      .def("__getattr__", numpy_attribute)
      .def("__eq__", dtype_equals, nb::arg("other").none())
      .def("__hash__", dtype_hash)
      .def("__str__", name)
      .def("_describe", describe_dtype)
      .def_prop_ro("_is_in_numpy",
                   [](const DTypeObject& self) { return !detail::row_of(self.dtype).outside.numpy.empty(); })
      .def("__repr__", [=](const DTypeObject& self) { return nb::str("tenure.{}").format(name(self)); })
      .def("__reduce__", name);

  dtype_objects.resize(all_dtypes().size());
  for (const DType dtype : all_dtypes()) {
    dtype_objects[static_cast<std::size_t>(dtype)] = nb::cast(DTypeObject{dtype}).release().ptr();
    nb::setattr(module, wrap(dtype_name(dtype)), wrap(dtype));
  }
}

nb::object device_equals(const Device& self, nb::handle other) {
  if (!nb::isinstance<Device>(other) && !nb::isinstance<nb::str>(other)) return nb::not_implemented();
  try {
    return nb::bool_(to_device(other) == self);
  } catch (const ValueError&) {
    return nb::bool_(false);
  }
}

void bind_devices(nb::module_& module) {
  const auto name = [](const Device& self) { return wrap(self.name()); };
  nb::class_<Device> type(module, "Device", nb::is_final(), "A device, such as cpu or cuda:0. It equals its name.");
  type.attr("__module__") = "tenure";
  type.def(
          "__init__", [](Device* self, nb::handle name) { new (self) Device(*to_device(name)); }, nb::arg("name"))
      .def_prop_ro(
          "kind", [](const Device& self) { return wrap(self.kind()); }, "'cpu', 'cuda', 'vulkan', 'pjrt' or 'auto'.")
      .def_prop_ro("index", &Device::index, "Its number among the devices of its kind.")
      .def("__eq__", device_equals, nb::arg("other").none())
      .def("__hash__", [=](const Device& self) { return nb::hash(name(self)); })
      .def("__str__", name)
      .def("__repr__", [=](const Device& self) { return nb::str("tenure.Device({!r})").format(name(self)); })
      .def("__reduce__",
           [=](const Device& self) { return nb::make_tuple(nb::type<Device>(), nb::make_tuple(name(self))); });
}

}  // namespace

void bind_dtypes_and_devices(nb::module_& module) {
  bind_dtypes(module);
  bind_devices(module);
}

const Handle& to_handle(nb::handle object, std::string_view function) {
  if (const Handle* handle = handle_in(object)) return *handle;
  call_python("tenure._subclasses", "refuse_masked_array", object);
  throw TypeError(std::string(function) + ": expected a tensor, not " + type_name_of(object));
}

std::optional<Device> to_device(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (nb::isinstance<nb::str>(object)) return Device(text_of(object));
  throw TypeError("expected a device or its name, not " + type_name_of(object));
}

nb::object wrap(const HostScalar& scalar) {
  void* memory = PyObject_Malloc(sizeof(TensorObject));
  if (memory == nullptr) throw std::bad_alloc();
  auto* tensor = new (memory) TensorObject{{}, nullptr, std::nullopt, scalar};
  return nb::steal(PyObject_Init(&tensor->header, tensor_type));
}

nb::object wrap(Handle handle) {
  nb::object object = wrap(HostScalar{});
  const Handle& held = tensor_in(object)->handle.emplace(std::move(handle));
  if (held.owns_cell() && held.owner() == nullptr) held.owner() = object.ptr();
  return object;
}

nb::object wrap_new(Handle handle, const std::optional<Device>& asked) {
  if (detail::means_automatic(asked) && handle.location() == Device("cpu")) handle.make_automatic();
  return wrap(std::move(handle));
}

void free_tensor(PyObject* object) {
  auto* tensor = reinterpret_cast<TensorObject*>(object);
  if (tensor->handle && tensor->handle->owner() == object) tensor->handle->owner() = nullptr;
  if (tensor->weak_references != nullptr) PyObject_ClearWeakRefs(object);
  const bool had_handle = tensor->handle.has_value();
  tensor->~TensorObject();
  PyObject_Free(tensor);
  Py_DECREF(reinterpret_cast<PyObject*>(tensor_type));
  // The handle may have been the last user of borrowed memory.
  if (had_handle) run_releases();
}

nb::object wrap(DType dtype) { return nb::borrow(dtype_objects[static_cast<std::size_t>(dtype)]); }

nb::object wrap(const Shape& shape) {
  nb::object tuple = checked(PyTuple_New(std::ssize(shape)));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    fill_tuple(tuple.ptr(), static_cast<Py_ssize_t>(axis), nb::int_(shape[axis]).release().ptr());
  }
  return tuple;
}

nb::str wrap(std::string_view text) { return nb::str(text.data(), text.size()); }

std::string_view text_of(nb::handle string) {
  Py_ssize_t size_bytes = 0;
  const char* data = PyUnicode_AsUTF8AndSize(string.ptr(), &size_bytes);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<std::size_t>(size_bytes)};
}

std::string type_name_of(nb::handle object) { return name_of_type(Py_TYPE(object.ptr())); }

}  // namespace tenure::python
