"""Zarr stores against zarr-python, in both directions."""

import json
import os
import shutil
import time

import ml_dtypes
import numpy as np
import pytest
import tenure as tn
from layouts import assert_same, check_all_ways, random_array, random_chunks, random_slices
from limits import MIB, room_for

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")
xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def pick(generator, choices):
    return choices[generator.integers(len(choices))]


def version_2_options(generator, a):
    compressors = [None, numcodecs.Zstd(), numcodecs.GZip(), numcodecs.Zlib(), numcodecs.LZ4()]
    compressors += [
        numcodecs.Blosc(name, shuffle=shuffle) for name, shuffle in [("lz4", 1), ("zstd", 2), ("blosclz", 0)]
    ]
    dtype = a.dtype.newbyteorder(pick(generator, "<>"))
    filters = [None, [numcodecs.Shuffle(a.itemsize)], [numcodecs.Fletcher32()]]
    filters += [[numcodecs.Delta(dtype.str)]] * (a.dtype.kind in "iu" and dtype.isnative)
    return {
        "zarr_format": 2,
        "dtype": dtype,
        "order": pick(generator, "CF"),
        "compressors": pick(generator, compressors),
        "filters": pick(generator, filters) if a.ndim else None,
        "chunk_key_encoding": {"name": "v2", "separator": pick(generator, "./")},
    }


def version_3_options(generator, a, chunks):
    codecs = zarr.codecs
    lz4 = {"name": "numcodecs.lz4", "configuration": {}}
    compressors = [[], [codecs.ZstdCodec(checksum=True)], [codecs.GzipCodec()], [codecs.BloscCodec()], [lz4]]
    options = {
        "dtype": a.dtype,
        "serializer": codecs.BytesCodec(endian=pick(generator, ["little", "big"])),
        "compressors": pick(generator, compressors) + [codecs.Crc32cCodec()] * int(generator.integers(2)),
        "filters": [codecs.TransposeCodec(order=generator.permutation(a.ndim).tolist())] * int(generator.integers(2)),
        "chunk_key_encoding": {"name": pick(generator, ["default", "v2"]), "separator": pick(generator, "./")},
    }
    if a.ndim and generator.integers(2):
        shape = tuple(extent * int(generator.integers(1, 4)) for extent in chunks)
        options["shards"] = {"shape": shape, "index_location": pick(generator, ["start", "end"])}
    return options


@pytest.mark.parametrize("seed", range(60))
def test_random_layouts_are_read_as_zarr_reads_them(device, tmp_path, seed):
    generator = np.random.default_rng(seed)
    a = random_array(generator, device)
    chunks = tuple(max(extent, 3) for extent in random_chunks(generator, a.shape))
    options = version_2_options(generator, a) if seed % 2 else version_3_options(generator, a, chunks)
    fill = pick(generator, [0, 1, *[np.nan, -np.inf] * (a.dtype.kind == "f"), *[-7] * (a.dtype.kind == "i")])
    stored = zarr.create_array(tmp_path / "a.zarr", shape=a.shape, chunks=chunks, fill_value=fill, **options)
    # The other chunks stay missing.
    written = random_slices(generator, a.shape) if seed % 3 == 0 else ...
    stored[written] = a[written]
    check_all_ways(lambda mode: tn.load(tmp_path / "a.zarr", device=device, mode=mode), stored[...], generator)


@pytest.mark.parametrize("seed", range(30))
def test_zarr_reads_what_is_written(device, tmp_path, seed):
    generator = np.random.default_rng(seed)
    a = random_array(generator, device)
    options = {"zarr_format": 2 + seed % 2, "compress": pick(generator, [False, True, "blosc", "gzip", "lz4"])}
    if a.ndim and seed % 5:
        options["chunks"] = tuple(max(extent, 2) for extent in random_chunks(generator, a.shape))
        if seed % 4 == 1:
            options["shards"] = tuple(2 * extent for extent in options["chunks"])
    tn.save(tmp_path / "a.zarr", tn.asarray(a, device=device), **options)
    stored = zarr.open_array(tmp_path / "a.zarr", mode="r")
    assert_same(stored[...], a)
    assert (stored.metadata.zarr_format, stored.shards) == (options["zarr_format"], options.get("shards"))
    assert stored.chunks == options.get("chunks", a.shape)
    assert bool(stored.compressors) == bool(options["compress"])


@pytest.mark.parametrize("version", [2, 3])
def test_groups_in_both_directions(tmp_path, version):
    a = np.arange(12.0).reshape(3, 4)
    root = zarr.open_group(tmp_path / "in.zarr", mode="w", zarr_format=version, attributes={"n": 3, "bad": np.nan})
    root.create_array("top", data=a, attributes={"units": "K", "range": [1, 2.5]})
    root.create_group("inner", attributes={"who": "é"}).create_array("deep/x", data=a.T)
    root.create_array("none", shape=(0, 3), chunks=(1, 3), dtype="i4")
    archive = tn.load(tmp_path / "in.zarr", device="cpu")
    assert list(archive) == ["inner/deep/x", "none", "top"]
    assert archive.metadata == {"n": "3", "bad": "NaN", "inner/who": "é"}
    assert np.isnan(archive.attributes["bad"])
    assert archive.info("top").attributes == {"units": "K", "range": [1, 2.5]}

    archive["top"][0, 0] = 99
    tn.save(tmp_path / "out.zarr", archive, zarr_format=version)
    copy = zarr.open_group(tmp_path / "out.zarr", mode="r")
    assert_same(copy["inner/deep/x"][...], a.T)
    assert (copy["top"][0, 0], copy["none"].shape) == (99, (0, 3))
    assert (copy.attrs["n"], copy["inner"].attrs["who"], copy["top"].attrs["range"]) == (3, "é", [1, 2.5])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("decode", [True, False])
def test_a_dataset_is_decoded_as_xarray_does_and_survives_a_copy(tmp_path, version, decode):
    t = np.linspace(250, 300, 24).reshape(4, 6)
    t[1, 2] = np.nan
    data = xr.Dataset({"t": (("y", "x"), t, {"units": "K"}), "u": (("y", "x"), t.astype("f4"))}, {"x": np.arange(6)})
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 275.0, "_FillValue": -32768}
    data.to_zarr(tmp_path / "in.zarr", zarr_format=version, encoding={"t": packing, "u": {"_FillValue": -9.5}})
    expected = xr.open_zarr(tmp_path / "in.zarr", mask_and_scale=decode)
    archive = tn.load(tmp_path / "in.zarr", device="cpu", decode=decode)
    tn.save(tmp_path / "out.zarr", archive, zarr_format=version)
    for name in ("t", "u", "x"):
        assert_same(archive[name], expected[name].values)
    assert archive.info("t").dimensions == ("y", "x")
    xr.testing.assert_identical(
        xr.open_zarr(tmp_path / "out.zarr", consolidated=False), xr.open_zarr(tmp_path / "in.zarr")
    )


@pytest.mark.parametrize("version", [2, 3])
def test_strings_and_dates_come_as_numpys_arrays(tmp_path, version):
    arrays = {
        "u": np.array([["a", "bé"], ["", "xyz"]]),
        "s": np.array([b"ab", b"c"]),
        "d": np.arange(5).astype("M8[D]"),
    }
    root = zarr.open_group(tmp_path / "g.zarr", mode="w", zarr_format=version)
    for name, a in arrays.items():
        root.create_array(name, data=a, chunks=(1, *a.shape[1:]), config={"write_empty_chunks": True})
    for name, loaded in tn.load(tmp_path / "g.zarr").items():
        assert_same(loaded, arrays[name])


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize("version", [2, 3])
def test_narrow_floats_keep_their_names(tmp_path, name, version):
    a = np.arange(10).astype(getattr(ml_dtypes, name))
    tn.save(tmp_path / "a.zarr", tn.asarray(a, device="cpu"), zarr_format=version)
    assert bytes(tn.load(tmp_path / "a.zarr", device="cpu")) == a.tobytes()
    assert name in (tmp_path / "a.zarr" / ("zarr.json" if version == 3 else ".zarray")).read_text()


def test_a_zipped_store(tmp_path):
    a = np.arange(100).reshape(10, 10)
    with zarr.storage.ZipStore(tmp_path / "stored.zip", mode="w") as store:
        zarr.open_group(store, mode="w").create_array("a", data=a, chunks=(3, 4), shards=(6, 4))
    zarr.open_group(tmp_path / "g.zarr", mode="w").create_array("a", data=a, chunks=(3, 4), shards=(6, 4))
    shutil.make_archive(tmp_path / "deflated", "zip", tmp_path, "g.zarr")
    for name in ("stored.zip", "deflated.zip"):
        assert_same(tn.load(tmp_path / name, device="cpu")["a"], a)


def test_a_slice_reads_only_its_own_chunks(tmp_path):
    a = np.arange(64.0).reshape(8, 8)
    zarr.create_array(tmp_path / "a.zarr", data=a, chunks=(2, 2))
    for path in (tmp_path / "a.zarr/c").glob("*/*"):
        if (path.parent.name, path.name) not in [("1", "0"), ("1", "3")]:
            path.write_bytes(b"damaged")
    x = tn.load(tmp_path / "a.zarr", device="cpu", mode="stream")
    assert_same(x[2:4, 1::6], a[2:4, 1::6])
    with pytest.raises(OSError, match=r"chunk 'c/\d/\d': its zstd data is corrupt"):
        np.asarray(x)


PROGRAMS = {
    "sum": lambda xp, x, y: x.sum(),
    "over time": lambda xp, x, y: x.max(axis=0),
    "over space": lambda xp, x, y: x.sum(axis=(1, 2)),
    "along rows": lambda xp, x, y: x.argmax(axis=2),
    "two chunkings": lambda xp, x, y: (x * y).sum(axis=1),
    "anomaly": lambda xp, x, y: x - x.min(axis=0),
    "shifted": lambda xp, x, y: x[3:, :, 1:] - x[:-3, :, :-1],
    "transposed": lambda xp, x, y: x.T + 1,
    "reshaped": lambda xp, x, y: x.reshape(-1, 40)[::3],
    "reversed": lambda xp, x, y: x[::-2, 5],
    "scan": lambda xp, x, y: xp.cumsum(x, axis=0),
    "sorted": lambda xp, x, y: xp.sort(x, axis=2),
}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    a = np.random.default_rng(0).integers(0, 9, (300, 90, 200), "i4")
    for name, chunks in {
        "tiles": (20, 30, 64),
        "series": (300, 10, 12),
        "large": (128, 90, 100),
        "maps": (1, 90, 200),
    }.items():
        tn.save(folder / f"{name}.zarr", tn.asarray(a, device="cpu"), chunks=chunks, compress="lz4")
    return folder, a


@pytest.mark.parametrize("chunks", ["tiles", "series", "large"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_stream_within_a_limit(device, field, tmp_path, name, chunks):
    folder, a = field
    x, y = (tn.load(folder / f"{each}.zarr", device=device, mode="stream") for each in (chunks, "tiles"))
    output = tmp_path / ("out.npy", "out.zarr")[chunks == "series"]
    with room_for(12 * MIB, device):
        tn.save(output, PROGRAMS[name](tn, x, y))
    assert_same(tn.load(output, device="cpu"), PROGRAMS[name](np, a, a))


def test_tiles_reach_a_sink_that_takes_bytes_only_in_order(field, tmp_path):
    folder, a = field
    with room_for(8 * MIB, "cpu"):
        tn.save(tmp_path / "out.npz", tn.load(folder / "series.zarr", device="cpu", mode="stream"))
    assert_same(np.load(tmp_path / "out.npz")["arr_0"], a)


def test_a_large_result_across_chunks_is_quick_with_room_and_right_without(tmp_path):
    a = np.random.default_rng(0).integers(0, 9, (40, 512, 512), "i4")
    tn.save(tmp_path / "a.zarr", tn.asarray(a, device="cpu"), chunks=(1, 512, 512))
    for limit in (12 * MIB, 2 * MIB):
        with room_for(limit, "cpu"), tn.trace(tmp_path / f"{limit}.json"):
            assert_same(tn.load(tmp_path / "a.zarr", device="cpu", mode="stream").max(axis=0), a.max(axis=0))
    assert chunks_decoded_in(tmp_path / f"{12 * MIB}.json") == len(a)


def chunks_decoded_in(trace):
    return sum(event["name"].startswith("decode") for event in json.loads(trace.read_text())["traceEvents"])


@pytest.mark.parametrize("chunks", ["tiles", "series", "large", "maps"])
@pytest.mark.parametrize("axis", [None, 0, (1, 2)])
def test_a_reduction_decodes_each_chunk_once(field, tmp_path, chunks, axis):
    folder, _ = field
    x = tn.load(folder / f"{chunks}.zarr", device="cpu", mode="stream")
    with room_for(4 * MIB, "cpu"), tn.trace(tmp_path / "trace.json"):
        tn.eval(x.max(axis=axis))
    assert chunks_decoded_in(tmp_path / "trace.json") == len(list((folder / f"{chunks}.zarr/c").glob("*/*/*")))


def test_the_limit_does_not_change_the_bits(tmp_path):
    a = np.random.default_rng(0).standard_normal((200, 100, 100), "f4")
    tn.save(tmp_path / "a.zarr", tn.asarray(a, device="cpu"), chunks=(30, 40, 50))
    sums = set()
    for limit in (2 * MIB, 5 * MIB, None):
        with room_for(limit, "cpu"):
            sums.add(bytes(tn.load(tmp_path / "a.zarr", device="cpu", mode="stream").sum(axis=0)))
    assert len(sums) == 1


@pytest.fixture
def store(tmp_path):
    tn.save(tmp_path / "a.zarr", tn.arange(10, device="cpu"), chunks=4)
    return tmp_path / "a.zarr"


def test_a_store_is_replaced_whole_even_from_itself(store):
    store.chmod(0o750)
    tn.save(store, tn.load(store, device="cpu", mode="stream")[:3] + 1)
    assert zarr.open_array(store)[...].tolist() == [1, 2, 3]
    assert (os.listdir(store / "c"), os.listdir(store.parent)) == (["0"], ["a.zarr"])
    assert store.stat().st_mode & 0o777 == 0o750


def test_a_failed_save_leaves_the_old_store(store):
    bad = tn.arange(3, device="cpu")[tn.load(store, device="cpu", mode="stream")]
    with pytest.raises(IndexError):
        tn.save(store, {"first": tn.ones(3, device="cpu"), "bad": bad})
    assert (zarr.open_array(store)[...].tolist(), os.listdir(store.parent)) == (list(range(10)), ["a.zarr"])


def test_only_a_store_is_ever_replaced(tmp_path):
    (tmp_path / "mine.zarr").mkdir()
    (tmp_path / "mine.zarr/thesis.tex").write_text("years")
    with pytest.raises(OSError, match="no Zarr store"):
        tn.save(tmp_path / "mine.zarr", tn.ones(3, device="cpu"))
    assert (tmp_path / "mine.zarr/thesis.tex").read_text() == "years"


@pytest.mark.parametrize("names", [["../x"], ["/x"], ["a//b"], ["a/zarr.json"], [".zattrs"], ["a", "a/b"], ["", "a"]])
def test_a_name_never_leads_outside_the_store(tmp_path, names):
    with pytest.raises(OSError, match=r"cannot be a path|both an array and a group"):
        tn.save(tmp_path / "g.zarr", dict.fromkeys(names, tn.ones(1, device="cpu")))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("change", ["replaced", "removed", "written"])
def test_a_store_that_changes_is_an_error_and_not_a_fill_value(store, change):
    x = tn.load(store, device="cpu", mode="stream")
    time.sleep(0.02)  # Modification times advance in ticks.
    if change == "replaced":
        tn.save(store, tn.zeros(10, dtype=tn.int64, device="cpu"), chunks=4)
    elif change == "removed":
        shutil.rmtree(store)
    else:
        zarr.open_array(store)[5] = -1
    with pytest.raises(OSError, match="load it again"):
        np.asarray(x)


def test_links_stay_within_the_store(store):
    (store / "c/1").unlink()
    (store / "c/1").symlink_to("0")
    assert tn.load(store, device="cpu").tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 8, 9]
    (store.parent / "secret").write_bytes(bytes(32))
    for target, cause in [("../../secret", "leads outside the store"), ("absent", "link to nothing")]:
        (store / "c/1").unlink()
        (store / "c/1").symlink_to(target)
        with pytest.raises(OSError, match=cause):
            tn.load(store)
