#pragma once

#include <optional>

#include "objects.hpp"
#include "tenure/detail/function_table.hpp"

// Between Python's objects and the function table's values.

namespace tenure::python {

/// Nothing for an object of a type that no function takes.
std::optional<functions::Value> try_to_value(nb::handle object);
/// The same, but such an object is a TypeError.
functions::Value to_value(nb::handle object, std::string_view function);

nb::object from_value(const functions::Value& value);
nb::object from_number(const functions::Number& number);

/// These take only the commonest operands, and so are a short cut past `to_value`: a float, a bool, a small integer,
/// and a tensor. For a host scalar, the tensor must have rank 0 and its value must be at hand.
bool is_plain_operand(nb::handle object);
Operand plain_operand(nb::handle object);
bool to_host_scalar(nb::handle object, HostScalar& scalar);
/// One of NumPy's real scalars, which `to_host_scalar` takes too. It is a constant, and is not weak.
bool to_numpy_scalar(nb::handle object, HostScalar& scalar);

/// An elementwise function of the table, with the short cuts for plain operands. It lives as long as the process.
class Elementwise {
 public:
  explicit Elementwise(const functions::Function& function)
      : function(function), on_scalars(function.unary(), function.binary()) {}

  /// Null unless the operands are plain, and one is a tensor.
  nb::object try_call(nb::handle x) const;
  nb::object try_call(nb::handle a, nb::handle b) const;

  const functions::Function function;
  const ScalarFunction on_scalars;
};

/// The product of two short vectors as a host scalar, or null.
nb::object try_dot(nb::handle a, nb::handle b);

}  // namespace tenure::python
