#include "runtime/backend.hpp"

#include "compiler/schedules/probe.hpp"

namespace tenure::runtime {

std::string Backend::sample_source() { return emit(schedules::halving_kernel(properties().target)); }

}  // namespace tenure::runtime
