#pragma once

#include <array>
#include <cmath>

// The buffer that the kernel of arithmetic_trial.hpp reads and fills in.

namespace tenure::vulkan {

inline constexpr std::array<float, 6> trial_edge_cases = {0.0F, -0.0F, -1.0F, INFINITY, -INFINITY, NAN};

template <class Float>
struct TrialSample {
  Float a;
  Float b;
  Float quotient;
  Float root;
  /// The rounding error of `a * b`, as a fused multiply-add finds it.
  Float rounding_error;
  /// Each of `trial_edge_cases` in turn, which the kernel replaces by its reciprocal square root.
  Float edge;
};

struct TrialSamples {
  static constexpr int count = 1024;

  template <class Float>
  using Of = std::array<TrialSample<Float>, count>;

  Of<float> narrow;
  Of<double> wide;
};

}  // namespace tenure::vulkan
