#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "base/error.hpp"
#include "tenure/device.hpp"

namespace tenure {

Device::Device(std::string_view name) {
  // Every kind that a name can have, whether or not this build has a back end for it.
  static constexpr std::array<std::string_view, 4> kinds = {"cpu", "cuda", "vulkan", "pjrt"};
  const std::size_t colon = name.find(':');
  const auto* kind = std::find(kinds.begin(), kinds.end(), name.substr(0, colon));
  bool valid = kind != kinds.end();
  if (valid && colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index_);
    valid = error == std::errc() && stop == end && index_ >= 0 && (index_ == 0 || *kind != "cpu");
  }
  if (!valid) fail<ValueError>("unknown device '{}': a device is 'cpu', 'cuda' or 'cuda:N'", name);
  kind_ = *kind;
}

std::string Device::name() const { return kind_ == "cpu" ? "cpu" : formatted("{}:{}", kind_, index_); }

std::ostream& operator<<(std::ostream& stream, const Device& device) { return stream << device.name(); }

}  // namespace tenure
