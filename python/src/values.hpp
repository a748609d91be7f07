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

/// The short cut for the commonest calls: null unless one operand is a tensor, and the other a tensor, a float or a
/// small integer.
nb::object try_binary(functions::Function::Binary apply, nb::handle a, nb::handle b);

}  // namespace tenure::python
