"""Proves and verifies the sum of the products of two tables over KoalaBear: sumcheck.py [DEVICE] [VARIABLES]"""

import hashlib
import sys
import time

import tenure as tn

# A round's polynomial has degree 2. These are its values at 0, 1 and 2, each as four coefficients.
Round = list[list[int]]


class Transcript:
    """Fiat and Shamir's challenges: hashes of all that the prover has said. A real one starts from commitments too."""

    def __init__(self, device: tn.Device) -> None:
        self.device = device
        self.hash = hashlib.sha256()

    def challenge(self, message: Round) -> tn.Tensor:
        self.hash.update(repr(message).encode())
        digest = self.hash.digest()
        terms = [int.from_bytes(digest[at : at + 8], "little") for at in range(0, 32, 8)]
        return tn.asarray(terms, dtype=tn.koalabear4, device=self.device)


def make_tables(variables: int, device: str | None) -> tuple[tn.Tensor, tn.Tensor]:
    a, b = (tn.random.uniform(2**variables, seed=seed, dtype=tn.koalabear, device=device) for seed in (1, 2))
    return a, b


def prove(a: tn.Tensor, b: tn.Tensor) -> tuple[int, list[Round]]:
    """The sum, and a round for each variable. The tables stay on their device."""
    transcript = Transcript(a.device)
    rounds: list[Round] = []
    while a.size > 1:
        a0, a1, b0, b1 = a[0::2], a[1::2], b[0::2], b[1::2]
        values = [tn.vecdot(a0, b0), tn.vecdot(a1, b1), tn.vecdot(a1 + a1 - a0, b1 + b1 - b0)]
        rounds.append(tn.stack(values).astype(tn.koalabear4).tolist())
        challenge = transcript.challenge(rounds[-1])
        a, b = tn.mle.fix_last_variable(a, challenge), tn.mle.fix_last_variable(b, challenge)
    return (rounds[0][0][0] + rounds[0][1][0]) % tn.field_info(a).modulus, rounds


def verify(a: tn.Tensor, b: tn.Tensor, total: int, rounds: list[Round]) -> bool:
    """It needs the tables only at the end, for their values at one point."""
    if 2 ** len(rounds) != a.size:
        return False
    transcript = Transcript(a.device)
    claim = tn.asarray(total, dtype=tn.koalabear4, device=a.device)
    challenges = []
    for message in rounds:
        at_0, at_1, at_2 = tn.asarray(message, dtype=tn.koalabear4, device=a.device)
        if at_0 + at_1 != claim:
            return False
        r = transcript.challenge(message)
        claim = at_0 + r * (at_1 - at_0) + r * (r - 1) / 2 * (at_2 - 2 * at_1 + at_0)
        challenges.append(r)
    point = tn.stack(challenges[::-1])
    return bool(tn.mle.evaluate(a, point) * tn.mle.evaluate(b, point) == claim)


def tampered(rounds: list[Round], number: int, point: int) -> list[Round]:
    changed = [[list(value) for value in message] for message in rounds]
    changed[number][point][0] ^= 1
    return changed


def main() -> int:
    device = sys.argv[1] if len(sys.argv) > 1 else None
    a, b = make_tables(int(sys.argv[2]) if len(sys.argv) > 2 else 24, device)
    # Making the tables is no part of a proof's time.
    for table in (a, b):
        table.ready_event().wait()
    for attempt in ("first", "second"):
        tn.reset_stats()
        began = time.perf_counter()
        total, rounds = prove(a, b)
        counters = tn.stats()
        print(
            f"{attempt} proof on {a.device}: {(time.perf_counter() - began) * 1e3:.1f} ms, "
            f"{counters['compiles']} compiles, {counters['downloaded_bytes']} bytes read back"
        )
    print(f"sum {total}, transcript {hashlib.sha256(repr(rounds).encode()).hexdigest()[:16]}")
    is_accepted = verify(a, b, total, rounds)
    is_fooled = verify(a, b, total, tampered(rounds, len(rounds) - 1, 2))
    print("the proof is", "accepted" if is_accepted else "REJECTED")
    print("a tampered one is", "ACCEPTED" if is_fooled else "rejected")
    return 0 if is_accepted and not is_fooled else 1


if __name__ == "__main__":
    sys.exit(main())
