"""`gpuyard top`, on simulated cards and on made-up ones that a site's program lists."""

import json
import re
import signal
import unicodedata

import pytest

from harness import Pool, eventually
from terminals import CTRL_C, Terminal
from test_health import Site

NODES = """\
{kind: Team, name: 视觉实验室, quota: {A100: 8}, clusters: [campus]}
---
{kind: Cluster, name: campus}
---
{kind: Node, name: 机房一, cluster: campus, gpus: "A100-80G:8"}
---
{kind: Node, name: rack, count: 4, cluster: campus, gpus: "T4:8"}
"""
ENTER, LEAVE = b"\033[?1049h", b"\033[?7h\033[?25h\033[?1049l"


def width_of(text):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


class Top(Terminal):
    def lines(self):
        """The screen. It is drawn a whole line at a time."""
        while self.read(0.02):
            pass
        drawn = self.unread.rpartition(ENTER)[2].decode(errors="replace")
        parts = re.split(r"\033\[(\d+);1H\033\[K", re.sub(r"\033\[[\d;]*m", "", drawn))
        rows = {int(row): line for row, line in zip(parts[1::2], parts[2::2])}
        return [rows[row] for row in sorted(rows)]

    def shows(self, pattern):
        eventually(lambda: re.search(pattern, "\n".join(self.lines())), pattern)

    def leaves_with(self, status):
        assert self.status() == status
        assert self.unread.count(LEAVE) == self.unread.count(ENTER) > 0


@pytest.fixture(scope="module")
def pool(module_sandbox):
    pool = Pool(module_sandbox, "up", "--simulate", module_sandbox.file(NODES))
    gate = module_sandbox.gate()
    for name in ("训练", "waits"):
        pool.admin.submit(gate.wait, "--gpus", "A100:5", "--team", "视觉实验室", "--name", name)
    pool.admin.job_when(1, "running")
    return pool


def test_without_a_terminal_it_prints_everything_once_in_aligned_columns(pool):
    text = pool.admin("top").stdout
    assert "\033" not in text and "(40 simulated)" in text and "1 running, 1 queued" in text
    cards = [line for line in text.splitlines() if "(simulated)  " in line]
    assert len(cards) == 40
    assert len({width_of(line.partition("  -/")[0]) for line in cards}) == 1
    assert text.count("1 (admin, 视觉实验室) 训练") == 5
    assert re.search(r"视觉实验室 +8 +5 +0 +0 +1 +\[\|{6} {4}\]", text)
    assert re.search(r"\n2 +waits +admin", text)

    record = pool.admin.json("top")
    assert (record["gpus"], record["queue"][0]["name"]) == (pool.admin.json("gpus"), "waits")
    assert record["status"]["jobs"]["queued"] == record["teams"][1]["queued"] == 1


def test_a_member_sees_only_the_team_of_anothers_job(pool):
    text = pool.user("li")("top").stdout
    assert "1 (视觉实验室)" in text and "1 more in the pool" in text
    assert not re.search("训练|waits|admin", text)


def test_wrong_flags_are_refused(pool):
    assert "node, load, memory, temp, power" in pool.admin.refusal("top", "--sort", "x", status=2)
    assert "1s to 1h" in pool.admin.refusal("top", "--interval", "0s", status=2)


def test_it_scrolls_and_follows_the_size_of_the_window(pool):
    top = Top.of(pool.admin, "top", rows=24, columns=100)
    top.shows(r"(?s)\[Cards\]: 1-12 of \d+.*Teams: 2.*Queue: 1.*q quit")
    for keys, first in (("\033[B", 2), ("jj", 4), ("\033[6~", 16), ("\033[1;5Ak", 15), ("g", 1)):
        top.type(keys)
        top.shows(rf"\[Cards\]: {first}-")
    top.type("G")
    top.shows(r"-(\d+) of \1,(?s:.*)机房一 +7 ")
    top.type("\t\t")
    top.shows(r"\[Queue\]")
    for rows, columns in ((12, 41), (5, 9), (1, 1), (60, 200)):
        top.resize(rows, columns)

        def fits():
            lines = top.lines()[:rows]
            return len(lines) == rows and max(map(width_of, lines)) <= columns

        eventually(fits, f"{rows} by {columns}")
    top.shows(r"Cards: \d+, by node")
    top.type("q")
    top.leaves_with(0)


def test_it_restores_the_terminal_however_it_ends_and_obeys_no_color(pool):
    top = Top.of(pool.admin.with_env(NO_COLOR=1), "top")
    top.shows("q quit")
    top.type("\032")
    eventually(lambda: top.modes() == top.modes_before, "it to be suspended")
    eventually(lambda: top.process.send_signal(signal.SIGCONT) or top.modes() != top.modes_before)
    top.type(CTRL_C)
    top.leaves_with(130)
    assert not re.search(rb"\033\[[\d;]*m", top.unread)

    top = Top.of(pool.admin, "top")
    top.shows("q quit")
    top.process.terminate()
    top.leaves_with(143)
    assert b"\033[1m" in top.unread

    top = Top.of(pool.user("wang"), "top", "--interval", "1s")
    top.shows("q quit")
    pool.admin("delete", "User", "wang")
    top.leaves_with(1)
    assert b"token" in top.unread.rpartition(LEAVE)[2]

    top = Top.of(pool.admin, "top", "--once")
    assert top.status() == 0 and ENTER not in top.unread and b"HOLDERS" in top.unread


def test_it_sorts_by_load_spells_out_control_characters_and_outlives_the_server(sandbox):
    site = Site(sandbox)
    site.change(0, utilization_percent=20, model="X\033]0;owned\007")
    site.change(1, utilization_percent=80)
    top = Top.of(site.gpuyard, "top", "--interval", "1s", columns=140)
    top.shows(r"\[\|\| {8}\] +20%.*\n.*\[\|{8}  \] +80%")
    top.type("s")
    top.shows(r"(?s)by load.*80%.*20%")
    top.type("r")
    top.shows(r"(?s)reversed.*20%.*80%")
    assert b"owned" in top.unread and b"\033]" not in top.unread and b"\007" not in top.unread
    assert re.search(r"(?s)80%.*20%", site.gpuyard("top", "--sort", "load").stdout)

    site.pool.server.kill()
    top.shows(r"(?s)No answer for \d+s; trying again.*80%")
    site.pool.start()
    site.gpuyard.apply(json.dumps({"kind": "Team", "name": "later"}))
    top.shows(r"queued\n\n(?s:.*)later")

    site.pool.server.signal(signal.SIGSTOP)
    try:
        top.shows("No answer for")
        top.type("q")
        top.leaves_with(0)
    finally:
        site.pool.server.signal(signal.SIGCONT)
