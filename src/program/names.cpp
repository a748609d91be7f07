#include "program/names.hpp"

#include <array>
#include <limits>
#include <numbers>

#include "program/convert.hpp"
#include "program/functions.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::program {
namespace {

struct Constant {
  std::string_view name;
  /// Without a number it is None.
  std::optional<Number> number;
};

constexpr std::array constants = std::to_array<Constant>({
    {"True", true},
    {"False", false},
    {"None", std::nullopt},
    {"newaxis", std::nullopt},
    {"pi", std::numbers::pi},
    {"e", std::numbers::e},
    {"inf", std::numeric_limits<double>::infinity()},
    {"nan", std::numeric_limits<double>::quiet_NaN()},
});

Value shape_of(const Tensor& x) {
  std::vector<Value> extents;
  for (const std::int64_t extent : x.shape()) extents.push_back(integer_to_value(extent));
  return {Sequence(Sequence::Kind::Tuple, std::move(extents))};
}

constexpr std::array attributes = std::to_array<Attribute>({
    {"T", [](const Tensor& x) { return find_function("transpose")->call({Value{x}}, {}, std::nullopt); }},
    {"mT", [](const Tensor& x) { return Value{matrix_transpose(x)}; }},
    {"shape", shape_of},
    {"ndim", [](const Tensor& x) { return integer_to_value(x.ndim()); }},
    {"size", [](const Tensor& x) { return integer_to_value(x.size()); }},
    {"dtype", [](const Tensor& x) { return Value{x.dtype()}; }},
    {"device", [](const Tensor& x) { return Value{x.device().name()}; }},
});

}  // namespace

std::optional<Value> find_constant(std::string_view name) {
  for (const Constant& constant : constants) {
    if (constant.name == name) return constant.number ? Value{*constant.number} : Value{};
  }
  if (const auto dtype = find_named_dtype(name)) return Value{*dtype};
  return std::nullopt;
}

std::vector<std::string_view> constant_names() {
  std::vector<std::string_view> names = dtype_names();
  for (const Constant& constant : constants) names.push_back(constant.name);
  return names;
}

const Attribute* find_attribute(std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

std::vector<std::string_view> attribute_names() {
  std::vector<std::string_view> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.push_back(attribute.name);
  return names;
}

}  // namespace tenure::program
