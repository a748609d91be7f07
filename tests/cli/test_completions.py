"""What each shell offers at a tab."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest


def in_bash(script, line):
    program = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tenure; echo "${COMPREPLY[@]}"'
    return subprocess.check_output(["bash", "-c", program, "bash", script, *line.split(" ")], text=True).split()


def in_fish(script, line):
    command = ["fish", "--no-config", "-c", "source $argv[1]; complete --do-complete $argv[2]", script, line]
    return [row.split("\t")[0] for row in subprocess.check_output(command, cwd=script.parent, text=True).splitlines()]


def in_zsh(script, line):
    """It completes only at a terminal. The tab is bound to insert every match, and the command prints them."""
    (script.parent / ".zshrc").write_text(f"""
        autoload -U compinit && compinit -u -D
        source {script.name}
        zle -C every complete-word _generic
        zstyle ':completion:every:*' completer _all_matches _complete
        zstyle ':completion:every:*' insert true
        bindkey '^I' every
        tenure() {{ print -r -- "<$*>"; exit }}
    """)
    terminal, inner = pty.openpty()
    options = {"stdin": inner, "stdout": inner, "stderr": inner, "cwd": script.parent, "start_new_session": True}
    with subprocess.Popen(["zsh", "-d", "-i"], env={**os.environ, "ZDOTDIR": str(script.parent)}, **options) as shell:
        os.write(terminal, f"{line}\t\n".encode())
        shown = ""
        while not (printed := re.search(r"<(.*)>\r\n", shown)) and select.select([terminal], [], [], 60)[0]:
            shown += os.read(terminal, 4096).decode(errors="replace")
        shell.kill()
    os.close(terminal)
    os.close(inner)
    assert printed, shown
    return printed[1].split()[line.count(" ") - 1 :]


SHELLS = {"bash": in_bash, "fish": in_fish, "zsh": in_zsh}


@pytest.fixture(params=SHELLS)
def offers(request, host):
    shell = request.param
    if shutil.which(shell) is None:
        pytest.skip(f"no {shell}")
    script = host.folder / "completions"
    script.write_text(host.succeed("completions", shell).stdout)
    return lambda line: sorted(SHELLS[shell](script, line))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tenure d", ["devices", "diff"]),
        ("tenure eval --sh", ["--shard-size", "--shared"]),
        ("tenure eval x --device c", ["cpu", "cuda"]),
        ("tenure convert a b --dtype uint", ["uint16", "uint32", "uint64", "uint8"]),
        ("tenure completions ", ["bash", "fish", "zsh"]),
    ],
)
def test_commands_options_and_values(offers, line, expected):
    assert offers(line) == expected


def test_an_unknown_shell_is_refused(host):
    assert "tcsh" in host.fail("completions", "tcsh")
