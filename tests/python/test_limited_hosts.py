"""Matrix products on hosts with many threads or little address space."""

import pytest

PRODUCTS = """
import sys
import tenure as tn

for shape in ((300, 300), (512, 64, 64)):
    x = tn.ones(shape, device="cpu")
    assert bool(tn.all(x @ x == shape[-1]))
print("blas" in open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("threads", ["2", "256"])
def test_products_need_no_library_and_take_any_number_of_threads(run_script, threads):
    assert run_script(PRODUCTS, TENURE_THREADS=threads) == "False"


@pytest.mark.parametrize("threads", ["2", "16", "256"])
def test_a_product_in_little_address_space(run_script, threads):
    script = """
        import resource, signal
        resource.setrlimit(resource.RLIMIT_AS, (500_000 * 1024,) * 2)
        signal.alarm(60)
        import tenure as tn
        x = tn.ones((300, 300), device="cpu")
        print(float((x @ x).min()))
    """
    assert run_script(script, TENURE_THREADS=threads) == "300.0"
