#include "library/core/tensor_nodes.hpp"

#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "base/error.hpp"
#include "library/core/placing.hpp"

namespace tenure::core {

void fail_deleted() { fail<ValueError>("the tensor has been deleted"); }
void fail_without_value() {
  fail<ValueError>("the tensor has no value: it was default-constructed, and never assigned");
}

runtime::Context& context_for(const std::optional<Device>& device) {
  const Device chosen = device ? *device : default_device();
  if (chosen.kind() == automatic_kind && Placing::current != nullptr) return Placing::current->context();
  return backends::context_of(chosen);
}

void check_can_lend(std::string_view operation, runtime::Context& context, MemorySpace space) {
  context.backend().check_can_lend(operation, context.device(), space);
}

void check_same_device(std::string_view operation, const Tensor& a, const Tensor& b) {
  if (&node_of(a)->context == &node_of(b)->context) return;
  fail<DeviceError>("{}: the operands are on different devices: {} and {}; move one with to_device", operation,
                    a.device().name(), b.device().name());
}

}  // namespace tenure::core
