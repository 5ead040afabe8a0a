"""Who gets into the monitor: API keys, Azure AD, TLS, and the limits on requests."""

import base64
import contextlib
import hashlib
import hmac
import json
import re
import signal
import socket
import ssl
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import machine, tokens
from support.monitor import Monitor, fetch, private_settings
from support.tools import Clrlens

SUBJECT = "ae5473b6-8dad-498d-b915-000000000001"
ALGORITHMS = ("ES256", "ES384", "ES512", "RS256", "RS384", "RS512")


def encode(value):
    return (
        base64.urlsafe_b64encode(value if isinstance(value, bytes) else json.dumps(value).encode()).decode().rstrip("=")
    )


def key_settings(jwk, **more):
    return {"Authentication": {"MonitorApiKey": {"Subject": SUBJECT, "PublicKey": encode(jwk)} | more}}


def ask(monitor, token, path="/info"):
    return fetch(monitor.url + path, headers={"Authorization": f"Bearer {token}"} if token else {}, expect=None)


def restarted(monitor, *args, **options):
    monitor.process.signal(signal.SIGTERM)
    monitor.process.wait()
    return Monitor(monitor.sandbox, *args, **options)


def refused_start(clrlens, settings, *options, expect=3):
    file = clrlens.sandbox.work / "wrong.json"
    file.write_text(json.dumps(settings))
    command = ("monitor", "collect", "--configuration-file-path", file, "--urls", "https://127.0.0.1:0", "-m", "false")
    port = ("--diagnostic-port", clrlens.sandbox.tmp / "wrong.sock")
    result = clrlens.run(*command, *port, *options, env=private_settings(clrlens.sandbox), expect=expect)
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def keys(module_sandbox):
    now = int(time.time())
    good = {"aud": tokens.AUDIENCE, "iss": tokens.ISSUER, "sub": SUBJECT, "exp": now + 3600}
    variants = {
        "expiry as text": good | {"exp": str(now + 3600)},
        "among audiences": good | {"aud": ["other", tokens.AUDIENCE]},
        "expired": good | {"exp": now - 400},
        "no expiry": {name: value for name, value in good.items() if name != "exp"},
        "not valid yet": good | {"nbf": now + 3000},
        "another audience": good | {"aud": tokens.AUDIENCE + "x"},
        "another issuer": good | {"iss": "ours"},
        "another subject": good | {"sub": "someone"},
    }
    return tokens.sign(module_sandbox, {name: {"good": good} | variants for name in ALGORITHMS})


@pytest.fixture(scope="module")
def certificates(module_sandbox):
    """An authority, one below it, and a server's certificate for 127.0.0.1 in three forms."""
    folder = module_sandbox.folder("certificates")

    def make(name, *more):
        curve = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}")
        openssl("req", "-x509", *curve, "-keyout", f"{name}.key", "-out", f"{name}.pem", *more)

    def openssl(*args):
        module_sandbox.run(machine.installed("openssl"), *args, cwd=folder)

    make("root")
    make("middle", "-CA", "root.pem", "-CAkey", "root.key")
    make("leaf", "-CA", "middle.pem", "-CAkey", "middle.key", "-addext", "subjectAltName=IP:127.0.0.1")
    (folder / "chain.pem").write_text((folder / "leaf.pem").read_text() + (folder / "middle.pem").read_text())
    openssl("pkcs12", "-export", "-in", "chain.pem", "-inkey", "leaf.key", "-passout", "pass:hush", "-out", "all.pfx")
    openssl("pkey", "-in", "leaf.key", "-aes256", "-passout", "pass:hush", "-out", "locked.key")
    return folder


def test_keys_of_another_library_are_taken_in_every_algorithm(sandbox, keys):
    monitor = Monitor(sandbox, auth=())
    assert ask(monitor, keys["ES256"]["good"]).status == 401
    assert "no authentication is set up" in monitor.log
    for algorithm, before in zip(ALGORITHMS, ("RS512", *ALGORITHMS), strict=False):
        # Member names in capitals, and others beside them, as .NET writes a key.
        jwk = {name.capitalize(): value for name, value in keys[algorithm]["jwk"].items()} | {"KeyOps": [], "X5c": []}
        monitor.reload(key_settings(jwk))
        assert ask(monitor, keys[before]["good"]).status == 401
        assert ask(monitor, keys[algorithm]["good"]).status == 200


def test_wrong_tokens_are_refused_and_never_logged(sandbox, keys):
    made = keys["RS256"]
    monitor = Monitor(sandbox, key_settings(made["jwk"]) | {"Logging": {"LogLevel": {"Default": "Trace"}}}, auth=())
    header, claims, signature = made["good"].split(".")
    symmetric = f"{encode({'alg': 'HS256'})}.{claims}"
    wrong = {
        name: made[name] for name in ("expired", "no expiry", "not valid yet", "another audience", "another issuer")
    }
    cases = [
        *wrong.items(),
        ("no Authorization", None),
        ("not a JWT", "abc"),
        ("not signed", f"{encode({'alg': 'none'})}.{claims}."),
        ("not signed", f"{header}.{claims}."),
        (
            "not signed",
            f"{symmetric}.{encode(hmac.digest(encode(made['jwk']).encode(), symmetric.encode(), 'sha256'))}",
        ),
        ("signature is wrong", f"{header}.{claims}.{made['expired'].split('.')[2]}"),
        ("signature is wrong", keys["RS384"]["good"]),
        ("signature is wrong", keys["ES256"]["good"]),
    ]
    for cause, token in cases:
        assert ask(monitor, made["good"]).status == 200
        reply = ask(monitor, token)
        assert (reply.status, reply.headers["WWW-Authenticate"].split()[0]) == (401, "Bearer"), cause
        assert cause in reply.json["detail"]
    assert ask(monitor, made["another subject"]).status == 403
    assert ask(monitor, made["expiry as text"]).status == ask(monitor, made["among audiences"]).status == 200

    for path in ("/processes", "/env", "/dump", "/gcdump", "/trace", "/logs", "/operations", "/doctor", "/report"):
        assert ask(monitor, None, path).status == 401, path
    assert monitor.log.count("refused GET") == 10
    assert claims not in monitor.log and signature not in monitor.log

    monitor.reload(key_settings(made["jwk"], Issuer="ours"))
    assert (ask(monitor, made["another issuer"]).status, ask(monitor, made["good"]).status) == (200, 401)


def test_a_generated_key_is_good_here_and_for_another_library(sandbox, clrlens):
    key = clrlens.run("monitor", "generatekey", "-o", "machinejson", "-e", "1.00:00:00").json
    token, settings = key.pop("AuthorizationHeader").removeprefix("Bearer "), key["Authentication"]["MonitorApiKey"]
    claims = tokens.verify(sandbox, token, json.loads(base64.urlsafe_b64decode(settings["PublicKey"] + "==")))
    assert claims["sub"] == settings["Subject"] and claims["exp"] == pytest.approx(time.time() + 86400, abs=120)
    monitor = Monitor(sandbox, key, auth=())
    assert ask(monitor, token).status == 200

    text = clrlens.run("monitor", "generatekey", "--output", "Shell").stdout
    variables = dict(re.findall(r'^export (\w+)="(.*)"$', text, re.MULTILINE))
    monitor = restarted(monitor, auth=(), env=variables)
    assert ask(monitor, re.search(r"^Authorization: Bearer (\S+)$", text, re.MULTILINE)[1]).status == 200
    assert ask(monitor, token).status == 401

    text = clrlens.run("monitor", "generatekey").stdout
    assert json.loads(text[text.index("{") :])["Authentication"]["MonitorApiKey"].keys() == {"Subject", "PublicKey"}


def test_a_temporary_key_replaces_the_settings_and_no_auth_warns(sandbox, keys):
    monitor = Monitor(sandbox, key_settings(keys["ES384"]["jwk"]), auth=("--temp-apikey",))
    (token,) = re.findall(r"Authorization: Bearer (\S+)", monitor.log)
    assert [ask(monitor, each).status for each in (token, None, keys["ES384"]["good"])] == [200, 401, 401]
    assert "AUTHENTICATION IS OFF" not in monitor.log
    assert "AUTHENTICATION IS OFF" in restarted(monitor).log


def test_azure_ad_tokens_need_the_tenant_the_audience_and_the_role(sandbox, certificates):
    authority = tokens.Authority(sandbox, certificates / "chain.pem", certificates / "leaf.key")
    azure_ad = {"Instance": authority.instance, "TenantId": "ours", "ClientId": "app", "RequiredRole": "Diagnose"}
    settings = {"Authentication": {"AzureAd": azure_ad}}
    monitor = Monitor(sandbox, settings, auth=(), env={"SSL_CERT_FILE": certificates / "root.pem"})
    assert "asked" not in authority.process.stdout

    def token(tenant="ours", resource="api://app", **claims):
        return authority.token(tenant, resource, **({"roles": ["Read", "Diagnose"]} | claims))

    good = token()
    with ThreadPoolExecutor() as pool:  # these wait for the keys together
        assert {reply.status for reply in pool.map(lambda _: ask(monitor, good), range(5))} == {200}
    assert ask(monitor, token(aud="app")).status == 200
    assert ask(monitor, token(iss=f"{authority.instance}/ours/")).status == 200  # version 1
    assert ask(monitor, token(roles=["Read"])).status == ask(monitor, token(roles=None)).status == 403
    _, claims, signature = good.split(".")
    for cause, wrong in [
        ("another issuer", token(tenant="theirs")),
        ("another audience", token(resource="api://other")),
        ("expired", token(exp=int(time.time()) - 400)),
        ("signature is wrong", f"{token(roles=[]).rpartition('.')[0]}.{signature}"),
        ("not signed with a key of", f"{encode({'alg': 'RS256', 'kid': 'second'})}.{claims}.{signature}"),
    ]:
        reply = ask(monitor, wrong)
        assert reply.status == 401 and cause in reply.json["detail"]
    assert authority.process.stdout.count("/jwks") == 1

    monitor.reload({"Authentication": {"AzureAd": azure_ad | {"AppIdUri": "api://other"}}})
    assert [ask(monitor, each).status for each in (token(resource="api://other"), good)] == [200, 401]

    wary = restarted(monitor, settings, auth=())
    assert ask(wary, good).status == 401
    assert "cannot get the signing keys" in wary.log and "not trusted" in wary.log


def test_wrong_access_settings_stop_the_start(clrlens, keys, certificates):
    azure_ad = {"TenantId": "ours", "ClientId": "app", "RequiredRole": "Diagnose"}
    pfx = {"Path": str(certificates / "all.pfx"), "Password": "not-hush"}
    mismatch = {"Path": str(certificates / "leaf.pem"), "KeyPath": str(certificates / "root.key")}
    for settings, *words in [
        (key_settings({"kty": "oct", "k": "c2VjcmV0"}), "MonitorApiKey:PublicKey", "neither EC nor RSA"),
        (key_settings(keys["ES384"]["jwk"] | {"y": keys["ES384"]["jwk"]["x"]}), "no point on P-384"),
        (key_settings({"kty": "RSA", "n": encode(b"\xff" * 128), "e": "AQAB"}), "2048 bits"),
        (key_settings({}, PublicKey="not a key"), "not a JSON Web Key"),
        ({"Authentication": {"AzureAd": azure_ad | {"TenantId": "common"}}}, "AzureAd:TenantId", "other tenants"),
        ({"Authentication": {"AzureAd": azure_ad | {"Instance": "http://login.test"}}}, "AzureAd:Instance", "https"),
        ({"Kestrel": {"Certificates": {"Default": pfx}}}, "Default:Path", "password"),
        ({"Kestrel": {"Certificates": {"Default": mismatch}}}, "cannot be used together"),
    ]:
        said = refused_start(clrlens, settings)
        assert all(word in said for word in words) and "not-hush" not in said, said


def address_of(url):
    parts = urllib.parse.urlsplit(url)
    return parts.hostname, parts.port


@pytest.mark.parametrize(
    "files", [{"Path": "chain.pem", "KeyPath": "locked.key"}, {"Path": "all.pfx"}], ids=["pem", "pfx"]
)
def test_a_given_certificate_is_served_with_its_chain(sandbox, clrlens, certificates, files):
    values = {name: certificates / file for name, file in files.items()} | {"Password": "hush"}
    env = {f"ASPNETCORE_Kestrel__Certificates__Default__{name}": value for name, value in values.items()}
    monitor = Monitor(sandbox, scheme="https", env=env)
    context = ssl.create_default_context(cafile=certificates / "root.pem")
    with context.wrap_socket(socket.create_connection(address_of(monitor.url)), server_hostname="127.0.0.1") as link:
        assert link.version() == "TLSv1.3"

    for trust in ("root.pem", "leaf.pem"):
        clrlens.run("ps", "--monitor", monitor.url, "--ca", certificates / trust)
    clrlens.run("ps", "--monitor", monitor.url, env={"SSL_CERT_FILE": certificates / "root.pem"})
    assert "not trusted" in clrlens.run("ps", "--monitor", monitor.url, expect=1).stderr
    by_name = monitor.url.replace("127.0.0.1", "localhost")
    assert "mismatch" in clrlens.run("ps", "--monitor", by_name, "--ca", certificates / "root.pem", expect=1).stderr
    system = {"SSL_CERT_FILE": certificates / "root.pem"}
    assert "mismatch" in clrlens.run("ps", "--monitor", by_name, env=system, expect=1).stderr


def test_a_self_made_certificate_is_pinned(sandbox):
    monitor, clrlens = Monitor(sandbox, scheme="https"), Clrlens(sandbox)
    pem = ssl.get_server_certificate(address_of(monitor.url))
    pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest()
    assert pin.hex() in monitor.log
    clrlens.run("ps", "--monitor", monitor.url, "--pin", f"sha256 Fingerprint={pin.hex(':').upper()}")
    assert f"--pin {pin.hex()}" in clrlens.run("ps", "--monitor", monitor.url, expect=1).stderr
    assert "not the pinned one" in clrlens.run("ps", "--monitor", monitor.url, "--pin", "0" * 64, expect=1).stderr
    assert "https://" in clrlens.run("ps", "--monitor", monitor.url.replace("https", "http"), expect=1).stderr
    plain = monitor.metrics_url.replace("http", "https")
    assert "try http://" in clrlens.run("ps", "--monitor", plain, expect=1).stderr


def test_large_and_idle_clients_do_not_keep_out_the_others(sandbox):
    monitor = Monitor(sandbox)
    assert monitor.request("POST", "/trace", body=b" " * 3_000_000, expect=None).status == 413
    assert fetch(f"{monitor.url}/info", headers={"Cookie": "a" * 40_000}, expect=None).status == 431
    assert fetch(f"{monitor.url}/info?{'a' * 9000}", expect=None).status == 414
    with contextlib.ExitStack() as stack:
        for number in range(400):
            stack.enter_context(socket.create_connection(address_of(monitor.url))).sendall(b"GET /info HTTP/1.1\r\nA: ")
            if number % 50 == 0:
                monitor.get("/info")
        monitor.get("/info")


@pytest.mark.long
def test_a_slow_request_ends_after_ten_seconds(sandbox):
    with socket.create_connection(address_of(Monitor(sandbox).url), timeout=60) as slow:
        slow.sendall(b"GET /info HTTP/1.1\r\n")
        assert slow.recv(100).startswith(b"HTTP/1.1 408")
