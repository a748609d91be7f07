#!/usr/bin/env python3
"""Derives Poseidon2's default instances and writes them to src/library/fields/poseidon2_instances.hpp.

The round constants come from the generator in Appendix E of the Poseidon paper (eprint 2019/458), which Poseidon2
(eprint 2023/323) uses too. The counts of rounds and the diagonals are Plonky3's choices.
"""

import argparse
import itertools
import math
import sys
import textwrap
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

HEADER = Path(__file__).resolve().parent.parent / "src" / "library" / "fields" / "poseidon2_instances.hpp"
MODULI = {"koalabear": 2**31 - 2**24 + 1, "babybear": 2**31 - 2**27 + 1, "goldilocks": 2**64 - 2**32 + 1}
FULL_ROUNDS = 8


class Instance(NamedTuple):
    field: str
    partial_rounds: int
    diagonal: list[Fraction]


def fractions(text: str) -> list[Fraction]:
    return [Fraction(word) for word in text.split()]


def small_and_halved(positive: list[int], negative: list[int]) -> list[Fraction]:
    """The start that most diagonals share, then 2^-k for each `positive` k, and -2^-k for each `negative` one."""
    halved = [Fraction(1, 2**k) for k in positive] + [Fraction(-1, 2**k) for k in negative]
    return fractions("-2 1 2 1/2 3 4 -1/2 -3 -4") + halved


INSTANCES = [
    Instance("koalabear", 20, small_and_halved([8, 3, 24], [8, 3, 4, 24])),
    Instance("koalabear", 23, small_and_halved([8, 2, 3, 4, 5, 6, 24], [8, 3, 4, 5, 6, 7, 9, 24])),
    Instance("babybear", 13, small_and_halved([8, 2, 3, 27], [8, 4, 27])),
    Instance("babybear", 21, small_and_halved([8, 2, 3, 4, 7, 9, 27], [8, 2, 3, 4, 5, 6, 7, 27])),
    Instance("goldilocks", 22, fractions("-2 1 2 1/2 3 -1/2 -3 -4")),
    Instance("goldilocks", 22, [*small_and_halved([2], [2]), Fraction(1, 8)]),
]


def grain_bits(seed: str) -> Iterator[int]:
    """An 80-bit shift register's output, after 160 steps. Of two bits, the first says whether the second counts."""
    register = deque(map(int, seed), maxlen=80)

    def step() -> int:
        register.append(sum(register[tap] for tap in (0, 13, 23, 38, 51, 62)) % 2)
        return register[-1]

    for _ in range(160):
        step()
    while True:
        counts, bit = step(), step()
        if counts:
            yield bit


def round_constants(modulus: int, width: int, partial_rounds: int) -> Iterator[int]:
    size = modulus.bit_length()
    # The seed starts with the codes for a prime field, and for an S-box that is a positive power.
    bits = grain_bits(f"010000{size:012b}{width:012b}{FULL_ROUNDS:010b}{partial_rounds:010b}" + "1" * 30)
    while True:
        candidate = sum(next(bits) << place for place in reversed(range(size)))
        if candidate < modulus:
            yield candidate


def array_lines(name: str, numbers: Iterable[int]) -> Iterator[str]:
    yield f"inline constexpr auto {name} = std::to_array<std::uint64_t>({{"
    yield from textwrap.wrap(", ".join(map(hex, numbers)) + "});", 120, initial_indent="    ", subsequent_indent="    ")


def header_text() -> str:
    lines = [
        "#pragma once\n",
        "#include <array>\n#include <cstdint>\n#include <span>\n",
        '#include "tenure/dtype.hpp"\n',
        "// tools/derive_poseidon2.py writes this file.\n",
        "namespace tenure::poseidon2_instances {\n",
        "/// See `Poseidon2Constants`. The rows of `external` follow one another.",
        "struct Instance {\n  DType field;\n  int degree;",
        *(f"  std::span<const std::uint64_t> {member};" for member in ("external", "internal", "diagonal")),
        "};\n\n// clang-format off",
    ]
    rows = []
    for field, partial_rounds, diagonal in INSTANCES:
        modulus, width = MODULI[field], len(diagonal)
        name = f"{field}_{width}"
        constants = round_constants(modulus, width, partial_rounds)
        counts = (FULL_ROUNDS // 2 * width, partial_rounds, FULL_ROUNDS // 2 * width)
        first, internal, last = (list(itertools.islice(constants, count)) for count in counts)
        lines += array_lines(f"{name}_external", first + last)
        lines += array_lines(f"{name}_internal", internal)
        lines += array_lines(
            f"{name}_diagonal", (d.numerator * pow(d.denominator, -1, modulus) % modulus for d in diagonal)
        )
        degree = next(power for power in itertools.count(3) if math.gcd(power, modulus - 1) == 1)
        rows.append(f"    Instance{{{field}, {degree}, {name}_external, {name}_internal, {name}_diagonal}},")
    lines += ["\ninline constexpr std::array all = {", *rows, "};", "// clang-format on\n"]
    return "\n".join([*lines, "}  // namespace tenure::poseidon2_instances\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the header differs")
    text = header_text()
    if not parser.parse_args().check:
        HEADER.write_text(text)
    elif HEADER.read_text() != text:
        print(f"{HEADER} is out of date: run tools/derive_poseidon2.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
