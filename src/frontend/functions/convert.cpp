#include "frontend/functions/convert.hpp"

#include <algorithm>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/suggestion.hpp"
#include "frontend/functions/host_array.hpp"
#include "library/ops/selection.hpp"
#include "tenure/joining.hpp"

namespace tenure::functions {
namespace {

constexpr Integer int64_min = std::numeric_limits<std::int64_t>::min();
constexpr Integer int64_max = std::numeric_limits<std::int64_t>::max();

/// Null unless the value is an array.
const Shape* shape_of(const Value& value) {
  if (const auto* handle = value.get<Handle>()) return &handle->shape();
  const HostArray* array = host_array_of(value);
  return array != nullptr ? &array->shape : nullptr;
}

bool is_integer_array(const Value& value, std::size_t rank) {
  const Shape* shape = shape_of(value);
  return shape != nullptr && shape->size() == rank && is_integer(*dtype_in(value));
}

std::vector<Number> elements_of(const Value& array) {
  if (const auto* handle = array.get<Handle>()) return read_numbers(handle->value());
  return unpack_numbers(*host_array_of(array));
}

Tensor upload(const HostArray& array, const CreateOptions& options) {
  return from_bytes(array.bytes, array.dtype, array.shape, options);
}

/// A list that holds arrays.
Tensor stack_items(const Value& list, const ArgumentName& subject, const CreateOptions& options) {
  const std::optional<Device> device = options.device ? options.device : device_of(list);
  std::vector<Tensor> tensors;
  for (const Value& item : list.get<Sequence>()->items()) {
    // Tensors move only if a device was asked for.
    const bool stays = device_of(item).has_value();
    tensors.push_back(to_tensor(item, subject, {.dtype = options.dtype, .device = stays ? options.device : device}));
    if (tensors.back().shape() != tensors[0].shape()) {
      fail<ValueError>("{} is not rectangular: it lists the shapes {} and {}", subject.text(),
                       to_string(tensors[0].shape()), to_string(tensors.back().shape()));
    }
  }
  return stack(tensors);
}

/// A huge position stays out of range.
std::int64_t position_of(const Number& number) {
  return static_cast<std::int64_t>(std::clamp(integer_value(number), int64_min, int64_max));
}

[[noreturn]] void reject_index(std::string_view found) {
  fail<IndexError>("an index must be an integer, a slice, None, ... or an array of integers or bools, not {}", found);
}

Index host_index(const HostArray& array, const Device& device) {
  if (array.dtype == bool_) return upload(array, {.device = device});
  if (!is_integer(array.dtype)) reject_index(dtype_name(array.dtype));
  // Beyond small work, kernels convert and check the positions, in under a tenth of the time.
  if (element_count(array.shape) > ir::max_small_elements)
    return ops::checked_at_the_call(upload(array, {.device = device}));
  std::vector<std::int64_t> positions;
  for (const Number& number : unpack_numbers(array)) positions.push_back(position_of(number));
  if (array.shape.empty()) return positions[0];
  return Positions{std::move(positions), array.shape};
}

}  // namespace

std::string ArgumentName::text() const {
  return parameter.empty() ? std::string(function) : formatted("{}: {}", function, parameter);
}

void reject(const Value& value, const ArgumentName& subject, std::string_view wanted) {
  fail<TypeError>("{} must be {}, not {}", subject.text(), wanted, describe(value));
}

Number to_number(const Value& value, const ArgumentName& subject) {
  if (const auto* number = value.get<Number>()) return *number;
  if (value.is<HugeInteger>()) reject_huge_integer();
  const Shape* shape = shape_of(value);
  if (shape == nullptr || !shape->empty() || is_field(dtype_in(value).value_or(bool_)))
    reject(value, subject, "a number");
  return elements_of(value)[0];
}

Integer to_wide_integer(const Value& value, const ArgumentName& subject) {
  const auto* number = value.get<Number>();
  const bool is_whole = number != nullptr ? !is_real(*number) && !has_imaginary_part(*number)
                                          : value.is<HugeInteger>() || is_integer_array(value, 0);
  if (!is_whole) reject(value, subject, "an integer");
  return integer_value(to_number(value, subject));
}

std::int64_t to_integer(const Value& value, const ArgumentName& subject) {
  const Integer integer = to_wide_integer(value, subject);
  if (integer < int64_min || integer > int64_max) fail<OverflowError>("{} does not fit 64 bits", subject.text());
  return static_cast<std::int64_t>(integer);
}

std::uint64_t to_unsigned(const Value& value, const ArgumentName& subject) {
  const Integer integer = to_wide_integer(value, subject);
  if (integer < 0 || integer > std::numeric_limits<std::uint64_t>::max())
    fail<ValueError>("{} must be from 0 to 2**64 - 1", subject.text());
  return static_cast<std::uint64_t>(integer);
}

std::vector<std::int64_t> to_integers(const Value& value, const ArgumentName& subject) {
  const auto* sequence = value.get<Sequence>();
  const std::int64_t count = sequence != nullptr          ? std::ssize(sequence->items())
                             : is_integer_array(value, 1) ? shape_of(value)->back()
                                                          : 1;
  if (count > max_rank) {
    fail<ValueError>("{} has {} entries, over the rank limit of {}", subject.text(), count, max_rank);
  }
  return to_positions(value, subject);
}

std::vector<std::int64_t> to_positions(const Value& value, const ArgumentName& subject) {
  const auto* sequence = value.get<Sequence>();
  if (sequence == nullptr && !is_integer_array(value, 1)) return {to_integer(value, subject)};
  std::vector<std::int64_t> integers;
  if (sequence != nullptr) {
    for (const Value& item : sequence->items()) integers.push_back(to_integer(item, subject));
  } else {
    for (const Number& number : elements_of(value)) integers.push_back(to_integer({number}, subject));
  }
  return integers;
}

Value to_lists(const Value& value) {
  const Shape* shape = shape_of(value);
  if (shape == nullptr || shape->empty() || shape->size() > 2 || std::ranges::max(*shape) > max_rank) return value;
  std::vector<Value> items;
  for (const Number& number : elements_of(value)) items.push_back({number});
  if (shape->size() == 1) return {Sequence(Sequence::Kind::List, std::move(items))};
  std::vector<Value> rows;
  for (auto start = items.begin(); start != items.end(); start += shape->back()) {
    rows.push_back({Sequence(Sequence::Kind::List, {start, start + shape->back()})});
  }
  return {Sequence(Sequence::Kind::List, std::move(rows))};
}

std::vector<std::pair<Value, Value>> to_pairs(const Value& value, const ArgumentName& subject) {
  const auto to_pair = [&](const Value& entry) {
    const auto* sequence = entry.get<Sequence>();
    if (sequence == nullptr) return std::pair(entry, entry);
    const std::vector<Value>& items = sequence->items();
    if (items.empty() || items.size() > 2)
      fail<ValueError>("{} lists {} numbers in the place of (before, after)", subject.text(), items.size());
    return std::pair(items.front(), items.back());
  };
  const Value lists = to_lists(value);
  const auto* sequence = lists.get<Sequence>();
  if (sequence == nullptr || (!sequence->items().empty() && !sequence->items()[0].is<Sequence>()))
    return {to_pair(lists)};
  std::vector<std::pair<Value, Value>> pairs;
  for (const Value& item : sequence->items()) pairs.push_back(to_pair(item));
  return pairs;
}

Scalar to_scalar(const Value& value, const ArgumentName& subject, bool is_for_floats) {
  if (const auto* huge = value.get<HugeInteger>(); huge != nullptr && is_for_floats) return real_value(*huge);
  const Number number = to_number(value, subject);
  return is_for_floats && !fits_scalar(number) ? Scalar(real_value(number)) : to_scalar(number);
}

DType to_dtype(const Value& value, const ArgumentName& subject) {
  if (const auto* dtype = value.get<DType>()) return *dtype;
  const auto* name = value.get<std::string>();
  if (name == nullptr) reject(value, subject, "a dtype");
  if (const auto dtype = find_named_dtype(*name)) return *dtype;
  fail<TypeError>("unknown dtype {}{}", in_quotes(*name), suggestion(*name, dtype_names()));
}

Tensor to_tensor(const Value& value, const ArgumentName& subject, const CreateOptions& options) {
  if (const auto* handle = value.get<Handle>()) return asarray(handle->value(), options);
  if (const HostArray* array = host_array_of(value)) return upload(*array, options);
  if (holds_only_numbers(value)) return upload(pack_numbers(value, subject, options.dtype), options);
  if (!value.is<Sequence>()) reject(value, subject, "a tensor, a number or a list of those");
  return stack_items(value, subject, options);
}

Index to_index(const Value& entry, const Device& device) {
  if (const auto* range = entry.get<Slice>()) return *range;
  if (const auto* number = entry.get<Number>()) {
    if (const bool* truth = std::get_if<bool>(number)) return asarray(*truth, {.device = device});
    if (!std::holds_alternative<Integer>(*number)) reject_index(describe(entry));
    if (position_of(*number) != integer_value(*number)) fail<IndexError>("the index does not fit 64 bits");
    return position_of(*number);
  }
  if (entry.is<None>()) return newaxis;
  if (entry.is<Ellipsis>()) return ellipsis;
  if (const auto* handle = entry.get<Handle>()) return handle->value();
  if (const HostArray* array = host_array_of(entry)) return host_index(*array, device);
  if (!entry.is<Sequence>()) reject_index(describe(entry));

  const ArgumentName subject{"an index"};
  if (!holds_only_numbers(entry)) {
    return to_tensor(entry, subject, {.device = device_of(entry) ? std::nullopt : std::optional(device)});
  }
  HostArray array = pack_numbers(entry, subject, std::nullopt);
  if (array.bytes.empty()) array.dtype = int64;
  return host_index(array, device);
}

std::optional<Device> device_of(const Value& value) {
  if (const auto* handle = value.get<Handle>()) return handle->device();
  if (const auto* sequence = value.get<Sequence>()) {
    for (const Value& item : sequence->items()) {
      if (const std::optional<Device> device = device_of(item)) return device;
    }
  }
  return std::nullopt;
}

std::optional<DType> dtype_in(const Value& value) {
  if (const auto* handle = value.get<Handle>()) return handle->dtype();
  if (const HostArray* array = host_array_of(value)) return array->dtype;
  return value.is<DType>() ? std::optional(*value.get<DType>()) : std::nullopt;
}

std::optional<DType> find_named_dtype(std::string_view name) {
  if (name == "int") return int64;
  if (name == "float") return float64;
  if (name == "complex") return complex128;
  if (name == "bool_") return bool_;
  if (name == "double") return float64;
  // NumPy's codes, such as "f4" and "<i8".
  const std::string_view code =
      name.starts_with('<') || name.starts_with('=') || name.starts_with('|') ? name.substr(1) : name;
  if (const auto dtype = detail::find_outside(&detail::OutsideNames::numpy, code)) return dtype;
  return dtype_from_name(name);
}

std::vector<std::string_view> dtype_names() {
  std::vector<std::string_view> names;
  for (const DType dtype : all_dtypes()) names.push_back(dtype_name(dtype));
  return names;
}

}  // namespace tenure::functions
