#include "tenure/fft.hpp"

#include "frontend/functions/row.hpp"

namespace tenure::functions {
namespace {

/// SciPy's `real` changes nothing: the same lengths are quick for both.
std::int64_t python_next_fast_len(std::int64_t target, bool /*real*/) { return fft::next_fast_len(target); }

}  // namespace

Entries fft_entries() {
  static constexpr const char* one_axis = "x|a, n=None, axis=-1, norm=None";
  static constexpr const char* several_axes = "x|a, s=None, axes=None, norm=None";
  static constexpr const char* cosine = "x, type=2, n=None, axis=-1, norm=None";
  static constexpr const char* cosine_axes = "x, type=2, s=None, axes=None, norm=None";
  static constexpr const char* frequencies = "n, d=1.0, device=None, *, dtype=None";
  return {
      row("fft.fft", fft::fft, one_axis,
          "The discrete Fourier transform of length n along an axis. norm is 'backward', 'ortho' or 'forward'."),
      row("fft.ifft", fft::ifft, one_axis, "The inverse of fft."),
      row("fft.rfft", fft::rfft, one_axis, "The n // 2 + 1 frequencies of a real signal that are not negative."),
      row("fft.irfft", fft::irfft, one_axis, "The inverse of rfft. By default the length n of the result is even."),
      row("fft.hfft", fft::hfft, one_axis, "The real spectrum of a Hermitian signal, from its first half."),
      row("fft.ihfft", fft::ihfft, one_axis, "The inverse of hfft."),
      row("fft.fftn", fft::fftn, several_axes, "fft along several axes, by default all, with the lengths s."),
      row("fft.ifftn", fft::ifftn, several_axes, "The inverse of fftn."),
      row("fft.rfftn", fft::rfftn, several_axes, "fftn of a real tensor. The last of the axes is halved."),
      row("fft.irfftn", fft::irfftn, several_axes, "The inverse of rfftn."),
      row("fft.fft2", fft::fft2, several_axes, "fftn, by default along the last two axes."),
      row("fft.ifft2", fft::ifft2, several_axes, "The inverse of fft2."),
      row("fft.rfft2", fft::rfft2, several_axes, "rfftn, by default along the last two axes."),
      row("fft.irfft2", fft::irfft2, several_axes, "The inverse of rfft2."),
      row("fft.dct", fft::dct, cosine, "The discrete cosine transform of type 2 or 3, as in SciPy."),
      row("fft.idct", fft::idct, cosine, "The inverse of dct."),
      row("fft.dst", fft::dst, cosine, "The discrete sine transform of type 2 or 3, as in SciPy."),
      row("fft.idst", fft::idst, cosine, "The inverse of dst."),
      row("fft.dctn", fft::dctn, cosine_axes, "dct along several axes, by default all."),
      row("fft.idctn", fft::idctn, cosine_axes, "The inverse of dctn."),
      row("fft.dstn", fft::dstn, cosine_axes, "dst along several axes, by default all."),
      row("fft.idstn", fft::idstn, cosine_axes, "The inverse of dstn."),
      row("fft.fftfreq", fft::fftfreq, frequencies,
          "The frequency of each result of fft, for samples that are d apart."),
      row("fft.rfftfreq", fft::rfftfreq, frequencies, "The frequency of each result of rfft."),
      row("fft.fftshift", fft::fftshift, "x, axes=None",
          "x with the frequency zero in the middle of each of the axes."),
      row("fft.ifftshift", fft::ifftshift, "x, axes=None", "The inverse of fftshift."),
      row("fft.next_fast_len", python_next_fast_len, "target, real=False",
          "A length of at least target that is quick to transform."),
  };
}

}  // namespace tenure::functions
