// Runs the tile schedules in the interpreter, which finds races, and compares their results with the CPU's.
#include <gtest/gtest.h>

#include "internal/interpreted.hpp"
#include "internal/interpreter/backend.hpp"
#include "internal/test_backend.hpp"
#include "tenure/kernel.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

/// As NVIDIA's Vulkan driver is.
constexpr ir::Target fragment_target{.max_group_size = 1024,
                                     .subgroup_size = 32,
                                     .shared_bytes = 48 << 10,
                                     .fused_multiply_add = true,
                                     .half_conversions = true,
                                     .float16_fragments = true,
                                     .int8_fragments = true};
constexpr std::array matrix_targets = {cuda_target, cuda::target_for(86), fragment_target};

using Contraction = std::function<Tensors(const Tensors&)>;

/// Returns the first launch.
std::string check_on(const ir::Target& target, const std::vector<Input>& inputs, const Contraction& program,
                     double tolerance = 0) {
  std::vector<std::string> launches;
  TestContext context(Device("cuda"), make_interpreter(target, launches));
  Tensors operands;
  Tensors on_cpu;
  for (const Input& input : inputs) {
    operands.push_back(upload(context, input));
    on_cpu.push_back(upload(core::context_for(Device("cpu")), input));
  }
  const Tensors results = program(operands);
  for (const Tensor& result : results) eval(result);
  expect_near(results, program(on_cpu), tolerance);
  return launches[0];
}

Tensor turned(const Tensor& x) { return matrix_transpose(x); }
Tensor wide_product(const Tensor& a, const Tensor& b) {
  return matmul(a, b, {.dtype = is_integer(a.dtype()) ? int32 : compute_dtype(a.dtype())});
}

/// Of (m, k), (k, n), (k, m) and (n, k).
Tensors every_transposition(const Tensors& x) {
  return {wide_product(x[0], x[1]) + 1, wide_product(turned(x[2]), x[1]), wide_product(x[0], turned(x[3])),
          wide_product(turned(x[2]), turned(x[3]))};
}

std::vector<Input> transposed_inputs(std::int64_t m, std::int64_t k, std::int64_t n, DType dtype) {
  return {{{m, k}, dtype}, {{k, n}, dtype}, {{k, m}, dtype}, {{n, k}, dtype}};
}

TEST(GroupContractions, PlainArithmetic) {
  for (const ir::Target& target : {cuda::target_for(61), small_target}) {
    check_on(target, transposed_inputs(35, 41, 9, float32), every_transposition);
    check_on(target, transposed_inputs(68, 36, 40, float16), every_transposition);
    check_on(target, transposed_inputs(9, 21, 70, int8), every_transposition);
  }
}

TEST(GroupContractions, MatrixInstructions) {
  for (const ir::Target& target : matrix_targets) {
    check_on(target, transposed_inputs(35, 41, 19, float16), every_transposition);
    check_on(target, transposed_inputs(40, 136, 24, bfloat16), every_transposition);
    check_on(target, transposed_inputs(20, 36, 44, float16), every_transposition);
    check_on(target, transposed_inputs(32, 144, 48, int8), every_transposition);
  }
  check_on(cuda_target, transposed_inputs(35, 41, 68, float64), every_transposition);
}

// A target with few multiprocessors takes the largest tiles for products that the interpreter can afford.
TEST(GroupContractions, TheLargestTiles) {
  const std::array<std::string, 3> launches = {"1 x 256 x 128", "2 x 128 x 8", "2 x 128 x 8"};
  for (std::size_t at = 0; at < matrix_targets.size(); ++at) {
    ir::Target target = matrix_targets[at];
    target.busy_items = 256;
    EXPECT_EQ(check_on(target, transposed_inputs(120, 264, 248, float16), every_transposition), launches[at]);
  }
  ir::Target target = cuda_target;
  target.busy_items = 256;
  EXPECT_EQ(check_on(
                target, {{{124, 36}}}, [](const Tensors& x) { return Tensors{tanh(matmul(x[0], turned(x[0])) / 999)}; },
                1e-6),
            "1 x 256 x 4");
}

TEST(GroupContractions, SplitDepthAndSmallMatrices) {
  for (const ir::Target& target : {cuda_target, small_target}) {
    check_on(target, {{{1100, 12}}}, [](const Tensors& x) { return Tensors{matmul(turned(x[0]), x[0]) + 1}; });
    check_on(target, {{{300, 3, 7}}}, [](const Tensors& x) {
      return Tensors{matmul(x[0], turned(x[0])), matmul(turned(x[0]), x[0])};
    });
  }
}

TEST(GroupContractions, Reductions) {
  const Contraction extremes = [](const Tensors& x) {
    return Tensors{argmin(wide_product(x[0], turned(x[1])), {.axis = 1}),
                   max(wide_product(x[0], turned(x[1])) * 2, {.axis = 0}), argmax(wide_product(x[0], turned(x[1])))};
  };
  const Contraction nearest = [](const Tensors& x) {
    return Tensors{argmin(sum(square(expand_dims(x[0], 1) - x[1]), {.axis = 2}), {.axis = 1})};
  };
  for (const ir::Target& target : {cuda_target, fragment_target, small_target}) {
    check_on(target, {{{20, 24}, float16, true}, {{600, 24}, float16}}, extremes);
    check_on(target, {{{65, 17}}, {{70, 17}}}, nearest);
  }
}

TEST(GroupContractions, Attention) {
  const Contraction causal = [](const Tensors& x) {
    const Tensor keys = core::iota({x[1].shape()[0]}, core::context_of(x[0]));
    const Tensor is_past = core::iota({x[0].shape()[0], 1}, core::context_of(x[0])) + 9 >= keys;
    return Tensors{
        wide_product(
            astype(softmax(where(is_past, wide_product(x[0], turned(x[1])) / 2000, -1e9), {.axis = -1}), x[2].dtype()),
            x[2]) +
        50};
  };
  for (const ir::Target& target : {cuda_target, fragment_target, small_target}) {
    for (const DType dtype : {float16, float32}) {
      check_on(target, {{{40, 24}, dtype}, {{200, 24}, dtype}, {{200, 16}, dtype}}, causal, 1e-3);
      check_on(target, {{{70, 9}, dtype}, {{75, 9}, dtype}, {{75, 11}, dtype}}, causal, 1e-3);
    }
  }
  ir::Target target = cuda_target;
  target.busy_items = 256;
  EXPECT_EQ(check_on(target, {{{130, 128}, bfloat16}, {{330, 128}, bfloat16}, {{330, 128}, bfloat16}}, causal, 1e-2),
            "2 x 256 x 64");
}

TEST(GroupContractions, UsersKernels) {
  const auto multiply = kernel({}, [](const lang::Input& a, const lang::Input& b, const lang::Output& out) {
    const DType sum = out.dtype();
    const lang::Array left = lang::shared({32, 32}, a.dtype());
    const lang::Array right = lang::shared({32, 32}, a.dtype());
    const lang::Array result = lang::shared({32, 32}, sum);
    const lang::Value row = lang::floor_divide(lang::item_id(), 32);
    const lang::Value column = lang::item_id() % 32;
    const lang::MatrixSums sums(32, 32, a.dtype());
    for (int first = 0; first < 32; first += 2) {
      left(row + first, column) = a(row + first, column);
      right(row + first, column) = b(row + first, column);
    }
    sums.add_product(left, right);
    sums.add_product(left, right, {.transpose_a = true, .transpose_b = true});
    sums.store(result);
    for (int first = 0; first < 32; first += 2) out(row + first, column) = result(row + first, column);
  });
  const Contraction program = [&](const Tensors& x) {
    const Tensor out = astype(x[0], x[0].dtype() == int8 ? int32 : float32);
    return Tensors{multiply({.items = {64}}, x[0], x[0] + x[0], out)};
  };
  for (const ir::Target& target : {cuda_target, small_target}) {
    for (const DType dtype : {float16, bfloat16, int8}) check_on(target, {{{32, 32}, dtype}}, program);
  }
}

}  // namespace
}  // namespace tenure::testing
