#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tenure/creation.hpp"
#include "tenure/tensor.hpp"

// Discrete Fourier, cosine and sine transforms of any length. They keep the precision of their input: integers become
// `float64`, and narrow floats `float32`. `norm` says which direction is divided by the length: "backward", "forward",
// or "ortho" for both by its square root.

#pragma GCC visibility push(default)
namespace tenure::fft {

struct Options {
  /// The length of the signal. The input is cut to it, or followed by zeros.
  std::optional<std::int64_t> n = std::nullopt;
  std::int64_t axis = -1;
  std::string norm = "backward";
};

Tensor fft(const Tensor& x, const Options& options = {});
Tensor ifft(const Tensor& x, const Options& options = {});
/// The `n / 2 + 1` frequencies of a real signal that are not negative.
Tensor rfft(const Tensor& x, const Options& options = {});
/// The real signal with these frequencies. Its length is by default even. The imaginary parts that no real signal could
/// have are ignored.
Tensor irfft(const Tensor& x, const Options& options = {});
/// The real spectrum of a Hermitian signal, from its first half; and the reverse.
Tensor hfft(const Tensor& x, const Options& options = {});
Tensor ihfft(const Tensor& x, const Options& options = {});

struct AxesOptions {
  /// `n` for each axis, or -1 for its extent.
  std::optional<Shape> s = std::nullopt;
  /// By default the last ones, as many as `s` has; or else all.
  Axes axes = {};
  std::string norm = "backward";
};

Tensor fftn(const Tensor& x, const AxesOptions& options = {});
Tensor ifftn(const Tensor& x, const AxesOptions& options = {});
/// The last of the axes is the one that is halved.
Tensor rfftn(const Tensor& x, const AxesOptions& options = {});
Tensor irfftn(const Tensor& x, const AxesOptions& options = {});
/// The same, by default over the last two axes.
Tensor fft2(const Tensor& x, const AxesOptions& options = {});
Tensor ifft2(const Tensor& x, const AxesOptions& options = {});
Tensor rfft2(const Tensor& x, const AxesOptions& options = {});
Tensor irfft2(const Tensor& x, const AxesOptions& options = {});

struct CosineOptions {
  /// 2 or 3.
  std::int64_t type = 2;
  std::optional<std::int64_t> n = std::nullopt;
  std::int64_t axis = -1;
  std::string norm = "backward";
};

/// With the conventions of `scipy.fft`.
Tensor dct(const Tensor& x, const CosineOptions& options = {});
Tensor idct(const Tensor& x, const CosineOptions& options = {});
Tensor dst(const Tensor& x, const CosineOptions& options = {});
Tensor idst(const Tensor& x, const CosineOptions& options = {});

struct CosineAxesOptions {
  std::int64_t type = 2;
  std::optional<Shape> s = std::nullopt;
  Axes axes = {};
  std::string norm = "backward";
};

Tensor dctn(const Tensor& x, const CosineAxesOptions& options = {});
Tensor idctn(const Tensor& x, const CosineAxesOptions& options = {});
Tensor dstn(const Tensor& x, const CosineAxesOptions& options = {});
Tensor idstn(const Tensor& x, const CosineAxesOptions& options = {});

struct FrequencyOptions {
  /// The distance between samples.
  double d = 1;
  std::optional<Device> device = std::nullopt;
  DType dtype = float64;
};

/// The frequency of each result of `fft`, and of `rfft`, in cycles for each unit of `d`.
Tensor fftfreq(std::int64_t n, const FrequencyOptions& options = {});
Tensor rfftfreq(std::int64_t n, const FrequencyOptions& options = {});

struct ShiftOptions {
  Axes axes = {};
};

/// Moves the frequency zero to the middle, and back.
Tensor fftshift(const Tensor& x, const ShiftOptions& options = {});
Tensor ifftshift(const Tensor& x, const ShiftOptions& options = {});

/// A length of at least `target` that is quick to transform.
std::int64_t next_fast_len(std::int64_t target);

}  // namespace tenure::fft
#pragma GCC visibility pop
