"""What a job's owner is told: in the inbox, by mail and in the team's chat."""

import json
import os
import pwd
import sqlite3
from contextlib import closing

import pytest

from harness import eventually
from receivers import Hooks, MailServer, add_receiver, state_of

SMALL = ["--cpus", 0.1, "--memory", "64M"]
MARKUP = '@all <at user_id="all"></at> <!channel> & 训练'


def member(pool, name, **fields):
    return pool.user(name, unix=pwd.getpwuid(os.getuid()).pw_name, **fields)


def inbox(cli):
    return [(notice["kind"], notice["job"]) for notice in reversed(cli.json("notices"))]


def count(pool, table):
    with closing(sqlite3.connect(f"file:{pool.data}/pool.db?mode=ro", uri=True)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_an_owner_hears_of_start_eviction_and_end_and_nobody_else_does(pool, gpuyard, gate):
    gpuyard.apply("{kind: Team, name: owners, quota: {A100: 4}, clusters: [campus]}")
    li, wu = member(pool, "li"), member(pool, "wu", teams=["owners"])
    job = li.submit(gate.wait, "--gpus", "A100:4", "--name", "train")
    li.job_when(job, "running")
    wu.run("exit 3", "--gpus", "A100", status=3)
    eventually(lambda: len(inbox(li)) == 3, "the second start")
    gate.open()
    li("wait", job)
    assert inbox(li) == [(kind, job) for kind in ("started", "evicted", "started", "ended")]
    ended, again, evicted, started = li.json("notices")
    assert started["summary"] == f"Job train ({job}) has started on big"
    assert "was evicted from big, and will run again" in evicted["summary"]
    assert "has failed: it exited with status 3" in wu.json("notices")[0]["summary"]
    assert job not in [notice["job"] for notice in wu.json("notices") + gpuyard.json("notices")]

    li("preferences", "--language", "zh")
    assert f"作业 train（{job}）已成功完成" in li("notices", "--mark-read").stdout
    assert "has succeeded" in li("notices", "--language", "en").stdout
    assert all(notice["read"] for notice in li.json("notices"))
    assert not any(notice["read"] for notice in wu.json("notices"))
    assert "started" in li.refusal("preferences", "--notices", "startd", status=2)

    before = count(pool, "notices")
    gpuyard("delete", "User", "li")
    assert (count(pool, "notices"), count(pool, "inboxes")) == (before - 4, 0)
    namesake = member(pool, "li")
    assert namesake.json("notices") == [] and namesake.json("preferences")["language"] is None


def test_an_array_is_summed_up(pool, gpuyard):
    zhou = member(pool, "zhou")
    array = zhou.submit('[ "$GPUYARD_ARRAY_INDEX" != 3 ]', "--array", 12, "--name", "a", *SMALL)
    zhou("wait", array, status=1)
    assert inbox(zhou)[:-1] in ([("started", array)], [])  # all may end as soon as they start
    assert zhou.json("notices")[0]["summary"] == f"Array a ({array}) has ended: 11 of 12 succeeded"


def test_a_burst_is_one_message_that_fits_and_its_markup_stays_text(own_pool, sandbox):
    gpuyard, hooks = own_pool.admin, Hooks(sandbox)
    gpuyard.apply("{kind: Team, name: other}")
    hooks.add_chats(gpuyard, hears="notices", teams="default", language="zh")
    add_receiver(gpuyard, "other", "webhook", f"{hooks.url}/plain/other", hears="notices",
                 teams="other")
    gpuyard("preferences", "--notices", "ended")
    first = gpuyard.submit(sandbox.gate().wait)
    job = json.dumps({"kind": "Job", "name": MARKUP, "command": "true", "after": [first]})
    gpuyard.apply("\n---\n".join([job] * 249))
    gpuyard("cancel", first)  # and with it, in one commit, all that wait for it
    for medium in ("dingtalk", "wecom", "feishu", "slack"):
        (message,) = eventually(lambda: hooks[medium], medium)
        assert message.startswith("[gpuyard] 250 条作业通知") and "\n... (+" in message
        assert "训练" in message and not {"@", "<", ">"} & set(message)
    assert "&lt;!channel&gt; &amp; 训练" in hooks["slack"][0]
    assert hooks["other"] == []
    assert count(own_pool, "notices") == len(gpuyard.json("notices")) == 200
    assert gpuyard.json("notices")[0]["name"] == MARKUP


def test_a_notice_outlasts_crashes_and_a_receiver_that_is_down(own_pool, sandbox):
    gpuyard, hooks, gate = own_pool.admin, Hooks(sandbox), sandbox.gate()
    hooks.broken = True
    add_receiver(gpuyard, "hook", "webhook", f"{hooks.url}/plain/hook", hears="notices")
    job = gpuyard.submit(gate.wait)
    eventually(lambda: state_of(gpuyard, "hook")["last_error"], "the first try")
    assert state_of(gpuyard, "hook")["last_error"] == "it answered 503: down for repairs"
    gate.open()
    gpuyard("wait", job)
    own_pool.server.kill()
    hooks.broken = False
    own_pool.start()

    def sent():
        return sorted(notice["kind"] for message in hooks["hook"] for notice in message["notices"])

    eventually(lambda: "ended" in sent() and not state_of(gpuyard, "hook")["waiting"])
    assert sent() == ["ended", "started"]
    assert inbox(gpuyard) == [("started", job), ("ended", job)]


@pytest.mark.root
def test_each_owner_is_mailed_as_they_prefer_and_a_wrong_address_holds_up_nobody(pool, gpuyard,
                                                                                 sandbox):
    server = MailServer(sandbox)
    users = {name: member(pool, name, email=f"{name}@example.edu")
             for name in ("gone", "quiet", "sun")}
    users["quiet"]("preferences", "--notices", "none")
    users["sun"]("preferences", "--notices", "ended", "--language", "zh")
    assert users["sun"].json("preferences") == {"language": "zh", "notices": ["ended"],
                                                "email": "sun@example.edu"}
    server.add_to(gpuyard, hears="notices")
    for user in users.values():
        user.run("true", "--name", "微调", *SMALL)
    eventually(lambda: server.mails and not state_of(gpuyard, "mail")["waiting"], "the mail")
    (mail,) = server.mails
    assert mail.recipients == ["sun@example.edu"]
    assert mail["Subject"] == "[gpuyard] " + users["sun"].json("notices")[0]["summary"]
    state = state_of(gpuyard, "mail")
    assert state["dropped"] > 0 and state["failures"] == 0
    gpuyard("delete", "Receiver", "mail")


def test_notices_that_wait_do_not_reach_a_receiver_that_has_since_been_narrowed(own_pool, sandbox):
    gpuyard, hooks = own_pool.admin, Hooks(sandbox)
    gpuyard.apply("{kind: Team, name: vision, clusters: [campus]}")
    add_receiver(gpuyard, "hook", "webhook", f"{hooks.url}/missing/x", hears="notices")
    for team in "default", "vision":
        gpuyard.run("true", "--team", team)
    eventually(lambda: state_of(gpuyard, "hook")["last_error"], "the first try")
    add_receiver(gpuyard, "hook", "webhook", f"{hooks.url}/plain/hook", hears="notices",
                 teams="vision")
    eventually(lambda: hooks["hook"] and not state_of(gpuyard, "hook")["waiting"], "the rest")
    assert {notice["team"] for one in hooks["hook"] for notice in one["notices"]} == {"vision"}
