"""GGUF files against the gguf package."""

import numpy as np
import pytest
import tenure as tn
from layouts import assert_same
from limits import KIB, room_for

gguf = pytest.importorskip("gguf")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

Type = gguf.GGMLQuantizationType
DECODED = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]


def write(path, tensors, prepare=None, **options):
    """Each tensor is an array, or bytes and their type."""
    writer = gguf.GGUFWriter(path, "llama", **options)
    if prepare:
        prepare(writer)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    return path


def random_blocks(name, shape):
    """Any bytes are a block. Those whose scales are huge or not finite are left out."""
    length, size = gguf.GGML_QUANT_SIZES[Type[name]]
    count = np.prod(shape) // length
    blocks = np.random.default_rng(0).integers(0, 256, (8 * count + 50, size), np.uint8)
    largest = abs(gguf.dequantize(blocks, Type[name])).max(axis=1)
    blocks = blocks[largest < 1000][:count].reshape(*shape[:-1], -1)
    return (blocks, Type[name]), gguf.dequantize(blocks, Type[name])


@pytest.mark.parametrize("name", DECODED)
@pytest.mark.parametrize("mode", ["copy", "stream"])
def test_weights_equal_the_packages(device, tmp_path, name, mode):
    stored, expected = random_blocks(name, (3, 5, 512))
    path = write(tmp_path / "m.gguf", {"w": stored})
    archive = tn.load(path, device=device, mode=mode)
    info = archive.info("w")
    assert (info.dtype, info.shape, info.nbytes, info.stored_as) == (tn.float32, (3, 5, 512), stored[0].size, name)
    assert_same(archive["w"][1, 2:, 100:300], expected[1, 2:, 100:300])
    assert_same(archive["w"], expected)
    assert_same(tn.load(path, device=device, mode=mode, decode=False)["w"], stored[0])


def test_q8_k_which_the_package_lacks(tmp_path):
    blocks = np.zeros(4, [("d", "<f4"), ("q", "i1", 256), ("sums", "<i2", 16)])
    blocks["d"], blocks["q"] = [0.5, -3, 1e-3, 7], np.arange(1024).reshape(4, 256) * 37
    path = write(tmp_path / "m.gguf", {"w": (blocks.view(np.uint8).reshape(2, -1), Type.Q8_K)})
    assert_same(tn.load(path, device="cpu")["w"], (blocks["d"][:, None] * blocks["q"]).reshape(2, 512))


PRODUCTS = {
    "one vector": lambda x, w: w @ x[0],
    "a few rows": lambda x, w: x[:3] @ w.T,
    "a batch": lambda x, w: x @ w.T,
    "down the columns": lambda x, w: x[:, :512] @ w,
    "some rows": lambda x, w: x[:2] @ w[256:].T,
    "in halves": lambda x, w: x.astype("float16") @ w.astype("float16").T,
}


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0", "Q4_K", "Q6_K"])
@pytest.mark.parametrize("product", PRODUCTS)
def test_weights_are_decoded_inside_a_product_and_stay_quantised(device, tmp_path, name, product):
    stored, weights = random_blocks(name, (512, 1024))
    a = np.random.default_rng(1).standard_normal((40, 1024), "f4") / 100
    x, w = tn.asarray(a, device=device), tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=device)["w"]
    expected = PRODUCTS[product](a.astype("f8"), weights.astype("f8"))
    with room_for(None, device):
        before = tn.stats(device)["live_bytes"]
        for _ in range(6):
            tolerance = abs(expected).max() * (2e-3 if product == "in halves" else 1e-5)
            np.testing.assert_allclose(PRODUCTS[product](x, w), expected, atol=tolerance)
        assert tn.stats(device)["peak_bytes"] - before < weights.nbytes / 4


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_a_product_with_a_vector_reads_the_blocks_once(native_device, tmp_path, name):
    stored, weights = random_blocks(name, (512, 1024))
    w = tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=native_device)["w"]
    x = tn.asarray(np.ones(1024, "f4"), device=native_device)
    before = tn.stats(native_device)["launches"]
    np.testing.assert_allclose(w @ x, weights.sum(axis=1, dtype="f8"), atol=0.1)
    assert tn.stats(native_device)["launches"] - before == 1


def test_long_programs_never_store_the_weights(device, tmp_path):
    stored, weights = random_blocks("Q4_0", (256, 256))
    w = tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=device)["w"]
    x = tn.ones(256, dtype=tn.float32, device=device)
    with room_for(None, device):
        before = tn.stats(device)["live_bytes"]
        for _ in range(30):
            x = tn.tanh(w @ x) + abs(w).max()
        assert np.isfinite(x).all()
        assert tn.stats(device)["live_bytes"] - before < weights.nbytes / 8


def test_quantised_weights_stream_within_a_limit(device, tmp_path):
    stored, weights = random_blocks("Q4_K", (2048, 2048))
    w = tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=device, mode="stream")["w"]
    with room_for(2000 * KIB, device):
        tn.save(tmp_path / "w.npy", w)
        assert float(w.max()) == weights.max()
    assert_same(np.load(tmp_path / "w.npy"), weights)


def test_plain_types_and_metadata(tmp_path):
    arrays = {name: np.arange(24).astype(name).reshape(2, 3, 4) for name in ("f2", "f4", "f8", "i1", "i2", "i4", "i8")}

    def add_metadata(writer):
        writer.add_custom_alignment(256)
        writer.add_int8("small", -3), writer.add_uint64("large", 2**63), writer.add_float32("eps", 1e-5)
        (
            writer.add_bool("flag", True),
            writer.add_array("tokens", ["a", '"é\n']),
            writer.add_array("nested", [[1], [2, 3]]),
        )

    other = (np.arange(132, dtype=np.uint8).reshape(2, 66), Type.IQ2_XXS)
    brain = (np.array([0x80, 0x3F, 0, 0x40], np.uint8), Type.BF16)
    path = write(tmp_path / "m.gguf", {**arrays, "brain": brain, "other": other}, add_metadata)
    archive = tn.load(path, device="cpu")
    for name, a in arrays.items():
        assert_same(archive[name], a)
    assert (archive["brain"].dtype, archive["brain"].tolist()) == (tn.bfloat16, [1, 2])
    assert archive.attributes == {
        **{"general.architecture": "llama", "general.alignment": 256, "small": -3, "large": 2**63, "flag": True},
        **{"eps": float(np.float32(1e-5)), "tokens": ["a", '"é\n'], "nested": [[1], [2, 3]]},
    }
    assert (archive.metadata["general.architecture"], archive.metadata["small"]) == ("llama", "-3")
    with pytest.raises(OSError, match="IQ2_XXS is not supported"):
        archive["other"]
    assert_same(tn.load(path, device="cpu", decode=False)["other"], other[0])


def test_a_split_model_opens_by_its_first_file_or_its_folder(tmp_path):
    arrays = {f"t{number}": np.full(8, number, "f4") for number in range(5)}
    write(tmp_path / "m.gguf", arrays, split_max_tensors=2)
    for path in (tmp_path / "m-00001-of-00003.gguf", tmp_path):
        assert {name: x.tolist() for name, x in tn.load(path, device="cpu").items()} == {
            name: a.tolist() for name, a in arrays.items()
        }
    (tmp_path / "m-00003-of-00003.gguf").unlink()
    with pytest.raises(OSError, match="m-00003-of-00003"):
        tn.load(tmp_path)


def test_weights_can_be_assigned_to_and_looked_up(device, tmp_path):
    stored, weights = random_blocks("Q5_K", (64, 512))
    w = tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=device)["w"]
    earlier = w * 2
    assert_same(w[[3, 60, 3]], weights[[3, 60, 3]])
    w[1, :300] = 7
    assert_same(earlier, weights * 2)
    weights[1, :300] = 7
    assert_same(w, weights)


@pytest.mark.parametrize("name", ["Q8_0", "Q6_K"])
def test_a_lookup_decodes_only_its_rows(device, tmp_path, name):
    stored, weights = random_blocks(name, (512, 512))
    w = tn.load(write(tmp_path / "m.gguf", {"w": stored}), device=device)["w"]
    rows = np.array([[3, -1], [500, 3]])
    with room_for(None, device):
        before = tn.stats(device)["live_bytes"]
        assert_same(w[tn.asarray(rows, device=device)], weights[rows])
        assert_same(w[-7], weights[-7])
        assert tn.stats(device)["peak_bytes"] - before < weights.nbytes / 8
    with pytest.raises(IndexError, match="512 is out of range"):
        np.asarray(w[tn.asarray([0, 512], device=device)])
