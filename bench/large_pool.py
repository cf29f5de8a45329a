"""Fills a large pool, and runs a command that is told about it. bench/console starts it."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import status_mib
from schedulers import await_that, output_of
from stand_in_pool import Pool, job, running_pool
from stand_ins import CARDS, MODELS

NODES = 1000
TEAMS = 40
USERS = 1000
WAVES = 10  # each takes every card and then ends
RUNNING = 6000
WAITING = 14000
LOG_LINE = "step %07.0f".ljust(98, ".").replace("f.", "f ")  # 100 bytes, with its end


def team(number: int) -> str:
    return f"team-{number // 2 % TEAMS}"


def submit(pool: Pool, count: int, cards: int) -> list[str]:
    jobs = [job(n, cards) | {"team": team(n), "time": "1d"} for n in range(count)]
    return [answer["id"] for answer in pool.api.post_each("/api/v1/jobs", jobs)]


def fill(pool: Pool) -> str:
    """Returns a job that waits."""
    quota = dict.fromkeys(MODELS, NODES * CARDS // len(MODELS) // TEAMS)
    documents: list[object] = [{"kind": "Cluster", "name": "default", "prices": {"*": "8.00"}}]
    documents += [{"kind": "Team", "name": team(2 * n), "quota": quota} for n in range(TEAMS)]
    documents += [{"kind": "User", "name": f"user-{n}", "teams": [team(n)]} for n in range(USERS)]
    documents.append({"kind": "User", "name": "newcomer"})
    pool.api.ask("POST", "/api/v1/apply", {"files": [{"text": json.dumps(d)} for d in documents]})
    for wave in range(WAVES):
        ids = submit(pool, NODES * CARDS, 1)
        pool.await_running(len(ids))
        time.sleep(1)  # so that each is billed
        pool.api.post_all([(f"/api/v1/jobs/{one}/cancel", {}) for one in ids])
        await_that(lambda: not pool.status()["jobs"], 300, 0.5)
        print(f"{(wave + 1) * len(ids)} jobs have ended", flush=True)
    submit(pool, RUNNING, 1)
    pool.await_running(RUNNING)
    return submit(pool, WAITING, CARDS)[-1]


@contextmanager
def real_node(pool: Pool, program: Path, folder: Path) -> Iterator[None]:
    issued = pool.api.ask("POST", "/api/v1/tokens", {"kind": "join"})
    agent = subprocess.Popen([program, "agent", "--join", issued["url"], "--token", issued["token"],
                              "--name", "real", "--data", folder, "--allow-root", "--label",
                              "real=yes"], stderr=subprocess.DEVNULL)
    try:
        await_that(lambda: bool(pool.status()["nodes_online"] > NODES), 60, 0.5)
        yield
    finally:
        agent.terminate()
        agent.wait()


def write_log(pool: Pool, program: Path) -> str:
    spec = {"command": ["seq", "-f", LOG_LINE, "1000000"], "needs": {"labels": {"real": "yes"}}}
    writer = str(pool.api.ask("POST", "/api/v1/jobs", spec)["id"])
    output_of(str(program), "wait", writer)
    subprocess.run([program, "logs", writer], stdout=subprocess.DEVNULL, check=True)
    return writer


def repeat_the_hour(folder: Path) -> None:
    """Gives the inventory a week to add up. src/stock/hour_file.cpp has the format."""
    now = time.time()  # the server writes every five minutes
    await_that(lambda: any(file.stat().st_mtime > now for file in folder.glob("*.hour")), 400, 1)
    latest = max(folder.glob("*.hour"), key=lambda file: file.stat().st_size)
    version, _, rest = latest.read_bytes().partition(b"\n")
    for back in range(1, 7 * 24):
        start = int(latest.stem) - 3600 * back
        number = bytes(start >> 7 * i & 127 | (128 if i < 4 else 0) for i in range(5))
        body = number + rest[16 + len(number):]
        checksum = 0xcbf29ce484222325
        for byte in body:
            checksum = (checksum ^ byte) * 0x100000001b3 % 2**64
        latest.with_stem(str(start)).write_bytes(b"%s\n%016x%s" % (version, checksum, body))


def main(scratch: Path, programs: Path, command: list[str]) -> int:
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.2f} at the start", flush=True)
    program = programs / "gpuyard"
    with running_pool(scratch / "gpuyard", programs, NODES) as pool:
        with real_node(pool, program, scratch / "agent"):
            writer = write_log(pool, program)
        waiting = fill(pool)
        repeat_the_hour(scratch / "gpuyard/stock")
        inventory = pool.api.ask("GET", "/api/v1/reports/inventory")
        print("inventory:", *("{label} {value};".format(**one) for one in inventory["figures"]))
        print("unfinished:", pool.status()["jobs"], flush=True)
        given = {"program": str(program), "chromium": shutil.which("chromium"), "writer": writer,
                 "waiting": waiting}
        status = subprocess.run([*command, json.dumps(given)]).returncode
        print(f"the server takes {status_mib(pool.pid, 'VmRSS'):.0f} MiB")
        return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
