"""One process with Tenure and the libraries that bring an LLVM of their own. Each compiles, before and after Tenure."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# Each step compiles a kernel that depends on n, and checks its result.
STEPS = {
    "tenure": """
import tenure as tn
assert int(tn.sum(tn.arange(100, device="cpu") ** n)) == expected
assert "libLLVM-tenure" in open("/proc/self/maps").read()
""",
    "torch": """
import torch
assert int((torch.arange(100) ** n).sum()) == expected
""",
    # This is the LLVM of PyTorch's compiler. It needs no GPU to compile for one.
    "triton": """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def store(out, value: tl.constexpr):
    tl.store(out, value)
source = triton.compiler.ASTSource(store, {"out": "*i32", "value": "constexpr"}, {"value": expected})
assert str(expected) in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]
""",
    "jax": """
import jax
assert int(jax.jit(lambda x: (x**n).sum())(jax.numpy.arange(100))) == expected
""",
    "numba": """
import numba, numpy
assert numba.njit(lambda x: (x**n).sum())(numpy.arange(100)) == expected
""",
    # The loader is opened first, so that Mesa's LLVM is in the process before Tenure is imported.
    "lavapipe": """
import ctypes
ctypes.CDLL("libvulkan.so.1").vkEnumerateInstanceExtensionProperties(None, ctypes.byref(ctypes.c_uint32()), None)
import tenure as tn
assert int(tn.sum(tn.arange(100, device="vulkan") ** n)) == expected
""",
}
PEERS = [name for name in STEPS if name != "tenure"]
LAVAPIPE = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)


@pytest.fixture
def run_steps(run, target, tmp_path):
    def run_steps(names, start=""):
        for name in set(names) & set(PEERS):
            if not (LAVAPIPE if name == "lavapipe" else find_spec(name)):
                pytest.skip(f"{name} is not installed")
        script = start
        for n in (2, 3):
            script += f"\nn, expected = {n}, {sum(i**n for i in range(100))}" + "".join(STEPS[name] for name in names)
        variables = {"PYTHONPATH": str(target), "VK_ICD_FILENAMES": str(LAVAPIPE), "JAX_PLATFORMS": "cpu"}
        # Triton reads its kernels' source from the file.
        (tmp_path / "script.py").write_text(script + "print('done')")
        assert run(sys.executable, "script.py", TRITON_HOME=str(tmp_path), **variables).stdout == "done\n"

    return run_steps


@pytest.mark.parametrize("is_first", [True, False], ids=["tenure first", "tenure last"])
@pytest.mark.parametrize("peers", [*([name] for name in PEERS), PEERS], ids=[*PEERS, "all"])
def test_each_compiles_in_one_process(run_steps, peers, is_first):
    run_steps(["tenure", *peers] if is_first else [*peers, "tenure"])


def test_another_llvm_among_the_global_symbols(run, run_steps):
    name = next(word for word in run("/sbin/ldconfig", "-p").stdout.split() if word.startswith("libLLVM"))
    run_steps(["tenure"], start=f"import ctypes; ctypes.CDLL({name!r}, ctypes.RTLD_GLOBAL)")
