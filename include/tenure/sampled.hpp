#pragma once

#include <cstdint>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "tenure/creation.hpp"
#include "tenure/tensor.hpp"

// Functions of samples along an axis: slopes, areas, interpolation, convolution and windows.

#pragma GCC visibility push(default)
namespace tenure {

struct GradientOptions {
  Axes axis = {};
  /// 1 or 2: the order of the differences at the two ends.
  std::int64_t edge_order = 1;
};

/// The slope along each of the axes. `spacings` are none, one number, or for each axis a number or the coordinates.
std::vector<Tensor> gradient(const Tensor& x, const std::vector<Operand>& spacings = {},
                             const GradientOptions& options = {});

struct TrapezoidOptions {
  /// The coordinates. Without them the samples are `dx` apart.
  std::optional<Tensor> x = std::nullopt;
  Operand dx = 1.0;
  std::int64_t axis = -1;
};

Tensor trapezoid(const Tensor& y, const TrapezoidOptions& options = {});

struct InterpOptions {
  /// The results before the first and after the last point. By default the values there.
  std::optional<Operand> left = std::nullopt;
  std::optional<Operand> right = std::nullopt;
  std::optional<double> period = std::nullopt;
};

/// The piecewise linear function through the rising points `xp` with the values `fp`, in `float64` or `complex128`.
Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options = {});

struct Ediff1dOptions {
  std::optional<Tensor> to_end = std::nullopt;
  std::optional<Tensor> to_begin = std::nullopt;
};

/// `diff` of the flattened tensor, with more elements after and before the result.
Tensor ediff1d(const Tensor& x, const Ediff1dOptions& options = {});

struct UnwrapOptions {
  /// Smaller jumps are kept. By default half the period.
  std::optional<double> discont = std::nullopt;
  std::int64_t axis = -1;
  Scalar period = 2 * std::numbers::pi;
};

/// Adds multiples of the period, so that neighbours differ by at most half of it.
Tensor unwrap(const Tensor& x, const UnwrapOptions& options = {});

struct ConvolveOptions {
  /// The others broadcast.
  Axes axes = {};
  /// "direct", "fft", or "auto" for the cheaper one. Integers are exact with both.
  std::string method = "auto";
};

/// Of two tensors of one rank. `mode` is "full", "same" or "valid". "same" keeps the length of the longer vector, as in
/// NumPy, and with more axes the shape of `a`, as in SciPy.
Tensor convolve(const Tensor& a, const Tensor& v, const std::string& mode = "full",
                const ConvolveOptions& options = {});
Tensor correlate(const Tensor& a, const Tensor& v, const std::string& mode = "valid",
                 const ConvolveOptions& options = {});

/// Symmetric windows of `count` points.
Tensor bartlett(std::int64_t count, const CreateOptions& options = {});
Tensor blackman(std::int64_t count, const CreateOptions& options = {});
Tensor hamming(std::int64_t count, const CreateOptions& options = {});
Tensor hanning(std::int64_t count, const CreateOptions& options = {});
Tensor kaiser(std::int64_t count, double beta, const CreateOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
