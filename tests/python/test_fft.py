"""The transforms' values and errors, by every method, and their arguments."""

import numpy as np
import pytest
import scipy.fft
import tenure as tn
from signals import assert_close, check_transform, input_for, random_signal, relative_error, widened

FOURIER = ("fft", "ifft", "rfft", "irfft")
TRIGONOMETRIC = ("dct", "idct", "dst", "idst")
PRECISIONS = ("float32", "float64")
# The longest on chip and the next, for each kind of device; two and three steps; odd ones; and large prime factors.
LONG = (1000, 1009, 2187, 3001, 4096, 4099, 6000, 8192, 16384, 29 * 31 * 37, 2**15, 3**10, 65537, 10**5, 2**18)
HUGE = (("irfft", 1000003), ("ifft", 2**20), ("rfft", 3**14), ("irfft", 7 * 2**20), ("fft", 2**24))


def check_length(device, name, precision, n, lines):
    x = input_for(name, (lines, n // 2 + 1 if name == "irfft" else n), precision)
    check_transform(device, name, x, n=n)


def forms_of(n, samples_tables):
    """Each is another kernel, so a sample has one for each length."""
    forms = [(name, precision) for precision in PRECISIONS for name in FOURIER]
    return [forms[(n + n // 8) % 8]] if samples_tables else forms


@pytest.mark.parametrize("first", range(1, 513, 4))
def test_every_length(device, first, samples_tables):
    for n in range(first, first + 4)[:: 4 if samples_tables and device != "cpu" else 1]:
        for name, precision in forms_of(n, samples_tables):
            check_length(device, name, precision, n, lines=8000 // n + 3)


@pytest.mark.parametrize("n", LONG)
@pytest.mark.parametrize("lines", [1, 33])
def test_long_lines(device, n, lines, samples_tables):
    for name, precision in forms_of(n + lines, samples_tables):
        check_length(device, name, precision, n, lines if n < 2**16 else min(lines, 3))


@pytest.mark.long
@pytest.mark.parametrize(("name", "n"), HUGE)
def test_huge_lines(device, name, n):
    x = input_for(name, (n // 2 + 1 if name == "irfft" else n,), "float32")
    reference = getattr(scipy.fft, name)
    exact = reference(x.astype(np.result_type(x, np.float64)), n)
    error = relative_error(getattr(tn.fft, name)(tn.asarray(x, device=device), n), exact)
    assert error <= relative_error(reference(x, n), exact) * (8 if device.startswith("pjrt") else 2)


@pytest.mark.parametrize("name", TRIGONOMETRIC)
@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize(
    ("n", "norm", "precision"),
    [(1, "ortho", "float64"), (9, "forward", "float32"), (64, "ortho", "float32"), (74, None, "float64")],
)
def test_cosines_and_sines(device, name, kind, n, norm, precision):
    check_transform(device, name, random_signal((300, n), precision), type=kind, norm=norm)


@pytest.mark.parametrize("name", [*FOURIER, "hfft", "ihfft", "dct", "idst"])
@pytest.mark.parametrize(
    ("shape", "axis", "n", "norm"),
    [
        ((70, 130), 0, None, "ortho"),
        ((9, 21, 50), 1, 32, "forward"),
        ((50, 41, 3), -2, 15, "backward"),
        ((300, 45), -1, 106, None),
        ((4100, 5), 0, 6000, None),
    ],
    ids=str,
)
def test_axes_lengths_and_norms(device, name, shape, axis, n, norm):
    check_transform(device, name, input_for(name, shape, "float32"), n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "dctn", "idstn"])
@pytest.mark.parametrize("options", [{}, {"axes": (2, 0), "norm": "ortho"}, {"s": (9, 40), "axes": (-2, -1)}], ids=str)
def test_several_axes(device, name, options):
    check_transform(device, name, input_for(name, (12, 20, 37), "float64"), **options)


NUMPY_CALLS = """
fft2(z) ifft2(z,(4,9)) rfft2(x,axes=(0,1)) irfft2(z,(6,7)) fftn(z,(3,-1),(0,2)) ifftn(z,(3,8),(1,1))
irfftn(z,(-1,-1),(0,1)) rfftn(x,(2,4),(2,2)) fft(x>0) ifft(i) rfft(i,1) irfft(x) irfft(z,1) hfft(z,5,0) ihfft(x,None,1)
fft(z.T) rfft(x[::-1,:,::2]) fft(z[:0]) rfft(x[:,:0]) fft(z[:,:,:0],4) fft(a=x,n=2) fftshift(z) ifftshift(i,1)
fftshift(x.T,(0,0,2)) ifftshift(x[:0]) fftfreq(7,0.1) fftfreq(8) rfftfreq(9,2) rfftfreq(1)
""".split()


@pytest.mark.parametrize("call", NUMPY_CALLS)
def test_numpy_fft_runs_natively(default_device, tnp, call):
    x = random_signal((3, 4, 5), "float64")
    arrays = {"x": x, "z": random_signal(x.shape, "complex128"), "i": (9 * x).astype(np.int16)}
    expected = eval(f"fft.{call}", {"fft": np.fft, **arrays})
    tn.reset_stats()
    result = eval(f"fft.{call}", {"fft": tnp.fft, **{name: tn.asarray(each) for name, each in arrays.items()}})
    assert isinstance(result, tn.Tensor) and tn.stats()["fallbacks"] == 0
    np.testing.assert_allclose(np.asarray(result), expected, atol=1e-12, strict=True)


def test_out(default_device, tnp):
    x, out = random_signal(8, "float64"), tnp.zeros(5, complex)
    assert tnp.fft.rfft(tn.asarray(x), out=out) is out
    assert_close(out, np.fft.rfft(x))


@pytest.mark.parametrize("dtype", [tn.float16, tn.bfloat16])
def test_narrow_floats_are_transformed_in_float32(device, dtype):
    result = tn.fft.rfft(tn.full((512,), 1024, dtype=dtype, device=device))
    assert result.dtype == tn.complex64 and complex(result[0]) == 512 * 1024


def test_cosines_of_complex_numbers(device):
    check_transform(device, "dct", random_signal((50, 12), "complex128"))


def test_many_axes(device):
    x = random_signal((3, *[1] * 29, 6000, 2), "complex64")
    assert_close(tn.fft.fft(tn.asarray(x, device=device), axis=-2), np.fft.fft(widened(x), axis=-2))


def test_frequencies_take_a_dtype_and_a_device(device):
    result = tn.fft.fftfreq(4, d=0.5, dtype=tn.float32, device=device)
    assert (result.dtype, result.device, result.tolist()) == (tn.float32, tn.Device(device), [0, 0.5, -1, -0.5])


@pytest.mark.parametrize("n", [2, 15, 16, 74, 2**16])
def test_the_inverse_ignores_what_no_real_signal_has(device, n):
    spectrum = random_signal((3, n // 2 + 4), "complex64")
    spoiled = spectrum.copy()
    spoiled[:, n // 2 + 1 :] = np.nan
    spoiled.imag[:, [0, n // 2] if n % 2 == 0 else [0]] = np.nan
    assert_close(tn.fft.irfft(tn.asarray(spoiled, device=device), n), np.fft.irfft(widened(spectrum), n))


@pytest.mark.parametrize("name", FOURIER)
def test_a_nan_stays_in_its_line(device, name):
    x = input_for(name, (5, 24), "float32")
    x[2, 7] = np.nan
    result = np.asarray(getattr(tn.fft, name)(tn.asarray(x, device=device)))
    assert np.isnan(result).all(axis=1).tolist() == np.isnan(result).any(axis=1).tolist() == [0, 0, 1, 0, 0]


def test_next_fast_len():
    for target in [*range(1, 600), 10**6 + 1, 2**40 + 1]:
        length = tn.fft.next_fast_len(target, real=target % 2 == 0)
        assert target <= length <= 1.25 * target and length == scipy.fft.next_fast_len(length)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("fft(x, 0)", ValueError, "fft: the length must be at least 1, but is 0 along axis 1"),
        ("fft(x[:, :0])", ValueError, "must be at least 1"),
        ("irfft(x[:, :1])", ValueError, "irfft: the length must be at least 1"),
        ("ifft(x, 2**62)", ValueError, "ifft"),
        ("fft(x, 2**40 + 15)", MemoryError, "fft: a line of 1099511627791 elements is larger than the memory of"),
        ("rfft(x + 1j)", TypeError, "rfft: needs a real input, not complex128"),
        ("fft(x, norm='unit')", ValueError, "'backward', 'ortho' or 'forward', not 'unit'"),
        ("fft(x, axis=2)", ValueError, "axis 2"),
        ("fft(x[0, 0])", ValueError, "axis -1"),
        ("fft2(x[0])", ValueError, "axis -2"),
        ("fftn(x, (2, 3), (0,))", ValueError, r"the lengths \(2, 3\) do not match the axes \(0,\)"),
        ("rfftn(x, axes=())", ValueError, "needs at least one axis"),
        ("dct(x, 4)", ValueError, "dct: the type must be 2 or 3, not 4"),
        ("fft(tn.ones(4, dtype=tn.koalabear))", TypeError, "fft"),
        ("fftfreq(0)", ValueError, "n must be at least 1"),
        ("fftfreq(4, 0)", ValueError, "must not be 0"),
        ("rfftfreq(4, dtype=tn.int32)", TypeError, "needs a real floating dtype"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        eval(f"tn.fft.{call}", {"tn": tn, "x": tn.ones((3, 4))})
