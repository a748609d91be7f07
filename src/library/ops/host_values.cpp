// Tensors from C++ ranges and braces.
#include <algorithm>

#include "base/error.hpp"
#include "library/core/scalars.hpp"
#include "tenure/creation.hpp"

namespace tenure {
namespace {

using detail::BracedEntry;

/// The shape that the first entry at each depth implies.
Shape shape_of_braces(const BracedEntry& entry) {
  Shape shape;
  for (const BracedEntry* list = &entry; !list->number; list = list->entries.data()) {
    shape.push_back(std::ssize(list->entries));
    if (list->entries.empty()) break;
  }
  return shape;
}

void collect_numbers(const BracedEntry& entry, const Shape& shape, std::size_t axis,
                     std::vector<const BracedEntry*>& numbers) {
  const bool fits =
      entry.number ? axis == shape.size() : axis < shape.size() && std::ssize(entry.entries) == shape[axis];
  if (!fits) fail<ValueError>("asarray: the rows in the braces differ in length, or in depth, along axis {}", axis);
  if (entry.number) numbers.push_back(&entry);
  for (const BracedEntry& inner : entry.entries) collect_numbers(inner, shape, axis + 1, numbers);
}

/// `dtype` holds the number's kind.
void append_element(const Scalar& number, DType dtype, std::vector<std::byte>& bytes) {
  const DType part = part_dtype(dtype);
  const auto append = [&](Bits bits) {
    const auto all = std::as_bytes(std::span(&bits, 1)).first(itemsize(part));
    bytes.insert(bytes.end(), all.begin(), all.end());
  };
  append(is_float(part) ? float_bits(part, core::to_double(number)) : core::real_part<Bits>(number));
  if (is_complex(dtype)) append(float_bits(part, core::imaginary_part(number)));
}

}  // namespace

Tensor asarray(const detail::FlatElements& values, const CreateOptions& options) {
  const auto count = static_cast<std::int64_t>(values.bytes.size() / itemsize(values.dtype));
  return from_bytes(values.bytes, values.dtype, {count}, options);
}

Tensor asarray(std::initializer_list<BracedEntry> values, const CreateOptions& options) {
  const BracedEntry whole(values);
  const Shape shape = shape_of_braces(whole);
  std::vector<const BracedEntry*> numbers;
  collect_numbers(whole, shape, 0, numbers);

  DType dtype = numbers.empty() ? options.dtype.value_or(float64) : bool_;
  for (const BracedEntry* entry : numbers) {
    dtype = result_type(dtype, entry->dtype);
    if (options.dtype) core::check_fits("asarray", *entry->number, *options.dtype);
  }
  // Signed integers beside a `uint64` promote to `float64`, which would round them.
  const auto all_fit = [&](DType integer) {
    return std::ranges::all_of(numbers, [&](const BracedEntry* entry) {
      return !is_inexact(entry->dtype) && core::fits(*entry->number, integer);
    });
  };
  if (!numbers.empty() && is_float(dtype)) dtype = all_fit(int64) ? int64 : all_fit(uint64) ? uint64 : dtype;
  std::vector<std::byte> bytes;
  for (const BracedEntry* entry : numbers) append_element(*entry->number, dtype, bytes);
  return from_bytes(bytes, dtype, shape, options);
}

}  // namespace tenure
