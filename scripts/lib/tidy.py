"""Runs clang-tidy on the C++ in src, slice and tests, skipping files that have passed unchanged.

A pass is remembered as an empty file, named by a hash of all that decided it. No absolute path goes
into that hash and the files lie outside the clone, so one clone's passes serve every other.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import with_headers

CLANG_TIDY = "clang-tidy-22"
FOLDERS = ("src", "slice", "tests")
FILE_LIMIT_S = 900
FORGET_AFTER_S = 30 * 24 * 3600

Entry = dict[str, str]  # of compile_commands.json


def entries_by_file(build: Path) -> dict[Path, Entry]:
    """One entry a file. The core has a second, for the sanitizers, that would double the work."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    entries.sort(key=lambda entry: ("-fsanitize" in entry["command"], entry["command"]))
    return {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}


def fingerprint(file: Path, entry: Entry, root: Path, build: Path, version: str) -> str:
    def portable(text: str) -> str:
        return text.replace(str(build), "BUILD").replace(str(root), "ROOT")

    folders = [Path(word[2:]) for word in shlex.split(entry["command"]) if word.startswith("-I")]
    configs = [folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(root)]
    inputs = with_headers(file, folders) | {config for config in configs if config.exists()}
    contents = {portable(str(path)): path.read_text(encoding="utf-8") for path in inputs}
    facts = json.dumps([version, portable(entry["command"]), contents], sort_keys=True)
    return hashlib.sha256(facts.encode()).hexdigest()


def open_cache() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuyard" / "tidy"
    cache.mkdir(parents=True, exist_ok=True)
    for mark in cache.iterdir():
        if mark.stat().st_mtime < time.time() - FORGET_AFTER_S:
            mark.unlink(missing_ok=True)
    return cache


def check(file: Path, database: Path, mark: Path) -> bool:
    ran = subprocess.run([CLANG_TIDY, "--quiet", "-p", database, file], capture_output=True,
                         text=True, errors="replace", timeout=FILE_LIMIT_S)
    if ran.returncode == 0:
        mark.touch()
    else:
        print(f"{ran.stdout}{ran.stderr}", flush=True)
    return ran.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    root, build = options.root.resolve(), options.build.resolve()

    entries = entries_by_file(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))

    files = {file for folder in FOLDERS for file in (root / folder).rglob("*.cpp")}
    unbuilt = sorted(files - entries.keys())
    for file in unbuilt:
        print(f"{file.relative_to(root)}: no target builds this file")

    cache = open_cache()
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    marks = {file: cache / fingerprint(file, entries[file], root, build, version)
             for file in sorted(files & entries.keys())}
    changed = [file for file, mark in marks.items() if not mark.exists()]
    for file in marks.keys() - changed:
        marks[file].touch()
    print(f"{len(changed)} to check, {len(marks) - len(changed)} unchanged", flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        passes = list(pool.map(lambda file: check(file, database, marks[file]), changed))
    return 0 if all(passes) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
