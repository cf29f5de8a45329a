"""Outside use, idle cards, burn-ins and budgets, on made-up cards that a site's program lists."""

import json
import os
import pwd
import subprocess

import pytest

from harness import Pool, eventually, stop

SMALL = ["--cpus", 0.1, "--memory", "64M"]


def made_up_cards(count):
    return [{"vendor": "acme", "model": "X1", "uuid": f"X1-{i}", "total_mib": 16000,
             "health": "ok", "power_limit_w": 300, "processes": [],
             "variable": "ACME_CARDS", "id": str(i)} for i in range(count)]


class Site:
    """A pool whose one node has two cards of a brand called acme."""

    def __init__(self, sandbox, *flags, pool=None):
        self.cards = made_up_cards(2)
        self.listing = sandbox.path("cards.json")
        self.change(0)
        program = sandbox.file(f'#!/bin/sh\nexec cat "{self.listing}"\n', "acme-smi")
        program.chmod(0o755)
        self.pool = pool or Pool(sandbox, "server")
        self.agent = self.pool.agent("n", "--probe", program, *flags)
        self.gpuyard = self.pool.admin
        eventually(lambda: len(self.seen()) == 2, "the cards")

    def change(self, card, **fields):
        self.cards[card].update(fields)
        self.listing.with_suffix(".new").write_text(json.dumps(self.cards))
        self.listing.with_suffix(".new").rename(self.listing)

    def seen(self):
        return [card for card in self.gpuyard.json("gpus") if card["vendor"] == "acme"]

    def services(self):
        return [card["service"] for card in self.seen()]


def test_a_card_used_from_outside_is_shown_with_its_user_and_the_clean_one_chosen(sandbox):
    site = Site(sandbox)
    outsider = subprocess.Popen(["sleep", "600"])
    sandbox.callback(stop, outsider)
    site.change(0, processes=[{"pid": outsider.pid, "used_mib": 9000}])
    eventually(lambda: site.services() == ["used_outside", "open"], "the card to be withheld")
    account = pwd.getpwuid(os.getuid()).pw_name
    assert f"used by {account}, outside the pool" in site.gpuyard("gpus").stdout
    assert site.gpuyard.run("echo $ACME_CARDS", "--gpus", "acme").stdout == "1\n"
    for_a_member = site.pool.user("li").json("gpus")[0]["processes"][0]
    assert (for_a_member["user"], for_a_member["name"]) == (account, None)

    site.gpuyard.apply("{kind: Cluster, name: default, outside_use: warn}")
    assert f"is also used by {account}" in site.gpuyard.run("true", "--gpus", "acme:2").stderr


def test_a_job_that_leaves_its_card_idle_is_warned_in_its_log_and_then_cancelled(sandbox):
    site = Site(sandbox)
    site.gpuyard.apply("{kind: Team, name: default, idle_warn: 5s, idle_release: 9s}")
    site.change(0, utilization_percent=0)
    site.change(1, utilization_percent=80)
    gate = sandbox.gate()
    idle = site.gpuyard.start("run", "--gpus", "acme", *SMALL, "--", "sh", "-c", gate.wait)
    eventually(lambda: site.seen()[0]["holders"], "the first job")
    busy = site.gpuyard.submit(gate.wait, "--gpus", "acme", *SMALL)
    eventually(lambda: "has been idle for 5s" in idle.stderr(), "the warning")
    assert idle.status() == 130
    assert "its cards were idle for 9s" in idle.stderr()
    assert site.gpuyard.job(busy)["state"] == "running"
    (notice,) = [one for one in site.gpuyard.json("notices") if one["kind"] == "idle"]
    assert "idle for 5s, and is cancelled when that reaches 9s" in notice["summary"]
    assert site.seen()[1]["holders"][0]["idle_since"] is None


def test_a_cluster_that_requires_a_burn_in_gives_out_only_the_cards_that_pass(sandbox):
    faulty = sandbox.file("1", "faulty")
    site = Site(sandbox, "--burn-in", f'acme=[ "$ACME_CARDS" != "$(cat {faulty})" ]')
    gpuyard = site.gpuyard
    assert "has not yet been checked" in gpuyard.refusal("node", "check", "n", "--last")
    gpuyard.apply("{kind: Cluster, name: default, burn_in: 1s}")
    eventually(lambda: site.services() == ["open", "failed"], "the verdicts")
    assert "FAILED" in gpuyard("node", "check", "n", "--last", status=1).stdout

    faulty.write_text("none")
    gate = sandbox.gate()
    gpuyard.job_when(gpuyard.submit(gate.wait, "--gpus", "acme"), "running")
    check = gpuyard.start("node", "check", "n", "--json")
    eventually(lambda: "waits for 1 job to end" in check.stderr(), "the check to wait")
    assert gpuyard.node("n")["state"] == "checking"
    gate.open()
    assert check.status() == 0
    trials = json.loads(check.stdout())[0]["burn_in"]["cards"]
    assert [trial["verdict"] for trial in trials] == ["ok", "ok"]
    assert site.services() == ["open", "open"]


def test_a_card_that_vanishes_during_a_burn_in_fails_it(sandbox):
    gate, begun = sandbox.gate(), sandbox.path("begun")
    site = Site(sandbox, "--burn-in", f"acme=touch {begun}; {gate.wait}")
    check = site.gpuyard.start("node", "check", "n", "--time", "1s", "--json")
    eventually(begun.exists, "the load")
    site.cards.pop()
    site.change(0)
    eventually(lambda: site.services() == ["open", "failed"], "the loss")
    gate.open()
    assert check.status() == 1
    trials = json.loads(check.stdout())[0]["burn_in"]["cards"]
    assert [trial["verdict"] for trial in trials] == ["ok", "failed"]


def test_a_check_is_for_admins_and_can_be_cancelled(own_pool):
    gpuyard = own_pool.admin
    assert "only an admin" in own_pool.user("li").refusal("node", "check", "big")
    assert "from 1s to 1d" in gpuyard.refusal("node", "check", "big", "--time", "2d", status=2)
    assert "no check due" in gpuyard.refusal("node", "check", "big", "--cancel")
    assert "not tried" in gpuyard("node", "check", "mixed", "--time", "1s", status=1).stdout
    gpuyard.job_when(gpuyard.submit(own_pool.sandbox.gate().wait, "--gpus", "A100"), "running")
    gpuyard("node", "check", "big", "--detach")
    gpuyard("node", "check", "big", "--cancel")
    assert gpuyard.node("big")["state"] == "online"


def test_a_power_budget_keeps_a_free_card_unused(sandbox):
    gpuyard = Site(sandbox, "--power-budget", "0.5kW").gpuyard
    assert " 0W of 500W booked" in gpuyard("nodes").stdout
    gate = sandbox.gate()
    first, second = (gpuyard.submit(gate.wait, "--gpus", "acme") for _ in range(2))
    gpuyard.job_when(first, "running")
    assert "has 200W of its power budget of 500W left" in gpuyard.job(second)["reason"]
    assert "300W of 500W booked" in gpuyard("nodes").stdout
    gate.open()
    gpuyard("wait", second)


@pytest.mark.parametrize("needs, words", [(["--needs", "cuda=13.0,fp8"], "RTX4090-24G"),
                                          (["--needs", "fp64", "--needs", "ecc=true"], "A100-80G"),
                                          (["--class", "hpc"], "A100-80G")])
def test_needs_are_flags_too(gpuyard, needs, words):
    job = gpuyard.submit("true", "--gpus", 1, *needs)
    gpuyard("wait", job)
    assert words in gpuyard("show", job).stdout


def test_an_environments_setup_runs_first_and_its_failure_is_the_jobs(own_pool):
    li = own_pool.user("li", unix=pwd.getpwuid(os.getuid()).pw_name)
    li.apply("{kind: Environment, name: e, variants: {cuda: {setup: 'export A=\"$# it\"'},"
             " rocm: {setup: source /no/such/file}}}")
    words = ["--", "sh", "-c", 'echo "$A|$1"', "sh", "a  b"]
    assert li("run", "--environment", "e", "--gpus", 1, *words).stdout == "0 it|a  b\n"
    failed = li("run", "--environment", "e", "--runtime", "rocm", *words, status=1)
    assert "setup failed" in failed.stderr and failed.stdout == ""

    own_pool.admin.apply("{kind: Environment, name: all, variants: {cuda: {}}}")
    assert "the whole pool's" in li.refusal("delete", "Environment", "all")
    assert "only an admin" in li.refusal("delete", "Team", "default")
    li("delete", "Environment", "e")
    assert [found["name"] for found in li.json("get", "Environment")] == ["all"]
