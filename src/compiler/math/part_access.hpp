#pragma once

#include <vector>

#include "compiler/trace/value.hpp"

namespace tenure::math {

/// A load or a store of consecutive elements of several parts, which are neighbours in memory, as accesses to runs of
/// those parts. `values` is empty for a load, and `mask` may be the literal `true`.
std::vector<trace::Value> access_run_of_parts(const ir::Instruction& access, const trace::Value& index,
                                            const std::vector<trace::Value>& values, const trace::Value& mask);

}  // namespace tenure::math
