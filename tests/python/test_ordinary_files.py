"""NumPy's files as people have them, open files, other libraries' arrays, and the ways to name a file."""

import gzip
import io
import json
import pickle
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse
import tenure as tn
from layouts import assert_same
from limits import MIB, room_for

MIXED = {
    "numbers": np.arange(6.0).reshape(2, 3),
    "words": np.asfortranarray([["a", "bé"], ["ccc", ""]]),
    "bytes": np.array(b"csr"),
    "dates": np.arange(3).astype("M8[D]"),
    "spans": np.arange(3).astype(">m8[10ms]"),
    "long": np.ones(2, np.longdouble),
    "records": np.array([(1, "x")], [("é", "i4"), ("名", "U2")]),
    "none": np.zeros((0, 2), "U3"),
}


def assert_all_same(loaded, expected):
    assert list(loaded) == list(expected)
    for name, a in expected.items():
        assert np.asarray(loaded[name]).dtype == a.dtype
        np.testing.assert_array_equal(loaded[name], a)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_members_that_no_tensor_holds_are_numpys_arrays(tmp_path, save):
    save(tmp_path / "in.npz", **MIXED)
    loaded = dict(tn.load(tmp_path / "in.npz", device="cpu"))
    assert [name for name, value in loaded.items() if isinstance(value, tn.Tensor)] == ["numbers"]
    assert_all_same(loaded, MIXED)
    for content in (loaded, tn.load(tmp_path / "in.npz", device="cpu")):
        tn.save(tmp_path / "out.npz", content)
        assert_all_same(np.load(tmp_path / "out.npz"), MIXED)
    with pytest.raises(OSError, match=r"\.safetensors has no name for '<U3', the dtype of 'words'"):
        tn.save(tmp_path / "out.safetensors", loaded)


def test_a_sparse_matrix_survives_a_copy(tmp_path):
    matrix = scipy.sparse.random(20, 30, 0.2, "csr", random_state=0)
    scipy.sparse.save_npz(tmp_path / "in.npz", matrix)
    tn.save(tmp_path / "out.npz", dict(tn.load(tmp_path / "in.npz", device="cpu")))
    assert (scipy.sparse.load_npz(tmp_path / "out.npz") != matrix).nnz == 0


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("mode", ["copy", "stream"])
@pytest.mark.parametrize("shape", [(), (0,), (30000,), (3, 5)])
def test_a_structured_npy_is_an_archive_of_its_fields(device, tmp_path, order, mode, shape):
    fields = [
        ("on", "?"),
        (("title", "big"), ">i4"),
        ("xy", "f4", (2, 3)),
        ("in", [("a", "u2"), ("s", "S3")]),
        ("u", "U2", (2,)),
    ]
    a = np.zeros(shape, np.dtype(fields, align=True), order)
    expected = {"on": a["on"], "big": a["big"], "xy": a["xy"], "in/a": a["in"]["a"], "in/s": a["in"]["s"], "u": a["u"]}
    for field in expected.values():
        field[...] = np.arange(field.size).reshape(field.shape) % 97
    np.save(tmp_path / "a.npy", a)
    archive = tn.load(tmp_path / "a.npy", device=device, mode=mode)
    assert list(archive) == list(expected)
    for name, field in expected.items():
        assert_same(archive[name], field)


def test_bfloat16_as_ml_dtypes_writes_it(tmp_path):
    a = np.linspace(-3, 3, 7).astype(ml_dtypes.bfloat16)
    np.save(tmp_path / "in.npy", a)
    x = tn.load(tmp_path / "in.npy", device="cpu")
    assert (x.dtype, bytes(x)) == (tn.bfloat16, a.tobytes())
    tn.save(tmp_path / "out.npy", x)
    assert np.load(tmp_path / "out.npy").view(a.dtype).tolist() == a.tolist()
    np.save(tmp_path / "void.npy", np.zeros(2, "V2"))
    assert tn.load(tmp_path / "void.npy").dtype == np.dtype("V2")


@pytest.mark.parametrize("descr", ["<d", "<l", "|?", ">f", "B", "<H", "=q", "<e", "<F"])
def test_the_codes_of_c_types(tmp_path, descr):
    a = np.arange(3).astype(descr)
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": (3,)})
        file.write(a.tobytes())
    assert_same(tn.load(tmp_path / "a.npy", device="cpu"), np.load(tmp_path / "a.npy"))


def test_narrow_safetensors_dtypes_are_bytes(tmp_path):
    header = {
        "scales": {"dtype": "F8_E8M0", "shape": [2, 2], "data_offsets": [0, 4]},
        "packed": {"dtype": "F4", "shape": [2, 4], "data_offsets": [4, 8]},
    }
    text = json.dumps(header).encode()
    (tmp_path / "in.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + bytes(range(8)))
    archive = tn.load(tmp_path / "in.safetensors")
    assert (archive.info("packed").shape, archive.info("packed").stored_as) == ((2, 4), "F4")
    with pytest.raises(OSError, match=r"'F4' is not supported.*decode=False"):
        archive["packed"]
    tn.save(tmp_path / "out.safetensors", archive)
    copied = dict(safetensors.deserialize((tmp_path / "out.safetensors").read_bytes()))
    assert copied == dict(safetensors.deserialize((tmp_path / "in.safetensors").read_bytes()))
    assert tn.load(tmp_path / "out.safetensors", device="cpu", decode=False)["packed"].tolist() == [[4, 5], [6, 7]]


@pytest.mark.parametrize("kind", ["buffered", "raw", "memory", "gzip"])
def test_arrays_follow_each_other_in_an_open_file(tmp_path, kind):
    arrays = [np.arange(5), np.ones((2, 3), "f4"), np.arange(400000)]
    with (gzip.open if kind == "gzip" else open)(tmp_path / "many", "wb") as file:
        np.save(file, arrays[0]), np.save(file, arrays[1]), tn.save(file, tn.asarray(arrays[2], device="cpu"))
        file.write(b"rest")
    openers = {"buffered": lambda path: open(path, "rb"), "raw": io.FileIO, "gzip": gzip.open}
    with openers.get(kind, lambda path: io.BytesIO(path.read_bytes()))(tmp_path / "many") as file:
        file.read(3), file.seek(0)
        for a in arrays:
            assert_same(tn.load(file, device="cpu"), a)
        assert file.read() == b"rest"


def test_archives_in_memory_and_text_files(tmp_path):
    file = io.BytesIO()
    tn.save(file, {"a": tn.arange(3, device="cpu")})
    assert np.load(io.BytesIO(file.getvalue()))["a"].tolist() == [0, 1, 2]
    for content in (file.getvalue(), safetensors.numpy.save({"a": np.arange(3)})):
        assert tn.load(io.BytesIO(content), device="cpu")["a"].tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="'rb'"):
        tn.load(io.StringIO("x"))
    with pytest.raises(OSError, match=r"<BytesIO>.*empty"):
        tn.load(io.BytesIO())


class Counted:
    """An array that notes the size of each slice."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.sizes = array, array.shape, array.dtype, []

    def __getitem__(self, index):
        self.sizes.append(self.array[index].nbytes)
        return self.array[index]


def test_anything_that_can_be_sliced_streams(device):
    a = np.random.default_rng(0).integers(0, 9, (3000, 1000)).astype(">i4")
    source = Counted(a)
    x = tn.load(source, device=device, mode="stream")
    assert_same(x[10:20:3, ::-2], a[10:20:3, ::-2])
    assert sum(source.sizes) < MIB / 10
    with room_for(2 * MIB, device):
        assert_same(x.sum(axis=0), a.sum(axis=0))
    assert max(source.sizes) <= MIB
    assert_same(tn.load(source, device=device), a)


def test_the_arrays_of_other_libraries(tmp_path):
    h5py, zarr, netcdf, da = map(pytest.importorskip, ["h5py", "zarr", "netCDF4", "dask.array"])
    a = np.arange(120000.0).reshape(400, 300)
    with h5py.File(tmp_path / "a.h5", "w") as file, netcdf.Dataset(tmp_path / "a.nc", "w") as dataset:
        dataset.createDimension("y", 400), dataset.createDimension("x", 300)
        packed = dataset.createVariable("a", "i4", ("y", "x"))
        packed.scale_factor = 0.5
        packed[:] = np.ma.masked_equal(a, 7)
        sources = [
            file.create_dataset("a", data=a, chunks=(64, 64)),
            zarr.array(a, chunks=(90, 50)),
            da.from_array(a, 150),
        ]
        for source in sources:
            assert_same(tn.load(source, device="cpu", mode="stream").max(axis=1), a.max(axis=1))
        assert_same(tn.load(packed, device="cpu", mode="stream"), np.where(a == 7, np.nan, a))


def test_an_error_of_the_array_reaches_the_caller():
    source = Counted(np.zeros((2000, 1000)))
    x = tn.load(source, device="cpu", mode="stream")
    source.array = source.array[:1500]
    with pytest.raises(ValueError, match="but the array gave"):
        float(x.sum())
    source.array = None
    with pytest.raises(TypeError, match="not subscriptable"):
        float(x.max())


def test_a_mistyped_key_gets_its_nearest_match(tmp_path):
    names = [f"model.layers.{layer}.self_attn.{kind}_proj.weight" for layer in range(30) for kind in "qkv"]
    tn.save(tmp_path / "m.safetensors", dict.fromkeys(names, tn.ones(1, device="cpu")))
    archive = tn.load(tmp_path / "m.safetensors")
    for typed in ("model.layer.17.selfattn.k_proj.weights", "layers.17.self_attn.k_proj.weight"):
        with pytest.raises(KeyError, match=r"did you mean 'model\.layers\.17\.self_attn\.k_proj\.weight'") as error:
            archive[typed]
        assert pickle.loads(pickle.dumps(error.value)).args == (typed,)
    assert archive.get("bias") is None


def test_homes_cases_and_other_names_of_dtypes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tn.save("~/A.NPY", tn.ones(2, dtype="half", device="cpu"))
    assert (np.load(tmp_path / "A.NPY").dtype, tn.load("~/A.NPY").dtype) == (np.float16, tn.float16)
    assert [tn.ones(1, device="cpu").astype(name).dtype for name in ("bf16", "fp16")] == [tn.bfloat16, tn.float16]


def test_shards_and_their_folder(tmp_path):
    arrays = {f"t{number}": np.full(100 * (1 + number % 3), number, "f4") for number in range(7)}
    tensors = {name: tn.asarray(a, device="cpu") for name, a in arrays.items()}
    tn.save(tmp_path / "model.safetensors.index.json", tensors, shard_size="1.2KB", metadata={"format": "pt"})
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    assert index["metadata"]["total_size"] == sum(a.nbytes for a in arrays.values())
    assert sorted({*index["weight_map"].values(), "model.safetensors.index.json"}) == sorted(
        path.name for path in tmp_path.iterdir()
    )
    for name, shard in index["weight_map"].items():
        held = safetensors.numpy.load_file(tmp_path / shard)
        assert_same(held[name], arrays[name])
        assert sum(a.nbytes for a in held.values()) <= 1200
    archive = tn.load(tmp_path, device="cpu")
    assert archive.metadata == {"format": "pt"}
    assert_all_same(archive, arrays)
    (tmp_path / "model.safetensors.index.json").unlink()
    with pytest.raises(OSError, match="directory with 5 models"):
        tn.load(tmp_path)


@pytest.mark.parametrize("name", ["a.zarr", "a.h5", "a.safetensors"])
def test_dask_reads_every_format(tmp_path, name):
    pytest.importorskip("dask.array")
    from tenure.dask import from_file

    a = np.arange(60000.0).reshape(300, 200)
    if name == "a.h5":
        with pytest.importorskip("h5py").File(tmp_path / name, "w") as file:
            file.create_dataset("x", data=a, chunks=(64, 64), compression="gzip")
    else:
        tn.save(tmp_path / name, {"x": tn.asarray(a, device="cpu")})
    for chunks in ("auto", (128, 90)):
        assert_same(from_file(tmp_path / name, "x", chunks=chunks, device="cpu").sum(axis=0).compute(), a.sum(axis=0))
