"""Takes the same measurements of both schedulers. bench/versus-slurm starts it."""

import os
import random
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from schedulers import Gpuyard, Scheduler, Slurm, await_that, output_of

STARTS = 30
EMPTY_JOBS = 500
LISTED_JOBS = 5000
LISTINGS = 15


@dataclass
class Figures:
    server_mib: float
    node_mib: float
    start_ms: float
    jobs_a_second: float
    list_ms: float
    loaded_server_mib: float
    loaded_node_mib: float


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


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
    idle = [resident_mib(pid) for pid in scheduler.pids()]
    start_ms = submit_to_start_ms(scheduler)
    rate = empty_jobs_a_second(scheduler)
    try:
        fill_queue(scheduler)
        list_ms = listing_ms(scheduler)
        loaded = [resident_mib(pid) for pid in scheduler.pids()]
    finally:
        scheduler.cancel_all()
        await_idle(scheduler)
    return Figures(idle[0], idle[1], start_ms, rate, list_ms, loaded[0], loaded[1])


def report(ours: Figures, slurm: Figures) -> bool:
    rows = [
        ("submit to start, ms", "start_ms", "no slower", ours.start_ms <= slurm.start_ms),
        ("empty jobs a second", "jobs_a_second", "10 times",
         ours.jobs_a_second >= 10 * slurm.jobs_a_second),
        (f"listing {LISTED_JOBS} jobs, ms", "list_ms", "no slower", ours.list_ms <= slurm.list_ms),
        ("idle server, MiB", "server_mib", "no larger", ours.server_mib <= slurm.server_mib),
        ("idle agent, MiB", "node_mib", "under 20", ours.node_mib < 20),
        ("agent after all this, MiB", "loaded_node_mib", "under 20", ours.loaded_node_mib < 20),
        ("server after all this, MiB", "loaded_server_mib", "", True),
    ]
    print(f"\n{'':28}{'gpuyard':>9}{'Slurm':>9}  target")
    for title, figure, target, holds in rows:
        verdict = target and f"{target}: {'holds' if holds else 'MISSED'}"
        print(f"{title:28}{getattr(ours, figure):9.1f}{getattr(slurm, figure):9.1f}  {verdict}")
    return all(holds for *_, holds in rows)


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
