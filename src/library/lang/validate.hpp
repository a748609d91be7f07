#pragma once

#include <string>
#include <vector>

#include "library/lang/flow.hpp"
#include "runtime/context.hpp"

namespace tenure::lang {

/// Makes a traced kernel ready to be lowered. It throws if the device cannot run it, or if items that must meet at a
/// barrier or an exchange may not.
ir::Kernel validate(const std::string& title, const ir::Kernel& traced, const std::vector<Flow::FaultExit>& fault_exits,
                 const runtime::Context& context);

/// Throws ValueError if the device cannot have groups of this size.
void check_group_size(const std::string& title, std::int64_t size, const runtime::Context& context);

}  // namespace tenure::lang
