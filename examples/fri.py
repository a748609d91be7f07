"""Commits to a table over KoalaBear, and proves the sum of its squares with FRI: fri.py [DEVICE] [LOG2_ROWS]

fri_verifier.py explains the proof, and checks it. The table and all that is made of it stay on their device: only roots
and openings are read back. The proof does not hide the table.
"""

import copy
import sys
import time

import tenure as tn
from fri_verifier import (
    BLOWUP,
    GENERATOR,
    QUERIES,
    Openings,
    P,
    Proof,
    Transcript,
    opened_indices,
    root_of_unity,
    verify,
)


def make_table(rows: int, columns: int, device: str | None) -> tn.Tensor:
    return tn.random.uniform((rows, columns), seed=1, dtype=tn.koalabear, device=device)


def prove(table: tn.Tensor, claim: int | None = None) -> Proof:
    """A dishonest prover claims another total than the true one."""
    n, width = table.shape
    size, device = n * BLOWUP, table.device
    squares = tn.vecdot(table, table)
    total = int(tn.sum(squares)) if claim is None else claim
    share = total * pow(n, -1, P)
    running = tn.cumulative_sum(squares - share, include_initial=True)[:-1]
    trace = tn.low_degree_extension(tn.concat([table, running[:, None]], axis=1), BLOWUP, axis=0)

    transcript = Transcript((n, width), total)
    trees, roots = [], []

    def commit(rows: tn.Tensor) -> tn.Tensor:
        """Gives the challenge that follows."""
        trees.append(tn.merkle_tree(rows))
        roots.append(trees[-1].root.tolist())
        return tn.asarray(transcript.draw(roots[-1], 4, P), dtype=tn.koalabear4, device=device)

    weights = tn.powers(commit(trace), width + 2)
    cells, sums = trace[:, :-1], trace[:, -1]
    x = GENERATOR * tn.powers(root_of_unity(size), size, dtype=tn.koalabear, device=device)
    quotient = (tn.roll(sums, -BLOWUP) - sums - tn.vecdot(cells, cells) + share) / (x**n - 1)
    values = tn.bit_reverse(tn.vecdot(trace, weights[:-1]) + quotient * weights[-1])

    # In bit-reversed order the values at x and at -x are neighbours. Each layer halves the degree.
    inverse_x = tn.bit_reverse(1 / x[: size // 2])
    while values.size > BLOWUP:
        challenge = commit(values.reshape(-1, 2))
        at_x, at_minus_x = trees[-1].rows.T
        values = at_x + at_minus_x + (at_x - at_minus_x) * inverse_x * challenge
        inverse_x = inverse_x[::2] ** 2

    last = values[0].tolist()
    indices = opened_indices(transcript.draw(last, QUERIES, size), size, len(trees) - 1)
    opened = [tree.open(wanted) for tree, wanted in zip(trees, indices, strict=True)]
    openings = [Openings(rows=rows.tolist(), paths=paths.tolist()) for rows, paths in opened]
    return Proof(shape=(n, width), total=total, roots=roots, last=last, openings=openings)


def is_accepted(proof: Proof) -> bool:
    return verify(proof, tn.poseidon2_constants(tn.koalabear, 16))


def proof_bytes(part: object) -> int:
    if isinstance(part, dict):
        return proof_bytes(list(part.values()))
    return sum(map(proof_bytes, part)) if isinstance(part, list | tuple) else 4


def main() -> int:
    device = sys.argv[1] if len(sys.argv) > 1 else None
    table = make_table(2 ** (int(sys.argv[2]) if len(sys.argv) > 2 else 16), 63, device)
    # Making the table is no part of a proof's time.
    table.ready_event().wait()
    for attempt in ("first", "second"):
        tn.reset_stats()
        began = time.perf_counter()
        proof = prove(table)
        counters = tn.stats()
        print(
            f"{attempt} proof on {table.device}: {(time.perf_counter() - began) * 1e3:.1f} ms, {counters['compiles']} "
            f"compiles, {counters['uploaded_bytes']} bytes sent, {counters['downloaded_bytes']} read back"
        )
    print(f"the squares of a table of {table.nbytes} bytes sum to {proof['total']}; the proof has {proof_bytes(proof)}")
    tampered = copy.deepcopy(proof)
    tampered["openings"][0]["rows"][0][0] ^= 1
    verdicts = [is_accepted(each) for each in (proof, tampered, prove(table, claim=proof["total"] ^ 1))]
    for name, verdict in zip(("the proof", "one with a changed cell", "one of a wrong total"), verdicts, strict=True):
        print(name, "is", "accepted" if verdict else "rejected")
    return 0 if verdicts == [True, False, False] else 1


if __name__ == "__main__":
    sys.exit(main())
