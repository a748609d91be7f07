#pragma once

#include "compiler/trace/value.hpp"

// Division of traced integers of one dtype. It is cheap where their ranges allow, and gives 0 for a divisor of 0.

namespace tenure::lang {

trace::Value floor_quotient(const trace::Value& a, const trace::Value& b);
trace::Value floor_remainder(const trace::Value& a, const trace::Value& b);
trace::Value truncated_quotient(const trace::Value& a, const trace::Value& b);
trace::Value truncated_remainder(const trace::Value& a, const trace::Value& b);

}  // namespace tenure::lang
