#include "backends/kinds.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/pjrt/backend.hpp"
#include "backends/vulkan/backend.hpp"
#include "base/device_name.hpp"

namespace tenure::backends {
namespace {

constexpr auto all_kinds = std::to_array<BackendKind>({
    {.name = host_kind, .count_devices = [] { return 1; }, .make = [](int) { return cpu::make_backend(); }},
    {.name = "cuda", .count_devices = cuda::count_devices, .make = cuda::make_backend, .is_gpu = true},
    {.name = "vulkan",
     .count_devices = vulkan::count_devices,
     .make = [](int index) { return vulkan::make_backend(index, cuda::visible_uuids); },
     .is_gpu = true,
     .why_only_by_name = vulkan::why_only_by_name},
    {.name = "pjrt",
     .count_devices = pjrt::count_devices,
     .make = pjrt::make_backend,
     .has_plugins = true,
     .takes_graphs = true},
});
static_assert(std::ranges::equal(all_kinds, device_kinds, {}, &BackendKind::name));

}  // namespace

std::span<const BackendKind> backend_kinds() { return all_kinds; }

const BackendKind& backend_kind_of(const Device& device) {
  const auto* found = std::ranges::find(all_kinds, device.kind(), &BackendKind::name);
  return found == all_kinds.end() ? all_kinds.front() : *found;
}

}  // namespace tenure::backends
