"""Takes nodes away from a pool in three ways, and brings them back."""

import random
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from serving_pool import Node, ServingPool

SILENCE_S = 12  # longer than the gateway takes to give up on a silent node
NOTICE_S = 10
SHORT_ABSENCE_S = 0.5  # at most
LONG_ABSENCE_S = 4  # longer than a service waits for a node that is offline


class Kind(Enum):
    SUDDEN = "killed without warning"
    SILENT = f"frozen without warning, killed {SILENCE_S} s later"
    ANNOUNCED = f"drained, and killed within {NOTICE_S} s"


@dataclass
class Loss:
    kind: Kind
    absence_s: float
    streams: int = 0  # in flight when it died, by its replica's own count


def plan_losses(count: int, chance: random.Random) -> list[Loss]:
    """Of every twenty, one is silent and three are announced. Every tenth node stays away long."""
    kinds = {5: Kind.SILENT, 2: Kind.ANNOUNCED, 9: Kind.ANNOUNCED, 16: Kind.ANNOUNCED}
    losses = [Loss(kinds.get(number % 20, Kind.SUDDEN),
                   LONG_ABSENCE_S if chance.random() < 0.1 else chance.uniform(0, SHORT_ABSENCE_S))
              for number in range(count)]
    chance.shuffle(losses)
    return losses


def pause(seconds: float) -> Iterator[None]:
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield


class Wrecker:
    """Nothing in it waits: `advance` takes each loss that is under way a step further."""

    def __init__(self, pool: ServingPool, chance: random.Random) -> None:
        self.pool = pool
        self.chance = chance
        self.under_way: dict[Node, Iterator[None]] = {}
        self.done: list[Loss] = []
        self.running: list[int] = []  # the replicas that were left in peace, before each loss

    def begin(self, loss: Loss) -> bool:
        """On a node with streams in flight, or else with a replica. False if there is none."""
        self.pool.find_new_replicas()
        serving = [node for node in self.pool.nodes
                   if node not in self.under_way and node.has_replica()]
        streaming = [node for node in serving if node.replica and node.replica.streams() > 0]
        if not serving:
            return False
        self.running.append(len(serving))
        node = self.chance.choice(streaming or serving)
        self.under_way[node] = self.course(node, loss)
        next(self.under_way[node])
        return True

    def advance(self) -> None:
        for node, course in list(self.under_way.items()):
            try:
                next(course)
            except StopIteration:
                del self.under_way[node]

    def check_the_others(self) -> None:
        for node in self.pool.nodes:
            if node not in self.under_way and node.agent.poll() is not None:
                raise RuntimeError(f"the agent of {node.name} ended with {node.agent.returncode}")
        if self.pool.server.poll() is not None:
            raise RuntimeError(f"the server ended with {self.pool.server.returncode}")

    def course(self, node: Node, loss: Loss) -> Iterator[None]:
        replica, route = node.replica, f"/api/v1/nodes/{node.name}"
        assert replica
        if loss.kind is Kind.SILENT:
            node.send_signal(signal.SIGSTOP)
            yield from pause(SILENCE_S)
        if loss.kind is Kind.ANNOUNCED:
            self.pool.api.ask("POST", f"{route}/drain", {})
            for _ in pause(NOTICE_S):
                if not replica.supervisor.is_alive():
                    break
                yield
        was_running = replica.process.is_alive()
        node.cut_the_power()
        yield
        while not node.is_dead():
            yield
        loss.streams = replica.streams() if was_running else 0
        self.done.append(loss)
        yield from pause(loss.absence_s)
        if loss.kind is Kind.ANNOUNCED:
            self.pool.api.ask("POST", f"{route}/resume", {})
        node.start()
