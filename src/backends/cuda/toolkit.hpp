#pragma once

#include <string>
#include <string_view>
#include <vector>

// Takes the name of one of CUDA's optional libraries, and lists the places where a usable version may be.

namespace tenure::cuda {

/// The paths at which to look for a library such as "cublas": NVIDIA's wheels, the loader's paths, then the toolkit's
/// usual folders. Versions that are newer than the driver, or that have dropped the GPU, are left out.
std::vector<std::string> toolkit_candidates(std::string_view library, int driver_version, int architecture);

}  // namespace tenure::cuda
