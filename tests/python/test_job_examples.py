"""What the whole jobs in examples/ promise of their work. test_benchmark.py checks their results."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
START = f"""
import sys
import numpy as np
import tenure as tn
sys.path += [{str(ROOT / "examples")!r}, {str(ROOT / "bench")!r}]
"""


@pytest.fixture
def run_job(native_device, run_script, tmp_path):
    """With an empty kernel cache, so that every new kernel counts as a compile. It gives the numbers printed."""

    def run(source, *arguments):
        cache = str(tmp_path / "cache")
        printed = run_script(START + source, *arguments, TENURE_DEVICE=native_device, TENURE_CACHE_DIR=cache)
        return [float(word) for word in printed.split()]

    return run


KMEANS = """
from kmeans import improve
points = tn.random.normal((5000, 64), seed=1, dtype=tn.float32)
tn.eval(points)
centres = points[:48]
for _ in range(4):
    tn.reset_stats()
    centres = improve(points, centres)
    tn.eval(centres)
    print(tn.stats()["compiles"], tn.stats()["peak_bytes"] - points.nbytes)
"""


def test_kmeans_stops_compiling_and_stores_no_products(run_job):
    printed = run_job(KMEANS)
    # The first centres are a view of the points, so their product is another kernel than that of later ones.
    assert printed[0] > 0 and printed[2] <= 1 and printed[4::2] == [0, 0]
    assert max(printed[1::2]) < 5000 * 48 * 4


OPTIONS = """
from black_scholes import price
prices = price(*(tn.asarray(np.full(1000, value, sys.argv[1])) for value in (100, 100, 1, 0.05, 0.2)))
tn.eval(*prices.values())
print(tn.stats()["launches"], float(prices["call"][-1]))
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_options_are_priced_by_one_kernel(run_job, dtype):
    assert run_job(OPTIONS, dtype) == [1, pytest.approx(10.450584, rel=1e-6)]


HEAT = """
from heat import diffuse
u = tn.asarray(np.pad(np.zeros((98, 98), np.float32), 1, constant_values=1))
diffuse(u, 300)
print(float(u[50, 50]), float(u[1, 50]), tn.stats()["peak_bytes"] / u.nbytes)
"""


def test_a_long_diffusion_holds_few_plates(run_job):
    middle, edge, plates = run_job(HEAT)
    assert 0 < middle < edge < 1 and plates < 5


DECODING = """
from gpt2 import Decoder
from job_data import random_model
from job_specs import JOB_SIZES
decoder = Decoder({name: tn.asarray(values) for name, values in random_model(JOB_SIZES["small"]).items()}, 80)
for length in range(1, 81):
    tn.reset_stats()
    int(decoder.take(length))
    if tn.stats()["compiles"]:
        print(length)
"""


def test_decoding_compiles_only_at_size_classes(run_job, native_device):
    lengths = run_job(DECODING)
    # A GPU's classes end at powers of two, and in each of them a multiple of four has vectors.
    allowed = {17} if native_device == "cpu" else {17, 20, 33, 36, 65, 68}
    # A cut can leave part of a step to the next, whose plan is then new too.
    allowed |= {length + 1 for length in allowed}
    assert lengths[0] == 1 and {length for length in lengths if length > 16} <= allowed
