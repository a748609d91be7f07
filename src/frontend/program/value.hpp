#pragma once

#include <cstddef>

#include "base/error.hpp"
#include "frontend/functions/convert.hpp"
#include "frontend/program/limits.hpp"

// A program's values are those of the function table.

namespace tenure::program {

using functions::Integer;
using functions::None;
using functions::Number;
using functions::Sequence;
using functions::Value;

using functions::integer_to_value;
using functions::integer_value;
using functions::is_nonzero;
using functions::is_real;
using functions::real_value;

/// Python's truth test.
bool to_truth(const Value& value);

/// Throws ValueError if this many list entries are over `max_list_entries`.
void check_list_entries(std::size_t count);

}  // namespace tenure::program
