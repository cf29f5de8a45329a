"""Signing in, roles and tokens."""

import stat
import time
from pathlib import Path

import pytest

from harness import Pool, Sandbox, eventually


@pytest.fixture(scope="module")
def pool():
    with Sandbox() as sandbox:
        made = Pool.simulated(sandbox, "--allow-any-user")
        made.admin.apply("{kind: Team, name: vision}\n---\n{kind: Team, name: speech}")
        yield made


def test_login_needs_only_the_address_and_a_token(pool, gpuyard):
    cli = pool.sandbox.cli()
    assert "gpuyard login" in cli.refusal("ps")
    gpuyard.apply("{kind: User, name: new, teams: [vision]}")
    token = gpuyard("token", "create", "--user", "new").stdout.strip()
    assert "as new (member)" in cli("login", pool.url, "--token", token).stdout
    assert cli.run("echo mine").stdout == "mine\n"
    assert [(job["user"], job["team"]) for job in cli.json("ps", "--all", "--user", "new")] == [
        ("new", "vision")]
    stored = Path(cli.env["HOME"], ".config/gpuyard/client.yaml")
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert cli.with_env(GPUYARD_CONFIG=pool.data / "client.yaml").json("status")["user"] == "admin"


def test_a_login_that_fails_leaves_the_last_one_working(pool, sandbox):
    cli, other = pool.user("loyal"), Pool(sandbox, "server")
    cli.refusal("login", pool.url, "--token", other.api.token)
    cli.refusal("login", other.url, "--token", other.api.token[:-4] + "0000")
    assert cli.json("status")["user"] == "loyal"


def test_with_no_settings_the_cli_finds_the_pool_in_the_default_folder(sandbox):
    cli = sandbox.cli()
    cli.start("up", "--listen", "127.0.0.1:0")
    eventually(lambda: cli("status", status=None).returncode == 0)
    assert cli.run("echo found", "--memory", "64M").stdout == "found\n"


def test_a_missing_client_file_is_written_again(sandbox):
    pool = Pool(sandbox, "server")
    (pool.data / "client.yaml").unlink()
    pool.crash_and_restart()
    assert pool.admin.json("status")["role"] == "admin"


@pytest.mark.parametrize("role", ["member", "lead", "auditor"])
def test_only_an_admin_manages_the_pool(pool, role):
    cli = pool.user(f"some-{role}", role=role, teams=["vision"])
    promotion = pool.sandbox.file(f"{{kind: User, name: some-{role}, role: admin}}")
    for words in (["apply", "-f", promotion], ["delete", "team", "speech"], ["token", "join"],
                  ["token", "create", "--user", "admin"], ["node", "drain", "big"],
                  ["node", "resume", "big"], ["node", "remove", "big"],
                  ["quota", "adopt", "vision=big"]):
        assert "only an admin" in cli.refusal(*words)
    assert cli.json("status")["role"] == role
    assert cli.node("big")["state"] == "online"


def test_a_job_is_seen_by_its_team_and_handled_by_its_owner_and_lead(pool, gate):
    owner, mate = (pool.user(name, teams=["vision"]) for name in ("owner", "mate"))
    lead = pool.user("lead", teams=["vision"], role="lead")
    outsider = pool.user("outsider", teams=["speech"], role="lead")
    auditor = pool.user("auditor", role="auditor")
    job = owner.submit(gate.wait, "--gpus", "A100", "--name", "secret-plan")
    eventually(lambda: owner.json("usage"))

    for command in ("show", "why", "logs", "cancel"):
        assert "no job" in outsider.refusal(command, job)
    assert outsider.json("ps", "--all") == outsider.json("usage") == []
    assert "secret-plan" not in outsider("gpus", "--json").stdout
    assert "not in team vision" in outsider.refusal("submit", "--team", "vision", "--", "true")
    for onlooker in (mate, auditor):
        assert onlooker.job(job)["user"] == "owner"
        for command in ("logs", "cancel"):
            assert "only its owner" in onlooker.refusal(command, job)
    assert "auditor" in auditor.refusal("submit", "--", "true")
    lead("cancel", job)
    assert "cancelled by lead" in owner.refusal("wait", job, status=130)


def test_a_user_in_several_teams_is_asked_for_one(pool):
    cli = pool.user("both", teams=["vision", "speech"])
    assert "choose one of" in cli.refusal("submit", "--", "true", status=2)
    cli.run("true", "--team", "speech")


def test_a_revoked_token_stops_working_at_once(pool, gpuyard):
    cli, other = pool.user("leaver"), pool.user("bystander")
    (token,) = cli.json("token", "list")
    other.refusal("token", "revoke", token["id"])
    cli("status")
    gpuyard("token", "revoke", token["id"])
    assert "was revoked" in cli.refusal("ps")
    assert token["id"] not in gpuyard("token", "list").stdout
    assert token["id"] in gpuyard("token", "list", "--all").stdout


def test_a_token_expires_and_cannot_make_one_that_outlasts_it(pool, gpuyard):
    cli = pool.user("visitor")
    day = cli.json("token", "create", "--expires", "1d")
    cli("login", pool.url, "--token", day["token"])
    assert cli.json("token", "create")["expires_at"] == day["expires_at"]
    brief = cli.json("token", "create", "--expires", "1s")
    eventually(lambda: time.time() > brief["expires_at"])
    assert "has expired" in cli.refusal("login", pool.url, "--token", brief["token"])


def test_a_new_user_does_not_inherit_the_tokens_of_a_deleted_namesake(pool, gpuyard):
    old = pool.user("wang")
    gpuyard("delete", "user", "wang")
    pool.user("wang")("status")
    old.refusal("status")


def test_tokens_are_stored_only_hashed(pool, gpuyard):
    tokens = [pool.api.token, gpuyard.json("token", "create")["token"],
              gpuyard.join_token("--note", "a-note-to-find")["token"]]
    stored = b"".join(path.read_bytes() for path in pool.data.rglob("*")
                      if path.is_file() and path.name != "client.yaml")
    assert b"a-note-to-find" in stored
    shown = gpuyard("token", "list", "--all", "--json").stdout + pool.server.stderr()
    for secret in (token.rpartition("_")[2] for token in tokens):
        assert secret.encode() not in stored and bytes.fromhex(secret) not in stored
        assert secret not in shown


def test_revoking_a_token_ends_the_streams_that_it_opened(pool, gpuyard, gate):
    cli = pool.user("streamer", teams=["vision"])
    run = cli.start("run", "--", f"echo before; {gate.wait}; echo after")
    eventually(run.stdout)
    (token,) = cli.json("token", "list")
    gpuyard("token", "revoke", token["id"])
    gate.open()
    assert (run.status(), run.stdout()) == (125, "before\n")
    assert "revoked" in run.stderr()


def test_a_job_is_hidden_from_a_later_namesake_even_through_after(pool, gpuyard):
    job = pool.user("ghost", teams=["vision"]).submit("true")
    gpuyard("wait", job)
    gpuyard("delete", "User", "ghost")
    namesake = pool.user("ghost", teams=["speech"])
    assert job not in [seen["id"] for seen in namesake.json("ps", "--all")]
    assert f"no job {job}" in namesake.refusal("submit", "--after", job, "--", "true", status=2)


def test_usage_until_now_is_what_a_reading_of_the_whole_ledger_gives(own_pool):
    own_pool.admin.apply("{kind: Team, name: a, clusters: [campus]}")
    li = own_pool.user("li", teams=["a"])
    for runner, model in (own_pool.admin, "A100"), (li, "A100"), (li, "T4"), (li, "A100"):
        runner.run("sleep 1.1", "--gpus", model)
        for asker, flags in ((own_pool.admin, ["--by", "cluster"]), (li, []),
                             (own_pool.admin, ["--team", "a", "--by", "user"])):
            assert asker.json("usage", *flags) == asker.json("usage", *flags, "--to", "2200-01-01")
    assert {row["user"] for row in li.json("usage")} == {"li"}
    assert len(own_pool.admin.json("usage")) == 3
