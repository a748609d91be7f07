"""The examples in the help and in the manual work."""

import re
from pathlib import Path

import numpy as np

MANUAL = (Path(__file__).parents[2] / "docs/nushell.md").read_text()
EXAMPLES = re.findall(r"```nu\n(.*?)```", MANUAL, re.DOTALL)
INSTALLATION = EXAMPLES.pop(1)
COMMANDS = "scope commands | where type == plugin"


def test_every_command_has_help_and_is_in_the_manual(host):
    commands = host.value(f"{COMMANDS} | select name description examples | insert help {{ help $in.name }}")
    assert len(commands) > 20
    for command in commands:
        assert command["description"] and command["description"] in command["help"]
        assert command["examples"]
        assert all(command["name"] in example["example"] for example in command["examples"])
        assert re.search(f"`{command['name'].removeprefix('tenure ')}[ `]", MANUAL), command["name"]


def test_the_examples_in_the_help(nu):
    examples = nu.value(f"{COMMANDS} | get examples | flatten")
    results = nu.value("[" + "\n".join(f"(do {{ {example['example']} }})" for example in examples) + "]")
    for example, result in zip(examples, results, strict=True):
        assert example["result"] in (None, result), example["example"]


def test_the_installation_in_the_manual(host):
    (host.folder / "build").mkdir()
    (host.folder / "build/bin").symlink_to(host.plugin.parent)
    (host.folder / "config/nushell").mkdir(parents=True)
    (host.folder / "config/nushell/config.nu").touch()
    host.environment["XDG_CONFIG_HOME"] = str(host.folder / "config")
    # At the prompt too, each line is parsed after the one before has run.
    printed = [host.run(line) for line in INSTALLATION.splitlines()]
    assert "cpu" in printed[-1]


def test_the_examples_in_the_manual(nu):
    # A comment that starts with "=>" is the line's value. Smaller matrices spare a software device.
    script = "\n".join(EXAMPLES).replace("2048", "64")
    stated = re.findall(r"# => (.*)", script)
    printed = nu.run(re.sub(r"(.*)# => .*", r"print ('=> ' + (\1 | to nuon))", script))
    assert stated and re.findall(r"=> (.*)", printed) == stated
    a, b, product = (np.load(nu.folder / name) for name in ("a.npy", "b.npy", "product.npy"))
    np.testing.assert_allclose(product, a @ b, atol=1e-12)
