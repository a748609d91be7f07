// The tensor's type: its attributes, items and conversions.

#include <array>
#include <numeric>

#include "bindings.hpp"
#include "builtins.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/field.hpp"
#include "tenure/print.hpp"
#include "values.hpp"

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

nb::object shape_of(const Handle& x) { return wrap(x.shape()); }
nb::object dtype_attribute(const Handle& x) { return wrap(x.dtype()); }
nb::object device_of(const Handle& x) { return nb::cast(x.device()); }
nb::object space_of(const Handle& x) { return wrap(memory_space_name(x.value().memory_space())); }
nb::object rank_of(const Handle& x) { return nb::int_(x.shape().size()); }
nb::object count_of(const Handle& x) { return nb::int_(size_of(x)); }
nb::object itemsize_of(const Handle& x) { return nb::int_(itemsize(x.dtype())); }
nb::object nbytes_of(const Handle& x) { return nb::int_(static_cast<std::size_t>(size_of(x)) * itemsize(x.dtype())); }
nb::object transposed(const Handle& x) { return wrap(apply("permute_dims", x)); }
nb::object matrices_transposed(const Handle& x) { return wrap(apply("matrix_transpose", x)); }
nb::object real_part(const Handle& x) { return wrap(apply("real", x)); }
nb::object imaginary_part(const Handle& x) { return wrap(apply("imag", x)); }

std::array attributes = {
    attribute<shape_of>("shape", "The extent of each axis."),
    attribute<dtype_attribute>("dtype", "The type of the elements."),
    attribute<device_of>("device", "Where the elements are."),
    attribute<space_of>("memory_space", "Which of the device's memories: 'device', 'pinned_host' or 'host'."),
    attribute<rank_of>("ndim", "The number of axes."),
    attribute<count_of>("size", "The number of elements."),
    attribute<itemsize_of>("itemsize", "The bytes in one element."),
    attribute<nbytes_of>("nbytes", "The bytes that the elements take when they are packed."),
    attribute<transposed>("T", "A view with the axes reversed."),
    attribute<matrices_transposed>("mT", "A view with the last two axes swapped."),
    attribute<real_part>("real", "The real parts. Those of a complex tensor are a read-only copy."),
    attribute<imaginary_part>("imag", "The imaginary parts, as a read-only copy."),
    PyGetSetDef{},
};

// Items

Value to_index(nb::handle object) {
  if (std::optional<Value> index = try_to_value(object)) return std::move(*index);
  throw IndexError("an object of type " + type_name_of(object) + " cannot be an index");
}

PyObject* get_item(PyObject* self, PyObject* index) {
  return guarded([&] { return wrap(functions::get_item(*handle_in(self), to_index(index))); });
}

int set_item(PyObject* self, PyObject* index, PyObject* value) {
  return guarded(-1, [&] {
    if (value == nullptr) throw TypeError("a tensor's elements cannot be deleted");
    functions::set_item(*handle_in(self), to_index(index), to_value(value, "an assignment"));
    return 0;
  });
}

PyObject* get_row(PyObject* self, Py_ssize_t position) {
  return guarded([&] {
    const Shape& shape = handle_in(self)->shape();
    if (shape.empty() || position != shape[0]) return wrap(handle_in(self)->index({position}));
    // Every iteration ends here, and a C++ exception takes longer than several operations.
    PyErr_Format(PyExc_IndexError, "index: %zd is out of range for axis 0", position);
    return nb::object();
  });
}

Py_ssize_t length(PyObject* self) {
  return guarded<Py_ssize_t>(-1, [&] {
    const Shape& shape = handle_in(self)->shape();
    if (shape.empty()) throw TypeError("a tensor of rank 0 has no length, and cannot be iterated over");
    return shape[0];
  });
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

// Conversions

Number only_element(PyObject* self, const std::string& target) {
  const Handle& x = *handle_in(self);
  if (size_of(x) != 1) {
    throw TypeError("only a tensor of one element can become " + target + ", not one of shape " + to_string(x.shape()));
  }
  return functions::read_numbers(x.value())[0];
}

nb::object real_element(PyObject* self, const std::string& target) {
  if (kind_of(handle_in(self)->dtype()) == DTypeKind::Complex) {
    throw TypeError("a complex tensor cannot become " + target);
  }
  return from_number(only_element(self, target));
}

int to_bool(PyObject* self) {
  return guarded(-1, [&] {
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
    const Handle& x = *handle_in(self);
    const DTypeKind kind = kind_of(x.dtype());
    if (!x.shape().empty() || (kind != DTypeKind::Signed && kind != DTypeKind::Unsigned)) {
      throw TypeError("only an integer tensor of rank 0 can stand for an integer");
    }
    return real_element(self, "an int");
  });
}

nb::object nested_lists(std::span<const Number>& rest, std::span<const std::int64_t> shape) {
  if (shape.empty()) return from_number(std::exchange(rest, rest.subspan(1))[0]);
  nb::object list = checked(PyList_New(shape[0]));
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    PyList_SET_ITEM(list.ptr(), i, nested_lists(rest, shape.subspan(1)).release().ptr());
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
    if (!x.is_deleted()) return wrap(repr(x.value()));
    return wrap("Tensor(<deleted>, shape=" + to_string(x.shape()) + ", dtype=" + std::string(dtype_name(x.dtype())) +
                ", device='" + x.device().name() + "')");
  });
}

PyObject* refuse_construction(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "a tensor is made by a function such as tenure.asarray");
  return nullptr;
}

}  // namespace

void bind_tensor(nb::module_& module) {
  std::vector<PyType_Slot> slots = operator_slots();
  slots.insert(slots.end(), {
                                {Py_tp_getset, attributes.data()},
                                slot(Py_tp_new, refuse_construction),
                                slot(Py_mp_subscript, get_item),
                                slot(Py_mp_ass_subscript, set_item),
                                slot(Py_sq_item, get_row),
                                slot(Py_sq_length, length),
                                slot(Py_tp_iter, iterate),
                                slot(Py_nb_bool, to_bool),
                                slot(Py_nb_int, to_int),
                                slot(Py_nb_float, to_float),
                                slot(Py_nb_index, to_position),
                                slot(Py_tp_str, tensor_text),
                                slot(Py_tp_repr, to_representation),
                                {0, nullptr},
                            });
  const nb::class_<TensorObject> type(
      module, "Tensor", nb::is_final(), nb::is_weak_referenceable(), nb::type_slots(slots.data()),
      "An array on one device. Operations on it are recorded, and run fused when a value is read.");
  type.attr("__module__") = "tenure";
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  define_method(tensor_type, {"tolist", "", "The elements as nested lists of Python's numbers.", to_list});
}

}  // namespace tenure::python
