"""Files of models without their weights, and a STAND-IN for the hubs. No real hub is asked."""

import json
import math
import re
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

G = 1 << 30


def shape(kind, layers, width, heads, cache_heads, inner, words, context, **more):
    return {"model_type": kind, "num_hidden_layers": layers, "hidden_size": width,
            "num_attention_heads": heads, "num_key_value_heads": cache_heads,
            "intermediate_size": inner, "vocab_size": words, "max_position_embeddings": context,
            "torch_dtype": "bfloat16", **more}


# Written from what their makers have published.
LLAMA_8B = shape("llama", 32, 4096, 32, 8, 14336, 128256, 131072)
LLAMA_405B = shape("llama", 126, 16384, 128, 8, 53248, 128256, 131072)
QWEN_HALF_B = shape("qwen2", 24, 896, 14, 2, 4864, 151936, 32768, tie_word_embeddings=True)
QWEN_7B = shape("qwen2", 28, 3584, 28, 4, 18944, 152064, 32768)
QWEN_72B = shape("qwen2", 80, 8192, 64, 8, 29568, 152064, 32768)
QWEN_30B_A3B = shape("qwen3_moe", 48, 2048, 32, 4, 6144, 151936, 40960, head_dim=128,
                     num_experts=128, moe_intermediate_size=768)
DEEPSEEK_V3 = shape("deepseek_v3", 61, 7168, 128, 128, 18432, 129280, 163840, kv_lora_rank=512,
                    q_lora_rank=1536, qk_rope_head_dim=64, qk_nope_head_dim=128, v_head_dim=128,
                    n_routed_experts=256, n_shared_experts=1, moe_intermediate_size=2048,
                    first_k_dense_replace=3, quantization_config={"quant_method": "fp8"})


def write_hollow(path, start, more):
    """The rest is a hole, and takes no room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(len(start) + more)
    return path


def safetensors(path, size, dtype="BF16"):
    header = json.dumps({"w": {"dtype": dtype, "shape": [1], "data_offsets": [0, size]}}).encode()
    return write_hollow(path, struct.pack("<Q", len(header)) + header, size)


def transformers(folder, config, size=None, shards=1, dtype="BF16"):
    """With no `size`, only its config.json."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    if size:
        names = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)]
        for name in names:
            safetensors(folder / name, size // shards, dtype)
        (folder / "model.safetensors.index.json").write_text(json.dumps(
            {"metadata": {"total_size": size}, "weight_map": dict(enumerate(names))}))
    return folder


def gguf_text(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def gguf_value(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return struct.pack("<I", 8) + gguf_text(value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    items = [gguf_value(item) for item in value]
    return (struct.pack("<I", 9) + items[0][:4] + struct.pack("<Q", len(items))
            + b"".join(item[4:] for item in items))


def gguf(path, size=1 << 20, kind="llama", words=0, **keys):
    """One tensor of Q4_K. In a key, __ stands for a dot. Left out, the shape is Llama 3 8B's."""
    keys = {"block_count": 32, "embedding_length": 4096, "context_length": 131072,
            "attention__head_count": 32, "attention__head_count_kv": 8, **keys}
    pairs = {"general.architecture": kind}
    pairs |= {f"{kind}.{key.replace('__', '.')}": value for key, value in keys.items()
              if value is not None}
    if words:
        pairs["tokenizer.ggml.tokens"] = [f"word{i}" for i in range(words)]
    blocks = size // 144
    header = b"GGUF" + struct.pack("<IQQ", 3, 1, len(pairs))
    header += b"".join(gguf_text(key) + gguf_value(value) for key, value in pairs.items())
    header += gguf_text("w") + struct.pack("<IQQIQ", 2, 256, blocks, 12, 0)
    return write_hollow(path, header.ljust(math.ceil(len(header) / 32) * 32, b"\0"), blocks * 144)


class HubHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    COMMIT = "c" * 40

    def log_message(self, *_):
        pass

    def end_headers(self):
        if self.close_connection:  # else a client may follow a redirect on it as it closes
            self.send_header("Connection", "close")
        super().end_headers()

    def reply(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append((url.path, self.headers))
        found = re.fullmatch(r"(/api/v1/models|/api/models|/models|/store|)/([^/]+/[^/]+)/(.*)",
                             unquote(url.path))
        if hub.mishaps:
            return self.reply(*hub.mishaps.pop(0))
        if not found or not (hub.folder / found[2]).is_dir():
            return self.reply(404)
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.reply(401)
        with suppress(ConnectionError):
            self.route(*found.groups(), parse_qs(url.query))

    do_HEAD = do_GET

    def route(self, prefix, name, rest, query):
        folder = self.server.folder / name
        sizes = {str(path.relative_to(folder)): path.stat().st_size
                 for path in sorted(folder.rglob("*")) if path.is_file()}
        if prefix == "/api/v1/models":
            files = [{"Type": "blob", "Path": path, "Size": size} for path, size in sizes.items()]
            self.reply(200, {"Data": {"Files": files}})
        elif rest == "refs":
            self.reply(200, {"branches": [{"name": "main", "targetCommit": self.COMMIT}]})
        elif prefix == "/api/models":
            self.list_page(sizes, int(query.get("cursor", [0])[0]))
        elif prefix == "/store":
            self.send_file(folder / rest)
        elif rest.split("/", 2)[-1] in sizes:
            self.reply(302, Location=f"/store/{name}/{rest.split('/', 2)[-1]}")
        else:
            self.reply(404)

    def list_page(self, sizes, first):
        files = [{"type": "file", "path": path, "size": size} for path, size in sizes.items()]
        end = first + self.server.page
        link = f'<{self.server.url}/elsewhere?recursive=true&cursor={end}>; rel="next"'
        self.reply(200, files[first:end], **({"Link": link} if end < len(files) else {}))

    def send_file(self, path):
        size = path.stat().st_size
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        ranged = asked and self.server.ranges
        first, end = (int(asked[1]), int(asked[2]) + 1) if ranged else (0, size)
        self.send_response(206 if ranged else 200)
        self.send_header("Content-Length", str(end - first))
        if ranged:
            self.send_header("Content-Range", f"bytes {first}-{end - 1}/{size}")
        self.end_headers()
        with path.open("rb") as file:
            file.seek(first)
            while self.command == "GET" and file.tell() < end:
                self.server.sent += self.wfile.write(file.read(min(1 << 16, end - file.tell())))


class StandInHub(ThreadingHTTPServer):
    """Serves `folder`/OWNER/NAME on loopback, by the routes of Hugging Face and of ModelScope."""

    def __init__(self, sandbox):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.folder = sandbox.open_folder("hub")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        sandbox.callback(self.server_close)
        sandbox.callback(self.shutdown)

    def reset(self):
        self.requests, self.mishaps, self.sent = [], [], 0
        self.token, self.ranges, self.page = None, True, 1000

    def handle_error(self, *_):
        """A client that has read enough hangs up."""

    def instead_of_the_real_ones(self, cli):
        return cli.with_env(HF_ENDPOINT=self.url, MODELSCOPE_DOMAIN=self.url)
