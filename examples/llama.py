"""Continues a text with a Llama model's likeliest tokens: llama.py MODEL COUNT TOKEN...

The model is a .safetensors file beside its config.json, such as that of HuggingFaceTB/SmolLM2-135M, or a .gguf file.
Tokens are numbers.
"""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tenure as tn

Array = Any

# The parts of a weight's name in transformers, and in GGUF.
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.layers": "blk",
    "model.norm": "output_norm",
    "lm_head": "output",
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


@dataclass(frozen=True)
class Settings:
    layers: int
    heads: int
    key_heads: int
    epsilon: float
    rotary_base: float
    # GGUF permutes the rows of the queries' and keys' weights, so that two elements that rotate together are adjacent.
    pairs_are_adjacent: bool


def gguf_name(name: str) -> str:
    for old, new in GGUF_NAMES.items():
        name = name.replace(old, new)
    return name


def settings_of_config(config: dict[str, Any]) -> Settings:
    rotary = config.get("rope_parameters") or config
    if config["model_type"] != "llama" or config.get("rope_scaling") or rotary.get("rope_type", "default") != "default":
        raise ValueError("the model must be a Llama with unscaled rotary positions")
    return Settings(
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        key_heads=config.get("num_key_value_heads", config["num_attention_heads"]),
        epsilon=config["rms_norm_eps"],
        rotary_base=rotary.get("rope_theta", 10_000),
        pairs_are_adjacent=False,
    )


def settings_of_gguf(archive: tn.Archive) -> Settings:
    keys = archive.attributes
    is_scaled = "rope_freqs.weight" in archive or keys.get("llama.rope.scaling.type", "none") != "none"
    if keys["general.architecture"] != "llama" or is_scaled:
        raise ValueError("the model must be a Llama with unscaled rotary positions")
    return Settings(
        layers=keys["llama.block_count"],
        heads=keys["llama.attention.head_count"],
        key_heads=keys.get("llama.attention.head_count_kv", keys["llama.attention.head_count"]),
        epsilon=keys["llama.attention.layer_norm_rms_epsilon"],
        rotary_base=keys.get("llama.rope.freq_base", 10_000),
        pairs_are_adjacent=True,
    )


def load(path: Path, device: str | None = None) -> tuple[Settings, dict[str, Array]]:
    """The weights are as they are stored, under GGUF's names."""
    archive = tn.Archive(path, device=device)
    if any(name.endswith(".bias") for name in archive):
        raise ValueError("the model must have no biases")
    if path.suffix == ".gguf":
        return settings_of_gguf(archive), archive.read()
    settings = settings_of_config(json.loads(path.with_name("config.json").read_text()))
    return settings, {gguf_name(name): weight for name, weight in archive.read().items()}


class Decoder:
    """Takes one token at a time, and keeps the keys and values of those before it.

    `xp` is the weights' library: Tenure, NumPy or PyTorch. `dtype` is that of the activations, by default `float32`.
    """

    def __init__(self, xp: Any, settings: Settings, weights: dict[str, Array], length: int, dtype: Any = None) -> None:
        self.xp, self.settings, self.weights = xp, settings, weights
        self.dtype = xp.float32 if dtype is None else dtype
        self.embeddings = weights["token_embd.weight"]
        self.head_width = weights["blk.0.attn_q.weight"].shape[0] // settings.heads
        device = self.embeddings.device
        exponents = xp.arange(0, self.head_width, 2, dtype=xp.float32, device=device) / self.head_width
        angles = xp.arange(length, dtype=xp.float32, device=device)[:, None] / settings.rotary_base**exponents
        self.cos, self.sin = xp.asarray(xp.cos(angles), dtype=self.dtype), xp.asarray(xp.sin(angles), dtype=self.dtype)
        shape = (settings.key_heads, length, self.head_width)
        self.keys = [xp.zeros(shape, dtype=self.dtype, device=device) for _ in range(settings.layers)]
        self.values = [xp.zeros(shape, dtype=self.dtype, device=device) for _ in range(settings.layers)]
        self.place = 0

    def linear(self, name: str, x: Array) -> Array:
        return x @ self.weights[f"{name}.weight"].T

    def normalize(self, name: str, x: Array) -> Array:
        xp = self.xp
        # The squares would overflow float16.
        x = xp.asarray(x, dtype=xp.float32)
        x = x / xp.sqrt(xp.mean(x * x) + self.settings.epsilon)
        return xp.asarray(x * self.weights[f"{name}.weight"], dtype=self.dtype)

    def rotate(self, x: Array) -> Array:
        """Queries and keys come out in the same order, which is all that their product needs."""
        half = self.head_width // 2
        a, b = (x[..., 0::2], x[..., 1::2]) if self.settings.pairs_are_adjacent else (x[..., :half], x[..., half:])
        cos, sin = self.cos[self.place], self.sin[self.place]
        return self.xp.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)

    def attend(self, layer: int, x: Array) -> Array:
        xp, keys, values = self.xp, self.keys[layer], self.values[layer]
        groups, width = self.settings.key_heads, self.head_width
        queries = self.rotate(self.linear(f"blk.{layer}.attn_q", x).reshape(groups, -1, width))
        keys[:, self.place] = self.rotate(self.linear(f"blk.{layer}.attn_k", x).reshape(groups, width))
        values[:, self.place] = self.linear(f"blk.{layer}.attn_v", x).reshape(groups, width)
        known = self.place + 1
        scores = queries @ keys[:, :known].mT / math.sqrt(width)
        shares = xp.exp(scores - xp.amax(scores, axis=-1, keepdims=True))
        shares = shares / xp.sum(shares, axis=-1, keepdims=True)
        return self.linear(f"blk.{layer}.attn_output", (shares @ values[:, :known]).reshape(-1))

    def feed_forward(self, layer: int, x: Array) -> Array:
        gate, up = self.linear(f"blk.{layer}.ffn_gate", x), self.linear(f"blk.{layer}.ffn_up", x)
        return self.linear(f"blk.{layer}.ffn_down", gate / (1 + self.xp.exp(-gate)) * up)

    def take(self, token: int) -> Array:
        """The logits of the next token."""
        x = self.xp.asarray(self.embeddings[token], dtype=self.dtype)
        for layer in range(self.settings.layers):
            x = x + self.attend(layer, self.normalize(f"blk.{layer}.attn_norm", x))
            x = x + self.feed_forward(layer, self.normalize(f"blk.{layer}.ffn_norm", x))
        self.place += 1
        head = "output" if "output.weight" in self.weights else "token_embd"
        return self.linear(head, self.normalize("output_norm", x))

    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        *earlier, token = prompt
        for each in earlier:
            self.take(each)
        for _ in range(count):
            token = int(self.xp.argmax(self.take(token)))
            yield token


def generate(path: Path, prompt: list[int], count: int, device: str | None = None) -> Iterator[int]:
    return Decoder(tn, *load(path, device), len(prompt) + count - 1).generate(prompt, count)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    print(*generate(Path(sys.argv[1]), list(map(int, sys.argv[3:])), int(sys.argv[2])))
