#pragma once

#include "arguments.hpp"

namespace tenure::cli {

/// Each throws on failure.
void run(const EvalCommand& command);
void run(const DevicesCommand& command);
void run(const ProfileCommand& command);

}  // namespace tenure::cli
