"""Takes the same measurements of both schedulers. bench/versus-slurm starts it."""

import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from schedulers import Gpuyard, Scheduler, Slurm, await_that, output_of

STARTS = 30
EMPTY_JOBS = 500
LISTED_JOBS = 5000
LISTINGS = 15
REST_S = 30  # Slurm forgets finished jobs after 10


@dataclass
class Memory:
    """Resident MiB."""

    server: float
    server_own: float  # without the pages of programs and libraries, which the kernel shares
    node: float


@dataclass
class Figures:
    fresh: Memory
    start_ms: float
    jobs_a_second: float
    list_ms: float
    loaded: Memory
    rested: Memory


def status_mib(pid: int, key: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = dict(line.split(":", 1) for line in lines)
    return int(fields[key].split()[0]) / 1024


def memory_of(scheduler: Scheduler) -> Memory:
    server, node = scheduler.pids()
    return Memory(status_mib(server, "VmRSS"), status_mib(server, "RssAnon"),
                  status_mib(node, "VmRSS"))


def script(name: str, body: str) -> str:
    path = Path(name).resolve()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def listed(scheduler: Scheduler) -> int:
    return len(output_of(*scheduler.list_command).splitlines()) - 1


def await_idle(scheduler: Scheduler) -> None:
    await_that(lambda: listed(scheduler) == 0, 120)


def submit_to_start_ms(scheduler: Scheduler) -> float:
    delays = []
    for _ in range(STARTS):
        time.sleep(random.random())  # so as not to fall in step with a scheduler's timer
        asked = time.time()
        delays.append(float(output_of(*scheduler.run_command(), "date", "+%s.%N")) - asked)
        await_idle(scheduler)
    return 1000 * statistics.median(delays)


def empty_jobs_a_second(scheduler: Scheduler) -> float:
    tally = Path(f"{scheduler.name}.tally").resolve()
    tally.touch()
    job = script("empty.sh", f"echo >> {tally}")
    began = time.monotonic()
    for _ in range(EMPTY_JOBS):
        output_of(*scheduler.submit_command(1), job)
    await_that(lambda: tally.stat().st_size >= EMPTY_JOBS, 600, pause=0.005)
    taken = time.monotonic() - began
    await_idle(scheduler)
    if tally.stat().st_size != EMPTY_JOBS:
        raise RuntimeError(f"{scheduler.name} ran {tally.stat().st_size} of {EMPTY_JOBS} jobs")
    return EMPTY_JOBS / taken


def fill_queue(scheduler: Scheduler) -> None:
    """Eight run, and the rest wait for their cards. Each is a submission of its own."""
    job = script("long.sh", "exec sleep 900")
    for _ in range(LISTED_JOBS):
        output_of(*scheduler.submit_command(1), job)
    if listed(scheduler) != LISTED_JOBS:
        raise RuntimeError(f"{scheduler.name} lists {listed(scheduler)} of {LISTED_JOBS} jobs")


def listing_ms(scheduler: Scheduler) -> float:
    times = []
    for _ in range(LISTINGS):
        began = time.monotonic()
        output_of(*scheduler.list_command)
        times.append(time.monotonic() - began)
    return 1000 * statistics.median(times)


def measure(scheduler: Scheduler) -> Figures:
    fresh = memory_of(scheduler)
    start_ms = submit_to_start_ms(scheduler)
    rate = empty_jobs_a_second(scheduler)
    try:
        fill_queue(scheduler)
        list_ms = listing_ms(scheduler)
        loaded = memory_of(scheduler)
    finally:
        scheduler.cancel_all()
        await_idle(scheduler)
    time.sleep(REST_S)
    return Figures(fresh, start_ms, rate, list_ms, loaded, memory_of(scheduler))


TARGETS: dict[str, Callable[[float, float], bool]] = {
    "no more": lambda ours, slurm: ours <= slurm,
    "10 times": lambda ours, slurm: ours >= 10 * slurm,
    "under 20": lambda ours, _: ours < 20,
}

ROWS = [
    ("submit to start, ms", "start_ms", "no more"),
    ("empty jobs a second", "jobs_a_second", "10 times"),
    (f"listing {LISTED_JOBS} jobs, ms", "list_ms", "no more"),
    ("server idle, never used, MiB", "fresh.server", "no more"),
    ("  its own part of that", "fresh.server_own", ""),
    (f"server with {LISTED_JOBS} jobs, MiB", "loaded.server", ""),
    ("server idle after them, MiB", "rested.server", "no more"),
    ("agent idle, never used, MiB", "fresh.node", "under 20"),
    ("agent idle after them, MiB", "rested.node", "under 20"),
]


def report(ours: Figures, slurm: Figures) -> bool:
    print(f"\n{'':30}{'gpuyard':>9}{'Slurm':>9}  target")
    missed = 0
    for title, figure, target in ROWS:
        own, theirs = map(attrgetter(figure), (ours, slurm))
        holds = not target or TARGETS[target](own, theirs)
        missed += not holds
        verdict = target and f"{target}: {'holds' if holds else 'MISSED'}"
        print(f"{title:30}{own:9.1f}{theirs:9.1f}  {verdict}")
    return missed == 0


def main(scratch: Path, programs: Path) -> int:
    os.chdir(scratch)
    print(f"{output_of('sinfo', '--version').strip()}, {os.cpu_count()} processors,",
          f"load {os.getloadavg()[0]:.2f} at the start", flush=True)
    gpuyard = Gpuyard(scratch / "gpuyard", programs)
    try:
        gpuyard.start()
        ours = measure(gpuyard)
    finally:
        gpuyard.stop()
    return 0 if report(ours, measure(Slurm(scratch / "slurm"))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
