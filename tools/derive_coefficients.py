#!/usr/bin/env python3
"""Derives the math library's constants and writes them to src/compiler/math/coefficients.hpp."""

import argparse
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

Real = Any  # mpmath ships no types.
Function = Callable[[Real], Real]

HEADER = Path(__file__).resolve().parent.parent / "src" / "compiler" / "math" / "coefficients.hpp"
GRID_POINTS = 600
MAX_EXCHANGES = 30
LEVEL_TOLERANCE = 1.001
# Argument reductions round their quotient, so a reduced argument can lie just outside its nominal interval.
INTERVAL_MARGIN = 1.02
TANH_SERIES_LIMIT = 0.5625
ATAN_SERIES_LIMIT = 0.5625
ERF_SERIES_LIMIT = 0.5
ERFC_CENTER = 2.0
# Payne and Hanek's reduction multiplies by this many words of 2/pi.
WINDOW_WORDS = 3


@dataclass(frozen=True)
class Format:
    """A floating dtype, and the number of terms that each polynomial has in it."""

    name: str
    width: int
    precision: int
    exp_terms: int
    log_terms: int
    precise_log_terms: int
    sin_terms: int
    cos_terms: int
    tanh_terms: int
    expm1_terms: int
    asin_terms: int
    atan_terms: int
    erf_terms: int
    erf_tail_terms: int
    erfc_terms: int

    @property
    def exponent_bits(self) -> int:
        return self.width - self.precision

    @property
    def short_bits(self) -> int:
        """Two numbers of this many bits have an exact product."""
        return self.precision // 2


FORMATS = (
    Format(
        "float32",
        32,
        24,
        exp_terms=5,
        log_terms=3,
        precise_log_terms=3,
        sin_terms=3,
        cos_terms=4,
        tanh_terms=5,
        expm1_terms=6,
        asin_terms=5,
        atan_terms=6,
        erf_terms=5,
        erf_tail_terms=8,
        erfc_terms=11,
    ),
    Format(
        "float64",
        64,
        53,
        exp_terms=10,
        log_terms=7,
        precise_log_terms=8,
        sin_terms=6,
        cos_terms=7,
        tanh_terms=11,
        expm1_terms=11,
        asin_terms=12,
        atan_terms=14,
        erf_terms=9,
        erf_tail_terms=21,
        erfc_terms=24,
    ),
)


@dataclass(frozen=True)
class Field:
    """One member of the generated struct, with its value in one format."""

    name: str
    meaning: str
    cpp_type: str
    literals: Sequence[str]
    note: str = ""


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def split(value: Real, bits: Sequence[int]) -> list[Real]:
    """Parts of the given lengths whose sum is nearly `value`."""
    parts = []
    for length in bits:
        parts.append(rounded(value, length))
        value -= parts[-1]
    return parts


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """The positions of `count` extremes of alternating sign."""
    runs = itertools.groupby(range(len(errors)), key=lambda at: bool(errors[at] > 0))
    peaks = [max(run, key=lambda at: abs(errors[at])) for _, run in runs]
    while len(peaks) > count:
        sizes = [abs(errors[at]) for at in peaks]
        least = sizes.index(min(sizes))
        if 0 < least < len(peaks) - 1 and len(peaks) > count + 1:
            # An inner peak goes with a neighbour, or the signs would no longer alternate.
            first = least - 1 if sizes[least - 1] < sizes[least + 1] else least
            del peaks[first : first + 2]
        else:
            del peaks[0 if sizes[0] < sizes[-1] else -1]
    return peaks


def remez(points: Sequence[Real], values: Sequence[Real], weights: Sequence[Real], terms: int) -> list[Real]:
    """The coefficients of the polynomial that makes the largest weighted error on the points least."""
    count = terms + 1
    # An irregular start, because a symmetric one is singular for some even and odd functions.
    reference = [int((step + 0.7) * len(points) / (count + 0.1)) for step in range(count)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [points[at] ** power for power in range(terms)] + [(-1) ** step / weights[at]]
            for step, at in enumerate(reference)
        ]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), mp.matrix([values[at] for at in reference]))
        errors = [
            weight * (mp.polyval(coefficients[::-1], point) - value)
            for point, value, weight in zip(points, values, weights, strict=True)
        ]
        if max(map(abs, errors)) <= abs(level) * LEVEL_TOLERANCE:
            return list(coefficients)
        reference = alternating_peaks(errors, count)
    raise ArithmeticError("the Remez exchange did not settle")


def real_field(name: str, meaning: str, values: Sequence[Real], note: str = "") -> Field:
    literals = []
    for value in values:
        digits, exponent = float(value).hex().split("p")
        literals.append(f"{digits.rstrip('0').rstrip('.')}p{exponent}")
    return Field(name, meaning, "double", literals, note)


def polynomial_field(
    name: str, meaning: str, target: Function, weight: Function, interval: tuple[Real, Real], terms: int, bits: int
) -> Field:
    """A fit of `target`, where `weight` turns its error into the relative error of the whole function."""
    low, high = interval
    points = [
        (low + high) / 2 - (high - low) / 2 * mp.cospi((step + mp.mpf(0.5)) / GRID_POINTS)
        for step in range(GRID_POINTS)
    ]
    weights = [abs(weight(point)) for point in points]
    rest = [target(point) for point in points]
    coefficients = []
    # Each coefficient is rounded before the higher ones are fitted, so that they make up for its rounding.
    for terms_left in range(terms, 0, -1):
        coefficients.append(rounded(remez(points, rest, weights, terms_left)[0], bits))
        rest = [(value - coefficients[-1]) / point for point, value in zip(points, rest, strict=True)]
        weights = [scale * abs(point) for point, scale in zip(points, weights, strict=True)]
    error = max(abs(value) * scale for value, scale in zip(rest, weights, strict=True))
    return real_field(name, meaning, coefficients, f"Relative error 2^{float(mp.log(error, 2)):.1f}.")


def odd_series_field(
    name: str, meaning: str, function: Function, leading: Sequence[Real], limit: Real, terms: int, bits: int
) -> Field:
    """P in `function(x) = x (leading(z) + z^len(leading) P(z))`, with `z = x^2` and `|x| <= limit`."""

    def quotient(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return polynomial_field(
        name,
        meaning,
        lambda z: (quotient(z) - mp.polyval(leading[::-1], z)) / z ** len(leading),
        lambda z: z ** len(leading) / quotient(z),
        (0, mp.mpf(limit) ** 2),
        terms,
        bits,
    )


def exponential_fields(form: Format) -> list[Field]:
    bits = form.precision
    exp_limit = mp.ln2 / 2 * INTERVAL_MARGIN
    log_limit = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    two_thirds = mp.mpf(2) / 3

    def log_ratio(s: Real) -> Real:
        return 2 * mp.atanh(s)

    return [
        real_field(
            "ln2",
            "Two parts. The first is short, so that its product with any exponent is exact.",
            split(mp.ln2, [bits - form.exponent_bits, bits]),
        ),
        real_field("log2_e", "Two parts.", split(1 / mp.ln2, [bits, bits])),
        real_field("log10_e", "Two parts.", split(1 / mp.ln10, [bits, bits])),
        real_field("two_thirds", "Two parts.", split(two_thirds, [bits, bits])),
        polynomial_field(
            "exp",
            "exp(r) = 1 + r + r^2 P(r), for |r| <= ln(2) / 2.",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            (-exp_limit, exp_limit),
            form.exp_terms,
            bits,
        ),
        polynomial_field(
            "expm1",
            "The same, fitted for the relative error of exp(r) - 1.",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
            (-exp_limit, exp_limit),
            form.expm1_terms,
            bits,
        ),
        odd_series_field(
            "log",
            "log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), for a ratio between sqrt(1/2) and sqrt(2).",
            log_ratio,
            [2],
            log_limit,
            form.log_terms,
            bits,
        ),
        odd_series_field(
            "precise_log",
            "The same as 2 s + 2/3 s^3 + s^5 P(s^2), with the further bits that pow needs.",
            log_ratio,
            [2, two_thirds],
            log_limit,
            form.precise_log_terms,
            bits,
        ),
        odd_series_field(
            "tanh",
            "tanh(x) = x + x^3 P(x^2), for |x| <= tanh_series_limit.",
            mp.tanh,
            [1],
            TANH_SERIES_LIMIT,
            form.tanh_terms,
            bits,
        ),
    ]


def two_over_pi_field(form: Format) -> Field:
    # Earlier bits only add multiples of 4 to the product with an argument of 2^short_bits or more.
    first_bit = form.short_bits - form.precision
    word_count = 2 ** (form.exponent_bits - 1) // form.width + WINDOW_WORDS
    total_bits = word_count * form.width
    with mp.workprec(total_bits + 64):
        digits = int(mp.floor(mp.ldexp(2 / mp.pi, first_bit - 1 + total_bits)))
    words = [digits >> shift & (2**form.width - 1) for shift in reversed(range(0, total_bits, form.width))]
    return Field(
        "two_over_pi",
        "Words as wide as the dtype. The first bit has the weight 2^(precision - precision / 2).",
        "std::uint64_t",
        [f"0x{word:0{form.width // 4}x}" for word in words],
    )


def trigonometric_fields(form: Format) -> list[Field]:
    bits = form.precision
    limit = mp.pi / 4 * INTERVAL_MARGIN
    return [
        real_field("half_pi", "Three parts.", split(mp.pi / 2, [bits] * 3)),
        real_field(
            "short_half_pi",
            "Five parts. All but the last have half the precision, so that their products with a quotient are exact.",
            split(mp.pi / 2, [form.short_bits] * 4 + [bits]),
        ),
        odd_series_field(
            "sin", "sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.", mp.sin, [1], limit, form.sin_terms, bits
        ),
        polynomial_field(
            "cos",
            "cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            (0, limit**2),
            form.cos_terms,
            bits,
        ),
        two_over_pi_field(form),
    ]


def inverse_trigonometric_fields(form: Format) -> list[Field]:
    bits = form.precision
    return [
        odd_series_field("asin", "asin(x) = x + x^3 P(x^2), for |x| <= 1/2.", mp.asin, [1], 0.5, form.asin_terms, bits),
        odd_series_field(
            "atan",
            "atan(x) = x + x^3 P(x^2), for |x| <= atan_series_limit.",
            mp.atan,
            [1],
            ATAN_SERIES_LIMIT,
            form.atan_terms,
            bits,
        ),
    ]


def error_function_fields(form: Format) -> list[Field]:
    underflow_limit = mp.sqrt((2 ** (form.exponent_bits - 1) + form.precision) * mp.ln2)

    erf_limit = mp.sqrt((form.precision + 1) * mp.ln2)

    def mapped(x: Real) -> Real:
        return (mp.mpf(x) - ERFC_CENTER) / (x + ERFC_CENTER)

    def exponent_rest(q: Real) -> Real:
        x = ERFC_CENTER * (1 + q) / (1 - q)
        return mp.log(mp.erfc(x) * (1 + 2 * x)) + x**2

    return [
        polynomial_field(
            "erf",
            "erf(x) = x + x P(x^2), for |x| <= erf_series_limit.",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            (0, mp.mpf(ERF_SERIES_LIMIT) ** 2),
            form.erf_terms,
            form.precision,
        ),
        polynomial_field(
            "erf_tail",
            "erf(x) = 1 - exp(P(x - erf_series_limit)), from there to sqrt((precision + 1) ln(2)), where it is 1.",
            lambda t: mp.log(mp.erfc(t + ERF_SERIES_LIMIT)),
            # The second term keeps the error of P small where erfc is negligible.
            lambda t: 1 / mp.erf(t + ERF_SERIES_LIMIT) - 1 + mp.ldexp(1, 2 - form.precision),
            (0, erf_limit - ERF_SERIES_LIMIT),
            form.erf_tail_terms,
            form.precision,
        ),
        polynomial_field(
            "erfc",
            "erfc(x) = exp(P(q) - x^2) / (1 + 2 x) past the series, with q = (x - erfc_center) / (x + erfc_center).",
            exponent_rest,
            lambda _: mp.one,
            (mapped(ERF_SERIES_LIMIT), mapped(underflow_limit)),
            form.erfc_terms,
            form.precision,
        ),
    ]


def definition_lines(form: Format, fields: Sequence[Field]) -> list[str]:
    lines = []
    for field in fields:
        if field.note:
            lines.append(f"// {field.note}")
        lines.append(
            f"inline constexpr std::array<{field.cpp_type}, {len(field.literals)}> {form.name}_{field.name} = {{"
        )
        lines += [f"    {', '.join(field.literals[at : at + 4])}," for at in range(0, len(field.literals), 4)]
        lines.append("};")
    lines += ["", f"inline constexpr Coefficients {form.name}_coefficients = {{"]
    lines += [f"    .{field.name} = {form.name}_{field.name}," for field in fields]
    return [*lines, "};"]


def header_text() -> str:
    mp.prec = 400
    families = (exponential_fields, trigonometric_fields, inverse_trigonometric_fields, error_function_fields)
    fields = {form: [field for family in families for field in family(form)] for form in FORMATS}
    lines = [
        "#pragma once",
        "",
        "// Written by tools/derive_coefficients.py: change that, not this.",
        "",
        "#include <array>",
        "#include <cstdint>",
        "#include <span>",
        "",
        "namespace tenure::math {",
        "",
        f"inline constexpr double tanh_series_limit = {TANH_SERIES_LIMIT};",
        f"inline constexpr double atan_series_limit = {ATAN_SERIES_LIMIT};",
        f"inline constexpr double erf_series_limit = {ERF_SERIES_LIMIT};",
        f"inline constexpr double erfc_center = {ERFC_CENTER};",
        "",
        "/// Every number is exact in its dtype. Polynomials start with the constant term, and parts with the largest.",
        "struct Coefficients {",
    ]
    for field in fields[FORMATS[0]]:
        lines += [f"  /// {field.meaning}", f"  std::span<const {field.cpp_type}> {field.name};"]
    lines += ["};", "", "// clang-format off"]
    for form in FORMATS:
        lines += ["", *definition_lines(form, fields[form])]
    lines += ["", "// clang-format on", "", "}  // namespace tenure::math", ""]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the header differs")
    checks = parser.parse_args().check
    text = header_text()
    if not checks:
        HEADER.write_text(text)
    elif HEADER.read_text() != text:
        print(f"{HEADER} is out of date: run tools/derive_coefficients.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
