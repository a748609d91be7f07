#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace tenure::cpu {

/// The host's processor. LLVM is loaded when the first kernel is needed.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace tenure::cpu
