#pragma once

#include <map>

#include "io/formats/member.hpp"

// The attributes by which the CF conventions mark missing values and pack floats into integers.

namespace tenure::io {

/// The numbers of an attribute, and the dtype that they are stored in.
struct Numbers {
  DType dtype = float64;
  std::vector<double> values = {};
};

/// Whether decoding uses up the attribute of that name.
bool is_packing_attribute(std::string_view name);

/// Removes the attributes that no longer hold once the values are decoded.
void remove_packing(Attributes& attributes);

/// Sets the encoding of an array of `dtype` as xarray reads its attributes, of which `numbers` has the numeric ones.
void find_cf_packing(Meaning& meaning, DType dtype, const std::map<std::string, Numbers>& numbers);

}  // namespace tenure::io
