"""Times reading Zarr, HDF5, GGUF and PyTorch files from the page cache, beside the peers that are installed."""

import argparse
import functools
import importlib
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import h5py
import numcodecs
import numpy as np
import tenure as tn
import zarr
from files import Table, seconds_of
from numpy.typing import NDArray

Field = NDArray[np.float32]
GRID = (720, 1440)
LAYOUTS = {"maps": (1, *GRID), "tiles": (32, 180, 180)}

# Each runs in a process of its own, whose peak memory is then its own. It prints the median time and that peak.
REDUCTION = """
import statistics, sys, time
path, axis, limit = sys.argv[1], eval(sys.argv[2]), int(sys.argv[3])
{setup}
seconds = []
for _ in range(4):
    start = time.perf_counter()
    result = {mean}
    seconds.append(time.perf_counter() - start)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(statistics.median(seconds[1:]), int(peak) >> 10, result.astype("f8").mean())
"""
REDUCERS = {
    "Tenure": REDUCTION.format(
        setup="import numpy, tenure; tenure.set_memory_limit(limit, 'cpu')",
        mean="numpy.asarray(tenure.nanmean(tenure.load(path, device='cpu', mode='stream')['t'], axis=axis))",
    ),
    "xarray with Dask": REDUCTION.format(
        setup="import xarray", mean="xarray.open_zarr(path, consolidated=False)['t'].mean(axis=axis).values"
    ),
}


def temperatures(days: int) -> Field:
    """Smooth in space, with weather that drifts and some noise, and kept to a 64th of a degree, as archives keep it."""
    latitude, longitude = np.meshgrid(np.linspace(-1.5, 1.5, GRID[0]), np.linspace(0, 6.3, GRID[1]), indexing="ij")
    climate, weather = (
        (245 + 55 * np.cos(latitude)).astype("f4"),
        (6 * np.sin(7 * longitude + 9 * latitude)).astype("f4"),
    )
    field = np.empty((days, *GRID), np.float32)

    def fill(day: int) -> None:
        noise = np.random.default_rng(day).standard_normal(GRID, np.float32)
        field[day] = np.round(64 * (climate + np.roll(weather, 11 * day, axis=1) + 0.2 * noise)) / 64

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill, range(days)))
    return field


def write_zarr(path: Path, data: Field, chunks: tuple[int, ...]) -> None:
    """With zarr-python's defaults: version 3, and zstd."""
    zarr.open_group(path, mode="w").create_array("t", data=data, chunks=chunks, dimension_names=["time", "y", "x"])


def write_hdf5(path: Path, data: Field, chunks: tuple[int, ...]) -> None:
    """With NetCDF's defaults, shuffle and gzip at level 4. h5py would compress on one core."""
    starts = [tuple(np.multiply(index, chunks)) for index in np.ndindex(*np.floor_divide(data.shape, chunks))]

    def encoded(start: tuple[int, ...]) -> Any:
        chunk = data[tuple(slice(first, first + extent) for first, extent in zip(start, chunks, strict=True))]
        return numcodecs.Zlib(4).encode(numcodecs.Shuffle(4).encode(np.ascontiguousarray(chunk)))

    with h5py.File(path, "w") as file, ThreadPoolExecutor() as threads:
        stored = file.create_dataset("t", data.shape, "f4", chunks=chunks, shuffle=True, compression="gzip")
        for start, chunk in zip(starts, threads.map(encoded, starts), strict=True):
            stored.id.write_direct_chunk(start, chunk)


def write_uncompressed(folder: Path, data: Field) -> dict[str, Path]:
    """Each has 64 tensors."""
    parts = {f"layer.{number:02}": part for number, part in enumerate(np.array_split(data, 64))}
    paths = {"HDF5": folder / "plain.h5", "GGUF": folder / "plain.gguf"}
    with h5py.File(paths["HDF5"], "w") as file:
        file.update(parts)
    writer = gguf.GGUFWriter(paths["GGUF"], "llama")
    for name, part in parts.items():
        writer.add_tensor(name, part)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    if importlib.util.find_spec("torch"):
        torch, paths["PyTorch"] = importlib.import_module("torch"), folder / "plain.pt"
        torch.save({name: torch.from_numpy(part) for name, part in parts.items()}, paths["PyTorch"])
    return paths


def load_member(path: Path, device: str) -> Any:
    return tn.load(path, device=device)["t"]


def time_checked(table: Table, name: str, read: Callable[[], Any], data: Field) -> None:
    result = read()
    parts = list(result.values()) if isinstance(result, dict) else [result]
    np.testing.assert_array_equal(
        np.concatenate([np.asarray(part[:, ::7, ::11]) for part in parts]), data[:, ::7, ::11]
    )
    del result, parts
    table.time(name, read)


def time_uncompressed(table: Table, folder: Path, data: Field, device: str) -> None:
    np.save(folder / "plain.npy", data)
    paths = write_uncompressed(folder, data)
    os.sync()
    table.start(f"uncompressed, to {device}")
    time_checked(table, ".npy", lambda: tn.load(folder / "plain.npy", device=device), data)
    for name, path in paths.items():
        time_checked(table, name, lambda path=path: tn.load(path, device=device).read(), data)  # type: ignore[misc]
    for path in folder.glob("plain.*"):
        path.unlink()


def time_compressed(table: Table, folder: Path, data: Field, layout: str, devices: list[str]) -> None:
    store, file = folder / f"{layout}.zarr", folder / f"{layout}.h5"
    write_zarr(store, data, LAYOUTS[layout])
    write_hdf5(file, data, LAYOUTS[layout])
    os.sync()
    peers: dict[Path, dict[str, Callable[[], Any]]] = {
        store: {"zarr-python": lambda: zarr.open_array(store / "t", mode="r")[...]},
        file: {"h5py": lambda: h5py.File(file)["t"][...]},
    }
    if importlib.util.find_spec("tensorstore"):
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(store / "t")}}
        peers[store]["tensorstore"] = lambda: importlib.import_module("tensorstore").open(spec).result().read().result()
    for path, title in {store: "Zarr with zstd", file: "HDF5 with gzip"}.items():
        stored_bytes = sum(each.stat().st_size for each in [path, *path.rglob("*")] if each.is_file())
        table.start(f"{title}, in {layout}, {data.nbytes / stored_bytes:.1f} to 1")
        for device in devices:
            time_checked(table, f"Tenure, to {device}", functools.partial(load_member, path, device), data)
        for name, read in peers[path].items():
            table.time(name, read, runs=1 if name == "h5py" else None)


def time_reductions(store: Path, data: Field, limit_bytes: int) -> None:
    expected = data.mean(dtype=np.float64)
    print(f"\n| mean of {store.name}, limit {limit_bytes >> 20} MiB | seconds | resident MiB |\n|---|---:|---:|")
    for axis in (0, (1, 2)):
        for name, script in REDUCERS.items():
            command = [sys.executable, "-W", "ignore", "-c", script, str(store), str(axis), str(limit_bytes)]
            seconds, resident, mean = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
            np.testing.assert_allclose(float(mean), expected, rtol=1e-5)
            print(f"| {name}, over axis {axis} | {float(seconds):.2f} | {resident} |", flush=True)


def time_quantised(folder: Path, device: str, side: int) -> None:
    print(f"\n| `w @ x`, {side} × {side}, on {device} | ms | GB/s of what is stored |\n|---|---:|---:|")
    x = tn.ones(side, dtype=tn.float32, device=device)
    for name in ("F32", "Q8_0", "Q4_0", "Q4_K", "Q6_K"):
        kind = gguf.GGMLQuantizationType[name]
        length, size = gguf.GGML_QUANT_SIZES[kind]
        # Such bytes make scales that are neither subnormal nor large.
        blocks = np.random.default_rng(0).integers(32, 48, (side, side // length * size), np.uint8)
        writer = gguf.GGUFWriter(folder / "w.gguf", "llama")
        writer.add_tensor("w", blocks, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        w = tn.load(folder / "w.gguf", device=device)["w"]
        np.testing.assert_allclose((w @ x)[:8], gguf.dequantize(blocks[:8], kind).sum(axis=1, dtype="f8"), rtol=1e-3)

        def multiply(w: tn.Tensor = w) -> None:
            for _ in range(10):
                tn.eval(w @ x)
            tn.synchronize(device)

        seconds = statistics.median(seconds_of(multiply) for _ in range(5)) / 10
        print(f"| {name} | {seconds * 1e3:.3f} | {blocks.size / seconds / 1e9:.0f} |", flush=True)


def main() -> None:
    parts = ["uncompressed", "compressed", "reductions", "quantised"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+")
    parser.add_argument("--days", type=int, default=1024, help="a multiple of 64; each is 4 MB")
    parser.add_argument("--side", type=int, default=8192, help="of the quantised matrices")
    parser.add_argument("--limit-mib", type=int, default=405, help="of the reductions: a tenth of 1024 days")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    data = temperatures(arguments.days)
    table = Table(data.nbytes, arguments.runs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "uncompressed" in arguments.parts:
            time_uncompressed(table, folder, data, arguments.devices[-1])
        for layout, chunks in LAYOUTS.items():
            if "compressed" in arguments.parts:
                time_compressed(table, folder, data, layout, arguments.devices)
            if "reductions" in arguments.parts:
                if "compressed" not in arguments.parts:
                    write_zarr(folder / f"{layout}.zarr", data, chunks)
                time_reductions(folder / f"{layout}.zarr", data, arguments.limit_mib << 20)
        for device in arguments.devices if "quantised" in arguments.parts else []:
            time_quantised(folder, device, arguments.side)


if __name__ == "__main__":
    main()
