"""Arrays on "auto", which move between the host and a GPU. Each other device in turn stands for that GPU."""

import textwrap

import pytest
import tenure as tn

PRELUDE = """
import os
import numpy
import tenure as tn
import tenure.numpy as np

GPU = tn.Device(os.environ["TENURE_AUTO_GPU"])
rng = numpy.random.default_rng(0)


def start_gpu():
    tn.eval(tn.zeros(1, device=GPU))


def on_gpu(array):
    x = np.asarray(array)
    for _ in range(100):
        np.sin(x) ** x
        if x.location == GPU:
            return x
    raise AssertionError("it did not move")


def check(x, expected):
    numpy.testing.assert_allclose(numpy.asarray(x), expected, rtol=1e-6, atol=1e-6)
"""


@pytest.fixture
def run(run_script, native_device, tmp_path):
    """Runs a script with no stored profile, on a host that is slow by the estimates."""
    if native_device == "cpu":
        pytest.skip("cpu is the other side")

    def run_with_gpu(source, **more):
        settings = {"TENURE_AUTO_GPU": native_device, "TENURE_DEVICE": "", "TENURE_THREADS": "1", **more}
        return run_script(PRELUDE + textwrap.dedent(source), TENURE_CACHE_DIR=str(tmp_path / "cache"), **settings)

    return run_with_gpu


def test_auto_is_a_device_on_any_machine():
    x = tn.asarray([1.0, 2.0], device="auto")
    assert (x.device, x.location, (x + x).device, (x + x).tolist()) == ("auto", "cpu", "auto", [2.0, 4.0])


def test_light_work_starts_no_gpu_and_heavy_work_does(run):
    run("""
        def is_started():
            with open("/proc/self/maps") as maps:
                return any(name in maps.read() for name in ["libcuda" if GPU.kind == "cuda" else "libvulkan"])

        x = np.linspace(0, 1, 300_000)
        for i in range(50):
            x[i] += np.sum(np.sin(x))
        tn.synchronize()
        assert (x.device, x.location, is_started()) == ("auto", "cpu", False)
        assert repr(x[:1]).endswith("device='auto')")

        a = np.asarray(rng.random((4000, 4000), dtype=numpy.float32))
        product = a @ a
        assert (product.device, product.location, is_started()) == ("auto", GPU, True)
        assert (np.arange(3) + 1).location == "cpu"
    """)


def test_only_tenure_numpy_has_this_default(run):
    run("""
        made = [np.ones(2), np.r_[1:3], np.float32([1]), np.random.rand(2), np.add([1], [2]), np.roots([1, 2, 1])]
        np.save("a.npy", made[0])
        np.savez("a.npz", a=made[0])
        made += [np.load("a.npy"), np.load("a.npz")["a"], np.ndarray(2), np.asarray(numpy.ones(2), copy=False)]
        assert [str(x.device) for x in made] == ["auto"] * len(made)
        assert str(tn.ones(2).device) != "auto"
        os.environ["TENURE_DEVICE"] = "cpu"
        assert str(np.ones(2).device) == "cpu"
    """)


def test_an_array_follows_its_work_there_and_back(run):
    run("""
        start_gpu()
        expected = rng.random((300, 300))
        a = np.asarray(expected)

        def smooth(x):
            x[1:-1, 1:-1] = 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])

        def walk(x):
            for i in range(1, 300):
                if x[i, 0] > x[i - 1, 1]:
                    x[i, 1] += x[i, 2]

        with tn.line_profile() as profile:
            for step, count, place in [(smooth, 10, GPU), (walk, 2, "cpu"), (smooth, 10, GPU)]:
                for _ in range(count):
                    step(a), step(expected)
                assert a.location == place
        check(a, expected)
        assert 3 <= sum(cost.moves for cost in profile.lines) < 10
        assert "moves" in str(profile)
    """)


def test_a_named_device_never_moves(run):
    run("""
        start_gpu()
        values = rng.random((300, 300))
        host, gpu = tn.asarray(values, device="cpu"), tn.asarray(values, device=GPU)
        for i in range(100):
            result = np.sin(host) @ host
            gpu[i, 0] += gpu[i, 1]
        assert [str(x.device) for x in (host, result, gpu)] == ["cpu", "cpu", str(GPU)]
        for named in (host, gpu):
            for free in (np.asarray(values), on_gpu(values), np.asarray(values)[0, 0]):
                assert ((named + free).device, free.device) == (named.device, "auto")
                check(named + free, numpy.asarray(named) + numpy.asarray(free))
            assert (named.to_device("auto").device, free.to_device(named.device).device) == ("auto", named.device)
    """)


def test_generated_values_and_broadcasts_move_without_being_stored(run):
    run("""
        points = rng.random((2000, 3))
        p = np.asarray(points)
        differences = p[:, None] - p[None]
        start_gpu()
        nearest = np.sqrt((differences**2).sum(axis=-1)).max(axis=1)
        waves = np.sin(np.arange(1_000_000) * 0.5).sum()
        assert nearest.location == waves.location == GPU
        check(nearest, numpy.sqrt(((points[:, None] - points[None]) ** 2).sum(axis=-1)).max(axis=1))
        check(waves, numpy.sin(numpy.arange(1_000_000) * 0.5).sum())
        assert tn.stats(GPU)["uploaded_bytes"] < 4 * points.nbytes
        assert tn.stats("cpu")["peak_bytes"] < 1 << 20
    """)


def test_shared_memory_and_forked_children_get_the_array_on_the_host(run):
    run("""
        start_gpu()
        values = rng.random((300, 300))
        shared, inherited = on_gpu(values), on_gpu(values) * 2
        view = numpy.from_dlpack(shared)
        for _ in range(20):
            np.sin(shared) @ shared
        view[0, 0] = 7
        shared[0, 1] = 8
        assert (shared.location, float(shared[0, 0]), view[0, 1], inherited.location) == ("cpu", 7, 8, GPU)

        if (child := os.fork()) == 0:
            for _ in range(20):
                product = inherited @ inherited
            os._exit(0 if numpy.allclose(product, 4 * values @ values) else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_arrays_leave_room_on_the_gpu(run):
    run("""
        start_gpu()
        tn.set_memory_limit("16MiB", GPU)
        values = rng.random((400, 400))
        held = [np.sin(np.asarray(values + i)) ** 1.5 for i in range(30)]
        assert 0 < sum(x.nbytes for x in held if x.location == GPU) <= 8 << 20
        check(np.nansum(np.stack(held)), numpy.nansum([numpy.sin(values + i).clip(0) ** 1.5 for i in range(30)]))
    """)


def test_random_programs_give_numpys_values_wherever_they_run(run):
    run("""
        import random

        def elements(xp, a, b, k):
            for i in range(150):
                a[i, k] = b[k, i] + 0.5 * a[i - 1, k]

        def moving_view(xp, a, b, k):
            row = a[xp.argmax(b[k])]
            for _ in range(5):
                a += xp.cos(a)
            row[1:] = b[k, 1:]

        def through_fallback(xp, a, b, k):
            a[k] = xp.vectorize(lambda value: value / 2)(b[:, k])

        statements = [
            "a[...] = xp.tanh(a @ b / 100) + b.T",
            "a[1:] -= 0.5 * xp.sin(a[:-1] * b[1:])",
            "a[k] = xp.sort(b, axis=0)[k]",
            "a[b > 0.9] = b[k, k]",
            "a[:, [k, 3]] = xp.cumsum(b, axis=1)[:, :2] / 100",
            "a /= 1 + abs(b).max() + float(a[k, 1] ** 2)",
            "a.T[k] = numpy.arange(200.0) / 200",
            "a[...] = xp.where(a > b, a, xp.concatenate([b[k:], a[:k]]))",
        ]
        steps = [lambda xp, a, b, k, text=text: exec(text) for text in statements]
        steps += [elements, moving_view, through_fallback]

        start_gpu()
        choices, changes = random.Random(0), []
        expected = [rng.random((200, 200)) for _ in range(3)]
        arrays = [np.asarray(x) for x in expected]
        for _ in range(80):
            step, k = choices.choice(steps), choices.randrange(4, 200)
            i, j = choices.randrange(3), choices.randrange(3)
            before = arrays[i].location
            step(np, arrays[i], arrays[j], k), step(numpy, expected[i], expected[j], k)
            changes.append((before, arrays[i].location))
        for x, wanted in zip(arrays, expected):
            check(x, wanted)
        assert min(changes.count(("cpu", GPU)), changes.count((GPU, "cpu"))) >= 3
    """)


def test_a_users_kernel_takes_automatic_arrays(run):
    run("""
        from tenure import lang

        @tn.kernel
        def add(a, b, out: lang.Output):
            i = lang.global_id(0)
            out[i] = a[i] + b[i]

        start_gpu()
        values = rng.random(1 << 16)
        total = add(on_gpu(values), np.asarray(values), np.zeros(1 << 16), groups=256, items=256)
        assert (total.device, total.location) == ("auto", GPU)
        check(total, 2 * values)
    """)


def test_a_fork_takes_views_errors_and_arrays_that_other_threads_use(run):
    run("""
        import threading
        import warnings

        warnings.simplefilter("ignore", DeprecationWarning)
        start_gpu()
        a = rng.random((400, 400), dtype="f4")
        x, busy, stop = on_gpu(a), on_gpu(a), threading.Event()
        row = x[np.argmax(x.sum(axis=1))]

        def work():
            while not stop.is_set():
                busy[1:] = np.sin(busy[:-1]) ** busy[1:]
                tn.eval(busy)

        def in_child(read):
            if (child := os.fork()) == 0:
                try:
                    read()
                    os._exit(0)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0

        thread = threading.Thread(target=work)
        thread.start()
        try:
            for _ in range(4):
                while busy.location != GPU:
                    stop.wait(0.001)
                in_child(lambda: (check(row, a[a.sum(axis=1).argmax()]), float(busy[3, 3])))
        finally:
            stop.set()
            thread.join()

        y = on_gpu(a)
        y[on_gpu(numpy.ones(10**5, "f4")).astype(int)[:300] * 400] = 2
        in_child(lambda: None)
        try:
            tn.synchronize()
        except IndexError as error:
            assert "400 is out of range" in str(error)
            check(y, a)
        else:
            raise AssertionError("the error was lost")
    """)


def test_a_move_changes_no_bit(run):
    run("""
        start_gpu()
        a = rng.random((400, 400))
        y, total = np.exp(np.asarray(a) * 10), on_gpu(a)
        before = y[:20].tolist()
        for _ in range(10):
            total += np.sin(y) ** total
        assert y.location == GPU and numpy.asarray(y)[:20].tolist() == before
    """)


def test_a_named_device_gets_only_the_part_that_it_reads(run):
    run("""
        start_gpu()
        a = rng.random((500, 500), dtype="f4")
        x = on_gpu(a)
        x += 1
        check(x[0] * tn.ones(500, dtype=tn.float32, device="cpu"), a[0] + 1)
        assert x.location == GPU
    """)


def test_a_gpu_that_cannot_start_is_named_and_no_step_is_half_done(run):
    run(
        """
        x = np.zeros((500, 500))
        try:
            for step in range(10**5):
                np.sin(x) ** x
                x[0, 0] += 1
        except RuntimeError as error:
            assert "TENURE_AUTO_GPU" in str(error) and x.tolist()[0][0] == step
        else:
            raise AssertionError("it started")
        """,
        TENURE_AUTO_GPU="cuda:99",
    )
