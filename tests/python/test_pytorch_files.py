"""PyTorch's checkpoints. The fixtures are from torch_fixtures.py, and random ones need PyTorch itself."""

import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import tenure as tn
from layouts import assert_same, check_all_ways, random_array, random_slices
from limits import room_for
from torch_fixtures import DTYPES, FOLDER, views_of

BASE = np.arange(24, dtype="f4")
VIEWS = {**views_of(BASE), "expanded": np.broadcast_to(BASE[:3], (2, 3)), "parameter": BASE}


def rezipped(source, target, method=zipfile.ZIP_STORED, **replaced):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", method) as new:
        for name in old.namelist():
            new.writestr(name, replaced.get(name.rpartition("/")[2].removesuffix(".pkl"), old.read(name)))
    return target


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("mode", ["copy", "stream"])
def test_views_of_one_storage(device, protocol, mode):
    archive = tn.load(FOLDER / f"protocol_{protocol}.pt", device=device, mode=mode)
    for name, expected in VIEWS.items():
        assert_same(archive[f"model.{name}"], expected)
        assert archive.info(f"model.{name}").shape == np.shape(expected)


def test_dtypes_containers_and_other_values():
    archive = tn.load(FOLDER / "protocol_2.pt", device="cpu", mode="shared")
    for name in DTYPES.split():
        x = archive[f"dtypes.{name}"]
        assert (x.dtype.name, x.tolist()) == (name, [0, 1, 1, 1] if name == "bool" else [0, 1, 2, 3])
    assert (archive["optimizer.state.0.0"].tolist(), archive["optimizer.state.0.1.0"].tolist()) == ([0, 1], [2, 3])
    assert archive.attributes == {
        "optimizer.groups": [{"lr": 0.5, "params": [0, None]}],
        "epoch": 2**40,
        "arguments": "<argparse.Namespace>",
    }
    for name, cause in {
        "sparse": "only dense",
        "statistics.mean": "NumPy array",
        "conjugated": "resolve_conj",
        "layer": "Linear.*never executed",
    }.items():
        with pytest.raises(OSError, match=cause):
            archive[name]


def test_tied_weights_are_one_tensor():
    archive = tn.load(FOLDER / "protocol_2.pt", device="cpu")
    with room_for(None, "cpu"):
        assert archive["model.tied"] is archive["model.matrix"]
        assert tn.stats("cpu")["file_read_bytes"] == BASE.nbytes


def test_other_roots_and_the_old_format():
    assert_same(tn.load(FOLDER / "tensor.pt", device="cpu")["arr_0"], BASE)
    for name, cause in {"module.pt": "state_dict", "old.pt": r"before version 1\.6"}.items():
        with pytest.raises(OSError, match=cause):
            tn.load(FOLDER / name)


@pytest.mark.parametrize("mode", ["copy", "stream"])
def test_a_checkpoint_that_was_zipped_again(tmp_path, mode):
    archive = tn.load(
        rezipped(FOLDER / "protocol_2.pt", tmp_path / "m.bin", zipfile.ZIP_DEFLATED), device="cpu", mode=mode
    )
    for name, expected in VIEWS.items():
        assert_same(archive[f"model.{name}"], expected)


def test_a_pickle_is_never_executed(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    archive = tn.load(rezipped(FOLDER / "tensor.pt", tmp_path / "inner.pt", data=pickle.dumps({"trap": Trap()})))
    assert (list(archive), archive.metadata) == ([], {"trap": "<posix.mkdir>"})
    with pytest.raises(OSError, match=r"posix\.mkdir.*never executed"):
        tn.load(rezipped(FOLDER / "tensor.pt", tmp_path / "root.pt", data=pickle.dumps(Trap())))
    assert not (tmp_path / "sprung").exists()


def test_a_view_cannot_reach_outside_its_storage(tmp_path):
    archive = tn.load(rezipped(FOLDER / "tensor.pt", tmp_path / "m.pt", **{"0": bytes(92)}))
    with pytest.raises(OSError, match="outside its storage of 23 elements"):
        archive["arr_0"]


def test_shards_in_a_folder_with_a_trainers_state(tmp_path):
    shutil.copy(FOLDER / "protocol_2.pt", tmp_path / "pytorch_model-00001-of-00001.bin")
    shutil.copy(FOLDER / "module.pt", tmp_path / "optimizer.pt")
    index = {"weight_map": {"model.tied": "pytorch_model-00001-of-00001.bin"}}
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    assert_same(tn.load(tmp_path, device="cpu")["model.tied"], VIEWS["tied"])


@pytest.mark.parametrize("seed", range(30))
def test_random_views_are_read_as_pytorch_reads_them(device, tmp_path, seed):
    torch = pytest.importorskip("torch")
    generator = np.random.default_rng(seed)
    base = torch.from_numpy(random_array(generator, device))
    view = base[random_slices(generator, base.shape)] if seed % 2 else base
    torch.save({"base": base, "view": view.permute(generator.permutation(view.ndim).tolist())}, tmp_path / "m.pt")
    expected = torch.load(tmp_path / "m.pt")["view"].numpy()
    check_all_ways(lambda mode: tn.load(tmp_path / "m.pt", device=device, mode=mode)["view"], expected, generator)
