"""Jobs in real images under podman, and in bubblewrap's sandbox. The cards are stand-ins."""

import json
import os
import pwd
import signal
import socket
from pathlib import Path

import pytest

from harness import BUILD, Pool, Sandbox, command_lines, eventually, in_any_command_line, is_running
from images import ContainerHost, make_device

pytestmark = pytest.mark.root
NOBODY = pwd.getpwnam("nobody")


@pytest.fixture(scope="module")
def host():
    with Sandbox() as sandbox:
        yield ContainerHost(sandbox)


@pytest.fixture(scope="module")
def data(host):
    return host.sandbox.open_folder("data")


@pytest.fixture(scope="module")
def pool(host, data):
    """This machine alone, with the two cards of the stand-in for NVML and made-up device files."""
    system = host.sandbox.open_folder("system")
    for name, number in {"nvidia3": (195, 3), "nvidia0": (195, 0), "nvidiactl": (195, 255),
                         "infiniband/uverbs0": (1, 5)}.items():
        make_device(system / "dev" / name, *number)
    cli = host.cli.with_env(LD_LIBRARY_PATH=BUILD / "tests/stand-in", GPUYARD_SYSTEM_ROOT=system)
    made = Pool(host.sandbox, "up", cli=cli)
    made.admin.apply(json.dumps({"kind": "Cluster", "name": "default", "prices": {"*": 3600},
                                 "mount_paths": [str(data), str(host.sandbox.work)]}))
    return made


@pytest.fixture(scope="module")
def li(pool):
    return pool.user("li", teams=["default"], unix="nobody")


@pytest.fixture(scope="module")
def image(host):
    def fill(root):
        make_device(root / "app/zero", 1, 5)

    return host.publish("base", "ENV FROM_IMAGE=yes", "WORKDIR /app", 'CMD ["echo", "own"]',
                        fill=fill)


@pytest.fixture(params=["image", "sandbox"])
def room(request, image):
    return ("--image", image) if request.param == "image" else ("--sandbox",)


def cards_are_free(cli):
    return not any(card["holders"] for card in cli.json("gpus"))


def pids_running(word):
    return [pid for pid, words in command_lines().items() if word.encode() in words]


def test_an_image_is_pulled_once_with_progress_and_is_then_known_to_be_cached(host, pool, li):
    fresh = host.publish("fresh")
    first = li.run("cat /etc/image-name", "--image", fresh)
    assert first.stdout == "fresh\n"
    assert f"pulling {fresh}" in first.stderr and "Copying blob" in first.stderr
    assert "pulling" not in li.run("true", "--image", fresh).stderr
    eventually(lambda: fresh in json.dumps(pool.admin.json("nodes")), "the image to be listed")
    assert host.containers() == []


def test_a_job_has_its_images_variables_and_command_but_not_its_submitters(li, image):
    mine = li.with_env(MINE="1", FROM_IMAGE="no")
    show = 'echo "$FROM_IMAGE,$MINE,$OWN,$PATH,$HOME,$USER"'
    assert mine.run(show, "--image", image, "--env", "OWN=2").stdout == "yes,,2,/bin,/tmp,nobody\n"
    assert li("run", "--image", image).stdout == "own\n"
    assert li("run", "--image", image, "--command", "exit 7", status=7).stdout == ""
    assert "no such program" in li("run", "--image", image, "--", "python", status=125).stderr


def test_it_runs_as_its_user_in_its_folder_and_sees_no_other_process(pool, li, room):
    ran = li.run("id -u; pwd; echo x >made; ls /proc | grep -c '^[0-9]';"
                 "grep NoNew /proc/$$/status; grep CapEff /proc/$$/status", *room).stdout
    ran = ran.splitlines()
    assert ran[:2] == [str(NOBODY.pw_uid), str(pool.sandbox.work)]
    assert int(ran[2]) <= 4
    assert [line.split()[1] for line in ran[3:]] == ["1", "0000000000000000"]
    assert (pool.sandbox.work / "made").stat().st_uid == NOBODY.pw_uid


def test_its_progress_is_read_from_its_file_and_from_its_log(pool, li, room):
    job = li.submit("echo rate=7 > $GPUYARD_PROGRESS; echo step 3", "--progress", r"p (\d)", *room)
    li("wait", job)
    seen = pool.api("GET", f"jobs/{job}/speed").json()["headway"]
    assert (seen["rate"], seen["done"]) == (7, 3)


def test_it_sees_only_its_own_card_and_the_rdma_devices(li, room):
    listing = "cd /dev; echo nvidia* infiniband/* $CUDA_VISIBLE_DEVICES"
    assert li.run(listing, *room, "--gpus", "L40S").stdout == \
        "nvidia3 nvidiactl infiniband/uverbs0 GPU-stand-in-0\n"
    assert li.run(listing, *room).stdout == "nvidia* infiniband/uverbs0\n"


def test_an_image_gets_the_drivers_libraries_and_shared_memory_as_large_as_its_ram(li, image):
    script = 'ls "$LD_LIBRARY_PATH"; df -m /dev/shm | tail -1; ulimit -l; ulimit -Hl'
    ran = li.run(script, "--image", image, "--gpus", "L40S", "--memory", "300M")
    lines = ran.stdout.splitlines()
    assert "libnvidia-ml.so.1" in lines
    assert lines[-3].split()[1] == "300"
    assert lines[-2] == lines[-1]


def test_a_cdi_specification_is_used_in_place_of_device_files(host, li, image):
    edits = {"env": ["BY_CDI=first"],
             "deviceNodes": [{"path": "/dev/by-cdi", "hostPath": "/dev/zero"}]}
    spec = host.inside / "run/cdi/nvidia.json"
    spec.parent.mkdir()
    spec.write_text(json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu",
                                "devices": [{"name": "GPU-stand-in-0", "containerEdits": edits}]}))
    try:
        script = "cd /dev; echo $BY_CDI by-cdi* nvidia*"
        assert li.run(script, "--image", image, "--gpus", "L40S").stdout == "first by-cdi nvidia*\n"
        assert li.run(script, "--image", image, "--gpus", "RTX4090").stdout == \
            "by-cdi* nvidia0 nvidiactl\n"
    finally:
        spec.unlink()


def test_a_device_file_that_an_image_brings_does_not_work(li, image):
    ran = li.run("head -c1 /dev/zero | wc -c; head -c1 /app/zero", "--image", image, status=1)
    assert ran.stdout == "1\n" and "Permission denied" in ran.stderr


def test_mounts_are_writable_or_not_as_asked(li, room, data):
    (data / "corpus").write_text("text\n")
    ran = li.run("cat /in/corpus; echo 1 >/out/result; echo 2 >/in/corpus", *room,
                 "--mounts", f"{data}:/in:ro,{data}:/out", status=None)
    assert ran.stdout == "text\n" and "Read-only" in ran.stderr
    assert (data / "result").read_text() == "1\n"


def test_a_mount_is_resolved_as_the_user_and_must_lead_into_the_allowed_paths(pool, li, room, data):
    closed = pool.sandbox.open_folder("closed")
    private = data / f"private{room[0]}"
    (private / "open").mkdir(parents=True)
    private.chmod(0o700)
    (data / f"link{room[0]}").symlink_to(closed)

    def refusal(source):
        return li.run("echo ran", *room, "--gpus", 1, "--mounts", f"{source}:/m", status=125)

    assert str(data) in refusal(closed).stderr
    assert f"leads to {closed}, which is outside" in refusal(data / f"link{room[0]}").stderr
    assert "Permission denied" in refusal(private / "open").stderr
    assert "there is no" in refusal(data / "missing").stderr
    assert cards_are_free(li)


def test_a_folder_that_may_not_be_mounted_is_uploaded(pool, li, room):
    folder = pool.sandbox.open_folder("elsewhere")
    (folder / "input").write_text("mine")
    ran = li.run("cat input", *room, cwd=folder)
    assert ran.stdout == "mine" and "working in a copy" in ran.stderr


def test_without_its_folder_only_an_image_with_no_outputs_runs(pool, li, image):
    def run(*words, status=0):
        return li.run("pwd", "--upload=never", *words, status=status,
                      cwd=pool.sandbox.open_folder("elsewhere"))

    ran = run("--image", image)
    assert ran.stdout == "/app\n" and "its folder is not mounted" in ran.stderr
    for words in (["--sandbox"], ["--image", image, "--outputs", "out"]):
        assert "outside what may be mounted" in run(*words, status=125).stderr


def test_nothing_is_made_as_root_in_a_mounted_folder(host, li, data):
    deep = host.publish("deep", "WORKDIR /app/below")
    (data / "empty").mkdir()
    li.run("true", "--image", deep, "--mounts", f"{data}/empty:/app")
    assert "nothing can be mounted at /etc" in li.refusal(
        "run", "--image", deep, "--mounts", f"{data}/empty:/etc", status=2)
    assert list((data / "empty").iterdir()) == []


def test_what_is_mounted_below_a_read_only_mount_is_read_only_too(host, li, room, data):
    below = data / f"disk{room[0]}"
    below.mkdir()
    host.run("mount", "-t", "tmpfs", "-o", "mode=777,nodev", "none", below)
    ran = li.run(f"touch /in/{below.name}/x", *room, "--mounts", f"{data}:/in:ro", status=1)
    assert "Read-only" in ran.stderr


def test_a_job_cannot_reach_into_the_process_that_holds_its_room(li, room):
    assert "Permission denied" in li.run("cat /proc/1/environ", *room, status=1).stderr


def test_a_missing_image_fails_the_job_unbilled_and_frees_its_card(host, li):
    job = li.submit("true", "--image", f"{host.registry}/missing:1", "--gpus", 1)
    li("wait", job, status=125)
    record = li.job(job)
    assert "cannot pull the image" in record["reason"] and "manifest unknown" in record["reason"]
    assert (record["state"], record["cost"], len(record["attempts"])) == ("failed", "0", 1)
    assert cards_are_free(li)


def test_a_pull_that_hangs_is_not_billed_and_can_be_cancelled(li):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        name = f"127.0.0.1:{silent.getsockname()[1]}/slow:1"
        job = li.submit("true", "--image", name, "--gpus", 1)
        with silent.accept()[0]:
            assert li.job(job)["state"] == "starting"
            assert f"is pulling {name}" in li.job(job)["reason"]
            li("cancel", job)
            li("wait", job, status=130)
    assert li.job(job)["cost"] == "0"
    assert pids_running(f"docker://{name}") == []


def test_a_stop_gives_orphans_their_grace_and_leaves_nothing(host, pool, li, room):
    saved = pool.sandbox.work / f"saved{room[0]}"
    child = f"trap 'sleep 0.5; touch {saved}; exit' TERM; echo ready; while :; do sleep 0.1; done"
    job = li.submit(f'(sh -c "{child}" &); sleep 98761', *room)
    eventually(lambda: "ready" in li("logs", job).stdout)
    li("cancel", job)
    li("wait", job, status=130)
    assert saved.exists()
    assert pids_running("98761") == [] and host.containers() == []


def test_memory_is_limited_inside(li, room):
    ran = li.run("exec dd if=/dev/zero of=/dev/null bs=256M count=1", *room, "--memory", "64M",
                 status=137)
    assert "64M" in ran.stderr


def test_a_killed_supervisor_leaves_no_container_and_no_files(host, pool, li, room):
    job = li.submit("echo $GPUYARD_MARK; exec sleep 98762", *room, "--requeue=false")
    mark = eventually(lambda: li("logs", job).stdout.strip())
    [sleeper] = eventually(lambda: pids_running("98762"))
    assert list(Path("/var/tmp").glob(f"gpuyard-*/{mark}"))
    for supervisor in pool.sandbox.supervisors():
        os.kill(supervisor, signal.SIGKILL)
    li("wait", job, status=None)
    assert not is_running(sleeper) and host.containers() == []
    assert not list(Path("/var/tmp").glob(f"gpuyard-*/{mark}"))


def test_a_job_in_an_image_outlives_the_server_and_its_agent(pool, li, image):
    gate = pool.sandbox.work / "gate"
    gate.touch()
    job = li.submit("while [ -e gate ]; do sleep 0.05; done; echo done", "--image", image)
    li.job_when(job, "running")
    pool.crash_and_restart()
    gate.unlink()
    li("wait", job)
    assert (li("logs", job).stdout, len(li.job(job)["attempts"])) == ("done\n", 1)


def test_an_environments_variant_may_name_the_image(li, image, data):
    li.apply(json.dumps({"kind": "Environment", "name": "boxed", "variants": {
        "cuda": {"image": image, "mounts": [f"{data}:/data:ro"]}}}))
    script = "cat /etc/image-name; test -d /data"
    assert li.run(script, "--environment", "boxed", "--gpus", 1).stdout == "base\n"
    assert li("run", "--environment", "boxed", "--gpus", 1).stdout == "own\n"


def test_a_setup_runs_in_an_image_that_has_no_bash(li, image):
    li.apply(json.dumps({"kind": "Environment", "name": "set", "variants": {
        "cuda": {"image": image, "setup": "export SET=up"}}}))
    assert li.run('echo "$SET  it"', "--environment", "set").stdout == "up  it\n"
    assert "a setup to run before it" in li.refusal("submit", "--environment", "set", status=2)


def test_a_sandbox_hides_other_files_and_a_cluster_may_insist_on_one(host, pool, li, data):
    theirs = pool.sandbox.file("anyone could read this", "theirs")
    assert li.run(f"cat {theirs}").stdout == "anyone could read this"
    assert "No such file" in li.run(f"cat {theirs}", "--sandbox", status=1).stderr
    cluster = pool.admin.json("get", "Cluster", "default")
    pool.admin.apply(json.dumps({**cluster, "sandbox": True}))
    try:
        assert "No such file" in li.run(f"cat {theirs}", status=1).stderr
        pool.admin.apply(json.dumps({**cluster, "sandbox": True, "mount_paths": []}))
        above = pool.sandbox.open_folder("homes")
        above.chmod(0o755)
        assert "may not write in" in li.run("ls", "--workdir", above, status=125).stderr
    finally:
        pool.admin.apply(json.dumps(cluster))


def test_a_secret_reaches_a_job_without_being_in_any_arguments(pool, li, room):
    li.apply("kind: Secret\nname: key\nenv: {KEY: hunter2-in-a-room}")
    job = li.submit("echo $KEY; exec sleep 98763", *room, "--secrets", "key")
    eventually(lambda: li("logs", job).stdout == "hunter2-in-a-room\n")
    seen = in_any_command_line("98763"), in_any_command_line("hunter2-in-a-room")
    li("cancel", job)
    li("wait", job, status=130)
    assert seen == (True, False)


def test_an_uploaded_folder_is_mounted_whole_and_its_outputs_come_back(pool, li, room):
    folder = pool.sandbox.open_folder("project")
    (folder / "run").mkdir()
    (folder / "input").write_text("uploaded")
    job = li("submit", *room, "--upload=always", "--workdir", "run", "--outputs", "result", "--",
             "cp", "../input", "result", cwd=folder).stdout.strip()
    li("wait", job)
    li("fetch", job, cwd=folder)
    assert (folder / "result").read_text() == "uploaded"
    assert not (folder / "run/result").exists()
