"""What differs from one Vulkan device to the next. TENURE_VULKAN_LIMITS makes the one at hand a lesser one."""

import json
import shutil
import subprocess

import numpy as np
import pytest

STAGED, MAPPED = "through the staging ring", "the device copies through the file's mapping"
LESSER_DEVICES = {
    "the least that Vulkan allows": "group_size=128,shared_bytes=16384,push_bytes=128,group_count=65535",
    "wide subgroups and tiny limits": "subgroup_size=64,group_count=3,push_bytes=16",
    "few instructions": "subgroup_size=16,fused_multiply_add=0,float32_atomic_add=0,float64_atomic_add=0",
}


def lower(vulkan, limits):
    vulkan.environment["TENURE_VULKAN_LIMITS"] = limits


def report_of(vulkan):
    return next(each for each in json.loads(vulkan.succeed("devices", "--json").stdout) if each["name"] == "vulkan:0")


SCHEDULES = {
    "x * 2 + 1": lambda x: x * 2 + 1,
    "contiguous(x.T)": lambda x: x.T,
    "sum(x, axis=0)": lambda x: x.sum(axis=0),
    "sum(x, axis=1)": lambda x: x.sum(axis=1),
    "sum(int64(x))": lambda x: x.sum(),
    "argmax(x, axis=1)": lambda x: x.argmax(axis=1),
    "x - max(x, axis=1, keepdims=True)": lambda x: x - x.max(axis=1, keepdims=True),
    "cumsum(x)": np.cumsum,
    "argsort(x.reshape(-1))": lambda x: np.argsort(x, axis=None, kind="stable"),
    "x @ x.T": lambda x: x @ x.T,
    "int64(x).T[:50] @ int64(x)": lambda x: x.T[:50] @ x,
    "scatter_add(x[0], int32(x[1]), x[2])": lambda x: x[0] + np.bincount(x[1].astype(int), x[2], x.shape[1]),
    "scatter_add(float64(x[0]), int32(x[1]), 1)": lambda x: x[0] + np.bincount(x[1].astype(int), None, x.shape[1]),
}


@pytest.mark.parametrize("limits", LESSER_DEVICES.values(), ids=LESSER_DEVICES)
def test_every_schedule_on_a_lesser_device_and_every_module_is_valid(vulkan, limits):
    lower(vulkan, limits)
    cache = vulkan.folder / "cache"
    vulkan.environment["TENURE_CACHE_DIR"] = str(cache)
    x = np.random.default_rng(0).integers(0, 9, (70, 1100)).astype(np.float32)
    for (program, reference), result in zip(SCHEDULES.items(), vulkan.json(", ".join(SCHEDULES), x=x), strict=True):
        np.testing.assert_array_equal(result, reference(x), program)

    # An entry has a checksum, the module's size, and the module.
    entries = [path.read_bytes()[32:] for path in cache.rglob("*") if path.is_file()]
    assert len(entries) > len(SCHEDULES)
    if shutil.which("spirv-val") is None:
        pytest.skip("no spirv-val")
    for entry in entries:
        module = entry[8 : 8 + int.from_bytes(entry[:8], "little")]
        subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=module, check=True)


@pytest.mark.parametrize("limits", ["", "exact_division=0", "exact_division=0,fused_multiply_add=0"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_and_roots_are_rounded_correctly(vulkan, limits, dtype):
    lower(vulkan, limits)
    info, generator = np.finfo(dtype), np.random.default_rng(1)
    edges = np.array([0, 1, 3, 2 - info.eps, 1 + info.eps, info.max, info.max / 3, info.tiny, np.inf, np.nan], dtype)
    edges = np.concatenate([edges, -edges])
    drawn = np.ldexp(
        generator.uniform(1, 2, (2, 50_000)), generator.integers(info.minexp, info.maxexp - 1, (2, 50_000))
    )
    a = np.concatenate([np.repeat(edges, edges.size), drawn[0].astype(dtype)])
    b = np.concatenate([np.tile(edges, edges.size), drawn[1].astype(dtype)])
    with np.errstate(all="ignore"):
        expected = np.stack([a / b, np.sqrt(a)])
    result = vulkan.saved("stack([a / b, sqrt(a)])", a=a, b=b)
    is_tiny = np.abs(expected) <= info.tiny
    np.testing.assert_array_equal(result[~is_tiny], expected[~is_tiny])
    np.testing.assert_allclose(result[is_tiny], expected[is_tiny], rtol=0, atol=info.tiny)
    np.testing.assert_array_equal(np.signbit(result[is_tiny]), np.signbit(expected[is_tiny]))


def test_a_device_without_float64_says_so_and_does_the_rest(vulkan):
    lower(vulkan, "float64=0")
    assert {"float64", "complex128"}.isdisjoint(report_of(vulkan)["dtypes"])
    assert "vulkan:0 has no float64" in vulkan.fail("eval", "ones(3)", lines=3)
    assert "vulkan:0 has no complex128" in vulkan.fail("eval", "z", *vulkan.inputs(z=np.ones(2, complex)))
    x = np.arange(1, 41, dtype=np.float32).reshape(4, 10) / 8
    programs = {
        "std(x, axis=1) * 0.1": x.std(axis=1) * 0.1,
        "mean(x) + norm(x)": x.mean() + np.linalg.norm(x),
        "sin(x * 1e6) + x ** 2.5 + x % 0.3": np.sin(x * 1e6) + x**2.5 + x % 0.3,
        "float32(float16(x) * bfloat16(int64(x)))": x * x.astype(int),
        "abs(exp(complex64(x) * 1j))": np.ones_like(x),
        "sort(-x)[0] + topk(x, 1)[0][0]": np.sort(-x)[0] + x[0].max(),
        "arange(5, dtype=float32) * 1.25": np.arange(5) * 1.25,
        "abs(random.normal((3,), seed=1, dtype=float32)) < 9": [True] * 3,
    }
    for (program, expected), result in zip(programs.items(), vulkan.json(", ".join(programs), x=x), strict=True):
        np.testing.assert_allclose(result, expected, rtol=2e-6, atol=1e-6, err_msg=program)


def test_a_missing_atomic_is_named(vulkan):
    lower(vulkan, "int64_atomics=0")
    assert "shaderBufferInt64Atomics" in vulkan.fail("eval", "scatter_add(arange(3), arange(2), 1)")


def test_a_tensor_past_one_allocation_needs_sparse_binding(vulkan):
    program = "x = cumulative_sum(ones(5_000_000, dtype=int64)) - 1; x[1:] - x[:-1] * 2"
    arguments = ["eval", program, "-o", "y.npy"]
    lower(vulkan, f"allocation_bytes={2**24},sparse_binding=0")
    assert "no sparse binding, and one allocation is limited to 16.0 MiB" in vulkan.fail(*arguments)
    lower(vulkan, f"allocation_bytes={2**24}")
    if "has no sparse binding" in vulkan.run(*arguments).stderr:
        pytest.skip("this device has no sparse binding")
    np.testing.assert_array_equal(np.load(vulkan.folder / "y.npy"), 1 - np.arange(4_999_999))


@pytest.mark.parametrize(("rows", "limit"), [(80_000, 2**24), (1_100_000, 2**28)], ids=["small", "large"])
def test_a_file_past_one_allocation_is_streamed(vulkan, rows, limit):
    x = np.lib.format.open_memmap(vulkan.folder / "x.npy", "w+", np.float32, (rows, 64))
    x[::1000] = 10
    x.flush()
    lower(vulkan, f"allocation_bytes={limit},sparse_binding=0")
    result = vulkan.succeed("eval", "std(x)", "x=x.npy", "--json")
    assert json.loads(result.stdout) == pytest.approx(10 * np.sqrt(0.001 * 0.999), rel=1e-4)


def ways_of(vulkan, x):
    result = vulkan.succeed("eval", "x[::-1]", *vulkan.inputs(x=x), "-o", "y.npy", "--force", "--explain")
    np.testing.assert_array_equal(np.load(vulkan.folder / "y.npy"), x[::-1])
    lines = dict(line.split(": ", 1) for line in result.stderr.splitlines() if line.startswith(("load", "save")))
    return lines["load x"], lines["save"]


# Several pieces on either way, and no whole number of pages.
LARGE = np.arange(2_500_001, dtype=np.int32)


def test_files_go_through_the_ring_where_nothing_is_imported(vulkan):
    lower(vulkan, "imports=0")
    assert ways_of(vulkan, LARGE) == (STAGED, STAGED)


def test_files_go_through_their_mappings_where_they_can(vulkan):
    lower(vulkan, f"allocation_bytes={2**24}")
    ways = ways_of(vulkan, LARGE)
    if STAGED in ways and "llvmpipe" not in report_of(vulkan)["description"]:
        pytest.skip("this driver refuses a file's pages")
    assert ways == (MAPPED, MAPPED)
    # These are changed on their way in.
    assert ways_of(vulkan, LARGE.astype(">i4")) == ways_of(vulkan, LARGE % 3 == 0) == (STAGED, MAPPED)


def test_a_device_that_flushes_subnormals_can_be_refused(vulkan):
    keeps = report_of(vulkan)["keeps_subnormals"]
    assert vulkan.json("x / 2 > 0", x=np.finfo(np.float32).tiny) == keeps
    vulkan.environment["TENURE_REQUIRE_SUBNORMALS"] = "1"
    report = report_of(vulkan)
    assert (report["usable"], "flushes float32 subnormals" in report["problem"]) == (keeps, not keeps)


def test_a_software_device_is_never_chosen(vulkan):
    if "llvmpipe" not in report_of(vulkan)["description"]:
        pytest.skip("this device is hardware")
    del vulkan.environment["TENURE_DEVICE"]
    # With so slow a CPU, the cautious defaults favour any GPU. The job ends at its first allocation.
    vulkan.environment.update(TENURE_THREADS="1", TENURE_CACHE_DIR=str(vulkan.folder / "cache"))
    program = "x = ones((9000, 9000), float32); x @ x"
    explained = vulkan.run("eval", program, "--explain", "--memory-limit", "1M").stderr
    assert "vulkan:0: it is a software device, so it is used only by its name" in explained


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("TENURE_VULKAN_LIMITS", "speed=1", "there is no limit 'speed'"),
        ("TENURE_VULKAN_LIMITS", "group_size=3", "group_size must be a whole number of at least 128"),
        ("TENURE_VULKAN_LIMITS", "float64", "float64 must be a whole number"),
        ("VK_ICD_FILENAMES", "/dev/null", "found no driver"),
    ],
)
def test_a_device_that_cannot_start_says_why(vulkan, variable, value, cause):
    vulkan.environment.pop("VK_DRIVER_FILES", None)
    vulkan.environment[variable] = value
    assert cause in vulkan.fail("eval", "ones(1)", "--device", "vulkan")


def test_many_reductions_in_one_kernel_fit_the_least_shared_memory(vulkan):
    lower(vulkan, "shared_bytes=16384")
    x = np.random.default_rng(2).integers(0, 9, (3, 4000))
    program = " + ".join(f"sum(x ^ {k}, axis=1)" for k in range(48))
    assert vulkan.json(program, x=x) == sum((x ^ k).sum(axis=1) for k in range(48)).tolist()
