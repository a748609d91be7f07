"""The plugin's first words, to shells of any version, and its answers to messages that only a later shell may send."""

import subprocess

import pytest

SPAN = {"start": 0, "end": 1}


def packed(item):
    """MessagePack, for small numbers, and short strings, lists and dicts."""
    if isinstance(item, int):
        return bytes([item])
    if isinstance(item, str):
        return bytes([0xA0 + len(item)]) + item.encode()
    if isinstance(item, list):
        return bytes([0x90 + len(item)]) + b"".join(map(packed, item))
    return bytes([0x80 + len(item)]) + b"".join(packed(key) + packed(value) for key, value in item.items())


def answer(plugin, message):
    return subprocess.run([plugin, "--stdio"], input=message, capture_output=True, timeout=60)


def hello(version):
    return packed({"Hello": {"protocol": "nu-plugin", "version": version}})


def run(pipeline_input):
    call = {"head": SPAN, "positional": [], "named": []}
    return {"Call": [0, {"Run": {"name": "tenure from-nu", "call": call, "input": pipeline_input}}]}


@pytest.mark.parametrize("version", ["0.103.0", "0.115.0", "0.117.1-nightly.3", "1.0.0", "0.1.0"])
def test_it_answers_with_the_shells_version(host, version):
    result = answer(host.plugin, hello(version) + packed({"Signal": "Reset"}) + packed({"Call": [0, "Signature"]}))
    assert (result.returncode, result.stderr) == (0, b"")
    assert packed(version) in result.stdout and b"tenure from-nu" in result.stdout


def test_an_old_shell_is_told_what_is_needed(host):
    result = answer(host.plugin, hello("0.102.0"))
    assert result.returncode == 2
    assert "needs Nushell 0.103 or later, not 0.102.0" in result.stderr.decode()
    assert packed("0.102.0") not in result.stdout


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"Call": [0, "Novelty"]}], "the call 'Novelty' is not known"),
        ([{"Call": [0, {"Run": {}}]}], "in 'Run', it lacks 'call'"),
        ([run({"Novelty": 1})], "the input 'Novelty' is not known"),
        ([run({"ListStream": {"id": 3, "span": SPAN}}), {"Data": [3, {"Novelty": 1}]}], "in 'Data', it lacks 'List'"),
    ],
)
def test_a_call_that_is_not_understood_fails_alone_and_by_name(host, messages, cause):
    result = answer(host.plugin, hello("0.117.0") + b"".join(map(packed, [*messages, {"Call": [1, "Signature"]}])))
    assert (result.returncode, result.stderr) == (0, b"")
    assert cause.encode() in result.stdout and b"tenure into-nu" in result.stdout


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"Novelty": 1}, "the message 'Novelty' is not known"),
        ({"Signal": "Novelty"}, "the signal 'Novelty' is not known"),
        ({"End": "three"}, "in 'End', expected an integer"),
    ],
)
def test_any_other_message_that_is_not_understood_ends_it_by_name(host, message, cause):
    result = answer(host.plugin, hello("0.117.0") + packed(message))
    assert result.returncode == 2
    assert cause in result.stderr.decode()


@pytest.mark.parametrize("message", [b"", b"\xc1", b"text", hello("0.111.0")[:-1], hello("0.111.0") + b"\x01"])
def test_what_is_no_message_is_an_error(host, message):
    result = answer(host.plugin, message)
    assert result.returncode == 2
    assert b"unexpected message from Nushell" in result.stderr


def test_started_by_hand_it_says_how_to_use_it(host):
    result = subprocess.run([host.plugin], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (2, "")
    assert "plugin add" in result.stderr
