"""What the templates start. vLLM and SGLang are STAND-INS, which note how they were called."""

import json

import pytest

from harness import ROOT, Pool, eventually
from images import ContainerHost
from serving import STAND_IN, chat, remove_services, service_when

DOCUMENTS = [
    {"kind": "Cluster", "name": "campus", "unenforced_slices": ["ascend"]},
    {"kind": "Team", "name": "default", "clusters": ["campus"]},
    *({"kind": "Node", "name": name, "cluster": "campus", "gpus": gpus} for name, gpus in
      {"nvidia": "A100-80G:2", "amd": "MI300X:1", "ascend": "910B-64G:1", "xpu": "P800:1"}.items()),
]

ENGINE = f"""#!/usr/bin/python3
import json, os, runpy, sys
seen = {{"argv": sys.argv[1:], "env": dict(os.environ), "line": open("/proc/self/cmdline").read()}}
print(json.dumps(seen), flush=True)
runpy.run_path({STAND_IN[-1]!r}, run_name="__main__")
"""


@pytest.fixture(scope="module")
def pool(module_sandbox):
    return Pool(module_sandbox, "up", "--simulate", module_sandbox.file(json.dumps(DOCUMENTS)))


@pytest.fixture
def admin(pool):
    """Has the stand-ins installed."""
    folder = pool.sandbox.open_folder("engines")
    (folder / "sglang").mkdir()
    for name in ("vllm", "llama-server", "sglang/launch_server.py"):
        (folder / name).write_text(ENGINE)
        (folder / name).chmod(0o755)
    yield pool.admin.with_env(PATH=f"{folder}:{pool.admin.env['PATH']}", PYTHONPATH=folder)
    remove_services(pool.admin)


def document(**fields):
    return json.dumps({"kind": "Service", "name": "m", "model": "/models/m", **fields})


def started(cli, **fields):
    """How each replica was called, by its runtime."""
    cli.apply(document(**fields))
    calls = {}
    for replica in service_when(cli, "m")["replicas"]:
        line = eventually(lambda: cli("logs", replica["job"]).stdout).splitlines()[0]
        call = json.loads(line)
        call["words"] = f" {' '.join(call['argv'])} "
        calls[call["env"].get("GPUYARD_RUNTIME")] = call
    return calls


def test_vllm_gets_its_cards_name_and_words_as_they_are(pool, admin):
    odd = ["--chat-template", "it's $(true) `x`; \"y\"\n"]
    call = started(admin, engine="vllm", model="~/a b/$x", gpus=2, context=900, concurrency=7,
                   args=odd)["cuda"]
    assert call["argv"] == [
        "serve", f"{admin.env['HOME']}/a b/$x", "--tensor-parallel-size", "2", "--host",
        "127.0.0.1", "--port", call["env"]["PORT"], "--served-model-name", "m", "--max-num-seqs",
        "7", "--max-model-len", "900", *odd]
    assert call["env"]["VLLM_API_KEY"] not in call["line"]
    assert pool.api("POST", "/v1/chat/completions", chat("m")).status == 200


def test_sglang_gets_the_key_off_the_command_line_and_ascends_flags(admin):
    calls = started(admin, engine="sglang", runtime="any", replicas=4, context=900, embeddings=True,
                    model="lab/m", hub="modelscope", mirror="https://127.0.0.1:1/")
    assert calls.keys() == {"cuda", "rocm", "cann"}
    for runtime, call in calls.items():
        key = call["env"]["GPUYARD_REPLICA_KEY"]
        assert f"--api-key={key}" in call["argv"] and key not in call["line"]
        assert call["words"].startswith(" --model-path lab/m --tp-size 1 --host 127.0.0.1 ")
        assert " --context-length 900 --is-embedding " in call["words"]
        assert (" --device npu --attention-backend ascend " in call["words"]) == (runtime == "cann")
        assert call["env"]["SGLANG_USE_MODELSCOPE"] == "true"
        assert call["env"]["MODELSCOPE_DOMAIN"] == "127.0.0.1:1"


def test_an_installed_engine_keeps_to_the_default_brand(admin):
    admin.apply(document(engine="vllm", replicas=3))
    replicas = service_when(admin, "m", "degraded", ready=2)["replicas"]
    assert sorted(str(replica["node"]) for replica in replicas) == ["None", "nvidia", "nvidia"]


@pytest.mark.parametrize("fields, runtime, share", [
    ({"slice": "20G"}, "cuda", "0.900"),
    ({"slice": "4G"}, "cuda", "0.750"),
    ({"slice": "16G", "runtime": "cann"}, "cann", "0.225")])
def test_vllm_keeps_to_its_slice(admin, fields, runtime, share):
    call = started(admin, engine="vllm", model="lab/m", mirror="http://127.0.0.1:1/",
                   embeddings=True, **fields)[runtime]
    assert f" --gpu-memory-utilization {share} " in call["words"]
    assert " --runner pooling " in call["words"]
    assert call["env"]["HF_ENDPOINT"] == "http://127.0.0.1:1"


def test_llama_cpp_goes_to_processors_when_no_card_can_be_had(admin):
    admin.apply('{"kind": "Team", "name": "poor", "clusters": ["campus"], "limit": {"*": 0}}')
    call = started(admin, engine="llama.cpp", team="poor", cpus=2.5, memory="4G")[None]
    assert " --parallel 4 --ctx-size 16384 --n-gpu-layers 0 --threads 3 " in call["words"]
    assert call["env"]["LLAMA_ARG_CACHE_RAM"] == "512"


def test_a_missing_engine_is_named(pool, admin):
    said = pool.admin("serve", "/models/m", "--engine", "vllm", "--gpus", 1, status=1).stderr
    assert "there is no vllm on the service's PATH" in said and "m does not come up" in said


@pytest.mark.parametrize("fields, said", [
    ({"nodes": 2}, "nodes: the template of vllm keeps to one node"),
    ({"gpus": 0}, "gpus: the template of vllm needs a card"),
    ({"args": ["--port=1"]}, "args: cannot have --port"),
    ({"model": "lab/m:Q8_0"}, "model: picks a GGUF file"),
    ({"model": "--help"}, "model: expected a path"),
    ({"model": "https://127.0.0.1/lab/m"}, "model: cannot be an address"),
    ({"model": "m", "image": "i"}, "model: must begin with /"),
    ({"hub": "modelscope"}, "model: must be OWNER/NAME"),
    ({"model": "lab/m", "mirror": "https://me:secret@127.0.0.1"}, "mirror: may have no password"),
    ({"model": "lab/m", "hub": "modelscope", "mirror": "http://127.0.0.1"}, "mirror: must begin"),
    ({"engine": "llama.cpp", "context": 10**8, "concurrency": 99}, "context: times concurrency")])
def test_what_a_template_cannot_do_is_refused_by_name(pool, fields, said):
    given = document(**{"engine": "vllm", **fields})
    assert said in pool.admin.refusal("apply", "-f", "-", input=given, status=2)


IN_AN_IMAGE = """#!/bin/sh
echo "$(cat /etc/image-name) $ASCEND_HOME_PATH $LD_LIBRARY_PATH $(cat "$2")"
touch "$2" || echo read-only
exec httpd -f -p "127.0.0.1:$PORT" -h /etc
"""


@pytest.mark.root
def test_one_service_runs_in_each_brands_image_with_its_model(sandbox):
    def fill(root):
        (root / "app/llama-server").write_text(IN_AN_IMAGE)
        (root / "app/llama-server").chmod(0o755)
        toolkit = root / "usr/local/Ascend/ascend-toolkit"
        toolkit.mkdir(parents=True)
        (toolkit / "set_env.sh").write_text("export ASCEND_HOME_PATH=set-with-$#-words\n")

    host = ContainerHost(sandbox)
    pool = Pool(sandbox, "up", "--simulate", sandbox.file(json.dumps(DOCUMENTS)), cli=host.cli)
    model = sandbox.open_folder("models") / "m.gguf"
    model.write_text("weights")
    variants = {name: {"image": host.publish(name, fill=fill)} for name in ("rocm", "cann")}
    pool.admin.apply(json.dumps({"kind": "Environment", "name": "e", "variants": variants}))
    service = document(engine="llama.cpp", model=str(model), environment="e", replicas=2,
                       health="/image-name")
    assert "mount_paths" in pool.admin.refusal("apply", "-f", "-", input=service)
    pool.admin.apply(json.dumps({**DOCUMENTS[0], "mount_paths": [str(model.parent)]}))
    pool.admin("apply", "-f", ROOT / "examples/engines.yaml", "-f", ROOT / "examples/model.yaml",
               "--dry-run")
    pool.admin.apply(service)
    logs = {}
    for replica in service_when(pool.admin, "m")["replicas"]:
        eventually(lambda: "read-only" in pool.admin("logs", replica["job"]).stdout)
        logs[replica["node"]] = pool.admin("logs", replica["job"]).stdout.split()
    remove_services(pool.admin)
    assert logs["amd"][0] == "rocm" and logs["ascend"][:2] == ["cann", "set-with-0-words"]
    for words in logs.values():
        assert words[-3].split(":")[0] == "/app" and words[-2] == "weights"
    assert len(logs["amd"]) == len(logs["ascend"]) - 1
