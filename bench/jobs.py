"""Times the whole jobs of examples/, from file to file, beside the peers that are installed, and checks each result."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from job_data import Prepared, prepare
from job_specs import JOB_SIZES, JOBS
from libraries import LIBRARIES, PLAIN_PEERS


@dataclass(frozen=True)
class Times:
    from_start: float
    again: float

    def cell(self) -> str:
        return f"{self.from_start:.3g}, {self.again:.3g}"


def time_job(library: str, job: str, prepared: Prepared, folder: Path, arguments: argparse.Namespace) -> Times | None:
    target = folder / JOBS[job]
    script = Path(__file__).with_name("job_process.py")
    command = [sys.executable, str(script), library, arguments.device, job, arguments.sizes, str(prepared.source)]
    try:
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "TENURE_CACHE_DIR": cache, "CUDA_CACHE_PATH": f"{cache}/driver"}
            began = time.monotonic()
            ended = subprocess.run([*command, str(target)], env=environment, stdout=subprocess.PIPE, check=True)
        prepared.check(target)
    except (subprocess.CalledProcessError, ValueError) as error:
        print(f"{library} failed on {job}: {error}", file=sys.stderr, flush=True)
        return None
    finally:
        target.unlink(missing_ok=True)
    first_ended, again = map(float, ended.stdout.split()[-2:])
    return Times(first_ended - began, again)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="*", choices=PLAIN_PEERS, help="by default all that are installed")
    parser.add_argument("--sizes", choices=JOB_SIZES, default="full")
    parser.add_argument("--model", type=Path, help="GPT-2's model.safetensors; by default random weights of its shapes")
    parser.add_argument("--folder", help="for 5 GB of files; by default the system's temporary folder")
    arguments = parser.parse_args()
    if arguments.peers is None:
        usable = [name for name in PLAIN_PEERS if arguments.device.partition(":")[0] in LIBRARIES[name].device_kinds]
        arguments.peers = [name for name in usable if find_spec(LIBRARIES[name].module)]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print("Seconds: from the process's start to the result, with an empty kernel cache, and for the same job again.")
    print(f"The lead is the best peer's time over Tenure's. GPT-2's weights are {arguments.model or 'random'}.\n")
    print(f"| {' | '.join(['job', 'Tenure', *arguments.peers, 'lead'])} |\n{'|---' * (len(arguments.peers) + 3)}|")
    has_failed = False
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
            prepared = prepare(job, Path(name), JOB_SIZES[arguments.sizes], arguments.model)
            # Otherwise the input would still be going to the disk while the first library is timed.
            with prepared.source.open("rb") as source:
                os.fsync(source.fileno())
            own, *others = (
                time_job(each, job, prepared, Path(name), arguments) for each in ["tenure", *arguments.peers]
            )
        has_failed |= own is None
        lead = ""
        if own and (timed := [times for times in others if times]):
            from_start, again = min(times.from_start for times in timed), min(times.again for times in timed)
            lead = Times(from_start / own.from_start, again / own.again).cell()
        cells = [times.cell() if times else "failed" for times in (own, *others)]
        print(f"| {' | '.join([job, *cells, lead])} |", flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
