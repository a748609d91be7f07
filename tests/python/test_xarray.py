"""xarray with tensors as its data, plain and in Dask's chunks, against xarray with NumPy's arrays."""

import numpy as np
import pytest
import tenure as tn

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")
dask_array = pytest.importorskip("dask.array")

OPERATIONS = [
    "da.mean('time')",
    "da.sum(['lat', 'lon'], min_count=1)",
    "da.std('time', ddof=1)",
    "da.var('lon', skipna=False)",
    "da.min('time') + da.max('lat')",
    "da.prod('lat')",
    "da.count('time')",
    "da.median('lon')",
    "da.quantile([0.1, 0.5], 'lon')",
    "da.quantile(0.9, 'lat', skipna=False)",
    "da.fillna(0).argmax('time')",
    "da.argmin('time')",
    "da.cumsum('time')",
    "(da > 0).any('time') & (da < 9).all('lat')",
    "da - da.mean('time')",
    "np.sqrt(abs(da)) * np.cos(np.deg2rad(da.lat))",
    "da.isel(time=slice(2, 9), lat=[0, 2])",
    "da.sel(time='2026-02').sel(lat=12, method='nearest')",
    "da.transpose('lon', ...).stack(point=['lat', 'lon'])",
    "da.stack(point=['lat', 'lon']).unstack('point')",
    "da.where(da > 0)",
    "da.where(da.lat > 0, -1)",
    "da.where(da.lat > 0, drop=True)",
    "xr.where(da > 0, da, 0)",
    "da.isnull()",
    "da.clip(-1, 1).round(1).astype('float32')",
    "da.shift(time=2)",
    "da.roll(lon=1, roll_coords=False)",
    "da.diff('time')",
    "da.pad(lon=1, mode='wrap')",
    "da.sortby('lat', ascending=False)",
    "da.reindex(lat=[10, 99])",
    "da.isin([0.0, 1.0])",
    "xr.concat([da, da], 'member')",
    "da.groupby('time.month').mean()",
    "da.groupby('time.month') - da.groupby('time.month').mean()",
    "da.groupby_bins('lat', [-90, 0, 90]).sum()",
    "da.resample(time='MS').max()",
    "da.rolling(time=5, center=True, min_periods=1).mean()",
    "da.rolling(time=3).std()",
    "da.rolling(time=3).construct('window').sum('window')",
    "da.coarsen(time=4, boundary='trim').mean()",
    "da.weighted(np.cos(np.deg2rad(da.lat))).mean(['lat', 'lon'])",
    "da.weighted(abs(da.lat) + 1).std('lat')",
    "xr.corr(da, da.shift(time=1), 'time')",
    "xr.cov(da, da * da, 'time')",
    "xr.dot(da.fillna(0), da.fillna(1), dim='time')",
    "da.differentiate('lon')",
    "da.integrate('lon')",
    "xr.zeros_like(da) + xr.full_like(da, 2)",
    "da.to_dataset(name='t').assign(u=da * 2).mean('time').to_dataarray()",
    "xr.apply_ufunc(np.hypot, da, da, dask='allowed')",
]


def field(values):
    coordinates = {"time": pd.date_range("2026-01-01", periods=40, freq="3D"), "lat": [-30, -10, 10, 30]}
    return xr.DataArray(values, coordinates | {"lon": np.arange(6) * 60.0}, ["time", "lat", "lon"])


def values():
    generator = np.random.default_rng(0)
    return np.where(generator.random((40, 4, 6)) < 0.1, np.nan, generator.normal(size=(40, 4, 6)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("is_chunked", [False, True], ids=["plain", "dask"])
@pytest.mark.parametrize("code", OPERATIONS)
def test_an_operation_stays_on_the_device(default_device, code, is_chunked):
    expected = eval(code, {"np": np, "xr": xr, "da": field(values())})
    data = tn.asarray(values())
    data = dask_array.from_array(data, (16, -1, -1), asarray=False) if is_chunked else data
    before = tn.stats()["fallbacks"]
    found = eval(code, {"np": np, "xr": xr, "da": field(data)}).compute(scheduler="synchronous")
    if not (is_chunked and ("arg" in code or "_like" in code)):  # Dask makes NumPy's arrays for these.
        assert isinstance(found.data, tn.Tensor) and found.data.device == default_device
        assert tn.stats()["fallbacks"] == before
    assert found.dtype == expected.dtype
    xr.testing.assert_allclose(found.as_numpy(), expected, rtol=1e-9, atol=1e-12)


def test_the_host_gets_the_values(default_device):
    expected, found = field(values()), field(tn.asarray(values()))
    assert repr(found).startswith("<xarray.DataArray (time: 40, lat: 4, lon: 6)>")
    np.testing.assert_array_equal(found.values, expected.values)
    pd.testing.assert_series_equal(found.to_series(), expected.to_series())
    assert float(found.max()) == float(expected.max())
