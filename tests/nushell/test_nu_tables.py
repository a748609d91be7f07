"""Tables: the names of their columns, their empty cells, and their columns as a program's inputs."""

import numpy as np

TABLE = "let table = [[width 'höhe (m)' depth]; [1 2 3] [4 5 7]]; let t = $table | tenure from-nu"
NAMES = ["width", "höhe (m)", "depth"]
VALUES = np.array([[1.0, 2, 3], [4, 5, 7]])


def rows(values, names=NAMES):
    return [dict(zip(names, row, strict=True)) for row in np.asarray(values).tolist()]


def check(nu, cases, before=TABLE):
    found = nu.value(f"{before}\n[" + "\n".join(f"({source})" for source in cases) + "]")
    assert dict(zip(cases, found, strict=True)) == cases


def test_names_follow_the_columns(nu):
    changed = VALUES.copy()
    changed[:, 2] = 0
    cases = {
        "$t | tenure into-nu": rows(VALUES),
        "$t | tenure into-nu --as-records": rows(VALUES),
        "$t | tenure into-nu --as-lists": VALUES.tolist(),
        "$t | tenure into-nu --columns [a b c]": rows(VALUES, "abc"),
        "$t.columns": NAMES,
        "$t * 2 + $t | tenure add 1 | tenure into-nu": rows(VALUES * 3 + 1),
        "(tenure zeros 1) - $t | tenure into-nu": rows(-VALUES),
        "$t | tenure min --axis 0 | tenure into-nu": [1, 2, 3],
        "$t | tenure min --axis 0 | tenure into-nu --as-records": rows(VALUES)[0],
        "$t | tenure get-row 1 | tenure into-nu --as-records": rows(VALUES)[1],
        "$t | tenure get-col 2 | tenure into-nu": [3, 7],
        "$t | tenure set-col -1 0 | tenure into-nu": rows(changed),
        "[$table $table] | tenure from-nu --dtype float16 | tenure into-nu": [rows(VALUES)] * 2,
    }
    check(nu, cases)


def test_names_are_dropped_where_the_columns_may_have_changed(host):
    sources = [
        "$t | tenure transpose",
        "$t | tenure sum --axis -1",
        "$t | tenure get-col 0",
        "$t | tenure eval 'x[:, ::-1]'",
        "$t + ($table | move depth --before width | tenure from-nu)",
        "$table | tenure from-nu --shape [3 2]",
        "($table | select width | tenure from-nu) + (tenure zeros 3)",
        "[{a: [1]}] | tenure from-nu",
    ]
    check(host, {f"{source} | get columns": [] for source in sources})


def test_columns_are_inputs(nu):
    points = "[[x y]; [3 4] [6 8]]"
    cases = {
        "$t | tenure eval 'width * depth' | tenure into-nu": [3, 28],
        "$t | tenure eval 'x[:, 1] + width' | tenure into-nu": [3, 9],
        "$table | insert note text | tenure eval 'width * depth' | tenure into-nu": [3, 28],
        "$table | tenure eval --dtype int8 'width.dtype, x.shape'": ["int8", [2, 3]],
        f"{points} | tenure eval 'x.shape'": [2],
        f"{points} | tenure from-nu | tenure eval 'x.shape' {{x: $in}}": [2, 2],
        "[[v ok]; [9 true] [3 false]] | tenure eval 'v[ok]' | tenure into-nu": [9],
        f"{points} | tenure from-nu | tenure eval 'x + y' | tenure into-nu": [7, 14],
    }
    check(nu, cases)


def test_names_that_a_program_cannot_use(host):
    assert "'höhe (m)'" in host.failure("$table | tenure eval 'hoehe'", before=TABLE).help
    assert "or its column x" in host.failure("[[x y]; [1 2]] | tenure from-nu | tenure eval 'mean(x)'").message


def test_numbers_and_lists_are_inputs(nu):
    cases = {
        "[1 2] | tenure from-nu --dtype f32 | tenure eval '(x * k).dtype' {k: 0.5}": "float32",
        "$t | tenure eval 'x[:k].shape' {k: 1}": [1, 3],
        "{n: 3, label: text} | tenure eval 'arange(n)' | tenure into-nu": [0, 1, 2],
        "3 | tenure eval 'x * 2'": 6,
        "[1 2] | tenure eval 'x @ w' {w: [3 4]} | tenure into-nu": 11,
    }
    check(nu, cases)


def test_the_results_of_a_program_are_downloaded_whole(nu):
    results = """$t | tenure eval '{"sum": width + depth, "wide": width > 2}'"""
    cases = {
        f"{results} | tenure into-nu": {"sum": [4, 11], "wide": [False, True]},
        f"{results} | tenure into-nu --as-records": [{"sum": 4, "wide": False}, {"sum": 11, "wide": True}],
        "$t | tenure eval 'sum(x), (x.shape, x.dtype, depth)' | tenure into-nu": [22, [[2, 3], "float64", [3, 7]]],
        "tenure eval '1 + 2' | tenure into-nu": 3,
    }
    check(nu, cases)


def test_missing_cells_become_nan_on_request(nu):
    (nu.folder / "gaps.csv").write_text("a,b\n1,\n ,2.5\n")
    filled = "tenure eval 'nan_to_num(x, nan=-1)' | tenure into-nu"
    cases = {
        f"open gaps.csv | tenure from-nu --missing-as-nan | {filled}": [[1, -1], [-1, 2.5]],
        f"[{{a: null}} {{b: 2, a: 1}}] | tenure from-nu --missing-as-nan --dtype float16 | {filled}": [
            [-1, -1],
            [1, 2],
        ],
        "open gaps.csv | tenure eval --missing-as-nan 'nansum(b)' | tenure into-nu": 2.5,
    }
    check(nu, cases, before="")
