#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "base/dtype.hpp"
#include "compiler/ir/op.hpp"

// The elementwise functions that are one op of the kernel IR. Tensors (library/ops/) and users' kernels
// (library/lang/) take a function's op and its promotion from this table. PROGRAM's weak numbers take its function on
// the host, but have their own arithmetic, since their integers are Python's (frontend/program/number.hpp).

namespace tenure::core {

/// How the dtype that a function computes in follows from the common dtype of its operands.
enum class Promotion : std::uint8_t {
  /// It is the common dtype.
  Common,
  /// The common dtype, but bools do not count as numbers. A kernel converts them to `int32`, as C does; tensors need a
  /// `bool_op`.
  Arithmetic,
  /// Like Arithmetic, but tensors convert bools to `int8`, as NumPy does.
  AtLeastInteger,
  /// Integers become floats: for tensors the narrowest that holds them, and in a kernel a weak one.
  Floating,
  /// Like Floating, but for tensors integers always become `float64`.
  Quotient,
  /// It is the operand's, and an integer is left as it is.
  Rounding,
  /// Operands count as true or false. Kernels have their own operators for this.
  Logical,
};

struct ElementwiseRule {
  std::string_view name;
  ir::Op op;
  Promotion promotion;
  /// The op to use for bools, and for integers, if it differs from `op`.
  std::optional<ir::Op> bool_op = {};
  std::optional<ir::Op> integer_op = {};
  /// The function of one or of two `double`s on the host, if <cmath> has it.
  double (*host_unary)(double) = nullptr;
  double (*host_binary)(double, double) = nullptr;

  ir::Op op_for(DType dtype) const {
    return (dtype == bool_ ? bool_op : is_integer(dtype) ? integer_op : std::nullopt).value_or(op);
  }
};

inline constexpr auto elementwise_rules = [] {
  using ir::Op;
  using enum Promotion;
  const auto unary = [](std::string_view name, Op op, double (*host)(double), Promotion promotion = Floating) {
    return ElementwiseRule{.name = name, .op = op, .promotion = promotion, .host_unary = host};
  };
  const auto binary = [](std::string_view name, Op op, double (*host)(double, double)) {
    return ElementwiseRule{.name = name, .op = op, .promotion = Floating, .host_binary = host};
  };
  return std::to_array<ElementwiseRule>({
      {"add", Op::Add, Arithmetic, Op::Or},
      {"subtract", Op::Sub, Arithmetic},
      {"multiply", Op::Mul, Arithmetic, Op::And},
      {"negative", Op::Neg, Arithmetic},
      {"divide", Op::Div, Quotient},
      {"floor_divide", Op::FloorDivide, AtLeastInteger},
      {"remainder", Op::Remainder, AtLeastInteger},
      {"pow", Op::Pow, AtLeastInteger, {}, Op::IntegerPow},
      {"minimum", Op::Minimum, Common},
      {"maximum", Op::Maximum, Common},
      {"equal", Op::Equal, Common},
      {"not_equal", Op::NotEqual, Common},
      {"less", Op::Less, Common},
      {"less_equal", Op::LessEqual, Common},
      {"logical_and", Op::And, Logical},
      {"logical_or", Op::Or, Logical},
      {"logical_xor", Op::Xor, Logical},
      {"logical_not", Op::Not, Logical},
      {"bitwise_and", Op::And, Common},
      {"bitwise_or", Op::Or, Common},
      {"bitwise_xor", Op::Xor, Common},
      {"bitwise_invert", Op::Not, Common},
      {"bitwise_left_shift", Op::ShiftLeft, AtLeastInteger},
      {"bitwise_right_shift", Op::ShiftRight, AtLeastInteger},
      unary("floor", Op::Floor, std::floor, Rounding),
      unary("ceil", Op::Ceil, std::ceil, Rounding),
      unary("trunc", Op::Trunc, std::trunc, Rounding),
      unary("round", Op::Round, std::nearbyint, Rounding),
      unary("sqrt", Op::Sqrt, std::sqrt),
      unary("exp", Op::Exp, std::exp),
      unary("expm1", Op::Expm1, std::expm1),
      unary("log", Op::Log, std::log),
      unary("log1p", Op::Log1p, std::log1p),
      unary("log2", Op::Log2, std::log2),
      unary("log10", Op::Log10, std::log10),
      unary("sin", Op::Sin, std::sin),
      unary("cos", Op::Cos, std::cos),
      unary("tan", Op::Tan, std::tan),
      unary("asin", Op::Asin, std::asin),
      unary("acos", Op::Acos, std::acos),
      unary("atan", Op::Atan, std::atan),
      unary("sinh", Op::Sinh, std::sinh),
      unary("cosh", Op::Cosh, std::cosh),
      unary("tanh", Op::Tanh, std::tanh),
      unary("asinh", Op::Asinh, std::asinh),
      unary("acosh", Op::Acosh, std::acosh),
      unary("atanh", Op::Atanh, std::atanh),
      unary("erf", Op::Erf, std::erf),
      unary("erfc", Op::Erfc, std::erfc),
      binary("atan2", Op::Atan2, std::atan2),
      binary("hypot", Op::Hypot, std::hypot),
      binary("copysign", Op::CopySign, std::copysign),
      binary("nextafter", Op::NextAfter, std::nextafter),
      {"logaddexp", Op::LogAddExp, Floating},
  });
}();

/// Null if there is none.
constexpr const ElementwiseRule* find_rule(std::string_view name) {
  for (const ElementwiseRule& row : elementwise_rules) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

/// A reference to a row of the table, looked up by name at compile time. An unknown name is a compile error.
class RuleName {
 public:
  consteval RuleName(const char* name) {
    while (elementwise_rules.at(position_).name != name) ++position_;
  }

  const ElementwiseRule* operator->() const { return &elementwise_rules[position_]; }

 private:
  std::size_t position_ = 0;
};

}  // namespace tenure::core
