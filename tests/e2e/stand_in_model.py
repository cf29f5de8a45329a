"""A stand-in for an OpenAI server, with no model behind it. It listens on $PORT.

Its answer is "w0 w1 w2 ", a token to a word, and it goes on from whatever part of that it is given.
Each request is written to $NOTES/requests, and these files in $NOTES steer it:

  unwell, unwell-JOB    /health answers 503
  starting              it does not listen yet
  slow-JOB              each token takes 20 ms

A request's `stand_in` member steers that one: {"pause_at": N, "until_gone": PATH} waits before
token N while the path exists, {"status": N}, {"no_usage": true}, {"pad": N} makes tokens longer,
{"delta": {...}} is sent as a chunk first, {"error_at": N} sends an error event there,
{"crash": true} ends the process, and {"cut_before_usage": true} cuts a stream of several tokens.
"""

import json
import os
import select
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

JOB = os.environ["GPUYARD_JOB_ID"]
NOTES = Path(os.environ.get("NOTES", "/nonexistent"))
PROMPT_TOKENS = 7


def note(name, **facts):
    if NOTES.is_dir():
        with (NOTES / name).open("a") as file:
            file.write(json.dumps({"job": JOB, **facts}) + "\n")


def vector(text):
    """Texts that share words lie near each other."""
    counts = [0.01] * 64
    for word in text.lower().split():
        counts[zlib.crc32(word.encode()) % 64] += 1
    return counts


class Gone(Exception):
    pass


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        if self.path == "/health":
            unwell = (NOTES / "unwell").exists() or (NOTES / f"unwell-{JOB}").exists()
            note("probes", well=not unwell)
            return self.reply(503 if unwell else 200, {})
        self.reply(200, {"job": JOB, "path": self.path, "headers": dict(self.headers),
                         "word": os.environ.get("WORD")}, Set_Cookie="a=b")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Authorization"] != "Bearer " + os.environ["GPUYARD_REPLICA_KEY"]:
            return self.reply(401, {"error": {"message": "not my key"}})
        body = json.loads(raw)
        note("requests", path=self.path, body=body, headers=dict(self.headers))
        self.steer = body.get("stand_in", {})
        if self.steer.get("crash"):
            os._exit(1)
        try:
            if "status" in self.steer:
                self.reply(self.steer["status"], {"message": "as asked"})
            elif self.path == "/v1/embeddings":
                self.embed(body)
            else:
                self.complete(body, chat="messages" in body)
        except (Gone, OSError):
            self.close_connection = True
            note("cancelled")

    def embed(self, body):
        texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
        count = sum(len(text.split()) for text in texts)
        data = [{"index": i, "embedding": vector(text)} for i, text in enumerate(texts)]
        self.reply(200, {"model": "stand-in", "data": data, **self.usage(prompt_tokens=count)})

    def usage(self, **counts):
        if self.steer.get("no_usage"):
            return {}
        return {"usage": {**counts, "total_tokens": sum(counts.values())}}

    def tokens(self, first, count):
        for n in range(first, first + count):
            while n == self.steer.get("pause_at") and os.path.exists(self.steer["until_gone"]):
                if select.select([self.connection], [], [], 0.02)[0]:
                    raise Gone
            if (NOTES / f"slow-{JOB}").exists():
                time.sleep(0.02)
            yield n, f"w{n}{'.' * self.steer.get('pad', 0)} "

    def event(self, data):
        text = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text), text))

    def complete(self, body, chat):
        if chat:
            given = body["messages"][-1]["content"] if body.get("continue_final_message") else ""
        else:
            given = body["prompt"].partition(":")[2]
        first = len(given.split())
        count = body.get("max_tokens", 5 - first)
        head = {"id": f"answer-{JOB}", "object": "chunk", "created": 1, "model": "stand-in"}
        usage = self.usage(prompt_tokens=PROMPT_TOKENS + first, completion_tokens=count)
        if not body.get("stream"):
            text = "".join(token for _, token in self.tokens(first, count))
            said = {"message": {"role": "assistant", "content": text}} if chat else {"text": text}
            choice = {"index": 0, "finish_reason": "length", **said}
            return self.reply(200, {**head, "choices": [choice], "job": JOB, **usage})

        def chunk(finish_reason=None, **delta):
            said = {"delta": delta} if chat else {"text": delta.get("content", "")}
            self.event({**head, "choices": [{"index": 0, "finish_reason": finish_reason, **said}],
                        "job": JOB})

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunk(role="assistant")
        if "delta" in self.steer:
            chunk(**self.steer["delta"])
        for n, token in self.tokens(first, count):
            if n == self.steer.get("error_at"):
                self.event({"error": {"message": "the engine broke"}})
                break
            chunk(content=token)
        else:
            chunk("length")
            if self.steer.get("cut_before_usage") and count > 1:
                raise Gone
            if usage and body.get("stream_options", {}).get("include_usage"):
                self.event({**head, "choices": [], **usage})
        self.event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")
        note("finished")


if __name__ == "__main__":
    while (NOTES / "starting").exists():
        time.sleep(0.02)
    note("replicas", pid=os.getpid(), port=int(os.environ["PORT"]))
    ThreadingHTTPServer.request_queue_size = 256
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
