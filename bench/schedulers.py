"""The two schedulers behind one interface. Each has one node with eight stand-in cards."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def await_that(condition: Callable[[], bool], seconds: float, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(pause)


class Scheduler(Protocol):
    name: str
    list_command: list[str]

    def run_command(self) -> list[str]:
        """Runs the program that follows it on one card, and passes on its output."""

    def submit_command(self, cards: int) -> list[str]:
        """Queues the script that follows it."""

    def cancel_all(self) -> None:
        """Returns once they are ordered to stop."""

    def pids(self) -> tuple[int, int]:
        """Of the server and of the node's daemon."""


class Slurm:
    name = "Slurm"
    list_command = ["squeue"]

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run_command(self) -> list[str]:
        return ["srun", "--gres=gpu:1"]

    def submit_command(self, cards: int) -> list[str]:
        return ["sbatch", f"--gres=gpu:{cards}", "--output=/dev/null"]

    def cancel_all(self) -> None:
        output_of("scancel", "--partition=gpu", "--state=PENDING")
        output_of("scancel", "--partition=gpu")

    def pids(self) -> tuple[int, int]:
        lines = (line.split() for line in (self.folder / "pids").read_text().splitlines())
        pid_of = {name: int(pid) for name, pid, _ in lines}
        return pid_of["slurmctld"], pid_of["slurmd"]


class Gpuyard:
    """A server and an agent, with every setting at its default."""

    name = "gpuyard"

    def __init__(self, folder: Path, programs: Path) -> None:
        self.program = str(programs / "gpuyard")
        self.list_command = [self.program, "ps"]
        self.folder = folder
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        self.folder.mkdir()
        config = self.folder / "pool" / "client.yaml"
        os.environ["GPUYARD_CONFIG"] = str(config)
        self.spawn("server", "--data", str(config.parent), "--listen", "127.0.0.1:0")
        await_that(config.exists, 30)

        node = self.folder / "node.yaml"
        node.write_text("{kind: Node, name: n1, gpus: ['A100-80G:4', 'H100:4'], cpus: 16}\n")
        join = output_of(self.program, "token", "join").split()[1:]
        self.spawn(*join, "--data", str(self.folder / "agent"), "--name", "n1", "--allow-root",
                   "--simulate", str(node))
        await_that(lambda: " online " in output_of(self.program, "nodes"), 30)

    def spawn(self, *arguments: str) -> None:
        with (self.folder / f"{arguments[0]}.log").open("wb") as log:
            self.processes.append(subprocess.Popen([self.program, *arguments], stderr=log))

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.terminate()
            process.wait()

    def run_command(self) -> list[str]:
        return [self.program, "run", "--gpus", "1", "--"]

    def submit_command(self, cards: int) -> list[str]:
        return [self.program, "submit", "--gpus", str(cards), "--"]

    def cancel_all(self) -> None:
        ids = [line.split()[0] for line in output_of(*self.list_command).splitlines()[1:]]
        output_of(self.program, "cancel", *reversed(ids))

    def pids(self) -> tuple[int, int]:
        return self.processes[0].pid, self.processes[1].pid
