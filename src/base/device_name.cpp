#include "base/device_name.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "tenure/device.hpp"

namespace tenure {
namespace {

constexpr std::array<std::string_view, 3> space_names = {"device", "pinned_host", "host"};

bool is_numbered(std::string_view kind) { return kind != host_kind && kind != dry_run_kind && kind != automatic_kind; }

/// Whether the system has the driver of a GPU, or the user has named one. It starts nothing.
bool may_have_gpu() {
  static const bool answer = [] {
    const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
    return environment_variable("TENURE_AUTO_GPU") ||
           std::ranges::any_of(std::array{"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dri", "/dev/dxg"}, exists);
  }();
  return answer;
}

[[noreturn]] void reject_device_name(std::string_view name) {
  std::string forms;
  for (const std::string_view kind : device_kinds) {
    if (!forms.empty()) forms += ", ";
    forms += formatted("'{}{}'", kind, is_numbered(kind) ? "[:N]" : "");
  }
  fail<ValueError>("unknown device '{}': a device is {} or '{}'", name, forms, automatic_kind);
}

}  // namespace

Device::Device(std::string_view name) {
  if (name == automatic_kind) {
    kind_ = may_have_gpu() ? automatic_kind : host_kind;
    return;
  }
  const std::size_t colon = name.find(':');
  const std::string_view kind = name.substr(0, colon);
  const auto* known = std::ranges::find(device_kinds, kind);
  if (known == device_kinds.end() && kind != dry_run_kind) reject_device_name(name);
  kind_ = known == device_kinds.end() ? dry_run_kind : *known;
  if (colon == std::string_view::npos) return;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index_);
  if (error != std::errc() || stop != end || index_ < 0 || (index_ > 0 && !is_numbered(kind))) reject_device_name(name);
}

std::string Device::name() const { return is_numbered(kind_) ? formatted("{}:{}", kind_, index_) : std::string(kind_); }

std::ostream& operator<<(std::ostream& stream, const Device& device) { return stream << device.name(); }

std::string_view memory_space_name(MemorySpace space) { return space_names.at(static_cast<std::size_t>(space)); }

MemorySpace memory_space_from_name(std::string_view name) {
  const auto* found = std::ranges::find(space_names, name);
  if (found == space_names.end())
    fail<ValueError>("unknown memory space '{}': the spaces are {}", name, joined(space_names));
  return static_cast<MemorySpace>(found - space_names.begin());
}

}  // namespace tenure
