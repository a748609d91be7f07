#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.hpp"
#include "base/shape.hpp"

// Takes StableHLO ops one at a time, and produces their MLIR text.

namespace tenure::stablehlo {

struct Value {
  std::string name = {};
  DType dtype = bool_;
  Shape shape = {};
  /// Whether it is the result of a floating op that rounds. XLA must be kept from contracting that op with the next.
  bool is_rounded = false;
};

using Values = std::vector<Value>;

/// Such as "tensor<3x4xf32>".
std::string type_of(const Value& value);
/// The attribute `name = array<i64: ...>`.
std::string list(std::string_view name, const Shape& numbers);

/// Writes the body of a function, in MLIR's generic form. An op's name with no dialect is StableHLO's.
class Builder {
 public:
  /// A region of an MLIR op. `body` emits its ops from its parameters, and returns its results.
  struct Region {
    Values parameters;
    std::function<Values(const Values&)> body;
  };

  /// Only the types of `results` and of the regions' parameters count.
  Values add(std::string_view op, const Values& operands, Values results, const std::string& attributes = {},
             const std::vector<Region>& regions = {});
  Value add(std::string_view op, const Values& operands, DType dtype, const Shape& shape,
            const std::string& attributes = {});

  Value constant(DType dtype, Bits bits);
  /// `literal` goes within `dense<...>`.
  Value constant(DType dtype, const Shape& shape, const std::string& literal);
  Value integer(DType dtype, std::int64_t number) { return constant(dtype, integer_bits(dtype, number)); }

  // These return their operand unchanged if there is nothing to do.

  /// As NumPy does.
  Value broadcast(const Value& x, const Shape& shape);
  Value reshape(const Value& x, const Shape& shape);
  Value convert(const Value& x, DType dtype);
  Value bitcast(const Value& x, DType dtype);

  // Elementwise. Each operand has the result's shape, or rank 0.

  /// By default the result has the last operand's dtype.
  Value apply(std::string_view op, const Values& operands) { return apply(op, operands, operands.back().dtype); }
  Value apply(std::string_view op, Values operands, DType dtype, const std::string& attributes = {});
  /// `direction` is EQ, NE, LT, LE, GT or GE.
  Value compare(std::string_view direction, const Value& a, const Value& b);
  Value select(const Value& condition, const Value& a, const Value& b) { return apply("select", {condition, a, b}); }

  Value new_name(Value type);
  const std::string& text() const { return text_; }

 private:
  void write_region(const Region& region);
  void indent() { text_.append(2 * depth_, ' '); }

  std::string text_;
  int count_ = 0;
  std::size_t depth_ = 2;
};

/// "%1, %2", and "tensor<f32>, tensor<f32>".
std::string names_of(const Values& values);
std::string types_of(const Values& values);

}  // namespace tenure::stablehlo
