"""OpenAI's own client against real llama-server replicas, with a model of random weights."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE_S, PROGRAM
from serving import LLAMA, remove_services, service_when, tiny_model, with_llama

# Several times what the server can have written before the client has killed it.
LONG_ANSWER = 3000


@pytest.mark.root
def test_the_official_client_is_served_through_the_death_of_a_replica(own_pool):
    pool, admin = own_pool, with_llama(own_pool.admin)
    model = tiny_model(pool.sandbox)
    admin.apply(f"""
kind: Service
name: tiny
command: >
  echo pid $$; exec llama-server --offline -m {model} --port $PORT
  -t 1 -c 16384 -np 1 --embeddings --pooling mean
slice: 2G
cpus: 1
replicas: 2
token_prices: {{input: 1.00, output: 4.00}}
""")
    try:
        service_when(admin, "tiny")
        key = admin.json("key", "create")
        env = {**admin.env, "OPENAI_BASE_URL": key["url"], "OPENAI_API_KEY": key["key"],
               "NODE_EXTRA_CA_CERTS": pool.api.ca, "NODE_PATH": LLAMA / "client/node_modules",
               "LONG_ANSWER": str(LONG_ANSWER)}
        ran = subprocess.run([LLAMA / "bin/node", Path(__file__).with_name("openai_client.cjs"),
                              PROGRAM], env=env, capture_output=True, text=True, timeout=PATIENCE_S)
        assert ran.returncode == 0, ran.stderr
        seen, status = json.loads(ran.stdout), service_when(admin, "tiny")
    finally:
        remove_services(admin)

    assert seen["models"] == ["tiny"]
    text = seen["chat"]["choices"][0]["message"]["content"]
    assert len(text) == 64 and seen["stream"]["text"] == text
    assert len(seen["completion"]["choices"][0]["text"]) == 8
    assert [len(one["embedding"]) for one in seen["embeddings"]["data"]] == [64, 64]
    assert seen["unknown"] == ["NotFoundError", "model_not_found"]
    assert seen["wrongKey"] == ["AuthenticationError", "invalid_api_key"]
    assert seen["tooLong"][0] == "BadRequestError"

    cut = seen["cut"]
    assert (status["resumed"], status["failed"]) == (1, 0)
    assert cut["text"].startswith(text) and len(cut["text"]) == LONG_ANSWER
    assert (cut["ids"], cut["ends"]) == (1, ["length"])
    assert cut["usage"]["prompt_tokens"] == seen["chat"]["usage"]["prompt_tokens"]

    usages = [seen[name]["usage"] for name in ("chat", "stream", "completion", "embeddings", "cut")]
    [row] = [row for row in admin.json("usage") if row["model"] == "tiny"]
    assert row["requests"] == 5
    assert row["input_tokens"] == sum(usage["prompt_tokens"] for usage in usages)
    assert row["output_tokens"] == 64 + 64 + 8 + LONG_ANSWER
