"""The limits of the monitor and of HTTP, at each and beyond it, under caps on memory and time."""

import contextlib
import json
import re
import resource
import socket
from urllib.parse import urlsplit

import pytest

from support.caps import KIB, MIB, Capped, cap
from support.fleet import free_port
from support.monitor import Monitor, fetch, private_settings
from support.process import TIMEOUT, wait_until
from support.stand_ins import Server

NDJSON = "application/x-ndjson"


@pytest.fixture
def show(sandbox):
    def show(content, expect=0):
        (sandbox.work / "my.json").write_text(content)
        words = ("monitor", "config", "show", "--configuration-file-path", "my.json")
        return Capped(sandbox, cpu_s=30).run(*words, env=private_settings(sandbox), expect=expect)

    return show


def test_a_settings_file_has_1_mib(show):
    assert "planted" in show('{"Urls": "http://planted"}'.ljust(MIB)).stdout
    assert "larger than 1 MiB" in show("{}".ljust(MIB + 1), expect=3).stderr


def test_settings_nest_64_deep(show):
    show('{"a":' * 64 + "1" + "}" * 64)
    assert "less nesting" in show('{"a":' * 65 + "1" + "}" * 65, expect=3).stderr


@pytest.mark.long
def test_there_are_fewer_than_20000_keys(show):
    """Sections, defaults and variables count too."""
    show(json.dumps({"Other": dict.fromkeys(range(19_500), 1)}))
    for count in (20_000, 80_000):
        assert "20,000" in show(json.dumps({"Other": dict.fromkeys(range(count), 1)}), expect=3).stderr


@pytest.fixture(scope="module")
def monitor(module_sandbox):
    monitor = Monitor(module_sandbox)
    cap(monitor.pid, memory_mb=24)
    return monitor


def connect(monitor):
    address = urlsplit(monitor.url)
    return socket.create_connection((address.hostname, address.port), timeout=TIMEOUT)


def status_of(monitor, request):
    with connect(monitor) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(100).split()[1])


HOST = "Host: localhost\r\n"
REQUESTS = {  # the limit, the request of a size, and the statuses at the limit and beyond
    "first line": (8 * KIB, lambda size: "GET /info?a=".ljust(size - 11, "a") + f" HTTP/1.1\r\n{HOST}\r\n", 200, 414),
    "headers": (100, lambda count: f"GET /info HTTP/1.1\r\n{HOST}" + "A: b\r\n" * (count - 1) + "\r\n", 200, 431),
    "head": (32 * KIB, lambda size: f"GET /info HTTP/1.1\r\n{HOST}A: ".ljust(size - 4, "b") + "\r\n\r\n", 200, 431),
    "body": (
        64 * KIB,
        lambda size: f"POST /trace HTTP/1.1\r\n{HOST}Content-Length: {size}\r\n\r\n" + " " * size,
        400,
        413,
    ),
}


@pytest.mark.parametrize("part", REQUESTS)
def test_a_request(monitor, part):
    limit, make, within, beyond = REQUESTS[part]
    assert [status_of(monitor, make(size)) for size in (limit, limit + 1)] == [within, beyond]


def test_a_body_that_is_too_large_is_not_awaited(monitor):
    assert status_of(monitor, f"POST /trace HTTP/1.1\r\n{HOST}Content-Length: {10**12}\r\n\r\n") == 413


def test_the_129th_connection_displaces_the_idlest(monitor):
    def ask(connection):
        connection.sendall(f"GET /processes HTTP/1.1\r\n{HOST}\r\n".encode())
        return connection.recv(4096)

    with contextlib.ExitStack() as stack:
        connections = []
        for _ in range(129):
            connections.append(stack.enter_context(connect(monitor)))
            assert b" 200 " in ask(connections[-1])
        assert connections[0].recv(1) == b""
        assert b" 200 " in ask(connections[1])


@pytest.mark.long
@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (f"POST /trace HTTP/1.1\r\n{HOST}Content-Length: 9\r\n\r\n{{", b" 408 "),
        (f"GET /info HTTP/1.1\r\n{HOST}\r\n", b" 200 "),
    ],
    ids=["in its body", "between requests"],
)
def test_a_silent_client_is_hung_up_on(monitor, sent, answer):
    with connect(monitor) as connection:
        connection.settimeout(2 * TIMEOUT)
        connection.sendall(sent.encode())
        assert answer in connection.makefile("rb").read()


@pytest.mark.long
def test_a_worker_that_outgrows_its_memory_fails_alone(monitor):
    app = monitor.start_app("heap", count=1_500_000)
    assert "more than the 24.0 MiB of memory" in monitor.get("/gcdump", app, expect=None).json["detail"]
    location = monitor.get("/gcdump", app, egressProvider="folder", expect=202).headers["Location"]
    assert "more than the 24.0 MiB of memory" in str(monitor.operation(location, "Failed")["error"])
    assert not list(monitor.egress.glob("*"))
    assert app.go()
    assert monitor.get("/stacks", app).body


@pytest.mark.long
def test_a_worker_has_the_memory_of_its_kind(sandbox):
    monitor = Monitor(sandbox)
    app = monitor.start_app("counters")
    with monitor.open("/livemetrics", app), monitor.open("/trace", app):
        limits = {resource.prlimit(pid, resource.RLIMIT_DATA) for pid in monitor.workers()}
    assert limits == {(256 * MIB, 256 * MIB), (1024 * MIB, 1024 * MIB)}


@pytest.mark.long
def test_metrics_has_10000_series(sandbox):
    metrics = {"IncludeDefaultProviders": False, "Providers": [{"ProviderName": "Fixture-Excess"}]}
    monitor = Monitor(sandbox, {"Metrics": metrics, "GlobalCounter": {"IntervalSeconds": 5}})
    cap(monitor.pid)
    monitor.start_app("excess", series=10_001)
    monitor.wait_until(lambda: "more than 10000 series" in monitor.log, "the warning")
    assert fetch(f"{monitor.metrics_url}/metrics").text.count("\nfixtureexcess_series_") == 10_000


@pytest.mark.long
def test_exceptions_keeps_10000_of_2000_characters(sandbox):
    monitor = Monitor(sandbox, {"InProcessFeatures": {"Exceptions": {"Enabled": True, "TopLevelLimit": 20_000}}})
    cap(monitor.pid, memory_mb=256)
    app = monitor.start_app("excess", count=10_050, length=2001)
    assert monitor.get("/exceptions", app).body == b""
    app.go()

    def whole():
        records = monitor.get("/exceptions", app, accept=NDJSON).records
        return records and records[-1]["id"] > 10_000 and records

    records = wait_until(whole, "the last exceptions", pause=1)
    assert (len(records), {record["message"] for record in records}) == (10_000, {"m" * 2000})


def azure(url, **more):
    settings = {"AccountUri": f"{url}/account", "ContainerName": "box", "SharedAccessSignature": "sig=s"}
    return {"AzureBlobStorage": {"azure": settings | more}}


@pytest.mark.long
@pytest.mark.timeout(600)
def test_the_spool_holds_1000_artifacts(sandbox):
    spool = sandbox.root / "spool"
    egress = azure(f"http://127.0.0.1:{free_port()}") | {"Spool": {"DirectoryPath": str(spool)}}
    monitor = Monitor(sandbox, {"Egress": egress, "InProcessFeatures": {"Exceptions": {"Enabled": True}}})
    cap(monitor.pid, cpu_s=120)
    app = monitor.start_app("idle")
    for count in range(1, 1002):
        assert "dropped" not in monitor.log[-2000:]
        monitor.get("/exceptions", app, egressProvider="azure", expect=202)
        wait_until(lambda count=count: len(list(spool.glob("*.json"))) >= min(count, 1000), "the artifact")
    monitor.wait_until(lambda: "dropped" in monitor.log, "the oldest to go")
    assert len(list(spool.glob("*.data"))) == 1000


class Store(Server):
    def __init__(self):
        self.metadata = {}
        super().__init__()

    def answer(self, request, _):
        self.metadata |= {name[10:]: value for name, value in request.headers.items() if name.startswith("x-ms-meta-")}
        return 201, "text/plain", b""


@pytest.mark.long
def test_an_object_has_2000_bytes_of_metadata(sandbox):
    values = {"first": "a" * 1200, "second": "b" * 1200, "third": "grüße"}
    with Store() as store:
        monitor = Monitor(sandbox, {"Egress": azure(store.url, Metadata={name: name for name in values})})
        cap(monitor.pid)
        app = monitor.start_app("idle", env=values)
        monitor.operation(
            monitor.get("/stacks", app, egressProvider="azure", expect=202).headers["Location"], "Succeeded"
        )
    assert sum(len(name + value) for name, value in store.metadata.items()) <= 2000
    assert (store.metadata["first"], "second" in store.metadata) == (values["first"], False)
    assert re.fullmatch("gr_+e", store.metadata["third"])
