#pragma once

#include <cstddef>

#include "base/error.hpp"
#include "frontend/functions/convert.hpp"
#include "frontend/program/limits.hpp"

// A program's values are those of the function table.

namespace tenure::program {

using table::Integer;
using table::None;
using table::Number;
using table::Sequence;
using table::Value;

using table::integer_to_value;
using table::integer_value;
using table::is_nonzero;
using table::is_real;
using table::real_value;

/// Python's truth test.
bool to_truth(const Value& value);

/// Throws ValueError if this many list entries are over `max_list_entries`.
void check_list_entries(std::size_t count);

}  // namespace tenure::program
