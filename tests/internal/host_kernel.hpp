#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/trace/value.hpp"

// Runs a traced function of a few columns of numbers through the CPU back end.

namespace tenure::test {

using Values = std::vector<tracing::Value>;

struct HostKernel {
  /// Of every input and output.
  ir::Type type;
  bool has_fused_multiply_add;
  std::size_t input_count;
  std::function<Values(const Values&)> body;
};

/// The lanes of one register.
int widest_lanes(DType dtype);

ir::Kernel lowered(const HostKernel& kernel);

/// The inputs have one length. `T` is `float`, `double` or `std::uint64_t`, as the kernel's dtype says.
template <class T>
std::vector<std::vector<T>> run(const HostKernel& kernel, std::vector<std::vector<T>> inputs);

/// Converts to and from the kernel's floating dtype.
std::vector<std::vector<double>> run_floating(const HostKernel& kernel, const std::vector<std::vector<double>>& inputs);

/// TENURE_TEST_SAMPLES makes the search for the worst error longer.
std::size_t sample_count(std::size_t by_default);

}  // namespace tenure::test
