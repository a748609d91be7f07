#include "values.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "buffer.hpp"
#include "numpy_hooks.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/error.hpp"

namespace tenure::python {
namespace {

using functions::Integer;
using functions::Number;
using functions::Sequence;
using functions::Value;

std::optional<std::int64_t> small_integer(nb::handle object) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return overflow == 0 ? std::optional<std::int64_t>(value) : std::nullopt;
}

Value integer_to_value(nb::handle object) {
  if (const auto small = small_integer(object)) return {Number(Integer{*small})};
  if (const auto high = small_integer(checked(PyNumber_Rshift(object.ptr(), nb::int_(64).ptr())))) {
    return {Number(Integer{*high} * (Integer{1} << 64) + PyLong_AsUnsignedLongLongMask(object.ptr()))};
  }
  const nb::object size = checked(PyNumber_Absolute(object.ptr()));
  const auto bytes =
      nb::cast<nb::bytes>(size.attr("to_bytes")(nb::cast<std::size_t>(size.attr("bit_length")()) / 8 + 1, "big"));
  double rounded = PyLong_AsDouble(size.ptr());
  if (rounded < 0) {
    PyErr_Clear();
    rounded = std::numeric_limits<double>::infinity();
  }
  return {functions::HugeInteger{size.equal(object) ? rounded : -rounded, {bytes.c_str(), bytes.size()}}};
}

std::optional<Value> number_to_value(nb::handle object) {
  if (PyBool_Check(object.ptr())) return Value{Number(object.ptr() == Py_True)};
  if (PyLong_Check(object.ptr())) return integer_to_value(object);
  if (PyFloat_Check(object.ptr())) return Value{Number(float_value(object.ptr()))};
  if (!PyComplex_Check(object.ptr())) return std::nullopt;
  return Value{Number(Scalar::Complex{PyComplex_RealAsDouble(object.ptr()), PyComplex_ImagAsDouble(object.ptr())})};
}

/// Python lets a slice's parts be any size.
std::optional<std::int64_t> slice_part(PyObject* part) {
  if (part == Py_None) return std::nullopt;
  const std::int64_t value = PyNumber_AsSsize_t(part, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -std::numeric_limits<std::int64_t>::max());
}

Value slice_to_value(nb::handle object) {
  const SliceParts parts = slice_parts(object.ptr());
  return {Slice{slice_part(parts.start), slice_part(parts.stop), slice_part(parts.step).value_or(1)}};
}

std::optional<Value> convert(nb::handle object, int depth);

Value sequence_to_value(nb::handle object, int depth) {
  // This also ends a list that holds itself.
  if (depth == Sequence::max_depth) {
    throw ValueError("lists are nested past the limit of " + std::to_string(Sequence::max_depth) + " levels");
  }
  if (depth > 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
  const bool is_tuple = PyTuple_Check(object.ptr());
  std::vector<Value> items;
  items.reserve(static_cast<std::size_t>(Py_SIZE(object.ptr())));
  // Converting an item can run code that changes the list.
  for (Py_ssize_t i = 0; i < Py_SIZE(object.ptr()); ++i) {
    const nb::object item = nb::borrow(is_tuple ? tuple_item(object.ptr(), i) : list_item(object.ptr(), i));
    std::optional<Value> value = convert(item, depth + 1);
    if (!value) throw TypeError("a list or tuple cannot hold an object of type " + type_name_of(item) + " here");
    items.push_back(std::move(*value));
  }
  return {Sequence(is_tuple ? Sequence::Kind::Tuple : Sequence::Kind::List, std::move(items))};
}

std::optional<Value> convert(nb::handle object, int depth) {
  if (const Handle* handle = handle_in(object)) return Value{*handle};
  if (object.is_none()) return Value{};
  if (PyUnicode_Check(object.ptr())) return Value{std::string(text_of(object))};
  // Before the numbers: NumPy's float64 is a float, but it is not weak.
  if (PyObject_CheckBuffer(object.ptr()) != 0) return Value{to_host_array(object)};
  if (PyTuple_Check(object.ptr()) || PyList_Check(object.ptr())) return sequence_to_value(object, depth);
  if (PySlice_Check(object.ptr())) return slice_to_value(object);
  if (std::optional<Value> number = number_to_value(object)) return number;
  if (object.ptr() == Py_Ellipsis) return Value{ellipsis};
  if (nb::isinstance<DTypeObject>(object)) return Value{nb::cast<DTypeObject>(object).dtype};
  if (nb::isinstance<Device>(object)) return Value{nb::cast<Device>(object).name()};
  const nb::object simpler = call_python("tenure._interop", "simplify", object);
  return simpler.is_none() ? std::nullopt : convert(simpler, depth);
}

nb::object from_sequence(const Sequence& sequence) {
  nb::list items;
  for (const Value& item : sequence.items()) items.append(from_value(item));
  if (const functions::Record* record = sequence.record()) {
    return call_python("tenure._records", std::string(record->name).c_str(), *items);
  }
  return sequence.kind() == Sequence::Kind::List ? nb::object(items) : nb::tuple(items);
}

/// An elementwise result. Either operand may be null.
nb::object wrap_result(Tensor&& result, const TensorObject* a, const TensorObject* b) {
  return wrap(Handle::like(std::move(result), std::array{held_handle(a), held_handle(b)}));
}

/// NumPy's types of real scalars are static, and known by their names. Nothing for any other type.
std::optional<DType> dtype_of_numpy_scalars(PyTypeObject* type) {
  // Static types are few, and are never freed.
  static std::vector<std::pair<PyTypeObject*, std::optional<DType>>> known;
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) != 0) return std::nullopt;
  for (const auto& [known_type, dtype] : known) {
    if (known_type == type) return dtype;
  }
  constexpr std::string_view prefix = "numpy.";
  const std::string name = name_of_type(type);
  std::optional<DType> dtype = name.starts_with(prefix) ? dtype_from_name(name.substr(prefix.size())) : std::nullopt;
  if (dtype && kind_of(*dtype) == DTypeKind::Complex) dtype.reset();
  known.emplace_back(type, dtype);
  return dtype;
}

}  // namespace

std::optional<Value> try_to_value(nb::handle object) { return convert(object, 0); }

Value to_value(nb::handle object, std::string_view function) {
  if (std::optional<Value> value = try_to_value(object)) return std::move(*value);
  throw TypeError(std::string(function) + " cannot take an object of type " + type_name_of(object));
}

nb::object from_value(const Value& value) {
  if (const auto* handle = value.get<Handle>()) return wrap(*handle);
  if (value.is<functions::None>()) return nb::none();
  if (const auto* number = value.get<Number>()) return from_number(*number);
  if (const auto* dtype = value.get<DType>()) return wrap(*dtype);
  if (const auto* sequence = value.get<Sequence>()) return from_sequence(*sequence);
  throw InternalError("internal error: a function gave a value that Python has no object for");
}

nb::object from_number(const Number& number) {
  if (const auto* real = std::get_if<double>(&number)) return nb::float_(*real);
  if (const auto* truth = std::get_if<bool>(&number)) return nb::bool_(*truth);
  if (const auto* parts = std::get_if<Scalar::Complex>(&number)) {
    return checked(PyComplex_FromDoubles(parts->real, parts->imag));
  }
  const Integer integer = std::get<Integer>(number);
  return integer < 0 ? nb::int_(static_cast<std::int64_t>(integer)) : nb::int_(static_cast<std::uint64_t>(integer));
}

bool to_numpy_scalar(nb::handle object, HostScalar& scalar) {
  const std::optional<DType> dtype = dtype_of_numpy_scalars(Py_TYPE(object.ptr()));
  if (!dtype) return false;
  scalar = {.dtype = *dtype};
  Py_buffer view;
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  std::memcpy(&scalar.bits, view.buf, itemsize(scalar.dtype));
  PyBuffer_Release(&view);
  return true;
}

bool is_plain_operand(nb::handle object) {
  return tensor_in(object) != nullptr || PyFloat_CheckExact(object.ptr()) || PyBool_Check(object.ptr()) ||
         (PyLong_CheckExact(object.ptr()) && small_integer(object));
}

Operand plain_operand(nb::handle object) {
  if (const TensorObject* tensor = tensor_in(object))
    return tensor->handle ? tensor->handle->operand() : Operand(tensor->scalar.tensor());
  if (PyFloat_CheckExact(object.ptr())) return float_value(object.ptr());
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  return small_integer(object).value();
}

bool to_host_scalar(nb::handle object, HostScalar& scalar) {
  if (const TensorObject* tensor = tensor_in(object)) {
    if (tensor->handle) return tensor->handle->shape().empty() && tensor->handle->read_element({}, scalar);
    scalar = tensor->scalar;
  } else if (PyFloat_CheckExact(object.ptr())) {
    scalar = HostScalar::weak(float_value(object.ptr()));
  } else if (PyBool_Check(object.ptr())) {
    scalar = HostScalar::weak(object.ptr() == Py_True);
  } else if (PyLong_CheckExact(object.ptr())) {
    const std::optional<std::int64_t> integer = small_integer(object);
    if (!integer) return false;
    scalar = HostScalar::weak(*integer);
  } else {
    return to_numpy_scalar(object, scalar);
  }
  return true;
}

nb::object try_dot(nb::handle a, nb::handle b) {
  const Handle* left = held_handle(tensor_in(a));
  const Handle* right = held_handle(tensor_in(b));
  HostScalar result;
  return left != nullptr && right != nullptr && !watches_errors && left->dot_at_once(*right, result) ? wrap(result)
                                                                                                     : nb::object();
}

nb::object Elementwise::try_call(nb::handle x) const {
  const TensorObject* tensor = tensor_in(x);
  if (tensor == nullptr || function.unary() == nullptr || watches_errors) return {};
  HostScalar operand;
  HostScalar result;
  if (to_host_scalar(x, operand) && on_scalars.apply(operand, HostScalar::weak(false), result)) return wrap(result);
  return place_result(x, {}, [&] { return wrap_result(function.unary()(value_of(*tensor)), tensor, nullptr); });
}

nb::object Elementwise::try_call(nb::handle a, nb::handle b) const {
  const functions::Function::Binary apply = function.binary();
  const TensorObject* left = tensor_in(a);
  const TensorObject* right = tensor_in(b);
  if (apply == nullptr || (left == nullptr && right == nullptr) || watches_errors) return {};
  // As in `a[i, j] -= a[i, :j] @ a[:j, j]`: nothing is gained by recording the rest of the statement.
  if (left != nullptr && right != nullptr && left->handle.has_value() != right->handle.has_value() &&
      (left->handle ? right : left)->scalar.is_assigned)
    (left->handle ? left : right)->handle->evaluate_small_scalar();
  HostScalar first;
  HostScalar second;
  HostScalar result;
  if (to_host_scalar(a, first) && to_host_scalar(b, second) && on_scalars.apply(first, second, result))
    return wrap(result);
  if (is_plain_operand(a) && is_plain_operand(b))
    return place_result(a, b, [&] { return wrap_result(apply(plain_operand(a), plain_operand(b)), left, right); });
  if (!to_numpy_scalar(left != nullptr ? b : a, first)) return {};
  return place_result(a, b, [&] {
    const Tensor x = value_of(left != nullptr ? *left : *right);
    const Tensor number = first.tensor_beside(x);
    return wrap_result(left != nullptr ? apply(x, number) : apply(number, x), left, right);
  });
}

}  // namespace tenure::python
