"""Chooses which cases of the tests run. By default all do, on every device.

TENURE_TEST_SAMPLE=SEED keeps every case on `cpu`, and on each other device a sixth of each test's cases, at least one.
TENURE_TEST_PART=first keeps, of those on other devices, only a third of the tests; `rest` runs just the other two.
TENURE_TEST_DEVICES=cpu,vulkan leaves out the cases on other kinds of device. The C++ tests read the same variables.
"""

import math
import os
import random
from collections import defaultdict

import pytest

SEED = os.environ.get("TENURE_TEST_SAMPLE", "")
PART = os.environ.get("TENURE_TEST_PART", "")
KINDS = [kind for kind in os.environ.get("TENURE_TEST_DEVICES", "").split(",") if kind]
SAMPLED_SHARE = 1 / 6

# SciPy reads this as it is first imported, by any test, and then keeps to the namespace of its arguments.
os.environ["SCIPY_ARRAY_API"] = "1"


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "long: takes many seconds and has no cases to sample, so a sample has it on cpu alone"
    )


def kind_of(item):
    """Of the device that the case is for. None for a test that is not run once for each device."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    name = parameters.get("device", parameters.get("nu"))
    return name and name.partition(":")[0]


def is_sampled(kind):
    return bool(SEED) and kind not in (None, "cpu")


def pytest_collection_modifyitems(config, items):
    tables = defaultdict(list)
    for item in items:
        tables[item.path.name, item.originalname, kind_of(item)].append(item)
    chosen = set()
    for (file, test, kind), cases in tables.items():
        if kind and KINDS and kind not in KINDS:
            continue
        generator = random.Random(f"{SEED} {file} {test} {kind}")
        part = "rest" if is_sampled(kind) and generator.randrange(3) > 0 else "first"
        if PART not in ("", part):
            continue
        if not is_sampled(kind):
            chosen.update(cases)
        elif not cases[0].get_closest_marker("long"):
            chosen.update(generator.sample(cases, math.ceil(len(cases) * SAMPLED_SHARE)))
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]


@pytest.fixture
def samples_tables():
    """Whether a table that takes minutes should be sampled on `cpu` too."""
    return bool(SEED)


@pytest.fixture
def sampled_share(request):
    """The share of its random examples that this case should try."""
    return SAMPLED_SHARE if is_sampled(kind_of(request.node)) else 1
