"""Services on a test's pool, and clients of its gateway."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from harness import ROOT, eventually

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gpuyard"
LLAMA = Path(os.environ.get("GPUYARD_LLAMA", CACHE / "llama"))
STAND_IN = ["/usr/bin/python3", "-B", str(Path(__file__).with_name("stand_in_model.py"))]
CHAT = "/v1/chat/completions"


def tiny_model(sandbox):
    """A GGUF file of random weights, which real llama.cpp serves. Its text is gibberish."""
    if not (LLAMA / "bin/llama-server").exists():
        pytest.skip(f"there is no llama.cpp in {LLAMA}; scripts/test --all installs it")
    path = sandbox.path("tiny.gguf")
    subprocess.run([LLAMA / "bin/python", "-B", ROOT / "tests/e2e/tiny_model.py", path], check=True)
    return path


def with_llama(cli):
    return cli.with_env(PATH=f"{LLAMA}/bin:{cli.env['PATH']}")


def service_when(cli, name, state="ready", **facts):
    def seen():
        record = cli.json("services", name)
        matches = all(record[key] == value for key, value in {"state": state, **facts}.items())
        return record if matches else None

    return eventually(seen, f"service {name} to be {state} with {facts}")


def remove_services(cli):
    """Replicas would outlast their pool."""
    for base in cli.json("get", "Knowledge"):
        cli("delete", "Knowledge", f"{base['team']}/{base['name']}")
    for service in cli.json("services"):
        cli("delete", "Service", service["name"])
    eventually(lambda: not cli.json("ps"), "the replicas to end")


def words(count):
    """What the stand-in answers."""
    return "".join(f"w{n} " for n in range(count))


def chat(model, content="hello", **fields):
    return {"model": model, "messages": [{"role": "user", "content": content}], **fields}


def with_key(pool, *flags, cli=None):
    """The API, for the holder of a new key."""
    return replace(pool.api, token=(cli or pool.admin).json("key", "create", *flags)["key"])


class Stream:
    """The events of a streamed answer, read as they are asked for."""

    def __init__(self, response):
        assert response.status == 200, response.read()
        self.response = response
        self.chunks = []
        self.done = False

    def text(self):
        choices = [choice for chunk in self.chunks for choice in chunk.get("choices", [])]
        return "".join(c.get("text") or c.get("delta", {}).get("content") or "" for c in choices)

    def read(self, until=lambda text: False):
        while not until(self.text()) and (line := self.response.readline()):
            if line == b"data: [DONE]\n":
                self.done = True
            elif line.startswith(b"data: "):
                self.chunks.append(json.loads(line[6:]))
        return self

    def read_words(self, count):
        return self.read(until=lambda text: len(text.split()) >= count)


@contextmanager
def streaming(api, body, path=CHAT):
    with api.connect() as connection:
        yield Stream(api.send(connection, "POST", path, {**body, "stream": True}))


class StandIn:
    """A service whose replicas are stand_in_model.py."""

    def __init__(self, pool, name, cli=None, wait=True, **fields):
        self.pool, self.name, self.cli = pool, name, cli or pool.admin
        self.notes = pool.sandbox.open_folder("notes")
        self.fields = {"command": STAND_IN, "health": "/health", "cpus": 0.5, "memory": "1G"}
        self.apply(**fields)
        if wait:
            self.when()

    def apply(self, **changes):
        self.fields |= changes
        env = {"NOTES": str(self.notes), **self.fields.get("env", {})}
        return self.cli.apply(json.dumps({"kind": "Service", "name": self.name, **self.fields,
                                          "env": env}))

    def status(self):
        return self.cli.json("services", self.name)

    def when(self, state="ready", **facts):
        return service_when(self.cli, self.name, state, **facts)

    def jobs(self, state="ready"):
        return [one["job"] for one in self.status()["replicas"] if one["state"] == state]

    def noted(self, name):
        path = self.notes / name
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def kill(self, job):
        pid = next(one["pid"] for one in self.noted("replicas") if one["job"] == job)
        os.kill(pid, signal.SIGKILL)

    def ask(self, api=None, **fields):
        reply = (api or self.pool.api)("POST", CHAT, chat(self.name, **fields))
        assert reply.status == 200, reply.body
        return reply.json()

    def usage(self):
        rows = self.pool.admin.json("usage", "--by", "model")
        return next((row for row in rows if row["model"] == self.name), {})


def pause(gate, at):
    """Fields that have the stand-in wait before that token until the gate opens."""
    return {"stand_in": {"pause_at": at, "until_gone": str(gate.path)}}
