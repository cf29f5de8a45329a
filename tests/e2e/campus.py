"""A busy pool of simulated cards, with something to show on every page of the console."""

import json

from harness import Pool, eventually
from serving import StandIn
from test_health import made_up_cards

PASSWORD = "correct horse battery"

SETTINGS = """\
{kind: Cluster, name: campus, prices: {A100: 8.00, RTX4090: 1.80, T4: 0.90, 910B: 6.00}}
---
{kind: Cluster, name: colo, supply: idc, prices: {H100: 16.00, MI300X: 12.00},
 periods: [{from: "23:00", to: "07:00", factor: 0.5}]}
---
{kind: Team, name: vision, quota: {A100: 16, RTX4090: 8}}
---
{kind: Team, name: language, quota: {A100: 16, H100: 16}}
---
{kind: Team, name: robotics, quota: {RTX4090: 8, 910B: 8}}
---
{kind: Team, name: 课程实验, quota: {T4: 8}}
---
{kind: User, name: li, teams: [vision], email: li@example.edu}
---
{kind: User, name: wang, teams: [vision], role: lead}
---
{kind: User, name: audit, teams: [], role: auditor}
---
{kind: Node, name: a100, count: 4, cluster: campus, gpus: "A100-80G:8"}
---
{kind: Node, name: rtx, count: 2, cluster: campus, gpus: "RTX4090-24G:8"}
---
{kind: Node, name: atlas, cluster: campus, gpus: "910B-64G:8"}
---
{kind: Node, name: teach, count: 2, cluster: campus, gpus: "T4:4"}
---
{kind: Node, name: hopper, count: 3, cluster: colo, gpus: "H100:8"}
---
{kind: Node, name: instinct, cluster: colo, gpus: "MI300X:8"}
"""

RUNNING = [("pretrain-7b", "language", "H100:8"), ("pretrain-1b", "language", "H100:8"),
           ("sft-qwen", "language", "A100:8"), ("reward-model", "language", "A100:4"),
           ("vit-large", "vision", "A100:8"), ("segmentation", "vision", "A100:4"),
           ("depth", "vision", "A100:2"), ("diffusion", "vision", "RTX4090:4"),
           ("grasping", "robotics", "RTX4090:6"), ("sim2real", "robotics", "RTX4090:2"),
           ("walking", "robotics", "910B:4"), ("video", "vision", "H100:2"),
           ("实验三", "课程实验", "T4:0.5"), ("实验四", "课程实验", "T4:2"),
           ("实验五", "课程实验", "T4:0.25")]
WAITING = [("ablation", "language", "A100:8"), ("vit-huge", "vision", "H100:8")]


def give_password(cli):
    cli("password", input=PASSWORD)
    return cli


def sign_in_as(pool, name):
    cli = pool.sandbox.cli()
    cli("login", pool.url, input=pool.admin("token", "create", "--user", name).stdout)
    return give_password(cli)


def campus(sandbox):
    """The pool, and the pages that are about one thing in it: for any role, and for its admin."""
    pool = Pool(sandbox, "up", "--simulate", sandbox.file(SETTINGS))
    admin, gate = give_password(pool.admin), sandbox.gate()
    li, wang = sign_in_as(pool, "li"), sign_in_as(pool, "wang")
    sign_in_as(pool, "audit")
    admin.apply("{kind: User, name: admin, role: admin, unix: root, teams: [default, vision]}")

    cards = made_up_cards(4)
    for i, card in enumerate(cards):
        card.update(utilization_percent=92 - 27 * i, used_mib=14000 - 3000 * i,
                    temperature_c=71 - 9 * i, power_w=280 - 60 * i, simulated=True)
    cards[3]["health"] = "failed"
    probe = sandbox.file(f"#!/bin/sh\necho '{json.dumps(cards)}'\n", "acme-smi")
    probe.chmod(0o755)
    pool.agent("bench", "--probe", probe)

    # A sleep costs less than so many gates would.
    def submit(cli, name, team, gpus, script="sleep 3600", *flags):
        return cli.submit(script, "--name", name, "--team", team, "--gpus", gpus, "--time", "6h",
                          "--cpus", 0.1, "--memory", "256M", *flags)

    ended = submit(admin, "baseline", "vision", "A100", "sleep 2; seq 9999 > loss.csv",
                   "--outputs", "loss.csv", "--upload", "always")
    admin("wait", ended, submit(li, "first-try", "vision", "T4", "exit 3"), status=None)
    steps = "for i in $(seq 400); do echo \"step $i loss 0.$((9000 - 17 * i)) lr 3e-4\"; done"
    running = submit(admin, "finetune", "vision", "acme:2", f"{steps}; {gate.wait}")
    waiting = [submit(admin, *job) for job in RUNNING + WAITING][-1]
    array = submit(admin, "sweep", "vision", "0", "true", "--array", 3)
    wang("quota", "request", "H100:4", "--until", "14d", "--note", "CVPR deadline")
    model = StandIn(pool, "qwen", team="vision", gpus="RTX4090", shared_with=["*"])
    model.ask()
    admin("key", "create", "--team", "vision", "--note", "course assistant")
    handbook = sandbox.work / "handbook.md"
    handbook.write_text("# Rooms\nThe cluster is in B204.")
    admin("knowledge", "add", "vision/handbook", handbook)
    admin.apply("{kind: Receiver, name: logs, type: syslog, url: 'unix://%s'}"
                % sandbox.path("log"))
    eventually(lambda: pool.api("GET", "alerts").json(), "the failed card's alert")
    return pool, ["teams/vision", "nodes/bench", "services/qwen", f"jobs/{waiting}",
                  f"jobs/{running}", f"jobs/{running}/charts", f"jobs/{array}"], [
                      f"jobs/{running}/log", f"jobs/{running}/terminal", f"jobs/{ended}/outputs",
                      "knowledge/vision/handbook"]
