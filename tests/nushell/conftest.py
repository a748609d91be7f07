"""Drives the plugin through a real Nushell. TENURE_NU names that; the plugin lies beside TENURE_BIN."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

BINARY = Path(os.environ.get("TENURE_BIN", Path(__file__).parents[2] / "build/bin/tenure")).resolve()
PLUGIN = BINARY.with_name("nu_plugin_tenure")
NU = shutil.which(os.environ.get("TENURE_NU", BINARY.parents[1] / "nu/bin/nu"))
REQUIRED_DEVICES = ["cpu", *os.environ.get("TENURE_REQUIRE_DEVICES", "").split(",")]

PRELUDE = """
# For what the shell does in the background: reporting a drop, or stopping a plugin.
def wait-until [condition: closure] {
    for _ in 1..3000 { if (do $condition) { return }; sleep 10ms }
    error make {msg: $"never true: (view source $condition)"}
}
def plugin-process [] { plugin list | where name == tenure | first | get pid }
def failure-of [work: closure] {
    let error = try { do $work; null } catch {|caught| $caught.json | from json }
    if $error == null { error make {msg: "it did not fail"} }
    let span = $error.labels.0.span
    {message: $error.msg, place: (view span $span.start $span.end), help: ($error.help | default "")}
}
"""


@dataclass
class Failure:
    message: str
    place: str
    """The source text that the error points at."""
    help: str


class Nu:
    """Shells in a folder of their own, with one default device. Each script has a new shell, and so a new plugin."""

    plugin = PLUGIN

    def __init__(self, folder, home, device):
        self.folder = folder
        self.command = [os.path.abspath(NU)]
        self.environment = {
            **os.environ,
            "XDG_CONFIG_HOME": str(home),
            "XDG_DATA_HOME": str(home),
            "TENURE_CACHE_DIR": os.environ.get("TENURE_CACHE_DIR", str(home / "kernels")),
            "TENURE_DEVICE": device,
        }

    def start(self, script, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*self.command, "--no-std-lib", "--commands", PRELUDE + script]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, encoding="utf-8", **options)

    def run(self, script):
        """What a script prints. It must succeed, with nothing on stderr."""
        with self.start(script) as shell:
            try:
                output, errors = shell.communicate(timeout=120)
            finally:
                shell.kill()
        assert (shell.returncode, errors) == (0, ""), errors
        return output

    def value(self, script, **arrays):
        """The script's last value. Each array is a variable that holds a tensor."""
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
        loads = "".join(f"let {name} = tenure from-npy {name}.npy\n" for name in arrays)
        return json.loads(self.run(f"do {{\n{loads}{script}\n}} | to json"))

    def check(self, cases, **arrays):
        """Compares each pipeline's result with its array, or with its number if it must not be a tensor."""
        lines = [
            f"({source} | do {{ let t = $in; [$t.shape $t.dtype ($t | tenure into-nu --as-lists)] }})"
            if isinstance(expected, np.ndarray)
            else f"({source})"
            for source, expected in cases.items()
        ]
        results = self.value("[\n" + "\n".join(lines) + "\n]", **arrays)
        for (source, expected), result in zip(cases.items(), results, strict=True):
            if isinstance(expected, np.ndarray):
                shape, dtype, result = result
                assert (tuple(shape), dtype) == (expected.shape, expected.dtype.name), source
                result = np.reshape(result, shape)
            np.testing.assert_allclose(result, expected, rtol=1e-6, err_msg=source)

    def failure(self, script, before=""):
        return Failure(**self.value(f"{before}\nfailure-of {{ {script} }}"))

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@cache
def usable_devices():
    reports = json.loads(subprocess.run([BINARY, "devices", "--json"], capture_output=True, check=True).stdout)
    return [report["name"] for report in reports if report["usable"]]


def require(kind):
    name = kind if kind == "cpu" else f"{kind}:0"
    if name not in usable_devices():
        (pytest.fail if kind in REQUIRED_DEVICES else pytest.skip)(f"no {kind}: see `tenure devices`")
    return name


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A user's configuration, to which the plugin has been added."""
    if NU is None:
        missing = pytest.fail if os.environ.get("TENURE_REQUIRE_NU") == "1" else pytest.skip
        missing("no Nushell: `make test` installs it with micromamba, or TENURE_NU names it")
    folder = tmp_path_factory.mktemp("home")
    (folder / "nushell").mkdir()
    (folder / "nushell/config.nu").write_text("$env.config.show_banner = false\n")
    Nu(folder, folder, "cpu").run(f"plugin add {json.dumps(str(PLUGIN), ensure_ascii=False)}")
    return folder


@pytest.fixture(params=["cpu", "vulkan", "cuda", "pjrt"])
def nu(request, tmp_path, home):
    """Once for the first device of each kind."""
    return Nu(tmp_path, home, require(request.param))


@pytest.fixture
def vulkan(tmp_path, home):
    return Nu(tmp_path, home, require("vulkan"))


@pytest.fixture
def host(tmp_path, home):
    """On the CPU alone, for what no device takes part in."""
    return Nu(tmp_path, home, "cpu")
