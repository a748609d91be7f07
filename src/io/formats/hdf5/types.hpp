#pragma once

#include "io/formats/hdf5/library.hpp"
#include "io/formats/numpy_type.hpp"
#include "tenure/shape.hpp"

// HDF5's datatypes and dataspaces as dtypes and shapes. Both functions throw BadContent.

namespace tenure::io::hdf5 {

/// As h5py reads it. A string of fixed length has no dtype, and any other type that Tenure lacks is an error.
NumpyType type_of(const Session& h5, Id type);

struct Space {
  Shape shape;
  /// For each axis, whether it may grow without bound.
  std::vector<bool> is_unlimited;
};

Space space_of(const Session& h5, Id space);

}  // namespace tenure::io::hdf5
