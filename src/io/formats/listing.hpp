#pragma once

#include "io/formats/member.hpp"
#include "tenure/file_format.hpp"

// The table of formats, and the way from a path or an open file to its members, by the headers alone.

namespace tenure::io {

/// How much of a file's start tells its format. An HDF5 file may begin with a block of its user's.
inline constexpr std::size_t recognized_bytes = 8192 + 8;

/// Throws BadContent, which says what the file seems to be instead, unless it starts as one of the formats does.
void check_recognized(std::string_view start);

/// By the content. Both throw FileError, or BadContent.
Listing list_file(const std::shared_ptr<const InputFile>& file);
/// A folder is a Zarr store, or stands for the one model in it.
Listing list_path(const std::string& path);

/// Reads what is still needed of the member's headers.
std::variant<Payload, Unreadable> examine(const Member& member);

/// The format that a path's extension names, in any case, among those that are written. Throws BadContent.
FileFormat format_to_write(std::string_view path);
bool has_extension(std::string_view path, std::string_view extension);

}  // namespace tenure::io
