#pragma once

#include <string>

namespace tenure::io {

/// The path of the one model in a folder, such as a snapshot from a model hub. Throws BadContent.
std::string find_model_in(const std::string& folder);

}  // namespace tenure::io
