#define FMT_HEADER_ONLY
#include "base/format.hpp"

#include <fmt/format.h>

#include <array>

namespace tenure {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string format_bytes(double size_bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; size_bytes >= 1024 && unit + 1 < units.size(); ++unit) size_bytes /= 1024;
  return formatted("{:.{}f} {}", size_bytes, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace tenure
