"""Vulkan devices that lack something, and which of the GPUs may be picked unasked."""

import os
from pathlib import Path

import numpy as np
import pytest
import tenure as tn


@pytest.fixture(scope="module")
def vulkan():
    if tn.Device("vulkan") not in tn.devices():
        pytest.skip("no vulkan: see `tenure devices`")


@pytest.mark.usefixtures("vulkan")
def test_float64_is_not_needed_on_the_way_to_another_dtype(run_script):
    script = """
        import numpy as np, pytest, tenure as tn
        a = np.linspace(0.1, 7.3, 11)
        on = {"dtype": tn.float32, "device": "vulkan"}
        assigned = tn.zeros(11, **on)
        assigned[:] = a
        assigned[0] = a[0]
        for x in (tn.asarray(a, **on), tn.linspace(0.1, 7.3, 11, **on), tn.asarray(tn.from_dlpack(a), **on), assigned):
            assert x.device == "vulkan" and x.tolist() == a.astype("f4").tolist()
        assert tn.arange(0.5, 2, **on).tolist() == [0.5, 1.5]
        assert tn.full((1,), np.float64(2), **on).tolist() == [2]
        assert tn.asarray(np.array([1j]), dtype=tn.complex64, device="vulkan").tolist() == [1j]
        for make in (lambda: tn.asarray(a, device="vulkan"), lambda: tn.linspace(0, 1, device="vulkan")):
            with pytest.raises(TypeError, match="has no float64"):
                make()
    """
    run_script(script, TENURE_VULKAN_LIMITS="float64=0")


def test_long_powers_and_remainders_fused_into_a_scan(device):
    generator = np.random.default_rng(0)
    bases, exponents = generator.integers(1, 2**62, (2, 256, 40)) | 1
    x, y = tn.asarray(bases, device=device), tn.asarray(exponents + 2**62, device=device)
    found = tn.cumulative_sum(sum((x + 2 * k) ** y for k in range(5)), axis=0)
    expected = sum((bases + 2 * k) ** (exponents + 2**62) for k in range(5)).cumsum(axis=0)
    np.testing.assert_array_equal(found, expected)

    large, small = generator.uniform(1, 2, (2, 256, 40)) * np.array([1e300, 1e-280])[:, None, None]
    x, y = tn.asarray(large, device=device), tn.asarray(small, device=device)
    found = tn.cumulative_sum(sum((x * k) % y for k in range(1, 9)), axis=0)
    np.testing.assert_allclose(found, sum((large * k) % small for k in range(1, 9)).cumsum(axis=0), rtol=1e-12)


def test_a_long_loop_in_a_kernel_is_right_or_an_error(native_device, run_script):
    script = """
        import sys
        import tenure as tn
        from tenure import lang as tl

        @tn.kernel
        def count(trips, total: tl.Output):
            steps = tl.Var(0)
            for k in tl.range(trips):
                steps += k % 3
            total[0] = steps

        for trips in (60_000, 300_000):
            try:
                print(int(count(trips, tn.zeros(1, dtype=tn.int64, device=sys.argv[1]), groups=1, items=1)[0]))
            except RuntimeError as error:
                print(error)
    """
    short, long = run_script(script, native_device).split("\n")
    assert short == "60000"
    assert long == "300000" or "lavapipe cut a kernel's loops short" in long


@pytest.mark.usefixtures("vulkan")
def test_work_that_is_cut_into_many_submissions(run_script):
    script = """
        import numpy as np, tenure as tn
        a = np.random.default_rng(0).integers(0, 9, (300, 300)).astype(float)
        x = tn.asarray(a, device="vulkan")
        print(np.array_equal((x @ x + 1).cumsum(axis=0), (a @ a + 1).cumsum(axis=0)))
    """
    assert run_script(script, TENURE_VULKAN_LIMITS="submission_microseconds=20") == "True"


DEFAULT = """
import tenure as tn
print(tn.zeros(1, dtype=tn.float32).device, *tn.devices())
"""


@pytest.mark.usefixtures("vulkan")
def test_a_gpu_that_is_hidden_or_would_change_values_is_not_the_default(run_script):
    loader = Path(os.environ.get("TENURE_BIN", "build/bin/tenure")).resolve().parents[1] / "disguised_vulkan"
    if not loader.exists() or tn.Device("cuda") in tn.devices():
        pytest.skip("this takes a software device in the disguise of the only GPU")
    folders = os.pathsep.join(filter(None, [str(loader), os.environ.get("LD_LIBRARY_PATH")]))

    def default(**variables):
        return run_script(DEFAULT, TENURE_DEVICE="", LD_LIBRARY_PATH=folders, **variables).split()[0]

    keeps_subnormals = bool(tn.asarray(2.0**-126, dtype=tn.float32, device="vulkan") / 2 > 0)
    assert default() == default(CUDA_VISIBLE_DEVICES="0") == ("vulkan:0" if keeps_subnormals else "cpu")
    assert default(CUDA_VISIBLE_DEVICES="") == default(HIP_VISIBLE_DEVICES="-1") == "cpu"
    assert default(TENURE_VULKAN_LIMITS="float64=0") == "cpu"


@pytest.mark.usefixtures("cuda")
def test_a_gpu_that_cuda_hides_stays_hidden(run_script):
    default, *usable = run_script(DEFAULT, TENURE_DEVICE="", CUDA_VISIBLE_DEVICES="", TENURE_PJRT_PLUGIN="").split()
    assert default == "cpu"
    assert len([name for name in usable if name.startswith("vulkan")]) < max(
        1, sum(device.kind == "vulkan" for device in tn.devices())
    )
