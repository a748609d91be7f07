#pragma once

#include "io/files/input_file.hpp"
#include "tenure/io.hpp"

// Files that the caller has opened, which may be pipes.

namespace tenure::io {

/// The next tensor file that the descriptor gives, as a regular file. Of a `.npy`, nothing more than its own bytes is
/// taken from a pipe. Throws FileError, or BadContent.
std::shared_ptr<const InputFile> receive_file(const OpenFile& source, const Progress& progress);

/// Writes all the bytes, or gives false and leaves the cause in `errno`.
bool write_all(int descriptor, std::span<const std::byte> bytes);

}  // namespace tenure::io
