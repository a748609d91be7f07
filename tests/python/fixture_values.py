"""What the files under fixtures/ hold, computed without Tenure.

Each folder there was written by the release that it is named for, and is never written again. To add one, run this
file with the new release's package: `python fixture_values.py fixtures/VERSION`.
"""

import pickle
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

COUNTS = np.arange(24).reshape(2, 3, 4)
FLOATS = np.array([[0.1, -0.0, 1 / 3], [np.inf, np.nan, -60000]])
# A field's elements are its canonical integers, with an extension's coefficients along the last axis.
FIELDS = {
    "koalabear": (-(COUNTS**5) % (2**31 - 2**24 + 1)).astype("u4"),
    "babybear4": (-(COUNTS**5) % (2**31 - 2**27 + 1)).astype("u4"),
    "goldilocks": np.array([0, 1, 2**63 + 5, 2**64 - 2**32], "u8"),
}
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# By the name of the tensor's dtype, and then whatever else is special about it.
VALUES = {
    "bool": COUNTS % 3 == 0,
    **{name: np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name) for name in INTEGERS},
    **{name: FLOATS.astype(name) for name in ("float16", "float32", "float64")},
    "bfloat16": FLOATS.astype(ml_dtypes.bfloat16),
    **{name: (COUNTS / 7 - 1j * COUNTS).astype(name) for name in ("complex64", "complex128")},
    **FIELDS,
    "float32 scalar": np.array(2.5, "f4"),
    "int32 empty": np.zeros((0, 3), "i4"),
    "int32 transposed": COUNTS.astype("i4").T,
}
METADATA = {"format": "pt", "note": 'naïve "quotes"\n'}
PROTOCOLS = range(6)
SINGLE_FILES = {"float32.npy": "float32", "field.npy": "babybear4"}
# Each with the names that its format can hold.
ARCHIVES = {
    "stored.npz": [name for name in VALUES if name != "bfloat16"],
    "deflated.npz": [name for name in VALUES if name != "bfloat16"],
    "tensors.safetensors": [name for name in VALUES if name != "complex128"],
}


def write(folder):
    import tenure as tn

    def tensor_of(name, a):
        if name == "bfloat16":
            return tn.asarray(a.astype("f4"), device="cpu").astype(tn.bfloat16)
        if name.endswith("transposed"):
            return tn.permute_dims(tn.asarray(a.T, device="cpu"), (2, 1, 0))
        return tn.asarray(a, device="cpu").astype(getattr(tn, name.split()[0]))

    folder.mkdir()
    tensors = {name: tensor_of(name, a) for name, a in VALUES.items()}
    for file, name in SINGLE_FILES.items():
        tn.save(folder / file, tensors[name])
    for file, names in ARCHIVES.items():
        options = {"metadata": METADATA} if file.endswith("safetensors") else {"compress": "deflated" in file}
        tn.save(folder / file, {name: tensors[name] for name in names}, **options)
    for protocol in PROTOCOLS:
        (folder / f"protocol_{protocol}.pickle").write_bytes(pickle.dumps(tensors, protocol))
    buffers = []
    (folder / "out_of_band.pickle").write_bytes(pickle.dumps(tensors, 5, buffer_callback=buffers.append))
    (folder / "out_of_band.hex").write_text("".join(bytes(buffer).hex() + "\n" for buffer in buffers))
    (folder / "dtypes_and_device.pickle").write_bytes(pickle.dumps((tn.bfloat16, tn.koalabear, tn.Device("cuda:1"))))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
