"""Users' StableHLO programs, Tenure's expressions as StableHLO, and the code in docs/stablehlo.md."""

import os
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import oracle
import pytest
import tenure as tn
from tenure.pjrt import Executable, to_stablehlo

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(os.environ.get("TENURE_BIN", ROOT / "build/bin/tenure")).parent

PRODUCT = """
func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %n: tensor<i32>) -> (tensor<2x4xf32>, tensor<i32>) {
  %product = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
    : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %twice = stablehlo.add %n, %n : tensor<i32>
  return %product, %twice : tensor<2x4xf32>, tensor<i32>
}
"""
A, B = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(12, dtype=np.float32).reshape(3, 4)


def negation(type, attributes=""):
    return f"""func.func @main(%x: {type} {attributes}) -> {type} {{
      %y = stablehlo.negate %x : {type}
      return %y : {type}
    }}"""


@pytest.fixture(scope="module")
def product(pjrt):
    return Executable.compile(PRODUCT, device=pjrt)


def test_a_program_tells_its_types_and_cost(product, pjrt):
    assert product.device == pjrt
    assert product.parameters == [("float32", (2, 3)), ("float32", (3, 4)), ("int32", ())]
    assert product.outputs == [("float32", (2, 4)), ("int32", ())]
    assert product.cost_analysis()["bytes accessed"] > 0


@pytest.mark.parametrize("layout", oracle.LAYOUTS)
def test_a_program_runs_on_tensors_of_any_layout(product, pjrt, layout):
    result, twice = product(oracle.laid_out(A, pjrt, layout), B, 21)
    oracle.assert_same(result[1] + twice.astype(tn.float32), (A @ B)[1] + 42)


def test_arguments_in_host_spaces_and_on_streams(product, pjrt):
    with tn.Stream(pjrt):
        a = tn.asarray(A, device="cpu").to_device(pjrt, blocking=False)
        b = tn.asarray(B, device=pjrt).to_memory_space("pinned_host")
    with tn.Stream(pjrt):
        result, _ = product(a, b, 0)
    oracle.assert_same(result, A @ B)


def test_wrong_arguments(product):
    with pytest.raises(TypeError, match="takes 3 arguments, not 2"):
        product(A, B)
    with pytest.raises(ValueError, match=r"argument 2 must be float32 of shape \(3, 4\), not float32 of shape \(4, 3"):
        product(A, B.T, 1)
    with pytest.raises(TypeError, match=r"argument 3 must be int32 of shape \(\), not float64"):
        product(A, B, 1.5)
    with pytest.raises(RuntimeError, match="its argument 1 on cpu"):
        product(tn.asarray(A, device="cpu"), B, 1)


def test_a_bad_index_behind_an_argument_is_not_lost(product, pjrt):
    result, _ = product(tn.asarray(A, device=pjrt)[tn.asarray([0, 2], device=pjrt)], B, 1)
    with pytest.raises(IndexError):
        result.tolist()


@pytest.mark.parametrize("code", ["", "no program", b"ML\xefR\x01", PRODUCT.replace("main", "other"), PRODUCT[:-9]])
def test_bad_code_has_the_plugins_status(pjrt, code):
    with pytest.raises(ValueError, match=r"compiling failed with [A-Z_]+: \S"):
        Executable.compile(code, device=pjrt)


def test_programs_need_a_pjrt_device():
    with pytest.raises(RuntimeError, match="needs a pjrt device, not cpu"):
        Executable.compile(PRODUCT, device="cpu")


def test_a_dtype_that_tenure_lacks(pjrt):
    with pytest.raises(TypeError, match="dtype"):
        Executable.compile(negation("tensor<2xf8E4M3B11FNUZ>"), device=pjrt)


def test_an_argument_that_the_program_would_take_over_keeps_its_values(pjrt):
    program = Executable.compile(negation("tensor<3xi64>", "{tf.aliasing_output = 0 : i32}"), device=pjrt)
    x = tn.asarray([1, 2, 3], device=pjrt)
    assert [program(x)[0].tolist(), program(x)[0].tolist(), (x + 0).tolist()] == [[-1, -2, -3]] * 2 + [[1, 2, 3]]


@pytest.mark.parametrize("side", ["(%x: tensor<2x3xf32> {})", "-> (tensor<2x3xf32> {})"])
def test_a_layout_that_the_plugin_would_scramble(pjrt, side):
    code = negation("tensor<2x3xf32>").replace("-> tensor<2x3xf32>", "-> (tensor<2x3xf32> )")
    with pytest.raises(ValueError, match="must be row-major"):
        Executable.compile(code.replace(side.format(""), side.format('{mhlo.layout_mode = "{0,1}"}')), device=pjrt)


def test_temporaries_that_do_not_fit(pjrt):
    if platform_of(pjrt) != "cpu":
        pytest.skip("a GPU's plugin cannot compile for so large a shape")
    # No address space holds the products.
    x = tn.asarray(np.ones(2**23, np.float32), device=pjrt)
    with pytest.raises(MemoryError):
        tn.sort(x[:, None] * x, axis=0)[5, 7].item()
    assert x.sum().item() == 2**23


def test_no_elements_and_no_outputs(pjrt):
    (result,) = Executable.compile(negation("tensor<0x3xf64>"), device=pjrt)(np.zeros((0, 3)))
    assert (result.shape, result.sum(axis=0).tolist()) == ((0, 3), [0, 0, 0])
    assert Executable.compile("func.func @main() { return }", device=pjrt)() == ()


def test_an_output_whose_extent_depends_on_the_data(pjrt):
    bounded = "tensor<2x?xf32, #stablehlo.bounds<?, 3>>"
    program = Executable.compile(
        f"""func.func @main(%x: tensor<2x3xf32>, %n: tensor<i32>) -> {bounded} {{
          %y = stablehlo.set_dimension_size %x, %n, dim = 1 : (tensor<2x3xf32>, tensor<i32>) -> {bounded}
          return %y : {bounded}
        }}""",
        device=pjrt,
    )
    assert program.outputs == [("float32", (2, 3))]
    for count in (2, 0, 3):
        oracle.assert_same(program(A, count)[0] * 2, A[:, :count] * 2)
    # On a GPU the program would write out of bounds.
    if platform_of(pjrt) == "cpu":
        with pytest.raises((ValueError, RuntimeError), match=r"outside its bounds|failed with"):
            program(A, 5)


def test_a_serialised_program_loads_in_another_process(product, run_script, tmp_path):
    (tmp_path / "program").write_bytes(product.serialize())
    script = """
        import numpy as np, tenure as tn
        program = tn.pjrt.Executable.deserialize(open("program", "rb").read())
        result, twice = program(np.ones((2, 3), "f4"), np.ones((3, 4), "f4"), 4)
        print(result.sum(), twice, len(program.parameters), tn.stats()["compiles"])
    """
    assert run_script(script) == "24.0 8 3 0"


def test_damaged_bytes_never_reach_the_plugin(product):
    data = product.serialize()
    for damaged in (data[:-1], data + b"\0", data[:100] + bytes([data[100] ^ 1]) + data[101:]):
        with pytest.raises(ValueError, match="damaged or cut short"):
            Executable.deserialize(damaged)
    with pytest.raises(ValueError, match="not from Executable's serialize"):
        Executable.deserialize(PRODUCT.encode())


EXPRESSIONS = [
    "x * 2 - y",
    "xp.sum(x.T[::-1, 1:] * 0.5, axis=1)",
    "xp.sort(x @ x.T, axis=0)",
    "x.cumsum(axis=1)[:, xp.argmax(y)]",
    "xp.where(xp.asarray([True, False, True, True], device=y.device), x, xp.asarray([1j, 2, 3, 4], device=y.device))",
    "xp.concat([x, y[None]])",
    "x",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_from_any_device_becomes_a_program(pjrt, device, expression):
    x, y = tn.empty((3, 4), device=device), tn.ones(4, device=device) * 2
    text = to_stablehlo(eval(expression, {"xp": tn, "x": x, "y": y}), [x, y])
    a, b = (oracle.seeded(oracle.small_values, "float64", shape) for shape in (x.shape, y.shape))
    (result,) = Executable.compile(text, device=pjrt)(a, b)
    oracle.assert_same(result, eval(expression, {"xp": np, "x": a, "y": b}), zero_signs=False)


def test_an_exported_assignment_that_reads_its_own_tensor(pjrt):
    x = tn.empty(6, device="cpu")
    y = tn.sort(x)
    y[1:] = y[:-1]
    z = tn.sort(x)
    program = Executable.compile(to_stablehlo([y, tn.scatter_add(z, [0, 1, 2], z[1:4][::-1])], x), device=pjrt)
    results = program(np.array([3.0, 1, 2, 7, 5, 0]))
    assert [each.tolist() for each in results] == [[0, 0, 1, 2, 3, 5], [3, 3, 3, 3, 5, 7]]


def test_an_exported_assignment_of_an_expression_that_equals_its_tensor(pjrt):
    x = tn.empty((4, 2), device="cpu")
    y = x.sum(axis=1, keepdims=True)
    y[1:] = x.sum(axis=1, keepdims=True)[:-1]
    program = Executable.compile(to_stablehlo([y, y + 1], x), device=pjrt)
    assert program(np.arange(8.0).reshape(4, 2))[0].tolist() == [[1], [1], [5], [9]]


def test_what_cannot_be_exported():
    x = tn.asarray([[1.0, 2.0], [3.0, 4.0]], device="cpu")
    computed = x + 1
    tn.eval(computed)
    with pytest.raises(ValueError, match="was computed already"):
        to_stablehlo(computed * 2, x)
    with pytest.raises(ValueError, match="argument 1 is a part or a transpose"):
        to_stablehlo(x * 2, x.T)
    with pytest.raises(ValueError, match="the same tensor"):
        to_stablehlo(x * 2, [x, x])
    with pytest.raises(ValueError, match="no results"):
        to_stablehlo([], x)


needs_jax = pytest.mark.skipif(find_spec("jax") is None, reason="no jax")

EXPORT = """
    import sys, jax, jax.numpy as jnp, numpy as np

    def attend(q, k, steps):
        weights = jax.nn.softmax(jnp.matmul(q, k.T, precision="highest") / 8, axis=1)
        grown = jax.lax.fori_loop(0, steps, lambda i, x: jnp.tanh(x) + i, q)
        return weights, jnp.argmax(weights, axis=1), jnp.cumsum(grown, axis=0)

    generator = np.random.default_rng(0)
    arguments = [*generator.standard_normal((2, 96, 64), np.float32), np.int32(3)]
    for at, argument in enumerate(arguments):
        np.save(f"{at}.npy", argument)
    np.savez("jax.npz", *jax.jit(attend)(*arguments))
    exported = jax.export.export(jax.jit(attend), platforms=[sys.argv[1]])(*arguments)
    open("bytecode", "wb").write(exported.mlir_module_serialized)
    open("text", "w").write(exported.mlir_module())
"""


def platform_of(device):
    return "cpu" if tn.asarray([0], device=device).buffer_info().plugin.is_on_cpu else "cuda"


@needs_jax
def test_the_cpp_example_runs_what_jax_exported(pjrt, run_script, tmp_path):
    run_script(EXPORT, platform_of(pjrt), JAX_PLATFORMS="cpu")
    plugin = os.environ.get("TENURE_PJRT_PLUGIN") or tn.pjrt.installed_plugins()[0]
    for form in ("bytecode", "text"):
        command = [(PROGRAMS / "stablehlo").resolve(), form, f"{form}.npz", "0.npy", "1.npy", "2.npy"]
        environment = {**os.environ, "TENURE_PJRT_PLUGIN": plugin}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        outputs, expected = np.load(tmp_path / f"{form}.npz"), np.load(tmp_path / "jax.npz")
        for output, wanted in zip(outputs.values(), expected.values(), strict=True):
            np.testing.assert_allclose(output, wanted, rtol=1e-5, strict=True)


@needs_jax
def test_the_manuals_python_runs(pjrt, run_script):
    programs = (ROOT / "docs/stablehlo.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", programs, re.DOTALL))
    printed = run_script(code.replace('["cpu"]', f'["{platform_of(pjrt)}"]'), JAX_PLATFORMS="cpu")
    assert printed.splitlines() == ["[6. 6.]", "[0.25 0.75]"]
