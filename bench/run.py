"""Times Tenure beside the peers that are installed, after checking each result against NumPy in float64."""

import argparse
import math
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from data import Expected, dtype_of, expected_result, write_inputs
from libraries import LIBRARIES
from timing import copy_bandwidth
from worker import Answer, Failure, Measurement, Setup, Worker, table_of
from workloads import SIZES, Workload, workloads


def is_on_cpu(device: str) -> bool:
    if not device.startswith("pjrt"):
        return device.startswith("cpu")
    return bool(import_module("tenure").asarray([0], device=device).buffer_info().plugin.is_on_cpu)


def parse_arguments() -> argparse.Namespace:
    names, peers = list(workloads(SIZES["cpu"])), [name for name in LIBRARIES if name != "tenure"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"by default all: {', '.join(names)}")
    parser.add_argument("--sweep", action="store_true", help="the odd cases instead; a WORKLOAD is then part of a name")
    parser.add_argument("--device", help="cpu, cuda[:N], vulkan[:N] or pjrt[:N]; by default Tenure's default device")
    parser.add_argument("--peers", help=f"'none', or some of {','.join(peers)}; by default all that are installed")
    parser.add_argument("--sizes", choices=list(SIZES), help="by default those of the device")
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for one answer of a library")
    arguments = parser.parse_args()

    if find_spec("tenure") is None:
        parser.error("the tenure package is not installed; `make bench` installs it")
    device = arguments.device or str(import_module("tenure").empty(()).device)
    if not (parts := re.fullmatch(r"(cpu|cuda|vulkan|pjrt)(?::(\d+))?", device)):
        parser.error(f"the device must be cpu, cuda[:N], vulkan[:N] or pjrt[:N], not '{device}'")
    arguments.device, arguments.kind, arguments.index = device, parts[1], int(parts[2] or 0)
    arguments.sizes = arguments.sizes or ("cpu" if is_on_cpu(device) else "gpu")

    possible = [name for name in peers if arguments.kind in LIBRARIES[name].device_kinds]
    if arguments.peers is None:
        arguments.peers = [name for name in possible if find_spec(LIBRARIES[name].module)]
    else:
        arguments.peers = [] if arguments.peers == "none" else list(dict.fromkeys(arguments.peers.split(",")))
    if arguments.sweep:
        names = list(table_of(arguments.sizes, is_sweep=True))
        parts_of_names = arguments.workloads
        arguments.workloads = [name for name in names if any(part in name for part in parts_of_names)] or parts_of_names
    for what, chosen, known in (("workload", arguments.workloads, names), ("peer", arguments.peers, possible)):
        for name in chosen:
            if name not in known:
                parser.error(f"there is no {what} '{name}' on {device}; there are {', '.join(known)}")
    arguments.workloads = arguments.workloads or names
    return arguments


def ready_workers(workers: list[Worker]) -> list[Worker]:
    ready = []
    for worker in workers:
        version = worker.version()
        if isinstance(version, Failure):
            print(f"{worker.name} did not start: {version.reason}")
        else:
            print(worker.name, version)
            ready.append(worker)
    return ready


def measured_bandwidth(setup: Setup) -> float | None:
    try:
        bandwidth = copy_bandwidth(setup.kind, setup.index)
    except OSError as error:
        print(f"copy bandwidth: unknown: {error}")
        return None
    print(f"copy bandwidth: {bandwidth / 1e9:.1f} GB/s")
    return bandwidth


def floor_seconds(workload: Workload, expected: Expected, bandwidth: float | None) -> float | None:
    if workload.reads == 0 or bandwidth is None:
        return None
    read_bytes = sum(math.prod(wanted.shape) * dtype_of(wanted).itemsize for wanted in workload.inputs)
    item_bytes = 8 if expected.values.dtype.kind == "i" else dtype_of(workload.inputs[0]).itemsize
    written_bytes = math.prod(expected.shape) * item_bytes
    return (workload.reads * read_bytes + written_bytes) / bandwidth


def print_row(name: str, cells: list[str], name_width: int) -> None:
    print(f"| {' | '.join([name.ljust(name_width), *(cell.rjust(9) for cell in cells)])} |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{max(0, -math.floor(math.log10(seconds)) - 1)}f}"


def time_cell(answer: Answer) -> str:
    return milliseconds(answer.seconds) if isinstance(answer, Measurement) else "failed" if answer else ""


def own_cells(own: Answer, floor: float | None) -> list[str]:
    if not isinstance(own, Measurement):
        return ["failed", "", "", ""]
    over_floor = f"{own.seconds / floor:.2f}" if floor else ""
    return [milliseconds(own.seconds), over_floor, str(own.launches), milliseconds(own.first_seconds)]


def lead_over(own: Answer, peers: list[Answer]) -> float | None:
    """The best peer's time over Tenure's."""
    times = [peer.seconds for peer in peers if isinstance(peer, Measurement)]
    return min(times) / own.seconds if times and isinstance(own, Measurement) else None


def print_summary(leads: dict[str, float]) -> None:
    names = list(leads)
    if "chain" in leads and "nearest" in leads:
        names = names[names.index("chain") : names.index("nearest") + 1]
    mean, worst = statistics.geometric_mean(leads[name] for name in names), min(leads, key=lambda name: leads[name])
    print(f"\nThe lead from {names[0]} to {names[-1]} is {mean:.2f} in geometric mean.")
    print(f"The least of all is {leads[worst]:.2f}, for {worst}.")


def compare(arguments: argparse.Namespace, cleanup: ExitStack) -> bool:
    """Whether Tenure gave every result."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    setup = Setup(arguments.kind, arguments.index, arguments.sizes, arguments.sweep, folder)
    chosen = {name: table_of(setup.sizes, setup.is_sweep)[name] for name in arguments.workloads}
    print(f"device {arguments.device}, {setup.sizes} sizes", flush=True)
    for workload in chosen.values():
        write_inputs(folder, workload)

    # Imports, slow compilers and the oracle run side by side. From then on only one process works at a time.
    workers = []
    for name in ["tenure", *arguments.peers]:
        workers.append(Worker(name, setup, list(chosen), arguments.timeout))
        cleanup.callback(workers[-1].close)
    with ThreadPoolExecutor(2 if setup.kind == "cpu" else 8) as threads:
        expected = dict(zip(chosen, threads.map(partial(expected_result, folder), chosen.values()), strict=True))
    tenure, peers = workers[0], ready_workers(workers)
    if tenure not in peers:
        return False
    peers.remove(tenure)
    bandwidth = measured_bandwidth(setup)

    print("\nMilliseconds. The lead is the best peer's time over Tenure's.\n")
    width = max(map(len, ["workload", *chosen]))
    print_row(
        "workload", ["Tenure", "× floor", "launches", "first call", *(peer.name for peer in peers), "lead"], width
    )
    print_row("---", ["---:"] * (len(peers) + 5), width)
    failures, leads = [], {}
    for name, workload in chosen.items():
        own, *others = answers = [worker.measure(name, expected[name]) for worker in [tenure, *peers]]
        if lead := lead_over(own, others):
            leads[name] = lead
        cells = own_cells(own, floor_seconds(workload, expected[name], bandwidth))
        print_row(name, [*cells, *map(time_cell, others), f"{lead:.2f}" if lead else ""], width)
        for worker, answer in zip([tenure, *peers], answers, strict=True):
            if isinstance(answer, Failure):
                failures.append(worker.name)
                print(f"{worker.name} failed on {name}: {answer.reason}", file=sys.stderr, flush=True)
    if leads:
        print_summary(leads)
    return "tenure" not in failures


def main() -> int:
    arguments, began = parse_arguments(), time.perf_counter()
    with ExitStack() as cleanup:
        succeeded = compare(arguments, cleanup)
    print(f"\nThe run took {time.perf_counter() - began:.0f} s.")
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
