// Runs fields' work on the schedules for groups in the interpreter, which checks every access.
#include <gtest/gtest.h>

#include "internal/interpreted.hpp"
#include "internal/interpreter/backend.hpp"
#include "internal/test_backend.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

/// The program gets a matrix of the base, and weights of the extension for its columns and for its rows.
void check_field(const Shape& shape,
                 const std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>& program) {
  for (const DType dtype : {koalabear4, goldilocks2}) {
    const auto run = [&](runtime::Context& context) {
      const auto weights = [&](const Shape& extents) {
        Tensor x = from_coefficients(upload(context, {as_words(dtype, extents).second, part_dtype(dtype)}));
        eval(x);
        return x;
      };
      return canonical(
          program(upload(context, {shape, part_dtype(dtype)}), weights({shape[1]}), weights({shape[0], 1})));
    };
    const auto integers = [](const Tensor& x) { return astype(x, uint64).to_vector<std::uint64_t>(); };
    for (const ir::Target& target : {cuda_target, small_target}) {
      std::vector<std::string> launches;
      TestContext context(Device("cuda"), make_interpreter(target, launches));
      EXPECT_EQ(integers(run(context)), integers(run(core::context_for(Device("cpu"))))) << dtype << " " << shape;
    }
  }
}

TEST(GroupFields, TeamsTakeSeveralRowsBesideWideWeights) {
  for (const Shape& shape : {Shape{35, 132}, Shape{33, 51}, Shape{34, 4100}})
    check_field(shape, [](const Tensor& x, const Tensor& across, const Tensor&) { return vecdot(x, across); });
}

TEST(GroupFields, DotsDownColumns) {
  check_field({700, 12},
              [](const Tensor& x, const Tensor&, const Tensor& down) { return vecdot(x, down, {.axis = -2}); });
}

TEST(GroupFields, ScansAndTransposesOfAnExtension) {
  check_field({20, 70}, [](const Tensor& x, const Tensor& across, const Tensor& down) {
    return contiguous(matrix_transpose(cumulative_sum(x * across + down, {.axis = 1})));
  });
}

TEST(GroupFields, TransformsInBothOrders) {
  check_field({64, 256}, [](const Tensor& x, const Tensor& across, const Tensor& down) {
    const Tensor values = ntt(ntt(x, {.bit_reversed = true}), {.axis = 0});
    const Tensor lines = values.index({slice(0, 3)}) * across + down.index({slice(0, 3)});
    return ntt(lines, {.inverse = true, .bit_reversed = true}) +
           reshape(ntt(reshape(x, {-1}), {.bit_reversed = true}), x.shape())[5];
  });
}

TEST(GroupFields, SharedInversions) {
  check_field({90, 93},
              [](const Tensor& x, const Tensor& across, const Tensor& down) { return 1 / (1 / x + across) + down; });
}

TEST(GroupFields, MerkleTrees) {
  check_field({3, 5},
              [](const Tensor& x, const Tensor& across, const Tensor&) { return merkle_tree(x * across).digests; });
}

}  // namespace
}  // namespace tenure::testing
