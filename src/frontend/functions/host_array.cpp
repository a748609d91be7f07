#include "frontend/functions/host_array.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "tenure/field.hpp"

namespace tenure::functions {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is the first bytes of its Bits");

/// The shape that nested lists have if they are rectangular.
Shape leading_shape(const Value& value) {
  Shape shape;
  for (const auto* sequence = value.get<Sequence>(); sequence != nullptr;) {
    shape.push_back(std::ssize(sequence->items()));
    sequence = sequence->items().empty() ? nullptr : sequence->items()[0].get<Sequence>();
  }
  return shape;
}

void flatten(const Value& value, std::span<const std::int64_t> shape, const ArgumentName& subject,
             std::vector<const Value*>& leaves) {
  const auto* sequence = value.get<Sequence>();
  const bool fits = sequence != nullptr ? !shape.empty() && shape[0] == std::ssize(sequence->items()) : shape.empty();
  if (!fits) fail<ValueError>("{} is not rectangular: its lists differ in length or depth", subject.text());
  if (sequence == nullptr) {
    leaves.push_back(&value);
    return;
  }
  for (const Value& item : sequence->items()) flatten(item, shape.subspan(1), subject, leaves);
}

DType natural_dtype(const Value& leaf) {
  if (const HostArray* array = host_array_of(leaf)) return array->dtype;
  const auto* number = leaf.get<Number>();
  if (number == nullptr) return int64;
  if (const auto* integer = std::get_if<Integer>(number)) {
    return fits_scalar(*number) && *integer > std::numeric_limits<std::int64_t>::max() ? uint64 : int64;
  }
  return is_real(*number) ? float64 : has_imaginary_part(*number) ? complex128 : bool_;
}

DType natural_dtype(const std::vector<const Value*>& leaves) {
  DType dtype = leaves.empty() ? float64 : bool_;
  for (const Value* leaf : leaves) {
    if (const DType own = natural_dtype(*leaf); own != dtype) dtype = result_type(dtype, own);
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

void store(const Number& number, DType dtype, std::byte* element) {
  if (is_complex(dtype)) {
    const Scalar::Complex parts = complex_value(number);
    store(parts.real, part_dtype(dtype), element);
    store(parts.imag, part_dtype(dtype), element + itemsize(dtype) / 2);
    return;
  }
  const Bits bits = element_bits(number, dtype);
  std::memcpy(element, &bits, itemsize(dtype));
}

Number load(DType dtype, const std::byte* element) {
  if (is_complex(dtype)) {
    return Scalar::Complex{real_value(load(part_dtype(dtype), element)),
                           real_value(load(part_dtype(dtype), element + itemsize(dtype) / 2))};
  }
  Bits bits = 0;
  std::memcpy(&bits, element, itemsize(dtype));
  if (dtype == bool_) return bits != 0;
  if (is_float(dtype)) return float_value(dtype, bits);
  return is_signed(dtype) ? Integer{tenure::integer_value(dtype, bits)} : Integer{bits};
}

Number number_of(const Value& leaf, DType dtype) {
  if (const auto* number = leaf.get<Number>()) return *number;
  if (const HostArray* array = host_array_of(leaf)) return load(array->dtype, array->bytes.data());
  if (is_integer(dtype)) reject_huge_integer();
  const HugeInteger& huge = *leaf.get<HugeInteger>();
  return is_field(dtype) ? reduced(huge, dtype) : Number(real_value(huge));
}

}  // namespace

Number reduced(const Number& number, DType field) {
  if (is_real(number) || has_imaginary_part(number))
    fail<TypeError>("{} cannot become {}", describe({number}), dtype_name(field));
  return Integer{residue(field_of(field), integer_value(number))};
}

Number reduced(const HugeInteger& integer, DType field) {
  Integer rest = 0;
  for (const char byte : integer.magnitude)
    rest = residue(field_of(field), rest * 256 + static_cast<unsigned char>(byte));
  return reduced(integer.rounded < 0 ? -rest : rest, field);
}

bool holds_only_numbers(const Value& value) {
  if (const auto* sequence = value.get<Sequence>()) return std::ranges::all_of(sequence->items(), holds_only_numbers);
  const HostArray* array = host_array_of(value);
  return is_weak(value) || (array != nullptr && array->shape.empty());
}

HostArray pack_numbers(const Value& value, const ArgumentName& subject, std::optional<DType> dtype) {
  const Shape shape = leading_shape(value);
  check_shape(subject.function, shape);
  std::vector<const Value*> leaves;
  flatten(value, {shape.begin(), shape.size()}, subject, leaves);
  // Bools are no coefficients.
  if (!dtype || (is_extension(*dtype) && natural_dtype(leaves) == bool_)) dtype = natural_dtype(leaves);

  // A field's elements are made on the device, from canonical integers.
  const DType packed = is_field(*dtype) ? storage_dtype(*dtype) : *dtype;
  const std::size_t element_bytes = itemsize(packed);
  const auto bytes = std::make_shared<std::vector<std::byte>>(leaves.size() * element_bytes);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Number number = number_of(*leaves[i], *dtype);
    store(is_field(*dtype) ? reduced(number, *dtype) : number, packed, bytes->data() + i * element_bytes);
  }
  return {*bytes, packed, shape, bytes};
}

std::vector<Number> unpack_numbers(const HostArray& array) {
  const std::size_t element_bytes = itemsize(array.dtype);
  std::vector<Number> numbers;
  numbers.reserve(array.bytes.size() / element_bytes);
  for (std::size_t offset_bytes = 0; offset_bytes < array.bytes.size(); offset_bytes += element_bytes) {
    numbers.push_back(load(array.dtype, &array.bytes[offset_bytes]));
  }
  return numbers;
}

std::vector<Number> read_numbers(const Tensor& tensor) {
  if (is_extension(tensor.dtype()))
    fail<TypeError>("an element of {} is not one number; read its coefficients, or use tolist",
                    dtype_name(tensor.dtype()));
  if (is_field(tensor.dtype())) return read_numbers(canonical(tensor));
  std::vector<std::byte> bytes(byte_size(tensor.shape(), tensor.dtype()));
  tensor.to_bytes(bytes);
  return unpack_numbers({bytes, tensor.dtype(), tensor.shape(), nullptr});
}

}  // namespace tenure::functions
