"""Times loading files that are in the page cache, and a durable save, beside the peers that are installed."""

import argparse
import importlib.util
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import tenure as tn
from numpy.typing import NDArray

Work = Callable[[], object]
COUNTS = (64, 4000)


def seconds_of(work: Work) -> float:
    """Without the time to free the result."""
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result
    return seconds


class Table:
    def __init__(self, size_bytes: int, runs: int) -> None:
        self.gigabytes, self.runs = size_bytes / 1e9, runs

    def start(self, title: str) -> None:
        print(f"\n| {title} | GB/s | the first time | × the first row |\n|---|---:|---:|---:|")
        self.reference = 0.0

    def time(self, name: str, work: Work, runs: int | None = None) -> None:
        self.add(name, [seconds_of(work) for _ in range(1 + (runs or self.runs))])

    def add(self, name: str, seconds: list[float]) -> None:
        rate = self.gigabytes / statistics.median(seconds[1:])
        self.reference = self.reference or rate
        print(f"| {name} | {rate:.1f} | {self.gigabytes / seconds[0]:.1f} | {rate / self.reference:.2f} |", flush=True)


def write_inputs(folder: Path, data: NDArray[np.float32]) -> None:
    np.save(folder / "x.npy", data)
    for count in COUNTS:
        parts = {f"layer.{i:04}": part for i, part in enumerate(np.array_split(data, count))}
        safetensors.numpy.save_file(parts, folder / f"{count}.safetensors")
    np.savez(folder / "x.npz", x=data)
    # Otherwise the kernel would still be writing the files out while they are timed.
    os.sync()


def check(tensors: list[tn.Tensor], data: NDArray[np.float32]) -> None:
    start = 0
    for tensor in tensors:
        np.testing.assert_array_equal(np.asarray(tensor[::4099]), data[start : start + tensor.size : 4099])
        start += tensor.size
    assert start == data.size


def peers(device: str, folder: Path) -> dict[str, Work]:
    npy, archives = folder / "x.npy", {count: folder / f"{count}.safetensors" for count in COUNTS}
    found: dict[str, Work] = {}

    def add(name: str, function: Callable[..., Any], *arguments: object) -> None:
        found[name] = lambda: function(*arguments)

    if device == "cpu":
        found["numpy.load, stored .npz"] = lambda: np.load(folder / "x.npz")["x"]
        for count, path in archives.items():
            add(f"safetensors.numpy, {count} tensors", safetensors.numpy.load_file, path)
    if device.startswith("cuda") and importlib.util.find_spec("torch"):
        torch, from_safetensors = importlib.import_module("torch"), importlib.import_module("safetensors.torch")
        found["PyTorch, from NumPy's mapping"] = lambda: torch.from_numpy(np.load(npy, mmap_mode="c")).to(device)
        for count, path in archives.items():
            add(f"safetensors.torch, {count} tensors", from_safetensors.load_file, path, device)
    if device.startswith("cuda") and importlib.util.find_spec("cupy"):
        add("cupy.load", importlib.import_module("cupy").load, npy)
    return found


def time_reference(table: Table, device: str, folder: Path, data: NDArray[np.float32]) -> None:
    if device == "cpu":
        return table.time("numpy.load", lambda: np.load(folder / "x.npy"))
    # In parts, since Vulkan limits one allocation.
    parts = [tn.asarray(part, device="cpu") for part in np.array_split(data, 4)]
    pinned = [part.to_device(device, memory_space="pinned_host") for part in parts]
    table.time("copy from pinned memory", lambda: [part.to_device(device) for part in pinned])


def available_bytes() -> int:
    """Of the whole host, since a driver's pinned memory need not show in the process's own figures."""
    line = next(line for line in Path("/proc/meminfo").read_text().splitlines() if line.startswith("MemAvailable"))
    return int(line.split()[1]) << 10


def time_archive(table: Table, device: str, path: Path, count: int) -> None:
    table.time(f"{count} tensors, `read()`", lambda: tn.load(path, device=device).read())
    table.time(f"{count} tensors, `dict(archive)`", lambda: dict(tn.load(path, device=device)))


def time_loads(table: Table, device: str, folder: Path, data: NDArray[np.float32]) -> None:
    table.start(f"load on {device}")
    time_reference(table, device, folder, data)
    before_bytes = available_bytes()
    table.time(".npy", lambda: tn.load(folder / "x.npy", device=device))
    table.time("stored .npz, with its checksum", lambda: tn.load(folder / "x.npz", device=device)["x"])
    for count in COUNTS:
        time_archive(table, device, folder / f"{count}.safetensors", count)
    staging_bytes = before_bytes - available_bytes()
    check([tn.load(folder / "x.npy", device=device)], data)
    check([tn.load(folder / "x.npz", device=device)["x"]], data)
    for count in COUNTS:
        check(list(tn.load(folder / f"{count}.safetensors", device=device).values()), data)
    for name, work in peers(device, folder).items():
        table.time(name, work, runs=1)
    if device != "cpu":
        print(f"\nTenure's loads kept {staging_bytes / 2**20:.0f} MiB of the host's memory.")


def write_plainly(path: Path, data: NDArray[np.float32]) -> None:
    content, piece_bytes = data.data.cast("B"), 64 << 20
    with path.open("wb", buffering=0) as file:
        offset = 0
        while offset < len(content):
            offset += os.pwrite(file.fileno(), content[offset : offset + piece_bytes], offset)
        os.fsync(file.fileno())


def time_saves(table: Table, devices: list[str], folder: Path, data: NDArray[np.float32]) -> None:
    """They take turns, since a disk's speed drifts."""
    path = folder / "out.npy"
    tensors = {device: tn.load(folder / "x.npy", device=device) for device in devices}
    seconds: dict[str, list[float]] = {}
    for _ in range(1 + min(table.runs, 3)):
        for device in [None, *devices]:
            start = time.perf_counter()
            write_plainly(path, data) if device is None else tn.save(path, tensors[device])
            seconds.setdefault(f"from {device}" if device else "pwrite and fsync", []).append(
                time.perf_counter() - start
            )
            assert path.stat().st_size >= data.nbytes
            path.unlink()
            os.sync()
    table.start("durable save")
    for name, times in seconds.items():
        table.add(name, times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+")
    parser.add_argument("--gib", type=float, default=4, help="the size of each file")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-save", action="store_true")
    arguments = parser.parse_args()
    data = np.resize(np.random.default_rng(0).random(2**20 + 1, dtype=np.float32), int(arguments.gib * 2**28))
    table = Table(data.nbytes, arguments.runs)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), data)
        for device in arguments.devices:
            time_loads(table, device, Path(name), data)
        if not arguments.no_save:
            time_saves(table, arguments.devices, Path(name), data)


if __name__ == "__main__":
    main()
