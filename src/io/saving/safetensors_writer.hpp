#pragma once

#include "io/files/atomic_file.hpp"
#include "io/saving/content.hpp"
#include "tenure/io.hpp"

// Writes one `.safetensors` file, or shards and their index.

namespace tenure::io {

void write_safetensors(AtomicFile& file, const Content& content, const Metadata& metadata);

/// `path` is the index. All the shards are complete before the first is moved beside it, and the index comes last.
void write_shards(const std::string& path, const Content& content, const SaveOptions& options);

}  // namespace tenure::io
