#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "frontend/functions/entry.hpp"
#include "frontend/program/value.hpp"

// In a program, a function of only weak numbers gives a weak number: `x / sqrt(64)` keeps the dtype of `x`.

namespace tenure::program {

/// Computes the result on the host, if it can.
using WeakFunction = std::optional<Number> (*)(table::Args);

/// Null for a function that never gives a weak number.
WeakFunction find_weak_function(std::string_view name);

/// For a function that has a WeakFunction: whether this call gives a weak number. An elementwise function needs only
/// numbers; a reduction must take all of a number or of a list of them, as in `prod(x.shape)`.
bool is_weak_call(table::Args args, std::span<const Value> values);

}  // namespace tenure::program
