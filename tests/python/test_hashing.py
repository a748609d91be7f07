"""Poseidon2 and Merkle trees, against published answers and Python's integers; and the example of a prover."""

import copy
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import tenure as tn
from field_oracle import FIELDS, base_of, pair
from limits import room_for
from proof_oracle import merkle_levels, permuted

sys.path.append(str(Path(__file__).parents[2] / "examples"))
import fri
import fri_verifier

LINES = [line.split() for line in (Path(__file__).parent / "poseidon2_answers.txt").read_text().splitlines()[2:]]
ANSWERS = {
    (given[0], len(given) - 1): (list(map(int, given[1:])), list(map(int, result[1:])))
    for given, result in zip(LINES[::2], LINES[1::2], strict=True)
}
# The matrix of the paper's reference implementation.
OTHER_MATRIX = [[5, 7, 1, 3], [4, 6, 1, 1], [1, 3, 5, 7], [1, 1, 4, 6]]


@pytest.mark.parametrize(("dtype", "width"), ANSWERS)
def test_published_answers_and_random_states(device, dtype, width):
    given, expected = ANSWERS[dtype, width]
    constants, modulus = tn.poseidon2_constants(dtype, width), FIELDS[dtype][0]
    assert permuted(given, constants, modulus) == expected
    states = [given, [0] * width, [modulus - 1] * width, *pair(dtype, (16, width), "cpu")[1].tolist()]
    result = tn.poseidon2(tn.asarray(states, dtype=dtype, device=device))
    assert result.dtype == dtype
    assert result.tolist() == [permuted(state, constants, modulus) for state in states]


@pytest.mark.parametrize(
    ("dtype", "width", "partial_rounds", "degree"),
    [("babybear", 12, 5, 11), ("goldilocks", 8, 0, 7), ("koalabear", 32, 3, 5)],
)
def test_other_constants(device, dtype, width, partial_rounds, degree):
    def random(*shape):
        return pair(dtype, shape, "cpu", seed=len(shape))[1].tolist()

    constants = (random(6, width), random(partial_rounds), random(width), OTHER_MATRIX, degree)
    constants = type(tn.poseidon2_constants(tn.goldilocks, 8))(*constants)
    x = pair(dtype, (width, 3, 2), device)[1]
    expected = [[permuted(state, constants, FIELDS[dtype][0]) for state in states] for states in x.T.tolist()]
    assert tn.poseidon2(x.T, constants=constants).tolist() == expected


def test_constants_may_be_arrays_and_negative(device):
    usual = tn.poseidon2_constants(tn.koalabear, 16)
    changed = usual._replace(internal=[1, 2, 3], diagonal=[-2, -1, 0, *usual.diagonal[3:]])
    x = tn.arange(16, dtype=tn.koalabear, device=device)
    given = changed._replace(external=np.array(usual.external), internal=x[1:4])
    assert tn.poseidon2(x, constants=given).tolist() == permuted(x.tolist(), changed, FIELDS["koalabear"][0])


def test_the_work_around_many_states_is_fused(device):
    x = tn.random.uniform((1000, 16), seed=1, dtype=tn.babybear, device=device)
    tn.eval(x, tn.poseidon2(x[:0]), tn.poseidon2(x[:1]))
    tn.reset_stats()
    result = tn.poseidon2(x * 2)[:, 3:8] + x[:, :5]
    tn.eval(result)
    assert tn.stats(device)["launches"] == 1
    constants, modulus = tn.poseidon2_constants(tn.babybear, 16), FIELDS["babybear"][0]
    for row, found in zip(x[::-111].tolist(), result[::-111].tolist(), strict=True):
        hashed = permuted([2 * word for word in row], constants, modulus)
        assert found == [(a + b) % modulus for a, b in zip(hashed[3:8], row[:5], strict=True)]


TREES = [
    ("koalabear", (1, 3), 16, 16),
    ("koalabear", (4, 16), 16, 16),
    ("babybear", (5, 35), 16, 24),
    ("koalabear4", (3, 2, 3), 16, 16),
    ("goldilocks", (2,), 8, 8),
    ("goldilocks2", (3, 5), 12, 12),
    ("babybear", (2, 0), 16, 16),
    pytest.param("koalabear", (277, 9), 16, 16, marks=pytest.mark.long),
]


@pytest.mark.parametrize(("dtype", "shape", "compression_width", "sponge_width"), TREES)
def test_trees_and_their_paths(device, dtype, shape, compression_width, sponge_width):
    x, count = pair(dtype, shape, device)[1], shape[0]
    compression, sponge = (tn.poseidon2_constants(base_of(dtype), width) for width in (compression_width, sponge_width))
    options = (
        {"compression": compression} if compression_width == 12 else {"sponge": sponge} if sponge_width == 24 else {}
    )
    tree = tn.merkle_tree(x, **options)
    levels = merkle_levels([row.ravel().tolist() for row in np.asarray(x)], compression, sponge, FIELDS[dtype][0])
    assert tree.root.tolist() == levels[-1][0]

    zeros = [0] * tree.root.size
    paths = [
        [[*level, zeros][(index >> depth) ^ 1] for depth, level in enumerate(levels[:-1])] for index in range(count)
    ]
    indices = list(range(count))
    rows, found = tree.open(indices)
    assert (rows.tolist(), found.tolist()) == (x.tolist(), paths)
    assert [part.tolist() for part in tree.open(-1)] == [x[-1].tolist(), paths[-1]]
    assert tree.verify(indices, rows, found).tolist() == [True] * count
    if x.size > 0:
        assert (
            tn.merkle_verify(levels[-1][0], shape, dtype, indices, x.tolist(), paths, **options).tolist()
            == [True] * count
        )


def test_changed_openings_are_rejected(device):
    x = tn.random.uniform((3, 10), seed=1, dtype=tn.koalabear, device=device)
    tree = tn.merkle_tree(x)
    indices = [2, 2, 2, 2, 1, 3, 6, -2]
    rows, paths = tree.open([2] * len(indices))
    rows[1, 9] += 1
    paths[2, 0, 7] += 1
    paths[3, 1, 0] += 1
    assert tree.verify(indices, rows, paths).tolist() == [True] + [False] * 7
    assert not tree.verify(2**64 + 2, rows[0], paths[0])
    assert [part.shape for part in tree.open([])] == [(0, 10), (0, 2, 8)]


def test_a_row_cannot_choose_its_field():
    """The sponge has no padding, so these two rows have one digest."""
    rows = {tn.babybear: [3, 4], tn.babybear4: [[3, 4, 0, 0], [0, 0, 0, 0]]}
    for dtype, other in (list(rows), list(rows)[::-1]):
        tree = tn.merkle_tree(tn.asarray([rows[dtype]] * 2, dtype=dtype))
        assert tree.verify(1, rows[dtype], tree.open(1).path)
        for forged in (rows[other], tn.asarray(rows[other], dtype=other)):
            with pytest.raises((TypeError, ValueError), match="must be of|shape"):
                tree.verify(1, forged, tree.open(1).path)


def test_a_tree_keeps_its_rows_and_hashes_them_once(native_device):
    x = tn.random.uniform((2**12, 8), seed=1, dtype=tn.koalabear, device=native_device)
    extended = tn.low_degree_extension(x, 2, 0, bit_reversed=True)
    tree = tn.merkle_tree(extended)
    root, first = tree.root.tolist(), extended[0].tolist()
    extended[0] = 0
    opening = tree.open(0)
    assert not any(name in tn.explain(*opening) for name in ("poseidon2", "ntt"))
    assert opening.row.tolist() == first
    assert tree.verify(0, *opening)
    assert pickle.loads(pickle.dumps(tree)).root.tolist() == root
    with pytest.raises(ValueError, match="read-only"):
        tree.rows[0] = 0


@pytest.mark.long
def test_a_file_is_committed_to_in_pieces(device, tmp_path):
    words = np.random.default_rng(0).integers(2**30, size=(2**12, 512), dtype=np.uint32)
    np.save(tmp_path / "x.npy", words)
    with room_for(4 * 2**20, device):
        tree = tn.merkle_tree(tn.astype(tn.load(tmp_path / "x.npy", device=device, mode="stream"), tn.koalabear))
        root, row, path = (x.tolist() for x in (tree.root, *tree.open(777)))
    assert row == words[777].tolist()
    assert fri_verifier.Hasher(tn.poseidon2_constants(tn.koalabear, 16)).root_of(777, row, path) == root


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("tn.poseidon2(x[:, :12])", ValueError, "koalabear has default constants for the widths 16 and 24, not 12"),
        ("tn.poseidon2(x[0, 0])", ValueError, "poseidon2"),
        ("tn.poseidon2(tn.arange(16))", TypeError, "needs a prime field, not int64"),
        ("tn.poseidon2(x.astype(tn.koalabear4))", TypeError, "needs a prime field, not koalabear4"),
        ("tn.poseidon2(x[:, :8], constants=c)", ValueError, "the constants have the width 16, but the last axis has 8"),
        ("tn.poseidon2(x, constants=[1, 2])", TypeError, "constants must be a Poseidon2Constants"),
        ("tn.poseidon2(x, constants=c._replace(degree=4))", ValueError, "the power 4 does not permute koalabear"),
        (
            "tn.poseidon2(x, constants=c._replace(external=c.external[1:]))",
            ValueError,
            "even number of full rounds, not 7",
        ),
        (
            "tn.poseidon2(x, constants=c._replace(external=c.matrix))",
            ValueError,
            "`external` needs 16 constants, not 4",
        ),
        ("tn.poseidon2(x, constants=c._replace(diagonal=[1] * 10))", ValueError, "multiple of 4 from 8 to 32, not 10"),
        (
            "tn.poseidon2(x, constants=c._replace(internal=c.matrix))",
            TypeError,
            "internal must have one row of integers",
        ),
        ("tn.merkle_tree(x[:0])", ValueError, "at least one row"),
        ("tn.merkle_tree(tn.ones((2, 2)))", TypeError, "needs a field, not float64"),
        ("tn.merkle_verify(tree.root, (2**63 - 1, 16), x.dtype, 0, *tree.open(0))", ValueError, r"shape \(63, 8\)"),
        ("tree.open(4)", IndexError, "index 4 is out of range for 4 rows"),
        ("tree.open([0, 4]).row.tolist()", IndexError, "4"),
        ("tree.open(0.5)", TypeError, "an index must be an integer"),
        ("tree.verify(0, x[0, :15], tree.open(0).path)", ValueError, r"row must have the shape \(16,\), not \(15,\)"),
        ("tree.verify(0, x[0], tree.open(0).path[1:])", ValueError, r"path must have the shape \(2, 8\), not \(1, 8\)"),
    ],
)
def test_bad_arguments(call, error, message):
    x = tn.ones((4, 16), dtype=tn.koalabear)
    with pytest.raises(error, match=message):
        eval(call, {"tn": tn, "x": x, "c": tn.poseidon2_constants(x, 16), "tree": tn.merkle_tree(x)})


def changed_at(proof, *places):
    """A copy in which one number is another."""
    proof = container = copy.deepcopy(proof)
    for place in places[:-1]:
        container = container[place]
    container[places[-1]] ^= 1
    return proof


@pytest.mark.long
def test_a_proof_is_the_same_on_every_device_and_notices_tampering(device):
    proof = fri.prove(fri.make_table(8, 3, device))
    assert proof == fri.prove(fri.make_table(8, 3, "cpu"))
    assert (
        proof["total"] == sum(word**2 for row in fri.make_table(8, 3, "cpu").tolist() for word in row) % fri_verifier.P
    )
    assert fri.is_accepted(json.loads(json.dumps(proof)))
    assert not fri.is_accepted({**proof, "openings": [{"rows": [], "paths": []}, *proof["openings"][1:]]})
    for places in (
        ("total",),
        ("roots", 0, 7),
        ("roots", -1, 0),
        ("last", 2),
        ("openings", 0, "rows", 0, 1),
        ("openings", 0, "paths", -1, 2, 3),
        ("openings", 2, "rows", 5, 1, 3),
    ):
        assert not fri.is_accepted(changed_at(proof, *places)), places


def test_a_prover_that_claims_another_total_is_rejected():
    table = fri.make_table(64, 3, "cpu")
    assert fri.is_accepted(fri.prove(table))
    assert not fri.is_accepted(fri.prove(table, claim=fri.prove(table)["total"] ^ 1))


def test_a_prover_reads_back_only_its_proof():
    table = fri.make_table(2**12, 16, "cpu")
    tn.reset_stats()
    proof = fri.prove(table)
    assert 0 < tn.stats()["downloaded_bytes"] <= fri.proof_bytes(proof)
