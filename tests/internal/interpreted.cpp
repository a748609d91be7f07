#include "internal/interpreted.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>

#include "library/core/tensor_nodes.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::testing {

Tensor upload(runtime::Context& context, const Input& input) {
  std::mt19937 random(1);
  const std::size_t size_bytes = itemsize(input.dtype);
  std::vector<std::byte> bytes(byte_size(input.shape, input.dtype));
  for (std::size_t offset = input.leading_zeros * size_bytes; offset < bytes.size(); offset += size_bytes) {
    Bits bits = integer_bits(input.dtype, static_cast<std::int64_t>(random() % 41) - 20);
    if (input.has_nans && random() % 500 == 0) bits = float_bits(input.dtype, std::nan(""));
    std::memcpy(&bytes[offset], &bits, size_bytes);
  }
  auto buffer = context.pool().allocate(bytes.size());
  context.streams().main().queue().upload(buffer->address(), bytes);
  return core::wrap(graph::make_input(context, input.dtype, input.shape, std::move(buffer)));
}

std::vector<double> values_of(const Tensor& x) {
  return astype(x.to_device(Device("cpu")), float64).to_vector<double>();
}

void expect_near(const Tensors& results, const Tensors& references, double tolerance) {
  for (std::size_t output = 0; output < results.size(); ++output) {
    const std::vector<double> got = values_of(results[output]);
    const std::vector<double> wanted = values_of(references[output]);
    ASSERT_EQ(got.size(), wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
      ASSERT_NEAR(got[i], wanted[i], tolerance * std::abs(wanted[i])) << "output " << output << " at " << i;
    }
  }
}

}  // namespace tenure::testing
