#pragma once

#include <optional>
#include <vector>

#include "tenure/placement.hpp"

// Stores device profiles in the disk cache, and reads them back.

namespace tenure::placement {

/// Throws FileError.
void store_profile(const DeviceProfile& profile);
/// Those that this version of Tenure stored, the latest first. Several machines may share the folder, so one name may
/// have several.
std::vector<DeviceProfile> stored_profiles();

}  // namespace tenure::placement
