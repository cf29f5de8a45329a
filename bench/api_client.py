"""A lean HTTPS client for JSON. It shares the processors with the server that it measures."""

import json
import socket
import ssl
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONNECTIONS = 16
PATIENCE_S = 120


@dataclass(frozen=True)
class Api:
    """A server on loopback."""

    port: int
    authority: Path
    token: str

    def context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.authority)

    def dial(self, context: ssl.SSLContext) -> ssl.SSLSocket:
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return context.wrap_socket(plain, server_hostname="127.0.0.1")

    def ask(self, method: str, path: str, body: object = None) -> Any:
        return Connection(self).ask(method, path, body)

    def post_each(self, path: str, bodies: Sequence[object]) -> list[Any]:
        return self.post_all([(path, body) for body in bodies])

    def post_all(self, requests: Sequence[tuple[str, object]]) -> list[Any]:
        """Each connection sends its next request when it has the last one's answer."""
        answers: list[Any] = [None] * len(requests)
        places = iter(range(len(requests)))
        context = self.context()

        def work(_: int) -> None:
            connection = Connection(self, context)
            for place in places:
                answers[place] = connection.ask("POST", *requests[place])

        with ThreadPoolExecutor(CONNECTIONS) as threads:
            list(threads.map(work, range(CONNECTIONS)))
        return answers


class Connection:
    def __init__(self, api: Api, context: ssl.SSLContext | None = None) -> None:
        self.token = api.token
        self.socket = api.dial(context or api.context())
        self.input = self.socket.makefile("rb")

    def ask(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(b"".join(self.stream(method, path, body)))

    def stream(self, method: str, path: str, body: object = None) -> Iterator[bytes]:
        text = "" if body is None else json.dumps(body)
        self.socket.sendall(
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {self.token}\r\nIdempotency-Key: {uuid.uuid4()}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        status = int(self.input.readline().split()[1])
        length = None
        while line := self.input.readline().strip().lower():
            if line.startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        pieces = self.chunks() if length is None else iter([self.input.read(length)])
        if status >= 300:
            raise RuntimeError(f"{method} {path} was answered {status}: {b''.join(pieces)!r}")
        return pieces

    def chunks(self) -> Iterator[bytes]:
        while size := int(self.input.readline(), 16):
            yield self.input.read(size)
            self.input.readline()
        self.input.readline()
