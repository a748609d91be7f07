"""Wherever pip puts the module and the command, they find the wheel's LLVM and pass over the system's."""

import re
import shutil
import sys

import pytest

PROGRAM = "sum(arange(5) * 2)"
SCRIPT = "import tenure as tn; print(int(tn.sum(tn.arange(5) * 2)))"


@pytest.fixture
def llvms_of(run):
    """The LLVMs that a command loads. It must give the right result."""

    def llvms_of(*command, **variables):
        result = run(*command, LD_DEBUG="libs", **variables)
        assert result.stdout == "20\n"
        return re.findall(r"calling init: (\S*/libLLVM[^/\s]*)", result.stderr)

    return llvms_of


def bundled_in(folder):
    (path,) = folder.glob("**/tenure/libLLVM*")
    return [str(path)]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12"])
def test_a_virtual_environment(build, run, install, llvms_of, tmp_path, version):
    run(build / f"python-{version}/bin/python", "-m", "venv", "environment")
    programs = tmp_path / "environment/bin"
    run(programs / "python", *install)
    expected = bundled_in(tmp_path / "environment/lib")
    assert llvms_of(programs / "python", "-c", SCRIPT) == expected
    assert llvms_of(programs / "tenure", "eval", PROGRAM) == expected


def test_a_users_folder(build, run, install, llvms_of, tmp_path):
    python, base = build / "python-3.12/bin/python", tmp_path / "local"
    run(python, *install, "--user", PYTHONUSERBASE=str(base))
    assert llvms_of(python, "-c", SCRIPT, PYTHONUSERBASE=str(base)) == bundled_in(base)
    assert llvms_of(base / "bin/tenure", "eval", PROGRAM) == bundled_in(base)


def test_a_target_folder(target, llvms_of):
    assert llvms_of(sys.executable, "-c", SCRIPT, PYTHONPATH=str(target)) == bundled_in(target)
    assert llvms_of(target / "bin/tenure", "eval", PROGRAM) == bundled_in(target)


@pytest.mark.parametrize("codec", ["zstd", "blosc", "lz4"])
def test_the_compressors_are_the_wheels_own(target, run, codec):
    script = f"import tenure as tn; tn.save('a.zarr', tn.arange(500) // 100, compress={codec!r})"
    written = run(sys.executable, "-c", script, PYTHONPATH=str(target), LD_DEBUG="libs")
    read = run(target / "bin/tenure", "eval", "sum(x)", "x=a.zarr", LD_DEBUG="libs")
    assert read.stdout == "1000\n"
    for result in (written, read):
        assert re.findall(r"calling init: \S*/(lib(?:zstd|lz4|blosc|tenure-codecs))", result.stderr) == [
            "libtenure-codecs"
        ]


def test_a_link_to_the_command(target, llvms_of, tmp_path):
    (tmp_path / "link").symlink_to(target / "bin/tenure")
    assert llvms_of(tmp_path / "link", "eval", PROGRAM) == bundled_in(target)


def test_a_copy_of_the_command_takes_the_systems_llvm_and_other_cache_entries(target, llvms_of, tmp_path):
    llvms_of(target / "bin/tenure", "eval", PROGRAM)
    entries = sum(path.is_file() for path in (tmp_path / "cache").rglob("*"))
    (library,) = llvms_of(shutil.copy(target / "bin/tenure", tmp_path), "eval", PROGRAM)
    assert "libLLVM-tenure" not in library
    assert sum(path.is_file() for path in (tmp_path / "cache").rglob("*")) > entries > 0


def test_it_runs_on_glibc_2_17(build, run, install, tmp_path):
    """That is the C library of the compiler's sysroot, and conda-forge's Python 3.10 runs on it too."""
    home, glibc = build / "python-3.10", build / "toolchain/x86_64-conda-linux-gnu/sysroot/lib64"
    run(home / "bin/python", *install, "--target", tmp_path)
    shutil.copy(home / "bin/python", tmp_path / "bin")
    run(home / "bin/patchelf", "--set-interpreter", glibc / "ld-linux-x86-64.so.2", "bin/tenure", "bin/python")
    variables = {"LD_LIBRARY_PATH": f"{glibc}:{home}/lib", "PYTHONHOME": str(home)}
    run("bin/tenure", "eval", "arange(5) * 2", "-o", "x.npy", **variables)
    script = "import os, tenure as tn; print(os.confstr('CS_GNU_LIBC_VERSION'), int(tn.load('x.npy').sum()))"
    assert run("bin/python", "-c", script, **variables).stdout == "glibc 2.17 20\n"
