"""Each route of the monitor, on real processes. One monitor in listen mode serves the whole file."""

import http.client
import json
import os
import re
import signal
import struct
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import jsonschema
import pytest

from support import machine
from support import monitor_shapes as shapes
from support.monitor import Monitor, Reply, fetch, private_settings
from support.monitor_shapes import shaped
from support.process import is_running, wait_until
from support.tools import Clrlens, read_speedscope

NDJSON = "application/x-ndjson"
FLOOD = {"providers": [{"name": "Fixture-Flood", "keywords": "0xFFFFFFFFFFFFFFFF", "eventLevel": "Verbose"}]}


@pytest.fixture(scope="module")
def monitor(module_sandbox):
    settings = {
        "DefaultProcess": {"Filters": [{"ProcessName": "orders"}]},
        "InProcessFeatures": {"Exceptions": {"Enabled": True, "TopLevelLimit": 3}},
        "CorsConfiguration": {"AllowedOrigins": "https://a.test;https://b.test"},
        "Metrics": {"Providers": [{"ProviderName": "Fixture-Counters", "CounterNames": ["level"]}]},
    }
    return Monitor(module_sandbox, settings)


@pytest.fixture(scope="module")
def orders(monitor):
    return monitor.start_app("counters", name="Orders", env={"PLANTED": "grüße=1"})


@pytest.fixture(scope="module")
def incident(monitor):
    return monitor.start_app("incident", name="Incident", rate=1)


@pytest.fixture(scope="module")
def web(monitor):
    return monitor.start_web()


def saved(work, reply, name):
    (work / name).write_bytes(reply.body)
    return work / name


def detail(reply):
    assert reply.headers["Content-Type"].startswith("application/problem+json")
    return shaped(reply.json, shapes.PROBLEM)["detail"]


def stop_and_read(monitor, response):
    monitor.request("DELETE", response.headers["Location"], stop="true", expect=202)
    with response:
        return Reply(response.status, response.headers, response.read())


def test_processes(monitor, orders, incident):
    listed = {row["pid"]: row for row in shaped(monitor.get("/processes").json, shapes.PROCESSES)}
    assert listed[orders.pid] == {"pid": orders.pid, "uid": orders.uid, "name": "dotnet", "isDefault": True}
    assert not listed[incident.pid]["isDefault"]
    for query in ({}, {"pid": orders.pid}, {"name": "ORDERS"}, {"pid": orders.pid, "name": "dotnet"}):
        process = shaped(monitor.get("/process", **query).json, shapes.PROCESS)
        assert (process["uid"], process["managedEntryPointAssemblyName"]) == (orders.uid, "Orders")
    assert process["operatingSystem"] == "Linux"
    monitor.wait_until(lambda: monitor.get("/process").json["commandLine"].endswith("Orders.dll counters"))
    assert shaped(monitor.get("/env").json, shapes.ENVIRONMENT)["PLANTED"] == "grüße=1"


def test_info(monitor):
    info = shaped(monitor.get("/info").json, shapes.INFO)
    assert (info["diagnosticPortMode"], info["diagnosticPortName"]) == ("Listen", str(monitor.port))
    enabled = {row["name"] for row in info["capabilities"] if row["enabled"]}
    assert enabled == {"exceptions", "call_stacks", "metrics", "http_egress", "clrlens"}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/process?name=dotnet", None, "processes match"),
        ("/process?pid=1", None, "no process matches"),
        ("/process?pid=x", None, "pid is not a number"),
        ("/dump?type=Huge", None, "'Huge' is not one of Mini, WithHeap"),
        ("/trace?profile=Cpu,Nope", None, "no profile 'Nope'"),
        ("/trace?durationSeconds=-2", None, "durationSeconds"),
        ("/doctor?durationSeconds=-1", None, "durationSeconds"),
        ("/gcdump?egressProvider=nowhere", None, "no egress provider 'nowhere'"),
        ("/report?view=--help", None, "is not one of overview"),
        ("/trace", b"{", "cannot read the request"),
        ("/trace", {}, "needs Profile or Providers"),
        ("/trace", {"providers": [{"keywords": "1"}]}, "Name is missing"),
        ("/trace", {"providers": [{"name": "a", "keywords": "many"}]}, "is not a mask"),
        ("/trace", FLOOD | {"bufferSizeInMB": 5000}, "from 1 to 1024"),
        ("/logs", {"filterSpecs": {'a";b': "Debug"}}, "a category cannot hold"),
        ("/livemetrics", {"meters": [{"meterName": 'a";SessionId=1'}]}, "a name cannot hold"),
        ("/livemetrics", {"includeDefaultProviders": False}, "no provider"),
        ("/collectionrules/none", None, "no rule 'none'"),
        ("/operations/none", None, "no operation"),
    ],
)
def test_a_wrong_request_is_told_why(monitor, orders, incident, path, body, cause):
    assert cause in detail(monitor.request("GET" if body is None else "POST", path, body=body, expect=400))


def test_what_is_not_served(monitor, orders):
    assert "/parameters is not supported" in detail(monitor.request("POST", "/parameters", body={}, expect=501))
    monitor.get("/stacks", accept="image/png", expect=406)
    fetch(f"{monitor.metrics_url}/metrics")
    for path in monitor.get("/openapi.json").json["paths"].keys() - {"/metrics"}:
        fetch(monitor.metrics_url + path, expect=404)


def test_dump(monitor, orders, oracle, work):
    reply = monitor.get("/dump")
    assert re.search(r'filename="?core_\d{8}_\d{6}_\d{3}\b', reply.headers["Content-Disposition"])
    assert struct.unpack_from("4s12xH", reply.body) == (b"\x7fELF", 4)
    assert "Fixture.CounterSource" in json.dumps(oracle.dump(saved(work, reply, "core"))["types"])
    assert len(monitor.get("/dump", type="mini").body) < len(reply.body)


@pytest.mark.long
def test_a_capture_waits_for_a_dump_under_way(monitor, orders):
    def writer():
        status = Path(f"/proc/{orders.pid}/status").read_text()
        return "(tracing stop)" in status and int(re.search(r"TracerPid:\s*(\d+)", status)[1])

    with ThreadPoolExecutor() as pool:
        dump = pool.submit(monitor.get, "/dump")
        pid = wait_until(writer, "the app's createdump", pause=0.002)
        os.kill(pid, signal.SIGSTOP)  # as if the dump were large
        try:
            stacks = pool.submit(monitor.get, f"/stacks?uid={orders.uid.replace('-', '')}")
            assert not wait([stacks], timeout=0.5).done, stacks.result()
        finally:
            os.kill(pid, signal.SIGCONT)
        assert "Program.Main" in stacks.result().text
        assert dump.result().body[:4] == b"\x7fELF"


def test_gcdump_to_a_client_and_to_a_folder(monitor, orders, microsoft, work):
    reply = monitor.get("/gcdump")
    assert re.search(rf"\d{{8}}_\d{{6}}_\d{{3}}_{orders.pid}\.gcdump", reply.headers["Content-Disposition"])
    assert "Fixture.CounterSource" in microsoft.run("dotnet-gcdump", "report", saved(work, reply, "a.gcdump")).stdout

    location = monitor.get("/gcdump", egressProvider="folder", tags="nightly, heap", expect=202).headers["Location"]
    assert "cannot be stopped" in detail(monitor.request("DELETE", location, stop="true", expect=400))
    monitor.operation(location, "Succeeded")
    done = shaped(monitor.get(location, expect=201).json, shapes.OPERATION)
    assert (done["tags"], done["egressProviderName"], done["isStoppable"]) == (["nightly", "heap"], "folder", False)
    assert Path(done["resourceLocation"]).parent == monitor.egress
    assert Path(done["resourceLocation"]).read_bytes()[:30] == reply.body[:30]
    tagged = shaped(monitor.get("/operations", tags="heap", pid=orders.pid).json, shapes.OPERATIONS)
    assert [row["operationId"] for row in tagged] == [done["operationId"]]
    assert monitor.get("/operations", tags="heap,other").json == monitor.get("/operations", pid=1).json == []


def test_traces(monitor, incident, web, oracle, work, clrlens):
    with ThreadPoolExecutor() as pool:
        usual = pool.submit(monitor.get, "/trace", incident, durationSeconds=2)
        listed = pool.submit(monitor.request, "POST", "/trace", incident, FLOOD, durationSeconds=1)
        requests = monitor.open("/trace", web, profile="http,logs", durationSeconds=-1)
    monitor.operation(requests.headers["Location"], "Running")
    fetch(f"{web.url}/log/5")
    fetch(f"{web.url}/answer/200/after")

    providers = {row["provider"] for row in oracle.info(saved(work, usual.result(), "usual.nettrace"))["counts"]}
    assert {"System.Runtime", "Microsoft-DotNETCore-SampleProfiler"} <= providers
    assert "Grpc" not in str(clrlens.json("report", "usual.nettrace", "info")["warnings"])
    assert "Incident.Chatter" in json.dumps(oracle.stacks(saved(work, listed.result(), "a.nettrace"), "Fixture-Flood"))
    file = saved(work, stop_and_read(monitor, requests), "web.nettrace")
    assert "/log/5" in json.dumps(oracle.events(file, "Microsoft-Diagnostics-DiagnosticSource"))
    assert "order 5 is" in json.dumps(oracle.events(file, "Microsoft-Extensions-Logging"))
    assert monitor.operation(requests.headers["Location"], "Succeeded")["isStoppable"]


def sessions_of(app):
    """A runtime has a thread for each session that it streams, and one of the same name for commands."""
    names = [task / "comm" for task in Path(f"/proc/{app.pid}/task").iterdir()]
    return sum(name.exists() and name.read_text().startswith(".NET EventPipe") for name in names) - 1


def test_limits_and_clients_that_leave(monitor, orders):
    wait_until(lambda: not monitor.workers())
    before = sessions_of(orders)
    streams = [monitor.open("/livemetrics", durationSeconds=-1) for _ in range(3)]
    assert sessions_of(orders) == before + 3
    assert "3 at a time" in detail(monitor.get("/livemetrics", expect=429))
    monitor.get("/stacks")

    monitor.request("DELETE", streams[0].headers["Location"])
    with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
        streams[0].read()
    for stream in streams:
        stream.close()
        monitor.operation(stream.headers["Location"], "Cancelled")
    wait_until(lambda: not monitor.workers() and sessions_of(orders) == before, "the captures to end")
    assert "has ended" in detail(monitor.request("DELETE", streams[0].headers["Location"], expect=400))


def test_a_slow_client_holds_the_worker_up(monitor, orders):
    def state(pid, key):
        return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    before_kib = state(monitor.pid, "VmData")
    with monitor.open("/dump") as response:
        (worker,) = monitor.workers()
        wait_until(lambda: "pipe" in Path(f"/proc/{worker}/wchan").read_text(), "the worker to wait")
        assert state(monitor.pid, "VmData") < before_kib + 4096
        assert len(response.read()) > 30 << 20


def logged(monitor, web, order, *args, **options):
    response = monitor.open("/logs", web, *args, durationSeconds=-1, **options)
    fetch(f"{web.url}/log/{order}")
    return stop_and_read(monitor, response)


def test_logs(monitor, web):
    warning, error = (row for row in logged(monitor, web, 1, accept=NDJSON).records if row["Category"] == "Planted")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ", warning.pop("Timestamp"))
    assert warning.pop("Scopes")[-1]["Tenant"] == "north"
    assert warning == {
        "LogLevel": "Warning",
        "EventId": 7,
        "EventName": "Late",
        "Category": "Planted",
        "Message": 'order 1 is "late"',
        "State": {"Message": 'order 1 is "late"', "Order": "1", "{OriginalFormat}": 'order {Order} is "late"'},
    }
    assert error["Exception"] == "System.InvalidOperationException: planted"

    text = logged(monitor, web, 2, level="Debug")
    assert text.headers["Content-Type"] == "text/plain"
    assert re.search(r"Z dbug: Planted\[0\]\n {6}=> .*Tenant:north.*\n {6}looking for 2\tin \\x1b\[2J\n", text.text)

    body = {"logLevel": "Error", "filterSpecs": {"Planted": None}, "useAppFilters": False}
    sequence = logged(monitor, web, 3, body, "application/json-seq")
    assert sequence.body.startswith(b"\x1e")
    assert [row["Message"] for row in sequence.records] == ["gave up"]


def test_live_metrics(monitor, orders):
    body = {"includeDefaultProviders": False, "meters": [{"meterName": "Fixture.Meter"}]}
    usual, meters = (monitor.open("/livemetrics", None, each, durationSeconds=-1) for each in (None, body))
    orders.go()

    def find(response, name, tags=""):
        for line in response:
            reading = shaped(json.loads(line.removeprefix(b"\x1e")), shapes.READING)
            if reading["name"] == name and tags in reading["tags"]:
                return reading
        raise AssertionError(f"{name} never came")

    with usual, meters:
        assert usual.headers["Content-Type"] == "application/json-seq"
        level = find(usual, "level")
        assert (level["provider"], level["displayName"], level["unit"], level["value"]) == (
            ("Fixture-Counters", "Level", "m", 42.5)
        )
        assert find(usual, "exception-count")["counterType"] == "Rate"
        assert find(meters, "fixture.latency", "Percentile=95")["value"] == pytest.approx(950, rel=0.02)


def test_stacks(monitor, incident, work):
    stacks = shaped(monitor.get("/stacks", incident, accept="application/json").json, shapes.STACKS)["stacks"]
    sleeper = next(stack for stack in stacks if stack["threadName"] == "sleeper 1")
    assert Path(f"/proc/{incident.pid}/task/{sleeper['threadId']}/comm").read_text() == "sleeper 1\n"
    frame = next(frame for frame in sleeper["frames"] if frame["methodName"] == "SleepForever")
    assert (frame["typeName"], frame["moduleName"], frame["methodToken"] >> 24) == ("Fixture.Work", "Incident.dll", 6)

    text = monitor.get("/stacks", incident).text
    assert f"Thread: (0x{sleeper['threadId']:X}) sleeper 1\n  System.Private.CoreLib.dll!" in text
    assert text.count("\n  Incident.dll!Fixture.Work.SleepForever\n") == 3

    page = read_speedscope(saved(work, monitor.get("/stacks", incident, accept="application/speedscope+json"), "s"))
    (sample,) = next(profile for profile in page["profiles"] if "sleeper 1" in profile["name"])["samples"]
    names = [page["shared"]["frames"][index]["name"] for index in reversed(sample)]
    assert names == [f"{f['moduleName']}!{f['typeName']}.{f['methodName']}" for f in sleeper["frames"]]


def test_exceptions(monitor, incident):
    assert monitor.get("/exceptions", incident).body == b""
    for _ in range(5):
        incident.go()

    def latest():
        records = monitor.get("/exceptions", incident, accept=NDJSON).records
        return records if records and records[-1]["id"] == 5 else None

    thrown = shaped(wait_until(latest), [shapes.EXCEPTION])
    assert [(row["id"], row["typeName"], row["message"]) for row in thrown] == [
        (number, "Fixture.PlantedException", "planted") for number in (3, 4, 5)
    ]
    frames = thrown[0]["stack"]["frames"]
    assert [frame["methodName"] for frame in frames[:2]] == ["Throw", "ThrowAndCatch"]
    assert (frames[-1]["methodName"], frames[-1]["parameterTypes"]) == ("Main", ["System.String[]"])
    text = monitor.get("/exceptions", incident).text
    assert text.count("Z\nFixture.PlantedException: planted\n   at Fixture.Exceptions.Throw()\n") == 3

    for body, count in [
        ({"include": [{"methodName": "Throw", "typeName": "Fixture.Exceptions"}]}, 3),
        ({"include": [{"methodName": "Throw", "moduleName": "Other.dll"}]}, 0),
        ({"exclude": [{"exceptionType": "Fixture.PlantedException"}]}, 0),
    ]:
        assert len(monitor.request("POST", "/exceptions", incident, body, NDJSON).records) == count


def test_doctor_and_report(monitor, incident):
    def ask(path, *queries):
        return [monitor.get(path, incident, durationSeconds=2, **query) for query in queries]

    with ThreadPoolExecutor() as pool:
        doctor = pool.submit(ask, "/doctor", {}, {"accept": "text/html,*/*;q=0.8"})
        cpu, page, heap = ask("/report", {"view": "cpu"}, {"format": "html"}, {"view": "heap"})
    assert any("Spin" in row["name"] for row in cpu.json["tables"]["methods"])
    assert "Fixture.Incident" in {row["name"] for row in heap.json["tables"]["types"]}
    verdict, doctors_page = doctor.result()
    assert (verdict.json["view"], verdict.json["summary"]["app"]) == ("doctor", "Incident")
    assert verdict.json["tables"]["checks"]
    for reply in (page, doctors_page):
        assert (reply.headers["Content-Type"], reply.text[:15].lower()) == ("text/html", "<!doctype html>")


def test_replies_agree_with_our_own_document(monitor, orders):
    def with_nulls(schema):
        if not isinstance(schema, dict):
            return schema
        plain = {key: with_nulls(value) for key, value in schema.items()}
        if "properties" in schema:
            plain |= {"required": list(schema["properties"]), "additionalProperties": False}
        return {"anyOf": [plain, {"type": "null"}]} if schema.get("nullable") else plain

    document = monitor.get("/openapi.json").json
    references = set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document)))
    assert references == document["components"]["schemas"].keys()
    operation = monitor.get("/stacks").headers["Location"].rpartition("/")[2]
    for path in ("/processes", "/process", "/env", "/info", "/collectionrules", "/operations", "/operations/{id}"):
        schema = document["paths"][path]["get"]["responses"]["2XX"]["content"]["application/json"]["schema"]
        reply = monitor.get(path.format(id=operation), expect=201 if "{" in path else 200)
        jsonschema.validate(reply.json, with_nulls(schema | {"components": document["components"]}))


def test_only_the_given_origins_are_allowed(monitor):
    for method, status in (("GET", 200), ("OPTIONS", 204)):
        for origin, allowed in (("https://b.test", "https://b.test"), ("https://c.test", None)):
            reply = fetch(f"{monitor.url}/info", method, headers={"Origin": origin}, expect=status)
            assert reply.headers["Access-Control-Allow-Origin"] == allowed


def test_a_process_that_exits_leaves_a_whole_trace(monitor, oracle, work):
    app = monitor.start_app("incident", rate=1)
    response = monitor.open("/trace", app, FLOOD, durationSeconds=-1)
    monitor.operation(response.headers["Location"], "Running")
    app.go()
    app.exit()
    with response:
        (work / "a.nettrace").write_bytes(response.read())
    assert "planted" in json.dumps(oracle.events(work / "a.nettrace", "Fixture-Flood"))
    assert app.uid not in monitor.uids()


def test_without_http_egress(sandbox):
    monitor = Monitor(
        sandbox, {"InProcessFeatures": {"CallStacks": {"Enabled": False}}}, "--no-http-egress", "-m:false"
    )
    monitor.start_app("idle")
    assert "--no-http-egress" in detail(monitor.get("/gcdump", expect=400))
    assert "turn CallStacks off" in detail(monitor.get("/stacks", egressProvider="folder", expect=400))
    assert "turned off" in detail(monitor.get("/metrics", expect=400))
    assert monitor.metrics_url is None


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_its_end_leaves_nothing_behind(sandbox, number):
    monitor = Monitor(sandbox)
    app = monitor.start_app("exceptions")
    reply = monitor.get("/trace", profile="gc-collect", durationSeconds=-1, egressProvider="folder", expect=202)
    monitor.operation(reply.headers["Location"], "Running")
    (worker,) = monitor.workers()
    monitor.process.signal(number)
    monitor.process.wait(0 if number == signal.SIGTERM else -number)
    wait_until(lambda: not is_running(worker), "the worker to end")
    # A runtime notices that a reader has gone only when it has something to send.
    wait_until(lambda: not sessions_of(app) or (number == signal.SIGKILL and not app.go()), "the sessions to end", 20)
    if number == signal.SIGTERM:
        (trace,) = monitor.egress.iterdir()
        assert Clrlens(sandbox).json("report", trace, "info")["summary"]["complete"]
        assert not monitor.port.exists()


def test_the_usual_command_line(clrlens, sandbox):
    """As a guide has it, on the usual ports, in a network and among processes of its own."""
    script = """if True:
        import fcntl, re, socket, ssl, struct, subprocess, urllib.error, urllib.request
        SIOCSIFFLAGS, IFF_UP = 0x8914, 1
        fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        monitor = subprocess.Popen("dotnet-monitor collect --temp-apikey --exit-on-stdin-disconnect".split(),
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        log = ""
        while "Now listening" not in log:
            log += next(monitor.stdout)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))
        key = {"Authorization": re.search("Bearer .*", log)[0]}
        for url, headers in [("https://localhost:52323/processes", key), ("https://localhost:52323/processes", {}),
                             ("http://localhost:52325/metrics", {})]:
            try:
                print(opener.open(urllib.request.Request(url, headers=headers)).status)
            except urllib.error.HTTPError as error:
                print(error.code)
        monitor.stdin.close()
        print(monitor.wait())"""
    env = private_settings(sandbox) | {"PATH": f"{clrlens.links()}:/usr/bin:/bin"}
    wrapper = machine.permitted(*machine.in_container(), "--net")
    result = sandbox.run("/usr/bin/python3", "-c", script, env=env, wrapper=wrapper)
    assert result.stdout.split() == ["200", "401", "200", "0"]
