#pragma once

#include "compiler/trace/value.hpp"

// Division of traced integers of one dtype. It is cheap where their ranges allow, and gives 0 for a divisor of 0.

namespace tenure::lang {

tracing::Value floor_quotient(const tracing::Value& a, const tracing::Value& b);
tracing::Value floor_remainder(const tracing::Value& a, const tracing::Value& b);
tracing::Value truncated_quotient(const tracing::Value& a, const tracing::Value& b);
tracing::Value truncated_remainder(const tracing::Value& a, const tracing::Value& b);

}  // namespace tenure::lang
