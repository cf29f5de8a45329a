"""Real gpuyard processes in a temporary folder, used as a person would use them."""

import http.client
import itertools
import json
import os
import shlex
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("GPUYARD_BUILD", "build")).resolve()
PROGRAM = BUILD / "bin/gpuyard"

# Only a broken test waits this long.
PATIENCE_S = int(os.environ.get("GPUYARD_TEST_PATIENCE", 120))

# The default team keeps to simulated cards, so that a machine's real ones change no result.
SIMULATED_POOL = """\
kind: Cluster
name: campus
prices: {A100: 3600, T4: 0.90}
---
kind: Team
name: default
clusters: [campus]
---
kind: Node
name: big
cluster: campus
gpus: A100-80G:4
---
kind: Node
name: mixed
cluster: campus
gpus: [RTX4090-24G:2, T4:1]
"""


def eventually(condition, what=None, patience_s=PATIENCE_S):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < patience_s, f"waited in vain for {what or condition}"
        time.sleep(min(max(0.02, waited / 50), 0.5))
    return value


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def command_lines():
    """The words of every process on the machine, as bytes, by its id."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # it has just ended
            found[int(name)] = Path("/proc", name, "cmdline").read_bytes().split(b"\0")
    return found


def in_any_command_line(text):
    return any(text.encode() in word for words in command_lines().values() for word in words)


def stop(process):
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(PATIENCE_S)
    process.kill()


class Gate:
    """Holds the jobs that run `wait` until it is opened, or its folder is removed."""

    def __init__(self, path):
        self.path = path
        self.wait = f"while [ -e {shlex.quote(str(path))} ]; do sleep 0.05; done"
        path.touch()

    def open(self):
        self.path.unlink(missing_ok=True)


class Sandbox(ExitStack):
    """A temporary folder, and the ending of all that is started in it.

    Other accounts may enter it, so that what they cannot read is closed by gpuyard itself.
    """

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="gpuyard-e2e-")).resolve()
        self.folder.chmod(0o755)
        self.callback(shutil.rmtree, self.folder)
        self.numbers = itertools.count(1)
        self.work = self.open_folder("work")
        self.gates = []
        self.processes = []

    def __exit__(self, *failure):
        try:
            for process in self.processes:  # a server before its agents, so that no job starts
                stop(process)
            for gate in self.gates:
                gate.open()
            eventually(lambda: not self.supervisors(), "the jobs to end")
        finally:
            super().__exit__(*failure)

    def path(self, name):
        return self.folder / f"{next(self.numbers)}-{name}"

    def open_folder(self, name):
        folder = self.path(name)
        folder.mkdir()
        folder.chmod(0o777)
        return folder

    def file(self, content, name="file.yaml"):
        path = self.path(name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def gate(self):
        self.gates.append(Gate(self.path("gate")))
        return self.gates[-1]

    def tmpfs(self, size):
        folder = self.open_folder("disk")
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
        self.callback(subprocess.run, ["umount", folder], check=True)
        return folder

    def supervisors(self):
        return [pid for pid, words in command_lines().items()
                if words[0].endswith(b"/gpuyard-supervisor") and bytes(self.folder) in words[1]]

    def cli(self, **settings):
        """A terminal with a home of its own, which knows no pool yet."""
        home = self.open_folder("home")
        env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}
        return Cli(self, env, **settings)


@dataclass
class Background:
    """A program that runs while the test goes on."""

    process: subprocess.Popen
    out: Path
    err: Path

    def stdout(self):
        return self.out.read_text()

    def stderr(self):
        return self.err.read_text()

    def status(self):
        return self.process.wait(PATIENCE_S)

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        assert self.status() == -signal.SIGKILL, f"it had ended by itself: {self.stderr()}"

    def stop(self):
        stop(self.process)
        assert self.process.returncode == 0, self.stderr()


@dataclass
class Cli:
    """The `gpuyard` command. A word may be anything that str() takes."""

    sandbox: Sandbox
    env: dict
    program: Path = PROGRAM
    prefix: list = field(default_factory=list)  # such as nsenter or setpriv

    def with_env(self, **variables):
        return replace(self, env={**self.env, **{k: str(v) for k, v in variables.items()}})

    def argv(self, words):
        return [str(word) for word in (*self.prefix, self.program, *words)]

    def __call__(self, *words, status=0, **options):
        """Runs it, and checks its exit status unless that is None."""
        options = {"cwd": self.sandbox.work, "input": "", **options}
        ran = subprocess.run(self.argv(words), env=self.env, capture_output=True, encoding="utf-8",
                             timeout=PATIENCE_S, **options)
        assert status in (None, ran.returncode), f"{ran.returncode}: {ran.stdout}{ran.stderr}"
        return ran

    def start(self, *words):
        out, err = self.sandbox.path("stdout"), self.sandbox.path("stderr")
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(self.argv(words), env=self.env, cwd=self.sandbox.work,
                                       stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
                                       start_new_session=True)
        self.sandbox.processes.append(process)
        return Background(process, out, err)

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def refusal(self, *words, status=1, **options):
        ran = self(*words, status=status, **options)
        assert ran.stdout == ""
        return ran.stderr

    def apply(self, documents, *flags):
        return self("apply", "-f", "-", *flags, input=documents).stdout

    def run(self, script, *flags, **options):
        return self("run", *flags, "--", "sh", "-c", script, **options)

    def submit(self, script, *flags):
        return self("submit", *flags, "--", "sh", "-c", script).stdout.strip()

    def job(self, job):
        return self.json("show", job)

    def job_when(self, job, state):
        def in_that_state():
            record = self.job(job)
            assert record["state"] == state or not record["finished"], record
            return record if record["state"] == state else None

        return eventually(in_that_state, f"job {job} to be {state}")

    def node(self, name):
        return next((node for node in self.json("nodes") if node["name"] == name), {})

    def node_when(self, name, state):
        eventually(lambda: self.node(name).get("state") == state, f"{name} to be {state}")
        return self.node(name)

    def join_token(self, *flags):
        return self.json("token", "join", *flags)


def outcomes(job):
    return [attempt["outcome"] for attempt in job["attempts"]]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Api:
    """The REST API, with one connection to a request."""

    url: str
    ca: str
    token: str | None
    identity: tuple | None = None  # the files of a node's certificate and key

    def address(self):
        return urlsplit(self.url).hostname, urlsplit(self.url).port

    def tls(self):
        context = ssl.create_default_context(cafile=self.ca)
        if self.identity:
            context.load_cert_chain(*self.identity)
        return context

    def connect(self):
        return closing(http.client.HTTPSConnection(*self.address(), context=self.tls(),
                                                   timeout=PATIENCE_S))

    def send(self, connection, method, path, body=None, key=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if key:
            headers["Idempotency-Key"] = key
        connection.request(method, path if path.startswith("/") else f"/api/v1/{path}",
                           json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection.getresponse()

    def __call__(self, method, path, body=None, key=None):
        with self.connect() as connection:
            response = self.send(connection, method, path, body, key)
            return Reply(response.status, response.headers, response.read())

    def pages(self, path):
        while path:
            reply = self("GET", path)
            assert reply.status == 200, reply.body
            yield reply.json()
            path = reply.headers.get("Link", "<>").partition(">")[0][1:]

    def all(self, path):
        return [item for page in self.pages(path) for item in page]


class Pool:
    """`gpuyard up` or `gpuyard server`, on a free port that it keeps when restarted."""

    def __init__(self, sandbox, command, *flags, cli=None, data=None, host="127.0.0.1"):
        self.sandbox = sandbox
        self.data = data or sandbox.open_folder("server") / "pool"
        self.words = [command, "--data", self.data, *flags]
        self.host, self.port = host, 0
        self.admin = (cli or sandbox.cli()).with_env(GPUYARD_CONFIG=self.data / "client.yaml")
        self.start()
        client = yaml.safe_load((self.data / "client.yaml").read_text())
        self.api = Api(client["url"], client["ca"], client["token"])
        self.url, self.port = client["url"], self.api.address()[1]

    @classmethod
    def simulated(cls, sandbox, *flags, **settings):
        return cls(sandbox, "up", "--simulate", sandbox.file(SIMULATED_POOL), *flags, **settings)

    def launch(self):
        self.server = self.admin.start(*self.words, "--listen", f"{self.host}:{self.port}")

    def start(self):
        def ready():
            assert self.server.process.poll() is None, self.server.stderr()
            return self.admin("status", status=None).returncode == 0

        self.launch()
        eventually(ready, "the pool to be ready")

    def crash_and_restart(self):
        self.server.kill()
        self.start()

    def user(self, name, **fields):
        """The terminal of a new user, who has signed in."""
        self.admin.apply(json.dumps({"kind": "User", "name": name, **fields}))
        cli = self.sandbox.cli()
        cli("login", self.url, input=self.admin("token", "create", "--user", name).stdout)
        return cli

    def agent(self, name, *flags, **settings):
        """A new node, once it is online."""
        agent = Agent(self, name, self.admin.join_token()["token"], *flags, **settings)
        agent.start()
        self.admin.node_when(name, "online")
        return agent


class Agent:
    """`gpuyard agent`, which can be started again on the same folder."""

    def __init__(self, pool, name, token, *flags, cli=None, data=None):
        self.cli = cli or pool.sandbox.cli()
        self.data = data or pool.sandbox.path("agent")
        self.words = ["agent", "--data", self.data, "--name", name, "--allow-root", *flags]
        self.url, self.token = pool.url, token

    def start(self):
        token = ["--token", self.token] if self.token else []
        self.process = self.cli.start(*self.words, "--join", self.url, *token)

    def refusal(self):
        assert self.process.status() == 1
        return self.process.stderr()
