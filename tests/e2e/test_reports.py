"""Observing agents on made-up cards that a site's program lists, and the reports."""

import csv
import io
import json
import os
import pwd
import re
import signal
import subprocess
import time
from collections import Counter
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml

from harness import Agent, Pool, Sandbox, eventually, stop
from stock_files import made_up_hours, write_hour
from test_isolation import unprivileged

ME = pwd.getpwuid(os.getuid()).pw_name
MARKUP = '<script>alert("x")</script>'
FORMULA = "=cmd|'/c calc'!A1"


def observer(pool, name, cards, cluster="default", model="X1", **settings):
    """An agent that is not yet started. `cards` has further fields for each."""
    listing = pool.sandbox.file(json.dumps([
        {"vendor": "acme", "model": model, "uuid": f"{name}-{i}", "total_mib": 16000,
         "health": "ok", "processes": [], "variable": "ACME_CARDS", "id": str(i), **card}
        for i, card in enumerate(cards)]))
    program = pool.sandbox.file(f'#!/bin/sh\nexec cat "{listing}"\n', "acme-smi")
    program.chmod(0o755)
    token = pool.admin.join_token("--cluster", cluster)["token"]
    return Agent(pool, name, token, "--probe", program, "--observe", **settings)


def outsider(sandbox):
    process = subprocess.Popen(["sleep", "600"])
    sandbox.callback(stop, process)
    return {"processes": [{"pid": process.pid, "used_mib": 9000}], "utilization_percent": 40}


def section(report, name):
    return next((one for one in report["sections"] if one["id"] == name), None)


def rows(report, name):
    table = (section(report, name) or {"table": {"rows": []}})["table"]
    return [dict(zip((column["key"] for column in table["columns"]), row, strict=True))
            for row in table["rows"]]


def test_an_observed_machine_is_reported_on_but_not_counted_on_until_it_is_switched(sandbox):
    pool = Pool(sandbox, "server")
    gpuyard = pool.admin
    assert "has no machines" in gpuyard("report", "inventory").stdout
    assert "no quotas to suggest" in gpuyard.refusal("report", "inventory", "--quotas")
    assert "gpuyard agent --observe --join" in gpuyard("token", "join", "--observe").stdout
    agent = observer(pool, "n", [outsider(sandbox), {}, {"processes": None}],
                     cli=unprivileged(sandbox)[0], data=sandbox.open_folder("own") / "agent")
    agent.words += ["--allow-any-user", "--containers", "none"]  # for when it is switched
    agent.start()
    assert gpuyard.node_when("n", "observing")["free_cards"] == 0
    assert f"only observed; used by {ME}, outside the pool" in gpuyard("gpus").stdout
    assert "takes no jobs" in gpuyard("nodes").stdout
    assert gpuyard.json("status")["cards"] == gpuyard.json("clusters")[0]["cards"] == 0
    assert gpuyard.json("gpus", "--summary")["total"]["cards"] == 0
    for flags in ([], ["--network"]):
        assert "n only observes" in gpuyard.refusal("node", "check", "n", *flags)
    job = gpuyard.submit("true", "--gpus", "X1")
    assert "n only observes, and takes no jobs" in gpuyard("why", job).stdout
    gpuyard("cancel", job)

    eventually(lambda: rows(gpuyard.json("report", "inventory"), "people"), "a round")
    agent.process.stop()
    pool.server.stop()
    pool.start()
    report = gpuyard.json("report", "inventory")
    assert "Less than a week" in report["notes"][0]
    assert [(row["account"], row["load_percent"]) for row in rows(report, "people")] == [(ME, "40")]
    assert [row["held_percent"] for row in rows(report, "cards")] == ["100", "0", None]
    (pooling,) = rows(report, "pooling")
    assert (pooling["needed_peak"], pooling["spare_peak"]) == ("1", "1")
    assert pooling["spare_value"] is None
    gpuyard("quota", "adopt", "lab=n")
    assert gpuyard.json("get", "team", "lab")["quota"] == {"X1": 3}
    at_home = gpuyard.submit("true", "--team", "lab", "--gpus", "X1")
    assert "n only observes" in gpuyard.job(at_home)["reason"]

    agent.words.remove("--observe")
    agent.token = None
    agent.start()
    gpuyard("wait", at_home)
    assert gpuyard.node_when("n", "online")["free_cards"] == 2


def test_a_node_with_a_job_does_not_become_an_observer_and_the_job_counts_under_its_user(sandbox):
    pool, gate = Pool(sandbox, "server"), sandbox.gate()
    agent = observer(pool, "n", [{}])
    agent.words.remove("--observe")
    agent.start()
    pool.admin.node_when("n", "online")
    job = pool.admin.submit(gate.wait, "--gpus", "acme")
    pool.admin.job_when(job, "running")
    (person,) = eventually(lambda: rows(pool.admin.json("report", "inventory"), "people"))
    assert (person["user"], person["team"], person["busy_hours"]) == ("admin", "default", None)
    agent.process.stop()
    agent.words.append("--observe")
    agent.start()
    assert "it has 1 attempt running or not yet reported" in agent.refusal()
    agent.words.remove("--observe")
    agent.start()
    gate.open()
    pool.admin("wait", job)
    eventually(lambda: not os.listdir(agent.data / "attempts"), "its record to go")

    # This one is granted, but its order never arrives.
    agent.process.signal(signal.SIGSTOP)
    late = pool.admin.submit("true", "--gpus", "acme")
    pool.admin.job_when(late, "starting")
    agent.process.kill()
    agent.words.append("--observe")
    agent.start()
    pool.admin.node_when("n", "observing")
    pool.admin.job_when(late, "queued")
    eventually(lambda: "n only observes" in pool.admin("why", late).stdout, "its reason")


@pytest.mark.root
def test_even_as_root_an_observer_changes_nothing_but_its_own_folder(sandbox):
    pool, trace = Pool(sandbox, "server"), sandbox.path("trace")
    pool.admin.apply("{kind: Cluster, name: default, burn_in: 1s}")
    calls = "%file,listen,unshare,setns,bpf,fchmod,fchown,ftruncate,setsockopt"
    traced = sandbox.cli(prefix=["strace", "-f", "-qqy", "-o", trace, "-e", f"trace={calls}"])
    agent = observer(pool, "n", [outsider(sandbox), {}], cli=traced)
    agent.words += ["--make-partitions", "--burn-in", "acme=id", "--power-budget", "1kW"]
    agent.start()
    first = pool.admin.node_when("n", "observing")["last_heard"]
    eventually(lambda: pool.admin.node("n")["last_heard"] > first + 1, "a heartbeat")
    assert pool.admin.node("n")["burn_in_due"] is None
    os.kill(int(trace.read_text().split()[0]), signal.SIGTERM)
    assert agent.process.status() == 0

    reads = {"access", "faccessat", "faccessat2", "newfstatat", "statx", "stat", "lstat", "statfs",
             "readlink", "readlinkat", "getcwd", "chdir", "setsockopt"}
    programs, changed = set(), set()
    for call, rest in re.findall(r"^\d+ +(\w+)\((.*)", trace.read_text(), re.MULTILINE):
        paths = re.findall(r'"([^"]*)"', rest)
        if call == "execve":
            programs.add(Path(paths[0]).name.split("-", 1)[-1])
        elif call.startswith("open"):
            changed.update(paths if re.search("O_WRONLY|O_RDWR|O_CREAT|O_TRUNC", rest) else [])
        elif call not in reads and "EEXIST" not in rest:
            changed.update(paths or re.findall(r"^\d+<(.*?)>", rest) or [call])
    assert programs == {"gpuyard", "agent", "exe", "acme-smi", "cat"}
    assert f"{agent.data}/agent.lock" in changed
    assert {path for path in changed if not path.startswith(str(agent.data))} <= {"/dev/null"}
    assert {file.name for file in agent.data.rglob("*") if file.is_file()} == {
        "agent.lock", "membership.json", "node.key"}


def test_up_can_observe_its_own_machine_beside_simulated_nodes(sandbox):
    nodes = Pool.simulated(sandbox, "--observe").admin.json("nodes")
    assert {(node["simulated"], node["state"]) for node in nodes} == {
        (False, "observing"), (True, "online")}


@pytest.mark.root
def test_a_full_disk_stops_only_the_record(sandbox):
    data, disk = sandbox.open_folder("pool"), sandbox.tmpfs("64K")
    (data / "stock").symlink_to(disk)
    (disk / "filler").write_bytes(bytes(64 * 1024))
    pool = Pool.simulated(sandbox, data=data)
    eventually(lambda: "is not being recorded" in pool.server.stderr(), "the complaint")
    assert pool.admin.run("echo fine", "--gpus", "T4").stdout == "fine\n"
    assert rows(pool.admin.json("report", "inventory"), "pooling")


MACHINES = {"a": ("视觉组", "X1", 4, ["li", MARKUP]), "b": ("default", "X1", 8, ["wu", FORMULA])}


@pytest.fixture(scope="module")
def week():
    """A pool with a made-up week behind it, that week's flags, and its hours."""
    with Sandbox() as sandbox:
        pool = Pool(sandbox, "server")
        pool.admin.apply("""[{kind: Pool, timezone: Asia/Shanghai},
                             {kind: Cluster, name: 视觉组, prices: {"*": 2}},
                             {kind: Cluster, name: default, prices: {"*": 3}},
                             {kind: Team, name: speech, weight: 2},
                             {kind: User, name: 小吴, unix: wu, teams: [speech]}]""")
        for name, (cluster, _, cards, _) in MACHINES.items():
            observer(pool, name, [{}] * cards, cluster).start()
            pool.admin.node_when(name, "observing")
        first = (int(time.time()) // 3600 - 170) * 3600
        hours = dict(made_up_hours(first, 168, MACHINES))
        for start, nodes in hours.items():
            write_hour(pool.data / "stock", start, nodes)
        dates = [time.strftime("%FT%TZ", time.gmtime(at)) for at in (first, first + 168 * 3600)]
        yield pool, ["report", "inventory", "--from", dates[0], "--to", dates[1]], hours


def test_a_week_is_summed_as_a_plain_count_sums_it_and_its_quotas_apply(week):
    pool, words, hours = week
    report = pool.admin.json(*words)
    assert report["notes"] == []
    accounts = {start: [card[2] for _, cards in nodes.values() for card in cards if card[2]]
                for start, nodes in hours.items()}
    assert {row["account"]: float(row["held_hours"]) for row in rows(report, "people")} == Counter(
        account for held in accounts.values() for account in held)
    demand = sorted(map(len, accounts.values()))
    (pooling,) = rows(report, "pooling")
    assert (int(pooling["needed_peak"]), int(pooling["needed_p95"])) == (demand[-1], demand[159])
    assert int(pooling["spare_value"]) == (12 - demand[159]) * 168 * 2 > 0
    chart = section(report, "week")["chart"]
    for start, held in accounts.items():
        at = chart["labels"].index(time.strftime("%a %H:00", time.gmtime(start + 8 * 3600)))
        assert sum(series["values"][at] for series in chart["series"]) == pytest.approx(len(held))

    documents = pool.admin(*words, "--quotas").stdout
    teams = {team["name"]: team for team in yaml.safe_load_all(documents)}
    assert teams.keys() == {"视觉组", "speech", FORMULA}
    assert 0 < sum(team["quota"]["X1"] for team in teams.values()) <= 12
    pool.admin.apply(documents)
    speech = pool.admin.json("get", "team", "speech")
    assert (speech["quota"], speech["weight"]) == (teams["speech"]["quota"], 2)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_every_format_and_language(week):
    pool, words, _ = week
    for language, title in (("en", "Who used them"), ("zh", "谁在使用")):
        text, table, html = (pool.admin(*words, "--language", language, *form).stdout
                             for form in ([], ["--csv"], ["--html"]))
        assert title in text and MARKUP in text
        cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
        assert {title, MARKUP, "'" + FORMULA, "小吴"} <= set(cells)
        assert not [cell for cell in cells if re.match(r"\s*[=+@-]", cell)]
        page = Page(html)
        assert {title, MARKUP} <= set(page.texts)
        assert "svg" in page.tags and "script" not in page.tags
        assert not page.attributes & {"src", "href"} and "url(" not in html


def test_files_are_for_saving_and_the_inventory_is_for_admins_and_auditors(week):
    pool = week[0]
    for form in ("csv", "html"):
        reply = pool.api("GET", f"reports/inventory?format={form}")
        assert reply.headers["Content-Type"] == f"text/{form}; charset=utf-8"
        assert re.fullmatch(rf'attachment; filename="gpuyard-inventory-[\d-]+\.{form}"',
                            reply.headers["Content-Disposition"])
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Content-Security-Policy"].startswith("sandbox;")
    table = pool.api("GET", "reports/inventory?format=csv").body
    assert table.startswith(b"\xef\xbb\xbf") and table.count(b"\n") == table.count(b"\r\n")
    assert "admin or an auditor" in pool.user("l", role="lead").refusal("report", "inventory")
    assert pool.user("a", role="auditor").json("report", "inventory")["sections"]


@pytest.mark.parametrize("kind", ["inventory", "usage"])
def test_a_wrong_question_is_refused(week, kind):
    pool = week[0]
    for query in ("format=pdf", "language=fr", "from=9&to=9", "from=-1", "to=x", "by=colour",
                  f"from={2**63 - 2}", f"to={-2**63}"):
        assert pool.api("GET", f"reports/{kind}?{query}").status == 400, query
    assert pool.api("GET", f"reports/{kind}?from=1&to={2**63 - 1}&format=html").status == 200
    assert "not both" in pool.admin.refusal("report", kind, "--csv", "--html", status=2)
    assert "--language" in pool.admin.refusal("report", kind, "--language", "fr", status=2)


def test_the_usage_report_has_the_sums_of_usage_for_each_caller(own_pool):
    gpuyard = own_pool.admin
    assert "No card was used" in gpuyard("report", "usage").stdout
    gpuyard.apply("{kind: Team, name: '＝视觉', clusters: [campus]}")
    member = own_pool.user("li", teams=["＝视觉"], unix=ME)
    gpuyard.run("sleep 1", "--gpus", "A100:2"), member.run("sleep 1", "--gpus", "T4")
    for caller, teams in ((gpuyard, 2), (member, 1)):
        report, usage = caller.json("report", "usage"), caller.json("usage")
        assert len(usage) == teams
        assert rows(report, "totals") == [
            {**{key: row[key] for key in ("team", "user", "model", "cost")},
             "simulated": "simulated", "card_hours": f"{row['card_seconds'] / 3600:.3f}"}
            for row in usage]
        drawn = {one["name"]: sum(Decimal(str(value)) for value in one["values"])
                 for one in section(report, "days")["chart"]["series"]}
        assert drawn == {row["team"]: Decimal(row["cost"]) for row in usage}
    table = member("report", "usage", "--by", "team", "--csv", "--language", "zh").stdout
    header, row = csv.reader(io.StringIO(table.removeprefix("\ufeff")))
    assert (header[0], row[0], row[-1]) == ("团队", "'＝视觉", usage[0]["cost"])
    assert "did you mean" in gpuyard.refusal("report", "usage", "--team", "defualt")


def test_a_machine_that_was_let_in_to_be_observed_gets_no_job_until_an_admin_says_so(sandbox):
    pool = Pool(sandbox, "server")
    Agent(pool, "n", pool.admin.join_token("--observe")["token"]).start()
    pool.admin.node_when("n", "drained")
    job = pool.admin.submit("true")
    assert pool.admin.job(job)["state"] == "queued"
    pool.admin("node", "resume", "n")
    pool.admin("wait", job)
