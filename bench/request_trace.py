"""Reads traces of requests in the form of Azure's: TIMESTAMP, ContextTokens, GeneratedTokens."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

COLUMNS = ("TIMESTAMP", "ContextTokens", "GeneratedTokens")
MOST_TOKENS = 1_000_000


class BadTrace(Exception):
    pass


@dataclass(frozen=True)
class Arrival:
    at: float  # in seconds
    prompt_tokens: int
    output_tokens: int


def moment(text: str) -> float:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f'"{text}" is no time like 2023-11-16 18:17:03.98') from None
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()


def count(text: str) -> int:
    if not text.isdecimal() or int(text) > MOST_TOKENS:
        raise ValueError(f'"{text}" is no whole number of tokens from 0 to {MOST_TOKENS}')
    return int(text)


def arrivals_in(path: Path) -> Iterator[Arrival]:
    with path.open(encoding="ascii", errors="ignore") as file:
        start = file.readline()
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=max(",;\t", key=start.count))
        rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
        try:
            header = [name.lower() for name in next(rows, [])]
            if any(header.count(name.lower()) != 1 for name in COLUMNS):
                raise ValueError(f"the header must name {','.join(COLUMNS)}, each once")
            places = [header.index(name.lower()) for name in COLUMNS]
            for row in rows:
                if len(row) != len(header):
                    raise ValueError(f"it has {len(row)} fields, and the header {len(header)}")
                time, prompt, output = (row[place] for place in places)
                yield Arrival(moment(time), count(prompt), count(output))
        except UnicodeError:
            raise BadTrace(f"{path}: it is not in UTF-8") from None
        except (ValueError, csv.Error) as error:
            raise BadTrace(f"{path}:{max(reader.line_num, 1)}: {error}") from None


def read_traces(paths: Sequence[Path]) -> list[Arrival]:
    """In order of time. The files, or those in folders, are played together, each from time 0."""
    merged: list[Arrival] = []
    for path in paths:
        for file in sorted(path.glob("*.csv")) if path.is_dir() else [path]:
            try:
                arrivals = list(arrivals_in(file))
            except OSError as error:
                raise BadTrace(f"{file}: {error.strerror}") from None
            start = min((arrival.at for arrival in arrivals), default=0)
            merged += (replace(arrival, at=arrival.at - start) for arrival in arrivals)
    if not merged:
        raise BadTrace(f"there are no requests in {', '.join(map(str, paths))}")
    return sorted(merged, key=lambda arrival: arrival.at)
