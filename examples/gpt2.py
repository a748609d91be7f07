"""Continues a text with GPT-2's likeliest tokens: gpt2.py MODEL.safetensors COUNT TOKEN...

The model is the file model.safetensors of openai-community/gpt2, or one of its larger siblings. Tokens are numbers.
"""

import math
import sys
from collections.abc import Iterator

import tenure as tn

HEAD_WIDTH = 64


def gelu(x: tn.Tensor) -> tn.Tensor:
    return 0.5 * x * (1 + tn.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


class Decoder:
    """Takes one token at a time, and keeps the keys and values of those before it."""

    def __init__(self, weights: dict[str, tn.Tensor], length: int) -> None:
        self.weights = weights
        positions = weights["wpe.weight"]
        places, width = positions.shape
        if length > places:
            raise ValueError(f"the model takes {places} tokens at most, not {length}")
        layers = sum(name.endswith(".ln_1.weight") for name in weights)
        shape = (width // HEAD_WIDTH, length, HEAD_WIDTH)
        blank = tn.zeros(shape, dtype=positions.dtype, device=positions.device)
        self.cache = [(blank.copy(), blank.copy()) for _ in range(layers)]
        self.place = 0

    def linear(self, name: str, x: tn.Tensor) -> tn.Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def normalize(self, name: str, x: tn.Tensor) -> tn.Tensor:
        d = x - tn.mean(x)
        return d * tn.rsqrt(tn.mean(d * d) + 1e-5) * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attend(self, layer: int, x: tn.Tensor) -> tn.Tensor:
        keys, values = self.cache[layer]
        query, key, value = self.linear(f"h.{layer}.attn.c_attn", x).reshape(3, -1, HEAD_WIDTH)
        keys[:, self.place], values[:, self.place] = key, value
        known = self.place + 1
        shares = tn.softmax(tn.vecdot(keys[:, :known], query[:, None]) / math.sqrt(HEAD_WIDTH), axis=1)
        return self.linear(f"h.{layer}.attn.c_proj", (shares[:, None] @ values[:, :known]).reshape(-1))

    def take(self, token: int) -> tn.Tensor:
        """The next token, which is computed only if it is read."""
        x = self.weights["wte.weight"][token] + self.weights["wpe.weight"][self.place]
        for layer in range(len(self.cache)):
            x = x + self.attend(layer, self.normalize(f"h.{layer}.ln_1", x))
            hidden = gelu(self.linear(f"h.{layer}.mlp.c_fc", self.normalize(f"h.{layer}.ln_2", x)))
            x = x + self.linear(f"h.{layer}.mlp.c_proj", hidden)
        self.place += 1
        return tn.argmax(self.weights["wte.weight"] @ self.normalize("ln_f", x))


def generate(model: str, prompt: list[int], count: int) -> Iterator[int]:
    decoder = Decoder(tn.Archive(model).read(), len(prompt) + count - 1)
    *earlier, token = prompt
    for each in earlier:
        decoder.take(each)
    for _ in range(count):
        token = int(decoder.take(token))
        yield token


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    print(*generate(sys.argv[1], list(map(int, sys.argv[3:])), int(sys.argv[2])))
