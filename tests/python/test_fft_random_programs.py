"""Random programs of transforms and of the work that fuses with them, against NumPy."""

import random

import numpy as np
import pytest
import tenure as tn
from signals import random_signal

SHAPES = [(48, 200), (6, 40, 50), (37, 256), (3, 4100), (9000,), (64, 3, 64), (1100, 9), (9000, 1), (5, 1, 1700)]


def random_step(generator, values):
    """An expression of the list `v` of values so far."""
    number = generator.choice([len(values) - 1] * 3 + list(range(len(values))))
    shape = values[number].shape
    x = f"v[{number}]"
    y = f"v[{generator.choice([other for other, each in enumerate(values) if each.shape == shape])}]"
    axis = generator.choice([len(shape) - 1, generator.randrange(len(shape))])
    n = shape[axis]
    along = f"{x}[{':, ' * axis}"
    widths = [
        (generator.randrange(6), generator.randrange(9)) if each == axis else (0, 0) for each in range(len(shape))
    ]
    transforms = [
        f"xp.fft.fft({x}, None, {axis}, 'ortho')",
        f"xp.fft.ifft({x}, None, {axis}, 'ortho')",
        f"xp.fft.rfft({x}.real, None, {axis}, 'ortho')",
        f"xp.fft.irfft({x}, {generator.choice([max(2 * n - 2, 1), 2 * n - 1, n + 2])}, {axis}, 'ortho')",
    ]
    others = [
        f"{x} * {y}",
        f"{x}.real + {y}.real",
        f"{x} * {y}[-1:].conj()",
        f"{x} * {along}:1]",
        f"{along}::-1] * 2",
        f"{along}{n // 3}::2]",
        f"{x}.T",
        f"{x}.reshape({shape[::-1]}) + 1",
        f"xp.pad({x}, {widths})",
        f"xp.roll({x}, 3, axis={axis})",
        f"xp.concat([{x}, {y} * 3], axis={axis})",
        f"xp.fft.fftshift({x}, {axis})",
        f"xp.fft.ifftshift({x})",
        f"xp.take({x}, xp.arange({n}) * 7 % {n}, axis={axis})",
        f"{x} - {x}.mean(axis={axis}, keepdims=True) / 2",
    ]
    return generator.choice(generator.choice([transforms, others]))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program(default_device, seed):
    generator = random.Random(seed)
    expected = [random_signal(generator.choice(SHAPES), generator.choice(["float32", "float64"]))]
    found = [tn.asarray(expected[0])]
    steps = []
    for _ in range(generator.randint(3, 8)):
        steps.append(random_step(generator, expected))
        expected.append(eval(steps[-1], {"xp": np, "v": expected}))
        found.append(eval(steps[-1], {"xp": tn, "v": found}))
    kept = {number: found[number] for number in (len(steps), *generator.sample(range(1, len(steps)), seed % 3))}
    del found
    tn.eval(*kept.values())
    for number, result in kept.items():
        np.testing.assert_allclose(result, expected[number], 0, 1e-5 * abs(expected[number]).max(), err_msg=str(steps))
