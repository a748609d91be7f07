#include "frontend/program/names.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "base/dtype.hpp"
#include "base/shape.hpp"
#include "frontend/program/functions.hpp"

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

struct Attribute {
  std::string_view name;
  Value (*read)(const Handle&);
};

Value apply(std::string_view function, const Value& x) { return find_function(function)->call({x}, {}, std::nullopt); }

constexpr std::array attributes = std::to_array<Attribute>({
    {"T", [](const Handle& x) { return apply("transpose", {x}); }},
    {"mT", [](const Handle& x) { return apply("matrix_transpose", {x}); }},
    {"real", [](const Handle& x) { return apply("real", {x}); }},
    {"imag", [](const Handle& x) { return apply("imag", {x}); }},
    {"shape", [](const Handle& x) { return functions::shape_to_value(x.shape()); }},
    {"ndim", [](const Handle& x) { return integer_to_value(std::ssize(x.shape())); }},
    {"size", [](const Handle& x) { return integer_to_value(element_count(x.shape())); }},
    {"dtype", [](const Handle& x) { return Value{x.dtype()}; }},
    {"device", [](const Handle& x) { return Value{x.device().name()}; }},
});

}  // namespace

std::optional<Value> find_constant(std::string_view name) {
  for (const Constant& constant : constants) {
    if (constant.name == name) return constant.number ? Value{*constant.number} : Value{};
  }
  if (const auto dtype = functions::find_named_dtype(name)) return Value{*dtype};
  return std::nullopt;
}

std::vector<std::string_view> constant_names() {
  std::vector<std::string_view> names = functions::dtype_names();
  for (const Constant& constant : constants) names.push_back(constant.name);
  return names;
}

std::vector<std::string_view> attribute_names() {
  std::vector<std::string_view> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.push_back(attribute.name);
  for (const std::string_view function : functions::entry_names()) {
    if (const functions::Record* record = functions::find_entry(function)->record)
      names.insert(names.end(), record->fields.begin(), record->fields.end());
  }
  return names;
}

bool is_attribute(std::string_view name) { return std::ranges::count(attribute_names(), name) > 0; }

Value read_attribute(const Value& value, std::string_view name) {
  if (const auto* tensor = value.get<Handle>()) {
    const auto* attribute = std::ranges::find(attributes, name, &Attribute::name);
    if (attribute != attributes.end()) return attribute->read(*tensor);
    if (find_function(name) != nullptr) fail<TypeError>("'{0}' is a method; call it: .{0}()", name);
  }
  if (const auto* tuple = value.get<Sequence>(); tuple != nullptr && tuple->record() != nullptr) {
    const std::vector<std::string_view>& fields = tuple->record()->fields;
    const auto field = std::ranges::find(fields, name);
    if (field != fields.end()) return tuple->items()[static_cast<std::size_t>(field - fields.begin())];
  }
  if (value.is<Number>() && (name == "real" || name == "imag")) return apply(name, value);
  fail<TypeError>("{} has no attribute '{}'", describe(value), name);
}

}  // namespace tenure::program
