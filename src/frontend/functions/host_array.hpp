#pragma once

#include <optional>
#include <vector>

#include "frontend/functions/convert.hpp"

// Between numbers and their bytes, on the host: it checks their range, and needs no kernel.

namespace tenure::functions {

/// Whether it is a number, or nested lists of only numbers.
bool holds_only_numbers(const Value& value);
/// An integer's residue in that field. Throws TypeError for any other number.
Number reduced(const Number& number, DType field);
Number reduced(const HugeInteger& integer, DType field);

/// For a value that holds only numbers. By default the dtype is the one that NumPy would infer.
HostArray pack_numbers(const Value& value, const ArgumentName& subject, std::optional<DType> dtype);

std::vector<Number> unpack_numbers(const HostArray& array);

}  // namespace tenure::functions
