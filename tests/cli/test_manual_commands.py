"""The manual's shell examples, and the outputs that it shows."""

import gzip
import json
import re
import struct
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

ROOT = Path(__file__).parents[2]
DATA = np.random.default_rng(0).standard_normal((64, 32), dtype=np.float32)
SOFTMAX = np.exp(DATA.astype(float)) / np.exp(DATA.astype(float)).sum(axis=1, keepdims=True)


def blocks_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def in_shell(tenure, script):
    environment = {**tenure.environment, "PATH": f"{tenure.binary.parent}:{tenure.environment['PATH']}"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tenure.folder, env=environment, **options)


@pytest.fixture
def run(tenure, monkeypatch):
    """Runs a page's blocks of `tenure` commands beside the files that they name, and gives what they print."""
    monkeypatch.chdir(tenure.folder)
    for name in ("logits", "data", "huge"):
        np.save(name, DATA)
    np.savez("weights.npz", w=DATA)
    Path("x.npy.gz").write_bytes(gzip.compress(Path("data.npy").read_bytes()))
    safetensors.numpy.save_file({"wte.weight": DATA}, "model.safetensors")
    Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": {"wte.weight": "model.safetensors"}}))

    def run(page, first=None):
        result = in_shell(
            tenure, "".join([each for each in blocks_in(page, "sh") if each.startswith("tenure")][:first])
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    return run


def test_readme(run):
    assert "wte.weight" in run("README.md")
    np.testing.assert_allclose(np.load("p.npy"), SOFTMAX, rtol=1e-5)


def test_command_line(run):
    assert "(32, 64)" in run("docs/cli.md")
    np.testing.assert_allclose(np.load("p.npy"), SOFTMAX, rtol=1e-5)
    np.testing.assert_allclose(np.load("stats.npz")["norm"], np.linalg.norm(DATA), rtol=1e-5)
    np.testing.assert_array_equal(safetensors.numpy.load_file("weights.safetensors")["w"], DATA)
    assert b'"BF16"' in Path("small.safetensors").read_bytes()


def test_checkpoints(run):
    generator = np.random.default_rng(1)
    layers = [f"model.layers.{layer}.self_attn.{kind}_proj" for layer in range(2) for kind in "qkv"]
    base, tuned = ({f"{name}.weight": generator.standard_normal((8, 16)).astype("f2") for name in layers} for _ in "ab")
    base["ids"] = tuned["ids"] = np.arange(3)
    factors = {"A": generator.standard_normal((2, 16), "f4"), "B": generator.standard_normal((8, 2), "f4")}
    adapted = [name for name in layers if "k_proj" not in name]
    adapter = {
        f"base_model.model.{name}.lora_{key}.weight": value for name in adapted for key, value in factors.items()
    }
    for folder, tensors in {"base": base, "tuned": tuned, "adapter": adapter}.items():
        Path(folder).mkdir()
        safetensors.numpy.save_file(tensors, f"{folder}/model.safetensors")
    assert "3 tensors: 3 equal" in run("docs/checkpoints.md")

    soup, merged = map(safetensors.numpy.load_file, ["soup.safetensors", "merged-00001-of-00001.safetensors"])
    quantised = dict(safetensors.deserialize(Path("fp8.safetensors").read_bytes()))
    for name, w in base.items():
        assert (soup[name].dtype, merged[name].dtype) == (w.dtype, w.dtype)
        np.testing.assert_array_equal(soup[name], ((w.astype("f8") + tuned[name]) / 2).astype(w.dtype))
        expected = w + 2 * factors["B"] @ factors["A"] if name.removesuffix(".weight") in adapted else w
        np.testing.assert_allclose(merged[name], expected, rtol=1e-3, atol=1e-5)
        if name != "ids":
            codes = np.frombuffer(quantised[name]["data"], ml_dtypes.float8_e4m3fn).reshape(w.shape).astype("f4")
            np.testing.assert_allclose(
                codes * np.frombuffer(quantised[name + "_scale"]["data"], "f4")[:, None], w, rtol=1 / 16, atol=1e-4
            )


def test_fields(run):
    integers = np.arange(60).reshape(6, 10) ** 5
    np.save("integers.npy", integers)
    run("docs/fields.md")
    assert np.load("sums.npy").tolist() == ((integers.astype(object) ** 3).sum(axis=0) % (2**31 - 2**24 + 1)).tolist()


def test_traces(run):
    run("docs/counters.md")
    assert json.loads(Path("run.json").read_text())["traceEvents"]


def test_formats(run):
    assert "wte.weight" in run("docs/formats.md")
    assert Path("model.zarr/wte.weight/zarr.json").exists()


def test_a_second_run_compiles_nothing(host):
    np.save(host.folder / "small.npy", np.ones((16384, 256), np.float32))
    (script,), (shown,) = blocks_in("docs/cache.md", "sh"), blocks_in("docs/cache.md", "text")
    assert in_shell(host, script).stdout == shown


def test_environment(host):
    np.save(host.folder / "data.npy", DATA)
    printed = in_shell(host, *blocks_in("docs/environment.md", "sh")).stdout
    np.testing.assert_allclose(np.array(printed.strip("[]\n").split(), float), DATA.std(axis=0), rtol=1e-5)


def test_standardizing(run):
    """The page's other example is in test_streaming.py."""
    run("docs/streaming.md", first=1)
    np.testing.assert_allclose(np.load("z.npy"), (DATA - DATA.mean(axis=0)) / DATA.std(axis=0), atol=1e-5)


def write_what_the_transcripts_read(folder):
    np.save(folder / "data.npy", DATA)
    header = {
        "__metadata__": {"format": "pt"},
        "weight": {"dtype": "BF16", "shape": [64, 64], "data_offsets": [0, 8192]},
        "scale": {"dtype": "F8_E8M0", "shape": [1], "data_offsets": [8192, 8193]},
    }
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + bytes(8193))

    a, b = np.ones((2, 1500, 1000), np.float32)
    places = ([1400, 3, 9], [7, 4, 9])
    a[places], b[places] = [66, 0.375, 1.25], [64, 0.25, 1]
    equal = dict.fromkeys("xyz", DATA)
    np.savez(folder / "a.npz", w=a, bias=DATA, **equal)
    safetensors.numpy.save_file({"w": b, **equal}, folder / "b.safetensors")


@pytest.mark.parametrize("transcript", blocks_in("docs/cli.md", "console"), ids=lambda text: text.split()[2])
def test_a_command_prints_what_the_manual_shows(host, transcript):
    write_what_the_transcripts_read(host.folder)
    command, _, shown = transcript.removeprefix("$ ").partition("\n")
    assert in_shell(host, command).stdout == shown
