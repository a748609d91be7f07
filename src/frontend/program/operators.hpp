#pragma once

#include <optional>
#include <string_view>

#include "frontend/program/value.hpp"

// A program's binary operators, slices and subscripts, applied to its values.

namespace tenure::program {

/// An operator between two operands.
struct Operator {
  std::string_view symbol;
  /// Higher binds tighter, as in Python.
  int precedence;
  /// The function that it stands for.
  std::string_view function;
};

inline constexpr int comparison_precedence = 1;
inline constexpr int power_precedence = 8;

/// Null if there is none.
const Operator* find_operator(std::string_view symbol);

/// Between lists, tuples, dtypes and strings the operator has Python's meaning: `x.shape + (1,)` is a longer tuple.
Value apply_operator(const Operator& op, const Value& a, const Value& b);
/// `a += b` and its kin. A tensor is written to and returned; anything else gives a new value.
Value apply_in_place(const Operator& op, const Value& a, const Value& b);

/// `start:stop:step`, each None if it is left out.
Slice make_slice(const Value& start, const Value& stop, const Value& step);

/// `container[index]`, for a tensor, a list or a tuple.
Value subscript(const Value& container, const Value& index);

}  // namespace tenure::program
