#pragma once

#include <iosfwd>
#include <string>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// The values as NumPy's `print` shows them. Past 1000 elements only the first and last three entries of each axis are
/// shown, and only those are read from the device.
std::string to_string(const Tensor& tensor);
/// As NumPy's `repr` shows an array, with the dtype and the device: "Tensor([1, 2], dtype=int8, device='cpu')".
std::string repr(const Tensor& tensor);
/// `to_string`, with at most the stream's precision in digits after the point, or with `std::fixed` or
/// `std::scientific` exactly so many. A stream as it starts, with neither and a precision of 6, gets NumPy's default
/// of 8.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace tenure
#pragma GCC visibility pop
