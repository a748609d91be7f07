"""The models of examples/ in PyTorch: the encoders as modules with its own layers, and the files of the decoder."""

from importlib import import_module
from pathlib import Path
from typing import Any

torch: Any = import_module("torch")
nn = torch.nn
load_file = import_module("safetensors.torch").load_file


class EncoderLayer(nn.Module):  # type: ignore[misc,name-defined]
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, hidden, epsilon = config["hidden_size"], config["intermediate_size"], config["layer_norm_eps"]
        self.heads = config["num_attention_heads"]
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    def forward(self, x: Any, mask: Any) -> Any:
        parts = (part(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (self.query, self.key, self.value))
        attended = nn.functional.scaled_dot_product_attention(*parts, attn_mask=mask[:, None, None, :])
        x = self.first_norm(x + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.second_norm(x + self.down(nn.functional.gelu(self.up(x))))


class Encoder(nn.Module):  # type: ignore[misc,name-defined]
    # The parts of a weight's name in transformers, and here.
    NAMES = {
        "embeddings.LayerNorm": "norm",
        "embeddings.": "",
        "encoder.layer": "layers",
        "attention.self.": "",
        "attention.output.dense": "mix",
        "attention.output.LayerNorm": "first_norm",
        "intermediate.dense": "up",
        "output.dense": "down",
        "output.LayerNorm": "second_norm",
    }

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.word_embeddings = nn.Embedding(config["vocab_size"], width)
        self.position_embeddings = nn.Embedding(config["max_position_embeddings"], width)
        self.token_type_embeddings = nn.Embedding(2, width)
        self.norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config["num_hidden_layers"]))

    def forward(self, tokens: Any, mask: Any) -> Any:
        x = self.word_embeddings(tokens) + self.position_embeddings.weight[: tokens.shape[1]]
        x = self.norm(x + self.token_type_embeddings.weight[0])
        for layer in self.layers:
            x = layer(x, mask)
        counted = mask[:, :, None].to(x.dtype)
        return nn.functional.normalize((x * counted).sum(1) / counted.sum(1))


def encoder_name(name: str) -> str:
    for old, new in Encoder.NAMES.items():
        name = name.replace(old, new, 1)
    return name


def load_module(model: str, config: dict[str, Any], path: Path, dtype: Any, device: str) -> Any:
    stored = load_file(path)
    if model == "minilm":
        module = Encoder(config)
        weights = {encoder_name(name): weight for name, weight in stored.items()}
        module.load_state_dict({name: weights[name] for name in module.state_dict()})
    else:
        module = import_module("torchvision.models").resnet18()
        module.load_state_dict(stored)
    return module.eval().to(device, dtype, memory_format=torch.channels_last)


def module_inputs(inputs: dict[str, Any], dtype: Any, device: str) -> tuple[Any, ...]:
    tensors = {name: torch.from_numpy(values).to(device) for name, values in inputs.items()}
    return (tensors["images"].to(dtype).permute(0, 3, 1, 2),) if "images" in tensors else tuple(tensors.values())


def load_llama(path: Path, device: str) -> dict[str, Any]:
    if path.suffix == ".gguf":
        stored = import_module("gguf").GGUFReader(path).tensors
        return {tensor.name: torch.tensor(tensor.data, device=device) for tensor in stored}
    return {name: weight.to(device) for name, weight in load_file(path).items()}
