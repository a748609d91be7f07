#pragma once

#include <span>

#include "tenure/lang/value.hpp"

// Takes the operands of an operation in a user's kernel, and returns the dtype that it computes in.

namespace tenure::lang {

struct Promoted {
  DType dtype = bool_;
  /// Whether the result is a weak float: no operand was a float with a dtype of its own.
  bool is_weak = false;
};

/// The dtype of an operation on these scalars. It follows NumPy, with two exceptions. An integer combined with a float
/// takes the float's dtype. `uint64` with a signed integer gives `uint64` if the signed one is known not to be
/// negative, and is otherwise a TypeError.
Promoted promote(std::string_view operation, std::span<const Value> scalars);

}  // namespace tenure::lang
