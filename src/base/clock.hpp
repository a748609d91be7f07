#pragma once

#include <chrono>

namespace tenure {

/// The host's steady clock.
inline double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tenure
