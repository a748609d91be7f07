"""Times the steps of a prover, beside the memory floor and, on the CPU, hand-written C++: proofs.py DEVICE...

That C++ has one thread, so compare it under `taskset -c 0`. It also checks the results that it is timed beside.
"""

import ctypes
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import tenure as tn
from numpy.typing import NDArray
from timing import copy_bandwidth, median_seconds, seconds_per_call

FIELD = tn.field_info(tn.koalabear)
Words = NDArray[np.uint32]
# It takes the input, and gives a call that writes the result to the second array. Both are in Montgomery's form.
Peer = Callable[[Words, Words], Callable[[], object]]


@dataclass
class Case:
    name: str
    x: tn.Tensor
    compute: Callable[[tn.Tensor], tn.Tensor]
    peer: Peer | None = None


@cache
def peer_library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).parent / "peer_kernels/proofs.cpp", f"{folder}/proofs.so"
        flags = ["-std=c++20", "-O3", "-march=native", "-shared", "-fPIC", "-fno-semantic-interposition"]
        subprocess.run(["c++", *flags, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def peer_call(name: str, *arguments: Words | int) -> Callable[[], object]:
    passed = [ctypes.c_size_t(each) if isinstance(each, int) else each.ctypes for each in arguments]
    return partial(getattr(peer_library(), name), *passed)


def in_montgomery_form(x: tn.Tensor) -> Words:
    return np.asarray(x * 2**32)


def peer_ntt(x: Words, result: Words) -> Callable[[], object]:
    rows, columns = x.shape
    root = pow(FIELD.generator, (FIELD.modulus - 1) // rows, FIELD.modulus)
    roots = in_montgomery_form(tn.powers(root, rows // 2, dtype=tn.koalabear, device="cpu"))
    return peer_call("ntt", x, result, rows, columns, roots, 1)


def peer_poseidon2(x: Words, result: Words) -> Callable[[], object]:
    external, internal, *_ = tn.poseidon2_constants(tn.koalabear, 16)
    in_order = np.concatenate([*external[:4], internal, *external[4:]])
    constants = in_montgomery_form(tn.asarray(in_order, dtype=tn.koalabear, device="cpu"))
    return peer_call("poseidon2", x, result, len(x), constants)


def commit(trace: tn.Tensor) -> tn.Tensor:
    return tn.merkle_tree(tn.low_degree_extension(trace, 2, axis=0, bit_reversed=True)).root


def inverses_by_hand(x: tn.Tensor) -> tn.Tensor:
    before = tn.cumulative_prod(x, include_initial=True)
    after = tn.cumulative_prod(x[::-1], include_initial=True)[-2::-1]
    return before[:-1] * after * (1 / before[-1])


def cases(device: str) -> Iterator[Case]:
    def random(*shape: int, dtype: tn.DType = tn.koalabear) -> tn.Tensor:
        return tn.random.uniform(shape, seed=1, dtype=dtype, device=device)

    columns, reversed_columns = partial(tn.ntt, axis=0), partial(tn.ntt, axis=0, bit_reversed=True)
    trace = random(2**20, 128)
    yield Case("NTT down 2^20 x 128", trace, columns)
    yield Case("  to bit-reversed order", trace, reversed_columns, peer_ntt)
    yield Case("  and back", trace, partial(reversed_columns, inverse=True))
    yield Case("NTT along 128 x 2^20", trace.reshape(128, -1), tn.ntt)
    yield Case("  to bit-reversed order", trace.reshape(128, -1), partial(tn.ntt, bit_reversed=True))
    yield Case("NTT down 2^16 x 400, bit-reversed", random(2**16, 400), reversed_columns, peer_ntt)
    yield Case("NTT down 2^22 x 16, bit-reversed", random(2**22, 16), reversed_columns, peer_ntt)
    yield Case("NTT along 2^15 x 2^12", trace.reshape(2**15, -1), tn.ntt)
    yield Case("NTT of 2^24", random(2**24), tn.ntt)
    yield Case("NTT down 2^20 x 32, koalabear4", random(2**20, 32, dtype=tn.koalabear4), columns)
    yield Case("NTT down 2^20 x 64, goldilocks", random(2**20, 64, dtype=tn.goldilocks), columns)
    yield Case("Poseidon2 of 2^20 x 16", random(2**20, 16), tn.poseidon2, peer_poseidon2)
    yield Case("Poseidon2 of 2^20 x 8, goldilocks", random(2**20, 8, dtype=tn.goldilocks), tn.poseidon2)
    yield Case("extend and commit, 2^18 x 128", random(2**18, 128), commit)
    yield Case("extend and commit, 2^20 x 32", random(2**20, 32), commit)
    yield Case("extend and commit, 2^22 x 8", random(2**22, 8), commit)
    count = 2**24
    yield Case("bit_reverse of 2^24", random(count), tn.bit_reverse)
    for dtype in (tn.koalabear, tn.koalabear4):
        yield Case(f"1 / x, 2^24, {dtype}", random(count, dtype=dtype), lambda x: 1 / x)
        yield Case("  by two running products", random(count, dtype=dtype), inverses_by_hand)
    yield Case("w ** arange(2^24)", random(), lambda w: w ** tn.arange(count, device=device))
    yield Case("  by powers", random(), lambda w: tn.powers(w, count))
    yield Case("  by a running product", random(), lambda w: tn.cumulative_prod(tn.broadcast_to(w, (count,))))


def in_turns(first: Callable[[], object], second: Callable[[], object]) -> tuple[float, float]:
    """The median seconds of each. They take turns, because the speed of a shared core drifts."""
    samples = [[seconds_per_call(call, lambda: None, 1) for call in (first, second)] for _ in range(9)]
    return statistics.median(each[0] for each in samples), statistics.median(each[1] for each in samples)


def measure(case: Case, device: str, bandwidth: float) -> None:
    def run() -> None:
        tn.eval(case.compute(case.x))

    tn.eval(case.x)
    result = case.compute(case.x)
    tn.eval(result)
    seconds, comparison = median_seconds(run, lambda: tn.synchronize(device)), ""
    if case.peer is not None:
        x = in_montgomery_form(case.x)
        expected = np.empty_like(x)
        run_peer = case.peer(x, expected)
        run_peer()
        np.testing.assert_array_equal(in_montgomery_form(result), expected)
        if device.startswith("cpu"):
            seconds, peer = in_turns(run, run_peer)
            comparison = f"   C++ {peer * 1e3:7.1f} ms ({peer / seconds:.2f}x)"
    floor = (case.x.nbytes + result.nbytes) / bandwidth
    print(f"{case.name:36} {seconds * 1e3:9.3f} ms {seconds / floor:6.2f} x floor{comparison}", flush=True)


def main() -> None:
    for device in map(tn.Device, sys.argv[1:] or ["cpu"]):
        bandwidth = copy_bandwidth(device.kind, device.index)
        print(f"{device}: copy bandwidth {bandwidth / 1e9:.0f} GB/s")
        for case in cases(str(device)):
            measure(case, str(device), bandwidth)


if __name__ == "__main__":
    main()
