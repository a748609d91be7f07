#pragma once

#include <optional>
#include <span>

#include "frontend/functions/entry.hpp"
#include "frontend/program/value.hpp"

// In a program, a function of only weak numbers gives a weak number: `x / sqrt(64)` keeps the dtype of `x`.

namespace tenure::program {

/// Whether this call gives a weak number. An elementwise function needs only numbers; a reduction must take all of a
/// number or of a list of them, as in `prod(x.shape)`.
bool is_weak_call(const functions::Entry& function, const functions::Arguments& arguments,
                  std::span<const Value> values);

/// The result of such a call, if the host has code for it.
std::optional<Number> compute_on_host(const functions::Entry& function, const functions::Arguments& arguments);

}  // namespace tenure::program
