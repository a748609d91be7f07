#pragma once

#include <optional>
#include <string>

#include "tenure/io.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Why the format cannot hold the member's dtype, and what to do instead; or nothing if it can.
std::optional<std::string> why_not_held(FileFormat format, const DeferredTensor& member);

}  // namespace tenure
#pragma GCC visibility pop
