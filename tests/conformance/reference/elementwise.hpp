#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "conformance/reference/array.hpp"
#include "tenure/tensor.hpp"

namespace tenure::test::reference {

/// How an op chooses the dtype that it computes in, from the promoted dtype of its operands.
enum class Typing : std::uint8_t {
  Same,
  /// Bool is an error.
  Numeric,
  BoolAsInt8,
  BoolAsFloat16,
  /// Floats are an error.
  Bitwise,
  /// Floats are an error, and bool becomes `int8`.
  Shift,
  /// The smallest floating dtype that holds each operand.
  Function,
  /// Integers become `float64`.
  Division,
  /// The result is bool. Two integers are compared exactly, whatever they would promote to.
  Predicate,
};

/// A public op with its meaning. It has one of `unary` and `binary`.
struct Operation {
  std::string_view name;
  Tensor (*unary)(const Tensor&) = nullptr;
  Tensor (*binary)(const Operand&, const Operand&) = nullptr;
  Typing typing = Typing::Same;
  /// The result for operands that are already of `dtype`.
  Number (*element)(Number a, Number b, DType dtype) = nullptr;
  /// How far a floating result may be from `element`'s.
  double ulps = 0;
  /// Whether the standard leaves the sign of a zero result open.
  bool either_zero = false;
};

std::span<const Operation> operations();
const Operation& operation(std::string_view name);

/// Nothing if the op refuses these dtypes. A unary op gets its operand twice, here and below.
std::optional<DType> result_dtype(const Operation& op, DType a, DType b);
Array evaluate(const Operation& op, const Array& a, const Array& b);
inline Array evaluate(std::string_view name, const Array& a, const Array& b) { return evaluate(operation(name), a, b); }
inline Array evaluate(std::string_view name, const Array& x) { return evaluate(name, x, x); }

Array where(const Array& condition, const Array& a, const Array& b);

/// A C++ number as the array of rank 0 that it stands for beside a tensor of dtype `other`.
Array weak(const Scalar& scalar, DType other);

}  // namespace tenure::test::reference
