#pragma once

#include "runtime/backend.hpp"

// Runs a test kernel on a device, and reports which of its floating instructions are exact enough to use directly.

namespace tenure::vulkan {

/// What the device's instructions were observed to do, in every float width that it has.
struct ArithmeticTrial {
  bool fuses_multiply_add = true;
  /// Whether division and square root both round correctly.
  bool divides_exactly = true;
  /// Whether the `float32` reciprocal square root gives IEEE's results for zeros, negative numbers, infinities and NaN.
  /// Vulkan specifies it only for positive numbers.
  bool inverts_roots = true;
};

/// Compares the device's results with the host's for about a thousand operands from most of the range. An approximate
/// instruction fails on many of them.
ArithmeticTrial try_arithmetic(runtime::Backend& backend, bool has_float64);

/// Runs one kernel before the back end is in use. Its arguments are the addresses of `data` at these offsets, and
/// `data` is copied to the device before it, and back after it.
void run_trial(runtime::Backend& backend, const ir::Kernel& kernel, std::int64_t group_count, std::span<std::byte> data,
               const std::vector<std::size_t>& offsets);

}  // namespace tenure::vulkan
