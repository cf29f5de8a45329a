"""Times scrapes and charts on a server with 8,000 simulated cards. bench/monitoring starts it."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from api_client import Connection
from measure import status_mib
from schedulers import output_of
from stand_in_pool import cpu_seconds, job, running_pool
from stand_ins import CARDS, name_of

NODES = 1000
RECORDING_S = 330  # in which every track is written once
TRIES = 9


def report(title: str, fetch: Callable[[], bytes | str]) -> None:
    times = []
    for _ in range(TRIES):
        began = time.monotonic()
        size = len(fetch())
        times.append(1000 * (time.monotonic() - began))
    print(f"{title:44}{statistics.median(times):7.1f} ms, {size / 1024:.0f} KiB", flush=True)


def main(scratch: Path, programs: Path) -> None:
    with running_pool(scratch / "gpuyard", programs, NODES) as pool:
        jobs = pool.api.post_each("/api/v1/jobs", [job(number, CARDS) for number in range(NODES)])
        pool.await_running(NODES)
        before = cpu_seconds(pool.pid)
        time.sleep(RECORDING_S)
        print(f"server: {100 * (cpu_seconds(pool.pid) - before) / RECORDING_S:.1f}% of a core,",
              f"{status_mib(pool.pid, 'VmRSS'):.0f} MiB; load {os.getloadavg()[0]:.1f}")
        connection = Connection(pool.api)

        def get(path: str) -> bytes:
            return b"".join(connection.stream("GET", path))

        node = f"/api/v1/nodes/{name_of(7)}/history"
        for path in ("/metrics", node, f"{node}?from=0", f"/api/v1/jobs/{jobs[7]['id']}/history"):
            report(path, partial(get, path))
        report("top --once", lambda: output_of(str(programs / "gpuyard"), "top"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
