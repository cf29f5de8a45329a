"""Short runs of bench/churn, on a made-up trace."""

import random
import re
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from harness import BUILD, ROOT

HEADER = "TIMESTAMP,ContextTokens,GeneratedTokens\n"


def churn(sandbox, trace, *options):
    return subprocess.run(
        [sys.executable, "-B", ROOT / "bench/churn.py", "--scratch", sandbox.open_folder("churn"),
         "--programs", BUILD / "bin", sandbox.file(trace, "trace.csv"), *map(str, options)],
        capture_output=True, text=True)


def made_up_trace(requests):
    """Forty a second."""
    chance = random.Random(1)
    return HEADER + "".join(
        f"{datetime(2024, 1, 1) + timedelta(seconds=number / 40)},"
        f"{chance.randint(1, 4000)},{chance.randint(1, 400)}\n" for number in range(requests))


@pytest.fixture(scope="module")
def built():
    subprocess.run(["ninja", "-C", BUILD, "bench-stand-in-replica", "bench-player"], check=True)


@pytest.mark.long
def test_every_answer_is_exact_and_metered_once_while_nodes_are_lost(sandbox, built):
    ran = churn(sandbox, made_up_trace(1200), "--speed", 1, "--losses", 60, "--replicas", 8)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "1,200 of 1,200 requests are complete and exact" in ran.stdout
    assert re.search(r" [1-9][\d,]* resumed", ran.stdout), ran.stdout


@pytest.mark.long
def test_streams_that_are_not_continued_end_in_errors_and_miss_the_target(sandbox, built):
    ran = churn(sandbox, made_up_trace(200), "--speed", 1, "--losses", 5, "--replicas", 4,
                "--no-resume")
    assert ran.returncode == 1, ran.stdout + ran.stderr
    assert "(at least 99.99%): MISSED" in ran.stdout, ran.stdout + ran.stderr
    assert "an error event" in ran.stdout
    assert "too little text" not in ran.stdout
    assert re.search(r"output tokens .* holds", ran.stdout), ran.stdout


@pytest.mark.parametrize("trace, complaint", [
    (HEADER, "there are no requests in"),
    ("when,in,out\n", "trace.csv:1: the header must name TIMESTAMP,"),
    (HEADER + "01/02/2024,1,1\n", 'trace.csv:2: "01/02/2024" is no time'),
    (HEADER + "\n2024-01-02 03:04:05,1.5,1\n", 'trace.csv:3: "1.5" is no whole number'),
])
def test_a_bad_trace_is_refused_with_its_line(sandbox, trace, complaint):
    ran = churn(sandbox, trace)
    assert ran.returncode == 2
    assert complaint in ran.stderr
