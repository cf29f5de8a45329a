"""The gateway beside nginx, in front of one stand-in replica. bench/versus-nginx starts it."""

import json
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from nginx_hops import Tuning, two_hops
from player import Player, Request
from schedulers import await_that, output_of
from serving_pool import PATIENCE_S, SERVICE, Replica, ServingPool, price_of, serving_pool

LEAST_RATIO = 0.7
MOST_ADDED_MS = 1
MOST_MIB = 800

CONNECTIONS = 64
ROUNDS = 5
ROUND_S = 4
STREAMED_ROUND_S = 2
PROMPT_TOKENS, OUTPUT_TOKENS = 32, 16

STREAMS = 8000
OPENING_AT_ONCE = 200  # so that handshakes neither time out nor hold up the open streams
LONG_STREAM = Request(prompt_tokens=1000, output_tokens=1000, pace_ms=1000)
HELD_S = 15
LONGEST_PAUSE_S = 5

# The request is made once, so wrk runs no Lua while it measures.
SCRIPT = """
wrk.method = "POST"
wrk.body = [==[{body}]==]
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer {key}"
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status)
end
"""


@dataclass(frozen=True)
class Round:
    rate: float
    median_ms: float
    p99_ms: float


def verdict(holds: bool) -> str:
    return "holds" if holds else "MISSED"


class Bench:
    def __init__(self, pool: ServingPool, replica: Replica) -> None:
        self.pool = pool
        self.replica = replica
        self.key = pool.new_key()
        self.ours = f"https://127.0.0.1:{pool.api.port}"
        self.direct = f"http://127.0.0.1:{replica.port()}"
        self.answered = 0  # by the gateway, to wrk
        self.abandoned = 0  # at most: wrk hangs up on those under way when a round ends

    def load(self, url: str, connections: int, seconds: int, streamed: bool = False) -> Round:
        body = {"model": SERVICE, "max_tokens": OUTPUT_TOKENS, "stream": streamed,
                "messages": [{"role": "user", "content": " word" * PROMPT_TOKENS}]}
        script = self.pool.folder / "request.lua"
        script.write_text(SCRIPT.format(body=json.dumps(body), key=self.key))
        before = self.replica.answered()
        said = output_of("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s",
                         "-s", str(script), f"{url}/v1/chat/completions")
        requests, took_us, median_us, p99_us, errors = map(int, said.splitlines()[-1].split())
        if errors or not 0 < requests <= self.replica.answered() - before:
            raise RuntimeError(f"the replica did not answer every request:\n{said}")
        if url == self.ours:
            self.answered += requests
            self.abandoned += connections
        return Round(1e6 * requests / took_us, median_us / 1000, p99_us / 1000)

    def alternate(self, urls: list[str], connections: int, seconds: int,
                  streamed: bool = False) -> list[list[Round]]:
        """The rounds of each address. They take turns, and each round reverses the order."""
        rounds: dict[str, list[Round]] = {url: [] for url in urls}
        for number in range(ROUNDS):
            for url in reversed(urls) if number % 2 else urls:
                rounds[url].append(self.load(url, connections, seconds, streamed))
        return list(rounds.values())

    def best_nginx(self, stack: ExitStack) -> str:
        tunings = [Tuning(workers, buffering) for buffering in ("on", "off")
                   for workers in sorted({1, len(os.sched_getaffinity(0))})]
        urls = [stack.enter_context(two_hops(self.pool.folder, tuning, self.replica.port()))
                for tuning in tunings]
        rates = [median(one.rate for one in rounds)
                 for rounds in self.alternate(urls, CONNECTIONS, 1)]
        for tuning, rate in zip(tunings, rates):
            print(f"nginx with {tuning}: {rate:,.0f} a second", flush=True)
        return urls[rates.index(max(rates))]

    def rate(self, nginx: str) -> bool:
        print(f"\nRequests a second, over {CONNECTIONS} connections")
        self.load(self.ours, CONNECTIONS, 1)  # as warm as nginx
        ratios = []
        for streamed, seconds in ((False, ROUND_S), (True, STREAMED_ROUND_S)):
            both = self.alternate([self.ours, nginx], CONNECTIONS, seconds, streamed)
            medians = [median(one.rate for one in rounds) for rounds in both]
            ratios.append(medians[0] / medians[1])
            for name, rounds, middle in zip(("gpuyard", "nginx"), both, medians):
                print(f"{name + (', streamed' if streamed else ''):20}{middle:8,.0f}   rounds:",
                      " ".join(f"{one.rate:,.0f}" for one in rounds), flush=True)
        holds = ratios[0] >= LEAST_RATIO
        print(f"gpuyard has {ratios[0]:.2f} of nginx's rate (at least {LEAST_RATIO}): "
              f"{verdict(holds)}. Streamed, it has {ratios[1]:.2f}.")
        return holds

    def latency(self, nginx: str) -> bool:
        print(f"\n{'ms, at one connection':24}{'median':>8}{'added':>8}{'p99':>8}")
        each = self.alternate([self.direct, self.ours, nginx], 1, 1)
        medians = [median(one.median_ms for one in rounds) for rounds in each]
        for name, rounds, middle in zip(("the replica itself", "gpuyard", "nginx"), each, medians):
            print(f"{name:24}{middle:8.3f}{middle - medians[0]:8.3f}"
                  f"{median(one.p99_ms for one in rounds):8.3f}")
        holds = medians[1] - medians[0] < MOST_ADDED_MS
        print(f"gpuyard adds under {MOST_ADDED_MS} ms: {verdict(holds)}", flush=True)
        return holds

    def ledger(self) -> bool:
        ledger = self.pool.metered()
        most = self.answered + self.abandoned
        holds = (self.answered <= ledger.requests <= most
                 and self.answered * OUTPUT_TOKENS <= ledger.output <= most * OUTPUT_TOKENS
                 and self.answered * PROMPT_TOKENS <= ledger.input
                 and ledger.money == price_of(ledger.input, ledger.output))
        print(f"\nwrk had {self.answered:,} answers, and hung up on at most {self.abandoned:,}. "
              f"The ledger has {ledger.requests:,} requests,\n{ledger.input:,} tokens in and "
              f"{ledger.output:,} out, for {ledger.money}: {verdict(holds)}", flush=True)
        return holds

    def memory(self) -> bool:
        pids = (self.pool.server.pid, self.pool.nodes[0].agent.pid)
        before = [resident_mib(pid) for pid in pids]
        samples = []
        with Player(self.pool, self.key) as player:
            for number in range(STREAMS):
                await_that(lambda: self.replica.streams() > number - OPENING_AT_ONCE, PATIENCE_S)
                player.send(LONG_STREAM)
            await_that(lambda: self.replica.streams() == STREAMS, PATIENCE_S)
            all_open = time.monotonic()
            while time.monotonic() < all_open + HELD_S:
                samples.append([resident_mib(pid) for pid in pids])
                time.sleep(0.25)
            still_open = self.replica.streams()
            player.hang_up()
            outcomes = player.outcomes()
        faults = Counter(outcome.fault for outcome in outcomes if outcome.fault)
        pause = max(outcome.longest_gap for outcome in outcomes)
        peak = max(samples, key=lambda sizes: sum(sizes))
        flowed = still_open == STREAMS and not faults and pause < LONGEST_PAUSE_S
        print(f"\n{still_open:,} of {STREAMS:,} streams stayed open for {HELD_S} s, each with a "
              f"token every {LONG_STREAM.pace_ms} ms. {STREAMS - faults.total():,} were exact,\n"
              f"over {sum(outcome.tokens for outcome in outcomes):,} tokens, and the longest pause "
              f"was {pause:.2f} s (under {LONGEST_PAUSE_S}): {verdict(flowed)}")
        for fault, count in faults.most_common():
            print(f"{count:7,}  {fault}")
        fits = sum(peak) < MOST_MIB
        print(f"Server and agent went from {before[0]:.0f} + {before[1]:.0f} MiB to {peak[0]:.0f} "
              f"+ {peak[1]:.0f} = {sum(peak):.0f} MiB (under {MOST_MIB}): {verdict(fits)}")
        return flowed and fits


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def main(scratch: Path, programs: Path, parts: list[str]) -> int:
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.2f} at the start", flush=True)
    held = []
    with serving_pool(scratch, programs, nodes=1) as pool:
        pool.serve(replicas=1, concurrency=STREAMS, resume=True)
        assert pool.nodes[0].replica
        bench = Bench(pool, pool.nodes[0].replica)
        if "rate" in parts or "latency" in parts:
            with ExitStack() as stack:
                nginx = bench.best_nginx(stack)
                if "rate" in parts:
                    held.append(bench.rate(nginx))
                if "latency" in parts:
                    held.append(bench.latency(nginx))
            held.append(bench.ledger())
        if "memory" in parts:
            held.append(bench.memory())
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]),
                  sys.argv[3:] or ["rate", "latency", "memory"]))
