#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace tenure::dry_run {

/// The device for dry runs. Its memory is endless and does not exist, and it is given no work.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace tenure::dry_run
