"""Decaying turbulence in a periodic square, by a pseudo-spectral method: flow.py END.npy [SIDE [STEPS]]

The vorticity w obeys dw/dt = -u dw/dx - v dw/dy + viscosity * laplacian(w). Derivatives are taken in Fourier space, and
products on the grid. `step` is plain array code, which runs on any library's namespace.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import tenure as tn

VISCOSITY = 1e-4


class Operators(NamedTuple):
    """Each is a factor of the spectrum that `rfft2` gives."""

    d_dx: Any
    d_dy: Any
    # From the vorticity to the stream function.
    inverse_laplacian: Any
    # Orszag's rule drops the highest third of the wave numbers, to which a product would alias.
    kept: Any
    # What viscosity leaves after half a time step.
    half_decay: Any


def operators(side: int, viscosity: float, dt: float, dtype: str) -> Operators:
    kx = np.fft.rfftfreq(side, 1 / side).astype(dtype)[None, :]
    ky = np.fft.fftfreq(side, 1 / side).astype(dtype)[:, None]
    squares = kx**2 + ky**2
    kept = ((abs(kx) < side / 3) & (abs(ky) < side / 3)).astype(dtype)
    return Operators(
        1j * kx, 1j * ky, (squares > 0) / np.maximum(squares, 1), kept, np.exp(-viscosity * squares * dt / 2)
    )


def advection(xp: Any, w: Any, by: Operators) -> Any:
    stream = w * by.inverse_laplacian
    u, v = xp.fft.irfft2(by.d_dy * stream), xp.fft.irfft2(-by.d_dx * stream)
    return -by.kept * xp.fft.rfft2(u * xp.fft.irfft2(by.d_dx * w) + v * xp.fft.irfft2(by.d_dy * w))


def step(xp: Any, w: Any, by: Operators, dt: float) -> Any:
    """Runge and Kutta's method of order four, with the viscous decay as an integrating factor."""
    decay = by.half_decay
    k1 = advection(xp, w, by)
    k2 = advection(xp, decay * (w + dt / 2 * k1), by)
    k3 = advection(xp, decay * w + dt / 2 * k2, by)
    k4 = advection(xp, decay * (decay * w + dt * k3), by)
    return decay * (decay * (w + dt / 6 * k1) + dt / 3 * (k2 + k3)) + dt / 6 * k4


def random_vorticity(side: int) -> np.ndarray[Any, Any]:
    """Eddies of about a tenth of the square, with a deviation of 1."""
    squares = np.fft.fftfreq(side, 1 / side)[:, None] ** 2 + np.fft.rfftfreq(side, 1 / side) ** 2
    noise = np.fft.rfft2(np.random.default_rng(0).standard_normal((side, side)))
    vorticity = np.fft.irfft2(noise * squares * np.exp(-squares / 25))
    return np.asarray(vorticity / vorticity.std())


def simulate(vorticity: tn.Tensor, steps: int, dt: float, viscosity: float = VISCOSITY) -> tn.Tensor:
    given = operators(vorticity.shape[0], viscosity, dt, vorticity.dtype.name)
    by = Operators(*(tn.asarray(each, device=vorticity.device) for each in given))
    w = tn.fft.rfft2(vorticity) * by.kept
    for _ in range(steps):
        w = step(tn, w, by, dt)
    return tn.fft.irfft2(w)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    side = int(sys.argv[2]) if len(sys.argv) > 2 else 256
    start = tn.asarray(random_vorticity(side), dtype=tn.float32)
    tn.save(sys.argv[1], simulate(start, int(sys.argv[3]) if len(sys.argv) > 3 else 1000, dt=4 / side))
