#pragma once

#include "io/formats/member.hpp"

// A `.npy` file is one array; or, if its dtype is structured, an archive of its fields.

namespace tenure::io {

/// Throws BadContent.
Listing list_npy(const std::shared_ptr<const InputFile>& file);

}  // namespace tenure::io
