"""Which LLVM the CPU takes. Made-up libraries on LD_LIBRARY_PATH hide the system's, or stand beside them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAM = "sum(arange(5) * 2)"
FUTURE = "libLLVM.so.99.1"

# Each of these libraries has all the functions of the real one, but for the one that it defines.
FAULTS = {
    "cannot generate code": """
        #include <string.h>
        int LLVMTargetMachineEmitToMemoryBuffer(void* machine, void* module, int type, char** message, void** out) {
          *message = strdup("made-up fault");
          return 1;
        }""",
    "computes nothing": """
        static void do_nothing(void) {}
        void* LLVMOrcLLJITLookup(void* jit, void (**address)(void), const char* name) {
          *address = do_nothing;
          return 0;
        }""",
}


class Libraries:
    """A folder on the command's LD_LIBRARY_PATH."""

    def __init__(self, host):
        self.host = host
        host.environment.update(TENURE_CACHE_DIR=str(host.folder / "cache"), TENURE_INTERPRET="0")
        self.real = self.loaded()[-1].resolve()
        shutil.rmtree(host.folder / "cache")
        self.folder = host.folder / "lib"
        self.folder.mkdir()
        self.earlier_folders = [path for path in host.environment.get("LD_LIBRARY_PATH", "").split(":") if path]
        host.environment["LD_LIBRARY_PATH"] = ":".join([str(self.folder), *self.earlier_folders])

    def loaded(self):
        """The LLVMs that a program loads, in their order. It must give the right result."""
        self.host.environment["LD_DEBUG"] = "libs"
        result = self.host.succeed("eval", PROGRAM)
        del self.host.environment["LD_DEBUG"]
        assert result.stdout == "20\n"
        return [Path(path) for path in re.findall(r"calling init: (\S*/libLLVM[^/\s]*)", result.stderr)]

    def hide_installed(self):
        """The loader stops at the first file of a name, even an empty one."""
        listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
        folders = {Path(path).parent for path in re.findall(r"=> (\S*libLLVM\S*)", listing)}
        for folder in {*folders, *map(Path, self.earlier_folders), self.real.parent}:
            for path in folder.glob("libLLVM*"):
                (self.folder / path.name).touch()


@pytest.fixture
def libraries(host):
    return Libraries(host)


def test_a_version_from_the_future_is_used(libraries):
    libraries.hide_installed()
    (libraries.folder / FUTURE).symlink_to(libraries.real)
    assert libraries.loaded() == [libraries.folder / FUTURE]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_version_that_fails_the_probe_is_passed_over(libraries, fault):
    if shutil.which("cc") is None:
        pytest.skip("no C compiler")
    names = ["libLLVM-16.so.1", "libLLVM-16.so.1.0"]
    faulty = libraries.folder / names[names[0] == libraries.real.name]
    command = ["cc", "-shared", "-fPIC", "-o", faulty, "-xc", "-", "-xnone", "-Wl,--no-as-needed", libraries.real]
    subprocess.run(command, input=FAULTS[fault], text=True, check=True)
    assert faulty in libraries.loaded()


def test_when_none_works_each_is_named_with_its_fault(libraries):
    libraries.hide_installed()
    not_llvm = re.search(r"/\S*/libc\.so\S*", Path("/proc/self/maps").read_text())[0]
    (libraries.folder / FUTURE).symlink_to(not_llvm)
    (libraries.folder / "libLLVM-14.so.1").touch()
    message = libraries.host.fail("eval", PROGRAM)
    assert f"{FUTURE} lacks the function LLVM" in message
    assert f"{libraries.real.name}: file too short" in message
    assert "version 15 or later" in message and "libLLVM-14" not in message
