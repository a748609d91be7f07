#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "runtime/routine.hpp"

// Queues the routines of compiler/schedules/linalg/routines.hpp with cuSOLVER, if that is installed.

namespace tenure::cuda {

struct CusolverApi;

/// Null if that version does not know the GPU. Throws DeviceError if it cannot be loaded.
std::shared_ptr<const CusolverApi> load_cusolver(const std::string& path, int architecture);

/// cuSOLVER on one stream. The stream's context must be current at every call, the destructor's too.
class Cusolver {
 public:
  static bool has_routine(std::string_view name);

  Cusolver(const CusolverApi& api, Driver::Handle stream);

  std::int64_t workspace_bytes(const runtime::RoutineCall& call) const;
  /// The last operand is the workspace.
  void run(const runtime::RoutineCall& call) const;

 private:
  const CusolverApi& api_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
