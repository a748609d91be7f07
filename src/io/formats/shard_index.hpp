#pragma once

#include <functional>

#include "io/formats/member.hpp"

// A sharded checkpoint's index is JSON, whose "weight_map" gives the `.safetensors` file of each tensor.

namespace tenure::io {

bool starts_as_json(std::string_view start);

/// Lists a shard, given its path from the index's folder. Throws FileError.
using ShardOpener = std::function<Listing(const std::string& relative_path)>;

/// A shard that is missing or damaged makes only its own members unreadable. Throws BadContent.
Listing list_shards(const std::shared_ptr<const InputFile>& index, const ShardOpener& open_shard);

}  // namespace tenure::io
