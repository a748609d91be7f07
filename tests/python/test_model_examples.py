"""The models in examples/, tiny and with random weights, against NumPy in float64."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
import tenure as tn

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "examples"), str(ROOT / "bench")]
llama, minilm, resnet, data, references = map(
    importlib.import_module, ("llama", "minilm", "resnet", "model_data", "model_references")
)

SMALL = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 50}
CONFIGS = {
    "llama": data.CONFIGS["llama"] | SMALL | {"num_key_value_heads": 2, "rope_theta": 100},
    "minilm": data.CONFIGS["minilm"] | SMALL,
    "resnet": {"num_classes": 10, "num_features": 32},
}
TOLERANCES = {"float32": 2e-5, "float16": 1e-2}


def in_float64(weights):
    return {name: values.astype(np.float64) for name, values in weights.items()}


def assert_close(found, expected, dtype="float32"):
    assert found.dtype == dtype
    np.testing.assert_allclose(np.asarray(found), expected, rtol=0, atol=TOLERANCES[dtype] * np.abs(expected).max())


def write_llama(folder, kind, config):
    """Gives the file, and the values that it holds under transformers' names."""
    path = data.write_model("llama", config, folder)
    weights = data.read_weights(path)
    if kind != "safetensors":
        path = data.write_gguf(folder / "model.gguf", config, weights, kind)
        stored_as = gguf.GGMLQuantizationType[kind]
        for name, values in weights.items():
            weights[name] = gguf.dequantize(gguf.quantize(values, stored_as), stored_as) if values.ndim == 2 else values
    return path, in_float64(weights)


@pytest.mark.parametrize(("kind", "is_tied"), [("safetensors", True), ("F16", False), ("Q8_0", True)])
def test_llama_decodes(device, tmp_path, kind, is_tied):
    config = CONFIGS["llama"] | {"tie_word_embeddings": is_tied}
    path, weights = write_llama(tmp_path, kind, config)
    tokens = [7, 3, *llama.generate(path, [7, 3], 3, device)]
    expected = references.llama_logits(config, weights, tokens[:-1])
    assert tokens[2:] == expected[1:].argmax(axis=1).tolist()
    decoder = llama.Decoder(tn, *llama.load(path, device), len(expected))
    for token, logits in zip(tokens[:-1], expected, strict=True):
        assert_close(decoder.take(token), logits)


@pytest.mark.parametrize("kind", ["safetensors", "F16", "Q8_0"])
def test_llama_keeps_its_weights_as_they_are_stored(tmp_path, kind):
    path, _ = write_llama(tmp_path, kind, CONFIGS["llama"])
    before = tn.stats("cpu")["live_bytes"]
    decoder = llama.Decoder(tn, *llama.load(path, "cpu"), 2)
    list(decoder.generate([7], 2))
    assert tn.stats("cpu")["live_bytes"] - before < 1.5 * path.stat().st_size


def test_llama_refuses_scaled_positions(tmp_path):
    path = data.write_model("llama", CONFIGS["llama"], tmp_path)
    path.with_name("config.json").write_text(json.dumps(CONFIGS["llama"] | {"rope_scaling": {"factor": 8}}))
    with pytest.raises(ValueError, match="unscaled rotary positions"):
        llama.load(path, "cpu")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_minilm_ignores_the_padding(device, tmp_path, dtype):
    config = CONFIGS["minilm"]
    path = data.write_model("minilm", config, tmp_path)
    tokens, mask = data.random_sentences(config, 3, 12).values()
    weights = in_float64(data.read_weights(path))
    expected = [
        references.sentence_embedding(config, weights, row[kept]) for row, kept in zip(tokens, mask, strict=True)
    ]
    encoder = minilm.Encoder(path, getattr(tn, dtype), device)
    assert_close(encoder.embed(tn.asarray(tokens, device=device), tn.asarray(mask, device=device)), expected, dtype)


def test_resnet_classifies(device, tmp_path):
    path = data.write_model("resnet", CONFIGS["resnet"], tmp_path)
    images = np.random.default_rng(0).integers(0, 256, (2, 45, 64, 3), np.uint8)
    weights = in_float64(data.read_weights(path))
    expected = [references.image_logits(weights, (image / 255 - resnet.MEANS) / resnet.DEVIATIONS) for image in images]
    classifier = resnet.Classifier(path, device=device)
    assert_close(classifier.classify(resnet.standardize(tn.asarray(images, device=device))), expected)


def test_the_benchmark_goes_on_after_a_failing_peer(tmp_path):
    data.write_model("minilm", CONFIGS["minilm"], tmp_path)
    (tmp_path / "onnxruntime.py").write_text("raise SystemExit(3)")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), os.path.dirname(tn.__path__[0])])}
    command = [
        sys.executable,
        ROOT / "bench/models.py",
        "cpu",
        "--only",
        "minilm",
        "--batch",
        "2",
        "--weights",
        tmp_path,
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert "| float32 | cpu | tenure | " in result.stdout and "| onnxruntime | failed |" in result.stdout
    assert "onnxruntime failed on float32, cpu: RuntimeError: its process ended with status 3" in result.stderr
