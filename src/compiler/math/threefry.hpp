#pragma once

#include "compiler/trace/value.hpp"

// The counter-based random number generator: takes a traced counter and key, and returns 64 random bits.

namespace tenure::math {

/// Threefry-2x32 with 20 rounds. In the counter, the key and the result, all `uint64`, word 0 is the low half.
tracing::Value threefry(const tracing::Value& counter, const tracing::Value& key);

}  // namespace tenure::math
