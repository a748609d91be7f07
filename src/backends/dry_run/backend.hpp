#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace tenure::stand_in {

/// The device that jobs are rehearsed on. Its memory is endless and does not exist, and it is given no work.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace tenure::stand_in
