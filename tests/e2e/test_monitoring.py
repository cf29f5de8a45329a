"""History and metrics, on made-up cards that a site's program lists, and a stand-in model."""

import json
import re
import shutil
import socket
import subprocess
import time
from dataclasses import replace
from urllib.error import URLError
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from harness import ROOT, Pool, eventually, stop
from serving import CHAT, StandIn, chat, remove_services
from test_health import SMALL, Site

RULES = ROOT / "deploy/prometheus"
DASHBOARD = ROOT / "deploy/grafana/gpuyard.json"
ODD_TEAM = '视觉 "a\\b"'


def api_of(pool, name, **fields):
    pool.admin.apply(json.dumps({"kind": "User", "name": name, **fields}))
    return replace(pool.api, token=pool.admin.json("token", "create", "--user", name)["token"])


def history(api, path):
    """Each series by its measure and its label."""
    reply = api("GET", path)
    assert reply.status == 200, reply.body
    series = reply.json()["series"]
    assert len({len(one["values"]) for one in series}) <= 1
    return {(one["measure"], one["label"]): one["values"] for one in series}


def readings(api, path, measure, label=""):
    return [value for value in history(api, path).get((measure, label), []) if value is not None]


def metrics(api):
    reply = api("GET", "/metrics")
    assert reply.status == 200, reply.body
    lines = [line.rpartition(" ") for line in reply.body.decode().splitlines() if line[0] != "#"]
    samples = {name.removeprefix("gpuyard_"): float(value) for name, _, value in lines}
    assert len(samples) == len(lines)
    return samples


@pytest.fixture(scope="module")
def site(module_sandbox):
    """One card is held and idle, the other is hot, and a service has had requests."""
    site = Site(module_sandbox)
    site.change(0, utilization_percent=0, used_mib=1000, temperature_c=40, power_w=55.5)
    site.change(1, utilization_percent=70, temperature_c=95)
    site.gpuyard.apply(json.dumps({"kind": "Team", "name": ODD_TEAM, "quota": {"X1": 2}}))
    eventually(lambda: site.seen()[1]["health"] == "warning", "the heat to be noticed")
    site.job = site.gpuyard.submit(module_sandbox.gate().wait, "--gpus", "acme", *SMALL)
    site.gpuyard.submit("true", "--gpus", "acme:2", *SMALL)
    site.model = StandIn(site.pool, "m", cpus=0.1, memory="128M")
    for _ in range(3):
        site.model.ask()
    site.api = site.pool.api
    site.member = api_of(site.pool, "li", teams=[ODD_TEAM])
    site.auditor = api_of(site.pool, "prometheus", role="auditor")
    eventually(lambda: site.seen()[0]["holders"][0]["idle_since"], "the card to count as idle")
    yield site
    site.gpuyard("cancel", *[job["id"] for job in site.gpuyard.json("ps") if job["gpus"]])
    remove_services(site.gpuyard)


def test_the_pool_its_teams_nodes_jobs_and_services_have_histories(site):
    for path, label, expected in (
            ("history", "", {"cards": 2, "used": 1, "free": 1, "queued": 1, "running": 2}),
            ("teams/default/history", "", {"quota": 0, "used": 1, "lent": 0, "borrowed": 1}),
            (f"teams/{quote(ODD_TEAM)}/history", "", {"quota": 2, "used": 0, "lent": 1}),
            ("nodes/n/history", "n/1", {"load_percent": 70, "temperature_c": 95}),
            (f"jobs/{site.job}/history", "n/0", {"memory_mib": 1000, "power_w": 56})):
        for measure, value in expected.items():
            eventually(lambda: value in readings(site.api, path, measure, label), (path, measure))
    assert ("power_w", "n/1") not in history(site.api, "nodes/n/history")
    assert {label for _, label in history(site.api, f"jobs/{site.job}/history")} == {"n/0"}

    path = "services/m/history"
    eventually(lambda: readings(site.api, path, "requests_per_second")[-1] == 0, "a quiet step")
    assert max(readings(site.api, path, "requests_per_second")) > 0
    assert max(readings(site.api, path, "failures_per_second")) == 0
    assert 0 < len(readings(site.api, path, "whole_p95_s")) < len(
        readings(site.api, path, "in_flight"))


def test_any_stretch_of_time_has_some_400_points_and_a_wrong_one_is_refused(site):
    now = int(time.time())
    eventually(lambda: history(site.api, "history"))
    for query, step in (("", 10), (f"from={now - 86400}", 240), (f"from={now - 60}.5", 10),
                        ("from=0&to=99999999999", 250002000)):
        chart = site.api("GET", f"history?{query}").json()
        assert (chart["step"], chart["from"] % step) == (step, 0)
        assert 1 <= len(chart["series"][0]["values"]) <= 402
    for query in ("to=5", f"from={now + 9999}"):
        assert history(site.api, f"history?{query}") == {}
    for query, field in (("from=9&to=8", "from"), ("from=-1", "from"), ("from=x", "from"),
                         (f"to={now}000", "to"), ("to=nan", "to"), ("to=", "to")):
        reply = site.api("GET", f"history?{query}")
        assert (reply.status, reply.json()["error"]["field"]) == (400, field)
    for path in ("teams/x", "nodes/x", "jobs/99", "services/x"):
        assert site.api("GET", f"{path}/history").status == 404
    assert "at least 4M" in site.gpuyard.refusal("apply", "-f", "-", status=2,
                                                 input="{kind: Pool, max_history: 1M}")


def test_metrics_are_in_base_units_and_leave_out_what_was_not_read(site):
    seen = metrics(site.auditor)
    held, hot = (f'cluster="default",node="n",gpu="{card}",model="X1"' for card in "01")
    service = 'service="m",team="default"'
    expected = {
        f"gpu_memory_used_bytes{{{held}}}": 1000 << 20, f"gpu_power_watts{{{held}}}": 55.5,
        f"gpu_held_ratio{{{held}}}": 1, f"gpu_load_ratio{{{hot}}}": 0.7,
        f"gpu_power_watts{{{hot}}}": None, f'gpu_health{{{hot},health="warning"}}': 1,
        'nodes{cluster="default",state="online"}': 1, 'jobs{team="default",state="queued"}': 1,
        'cards_free{model="X1"}': 1, 'cards_usable{model="X1",job_size="2"}': 0,
        r'team_lent_cards{team="视觉 \"a\\b\"",gpus="X1"}': 1,
        f'service_requests_total{{{service},outcome="answered"}}': 3,
        f'service_request_seconds_bucket{{{service},le="+Inf"}}': 3,
        f"service_replicas_ready{{{service}}}": 1, "history_limit_bytes": 1 << 30}
    assert {name: seen.get(name) for name in expected} == expected
    assert seen[f"service_first_token_seconds_sum{{{service}}}"] > 0


def test_failures_are_counted(site):
    site.gpuyard.run("exit 3", *SMALL, status=3)
    StandIn(site.pool, "stopped", wait=False, replicas=0).when("stopped")
    assert site.api("POST", CHAT, chat("stopped")).status == 503
    seen = metrics(site.api)
    assert seen['jobs_finished_total{team="default",state="failed"}'] == 1
    assert seen['service_requests_total{service="stopped",team="default",outcome="failed"}'] == 1


def test_a_member_learns_nothing_of_other_teams_jobs_and_services_or_of_the_server(site):
    for path in (f"jobs/{site.job}/history", "services/m/history"):
        assert (site.member("GET", path).status, site.auditor("GET", path).status) == (404, 200)
    assert site.member("GET", "nodes/n/history").status == 200
    seen = metrics(site.member)
    assert not [name for name in seen if re.match(r'serv|history|jobs.*"default"', name)]
    assert [name for name in seen if name.startswith("jobs{")]


def test_scrapes_that_are_given_up_leave_room_for_the_next(site):
    for _ in range(20):
        with site.member.connect() as connection:
            site.member.send(connection, "GET", "/metrics")
        site.member("HEAD", "/metrics")
    eventually(lambda: site.member("GET", "/metrics").status == 200)


def test_a_job_does_not_inherit_readings_and_history_outlives_the_server(sandbox):
    site = Site(sandbox)
    api, gates = site.pool.api, [sandbox.gate(), sandbox.gate()]
    site.change(0, utilization_percent=90)
    eventually(lambda: site.seen()[0]["utilization_percent"] == 90)
    first, second = (site.gpuyard.submit(gate.wait, "--gpus", "acme:2") for gate in gates)

    def loads(job):
        return readings(api, f"jobs/{job}/history", "load_percent", "n/0")

    eventually(lambda: loads(first), "the first job's readings")
    gates[0].open()
    site.gpuyard.job_when(second, "running")
    falling = iter(range(40, 0, -1))

    def second_has_readings():  # a real card's never stand still
        if site.seen()[0]["utilization_percent"] == site.cards[0]["utilization_percent"]:
            site.change(0, utilization_percent=next(falling))
        return loads(second)

    assert max(eventually(second_has_readings)) <= 40
    site.pool.server.stop()
    site.pool.start()
    assert set(loads(first)) == {90}
    assert 0 < max(loads(second)) <= 40


@pytest.mark.root
def test_a_damaged_history_and_a_full_disk_do_not_stop_the_pool(sandbox):
    disk = sandbox.tmpfs("40M")
    (disk / "pool").mkdir(0o700)
    (disk / "pool/history.db").write_bytes(b"not a database" * 999)
    pool = Pool(sandbox, "server", data=disk / "pool")
    assert pool.api("GET", "history").status == 200
    assert "history begins anew" in pool.server.stderr()
    # With so many tracks, every round has one to write.
    pool.admin.apply("\n---\n".join(f"{{kind: Team, name: t{number}}}" for number in range(9)))
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - (1 << 20)))
    eventually(lambda: metrics(pool.api)["history_writing"] == 0, "writing to stop")
    assert readings(pool.api, "history", "cards")
    (disk / "filler").unlink()
    eventually(lambda: metrics(pool.api)["history_bytes"] > 0, "writing to go on")


def promtool(*words, **options):
    ran = subprocess.run(["promtool", *words], capture_output=True, cwd=RULES, **options)
    assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()


@pytest.mark.root
def test_promtool_accepts_the_metrics_and_the_rules_and_each_rule_is_tested(site):
    promtool("check", "metrics", input=site.auditor("GET", "/metrics").body)
    promtool("check", "rules", "rules.yml")
    promtool("test", "rules", "rules_test.yml")
    assert set(re.findall(r"alert: (\w+)", (RULES / "rules.yml").read_text())) == set(
        re.findall(r"alertname: (\w+)\n", (RULES / "rules_test.yml").read_text()))


def test_the_rules_and_the_dashboard_name_only_metrics_that_exist_and_the_manual_all(site):
    served = {name.partition("{")[0] for name in metrics(site.auditor)}
    for file in (RULES / "rules.yml", DASHBOARD):
        assert set() < set(re.findall(r"gpuyard_(\w+)", file.read_text())) <= served
    manual = (ROOT / "docs/monitoring.md").read_text()
    for name in served:
        assert f"`{re.sub('_(bucket|sum|count)$', '', name)}`" in manual


def start_prometheus(sandbox, api):
    """With the example's own file. Gives a function that asks its API."""
    folder = sandbox.open_folder("prometheus")
    config = yaml.safe_load((RULES / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0]["static_configs"][0]["targets"] = ["%s:%d" % api.address()]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "gpuyard-token").write_text(api.token + "\n")
    shutil.copy(api.ca, folder / "gpuyard-ca.pem")
    shutil.copy(RULES / "rules.yml", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "%s:%d" % free.getsockname()
    process = subprocess.Popen(["prometheus", f"--config.file={folder}/prometheus.yml",
                                f"--storage.tsdb.path={folder}/data", "--log.level=warn",
                                f"--web.listen-address={address}"])
    sandbox.callback(stop, process)

    def ask(path, **query):
        url = f"http://{address}/api/v1/{path}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    def has_scraped():
        assert process.poll() is None
        try:
            return any(target["health"] != "unknown" for target in ask("targets")["activeTargets"])
        except URLError:
            return False

    eventually(has_scraped, "the first scrape")
    return ask


@pytest.mark.root
def test_a_real_prometheus_scrapes_the_pool_and_has_data_for_every_panel(site, sandbox):
    ask = start_prometheus(sandbox, site.auditor)
    eventually(lambda: ask("query", query="up == 1")["result"], ask("targets"))
    assert ODD_TEAM in ask("label/team/values")

    def query_of(text):
        return (text.replace("$pool", "%s:%d" % site.api.address()).replace("$node", ".*")
                .replace("$__rate_interval", "1m"))

    dashboard = json.loads(DASHBOARD.read_text())
    queries = [target["expr"] for panel in dashboard["panels"]
               for target in panel.get("targets", [])]
    for variable in dashboard["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        queries.append(f'count by ({label}) ({series}) unless on ({label}) vector(1)')
    for query in queries:
        eventually(lambda: ask("query", query=query_of(query))["result"], query)

    (alert,) = eventually(lambda: ask("alerts")["alerts"], "the hot card's alert")
    assert alert["annotations"]["summary"] == "Card 1 of n is too hot"
    assert {rule["health"] for rule in ask("rules")["groups"][0]["rules"]} == {"ok"}
