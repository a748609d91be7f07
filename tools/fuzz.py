"""Builds the parsers' libFuzzer targets with clang, under ASan and UBSan, and runs each from valid inputs."""

import argparse
import io
import json
import struct
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import gguf
import numcodecs
import numpy as np
import safetensors.numpy
import zarr
import zarr.codecs

ROOT = Path(__file__).parent.parent
# The targets for archives take their files from the parts between these.
NEXT = b"<next>"
ARRAYS: dict[str, Any] = {
    "a": np.arange(6, dtype="f4").reshape(2, 3),
    "b/é": np.array(True),
    "c": np.ones((0, 2), "i2"),
}

RECORD = [("a", "i1"), (("title", "b"), ">f4", (2,)), ("c", [("d", "S2")])]


def npy_seeds() -> list[bytes]:
    seeds = []
    for array in [
        *ARRAYS.values(),
        np.ones((2, 2), ">c8", order="F"),
        np.zeros((2, 1), RECORD),
        np.array(["a"], "U2"),
        np.zeros(1, "M8[s]"),
    ]:
        for version in (1, 2, 3):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (version, 0))
            seeds.append(file.getvalue())
    return seeds


def npz_seeds() -> list[bytes]:
    seeds = []
    for save in (np.savez, np.savez_compressed):
        for zip64_limit in (0, 2**31):
            file = io.BytesIO()
            with mock.patch.object(zipfile, "ZIP64_LIMIT", zip64_limit):
                save(file, **ARRAYS)
            seeds.append(file.getvalue())
    return seeds


def safetensors_seeds() -> list[bytes]:
    return [safetensors.numpy.save(ARRAYS, metadata) for metadata in (None, {"format": "pt"})]


def shard_index_seeds() -> list[bytes]:
    return [json.dumps({"metadata": {"total_size": 0}, "weight_map": {"a": "s", "b": "s", "c": "t/u"}}).encode()]


def gguf_seeds() -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        writer = gguf.GGUFWriter(Path(folder) / "seed", "llama")
        writer.add_custom_alignment(8)
        writer.add_float32("f", 0.5)
        writer.add_array("lists", [["a"], ["b", "c"]])
        writer.add_tensor("a", ARRAYS["a"])
        writer.add_tensor("q", np.zeros((2, 18), np.uint8), raw_dtype=gguf.GGMLQuantizationType.Q4_0)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return [(Path(folder) / "seed").read_bytes()]


def pytorch_seeds() -> list[bytes]:
    checkpoints = filter(zipfile.is_zipfile, (ROOT / "tests/python/torch_checkpoints").glob("*.pt"))
    return [zipfile.ZipFile(path).read(f"{path.stem}/data.pkl") + NEXT + bytes(96) for path in checkpoints]


def zarr_seeds() -> list[bytes]:
    attributes = {"_ARRAY_DIMENSIONS": ["y", "x"], "scale_factor": 0.5, "_FillValue": "AAAAAAAA+H8="}
    layouts: list[dict[str, Any]] = [
        {"zarr_format": 2, "order": "F", "filters": [numcodecs.Delta("<i2")], "compressors": numcodecs.LZ4()},
        {"zarr_format": 2, "dtype": "U1", "fill_value": ""},
        {"dtype": "c8", "filters": [zarr.codecs.TransposeCodec(order=(1, 0))], "dimension_names": ["y", "x"]},
        {"shards": (2, 4), "compressors": None},
    ]
    seeds = []
    for layout in layouts:
        files: dict[str, Any] = {}
        options: dict[str, Any] = {"dtype": "i2", "chunks": (2, 2), "attributes": attributes, **layout}
        zarr.create_array(zarr.storage.MemoryStore(files), shape=(2, 3), **options)[...] = 1
        names = [name for name in ("zarr.json", "c/0/0", ".zarray", "0.0", ".zattrs") if name in files]
        seeds.append(NEXT.join(files[name].to_bytes() for name in names))
    return seeds


def codecs_seeds() -> list[bytes]:
    """Each starts with the numbers of two codecs, as src/io/chunks/codecs.hpp has them."""
    chunk = bytes(range(8)) * 8
    block = numcodecs.LZ4().encode(chunk)[4:]
    names = {0: "Zlib", 1: "GZip", 2: "Zstd", 3: "Blosc", 4: "LZ4", 10: "Fletcher32"}
    stored = {number: bytes(getattr(numcodecs, name)().encode(chunk)) for number, name in names.items()}
    stored[5] = struct.pack(">QII", len(chunk), len(chunk), len(block)) + block
    stored[6] = b"\x07" + chunk[:8] + b"\xe0\x2f\x07"
    return [bytes([first, number, 3, 15]) + data for number, data in stored.items() for first in (7, 8, 255)]


def program_seeds() -> list[bytes]:
    return [
        b"e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)",
        b"a, [b, c] = x, (y, 0x1f)\nx.T[1:, ..., ::-2] += 1e-3j # note\n{'k': a @ b, \"l\": ~c ** -2}",
        b"y = z = float32(1) if not 0 < x.ndim <= 2 or None else np.zeros(*x.shape, dtype=int8); (z >> 1) // 2, ()",
        b"x[x != 0] %= random.uniform(random.key(1_0), (2,)); mle.evaluate(x.reshape(-1), y)",
        "\ufeffimport numpy.linalg as LA\nfrom numpy import (sum as s,)\nprint(LA.norm(s(x)) \u2212 1)".encode(),
    ]


SEEDS = {
    "npy": npy_seeds,
    "npz": npz_seeds,
    "safetensors": safetensors_seeds,
    "shard_index": shard_index_seeds,
    "gguf": gguf_seeds,
    "pytorch": pytorch_seeds,
    "zarr": zarr_seeds,
    "codecs": codecs_seeds,
    "program": program_seeds,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--build", type=Path, default=Path("build/fuzz"))
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    options = ["-DCMAKE_CXX_COMPILER=clang++", "-DTENURE_BUILD_FUZZERS=ON"]
    subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "fuzzers"], check=True)
    for target in arguments.targets:
        corpus = build / "corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(SEEDS[target]()):
            (corpus / f"seed-{number}").write_bytes(seed)
        limits = [f"-max_total_time={arguments.seconds}", "-timeout=5", "-malloc_limit_mb=64"]
        subprocess.run([build / "bin" / f"fuzz_{target}", *limits, corpus], cwd=build, check=True)


if __name__ == "__main__":
    main()
