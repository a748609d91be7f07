#include "frontend/placement/profile_store.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <sstream>

#include "base/format.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "tenure/version.hpp"

namespace tenure {
namespace {

/// The second number changes with what the figures mean.
std::string first_line() { return formatted("{} 2", version()); }

/// An entry has a line each for its version, the device, its description and its driver, then one for each figure.
const std::string section = "profiles-v1";

struct Figure {
  std::string_view name;
  double DeviceProfile::*value;
};

constexpr std::array<Figure, 10> figures = {{
    {"startup_seconds", &DeviceProfile::startup_seconds},
    {"compile_seconds", &DeviceProfile::compile_seconds},
    {"launch_seconds", &DeviceProfile::launch_seconds},
    {"upload_bytes_per_second", &DeviceProfile::upload_bytes_per_second},
    {"download_bytes_per_second", &DeviceProfile::download_bytes_per_second},
    {"bandwidth_bytes_per_second", &DeviceProfile::bandwidth_bytes_per_second},
    {"operations_per_second", &DeviceProfile::operations_per_second},
    {"matmul_startup_seconds", &DeviceProfile::matmul_startup_seconds},
    {"matmul_float32_flops", &DeviceProfile::matmul_float32_flops},
    {"matmul_float64_flops", &DeviceProfile::matmul_float64_flops},
}};

std::optional<DeviceProfile> parse(const std::string& entry) {
  std::istringstream lines(entry);
  DeviceProfile profile;
  std::string line;
  if (!std::getline(lines, line) || line != first_line()) return std::nullopt;
  for (std::string* text : {&profile.device, &profile.description, &profile.driver}) std::getline(lines, *text);
  for (const Figure& figure : figures) {
    if (!std::getline(lines, line) || !line.starts_with(formatted("{} ", figure.name))) return std::nullopt;
    double& value = profile.*figure.value;
    const auto parsed = std::from_chars(&line[figure.name.size() + 1], line.data() + line.size(), value);
    if (parsed.ec != std::errc() || !std::isfinite(value) || value < 0) return std::nullopt;
  }
  return profile;
}

}  // namespace

std::vector<std::pair<std::string_view, double>> DeviceProfile::items() const {
  std::vector<std::pair<std::string_view, double>> all;
  all.reserve(figures.size());
  for (const Figure& figure : figures) all.emplace_back(figure.name, this->*figure.value);
  return all;
}

namespace placement {

void store_profile(const DeviceProfile& profile) {
  const std::string identity = formatted("{}\n{}\n{}\n", profile.device, profile.description, profile.driver);
  std::string entry = formatted("{}\n{}", first_line(), identity);
  for (const auto& [name, value] : profile.items()) entry += formatted("{} {}\n", name, value);
  runtime::write_cache_entry(section, hash_bytes(identity).hex(), entry);
}

std::vector<DeviceProfile> stored_profiles() {
  std::vector<DeviceProfile> profiles;
  for (const std::string& name : runtime::list_cache_entries(section)) {
    const std::optional<std::string> entry = runtime::read_cache_entry(section, name);
    if (std::optional<DeviceProfile> profile = entry ? parse(*entry) : std::nullopt) profiles.push_back(*profile);
  }
  return profiles;
}

}  // namespace placement
}  // namespace tenure
