"""The models of examples/ in NumPy, in the dtype of their weights. They share no code with the examples."""

import math
from typing import Any

import numpy as np

Array = Any
Weights = dict[str, Array]


def attention(queries: Array, keys: Array, values: Array, is_visible: Array) -> Array:
    """Each is by position, head and element."""
    scores = queries.swapaxes(0, 1) @ keys.transpose(1, 2, 0) / math.sqrt(keys.shape[2])
    scores = np.where(is_visible, scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=2, keepdims=True))
    shares /= shares.sum(axis=2, keepdims=True)
    return (shares @ values.swapaxes(0, 1)).swapaxes(0, 1).reshape(len(queries), -1)


def llama_logits(config: dict[str, Any], weights: Weights, tokens: list[int]) -> Array:
    """A row for what follows each token, from one pass over all of them."""
    x = weights["model.embed_tokens.weight"][tokens]
    count, heads = len(tokens), config["num_attention_heads"]
    half = config["hidden_size"] // heads // 2
    angles = np.outer(np.arange(count), float(config["rope_theta"]) ** (-np.arange(half) / half))
    turns = np.exp(1j * angles)[:, None].astype(np.result_type(x, np.complex64))

    def normalize(name: str, x: Array) -> Array:
        return weights[f"{name}.weight"] * x / np.sqrt((x * x).mean(axis=1, keepdims=True) + config["rms_norm_eps"])

    def project(name: str, x: Array) -> Array:
        y = (x @ weights[f"{name}.weight"].T).reshape(count, -1, 2 * half)
        return y.repeat(heads // y.shape[1], axis=1)

    def rotate(x: Array) -> Array:
        return ((x[..., :half] + 1j * x[..., half:]) * turns).view(x.dtype)

    for layer in range(config["num_hidden_layers"]):
        name = f"model.layers.{layer}"
        y = normalize(f"{name}.input_layernorm", x)
        queries, keys, values = (project(f"{name}.self_attn.{part}_proj", y) for part in "qkv")
        attended = attention(rotate(queries), rotate(keys), values, np.tri(count, dtype=bool))
        x = x + attended @ weights[f"{name}.self_attn.o_proj.weight"].T
        y = normalize(f"{name}.post_attention_layernorm", x)
        gate, up = (y @ weights[f"{name}.mlp.{part}_proj.weight"].T for part in ("gate", "up"))
        x = x + (up * gate * (1 + np.tanh(gate / 2)) / 2) @ weights[f"{name}.mlp.down_proj.weight"].T
    head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return normalize("model.norm", x) @ weights[f"{head}.weight"].T


def sentence_embedding(config: dict[str, Any], weights: Weights, tokens: Array) -> Array:
    """Of one sentence, with no padding."""

    def linear(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(name: str, x: Array) -> Array:
        d = x - x.mean(axis=1, keepdims=True)
        d /= np.sqrt((d * d).mean(axis=1, keepdims=True) + config["layer_norm_eps"])
        return d * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def gelu(x: Array) -> Array:
        return x * np.fromiter(map(math.erfc, (-x / math.sqrt(2)).ravel().tolist()), x.dtype).reshape(x.shape) / 2

    rows = {"word": tokens, "position": np.arange(len(tokens)), "token_type": 0}
    x = normalize("embeddings", sum(weights[f"embeddings.{kind}_embeddings.weight"][rows[kind]] for kind in rows))
    for layer in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{layer}"
        queries, keys, values = (
            linear(f"{name}.attention.self.{part}", x).reshape(len(x), config["num_attention_heads"], -1)
            for part in ("query", "key", "value")
        )
        attended = linear(f"{name}.attention.output.dense", attention(queries, keys, values, True))
        x = normalize(f"{name}.attention.output", x + attended)
        hidden = gelu(linear(f"{name}.intermediate.dense", x))
        x = normalize(f"{name}.output", x + linear(f"{name}.output.dense", hidden))
    return x.sum(axis=0) / np.linalg.norm(x.sum(axis=0))


def image_logits(weights: Weights, image: Array) -> Array:
    """Of one image, with the channels last."""

    def shifts(x: Array, size: int, stride: int, fill: float) -> list[Array]:
        padded = np.pad(x, [(size // 2, size // 2)] * 2 + [(0, 0)], constant_values=fill)
        return [padded[i : i + x.shape[0] : stride, j : j + x.shape[1] : stride] for i, j in np.ndindex(size, size)]

    def convolve(name: str, norm: str, x: Array, stride: int) -> Array:
        filters = weights[f"{name}.weight"]
        patches = np.stack(shifts(x, filters.shape[2], stride, 0), axis=3)
        y = np.tensordot(patches, filters.reshape(*filters.shape[:2], -1), ((2, 3), (1, 2)))
        y = (y - weights[f"{norm}.running_mean"]) / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return y * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]

    x = np.max(shifts(convolve("conv1", "bn1", image, 2).clip(0), 3, 2, -np.inf), axis=0)
    for name in (f"layer{layer}.{block}" for layer in range(1, 5) for block in range(2)):
        halves = f"{name}.downsample.0.weight" in weights
        y = convolve(f"{name}.conv1", f"{name}.bn1", x, 2 if halves else 1).clip(0)
        shortcut = convolve(f"{name}.downsample.0", f"{name}.downsample.1", x, 2) if halves else x
        x = (shortcut + convolve(f"{name}.conv2", f"{name}.bn2", y, 1)).clip(0)
    return weights["fc.weight"] @ x.mean(axis=(0, 1)) + weights["fc.bias"]
