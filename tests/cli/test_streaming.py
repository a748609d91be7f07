"""The commands on files that are larger than their memory limit."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

LIMIT = ("--memory-limit", "1MiB")
X = np.random.default_rng(4).normal(5, 2, (16411, 64)).astype(np.float32)
STANDARDIZE = "(x - mean(x, axis=0)) / std(x, axis=0)"


def counters_of(result):
    return json.loads(result.stderr)


def test_standardize_in_place(tenure):
    result = tenure.succeed(
        "eval", STANDARDIZE, *tenure.inputs(x=X), "-o", "x.npy", "--force", *LIMIT, "--stats", "--json"
    )
    wide = X.astype(np.float64)
    np.testing.assert_allclose(np.load(tenure.folder / "x.npy"), (wide - wide.mean(0)) / wide.std(0), atol=1e-5)
    counters = counters_of(result)
    assert counters["file_read_bytes"] == 3 * X.nbytes
    assert counters["peak_bytes"] <= 2**20 and counters["segments"] > 3


def test_explain_shows_passes_segments_and_memory(tenure):
    text = tenure.succeed("eval", STANDARDIZE, *tenure.inputs(x=X), "-o", "z.npy", *LIMIT, "--explain").stderr
    assert re.search(r"streamed in 3 passes, with a peak memory of [\d.]+ KiB", text)
    assert len(re.findall(r"reads 4.0 MiB of 'x.npy' in \d+ segments of [\d.]+ KiB", text)) == 3


def test_small_results_are_printed_after_one_pass(tenure):
    result = tenure.succeed("eval", "max(x), argmin(x)", *tenure.inputs(x=X), *LIMIT, "--stats", "--json")
    assert json.loads(result.stdout, parse_float=np.float32) == [X.max(), X.argmin()]
    assert counters_of(result)["file_read_bytes"] == X.nbytes


@pytest.mark.long
def test_without_a_limit_a_large_file_goes_to_a_device_once(tenure, device):
    x = np.lib.format.open_memmap(tenure.folder / "x.npy", "w+", np.float32, (2**20 + 1000, 64))
    x[: len(X)] = X
    x.flush()
    wide = X.astype(np.float64)
    mean = wide.sum(0) / len(x)
    deviation = np.sqrt((wide**2).sum(0) / len(x) - mean**2)
    holds_it = device.startswith(("cuda", "vulkan"))

    result = tenure.succeed("eval", "std(x, axis=0)", "x=x.npy", "--stats", "--json")
    np.testing.assert_allclose(json.loads(result.stdout), deviation, rtol=1e-3)
    assert counters_of(result)["file_read_bytes"] == (1 if holds_it else 2) * x.nbytes

    result = tenure.succeed("eval", "x - mean(x, axis=0)", "x=x.npy", "-o", "y.npy", "--stats", "--json")
    np.testing.assert_allclose(np.load(tenure.folder / "y.npy", mmap_mode="r")[::999], x[::999] - mean, atol=1e-4)
    assert counters_of(result)["file_read_bytes"] == (1 if holds_it else 2) * x.nbytes


def test_a_slice_is_all_that_is_read(host):
    result = host.succeed("eval", "x[9]", *host.inputs(x=X), "--stats", "--json")
    assert json.loads(result.stdout, parse_float=np.float32) == list(X[9])
    assert counters_of(result)["file_read_bytes"] == X[9].nbytes


def test_a_refusal_names_the_operation_and_writes_nothing(tenure):
    message = tenure.fail("eval", "sort(x, axis=0)", *tenure.inputs(x=X), "-o", "y.npy", *LIMIT)
    assert re.fullmatch(r"sort cannot be streamed: it needs [\d.]+ MiB .* the memory limit leaves 1.0 MiB", message)
    assert tenure.files() == ["x.npy"]


def test_a_result_streams_into_a_pipe(host):
    piped = host.succeed("eval", "x + 1", *host.inputs(x=X), "-o", "-", *LIMIT, encoding=None).stdout
    assert piped.endswith((X + 1).tobytes())


def test_auto_makes_a_dry_run_of_a_streamed_job(host):
    del host.environment["TENURE_DEVICE"]
    text = host.succeed("eval", STANDARDIZE, *host.inputs(x=X[:16384]), "-o", "z.npy", *LIMIT, "--explain").stderr
    assert "the job: 12.0 MiB in, 4.0 MiB out" in text


@pytest.mark.long
def test_the_manuals_cosine_search(tenure):
    manual = (Path(__file__).parents[2] / "docs/streaming.md").read_text()
    command = shlex.split(re.search(r"tenure (eval '[^']*topk.*?)\n```", manual, re.DOTALL)[1].replace("\\\n", ""))
    rng = np.random.default_rng(5)
    embeddings, queries = (rng.normal(size=(count, 64)).astype(np.float16) for count in (40_009, 100))
    tenure.inputs(embeddings=embeddings, queries=queries)
    command[command.index("--memory-limit") + 1] = "4MiB"
    assert embeddings.nbytes > 4 * 2**20
    counters = counters_of(tenure.succeed(*command, "--stats", "--json"))

    e, q = embeddings.astype(np.float64), queries.astype(np.float64)
    scores = q @ e.T / np.linalg.norm(q, axis=1)[:, None] / np.linalg.norm(e, axis=1)
    with np.load(tenure.folder / "nearest.npz") as found:
        np.testing.assert_allclose(found["score"], -np.sort(-scores)[:, :10], atol=1e-6)
        np.testing.assert_allclose(found["score"], np.take_along_axis(scores, found["row"], 1), atol=1e-6)
    assert counters["file_read_bytes"] <= embeddings.nbytes + 2 * queries.nbytes


def test_convert_and_diff(host):
    changed = X.copy()
    changed[[12000, 16000], 5] += (1, 3)
    host.inputs(x=np.asfortranarray(X), changed=changed)
    host.succeed("convert", "x.npy", "x.safetensors", "--dtype", "float64", *LIMIT)
    converted = safetensors.numpy.load_file(host.folder / "x.safetensors")["arr_0"]
    np.testing.assert_array_equal(converted, X.astype(np.float64), strict=True)
    host.succeed("diff", "x.npy", "x.safetensors", "--atol", "1e-30", *LIMIT)
    result = host.run("diff", "changed.npy", "x.safetensors", *LIMIT)
    assert result.returncode == 1
    assert f"2 of {X.size} values differ\n  largest absolute error 3 at [16000, 5]" in result.stdout
    for command in (["convert", "x.npy", "y.npy"], ["diff", "x.npy", "x.npy"]):
        assert "the memory limit leaves 100 B" in host.fail(*command, "--memory-limit", "100")
