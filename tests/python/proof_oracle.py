"""Polynomials, Poseidon2 and Merkle trees in Python's integers, written from their definitions."""

import numpy as np
from field_oracle import FIELDS, base_of

GENERATORS = {"koalabear": 3, "babybear": 31, "goldilocks": 7}


def root_of_unity(dtype, n):
    modulus = FIELDS[dtype][0]
    return pow(GENERATORS[base_of(dtype)], (modulus - 1) // n, modulus)


def reversed_positions(n):
    return [int(f"{k:0{n.bit_length() - 1}b}"[::-1], 2) for k in range(n)]


def running_products(factor, count, modulus):
    products = [1]
    while len(products) < count:
        products.append(products[-1] * factor % modulus)
    return np.array(products, object)


def evaluated(coefficients, root, modulus):
    """The polynomials along the last axis at the powers of `root`, from those of their even and odd coefficients."""
    n = coefficients.shape[-1]
    if n == 1:
        return coefficients
    even, odd = evaluated(np.stack([coefficients[..., 0::2], coefficients[..., 1::2]]), root * root % modulus, modulus)
    odd = odd * running_products(root, n // 2, modulus)
    return np.concatenate([even + odd, even - odd], axis=-1) % modulus


def ntt(words, dtype, axis, shift=1, bit_reversed=False):
    """`words` is a tensor as NumPy reads it. `axis` is not negative, since an extension has one more."""
    modulus = FIELDS[dtype][0]
    lines = np.moveaxis(words.astype(object), axis, -1)
    n = lines.shape[-1]
    values = evaluated(lines * running_products(shift, n, modulus) % modulus, root_of_unity(dtype, n), modulus)
    return np.moveaxis(values[..., reversed_positions(n)] if bit_reversed else values, -1, axis).astype(words.dtype)


def permuted(state, constants, modulus):
    width = len(state)
    blocks = np.ones((width // 4, width // 4), object) + np.eye(width // 4, dtype=object)
    external = np.kron(blocks, np.array(constants.matrix, object))
    internal = np.ones((width, width), object) + np.diag(np.array(constants.diagonal, object))
    half = len(constants.external) // 2
    x = external @ np.array(state, object) % modulus
    for added in [*constants.external[:half], *constants.internal, *constants.external[half:]]:
        if isinstance(added, int):
            x[0] = (x[0] + added) ** constants.degree
            x = internal @ x % modulus
        else:
            x = external @ (x + np.array(added, object)) ** constants.degree % modulus
    return x.tolist()


def merkle_levels(rows, compression, sponge, modulus):
    """Each level's digests, with no padding. A row is a flat list."""
    size = 8 if modulus < 2**32 else 4

    def hashed(row):
        state = [0] * len(sponge.diagonal)
        rate = len(state) - size
        for first in range(0, len(row), rate):
            block = row[first : first + rate]
            state = permuted(block + state[len(block) :], sponge, modulus)
        return state[:size]

    def compressed(digests):
        state = [word for digest in digests for word in digest]
        return permuted(state + [0] * (len(compression.diagonal) - len(state)), compression, modulus)[:size]

    levels = [[hashed(row) for row in rows]]
    while len(levels[-1]) > 1:
        levels.append([compressed(levels[-1][first : first + 2]) for first in range(0, len(levels[-1]), 2)])
    return levels
