"""Which names share elements, and what a write or a small result costs in memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn

ROW_BYTES = 1024 * 4
IDIOMS = [
    "s = 0; out = []\nfor k in x[0]: s += k; out.append(s)",
    "s = x.sum(); t = s; s /= 2; out = [s, t]",
    "s = xp.asarray(x[0].tolist()[1], device=x.device); t = s; s += 1; out = [t]",
    "s = xp.zeros_like(x[0, 0]).copy(); t = s; s += 1; out = [t]",
    "s = x[0, 1, ...]; s += 5; out = x",
    "x[1, 1] += 0.5; out = x",
    "for k in xp.arange(3, device=x.device): x[k][0] = 77\nout = x",
    "row = x[xp.argmax(x[0])]; x[2, 1] = -1; row[::2] += 100; out = [row, x[2]]",
    "k = xp.argmax(x[0]); x[k] += 1; x.T[k][x.T[k] > 5] = 0; x[k][[0, 0]] = [4, 6]; out = x",
    "k = xp.argmax(x[0]); x.reshape(3, 1, 3)[k][k - 2].reshape(3, 1)[1] = -5; out = x",
    "row = x[xp.ones((), dtype=xp.int64, device=x.device)]; row[0] = 77; out = x",
    "x[:, 0].ravel()[0] = 7; x[1].ravel()[0] = 8; out = x",
    "y = xp.unstack(x[0])[1]; y += 9; out = x",
    "x[1].fill(4); out = x",
]


@pytest.mark.parametrize("source", IDIOMS)
def test_idioms_alias_as_in_numpy(device, source):
    a = np.arange(9).reshape(3, 3)
    mine, theirs = {"xp": tn, "x": tn.asarray(a, device=device)}, {"xp": np, "x": a}
    for names in (mine, theirs):
        exec(source, names)
    assert [item.tolist() for item in mine["out"]] == [item.tolist() for item in theirs["out"]]


def test_a_scalar_index_is_checked_without_a_wait(device):
    x = tn.asarray(np.eye(3), device=device)
    tn.reset_stats(device)
    x[tn.argmax(x[1])][0] = 5
    beyond = x[tn.argmax(x[2]) + 1]
    assert tn.stats(device)["readbacks"] == 0
    assert x[:, 0].tolist() == [1, 5, 0]
    with pytest.raises(IndexError):
        beyond.tolist()


@pytest.mark.parametrize("part", [tn.real, tn.imag, np.real])
def test_a_write_to_a_complex_part_reaches_the_tensor(device, part):
    z = tn.full(2, 1 + 1j, dtype=tn.complex64, device=device)
    part(z)[0] = 9
    assert z.tolist() == [1 + 9j if part is tn.imag else 9 + 1j, 1 + 1j]


def test_flattening_transposed_foreign_memory_copies():
    a = np.arange(4.0).reshape(2, 2).T
    flat = tn.from_dlpack(a).reshape(-1)
    a[...] = 0
    assert flat.tolist() == [0, 2, 1, 3]


def test_the_memory_of_a_row_chosen_by_a_scalar_is_shared():
    x = tn.asarray(np.eye(3), device="cpu")
    np.from_dlpack(x[tn.argmax(x[1])])[2] = 7
    assert x[1].tolist() == [0, 1, 7]


def test_augmented_assignment_to_a_view_loses_no_update(device):
    x = tn.zeros((3, 20_000), device=device)

    def count(_):
        for _ in range(100):
            x[1] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert x[:, 0].tolist() == [0, 400, 0]


def peak_growth(device, work):
    tn.reset_stats(device)
    before = tn.stats(device)["live_bytes"]
    work()
    return tn.stats(device)["peak_bytes"] - before


COPIES = ["x[i].copy()", "x[i].flatten()", "+x[i]", "tn.take(x, i, axis=0)", "x[i] * 1", "x[[i]][0]"]


@pytest.mark.parametrize("copy", COPIES)
def test_a_copied_row_does_not_make_writes_copy_the_base(device, copy):
    x, kept = tn.asarray(np.ones((1024, 1024), np.float32), device=device), []

    def work():
        for i in range(10):
            kept.append(eval(copy, {"tn": tn, "x": x, "i": i}))
            x[i] = 2
        tn.eval(x)

    assert peak_growth(device, work) <= 20 * ROW_BYTES
    assert (tn.stack(kept).sum().item(), x.sum().item()) == (10 * 1024, 1034 * 1024)


def test_scatter_add_reuses_the_memory_of_a_dropped_tensor(device):
    names = {"tn": tn, "x": tn.asarray(np.ones((1024, 1024), np.float32), device=device)}
    loop = "for _ in range(10): x = tn.scatter_add(x, [1, 5], x[[1, 5]])\ntn.eval(x)"
    assert peak_growth(device, lambda: exec(loop, names)) <= 20 * ROW_BYTES
    assert names["x"][:6, 0].tolist() == [1, 1024, 1, 1, 1, 1024]


@pytest.mark.parametrize("result", ["x[3]", "x[:3].copy()", "x[:3] * 2", "x[[1, 2]]", "tn.topk(x, 3).values"])
def test_small_results_do_not_keep_their_inputs(device, result):
    a, kept = np.ones(1 << 20), []

    def work():
        kept.extend(eval(result, {"tn": tn, "x": tn.asarray(a, device=device)}) for _ in range(16))

    assert peak_growth(device, work) <= 5 * a.nbytes
    assert tn.stack(kept).min().item() >= 1
