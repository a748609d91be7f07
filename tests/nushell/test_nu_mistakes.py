"""An error says what is wrong, and points at it."""

import numpy as np
import pytest

VARIABLES = "let m = tenure zeros 2 3; let v = tenure zeros 2; let text = 'x + nope'"

# A pipeline, the text that its error points at, and a part of the message.
MISTAKES = {
    "values": [
        ("[[1 2] [3]] | tenure from-nu", "[3]", "ragged"),
        ("[[1] 25] | tenure from-nu", "25", "ragged"),
        ("[1 [2]] | tenure from-nu", "[2]", "ragged"),
        ("[1 two] | tenure from-nu", "two", "row 1: expected a number, found the string 'two'"),
        ("[1 null] | tenure from-nu", "null", "row 1: expected a number, found null"),
        ("[[a b]; [1 2] [3 '']] | tenure from-nu", "''", "row 1, column 'b': expected a number, found the string ''"),
        ("[[1 2] [n/a 4]] | tenure from-nu --missing-as-nan", "n/a", "row 1, column 0: expected a number, found the"),
        ("[null] | tenure from-nu --dtype int8 --missing-as-nan", "null", "found null"),
        ("[[1 2] null] | tenure from-nu --missing-as-nan", "null", "ragged"),
        ("[{a: 1} {a: 2, b: 3}] | tenure from-nu", "{a: 2, b: 3}", "row 1: the first row lacks the column 'b'"),
        ("[{a: {b: 1}}] | tenure from-nu", "{b: 1}", "row 0, column 'a': expected a number, found record"),
        ("$m | tenure into-nu --columns [a b]", "--columns [a b]", "2 names do not fit"),
        ("{m: $m} | tenure into-nu --as-records", "$m", "vectors of one length"),
        ("tenure into-nu", "tenure into-nu", "expected a tensor"),
        ("[{a: 1} {b: 2}] | tenure from-nu", "{b: 2}", "row 1, column 'a': expected a number, but the row lacks"),
        ("{a: 1} | tenure from-nu", "{a: 1}", "found record"),
        ("{real: 1, imag: 2} | tenure from-nu", "{real: 1, imag: 2}", "complex number does not fit"),
        ("1.. | tenure from-nu", "1..", "found range"),
        ("tenure from-nu", "tenure from-nu", "expected a number, a list or a table"),
        ("^echo 1 | tenure from-nu", "echo", "found byte stream"),
        ("[1 300] | tenure from-nu --dtype uint8", "300", "row 1: 300 does not fit uint8"),
        ("[1.5] | tenure from-nu --dtype int64", "1.5", "does not fit int64"),
        ("[NaN] | tenure from-nu --dtype int64", "NaN", "does not fit int64"),
        ("[" * 33 + "1" + "]" * 33 + " | tenure from-nu", "[1]", "at most 32 axes"),
        ("tenure eval 'full(1, 2 ** 63, dtype=uint64)' | tenure into-nu", "tenure into-nu", "does not fit"),
        ("tenure zeros 1000000 1000000 | tenure into-nu", "tenure into-nu", "would not fit in memory"),
        ("$v | tenure into-nu --as-records", "--as-records", "two axes"),
    ],
    "options": [
        ("tenure zeros 1 --dtype f128", "--dtype f128", "no dtype"),
        ("tenure zeros 1 --device gpu", "--device gpu", "gpu"),
        ("tenure zeros 1 --device cuda:99", "--device cuda:99", "cuda"),
        ("tenure zeros 1 --device d99", "--device d99", "no discrete Vulkan GPU 99"),
        ("tenure stats --device i99", "--device i99", "no integrated Vulkan GPU 99"),
        ("with-env {TENURE_DEVICE: gpu} { tenure zeros 1 }", "tenure zeros", "gpu"),
    ],
    "shapes": [
        ("tenure zeros", "tenure zeros", "needs the extent"),
        ("tenure zeros 2 -3", "-3", "-3 entries"),
        ("tenure zeros 4294967296 4294967296", "4294967296 4294967296", "4294967296"),
        ("tenure identity -1", "-1", "-1 entries"),
        ("tenure identity 9223372036854775807", "9223372036854775807", "9223372036854775807"),
        ("[1 2 3] | tenure from-nu --shape [2 2]", "--shape [2 2]", "(2, 2)"),
        ("$m | tenure reshape 4 2", "4 2", "(4, 2)"),
        ("$m | tenure reshape 6 --flatten", "6", "takes no extents"),
        ("$m | tenure reshape", "tenure reshape", "needs extents"),
        ("$m | tenure get-row 7", "7", "7"),
        ("$v | tenure get-col 0", "$v", "has no columns"),
        ("$m | tenure set-row 0 [1 2]", "[1 2]", "(2,)"),
        ("tenure zeros 2 2 --dtype int8 | tenure set-row 0 1.5", "1.5", "does not fit int8"),
        ("$m | tenure set-col -4 0", "-4", "-4"),
    ],
    "arithmetic": [
        ("$m | tenure add $v", "$v", "the shapes differ: (2, 3) and (2,)"),
        ("$m | tenure subtract --broadcast $v", "$v", "(2,)"),
        ("$m | tenure add [1 2 3]", "[1 2 3]", "expected a number or a tensor"),
        ("tenure zeros 1 --dtype int8 | tenure add 300", "300", "int8"),
        ("$m | tenure multiply $v", "$v", "inner sizes differ"),
        ("$m | tenure multiply 2", "2", "expected a tensor"),
        ("$v | tenure multiply $m $v", "$v", "--multall"),
        ("$m | tenure sum --axis 2", "--axis 2", "axis"),
        ("$m | tenure sum --axis 4294967296", "--axis 4294967296", "axis"),
        ("tenure zeros 0 | tenure max", "tenure max", "max"),
        ("$m + $v", "$v", "(2,)"),
        ("$m ** 2", "**", "+ - * /"),
        ("$m.size", "size", "no 'size'"),
        ("$m.0", "0", "cannot index"),
    ],
    "programs": [
        ("$m | tenure eval 'sum(x, axsi=0)'", "axsi", "did you mean 'axis'"),
        ("$m | tenure eval '# é\nx + nope'", "nope", "nope"),
        ("$m | tenure eval 'x + é'", "é", ""),
        ("$m | tenure eval $text", "$text", "nope"),
        ("[[n p]; [tea 2]] | tenure eval 'n * p'", "tea", "row 0, column 'n': expected a number"),
        ("tenure eval 'y' {y: text}", "text", "expected a tensor, a number or a list"),
        ("tenure eval '1' {'a b': $v}", "$v", "a b"),
        ("$v | tenure eval 'x[arange(9)]' | tenure into-nu", "tenure into-nu", "index"),
    ],
    "files": [
        ("tenure from-npy absent.npy", "absent.npy", "No such file"),
        ("tenure from-npy cut.npy", "cut.npy", "cut.npy"),
        ("tenure from-npy pair.npz", "pair.npz", "an archive"),
        ("tenure load pair.npz --key c", "--key c", "'c'"),
        ("tenure load .", ".", ""),
        ("$m | tenure to-npy cut.npy", "cut.npy", "already exists"),
        ("$m | tenure to-npy out.npz", "out.npz", "must end in .npy"),
        ("$m | tenure to-npy absent/out.npy", "absent/out.npy", "absent"),
        ('$m | tenure save "a\\u{0}.npy"', '"a\\u{0}.npy"', "NUL"),
        ("$m | tenure save out.csv", "out.csv", ".npy"),
        ("{a: $m, b: 25} | tenure save out.npz", "25", "expected a tensor"),
        ("tenure zeros 1 --dtype float8_e5m2 | tenure to-npy out.npy", "out.npy", "float8_e5m2"),
        ("$v | tenure eval 'x[arange(9)]' | tenure save cut.npy --force", "tenure save", "index"),
    ],
}


@pytest.mark.parametrize("family", MISTAKES)
def test_mistakes(host, family):
    np.savez(host.folder / "pair.npz", a=1, b=2)
    np.save(host.folder / "cut.npy", np.zeros(100))
    cut = (host.folder / "cut.npy").read_bytes()[:-8]
    (host.folder / "cut.npy").write_bytes(cut)

    attempts = "\n".join(f"(failure-of {{ {source} }})" for source, _, _ in MISTAKES[family])
    *failures, still_alive = host.value(f"{VARIABLES}\n[{attempts} ($m | tenure sum)]")
    wrong = [
        (source, failure)
        for (source, place, message), failure in zip(MISTAKES[family], failures, strict=True)
        if failure["place"] != place or message not in failure["message"]
    ]
    assert not wrong, "\n".join(map(str, wrong))
    assert still_alive == 0
    assert host.files() == ["cut.npy", "pair.npz"]
    assert (host.folder / "cut.npy").read_bytes() == cut


def test_an_error_in_the_input_is_passed_on(host):
    with host.start("[1 2] | each { error make {msg: 'from upstream'} } | tenure from-nu") as shell:
        assert "from upstream" in shell.communicate(timeout=120)[1]
