// The tensor's operators, as slots of its type: the interpreter calls them with no look-up.

#include <algorithm>
#include <array>

#include "bindings.hpp"
#include "buffer.hpp"
#include "numpy_hooks.hpp"
#include "tenure/dtype_info.hpp"
#include "values.hpp"

namespace tenure::python {
namespace {

using functions::Function;
using functions::Value;

/// A function's name as a template argument.
template <std::size_t Size>
struct Name {
  constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size]{};
};

template <Name FunctionName>
const Elementwise& function_named() {
  static const Elementwise function(functions::find_function(FunctionName.text).value());
  return function;
}

/// Nothing for what is no array, number or list, or has rules of its own: its reflected operator then gets a turn.
std::optional<Value> to_operand(nb::handle object, const Function& function, bool is_in_place = false) {
  if (may_be_array_subclass(object) &&
      nb::cast<bool>(call_python("tenure._subclasses", "decides_operator", object, wrap(function.name()), is_in_place)))
    return std::nullopt;
  std::optional<Value> value = try_to_value(object);
  const bool is_other = value && (value->is<functions::None>() || value->is<std::string>() || value->is<DType>() ||
                                  value->is<Slice>() || value->is<Ellipsis>());
  return is_other ? std::nullopt : value;
}

/// `target` is the tensor of an in-place operator, or None.
nb::object retry_in_numpy(const Function& function, nb::handle a, nb::handle b, nb::handle target) {
  return call_python("tenure._interop", "retry_operator", wrap(function.name()), a, b, target);
}

nb::object apply_by_table(const Function& function, nb::handle a, nb::handle b) {
  const std::optional<Value> left = to_operand(a, function);
  const std::optional<Value> right = to_operand(b, function);
  if (!left || !right) return nb::not_implemented();
  nb::object result = from_value(function.call(std::array{*left, *right}));
  if (watches_errors) check_errors(function.name(), nb::make_tuple(a, b), nb::dict(), result);
  return result;
}

PyObject* apply(const Elementwise& elementwise, nb::handle a, nb::handle b) {
  const auto attempt = [&] {
    nb::object result = elementwise.try_call(a, b);
    return result ? result : apply_by_table(elementwise.function, a, b);
  };
  return guarded(
      [&] { return with_retry(attempt, [&] { return retry_in_numpy(elementwise.function, a, b, Py_None); }); });
}

nb::object update(const Elementwise& elementwise, nb::handle self, nb::handle other) {
  const Function& function = elementwise.function;
  if (watches_errors) apply_by_table(function, self, other);
  const std::optional<Handle>& own = tensor_in(self)->handle;
  if (!own || own->is_scalar()) {
    if (nb::object result = elementwise.try_call(self, other)) return result;
  } else if (const Handle* given = held_handle(tensor_in(other));
             given != nullptr && own->update_at_once(elementwise.on_scalars, *given)) {
    return nb::borrow(self);
  } else if (is_plain_operand(other)) {
    place_call(detail::CallKind::Assigns, self, other, [&] { function.update_in_place(*own, plain_operand(other)); });
    return nb::borrow(self);
  }
  const std::optional<Value> operand = to_operand(other, function, true);
  if (!operand) return nb::not_implemented();
  const Handle result = function.call_in_place(*handle_in(self), *operand);
  return result.is(*handle_in(self)) ? nb::borrow(self) : wrap(result);
}

PyObject* apply_in_place(const Elementwise& elementwise, nb::handle self, nb::handle other) {
  return guarded([&] {
    return with_retry([&] { return update(elementwise, self, other); },
                      [&] { return retry_in_numpy(elementwise.function, self, other, self); });
  });
}

template <Name FunctionName>
PyObject* unary(PyObject* self) {
  return guarded([&] {
    const Elementwise& elementwise = function_named<FunctionName>();
    nb::object result = elementwise.try_call(self);
    return result ? result : from_value(elementwise.function.call(std::array{Value{*handle_in(self)}}));
  });
}

template <Name FunctionName>
PyObject* binary(PyObject* a, PyObject* b) {
  return apply(function_named<FunctionName>(), a, b);
}

template <Name FunctionName>
PyObject* in_place(PyObject* self, PyObject* other) {
  return apply_in_place(function_named<FunctionName>(), self, other);
}

template <PyObject* (*Power)(PyObject*, PyObject*)>
PyObject* without_modulus(PyObject* a, PyObject* b, PyObject* modulus) {
  return modulus == Py_None ? Power(a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject* multiply_matrices(PyObject* a, PyObject* b) {
  return guarded([&] {
    nb::object product = try_dot(a, b);
    return product ? product : nb::steal(binary<"matmul">(a, b));
  });
}

PyObject* divide_with_remainder(PyObject* a, PyObject* b) {
  return guarded([&]() -> nb::object {
    nb::object quotient = checked(binary<"floor_divide">(a, b));
    if (quotient.ptr() == Py_NotImplemented) return quotient;
    return nb::make_tuple(quotient, checked(binary<"remainder">(a, b)));
  });
}

/// Whether `count * items` repeats a sequence, as it does where the count is one of NumPy's integers.
bool is_repetition(PyObject* count, PyObject* items) {
  PyTypeObject* type = Py_TYPE(items);
  if (tensor_in(count) == nullptr || type == tensor_type || PyType_GetSlot(type, Py_sq_repeat) == nullptr ||
      PyType_GetSlot(type, Py_nb_multiply) != nullptr)
    return false;
  const Handle* x = handle_in(count);
  return x->is_scalar() && (kind_of(x->dtype()) == DTypeKind::Signed || kind_of(x->dtype()) == DTypeKind::Unsigned);
}

template <PyObject* (*Multiply)(PyObject*, PyObject*)>
PyObject* unless_repetition(PyObject* a, PyObject* b) {
  return is_repetition(a, b) || is_repetition(b, a) ? Py_NewRef(Py_NotImplemented) : Multiply(a, b);
}

/// Python's own answer for unrelated objects is one bool, which would pass for an index. NumPy's has one for each
/// element.
template <Name FunctionName>
PyObject* equality(PyObject* self, PyObject* other, int comparison) {
  return guarded([&]() -> nb::object {
    nb::object result = checked(binary<FunctionName>(self, other));
    if (result.ptr() != Py_NotImplemented) return result;
    const auto reflected = reinterpret_cast<richcmpfunc>(PyType_GetSlot(Py_TYPE(other), Py_tp_richcompare));
    if (reflected != nullptr) result = checked(reflected(other, self, comparison));
    if (result.ptr() != Py_NotImplemented) return result;
    return call_python("tenure._interop", "compare_with_unrelated", nb::handle(self), nb::handle(other),
                       comparison == Py_NE);
  });
}

PyObject* compare(PyObject* a, PyObject* b, int comparison) {
  switch (comparison) {
    case Py_LT: return binary<"less">(a, b);
    case Py_LE: return binary<"less_equal">(a, b);
    case Py_EQ: return equality<"equal">(a, b, comparison);
    case Py_NE: return equality<"not_equal">(a, b, comparison);
    case Py_GT: return binary<"greater">(a, b);
    default: return binary<"greater_equal">(a, b);
  }
}

template <Name FunctionName>
void add_operator(std::vector<PyType_Slot>& slots, int id, int in_place_id) {
  slots.push_back(slot(id, binary<FunctionName>));
  slots.push_back(slot(in_place_id, in_place<FunctionName>));
}

}  // namespace

std::vector<PyType_Slot> operator_slots() {
  std::vector<PyType_Slot> slots = {
      slot(Py_nb_negative, unary<"negative">),
      slot(Py_nb_positive, unary<"positive">),
      slot(Py_nb_absolute, unary<"abs">),
      slot(Py_nb_invert, unary<"bitwise_invert">),
      slot(Py_nb_multiply, unless_repetition<binary<"multiply">>),
      slot(Py_nb_inplace_multiply, unless_repetition<in_place<"multiply">>),
      slot(Py_nb_power, without_modulus<binary<"pow">>),
      slot(Py_nb_inplace_power, without_modulus<in_place<"pow">>),
      slot(Py_nb_matrix_multiply, multiply_matrices),
      slot(Py_nb_inplace_matrix_multiply, in_place<"matmul">),
      slot(Py_nb_divmod, divide_with_remainder),
      slot(Py_tp_richcompare, compare),
  };
  add_operator<"add">(slots, Py_nb_add, Py_nb_inplace_add);
  add_operator<"subtract">(slots, Py_nb_subtract, Py_nb_inplace_subtract);
  add_operator<"divide">(slots, Py_nb_true_divide, Py_nb_inplace_true_divide);
  add_operator<"floor_divide">(slots, Py_nb_floor_divide, Py_nb_inplace_floor_divide);
  add_operator<"remainder">(slots, Py_nb_remainder, Py_nb_inplace_remainder);
  add_operator<"bitwise_and">(slots, Py_nb_and, Py_nb_inplace_and);
  add_operator<"bitwise_or">(slots, Py_nb_or, Py_nb_inplace_or);
  add_operator<"bitwise_xor">(slots, Py_nb_xor, Py_nb_inplace_xor);
  add_operator<"bitwise_left_shift">(slots, Py_nb_lshift, Py_nb_inplace_lshift);
  add_operator<"bitwise_right_shift">(slots, Py_nb_rshift, Py_nb_inplace_rshift);
  return slots;
}

}  // namespace tenure::python
