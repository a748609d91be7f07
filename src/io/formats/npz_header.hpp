#pragma once

#include "io/formats/member.hpp"

// A `.npz` file is a zip archive of `.npy` files. All throw BadContent.

namespace tenure::io {

Listing list_npz(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries);
/// Reads the entry's own headers.
Payload find_npz_payload(const InputFile& file, const ZipEntry& entry);

}  // namespace tenure::io
