#include "frontend/functions/value.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/escape.hpp"

namespace tenure::functions {

Sequence::Sequence(Kind kind, std::vector<Value> items, const Record* record)
    : items_(std::make_shared<const std::vector<Value>>(std::move(items))),
      record_(record),
      total_entries_(items_->size()),
      kind_(kind) {
  for (const Value& item : *items_) {
    if (const auto* inner = item.get<Sequence>()) {
      total_entries_ += inner->total_entries_;
      depth_ = std::max(depth_, inner->depth_ + 1);
    }
  }
  if (depth_ > max_depth) fail<ValueError>("lists are nested past the limit of {} levels", max_depth);
}

double real_value(const Number& number) {
  if (const auto* real = std::get_if<double>(&number)) return *real;
  return static_cast<double>(integer_value(number));
}

double real_value(const HugeInteger& integer) {
  if (std::isinf(integer.rounded)) fail<OverflowError>("int too large to convert to float");
  return integer.rounded;
}

Scalar::Complex complex_value(const Number& number) {
  if (const auto* complex = std::get_if<Scalar::Complex>(&number)) return *complex;
  return {real_value(number), 0};
}

Integer integer_value(const Number& number) {
  if (const auto* integer = std::get_if<Integer>(&number)) return *integer;
  if (const auto* truth = std::get_if<bool>(&number)) return *truth ? 1 : 0;
  if (has_imaginary_part(number)) fail<TypeError>("a complex number cannot become a real one");
  const double real = std::get<double>(number);
  if (std::isnan(real)) fail<ValueError>("nan cannot be converted to an integer");
  if (std::isinf(real)) fail<OverflowError>("{} cannot be converted to an integer", real);
  if (std::abs(real) >= 0x1p127) reject_huge_integer();
  return static_cast<Integer>(real);
}

void reject_huge_integer() { fail<OverflowError>("the integer is over the limit of 127 bits; write it as a float"); }

bool fits_scalar(const Number& number) {
  const Integer* integer = std::get_if<Integer>(&number);
  return integer == nullptr || (*integer >= std::numeric_limits<std::int64_t>::min() &&
                                *integer <= std::numeric_limits<std::uint64_t>::max());
}

Scalar to_scalar(const Number& number) {
  if (!fits_scalar(number)) {
    fail<OverflowError>("the integer {:.6g} does not fit 64 bits; write it as a float", real_value(number));
  }
  if (const bool* truth = std::get_if<bool>(&number)) return *truth;
  if (is_real(number)) return real_value(number);
  if (has_imaginary_part(number)) return complex_value(number);
  const Integer integer = integer_value(number);
  return integer < 0 ? Scalar(static_cast<std::int64_t>(integer)) : Scalar(static_cast<std::uint64_t>(integer));
}

const HostArray* host_array_of(const Value& value) {
  const auto* array = value.get<std::shared_ptr<const HostArray>>();
  return array != nullptr ? array->get() : nullptr;
}

Value integer_to_value(std::int64_t integer) { return {Number(Integer{integer})}; }

Value shape_to_value(const Shape& shape) {
  std::vector<Value> extents;
  for (const std::int64_t extent : shape) extents.push_back(integer_to_value(extent));
  return {Sequence(Sequence::Kind::Tuple, std::move(extents))};
}

Value tensor_to_value(const Tensor& tensor) { return {Handle(tensor)}; }

Value array_to_value(const Tensor& tensor) {
  const Handle handle(tensor);
  return {handle.is_scalar() ? handle.index({ellipsis}) : handle};
}

Value copy_to_value(const Handle& source, const Tensor& copy) {
  return source.is_scalar() ? tensor_to_value(copy) : array_to_value(copy);
}

Value tensors_to_value(const std::vector<Tensor>& tensors) {
  std::vector<Value> items;
  items.reserve(tensors.size());
  for (const Tensor& tensor : tensors) items.push_back(tensor_to_value(tensor));
  return {Sequence(Sequence::Kind::Tuple, std::move(items))};
}

std::string describe(const Value& value) {
  if (const auto* number = value.get<Number>()) {
    if (has_imaginary_part(*number)) return "a complex number";
    return is_real(*number) ? "a float" : std::holds_alternative<bool>(*number) ? "a bool" : "an integer";
  }
  if (const auto* tensor = value.get<Handle>()) {
    return formatted("a tensor of {} with shape {}", dtype_name(tensor->dtype()), to_string(tensor->shape()));
  }
  if (const HostArray* array = host_array_of(value)) {
    return formatted("an array of {} with shape {}", dtype_name(array->dtype), to_string(array->shape));
  }
  if (const auto* dtype = value.get<DType>()) return formatted("the dtype {}", dtype_name(*dtype));
  if (const auto* text = value.get<std::string>()) return "the string " + in_quotes(*text);
  if (const auto* sequence = value.get<Sequence>()) {
    return sequence->kind() == Sequence::Kind::List ? "a list" : "a tuple";
  }
  if (value.is<HugeInteger>()) return "an integer of over 127 bits";
  return value.is<Slice>() ? "a slice" : value.is<Ellipsis>() ? "an ellipsis" : "None";
}

}  // namespace tenure::functions
