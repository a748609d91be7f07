"""Random signals, and the errors of their transforms against SciPy's in the host's widest precision."""

import numpy as np
import scipy.fft
import tenure as tn

REAL_INPUT = ("rfft", "ihfft", "rfft2", "rfftn", "dct", "idct", "dst", "idst", "dctn", "idctn", "dstn", "idstn")


def random_signal(shape, dtype, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.standard_normal(shape)
    return values.astype(dtype)


def input_for(name, shape, precision):
    return random_signal(shape, precision if name in REAL_INPUT else np.result_type(precision, np.complex64))


def widened(x):
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def relative_error(result, exact):
    result = np.asarray(result)
    assert result.shape == exact.shape
    return float(np.sqrt(np.sum(np.abs(result - exact) ** 2) / np.sum(np.abs(exact) ** 2)))


def assert_close(result, exact, roundings=8):
    assert relative_error(result, exact) <= roundings * np.finfo(np.asarray(result).dtype).eps


def check_transform(device, name, x, **options):
    """The error is within twice that of SciPy's pocketfft in the same precision. A plugin has its own transforms."""
    reference = getattr(scipy.fft, name)
    exact, peer = reference(widened(x), **options), reference(x, **options)
    result = np.asarray(getattr(tn.fft, name)(tn.asarray(x, device=device), **options))
    assert result.dtype == peer.dtype
    # So few roundings that pocketfft makes almost no error are no measure.
    bound = max(relative_error(peer, exact), np.finfo(peer.dtype).eps / 4) * (8 if device.startswith("pjrt") else 2)
    assert relative_error(result, exact) <= bound, (name, x.shape, x.dtype, options)
