#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "program/value.hpp"
#include "tenure/creation.hpp"

// From a program's values to what the library's functions take. `role` is the subject of the error that a value of the
// wrong kind gets: "sum: axis" gives "sum: axis must be an integer, not a float".

namespace tenure::program {

[[noreturn]] void reject(const Value& value, std::string_view role, std::string_view wanted);

/// Waits for the only element of `tensor`.
Number read_number(const Tensor& tensor);

/// These read a tensor of rank 0 back, so `x[argmax(x)]` works.
Number to_number(const Value& value, std::string_view role);
Integer to_wide_integer(const Value& value, std::string_view role);
std::int64_t to_integer(const Value& value, std::string_view role);
/// One integer, or a list or tuple of them.
std::vector<std::int64_t> to_integers(const Value& value, std::string_view role);

/// Python's truth test.
bool to_truth(const Value& value);
/// A dtype, or a string that names one.
DType to_dtype(const Value& value, std::string_view role);
/// A tensor, a number, or nested lists of numbers.
Tensor to_tensor(const Value& value, std::string_view role, const CreateOptions& options);

/// The dtype of that name; Python's `int` and `float` name dtypes too.
std::optional<DType> find_named_dtype(std::string_view name);
std::vector<std::string_view> dtype_names();

}  // namespace tenure::program
