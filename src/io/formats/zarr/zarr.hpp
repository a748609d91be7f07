#pragma once

#include "io/formats/member.hpp"

// A Zarr store, of version 2 or 3, is a tree of groups and arrays. Each has its metadata in JSON, and an array has a
// file for each chunk or for each shard of chunks. The store is a folder, or a zip archive of one.

namespace tenure::io {

bool is_zarr_folder(const std::string& path);
bool is_zarr_zip(const std::vector<ZipEntry>& entries);

/// An array within groups is named "group/array". Both throw BadContent.
Listing list_zarr_folder(const std::string& path);
Listing list_zarr_zip(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries);

}  // namespace tenure::io
