"""Checks the includes below a source folder against its layers.txt."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from includes import includes_in

# All that a pure layer may include from outside the project. None of them reaches the outside
# world, except through the names in IMPURE_NAMES.
PURE_HEADERS = frozenset("""
    algorithm array bit bitset cctype charconv chrono climits cmath compare concepts cstddef cstdint
    cstdio cstdlib cstring deque functional initializer_list iterator limits list map memory numeric
    optional queue ranges set span stack string string_view tuple type_traits utility variant vector
    fmt/core.h fmt/format.h tl/expected.hpp utf8proc.h
""".split())

IMPURE_NAMES = re.compile(r"""
    \b\w*clock::now\b
  | \bunordered_(?:multi)?(?:map|set)\b
  | \bstd::(?:hash|j?thread|this_thread|async|random_device|filesystem|time|clock|system)\b
  | (?<![\w.>]) (?:s?rand|getenv|fopen|freopen|popen|tmpfile|gettimeofday|clock_gettime) (?=\()
  | (?<![\w.>]) time (?=\((?:nullptr|NULL|0)\))
""", re.VERBOSE)

COMMENTS_AND_TEXT = re.compile(r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\\n])*\"""",
                               re.DOTALL)


@dataclass(frozen=True)
class Layer:
    row: int
    pure: bool


def read_layers(text: str) -> dict[str, Layer]:
    layers = {}
    for row, line in enumerate(text.splitlines()):
        folders = line.partition("#")[0]
        for name in folders.removeprefix("pure:").split():
            layers[name] = Layer(row, pure=folders.startswith("pure:"))
    return layers


def impurities(source: str) -> Iterator[tuple[int, str]]:
    code = COMMENTS_AND_TEXT.sub(lambda found: "\n" * found[0].count("\n"), source)
    for number, line in enumerate(code.split("\n"), start=1):
        if not line.startswith("#include"):
            yield from ((number, name) for name in IMPURE_NAMES.findall(line))


def faults_in(file: Path, src: Path, layers: dict[str, Layer]) -> Iterator[tuple[int, str]]:
    name = file.relative_to(src).parts[0]
    if name not in layers:
        yield 1, f"{name} has no row in layers.txt; add it below all that it includes"
        return
    own = layers[name]
    for include in includes_in(file, [src]):
        if include.path is None:
            if own.pure and include.name not in PURE_HEADERS:
                yield include.line, f"{name} is pure, and may not include {include.name}"
        elif not include.path.is_relative_to(src):
            yield include.line, f"{include.name} is outside {src.name}"
        elif (other := include.path.relative_to(src).parts[0]) != name:
            if other not in layers or layers[other].row >= own.row:
                yield include.line, f"{name} may not include {other}, which is not in a row above"
    if own.pure:
        for line, used in impurities(file.read_text(encoding="utf-8")):
            yield line, f"{name} is pure, and may not use {used}"


def main(folder: str) -> int:
    src = Path(folder).resolve()
    layers = read_layers((src / "layers.txt").read_text(encoding="utf-8"))
    files = sorted(file for file in src.rglob("*") if file.suffix in (".h", ".cpp"))
    faults = [f"{file.relative_to(src.parent)}:{line}: {message}"
              for file in files for line, message in faults_in(file, src, layers)]
    print("\n".join(faults) or f"{len(files)} files keep to their layers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
