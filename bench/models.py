"""Times the models of examples/ in Tenure and its peers: SmolLM2-135M's decoding, and MiniLM and ResNet-18.

Each row has a process of its own, with empty caches. The time to its first result starts after the imports, and has
the device's start, the reading of the weights, the compiles and cuDNN's tuning in it. Each result is checked against
NumPy's in float32.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import model_data
import model_references
import numpy as np
import tenure as tn
from model_process import PROMPT, TIMED_TOKENS, WARM_UP_TOKENS, Task, core_count, encoder_dtype
from timing import median_seconds

PEERS = ("torch", "torch.compile", "onnxruntime", "llama.cpp")
DECODING_PEERS = {"cpu": ("torch", "llama.cpp"), "cuda": ("torch",)}
BATCH_PEERS = {"cpu": ("onnxruntime",), "cuda": ("torch", "torch.compile")}
# What each library is given, where that is not every file.
FORMATS = {"torch": ("bfloat16", "F16"), "llama.cpp": ("F16", "Q8_0")}
CACHES = ("TENURE_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
TOLERANCES = {"float32": 1e-4, "float16": 2e-2}
# Rounding may change a close choice of a token. A token at random falls short by about 4.
SHORTFALL_TOLERANCE = 0.5
CHECKED_ROWS = 16
TIMEOUT_SECONDS = 300

Cells = list[str]


def run(command: list[str], **options: Any) -> str:
    process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options)
    if process.returncode != 0:
        raise RuntimeError(f"its process ended with status {process.returncode}: {process.stderr[-1000:].strip()}")
    return str(process.stdout)


def answer_of(task: Task) -> dict[str, Any]:
    # The process runs in another folder.
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    with tempfile.TemporaryDirectory() as folder:
        caches = {name: tempfile.mkdtemp(dir=folder) for name in CACHES}
        command = [
            sys.executable,
            str(Path(__file__).resolve().with_name("model_process.py")),
            json.dumps(asdict(task)),
        ]
        run(command, cwd=folder, env={**os.environ, **caches, "PYTHONPATH": os.pathsep.join(paths)})
        with np.load(Path(folder, "answer.npz")) as answer:
            return dict(answer)


def checked(error: float, tolerance: float) -> str:
    if not error <= tolerance:
        raise ValueError(f"wrong result, off by {error:.2g}")
    return f"{error:.1g}"


class Table:
    def __init__(self, *columns: str) -> None:
        self.width = len(columns)
        self.has_tenure_failed = False
        print(f"\n| {' | '.join(columns)} |\n{'|---' * self.width}|", flush=True)

    def add(self, case: str, device: str, library: str, measure: Callable[[], Cells]) -> None:
        try:
            cells = [case, device, library, *measure()]
        except Exception as error:
            print(f"{library} failed on {case}, {device}: {type(error).__name__}: {error}", file=sys.stderr)
            self.has_tenure_failed |= library == "tenure"
            cells = [case, device, library, "failed"]
        print(f"| {' | '.join(cells + [''] * (self.width - len(cells)))} |", flush=True)


def libraries_of(device: str, candidates: dict[str, Any], peers: list[str]) -> list[str]:
    return ["tenure", *(peer for peer in candidates.get(tn.Device(device).kind, ()) if peer in peers)]


@cache
def read_bandwidth() -> float:
    """The bytes that the host reads each second, in Tenure or in NumPy on all cores, whichever is faster."""
    x = tn.arange(2**28, dtype=tn.int32, device="cpu")
    tn.eval(x)
    in_tenure = median_seconds(lambda: int(x.max()), lambda: None)
    parts = np.array_split(np.from_dlpack(x), core_count())
    with ThreadPoolExecutor(len(parts)) as threads:
        return x.nbytes / min(in_tenure, median_seconds(lambda: list(threads.map(np.max, parts)), lambda: None))


def memory_floor(path: Path) -> Cells:
    """SmolLM2's embeddings are the output's weights too, so each token reads the whole file."""
    return [f"{read_bandwidth() / path.stat().st_size:.1f}"]


def time_llama_cpp(path: Path) -> Cells:
    """Its benchmark takes tokens at random, so there is no result to check."""
    options = f"-p 0 -d {WARM_UP_TOKENS} -n {TIMED_TOKENS} -r 1 -ngl 0 -t {core_count()} -o json"
    (report,) = json.loads(run(["llama-bench", "-m", str(path), *options.split()]))
    return [f"{report['avg_ts']:.1f}"]


def time_decoding(path: Path, scratch: Path, devices: list[str], peers: list[str]) -> Table:
    config, weights = model_data.read_config(path), model_data.read_weights(path)
    files = {"bfloat16": path}
    for kind in ("F16", "Q8_0"):
        files[kind] = model_data.write_gguf(scratch / f"{kind}.gguf", config, weights, kind)

    @cache
    def shortfall(tokens: tuple[int, ...]) -> float:
        """The most by which a chosen token's logit is below the largest, in the logits' standard deviations."""
        logits = model_references.llama_logits(config, weights, [*PROMPT, *tokens[:-1]])[-len(tokens) :]
        return float(np.max((logits.max(axis=1) - logits[np.arange(len(tokens)), tokens]) / logits.std(axis=1)))

    def measure(library: str, device: str, file: Path) -> Cells:
        if library == "llama.cpp":
            return time_llama_cpp(file)
        answer = answer_of(Task(library, device, "llama", str(file)))
        error = checked(shortfall(tuple(answer["result"].tolist())), SHORTFALL_TOLERANCE)
        return [f"{1 / answer['seconds']:.1f}", f"{answer['first']:.2f}", error, str(len(answer["result"]))]

    table = Table("decoding", "device", "library", "tokens a second", "first token, s", "logits' shortfall", "tokens")
    for device in devices:
        for kind, file in files.items():
            case = f"{file.suffix[1:]} {kind}"
            for library in libraries_of(device, DECODING_PEERS, peers):
                if kind in FORMATS.get(library, files):
                    table.add(case, device, library, partial(measure, library, device, file))
            if tn.Device(device).kind == "cpu":
                table.add(case, device, "memory floor", partial(memory_floor, file))
    return table


def reference_rows(model: str, path: Path, inputs: model_data.Arrays, rows: list[int]) -> Any:
    config, weights = model_data.read_config(path), model_data.read_weights(path)
    if model == "resnet":
        return np.stack([model_references.image_logits(weights, inputs["images"][row]) for row in rows])
    sentences = [inputs["tokens"][row][inputs["mask"][row]] for row in rows]
    return np.stack([model_references.sentence_embedding(config, weights, tokens) for tokens in sentences])


def time_batch(model: str, path: Path, scratch: Path, devices: list[str], peers: list[str], batch: int) -> Table:
    config, inputs_file = model_data.read_config(path), scratch / f"{model}.npz"
    inputs = model_data.random_sentences(config, batch) if model == "minilm" else model_data.random_images(batch)
    np.savez(inputs_file, allow_pickle=False, **inputs)
    rows = np.linspace(0, batch - 1, min(batch, CHECKED_ROWS)).round().astype(int).tolist()
    expected = reference_rows(model, path, inputs, rows)

    def measure(library: str, device: str) -> Cells:
        answer = answer_of(Task(library, device, model, str(path), str(inputs_file)))
        errors = np.linalg.norm(answer["result"][rows] - expected, axis=1) / np.linalg.norm(expected, axis=1)
        error = checked(errors.max(), TOLERANCES[encoder_dtype(device)])
        return [f"{answer['seconds'] * 1e3:.4g}", f"{answer['first']:.2f}", error]

    title = f"MiniLM, {batch} x 128" if model == "minilm" else f"ResNet-18, {batch} x 224 x 224"
    table = Table(title, "device", "library", "ms", "first result, s", "relative error")
    for device in devices:
        for library in libraries_of(device, BATCH_PEERS, peers):
            table.add(encoder_dtype(device), device, library, partial(measure, library, device))
    return table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="Tenure's; the peers run on cpu and cuda")
    parser.add_argument("--only", default=",".join(model_data.FOLDERS), help="some of %(default)s")
    parser.add_argument("--peers", nargs="+", choices=(*PEERS, "none"), help="by default all")
    parser.add_argument("--batch", type=int, default=16, help="the number of sentences or images")
    folders = ", ".join(model_data.FOLDERS.values())
    parser.add_argument("--weights", type=Path, help=f"a folder with {folders} in it; by default they are random")
    arguments = parser.parse_args()
    if not set(arguments.only.split(",")) <= set(model_data.FOLDERS):
        parser.error(f"--only takes some of {','.join(model_data.FOLDERS)}")
    if arguments.batch < 1:
        parser.error("--batch must be at least 1")
    if arguments.peers is None:
        arguments.peers = [peer for peer in PEERS if peer != "llama.cpp" or shutil.which("llama-bench")]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    tables = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for model in arguments.only.split(","):
            if arguments.weights:
                path = arguments.weights.resolve() / model_data.FOLDERS[model] / "model.safetensors"
            else:
                path = model_data.write_model(model, model_data.CONFIGS[model], scratch)
            if model == "llama":
                tables.append(time_decoding(path, scratch, arguments.devices, arguments.peers))
            else:
                tables.append(time_batch(model, path, scratch, arguments.devices, arguments.peers, arguments.batch))
    sys.exit(any(table.has_tenure_failed for table in tables))


if __name__ == "__main__":
    main()
