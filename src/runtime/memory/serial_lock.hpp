#pragma once

#include <optional>

#include "runtime/context.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

/// Makes threads take turns at filling a GPU that has a memory limit. A buffer that is being computed or copied cannot
/// be evicted, so two evaluations or copies at once could exceed a limit that each of them fits.
///
/// It is taken before the evaluation lock, and a thread may take it again while it holds it. Dry runs take turns too,
/// because they count their work in one place.
class SerialLock {
 public:
  explicit SerialLock(Context& context) {
    const bool takes_turns = context.spiller().limit_bytes() || !context.properties().holds_values;
    if (takes_turns && !InterruptibleLock::is_held(context.serial_mutex())) lock_.emplace(context.serial_mutex());
  }

 private:
  std::optional<InterruptibleLock> lock_;
};

}  // namespace tenure::runtime
