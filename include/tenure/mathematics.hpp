#pragma once

#include <optional>
#include <utility>

#include "tenure/tensor.hpp"

// The elementwise functions that NumPy has beyond the array API standard. They broadcast and promote as those of
// elementwise.hpp do.

#pragma GCC visibility push(default)
namespace tenure {

/// `floor_divide` and `remainder`.
std::pair<Tensor, Tensor> divmod(const Operand& a, const Operand& b);
/// The remainder with the sign of `a`, as in C. For integers it is 0 where `b` is.
Tensor fmod(const Operand& a, const Operand& b);
/// `pow` in `float64` or `complex128`.
Tensor float_power(const Operand& a, const Operand& b);
/// A NaN loses to a number.
Tensor fmin(const Operand& a, const Operand& b);
Tensor fmax(const Operand& a, const Operand& b);
/// `abs` of a real tensor, always with a floating result.
Tensor fabs(const Tensor& x);
/// 0 where `x` is negative, 1 where it is positive, and else `at_zero`.
Tensor heaviside(const Operand& x, const Operand& at_zero);

Tensor cbrt(const Tensor& x);
Tensor exp2(const Tensor& x);
/// `log2(exp2(a) + exp2(b))` without overflow.
Tensor logaddexp2(const Operand& a, const Operand& b);
/// `sin(pi * x) / (pi * x)`.
Tensor sinc(const Tensor& x);
/// The modified Bessel function of the first kind and order 0.
Tensor i0(const Tensor& x);
Tensor deg2rad(const Tensor& x);
Tensor rad2deg(const Tensor& x);

struct AngleOptions {
  bool deg = false;
};

/// The argument of each complex number, from -pi to pi.
Tensor angle(const Tensor& z, const AngleOptions& options = {});
/// Whether each imaginary part is zero, and whether it is not.
Tensor isreal(const Tensor& x);
Tensor iscomplex(const Tensor& x);

struct RealIfCloseOptions {
  /// Above 1 it counts in the dtype's epsilons.
  double tol = 100;
};

/// The real parts if every imaginary part is under the tolerance, else `x`. It waits for the answer.
Tensor real_if_close(const Tensor& x, const RealIfCloseOptions& options = {});

/// A mantissa of magnitude from 0.5 to below 1, and an `int32` exponent of two.
std::pair<Tensor, Tensor> frexp(const Tensor& x);
/// `x * 2 ** exponent`, rounded once.
Tensor ldexp(const Operand& x, const Operand& exponent);
/// The fractional and the whole part, both with the sign of `x`.
std::pair<Tensor, Tensor> modf(const Tensor& x);
/// The step from each element to the next float away from zero.
Tensor spacing(const Tensor& x);
Tensor isposinf(const Tensor& x);
Tensor isneginf(const Tensor& x);

struct NanToNumOptions {
  double nan = 0;
  /// By default the dtype's largest and lowest finite values.
  std::optional<double> posinf = std::nullopt;
  std::optional<double> neginf = std::nullopt;
};

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});
/// `x` itself, or a ValueError if it has a NaN or an infinity. It waits for the answer.
Tensor asarray_chkfinite(const Tensor& x);
/// Whether the shapes broadcast and all elements are equal. It waits for the answer.
bool array_equiv(const Tensor& a, const Tensor& b);

/// Of the magnitudes of integers.
Tensor gcd(const Operand& a, const Operand& b);
Tensor lcm(const Operand& a, const Operand& b);
/// The number of ones in each integer's magnitude, as `uint8`.
Tensor bitwise_count(const Tensor& x);

}  // namespace tenure
#pragma GCC visibility pop
