#pragma once

#include <string>
#include <vector>

#include "library/lang/flow.hpp"
#include "runtime/context.hpp"

namespace tenure::lang {

/// Checks and simplifies a traced kernel, so that it is ready for lowering. It throws if the device cannot run it, or
/// if a barrier or a subgroup operation is in divergent control flow.
ir::Kernel validate(const std::string& title, const ir::Kernel& traced, const std::vector<Flow::FaultExit>& fault_exits,
                    const runtime::Context& context);

/// Throws ValueError if the device cannot have groups of this size.
void check_group_size(const std::string& title, std::int64_t size, const runtime::Context& context);

}  // namespace tenure::lang
