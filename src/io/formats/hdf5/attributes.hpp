#pragma once

#include "io/formats/cf_packing.hpp"
#include "io/formats/hdf5/global_heap.hpp"
#include "io/formats/hdf5/library.hpp"

// The attributes of a group or a dataset.

namespace tenure::io::hdf5 {

struct ObjectAttributes {
  /// Without those that HDF5 and NetCDF keep for themselves.
  Attributes json;
  /// Those that packing uses.
  std::map<std::string, Numbers> numbers;
  /// For each axis, the address of the dataset that is its dimension scale, or else 0.
  std::vector<std::uint64_t> scale_addresses;
  /// h5py's names of the axes.
  std::vector<std::string> labels;
  bool is_scale = false;
  /// NetCDF has a dataset for each dimension, even where no variable has its name.
  bool is_only_dimension = false;
  /// NetCDF's numbers of this dimension, and of the dimensions of a variable that is one itself.
  std::vector<double> dimension_id;
  std::vector<double> dimension_ids;
};

/// `left_bytes` is what the file's attributes may still take. Throws BadContent.
ObjectAttributes read_attributes(const Session& h5, Id object, GlobalHeap& heap, std::uint64_t& left_bytes);

}  // namespace tenure::io::hdf5
