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
/// Nothing if `safeguards_for` gives nothing.
std::optional<Tensor> convolve_by_transforms(const Convolution& convolution, bool keeps_quiet_parts);

/// What floating inputs need of transforms.
struct Safeguards {
  /// To compute in.
  DType dtype = float64;
  /// Whether the signal has a run of zeros about as long as the kernel.
  bool has_silence = false;
};

/// It evaluates the inputs. Nothing if transforms of `length` points would spoil every result: if an element is not
/// finite, or could overflow. With `keeps_quiet_parts`, also if some part of the signal would drown in the errors of
/// another.
std::optional<Safeguards> safeguards_for(const Convolution& convolution, std::int64_t length, bool keeps_quiet_parts);
/// An elementwise function of the sums: they are whole numbers if all inputs are, and not negative if none is.
Tensor with_exact_values(const Convolution& convolution, const Tensor& sums);
/// The result, with zeros where all its terms from the signal are.
Tensor with_exact_silence(const Convolution& convolution, const Tensor& result);

}  // namespace tenure::fft
