"""Who may do what on a hub, and how it may be reached."""

import contextlib
import hashlib
import re

import pytest

from support import machine
from support.hub import Hub, speedscope

OURS = {"X-Clrlens": "1"}


@pytest.fixture(scope="module")
def hub(module_sandbox):
    return Hub(module_sandbox).start()


def sign_in(hub, token):
    reply = hub.call("POST", "session", {"token": token}, None, OURS)
    return reply.headers["Set-Cookie"]


def test_every_route_takes_only_its_roles(hub):
    tokens = {
        "reader": hub.post("tokens", {"role": "reader"})["token"],
        "agent": hub.agent("roles"),
        "enrolment": hub.agent("roles-enrolment", enrol=True),
        "admin": hub.admin,
    }
    people = "profiles profiles/9 profiles/9/file profiles/9/report compare merge services series agents schedules"
    routes = {("GET", path): "reader admin" for path in f"{people} orders orders/9 session /metrics".split()}
    routes |= {("GET", path): "admin" for path in ("tokens", "audit", "backup")}
    routes |= {("POST", path): "admin" for path in ("tokens", "agents", "schedules", "orders")}
    routes |= {("DELETE", f"{path}/9"): "admin" for path in ("tokens", "agents", "schedules", "profiles")}
    uploading = [("POST", "uploads"), ("PUT", "uploads/9"), ("POST", "uploads/9/finish"), ("DELETE", "uploads/9")]
    routes |= dict.fromkeys(uploading, "admin agent")
    routes |= {("POST", "checkin"): "agent", ("POST", "enrol"): "enrolment", ("DELETE", "session"): "reader admin"}

    def status(method, path, token):
        with contextlib.closing(hub.connect()) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request(method, path if path[0] == "/" else f"/api/v1/{path}", None, headers)
            return connection.getresponse().status

    for (method, path), roles in routes.items():
        assert (status(method, path, None), status(method, path, "clrlens_wrong")) == (401, 401), path
        for role, token in tokens.items():
            answer = status(method, path, token)
            assert answer in ((200, 204, 400, 404) if role in roles else (403,)), (method, path, role)
    assert hub.get("/health", token=None)["status"] == "ok"


def test_a_stranger_is_refused_before_the_body(hub):
    with contextlib.closing(hub.connect()) as connection:
        connection.putrequest("PUT", "/api/v1/uploads/9?offset=0")
        connection.putheader("Content-Length", "100000")
        connection.endheaders()
        assert connection.getresponse().status == 401


def test_secrets_are_stored_only_as_hashes_and_privately(hub):
    token = hub.agent("hashed")
    cookie = re.match(r"\w+=(\w+)", sign_in(hub, hub.admin))[1]
    stored = b"".join(file.read_bytes() for file in hub.data.glob("index.sqlite*"))
    for secret in (token.split(".")[0], cookie):
        assert secret[-32:].encode() not in stored
        assert hashlib.sha256(secret.encode()).hexdigest().encode() in stored
    hub.upload(speedscope(A=1))
    assert hub.data.stat().st_mode & 0o777 == 0o700
    assert {file.stat().st_mode & 0o777 for file in hub.data.rglob("*") if file.is_file()} == {0o600}


def test_a_session_ends_by_signing_out_or_with_its_token(hub):
    made = hub.post("tokens", {"role": "reader", "name": "ops"})
    assert {"HttpOnly", "SameSite=Strict"} <= set(sign_in(hub, made["token"]).split("; "))
    first, second = ({"Cookie": f"other=1; {sign_in(hub, made['token']).split(';')[0]}; last=2"} for _ in range(2))
    assert hub.get("session", token=None, headers=first).items() >= {"name": "ops", "role": "reader"}.items()
    hub.call("DELETE", "session", token=None, headers=first | OURS)
    hub.call("GET", "session", token=None, headers=first, expect=401)
    hub.call("GET", "session", token=None, headers=second)
    hub.call("DELETE", "tokens/ops")
    hub.call("GET", "session", token=None, headers=second, expect=401)
    for token in (made["token"], hub.agent("no-person"), ""):
        hub.call("POST", "session", {"token": token}, None, OURS, expect=401)


def test_another_sites_page_cannot_act(hub):
    cookie = {"Cookie": sign_in(hub, hub.admin).split(";")[0]}
    hub.call("POST", "agents", {"name": "forged"}, None, cookie, expect=403)
    hub.call("POST", "session", {"token": hub.admin}, None, expect=403)
    for site in ("cross-site", "same-site"):
        hub.call("GET", "backup", token=None, headers=cookie | {"Sec-Fetch-Site": site}, expect=403)
    preflight = hub.call("OPTIONS", "agents", token=None, headers={"Origin": "http://127.0.0.1:1"}, expect=405)
    assert "Access-Control-Allow-Origin" not in preflight.headers
    hub.call("POST", "agents", {"name": "forged"}, None, cookie | OURS | {"Sec-Fetch-Site": "same-origin"}, expect=201)


def test_enrolment(hub):
    enrolment = hub.agent("daemons", enrol=True)

    def enrol(name, token=enrolment, expect=201):
        return hub.post("enrol", {"name": name}, token=token, expect=expect).get("token")

    first, other = enrol("node-1"), enrol("node-2")
    again = enrol("node-1")
    hub.post("checkin", {}, token=first, expect=401)
    assert hub.post("checkin", {}, token=again)["agent"] == "node-1"
    hub.agent("by-hand")
    enrol("by-hand", expect=409)
    enrol("daemons", expect=409)

    hub.call("DELETE", "agents/node-1")
    enrol("node-1", expect=403)
    hub.post("checkin", {}, token=other)
    hub.call("DELETE", "agents/daemons")
    hub.post("checkin", {}, token=other, expect=401)
    enrol("node-3", expect=401)
    enrol("node-2", hub.agent("new daemons", enrol=True))


def test_an_agent_has_only_its_own_work(hub):
    mine, theirs = hub.agent("mine"), hub.agent("theirs")
    hub.post("schedules", {"name": "theirs", "agent": "theirs", "target": "App", "every_seconds": 60})
    order = hub.post("orders", {"agent": "theirs", "target": "App"})["id"]
    hub.post("checkin", {}, token=theirs)
    errors = [{"schedule": "theirs", "message": "forged"}, {"order": order, "message": "forged"}]
    work = hub.post("checkin", {"errors": errors, "taken": [order]}, token=mine)
    assert (work["schedules"], work["orders"]) == ([], [])

    profile = hub.upload(speedscope(A=1), mine, schedule="theirs", order=order)
    assert (profile["agent"], profile["schedule"], profile["order"]) == ("mine", None, None)
    assert hub.get(f"orders/{order}")["state"] == "waiting"
    assert [schedule["last_error"] for schedule in hub.get("schedules")["schedules"]] == [None]

    guess = {"size": profile["bytes"], "sha256": profile["sha256"]}
    assert hub.post("uploads", guess, token=theirs)["profile"] is None
    hub.post(f"uploads/{hub.send(speedscope(A=2), mine)['id']}/finish", token=theirs, expect=404)


def test_the_audit_log_says_who_did_what(hub):
    reader = hub.post("tokens", {"role": "reader", "name": "auditee"})["token"]
    profile = hub.upload(speedscope(A=3))["id"]
    hub.call("GET", f"profiles/{profile}/file", token=reader)
    hub.call("GET", f"profiles/{profile}/report", token=reader)
    hub.call("DELETE", f"profiles/{profile}")
    hub.call("GET", f"profiles/{profile}/file", token=reader, expect=404)
    page = hub.get("audit?limit=2")
    entries = page["entries"] + hub.get(f"audit?limit=1&after={page['next']}")["entries"]
    assert [(entry["who"], entry["action"]) for entry in entries] == [
        ("admin-1", "delete"),
        ("auditee", "view"),
        ("auditee", "fetch"),
    ]
    assert {(entry["address"], entry["subject"]) for entry in entries} == {("127.0.0.1", f"profile {profile}")}


def test_a_token_pins_the_hubs_own_certificate(sandbox, clrlens):
    hub = Hub(sandbox, listen="https://localhost:0").start()
    assert "Secure" in sign_in(hub, hub.admin).split("; ")
    secret = hub.admin.split(".")[0]
    hub.stop()
    hub.start()
    clrlens.run("hub", "list", "--hub", hub.url, env={"CLRLENS_TOKEN": hub.admin})
    for token in (secret, f"{secret}.{'0' * 64}"):
        refused = clrlens.run("hub", "list", "--hub", hub.url, env={"CLRLENS_TOKEN": token}, expect=1)
        assert "certificate" in refused.stderr

    other = Hub(
        sandbox, "--cert", hub.data / "certificate.pem", data=sandbox.work / "other", listen="https://localhost:0"
    )
    assert "." not in other.start().admin
    clrlens.run(
        "hub", "list", "--hub", other.url, "--ca", hub.data / "certificate.pem", env={"CLRLENS_TOKEN": other.admin}
    )


def test_behind_a_proxy(sandbox):
    hub = Hub(sandbox, "--behind-proxy", "--public-url", "https://hub.example").start()
    assert "." not in hub.admin
    assert "Secure" in sign_in(hub, hub.admin).split("; ")
    hub.call("POST", "agents", {"name": "a"}, headers={"X-Forwarded-For": "claimed, 192.0.2.7"})
    assert hub.get("audit")["entries"][0]["address"] == "192.0.2.7"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--listen http://0.0.0.0:7070", "only for loopback"),
        ("--listen http://0.0.0.0:7070 --behind-proxy", "needs --public-url"),
        ("--behind-proxy --public-url http://hub.example", "must be https"),
        ("--cert a.pem", "is for https"),
        ("--listen https://localhost:0 --cert missing.pem", "missing.pem"),
        ("--webhook ftp://localhost", "--webhook is wrong"),
        ("--keep-for 0", "cannot be zero"),
    ],
)
def test_unsafe_or_wrong_options_are_refused(clrlens, options, words):
    refused = clrlens.run("hub", "serve", "--data", "hub", *options.split(), wrapper=machine.offline(), expect=3)
    assert words in refused.stderr


def test_one_hub_serves_a_folder(hub):
    second = hub.clrlens.run("hub", "serve", "--data", hub.data, "--listen", "http://127.0.0.1:0", expect=1)
    assert "another hub is serving" in second.stderr
