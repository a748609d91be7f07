"""What the tests of contractions and of attention share."""

import re

import numpy as np
import tenure as tn

EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}
FLOATS = list(EPSILON)


def normal(shape, dtype, device, seed):
    values = np.random.default_rng(seed).normal(size=shape).astype("float64" if dtype == "float64" else "float32")
    tensor = tn.asarray(values, device=device).astype(getattr(tn, dtype))
    tn.eval(tensor)
    return tensor


def exact(x):
    return np.array(x.to_device("cpu").astype(tn.float64))


def assert_near(found, wanted, dtype, scale):
    """`scale` is the size of the values whose roundings add up to the error. Wide floats are rounded at each step."""
    scale *= 1 if "16" in dtype else 4
    np.testing.assert_allclose(exact(found), wanted, rtol=2 * EPSILON[dtype], atol=2 * EPSILON[dtype] * scale)


def same_bits(a, b):
    return np.asarray(a).tobytes() == np.asarray(b).tobytes()


def kernels_of(x):
    return len(re.findall(r"^\d+\. ", tn.explain(x), re.MULTILINE))


def peak_of(device, compute):
    """The result, and the most memory that was taken for it."""
    tn.reset_stats(device)
    before = tn.stats(device)["live_bytes"]
    result = compute()
    tn.eval(result)
    return result, tn.stats(device)["peak_bytes"] - before
