"""Transforms within programs: what fuses with them, streamed files, memory, and a whole solver."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import tenure as tn
from limits import room_for
from numpy.lib.stride_tricks import sliding_window_view
from signals import assert_close, random_signal, widened

sys.path.append(str(Path(__file__).parents[2] / "examples"))
import flow

MIB = 1 << 20
SHAPES = {"x": (75, 256), "y": (75, 256), "z": (75, 256), "w": (256,), "h": (129,), "s": (20000,), "c": (6, 64, 50)}
ARRAYS = {
    name: random_signal(shape, "complex64" if name in "zh" else "float32", seed)
    for seed, (name, shape) in enumerate(SHAPES.items())
}
# Each with the most kernels that it may take, unless it only shows what must not fuse.
PROGRAMS = {
    "abs(f.rfft(x * w)) ** 2": 1,
    "f.irfft(f.rfft(x) * h)": 1,
    "f.irfft(f.rfft(x[:, :201], 256) * h)[:, 3:200] + 1": 1,
    "f.irfft(f.rfft(x) * f.rfft(y).conj())": 2,
    "f.irfft(f.rfft(x) * f.rfft(w))": 2,
    "f.ifft(f.fft(z) * y) * w": 1,
    "f.ifft(f.fft(z[:, :101]) * w[:101])": 1,
    "f.irfft(f.rfft(x[:, :125]) * h[:63], 125) * 2": 1,
    "f.ifft(f.fft(z, axis=0) * y, axis=0)": 1,
    "f.ifft2(f.fft2(z) * y)": 3,
    "f.rfft(f.irfft(z[:, :129]) ** 2)": 1,
    "abs(f.rfft(frames(s, 512)[::37] * s[:512])) ** 2": 1,
    "abs(f.fftshift(f.fft(f.ifftshift(z, -1)), -1))": 1,
    "f.fft(xp.pad(z, ((0, 0), (21, 43))) * 2)": 1,
    "f.rfft(xp.pad(x * w, ((0, 0), (0, 256))))": 1,
    "f.rfft(frames(xp.pad(s, 128), 256)[::64] * w)": 1,
    "f.fft(xp.pad(z, 2)[1:, 4:])": None,
    "f.fft((p := xp.pad(z, 2))) + p": None,
    "f.rfft(xp.pad(x, ((2, 3), (21, 43)), constant_values=2))": 1,
    "f.fft(xp.roll(z, 5, axis=1))": 1,
    "f.fft(xp.concat([z[:, ::2], x[:, :32] * 1j], axis=1))": 1,
    "f.fft(z)[:, ::-2] * f.fft(z)[:, ::2]": 2,
    "f.fft(z)[:, 5] * 2": 1,
    "f.fft(z)[3:9] * 2": 2,
    "f.fft(z[:, :1]).real + x[:, :1]": 1,
    "f.fft(z)[:, 5].imag + x[:, 0]": 1,
    "abs(f.fft(z).T) + x.T": 1,
    "f.rfft(x.T).real * 2": 1,
    "f.fft(z).reshape(-1) * 2": 1,
    "f.rfft(c, axis=1) * c[:, :33]": 1,
    "f.rfft(xp.sum(c.reshape(100, 3, 64), axis=1))": 1,
    "xp.sum(abs(f.rfft(x)), axis=1)": 2,
    "f.fft(z)[:, None, :] * z[None, :3]": 2,
    "xp.exp(f.fft(xp.exp(1j * x)) / 99)": 1,
    "f.dct(x) * w": 1,
    "f.idst(x) * w": 1,
    "abs(f.fft(s[:16384] * 2j))": 2,
    "f.ifft(f.fft(xp.tile(s[:16384], 4).copy() * 2j) * 3)": 5,
}


def run(program, xp, arrays):
    frames = sliding_window_view if xp is np else tn.sliding_window_view
    return eval(program, {"xp": xp, "f": scipy.fft if xp is np else tn.fft, "frames": frames, **arrays})


def on(device):
    return {name: tn.asarray(each, device=device) for name, each in ARRAYS.items()}


def kernel_count(result):
    return sum(line[0].isdigit() for line in tn.explain(result).splitlines())


@pytest.mark.parametrize("program", PROGRAMS)
def test_work_fuses_in(device, program):
    result = run(program, tn, on(device))
    if PROGRAMS[program] and not device.startswith("pjrt"):
        assert kernel_count(result) <= PROGRAMS[program]
    assert_close(result, run(program, np, {name: widened(each) for name, each in ARRAYS.items()}))


@pytest.mark.parametrize("n", [6, 100, 106, 4096, 8192])
def test_fusion_changes_no_bit(native_device, n):
    x = tn.asarray(random_signal((35, n), "float32"), device=native_device)

    def filtered(settle):
        spectrum = settle(tn.fft.fft(settle(x * x[0])))
        return np.asarray(settle(tn.fft.ifft(settle(spectrum * x[1]))) * 3)

    assert filtered(lambda y: y).tobytes() == filtered(lambda y: tn.eval(y) or y).tobytes()


@pytest.mark.parametrize("n", [64, 8192])
def test_a_spectrum_that_is_kept_is_written_on_the_way(device, n):
    given = random_signal((200, n), "complex64")
    spectrum = tn.fft.fft(tn.asarray(given, device=device))
    peak = tn.max(abs(spectrum))
    results = [tn.fft.ifft(spectrum * 2), tn.fft.ifft(spectrum / peak), spectrum]
    tn.eval(*results)
    exact = np.fft.fft(widened(given))
    for result, expected in zip(results, [given * 2, given / abs(exact).max(), exact], strict=True):
        assert_close(result, expected)


def test_what_stays_on_chip_needs_no_room_under_a_limit(native_device):
    # The input and the result take 2 MiB each, and the spectrum would take 8.
    with room_for(6 * MIB, native_device):
        x = tn.asarray(random_signal((4096, 64), "complex64"), device=native_device)
        tn.eval(tn.fft.ifft(tn.fft.fft(x, 256) * 2)[:, :64] * 3)
        assert tn.stats(native_device)["evictions"] == 0


def test_frames_are_not_copied(native_device):
    signal = tn.asarray(random_signal(2**18, "float32"), device=native_device)
    tn.reset_stats()
    power = abs(tn.fft.rfft(tn.sliding_window_view(signal, 256)[::16] * signal[:256])) ** 2
    tn.eval(power)
    assert tn.stats(native_device)["peak_bytes"] - tn.stats(native_device)["live_bytes"] < MIB


STREAMED = [
    "abs(f.rfft(x * x)) ** 2",
    "f.irfft(f.rfft(x, 106) * 2)",
    "f.fftshift(f.fft(x), -1)",
    "f.dct(x).max(axis=0)",
]


@pytest.mark.parametrize("program", STREAMED)
def test_the_rows_of_a_file_take_one_pass(device, tmp_path, program):
    x = random_signal((40001, 100), "float32")
    np.save(tmp_path / "x.npy", x)
    with room_for(8 * MIB, device):
        tn.save(tmp_path / "y.npy", run(program, tn, {"x": tn.load(tmp_path / "x.npy", device=device, mode="stream")}))
        assert tn.stats(device)["file_read_bytes"] == pytest.approx(x.nbytes, rel=0.02)
    assert_close(np.load(tmp_path / "y.npy"), run(program, np, {"x": x.astype(np.float64)}))


@pytest.mark.parametrize("program", ["f.rfft(x, axis=0)", "f.fft2(x)", "f.rfft(frames(x.reshape(-1), 64)[::24])"])
def test_other_transforms_of_a_file(device, tmp_path, program):
    x = random_signal((1200, 1000), "float32")
    np.save(tmp_path / "x.npy", x)
    result = run(program, tn, {"x": tn.load(tmp_path / "x.npy", device=device, mode="stream")})
    tn.save(tmp_path / "y.npy", result)
    assert_close(np.load(tmp_path / "y.npy"), run(program, np, {"x": x.astype(np.float64)}))


def test_tables_give_way_to_tensors(run_script):
    source = """
        import tenure as tn
        tn.set_memory_limit(2**25)
        tn.eval(tn.fft.fft(tn.ones(300007, dtype=tn.complex64)))
        print(tn.stats()["live_bytes"])
        tn.eval(tn.ones(31 * 2**20, dtype=tn.uint8))
    """
    assert run_script(source) == "0"


@pytest.mark.parametrize("n", [48, 53, 8192])
def test_an_exported_transform_runs(pjrt, n):
    placeholder = tn.concat([tn.zeros((3, n - 8), dtype=tn.float32, device="cpu")] * 2, axis=1)
    result = tn.fft.irfft(tn.fft.rfft(placeholder, n) ** 2, n)
    program = tn.pjrt.Executable.compile(tn.pjrt.to_stablehlo(result, placeholder), device=pjrt)
    x = random_signal(placeholder.shape, "float32")
    assert_close(program(tn.asarray(x, device=pjrt))[0], np.fft.irfft(np.fft.rfft(widened(x), n) ** 2, n))


@pytest.mark.long
def test_the_flow_solver_follows_a_known_solution(device):
    """Waves of one length are a steady flow, which only viscosity changes."""
    angles = np.arange(32) * 2 * np.pi / 32
    vorticity = np.cos(3 * angles + 4 * angles[:, None]) + np.sin(5 * angles)
    result = flow.simulate(tn.asarray(vorticity, device=device), steps=5, dt=0.02, viscosity=0.1)
    np.testing.assert_allclose(np.asarray(result), vorticity * np.exp(-0.1 * 25 * 0.1), atol=1e-13)


@pytest.mark.long
def test_the_flow_solver_agrees_with_numpy(device):
    start = flow.random_vorticity(128)
    by = flow.operators(128, 0, 0.05, "float64")
    spectrum = np.fft.rfft2(start) * by.kept
    for _ in range(6):
        spectrum = flow.step(np, spectrum, by, 0.05)
    result = np.asarray(flow.simulate(tn.asarray(start, device=device), steps=6, dt=0.05, viscosity=0))
    np.testing.assert_allclose(result, np.fft.irfft2(spectrum), atol=1e-12)
    # The flow has moved, and without viscosity it has kept its enstrophy.
    assert abs(result - start).max() > 0.1 and np.sum(result**2) == pytest.approx(np.sum(start**2), rel=1e-6)
