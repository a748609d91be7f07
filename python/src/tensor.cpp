// The tensor's type: its attributes and conversions.

#include <algorithm>
#include <array>
#include <numeric>

#include "bindings.hpp"
#include "builtins.hpp"
#include "tenure/detail/host_scalar.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/field.hpp"
#include "tenure/print.hpp"
#include "values.hpp"

// After Python.h, which it needs.
#include <structmember.h>

namespace tenure::python {
namespace {

using functions::Number;
using functions::Value;

std::int64_t size_of(const Handle& x) {
  return std::accumulate(x.shape().begin(), x.shape().end(), std::int64_t{1}, std::multiplies());
}

// Attributes

Handle apply(std::string_view function, const Handle& x) {
  return *functions::find_function(function).value().call(std::array{Value{x}}).get<Handle>();
}

template <auto Read>
constexpr PyGetSetDef attribute(const char* name, const char* description) {
  const auto get = [](PyObject* self, void*) {
    return guarded([&]() -> nb::object { return Read(*handle_in(self)); });
  };
  return {name, get, nullptr, description, nullptr};
}

template <auto Read, auto Write>
constexpr PyGetSetDef writable(const char* name, const char* description) {
  PyGetSetDef definition = attribute<Read>(name, description);
  definition.set = [](PyObject* self, PyObject* value, void*) {
    return guarded(-1, [&] {
      if (value == nullptr) throw TypeError("a tensor's attributes cannot be deleted");
      Write(self, value);
      return 0;
    });
  };
  return definition;
}

template <auto Part>
void set_part(nb::handle x, nb::handle value) {
  Part(*handle_in(x))[nb::ellipsis()] = value;
}

void set_shape(nb::handle x, nb::handle shape) { call_python("tenure._layout", "set_shape", x, shape); }

nb::object shape_of(const Handle& x) { return wrap(x.shape()); }
nb::object dtype_attribute(const Handle& x) { return wrap(x.dtype()); }
nb::object device_of(const Handle& x) { return nb::cast(x.device()); }
nb::object location_of(const Handle& x) { return nb::cast(x.location()); }
nb::object space_of(const Handle& x) { return wrap(memory_space_name(x.value().memory_space())); }
nb::object rank_of(const Handle& x) { return nb::int_(x.shape().size()); }
nb::object count_of(const Handle& x) { return nb::int_(size_of(x)); }
nb::object itemsize_of(const Handle& x) { return nb::int_(itemsize(x.dtype())); }
nb::object nbytes_of(const Handle& x) { return nb::int_(static_cast<std::size_t>(size_of(x)) * itemsize(x.dtype())); }

/// The table's functions have the errors, and the rules for scalars.
bool has_matrices(const Handle& x) { return x.shape().size() >= 2 && !x.is_deleted(); }

nb::object transposed(const Handle& x) {
  return wrap(has_matrices(x) ? x.with_axes_reversed(0) : apply("permute_dims", x));
}

nb::object matrices_transposed(const Handle& x) {
  return wrap(has_matrices(x) ? x.with_axes_reversed(x.shape().size() - 2) : apply("matrix_transpose", x));
}

nb::object real_part(const Handle& x) { return wrap(apply("real", x)); }
nb::object imaginary_part(const Handle& x) { return wrap(apply("imag", x)); }

/// What `isinstance` also counts a tensor as.
PyObject* class_of_tensor(PyObject* self, void* /*closure*/) {
  const std::optional<Handle>& handle = tensor_in(self)->handle;
  if (handle && !handle->is_scalar()) return Py_NewRef(reinterpret_cast<PyObject*>(tensor_type));
  const DType dtype = handle ? handle->dtype() : tensor_in(self)->scalar.dtype;
  return guarded([&] { return call_python("tenure._interop", "class_of_scalar", wrap(dtype)); });
}

std::array attributes = {
    writable<shape_of, set_shape>("shape", "The extent of each axis."),
    attribute<dtype_attribute>("dtype", "The type of the elements."),
    attribute<device_of>("device", "The device, which is 'auto' for an array that moves by itself."),
    attribute<location_of>("location", "Where the elements are now. Unlike device, it is never 'auto'."),
    attribute<space_of>("memory_space", "Which of the device's memories: 'device', 'pinned_host' or 'host'."),
    attribute<rank_of>("ndim", "The number of axes."),
    attribute<count_of>("size", "The number of elements."),
    attribute<itemsize_of>("itemsize", "The bytes in one element."),
    attribute<nbytes_of>("nbytes", "The bytes that the elements take when they are packed."),
    attribute<transposed>("T", "A view with the axes reversed."),
    attribute<matrices_transposed>("mT", "A view with the last two axes swapped."),
    writable<real_part, set_part<real_part>>("real", "A view of the real parts."),
    writable<imaginary_part, set_part<imaginary_part>>(
        "imag", "A view of the imaginary parts. Those of a real tensor are read-only zeros."),
    PyGetSetDef{"__class__", class_of_tensor, nullptr, nullptr, nullptr},
    PyGetSetDef{},
};

// Conversions

/// Nothing unless the tensor is a host scalar.
std::optional<Scalar> host_number(PyObject* self) {
  TensorObject& tensor = *tensor_in(self);
  if (tensor.handle) return std::nullopt;
  tensor.scalar.note_read();
  return tensor.scalar.number();
}

nb::object to_object(const Scalar& number) {
  if (const auto* real = std::get_if<double>(&number.value())) return checked(PyFloat_FromDouble(*real));
  if (const auto* truth = std::get_if<bool>(&number.value())) return nb::bool_(*truth);
  if (const auto* large = std::get_if<std::uint64_t>(&number.value())) return nb::int_(*large);
  return nb::int_(std::get<std::int64_t>(number.value()));
}

Number only_element(PyObject* self, const char* target) {
  const Handle& x = *handle_in(self);
  if (size_of(x) != 1) {
    throw TypeError("only a tensor of one element can become " + std::string(target) + ", not one of shape " +
                    to_string(x.shape()));
  }
  return functions::read_numbers(x.value())[0];
}

nb::object real_element(PyObject* self, const char* target) {
  if (const std::optional<Scalar> number = host_number(self)) return to_object(*number);
  if (kind_of(handle_in(self)->dtype()) == DTypeKind::Complex) {
    throw TypeError("a complex tensor cannot become " + std::string(target));
  }
  return from_number(only_element(self, target));
}

int to_bool(PyObject* self) {
  return guarded(-1, [&] {
    if (const std::optional<Scalar> number = host_number(self)) return PyObject_IsTrue(to_object(*number).ptr());
    const Handle& x = *handle_in(self);
    if (size_of(x) != 1) {
      throw ValueError("the truth of a tensor of shape " + to_string(x.shape()) + " is ambiguous; use any or all");
    }
    if (kind_of(x.dtype()) == DTypeKind::Field) return static_cast<int>(astype(x.value(), bool_).item<bool>());
    return PyObject_IsTrue(from_number(only_element(self, "a bool")).ptr());
  });
}

PyObject* to_int(PyObject* self) {
  return guarded([&] { return checked(PyNumber_Long(real_element(self, "an int").ptr())); });
}

PyObject* to_float(PyObject* self) {
  return guarded([&] { return checked(PyNumber_Float(real_element(self, "a float").ptr())); });
}

PyObject* to_position(PyObject* self) {
  return guarded([&] {
    const TensorObject& x = *tensor_in(self);
    const DTypeKind kind = kind_of(x.handle ? x.handle->dtype() : x.scalar.dtype);
    if ((x.handle && !x.handle->shape().empty()) || (kind != DTypeKind::Signed && kind != DTypeKind::Unsigned)) {
      throw TypeError("only an integer tensor of rank 0 can stand for an integer");
    }
    return real_element(self, "an int");
  });
}

nb::object nested_lists(std::span<const Number>& rest, std::span<const std::int64_t> shape) {
  if (shape.empty()) return from_number(std::exchange(rest, rest.subspan(1))[0]);
  nb::object list = checked(PyList_New(shape[0]));
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    fill_list(list.ptr(), i, nested_lists(rest, shape.subspan(1)).release().ptr());
  }
  return list;
}

nb::object to_list(const Call& call) {
  if (!call.arguments.empty()) throw TypeError("tolist takes no arguments");
  const Tensor x = canonical(handle_in(call.self)->value());
  const std::vector<Number> numbers = functions::read_numbers(x);
  std::span rest(numbers);
  return nested_lists(rest, {x.shape().begin(), x.shape().size()});
}

PyObject* tensor_text(PyObject* self) {
  return guarded([&] { return wrap(to_string(handle_in(self)->value())); });
}

PyObject* to_representation(PyObject* self) {
  return guarded([&] {
    const Handle& x = *handle_in(self);
    const std::string device = "device='" + x.device().name() + "')";
    if (x.is_deleted()) {
      return wrap("Tensor(<deleted>, shape=" + to_string(x.shape()) + ", dtype=" + std::string(dtype_name(x.dtype())) +
                  ", " + device);
    }
    // The value's own text names where an automatic array is now.
    const std::string text = repr(x.value());
    return wrap(x.is_automatic() ? text.substr(0, text.rfind("device='")) + device : text);
  });
}

/// As in NumPy, a scalar hashes as its number does, and an array has no hash.
Py_hash_t hash_of(PyObject* self) {
  return guarded<Py_hash_t>(-1, [&] {
    if (const std::optional<Scalar> number = host_number(self)) return PyObject_Hash(to_object(*number).ptr());
    if (!handle_in(self)->is_scalar()) return PyObject_HashNotImplemented(self);
    return PyObject_Hash(nb::handle(self).attr("item")().ptr());
  });
}

PyObject* refuse_construction(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "a tensor is made by a function such as tenure.asarray");
  return nullptr;
}

}  // namespace

void bind_tensor(nb::module_& module) {
  static std::array members = {
      PyMemberDef{"__weaklistoffset__", T_PYSSIZET, sizeof(PyObject), READONLY, nullptr},
      PyMemberDef{},
  };
  static std::string description =
      "An array on one device. Operations on it are recorded, and run fused when a value is read.";
  std::vector<PyType_Slot> slots = operator_slots();
  std::ranges::copy(item_slots(), std::back_inserter(slots));
  slots.insert(slots.end(), {
                                {Py_tp_doc, description.data()},
                                {Py_tp_getset, attributes.data()},
                                {Py_tp_members, members.data()},
                                slot(Py_tp_new, refuse_construction),
                                slot(Py_tp_dealloc, free_tensor),
                                slot(Py_nb_bool, to_bool),
                                slot(Py_nb_int, to_int),
                                slot(Py_nb_float, to_float),
                                slot(Py_nb_index, to_position),
                                slot(Py_tp_hash, hash_of),
                                slot(Py_tp_str, tensor_text),
                                slot(Py_tp_repr, to_representation),
                                {0, nullptr},
                            });
  PyType_Spec specification{"tenure.Tensor", sizeof(TensorObject), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  const nb::handle type = checked(PyType_FromSpec(&specification)).release();
  module.attr("Tensor") = type;
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  define_method(tensor_type, {"tolist", "", "The elements as nested lists of Python's numbers.", to_list});
}

}  // namespace tenure::python
