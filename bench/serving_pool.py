"""A real server, with real agents of one simulated card each, serving stand-in replicas."""

import json
import mmap
import os
import select
import signal
import struct
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from schedulers import await_that, output_of
from stand_in_pool import api_in

SERVICE = "stand-in"
INPUT_PRICE, OUTPUT_PRICE = 1, 4  # for a million. Whole numbers, so that no entry is rounded
PATIENCE_S = 120


class Process:
    """Held by a descriptor, so that no signal can reach a later owner of its id."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.handle = open(os.pidfd_open(pid), "rb", buffering=0)

    def words(self) -> list[str]:
        return Path(f"/proc/{self.pid}/cmdline").read_text().split("\0")

    def parent(self) -> "Process":
        stat = Path(f"/proc/{self.pid}/stat").read_text()
        return Process(int(stat.rpartition(")")[2].split()[1]))

    def is_alive(self) -> bool:
        return not select.select([self.handle], [], [], 0)[0]

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.handle.fileno(), number)


class Replica:
    """A stand-in's process, and the counts that it keeps; see stand_in_replica.cpp."""

    def __init__(self, tally: Path) -> None:
        self.process = Process(int(tally.name))
        self.supervisor = self.process.parent()
        with tally.open("rb") as file:
            self.tally = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def port(self) -> int:
        return int(struct.unpack("3q", self.tally)[0])

    def streams(self) -> int:
        return int(struct.unpack("3q", self.tally)[1])

    def answered(self) -> int:
        return int(struct.unpack("3q", self.tally)[2])


class Node:
    def __init__(self, name: str, data: Path, words: list[str]) -> None:
        self.name = name
        self.data = data
        self.words = words
        self.replica: Replica | None = None  # its latest
        self.start()

    def start(self) -> None:
        with self.data.with_suffix(".log").open("ab") as log:
            self.agent = subprocess.Popen(self.words, stdin=subprocess.DEVNULL, stderr=log,
                                          start_new_session=True)

    def has_replica(self) -> bool:
        return self.replica is not None and self.replica.process.is_alive()

    def send_signal(self, number: int) -> None:
        """The agent first, so that it tells nobody."""
        self.agent.send_signal(number)
        if self.replica:
            self.replica.supervisor.send_signal(number)
            self.replica.process.send_signal(number)

    def cut_the_power(self) -> None:
        """None of its processes sees another die."""
        self.send_signal(signal.SIGSTOP)
        self.send_signal(signal.SIGKILL)

    def is_dead(self) -> bool:
        return self.agent.poll() is not None and not (
            self.replica and (self.has_replica() or self.replica.supervisor.is_alive()))


@dataclass(frozen=True)
class Metered:
    requests: int
    input: int
    output: int
    money: Decimal
    estimated: int = 0


def price_of(input_tokens: int, output_tokens: int) -> Decimal:
    return Decimal(input_tokens * INPUT_PRICE + output_tokens * OUTPUT_PRICE).scaleb(-6)


def stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    process.send_signal(signal.SIGCONT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(30)
    process.kill()
    process.wait()


class ServingPool:
    def __init__(self, folder: Path, programs: Path, server: "subprocess.Popen[bytes]") -> None:
        self.folder = folder
        self.programs = programs
        self.server = server
        self.api = api_in(folder / "pool/client.yaml")
        self.nodes: list[Node] = []
        self.tallies = folder / "tallies"
        self.tallies.mkdir()

    def ask(self, *words: str) -> Any:
        return json.loads(output_of(str(self.programs / "gpuyard"), *words, "--json"))

    def add_nodes(self, count: int) -> None:
        token = self.ask("token", "join", "--uses", str(count))["token"]
        for name in (f"node-{number}" for number in range(count)):
            data, document = self.folder / name, self.folder / f"{name}.json"
            document.write_text(json.dumps({"kind": "Node", "name": name, "gpus": "L40S:1"}))
            self.nodes.append(Node(name, data, [
                str(self.programs / "gpuyard"), "agent", "--data", str(data), "--name", name,
                "--join", f"https://127.0.0.1:{self.api.port}", "--token", token,
                "--simulate", str(document), "--allow-root", "--containers", "none",
                "--scratch", str(self.folder)]))
        await_that(lambda: bool(self.ask("status")["nodes_online"] == count), PATIENCE_S, 0.2)

    def serve(self, replicas: int, **fields: object) -> None:
        document = {"kind": "Service", "name": SERVICE, "gpus": 1, "replicas": replicas,
                    "command": [str(self.programs / "bench-stand-in-replica"), str(self.tallies)],
                    "health": "/health", **fields,
                    "token_prices": {"input": INPUT_PRICE, "output": OUTPUT_PRICE}}
        self.api.ask("POST", "/api/v1/apply", {"files": [{"text": json.dumps(document)}]})
        await_that(lambda: bool(self.service()["ready"] == replicas), PATIENCE_S, 0.2)
        self.find_new_replicas()

    def service(self) -> Any:
        return self.ask("services", SERVICE)

    def new_key(self) -> str:
        """Its limits are all checked, and are too high to be reached."""
        return str(self.ask("key", "create", "--requests-per-minute", "100000000",
                            "--tokens-per-minute", "10000000000",
                            "--tokens", "1000000000000")["key"])

    def find_new_replicas(self) -> None:
        for name in filter(str.isdigit, os.listdir(self.tallies)):
            with suppress(FileNotFoundError, ProcessLookupError):  # it has ended already
                replica = Replica(self.tallies / name)
                # A supervisor's one argument is its attempt's record, in its node's folder.
                record = Path("".join(replica.supervisor.words()[1:2]))
                for node in self.nodes:
                    if node.data in record.parents:
                        node.replica = replica
            (self.tallies / name).unlink()

    def metered(self) -> Metered:
        rows = self.ask("usage")

        def total(key: str) -> int:
            return sum(row.get(key) or 0 for row in rows)

        money = sum((Decimal(row.get("token_cost") or 0) for row in rows), Decimal(0))
        return Metered(total("requests"), total("input_tokens"), total("output_tokens"), money,
                       total("estimated_tokens"))

    def stop_nodes(self) -> None:
        """A supervisor whose replica has died tidies up, and ends."""
        for node in self.nodes:
            stop(node.agent)
        self.find_new_replicas()
        for node in self.nodes:
            if node.replica:
                node.replica.process.send_signal(signal.SIGKILL)
                node.replica.supervisor.send_signal(signal.SIGCONT)
        await_that(lambda: all(node.is_dead() for node in self.nodes), PATIENCE_S)


@contextmanager
def serving_pool(folder: Path, programs: Path, nodes: int) -> Iterator[ServingPool]:
    """Once its nodes are online."""
    folder, programs = folder.resolve(), programs.resolve()
    config = folder / "pool/client.yaml"
    os.environ["GPUYARD_CONFIG"] = str(config)
    with ExitStack() as stack:
        with (folder / "server.log").open("wb") as log:
            server = subprocess.Popen([programs / "gpuyard", "server", "--data", config.parent,
                                       "--listen", "127.0.0.1:0"], stderr=log)
        stack.callback(stop, server)
        await_that(config.exists, PATIENCE_S)
        pool = ServingPool(folder, programs, server)
        stack.callback(pool.stop_nodes)
        stack.callback(stop, server)  # before its nodes, so that no replica starts
        pool.add_nodes(nodes)
        yield pool
