#pragma once

#include "io/saving/content.hpp"
#include "tenure/io.hpp"

// Writes a Zarr store. Both functions throw FileError, or BadContent.

namespace tenure::io {

/// Refuses bad options, and a path at which there is anything but a store that may be replaced.
void check_zarr_destination(const std::string& path, const SaveOptions& options);

/// One member with an empty name is an array. Any others are a group, in which '/' makes inner groups.
void write_zarr(const std::string& path, const Content& content, const SaveOptions& options);

}  // namespace tenure::io
