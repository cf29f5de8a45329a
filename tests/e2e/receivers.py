"""What alerts and notices are sent to, all on loopback.

The mail server and the Alertmanager are real. The chat services are stand-ins.
"""

import base64
import email
import email.policy
import hashlib
import hmac
import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

from harness import eventually, stop

KEY = "SEC-the-signing-key"
TOKEN = "0123456789-the-token"


def add_receiver(cli, name, medium, url, **fields):
    document = {"kind": "Receiver", "name": name, "type": medium, "url": url, "group_wait": "0s"}
    return cli.apply(json.dumps({**document, **fields}))


def state_of(cli, name):
    return next(one for one in cli.json("receiver", "list") if one["name"] == name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def self_signed(sandbox):
    """A server's TLS context, and the certificate to trust."""
    certificate, key = sandbox.path("certificate"), sandbox.path("key")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate.read_text()


def signed(key, message):
    return hmac.new(key.encode(), message.encode(), hashlib.sha256)


def in_base64(signature):
    return base64.b64encode(signature.digest()).decode()


def is_fresh(seconds):
    return abs(time.time() - seconds) < 3600


class Hooks:
    """A webhook, and stand-ins for the chat robots. The path's first part says which it is."""

    def __init__(self, sandbox, tls=None):
        self.taken = {}
        self.paths = []
        self.broken = False
        self.released = threading.Event()
        hooks = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
                hooks.paths.append(self.path)
                status, reply = getattr(hooks, self.path.split("/")[1])(self, raw)
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Location", "/plain/elsewhere")
                    self.end_headers()
                    self.wfile.write((reply if isinstance(reply, str)
                                      else json.dumps(reply)).encode())

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        sandbox.callback(server.server_close)
        sandbox.callback(server.shutdown)
        sandbox.callback(self.released.set)

    def __getitem__(self, name):
        return self.taken.setdefault(name, [])

    def plain(self, request, raw):
        if self.broken:
            return 503, "down for repairs"
        self[request.path.split("/")[2]].append(json.loads(raw))
        return 200, ""

    def hanging(self, *_):
        self.released.wait()
        return 503, ""

    def moved(self, *_):
        return 307, ""

    def missing(self, request, _):
        return 404, f"Cannot POST {request.path}"

    def webhook(self, request, raw):
        timestamp = request.headers["Gpuyard-Timestamp"]
        right = "sha256=" + signed(KEY, f"{timestamp}.{raw}").hexdigest()
        if request.headers["Gpuyard-Signature"] != right or not is_fresh(int(timestamp)):
            return 401, "wrong signature"
        self["webhook"].append(json.loads(raw)["subject"])
        return 204, ""

    def alertmanager(self, request, _):
        self["alertmanager"].append((request.path, request.headers["Authorization"]))
        return 200, ""

    def dingtalk(self, request, raw):
        query = {name: value for name, (value,) in parse_qs(urlsplit(request.path).query).items()}
        milliseconds = int(query.get("timestamp", 0))
        if (query.get("sign") != in_base64(signed(KEY, f"{milliseconds}\n{KEY}"))
                or not is_fresh(milliseconds / 1000)):
            return 200, {"errcode": 310000, "errmsg": "sign not match"}
        if len(raw.encode()) > 20000:
            return 200, {"errcode": 460101, "errmsg": "message too long"}
        self["dingtalk"].append(json.loads(raw)["text"]["content"])
        return 200, {"errcode": 0, "errmsg": "ok"}

    def wecom(self, request, raw):
        content = json.loads(raw)["text"]["content"]
        if not request.path.endswith(f"?key={TOKEN}"):
            return 200, {"errcode": 93000, "errmsg": "invalid webhook url"}
        if len(content.encode()) > 2048:
            return 200, {"errcode": 40058, "errmsg": "text.content exceed max length 2048"}
        self["wecom"].append(content)
        return 200, {"errcode": 0, "errmsg": "ok"}

    def feishu(self, _, raw):
        body = json.loads(raw)
        seconds = int(body.get("timestamp", 0))
        if body.get("sign") != in_base64(signed(f"{seconds}\n{KEY}", "")) or not is_fresh(seconds):
            return 200, {"code": 19021, "msg": "sign match fail"}
        if len(raw.encode()) > 20000 or body["msg_type"] != "post":
            return 200, {"code": 9499, "msg": "Bad Request"}
        (post,) = body["content"]["post"].values()
        self["feishu"].append("".join(part["text"] for line in post["content"] for part in line))
        return 200, {"code": 0, "msg": "success"}

    def slack(self, request, raw):
        body = json.loads(raw)
        if not request.path.endswith(f"/{TOKEN}") or body["mrkdwn"]:
            return 403, "invalid_token"
        self["slack"].append(body["text"])
        return 200, "ok"

    def add_chats(self, cli, **fields):
        for medium, rest, key in (("dingtalk", f"send?access_token={TOKEN}", {"secret": KEY}),
                                  ("wecom", f"send?key={TOKEN}", {}),
                                  ("feishu", TOKEN, {"secret": KEY}), ("slack", TOKEN, {})):
            add_receiver(cli, medium, medium, f"{self.url}/{medium}/{rest}", **key, **fields)


class MailServer:
    """aiosmtpd. With TLS it wants a login. It has no mailbox for anybody called gone."""

    def __init__(self, sandbox, security="starttls"):
        from aiosmtpd.controller import Controller
        from aiosmtpd.smtp import AuthResult

        def log_in(_server, _session, _envelope, _mechanism, given):
            return AuthResult(success=tuple(given) == (b"pool", KEY.encode()), handled=False)

        self.mails = []
        port = free_port()
        self.url = f"{'smtps' if security == 'smtps' else 'smtp'}://127.0.0.1:{port}"
        context, certificate = self_signed(sandbox)
        login = {"authenticator": log_in, "auth_required": True}
        options = {"starttls": {"tls_context": context, "require_starttls": True, **login},
                   "smtps": {"ssl_context": context, "auth_require_tls": False, **login},
                   "none": {}}[security]
        self.fields = {"from": "pool@example.edu"}
        self.fields |= {"username": "pool", "secret": KEY, "ca": certificate} if options else {}
        controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="test",
                                **options)
        controller.start()
        sandbox.callback(controller.stop)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("gone@"):
            return "550 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"

    def add_to(self, cli, name="mail", **fields):
        add_receiver(cli, name, "mail", self.url, **{**self.fields, **fields})


class Alertmanager:
    """It passes on to `webhook` whatever begins or ends."""

    def __init__(self, sandbox, webhook):
        config = sandbox.file(json.dumps({
            "route": {"receiver": "hook", "group_by": ["..."], "group_wait": "0s",
                      "group_interval": "1s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": webhook}]}]}))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        process = subprocess.Popen(
            ["prometheus-alertmanager", f"--config.file={config}", "--cluster.listen-address=",
             f"--storage.path={sandbox.open_folder('alertmanager')}", "--log.level=warn",
             f"--web.listen-address={address}"])
        sandbox.callback(stop, process)

        def ready():
            assert process.poll() is None
            with suppress(OSError):
                return self.firing() == []

        eventually(ready, "the Alertmanager")

    def firing(self):
        with urlopen(f"{self.url}/api/v2/alerts") as reply:
            return json.load(reply)
