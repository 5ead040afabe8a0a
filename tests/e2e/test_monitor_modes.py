"""How the monitor reaches processes: on a host, and as a sidecar. And what Prometheus makes of them."""

import json
import signal
import subprocess
import urllib.parse

import pytest

from support import machine
from support.monitor import Monitor, fetch
from support.stores import free_ports, listens


def exercise(monitor, app):
    app.go()
    assert monitor.get("/env", app).json["PLANTED"] == "yes"
    assert "Fixture.Incident.Chatter" in monitor.get("/stacks", app).text
    monitor.wait_until(lambda: app.go() and "at Fixture.Exceptions.Throw()" in monitor.get("/exceptions", app).text)
    monitor.wait_until(lambda: f'process_uid="{app.uid}"' in monitor.get("/metrics").text, "its metrics")


@pytest.mark.smoke
def test_connect_mode(sandbox, runtime):
    monitor = Monitor(sandbox, listen=False)
    assert monitor.get("/info").json["diagnosticPortMode"] == "Connect"
    assert monitor.get("/processes").json == []
    app = monitor.start_app("incident", runtime, env={"PLANTED": "yes"}, rate=1, wrapper=monitor.beside())
    assert monitor.get("/process", name="fixture").json["managedEntryPointAssemblyName"] == "Fixture"
    exercise(monitor, app)
    app.exit()
    assert monitor.get("/processes").json == []
    assert monitor.get("/metrics").text == ""


@pytest.mark.parametrize("listen", [True, False], ids=["listening", "sharing-tmp"])
def test_a_sidecar_that_cannot_see_the_process(sandbox, oracle, work, listen):
    """Each is the first process of its container, so both have the same pid."""
    monitor = Monitor(sandbox, {"DefaultProcess": {"Filters": [{"ProcessId": 1}]}}, listen=listen, contained=True)
    app = monitor.start_app("incident", env={"PLANTED": "yes"}, rate=1, wrapper=machine.in_container())
    assert monitor.get("/processes").json == [{"pid": 1, "uid": app.uid, "name": "dotnet", "isDefault": True}]
    exercise(monitor, app)
    (work / "a.nettrace").write_bytes(monitor.get("/trace", profile="Cpu", durationSeconds=1).body)
    assert "Incident.Chatter" in json.dumps(oracle.stacks(work / "a.nettrace", "Microsoft-DotNETCore-SampleProfiler"))
    assert b"Fixture.Incident" in monitor.get("/gcdump").body
    assert monitor.get("/dump", type="Mini").body[:4] == b"\x7fELF"
    assert monitor.get("/doctor", durationSeconds=2).json["summary"]["app"] == "Fixture"
    assert [file.name for file in sandbox.folder("diag").iterdir()] == ["port.sock"] * listen
    app.signal(signal.SIGKILL)
    monitor.wait_until(lambda: not monitor.uids(), "the process to go")


def test_a_process_outlives_its_monitor(sandbox):
    first = Monitor(sandbox)
    app = first.start_app("idle")
    first.process.signal(signal.SIGKILL)
    first.process.wait(None)
    second = Monitor(sandbox)
    second.wait_until(lambda: second.uids() == {app.uid}, "the process to connect again")
    assert "Program.Main" in second.get("/stacks").text


def test_prometheus_scrapes_three_processes(sandbox):
    metrics = {"Providers": [{"ProviderName": "Fixture-Counters"}], "Meters": [{"MeterName": "Fixture.Meter"}]}
    filters = [{"ProcessName": "Shop", "MatchType": "Contains"}]
    monitor = Monitor(sandbox, {"Metrics": metrics, "DefaultProcess": {"Filters": filters}})
    tools, (port,) = machine.installed("prometheus"), free_ports(1)
    job = {"job_name": "monitor", "static_configs": [{"targets": [monitor.metrics_url.removeprefix("http://")]}]}
    (sandbox.work / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    )
    prometheus = sandbox.start(
        tools / "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}",
    )

    other = monitor.start_app("idle", name="Other")
    apps = {level: monitor.start_app("counters", name=f"Shop{level}") for level in (1, 2, 3)}
    for level, app in apps.items():
        app.send(f"level {level}")
        app.answers()

    def query(expression):
        reply = fetch(f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(expression)}", expect=None)
        rows = reply.json["data"]["result"] if reply.status == 200 else []
        return {
            (row["metric"]["process_name"], int(row["metric"]["process_id"])): float(row["value"][1]) for row in rows
        }

    levels = {(f"Shop{level}", app.pid): level for level, app in apps.items()}
    prometheus.wait_until(lambda: listens(port), "Prometheus to listen")
    prometheus.wait_until(lambda: query("fixturecounters_level_m") == levels, "the three levels")
    prometheus.wait_until(lambda: query("fixturemeter_fixture_level_m") == levels, "the three gauges")
    assert (
        query("systemruntime_cpu_usage_ratio").keys()
        == query("systemruntime_working_set_bytes > 1e7").keys()
        == levels.keys()
    )

    apps[1].go()
    page = monitor.wait_until(
        lambda: 'quantile="0.95"' in (text := fetch(f"{monitor.metrics_url}/metrics").text) and text
    )
    assert "# TYPE fixturemeter_fixture_latency_ms summary" in page
    assert '_who="a,b \\"c\\";d"} 7' in page
    assert other.uid not in page
    series = [line.rpartition(" ")[0] for line in page.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))

    # Exit code 3 is advice on a page that parses. Microsoft's names earn some, such as a gauge that ends in _count.
    checked = subprocess.run([tools / "promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert checked.returncode in (0, 3), checked.stderr
    assert all(" should " in line or "use base unit" in line for line in checked.stderr.splitlines()), checked.stderr
