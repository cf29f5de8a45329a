"""The routes that were made for the console, and are open to any program."""

import base64
import json
import os
import socket
from dataclasses import replace
from urllib.parse import quote

from harness import PATIENCE_S, ROOT, eventually


def api_of(pool, name, **fields):
    pool.admin.apply(json.dumps({"kind": "User", "name": name, **fields}))
    return replace(pool.api, token=pool.admin.json("token", "create", "--user", name)["token"])


def test_jobs_are_listed_from_the_newest_back_by_name_state_and_who_may_see_them(own_pool):
    admin, gate = own_pool.admin, own_pool.sandbox.gate()
    admin.apply("{kind: Team, name: t}")
    member = api_of(own_pool, "li", teams=["t"])
    admin.run("exit 1", "--name", "训练 100%", status=1)
    held = admin.submit(gate.wait, "--name", "Holder")
    admin.submit("true", "--array", 3, "--after", held, "--team", "t")

    def ids(query, api=own_pool.api):
        return [job["id"] for job in api.all(f"job-lines?newest=true&limit=2&{query}")]

    assert ids("all=true") == ["3_2", "3_1", "3_0", "2", "1"]
    assert ids("all=false") == ["3_2", "3_1", "3_0", "2"]
    assert ids("state=failed") == ids(f"all=true&name={quote('0%')}") == ["1"]
    assert ids("name=hOLD") == ids("array=2") == ["2"]
    assert ids("array=3") == ["3_2", "3_1", "3_0"]
    assert ids("all=true", member) == ids("team=t") == ["3_2", "3_1", "3_0"]
    assert own_pool.api("GET", "job-lines?name=x").status == 400
    admin("cancel", 3)


def test_any_line_of_a_log_is_found_by_its_number_or_its_words(pool, gpuyard, gate):
    job = gpuyard.submit(r"seq 0 299999; printf '10%%\r\033[31mDone\033[0m 完成\r\n\377\nopen'; "
                         f"{gate.wait}; echo ' end'")

    def read(query=""):
        return pool.api("GET", f"jobs/{job}/log-lines?{query}").json()

    eventually(lambda: read("count=3")["lines"] == ["Done 完成", "\\xff", "open"])
    assert read()["total"] == 300003
    for line in 0, 43210, 299998:
        assert read(f"from={line}&count=2")["lines"] == [str(line), str(line + 1)]
    assert read("find=77777&count=1")["lines"] == ["77777"]
    assert read("find=77777&from=77778")["found"] == 177777
    assert read(f"find={quote('done 完')}")["found"] == 300000
    assert (read("find=absent")["found"], read("from=400000")["lines"]) == (None, [])
    gate.open()
    eventually(lambda: read("count=1")["lines"] == ["open end"])
    assert api_of(pool, "mate")("GET", f"jobs/{job}/log-lines").status == 403


def test_one_output_file_is_downloaded_and_never_shown_as_a_page(pool, gpuyard):
    job = gpuyard.submit("mkdir -p out/a; echo '<script>' > out/a/结果.html; : > out/empty; "
                         "ln -s empty out/link; seq 500000 > out/z",
                         "--outputs", "out/", "--upload", "always")
    gpuyard("wait", job)
    eventually(lambda: pool.api("GET", f"jobs/{job}/files").status == 200)
    sizes = {file["path"]: file["size"] for file in pool.api.all(f"jobs/{job}/files?limit=2")}
    assert sizes == {"out/a/结果.html": 9, "out/empty": 0, "out/z": 3388895}

    def fetch(path, api=pool.api):
        return api("GET", f"jobs/{job}/files/{quote(path, safe='')}")

    page = fetch("out/a/结果.html")
    assert (page.body, page.headers["Content-Type"]) == (b"<script>\n", "application/octet-stream")
    assert page.headers["Content-Disposition"].startswith("attachment")
    assert fetch("out/z").body.split() == [b"%d" % n for n in range(1, 500001)]
    assert (fetch("out/empty").body, fetch("out/link").status) == (b"", 404)
    assert fetch("out/z", api_of(pool, "mate")).status == 403


def test_the_overview_names_teams_but_no_users_or_jobs(pool, gpuyard, gate):
    job = gpuyard.submit(gate.wait, "--gpus", "T4:0.5", "--name", "secret-project")
    gpuyard.job_when(job, "running")
    gpuyard.apply("{kind: Team, name: other}")
    stranger = api_of(pool, "stranger", teams=["other"])
    reply = eventually(lambda: (seen := stranger("GET", "overview")).json()["jobs"] and seen)
    assert b"secret-project" not in reply.body and b"admin" not in reply.body
    [mixed] = [node for node in reply.json()["nodes"] if node["name"] == "mixed"]
    assert mixed["cards"][2]["holders"] == [{"job": job, "team": "default", "share": 0.5}]
    assert stranger("GET", "teams/default/members").status == 403
    assert stranger("GET", "teams/other/members").json() == [{"name": "stranger", "role": "member"}]


def test_the_planner_answers_as_the_command_does(pool):
    file = ROOT / "examples/plans/two-a100-two-4090.yaml"
    reply = pool.api("POST", "plan", {"name": str(file), "text": file.read_text()})
    assert reply.json() == pool.admin.json("plan", file)
    assert pool.api("POST", "plan", {"text": "gpus: [A10O]"}).status == 400


def test_a_terminal_is_only_for_the_owner_and_eight_at_a_time(pool, gpuyard, gate, sandbox):
    job = gpuyard.submit(gate.wait)
    gpuyard.job_when(job, "running")

    def dial(api):
        plain = socket.create_connection(api.address(), PATIENCE_S)
        line = sandbox.enter_context(api.tls().wrap_socket(plain, server_hostname="127.0.0.1"))
        line.sendall(f"GET /api/v1/jobs/{job}/terminal HTTP/1.1\r\nHost: pool\r\n"
                     f"Authorization: Bearer {api.token}\r\nConnection: upgrade\r\n"
                     "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
                     f"{base64.b64encode(os.urandom(16)).decode()}\r\n\r\n".encode())
        return int(line.recv(12).split()[1]), line

    assert dial(api_of(pool, "boss", role="lead"))[0] == 403
    lines = [dial(pool.api) for _ in range(9)]
    assert [status for status, _ in lines] == [101] * 8 + [409]
    lines[0][1].close()
    eventually(lambda: dial(pool.api)[0] == 101, "its place to be free")
