"""`--monitor URL`: against our monitor, and against a stand-in that holds to Microsoft's OpenAPI document."""

import contextlib
import http.server
import json
import re
import selectors
import signal
import socket
import threading
import urllib.parse
from pathlib import Path

import jsonschema
import pytest

from support import machine
from support.monitor import Monitor
from support.process import wait_until
from support.stores import free_ports
from support.tools import Clrlens


class Remote:
    """A monitor with TLS and a key, and the options that get into it."""

    def __init__(self, sandbox):
        self.monitor = Monitor(sandbox, auth=("--temp-apikey",), scheme="https")
        self.monitor.token = re.search(r"Bearer (\S+)", self.monitor.log)[1]
        self.pin = re.search(r"\b[0-9a-f]{64}\b", self.monitor.log)[0]
        token_file = sandbox.root / "token"
        token_file.write_text(f"Authorization: Bearer {self.monitor.token}\r\n", encoding="utf-16")
        self.options = ("--monitor", self.monitor.url + "/", "--pin", self.pin, "--token-file", token_file)
        self.idle = self.monitor.start_app("idle", name="Orders.Api")
        self.other = self.monitor.start_app("exception-storm", name="Pricing", ms=500)


@pytest.fixture(scope="module")
def remote(module_sandbox):
    return Remote(module_sandbox)


@contextlib.contextmanager
def serving(handler, **attributes):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_ps_lists_the_monitors_processes(clrlens, remote):
    rows = clrlens.json("ps", *remote.options)["tables"]["processes"]
    assert {(row["pid"], row["name"]) for row in rows} == {
        (remote.idle.pid, "Orders.Api"),
        (remote.other.pid, "Pricing"),
    }
    assert all(re.match(r"\d+\.\d+", row["runtime"] or "") for row in rows)
    clrlens.run("ps", *remote.options[:4], env={"CLRLENS_TOKEN": remote.monitor.token})
    assert "CLRLENS_TOKEN" in clrlens.run("ps", *remote.options[:4], expect=1).stderr


def test_a_trace_is_stopped_in_good_order(clrlens, remote, work, oracle):
    trace = work / "trace.nettrace"
    trace.write_text("earlier")
    client = clrlens.start("trace", "collect", *remote.options, "-n", "pricing", "--format", "speedscope")
    client.wait_until(lambda: len(list(work.glob("trace.*.nettrace"))) == 1 and trace.exists(), "the first bytes")
    remote.other.go()
    client.signal(signal.SIGINT)
    client.wait()
    assert clrlens.json("report", trace, "info")["summary"]["complete"] and oracle.info(trace)["events"] > 0
    assert "ThrowAndCatch" in clrlens.run("report", trace, "cpu", "--tree").stdout
    assert (work / "trace.speedscope.json").exists() and trace.stat().st_mode & 0o777 == 0o600


def test_providers_and_their_arguments_arrive(clrlens, remote):
    wanted = ("--providers", "System.Runtime:0:4:EventCounterIntervalSec=1", "--duration", "3s", "-o", "-")
    trace = clrlens.run("trace", "collect", *remote.options, "-p", remote.idle.pid, *wanted).stdout_bytes
    events = clrlens.json("report", "-", "info", input=trace)["tables"]["events"]
    assert ("System.Runtime", "EventCounters") in {(row["provider"], row["name"]) for row in events}


def test_a_snapshot_and_a_dump_are_fetched(clrlens, remote, work, oracle):
    clrlens.run("gcdump", "collect", *remote.options, "-n", "Orders.Api")
    (snapshot,) = work.glob(f"*_{remote.idle.pid}.gcdump")
    assert clrlens.json("report", snapshot, "heap")["summary"]["complete"]
    result = clrlens.run("dump", "collect", *remote.options, "-n", "Orders.Api", "--type", "Heap", "-o", "app.dmp")
    assert result.stdout.endswith("Complete\n") and oracle.dump(work / "app.dmp")["threads"]


def test_the_doctor_finds_the_fault_from_afar(clrlens, remote):
    app = remote.monitor.start_app("exception-storm", name="Stormy", ms=60000)
    app.send("go")
    report = clrlens.json("doctor", *remote.options, "Stormy", "--duration", "4s")
    app.close()
    wait_until(lambda: app.uid not in remote.monitor.uids(), "the app to leave")
    (finding,) = (each for each in report["tables"]["findings"] if "exception" in each["id"])
    assert "Exceptions." in finding["culprit"] and f"--monitor {remote.monitor.url} " in finding["command"]
    assert "silent-provider" not in {warning["code"] for warning in report["warnings"]}


def test_what_cannot_be_done_is_refused_with_the_cause(clrlens, remote, work):
    for command, code, cause in [
        (("gcdump", "collect"), 3, "several processes"),
        (("gcdump", "collect", "-p", "1"), 1, "no process with pid 1"),
        (("gcdump", "collect", "-n", "Nothing"), 3, "(Orders.Api)"),
        (("gcdump", "collect", "--force"), 3, "--force does not go with --monitor"),
        (("trace", "collect", "--last", "5s"), 3, "--last does not go with --monitor"),
        (("dump", "collect", "--start-when", "memory>1%"), 3, "--start-when does not go with --monitor"),
        (("trace", "collect", "-n", "Pricing", "--buffersize", "2000"), 1, "400 Bad Request"),
    ]:
        assert cause in clrlens.run(*command, *remote.options, expect=code).stderr
    assert "--monitor, which is missing" in clrlens.run("ps", "--pin", remote.pin, expect=3).stderr
    assert "its metrics" in clrlens.run("ps", "--monitor", remote.monitor.metrics_url, expect=1).stderr
    assert "refused" in clrlens.run("ps", "--monitor", f"http://127.0.0.1:{free_ports(1)[0]}", expect=1).stderr
    assert not any(work.iterdir())


class Proxy(http.server.BaseHTTPRequestHandler):
    """Whatever is asked for, it leads to the one port on loopback that it was given."""

    def do_CONNECT(self):
        self.server.asked.append(self.path)
        is_known = self.headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
        self.send_response(200 if is_known else 407)
        self.end_headers()
        with socket.create_connection(("127.0.0.1", self.server.target)) as far, selectors.DefaultSelector() as both:
            both.register(far, selectors.EVENT_READ, self.connection)
            both.register(self.connection, selectors.EVENT_READ, far)
            with contextlib.suppress(ConnectionError):
                while is_known and (data := (ready := both.select()[0][0]).fileobj.recv(65536)):
                    ready.data.sendall(data)

    def log_message(self, *_):
        pass


def test_a_proxy_is_used_for_all_but_loopback(clrlens, remote):
    with serving(Proxy, asked=[], target=urllib.parse.urlsplit(remote.monitor.url).port) as proxy:
        env = {"https_proxy": proxy.url.replace("//", "//me:p%40ss@"), "no_proxy": "other.test", "NO_PROXY": None}
        clrlens.run("ps", *remote.options, env=env)
        assert not proxy.asked
        afar = ("ps", "--monitor", "https://monitor.test", *remote.options[2:])
        assert "Orders.Api" in clrlens.run(*afar, env=env).stdout and set(proxy.asked) == {"monitor.test:443"}
        said = clrlens.run(*afar, env=env | {"https_proxy": proxy.url.replace("//", "//me:wrong@")}, expect=1).stderr
        assert "407" in said and "wrong" not in said


def test_names_are_found_in_the_hosts_file_and_in_dns(sandbox, clrlens):
    script = Path(__file__).with_name("support") / "own_names.py"
    wrapper = [*machine.permitted("unshare", "--map-root-user", "--net", "--mount"), "/usr/bin/python3", script]
    env = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"))
    for host, cause in [("listed", "refused"), ("orders", "refused"), ("absent", "DNS knows no such name")]:
        assert cause in clrlens.run("ps", "--monitor", f"http://{host}:1", wrapper=wrapper, env=env, expect=1).stderr


# EventPipeConfiguration, as dotnet-monitor 10 describes it.
LEVELS = ["LogAlways", "Critical", "Error", "Warning", "Informational", "Verbose"]
PROVIDER = {
    "name": {"type": "string"},
    "keywords": {"type": "string", "pattern": "^0x[0-9A-F]+$"},
    "eventLevel": {"enum": LEVELS},
    "arguments": {"type": "object", "additionalProperties": {"type": "string"}},
}
CONFIGURATION = {
    "required": ["providers"],
    "additionalProperties": False,
    "properties": {
        "providers": {"minItems": 1, "items": {"properties": PROVIDER, "additionalProperties": False}},
        "requestRundown": {"type": "boolean"},
        "bufferSizeInMB": {"type": "integer", "minimum": 1, "maximum": 1024},
    },
}


class StandIn(http.server.BaseHTTPRequestHandler):
    """Microsoft's monitor is not to be had. This one records with their dotnet-trace, and breaks off its dumps."""

    protocol_version = "HTTP/1.1"

    def reply(self, body, missing=0):
        self.send_response(200)
        self.send_header("Content-Length", len(body) + missing)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        process = {"pid": 1, "uid": "cd4da319-fa9e-4987-ac4e-e57b2aac248b", "name": "dotnet"}
        answers = {
            "/info": {"version": "10.0.4", "capabilities": [{"name": "metrics", "enabled": True}]},
            "/processes": [process | {"isDefault": True}, {"pid": 2, "uid": "0", "name": None, "isDefault": False}],
            "/process": process | {"commandLine": "dotnet \x1b[2J", "managedEntryPointAssemblyName": None},
        }
        path = urllib.parse.urlsplit(self.path).path
        self.reply(json.dumps(answers[path]).encode()) if path in answers else self.reply(b"\x7fELF", missing=1)

    def do_POST(self):
        wanted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        jsonschema.validate(wanted, CONFIGURATION)
        providers = []
        for each in wanted["providers"]:
            arguments = each.get("arguments", {})
            assert arguments.get("EventCounterIntervalSec", "5") == "5"
            pairs = ";".join(f'{key}="{value}"' for key, value in arguments.items())
            providers.append(f"{each['name']}:{each['keywords']}:{each['eventLevel']}:{pairs}".rstrip(":"))
        seconds = int(re.search(r"durationSeconds=(\d+)", self.path)[1])
        file = self.server.microsoft.sandbox.root / "theirs.nettrace"
        options = ("--providers", ",".join(providers), "--duration", f"00:00:{seconds:02}", "-o", file)
        self.server.microsoft.run("dotnet-trace", "collect", "-p", self.server.app.pid, *options)
        self.reply(file.read_bytes(), self.server.missing)

    def log_message(self, *_):
        pass


def test_microsofts_api_is_enough(clrlens, apps, microsoft, work):
    app = apps.start("exception-storm", ms=60000)
    app.send("go")
    with serving(StandIn, app=app, microsoft=microsoft, missing=1) as theirs:
        assert "\x1b" not in clrlens.run("ps", "--monitor", theirs.url).stdout
        assert "cut short" in clrlens.run("dump", "collect", "--monitor", theirs.url, expect=1).stderr
        assert not any(work.iterdir())
        said = clrlens.run("trace", "collect", "--monitor", theirs.url, "--duration", "500ms", expect=2).stderr
    app.close()
    assert "are in trace.nettrace" in said
    for view in ("wall", "exceptions"):
        assert "ThrowAndCatch" in clrlens.run("report", "trace.nettrace", view, "--format", "json").stdout


@pytest.mark.long
def test_the_doctor_needs_no_more_than_microsofts_api(sandbox, apps, microsoft):
    app = apps.start("exception-storm", ms=60000)
    app.send("go")
    with serving(StandIn, app=app, microsoft=microsoft, missing=0) as theirs:
        report = Clrlens(sandbox).json("doctor", "--monitor", theirs.url, "--duration", "3s")
    assert any("Exceptions." in (each["culprit"] or "") for each in report["tables"]["findings"])
