#pragma once

#include "io/chunks/chunk_grid.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/formats/zarr/store.hpp"

// The chunks of a Zarr array.

namespace tenure::io::zarr {

/// An entry of a shard's index, in bytes. Both are `no_chunk` if the shard lacks the chunk.
struct ShardEntry {
  static constexpr std::uint64_t no_chunk = ~std::uint64_t{0};

  std::uint64_t offset_bytes = no_chunk;
  std::uint64_t size_bytes = no_chunk;
};

/// The key of the chunk or the shard at that position, after the array's own prefix.
std::string chunk_key(const ArrayMetadata& array, const Shape& position);

/// Its axes are in the order of `array.axes`. A foreign dtype adds one, for an element's bytes.
std::shared_ptr<const ChunkGrid> grid_of(std::shared_ptr<const Store> store, const std::string& metadata_key,
                                         ArrayMetadata array);

/// The entries of `values` in the order of `axes`.
Shape in_order(const Shape& values, const Shape& axes);

}  // namespace tenure::io::zarr
