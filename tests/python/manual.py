"""Runs the manual's Python, with each device in the place of "cuda"."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy
import tenure as tn

ROOT = Path(__file__).parents[2]
DATA = np.random.default_rng(0).standard_normal((1100, 20), dtype=np.float32)
SOFTMAX = np.exp(DATA.astype(float)) / np.exp(DATA.astype(float)).sum(axis=1, keepdims=True)


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def page_runner(device):
    """Writes the files that the examples name, and gives a function that runs a page and returns its variables."""
    for name in ("logits", "x", "huge"):
        np.save(name, DATA)
    safetensors.numpy.save_file({"wte.weight": DATA, "bias": DATA[0]}, "model.safetensors")

    def run(page, **variables):
        variables.update(tn=tn, numpy=np)
        for example in examples_in(page):
            exec(example.replace('"cuda"', repr(device)), variables)
        return variables

    return run
