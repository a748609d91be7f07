#include "runtime/backend.hpp"

#include "compiler/schedules/probe.hpp"

namespace tenure::runtime {

void Backend::compile_sample() { compile(emit(schedules::halving_kernel(properties().target))); }

}  // namespace tenure::runtime
