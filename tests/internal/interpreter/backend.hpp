#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace tenure::testing {

/// A back end that interprets lowered kernels for groups of items, so that they run where there is no GPU. It throws
/// DeviceError at what a GPU might let pass:
///   - an access outside its allocation or shared array, or a misaligned vector;
///   - a race on shared memory, or a read of shared memory that is not written;
///   - a barrier or subgroup exchange that only some items reach;
///   - an output element that one launch writes twice with different values, or that is read or downloaded though it
///   was never written;
///   - a kernel beyond the target's limits.
///
/// Each launch adds a line such as "3 x 256 x 4" to `launches`: the groups, their items, and the widest access.
std::unique_ptr<runtime::Backend> make_interpreter(const ir::Target& target, std::vector<std::string>& launches);

}  // namespace tenure::testing
