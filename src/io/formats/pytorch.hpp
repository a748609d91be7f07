#pragma once

#include "io/formats/member.hpp"

// A PyTorch checkpoint is a zip archive of one pickle, and of a file for each storage that its tensors are views of.

namespace tenure::io {

bool is_pytorch_zip(const std::vector<ZipEntry>& entries);
/// The format before the zip archive, which is not read.
bool starts_as_old_pytorch(std::string_view start);

/// Takes the tensors in dicts, lists and tuples, under their keys joined by dots. Other values become attributes.
/// Throws BadContent.
Listing list_pytorch(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries);

}  // namespace tenure::io
