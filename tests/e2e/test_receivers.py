"""Receivers as documents, and each way of sending, through `receiver test`."""

import json
import re
import socket
import sqlite3
from contextlib import closing

import pytest

from harness import PATIENCE_S, Pool
from receivers import KEY, TOKEN, Hooks, MailServer, add_receiver, self_signed, state_of


@pytest.fixture(scope="module")
def pool(module_sandbox):
    return Pool(module_sandbox, "server")


@pytest.fixture
def hooks(sandbox):
    return Hooks(sandbox)


def error_of(cli, name):
    result = json.loads(cli("receiver", "test", name, "--json", status=1).stdout)
    assert not result["sent"] and state_of(cli, name)["last_error"] == result["error"]
    return result["error"]


@pytest.mark.parametrize("fields, complaint", [
    ("type: slack, url: 'ftp://h/x'", "url: for slack it must begin with https://"),
    ("type: webhook, url: 'https://me:hunter2@h/'", "give them as username and secret"),
    ("type: webhook, url: 'https://h\\x/hunter2'", "must have a host"),
    ("type: webhook, url: 'https://h:0/hunter2'", "port must be from 1 to 65535"),
    ("type: webhook, url: 'https://h/hunter2 '", "percent-encode"),
    ("type: webhook, url: 'https://h/(hidden)'", "give it in full"),
    ('type: webhook, url: "https://h", secret: "hunter2\\r\\nA: b"', "control characters"),
    ("type: wecom, url: 'https://h', secret: hunter2", "secret: has no use with type wecom"),
    ("type: mail, url: 'smtp://h'", "from: is missing"),
    ("type: mail, url: 'smtp://h', from: a@b, to: ['a@b, c@d']", "is no mail address"),
    ("type: mail, url: 'smtp://h', from: a@b, username: u, secret: hunter2, plaintext: true",
     "plaintext: cannot go with"),
    ("type: alertmanager, url: 'http://h', hears: [notices]", "takes only alerts"),
    ("type: slack, url: 'https://h', hears: notices, teams: [defualt]", 'mean "default"'),
    ("type: slack, url: 'https://h', ca: /etc/ca.pem", "the text of PEM certificates"),
    ("type: syslog, url: 'unix://dev/log'", "as in unix:///dev/log"),
    ("type: syslog, url: 'udp://h', repeat: 1s", "must be 1m or more")])
def test_a_wrong_receiver_is_refused_without_repeating_its_secret(gpuyard, fields, complaint):
    refusal = gpuyard.refusal("apply", "-f", "-", "--dry-run", status=2,
                              input=f"{{kind: Receiver, name: r, {fields}}}")
    assert complaint in refusal and "hunter2" not in refusal


def test_secrets_are_never_shown_and_a_blanked_document_keeps_them(pool, gpuyard, hooks, sandbox):
    url = f"{hooks.url}/dingtalk/send?access_token={TOKEN}"
    seen = add_receiver(gpuyard, "robot", "dingtalk", url + "x", secret=KEY + "x")
    seen += add_receiver(gpuyard, "robot", "dingtalk", url, secret=KEY)
    shown = gpuyard("get", "Receiver", "robot").stdout
    assert f"{hooks.url}/(hidden)" in shown
    assert "unchanged" in gpuyard.apply(shown)
    seen += shown + gpuyard.apply(shown.replace("language: en", "language: zh"))
    gpuyard("receiver", "test", "robot")
    assert "测试消息" in hooks["dingtalk"][0] and TOKEN in hooks.paths[0]

    other = Hooks(sandbox)
    for stolen in (shown.replace(hooks.url, other.url), shown.replace("robot", "copy"),
                   shown.replace(f"{hooks.url}/(hidden)", f"{other.url}/plain/x"),
                   shown.replace("dingtalk", "alertmanager")):
        assert "give it in full" in gpuyard.refusal("apply", "-f", "-", input=stolen, status=2)

    seen += str(gpuyard.json("get", "Receiver")) + pool.api("GET", "export").body.decode()
    seen += pool.api("DELETE", "documents/Receiver/robot").body.decode() + pool.server.stderr()
    with closing(sqlite3.connect(f"file:{pool.data}/pool.db?mode=ro", uri=True)) as database:
        audit = str(database.execute("SELECT action, subject FROM audit").fetchall())
    assert "secret: (changed)" in audit and "testReceiver" in audit
    assert TOKEN not in seen + audit and KEY not in seen + audit


def test_admins_change_auditors_read_and_members_see_nothing(pool, gpuyard, hooks):
    gpuyard.apply("{kind: Team, name: lab}")
    add_receiver(gpuyard, "lab", "webhook", f"{hooks.url}/plain/x", hears="notices", teams="lab")
    assert "Receiver lab names it" in gpuyard.refusal("delete", "Team", "lab")
    member, auditor = pool.user("li", role="lead"), pool.user("wu", role="auditor")
    assert member.json("get", "Receiver") == []
    assert "no receiver" in member.refusal("get", "Receiver", "lab")
    assert auditor.json("get", "Receiver", "lab")["teams"] == ["lab"]
    for words in (["alerts"], ["silence", "list"], ["receiver", "list"]):
        assert "only admins and auditors" in member.refusal(*words)
        auditor(*words)
    for words in (["receiver", "test", "lab"], ["silence", "create", "--for", "1h"],
                  ["silence", "end", "1"], ["delete", "Receiver", "lab"]):
        assert "only an admin" in auditor.refusal(*words)
    assert 'did you mean "lab"' in gpuyard.refusal("receiver", "test", "labb")


def test_chat_stand_ins_take_the_signatures_and_their_refusals_are_seen(gpuyard, hooks):
    hooks.add_chats(gpuyard)
    add_receiver(gpuyard, "webhook", "webhook", f"{hooks.url}/webhook/x", secret=KEY)
    for medium, complaint in (("dingtalk", "310000: sign not match"), ("feishu", "19021"),
                              ("wecom", "93000"), ("slack", "403: invalid_token"),
                              ("webhook", "401: wrong signature")):
        gpuyard("receiver", "test", medium)
        assert hooks[medium][0].startswith(f"[gpuyard] This is a test of receiver {medium}")
        assert state_of(gpuyard, medium)["last_sent"]
        add_receiver(gpuyard, medium, medium, f"{hooks.url}/{medium}/x")
        assert complaint in error_of(gpuyard, medium)
    add_receiver(gpuyard, "wecom", "wecom", f"{hooks.url}/plain/x")
    assert "does not answer as a robot" in error_of(gpuyard, "wecom")


def test_a_redirect_is_not_followed_and_an_echoed_token_is_not_shown(gpuyard, hooks):
    add_receiver(gpuyard, "r", "webhook", f"{hooks.url}/moved/x")
    assert "redirects are not followed" in gpuyard.refusal("receiver", "test", "r")
    assert hooks.paths == ["/moved/x"]
    add_receiver(gpuyard, "r", "dingtalk", f"{hooks.url}/missing/{TOKEN}", secret=KEY)
    assert "404: Cannot POST (hidden)?timestamp=" in error_of(gpuyard, "r")


def test_https_is_verified_and_an_alertmanager_gets_its_credentials(gpuyard, sandbox):
    context, certificate = self_signed(sandbox)
    hooks = Hooks(sandbox, context)
    url = f"{hooks.url}/alertmanager/"
    add_receiver(gpuyard, "r", "alertmanager", url, secret="s3")
    assert "give its authority as `ca`" in error_of(gpuyard, "r")
    for login in ({}, {"username": "u"}):
        add_receiver(gpuyard, "r", "alertmanager", url, secret="s3", ca=certificate, **login)
        gpuyard("receiver", "test", "r")
    assert hooks["alertmanager"] == [("/alertmanager/api/v2/alerts", "Bearer s3"),
                                     ("/alertmanager/api/v2/alerts", "Basic dTpzMw==")]


@pytest.mark.parametrize("scheme, kind", [("udp", socket.SOCK_DGRAM), ("tcp", socket.SOCK_STREAM),
                                          ("unix", socket.SOCK_DGRAM),
                                          ("unix", socket.SOCK_STREAM)])
def test_syslog_gets_rfc_5424(gpuyard, sandbox, scheme, kind):
    local = scheme == "unix"
    listener = sandbox.enter_context(socket.socket(socket.AF_UNIX if local else socket.AF_INET,
                                                   kind))
    listener.settimeout(PATIENCE_S)
    listener.bind(str(sandbox.path("log")) if local else ("127.0.0.1", 0))
    if kind == socket.SOCK_STREAM:
        listener.listen()
    place = listener.getsockname() if local else "%s:%d" % listener.getsockname()
    add_receiver(gpuyard, "日志", "syslog", f"{scheme}://{place}")
    gpuyard("receiver", "test", "日志")
    if kind == socket.SOCK_STREAM:
        listener = sandbox.enter_context(listener.accept()[0])
    message = listener.recv(4096)
    if scheme == "tcp":
        length, message = message.split(b" ", 1)
        assert int(length) == len(message)
    assert re.fullmatch(r"<29>1 [\d-]{10}T[\d:]{8}Z \S+ gpuyard - alerts - "
                        "\ufeffThis is a test of receiver 日志\n?", message.decode())


@pytest.mark.root
@pytest.mark.filterwarnings("ignore:Requiring AUTH")  # aiosmtpd does not count smtps as TLS
@pytest.mark.parametrize("security", ["starttls", "smtps"])
def test_mail_leaves_only_over_verified_tls_and_with_the_right_login(gpuyard, sandbox, security):
    server, name = MailServer(sandbox, security), "信息中心的值班邮箱 =?UTF-8?B?eA==?= <b>"
    server.add_to(gpuyard, name)
    assert "nobody to write to" in error_of(gpuyard, name)
    for fields, complaint in (({"ca": None}, "give its authority"), ({"secret": "wrong"}, "535"),
                              ({"to": "gone@example.edu"}, "550 no such mailbox")):
        server.add_to(gpuyard, name, **{"to": "it@example.edu", **fields})
        assert complaint in error_of(gpuyard, name)
    server.add_to(gpuyard, name, to=["gone@example.edu", "it@example.edu"], language="zh")
    gpuyard("receiver", "test", name)
    (mail,) = server.mails
    assert mail.recipients == ["it@example.edu"] and not mail.defects
    assert mail["Subject"] == f"[gpuyard] 这是发给接收方 {name} 的测试消息"
    assert mail.get_content_type() == "text/plain" and name in mail.get_content()


@pytest.mark.root
def test_a_mail_server_without_tls_is_used_only_when_that_is_allowed(gpuyard, sandbox):
    server = MailServer(sandbox, "none")
    server.add_to(gpuyard, to="it@example.edu")
    assert "plaintext: true" in error_of(gpuyard, "mail")
    server.add_to(gpuyard, to="it@example.edu", plaintext=True)
    gpuyard("receiver", "test", "mail")
    assert len(server.mails) == 1
