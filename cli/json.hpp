#pragma once

#include <string>
#include <vector>

#include "diff.hpp"
#include "info.hpp"
#include "tenure/device.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/placement.hpp"
#include "tenure/program.hpp"

namespace tenure::cli {

/// Prints the whole value, a tensor as nested arrays. NaN and the infinities, which JSON lacks, are the strings "NaN",
/// "Infinity" and "-Infinity".
void print_json(const ProgramValue& value);

std::string to_json(const std::vector<DeviceReport>& reports);
std::string to_json(const std::vector<DeviceProfile>& profiles);
std::string to_json(const std::vector<FileInfo>& files);
std::string to_json(const std::vector<Finding>& findings);
std::string to_json(const Stats& counters);

}  // namespace tenure::cli
