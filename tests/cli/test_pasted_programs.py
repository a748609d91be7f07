"""A PROGRAM as people paste it: with imports and prefixes, from a file, and with numbers as inputs."""

import json
import re

import numpy as np
import pytest

X = np.random.default_rng(3).standard_normal((4, 6), dtype=np.float32)


@pytest.mark.parametrize(
    "program",
    [
        "import numpy as np\nnp.linalg.norm(x, 2)",
        "import numpy; numpy.linalg.norm(x, 2)",
        "import numpy as xp, numpy.linalg as LA\nLA.norm(xp.abs(x), 1) * xp.pi",
        "from numpy.linalg import norm\nnorm(x, 2)",
        "from numpy.linalg import *\nnorm(x, 2)",
        "from numpy import (linalg, pi as turn,)\nlinalg.norm(x, 2) * turn",
        "from numpy import sum as total\ntotal(x)",
    ],
)
def test_imports_mean_what_they_do_in_python(host, program):
    *statements, result = re.split("[;\n]", program)
    names = {"x": X}
    exec("\n".join(statements), names)
    assert host.json(program, x=X) == pytest.approx(float(eval(result, names)), rel=1e-5)


def test_prefixes_need_no_import_and_variables_hide_them(host):
    assert host.json("numpy.abs(-1), tn.abs(-2), tenure.linalg.norm([3, 4]), np.float32(2).dtype") == [
        1,
        2,
        5,
        "float32",
    ]
    assert host.json("import tenure.numpy as np; import tenure as t; tn = t.ones(3); tn.shape") == [3]


def test_a_last_print_gives_the_result(host):
    assert host.json("y = 2\nprint(y)") == 2
    assert host.json("print(1, 2)") == [1, 2]


def test_a_number_as_an_input_is_weak(host):
    numbers = ["k=2", "s=-1.5e-1", "b=True", "top=inf", "z=2j"]
    printed = host.printed("(x ** k * s).dtype, x[:k].shape, s, b, top, z", "--json", *numbers, x=X)
    assert json.loads(printed) == ["float32", [2, 6], -0.15, True, "Infinity", [0, 2]]


def test_numbers_go_with_each(host):
    np.savez(host.folder / "in.npz", a=X, b=X + 1)
    host.succeed("eval", "w * k", "k=3", "w=in.npz", "--each", "*", "-o", "out.npz")
    np.testing.assert_equal(dict(np.load(host.folder / "out.npz")), {"a": X * 3, "b": (X + 1) * 3})


@pytest.mark.parametrize("text", ["2024-11-12", "1.npy", "pi", "2#3", "'2'", "-", "1" * 30])
def test_only_one_literal_is_a_number(host, text):
    assert text in host.fail("eval", "k", f"k={text}", input="").replace("stdin", "-")


def test_a_file_that_is_named_like_a_number_is_read(host):
    with open(host.folder / "2", "wb") as file:
        np.save(file, X)
    assert host.succeed("eval", "k.shape", "k=2").stdout == "(4, 6)\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_program_in_a_file(host, encoding, newline):
    text = "#!/usr/bin/env python\nimport numpy as np  # Größe\n\ny = np.sum(x)\nprint(y * k)\n"
    (host.folder / "p.py").write_text(text, encoding=encoding, newline=newline)
    for arguments in (["-f", "p.py", "k=2", *host.inputs(x=X)], ["x=x.npy", "--file=p.py", "k=2"]):
        assert float(host.succeed("eval", *arguments).stdout) == pytest.approx(X.sum() * 2, rel=1e-5)


def test_a_program_on_stdin(host):
    assert host.succeed("eval", "-f", "-", input="1 + 2\n").stdout == "3\n"


def test_mistakes_with_a_file(host):
    assert "cannot read the program 'p.py': No such file" in host.fail("eval", "-f", "p.py")
    assert "Is a directory" in host.fail("eval", "-f", ".")
    assert "too long" in host.fail("eval", "-f", "/dev/zero")
    assert "with -f there is no PROGRAM" in host.fail("eval", "-f", "p.py", "1 + 2")
    (host.folder / "p.py").write_text("1 + 2", encoding="utf-16")
    assert "must be UTF-8" in host.fail("eval", "-f", "p.py", lines=3)


def test_a_store_that_is_named_like_a_number_is_read(host):
    host.succeed("eval", "arange(4)", "-o", "a.zarr")
    (host.folder / "a.zarr").rename(host.folder / "2020")
    assert host.succeed("eval", "mean(x), k", "x=2020", "k=+2020", "--json").stdout == "[1.5,2020]\n"


def test_docstrings_and_prompts_are_passed_over(host):
    assert host.json('"""It\'s the sum.\n\nOf two."""\n1 + 2') == 3
    assert host.json(">>> a = array([[1, 2],\n...            [3, 4]])\n>>> a[...,\n... 0] >> 1") == [0, 1]
    assert host.json("ones((2, 3))[0,\n... ].shape") == [3]
