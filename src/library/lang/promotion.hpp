#pragma once

#include <span>

#include "tenure/lang/value.hpp"

namespace tenure::lang {

struct Promoted {
  DType dtype = bool_;
  /// Whether it is a float that no strong float went into.
  bool is_weak = false;
};

/// The dtype of an operation on these scalars. It is NumPy's, but an integer takes the dtype of a float that it meets,
/// and `uint64` with a signed integer is `uint64` if that is known not to be negative, and else a TypeError.
Promoted promote(std::string_view operation, std::span<const Value> scalars);

}  // namespace tenure::lang
