"""Secrets go in, and come out only in their team's jobs."""

import json
import sqlite3
from contextlib import closing

import pytest

VALUE = "hf_令牌 with 'quotes'\nand a line"


def secret(value=VALUE, name="hf-token", **fields):
    return json.dumps({"kind": "Secret", "name": name, "env": {"HF_TOKEN": value}, **fields})


@pytest.fixture(scope="module")
def teams(pool):
    pool.admin.apply("kind: Team\nname: vision\n---\nkind: Team\nname: speech")
    account = pool.admin.json("get", "User", pool.admin.json("get", "User")[0]["name"])["unix"]
    li, wang = (pool.user(name, teams=[team], unix=account)
                for name, team in (("li", "vision"), ("wang", "speech")))
    li.apply(secret())
    return li, wang


def value_seen(cli, name="hf-token"):
    return cli.run('printf %s "$HF_TOKEN"', "--secrets", name).stdout


def test_only_a_job_that_names_its_teams_secret_gets_it(teams):
    li, wang = teams
    assert value_seen(li) == VALUE
    assert li.run('printf %s "$HF_TOKEN"').stdout == ""
    for name in ("hf-token", "vision/hf-token"):
        refusal = wang.refusal("submit", "--secrets", name, "--", "true", status=2)
        assert "team speech has no secret" in refusal
    assert 'did you mean "hf-token"' in li.refusal("submit", "--secrets", "hf-tokn", "--", "true",
                                                   status=2)


def test_each_team_has_its_own_names_and_cannot_touch_anothers(pool, teams):
    li, wang = teams
    li.apply(secret("li's", "same"))
    wang.apply(secret("wang's", "same"))
    assert (value_seen(li, "same"), value_seen(wang, "same")) == ("li's", "wang's")
    assert "not in team vision" in wang.refusal("apply", "-f", "-",
                                                input=secret("x", "same", team="vision"))
    assert "no secret" in wang.refusal("delete", "Secret", "vision/same")
    assert [one["team"] for one in wang.json("get", "Secret")] == ["speech"]
    assert "speech/same, vision/same" in pool.admin.refusal("get", "Secret", "same", status=2)
    wang("delete", "Secret", "same")
    assert value_seen(li, "same") == "li's"


def test_no_reply_record_audit_row_or_log_has_a_value(pool, teams):
    li, _ = teams
    said = [li.apply(secret("swordfish", "new"), "--dry-run"), li.apply(secret("swordfish", "new"))]
    job = li.submit("true", "--secrets", "new")
    li("wait", job)
    for words in (("show", job), ("ps", "--all"), ("get", "Secret"), ("get", "Secret", "new")):
        said += [cli(*words, *form).stdout for cli in (li, pool.admin) for form in ((), ["--json"])]
    said += [li("delete", "Secret", "new", "--json").stdout, pool.server.stderr()]
    with closing(sqlite3.connect(f"file:{pool.data}/pool.db?mode=ro", uri=True)) as database:
        said += database.iterdump()
    assert "HF_TOKEN" in "".join(said)
    assert "swordfish" not in "".join(said) and b"swordfish".hex() not in "".join(said).lower()


def test_applying_does_not_tell_whether_a_guess_is_right(teams):
    li, _ = teams
    assert li.apply(secret(), "--dry-run") == li.apply(secret("wrong"), "--dry-run")


def test_what_get_prints_cannot_overwrite_the_values(teams):
    li, _ = teams
    shown = li("get", "Secret", "hf-token").stdout
    assert "in place of a value" in li.refusal("apply", "-f", "-", input=shown, status=2)
    assert value_seen(li) == VALUE


def test_a_waiting_job_keeps_its_secret_from_deletion_and_gets_its_latest_value(pool, teams, gate):
    li, _ = teams
    li.apply(secret("old", "turned"))
    first = li.submit(gate.wait)
    job = li.submit('printf %s "$HF_TOKEN"', "--secrets", "turned", "--after", first)
    assert f"job {job} has not finished" in li.refusal("delete", "Secret", "turned")
    li.apply(secret("new", "turned"))
    pool.crash_and_restart()
    gate.open()
    li("wait", job)
    assert li("logs", job).stdout == "new"


def test_a_job_that_submits_another_does_not_hand_its_secrets_on(teams):
    li, _ = teams
    inner = f"{li.program} run -- sh -c 'echo $KEPT,$HF_TOKEN'"
    assert li.run(inner, "--secrets", "hf-token", "--env", "KEPT=1").stdout == "1,\n"


def test_mistakes_are_refused_without_the_value(teams):
    li, _ = teams
    said = li.refusal("apply", "-f", "-", input="{kind: Secret, name: s, env: swordfish}", status=2)
    assert "variables and their values" in said and "swordfish" not in said
    assert "env sets too" in li.refusal("submit", "--secrets", "hf-token", "--env", "HF_TOKEN=x",
                                        "--", "true", status=2)


def test_a_teammate_may_change_the_values_of_a_waiting_jobs_secret_but_add_no_variable(pool, teams):
    li, _ = teams
    li.apply(secret(name="shared"))
    job = li.submit("true", "--secrets", "shared", "--after", li.submit(pool.sandbox.gate().wait))
    other = pool.user("zhao", teams=["vision"])
    wider = json.dumps({"kind": "Secret", "name": "shared", "env": {"HF_TOKEN": "x", "PATH": "/"}})
    assert f"job {job} of li" in other.refusal("apply", "-f", "-", input=wider)
    assert "changed" in other.apply(secret("rotated", "shared"))
    assert "changed" in li.apply(wider)
    li("cancel", *[one["id"] for one in li.json("ps")])
