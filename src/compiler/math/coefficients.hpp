#pragma once

// Written by tools/derive_coefficients.py: change that, not this.

#include <array>
#include <cstdint>
#include <span>

namespace tenure::math {

inline constexpr double tanh_series_limit = 0.5625;
inline constexpr double atan_series_limit = 0.5625;
inline constexpr double erf_series_limit = 0.5;
inline constexpr double erfc_center = 2.0;

/// Every number is exact in its dtype. Polynomials start with the constant term, and parts with the largest.
struct Coefficients {
  /// Two parts. The first is short, so that its product with any exponent is exact.
  std::span<const double> ln2;
  /// Two parts.
  std::span<const double> log2_e;
  /// Two parts.
  std::span<const double> log10_e;
  /// Two parts.
  std::span<const double> two_thirds;
  /// exp(r) = 1 + r + r^2 P(r), for |r| <= ln(2) / 2.
  std::span<const double> exp;
  /// The same, fitted for the relative error of exp(r) - 1.
  std::span<const double> expm1;
  /// log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), for a ratio between sqrt(1/2) and sqrt(2).
  std::span<const double> log;
  /// The same as 2 s + 2/3 s^3 + s^5 P(s^2), with the further bits that pow needs.
  std::span<const double> precise_log;
  /// tanh(x) = x + x^3 P(x^2), for |x| <= tanh_series_limit.
  std::span<const double> tanh;
  /// Three parts.
  std::span<const double> half_pi;
  /// Five parts. All but the last have half the precision, so that their products with a quotient are exact.
  std::span<const double> short_half_pi;
  /// sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.
  std::span<const double> sin;
  /// cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.
  std::span<const double> cos;
  /// Words as wide as the dtype. The first bit has the weight 2^(precision - precision / 2).
  std::span<const std::uint64_t> two_over_pi;
  /// asin(x) = x + x^3 P(x^2), for |x| <= 1/2.
  std::span<const double> asin;
  /// atan(x) = x + x^3 P(x^2), for |x| <= atan_series_limit.
  std::span<const double> atan;
  /// erf(x) = x + x P(x^2), for |x| <= erf_series_limit.
  std::span<const double> erf;
  /// erf(x) = 1 - exp(P(x - erf_series_limit)), from there to sqrt((precision + 1) ln(2)), where it is 1.
  std::span<const double> erf_tail;
  /// erfc(x) = exp(P(q) - x^2) / (1 + 2 x) past the series, with q = (x - erfc_center) / (x + erfc_center).
  std::span<const double> erfc;
};

// clang-format off

inline constexpr std::array<double, 2> float32_ln2 = {
    0x1.62e4p-1, 0x1.7f7d1cp-20,
};
inline constexpr std::array<double, 2> float32_log2_e = {
    0x1.715476p+0, 0x1.4ae0cp-26,
};
inline constexpr std::array<double, 2> float32_log10_e = {
    0x1.bcb7b2p-2, -0x1.5b235ep-27,
};
inline constexpr std::array<double, 2> float32_two_thirds = {
    0x1.555556p-1, -0x1.555556p-26,
};
// Relative error 2^-28.0.
inline constexpr std::array<double, 5> float32_exp = {
    0x1.fffffcp-2, 0x1.555486p-3, 0x1.5558c2p-5, 0x1.124334p-7,
    0x1.6a4cd6p-10,
};
// Relative error 2^-30.9.
inline constexpr std::array<double, 6> float32_expm1 = {
    0x1p-1, 0x1.555554p-3, 0x1.5554fp-5, 0x1.1112c8p-7,
    0x1.6d4654p-10, 0x1.9ea26ep-13,
};
// Relative error 2^-30.2.
inline constexpr std::array<double, 3> float32_log = {
    0x1.55557ap-1, 0x1.995ed8p-2, 0x1.31e03cp-2,
};
// Relative error 2^-36.8.
inline constexpr std::array<double, 3> float32_precise_log = {
    0x1.999ap-2, 0x1.245278p-2, 0x1.dfa3bap-3,
};
// Relative error 2^-29.4.
inline constexpr std::array<double, 5> float32_tanh = {
    -0x1.555548p-2, 0x1.110c5ep-3, -0x1.b905c4p-5, 0x1.5811f4p-6,
    -0x1.9454d4p-8,
};
inline constexpr std::array<double, 3> float32_half_pi = {
    0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50,
};
inline constexpr std::array<double, 5> float32_short_half_pi = {
    0x1.922p+0, -0x1.2aep-18, -0x1.deap-31, 0x1.184p-44,
    0x1.a62634p-58,
};
// Relative error 2^-27.7.
inline constexpr std::array<double, 3> float32_sin = {
    -0x1.555544p-3, 0x1.1106aap-7, -0x1.990d74p-13,
};
// Relative error 2^-32.6.
inline constexpr std::array<double, 4> float32_cos = {
    -0x1p-1, 0x1.555548p-5, -0x1.6c0af4p-10, 0x1.99911cp-16,
};
inline constexpr std::array<std::uint64_t, 7> float32_two_over_pi = {
    0x000517cc, 0x1b727220, 0xa94fe13a, 0xbe8fa9a6,
    0xee06db14, 0xacc9e21c, 0x820ff28b,
};
// Relative error 2^-27.6.
inline constexpr std::array<double, 5> float32_asin = {
    0x1.5555c8p-3, 0x1.330204p-4, 0x1.747bb8p-5, 0x1.8c3e5p-6,
    0x1.595c6p-5,
};
// Relative error 2^-29.7.
inline constexpr std::array<double, 6> float32_atan = {
    -0x1.555546p-2, 0x1.999212p-3, -0x1.23f30ep-3, 0x1.bac7e4p-4,
    -0x1.34187ep-4, 0x1.0bac1p-5,
};
// Relative error 2^-29.3.
inline constexpr std::array<double, 5> float32_erf = {
    0x1.06eba8p-3, -0x1.812734p-2, 0x1.ce2544p-4, -0x1.b66846p-6,
    0x1.35466p-8,
};
// Relative error 2^-25.2.
inline constexpr std::array<double, 8> float32_erf_tail = {
    -0x1.78536p-1, -0x1.d52c68p+0, -0x1.86a80ap-1, -0x1.13cce8p-4,
    0x1.0b60ep-6, -0x1.a72beap-9, 0x1.1552d2p-11, -0x1.e34dfap-15,
};
// Relative error 2^-27.7.
inline constexpr std::array<double, 11> float32_erfc = {
    0x1.f4baa8p-3, -0x1.298becp-4, -0x1.0fae28p-3, 0x1.e6fd14p-4,
    -0x1.5a585ap-5, 0x1.bb0898p-8, -0x1.87b176p-8, 0x1.91f708p-8,
    -0x1.33840ap-9, 0x1.08a776p-10, -0x1.61e49cp-11,
};

inline constexpr Coefficients float32_coefficients = {
    .ln2 = float32_ln2,
    .log2_e = float32_log2_e,
    .log10_e = float32_log10_e,
    .two_thirds = float32_two_thirds,
    .exp = float32_exp,
    .expm1 = float32_expm1,
    .log = float32_log,
    .precise_log = float32_precise_log,
    .tanh = float32_tanh,
    .half_pi = float32_half_pi,
    .short_half_pi = float32_short_half_pi,
    .sin = float32_sin,
    .cos = float32_cos,
    .two_over_pi = float32_two_over_pi,
    .asin = float32_asin,
    .atan = float32_atan,
    .erf = float32_erf,
    .erf_tail = float32_erf_tail,
    .erfc = float32_erfc,
};

inline constexpr std::array<double, 2> float64_ln2 = {
    0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45,
};
inline constexpr std::array<double, 2> float64_log2_e = {
    0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56,
};
inline constexpr std::array<double, 2> float64_log10_e = {
    0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57,
};
inline constexpr std::array<double, 2> float64_two_thirds = {
    0x1.5555555555555p-1, 0x1.5555555555555p-55,
};
// Relative error 2^-57.6.
inline constexpr std::array<double, 10> float64_exp = {
    0x1.000000000000cp-1, 0x1.55555555554f7p-3, 0x1.555555554fae4p-5, 0x1.1111111128b1ep-7,
    0x1.6c16c1872df53p-10, 0x1.a01a01270013cp-13, 0x1.a01991af75989p-16, 0x1.71df2556fae64p-19,
    0x1.28b558a997412p-22, 0x1.ad8de1f2f5c5dp-26,
};
// Relative error 2^-61.3.
inline constexpr std::array<double, 11> float64_expm1 = {
    0x1p-1, 0x1.5555555555559p-3, 0x1.5555555555546p-5, 0x1.111111110f4eep-7,
    0x1.6c16c16c1dd07p-10, 0x1.a01a01b0f5e3fp-13, 0x1.a01a017f29b4ep-16, 0x1.71ddf4e9ea26fp-19,
    0x1.27e530080360cp-22, 0x1.af65bc30c860dp-26, 0x1.1ef3788a607fcp-29,
};
// Relative error 2^-59.5.
inline constexpr std::array<double, 7> float64_log = {
    0x1.5555555555592p-1, 0x1.999999997ff64p-2, 0x1.24924941db32cp-2, 0x1.c71c521a2eb67p-3,
    0x1.74663b9ea3447p-3, 0x1.39a20c1e6375bp-3, 0x1.2f024cca580dp-3,
};
// Relative error 2^-73.5.
inline constexpr std::array<double, 8> float64_precise_log = {
    0x1.9999999999996p-2, 0x1.2492492492f5p-2, 0x1.c71c71c596bd6p-3, 0x1.745d18293cb52p-3,
    0x1.3b1364d0af10ap-3, 0x1.11206e08b158ap-3, 0x1.de3d9f70e5371p-4, 0x1.eac43a8bd6d79p-4,
};
// Relative error 2^-59.8.
inline constexpr std::array<double, 11> float64_tanh = {
    -0x1.555555555554bp-2, 0x1.1111111110246p-3, -0x1.ba1ba1b92fa48p-5, 0x1.664f4847f6c99p-6,
    -0x1.226e2cd629541p-7, 0x1.d6d240ba64eb5p-9, -0x1.7d8b3f5a755c2p-10, 0x1.345df2d10c62ap-11,
    -0x1.e7ef6a724b441p-13, 0x1.5926363f157eep-14, -0x1.3c70027ce4841p-16,
};
inline constexpr std::array<double, 3> float64_half_pi = {
    0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110,
};
inline constexpr std::array<double, 5> float64_short_half_pi = {
    0x1.921fb58p+0, -0x1.dde974p-27, 0x1.1a6263p-54, 0x1.8a2e038p-81,
    -0x1.f1976b7ed8fbcp-110,
};
// Relative error 2^-57.5.
inline constexpr std::array<double, 6> float64_sin = {
    -0x1.5555555555545p-3, 0x1.111111110f25fp-7, -0x1.a01a019b4b6fdp-13, 0x1.71de34ca29dadp-19,
    -0x1.ae5ddd5e7144dp-26, 0x1.5d6b1f9118fd6p-33,
};
// Relative error 2^-63.5.
inline constexpr std::array<double, 7> float64_cos = {
    -0x1p-1, 0x1.5555555555548p-5, -0x1.6c16c16c1498ep-10, 0x1.a01a019beb595p-16,
    -0x1.27e4f77ad5b7ep-22, 0x1.1ee98ae419e4ap-29, -0x1.8f7c8b6659745p-37,
};
inline constexpr std::array<std::uint64_t, 19> float64_two_over_pi = {
    0x0000000a2f9836e4, 0xe441529fc2757d1f, 0x534ddc0db6295993, 0xc439041fe5163abd,
    0xebbc561b7246e3a4, 0x24dd2e006492eea0, 0x9d1921cfe1deb1cb, 0x129a73ee88235f52,
    0xebb4484e99c7026b, 0x45f7e413991d6398, 0x35339f49c845f8bb, 0xdf9283b1ff897ffd,
    0xe05980fef2f118b5, 0xa0a6d1f6d367ecf2, 0x7cb09b74f463f669, 0xe5fea2d7527bac7e,
    0xbe5f17b3d0739f78, 0xa5292ea6bfb5fb11, 0xf8d5d0856033046f,
};
// Relative error 2^-55.9.
inline constexpr std::array<double, 12> float64_asin = {
    0x1.555555555539p-3, 0x1.333333336e831p-4, 0x1.6db6db427834dp-5, 0x1.f1c72c39d18dp-6,
    0x1.6e89f4291b968p-6, 0x1.1c6be3251be13p-6, 0x1.c6fda1cc173e1p-7, 0x1.8ec3db4bba724p-7,
    0x1.abc7705cab60ep-8, 0x1.3ffa5464f07b5p-6, -0x1.09dc6695673ep-6, 0x1.0570b3afc5cfcp-5,
};
// Relative error 2^-61.7.
inline constexpr std::array<double, 14> float64_atan = {
    -0x1.5555555555551p-2, 0x1.9999999998fcep-3, -0x1.249249245422ep-3, 0x1.c71c71ae2531p-4,
    -0x1.745d144a96013p-4, 0x1.3b137604d2fa1p-4, -0x1.110deac00af5cp-4, 0x1.e1a50c9f86d67p-5,
    -0x1.ad7f4c3e958bap-5, 0x1.7d9c96214c92fp-5, -0x1.446e94110b422p-5, 0x1.e235f51a5aa94p-6,
    -0x1.0932cb418ac3bp-6, 0x1.33101f42c6dcep-8,
};
// Relative error 2^-56.0.
inline constexpr std::array<double, 9> float64_erf = {
    0x1.06eba8214db68p-3, -0x1.812746b03794ap-2, 0x1.ce2f21a03470fp-4, -0x1.b82ce30a7ea26p-6,
    0x1.565bcacb3ba57p-8, -0x1.c02cfd2323828p-11, 0x1.f9814c8f7b1ccp-14, -0x1.f12c598071109p-17,
    0x1.8368185fe3235p-20,
};
// Relative error 2^-55.9.
inline constexpr std::array<double, 21> float64_erf_tail = {
    -0x1.785360f9b14c9p-1, -0x1.d52c32689298fp+0, -0x1.86aec5ebf35a7p-1, -0x1.12a04bb8b3e74p-4,
    0x1.fedfab926d194p-7, -0x1.29ad38391ce2p-9, -0x1.64f8fde3a13d6p-13, 0x1.04096b0a333e4p-12,
    -0x1.6efea8e1602bap-14, 0x1.bc3e700022209p-17, 0x1.c407bb2a3a691p-19, -0x1.a2a23e6f56028p-19,
    0x1.42fc4e19d8e11p-20, -0x1.40d1e01b1e7cp-22, 0x1.8925f3559015cp-25, -0x1.0192d9173c947p-29,
    -0x1.1be4391c1d925p-30, 0x1.45766c1728acfp-32, -0x1.630c40be66511p-35, 0x1.a39451d18fa22p-39,
    -0x1.af1a0a5a68442p-44,
};
// Relative error 2^-56.9.
inline constexpr std::array<double, 24> float64_erfc = {
    0x1.f4baa892dc6e7p-3, -0x1.298bf0f4291efp-4, -0x1.0fae4ff5ad1a8p-3, 0x1.e6ff15594bb4ap-4,
    -0x1.5a4c414afcb2cp-5, 0x1.b8dd5ce39d7c2p-8, -0x1.8a559f8d7be5ap-8, 0x1.9fd1ba79ef4d2p-8,
    -0x1.265b700002bcbp-9, 0x1.d3bb9c7ae1a0ep-12, -0x1.6e28ed8a61c79p-11, 0x1.084dee9ab1a21p-11,
    -0x1.cd6f94cd01415p-14, 0x1.2039c4e60b435p-14, -0x1.690a533c1cbb4p-14, 0x1.05851c9f3284fp-15,
    -0x1.388cb685ff03ep-17, 0x1.b83ef47340aa8p-17, -0x1.b57db3248f108p-18, 0x1.727d00ce6dfbdp-20,
    -0x1.286ab1ccf1f58p-19, 0x1.0da1263e6d9dcp-19, -0x1.6cbce6385668ap-21, 0x1.5b291a65c1beap-24,
};

inline constexpr Coefficients float64_coefficients = {
    .ln2 = float64_ln2,
    .log2_e = float64_log2_e,
    .log10_e = float64_log10_e,
    .two_thirds = float64_two_thirds,
    .exp = float64_exp,
    .expm1 = float64_expm1,
    .log = float64_log,
    .precise_log = float64_precise_log,
    .tanh = float64_tanh,
    .half_pi = float64_half_pi,
    .short_half_pi = float64_short_half_pi,
    .sin = float64_sin,
    .cos = float64_cos,
    .two_over_pi = float64_two_over_pi,
    .asin = float64_asin,
    .atan = float64_atan,
    .erf = float64_erf,
    .erf_tail = float64_erf_tail,
    .erfc = float64_erfc,
};

// clang-format on

}  // namespace tenure::math
