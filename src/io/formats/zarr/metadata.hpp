#pragma once

#include "io/chunks/codecs.hpp"
#include "io/formats/json.hpp"
#include "io/formats/numpy_type.hpp"
#include "tenure/shape.hpp"

// Takes the JSON of a Zarr array, of either version, and returns what it says. Both functions throw BadContent.

namespace tenure::io::zarr {

/// How a file holds several chunks.
struct Sharding {
  /// The chunks in a shard along each axis.
  Shape counts;
  /// The array's axes in the order in which the index has them.
  Shape axes;
  bool is_index_first = false;
  Codecs index_codecs = {};
};

/// Shapes are in the order of the array's own axes.
struct ArrayMetadata {
  Shape shape;
  NumpyType type;
  /// NumPy's string for a type that Tenure lacks.
  std::string type_text = {};
  Shape chunk_shape = {};
  /// The array's axes in the order in which a chunk has them, the outermost first.
  Shape axes = {};
  Codecs codecs = {};
  std::optional<Sharding> sharding = std::nullopt;
  /// See `ChunkGrid::fill_value`.
  std::string fill_value = {};
  /// A chunk's key is this, if it is not empty, and its indices, with the separator between them.
  std::string key_start = {};
  std::string separator = ".";
};

ArrayMetadata parse_version_2(const Json& array);
ArrayMetadata parse_version_3(const Json& array);

}  // namespace tenure::io::zarr
