#pragma once

#include "io/formats/member.hpp"

// HDF5, and NetCDF-4, which is HDF5 with conventions. libhdf5 finds the datasets and their chunks.

namespace tenure::io {

bool starts_as_hdf5(std::string_view start);

/// A dataset within groups is named "group/dataset". Throws BadContent.
Listing list_hdf5(const std::shared_ptr<const InputFile>& file);

}  // namespace tenure::io
