"""Runs the C++ and the Python tests of a finished build, and counts them one by one."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import pytest

# What a mode leaves out is deselected, so that a skip always means something.
MARKERS = {"plain": "not root and not long and not gpu", "all": "not long", "long": ""}


@dataclass
class Outcome:
    test: str
    result: Literal["passed", "failed", "skipped"]
    reason: str = ""
    needs_gpu: bool = False


def read_gtest_report(report: Path, needs_gpu: bool) -> Iterator[Outcome]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{report.stem} {case.get('classname')}.{case.get('name')}"
        if case.find("failure") is not None:
            yield Outcome(name, "failed")
        elif (skip := case.find("skipped")) is not None:
            reason = skip.get("message", "").partition("\n")[2]  # after its file and line
            yield Outcome(name, "skipped", reason.strip(), needs_gpu)
        elif case.get("status") == "notrun":
            yield Outcome(name, "skipped", "it is disabled")
        else:
            yield Outcome(name, "passed")


def read_program(program: ElementTree.Element, reports: Path) -> list[Outcome]:
    name = program.attrib["name"]
    report = reports / f"{name}.xml"
    cases = list(read_gtest_report(report, name == "gpu_test")) if report.exists() else []
    if program.get("status") == "run":
        return cases or [Outcome(name, "passed")]
    # A crash leaves no report, and a sanitizer finds leaks only after a clean one is written.
    if all(case.result != "failed" for case in cases):
        cases.append(Outcome(name, "failed", "the program failed as a whole"))
    return cases


def run_cpp_tests(build: Path, mode: str, jobs: int) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        # ctest writes logs where it runs, and root's must not end up in a user's build.
        Path(folder, "CTestTestfile.cmake").write_text(f"subdirs([==[{build}]==])\n")
        summary = Path(folder, "ctest.junit")
        subprocess.run(["ctest", "--test-dir", folder, "--parallel", str(jobs),
                        "--output-on-failure", "--output-junit", str(summary),
                        *(["--label-exclude", "gpu"] if mode == "plain" else [])],
                       env={**os.environ, "GTEST_OUTPUT": f"xml:{folder}/", "GTEST_BRIEF": "1"})
        programs = ElementTree.parse(summary).findall("testcase") if summary.exists() else []
        outcomes = [case for program in programs for case in read_program(program, Path(folder))]
    return outcomes or [Outcome("ctest", "failed", "it ran no test")]


class PytestRecorder:
    """A pytest plugin that keeps one outcome a test, the worst of set-up, call and tear-down."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.record(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.record(report)

    def record(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        self.outcomes[report.nodeid] = Outcome(report.nodeid, report.outcome,
                                               reason.removeprefix("Skipped: "),
                                               "gpu" in getattr(report, "keywords", ()))


def run_python_tests(mode: str, jobs: int) -> list[Outcome]:
    recorder = PytestRecorder()
    # A file's tests share a pool, so they stay together.
    status = pytest.main(["-m", MARKERS[mode], "-p", "no:cacheprovider", "--numprocesses",
                          str(jobs), "--dist", "loadfile"], plugins=[recorder])
    outcomes = list(recorder.outcomes.values())
    if status != pytest.ExitCode.OK and all(outcome.result != "failed" for outcome in outcomes):
        outcomes.append(Outcome("pytest", "failed", f"it exited with status {int(status)}"))
    return outcomes


def fail_needless_skips(outcomes: list[Outcome], shared: Path) -> None:
    for outcome in outcomes:
        lacks_samples = "../shared" in outcome.reason and not shared.exists()
        if outcome.result == "skipped" and not outcome.needs_gpu and not lacks_samples:
            outcome.result = "failed"
            outcome.reason = f"with --all it may not skip ({outcome.reason})"


def print_summary(outcomes: list[Outcome]) -> None:
    print()
    for result in ("skipped", "failed"):
        for outcome in outcomes:
            if outcome.result == result:
                print(f"{result.upper()} {outcome.test}: {outcome.reason}".removesuffix(": "))
    count = Counter(outcome.result for outcome in outcomes)
    skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
    print(f"{count['passed']} passed, {count['failed']} failed{skipped}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--mode", choices=MARKERS, default="plain")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--failed", action="append", default=[], metavar="CHECK",
                        help="an earlier check to count as a failure")
    options = parser.parse_args()
    root, build = options.root.resolve(), options.build.resolve()
    os.chdir(root)
    os.environ.update(GPUYARD_BUILD=str(build), GPUYARD_TEST_MODE=options.mode)

    outcomes = [Outcome(check, "failed") for check in options.failed]
    outcomes += run_cpp_tests(build, options.mode, options.jobs)
    outcomes += run_python_tests(options.mode, options.jobs)
    if options.mode != "plain":
        fail_needless_skips(outcomes, root.parent / "shared")
    print_summary(outcomes)
    return 1 if any(outcome.result == "failed" for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
