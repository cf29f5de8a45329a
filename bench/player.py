"""Drives bench-player, the client that checks every answer; see player.cpp."""

import os
import subprocess
from dataclasses import dataclass

from serving_pool import SERVICE, ServingPool


@dataclass(frozen=True)
class Request:
    prompt_tokens: int
    output_tokens: int
    pace_ms: int
    chat: bool = True
    streamed: bool = True
    asks_usage: bool = False


@dataclass(frozen=True)
class Outcome:
    """Times are those of time.monotonic()."""

    request: Request
    tokens: int  # that were delivered
    sent: float
    first_token: float
    ended: float
    longest_gap: float
    fault: str  # empty if the answer was complete and exact


class Player:
    def __init__(self, pool: ServingPool, key: str) -> None:
        self.requests: list[Request] = []
        self.lines = pool.folder / "outcomes"
        with self.lines.open("wb") as out:
            self.process = subprocess.Popen(
                [pool.programs / "bench-player", str(pool.api.port), pool.api.authority, SERVICE],
                env={**os.environ, "OPENAI_API_KEY": key}, stdin=subprocess.PIPE, stdout=out,
                bufsize=0)

    def __enter__(self) -> "Player":
        return self

    def __exit__(self, *_failure: object) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, request: Request) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"%d %d %d %d %d %d %d\n" % (
            len(self.requests), request.chat, request.streamed, request.asks_usage,
            request.prompt_tokens, request.output_tokens, request.pace_ms))
        self.requests.append(request)

    def hang_up(self) -> None:
        """An answer that is exact as far as it has come then has no fault."""
        assert self.process.stdin
        self.process.stdin.write(b"hang up\n")

    def send_no_more(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def is_playing(self) -> bool:
        return self.process.poll() is None

    def outcomes(self) -> list[Outcome]:
        """One for each request, once all have ended."""
        self.send_no_more()
        status = self.process.wait()
        found = {}
        for line in self.lines.read_bytes().split(b"\n")[:-1]:
            number, tokens, *times, fault = line.split(b" ", 6)
            sent, first, ended, gap = (int(time) / 1e6 for time in times)
            found[int(number)] = Outcome(self.requests[int(number)], int(tokens), sent, first,
                                         ended, gap, fault.decode(errors="replace"))
        if status != 0 or len(found) != len(self.requests):
            raise RuntimeError(f"the player ended with status {status}, after {len(found)} of "
                               f"{len(self.requests)} requests")
        return list(found.values())
