"""A monthly climatology of daily temperatures in xarray, on a Dask cluster whose chunks are tensors.

Usage: climatology.py [FILE.npy] [--device D] [--scheduler ADDRESS]

FILE holds (day, latitude, longitude) from 1 January 2000, with NaN for gaps. Without it, a small one is made up.
Without a scheduler, two local workers are started.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from distributed import Client
from tenure.dask import from_npy


def labelled(values: Any) -> xr.DataArray:
    days, rows, columns = values.shape
    coordinates = {
        "time": xr.date_range("2000-01-01", periods=days),
        "lat": np.linspace(-85, 85, rows),
        "lon": np.linspace(0, 360, columns, endpoint=False),
    }
    return xr.DataArray(values, coordinates, dims=list(coordinates))


def summarise(temperature: xr.DataArray) -> xr.Dataset:
    """Plain xarray: the same code runs on NumPy's arrays."""
    climatology = temperature.groupby("time.month").mean()
    if climatology.chunks:
        # With a chunk for each month, Dask would make a task for each day.
        climatology = climatology.chunk(month=-1)
    anomaly = temperature.groupby("time.month") - climatology
    world = anomaly.weighted(np.cos(np.deg2rad(temperature.lat))).mean(["lat", "lon"])
    return xr.Dataset(
        {
            "climatology": climatology,
            "smoothed": world.rolling(time=31, center=True, min_periods=1).mean(),
            "yearly": world.resample(time="YS").mean().rename(time="year"),
            "zonal_extreme": anomaly.quantile(0.9, "lon").mean("time"),
            "persistence": xr.corr(anomaly, anomaly.shift(time=1), "time"),
        }
    )


def made_up(days: int = 1096, rows: int = 18, columns: int = 36) -> Any:
    """Seasons, a warming of 0.1 a year, noise and gaps."""
    generator = np.random.default_rng(0)
    years = np.arange(days)[:, None, None] / 365.25
    latitude = np.deg2rad(np.linspace(-85, 85, rows))[:, None]
    values = 30 * np.cos(latitude) - 12 * np.sin(latitude) * np.cos(2 * np.pi * years) + 0.1 * years
    values = values + generator.normal(size=(days, rows, columns))
    return np.where(generator.random(values.shape) < 0.02, np.nan, values).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--device")
    parser.add_argument("--scheduler")
    options = parser.parse_args()
    local = {} if options.scheduler else {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder, Client(options.scheduler, **local):
        path = options.file or Path(folder) / "temperature.npy"
        if options.file is None:
            np.save(path, made_up())
        summary = summarise(labelled(from_npy(path, chunks=(366, -1, -1), device=options.device))).compute()
    print(f"computed on {summary.climatology.data.device}")
    print(summary.as_numpy().yearly.to_series().round(3).to_string())


if __name__ == "__main__":
    main()
