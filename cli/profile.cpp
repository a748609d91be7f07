#include <iomanip>
#include <sstream>

#include "commands.hpp"
#include "json.hpp"
#include "output.hpp"
#include "tenure/placement.hpp"

namespace tenure::cli {
namespace {

std::string to_text(const DeviceProfile& profile) {
  std::ostringstream text;
  text << profile.device << "  " << profile.description << "; " << profile.driver << '\n' << std::fixed;
  const auto line = [&](const char* name, double value, const char* unit) {
    text << "  " << std::left << std::setw(18) << name << std::right << std::setw(9) << std::setprecision(1) << value
         << ' ' << unit << '\n';
  };
  line("start-up", profile.startup_seconds * 1e3, "ms");
  line("compile", profile.compile_seconds * 1e3, "ms");
  line("launch", profile.launch_seconds * 1e6, "us");
  line("upload", profile.upload_bytes_per_second / 1e9, "GB/s");
  line("download", profile.download_bytes_per_second / 1e9, "GB/s");
  line("bandwidth", profile.bandwidth_bytes_per_second / 1e9, "GB/s");
  line("arithmetic", profile.operations_per_second / 1e9, "Gop/s");
  line("matmul start-up", profile.matmul_startup_seconds * 1e3, "ms");
  line("matmul, float32", profile.matmul_float32_flops / 1e9, "GFLOP/s");
  line("matmul, float64", profile.matmul_float64_flops / 1e9, "GFLOP/s");
  return text.str();
}

}  // namespace

Status run(const ProfileCommand& command) {
  std::vector<DeviceProfile> profiles;
  for (const Device& device : command.device ? std::vector{Device(*command.device)} : devices()) {
    profiles.push_back(profile(device));
    if (!command.json) print(to_text(profiles.back()));
  }
  if (command.json) print(to_json(profiles));
  return Status::Success;
}

}  // namespace tenure::cli
