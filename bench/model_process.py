"""Times one model in one library, and saves the times and the result as answer.npz. models.py starts it."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import tenure as tn
from model_data import read_config
from timing import median_seconds

sys.path.append(str(Path(__file__).parents[1] / "examples"))

PROMPT = [504]
WARM_UP_TOKENS = 24
TIMED_TOKENS = 64
FEWEST_TOKENS = 4
DECODING_SECONDS = 10

Answer = dict[str, Any]


@dataclass(frozen=True)
class Task:
    library: str
    device: str
    model: str
    weights: str
    # An encoder's, as a .npz file.
    inputs: str = ""


def core_count() -> int:
    """Those that the affinity and the cgroup's quota allow."""
    cores, limit = len(os.sched_getaffinity(0)), Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return cores if quota == "max" else max(1, min(cores, int(quota) // int(period)))


def encoder_dtype(device: str) -> str:
    return "float32" if tn.Device(device).kind == "cpu" else "float16"


def import_peers() -> Any:
    peers = import_module("model_peers")
    peers.torch.set_grad_enabled(False)
    peers.torch.set_num_threads(core_count())
    peers.torch.backends.cudnn.benchmark = True
    return peers


def time_tokens(began: float, tokens: Iterator[int]) -> Answer:
    """A slow decoder is stopped early. The same share of its tokens is then the warm-up."""
    chosen, times = [], []
    for token in tokens:
        chosen.append(token)
        times.append(time.perf_counter())
        if len(times) >= FEWEST_TOKENS and times[-1] - times[0] > DECODING_SECONDS:
            break
    timed = len(times) * TIMED_TOKENS // (WARM_UP_TOKENS + TIMED_TOKENS)
    return {"first": times[0] - began, "seconds": (times[-1] - times[-1 - timed]) / timed, "result": chosen}


def decode_in_tenure(task: Task) -> Answer:
    llama = import_module("llama")
    began = time.perf_counter()
    return time_tokens(began, llama.generate(Path(task.weights), PROMPT, WARM_UP_TOKENS + TIMED_TOKENS, task.device))


def decode_in_torch(task: Task) -> Answer:
    """PyTorch has no product of two dtypes, so its activations have that of the weights."""
    llama, peers, path = import_module("llama"), import_peers(), Path(task.weights)
    is_gguf, count = path.suffix == ".gguf", WARM_UP_TOKENS + TIMED_TOKENS
    settings = llama.settings_of_gguf(tn.Archive(path)) if is_gguf else llama.settings_of_config(read_config(path))
    if is_gguf:
        import_module("gguf")
    began = time.perf_counter()
    weights = {llama.gguf_name(name): weight for name, weight in peers.load_llama(path, task.device).items()}
    decoder = llama.Decoder(peers.torch, settings, weights, len(PROMPT) + count - 1, weights["token_embd.weight"].dtype)
    with peers.torch.inference_mode():
        return time_tokens(began, decoder.generate(PROMPT, count))


def time_batches(began: float, start: Callable[[], Any], wait: Callable[[], Any], read: Callable[[Any], Any]) -> Answer:
    read(start())
    first = time.perf_counter() - began
    return {"first": first, "seconds": median_seconds(start, wait), "result": read(start())}


def encode_in_tenure(task: Task) -> Answer:
    example, dtype = import_module(task.model), getattr(tn, encoder_dtype(task.device))
    arrays, arguments = dict(np.load(task.inputs)), (Path(task.weights), dtype, task.device)
    began = time.perf_counter()
    run = example.Encoder(*arguments).embed if task.model == "minilm" else example.Classifier(*arguments).classify
    inputs = [tn.asarray(x, dtype=dtype if x.dtype.kind == "f" else None, device=task.device) for x in arrays.values()]

    def start() -> Any:
        result = run(*inputs)
        tn.eval(result)
        return result

    return time_batches(began, start, lambda: tn.synchronize(task.device), np.asarray)


def torch_module(task: Task) -> tuple[Any, tuple[Any, ...]]:
    """With its inputs."""
    peers, path = import_peers(), Path(task.weights)
    dtype = getattr(peers.torch, encoder_dtype(task.device))
    module = peers.load_module(task.model, read_config(path), path, dtype, task.device)
    return module, peers.module_inputs(dict(np.load(task.inputs)), dtype, task.device)


def encode_in_torch(task: Task) -> Answer:
    torch = import_peers().torch
    if task.model == "resnet":
        import_module("torchvision.models")
    began = time.perf_counter()
    module, inputs = torch_module(task)
    if task.library == "torch.compile":
        module = torch.compile(module, dynamic=False)

    def wait() -> None:
        if tn.Device(task.device).kind == "cuda":
            torch.cuda.synchronize(task.device)

    return time_batches(began, lambda: module(*inputs), wait, lambda result: result.cpu().numpy())


def encode_in_onnxruntime(task: Task) -> Answer:
    """The export from PyTorch is not timed."""
    runtime = import_module("onnxruntime")
    module, inputs = torch_module(task)
    names = [f"input{index}" for index in range(len(inputs))]
    import_peers().torch.onnx.export(module, inputs, "model.onnx", input_names=names, opset_version=20, dynamo=False)
    feed = {name: x.contiguous().numpy() for name, x in zip(names, inputs, strict=True)}
    options = runtime.SessionOptions()
    options.intra_op_num_threads = core_count()
    began = time.perf_counter()
    session = runtime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
    return time_batches(began, lambda: session.run(None, feed)[0], lambda: None, np.asarray)


def answer(task: Task) -> Answer:
    if task.model == "llama":
        return decode_in_tenure(task) if task.library == "tenure" else decode_in_torch(task)
    return {"tenure": encode_in_tenure, "onnxruntime": encode_in_onnxruntime}.get(task.library, encode_in_torch)(task)


if __name__ == "__main__":
    np.savez("answer.npz", **answer(Task(**json.loads(sys.argv[1]))))
