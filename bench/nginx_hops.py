"""Two real nginx servers on loopback, in the places of the gateway and of the agent."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from schedulers import await_that, output_of
from serving_pool import stop

CONFIG = """
daemon off;
pid nginx.pid;
worker_processes {workers};
events {{ worker_connections 4096; }}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  keepalive_requests 1000000000;
  upstream next {{
    server 127.0.0.1:{upstream};
    keepalive 256;
    keepalive_requests 1000000000;
  }}
  server {{
    listen 127.0.0.1:{port} ssl reuseport;
    ssl_protocols TLSv1.3;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    location / {{
      proxy_pass {scheme}://next;
      proxy_http_version 1.1;
      proxy_set_header Connection "";
      proxy_ssl_protocols TLSv1.3;
      proxy_buffering {buffering};
    }}
  }}
}}
"""


@dataclass(frozen=True)
class Tuning:
    workers: int  # of each hop
    buffering: str

    def __str__(self) -> str:
        return f"worker_processes {self.workers}, proxy_buffering {self.buffering}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def hop(scratch: Path, tuning: Tuning, scheme: str, upstream: int) -> Iterator[int]:
    folder, port = Path(tempfile.mkdtemp(prefix="nginx-", dir=scratch)), free_port()
    folder.chmod(0o755)
    output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
              "-nodes", "-subj", "/CN=127.0.0.1", "-keyout", str(folder / "key.pem"),
              "-out", str(folder / "cert.pem"))
    (folder / "nginx.conf").write_text(CONFIG.format(
        workers=tuning.workers, buffering=tuning.buffering, port=port, scheme=scheme,
        upstream=upstream))
    master = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        # It writes that file once it listens.
        await_that(lambda: (folder / "nginx.pid").exists() or master.poll() is not None, 30)
        if master.poll() is not None:
            raise RuntimeError("nginx did not start")
        yield port
    finally:
        stop(master)


@contextmanager
def two_hops(scratch: Path, tuning: Tuning, replica_port: int) -> Iterator[str]:
    """Gives the address of the first."""
    with hop(scratch, tuning, "http", replica_port) as second:
        with hop(scratch, tuning, "https", second) as first:
            yield f"https://127.0.0.1:{first}"
