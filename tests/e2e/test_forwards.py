"""port-forward and notebook, and who may enter a job at all."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from harness import PATIENCE_S, eventually, in_any_command_line
from ports import connect, echo_job, exchange, forward

TEAMS = """
{kind: Team, name: vision, clusters: [campus]}
---
{kind: Team, name: speech, clusters: [campus]}
"""
ME = subprocess.run(["id", "-un"], capture_output=True, text=True).stdout.strip()


def is_cut(connection):
    with connection, suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_several_connections_pass_whole_and_half_closed(gpuyard):
    job, port = echo_job(gpuyard)
    command, local = forward(gpuyard, job, port)
    loads = [os.urandom(size) for size in (0, 1, 70_000, 3 << 20, 16 << 20)]
    with ThreadPoolExecutor(len(loads)) as clients:
        answers = list(clients.map(lambda data: exchange(connect(local), data), loads))
    assert [answer == data + b"bye" for answer, data in zip(answers, loads)] == [True] * 5
    assert command.stderr() == ""

    open_one = connect(local)
    open_one.sendall(b"x")
    assert open_one.recv(1) == b"x"
    gpuyard("cancel", job)
    assert is_cut(open_one)
    assert command.status() == 0
    assert "has ended: cancelled" in command.stderr()


def test_a_client_that_reads_nothing_is_held_back_and_loses_nothing(gpuyard):
    job, port = echo_job(gpuyard, address="0.0.0.0")
    _, local = forward(gpuyard, job, port)
    stuck, sent = connect(local), 0
    stuck.settimeout(2)
    with pytest.raises(TimeoutError):
        while sent < 200 << 20:
            sent += stuck.send(bytes(1 << 20))
    assert exchange(connect(local), b"other") == b"otherbye"
    stuck.settimeout(PATIENCE_S)
    assert len(exchange(stuck, b"")) == sent + len("bye")


def test_a_forward_leads_only_to_the_jobs_own_ports(gpuyard, pool, gate):
    _, neighbours_port = echo_job(gpuyard)
    job = gpuyard.submit(gate.wait)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for port, refusal in [(neighbours_port, "belongs to something else"),
                              (pool.port, "belongs to something else"),
                              (unused.getsockname()[1], "does not listen on port")]:
            command, local = forward(gpuyard, job, port)
            assert is_cut(connect(local))
            assert refusal in command.stderr()


def test_a_job_takes_only_so_many_streams_and_then_more_again(gpuyard):
    job, port = echo_job(gpuyard)
    _, local = forward(gpuyard, job, port)
    connections = [connect(local) for _ in range(128)]
    for connection in connections:
        connection.sendall(b"x")
    assert all(connection.recv(1) == b"x" for connection in connections)
    assert "128 streams open" in gpuyard.refusal("exec", job, "--", "true", status=125)
    assert all(exchange(connection, b"") == b"bye" for connection in connections)
    eventually(lambda: gpuyard("exec", job, "--", "true", status=None).returncode == 0)


def test_bad_ports_are_refused(gpuyard, pool, gate):
    job = gpuyard.submit(gate.wait)
    for word in ("0", "65536", "http", "1:2:3", "80:", ""):
        assert "is not a port" in gpuyard.refusal("port-forward", job, word, status=2)
    assert "is in use" in gpuyard.refusal("port-forward", job, f"{pool.port}:80")


def test_a_forward_works_again_after_the_server_restarts(own_pool):
    job, port = echo_job(own_pool.admin)
    _, local = forward(own_pool.admin, job, port)
    own_pool.crash_and_restart()
    assert exchange(connect(local), b"again") == b"againbye"
    own_pool.admin("cancel", job)


def test_only_its_owner_and_admins_enter_a_job_and_each_entry_is_audited(pool, gpuyard):
    gpuyard.apply(TEAMS)
    owner = pool.user("owner", teams=["vision"], unix=ME)
    job = owner("shell", "--detach").stdout.strip()
    assert owner("exec", job, "--", "echo", "private").stdout == "private\n"
    gpuyard("exec", job, "--", "true")

    for name, fields, refusal in [
            ("stranger", {"teams": ["speech"]}, "no job"),
            ("other-lead", {"teams": ["speech"], "role": "lead"}, "no job"),
            ("teammate", {"teams": ["vision"]}, "only its owner or an admin"),
            ("lead", {"teams": ["vision"], "role": "lead"}, "only its owner or an admin"),
            ("auditor", {"role": "auditor"}, "only its owner or an admin")]:
        cli = pool.user(name, **fields)
        for words in (["attach", job], ["exec", job, "--", "id"], ["port-forward", job, ":80"],
                      ["notebook", job], ["ssh-proxy", f"gpuyard-{job}"]):
            ran = cli(*words, status=None)
            assert ran.returncode != 0 and refusal in ran.stderr, (name, words)
        api = type(pool.api)(pool.url, pool.api.ca,
                             gpuyard("token", "create", "--user", name).stdout.strip())
        reply = api("POST", f"jobs/{job}/streams", {"purpose": "attach"})
        assert reply.status in (403, 404) and refusal in reply.json()["error"]["message"]

    with closing(sqlite3.connect(f"file:{pool.data}/pool.db?mode=ro", uri=True)) as database:
        rows = database.execute("SELECT actor, subject FROM audit WHERE action = 'openStream' "
                                "AND subject LIKE ?", [f"% {job}.1 %"]).fetchall()
    assert rows == [("owner", f'exec {job}.1 rank 0 "echo"'),
                    ("admin", f'exec {job}.1 rank 0 "true"')]


@pytest.mark.parametrize("loss", ["token", "team", "account"])
def test_a_stream_ends_when_its_user_loses_the_right(pool, gpuyard, gate, loss):
    gpuyard.apply(TEAMS)
    fields = {"teams": ["vision"], "unix": ME}
    user = pool.user(f"loses-{loss}", **fields)
    job = user.submit(gate.wait)
    command = user.start("exec", job, "--", "sh", "-c", "echo in; exec sleep 1000")
    eventually(command.stdout)
    if loss == "token":
        user("token", "revoke", user.json("token", "list")[0]["id"])
    else:
        fields.update({"teams": ["speech"]} if loss == "team" else {"unix": "nobody"})
        gpuyard.apply(json.dumps({"kind": "User", "name": f"loses-{loss}", **fields}))
    assert command.status() == 125
    reason = {"token": "was revoked", "team": "has left", "account": "no longer"}[loss]
    assert reason in user.refusal("exec", job, "--", "id", status=125)


def fetch(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=PATIENCE_S) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, b""


def link_of(command):
    eventually(lambda: command.stdout() or command.process.poll() is not None, "the link")
    found = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/\?token=(\w{48})\n", command.stdout())
    assert found, command.stderr()
    return found.groups()


@pytest.mark.root
def test_a_real_jupyter_is_reached_by_its_link_and_its_token_shows_nowhere(pool, gpuyard):
    user = pool.user("student")  # with no Unix account, and so no home
    (gpuyard.sandbox.work / "thesis.txt").touch()
    first = user.start("notebook", "--port", 0)
    url, token = link_of(first)
    job = re.search(r"job (\d+) goes on", first.stderr())[1]
    assert fetch(f"{url}/api/contents")[0] == 403
    assert b"thesis.txt" in fetch(f"{url}/api/contents?token={token}")[1]

    first.kill()
    second = user.start("notebook", job, "--port", 0)
    url, same_token = link_of(second)
    assert (same_token, fetch(f"{url}/api/status?token={token}")[0]) == (token, 200)

    logs = user("logs", job)
    assert "is running at" in logs.stderr
    assert token not in logs.stdout + logs.stderr + user("show", job, "--json").stdout
    assert not in_any_command_line(token)
    folder = Path(user("exec", job, "--", "echo /tmp/gpuyard-notebook-$GPUYARD_NOTEBOOK-1")
                  .stdout.strip())
    assert folder.stat().st_mode & 0o777 == 0o700
    user("cancel", job)
    assert second.status() == 130
    assert not folder.exists()


def test_a_missing_jupyter_and_a_job_that_is_no_notebook_get_clear_errors(gpuyard, gate):
    bare = gpuyard.sandbox.open_folder("bin")
    (bare / "sh").symlink_to(shutil.which("sh"))
    assert "pip install jupyterlab" in gpuyard.refusal("notebook", "--env", f"PATH={bare}",
                                                       status=127)
    job = gpuyard.submit(gate.wait)
    assert "was not started by" in gpuyard.refusal("notebook", job, status=2)
    assert "only --port" in gpuyard.refusal("notebook", job, "--gpus", 1, status=2)
