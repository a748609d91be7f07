"""The commands on whole checkpoints, and on each format."""

import json
import signal
import time

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse
from safetensors.numpy import load_file, save_file


def model(seed):
    generator = np.random.default_rng(seed)
    names = [f"layers.{layer}.{kind}_proj.weight" for layer in range(2) for kind in "qkv"]
    return {**{name: generator.standard_normal((8, 16), "f4") for name in names}, "steps": np.array([seed, 7])}


def test_each_runs_on_the_matches_and_passes_the_rest_through(tenure):
    a, b = model(1), model(2)
    save_file(a, tenure.folder / "a.safetensors", {"format": "pt"})
    np.savez(tenure.folder / "b.npz", **b)
    np.save(tenure.folder / "t.npy", np.float32(0.25))
    inputs = ["a=a.safetensors", "b=b.npz", "t=t.npy"]
    tenure.succeed(
        "eval", "a * t + b", *inputs, "--each", "*.[qv]_proj.*", "--skip", "layers.1.k*", "-o", "out.safetensors"
    )
    out = load_file(tenure.folder / "out.safetensors")
    assert set(out) == set(a) - {"layers.1.k_proj.weight"}
    for name, value in out.items():
        np.testing.assert_array_equal(value, a[name] / 4 + b[name] if name[9:10] in ("q", "v") else a[name])
    with safetensors.safe_open(tenure.folder / "out.safetensors", "np") as file:
        assert file.metadata() == {"format": "pt"}


def test_each_prints_without_an_output(host):
    np.savez(host.folder / "a.npz", x=np.arange(3), y=np.arange(4))
    assert json.loads(host.succeed("eval", "sum(a)", "a=a.npz", "--each", "*", "--json").stdout) == {"x": 3, "y": 6}
    printed = host.succeed("eval", '{"_low": min(a), "top of *": max(a)}', "a=a.npz", "--each", "[y]").stdout
    assert printed.split() == ["y_low:", "0", "top", "of", "y:", "3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "a=a.npz", "--each", "layer.*"], "no member matches 'layer.*'"),
        (["a", "a=a.npz:steps", "--each", "*"], "must be a whole archive"),
        (["a + b", "a=a.npz", "b=few.npz", "--each", "*"], "did you mean 'layers.0.q_proj.weight'"),
        (["a + b", "a=a.npz", "b=few.npz:*.*", "--each", "l*"], "has more of '*'"),
        (['{"x": a, "": a}', "a=twins.npz", "--each", "w"], "'wx' is given twice"),
    ],
)
def test_mistakes_with_each_write_nothing(host, arguments, cause):
    np.savez(host.folder / "a.npz", **model(0))
    np.savez(host.folder / "few.npz", **{"layers.0.q_proj.weight": np.ones(1)})
    np.savez(host.folder / "twins.npz", w=np.ones(1), wx=np.ones(1))
    assert cause in host.fail("eval", *arguments, "-o", "out.npz")
    assert "out.npz" not in host.files()


def test_an_error_of_the_program_names_the_member(host):
    np.savez(host.folder / "a.npz", **model(0))
    assert host.fail("eval", "a.mT", "a=a.npz", "--each", "*", "-o", "out.npz", lines=3).startswith("for 'steps': ")


@pytest.mark.parametrize("limit", [[], ["--memory-limit", "2MiB"]])
def test_memory_does_not_grow_with_the_number_of_members(host, limit):
    member_bytes = 4 * 2**20
    save_file({f"w{i}": np.full((1024, 1024), i, "f4") for i in range(12)}, host.folder / "a.safetensors")
    program = 's = max(abs(w)) + 1; {"": w / s, "_scale": s}'
    result = host.succeed(
        "eval", program, "w=a.safetensors", "--each", "*", "-o", "out.safetensors", "--stats", "--json", *limit
    )
    assert json.loads(result.stderr)["peak_bytes"] <= (member_bytes / 2 if limit else 3 * member_bytes)
    out = load_file(host.folder / "out.safetensors")
    assert (out["w3"][-1, -1], out["w3_scale"]) == (0.75, 4)


def test_statistics(host):
    noise = np.random.default_rng(0).standard_normal(5000)
    arrays = {
        "offset": (1e4 + noise).astype("f4"),
        "holes": np.array([1, np.nan, -np.inf, 3, np.inf], "f2"),
        "huge": np.array([1e308, 1.7e308]),
        "ids": np.array([2**63 + 1, 2**63 + 3], "u8"),
        "flags": np.array([True, False]),
        "waves": np.array([3 + 4j]),
        "empty": np.zeros(0),
        "words": np.array(["a"]),
    }
    np.savez(host.folder / "a.npz", **arrays)
    (listing,) = json.loads(host.succeed("info", "a.npz", "--stats", "--json").stdout)
    stats = {tensor["name"]: tensor["stats"] and list(tensor["stats"].values()) for tensor in listing["tensors"]}
    wide = arrays["offset"].astype("f8")
    assert stats.pop("offset") == pytest.approx([wide.min(), wide.max(), wide.mean(), wide.std(), 0, 0], rel=1e-12)
    assert stats.pop("huge") == pytest.approx([1e308, 1.7e308, 1.35e308, 0.35e308, 0, 0])
    assert stats.pop("ids")[:2] == arrays["ids"].tolist()
    assert stats == {
        "holes": [1, 3, 2, 1, 1, 2],
        "flags": [0, 1, 0.5, 0.5, 0, 0],
        "waves": [5, 5, 5, 0, 0, 0],
        "empty": [None, None, None, None, 0, 0],
        "words": None,
    }
    assert "min 1 max 3 mean 2 std 1 nan 1 inf 2" in " ".join(
        host.succeed("info", "a.npz:holes", "--stats").stdout.split()
    )


def test_only_skip_and_shards(host):
    a = model(0)
    (host.folder / "in").mkdir(), (host.folder / "out").mkdir()
    save_file(a, host.folder / "in/model.safetensors")
    (host.folder / "in/config.json").write_text("{}")
    selection = ["--only", "layers.0.*", "--only", "steps", "--skip", "*k_proj*"]
    host.succeed(
        "convert",
        "in",
        "out/M.SAFETENSORS.INDEX.JSON",
        *selection,
        "--shard-size",
        "300",
        "--dtype",
        "bf16",
        "--floats-only",
    )
    shards = [load_file(path) for path in sorted((host.folder / "out").glob("M-0000?-of-00002.safetensors"))]
    assert sorted(map(sorted, shards)) == [["layers.0.q_proj.weight", "steps"], ["layers.0.v_proj.weight"]]
    assert (
        shards[1]["layers.0.v_proj.weight"].tolist() == a["layers.0.v_proj.weight"].astype(ml_dtypes.bfloat16).tolist()
    )
    assert (
        host.succeed("diff", "out", "in", *selection, "--rtol", "0.01").stdout
        == "3 tensors: 1 equal, 2 within the tolerance\n"
    )
    assert "--only: no member matches 'x*'" in host.fail("convert", "in", "o.npz", "--only", "x*")
    assert "index.json" in host.fail("convert", "in", "o.safetensors", "--shard-size", "1GB")


def test_an_overflow_to_nan_is_a_loss(host):
    np.save(host.folder / "a.npy", np.array([1, 500, np.nan], "f4"))
    assert "1 of the 3 float32 values do not fit" in host.fail(
        "convert", "a.npy", "o.safetensors", "--dtype", "float8_e4m3fn", lines=2
    )


def test_diff_lists_what_differs_and_counts_the_rest(host):
    a = model(0)
    b = {name: value * np.float32(1.0001) if value.ndim == 2 else value for name, value in a.items()}
    b["layers.1.v_proj.weight"][2, 3] = np.inf
    np.savez(host.folder / "a.npz", **a), np.savez(host.folder / "b.npz", **b, extra=np.ones(1))
    result = host.run("diff", "a.npz", "b.npz", "--rtol", "1e-3")
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 5)
    assert result.stdout.endswith("8 tensors: 1 equal, 5 within the tolerance, 2 different\n")
    report = json.loads(host.run("diff", "a.npz", "b.npz", "--rtol", "1e-3", "--json").stdout)
    assert report["counts"] == {"equal": 1, "close": 5, "different": 2, "unreadable": 0}
    bad, extra = (tensor for tensor in report["tensors"] if tensor["verdict"] == "different")
    assert (bad["name"], bad["count"], bad["differing"]) == ("layers.1.v_proj.weight", 128, 1)
    assert (bad["largest_absolute"]["error"], bad["largest_absolute"]["index"]) == ("Infinity", [2, 3])
    assert extra["reason"] == "only in b.npz"


def test_strings_are_carried_over_where_they_can_be(host):
    matrix = scipy.sparse.random(20, 30, 0.2, "csr", random_state=0)
    scipy.sparse.save_npz(host.folder / "a.npz", matrix), scipy.sparse.save_npz(host.folder / "b.npz", matrix.tocsc())
    host.succeed("convert", "a.npz", "copy.npz", "--dtype", "float32", "--floats-only")
    assert abs(scipy.sparse.load_npz(host.folder / "copy.npz") - matrix).max() < 1e-7
    assert (
        host.succeed("diff", "a.npz", "copy.npz", "--atol", "1e-7").stdout
        == "5 tensors: 4 equal, 1 within the tolerance\n"
    )
    assert "format: 1 of 3 bytes differ" in host.run("diff", "a.npz", "b.npz").stdout
    assert host.fail("convert", "a.npz", "a.safetensors").endswith("--skip format leaves it out")
    host.succeed("convert", "a.npz", "a.safetensors", "--skip", "format")
    host.succeed("convert", "a.npz:format", "format.npy")
    assert np.load(host.folder / "format.npy") == b"csr"


def test_netcdf_becomes_a_zarr_store_that_xarray_opens(host):
    xr = pytest.importorskip("xarray")
    pytest.importorskip("netCDF4"), pytest.importorskip("zarr")
    t = np.linspace(250, 300, 120).reshape(10, 12)
    t[3, 3] = np.nan
    data = xr.Dataset({"t": (("y", "x"), t, {"units": "K"})}, {"x": np.arange(12.0)}, {"run": 7})
    packing = {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -1, "zlib": True, "chunksizes": (4, 5)}
    data.to_netcdf(host.folder / "a.nc", encoding={"t": packing})
    shown = host.succeed("info", "a.nc").stdout
    for part in [
        "hdf5, 2 tensors",
        "metadata run: 7",
        "(y: 10, x: 12)",
        "stored as int16, chunks (4, 5), compressed",
        'units: "K"',
    ]:
        assert part in shown
    for version in "23":
        host.succeed("convert", "a.nc", "a.zarr/", "--compress", "--chunks", "5,6", "--zarr-format", version, "--force")
        copy = xr.open_zarr(host.folder / "a.zarr", consolidated=False)
        xr.testing.assert_identical(copy, xr.load_dataset(host.folder / "a.nc"))
        assert copy["t"].encoding["chunks"] == (5, 6)
        assert host.succeed("diff", "a.nc", "a.zarr").stdout == "2 tensors: 2 equal\n"
    assert host.succeed("eval", "nanmax(t)", "t=a.zarr:t").stdout == "300.0\n"


def test_decoding_never_rounds_integers_in_silence(host):
    h5py = pytest.importorskip("h5py")
    for name, first in {"a.h5": 2**60 + 1, "b.h5": 2**60 + 2, "small.h5": 5}.items():
        with h5py.File(host.folder / name, "w") as file:
            file.create_dataset("ids", data=[first, -(2**63) + 2]).attrs["_FillValue"] = -(2**63) + 2
    for output in ("o.npy", "o.zarr"):
        assert "would round 1 of its integers; --no-decode" in host.fail("convert", "a.h5", output)
    host.succeed("convert", "a.h5", "o.zarr", "--no-decode")
    assert host.succeed("eval", "x[0]", "x=o.zarr", "--no-decode").stdout == f"{2**60 + 1}\n"
    assert [host.run("diff", "o.zarr", other).returncode for other in ("a.h5", "b.h5")] == [0, 1]
    host.succeed("convert", "small.h5", "o.npy")
    np.testing.assert_array_equal(np.load(host.folder / "o.npy"), [5, np.nan])


def test_results_have_only_the_names_and_attributes_that_still_hold(host):
    h5py = pytest.importorskip("h5py")
    with h5py.File(host.folder / "a.h5", "w") as file:
        for name, shape in {"wide": (2, 3), "square": (2, 2)}.items():
            stored = file.create_dataset(name, data=np.ones(shape, "i2"))
            stored.dims[0].label, stored.dims[1].label = "y", "x"
            stored.attrs.update({"scale_factor": 0.5, "valid_range": [0, 9], "units": "K"})

    def described(*arguments):
        host.succeed(*arguments, "--force")
        (listing,) = json.loads(host.succeed("info", "o.zarr", "--json").stdout)
        return [(tensor.get("dimensions"), tensor.get("attributes")) for tensor in listing["tensors"]]

    assert described("convert", "a.h5", "o.zarr") == [(["y", "x"], {"units": "K"})] * 2
    each = ["a=a.h5", "--each", "*", "-o", "o.zarr"]
    assert described("eval", "a + 1", *each) == [(None, None), (["y", "x"], None)]
    assert described("eval", "sum(a, 0)", *each, "--dimensions", "x") == [(["x"], None)] * 2


def test_a_folder_never_stands_for_a_stale_model_or_a_trainers_state(host):
    np.savez(host.folder / "a.npz", **model(0))
    (host.folder / "m").mkdir()
    (host.folder / "m/optimizer.pt").write_bytes(b"")
    assert "holds no model" in host.fail("info", "m")
    host.succeed("convert", "a.npz", "m/model.safetensors")
    (host.folder / "m/model.safetensors.index.json").write_text('{"weight_map": {"steps": "model.safetensors"}}')
    assert "1 tensor" in host.succeed("info", "m").stdout
    host.succeed("convert", "a.npz", "m/model.safetensors.index.json", "--force")
    assert "2 models" in host.fail("info", "m")
    assert "leaves no member" in host.fail("diff", "a.npz", "a.npz", "--skip", "*")


def test_gguf_is_written_decoded(host):
    gguf = pytest.importorskip("gguf")
    kind = gguf.GGMLQuantizationType.Q8_0
    blocks = gguf.quantize(model(0)["layers.0.q_proj.weight"].reshape(2, 64), kind)
    writer = gguf.GGUFWriter(host.folder / "m.gguf", "llama")
    writer.add_array("tokens", [f"token {number}" for number in range(5000)])
    writer.add_tensor("w", blocks, raw_dtype=kind)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    shown = host.succeed("info", "m.gguf").stdout
    assert "w  float32  (2, 64)  136 B  stored as Q8_0" in shown
    assert len(shown) < 400
    host.succeed("convert", "m.gguf", "m.safetensors")
    np.testing.assert_array_equal(load_file(host.folder / "m.safetensors")["w"], gguf.dequantize(blocks, kind))


def test_a_signal_leaves_the_old_store_and_no_other_folder(host):
    host.succeed("eval", "arange(3)", "-o", "a.zarr")
    process = host.start("eval", "sin(arange(2**27))", "-o", "a.zarr", "--compress", "--force")
    while not list(host.folder.glob(".tenure-*/c/0")):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert (process.returncode, host.files()) == (-signal.SIGTERM, ["a.zarr"])
    assert host.succeed("eval", "x", "x=a.zarr").stdout == "[0 1 2]\n"
