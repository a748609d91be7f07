#include "compiler/stablehlo/builder.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tenure::stablehlo {
namespace {

std::string element_type(DType dtype) {
  const std::string_view name = outside_names(dtype).stablehlo;
  if (name.empty()) fail<TypeError>("StableHLO has no type for {}", dtype_name(dtype));
  return std::string(name);
}

template <class Describe>
std::string join(const Values& values, const Describe& describe) {
  std::string text;
  for (const Value& value : values) text += (text.empty() ? "" : ", ") + describe(value);
  return text;
}

}  // namespace

std::string type_of(const Value& value) {
  std::string text = "tensor<";
  for (const std::int64_t extent : value.shape) text += formatted("{}x", extent);
  return text + element_type(value.dtype) + ">";
}

std::string list(std::string_view name, const Shape& numbers) {
  return formatted("{} = array<i64{}{}>", name, numbers.empty() ? "" : ": ", joined(numbers));
}

std::string names_of(const Values& values) {
  return join(values, [](const Value& value) { return value.name; });
}

std::string types_of(const Values& values) { return join(values, type_of); }

Value Builder::new_name(Value type) { return {formatted("%{}", count_++), type.dtype, std::move(type.shape)}; }

void Builder::write_region(const Region& region) {
  Values parameters;
  for (const Value& type : region.parameters) parameters.push_back(new_name(type));
  text_ += "{\n";
  indent();
  text_ +=
      formatted("^bb0({}):\n", join(parameters, [](const Value& each) { return each.name + ": " + type_of(each); }));
  ++depth_;
  add("return", region.body(parameters), Values{});
  --depth_;
  indent();
  text_ += "}";
}

Values Builder::add(std::string_view op, const Values& operands, Values results, const std::string& attributes,
                    const std::vector<Region>& regions) {
  for (Value& result : results) result = new_name(result);
  indent();
  if (!results.empty()) text_ += names_of(results) + " = ";
  text_ +=
      formatted("\"{}{}\"({})", op.find('.') == std::string_view::npos ? "stablehlo." : "", op, names_of(operands));
  for (const Region& region : regions) {
    text_ += &region == &regions.front() ? " (" : ", ";
    write_region(region);
  }
  if (!regions.empty()) text_ += ")";
  if (!attributes.empty()) text_ += " {" + attributes + "}";
  text_ += formatted(" : ({}) -> ({})\n", types_of(operands), types_of(results));
  return results;
}

Value Builder::add(std::string_view op, const Values& operands, DType dtype, const Shape& shape,
                   const std::string& attributes) {
  return add(op, operands, Values{{.dtype = dtype, .shape = shape}}, attributes)[0];
}

Value Builder::constant(DType dtype, const Shape& shape, const std::string& literal) {
  return add("constant", {}, dtype, shape, formatted("value = dense<{}> : {}", literal, type_of({"", dtype, shape})));
}

Value Builder::constant(DType dtype, Bits bits) {
  if (is_complex(dtype)) return convert(constant(part_dtype(dtype), bits), dtype);
  if (dtype == bool_) return constant(dtype, {}, bits != 0 ? "true" : "false");
  if (is_float(dtype)) return constant(dtype, {}, formatted("0x{:X}", bits));
  return constant(dtype, {}, is_signed(dtype) ? std::to_string(integer_value(dtype, bits)) : std::to_string(bits));
}

Value Builder::broadcast(const Value& x, const Shape& shape) {
  if (x.shape == shape) return x;
  Shape axes = x.shape;
  std::iota(axes.begin(), axes.end(), static_cast<std::int64_t>(shape.size() - x.shape.size()));
  Value result = add("broadcast_in_dim", {x}, x.dtype, shape, list("broadcast_dimensions", axes));
  result.is_rounded = x.is_rounded;
  return result;
}

Value Builder::reshape(const Value& x, const Shape& shape) {
  if (x.shape == shape) return x;
  Value result = add("reshape", {x}, x.dtype, shape);
  result.is_rounded = x.is_rounded;
  return result;
}

Value Builder::convert(const Value& x, DType dtype) { return x.dtype == dtype ? x : apply("convert", {x}, dtype); }

Value Builder::bitcast(const Value& x, DType dtype) {
  return x.dtype == dtype ? x : apply("bitcast_convert", {x}, dtype);
}

Value Builder::apply(std::string_view op, Values operands, DType dtype, const std::string& attributes) {
  Shape shape;
  for (const Value& operand : operands) {
    if (!operand.shape.empty()) shape = operand.shape;
  }
  for (Value& operand : operands) operand = broadcast(operand, shape);
  return add(op, operands, dtype, shape, attributes);
}

Value Builder::compare(std::string_view direction, const Value& a, const Value& b) {
  return apply("compare", {a, b}, bool_,
               formatted("comparison_direction = #stablehlo<comparison_direction {}>", direction));
}

}  // namespace tenure::stablehlo
