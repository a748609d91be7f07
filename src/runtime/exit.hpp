#pragma once

namespace tenure::runtime {

/// Waits for the workers' jobs. Only the first call does, since a driver may be closed to them after it.
void drain_workers_at_exit();

}  // namespace tenure::runtime
