// The tensor's items: reading, assigning and iterating, as slots of its type.

#include <array>
#include <limits>

#include "bindings.hpp"
#include "numpy_hooks.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/error.hpp"
#include "values.hpp"

namespace tenure::python {
namespace {

std::size_t entry_count(PyObject* index) {
  return PyTuple_CheckExact(index) ? static_cast<std::size_t>(Py_SIZE(index)) : 1;
}

PyObject* entry_at(PyObject* index, std::size_t position) {
  return PyTuple_CheckExact(index) ? tuple_item(index, static_cast<Py_ssize_t>(position)) : index;
}

bool to_integer(const HostScalar& scalar, std::int64_t& integer) {
  const Scalar number = scalar.number();
  const auto* own = std::get_if<std::int64_t>(&number.value());
  if (own != nullptr) integer = *own;
  return own != nullptr;
}

/// One of Python's or of NumPy's.
bool to_plain_integer(PyObject* object, std::int64_t& integer) {
  if (PySlice_Check(object)) return false;
  if (HostScalar scalar; !PyLong_CheckExact(object))
    return to_numpy_scalar(object, scalar) && to_integer(scalar, integer);
  int overflow = 0;
  integer = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

/// An index that is an integer for each axis.
class ElementIndex {
 public:
  explicit ElementIndex(PyObject* index) {
    const std::size_t count = entry_count(index);
    is_valid = count <= positions_.size();
    for (; is_valid && count_ < count; ++count_) is_valid = take(entry_at(index, count_), positions_[count_]);
  }

  std::span<const std::int64_t> positions() const { return {positions_.data(), count_}; }

  bool is_valid = false;
  /// Whether a host scalar is among the integers.
  bool is_computed = false;

 private:
  bool take(PyObject* entry, std::int64_t& position) {
    const TensorObject* tensor = tensor_in(entry);
    if (tensor == nullptr) return to_plain_integer(entry, position);
    is_computed = true;
    return !tensor->handle && to_integer(tensor->scalar, position);
  }

  std::array<std::int64_t, 6> positions_{};
  std::size_t count_ = 0;
};

bool to_plain_bound(PyObject* object, std::optional<std::int64_t>& bound) {
  if (TensorObject* tensor = tensor_in(object); tensor != nullptr && !tensor->handle) {
    tensor->scalar.note_read();
    return to_integer(tensor->scalar, bound.emplace());
  }
  return object == Py_None || to_plain_integer(object, bound.emplace());
}

/// The entries of an index of plain integers, slices, None and `...`; null for any other. They are valid until
/// this thread's next call.
const std::vector<Index>* plain_entries(PyObject* index) {
  thread_local std::vector<Index> own;
  std::vector<Index>& entries = own;
  entries.clear();
  for (std::size_t at = 0, count = entry_count(index); at < count; ++at) {
    PyObject* entry = entry_at(index, at);
    if (std::int64_t position = 0; to_plain_integer(entry, position)) {
      entries.emplace_back(position);
    } else if (PySlice_Check(entry)) {
      const SliceParts parts = slice_parts(entry);
      Slice range;
      std::optional<std::int64_t> step;
      if (!to_plain_bound(parts.start, range.start) || !to_plain_bound(parts.stop, range.stop) ||
          !to_plain_bound(parts.step, step) || step == std::numeric_limits<std::int64_t>::min())
        return nullptr;
      range.step = step.value_or(1);
      entries.emplace_back(range);
    } else if (entry == Py_None || entry == Py_Ellipsis) {
      entry == Py_None ? entries.emplace_back(newaxis) : entries.emplace_back(ellipsis);
    } else {
      return nullptr;
    }
  }
  return &entries;
}

/// The usual list in an index, of plain integers, as an array. A Value for each would take three times as long.
std::optional<functions::Value> to_integer_array(PyObject* list) {
  if (!PyList_CheckExact(list) || Py_SIZE(list) == 0) return std::nullopt;
  const auto positions = std::make_shared<std::vector<std::int64_t>>(Py_SIZE(list));
  for (std::size_t at = 0; at < positions->size(); ++at) {
    PyObject* item = list_item(list, static_cast<Py_ssize_t>(at));
    if (!PyLong_CheckExact(item) || !to_plain_integer(item, (*positions)[at])) return std::nullopt;
  }
  return functions::Value{std::make_shared<const functions::HostArray>(
      functions::HostArray{std::as_bytes(std::span(*positions)), int64, {std::ssize(*positions)}, positions})};
}

functions::Value to_index(nb::handle object) {
  if (std::optional<functions::Value> array = to_integer_array(object.ptr())) return std::move(*array);
  const auto attempt = [](nb::handle index) {
    try {
      return try_to_value(index);
    } catch (const TypeError&) {
      return std::optional<functions::Value>();
    }
  };
  if (std::optional<functions::Value> index = attempt(object)) return std::move(*index);
  // Another library's array, such as a column of a table.
  if (auto index = try_to_value(call_python("tenure._interop", "with_arrays", object))) return std::move(*index);
  throw IndexError("an object of type " + type_name_of(object) + " cannot be an index");
}

PyObject* get_item(PyObject* self, PyObject* index) {
  return guarded([&] {
    const Handle& x = *handle_in(self);
    HostScalar scalar;
    if (const ElementIndex element(index); element.is_valid && x.read_element(element.positions(), scalar)) {
      // Nothing remembers how the position came about.
      if (element.is_computed) scalar.forget_origin();
      return wrap(scalar);
    }
    if (const std::vector<Index>* entries = plain_entries(index))
      return place_result(self, {}, [&] { return wrap(x.index_by_scalars(*entries)); });
    return wrap(functions::get_item(x, to_index(index)));
  });
}

void assign_item(nb::handle self, PyObject* index, PyObject* value) {
  const Handle& x = to_handle(self, "tenure");
  HostScalar scalar;
  const TensorObject* tensor = tensor_in(value);
  if (const ElementIndex element(index); element.is_valid) {
    if (tensor != nullptr && tensor->handle && tensor->handle->is_scalar() && x.is_assigned_by_host())
      tensor->handle->evaluate_small_scalar();
    if (to_host_scalar(value, scalar) && x.write_element(element.positions(), scalar)) return;
  }
  const bool is_plain_float = PyFloat_CheckExact(value) && kind_of(x.dtype()) == DTypeKind::Float;
  const std::vector<Index>* entries = tensor != nullptr || is_plain_float ? plain_entries(index) : nullptr;
  if (entries == nullptr) return functions::set_item(x, to_index(index), to_value(value, "an assignment"));
  place_call(detail::CallKind::Assigns, self, value, [&] {
    if (is_plain_float) return x.set(*entries, float_value(value));
    tensor->handle ? x.set(*entries, *tensor->handle) : x.set(*entries, tensor->scalar.tensor());
  });
}

int set_item(PyObject* self, PyObject* index, PyObject* value) {
  return guarded(-1, [&] {
    if (value == nullptr) throw TypeError("a tensor's elements cannot be deleted");
    const auto attempt = [&] {
      assign_item(self, index, value);
      return nb::object();
    };
    with_retry(attempt, [&] {
      return call_python("tenure._interop", "retry_assignment", nb::handle(self), nb::handle(index), nb::handle(value));
    });
    return 0;
  });
}

PyObject* get_row(PyObject* self, Py_ssize_t position) {
  return guarded([&] {
    const Handle& x = *handle_in(self);
    const std::int64_t row = position;
    if (HostScalar scalar; x.read_element({&row, 1}, scalar)) return wrap(scalar);
    if (x.shape().empty() || row != x.shape()[0]) return place_result(self, {}, [&] { return wrap(x.index({row})); });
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

}  // namespace

void bind_items(nb::module_& module) {
  // An assignment that is not tried again.
  module.def(
      "_assign", [](nb::handle x, nb::handle index, nb::handle value) { assign_item(x, index.ptr(), value.ptr()); },
      nb::arg(), nb::arg().none(), nb::arg());
}

std::vector<PyType_Slot> item_slots() {
  return {slot(Py_mp_subscript, get_item), slot(Py_mp_ass_subscript, set_item), slot(Py_sq_item, get_row),
          slot(Py_sq_length, length), slot(Py_tp_iter, iterate)};
}

}  // namespace tenure::python
