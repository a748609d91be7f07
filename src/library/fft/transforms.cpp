// The public transforms: their arguments, their norms, and the order of their axes.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/fft/methods.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/fft.hpp"
#include "tenure/joining.hpp"

namespace tenure::fft {
namespace {

enum class Kind : std::uint8_t { Complex, FromReal, ToReal, Cosine, Sine };

/// What a public function asks for.
struct Request {
  std::string_view name;
  Kind kind = Kind::Complex;
  /// For Cosine and Sine, the inverse is the type 3.
  bool is_inverse = false;
  /// The results are divided by the length to this power.
  double norm_power = 0;
};

double norm_power(std::string_view name, const std::string& norm, bool is_backward) {
  if (norm == "ortho") return 0.5;
  if (norm != "backward" && norm != "forward")
    fail<ValueError>("{}: the norm must be 'backward', 'ortho' or 'forward', not {}", name, in_quotes(norm));
  return (norm == "backward") == is_backward ? 1 : 0;
}

Request fourier(std::string_view name, Kind kind, bool is_inverse, const std::string& norm) {
  return {name, kind, is_inverse, norm_power(name, norm, is_inverse)};
}

Request trigonometric(std::string_view name, Kind kind, bool is_backward, std::int64_t type, const std::string& norm) {
  if (type != 2 && type != 3) fail<ValueError>("{}: the type must be 2 or 3, not {}", name, type);
  return {name, kind, (type == 3) != is_backward, norm_power(name, norm, is_backward)};
}

bool has_real_input(Kind kind) { return kind != Kind::Complex && kind != Kind::ToReal; }

/// `x` in the dtype that it is transformed in.
Tensor converted(const Request& request, const Tensor& x) {
  ops::refuse_field(request.name, x);
  if (request.kind == Kind::FromReal && is_complex(x.dtype()))
    fail<TypeError>("{}: needs a real input, not {}", request.name, dtype_name(x.dtype()));
  const DType dtype = is_narrow_float(x.dtype()) ? float32 : is_inexact(x.dtype()) ? x.dtype() : float64;
  return astype(x, has_real_input(request.kind) ? dtype : complex_like(dtype));
}

Tensor alternating(const Tensor& x, std::size_t axis) {
  return where(aligned_with((ops::count_up(x.shape()[axis], x) & 1) == 0, x, axis), x, -x);
}

Tensor in_memory(const Request& request, const Tensor& x, Dft dft) {
  const bool is_fourier = request.kind != Kind::Cosine && request.kind != Kind::Sine;
  dft.scale = std::pow(static_cast<double>(is_fourier ? dft.length : 2 * dft.length), -request.norm_power);
  if (request.kind == Kind::Complex) return plain_dft(x, dft);
  if (request.kind == Kind::FromReal) return dft_from_real(x, dft);
  if (request.kind == Kind::ToReal) return dft_to_real(x, dft);

  const double first_scale = request.norm_power != 0.5 ? 1 : std::numbers::sqrt2 / (dft.is_inverse ? 1 : 2);
  const Tensor whole = zero_extended(x, dft.axis, dft.length);
  if (request.kind == Kind::Cosine) return cosine_dft(whole, dft, first_scale);
  // A sine transform is a cosine transform with every other sample negated, and with its frequencies in reverse.
  const FlipOptions reverse{.axis = static_cast<std::int64_t>(dft.axis)};
  if (dft.is_inverse) return alternating(cosine_dft(flip(whole, reverse), dft, first_scale), dft.axis);
  return contiguous(flip(cosine_dft(alternating(whole, dft.axis), dft, first_scale), reverse));
}

Tensor along_axis(const Request& request, const Tensor& given, std::int64_t given_axis, std::optional<std::int64_t> n) {
  const std::size_t axis = resolve_axis(request.name, given_axis, given.shape().size());
  const std::int64_t extent = given.shape()[axis];
  const std::int64_t length = n.value_or(request.kind == Kind::ToReal ? 2 * (extent - 1) : extent);
  if (length < 1)
    fail<ValueError>("{}: the length must be at least 1, but is {} along axis {}", request.name, length, axis);
  const Shape shape = ops::with_extent(given.shape(), axis, request.kind == Kind::FromReal ? length / 2 + 1 : length);
  check_shape(request.name, shape);
  const std::int64_t used = request.kind == Kind::ToReal ? length / 2 + 1 : length;
  const Tensor cut = used < extent ? ops::along(given, axis, slice(0, used)) : given;
  const Tensor x = converted(request, cut);
  if (is_complex(x.dtype()) && has_real_input(request.kind))
    return complex_from_parts(along_axis(request, real(x), given_axis, n), along_axis(request, imag(x), given_axis, n));

  const DType dtype =
      request.kind == Kind::Complex || request.kind == Kind::FromReal ? complex_like(x.dtype()) : part_dtype(x.dtype());
  if (x.size() == 0) return core::filled(request.name, shape, 0, dtype, core::context_of(x));
  // The tables of such a line would take long to make, before its memory was even asked for.
  const runtime::Context& context = core::context_of(x);
  const std::uint64_t memory_bytes = context.properties().memory_bytes;
  if (memory_bytes > 0 && static_cast<std::uint64_t>(length) > memory_bytes / itemsize(part_dtype(dtype)))
    fail<MemoryError>("{}: a line of {} elements is larger than the memory of {}", request.name, length,
                      context.device().name());
  return transformed(request.name, x, {.length = length, .axis = axis, .is_inverse = request.is_inverse},
                     {dtype, shape}, std::bind_front(in_memory, request));
}

Tensor along_axis(const Request& request, const Tensor& x, const Options& options) {
  return along_axis(request, x, options.axis, options.n);
}

struct Step {
  std::int64_t axis = 0;
  std::optional<std::int64_t> length = std::nullopt;
};

std::vector<Step> steps_of(std::string_view name, const Tensor& x, const std::optional<Shape>& lengths,
                           const Axes& axes) {
  const std::size_t count = !axes.is_all() ? axes.list().size() : lengths ? lengths->size() : x.shape().size();
  if (lengths && lengths->size() != count)
    fail<ValueError>("{}: the lengths {} do not match the axes {}", name, to_string(*lengths), to_string(axes.list()));
  std::vector<Step> steps;
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t given =
        axes.is_all() ? static_cast<std::int64_t>(i) - static_cast<std::int64_t>(count) : axes.list()[i];
    const std::size_t axis = resolve_axis(name, given, x.shape().size());
    steps.push_back({static_cast<std::int64_t>(axis)});
    if (lengths) steps.back().length = (*lengths)[i] == -1 ? x.shape()[axis] : (*lengths)[i];
  }
  return steps;
}

/// An inverse takes the axes in the opposite order, so that it starts along the one with which a forward transform
/// ends.
Tensor along_axes(const Request& request, Tensor x, const std::optional<Shape>& lengths, const Axes& axes) {
  std::vector<Step> steps = steps_of(request.name, x, lengths, axes);
  const bool is_halved = request.kind == Kind::FromReal || request.kind == Kind::ToReal;
  if (steps.empty() && is_halved) fail<ValueError>("{}: needs at least one axis", request.name);
  if (steps.empty()) return converted(request, x);
  // As in NumPy, an axis may come up more than once. Its lengths are then applied from the last to the first.
  const bool has_repeats = std::ranges::any_of(
      steps, [&](const Step& step) { return std::ranges::count(steps, step.axis, &Step::axis) > 1; });
  const bool is_in_order = request.kind == Kind::ToReal || (request.is_inverse && !has_repeats);
  for (std::size_t turn = 0; turn < steps.size(); ++turn) {
    const std::size_t i = is_in_order ? turn : steps.size() - 1 - turn;
    Request each = request;
    if (is_halved && i + 1 < steps.size()) each.kind = Kind::Complex;
    x = along_axis(each, x, steps[i].axis, steps[i].length);
  }
  return x;
}

Tensor along_axes(const Request& request, const Tensor& x, const AxesOptions& options) {
  return along_axes(request, x, options.s, options.axes);
}

Tensor along_two(const Request& request, const Tensor& x, const AxesOptions& options) {
  return along_axes(request, x, options.s, options.axes.is_all() ? Axes{-2, -1} : options.axes);
}

}  // namespace

Tensor fft(const Tensor& x, const Options& options) {
  return along_axis(fourier("fft", Kind::Complex, false, options.norm), x, options);
}
Tensor ifft(const Tensor& x, const Options& options) {
  return along_axis(fourier("ifft", Kind::Complex, true, options.norm), x, options);
}
Tensor rfft(const Tensor& x, const Options& options) {
  return along_axis(fourier("rfft", Kind::FromReal, false, options.norm), x, options);
}
Tensor irfft(const Tensor& x, const Options& options) {
  return along_axis(fourier("irfft", Kind::ToReal, true, options.norm), x, options);
}
Tensor hfft(const Tensor& x, const Options& options) {
  const Request request{"hfft", Kind::ToReal, true, norm_power("hfft", options.norm, false)};
  return along_axis(request, is_complex(x.dtype()) ? conj(x) : x, options);
}
Tensor ihfft(const Tensor& x, const Options& options) {
  return conj(along_axis({"ihfft", Kind::FromReal, false, norm_power("ihfft", options.norm, true)}, x, options));
}

Tensor fftn(const Tensor& x, const AxesOptions& options) {
  return along_axes(fourier("fftn", Kind::Complex, false, options.norm), x, options);
}
Tensor ifftn(const Tensor& x, const AxesOptions& options) {
  return along_axes(fourier("ifftn", Kind::Complex, true, options.norm), x, options);
}
Tensor rfftn(const Tensor& x, const AxesOptions& options) {
  return along_axes(fourier("rfftn", Kind::FromReal, false, options.norm), x, options);
}
Tensor irfftn(const Tensor& x, const AxesOptions& options) {
  return along_axes(fourier("irfftn", Kind::ToReal, true, options.norm), x, options);
}

Tensor fft2(const Tensor& x, const AxesOptions& options) {
  return along_two(fourier("fft2", Kind::Complex, false, options.norm), x, options);
}
Tensor ifft2(const Tensor& x, const AxesOptions& options) {
  return along_two(fourier("ifft2", Kind::Complex, true, options.norm), x, options);
}
Tensor rfft2(const Tensor& x, const AxesOptions& options) {
  return along_two(fourier("rfft2", Kind::FromReal, false, options.norm), x, options);
}
Tensor irfft2(const Tensor& x, const AxesOptions& options) {
  return along_two(fourier("irfft2", Kind::ToReal, true, options.norm), x, options);
}

Tensor dct(const Tensor& x, const CosineOptions& options) {
  return along_axis(trigonometric("dct", Kind::Cosine, false, options.type, options.norm), x, options.axis, options.n);
}
Tensor idct(const Tensor& x, const CosineOptions& options) {
  return along_axis(trigonometric("idct", Kind::Cosine, true, options.type, options.norm), x, options.axis, options.n);
}
Tensor dst(const Tensor& x, const CosineOptions& options) {
  return along_axis(trigonometric("dst", Kind::Sine, false, options.type, options.norm), x, options.axis, options.n);
}
Tensor idst(const Tensor& x, const CosineOptions& options) {
  return along_axis(trigonometric("idst", Kind::Sine, true, options.type, options.norm), x, options.axis, options.n);
}

Tensor dctn(const Tensor& x, const CosineAxesOptions& options) {
  return along_axes(trigonometric("dctn", Kind::Cosine, false, options.type, options.norm), x, options.s, options.axes);
}
Tensor idctn(const Tensor& x, const CosineAxesOptions& options) {
  return along_axes(trigonometric("idctn", Kind::Cosine, true, options.type, options.norm), x, options.s, options.axes);
}
Tensor dstn(const Tensor& x, const CosineAxesOptions& options) {
  return along_axes(trigonometric("dstn", Kind::Sine, false, options.type, options.norm), x, options.s, options.axes);
}
Tensor idstn(const Tensor& x, const CosineAxesOptions& options) {
  return along_axes(trigonometric("idstn", Kind::Sine, true, options.type, options.norm), x, options.s, options.axes);
}

}  // namespace tenure::fft
