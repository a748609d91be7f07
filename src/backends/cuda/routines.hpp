#pragma once

#include <mutex>
#include <optional>

#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cusolver.hpp"
#include "runtime/threads/once.hpp"

// Takes the name of a routine, and hands it to whichever of NVIDIA's optional libraries has it.

namespace tenure::cuda {

/// The libraries that suit a driver and a GPU. Each is looked for once, at its first use, since loading it takes over
/// 100 ms. Thread-safe.
class Libraries {
 public:
  Libraries(int driver_version, int architecture) : driver_version_(driver_version), architecture_(architecture) {}

  bool has_routine(std::string_view name);
  /// Null if none can be loaded.
  const CublasApi* cublas();
  const CusolverApi* cusolver();

 private:
  int driver_version_;
  int architecture_;
  runtime::Once<std::shared_ptr<const CublasApi>> cublas_;
  runtime::Once<std::shared_ptr<const CusolverApi>> cusolver_;
};

/// The libraries' handles for one stream, made at their first use. The context must be current at every call.
class Routines {
 public:
  explicit Routines(Libraries& libraries) : libraries_(libraries) {}

  std::int64_t workspace_bytes(const runtime::RoutineCall& call);
  void run(const runtime::RoutineCall& call, Driver::Handle stream);

 private:
  Libraries& libraries_;
  std::mutex mutex_;
  std::optional<Cublas> cublas_;
  std::optional<Cusolver> cusolver_;
};

}  // namespace tenure::cuda
