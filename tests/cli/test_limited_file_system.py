"""Saving and loading where the file system offers little more than `numpy.save` needs."""

import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("preload") / "limited.so"
    source = Path(__file__).with_name("limited_file_system.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", path], check=True)
    return path


@pytest.fixture
def limited(host, library):
    host.environment["LD_PRELOAD"] = str(library)
    return host


def test_a_new_file_is_saved(limited):
    limited.succeed("eval", "arange(3)", "-o", "new.npy")
    assert (np.load(limited.folder / "new.npy").tolist(), limited.files()) == ([0, 1, 2], ["new.npy"])


def test_a_file_is_replaced(limited):
    np.save(limited.folder / "old.npy", 1)
    limited.succeed("eval", "2", "-o", "old.npy", "--force")
    assert (np.load(limited.folder / "old.npy"), limited.files()) == (2, ["old.npy"])


def test_a_file_that_was_just_written_is_read(limited):
    assert limited.printed("sum(x)", x=np.arange(4)) == "6"


def test_a_file_that_appears_during_the_save_is_kept(limited):
    limited.environment["LIMITED_FAULT"] = "rival"
    assert "already exists" in limited.fail("eval", "1", "-o", "new.npy")
    assert ((limited.folder / "new.npy").read_bytes(), limited.files()) == (b"", ["new.npy"])


@pytest.mark.parametrize("fault", ["upload", "rename"])
def test_a_late_failure_is_reported_and_changes_nothing(limited, fault):
    np.save(limited.folder / "old.npy", 1)
    limited.environment["LIMITED_FAULT"] = fault
    assert "Input/output error" in limited.fail("eval", "2", "-o", "new.npy")
    assert "Input/output error" in limited.fail("eval", "2", "-o", "old.npy", "--force")
    assert (np.load(limited.folder / "old.npy"), limited.files()) == (1, ["old.npy"])
