"""Passwords, links and sessions, as a browser would use them."""

import gzip
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Reply, eventually
from serving import StandIn, chat, remove_services

PASSWORD = "correct horse battery"


class Browser:
    def __init__(self, pool):
        self.api, self.cookie, self.key = pool.api, None, None

    def __call__(self, method, path, body=None, **headers):
        headers = {"Content_Type": "application/json", "Cookie": self.cookie,
                   "X_Session_Key": self.key, **headers}
        with self.api.connect() as connection:
            connection.request(method, path if path[0] == "/" else f"/api/v1/{path}",
                               body and json.dumps(body),
                               {k.replace("_", "-"): v for k, v in headers.items() if v})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def sign_in(self, **proof):
        reply = self("POST", "session", proof)
        if reply.status == 201:
            self.cookie, self.key = reply.headers["Set-Cookie"].split(";")[0], reply.json()["key"]
        return reply

    def user(self):
        return self("GET", "account").json().get("user")


def link_of(cli, *flags):
    return cli("console", *flags).stdout.strip().rpartition("/")[2]


def signed_in(pool, **proof):
    browser = Browser(pool)
    assert browser.sign_in(**proof).status == 201
    return browser


def with_password(pool, name, **fields):
    cli = pool.user(name, **fields)
    cli("password", input=PASSWORD + "\n")
    return cli


def test_the_console_needs_no_token_and_may_load_nothing_from_outside(pool):
    browser = Browser(pool)
    page, again = browser("GET", "/"), browser("GET", "/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and policy != again.headers["Content-Security-Policy"]
    assert re.search("nonce-(\\w+)", policy)[1].encode() in page.body
    files = re.findall(r'(?:src|href)="([^"]*)"', page.body.decode())
    [script] = [file for file in files if file.endswith(".js")]
    loader = gzip.decompress(browser("GET", script, Accept_Encoding="gzip").body).decode()
    files += ["/" + file for file in re.findall(r'"(assets/[^"]*)"', loader)]
    assert {file.rpartition(".")[2] for file in files} == {"svg", "js", "css"}
    for file in files:
        asset = browser("GET", file, Accept_Encoding="gzip")
        assert gzip.decompress(asset.body) and asset.headers["X-Content-Type-Options"] == "nosniff"
    assert browser("GET", files[0], Accept_Encoding="identity").status == 406
    assert browser("GET", "/assets/../ca.key").status == 404


def test_a_password_is_kept_as_argon2id_and_gives_a_safe_cookie(pool):
    with_password(pool, "小王")
    browser = Browser(pool)
    cookie = browser.sign_in(user="小王", password="ｃｏｒｒｅｃｔ horse battery").headers["Set-Cookie"]
    assert cookie.startswith("__Host-")
    assert {"Secure", "HttpOnly", "SameSite=Strict", "Path=/"} <= set(cookie.split("; "))
    assert browser.user() == "小王"
    stored = b"".join(file.read_bytes() for file in pool.data.glob("pool.db*"))
    assert b"$argon2id$v=19$m=65536,t=3" in stored
    for secret in PASSWORD, browser.key, browser.cookie.partition("=")[2]:
        assert secret.encode() not in stored


def test_neither_half_of_a_session_is_of_use_alone(pool):
    browser, other = (signed_in(pool, link=link_of(pool.admin)) for _ in range(2))
    job = {"command": "true"}
    for half in {"Cookie": None}, {"X_Session_Key": None}, {"X_Session_Key": other.key}:
        assert browser("GET", "status", **half).status == 401
        assert browser("POST", "dry-run", job, **half).status == 401
    in_query = f"?session_key={browser.key}"
    assert browser("GET", "status" + in_query, X_Session_Key=None).status == 200
    assert browser("POST", "dry-run" + in_query, job, X_Session_Key=None).status == 401
    assert browser("POST", "dry-run", job).status == 200


def test_another_site_cannot_sign_a_browser_in(pool):
    browser, proof = Browser(pool), {"link": link_of(pool.admin)}
    assert browser("POST", "session", proof, Sec_Fetch_Site="same-site").status == 403
    assert browser("POST", "session", proof, Content_Type="text/plain").status == 400
    assert browser("POST", "session", proof, Sec_Fetch_Site="same-origin").status == 201


def test_a_link_works_once_and_expires(pool):
    link = link_of(pool.admin)
    with ThreadPoolExecutor(6) as threads:
        statuses = threads.map(lambda _: Browser(pool).sign_in(link=link).status, range(6))
    assert sorted(statuses) == [201] + [401] * 5
    brief = pool.admin.json("console", "--expires", "1s")
    eventually(lambda: time.time() > brief["expires_at"])
    assert Browser(pool).sign_in(link=brief["path"].rpartition("/")[2]).status == 401
    assert "7d at most" in pool.admin.refusal("console", "--expires", "8d", status=2)
    assert "only an admin" in pool.user("zhao").refusal("console", "--user", "admin")


def test_guessing_is_held_up_and_tells_nothing_of_who_exists(pool):
    cli = with_password(pool, "qian")
    for name in "qian", "nobody":
        replies = [Browser(pool).sign_in(user=name, password="a wrong guess") for _ in range(5)]
        assert {(one.status, one.json()["error"]["message"]) for one in replies} == {
            (401, "the name or the password is wrong")}

        def held_up():
            reply = Browser(pool).sign_in(user=name, password="a wrong guess")
            return reply if reply.status == 429 else None

        assert int(eventually(held_up).headers["Retry-After"]) >= 1
    assert signed_in(pool, link=link_of(cli)).user() == "qian"
    eventually(lambda: Browser(pool).sign_in(user="qian", password=PASSWORD).status == 201)


@pytest.mark.parametrize("password, problem", [
    ("short", "10 characters"), ("九个字的中文密码呀", "10 characters"), ("a" * 20, "too easy"),
    ("13800138000", "too easy"), ("abcdefgh" * 200, "longer than")])
def test_a_weak_password_is_refused(pool, password, problem):
    assert problem in pool.admin.refusal("password", input=password, status=2)


def test_a_new_password_needs_the_old_one_or_a_fresh_link_and_ends_other_sessions(pool):
    cli = with_password(pool, "sun")
    here, there = (signed_in(pool, user="sun", password=PASSWORD) for _ in range(2))
    change = {"password": "another good one", "current": "not it"}
    assert here("PUT", "password", change).json()["error"]["field"] == "current"
    assert here("PUT", "password", {**change, "current": PASSWORD}).status == 200
    assert (here.user(), there.user()) == ("sun", None)
    assert Browser(pool).sign_in(user="sun", password=PASSWORD).status == 401
    forgetful = signed_in(pool, link=link_of(cli))
    assert forgetful("PUT", "password", {"password": PASSWORD}).status == 200


def test_access_that_expires_cannot_be_made_lasting_through_the_console(pool, sandbox):
    pool.user("guest")
    issued = pool.admin.json("token", "create", "--user", "guest", "--expires", "1h")
    guest = sandbox.cli()
    guest("login", pool.url, input=issued["token"])
    assert "your access expires" in guest.refusal("password", input=PASSWORD)
    browser = Browser(pool)
    assert browser.sign_in(link=link_of(guest)).json()["expires_at"] == issued["expires_at"]
    assert browser("PUT", "password", {"password": PASSWORD}).status == 403
    assert browser("POST", "tokens", {"note": "n"}).json()["expires_at"] == issued["expires_at"]

    invited = signed_in(pool, link=link_of(pool.admin, "--user", "guest"))
    assert invited("POST", "tokens", {"note": "n"}).json()["expires_at"] is None


def test_a_removed_password_or_user_leaves_no_way_in(pool):
    for remove in ("password", "--remove", "zhou"), ("delete", "User", "zhou"):
        link = link_of(with_password(pool, "zhou"))
        browser = signed_in(pool, user="zhou", password=PASSWORD)
        pool.admin(*remove)
        pool.user("zhou")
        assert browser.user() is None
        assert Browser(pool).sign_in(link=link).status == 401
        assert Browser(pool).sign_in(user="zhou", password=PASSWORD).status == 401


def test_a_session_outlives_the_server_and_reaches_models_but_no_jobs_pages(own_pool):
    browser = signed_in(own_pool, link=link_of(own_pool.admin))
    own_pool.crash_and_restart()
    try:
        StandIn(own_pool, "m"), StandIn(own_pool, "site", protocol="http")
        assert browser("POST", "/v1/chat/completions", chat("m")).status == 200
        assert own_pool.api("GET", "/services/site/health").status == 200
        assert browser("GET", f"/services/site/health?session_key={browser.key}").status == 401
        assert "Max-Age=0" in browser("DELETE", "session").headers["Set-Cookie"]
        assert browser.user() is None
        assert browser("POST", "/v1/chat/completions", chat("m")).status == 401
    finally:
        remove_services(own_pool.admin)
