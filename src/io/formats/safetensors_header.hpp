#pragma once

#include <span>

#include "io/formats/member.hpp"

// A `.safetensors` file is the length of a JSON header, that header, and the tensors' little-endian bytes with no gaps.

namespace tenure::io {

/// Whether a file's first bytes look like such a length and the start of a header.
bool starts_as_safetensors(std::string_view start);
/// Throws BadContent.
Listing list_safetensors(const std::shared_ptr<const InputFile>& file);

/// The positions of the members, in the order in which their bytes must be written so that each is aligned.
std::vector<std::size_t> safetensors_data_order(std::span<const Declaration> members);
/// Everything before those bytes. Throws BadContent for what the format cannot hold.
std::string format_safetensors_header(std::span<const Declaration> members, const Metadata& metadata);

}  // namespace tenure::io
