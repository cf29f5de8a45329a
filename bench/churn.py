"""Replays traces of requests on stand-in replicas while nodes are lost. bench/churn starts it."""

import argparse
import os
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from statistics import fmean

from losses import Kind, Loss, Wrecker, plan_losses
from player import Outcome, Player, Request
from request_trace import Arrival, BadTrace, read_traces
from schedulers import await_that
from serving_pool import Metered, ServingPool, price_of, serving_pool
from stand_in_pool import cpu_seconds

FAILURES_ALLOWED_ONE_IN = 10_000
STEP_S = 0.005
PROGRESS_S = 30
STUCK_AFTER_S = 120


def requests_of(arrivals: list[Arrival], pace_ms: int, chance: random.Random) -> list[Request]:
    return [Request(arrival.prompt_tokens, arrival.output_tokens, pace_ms,
                    chat=chance.random() < 0.7, streamed=chance.random() < 0.9,
                    asks_usage=chance.random() < 0.5) for arrival in arrivals]


def replay(player: Player, wrecker: Wrecker, times: list[float], requests: list[Request],
           losses: list[Loss]) -> None:
    """The losses are spread evenly over the requests. Only the last request waits for them."""
    began = time.monotonic()
    to_send = deque(zip(times, requests))
    to_lose = deque((times[(2 * number + 1) * len(times) // (2 * len(losses))], loss)
                    for number, loss in enumerate(losses))
    told = lost = 0.0
    while player.is_playing() or wrecker.under_way:
        now = time.monotonic() - began
        while len(to_send) > bool(to_lose) and to_send[0][0] <= now:
            player.send(to_send.popleft()[1])
        if not to_send:
            player.send_no_more()
        if to_lose and to_lose[0][0] <= now:
            if wrecker.begin(to_lose[0][1]):
                to_lose.popleft()
                lost = now
            elif now > max(lost, to_lose[0][0]) + STUCK_AFTER_S:
                raise RuntimeError(f"no replica has run for {STUCK_AFTER_S} s")
        wrecker.advance()
        if now > told + PROGRESS_S:
            told = now
            wrecker.check_the_others()
            print(f"{now:4.0f} s: {len(player.requests):,} requests, {len(wrecker.done):,} losses",
                  flush=True)
        time.sleep(STEP_S)
    wrecker.check_the_others()


def verdict(holds: bool) -> str:
    return "holds" if holds else "MISSED"


def report_losses(done: list[Loss], wanted: int) -> bool:
    print(f"\n{'nodes':44}{'lost':>7}{'with streams':>14}{'streams':>9}")
    for kind in Kind:
        streams = [loss.streams for loss in done if loss.kind is kind]
        print(f"{kind.value:44}{len(streams):7,}{sum(map(bool, streams)):14,}{sum(streams):9,}")
    hard = sum(loss.streams > 0 for loss in done if loss.kind is not Kind.ANNOUNCED)
    holds = len(done) == wanted and 2 * hard >= wanted
    print(f"{len(done):,} losses, {hard:,} of them without warning and with streams in flight "
          f"(at least half): {verdict(holds)}")
    return holds


def report_requests(outcomes: list[Outcome], pool: ServingPool) -> bool:
    faults = Counter(outcome.fault for outcome in outcomes if outcome.fault)
    complete = len(outcomes) - faults.total()
    holds = faults.total() * FAILURES_ALLOWED_ONE_IN <= len(outcomes)
    print(f"\n{complete:,} of {len(outcomes):,} requests are complete and exact, "
          f"{100 * complete / len(outcomes):.4f}% (at least 99.99%): {verdict(holds)}")
    for fault, count in faults.most_common():
        print(f"{count:7,}  {fault}")
    service = pool.service()
    print("The gateway counts", ", ".join(f"{service[key]:,} {key}" for key in
                                          ("answered", "failed", "retried", "resumed")))
    return holds


def report_latency(outcomes: list[Outcome]) -> None:
    complete = [one for one in outcomes if not one.fault]
    streams = [one for one in complete if one.request.streamed and one.tokens > 0]
    rows = {"to a stream's first token": [one.first_token - one.sent for one in streams],
            "a stream's longest pause": [one.longest_gap for one in streams],
            "to the end, beyond the pace": [
                max(one.ended - one.sent - one.tokens * one.request.pace_ms / 1000, 0)
                for one in complete]}
    print(f"\n{'ms':30}{'p50':>9}{'p95':>9}{'p99':>9}{'most':>9}")
    for title, values in rows.items():
        values = sorted(values) or [float("nan")]
        print(f"{title:30}" + "".join(f"{1000 * values[int(share * (len(values) - 1))]:9,.0f}"
                                      for share in (0.5, 0.95, 0.99, 1)))


def report_ledger(outcomes: list[Outcome], ledger: Metered) -> bool:
    """Only a failed request's prompt is in doubt: no replica may have counted it."""
    served = [one for one in outcomes if one.tokens > 0 or not one.fault]
    failed = [one for one in outcomes if one.fault]
    prompts = sum(one.request.prompt_tokens for one in served)
    doubt = sum(one.request.prompt_tokens for one in failed)
    output = sum(one.tokens for one in outcomes)
    rows: list[tuple[str, int | Decimal, int | Decimal, int | Decimal]] = [
        ("requests", len(served), ledger.requests, len(failed)),
        ("input tokens", prompts, ledger.input, doubt),
        ("output tokens", output, ledger.output, 0),
        ("money", price_of(prompts, output), ledger.money, price_of(doubt, 0))]
    print(f"\n{'':16}{'delivered':>14}{'ledger':>14}")
    holds = True
    for title, delivered, metered, leeway in rows:
        agrees = delivered - leeway <= metered <= delivered + leeway
        holds = holds and agrees
        print(f"{title:16}{delivered:14,}{metered:14,}  {verdict(agrees)}")
    print(f"{ledger.estimated:,} of the ledger's tokens are marked as estimated.")
    return holds


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f'"{text}" is no number from {least} to {most}')
        return int(text)
    return number


def read_options() -> tuple[argparse.Namespace, list[Arrival]]:
    parser = argparse.ArgumentParser("bench/churn", usage="see bench/churn --help", add_help=False)
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("traces", type=Path, nargs="*",
                        default=[Path(__file__).resolve().parents[2] / "shared/traces/requests"])
    parser.add_argument("--losses", type=between(0, 100_000), default=1963)
    parser.add_argument("--requests", type=between(1, 10**9))
    parser.add_argument("--speed", type=between(1, 100_000), default=9)
    parser.add_argument("--pace", type=between(1, 1000), default=4)
    parser.add_argument("--replicas", type=between(2, 100), default=24)
    parser.add_argument("--seed", type=between(0, 2**32), default=1)
    parser.add_argument("--no-resume", action="store_true")
    options = parser.parse_intermixed_args()
    try:
        return options, read_traces(options.traces)[:options.requests]
    except BadTrace as error:
        parser.exit(2, f"churn: {error}\n")


def main() -> int:
    options, arrivals = read_options()
    chance = random.Random(options.seed)
    requests = requests_of(arrivals, options.pace, chance)
    losses = plan_losses(options.losses, chance)
    times = [arrival.at / options.speed for arrival in arrivals]
    nodes = options.replicas * 3 // 2
    print(f"{len(requests):,} requests in {times[-1]:.0f} s, {options.speed} times as fast as "
          f"recorded, on {options.replicas} stand-in replicas and {nodes} nodes.\n"
          f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.2f} at the start", flush=True)
    with serving_pool(options.scratch, options.programs, nodes) as pool:
        pool.serve(options.replicas, resume=not options.no_resume)
        wrecker = Wrecker(pool, chance)
        with Player(pool, pool.new_key()) as player:
            replay(player, wrecker, times, requests, losses)
            outcomes = player.outcomes()
        held = [report_losses(wrecker.done, options.losses)]
        if wrecker.running:
            print(f"Before a loss, {fmean(wrecker.running):.1f} replicas ran undisturbed on "
                  f"average, and at the least {min(wrecker.running)}.")
        held.append(report_requests(outcomes, pool))
        report_latency(outcomes)
        held.append(report_ledger(outcomes, pool.metered()))
        await_that(lambda: bool(pool.service()["ready"] == options.replicas), STUCK_AFTER_S, 0.5)
        print(f"\nAll replicas are ready again. The server has used "
              f"{cpu_seconds(pool.server.pid):.0f} s of a processor.")
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
