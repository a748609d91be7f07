#include "backends/cuda/routines.hpp"

#include "backends/cuda/toolkit.hpp"
#include "base/environment.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/schedules/linalg/routines.hpp"

namespace tenure::cuda {
namespace {

/// `load` gives null for a version that does not know the GPU.
template <class Api>
std::shared_ptr<const Api> find_library(std::string_view name, const char* variable, int driver_version,
                                        int architecture, std::shared_ptr<const Api> (*load)(const std::string&, int)) {
  if (!environment_switch(variable, true)) return nullptr;
  runtime::may_block();
  const runtime::DriverCall call;
  for (const std::string& candidate : toolkit_candidates(name, driver_version, architecture)) {
    try {
      if (std::shared_ptr<const Api> api = load(candidate, architecture)) return api;
    } catch (const DeviceError&) {
      // It is absent or incomplete. If all are, Tenure's own kernels run.
    }
  }
  return nullptr;
}

}  // namespace

const CublasApi* Libraries::cublas() {
  return cublas_
      .get([&] { return find_library("cublas", "TENURE_CUBLAS", driver_version_, architecture_, load_cublas); })
      .get();
}

const CusolverApi* Libraries::cusolver() {
  return cusolver_
      .get([&] { return find_library("cusolver", "TENURE_CUSOLVER", driver_version_, architecture_, load_cusolver); })
      .get();
}

bool Libraries::has_routine(std::string_view name) {
  if (Cusolver::has_routine(name)) return cusolver() != nullptr;
  return (name == schedules::Matmul::routine_name || name == schedules::linalg::routine::trsm) && cublas() != nullptr;
}

std::int64_t Routines::workspace_bytes(const runtime::RoutineCall& call) {
  if (!Cusolver::has_routine(call.name)) return 0;
  const std::lock_guard lock(mutex_);
  if (!cusolver_) cusolver_.emplace(*libraries_.cusolver(), nullptr);
  return cusolver_->workspace_bytes(call);
}

void Routines::run(const runtime::RoutineCall& call, Driver::Handle stream) {
  const std::lock_guard lock(mutex_);
  if (Cusolver::has_routine(call.name)) {
    if (!cusolver_) cusolver_.emplace(*libraries_.cusolver(), stream);
    return cusolver_->run(call);
  }
  if (!cublas_) cublas_.emplace(*libraries_.cublas(), stream);
  call.name == schedules::Matmul::routine_name ? cublas_->matmul(runtime::MatmulCall(call)) : cublas_->trsm(call);
}

}  // namespace tenure::cuda
