"""What each wheel holds, needs and exports."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAX_BYTES = 60_000_000
SYSTEM_LIBRARIES = {"ld-linux-x86-64", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt"}


@pytest.fixture(scope="module", params=["cp310-cp310", "cp311-cp311", "cp312-abi3"])
def wheel(build, request):
    (path,) = (build / "dist").glob(f"tenure-*-{request.param}-*.whl")
    return path


@pytest.fixture(scope="module")
def unpacked(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    zipfile.ZipFile(wheel).extractall(folder)
    return folder


@pytest.fixture(scope="module")
def binaries(unpacked):
    patterns = {"module": "tenure/_core.*.so", "llvm": "tenure/libLLVM*", "command": "*.data/scripts/tenure"}
    patterns["codecs"] = "tenure/libtenure-codecs.so"
    return {name: next(unpacked.glob(pattern)) for name, pattern in patterns.items()}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def exports_of(binary):
    """Each name with nm's letter for its kind. That of a GNU unique symbol, which ignores RTLD_LOCAL, is u."""
    lines = output_of("nm", "--dynamic", "--defined-only", binary).splitlines()
    return {name: kind for _, kind, name in map(str.split, lines)}


def test_size(wheel):
    assert wheel.stat().st_size <= MAX_BYTES


def test_tags(wheel, binaries):
    _, _, _, abi, platforms = wheel.stem.split("-")
    assert set(platforms.split(".")) == {"manylinux_2_17_x86_64", "manylinux2014_x86_64"}
    assert binaries["module"].name.startswith("_core.abi3." if abi == "abi3" else f"_core.cpython-{abi[2:]}-")


def test_it_needs_only_glibc_2_17_and_libgcc(binaries):
    for binary in binaries.values():
        text = output_of("readelf", "--dynamic", "--version-info", binary)
        assert set(re.findall(r"Shared library: \[(.*?)\.so", text)) <= SYSTEM_LIBRARIES
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", text))) <= 17
        assert "RPATH" not in text and "RUNPATH" not in text


def test_the_module_exports_only_its_entry_point(binaries):
    assert exports_of(binaries["module"]) == {"PyInit__core": "T"}


def test_llvm_exports_only_what_tenure_calls(binaries):
    exports = exports_of(binaries["llvm"])
    called = re.findall(r'"(LLVM\w+)"', (ROOT / "src/backends/cpu/llvm_api.hpp").read_text())
    assert "LLVMRunPasses" in exports and set(exports) <= set(called) and set(exports.values()) == {"T"}


def test_llvm_takes_nothing_from_another_llvm_or_libstdcxx(binaries):
    imports = output_of("nm", "--dynamic", "--undefined-only", "--format=just-symbols", binaries["llvm"]).split()
    # libstdc++ refers weakly to the clones for transactional memory, whose names start with _ZGTt.
    assert imports and [name for name in imports if re.match("LLVM|_Z(?!GTt)", name)] == []
    assert "LLVM" not in output_of("readelf", "--relocs", "--wide", binaries["llvm"])


def test_it_holds_the_licences(unpacked):
    (licences,) = unpacked.glob("*.dist-info/licenses")
    files = [path for path in (licences / "bundled").rglob("*") if path.is_file() and path.stat().st_size > 500]
    linked = "cli11 fmt libdeflate libstdc++ libvulkan-headers llvmdev nanobind nlohmann_json robin-map spirv-headers"
    linked += " libblosc liblz4 libsnappy"
    assert {path.relative_to(licences).parts[1] for path in files} == {*linked.split(), "xxhash", "zlib", "zstd-static"}
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
