// Products with fused work, at sizes that reach each schedule of a GPU. `tools/check_gpu.sh` runs these under
// compute-sanitizer. The reference is the same program in `float64` on the CPU, with every product stored.
#include <functional>

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

using Operands = std::vector<Tensor>;
using Multiply = std::function<Tensor(const Tensor&, const Tensor&)>;
using FusedProgram = Tensor (*)(const Multiply&, const Operands&);

Tensor layer(const Multiply& times, const Operands& x) { return maximum(times(x[0], x[1]) + x[2], 0); }
Tensor transposed_product(const Multiply& times, const Operands& x) {
  return times(matrix_transpose(x[0]), matrix_transpose(x[1]));
}
Tensor best_scores(const Multiply& times, const Operands& x) {
  return max(times(x[0], matrix_transpose(x[1])), {.axis = -1});
}
Tensor least_distances(const Multiply& /*times*/, const Operands& x) {
  return min(sum(square(expand_dims(x[0], 1) - x[1]), {.axis = 2}), {.axis = 1});
}
Tensor convolution(const Multiply& /*times*/, const Operands& x) {
  return einsum("nhwcij,oijc->nhwo", {sliding_window_view(x[0], {3, 3}, {.axis = {1, 2}}), x[1]});
}
Tensor causal_attention(const Multiply& times, const Operands& x) {
  const Tensor scores = times(x[0], matrix_transpose(x[1])) / 16;
  const Tensor is_past = tril(ones({x[0].shape()[1], x[1].shape()[1]}, {bool_, scores.device()}));
  return times(softmax(where(is_past, scores, -1e4), {.axis = -1}), x[2]);
}

struct FusedProduct {
  const char* name;
  FusedProgram program;
  std::vector<Shape> shapes;
};

const std::vector<FusedProduct> fused_products = {
    {"odd_layer", layer, {{131, 77}, {77, 93}, {93}}},
    {"large_layer", layer, {{2040, 136}, {136, 2056}, {2056}}},
    {"transposed", transposed_product, {{200, 264}, {136, 200}}},
    {"deep", transposed_product, {{9000, 24}, {40, 9000}}},
    {"few_rows", transposed_product, {{520, 3}, {300, 520}}},
    {"small_matrices", transposed_product, {{700, 5, 6}, {700, 7, 5}}},
    {"best_scores", best_scores, {{300, 72}, {3000, 72}}},
    {"least_distances", least_distances, {{300, 19}, {200, 19}}},
    {"convolution", convolution, {{3, 19, 21, 16}, {24, 3, 3, 16}}},
    {"odd_attention", causal_attention, {{2, 150, 23}, {2, 301, 23}, {2, 301, 37}}},
    {"attention_of_many_heads", causal_attention, {{130, 136, 64}, {130, 200, 64}, {130, 200, 64}}},
    {"attention_of_wide_heads", causal_attention, {{3, 136, 128}, {3, 200, 128}, {3, 200, 128}}},
};

TENURE_DEVICE_TABLE_SUITE(Contraction, names_of(fused_products));

TEST_P(Contraction, IsNearFloat64) {
  const auto& [name, program, shapes] = fused_products[row()];
  const Device cpu("cpu");
  const Multiply fused = [](const Tensor& a, const Tensor& b) { return matmul(a, b); };
  const Multiply stored = [](const Tensor& a, const Tensor& b) {
    const Tensor product = matmul(contiguous(a), b);
    eval(product);
    return product;
  };
  for (const auto& [dtype, tolerance] :
       {std::pair{float16, 2e-3}, {bfloat16, 2e-2}, {float32, 1e-5}, {float64, 1e-13}}) {
    Operands operands;
    Operands wide;
    for (const Shape& shape : shapes) {
      const Tensor values = astype(random::normal(shape, {.seed = operands.size(), .device = cpu}), dtype);
      operands.push_back(values.to_device(device()));
      wide.push_back(astype(values, float64));
      eval({values, operands.back(), wide.back()});
    }
    const Tensor wanted = program(stored, wide);
    const Tensor error = max(abs(astype(program(fused, operands).to_device(cpu), float64) - wanted));
    EXPECT_LE(error.item<double>(), tolerance * max(abs(wanted)).item<double>()) << dtype_name(dtype);
  }
}

}  // namespace
}  // namespace tenure::test
