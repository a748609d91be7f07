#pragma once

#include "compiler/stablehlo/builder.hpp"

namespace tenure::stablehlo {

/// A node's value: one of StableHLO's, or for a field one of words for each coefficient.
struct Array {
  DType dtype = bool_;
  Values planes = {};

  /// Not for an extension.
  const Value& only() const { return planes.at(0); }
  Array map(const std::function<Value(const Value&)>& function) const;
};

/// That of each plane.
DType plane_dtype(DType dtype);
Array constant_array(Builder& builder, DType dtype, std::int64_t integer);

/// As a parameter and as a result, an extension has its coefficients along a last axis.
Array unpack(Builder& builder, const Value& packed, DType dtype);
Value pack(Builder& builder, const Array& x);

}  // namespace tenure::stablehlo
