#pragma once

#include "base/vendor_library.hpp"

// Takes the name of a CUDA toolkit library, and finds and loads a version that suits the driver.

namespace tenure::cuda {

/// The paths at which to look for a toolkit library such as "libnvrtc": NVIDIA's wheels, the loader's paths, then the
/// toolkit's usual folders. Versions that are newer than the driver are left out, because it could not run their code.
std::vector<std::string> toolkit_candidates(std::string_view library);

/// Throws a DeviceError that says what to install.
VendorLibrary load_toolkit_library(std::string_view title, std::string_view library);

}  // namespace tenure::cuda
