#pragma once

#include <memory>

#include "runtime/backend.hpp"

// The back end for dry runs, in which a job is planned and its work is counted, but nothing is executed.

namespace tenure::dry_run {

/// Its allocations always succeed and have no memory behind them, and it is never given work.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace tenure::dry_run
