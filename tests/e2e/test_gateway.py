"""OpenAI's routes, keys and metering, against stand-in replicas."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

from harness import eventually
from serving import (CHAT, StandIn, chat, pause, remove_services, streaming, with_key, words)


@pytest.fixture(scope="module", autouse=True)
def tidy(pool):
    pool.admin.apply("kind: Team\nname: vision\nclusters: [campus]\n---\nkind: Team\nname: speech")
    yield
    remove_services(pool.admin)


@pytest.fixture(scope="module")
def model(pool):
    return StandIn(pool, "qwen", shared_with=["vision"], token_prices={"input": 1, "output": 4})


@pytest.fixture
def gate(pool):
    made = pool.sandbox.gate()
    yield made
    made.open()


def refusal(reply, status, code):
    error = reply.json()["error"]
    assert (reply.status, error["code"]) == (status, code), reply.body
    assert set(error) == {"message", "type", "param", "code"}
    return error


def spent(model, action):
    """The requests and the tokens in, out and estimated, that the action adds to the ledger."""
    def counts():
        row = model.usage()
        return [row.get(key, 0) for key in
                ("requests", "input_tokens", "output_tokens", "estimated_tokens")]

    before = counts()
    action()
    return [after - earlier for earlier, after in zip(before, counts())]


def test_a_request_reaches_the_replica_whole_and_without_its_credentials(pool, model):
    body = chat("qwen", "你好", max_tokens=3, made_up={"deep": [1.5, None, "x"]})
    answer = pool.api("POST", CHAT, body).json()
    assert answer["choices"][0]["message"]["content"] == words(3)
    assert answer["model"] == "qwen" and answer["job"] == model.jobs()[0]
    seen = model.noted("requests")[-1]
    assert seen["body"] == body
    assert pool.api.token not in json.dumps(seen)


def test_streams_of_both_kinds_end_properly_and_give_usage_only_if_asked(pool, model):
    with streaming(pool.api, chat("qwen", max_tokens=4)) as stream:
        assert stream.read().text() == words(4) and stream.done
        assert not any("usage" in chunk for chunk in stream.chunks)
        assert {chunk["model"] for chunk in stream.chunks} == {"qwen"}
    body = {"model": "qwen", "prompt": "say:", "stream_options": {"include_usage": True}}
    with streaming(pool.api, body, "/v1/completions") as stream:
        assert stream.read().text() == words(5) and stream.done
        assert stream.chunks[-1]["usage"]["completion_tokens"] == 5


def test_each_sees_only_the_models_that_it_may_use(pool, model):
    def listed(api):
        return [one["id"] for one in api("GET", "/v1/models").json()["data"]]

    StandIn(pool, "组/私有")
    assert listed(pool.api) == ["qwen", "组/私有"]
    assert listed(with_key(pool, "--team", "vision")) == ["qwen"]
    assert listed(with_key(pool, "--models", "组/私有")) == ["组/私有"]
    outsider = with_key(pool, "--team", "speech")
    assert listed(outsider) == []
    refusal(outsider("POST", CHAT, chat("qwen")), 404, "model_not_found")
    refusal(outsider("GET", "/v1/models/qwen"), 404, "model_not_found")
    assert pool.api("GET", "/v1/models/qwen").json()["owned_by"] == "default"


@pytest.mark.parametrize("body, status, code, param", [
    (b"", 400, "invalid_json", None),
    (b'{"model": "qwen", "messages": [{]}', 400, "invalid_json", None),
    (b"[" * 100_000, 400, "invalid_json", None),
    ({"messages": [{}]}, 400, "missing_required_parameter", "model"),
    ({"model": "qwen"}, 400, "missing_required_parameter", "messages"),
    ({"model": "qwen", "messages": []}, 400, "invalid_type", "messages"),
    (chat("qwen", stream="yes"), 400, "invalid_type", "stream"),
    (chat("qwen", knowledge=3), 400, "invalid_type", "knowledge"),
    (chat("gpt"), 404, "model_not_found", "model"),
    (chat("qwen", stand_in={"status": 422}), 422, "replica_error", None),
    (chat("qwen", stand_in={"status": 500}), 500, "replica_error", None),
], ids=lambda value: str(value)[:30])
def test_a_bad_request_is_refused_in_openais_shape(pool, model, body, status, code, param):
    def ask():
        assert refusal(pool.api("POST", CHAT, body), status, code)["param"] == param

    assert spent(model, ask) == [0, 0, 0, 0]
    assert model.status()["in_flight"] == 0


def test_so_are_a_wrong_key_route_method_and_size(pool, model):
    for token in (None, "sk-made-up", pool.api.token[:-2] + "xx"):
        refusal(replace(pool.api, token=token)("POST", CHAT, chat("qwen")), 401, "invalid_api_key")
    refusal(pool.api("POST", "/v1/images/generations", {}), 404, "unknown_url")
    refusal(pool.api("GET", CHAT), 405, "method_not_allowed")
    with pool.api.connect() as connection:
        connection.request("POST", CHAT, headers={"Content-Length": str(17 << 20)})
        response = connection.getresponse()
        assert response.status == 413
        assert json.load(response)["error"]["type"] == "invalid_request_error"
    assert model.ask(content="x" * (15 << 20))["usage"]["prompt_tokens"] == 7
    (model.notes / "requests").unlink()


def test_streams_without_usage_embeddings_and_dropped_clients_are_each_metered_once(
        pool, model, gate):
    def stream(**fields):
        with streaming(pool.api, chat("qwen", "12345678", max_tokens=6, **fields)) as events:
            assert events.read().done

    def embed(**fields):
        body = {"model": "qwen", "input": ["a b c", "一二三四"], **fields}
        assert len(pool.api("POST", "/v1/embeddings", body).json()["data"]) == 2

    def drop():
        cancelled = len(model.noted("cancelled"))
        with streaming(pool.api, chat("qwen", "12345678", **pause(gate, 3))) as events:
            events.read_words(3)
        eventually(lambda: len(model.noted("cancelled")) > cancelled, "the replica to be told")

    assert spent(model, stream) == [1, 7, 6, 0]
    assert spent(model, embed) == [1, 4, 0, 0]
    assert spent(model, drop) == [1, 3, 3, 6]
    assert spent(model, lambda: stream(stand_in={"no_usage": True})) == [1, 3, 6, 9]
    assert spent(model, lambda: embed(stand_in={"no_usage": True})) == [1, 6, 0, 6]


def test_a_client_that_leaves_before_any_answer_cancels_it(pool, model, gate):
    cancelled = len(model.noted("cancelled"))
    with pool.api.connect() as connection:
        connection.request("POST", CHAT, json.dumps(chat("qwen", **pause(gate, 0))),
                           {"Authorization": f"Bearer {pool.api.token}"})
        eventually(lambda: model.noted("requests")[-1]["body"] == chat("qwen", **pause(gate, 0)))
    eventually(lambda: len(model.noted("cancelled")) > cancelled, "the replica to be told")
    model.when(in_flight=0)


def test_tokens_are_billed_to_the_callers_team_at_the_services_prices(pool):
    cheap = StandIn(pool, "cheap", shared_with=["*"], token_prices={"input": 0.05, "output": 0.3})
    issued = pool.admin.json("key", "create", "--team", "speech")
    for _ in range(20):
        cheap.ask(replace(pool.api, token=issued["key"]), max_tokens=1)
        cheap.usage()  # an entry each, of less than a millionth
    [row] = pool.admin.json("usage", "--team", "speech")
    assert Decimal(row["cost"]) == 20 * (7 * Decimal("0.05") + Decimal("0.3")) / 10**6
    entries = [one for one in pool.api.all("ledger") if one["team"] == "speech"]
    assert {(one["attempt"], one["tokens"]["key"]) for one in entries} == {
        (f"{cheap.jobs()[0]}.1", issued["record"]["id"])}
    assert "TOKENS IN" in pool.admin("usage").stdout


def test_a_user_in_several_teams_chooses_who_pays(pool, model):
    pool.admin.apply("kind: User\nname: li\nteams: [speech, vision]")
    api = replace(pool.api, token=pool.admin.json("token", "create", "--user", "li")["token"])
    model.ask(api)
    assert [row["team"] for row in pool.admin.json("usage", "--user", "li")] == ["vision"]
    for team, status in [("speech", 404), ("default", 403), ("vision", 200)]:
        with api.connect() as connection:
            connection.request("POST", CHAT, json.dumps(chat("qwen")), {
                "Authorization": f"Bearer {api.token}", "OpenAI-Organization": team})
            assert connection.getresponse().status == status
    pool.admin("token", "revoke", pool.admin.json("token", "list")[-1]["id"])
    refusal(api("POST", CHAT, chat("qwen")), 401, "invalid_api_key")


@pytest.mark.parametrize("flags, allowed, code", [
    (["--requests-per-minute", 2], 2, "rate_limit_exceeded"),
    (["--tokens-per-minute", 10], 1, "rate_limit_exceeded"),
    (["--tokens", 200], 2, "insufficient_quota"),
])
def test_a_keys_limits_hold(pool, model, flags, allowed, code):
    api = with_key(pool, *flags)
    for _ in range(allowed):
        model.ask(api, max_tokens=100)
    reply = api("POST", CHAT, chat("qwen"))
    refusal(reply, 429, code)
    assert ("Retry-After" in reply.headers) == (code == "rate_limit_exceeded")


def test_a_key_opens_only_the_gateway_and_only_until_it_expires_or_is_revoked(pool, model):
    issued = pool.admin.json("key", "create", "--note", "课程")
    api = replace(pool.api, token=issued["key"])
    model.ask(api)
    assert api("GET", "jobs").status == 401
    assert "课程" in pool.admin("key", "list").stdout
    [listed] = [one for one in pool.admin.json("key", "list") if one["note"] == "课程"]
    assert listed["tokens_used"] == 12 and issued["key"] not in json.dumps(listed)
    pool.admin("key", "revoke", listed["id"])
    assert "revoked" in refusal(api("GET", "/v1/models"), 401, "invalid_api_key")["message"]
    brief = with_key(pool, "--expires", "1s")
    eventually(lambda: b"has expired" in brief("GET", "/v1/models").body)


def test_keys_are_their_teams_business(pool, model):
    member, other = pool.user("wang", teams=["vision"]), pool.user("zhao", teams=["vision"])
    outsider = pool.user("sun", teams=["speech"])
    key = member.json("key", "create")["record"]["id"]
    assert "not in team default" in member.refusal("key", "create", "--team", "default")
    assert 'did you mean "qwen"' in member.refusal("key", "create", "--models", "qwn", status=2)
    assert "only a lead" in member.refusal("key", "create", "--log-prompts")
    assert "only a lead" in other.refusal("key", "revoke", key)
    assert "no key" in outsider.refusal("key", "revoke", key)
    assert key not in outsider("key", "list").stdout
    member("key", "revoke", key)


def test_prompts_are_kept_only_for_a_team_that_asks(pool, model):
    lead = pool.user("qian", teams=["vision"], role="lead")
    model.ask(with_key(pool, cli=lead), content="nobody-should-keep-this")
    model.ask(with_key(pool, "--log-prompts", cli=lead), content="keep this", max_tokens=2)
    [kept] = lead.json("prompts", "vision")
    assert "keep this" in kept["request"] and kept["answer"] == words(2)
    assert "only a lead" in pool.user("wu", teams=["vision"]).refusal("prompts", "vision")
    files = [path for path in pool.data.rglob("*") if path.is_file()]
    assert any(b"keep this" in path.read_bytes() for path in files)
    assert not any(b"nobody-should" in path.read_bytes() for path in [*files, pool.server.err])


def test_overload_waits_as_far_as_it_may_and_is_then_shed(pool, gate):
    narrow = StandIn(pool, "narrow", concurrency=1, max_waiting=2)
    with ThreadPoolExecutor() as threads:
        asked = [threads.submit(narrow.ask, **pause(gate, 0)) for _ in range(3)]
        try:
            narrow.when(in_flight=1, waiting=2)
            shed = pool.api("POST", CHAT, chat("narrow"))
        finally:
            gate.open()
        refusal(shed, 503, "overloaded")
        assert shed.headers["Retry-After"] == "1"
        assert all(one.result()["choices"] for one in asked)
    status = narrow.when(in_flight=0, waiting=0, answered=3, failed=1)
    assert status["availability"] == 0.75


def test_a_silent_replica_and_a_long_wait_both_end(pool, gate):
    slow = StandIn(pool, "slow", timeout="1s", hold="1s")
    refusal(pool.api("POST", CHAT, chat("slow", **pause(gate, 0))), 504, "timeout")
    (slow.notes / "unwell").touch()
    slow.when("starting")
    refusal(pool.api("POST", CHAT, chat("slow")), 503, "service_unavailable")


def test_a_client_that_does_not_read_holds_back_the_replica_and_nobody_else(pool, model):
    def resident_mib():
        status = open(f"/proc/{pool.server.process.pid}/status").read()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024

    finished, before = len(model.noted("finished")), resident_mib()
    body = chat("qwen", max_tokens=2000, stand_in={"pad": 100_000})
    with streaming(pool.api, body) as stream:
        for _ in range(200):
            model.ask()
        assert len(model.noted("finished")) == finished
        assert resident_mib() - before < 20
        assert sum(len(line) for line in stream.response) > 200_000_000


def test_other_services_are_reached_by_plain_http(pool, model):
    web = StandIn(pool, "web", protocol="http")
    reply = with_key(pool)("GET", "/services/web/a%20b?x=1&x=2")
    seen = reply.json()
    assert seen["path"] == "/a%20b?x=1&x=2" and "sk-gpy" not in reply.body.decode()
    assert seen["headers"]["x-gpuyard-team"] == "default"
    assert "sandbox" in reply.headers["Content-Security-Policy"]
    assert "Set-Cookie" not in reply.headers
    posted = pool.api("POST", "/services/web/any", chat("x", stream=True, max_tokens=2))
    assert posted.body.endswith(b"data: [DONE]\n\n")
    assert web.status()["url"].endswith("/services/web/")
    refusal(pool.api("POST", CHAT, chat("web")), 404, "model_not_found")
    refusal(pool.api("POST", f"/services/qwen{CHAT}", chat("qwen")), 404, "unknown_url")


def test_redirects_and_heads_of_a_plain_web_server_come_through(pool):
    site = pool.sandbox.open_folder("site")
    (site / "sub").mkdir()
    (site / "file").write_bytes(b"x" * 100_000)
    StandIn(pool, "site", protocol="http", health=None, workdir=str(site),
            command="/usr/bin/python3 -m http.server --bind 127.0.0.1 $PORT")
    assert pool.api("GET", "/services/site/sub").headers["Location"] == "/services/site/sub/"
    assert pool.api("HEAD", "/services/site/file").headers["Content-Length"] == "100000"
    assert len(pool.api("GET", "/services/site/file").body) == 100_000


@pytest.mark.long
def test_a_request_that_is_only_long_is_not_taken_from_a_replica_that_fails_its_probes(pool, gate):
    busy, other = StandIn(pool, "busy"), StandIn(pool, "clock", timeout="16s")
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(busy.ask, **pause(gate, 0))
        try:
            eventually(lambda: busy.noted("requests"))
            (busy.notes / "unwell").touch()
            assert pool.api("POST", CHAT, chat(other.name, **pause(gate, 0))).status == 504
        finally:
            gate.open()
        assert asked.result()["choices"] and len(busy.noted("requests")) == 1
