"""Files and pickles that earlier releases wrote still give the same values, on every device."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import tenure as tn
from fixture_values import ARCHIVES, FIELDS, METADATA, PROTOCOLS, SINGLE_FILES, VALUES


@pytest.fixture(params=sorted((Path(__file__).parent / "fixtures").iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


def assert_holds(x, name, device, dtype_name):
    expected = VALUES[name]
    assert (x.dtype.name, x.device) == (dtype_name, device)
    if name == "bfloat16":
        x, expected = x.astype(tn.float32), expected.astype("f4")
    found = np.asarray(x)
    np.testing.assert_array_equal(found, expected, strict=True)
    if found.dtype.kind == "f":
        assert np.signbit(found[found == 0]).tolist() == np.signbit(expected[expected == 0]).tolist()


@pytest.mark.parametrize("mode", ["copy", "stream"])
def test_files(release, device, mode):
    for file, name in SINGLE_FILES.items():
        assert_holds(tn.load(release / file, device=device, mode=mode), name, device, VALUES[name].dtype.name)
    for file, names in ARCHIVES.items():
        archive = tn.load(release / file, device=device, mode=mode)
        assert sorted(archive) == sorted(names)
        assert archive.metadata == (METADATA if file.endswith("safetensors") else {})
        for name, x in archive.read().items():
            assert archive.info(name).is_compressed == ("deflated" in file)
            assert_holds(x, name, device, VALUES[name].dtype.name)
            if name in FIELDS:
                assert_holds(x.astype(getattr(tn, name)), name, device, name)


def unpickle(path, device, buffers=None):
    """As if the pickle, which was made on cpu, named `device`."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            if not module.startswith("tenure"):
                return found
            return lambda *state: found(
                *(device if isinstance(each, str) and each == "cpu" else each for each in state)
            )

    return Unpickler(io.BytesIO(path.read_bytes()), buffers=buffers).load()


def test_pickles(release, device):
    buffers = [bytes.fromhex(line) for line in (release / "out_of_band.hex").read_text().splitlines()]
    loaded = [unpickle(release / f"protocol_{protocol}.pickle", device) for protocol in PROTOCOLS]
    for tensors in [*loaded, unpickle(release / "out_of_band.pickle", device, buffers)]:
        assert list(tensors) == list(VALUES)
        for name, x in tensors.items():
            assert_holds(x, name, device, name.split()[0])


def test_pickled_dtypes_and_devices(release):
    found = pickle.loads((release / "dtypes_and_device.pickle").read_bytes())
    assert found == (tn.bfloat16, tn.koalabear, tn.Device("cuda:1"))
