"""Embeds sentences with a BERT encoder: minilm.py MODEL.safetensors TOKENS.npy EMBEDDINGS.npy

The model is the file model.safetensors of sentence-transformers/all-MiniLM-L6-v2, beside its config.json. The tokens
are a row of numbers for each sentence, padded with zeros.
"""

import json
import math
import sys
from pathlib import Path

import tenure as tn


def gelu(x: tn.Tensor) -> tn.Tensor:
    return 0.5 * x * (1 + tn.erf(x / math.sqrt(2)))


class Encoder:
    def __init__(self, path: Path, dtype: tn.DType = tn.float32, device: str | None = None) -> None:
        config = json.loads(path.with_name("config.json").read_text())
        self.layers: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config["layer_norm_eps"]
        stored = tn.Archive(path, device=device).read()
        self.weights: dict[str, tn.Tensor] = {name: weight.astype(dtype) for name, weight in stored.items()}

    def linear(self, name: str, x: tn.Tensor) -> tn.Tensor:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def normalize(self, name: str, x: tn.Tensor) -> tn.Tensor:
        x = (x - x.mean(axis=-1, keepdims=True)) / tn.sqrt(x.var(axis=-1, keepdims=True) + self.epsilon)
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]

    def attend(self, name: str, x: tn.Tensor, mask: tn.Tensor) -> tn.Tensor:
        batch, length, _ = x.shape
        queries, keys, values = (
            self.linear(f"{name}.self.{part}", x).reshape(batch, length, self.heads, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
        shares = tn.softmax(tn.where(mask[:, None, None, :], scores, -math.inf), axis=-1)
        return self.linear(f"{name}.output.dense", (shares @ values).swapaxes(1, 2).reshape(x.shape))

    def embed(self, tokens: tn.Tensor, mask: tn.Tensor) -> tn.Tensor:
        """A vector of length 1 for each row of tokens. The mask is false at the padding."""
        x = self.weights["embeddings.word_embeddings.weight"][tokens]
        x = x + self.weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
        x = self.normalize("embeddings", x + self.weights["embeddings.token_type_embeddings.weight"][0])
        for layer in range(self.layers):
            name = f"encoder.layer.{layer}"
            x = self.normalize(f"{name}.attention.output", x + self.attend(f"{name}.attention", x, mask))
            hidden = gelu(self.linear(f"{name}.intermediate.dense", x))
            x = self.normalize(f"{name}.output", x + self.linear(f"{name}.output.dense", hidden))
        counted = mask[:, :, None].astype(x.dtype)
        means = (x * counted).sum(axis=1) / counted.sum(axis=1)
        return means / tn.linalg.vector_norm(means, axis=1, keepdims=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sentences = tn.asarray(tn.load(sys.argv[2]))
    tn.save(sys.argv[3], Encoder(Path(sys.argv[1])).embed(sentences, sentences != 0))
