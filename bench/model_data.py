"""Files of the models in examples/, with seeded random weights, and inputs for them."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import tenure as tn
from numpy.typing import NDArray

Config = dict[str, Any]
Shapes = dict[str, tuple[int, ...]]
Arrays = dict[str, NDArray[Any]]

FOLDERS = {"llama": "SmolLM2-135M-Instruct", "minilm": "all-MiniLM-L6-v2", "resnet": "resnet18.a1_in1k"}
CONFIGS: dict[str, Config] = {
    "llama": {
        "model_type": "llama",
        "hidden_size": 576,
        "intermediate_size": 1536,
        "max_position_embeddings": 8192,
        "num_attention_heads": 9,
        "num_hidden_layers": 30,
        "num_key_value_heads": 3,
        "rms_norm_eps": 1e-5,
        "rope_theta": 100_000,
        "tie_word_embeddings": True,
        "vocab_size": 49152,
    },
    "minilm": {
        "hidden_size": 384,
        "intermediate_size": 1536,
        "layer_norm_eps": 1e-12,
        "max_position_embeddings": 512,
        "num_attention_heads": 12,
        "num_hidden_layers": 6,
        "vocab_size": 30522,
    },
    "resnet": {"num_classes": 1000, "num_features": 512},
}


def llama_shapes(config: Config) -> Shapes:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    keys = width // config["num_attention_heads"] * config["num_key_value_heads"]
    parts: Shapes = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    shapes: Shapes = {"model.embed_tokens.weight": (config["vocab_size"], width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    for layer in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{layer}.{part}.weight": shape for part, shape in parts.items()}
    return shapes


def with_bias(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def minilm_shapes(config: Config) -> Shapes:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    shapes = with_bias("embeddings.LayerNorm", width)
    for kind, rows in {"word": config["vocab_size"], "position": config["max_position_embeddings"]}.items():
        shapes[f"embeddings.{kind}_embeddings.weight"] = (rows, width)
    shapes["embeddings.token_type_embeddings.weight"] = (2, width)
    for layer in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{layer}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes |= with_bias(f"{name}.attention.{part}", width, width)
        shapes |= with_bias(f"{name}.attention.output.LayerNorm", width)
        shapes |= with_bias(f"{name}.intermediate.dense", hidden, width)
        shapes |= with_bias(f"{name}.output.dense", width, hidden)
        shapes |= with_bias(f"{name}.output.LayerNorm", width)
    return shapes


def resnet_shapes(config: Config) -> Shapes:
    shapes = with_bias("fc", config["num_classes"], config["num_features"])

    def add(convolution: str, norm: str, outputs: int, inputs: int, size: int) -> None:
        shapes[f"{convolution}.weight"] = (outputs, inputs, size, size)
        shapes.update({f"{norm}.{part}": (outputs,) for part in ("weight", "bias", "running_mean", "running_var")})

    inputs = config["num_features"] // 8
    add("conv1", "bn1", inputs, 3, 7)
    for layer in range(1, 5):
        width = config["num_features"] >> (4 - layer)
        for name in (f"layer{layer}.0", f"layer{layer}.1"):
            add(f"{name}.conv1", f"{name}.bn1", width, inputs, 3)
            add(f"{name}.conv2", f"{name}.bn2", width, width, 3)
            if inputs != width:
                add(f"{name}.downsample.0", f"{name}.downsample.1", width, inputs, 1)
            inputs = width
    return shapes


def random_weight(generator: np.random.Generator, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """A matrix keeps the variance of what it multiplies, and a scale is near 1."""
    values: NDArray[Any] = generator.random(shape, dtype=np.float32) - 0.5
    if len(shape) > 1:
        values *= math.sqrt(12 / math.prod(shape[1:]))
    elif name.endswith(("weight", "running_var")):
        values += 1
    else:
        values /= 4
    return values


def write_model(model: str, config: Config, folder: Path) -> Path:
    """Gives the path of the weights, which have the dtype and the names of the published model."""
    shapes = {"llama": llama_shapes, "minilm": minilm_shapes, "resnet": resnet_shapes}[model](config)
    dtype = tn.bfloat16 if model == "llama" else tn.float32
    generator = np.random.default_rng(0)
    path = folder / FOLDERS[model] / "model.safetensors"
    path.parent.mkdir()
    path.with_name("config.json").write_text(json.dumps(config))
    weights = {name: random_weight(generator, name, shape) for name, shape in shapes.items()}
    tn.save(path, {name: tn.asarray(values, dtype=dtype, device="cpu") for name, values in weights.items()})
    return path


def read_config(path: Path) -> Config:
    return dict(json.loads(path.with_name("config.json").read_text()))


def read_weights(path: Path) -> Arrays:
    """In `float32`."""
    return {name: np.asarray(x.astype(tn.float32)) for name, x in tn.Archive(path, device="cpu").read().items()}


def write_gguf(path: Path, config: Config, weights: Arrays, kind: str) -> Path:
    """A Llama as llama.cpp takes it, but with no tokenizer. The matrices are of `kind`, such as F16 or Q8_0."""
    gguf = import_module("gguf")
    head_width = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_width)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")

    def encode(name: str) -> tuple[NDArray[Any], Any]:
        values = weights[name]
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            values = values.reshape(-1, 2, head_width // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        stored_as = gguf.GGMLQuantizationType[kind if values.ndim == 2 else "F32"]
        return gguf.quantize(values, stored_as), stored_as

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with ThreadPoolExecutor(4) as threads:
        for name, (data, stored_as) in zip(weights, threads.map(encode, weights), strict=True):
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), data, raw_dtype=stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def random_sentences(config: Config, batch: int, length: int = 128) -> Arrays:
    """The first fills its row, and the others at least half of theirs."""
    generator = np.random.default_rng(1)
    lengths = np.append(length, generator.integers(length // 2, length, batch - 1))
    mask = np.arange(length) < lengths[:, None]
    return {"tokens": generator.integers(1, config["vocab_size"], (batch, length)) * mask, "mask": mask}


def random_images(batch: int, height: int = 224, width: int = 224) -> Arrays:
    """With the channels last. Each has a tint of its own, so that their results differ."""
    generator = np.random.default_rng(2)
    tints = generator.standard_normal((batch, 1, 1, 3), dtype=np.float32)
    return {"images": generator.standard_normal((batch, height, width, 3), dtype=np.float32) + tints}
