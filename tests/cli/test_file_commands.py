"""`info`, `convert` and `diff`, and archives and pipes in `eval`."""

import io
import json
import os
import pty
import subprocess
import threading
import time

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

ARRAYS = {"h.0/w": np.arange(6, dtype="f4").reshape(2, 3) / 7, "ids": np.arange(4) + 2**40, "a:b": np.array(True)}


@pytest.fixture
def files(host):
    np.savez_compressed(host.folder / "m.npz", **ARRAYS)
    safetensors.numpy.save_file(ARRAYS, host.folder / "m.safetensors", {"format": "pt"})
    return host


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for name, a in expected.items():
        np.testing.assert_array_equal(found[name], a, strict=True)


def test_info(files):
    np.save(files.folder / "x.npy", np.ones((1000, 3), ">c8", order="F"))
    assert files.succeed("info", "x.npy", "m.npz", "m.safetensors:ids").stdout.splitlines() == [
        "x.npy: npy, 1 tensor, 23.4 KiB",
        "  complex64  (1000, 3)  23.4 KiB",
        "m.npz: npz, 3 tensors, 57 B",
        "  h.0/w  float32  (2, 3)  24 B  compressed",
        "  ids    int64    (4,)    32 B  compressed",
        "  a:b    bool     ()      1 B   compressed",
        "m.safetensors: safetensors, 1 tensor, 32 B",
        "  metadata format: pt",
        "  ids  int64  (4,)  32 B",
    ]
    (report,) = json.loads(files.succeed("info", "m.safetensors", "--json").stdout)
    assert (report["format"], report["metadata"], report["tensor_bytes"]) == ("safetensors", {"format": "pt"}, 57)
    listed = {each["name"]: (each["dtype"], tuple(each["shape"]), each["size_bytes"]) for each in report["tensors"]}
    assert listed == {name: (a.dtype.name, a.shape, a.nbytes) for name, a in ARRAYS.items()}


def test_info_reads_only_headers_and_goes_on_after_a_bad_file(host):
    with open(host.folder / "huge.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (2**37,)})
        file.truncate(file.tell() + 2**40)
    np.savez(host.folder / "odd.npz", text=np.array(["a"]))
    result = host.run("info", "missing", "huge.npy", "odd.npz")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "1.0 TiB" in result.stdout
    assert "only as bytes: dtype '<U1' (strings) is not supported" in result.stdout


def test_names_from_a_file_cannot_command_the_terminal(host):
    evil = "\x1b[2J\n\x9b\u202e"
    safetensors.numpy.save_file({evil: np.ones(1)}, host.folder / "a", {evil: evil})
    safetensors.numpy.save_file({evil: np.zeros(1), evil * 2: np.ones(1)}, host.folder / "b")
    for arguments in (["info", "a"], ["info", "a", "--json"], ["diff", "a", "b"], ["eval", "x", "x=b"]):
        result = host.run(*arguments)
        assert "[2J" in result.stdout + result.stderr
        assert set(result.stdout + result.stderr).isdisjoint("\x1b\x9b\u202e")


def test_convert_between_formats(files):
    files.succeed("convert", "m.npz", "a.safetensors")
    assert_same(safetensors.numpy.load_file(files.folder / "a.safetensors"), ARRAYS)
    assert "metadata is left out" in files.succeed("convert", "m.safetensors", "a.npz", "--compress").stderr
    assert_same(np.load(files.folder / "a.npz"), ARRAYS)
    files.succeed("convert", "m.npz:h.0/w", "a.npy", "--dtype", "float16")
    assert "--force" in files.fail("convert", "a.npy", "a.npz")
    files.succeed("convert", "a.npy", "a.npz", "--force")
    assert_same(np.load(files.folder / "a.npz"), {"arr_0": ARRAYS["h.0/w"].astype("f2")})


def test_convert_dtypes_in_place(files):
    files.succeed("convert", "m.safetensors", "m.safetensors", "--force", "--dtype", "bfloat16", "--floats-only")
    with safetensors.safe_open(files.folder / "m.safetensors", "numpy") as result:
        assert result.metadata() == {"format": "pt"}
        found = {name: result.get_tensor(name) for name in result.keys()}
    assert_same(found, {**ARRAYS, "h.0/w": ARRAYS["h.0/w"].astype(ml_dtypes.bfloat16)})
    files.succeed("convert", "m.npz", "m.npz", "--force", "--dtype", "float64")
    assert_same(np.load(files.folder / "m.npz"), {name: a.astype(float) for name, a in ARRAYS.items()})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("convert m.npz o.npy", "it holds 'h.0/w', 'ids', 'a:b'; choose one with FILE:KEY"),
        ("convert m.npz:w o.npy", "it has no tensor 'w'"),
        ("convert z.npy:w o.npy", "one tensor, with no name"),
        ("convert m.npz o.npz --dtype quarter", "there is no dtype 'quarter'"),
        ("convert m.npz o.npz --dtype float8_e5m2", "no name for float8_e5m2"),
        ("convert z.npy o.npy --dtype float32", "imaginary parts"),
        ("convert m.npz o.safetensors --compress", "only a .npz"),
        ("convert m.npz", "see 'tenure convert --help'"),
        ("diff m.npz z.npy", "choose one with FILE:KEY"),
        ("diff m.npz m.npz --rtol -1", "--rtol must be"),
        ("diff m.npz m.npz --atol nan", "--atol must be"),
        ("eval x x=m.npz", "choose one with FILE:KEY"),
        ("eval x x=n.npz:ids", "'n.npz:ids': No such file"),
        ("eval {'a':1} -o o.npy", "a dict needs"),
        ("eval x x=m.npz:ids --shared", "cannot be shared: it is compressed"),
    ],
)
def test_mistakes(files, arguments, cause):
    np.save(files.folder / "z.npy", [1j])
    assert cause in files.fail(*arguments.split())
    assert files.files() == ["m.npz", "m.safetensors", "z.npy"]


def diff(host, a, b, *options):
    host.inputs(a=a, b=b)
    result = host.run("diff", "a.npy", "b.npy", *options)
    assert result.stderr == ""
    return result.returncode, result.stdout


def test_diff_finds_the_largest_errors(host):
    b = np.random.default_rng(0).uniform(1, 2, (1500, 1000))
    b[3, 4], b[1400, 7] = 0.25, 64
    a = np.asfortranarray(b)
    a[3, 4], a[1400, 7], a[5, 5] = 0.375, 66, b[5, 5] + 1e-3
    assert diff(host, a, b) == (
        1,
        "tensor: 3 of 1500000 values differ\n"
        "  largest absolute error 2 at [1400, 7]: 66.0 and 64.0\n"
        "  largest relative error 0.5 at [3, 4]: 0.375 and 0.25\n"
        "1 tensor: 1 different\n",
    )
    for rtol, atol in [(0.5, 0), (0.49, 0), (0, 2), (0.03, 0.12), (0.03, 0.01)]:
        status, text = diff(host, a, b, "--rtol", str(rtol), "--atol", str(atol))
        beyond = np.sum(~np.isclose(a, b, rtol, atol))
        assert status == (beyond > 0)
        assert (f"{beyond} of" if beyond else "within the tolerance") in text


@pytest.mark.parametrize(
    ("a", "b", "options", "status"),
    [
        ([np.nan, np.inf, 0.0], [np.nan, np.inf, -0.0], "", 0),
        ([np.nan], [1.0], "--atol 1e300", 1),
        ([1.0], [np.inf], "--rtol 1", 1),
        ([np.inf], [-np.inf], "--rtol 9", 1),
        ([5e-324], [0.0], "", 1),
        ([2**62 + 1], [2**62], "", 1),
        ([2**62 + 1], [2**62], "--atol 1", 0),
        ([-(2**63)], [2**63 - 1], "--atol 9", 1),
        (np.uint64([2**64 - 1]), [-1], "--atol 1e-9", 1),
        ([2**53 + 1], [2.0**53], "--atol 1e-9", 1),
        ([complex(np.nan, 1)], [complex(np.nan, 2)], "", 1),
        ([3 + 4j], [0.0], "--atol 5", 0),
        ([True], [False], "", 1),
        (np.float16([1]), np.float64([1]), "", 1),
        (np.float16([1]), np.float64([1]), "--atol 1e-9", 0),
        (np.ones((2, 3)), np.ones((3, 2)), "--atol 9", 1),
        (np.ones((0, 3)), np.ones((0, 3)), "", 0),
        (1.0, 2.0, "", 1),
    ],
)
def test_diff_edge_cases(host, a, b, options, status):
    assert diff(host, a, b, *options.split())[0] == status


def test_diff_of_archives(files):
    assert files.succeed("diff", "m.npz", "m.safetensors").stdout == "3 tensors: 3 equal\n"
    np.savez(files.folder / "n.npz", ids=ARRAYS["ids"], new=1, **{"a:b": [True]})
    result = files.run("diff", "m.npz", "n.npz")
    assert (result.returncode, result.stdout.splitlines()) == (
        1,
        [
            "h.0/w: only in m.npz",
            "a:b: shapes differ: () and (1,)",
            "new: only in n.npz",
            "4 tensors: 1 equal, 3 different",
        ],
    )
    files.succeed("diff", "m.npz:ids", "n.npz:ids")
    np.savez(files.folder / "n.npz", objects=[None], ids=[1])
    result = files.run("diff", "n.npz", "n.npz")
    assert (result.returncode, result.stdout) == (2, "2 tensors: 1 equal, 1 not compared\n")


@pytest.mark.parametrize(("name", "read"), [("o.npz", np.load), ("o.safetensors", safetensors.numpy.load_file)])
def test_members_in_and_a_dict_out(tenure, name, read):
    safetensors.numpy.save_file(ARRAYS, tenure.folder / "m:1")
    program = "v, i = topk(w, 2); {'v': v, \"top/i\": i, 'n': n[::-1] * flag, 'size': w.size,}"
    tenure.succeed("eval", program, "w=m:1:h.0/w", "n=m:1:ids", "flag=m:1:a:b", "-o", name)
    expected = {"v": ARRAYS["h.0/w"][:, :0:-1], "top/i": [[2, 1]] * 2, "n": ARRAYS["ids"][::-1], "size": 6}
    assert_same(read(tenure.folder / name), expected)


def test_a_dict_is_printed(host):
    assert host.printed("{'a': arange(2), 'b': eye(2) > 0}") == "a: [0 1]\nb:\n[[ True False]\n [False  True]]"
    assert host.json("{'a': arange(2), 'b': (1, 2)}") == {"a": [0, 1], "b": [1, 2]}
    for program, cause in [("{'a': 1, 'a': 2}", "twice"), ("{a: 1}", "in quotes"), ("{'a': 1}, 2", "last expression")]:
        assert cause in host.fail("eval", program, lines=3)


def test_shared_inputs(host):
    del host.environment["TENURE_DEVICE"]
    result = host.succeed("eval", "x[0] = 9; sum(x)", *host.inputs(x=np.arange(5)), "--shared", "--stats", "--explain")
    assert result.stdout == "19\n"
    assert "file_read_bytes: 0\n" in result.stderr
    assert np.load(host.folder / "x.npy")[0] == 0


def npy(a):
    file = io.BytesIO()
    np.save(file, a)
    return file.getvalue()


def test_pipes(tenure):
    x = np.arange(3_000_000, dtype=">i4").reshape(1000, -1)
    content = npy(x) + npy([0]) + npy([5])
    result = tenure.run("eval", "x.T + y", "x=-", "unused=-", "y=-", "-o", "-", input=content, encoding=None)
    assert (result.returncode, result.stderr) == (0, b"")
    assert np.array_equal(np.load(io.BytesIO(result.stdout)), x.T + 5)


def test_stdin_with_auto_and_from_a_file(host):
    del host.environment["TENURE_DEVICE"]
    assert host.succeed("eval", "sum(x)", "x=-", input=npy([1, 2]), encoding=None).stdout == b"3\n"
    (host.folder / "two").write_bytes(npy([1]) + npy([2]))
    with open(host.folder / "two", "rb", buffering=0) as file:
        assert [host.succeed("eval", "x", "x=-", stdin=file).stdout for _ in range(2)] == ["[1]\n", "[2]\n"]
        file.seek(0)
        host.succeed("diff", "-", "two", stdin=file)


def test_bad_pipes(host):
    for content, cause in [(b"", b"empty"), (npy([1, 2])[:-1], b"truncated"), (npy([1])[:20], b"truncated")]:
        result = host.run("eval", "x", "x=-", input=content, encoding=None)
        assert result.returncode == 2 and b"cannot load 'stdin'" in result.stderr and cause in result.stderr
    with open("/dev/zero") as endless, open("/dev/full", "w") as full:
        assert "not a .npy" in host.fail("eval", "x", "x=-", stdin=endless)
        assert "cannot save 'stdout': No space left" in host.fail("eval", "1", "-o", "-", stdout=full)
    assert "out of" in host.fail("eval", "ones(2)[arange(5)]", "-o", "-")


def test_a_terminal_gets_a_progress_bar_and_no_binary(host):
    screen, terminal = pty.openpty()
    host.environment["TERM"] = "xterm"
    assert "is a terminal" in host.fail("eval", "1", "-o", "-", stdout=terminal)
    assert "is a terminal" in host.fail("eval", "x", "x=-", stdin=terminal)

    def stderr_of_slow_save(stderr):
        reader, writer = os.pipe()

        def drain():
            with open(reader, "rb") as pipe:
                pipe.read(1)
                time.sleep(0.7)
                pipe.read()

        thread = threading.Thread(target=drain)
        thread.start()
        with open(writer, "wb") as pipe:
            result = host.succeed("eval", "ones(2**21)", "-o", "-", stdout=pipe, stderr=stderr)
        thread.join()
        return result.stderr

    assert stderr_of_slow_save(subprocess.PIPE) == ""
    stderr_of_slow_save(terminal)
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "saving [###" in shown and "50% of 16.0 MiB" in shown and shown.endswith("\r\x1b[K")
