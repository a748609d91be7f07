"""Calling kernels: grids, arguments, their place in the graph, caches and tuning."""

import itertools
import re
import types

import numpy as np
import pytest
import tenure as tn
from tenure import lang as tl

pytestmark = pytest.mark.usefixtures("native_device")

SCALE = 2


@tn.kernel
def axpy(a, x, y: tl.Output):
    i = tl.global_id()
    with tl.if_(i < x.shape[0]):
        y[i] += a * x[i]


def over(x):
    return {"groups": tl.ceil_div(x.size, 64), "items": 64}


def resident(device, *arrays):
    return [tn.asarray(a, device=device) for a in arrays]


@pytest.mark.parametrize(
    ("groups", "items"), [((5,), (7,)), ((2, 3, 4), (5, 3, 2)), ((3, 2), (8, 8, 4)), ((2,), (32, 32))]
)
def test_every_item_has_its_own_position(device, groups, items):
    @tn.kernel
    def positions(out: tl.Output):
        for axis in range(3):
            facts = [tl.item_id(axis), tl.group_id(axis), tl.group_count(axis), tl.group_size(axis)]
            out[tl.global_id(2), tl.global_id(1), tl.global_id(0), axis, 0] = tl.vector(facts)

    counts, sizes = np.array((*groups, 1, 1)[:3]), np.array((*items, 1, 1)[:3])
    shape = tuple(counts * sizes)[::-1]
    try:
        found = positions(tn.full((*shape, 3, 4), -1, dtype=tn.int32, device=device), groups=groups, items=items)
    except ValueError as error:
        if not re.search(r"a group has 1024 items, and vulkan:\d+ allows", str(error)):
            raise
        pytest.skip(str(error))
    at = np.stack(np.indices(shape)[::-1], axis=-1)
    np.testing.assert_array_equal(
        np.asarray(found), np.stack(np.broadcast_arrays(at % sizes, at // sizes, counts, sizes), -1)
    )


VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1:, ::-2],
    "column": lambda x: x[:, 2:3],
    "broadcast": lambda x: np.broadcast_to(x[0], (3, 20)),
    "pending": lambda x: (x * 2).T[1:],
    "empty": lambda x: x[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_read_in_place_and_outputs_start_from_any(device, view):
    @tn.kernel
    def add(x, out: tl.Output, size: tl.Output):
        size[()] = x.size
        for row in tl.range(x.shape[0]):
            for column in tl.range(tl.item_id(), x.shape[1], tl.group_size()):
                out[row, column] += x[row, column] + 1

    a = np.arange(120).reshape(6, 20)
    (x,) = resident(device, a)
    out, size = add(view(x), view(x), tn.asarray(-1, device=device), groups=1, items=16)
    np.testing.assert_array_equal(np.asarray(out), 2 * view(a) + 1)
    assert (int(size), x.tolist()) == (view(a).size, a.tolist())


@pytest.mark.parametrize("rows", [2**31 - 2**24, 2**31, 2**33])
def test_indices_are_compared_in_all_their_bits(device, rows):
    @tn.kernel
    def pick(x, wide, narrow, out: tl.Output):
        i = tl.item_id()
        out[i, 0] = tl.vector([x.get((row, 1), -1) for row in (wide[i], narrow[i], narrow[i].astype(tn.uint32))])

    wide = np.array([0, -1, rows - 1, rows, 2**31, -(2**31), 2**32, 2**32 + 1, -(2**32), 2**63 - 1])
    x = tn.broadcast_to(tn.asarray([4, 5], device=device), (rows, 2))
    found = pick(x, wide, wide.astype(np.int32), tn.zeros((10, 3), dtype=tn.int64, device=device), groups=1, items=10)
    every = np.stack([wide, wide.astype(np.int32), wide.astype(np.uint32)], axis=1)
    np.testing.assert_array_equal(np.asarray(found), np.where((every >= 0) & (every < rows), 5, -1))


def test_strides(device):
    @tn.kernel
    def strides(x, out: tl.Output):
        out[0] = tl.vector(x.strides)

    x = tn.zeros((4, 5, 6), device=device)[::2, ::-1].mT
    assert strides(x, tn.arange(3, device=device), groups=1, items=1).tolist() == [60, 1, -6]


def test_ranges_are_pythons(device):
    @tn.kernel
    def visit(bounds, out: tl.Output):
        i = tl.item_id()
        for k in tl.range(*bounds.load((i, 0), 3)):
            out[i] = out[i] * 31 + k
        for k in tl.range(i, -1, -2):
            out[i] += k

    bounds = list(itertools.product([-3, 0, 5], [-4, 0, 6], [-2, 0, 1, 3]))
    found = visit(np.array(bounds), tn.zeros(len(bounds), dtype=tn.int64, device=device), groups=1, items=len(bounds))
    visited = [range(*each) if each[2] else [] for each in bounds]
    wanted = [sum(k * 31**power for power, k in enumerate(reversed(each))) for each in visited]
    assert found.tolist() == [total + sum(range(i, -1, -2)) for i, total in enumerate(wanted)]


def test_a_range_ends_where_its_counter_would_wrap(device):
    @tn.kernel
    def count(bounds, out: tl.Output):
        i = tl.item_id()
        stop = tl.Var(bounds[i, 1])
        trips = tl.range(bounds[i, 0], stop, bounds[i, 2])
        stop.set(0)
        for _ in trips:
            out[i] += 1
            with tl.if_(out[i] > 50):
                tl.break_()

    most = 2**63 - 1
    bounds = [(5, 10, most), (0, most, 2**62), (-5, -most, -most - 1), (-most - 1, most, most), (most - 3, most, 2)]
    found = count(np.array(bounds), tn.zeros(5, dtype=tn.int32, device=device), groups=1, items=5)
    assert found.tolist() == [len(range(*each)) for each in bounds]


@pytest.mark.parametrize("name", ["uint8", "int32", "int64"])
def test_ceil_div_does_not_overflow(device, name):
    @tn.kernel
    def pieces(out: tl.Output):
        tile = tl.shared((4, 16), out.dtype)
        out[tl.item_id()] = tl.ceil_div(out[tl.item_id()], tl.local(tile.shape, tile.dtype).size // 4)

    numbers = [np.iinfo(name).min, 0, 1, 16, 17, np.iinfo(name).max]
    found = pieces(tn.asarray(numbers, dtype=name, device=device), groups=1, items=6)
    assert found.tolist() == [tl.ceil_div(number, 16) for number in numbers] == [-(-n // 16) for n in numbers]


def test_a_barrier_orders_writes_to_an_output(device):
    @tn.kernel
    def rotate(out: tl.Output):
        i = tl.item_id()
        for _ in tl.range(50):
            neighbour = out[tl.group_id(), (i + 37) % 256] + out[tl.group_id(), i] % 2
            tl.barrier()
            out[tl.group_id(), i] = neighbour
            tl.barrier()

    a = np.arange(1024, dtype=np.int32).reshape(4, 256)
    found = rotate(*resident(device, a), groups=4, items=256)
    for _ in range(50):
        a = np.roll(a, -37, axis=1) + a % 2
    np.testing.assert_array_equal(np.asarray(found), a)


def test_shared_arrays_never_alias_and_a_large_local_array_is_filled(device):
    def published(value):
        array = tl.shared(64, tn.int32)
        array[tl.item_id()] = value
        return array

    @tn.kernel
    def gather(out: tl.Output):
        i = tl.item_id()
        own = tl.local((20, 20), tn.int32, i)
        own[i % 20, 3] = 1000
        arrays = [published(i * factor) for factor in (1, 10, 100)]
        tl.barrier()
        out[i] = sum(array[63 - i] for array in arrays) + own[0, 3] + own[19, 19]

    i = np.arange(64)
    found = gather(tn.zeros(64, dtype=tn.int32, device=device), groups=1, items=64)
    np.testing.assert_array_equal(np.asarray(found), 111 * (63 - i) + np.where(i % 20 == 0, 1000, i) + i)


def test_a_call_is_lazy_and_sees_its_arguments_as_they_were(device):
    x, y = resident(device, np.arange(100.0), np.ones(100))
    tn.reset_stats(device)
    z = axpy(2, x, y, **over(x))
    assert "kernel 'axpy': 2 groups of 64 items" in tn.explain(z)
    assert tn.stats(device)["launches"] == 0
    x[0] = y[1] = -1
    np.testing.assert_array_equal(np.asarray(z + 1), 2 * np.arange(100) + 2)
    assert (float(y[0]), float(y[1])) == (1, -1)


def test_memory_that_another_library_writes_is_read_at_the_call():
    a = np.arange(100.0)
    x = tn.from_dlpack(a)
    z = axpy(1, x, x, **over(x))
    a[:] = -1
    np.testing.assert_array_equal(np.asarray(z), 2 * np.arange(100))


def test_one_launch_makes_every_output_whichever_are_kept(device):
    @tn.kernel(checks=False)
    def three(a, b, c, d, first: tl.Output, second: tl.Output, third: tl.Output):
        i = tl.item_id()
        first[i], second[i], third[i] = a[i] + b[i], c[i], d[i]

    inputs = resident(device, *np.arange(8).reshape(4, 2))
    blank = tl.uninitialized(2, dtype=tn.int64, device=device)
    tn.reset_stats(device)
    first, second, third = three(*inputs, blank, blank, blank, groups=1, items=2)
    del second
    assert (third.tolist(), first.tolist(), tn.stats(device)["launches"]) == ([6, 7], [2, 4], 1)


def test_a_loop_of_calls_updates_in_place_and_stays_bounded(device):
    x, y = resident(device, np.ones(1 << 18, np.float32), np.zeros(1 << 18, np.float32))
    tn.synchronize(device)
    tn.reset_stats(device)
    before = tn.stats(device)["live_bytes"]
    for step in range(200):
        y = axpy(step % 2, x, y, **over(x))
    assert tn.stats(device)["launches"] > 0
    assert (np.asarray(y) == 100).all()
    assert tn.stats(device)["peak_bytes"] - before < 1 << 20


def test_no_groups_leave_the_output_as_it_was(device):
    x, y = resident(device, np.ones(3), np.arange(3.0))
    assert axpy(1, x, y, groups=(0, 4), items=8).tolist() == [0, 1, 2]


def test_a_scope_starts_its_kernels_on_its_stream(device):
    x, y = resident(device, np.arange(1000.0), np.ones(1000))
    tn.reset_stats(device)
    with tn.Stream(device):
        z = axpy(3, x, y, **over(x))
    assert tn.stats(device)["launches"] > 0
    np.testing.assert_array_equal(np.asarray(z), 3 * np.arange(1000) + 1)


def test_the_cache_key_is_the_content(device, run_script, tmp_path):
    script = """
        import sys, tenure as tn
        from tenure import lang as tl

        def run(name, factor, size, number):
            def body(n, out: tl.Output):
                out[tl.global_id()] = tl.global_id() * factor + n
            body.__name__ = name
            before = tn.stats(sys.argv[1])["compiles"]
            blank = tl.uninitialized(size, dtype=tn.int64, device=sys.argv[1])
            out = tn.kernel(body)(number, blank, groups=size, items=1)
            print(out.tolist()[-1], tn.stats(sys.argv[1])["compiles"] - before)

        tn.eval(tn.full((), 1, device=sys.argv[1]))
        run("first", 2, 3, 0)
        run("first", 5, 3, 0)
        run('"); other', 5, 9, 7)
    """
    cache = str(tmp_path / "cache")
    assert run_script(script, device, TENURE_CACHE_DIR=cache).split("\n") == ["4 1", "10 1", "47 0"]
    assert run_script(script, device, TENURE_CACHE_DIR=cache).split("\n") == ["4 0", "10 0", "47 0"]


def scaled(value):
    return value * SCALE


def test_a_stored_trace_is_never_a_stale_one(device, monkeypatch):
    offset, terms = 0, [1]

    @tn.kernel
    def by_names(out: tl.Output, *, function=scaled, number=1):
        out[0] = function(tl.astype(1, tn.float32)) + offset + tl.copysign(1, number)

    @tn.kernel
    def by_list(out: tl.Output):
        out[0] = sum(terms)

    def run(kernel, **parameters):
        return float(kernel(tn.zeros(1, device=device), groups=1, items=1, **parameters)[0])

    assert (run(by_names), run(by_list)) == (3, 1)
    monkeypatch.setitem(globals(), "SCALE", 20)
    assert run(by_names) == 21
    offset = 100
    terms.append(5)
    assert (run(by_names), run(by_list), run(by_names, function=lambda value: -value)) == (121, 6, 100)
    assert (run(by_names, number=0.0), run(by_names, number=-0.0)) == (121, 119)


def test_a_module_of_settings_is_read_at_every_call(device):
    settings = types.ModuleType("settings")

    def scale_in(module):
        return module.scale

    @tn.kernel
    def put(out: tl.Output):
        out[0] = scale_in(settings)

    for settings.scale in (1, 2):
        assert put(tn.zeros(1, device=device), groups=1, items=1).tolist() == [settings.scale]


def test_a_trace_is_reused(device, capsys):
    @tn.kernel
    def noisy(n, out: tl.Output, *, factor):
        print("traced", factor)
        out[tl.global_id()] = n * factor

    for size, factor in [(4, 2), (8, 2), (8, 3), (12, 2)]:
        found = noisy(size, tn.zeros(size, device=device), factor=factor, groups=size, items=1)
        assert found.tolist() == [size * factor] * size
    assert capsys.readouterr().out == "traced 2\ntraced 3\n"


def test_the_source_is_the_devices_and_holds_no_name(device):
    x, y = resident(device, np.ones(3), np.ones(3))
    source = axpy.source(1, x, y, **over(x))
    assert {"cpu": "define void @kernel", "cuda": ".entry tenure_kernel", "vulkan": "64 items a group"}[
        x.device.kind
    ] in source
    assert "axpy" not in source
    assert len(axpy.unchecked().source(1, x, y, **over(x))) < len(source)


def test_a_dry_run_takes_a_job_with_kernels():
    def job(device):
        x = tn.ones(1000, device=device)
        return axpy(1, x, x, **over(x)).tolist()

    placement = tn.choose_device(job)
    assert job(placement.device) == [2] * 1000
    assert "rror" not in placement.reasons


TUNED = """
    import sys, tenure as tn
    from tenure import lang as tl

    @tn.kernel
    def fill(out: tl.Output, *, words):
        tile = tl.shared(words, tn.int32)
        tile[0] = 1
        out[tl.global_id()] = tile[0]

    def job(words):
        return fill(tl.uninitialized(size, dtype=tn.int32, device=sys.argv[1]), words=words, groups=size, items=1)

    for size in map(int, sys.argv[2:]):
        before = tn.stats(sys.argv[1])["launches"]
        print(tn.autotune([1 << 20, 8, 16], job), tn.stats(sys.argv[1])["launches"] > before)
"""


def test_autotune_times_once_for_each_size_class_and_passes_over_what_does_not_fit(device, run_script, tmp_path):
    cache = str(tmp_path / "cache")
    first = [
        line.split() for line in run_script(TUNED, device, "100", "120", "1000", TENURE_CACHE_DIR=cache).split("\n")
    ]
    assert [timed for _, timed in first] == ["True", "False", "True"]
    assert first[0][0] == first[1][0] and {first[0][0], first[2][0]} <= {"8", "16"}
    assert run_script(TUNED, device, "1000", TENURE_CACHE_DIR=cache) == f"{first[2][0]} False"
    for entry in (tmp_path / "cache" / "tuning-v1").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert run_script(TUNED, device, "1000", TENURE_CACHE_DIR=cache).endswith("True")


def test_autotune_hides_no_mistake(device):
    x, short = resident(device, np.ones(100), np.ones(10))
    with pytest.raises(IndexError, match="axpy"):
        tn.autotune([32, 64], lambda items: axpy(1, x, short, groups=2, items=items))
    with pytest.raises(ValueError, match="4096 items"):
        tn.autotune([2048, 4096], lambda items: axpy(1, x, x, groups=2, items=items))
    with pytest.raises(ValueError, match="at least 1"):
        tn.autotune([64, 0], lambda items: axpy(1, x, x, groups=2, items=items))
    with pytest.raises(ValueError, match="no candidates"):
        tn.autotune([], lambda _: x)
    with pytest.raises(ValueError, match="calls no kernel"):
        tn.autotune([1, 2], lambda _: x)
