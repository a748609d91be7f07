#pragma once

#include "io/formats/member.hpp"

// A GGUF file is typed metadata, a list of tensors, and their aligned bytes. Most of its types are blocks of quantised
// weights, which `io/loading/quantized.hpp` decodes.

namespace tenure::io {

inline bool starts_as_gguf(std::string_view start) { return start.starts_with("GGUF"); }

/// The first file of a model that is split gives the tensors of all. Throws BadContent, or FileError for another part.
Listing list_gguf(const std::shared_ptr<const InputFile>& file);

/// Whether a name ends as "-00002-of-00003.gguf" does, with any number but the first.
bool is_later_gguf_part(std::string_view name);

}  // namespace tenure::io
