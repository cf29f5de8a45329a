"""Finds what a C++ file includes, without running the preprocessor."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


@dataclass(frozen=True)
class Include:
    line: int
    name: str
    path: Path | None  # None if it is in none of the folders searched


def includes_in(file: Path, folders: Sequence[Path]) -> Iterator[Include]:
    """Every #include, even one that an #if would leave out."""
    for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), start=1):
        if found := INCLUDE.match(line):
            bracket, name = found.groups()
            searched = [file.parent, *folders] if bracket == '"' else folders
            paths = (folder / name for folder in searched)
            yield Include(number, name, next((p.resolve() for p in paths if p.is_file()), None))


def with_headers(file: Path, folders: Sequence[Path]) -> set[Path]:
    """The file, and all that it includes from those folders, directly or not."""
    seen = {file}
    waiting = [file]
    while waiting:
        for include in includes_in(waiting.pop(), folders):
            if include.path is not None and include.path not in seen:
                seen.add(include.path)
                waiting.append(include.path)
    return seen
