#pragma once

#include "tenure/tensor.hpp"

namespace tenure::fft {

/// `pad`, `roll` and `concat` write their pieces into a new tensor, which fusion cannot skip. If `x` is such a result and
/// is still pending, this gives the same values as a choice between reads of the pieces, which fuses. Otherwise it gives
/// `x`.
Tensor with_pieces_gathered(const Tensor& x);

}  // namespace tenure::fft
