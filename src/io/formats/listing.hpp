#pragma once

#include "io/formats/member.hpp"
#include "tenure/file_format.hpp"

// From an open file to its members, by the headers alone.

namespace tenure::io {

/// How much of a file's start `recognize` wants.
inline constexpr std::size_t recognized_bytes = 512;

/// By the content. Throws BadContent, which says what the file seems to be instead.
FileFormat recognize(std::string_view start);

/// A `.npy` file has one member, with an empty name. Throws FileError, or BadContent.
Listing list_members(const std::shared_ptr<const InputFile>& file, FileFormat format);

/// Reads what is still needed of the member's headers.
std::variant<Payload, Unreadable> examine(const Member& member);

}  // namespace tenure::io
