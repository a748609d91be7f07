"""The namespace, its documentation and its type stubs."""

import ast
import inspect
import os
from pathlib import Path

import numpy as np
import pytest
import tenure as tn

PACKAGE = Path(tn.__file__).parent


def public(namespace):
    return {name: value for name, value in vars(namespace).items() if not name.startswith("_")}


def test_import_starts_nothing_and_needs_no_numpy(run_script):
    script = """
        import pickle, sys
        sys.modules["numpy"] = None  # Importing it would now fail.
        import tenure as tn, tenure.random
        maps = open("/proc/self/maps").read()
        assert "LLVM" not in maps and "libcuda" not in maps
        x = pickle.loads(pickle.dumps(tn.asarray(range(3), dtype=float, device="cpu")))
        print(repr(x + 1), x.dtype == float)
    """
    assert run_script(script) == "Tensor([1., 2., 3.], dtype=float64, device='cpu') True"


def test_every_function_has_a_docstring_and_a_signature():
    members = [*public(tn).values(), *public(tn.random).values(), *public(tn.Tensor).values()]
    functions = [member for member in members if inspect.isroutine(member)]
    assert len(functions) > 180
    for function in functions:
        assert inspect.getdoc(function).endswith("."), function
        assert "kwargs" not in inspect.signature(function).parameters, function
    assert str(inspect.signature(tn.sum)) == "(x, /, *, axis=None, dtype=None, keepdims=False)"
    assert str(inspect.signature(tn.ones(1).sum)) == "(axis=None, dtype=None, *, keepdims=False)"


def declarations(body):
    """Each name in a stub with its parameters, without their types; None for what is no function."""
    found = {}
    for node in body:
        if isinstance(node, ast.FunctionDef) and not node.decorator_list:
            for parameter in ast.walk(node.args):
                if isinstance(parameter, ast.arg):
                    parameter.annotation = None
            found[node.name] = f"({ast.unparse(node.args)})"
        elif isinstance(node, ast.Assign):
            found[node.targets[0].id] = found[node.value.id]
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.AnnAssign)):
            found[node.target.id if isinstance(node, ast.AnnAssign) else node.name] = None
    return found


def untyped_signature(function):
    signature = inspect.signature(function)
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(inspect.Signature(parameters))


@pytest.mark.parametrize(
    ("stub", "name"),
    [("_core", None), ("random", None), ("mle", None), ("_core", "Tensor"), ("_core", "DType"), ("_core", "Device")],
)
def test_stubs_match_the_module(stub, name):
    namespace, body = getattr(tn, stub), ast.parse((PACKAGE / f"{stub}.pyi").read_text()).body
    if name:
        namespace = getattr(namespace, name)
        body = next(node.body for node in body if getattr(node, "name", None) == name)
    declared = declarations(body)
    actual = {
        name: untyped_signature(value) if inspect.isroutine(value) else None
        for name, value in public(namespace).items()
        if not inspect.ismodule(value)
    }
    assert {name: text for name, text in declared.items() if not name.startswith("_")} == actual
    assert [name for name, text in declared.items() if text and not hasattr(namespace, name)] == []


def test_inspection(device):
    info = tn.__array_namespace_info__()
    assert tn.ones(1, device=device).__array_namespace__(api_version="2025.12") is tn
    assert tn.ones(1).device == info.default_device()
    assert device in info.devices()
    assert info.default_dtypes(device=device)["real floating"] == tn.ones(1, device=device).dtype
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    assert tn.ones((1,) * info.capabilities()["max dimensions"], device=device).ndim == 32
    assert callable(tn.linalg.solve) and callable(tn.fft.rfft)


@pytest.mark.parametrize("name", ["float16", "float32", "complex128", "int8", "uint64"])
def test_limits_are_numpys(name):
    mine, theirs = (tn.iinfo(name), np.iinfo(name)) if "int" in name else (tn.finfo(name), np.finfo(name))
    assert mine._asdict() == {field: getattr(theirs, field) for field in mine._fields}


def test_eval_explain_and_stats(device):
    x = tn.asarray([1.0, 2.0], device=device)
    y, z = tn.exp(x) + 1, x * 2
    tn.reset_stats(device)
    assert "exp" in tn.explain(y, z)
    assert tn.stats(device)["launches"] == 0
    tn.eval(y, z)
    tn.synchronize(device)
    assert tn.stats(device)["launches"] == 1
    assert z.tolist() == [2, 4]
    assert (tn.stats(device)["launches"], tn.stats(device)["readbacks"]) == (1, 1)


def test_files(device, tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.npy")
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    tn.save(path, tn.asarray(a, device=device).T)
    np.testing.assert_array_equal(np.load(path), a.T, strict=True)
    x = tn.load(str(path), device=device)
    assert (x.device, x.tolist()) == (device, a.T.tolist())

    with pytest.raises(FileExistsError):
        tn.save(path, x, overwrite=False)
    with pytest.raises(FileNotFoundError):
        tn.save(tmp_path / "missing" / "x.npy", x)
    with pytest.raises(FileNotFoundError):
        tn.load(tmp_path / "missing.npy")
    with pytest.raises(ValueError, match="null"):
        tn.save(f"{path}\0.npy", x)
    path.write_bytes(b"not an array")
    with pytest.raises(OSError, match="npy"):
        tn.load(path)
