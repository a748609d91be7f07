"""Options, streams and exit status."""

import json
import os
import re

import numpy as np
import pytest

SOFTMAX = "e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)"


def counters(tenure, program, *options, **arrays):
    return json.loads(tenure.succeed("eval", program, *tenure.inputs(**arrays), *options, "--stats", "--json").stderr)


def test_version(host):
    assert re.fullmatch(r"tenure \d+\.\d+\.\d+\n", host.succeed("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--help"], "devices"),
        (["eval", "-h"], "--explain"),
        (["devices", "--help"], "--json"),
        (["eval", "6*7"], "42"),
    ],
)
def test_no_device_is_started_needlessly(host, arguments, text):
    # The dynamic loader then names every library that it opens.
    host.environment["LD_DEBUG"] = "files"
    del host.environment["TENURE_DEVICE"]
    result = host.succeed(*arguments)
    assert text in result.stdout
    assert "libc.so" in result.stderr
    assert not re.search("libLLVM|libcuda", result.stderr)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "a command is needed"),
        (["evaluate"], "evaluate"),
        (["eval"], "PROGRAM is required"),
        (["eval", "--froce", "1"], "--froce"),
        (["eval", "1", "--froce"], "--froce"),
        (["eval", "1", "-o"], "--output"),
        (["eval", "1", "+", "2"], "needs quotes"),
        (["eval", "x", "x="], "NAME=FILE"),
        (["eval", "x", "a\nb"], r"'a\x0ab'"),
        (["eval", "1", "2x=a.npy"], "'2x' cannot name an input"),
        (["eval", "x", "x=a.npy", "x=b.npy"], "'x' is given twice"),
        (["eval", "1", "--device", "tpu"], "tpu"),
        (["eval", "ones(1)", "--device", "cuda:99"], "cuda"),
        (["devices", "extra"], "extra"),
    ],
)
def test_bad_command_line(host, arguments, cause):
    assert cause in host.fail(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-x", "x=x.npy"],
        ["--json", "--device", "cpu", "-x", "x=x.npy"],
        ["--device=auto", "-ones(1, int)[0] * x", "x=x.npy"],
        ["--x * -1", "--json", "x=x.npy"],
        ["--", "-o", "o=x.npy"],
        ["-1 * devices", "devices=x.npy"],
    ],
)
def test_program_may_start_with_a_minus(host, arguments):
    host.inputs(x=np.array(3))
    assert host.succeed("eval", *arguments).stdout == "-3\n"


def test_unused_input_must_exist_but_is_not_read(host):
    (host.folder / "junk.npy").write_text("junk")
    assert host.printed("y = 1; y", "y=junk.npy", "z=junk.npy") == "1"
    assert host.fail("eval", "1", "y=missing.npy") == "cannot load 'missing.npy': No such file or directory"


def test_explain_and_stats_go_to_stderr(tenure):
    x = np.arange(3.0)
    explained = tenure.succeed("eval", "sum(x * 2)", *tenure.inputs(x=x), "--explain")
    assert explained.stdout == "6.0\n"
    assert "sum" in explained.stderr
    counted = tenure.succeed("eval", "sum(x * 2)", "x=x.npy", "--stats")
    assert counted.stdout == "6.0\n"
    assert f"\nuploaded_bytes: {x.nbytes}\n" in counted.stderr


def test_explain_counts_what_ran_before_the_last_plan(tenure):
    explained = tenure.succeed("eval", "x * int(sum(x))", *tenure.inputs(x=np.arange(3.0)), "--explain")
    assert "not listed here: 1\n" in explained.stderr


def test_chain_is_one_launch(tenure):
    x = np.ones(1000, np.float32)
    assert counters(tenure, "a*b + sin(c)*2", "-o", "out.npy", a=x, b=x, c=x)["launches"] == 1


def test_second_process_compiles_nothing(tenure):
    tenure.environment["TENURE_CACHE_DIR"] = str(tenure.folder / "cache")
    x = np.ones((50, 300), np.float32)
    assert counters(tenure, SOFTMAX, x=x)["compiles"] > 0
    second = counters(tenure, SOFTMAX, x=x)
    assert second["compiles"] == 0
    assert second["cache_hits"] > 0


@pytest.mark.parametrize("arguments", [["eval", "1"], ["eval", "arange(10**5)", "--json"], ["devices"], ["--help"]])
def test_full_stdout(host, arguments):
    with open("/dev/full", "w") as full:
        assert host.fail(*arguments, stdout=full) == "cannot write to stdout: No space left on device"


def test_closed_stdout(host):
    assert "cannot write to stdout" in host.fail("eval", "ones(2)", preexec_fn=lambda: os.close(1))
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as pipe:
        assert host.fail("eval", "1", stdout=pipe) == "cannot write to stdout: Broken pipe"
