#pragma once

#include <vector>

#include "compiler/trace/value.hpp"

// Takes a vector access to complex numbers or field extensions, and traces accesses to their real or integer parts.

namespace tenure::math {

/// Traces a load or store of consecutive multi-part elements (complex numbers or field extensions), whose parts are
/// interleaved in memory, as contiguous vector accesses and shuffles. There is one value for each part. `values` is
/// empty for a load, and `mask` may be the literal `true`.
std::vector<tracing::Value> access_run_of_parts(const ir::Instruction& access, const tracing::Value& index,
                                                const std::vector<tracing::Value>& values, const tracing::Value& mask);

}  // namespace tenure::math
