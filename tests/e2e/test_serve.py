"""`serve` with real llama.cpp and a tiny model, on simulated cards. The hub is a stand-in."""

import http.client
import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from harness import command_lines
from model_files import StandInHub
from serving import CHAT, LLAMA, STAND_IN, chat, remove_services, tiny_model, with_llama


@pytest.fixture(scope="module")
def model(module_sandbox):
    return shutil.move(tiny_model(module_sandbox), module_sandbox.open_folder("m") / "Tiny.gguf")


@pytest.fixture(scope="module")
def hub(module_sandbox):
    return StandInHub(module_sandbox)


@pytest.fixture
def admin(pool, hub):
    yield hub.instead_of_the_real_ones(with_llama(pool.admin))
    remove_services(pool.admin)


def answers(pool, name):
    reply = pool.api("POST", CHAT, chat(name, max_tokens=4))
    assert reply.status == 200, reply.body
    return reply.json()["usage"]["completion_tokens"] == 4


def words_of_the_engine(model):
    for words in command_lines().values():
        if words[0] == b"llama-server" and bytes(model) in words:
            return [word.decode() for word in words]
    return None


def test_a_file_is_served_on_a_slice_and_the_printed_call_works(pool, admin, model):
    said = admin("serve", model, "--", "--verbose").stdout
    assert "Each replica: a slice of 1G of " in said and "tiny is ready at " in said
    call = said[said.index("curl "):].replace('"messages"', '"max_tokens":3,"messages"')
    ran = subprocess.run(call, shell=True, capture_output=True, check=True,
                         env={"PATH": "/usr/bin", "KEY": pool.api.token})
    assert json.loads(ran.stdout)["usage"]["completion_tokens"] == 3

    job = admin.json("services", "tiny")["replicas"][0]["job"]
    assert admin.job(job)["attempts"][0]["placement"][0]["devices"][0]["memory_mib"] == 1024
    again = json.loads(admin("serve", model, "--json", "--", "--verbose").stdout)
    assert (again["effect"], again["state"]) == ("unchanged", "ready")
    taken_mib = re.search(r"llama_kv_cache: size = +([\d.]+) MiB", admin("logs", job).stderr)[1]
    assert again["memory"]["cache_bytes"] == float(taken_mib) * (1 << 20)

    words = words_of_the_engine(model)
    port = int(words[words.index("--port") + 1])
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as without_its_key:
        without_its_key.request("POST", CHAT, json.dumps(chat("tiny")))
        assert without_its_key.getresponse().status == 401


def test_embeddings_are_made_without_cards_by_a_model_that_names_no_pooling(pool, admin, model):
    admin("serve", model, "--name", "vectors", "--embeddings", "--gpus", 0, "--context", 1024)
    reply = pool.api("POST", "/v1/embeddings", {"model": "vectors", "input": "word " * 150})
    assert reply.status == 200, reply.body
    assert reply.json()["usage"]["prompt_tokens"] > 512  # the usual batch
    assert len(reply.json()["data"][0]["embedding"]) == 64


@pytest.mark.parametrize("which", ["huggingface", "modelscope"])
def test_llama_cpp_downloads_the_parts_that_serve_picked(pool, admin, model, hub, which):
    folder = hub.folder / f"lab/{which}-GGUF"
    folder.mkdir(parents=True)
    (folder / "tiny-Q4_K_M.gguf").write_text("not this one")
    subprocess.run([LLAMA / "bin/llama-gguf-split", "--split-max-tensors", "12", model,
                    folder / "tiny-F32"], check=True, capture_output=True)
    served = admin.json("serve", f"lab/{which}-GGUF:f32", "--hub", which)
    assert served["service"]["model"] == f"lab/{which}-GGUF:tiny-F32-00001-of-00002.gguf"
    assert answers(pool, which)


def test_an_update_that_fails_shows_its_log_and_leaves_the_old_replica(pool, admin, model):
    admin("serve", model)
    said = admin("serve", model, "--", "--no-such-flag", status=1).stderr
    assert "invalid argument: --no-such-flag" in said and "was rolled back" in said
    assert answers(pool, "tiny")


def test_any_command_is_served(pool, admin):
    said = admin("serve", "--name", "site", "--protocol", "http", "--", *STAND_IN).stdout
    assert f"site is ready at {pool.url}/services/site/" in said
    assert pool.api("GET", "/services/site/page").json()["path"] == "/page"
    said = admin("serve", "--name", "slow", "--detach", "--", "sleep 600").stdout
    assert "slow is starting" in said
