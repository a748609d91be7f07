#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/functions/value.hpp"
#include "tenure/creation.hpp"

// From values to what the library's functions take.

namespace tenure::functions {

/// The subject of the error that a value of the wrong kind gets: `{"sum", "axis"}` gives "sum: axis must be an integer,
/// not a float".
struct ArgumentName {
  std::string_view function;
  std::string_view parameter = {};

  std::string text() const;
};

[[noreturn]] void reject(const Value& value, const ArgumentName& subject, std::string_view wanted);

/// These read an array of rank 0 back, so `x[:argmax(x)]` works.
Number to_number(const Value& value, const ArgumentName& subject);
Integer to_wide_integer(const Value& value, const ArgumentName& subject);
std::int64_t to_integer(const Value& value, const ArgumentName& subject);
std::uint64_t to_unsigned(const Value& value, const ArgumentName& subject);
/// One integer, or a list, tuple or array of them.
std::vector<std::int64_t> to_integers(const Value& value, const ArgumentName& subject);
/// The same for any number of them.
std::vector<std::int64_t> to_positions(const Value& value, const ArgumentName& subject);
/// The rows of an array of one or two axes as lists, for an argument such as `pad_width`. Anything else is unchanged.
Value to_lists(const Value& value);
/// `n`, `(n,)` or `(before, after)`; or a list of those.
std::vector<std::pair<Value, Value>> to_pairs(const Value& value, const ArgumentName& subject);
/// An integer that no Scalar holds becomes a float if it is meant for a floating dtype: `x * 10**20`.
Scalar to_scalar(const Value& value, const ArgumentName& subject, bool is_for_floats);

/// A dtype, or a string that names one.
DType to_dtype(const Value& value, const ArgumentName& subject);
/// An array, a number, or nested lists of those. Only a tensor keeps its own device when `options` name none.
Tensor to_tensor(const Value& value, const ArgumentName& subject, const CreateOptions& options);
/// One entry of an index into a tensor on `device`.
Index to_index(const Value& entry, const Device& device);

/// The device of the first tensor in the value.
std::optional<Device> device_of(const Value& value);
/// The dtype of an array, or the value itself if it is a dtype.
std::optional<DType> dtype_in(const Value& value);

/// The dtype of that name; Python's `int`, `float` and `complex` name dtypes too.
std::optional<DType> find_named_dtype(std::string_view name);
std::vector<std::string_view> dtype_names();

}  // namespace tenure::functions
