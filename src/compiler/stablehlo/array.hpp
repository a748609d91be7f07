#pragma once

#include "compiler/stablehlo/builder.hpp"

// Maps a tensor of any of Tenure's dtypes to one or more StableHLO values, and back.

namespace tenure::stablehlo {

/// A node's value as *planes*: a single StableHLO value, or for a field one integer tensor for each coefficient.
struct Array {
  DType dtype = bool_;
  Values planes = {};

  /// The single plane. An extension field has several, so this is not for one.
  const Value& only() const { return planes.at(0); }
  Array map(const std::function<Value(const Value&)>& function) const;
};

/// The dtype of each plane.
DType plane_dtype(DType dtype);
Array constant_array(Builder& builder, DType dtype, std::int64_t integer);

/// These convert between planes and the form of a parameter or a result, in which an extension has its coefficients
/// along an extra last axis.
Array unpack(Builder& builder, const Value& packed, DType dtype);
Value pack(Builder& builder, const Array& x);

}  // namespace tenure::stablehlo
