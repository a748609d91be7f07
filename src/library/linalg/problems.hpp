#pragma once

#include "compiler/schedules/linalg/small_programs.hpp"
#include "library/linalg/matrices.hpp"

// The one way from a function of `linalg` to a method. It chooses from the shapes, the device and its libraries alone:
// the kernel for small matrices, a vendor's routine, or a blocked algorithm.

namespace tenure::linalg {

using schedules::linalg::Problem;
using schedules::linalg::Triangle;

/// The results that `Problem::Kind` lists. The inputs are not empty, have one batch, and have a dtype that can be
/// factored.
Tensors compute(Problem::Kind kind, const Tensors& inputs, std::int64_t width = 0, Triangle triangle = {});

/// The same with the kernel for small matrices, which the problem must fit but for the number of right-hand sides.
Tensors compute_on_chip(Problem::Kind kind, const Tensors& inputs, std::int64_t width = 0, Triangle triangle = {});

/// What the kernels for this tensor's device are made for.
ir::Target kernel_target(const Tensor& x);
/// The side of the blocks of a large factorisation, which fit that kernel.
std::int64_t block_side(const Tensor& x);

/// Records a composite with results. Its inputs are packed first, and those that results start from are copied.
Tensors run_packed(const std::shared_ptr<const schedules::Composite>& composite, const Tensors& inputs);
/// The same with the inputs as they are.
Tensors run(const std::shared_ptr<const schedules::Composite>& composite, const Tensors& inputs);

}  // namespace tenure::linalg
