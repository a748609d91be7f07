"""Run with PyTorch installed, this writes the checkpoints in torch_checkpoints/, which the tests read without it."""

import argparse
import collections
from pathlib import Path

FOLDER = Path(__file__).parent / "torch_checkpoints"
DTYPES = "bool uint8 int8 int16 int32 int64 uint16 float16 bfloat16 float32 float64 complex64 float8_e4m3fn float8_e5m2"


def views_of(base):
    """Of 24 elements. NumPy's arrays give the same."""
    return {
        "matrix": base.reshape(4, 6),
        "tied": base.reshape(4, 6),
        "transposed": base.reshape(4, 6).T,
        "rows": base.reshape(4, 6)[1:3],
        "columns": base.reshape(4, 6)[:, 1::2],
        "scalar": base[5],
        "empty": base[3:3],
    }


def main():
    import torch

    base = torch.arange(24.0)
    checkpoint = {
        "model": collections.OrderedDict(
            views_of(base), expanded=base[:3].expand(2, 3), parameter=torch.nn.Parameter(base)
        ),
        "dtypes": {name: torch.arange(4).to(getattr(torch, name)) for name in DTYPES.split()},
        "optimizer": {"state": {0: [base[:2], (base[2:4],)]}, "groups": [{"lr": 0.5, "params": [0, None]}]},
        "epoch": 2**40,
        "statistics": {"mean": base.numpy()},
        "arguments": argparse.Namespace(seed=1),
        "sparse": torch.eye(2).to_sparse(),
        "conjugated": torch.ones(2, dtype=torch.complex64).conj(),
        "layer": torch.nn.Linear(1, 1).requires_grad_(False),
    }
    for protocol in (2, 5):
        torch.save(checkpoint, FOLDER / f"protocol_{protocol}.pt", pickle_protocol=protocol)
    torch.save(base, FOLDER / "tensor.pt")
    torch.save(checkpoint["layer"], FOLDER / "module.pt")
    torch.save({"x": base}, FOLDER / "old.pt", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    main()
