// Runs gathers, scatters, sorts and the dtypes with parts in the interpreter, and compares their results with the
// CPU's.
#include <gtest/gtest.h>

#include "internal/interpreted.hpp"
#include "internal/interpreter/backend.hpp"
#include "internal/test_backend.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

void check_indexing(const Input& input, const Program& program) {
  const Tensors references = program(upload(core::context_for(Device("cpu")), input));
  for (const ir::Target& target : {cuda_target, small_target}) {
    SCOPED_TRACE(::testing::Message() << input.dtype << " " << input.shape << ", subgroups of "
                                      << target.subgroup_size);
    std::vector<std::string> launches;
    TestContext context(Device("cuda"), make_interpreter(target, launches));
    const Tensors results = program(upload(context, input));
    ASSERT_NO_THROW(eval(results));
    expect_near(results, references);
  }
}

/// From -20 to 20, with repeats.
Tensor indices_from(const Tensor& x) { return astype(x.index({slice(), 0}), int32); }

TEST(GroupIndexing, Gathers) {
  const Program program = [](const Tensor& x) {
    const Tensor indices = indices_from(x);
    return Tensors{x[indices], x.index({slice(), indices}), x.index({indices, flip(indices)}),
                   sum(flip(x)[indices], {.axis = 1}), x[x > 3]};
  };
  check_indexing({{50, 24}}, program);
  check_indexing({{45, 43}, int8}, program);
}

TEST(GroupIndexing, Assignments) {
  check_indexing({{70, 72}}, [](const Tensor& x) {
    Tensors results(5, x);
    results[0].set(3, x[4]);
    results[1].set(slice(1, 70), x[slice(0, 69)]);
    results[2].set({slice(), slice(0, 70)}, matrix_transpose(x)[slice(1, 71)]);
    results[3].set(indices_from(x), x);
    results[4].set({indices_from(x), flip(indices_from(x))}, x[slice(0, 70)].index({slice(), 1}));
    results.push_back(concat({x, flip(x)}, {.axis = 1}));
    return results;
  });
}

TEST(GroupIndexing, ScatteredSums) {
  for (const DType dtype : {int8, int64, float32})
    check_indexing({{50, 24}, dtype}, [](const Tensor& x) { return Tensors{scatter_add(x, indices_from(x), x)}; });
}

TEST(GroupIndexing, Sorts) {
  const Program program = [](const Tensor& x) { return Tensors{argsort(x * 997 + flip(x)), sort(x * 997 + flip(x))}; };
  check_indexing({{7, 13}}, program);
  // Tiles of many rows, whose numbers take two digits, and of one; of each size; and rows of several ragged tiles.
  check_indexing({{200, 17}}, program);
  for (const std::int64_t length : {257, 1280, 1500, 4352}) check_indexing({{3, length}, int16}, program);
  check_indexing({{2, 8001}, int16}, program);
  check_indexing({{4001}, float64, true}, program);
  check_indexing({{2, 2100}, int8}, [](const Tensor& x) { return Tensors{topk(x, 5).indices}; });
}

TEST(GroupIndexing, HalvesAndComplexNumbers) {
  for (const DType dtype : {float16, bfloat16, complex64, complex128}) {
    const Program program = [=](const Tensor& real_x) {
      const Tensor x = astype(real_x, dtype) * (is_complex(dtype) ? Scalar(Scalar::Complex{1, 2}) : Scalar(2));
      eval(x);
      Tensors parts;
      for (const Tensor& result : {x * flip(x), x + x, sum(x, {.axis = 0}), cumulative_sum(x, {.axis = 1}),
                                   contiguous(matrix_transpose(x)), scatter_add(x, indices_from(real_x), x)}) {
        eval(result);
        parts.push_back(real(result));
        if (is_complex(dtype)) parts.push_back(imag(result));
      }
      return parts;
    };
    check_indexing({{41, 44}}, program);
    check_indexing({{1, 1001}}, [=](const Tensor& x) {
      const Tensor squares = square(astype(x, dtype));
      eval(squares);
      return Tensors{real(squares + squares)};
    });
  }
}

}  // namespace
}  // namespace tenure::testing
