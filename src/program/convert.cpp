#include "program/convert.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/escape.hpp"
#include "program/diagnostic.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::program {
namespace {

constexpr Integer int64_min = std::numeric_limits<std::int64_t>::min();
constexpr Integer int64_max = std::numeric_limits<std::int64_t>::max();

/// The shape that nested lists have if they are rectangular.
Shape leading_shape(const Value& value) {
  Shape shape;
  for (const auto* sequence = value.get<Sequence>(); sequence != nullptr;) {
    shape.push_back(std::ssize(sequence->items()));
    sequence = sequence->items().empty() ? nullptr : sequence->items()[0].get<Sequence>();
  }
  return shape;
}

void flatten(const Value& value, std::span<const std::int64_t> shape, std::string_view role, std::vector<Number>& out) {
  const auto* sequence = value.get<Sequence>();
  if (sequence == nullptr && !value.is<Number>()) {
    fail<TypeError>("{} may list only numbers, not {}", role, describe(value));
  }
  const bool fits = sequence != nullptr ? !shape.empty() && shape[0] == std::ssize(sequence->items()) : shape.empty();
  if (!fits) fail<ValueError>("{} is not rectangular: its lists differ in length or depth", role);
  if (sequence == nullptr) {
    out.push_back(*value.get<Number>());
    return;
  }
  for (const Value& item : sequence->items()) flatten(item, shape.subspan(1), role, out);
}

DType natural_dtype(const std::vector<Number>& numbers) {
  DType dtype = numbers.empty() ? float64 : bool_;
  for (const Number& number : numbers) {
    if (is_real(number)) return float64;
    if (const auto* integer = std::get_if<Integer>(&number)) {
      dtype = result_type(dtype, *integer > int64_max ? uint64 : int64);
    }
  }
  return dtype;
}

Bits element_bits(const Number& number, DType dtype) {
  if (is_float(dtype)) return float_bits(dtype, real_value(number));
  if (dtype == bool_) return is_nonzero(number) ? 1 : 0;
  const Integer integer = integer_value(number);
  if (integer < tenure::integer_value(dtype, lowest_bits(dtype)) || integer > highest_bits(dtype)) {
    fail<OverflowError>("{} does not fit {}", real_value(number), dtype_name(dtype));
  }
  return integer_bits(dtype, static_cast<std::int64_t>(integer));
}

/// The elements are converted on the host, which checks their range and needs no kernel.
Tensor tensor_from_numbers(const Value& value, std::string_view role, const CreateOptions& options) {
  const Shape shape = leading_shape(value);
  check_shape(role, shape);
  std::vector<Number> numbers;
  flatten(value, {shape.begin(), shape.size()}, role, numbers);

  const DType dtype = options.dtype.value_or(natural_dtype(numbers));
  const std::size_t element_bytes = itemsize(dtype);
  std::vector<std::byte> bytes(numbers.size() * element_bytes);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    static_assert(std::endian::native == std::endian::little, "an element is the first bytes of its Bits");
    const Bits bits = element_bits(numbers[i], dtype);
    std::memcpy(&bytes[i * element_bytes], &bits, element_bytes);
  }
  return from_bytes(bytes, dtype, shape, {.device = options.device});
}

}  // namespace

void reject(const Value& value, std::string_view role, std::string_view wanted) {
  fail<TypeError>("{} must be {}, not {}", role, wanted, describe(value));
}

Number read_number(const Tensor& tensor) {
  switch (kind_of(tensor.dtype())) {
    case DTypeKind::Bool: return tensor.item<bool>();
    case DTypeKind::Signed: return Integer{astype(tensor, int64).item<std::int64_t>()};
    case DTypeKind::Unsigned: return Integer{astype(tensor, uint64).item<std::uint64_t>()};
    case DTypeKind::Float: return astype(tensor, float64).item<double>();
    case DTypeKind::Complex: fail<TypeError>("a complex tensor cannot be read as a real number");
  }
  broken("every dtype can be read as a number");
}

Number to_number(const Value& value, std::string_view role) {
  if (const auto* number = value.get<Number>()) return *number;
  const auto* tensor = value.get<Tensor>();
  if (tensor == nullptr || tensor->ndim() != 0) reject(value, role, "a number");
  return read_number(*tensor);
}

Integer to_wide_integer(const Value& value, std::string_view role) {
  const auto* number = value.get<Number>();
  const auto* tensor = value.get<Tensor>();
  if (number != nullptr && !is_real(*number)) return integer_value(*number);
  if (tensor == nullptr || tensor->ndim() != 0 || !is_integer(tensor->dtype())) reject(value, role, "an integer");
  return integer_value(read_number(*tensor));
}

std::int64_t to_integer(const Value& value, std::string_view role) {
  const Integer integer = to_wide_integer(value, role);
  if (integer < int64_min || integer > int64_max) fail<OverflowError>("{} does not fit 64 bits", role);
  return static_cast<std::int64_t>(integer);
}

std::vector<std::int64_t> to_integers(const Value& value, std::string_view role) {
  const auto* sequence = value.get<Sequence>();
  if (sequence == nullptr) return {to_integer(value, role)};
  if (sequence->items().size() > max_rank) {
    fail<ValueError>("{} has {} entries, over the rank limit of {}", role, sequence->items().size(), max_rank);
  }
  const std::string entry_role = formatted("{}: each entry", role);
  std::vector<std::int64_t> integers;
  for (const Value& item : sequence->items()) integers.push_back(to_integer(item, entry_role));
  return integers;
}

bool to_truth(const Value& value) {
  if (const auto* number = value.get<Number>()) return is_nonzero(*number);
  if (const auto* sequence = value.get<Sequence>()) return !sequence->items().empty();
  if (const auto* text = value.get<std::string>()) return !text->empty();
  const auto* tensor = value.get<Tensor>();
  if (tensor == nullptr) return !value.is<None>();
  if (tensor->size() != 1) {
    fail<ValueError>("the truth of a tensor of shape {} is ambiguous; use any, all, where, or (a < x) & (x < b)",
                     to_string(tensor->shape()));
  }
  return is_nonzero(read_number(*tensor));
}

DType to_dtype(const Value& value, std::string_view role) {
  if (const auto* dtype = value.get<DType>()) return *dtype;
  const auto* name = value.get<std::string>();
  if (name == nullptr) reject(value, role, "a dtype");
  if (const auto dtype = find_named_dtype(*name)) return *dtype;
  fail<TypeError>("unknown dtype {}{}", io::in_quotes(*name), suggestion(*name, dtype_names()));
}

Tensor to_tensor(const Value& value, std::string_view role, const CreateOptions& options) {
  if (const auto* tensor = value.get<Tensor>()) return asarray(*tensor, options);
  if (!value.is<Number>() && !value.is<Sequence>()) reject(value, role, "a tensor, a number or a list of numbers");
  return tensor_from_numbers(value, role, options);
}

std::optional<DType> find_named_dtype(std::string_view name) {
  if (name == "int") return int64;
  if (name == "float") return float64;
  if (name == "bool_") return bool_;
  return dtype_from_name(name);
}

std::vector<std::string_view> dtype_names() {
  std::vector<std::string_view> names;
  for (const DType dtype : all_dtypes()) names.push_back(dtype_name(dtype));
  return names;
}

}  // namespace tenure::program
