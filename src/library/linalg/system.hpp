#pragma once

#include "library/linalg/matrices.hpp"

namespace tenure::linalg {

/// The two sides of `a @ x = b`, checked, in one dtype, and as matrices with one batch. If there is only one `a`, and
/// it is worth factoring only once, the batch of `b` becomes further columns.
class System {
 public:
  System(std::string_view name, const Tensor& left, const Tensor& right);

  /// Solutions for `a` and `b`, in the shape that the caller expects.
  Tensor restored(const Tensor& x) const;

  std::string_view name;
  Tensor a;
  Tensor b;

 private:
  bool is_vector_;
  /// The batch and the columns of the right side.
  Shape batch_;
  std::int64_t columns_ = 1;
};

}  // namespace tenure::linalg
