"""Knowledge bases with services: vectors, cited answers, and where passages may go."""

import json
from pathlib import Path

import pytest

from harness import Pool, eventually
from papers import add, base_record, pdf, search
from serving import (CHAT, STAND_IN, StandIn, chat, remove_services, service_when, streaming,
                     tiny_model, with_key, with_llama, words)

SHARED = {"shared_with": ["*"], "clusters": ["campus"]}
EMBEDDER = {"command": [*STAND_IN[:-1], str(Path(__file__).with_name("stand_in_embedder.py"))],
            **SHARED}
PETS = {"pets.txt": "A kitten sleeps all day.", "traffic.txt": "汽车停在门口。"}
QUESTION = "What is the learning rate? 学习率是多少？"
PAPERS = {"li": {"vision.pdf": pdf("Title.", "The learning rate is 0.003 for heron.")},
          "wu": {"语音.md": "# 训练\n\n学习率是 0.7，代号 stork。"}}
POOL = """\
{kind: Cluster, name: homes, supply: pc}
---
{kind: Node, name: pc, cluster: homes, gpus: "T4:1"}
---
{kind: Cluster, name: campus}
---
{kind: Node, name: own, cluster: campus, gpus: "T4:1"}
---
{kind: Team, name: default, clusters: [campus, homes]}
"""


@pytest.fixture(scope="module")
def pool(module_sandbox):
    return Pool(module_sandbox, "up", "--simulate", module_sandbox.file(POOL))


@pytest.fixture(scope="module")
def members(pool):
    pool.admin.apply("{kind: Team, name: vision}\n---\n{kind: Team, name: speech}")
    return {"li": pool.user("li", teams=["vision"]), "wu": pool.user("wu", teams=["speech"])}


@pytest.fixture(autouse=True)
def tidy(pool):
    yield
    remove_services(pool.admin)


def embedded(cli, base, count):
    eventually(lambda: base_record(cli, base)["vectors"] == count, f"{count} vectors")


def found_by(cli, base, query):
    return [(one["document"], one["found_by"]) for one in search(cli, base, query)]


def cited(answer):
    return [(one["index"], one["team"], one["document"], one["page"], one["heading"])
            for one in answer["citations"]]


def two_teams_ask(pool, members, model, embedding):
    for name, cli in members.items():
        add(cli, "papers", PAPERS[name], "--embedding", embedding)
        embedded(cli, "papers", base_record(cli, "papers")["passages"])
    body = chat(model, QUESTION, knowledge="papers", max_tokens=4)
    for name, first in [("li", (1, "vision", "vision.pdf", 2, None)),
                        ("wu", (1, "speech", "语音.md", None, "训练"))]:
        api = with_key(pool, cli=members[name])
        answer = api("POST", CHAT, body).json()
        assert answer["choices"][0]["message"]["content"]
        assert cited(answer)[0] == first
        assert {one[1:3] for one in cited(answer)} == {first[1:3]}
        assert answer["citations"][0]["found_by"] == ["keywords", "vectors"]
        with streaming(api, body) as stream:
            assert stream.read().done and stream.chunks[0]["citations"] == answer["citations"]
        yield name, api, answer


def test_two_teams_ask_one_model_and_each_gets_only_its_own_documents(pool, members):
    model = StandIn(pool, "qwen", **SHARED)
    StandIn(pool, "bge", **SHARED)
    for name, api, _ in two_teams_ask(pool, members, "qwen", "bge"):
        own, other = ("heron", "stork") if name == "li" else ("stork", "heron")
        sent = model.noted("requests")[-1]["body"]
        assert own in sent["messages"][0]["content"] and sent["messages"][0]["role"] == "system"
        assert other not in json.dumps(sent) and "knowledge" not in sent

    asked = len(model.noted("requests"))
    for base in ("vision/papers", ["papers", "vision/papers"], "nothing"):
        reply = api("POST", CHAT, chat("qwen", QUESTION, knowledge=base))
        assert (reply.status, reply.json()["error"]["param"]) == (404, "knowledge")
    assert api("POST", CHAT, chat("qwen", " ", knowledge="papers")).status == 400
    assert len(model.noted("requests")) == asked

    li = members["li"]
    ask = ["knowledge", "ask", "papers", "--model", "qwen", QUESTION]
    assert li(*ask).stdout.startswith(f"{words(5).strip()}\n\n[1] vision.pdf, page 2\n")
    add(li, "notes", {"note.txt": "Halve the learning rate."})
    both = chat("qwen", QUESTION, knowledge=["papers", "notes"])
    answer = with_key(pool, cli=li)("POST", CHAT, both).json()
    assert [(one[0], one[2]) for one in cited(answer)][:2] == [(1, "vision.pdf"), (2, "note.txt")]

    li("knowledge", "remove", "papers", "vision.pdf")
    assert li.json(*ask)["citations"] == []
    assert "heron" not in json.dumps(model.noted("requests")[-1])
    assert "qwem" in li.refusal("knowledge", "ask", "papers", "--model", "qwem", "why?")


@pytest.mark.root
def test_two_teams_get_their_own_citations_from_real_llama_servers(pool, members):
    path, admin = tiny_model(pool.sandbox), with_llama(pool.admin)
    for name, flags in [("tiny", ""), ("tiny-embed", "--embeddings --pooling mean")]:
        admin.apply(json.dumps({
            "kind": "Service", "name": name, **SHARED, "health": "/health", "cpus": 0.5,
            "command": f"llama-server --offline -m {path} --port $PORT -t 1 -c 4096 {flags}"}))
    for name in ("tiny", "tiny-embed"):
        service_when(admin, name)
    for _, api, answer in two_teams_ask(pool, members, "tiny", "tiny-embed"):
        bare = api("POST", CHAT, chat("tiny", QUESTION, max_tokens=1)).json()
        assert answer["usage"]["prompt_tokens"] > bare["usage"]["prompt_tokens"] + 50

    # This model spends a token on each byte, so a full passage is more than its server takes.
    add(admin, "long", {"long.txt": "很长的一句话。" * 100}, "--embedding", "tiny-embed")
    embedded(admin, "long", base_record(admin, "long")["passages"])


def test_keywords_serve_while_the_service_is_down_and_vectors_follow_even_after_a_crash(pool):
    gpuyard, bge = pool.admin, StandIn(pool, "bge", **EMBEDDER)
    (bge.notes / "busy").touch()
    add(gpuyard, "lab", PETS, "--embedding", "bge")
    assert "made no vectors" in eventually(lambda: base_record(gpuyard, "lab")["trouble"])
    ran = gpuyard("knowledge", "search", "lab", "kitten")
    assert "pets.txt" in ran.stdout and "keywords alone" in ran.stderr

    pool.server.kill()
    (bge.notes / "busy").unlink()
    pool.start()
    embedded(gpuyard, "lab", 2)
    assert base_record(gpuyard, "lab")["trouble"] is None
    assert found_by(gpuyard, "lab", "猫") == [("pets.txt", ["vectors"])]
    assert found_by(gpuyard, "lab", "a kitten or an automobile") == [
        ("pets.txt", ["keywords", "vectors"]), ("traffic.txt", ["vectors"])]
    assert bge.usage()["input_tokens"] > 0

    add(gpuyard, "lab", {"pets.txt": "Nothing is left.", "new.txt": "猫"})
    embedded(gpuyard, "lab", 3)
    assert found_by(gpuyard, "lab", "cat") == [("new.txt", ["vectors"])]


def test_a_service_that_is_starting_holds_up_neither_searches_nor_the_servers_end(pool):
    gpuyard, bge = pool.admin, StandIn(pool, "bge", replicas={"min": 0, "max": 1}, wait=False,
                                       command=["sleep", "600"], clusters=["campus"])
    add(gpuyard, "lab", PETS, "--embedding", bge.name)
    for _ in range(2):
        found = gpuyard.json("knowledge", "search", "lab", "kitten")
        assert found["passages"][0]["document"] == "pets.txt"
        assert "has not answered within 10s" in found["warnings"][0]
    pool.server.stop()
    pool.start()


def test_vectors_are_made_again_when_the_service_its_model_or_its_dimensions_change(pool):
    gpuyard = pool.admin
    bge, e5 = StandIn(pool, "bge", **EMBEDDER), StandIn(pool, "e5", **EMBEDDER)
    gpuyard.apply("{kind: Knowledge, name: lab, passages: 3}")
    add(gpuyard, "lab", PETS, "--embedding", "bge")
    embedded(gpuyard, "lab", 2)
    for model in ("8 1", "16 1"):  # in the first, old vectors of cats are like new ones of cars
        (bge.notes / "model").write_text(model)
        eventually(lambda: (found := found_by(gpuyard, "lab", "automobile"))
                   and found[0] == ("traffic.txt", ["vectors"]) and len(found) == 1)
    add(gpuyard, "lab", PETS, "--embedding", "e5")
    eventually(lambda: "kitten" in json.dumps(e5.noted("requests")))
    assert gpuyard.json("get", "Knowledge", "lab")["passages"] == 3
    embedded(gpuyard, "lab", 2)
    gpuyard.apply("{kind: Knowledge, name: lab}")
    embedded(gpuyard, "lab", 0)


def test_a_passage_that_the_model_refuses_holds_up_no_other(pool):
    StandIn(pool, "bge", **EMBEDDER)
    text = "poison\n\n# Long\n\nkitten " + "and so on " * 90 + "\n\n# Short\n\nautomobile"
    add(pool.admin, "lab", {"a.md": text}, "--embedding", "bge")
    embedded(pool.admin, "lab", 2)
    assert [search(pool.admin, "lab", query)[0]["heading"] for query in ("猫", "汽车")] == [
        "Long", "Short"]


def test_no_passage_reaches_an_untrusted_replica_whatever_the_key_allows(pool):
    gpuyard, model = pool.admin, StandIn(pool, "m", clusters=["homes"])
    add(gpuyard, "lab", PETS, "--embedding", "m")
    api = with_key(pool, "--untrusted")
    model.ask(api)
    assert api("POST", CHAT, chat("m", "what sleeps?", knowledge="lab")).status == 503
    assert "cafe or pc" in eventually(lambda: base_record(gpuyard, "lab")["trouble"])
    assert "sleeps" not in json.dumps(model.noted("requests"))
