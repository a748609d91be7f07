#pragma once

#include <vector>

#include "tenure/tensor.hpp"

// A part of the full convolution of two tensors of one rank and dtype, by each of the two methods.

namespace tenure::fft {

struct Convolution {
  /// An axis that is convolved, and the part of its full result that is wanted. The other axes broadcast.
  struct Axis {
    std::size_t number = 0;
    std::int64_t start = 0;
    std::int64_t count = 1;
  };

  /// The larger of the two along those axes, and the other.
  Tensor signal;
  Tensor kernel;
  std::vector<Axis> axes;
  /// Of the result.
  Shape shape;
};

/// About how many multiplications and additions of the direct method the transforms are worth. Nothing if they cannot
/// give exact integers on the device.
std::optional<double> cost_by_transforms(const Convolution& convolution);
/// Nothing if an element is not finite, or is so large that a transform could overflow, since that would spoil every
/// result. To find that out it evaluates floating inputs.
std::optional<Tensor> convolve_by_transforms(const Convolution& convolution);

}  // namespace tenure::fft
