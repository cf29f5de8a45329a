"""What `serve --dry-run` reads from a model's files, and which simulated cards it then picks."""

import json
import os
import struct

import pytest
import yaml

from harness import Pool
from model_files import (DEEPSEEK_V3, G, LLAMA_8B, LLAMA_405B, QWEN_7B, QWEN_30B_A3B, QWEN_72B,
                         QWEN_HALF_B, StandInHub, gguf, gguf_text, safetensors, shape, transformers)

NODES = {"t4": "T4:2", "rtx": "RTX4090-24G:8", "a100": "A100-80G:4", "h200": "H200:8",
         "npu": "910B-64G:8"}
DOCUMENTS = [
    *({"kind": "Cluster", "name": name} for name in [*NODES, "plain"]),
    *({"kind": "Node", "name": name, "cluster": name, "gpus": gpus,
       "make_partitions": name == "a100"} for name, gpus in NODES.items()),
    {"kind": "Node", "name": "plain", "cluster": "plain"},
    {"kind": "Team", "name": "default", "clusters": ["t4", "rtx", "a100", "npu"]},
    {"kind": "Team", "name": "rich", "clusters": ["h200"]},
    {"kind": "Team", "name": "poor", "clusters": ["plain"]},
    {"kind": "Team", "name": "capped", "clusters": ["rtx", "a100"], "limit": {"A100": 0}},
    {"kind": "Environment", "name": "both", "variants": {"cuda": {}, "cann": {}}},
]


@pytest.fixture(scope="module")
def module_hub(module_sandbox):
    return StandInHub(module_sandbox)


@pytest.fixture
def hub(module_hub):
    module_hub.reset()
    return module_hub


@pytest.fixture(scope="module")
def pool(module_sandbox, module_hub):
    made = Pool(module_sandbox, "up", "--simulate", module_sandbox.file(json.dumps(DOCUMENTS)))
    made.admin = module_hub.instead_of_the_real_ones(made.admin)
    return made


@pytest.fixture
def folder(pool):
    return pool.sandbox.open_folder("model")


def plan(cli, model, *flags):
    return cli.json("serve", model, "--dry-run", *flags)


def cards(cli, model, *flags):
    service = plan(cli, model, *flags)["service"]
    return {key: service[key] for key in ("slice", "gpus", "gpu_memory") if key in service}


def refusal(cli, model, *flags, status=2):
    return cli.refusal("serve", model, "--dry-run", *flags, status=status)


# Table 1 of "Insights into DeepSeek-V3" (arXiv 2505.09343).
@pytest.mark.parametrize("config, per_token", [
    (DEEPSEEK_V3, 70_272), (QWEN_72B, 327_680), (LLAMA_405B, 516_096)])
def test_the_cache_is_as_published(pool, folder, config, per_token):
    facts = plan(pool.admin, transformers(folder, config), "--team", "rich")["model"]
    assert facts["cache_bytes_per_token"] == per_token


@pytest.mark.parametrize("config, published", [
    (LLAMA_8B, 16_060_522_496), (QWEN_72B, 2 * 72.7e9), (QWEN_30B_A3B, 2 * 30.5e9),
    (QWEN_HALF_B, 2 * 0.494e9), (DEEPSEEK_V3, 671e9)])
def test_weights_worked_out_from_a_config_are_as_published(pool, folder, config, published):
    planned = plan(pool.admin, transformers(folder, config), "--team", "rich")
    assert planned["model"]["weight_bytes"] == pytest.approx(published, rel=0.005)
    assert any("estimate" in reason for reason in planned["reasons"])


def test_weights_are_counted_once_and_as_they_are_loaded(pool, folder):
    def weights():
        return plan(pool.admin, folder)["model"]["weight_bytes"] / G

    awq = {"quantization_config": {"quant_method": "awq", "bits": 4}}
    transformers(folder, {**QWEN_7B, **awq})
    assert 5.1 < weights() < 5.3  # published: 5.57 GB
    transformers(folder, {**QWEN_7B, **awq}, 6 * G, shards=3)
    safetensors(folder / "consolidated.safetensors", 6 * G)
    assert round(weights(), 3) == 6
    transformers(folder, QWEN_7B, 6 * G, shards=3, dtype="F32")
    assert round(weights(), 3) == 3
    for shard in folder.glob("*.safetensors"):
        shard.unlink()
    assert weights() == 6  # the index's word


def test_a_nested_config_is_read_and_recurrent_layers_keep_no_cache(pool, folder):
    inner = {**LLAMA_8B, "layer_types": 8 * [*3 * ["linear_attention"], "full_attention"],
             "time_step_limit": [0, float("inf")]}
    transformers(folder, {"model_type": "sees", "text_config": inner}, G)
    assert plan(pool.admin, folder)["model"]["cache_bytes_per_token"] == 131_072 // 4


@pytest.mark.parametrize("keys, per_token", [
    ({}, 131_072),
    ({"attention__head_count_kv": None}, 4 * 131_072),
    ({"attention__head_count_kv": 16 * [0, 8]}, 131_072 // 2),
    ({"block_count": 61, "attention__head_count_kv": 1, "attention__key_length": 576,
      "attention__value_length": 512, "attention__key_length_mla": 192}, 70_272),
    ({"kind": "bert"}, 0)])
def test_a_gguf_header_gives_the_cache(pool, folder, keys, per_token):
    planned = plan(pool.admin, gguf(folder / "m.gguf", **keys))
    assert planned["model"]["cache_bytes_per_token"] == per_token
    assert planned["service"]["engine"] == "llama.cpp"
    assert planned["service"].get("embeddings", False) == (per_token == 0)


def test_an_encoder_is_served_for_embeddings_as_long_as_it_was_trained_for(pool, folder):
    transformers(folder, shape("xlm-roberta", 24, 1024, 16, 16, 4096, 250002, 514), G)
    planned = plan(pool.admin, folder)
    assert planned["service"].items() >= {"embeddings": True, "context": 512}.items()
    assert planned["memory"]["cache_bytes"] == 0
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 256}')
    assert pool.admin.json("serve", "--model", folder, "--dry-run")["service"]["context"] == 256


def test_the_parts_of_a_split_file_are_added_up(pool, folder):
    parts = [gguf(folder / f"Big-Q8_0-0000{i}-of-00003.gguf", 2 * G) for i in (1, 2, 3)]
    for named in (parts[1], folder):
        planned = plan(pool.admin, named)
        assert planned["service"]["model"] == str(parts[0])
        assert round(planned["model"]["weight_bytes"] / G) == 6
    assert plan(pool.admin, parts[0])["service"]["name"] == "big-q8_0"
    os.truncate(parts[2], G)
    assert f"{parts[2].name}: it is cut short" in refusal(pool.admin, parts[0])
    parts[2].unlink()
    assert f"its part {parts[2].name} is missing" in refusal(pool.admin, parts[0])


def test_it_picks_a_slice_a_card_or_several(pool, folder):
    admin = pool.admin
    assert cards(admin, gguf(folder / "m.gguf", 4 * G)) == {"slice": "9G"}
    assert cards(admin, transformers(folder / "8b", LLAMA_8B)) == {"slice": "24G"}
    moe = transformers(folder / "moe", QWEN_30B_A3B)
    assert cards(admin, moe) == {"gpus": "1", "gpu_memory": "80G"}
    assert cards(admin, moe, "--gpus", "rtx4090") == {"gpus": "RTX4090-24G:4"}
    large = transformers(folder / "72b", QWEN_72B)
    assert cards(admin, large) == {"gpus": "4", "gpu_memory": "80G"}  # 3 would do, if it divided
    assert cards(admin, gguf(folder / "70b.gguf", 170 * G)) == {"gpus": "3", "gpu_memory": "80G"}
    deepseek = plan(admin, transformers(folder / "v3", DEEPSEEK_V3), "--team", "rich")
    assert deepseek["service"]["gpus"] == "8"
    assert deepseek["memory"]["cache_bytes"] == 70_272 * 32768  # whole on each card


def test_only_cards_that_the_team_can_get_count(pool, folder):
    moe = transformers(folder / "moe", QWEN_30B_A3B)
    capped = plan(pool.admin, moe, "--team", "capped")
    assert (capped["service"]["gpus"], capped["service"]["gpu_memory"]) == ("4", "24G")
    assert "team capped may hold 0 A100 at most" in " ".join(capped["reasons"])
    li = pool.user("li", teams=["rich"]).with_env(HF_ENDPOINT=pool.admin.env["HF_ENDPOINT"])
    assert "H200" in " ".join(plan(li, moe)["reasons"])
    said = refusal(pool.admin, transformers(folder / "v3", DEEPSEEK_V3), status=1)
    assert "4 A100-80G of 80G" in said and "H200" not in said


def test_other_brands_are_used_only_when_asked_for(pool, folder):
    small = transformers(folder, QWEN_7B)
    assert "Passed over: 910B-64G runs cann" in " ".join(plan(pool.admin, small)["reasons"])
    # Nothing would enforce a slice of the Ascend cards.
    for flags in (("--runtime", "any"), ("--environment", "both")):
        planned = plan(pool.admin, small, *flags)
        assert planned["service"]["gpus"] == "1"
        assert "Each replica: 1 whole card of RTX4090-24G or 910B-64G or A100-80G" in (
            planned["reasons"])


def test_a_partition_serves_as_a_slice(pool, folder):
    planned = plan(pool.admin, gguf(folder / "m.gguf", 4 * G), "--isolation", "hardware")
    assert "Each replica: a slice of 9G of A100-80G" in planned["reasons"]


def test_fp8_weights_keep_off_cards_that_cannot_read_them(pool, folder):
    transformers(folder, {**QWEN_HALF_B, "quantization_config": {"quant_method": "fp8"}})
    assert cards(pool.admin, folder)["gpus"] == "RTX4090-24G,A100-80G:1"


def test_the_context_shrinks_only_if_it_must_and_may(pool, folder):
    model = transformers(folder, LLAMA_8B)
    planned = plan(pool.admin, model, "--slice", "20G")
    assert planned["service"]["context"] == 2048
    assert "since 32768 do not fit" in " ".join(planned["reasons"])
    told = plan(pool.admin, model, "--slice", "20G", "--context", 32768)
    assert told["service"]["context"] == 32768 and "may not fit" in " ".join(told["reasons"])
    assert "weights alone take 14.9G" in refusal(pool.admin, model, "--slice", "10G", status=1)
    assert "takes 131072 tokens" in refusal(pool.admin, model, "--context", 200_000)
    assert "32 attention heads" in refusal(pool.admin, model, "--gpus", 3)
    assert "--clusters: " in refusal(pool.admin, model, "--clusters", "nowhere")


def test_without_cards_llama_cpp_gets_ram_and_vllm_is_refused(pool, folder):
    service = plan(pool.admin, gguf(folder / "m.gguf", 4 * G), "--team", "poor")["service"]
    assert (service["gpus"], service["memory"], service["cpus"]) == ("0", "10G", 8)
    model = transformers(folder / "8b", LLAMA_8B)
    assert "no such cards" in refusal(pool.admin, model, "--team", "poor", status=1)
    assert "only GGUF" in refusal(pool.admin, model, "--engine", "llama.cpp")


def test_a_dry_run_prints_a_document_that_applies_and_changes_nothing(pool, folder):
    printed = pool.admin(
        "serve", gguf(folder / "通义 7B.gguf"), "--dry-run", "--replicas", "0-3", "--shared-with",
        "rich,poor", "--token-prices", "input=1,output=4.5", "--scaling", "p95=2s", "--hold",
        "1m", "--env", "A=b", "--", "--flash-attn", "on").stdout
    assert printed.startswith("# Model: llama in Q4_K, 32 layers, for llama.cpp\n")
    expected = {"kind": "Service", "name": "通义 7b", "replicas": {"min": 0, "max": 3},
                "shared_with": ["rich", "poor"], "token_prices": {"input": 1, "output": 4.5},
                "hold": "1m", "env": {"A": "b"}}
    assert yaml.safe_load(printed).items() >= expected.items()
    assert pool.admin.json("get", "services") == []
    pool.admin.apply(printed)
    assert pool.admin.json("get", "service", "通义 7b")["args"] == ["--flash-attn", "on"]
    pool.admin("delete", "service", "通义 7b")


def header(keys=1, tensors=0, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys)


BAD_GGUF = {
    "it is empty": b"",
    "no GGUF file": b"\x7fELF" + bytes(100),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "web page": b"<!DOCTYPE html>",
    "versions 2 and 3": header(version=4),
    "ends within its header": header()[:20],
    "it counts 18446744073709551615 keys": header(keys=2**64 - 1),
    "a name has": header() + struct.pack("<Q", 2**63),
    "unknown type 9": header() + gguf_text("k") + struct.pack("<IIQ", 9, 9, 1),
    "has 1152921504606846976 items": header() + gguf_text("k") + struct.pack("<IIQ", 9, 10, 2**60),
    "cut short or damaged": header() + gguf_text("k") + struct.pack("<IQ", 8, 2**64 - 8),
    "larger than any": header(0, 1) + gguf_text("w") + struct.pack("<IQQ", 2, 2**40, 2**40),
    "names no architecture": header(0),
}


@pytest.mark.parametrize("said", BAD_GGUF)
def test_a_bad_gguf_file_is_explained(pool, folder, said):
    (folder / "m.gguf").write_bytes(BAD_GGUF[said])
    assert said in refusal(pool.admin, folder / "m.gguf")


def test_odd_files_are_explained_and_not_read_to_their_end(pool, folder):
    admin = pool.admin
    assert "is 4000000000" in refusal(admin, gguf(folder / "a", block_count=4 * 10**9))
    assert "no language model" in refusal(admin, gguf(folder / "b", block_count=None))
    endless = gguf(folder / "c", 100 * G, junk=struct.pack("<IQ", 8, 99 * G))
    assert "longer than 128M" in refusal(admin, endless)
    os.mkfifo(folder / "d.gguf")
    assert "neither a file nor a folder" in refusal(admin, folder / "d.gguf")
    assert "neither a config.json nor a GGUF" in refusal(admin, folder)


def test_a_bad_folder_is_explained(pool, folder):
    admin = pool.admin
    for config, said in [({"model_type": "unet"}, "no num_hidden_layers"),
                         ({**LLAMA_8B, "num_attention_heads": 0}, "num_attention_heads: "),
                         ({**LLAMA_8B, "hidden_size": 10**30}, "hidden_size: "), ([], "no num_")]:
        assert said in refusal(admin, transformers(folder, config))
    (folder / "config.json").write_text('{"model_type": ')
    assert "config.json: this is not JSON" in refusal(admin, folder)
    os.truncate(folder / "config.json", 10 * G)
    assert "longer than 32M" in refusal(admin, folder)
    shard = transformers(folder, LLAMA_8B, 2 * G, 2) / "model-00002-of-00002.safetensors"
    assert "name its folder" in refusal(admin, shard)
    os.truncate(shard, G // 2)
    assert f"{shard.name}: it is cut short" in refusal(admin, folder)
    shard.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "Git LFS pointer" in refusal(admin, folder)
    shard.unlink()
    assert f'"{shard.name}", which is missing' in refusal(admin, folder)


def test_a_model_that_only_the_nodes_have_needs_its_size_told(pool, folder):
    assert "give --gpus or --slice" in refusal(pool.admin, folder / "absent.gguf")
    planned = plan(pool.admin, folder / "absent.gguf", "--slice", "8G")
    assert planned["model"] is None and planned["service"]["engine"] == "llama.cpp"


def test_a_folder_on_a_hub_is_sized_by_its_pages_of_files(pool, hub):
    transformers(hub.folder / "lab/Eight-B", LLAMA_8B, 15 * G, shards=4)
    hub.page, hub.mishaps = 2, [(503,)]
    planned = plan(pool.admin, "lab/Eight-B")
    assert round(planned["model"]["weight_bytes"] / G, 3) == 15
    expected = {"name": "eight-b", "engine": "vllm", "model": "lab/Eight-B", "mirror": hub.url}
    assert planned["service"].items() >= expected.items()
    assert hub.sent < 10_000


@pytest.mark.parametrize("which, own, other", [("huggingface", "HF_TOKEN", "MODELSCOPE_API_TOKEN"),
                                               ("modelscope", "MODELSCOPE_API_TOKEN", "HF_TOKEN")])
def test_a_gguf_file_on_a_hub_is_picked_and_read_in_ranges(pool, hub, which, own, other):
    for name, size in {"Q4_K_M": 4, "Q4_K_S": 3, "Q8_0": 8, "BF16": 15}.items():
        gguf(hub.folder / f"lab/Eight-GGUF/{name}/eight-{name}.gguf", size * G, words=50_000)
    hub.token = "opens"
    assert own in refusal(pool.admin.with_env(**{other: "opens"}), "lab/Eight-GGUF", "--hub", which)
    cli = pool.admin.with_env(**{own: "opens"})
    for pick, file, size in [("", "Q4_K_M", 4), (":q8_0", "Q8_0", 8)]:
        planned = plan(cli, f"lab/Eight-GGUF{pick}", "--hub", which)
        assert planned["service"]["model"] == f"lab/Eight-GGUF:{file}/eight-{file}.gguf"
        assert round(planned["model"]["weight_bytes"] / G) == size
        assert (planned["service"]["name"], planned["model"]["vocabulary"]) == ("eight", 50_000)
    assert "it has BF16/eight-BF16.gguf, " in refusal(cli, "lab/Eight-GGUF:F16", "--hub", which)
    assert hub.sent < 4 << 20
    assert any("/api/v1/" in path for path, _ in hub.requests) == (which == "modelscope")


def test_a_hub_that_misbehaves_is_explained(pool, hub):
    admin = pool.admin
    assert "has no such model" in refusal(admin, "lab/absent")
    gguf(hub.folder / "lab/wordy/m.gguf", 50 * G, words=50_000)
    hub.mishaps = [(200, b"<html>")]
    assert "does not list files" in refusal(admin, "lab/wordy")
    hub.mishaps = 6 * [(503,)]
    assert "answered 503" in refusal(admin, "lab/wordy", status=1)
    assert plan(admin, "lab/wordy", "--engine", "llama.cpp", "--gpus", 1)["model"] is None
    hub.ranges = False
    assert "does not send the part" in refusal(admin, "lab/wordy")
    assert hub.sent < 100 << 20
    assert "--mirror: expected an address" in refusal(admin, "lab/wordy", "--mirror", "ftp://x")


@pytest.mark.parametrize("words, said", [
    ((), "say what to serve"),
    (("--", "true"), "--name"),
    (("--name", "a", "--context", 9, "--", "true"), "--context: needs an engine"),
    (("--name", "a", "--replicas", "3-1", "--", "true"), "--replicas.max: "),
    (("--name", "a", "--scaling", "fast", "--", "true"), "--scaling: takes KEY=VALUE"),
    (("--name", "a", "--token-prices", "in=1", "--", "true"), "--token-prices.in: "),
    (("/m.gguf", "--engine", "ollama"), "--engine: ")])
def test_bad_flags_are_named(pool, words, said):
    assert said in pool.admin.refusal("serve", "--dry-run", *words, status=2)
