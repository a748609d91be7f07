"""Verifies the proofs of fri.py in Python's integers. It imports neither Tenure nor NumPy.

The claim is that the squares of a committed table sum to `total`. Beside the table, the trace has a column `s` that
adds up each row's squares, less an equal share of the total. If the claim is true, `s` returns to its start after the
last row, so `s(next row) - s(row) - squares(row) + share` is zero in all n rows. As a polynomial in x it is then a
multiple of x^n - 1. FRI shows that a random combination of that quotient and the columns has a degree below n.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, TypedDict

P = 2**31 - 2**24 + 1
GENERATOR = 3
BLOWUP = 4
# A false proof passes each query with a chance of about 1 / BLOWUP.
QUERIES = 40

Digest = list[int]
# The coefficients of a polynomial in t, where t^4 = 3.
Extension = list[int]


class Openings(TypedDict):
    rows: list[Any]
    paths: list[list[Digest]]


class Proof(TypedDict):
    """There is a root, and there are openings, for the trace and then for each layer of FRI."""

    shape: tuple[int, int]
    total: int
    roots: list[Digest]
    last: Extension
    openings: list[Openings]


class Transcript:
    """Fiat and Shamir's challenges: hashes of all that the prover has said."""

    def __init__(self, shape: tuple[int, int], total: int) -> None:
        self.said = repr([*shape, total])

    def draw(self, message: list[int], count: int, bound: int) -> list[int]:
        self.said += repr(message)
        stream = hashlib.shake_256(self.said.encode()).digest(16 * count)
        return [int.from_bytes(stream[at : at + 16], "little") % bound for at in range(0, len(stream), 16)]


class Hasher:
    def __init__(self, constants: Sequence[Any]) -> None:
        self.external, self.internal, self.diagonal, self.matrix, self.degree = constants

    def mixed(self, state: list[int]) -> list[int]:
        fours = [state[at : at + 4] for at in range(0, 16, 4)]
        products = [sum(m * x for m, x in zip(row, four, strict=True)) for four in fours for row in self.matrix]
        return [(x + sum(products[at % 4 :: 4])) % P for at, x in enumerate(products)]

    def permuted(self, state: list[int]) -> list[int]:
        state = self.mixed(state)
        for number, constants in enumerate(self.external):
            for constant in self.internal if 2 * number == len(self.external) else ():
                state[0] = (state[0] + constant) ** self.degree
                total = sum(state)
                state = [(total + d * x) % P for d, x in zip(self.diagonal, state, strict=True)]
            state = self.mixed([(x + c) ** self.degree for x, c in zip(state, constants, strict=True)])
        return state

    def root_of(self, index: int, row: list[int], path: list[Digest]) -> Digest:
        state = [0] * 16
        for first in range(0, len(row), 8):
            block = row[first : first + 8]
            state = self.permuted(block + state[len(block) :])
        for level, sibling in enumerate(path):
            state = self.permuted(sibling + state[:8] if index >> level & 1 else state[:8] + sibling)
        return state[:8]


def times(a: Extension, b: Extension) -> Extension:
    return [sum(a[i] * b[k - i] * (3 if i > k else 1) for i in range(4)) % P for k in range(4)]


def root_of_unity(order: int) -> int:
    return pow(GENERATOR, (P - 1) // order, P)


def bit_reversed(index: int, count: int) -> int:
    return int(f"{index:0{count.bit_length() - 1}b}"[::-1], 2)


def opened_indices(queries: list[int], size: int, layers: int) -> list[list[int]]:
    """A query opens a row of the extended trace with the next one, and in each layer a pair of values."""
    pairs = [[bit_reversed(query, size) >> (layer + 1) for query in queries] for layer in range(layers)]
    return [queries + [(query + BLOWUP) % size for query in queries], *pairs]


def combined(proof: Proof, row: list[int], next_row: list[int], x: int, weight: Extension) -> Extension:
    """The polynomial whose coefficients are the row and the quotient, at `weight`."""
    n = proof["shape"][0]
    constraint = next_row[-1] - row[-1] - sum(cell * cell for cell in row[:-1]) + proof["total"] * pow(n, -1, P)
    value = [constraint * pow(pow(x, n, P) - 1, -1, P) % P, 0, 0, 0]
    for cell in reversed(row):
        value = times(value, weight)
        value[0] = (value[0] + cell) % P
    return value


def folded(pair: list[Extension], x: int, challenge: Extension) -> Extension:
    """From f(x) and f(-x): twice f's even part, plus the challenge times twice its odd part, at x^2."""
    odd = times([(a - b) * pow(x, -1, P) for a, b in zip(*pair, strict=True)], challenge)
    return [sum(terms) % P for terms in zip(*pair, odd, strict=True)]


def verify(proof: Proof, constants: Sequence[Any]) -> bool:
    n, width = proof["shape"]
    size, layers = n * BLOWUP, n.bit_length() - 1
    if not len(proof["roots"]) == len(proof["openings"]) == layers + 1:
        return False
    transcript = Transcript(proof["shape"], proof["total"])
    weight, *challenges = (transcript.draw(root, 4, P) for root in proof["roots"])
    queries = transcript.draw(proof["last"], QUERIES, size)

    hasher = Hasher(constants)
    for tree, indices in enumerate(opened_indices(queries, size, layers)):
        rows, paths = proof["openings"][tree]["rows"], proof["openings"][tree]["paths"]
        if not len(rows) == len(paths) == len(indices):
            return False
        for index, row, path in zip(indices, rows, paths, strict=True):
            # The hashes do not fix any length.
            has_shape = len(row) == width + 1 if tree == 0 else list(map(len, row)) == [4, 4]
            if not has_shape or list(map(len, path)) != [8] * (size.bit_length() - 1 - tree):
                return False
            words = row if tree == 0 else row[0] + row[1]
            if hasher.root_of(index, words, path) != proof["roots"][tree]:
                return False

    trace, *pairs = (opened["rows"] for opened in proof["openings"])
    for number, query in enumerate(queries):
        x = GENERATOR * pow(root_of_unity(size), query, P) % P
        value = combined(proof, trace[number], trace[QUERIES + number], x, weight)
        for layer, challenge in enumerate(challenges):
            pair, side = pairs[layer][number], bit_reversed(query, size) >> layer & 1
            if pair[side] != value:
                return False
            value, x = folded(pair, -x if side else x, challenge), x * x % P
        if value != proof["last"]:
            return False
    return True
