"""contention, waits, exceptions, stacks, jit, startup and threadpool, against what the fixture planted."""

import signal
import time

import pytest

from support import machine
from support.compare import row_named, warnings_of
from support.peer import RUNTIME
from support.recording import TRACE, collect


@pytest.fixture
def record(apps, clrlens):
    """Records one `go` of a scenario with a profile, and returns the planted answers."""

    def record(scenario, profile, **options):
        app = apps.start(scenario, **options)
        recorder = collect(clrlens, "-p", app.pid, "--profile", profile)
        planted = app.go()
        recorder.signal(signal.SIGTERM)
        recorder.wait()
        return planted

    return record


def test_contention_by_site_lock_and_owner(record, clrlens, runtime):
    planted = record("contention", "contention")
    report = clrlens.json("report", TRACE, "contention")
    site = report["tables"]["sites"][0]
    assert (site["name"], site["count"]) == (f"Fixture.{planted['method']}", planted["count"])
    assert site["time_ms"] == pytest.approx(planted["waited_ms"], rel=0.15)
    assert report["tables"]["methods"][0]["name"] == site["name"]
    assert report["tables"]["threads"][0]["thread"] == planted["waiter"]
    if float(runtime) >= 8:
        lock = report["tables"]["locks"][0]
        assert (lock["owner"], lock["count"]) == (planted["owner"], planted["count"])
    else:
        assert "no-lock-ids" in warnings_of(report)

    # None happened, which is not the same as not recorded.
    assert clrlens.json("report", TRACE, "exceptions", expect=3)["summary"]["total"] is None
    assert clrlens.json("report", TRACE, "contention", "--thread", planted["owner"])["summary"]["count"] == 0


def test_waits_for_tasks_and_handles_and_a_deadlock(record, clrlens, runtime):
    planted = record("waits", "waits,contention", deadlock="true")
    report = clrlens.json("report", TRACE, "waits", "--ignore", "TakeBoth")
    assert report["summary"]["source"] == ("measured" if float(runtime) >= 9 else "estimated")
    for wait, kind in ((planted["task"], "task"), (planted["handle"], "wait handle")):
        sites = [row["time_ms"] for row in report["tables"]["sites"] if row["name"].endswith(wait["method"])]
        assert sum(sites) == pytest.approx(wait["ms"], rel=0.2)
        assert row_named(report["tables"]["kinds"], kind)["time_ms"] >= 0.99 * sum(sites)

    stuck = clrlens.json("report", TRACE, "contention")
    assert "2 of the waits" in warnings_of(stuck)["still-blocked"]
    assert row_named(stuck["tables"]["sites"], "Waits.TakeBoth")["time_ms"] > planted["task"]["ms"]


@pytest.mark.since("9")
def test_a_lock_within_the_framework_is_a_lock(record, clrlens):
    record("waits", "waits", locked="true")
    kinds = clrlens.json("report", TRACE, "waits", "--focus", "Lock.TryEnterSlow")["tables"]["kinds"]
    assert [row["name"] for row in kinds] == ["lock"]


@pytest.mark.smoke
def test_exceptions_by_type_message_and_stack(record, clrlens):
    planted = record("exceptions", "exceptions")
    report = clrlens.json("report", TRACE, "exceptions")
    tables = report["tables"]
    assert (report["summary"]["total"], report["summary"]["unit"]) == (planted["count"], "count")
    assert [(row["name"], row["count"]) for row in tables["types"]] == [(planted["type"], planted["count"])]
    assert [row["message"] for row in tables["messages"]] == [planted["message"]]
    assert (tables["methods"][0]["name"], tables["methods"][0]["self"]) == (f"Fixture.{planted['method']}", 25)
    for view in ("exceptions", "events"):
        assert '"planted"' in clrlens.run("report", TRACE, view, "--format", "json").stdout
        assert '"planted"' not in clrlens.run("report", TRACE, view, "--format", "json", "--redact").stdout
    assert "Fixture.dll" not in str(clrlens.json("report", TRACE, "info", "--redact")["summary"])

    stacks = clrlens.json("report", TRACE, "stacks", "--event", "Exception/Start")
    assert row_named(stacks["tables"]["methods"], planted["method"])["total"] == planted["count"]
    assert "needs --event" in clrlens.run("report", TRACE, "stacks", expect=3).stderr


def test_jit_time_by_method_and_tier(record, clrlens, oracle):
    planted = record("compilation", "jit")
    report = clrlens.json("report", TRACE, "jit")
    enormous = row_named(report["tables"]["methods"], planted["method"])
    assert 0.5 * planted["ms"] < enormous["time_ms"] <= planted["ms"]
    assert enormous["tier"] in ("optimised", "unoptimised")
    assert row_named(report["tables"]["methods"], planted["first_called"])["tier"] == "tier 0"
    assert report["summary"]["count"] == pytest.approx(len(oracle.events(TRACE, f"{RUNTIME}/145")), abs=2)
    assert sum(row["time_ms"] for row in report["tables"]["tiers"]) == pytest.approx(report["summary"]["total_ms"])


def test_the_pool_grows_for_starvation(record, clrlens):
    planted = record("starvation", "cpu-sampling")
    report = clrlens.json("report", TRACE, "threadpool")
    summary, changes = report["summary"], report["tables"]["changes"]
    assert (summary["threads_max"], summary["started"]) == (planted["threads"], planted["started"])
    assert summary["starvations"] >= planted["extra"]
    reasons = [row["reason"] for row in changes if row["change"] == "thread started"]
    assert reasons[-planted["extra"] :] == ["Starvation"] * planted["extra"]
    assert reasons[0] == "WorkArrived"


@pytest.mark.since("6")
def test_startup_of_a_console_app(apps, clrlens):
    began = time.monotonic()
    clrlens.run("trace", "collect", "--profile", "startup", "--", *apps.command("deep-stack", depth=3, ms=700, auto=0))
    elapsed_ms = 1000 * (time.monotonic() - began)
    report = clrlens.json("report", TRACE, "startup")
    summary = report["summary"]
    assert 700 < summary["total_ms"] < elapsed_ms
    assert sum(row["time_ms"] for row in report["tables"]["phases"]) == pytest.approx(summary["total_ms"])
    assert min(summary["runtime_ms"], summary["loading_ms"], summary["jit_ms"]) > 0
    spin = sum(row["time_ms"] for row in report["tables"]["methods"] if row["name"] == "Fixture.Work.Spin")
    assert spin == pytest.approx(700, rel=0.15)
    assert summary["app_ms"] > 0.95 * spin
    assert row_named(report["tables"]["assemblies"], "System.Text.Json")["count"] == 1


@pytest.mark.since("8")
def test_startup_of_a_service_ends_at_its_first_request(clrlens, oracle, runtime):
    shop = [machine.host(runtime), machine.built("examples/shop", runtime), "--lifetime=2", "--load=1"]
    clrlens.run("trace", "collect", "--profile", "startup", "--", *shop)
    summary = clrlens.json("report", TRACE, "startup")["summary"]
    assert summary["until"] == "first request"
    events = oracle.events(TRACE, "Microsoft.AspNetCore.Hosting", f"{RUNTIME}/152")
    request = next(event["time_ms"] for event in events if "path" in event["fields"])
    app = next(event["time_ms"] for event in events if event["fields"].get("ModuleILPath", "").endswith("Shop.dll"))
    assert summary["total_ms"] - summary["runtime_ms"] == pytest.approx(request - app, abs=0.01)


def test_a_running_process_has_no_startup(record, clrlens):
    record("idle", "startup")
    assert "-- COMMAND" in warnings_of(clrlens.json("report", TRACE, "startup", expect=3))["not-recorded"]
