"""Jobs run exactly once, and are billed exactly once, whatever is killed."""

import random
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import ROUND_HALF_UP, Decimal

import pytest

from harness import Agent, Pool, eventually, is_running, outcomes

JOBS = 500
KILLS = 50
BACKLOG = 20  # of jobs that have been submitted and have not begun
PRICES = {"A100-80G": Decimal("8.123457"), "H100": Decimal("16.01"), "T4": Decimal("0.7")}


def simulated_agents(pool):
    prices = ", ".join(f"{model}: {price}" for model, price in PRICES.items())
    pool.admin.apply(f"kind: Cluster\nname: default\nprices: {{{prices}}}\n")
    agents = []
    for model in PRICES:
        description = pool.sandbox.file(f"kind: Node\nname: {model}\ngpus: {model}:8\n")
        agents.append(pool.agent(model, "--simulate", description))
    return agents


def await_runs(lines, count):
    eventually(lambda: lines.read_text().count("\n") >= count, f"{count} jobs to have run")


def submit(pool, lines, number, seed):
    """The job's id, or None if the server never acknowledged it."""
    chance = random.Random(f"{seed} {number}")
    flags = ["--name", f"n{number}", "--gpus", chance.choice([1, 1, 2])]
    pause = chance.choice([0, 0, 0, 0.1, 0.3, 1.2])
    script = f"echo {number} >> {lines}; echo before; sleep {pause}; echo after"

    def sent():
        ran = pool.admin("submit", *flags, "--", "sh", "-c", script, status=None)
        assert ran.returncode in (0, 1), ran.stderr
        never_left = ran.returncode != 0 and "may or may not" not in ran.stderr
        return None if never_left else ran

    await_runs(lines, number - BACKLOG)
    return eventually(sent).stdout.strip() or None


def kill_at_random(pool, agents, lines, chance):
    """Paced by the jobs, so that on any machine the kills meet submissions, starts and ends."""
    for due in sorted(chance.sample(range(JOBS - 10), KILLS)):
        await_runs(lines, due)
        time.sleep(chance.uniform(0, 0.03))
        victim = chance.choice([pool, pool, *agents])
        if isinstance(victim, Agent):
            victim.process.kill()
            victim.start()
        else:
            pool.server.kill()
            pool.launch()


def charge(model, seconds):
    return (PRICES[model] * seconds / 3600).quantize(Decimal("0.000001"), ROUND_HALF_UP)


def holdings(jobs):
    for job in jobs:
        for attempt in job["attempts"]:
            for card in attempt["placement"][0]["devices"] if attempt["began"] else []:
                yield job, attempt, card


def check_no_card_was_held_twice(jobs):
    spans = defaultdict(list)
    for _, attempt, card in holdings(jobs):
        spans[card["uuid"]].append((attempt["start"], attempt["end"]))
    for held in map(sorted, spans.values()):
        assert all(earlier[1] <= later[0] for earlier, later in zip(held, held[1:]))


def check_money(pool, jobs):
    entries, costs, usage = [], Counter(), defaultdict(lambda: [0, 0])
    for job, attempt, card in holdings(jobs):
        if seconds := attempt["end"] - attempt["start"]:
            amount = charge(card["model"], seconds)
            entries.append((f"{job['id']}.{attempt['number']}", card["uuid"], attempt["start"],
                            attempt["end"], amount))
            costs[job["id"]] += amount
            usage[card["model"]][0] += seconds
            usage[card["model"]][1] += amount
    assert len(entries) > JOBS / 10

    assert sorted(entries) == sorted(
        (entry["attempt"], entry["card"]["uuid"], entry["from"], entry["to"],
         Decimal(entry["amount"])) for entry in pool.api.all("ledger?limit=100"))
    assert all(Decimal(job["cost"]) == costs[job["id"]] for job in jobs)
    assert usage == {row["model"]: [row["card_seconds"], Decimal(row["cost"])]
                     for row in pool.admin.json("usage")}


@pytest.mark.parametrize("seed", [
    1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 8))])
def test_500_jobs_run_and_are_billed_exactly_once_through_50_kills(sandbox, seed):
    pool = Pool(sandbox, "server")
    agents = simulated_agents(pool)
    lines = sandbox.file("", "lines")
    submitters = ThreadPoolExecutor(4)
    sandbox.callback(submitters.shutdown, cancel_futures=True)
    answers = submitters.map(lambda number: submit(pool, lines, number, seed), range(JOBS))
    kill_at_random(pool, agents, lines, random.Random(seed))
    acknowledged = {number: job for number, job in enumerate(answers) if job}
    assert len(acknowledged) > 0.9 * JOBS
    eventually(lambda: pool.admin("ps", "--json", status=None).stdout.strip() == "[]")

    runs = Counter(map(int, lines.read_text().split()))
    assert set(runs.values()) == {1}
    assert runs.keys() >= acknowledged.keys()
    jobs = pool.admin.json("ps", "--all")
    assert Counter(int(job["name"][1:]) for job in jobs) == runs
    assert {(job["name"], job["id"]) for job in jobs} >= {
        (f"n{number}", job) for number, job in acknowledged.items()}
    for job in jobs:
        assert outcomes(job) == ["succeeded"], job
    with pool.api.connect() as connection:
        for job in jobs:
            log = pool.api.send(connection, "GET", f"jobs/{job['id']}/logs")
            assert log.read() == b"before\nafter\n", job
    check_no_card_was_held_twice(jobs)
    check_money(pool, jobs)
    for agent in agents:
        eventually(lambda: not list(agent.data.glob("attempts/*")), "the records to be dropped")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_jobs_outlive_up_and_are_found_again(own_pool, sandbox, ending):
    gpuyard, gates = own_pool.admin, [sandbox.gate(), sandbox.gate()]
    ends, lasts = (gpuyard.submit(f"echo a; {gate.wait}; echo b; exit 3") for gate in gates)
    for job in (ends, lasts):
        gpuyard.job_when(job, "running")
    own_pool.server.signal(ending)
    assert own_pool.server.status() == (-ending if ending == signal.SIGKILL else 0)
    assert "is the server running" in gpuyard.refusal("status")
    gates[0].open()
    eventually(lambda: len(sandbox.supervisors()) == 1)

    own_pool.start()
    assert gpuyard.job(lasts)["state"] == "running"
    gates[1].open()
    for job in (ends, lasts):
        gpuyard("wait", job, status=3)
        assert gpuyard("logs", job).stdout == "a\nb\n"
        assert outcomes(gpuyard.job(job)) == ["failed"]


def test_run_logs_and_wait_carry_on_through_a_restart_with_nothing_twice(own_pool, sandbox):
    gpuyard, gate = own_pool.admin, sandbox.gate()
    run = gpuyard.start("run", "--", f"echo a; {gate.wait}; echo b; exit 7")
    eventually(run.stdout)
    wait, logs = gpuyard.start("wait", 1), gpuyard.start("logs", "-f", 1)
    eventually(logs.stdout)
    own_pool.crash_and_restart()
    gate.open()
    assert (run.status(), run.stdout()) == (7, "a\nb\n")
    assert (logs.status(), logs.stdout()) == (0, "a\nb\n")
    assert wait.status() == 7 or "is the server running" in wait.stderr()


def test_run_prints_all_the_output_of_a_job_that_ended_long_before_its_node_said_so(sandbox):
    pool, gate = Pool(sandbox, "server"), sandbox.gate()
    agent = pool.agent("n")
    run = pool.admin.start("run", "--memory", "64M", "--",
                           f"echo a; {gate.wait}; head -c 8000000 /dev/zero")
    eventually(run.stdout)
    agent.process.kill()
    gate.open()
    time.sleep(22)  # more than the server waits for the rest of a log
    agent.start()
    assert (run.status(), len(run.stdout())) == (0, 2 + 8_000_000)


@pytest.mark.long
def test_the_job_of_a_lost_node_runs_elsewhere_and_the_old_copy_is_stopped_on_its_return(sandbox):
    pool, gate = Pool(sandbox, "server"), sandbox.gate()
    lost = pool.agent("lost")
    run = pool.admin.start("run", "--memory", "64M", "--", f"echo $$; {gate.wait}")
    eventually(run.stdout)
    lost.process.kill()
    pool.agent("spare")
    eventually(lambda: len(run.stdout().split()) == 2, "the node to be given up", patience_s=600)
    old, new = run.stdout().split()
    lost.start()
    pool.admin.node_when("lost", "online")
    assert not is_running(old) and is_running(new)
    gate.open()
    assert run.status() == 0
    assert outcomes(pool.admin.job(1)) == ["lost", "succeeded"]


def test_charging_stops_with_the_process_even_while_the_server_is_away(own_pool, sandbox):
    gate = sandbox.gate()
    job = own_pool.admin.submit(gate.wait, "--gpus", "A100")
    own_pool.admin.job_when(job, "running")
    own_pool.server.kill()
    gate.open()
    eventually(lambda: not sandbox.supervisors())
    ended_by = int(time.time())
    eventually(lambda: time.time() > ended_by + 2)
    own_pool.start()
    record = own_pool.admin.job_when(job, "succeeded")
    (attempt,) = record["attempts"]
    assert attempt["end"] <= ended_by
    assert Decimal(record["cost"]) == attempt["end"] - attempt["start"]


def test_a_second_server_on_the_same_folder_is_refused(own_pool):
    complaint = own_pool.admin.refusal("server", "--data", own_pool.data, "--listen", "127.0.0.1:0")
    assert "already running" in complaint
    own_pool.admin("status")
