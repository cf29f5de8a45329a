"""Services through failures, updates and changes of load, with stand-in replicas."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from harness import Pool, eventually
from serving import (CHAT, STAND_IN, StandIn, chat, pause, remove_services, service_when,
                     streaming, with_key, words)

POOL = """\
kind: Cluster
name: campus
prices: {A100: 3600}
---
kind: Cluster
name: annex
---
kind: Cluster
name: homes
supply: pc
---
kind: Team
name: default
clusters: [campus, annex, homes]
---
kind: Node
name: a
count: 2
cluster: campus
gpus: A100-80G:1
---
kind: Node
name: b
cluster: annex
gpus: T4:1
---
kind: Node
name: pc
cluster: homes
gpus: RTX4090-24G:1
"""
CAMPUS = {"clusters": ["campus"]}


@pytest.fixture(scope="module")
def pool(module_sandbox):
    return Pool(module_sandbox, "up", "--simulate", module_sandbox.file(POOL))


@pytest.fixture(autouse=True)
def gate(pool):
    made = pool.sandbox.gate()
    yield made
    made.open()
    remove_services(pool.admin)


def where(service, key):
    return sorted(one[key] for one in service.status()["replicas"] if one["state"] == "ready")


def test_replicas_are_jobs_spread_over_clusters_nodes_and_unlike_cards(pool):
    model = StandIn(pool, "m", slice="4G", replicas=4)
    assert where(model, "node") == ["a-0", "a-1", "b", "pc"]
    assert {job["name"] for job in pool.admin.json("ps")} == {"m"}
    model.ask()
    eventually(lambda: float(model.status()["cost_per_million"]) > 0)
    table = pool.admin("services").stdout
    assert "4/4" in table and "100%" in table and "simulated" in table
    assert "4G of T4" in pool.admin("services", "m").stdout


@pytest.mark.parametrize("path, body", [(CHAT, chat("m")),
                                        ("/v1/completions", {"model": "m", "prompt": "say:"})])
def test_a_stream_that_is_cut_goes_on_elsewhere_and_is_metered_once(pool, gate, path, body):
    model = StandIn(pool, "m", replicas=2, resume=True, **CAMPUS)
    before = model.usage()
    body |= {"max_tokens": 9, "stream_options": {"include_usage": True}, **pause(gate, 4)}
    with streaming(pool.api, body, path) as stream:
        first = stream.read_words(4).chunks[0]["job"]
        model.kill(first)
        eventually(lambda: len(model.noted("requests")) == 2)
        gate.open()
        assert stream.read().text() == words(9) and stream.done
    assert {chunk["id"] for chunk in stream.chunks} == {f"answer-{first}"}
    assert json.dumps(stream.chunks).count('"role"') == (path == CHAT)
    assert stream.chunks[-1]["usage"] == {"prompt_tokens": 7, "completion_tokens": 9,
                                          "total_tokens": 16}
    after = model.usage()
    assert [after[key] - before.get(key, 0)
            for key in ("requests", "input_tokens", "output_tokens")] == [1, 7, 9]
    assert first not in [one["job"] for one in model.when(resumed=1, failed=0)["replicas"]]


@pytest.mark.parametrize("resume, fields", [
    (None, {}),
    (True, {"response_format": {"type": "json_object"}}),
    (True, {"stand_in": {"delta": {"tool_calls": [{"index": 0}]}}}),
])
def test_a_stream_that_cannot_go_on_ends_with_an_error_event(pool, gate, resume, fields):
    model = StandIn(pool, "m", replicas=2, resume=resume, **CAMPUS)
    steer = pause(gate, 2)["stand_in"] | fields.get("stand_in", {})
    with streaming(pool.api, chat("m", **{**fields, "stand_in": steer})) as stream:
        model.kill(stream.read_words(2).chunks[0]["job"])
        assert stream.read().chunks[-1]["error"]["code"] == "replica_lost" and not stream.done
    assert len(model.noted("requests")) == 1
    assert model.status()["in_flight"] == 0


def test_an_engines_error_in_a_stream_is_tried_elsewhere_once_and_then_passed_on(pool):
    model = StandIn(pool, "m", replicas=2, resume=True, **CAMPUS)
    with streaming(pool.api, chat("m", stand_in={"error_at": 2})) as stream:
        assert stream.read().text() == words(2) and not stream.done
    assert stream.chunks[-1]["error"]["message"] == "the engine broke"
    assert len({one["job"] for one in model.noted("requests")}) == 2


def test_a_stream_that_is_cut_after_its_last_token_has_its_prompt_counted_elsewhere(pool):
    model = StandIn(pool, "m", replicas=2, **CAMPUS)
    body = chat("m", "x" * 400, stream_options={"include_usage": True},
                stand_in={"cut_before_usage": True})
    with streaming(pool.api, body) as stream:
        assert stream.read().text() == words(5) and stream.done
    assert stream.chunks[-1]["usage"] == {"prompt_tokens": 7, "completion_tokens": 5,
                                          "total_tokens": 12}
    assert [one["body"].get("max_tokens") for one in model.noted("requests")] == [None, 1]


def test_a_request_that_brings_replicas_down_does_not_get_to_them_all(pool):
    model = StandIn(pool, "m", replicas=6, **CAMPUS)
    for _ in range(12):  # so that connections are kept
        model.ask()
    assert pool.api("POST", CHAT, chat("m", stand_in={"crash": True})).status == 502
    assert 2 <= sum("stand_in" in one["body"] for one in model.noted("requests")) <= 4


def test_a_request_whose_only_replica_dies_waits_for_the_next(pool, gate):
    model = StandIn(pool, "m", **CAMPUS)
    [first] = model.jobs()
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(model.ask, **pause(gate, 0))
        eventually(lambda: model.noted("requests"))
        model.kill(first)
        gate.open()
        assert asked.result()["job"] != first
    model.when(retried=1, failed=0, in_flight=0)


def test_a_replica_that_failed_its_probes_is_used_again_unaided(pool):
    model = StandIn(pool, "m", replicas=2, **CAMPUS)
    ill, well = model.jobs()
    (model.notes / f"unwell-{ill}").touch()
    model.when("degraded")
    assert {model.ask()["job"] for _ in range(5)} == {well}
    (model.notes / f"unwell-{ill}").unlink()
    eventually(lambda: model.ask()["job"] == ill)


def test_scaling_down_lets_live_streams_finish_and_sends_no_new_ones(pool, gate):
    model = StandIn(pool, "m", replicas=2, **CAMPUS)
    body = chat("m", **pause(gate, 1))
    with streaming(pool.api, body) as one, streaming(pool.api, body) as other:
        assert one.read_words(1).chunks[0]["job"] != other.read_words(1).chunks[0]["job"]
        pool.admin("service", "scale", "m", 1)
        [leaving], [staying] = model.jobs("draining"), model.jobs()
        assert {model.ask()["job"] for _ in range(5)} == {staying}
        assert pool.admin.job(leaving)["state"] == "running"
        gate.open()
        assert one.read().text() == other.read().text() == words(5)
    assert "fewer replicas" in pool.admin.job_when(leaving, "cancelled")["reason"]


def test_it_sleeps_wakes_for_a_request_and_stays_while_that_lasts(pool, gate):
    model = StandIn(pool, "m", wait=False, replicas={"min": 0, "max": 2},
                    scaling={"idle": "1s"}, **CAMPUS)
    other = StandIn(pool, "other", wait=False, replicas={"min": 0, "max": 1},
                    scaling={"idle": "1s"}, **CAMPUS)
    assert model.when("sleeping")["replicas"] == []
    with streaming(pool.api, chat("m", **pause(gate, 1))) as stream:
        other.ask()
        other.when("sleeping", replicas=[])
        assert len(model.jobs()) == 1
        gate.open()
        assert stream.read().text() == words(5)


def test_a_queue_brings_more_replicas_and_one_that_finds_no_card_harms_nothing(pool, gate):
    model = StandIn(pool, "m", gpus="A100", replicas={"min": 1, "max": 3}, concurrency=1)
    with ThreadPoolExecutor(6) as threads:
        asked = [threads.submit(model.ask, **pause(gate, 0)) for _ in range(6)]
        try:
            status = model.when("degraded", wanted=3, ready=2, in_flight=2)
        finally:
            gate.open()
        assert len({one.result()["job"] for one in asked}) == 2
    [waiting] = [one for one in status["replicas"] if one["state"] == "queued"]
    assert waiting["reason"]


def test_the_faster_replica_is_chosen_until_it_is_busy(pool, gate):
    model = StandIn(pool, "m", replicas=2, concurrency=1, **CAMPUS)
    slow, fast = model.jobs()
    (model.notes / f"slow-{slow}").touch()
    served_by = [model.ask(max_tokens=20)["job"] for _ in range(12)]
    assert 1 <= served_by.count(slow) < 4
    with streaming(pool.api, chat("m", **pause(gate, 1))) as stream:
        assert {stream.read_words(1).chunks[0]["job"], model.ask()["job"]} == {slow, fast}


def test_a_conversation_stays_where_its_beginning_is(pool):
    model = StandIn(pool, "m", replicas=3, **CAMPUS)
    homes = set()
    for talker in range(6):
        messages = [{"role": "system", "content": "the same for all"}]
        served_by = set()
        for turn in range(4):
            messages.append({"role": "user", "content": f"{talker} asks {turn}"})
            answer = model.ask(messages=messages)
            messages.append(answer["choices"][0]["message"])
            served_by.add(answer["job"])
        assert len(served_by) == 1
        homes |= served_by
    assert len(homes) > 1


def test_an_untrusted_replica_serves_only_keys_that_allow_it(pool):
    model = StandIn(pool, "m", clusters=["homes"])
    for api in (pool.api, with_key(pool)):
        reply = api("POST", CHAT, chat("m"))
        assert reply.status == 503 and b"cafe or pc" in reply.body
    assert model.noted("requests") == []
    assert model.ask(with_key(pool, "--untrusted"))["job"] == model.jobs()[0]


def test_a_spare_in_another_cluster_rests_until_it_is_needed(pool):
    model = StandIn(pool, "m", spares={"annex": 1}, **CAMPUS)
    first, spare = sorted(model.when(spares=1)["replicas"], key=lambda one: one["spare"])
    assert (first["cluster"], spare["cluster"]) == ("campus", "annex")
    assert {model.ask()["job"] for _ in range(5)} == {first["job"]}
    (model.notes / "starting").touch()
    model.kill(first["job"])
    assert model.ask()["job"] == spare["job"]


def test_a_replica_on_a_draining_node_is_replaced_first(pool):
    model = StandIn(pool, "m", **CAMPUS)
    [old], [node] = model.jobs(), where(model, "node")
    (model.notes / "starting").touch()
    pool.admin("node", "drain", node, "--evict")
    try:
        eventually(lambda: model.jobs("starting"))
        assert model.jobs("leaving") == [old] == [model.ask()["job"]]
        (model.notes / "starting").unlink()
        pool.admin.job_when(old, "cancelled")
        assert where(model, "node") != [node] and model.ask()["job"] != old
    finally:
        pool.admin("node", "resume", node)


def test_an_update_replaces_the_replicas_while_every_request_is_answered(pool):
    model = StandIn(pool, "m", replicas=2, **CAMPUS)
    old = model.jobs()
    assert "unchanged" in model.apply()
    model.apply(token_prices={"input": 1})
    assert model.jobs() == old
    model.apply(env={"WORD": "new"})
    eventually(lambda: model.ask() and len(set(model.jobs()) - set(old)) == 2)
    assert {one["revision"] for one in model.when(failed=0)["replicas"]
            if one["state"] == "ready"} == {2}
    pool.admin("service", "restart", "m")
    model.when(revision=3)


@pytest.mark.parametrize("change, reason", [
    ({"command": "echo no such weights >&2; exit 3"}, "exited with status 3"),
    ({"command": "sleep 1000", "ready_within": "3s"}, "did not answer 200 at /health"),
])
def test_an_update_whose_replicas_are_not_healthy_is_rolled_back(pool, change, reason):
    model = StandIn(pool, "m", **CAMPUS)
    old = model.jobs()
    model.apply(**change)
    eventually(lambda: model.ask() and model.status()["rolled_back"])
    assert reason in model.when(revision=1, failed=0)["rolled_back"]
    assert model.jobs() == old
    assert pool.admin.json("get", "Service", "m")["command"] == STAND_IN
    assert "rolled back" in pool.admin("services").stdout


def test_a_replica_that_crashes_at_start_backs_off_and_shows_its_log(pool):
    model = StandIn(pool, "m", wait=False, command="echo no such weights >&2; exit 3", **CAMPUS)
    reply = pool.api("POST", CHAT, chat("m"))
    assert reply.status == 503 and b"fails to start" in reply.body
    status = model.when("failing")
    assert status["next_try"] - status["setback"]["at"] >= 3.99
    eventually(lambda: "| no such weights" in pool.admin("services", "m").stdout)
    model.apply(command=STAND_IN)
    assert model.when()["setback"] is None


def test_a_replica_needs_no_health_path_and_is_closed_to_its_neighbours(pool):
    model = StandIn(pool, "m", health=None, **CAMPUS)
    [replica] = model.noted("replicas")
    with closing(HTTPConnection("127.0.0.1", replica["port"])) as neighbour:
        neighbour.request("POST", CHAT, "{}")
        assert neighbour.getresponse().status == 401
    assert model.ask()["job"] == replica["job"]


@pytest.mark.parametrize("fields, complaint", [
    ({"command": None}, "command: is missing"),
    ({"engine": "vllm"}, "cannot go with engine"),
    ({"model": "/a"}, "needs an engine"),
    ({"replicas": {"min": 3, "max": 2}}, "replicas.max"),
    ({"replicas": -1}, "replicas.min"),
    ({"health": "health"}, "a path such as /health"),
    ({"array": 3}, "no such key"),
    ({"shared_with": ["defalt"]}, 'did you mean "default"'),
    ({"spares": {"nowhere": 1}}, "no cluster"),
    ({"spares": {"campus": 1}, **CAMPUS}, "spares stand in another"),
    ({"gpus": "H100"}, "no node could run a replica"),
    ({"secrets": ["none"]}, "no secret"),
])
def test_a_service_that_makes_no_sense_is_refused(pool, fields, complaint):
    document = json.dumps({"kind": "Service", "name": "m", "command": "true", **fields})
    ran = pool.admin("apply", "-f", "-", input=document, status=None)
    assert ran.returncode != 0 and complaint in ran.stderr
    assert pool.admin.json("services") == []


def test_a_service_is_its_own_teams_to_change_and_to_look_into(pool):
    pool.admin.apply("kind: Team\nname: vision")
    StandIn(pool, "m", shared_with=["vision"], env={"WORD": "private"}, **CAMPUS)
    StandIn(pool, "closed", wait=False, replicas=0)
    li = pool.user("li", teams=["vision"])
    [seen] = li.json("services")
    assert (seen["name"], seen["replicas"], seen["cost"]) == ("m", [], None)
    assert "no service" in li.refusal("get", "Service", "m")
    assert "no service" in li.refusal("delete", "Service", "m")
    assert "not in team" in li.refusal("service", "scale", "m", 0)
    assert "is taken" in li.refusal("apply", "-f", "-", input="kind: Service\nname: m\ncommand: x")
    shown = pool.admin("get", "Service", "m").stdout
    assert "PATH" not in shown and "unchanged" in pool.admin.apply(shown)


def test_nobody_has_their_code_run_as_whoever_applied_a_service(pool):
    environment = "kind: Environment\nname: e\nteam: default\nvariants: {cuda: {setup: '%s'}}"
    secret = "kind: Secret\nname: s\nenv: {%s}"
    pool.admin.apply(environment % "true" + "\n---\n" + secret % "TOKEN: a")
    StandIn(pool, "m", wait=False, replicas=0, environment="e", secrets=["s"])
    member = pool.user("member")
    for document in (environment % "id", secret % "TOKEN: a, BASH_ENV: /tmp/x"):
        assert "only that user or an admin" in member.refusal("apply", "-f", "-", input=document)
    assert "changed" in member.apply(environment % "true" + "\n---\n" + secret % "TOKEN: b")


def test_what_an_update_could_go_back_to_cannot_be_deleted(pool):
    pool.admin.apply("kind: Secret\nname: old\nenv: {A: b}")
    model = StandIn(pool, "m", secrets=["old"], **CAMPUS)
    model.apply(secrets=[], replicas=0)
    model.when("stopped", replicas=[])
    assert "Service m needs it" in pool.admin.refusal("delete", "Secret", "old")


def test_another_teams_knowledge_base_does_not_keep_a_service_from_being_deleted(pool):
    StandIn(pool, "m", wait=False, replicas=0, shared_with=["*"])
    pool.admin.apply("kind: Team\nname: speech\n---\n"
                     "kind: Knowledge\nname: k\nteam: speech\nembedding: m")
    assert "deleted" in pool.admin("delete", "Service", "m").stdout


def test_replicas_keys_and_tokens_outlast_the_server(sandbox):
    pool = Pool(sandbox, "server")
    pool.agent("n")
    model = StandIn(pool, "m", memory="100M")
    api = with_key(pool, "--tokens", 20)
    try:
        job = model.ask(api)["job"]
        assert model.usage()["requests"] == 1
        pool.crash_and_restart()
        assert model.ask(api)["job"] == job
        pool.server.stop()
        pool.start()
        assert api("POST", CHAT, chat("m")).json()["error"]["code"] == "insufficient_quota"
        assert model.usage()["requests"] == 2 and model.when()["replicas"][0]["job"] == job
    finally:
        remove_services(pool.admin)


def test_a_stream_outlasts_a_node_that_falls_silent(sandbox):
    pool = Pool(sandbox, "server")
    agents = {name: pool.agent(name) for name in ("x", "y")}
    model = StandIn(pool, "m", memory="100M", resume=True)
    gate = sandbox.gate()
    frozen = agents[where(model, "node")[0]].process.process.pid
    try:
        with streaming(pool.api, chat("m", **pause(gate, 2))) as stream:
            stream.read_words(2)
            os.kill(frozen, signal.SIGSTOP)
            gate.open()
            assert stream.read().text() == words(5) and stream.done
    finally:
        os.kill(frozen, signal.SIGCONT)
        service_when(pool.admin, "m")
        remove_services(pool.admin)
