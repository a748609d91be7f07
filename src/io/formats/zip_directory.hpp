#pragma once

#include "io/formats/member.hpp"

// Takes a zip archive, and returns where its members are. Both functions throw BadContent.

namespace tenure::io {

/// The files of a zip archive, in the directory's order. No two overlap.
std::vector<ZipEntry> read_zip_directory(const InputFile& file);

/// Where an entry's bytes start, which only its local header tells.
std::uint64_t find_zip_data(const InputFile& file, const ZipEntry& entry);

}  // namespace tenure::io
