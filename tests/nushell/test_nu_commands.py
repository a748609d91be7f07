"""Each command against NumPy."""

import numpy as np
import pytest
import safetensors.numpy

RANDOM = np.random.default_rng(0)
A, B = RANDOM.uniform(1, 2, (2, 3, 4))
SQUARE = RANDOM.uniform(1, 2, (4, 4))
ROW = RANDOM.uniform(1, 2, 4)
CUBE = RANDOM.uniform(1, 2, (2, 3, 4))


def replaced(array, index, values):
    array = array.copy()
    array[index] = values
    return array


def test_making_tensors(nu):
    nu.check(
        {
            "2.5 | tenure from-nu": np.array(2.5),
            "[[[1 2.5]] [[-3 4]]] | tenure from-nu --dtype f32": np.array([[[1, 2.5]], [[-3, 4]]], np.float32),
            "[{a: 1, b: 2} {b: 4, a: 3}] | tenure from-nu --dtype f64": np.array([[1.0, 2], [3, 4]]),
            "seq 1 6000 | tenure from-nu --dtype int32 --shape [2 -1]": np.arange(1, 6001, dtype="i4").reshape(2, -1),
            "[] | tenure from-nu": np.zeros(0),
            "[] | tenure from-nu --shape [2 0 3]": np.zeros((2, 0, 3)),
            "tenure zeros 2 1 3": np.zeros((2, 1, 3)),
            "tenure zeros 0 --dtype uint8": np.zeros(0, np.uint8),
            "tenure identity 3 --dtype f32": np.eye(3, dtype=np.float32),
        }
    )


def test_dtypes_come_back_exactly(nu):
    cases = {"bool": [True, False], "float16": [0.5, 65504], "bfloat16": [0.5, 2**40], "float32": [0.5, 2**24]}
    cases |= {"float64": [0.1, -1e300], "koalabear": [1, 2130706432], "goldilocks": [0, 2**63 - 1]}
    cases |= {"koalabear4": [[1, 2, 3, 4]], "complex64": [{"real": 1.5, "imag": -2}]}
    for dtype in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        cases[dtype] = [int(np.iinfo(dtype).min), min(int(np.iinfo(dtype).max), 2**63 - 1)]
    script = f"{cases} | items {{|dtype, list| $list | tenure from-nu --dtype $dtype | tenure into-nu }}"
    assert nu.value(script.replace("True", "true").replace("False", "false")) == list(cases.values())


def test_records(nu):
    table = nu.value("$a | tenure into-nu --as-records", a=A)
    assert table == [{f"col{i}": number for i, number in enumerate(row)} for row in A]


def test_shapes_rows_and_columns(nu):
    cases = {
        "$cube | tenure transpose": CUBE.T,
        "$cube | tenure reshape 4 -1": CUBE.reshape(4, -1),
        "$a | tenure transpose | tenure reshape --flatten": A.T.flatten(),
        "$a | tenure get-row 1": A[1],
        "$cube | tenure get-col -1": CUBE[:, -1],
        "$a | tenure set-row -1 $row": replaced(A, -1, ROW),
        "$a | tenure set-col 2 [7 8 9]": replaced(A, np.s_[:, 2], [7, 8, 9]),
        "$a | tenure set-col 0 5": replaced(A, np.s_[:, 0], 5),
        "$a": A,
    }
    nu.check(cases, a=A, row=ROW, cube=CUBE)


def test_elementwise_commands_and_operators(nu):
    single = A.astype(np.float32)
    cases = {
        "$a | tenure add $b": A + B,
        "$a | tenure add 2": A + 2,
        "$a | tenure subtract --broadcast $row": A - ROW,
        "$single | tenure scale -0.1": single * -0.1,
        "$single | tenure add $b": single + B,
        "mut sum = $a; $sum += $b; $sum": A + B,
        "(($a + $b) * $a - 1) / $row": ((A + B) * A - 1) / ROW,
    }
    nu.check(cases, a=A, b=B, row=ROW, single=single)


def test_products(nu):
    cases = {
        "$a | tenure multiply $square": A @ SQUARE,
        "$square | tenure multiply --swap $a": A @ SQUARE,
        "$square | tenure multiply --swap --multall $a $square $row": A @ SQUARE @ SQUARE @ ROW,
        "$cube | tenure multiply $square": CUBE @ SQUARE,
        "$row | tenure multiply $row": float(ROW @ ROW),
    }
    nu.check(cases, a=A, square=SQUARE, row=ROW, cube=CUBE)


def test_reductions(nu):
    cases = {"$row | tenure sum --axis 0": np.array(ROW.sum())}
    for name in ("sum", "max", "mean"):
        cases[f"$cube | tenure {name}"] = float(getattr(np, name)(CUBE))
        cases[f"$cube | tenure {name} --axis -2"] = getattr(np, name)(CUBE, axis=-2)
    nu.check(cases, row=ROW, cube=CUBE)


def test_nan_and_infinity(nu):
    script = """
        let x = [1 NaN -inf] | tenure from-nu
        let empty = tenure zeros 0 | tenure mean
        [($x | tenure max) ($x | tenure sum) ($x | tenure mean) $empty ...($x | tenure into-nu | skip 1)] | to nuon
    """
    assert nu.value(script) == "[NaN, NaN, NaN, NaN, NaN, -inf]"


def test_programs(nu):
    cases = {
        "$a | tenure eval 'x - mean(x, axis=0)' | tenure add 1": A - A.mean(axis=0) + 1,
        "$a | tenure eval 'maximum(x, y)' {y: $b}": np.maximum(A, B),
        "{p: $a, q: $b} | tenure eval '{\"low\": minimum(p, q)}' | get low": np.minimum(A, B),
        "tenure eval 'arange(3), 7' | get 0": np.arange(3),
        "$a | tenure eval 'x.shape[1]'": 4,
        "[7] | each { tenure eval 'arange(3)' } | first": np.arange(3),
        "[{name: q}] | each { tenure eval 'x * 2' {x: $a} } | first": A * 2,
        "[$a] | each { tenure eval 'x * 2' {x: $b} } | first": B * 2,
        "{'layer.0': $a, q: $b} | tenure eval 'q + 1'": B + 1,
        "$a | tenure eval 'x[0] = 0; x'": replaced(A, 0, 0),
        "$a": A,
    }
    nu.check(cases, a=A, b=B)


def test_cell_paths_and_display(nu):
    script = "[$a.shape $a.dtype $a.device ($a | describe) ($a == null) ($a | to json | from json)]"
    summary = {"shape": [3, 4], "dtype": "float64", "device": nu.environment["TENURE_DEVICE"]}
    assert nu.value(script, a=A) == [*summary.values(), "tensor", False, summary]


def test_lists_and_records_compare_their_tensors(nu):
    script = """
        let same = $a * 1
        let others = [($a + 1) ($a | tenure reshape 4 3) ($a | tenure eval 'astype(x, float32)') 1]
        [([$a] == [$a]) ({w: $a} == {w: $same}) ([$a] != [$same]) ($others | each {|other| [$a] == [$other] })]
    """
    assert nu.value(script, a=A) == [True, True, False, [False] * 4]


def test_npy_files_follow_the_shells_folder(nu):
    (nu.folder / "a b").mkdir()
    np.save(nu.folder / "a b/in.npy", A)
    nu.run("""
        tenure zeros 1 | tenure to-npy first.npy
        cd 'a b'
        tenure from-npy in.npy | tenure transpose | tenure to-npy 'é; $x.npy'
        tenure load in.npy | tenure to-npy ../first.npy --force
    """)
    np.testing.assert_array_equal(np.load(nu.folder / "a b/é; $x.npy"), A.T, strict=True)
    np.testing.assert_array_equal(np.load(nu.folder / "first.npy"), A, strict=True)


def test_the_parent_of_a_linked_folder_is_the_shells(host):
    (host.folder / "deep/inner").mkdir(parents=True)
    (host.folder / "link").symlink_to("deep/inner")
    host.run("cd link; tenure zeros 1 | tenure to-npy ../out.npy")
    assert host.files() == ["deep", "link", "out.npy"]


def test_a_complex_number_is_an_operand(host):
    script = """
        let product = $z * ($z | tenure sum) | tenure set-row 0 {imag: 4, real: 3}
        $product | tenure into-nu
    """
    assert host.value(script, z=np.array([1 + 2j, 1j])) == [{"real": 3, "imag": 4}, {"real": -3, "imag": 1}]


def test_a_shared_file_is_not_read(host):
    np.save(host.folder / "a.npy", A)
    values, stats = host.value("[(tenure from-npy a.npy --shared | tenure into-nu) (tenure stats)]")
    assert values == A.tolist()
    assert stats["file_read_bytes"] < A.nbytes


@pytest.mark.parametrize(
    ("name", "options", "load"),
    [("x.npz", "--compress", np.load), ("x.safetensors", "", safetensors.numpy.load_file)],
)
def test_archives(nu, name, options, load):
    cases = {
        f"{{first: $a, second: $row}} | tenure save {name} {options}; tenure load {name} | get first": A,
        f"tenure load {name} --key second": ROW,
    }
    nu.check(cases, a=A, row=ROW)
    members = {key: array.tolist() for key, array in load(nu.folder / name).items()}
    assert members == {"first": A.tolist(), "second": ROW.tolist()}


def test_calls_from_several_threads(nu):
    script = "1..32 | par-each --keep-order --threads 8 {|i| $a | tenure scale $i | tenure sum }"
    np.testing.assert_allclose(nu.value(script, a=A), A.sum() * np.arange(1, 33))
