"""HDF5 and NetCDF-4 files against h5py, netCDF4 and xarray."""

import ctypes.util
import io

import numpy as np
import pytest
import tenure as tn
from layouts import assert_same, check_all_ways, random_array, random_chunks, random_slices
from limits import MIB, room_for

h5py = pytest.importorskip("h5py")
netcdf = pytest.importorskip("netCDF4")
xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

FILTERS = [
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True, "fletcher32": True},
    {"compression": "lzf", "shuffle": True},
    {"compression": "lzf"},
    {"fletcher32": True},
    {"shuffle": True},
]


@pytest.mark.parametrize("seed", range(48))
def test_random_layouts_are_read_as_h5py_reads_them(device, tmp_path, seed):
    generator = np.random.default_rng(seed)
    a = random_array(generator, device)
    options = {}
    if a.ndim and seed % 4:
        options = {"chunks": random_chunks(generator, a.shape), **FILTERS[seed % len(FILTERS)]}
        options["maxshape"] = tuple(None if generator.integers(3) == 0 else extent for extent in a.shape)
    file_options = {
        "libver": ("earliest", "v110") if seed % 2 else ("v110", "v110"),
        "userblock_size": 512 * (seed % 3),
    }
    with h5py.File(tmp_path / "a.h5", "w", **file_options) as file:
        dtype = a.dtype.newbyteorder(generator.choice(["<", ">"]))
        stored = file.create_dataset("g/a", a.shape, dtype, fillvalue=np.ones((), dtype)[()], **options)
        written = random_slices(generator, a.shape) if seed % 5 < 2 else ...
        stored[written] = a[written]
        expected = np.asarray(stored[...])
    check_all_ways(lambda mode: tn.load(tmp_path / "a.h5", device=device, mode=mode)["g/a"], expected, generator)


def test_what_only_the_library_decodes(tmp_path):
    a = np.arange(4000, dtype="i4").reshape(40, 100)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("scaled", data=a, chunks=(7, 30), scaleoffset=0)
        file.create_dataset("szip", data=a, chunks=(16, 64), compression="szip")
        compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        file.create_dataset("compact", data=a, dcpl=compact)
    for x in tn.load(tmp_path / "a.h5", device="cpu").values():
        assert_same(x, a)


@pytest.mark.parametrize("compression", ["zstd", "blosc_lz4", "blosc_zstd"])
def test_netcdfs_newer_filters(tmp_path, compression):
    a = np.arange(40000, dtype="f4").reshape(200, 200) % 17
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 200)
        file.createVariable("a", "f4", ("x", "x"), compression=compression, chunksizes=(64, 128))[:] = a
    assert_same(tn.load(tmp_path / "a.nc", device="cpu")["a"], a)


def test_contiguous_data_can_be_shared_and_read_from_memory(tmp_path):
    a = np.arange(1000.0)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["plain"] = a
        file.create_dataset("chunked", data=a, compression="gzip")
    archive = tn.load(tmp_path / "a.h5", device="cpu", mode="shared")
    assert_same(archive["plain"], a)
    with pytest.raises(OSError, match="cannot be shared"):
        archive["chunked"]
    for x in tn.load(io.BytesIO((tmp_path / "a.h5").read_bytes()), device="cpu").values():
        assert_same(x, a)


def test_attributes_links_and_other_types(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["secret"] = np.arange(3)
    (tmp_path / "raw").write_bytes(bytes(24))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update({"title": "é", "big": np.uint64(2**64 - 1), "grid": np.eye(2, dtype=">f4"), "on": True})
        file.create_group("g").attrs["names"] = ["a", "b"]
        file["g/x"] = np.ones((2, 3))
        file["g/x"].attrs["units"] = np.bytes_("m")
        file["g/x"].dims[1].label = "across"
        file["soft"], file["g/cycle"] = h5py.SoftLink("/g/x"), file["g"]
        file["words"] = np.array([b"ab", b"cde"])
        file["texts"], file["table"] = ["a", "b"], np.zeros(2, "i4,f8")
        file["outside"] = h5py.ExternalLink("other.h5", "/")
        file["through"] = h5py.SoftLink("/outside/secret")
        file.create_dataset("external", (3,), "i8", external=str(tmp_path / "raw"))
        layout = h5py.VirtualLayout((3,), "i8")
        layout[:] = h5py.VirtualSource(str(tmp_path / "other.h5"), "secret", (3,))
        file.create_virtual_dataset("virtual", layout)
    archive = tn.load(tmp_path / "a.h5", device="cpu")
    assert archive.attributes == {
        "title": "é",
        "big": 2**64 - 1,
        "grid": [[1, 0], [0, 1]],
        "on": True,
        "g/names": ["a", "b"],
    }
    assert (archive.info("g/x").attributes, archive.info("g/x").dimensions) == ({"units": "m"}, ("", "across"))
    assert_same(archive["soft"], np.ones((2, 3)))
    assert_same(archive["words"], np.array([b"ab", b"cde"]))
    causes = {"texts": "varying length", "table": "structured", "through": "libhdf5"}
    for name, cause in {**causes, **dict.fromkeys(["outside", "external", "virtual"], "outside the file")}.items():
        with pytest.raises(OSError, match=cause):
            archive[name]


def test_a_coordinate_of_strings_names_its_dimension(tmp_path):
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("station", 2)
        file.createVariable("station", str, ("station",))[:] = np.array(["north", "south"], object)
        file.createVariable("rain", "f4", ("station",))[:] = [1, 2]
    archive = tn.load(tmp_path / "a.nc", device="cpu")
    assert (archive.info("rain").dimensions, archive.info("station").shape) == (("station",), (2,))


PACKINGS = [
    ("i2", {"_FillValue": np.int16(5), "scale_factor": np.float32(0.1), "add_offset": np.float32(273.15)}),
    ("i2", {"_FillValue": np.int16(5), "scale_factor": 0.1, "add_offset": 273.15}),
    ("i4", {"scale_factor": np.float32(0.1), "add_offset": np.float32(3)}),
    ("i4", {"scale_factor": np.float32(0.1)}),
    ("i1", {"add_offset": np.float32(0.5)}),
    ("i2", {"_FillValue": np.int16(-3)}),
    ("i4", {"_FillValue": np.int32(5), "missing_value": np.array([6, 7], "i4")}),
    ("f4", {"_FillValue": np.float32(9)}),
    ("f4", {"_FillValue": np.float32("nan")}),
    ("f8", {"missing_value": -4.0}),
    ("i1", {"_Unsigned": "true"}),
    ("i1", {"_Unsigned": "true", "_FillValue": np.int8(-1), "scale_factor": np.float32(0.5)}),
    ("u1", {"_Unsigned": "false", "_FillValue": np.uint8(255)}),
]


@pytest.mark.parametrize(("dtype", "attributes"), PACKINGS)
@pytest.mark.parametrize("mode", ["copy", "stream"])
def test_packed_values_equal_xarrays(device, tmp_path, dtype, attributes, mode):
    stored = np.arange(-100, 100).astype(dtype).reshape(10, 20)
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 10), file.createDimension("x", 20)
        variable = file.createVariable("a", dtype, ("y", "x"), fill_value=attributes.get("_FillValue"), zlib=True)
        variable.set_auto_maskandscale(False)
        variable.setncatts({key: value for key, value in attributes.items() if key != "_FillValue"})
        variable[:] = stored
    with xr.open_dataset(tmp_path / "a.nc") as data:
        expected = data["a"].values
    archive = tn.load(tmp_path / "a.nc", device=device, mode=mode)
    assert archive.info("a").dtype.name == expected.dtype.name
    if device.startswith("pjrt"):
        # A plugin may fuse the product and the sum.
        np.testing.assert_allclose(archive["a"], expected, rtol=1e-6, atol=1e-6)
    else:
        assert_same(archive["a"], expected)
    assert_same(tn.load(tmp_path / "a.nc", device=device, mode=mode, decode=False)["a"], stored)


def test_netcdfs_dimensions(tmp_path):
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.title = "run"
        for name, length in {"time": None, "y": 2, "x": 3}.items():
            file.createDimension(name, length)
        file.createVariable("time", "f8", ("time",))[:] = [0, 1, 2, 3]
        file.createVariable("short", "f4", ("time", "x"), fill_value=-1, chunksizes=(3, 2))[:2, :2] = 7
        file.createVariable("y", "i4", ("y", "x"))[:] = 1
        file.createVariable("x", "i4", ("y",))[:] = 2
        file.createGroup("inner").createVariable("v", "i2", ("x", "y"))[:] = 3
    archive = tn.load(tmp_path / "a.nc", device="cpu", decode=False)
    assert (sorted(archive), archive.metadata) == (["inner/v", "short", "time", "x", "y"], {"title": "run"})
    with netcdf.Dataset(tmp_path / "a.nc") as file:
        file.set_auto_mask(False)
        for name, x in archive.items():
            assert_same(x, file[name][:])
            assert (archive.info(name).dimensions, archive.info(name).attributes) == (
                file[name].dimensions,
                vars(file[name]),
            )


def test_streaming_holds_no_lock_and_sees_a_change(tmp_path):
    a = np.random.default_rng(0).integers(0, 9, (2000, 1500), "i4")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=a, chunks=(100, 200), compression="gzip", compression_opts=1)
    x = tn.load(tmp_path / "a.h5", device="cpu", mode="stream")["a"]
    with room_for(MIB, "cpu"):
        assert_same(x.sum(axis=0), a.sum(axis=0))
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["a"][0, 0] = 5
    with pytest.raises(OSError, match="changed in place"):
        np.asarray(x)


def test_a_file_that_was_rewritten_in_place_is_read_anew(tmp_path):
    def write(scale, length):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("a", data=np.arange(length), chunks=(2,)).attrs["scale_factor"] = scale

    write(0.5, 4)
    old = tn.load(tmp_path / "a.h5", device="cpu", mode="stream")
    assert old["a"][:2].tolist() == [0, 0.5]
    write(2.0, 6)
    assert tn.load(tmp_path / "a.h5", device="cpu")["a"].tolist() == [0, 2, 4, 6, 8, 10]
    with pytest.raises(OSError, match="changed in place"):
        old["a"].tolist()


def test_a_damaged_chunk_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("a", data=np.arange(100), chunks=(10,), fletcher32=True)
        offset = stored.id.get_chunk_info(3).byte_offset
    with open(tmp_path / "a.h5", "r+b") as file:
        file.seek(offset), file.write(b"\xff")
    with pytest.raises(OSError, match=r"tensor 'a': the chunk at \[30\]: its checksum is wrong"):
        tn.load(tmp_path / "a.h5")["a"]


def test_the_environment_may_grow_between_loads(tmp_path, run_script):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = np.arange(3)
    script = """
        import io, os, pathlib
        import tenure as tn
        os.environ["FIRST"] = "1"
        tn.load("a.h5", device="cpu")
        os.environ.update({f"MORE_{i}": "x" * 50 for i in range(2000)})
        over_freed_memory = [b"\\xff" * size for size in range(500, 3000, 8)]
        print(tn.load(io.BytesIO(pathlib.Path("a.h5").read_bytes()), device="cpu")["a"])
    """
    assert run_script(script) == "[0 1 2]"


def test_a_missing_library_disables_only_its_format(tmp_path, run_script):
    h5py.File(tmp_path / "a.h5", "w").close()
    np.save(tmp_path / "a.npy", np.arange(3))
    script = """
        import tenure as tn
        try:
            tn.load("a.h5")
        except OSError as error:
            print(error, tn.load("a.npy", device="cpu"))
    """
    printed = run_script(script, TENURE_HDF5="absent.so")
    assert "pip install h5py" in printed
    assert printed.endswith("[0 1 2]")


def test_the_process_can_exit_while_a_thread_reads(tmp_path, run_script):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(400_000), chunks=(100,), scaleoffset=0)
    script = """
        import threading, tenure as tn
        has_read = threading.Event()
        def read():
            while True:
                int(tn.load("a.h5", device="cpu", mode="stream")["a"].sum())
                has_read.set()
        threading.Thread(target=read, daemon=True).start()
        print(has_read.wait(60))
    """
    assert [run_script(script) for _ in range(8)] == ["True"] * 8


def test_another_user_of_the_systems_library_can_open_the_same_file(tmp_path, run_script):
    library = ctypes.util.find_library("hdf5_serial")
    if library is None:
        pytest.skip("the system has no libhdf5")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = np.arange(5)
    script = """
        import ctypes, os, tenure as tn
        hdf5 = ctypes.CDLL(os.environ["TENURE_HDF5"])
        hdf5.H5Fopen.restype = ctypes.c_int64
        def can_open():
            return hdf5.H5Fopen(b"a.h5", 0, ctypes.c_int64(0)) > 0
        first = tn.load("a.h5", device="cpu")
        print(can_open(), int(first["a"].sum()), int(tn.load("a.h5", device="cpu")["a"].sum()))
    """
    assert run_script(script, TENURE_HDF5=library) == "True 10 10"


@pytest.mark.parametrize("source", ["'a.h5'", "io.BytesIO(open('a.h5', 'rb').read())"])
def test_forked_workers_read_one_open_file_at_once(tmp_path, run_script, source):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(2000 * 500).reshape(2000, 500), chunks=(10, 50))
    script = f"""
        import io, multiprocessing, tenure as tn
        x = tn.load({source}, device="cpu", mode="stream")["a"]
        def is_right(first):
            rows = range(first, 1800, 97)
            return all(int(x[i : i + 200].sum()) == sum(range(i * 500, (i + 200) * 500)) for i in rows)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            print(set(pool.map(is_right, range(8))), is_right(0))
    """
    assert run_script(script) == "{True} True"
