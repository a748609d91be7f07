#pragma once

#include "compiler/trace/value.hpp"

// Division of traced integers of one dtype. It is cheap where their ranges allow, and gives 0 for a divisor of 0.

namespace tenure::lang {

dsl::Value floor_quotient(const dsl::Value& a, const dsl::Value& b);
dsl::Value floor_remainder(const dsl::Value& a, const dsl::Value& b);
dsl::Value truncated_quotient(const dsl::Value& a, const dsl::Value& b);
dsl::Value truncated_remainder(const dsl::Value& a, const dsl::Value& b);

}  // namespace tenure::lang
