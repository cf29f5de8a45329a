"""The console in real Chromium. The walks themselves are Playwright's, in web/tests.

With GPUYARD_SCREENSHOTS naming a folder, a picture of every page is left there.
"""

import json
import os
import shutil
import subprocess

import pytest

from campus import PASSWORD, campus, give_password
from harness import PATIENCE_S, PROGRAM, ROOT, Pool
from serving import LLAMA, remove_services, tiny_model

pytestmark = pytest.mark.root

TEAM = "视觉组"
FORMULA_TEAM = "=1+1 语音"


def walk(pool, spec, language, **given):
    chromium = os.environ.get("GPUYARD_CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("there is no chromium; scripts/test --all installs it")
    given |= {"url": pool.url, "language": language, "password": PASSWORD, "chromium": chromium,
              "program": str(PROGRAM), "patience_s": PATIENCE_S,
              "scratch": str(pool.sandbox.open_folder("browser"))}
    env = {**os.environ, "GPUYARD_CONSOLE_TEST": json.dumps(given), "FORCE_COLOR": "0"}
    ran = subprocess.run(["node_modules/.bin/playwright", "test", f"{spec}.spec.ts"],
                         cwd=ROOT / "web", env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def end_all_work(pool):
    for job in pool.admin.json("ps"):
        pool.admin("cancel", job["id"])
    remove_services(pool.admin)


@pytest.fixture
def lab(own_pool):
    own_pool.admin.apply(f"{{kind: Team, name: {TEAM}, clusters: [campus]}}")
    own_pool.student = give_password(own_pool.user("小李", teams=[TEAM]))
    # As root, who alone can read where llama.cpp is installed.
    own_pool.lead = give_password(own_pool.user("wang", teams=[TEAM], role="lead", unix="root"))
    yield own_pool
    end_all_work(own_pool)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_student(lab, language):
    gate = lab.sandbox.gate()
    lab.admin.job_when(lab.admin.submit(gate.wait, "--gpus", "A100:4"), "running")
    walk(lab, "student", language, student="小李", student_env=lab.student.env, gate=str(gate.path))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_lead(lab, language):
    model = tiny_model(lab.sandbox)
    lab.admin.apply(json.dumps({"kind": "Environment", "name": "llama", "variants": {
        "cuda": {"setup": f"export PATH={LLAMA}/bin:$PATH"}}}))
    walk(lab, "lead", language, lead="wang", student="小李", team=TEAM, model=str(model))
    assert [grant["state"] for grant in lab.api.all("grants")] == ["requested"]
    [row] = [row for row in lab.admin.json("usage") if row["model"] == "tiny"]
    assert (row["user"], row["requests"]) == ("wang", 1)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_admin(lab, language):
    lab.lead("quota", "request", "T4:1")
    lab.admin.apply(json.dumps({"kind": "Team", "name": FORMULA_TEAM, "clusters": ["campus"]}))
    lab.admin.run("sleep 1.1", "--gpus", "A100", "--team", FORMULA_TEAM)
    link = give_password(lab.admin)("console").stdout.strip()
    walk(lab, "admin", language, admin_link=link, student="小李", team=TEAM,
         formula_team=FORMULA_TEAM, admin_env=lab.admin.env)
    assert lab.admin.node("新节点")["drain"]["note"] == "换风扇"


def visit(user, role, width, colours, more=()):
    return {"user": user, "role": role, "width": width, "colours": colours, "more": list(more)}


def look_at(pool, state, language, *visits):
    walk(pool, "pages", language, visits=visits, state=state,
         screenshots=os.environ.get("GPUYARD_SCREENSHOTS"))


@pytest.fixture(scope="module")
def busy(module_sandbox):
    pool, shared, admins = campus(module_sandbox)
    yield pool, shared, shared + admins
    end_all_work(pool)


LOOKS = [("en", 1360, "light"), ("zh", 390, "dark"),
         pytest.param("zh", 1360, "dark", marks=pytest.mark.long),
         pytest.param("en", 390, "light", marks=pytest.mark.long)]


@pytest.mark.parametrize("language, width, colours", LOOKS)
def test_every_page_of_a_busy_pool(busy, language, width, colours):
    pool, _, further = busy
    look_at(pool, "full", language, visit("admin", "admin", width, colours, further))


def test_no_page_asks_for_what_its_role_may_not_see(busy):
    pool, further, _ = busy
    look_at(pool, "full", "en", visit("li", "member", 1360, "dark", further),
            visit("audit", "auditor", 900, "light", further))


@pytest.mark.parametrize("language, width, colours", [LOOKS[0], pytest.param(
    *LOOKS[1], marks=pytest.mark.long)])
def test_every_page_of_an_empty_pool(sandbox, language, width, colours):
    pool = Pool(sandbox, "server")
    give_password(pool.admin)
    look_at(pool, "empty", language, visit("admin", "admin", width, colours))
