"""`report` and `diff` on dumps and on paused processes, against what the Fixture planted and against ClrMD."""

import collections
import contextlib
import functools
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import machine
from support.apps import App, Apps
from support.sandbox import Sandbox
from support.tools import Clrlens, Oracle

GC = {"workstation": {}, "server": {"COMPlus_gcServer": "1"}, "segments": {"COMPlus_GCName": "libclrgc.so"}}


@dataclass
class Wreck:
    """A process, and a dump of it."""

    clrlens: Clrlens
    app: App
    planted: dict
    file: Path
    env: dict

    def report(self, source, *args, **options):
        where = [self.file] if source == "dump" else ["-p", self.app.pid]
        return self.clrlens.json("report", *where, *args, env=self.env, **options)

    def thread(self, name):
        return self.planted["threads"][name]["os_id"]


@pytest.fixture(scope="module")
def wreck_on():
    @functools.cache
    def start(runtime, gc="workstation"):
        sandbox = sandboxes.enter_context(contextlib.closing(Sandbox()))
        clrlens, app = Clrlens(sandbox), Apps(sandbox, runtime).start("wreck", env=GC[gc], dynamic=True)
        planted = app.go()
        clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "app.dmp")
        return Wreck(clrlens, app, planted, sandbox.work / "app.dmp", {"DOTNET_ROOT": machine.host(runtime).parent})

    with contextlib.ExitStack() as sandboxes:
        yield start


@pytest.fixture
def wreck(wreck_on, runtime):
    return wreck_on(runtime)


both_sources = pytest.mark.parametrize("source", ["dump", "live"])


def by(key, rows):
    return {row[key]: row for row in rows}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def check_deadlock(wreck, source):
    tables = wreck.report(source, "locks")["tables"]
    cycle = {
        (row["thread"], row["method"], row["holds"].split()[0], row["waits_for"].split()[0], row["owner"])
        for row in tables["deadlocks"]
    }
    debit, credit = wreck.thread("Debit"), wreck.thread("Credit")
    assert cycle == {
        (debit, "Fixture.Wreck.Debit", "WreckLedger", "WreckVault", credit),
        (credit, "Fixture.Wreck.Credit", "WreckVault", "WreckLedger", debit),
    }
    assert {row["name"] for row in tables["waiters"]} == {"Debit", "Credit", "Audit"}
    return by("type", tables["locks"])


def check_leak(wreck, source):
    pile = wreck.report(source, "leaks")["tables"]["paths"][0]
    assert (pile["type"], pile["count"]) == ("Fixture.WreckOrder", wreck.planted["orders"])
    assert pile["path"][0] == "static Fixture.WreckRegistry.Orders"


def check_awaits(wreck, source):
    (chain,) = wreck.report(source, "async")["tables"]["chains"]
    assert chain["frames"] == [f"Fixture.Wreck.{name}Async" for name in ("Charge", "Place", "Serve")]
    assert (chain["count"], chain["awaits"]) == (1, "Task<Int32>")


@pytest.mark.smoke
@pytest.mark.parametrize("gc", ["workstation", pytest.param("server", marks=pytest.mark.long)])
def test_a_deadlock_a_leak_and_a_stuck_await(wreck_on, runtime, gc):
    wreck = wreck_on(runtime, gc)
    assert wreck.planted["server"] == (gc == "server")
    for source in ("dump", "live"):
        locks = check_deadlock(wreck, source)
        assert locks["Fixture.WreckLedger"]["waiters"] == 2
        if source == "dump":
            assert (locks["Fixture.WreckGate"]["owner"], locks["Fixture.WreckGate"]["recursion"]) == (
                wreck.thread("Guard"),
                1,
            )
        check_leak(wreck, source)
        check_awaits(wreck, source)
    assert wreck.app.go()["orders"], "it runs on"


@pytest.mark.long
def test_a_handle_of_the_server_gc_is_found_or_warned_of(wreck_on, runtime):
    report = wreck_on(runtime, "server").report("dump", "roots", "--type", "WreckHandled")
    assert report["tables"]["paths"] or "missing-handles" in codes(report)


@pytest.mark.long
@pytest.mark.runtimes("8", "10")
def test_a_heap_of_segments(wreck_on, runtime):
    for source in ("dump", "live"):
        check_leak(wreck_on(runtime, "segments"), source)


def test_the_stacks_and_the_heap_are_those_of_clrmd(wreck):
    clrmd = Oracle(wreck.clrlens.sandbox).dump(wreck.file)
    report = wreck.report("dump", "threads", "--raw-names")["tables"]
    stacks, threads = by("stack", report["stacks"]), by("id", report["threads"])
    for thread in clrmd["threads"]:
        ours = [frame for frame in stacks[threads[thread["os_id"]]["stack"]]["frames"] if frame.startswith("Fixture.")]
        assert ours == [frame for frame in thread["frames"] if frame and frame.startswith("Fixture.")]
        assert threads[thread["os_id"]]["managed_id"] == thread["id"]

    summary = wreck.report("dump", "heap")["summary"]
    objects = [row for row in clrmd["types"] if row["name"] != "Free"]
    assert summary["objects"] + summary["unreachable_objects"] == sum(row["count"] for row in objects)
    assert summary["bytes"] + summary["unreachable_bytes"] == sum(row["bytes"] for row in objects)


@both_sources
def test_paths_name_each_kind_of_root_and_their_fields(wreck, source):
    def paths(name):
        return [row["path"] for row in wreck.report(source, "roots", "--type", name)["tables"]["paths"]]

    assert paths("WreckPerThread") == [["thread static Fixture.Wreck.PerThread", "Fixture.WreckPerThread"]]
    assert paths("WreckLocal") == [["[local variable]", "Fixture.WreckLocal"]]
    assert paths("WreckHandled") == [["[strong handle]", "Fixture.WreckHandled"]]
    assert paths("WreckDependent")[0][-2:] == ["[value in a ConditionalWeakTable]", "Fixture.WreckDependent"]
    assert paths("WreckGarbage") == []
    sample = "static Fixture.WreckRegistry.Sample"
    assert paths("Fixture.WreckPoint[]") == [[sample, "Fixture.WreckSample.Points", "Fixture.WreckPoint[]"]]
    assert [sample, "Fixture.WreckSample.Point.Label|Text", "System.String"] in paths("System.String")


def test_a_live_heap_counts_the_dead_unless_it_is_copied(wreck):
    streamed, copied = wreck.report("live", "heap"), wreck.report("live", "heap", "--retained")
    all_types, live_types = by("name", streamed["tables"]["types"]), by("name", copied["tables"]["types"])
    assert all_types["Fixture.WreckGarbage"]["count"] == wreck.planted["dead"]
    assert "Fixture.WreckGarbage" not in live_types
    assert (codes(streamed), codes(copied)) == ({"includes-dead"}, set())
    for orders in (all_types["Fixture.WreckOrder"], live_types["Fixture.WreckOrder"]):
        assert (orders["count"], orders["bytes"]) == (wreck.planted["orders"], wreck.planted["order_bytes"])
    each_string = 22 + 2 * len(wreck.planted["duplicate"])
    assert live_types["Fixture.WreckOrder"]["retained_bytes"] == wreck.planted["orders"] * (32 + each_string)
    assert streamed["summary"]["pause_ms"] > 0 < copied["summary"]["pause_ms"]
    only = wreck.report("live", "heap", "--type", "WreckOrder")["tables"]["types"]
    assert [row["name"] for row in only] == ["Fixture.WreckOrder"]


def test_duplicate_strings_and_their_redaction(wreck):
    worst = wreck.report("dump", "heap")["tables"]["strings"][0]
    assert worst["text"] == wreck.planted["duplicate"]
    assert worst["count"] == wreck.planted["orders"] + 1, "with the literal"
    assert worst["wasted_bytes"] == wreck.planted["orders"] * (22 + 2 * len(worst["text"]))
    for form in ("json", "html"):
        shown, hidden = (
            wreck.clrlens.run("report", wreck.file, "--format", form, *redact, env=wreck.env).stdout
            for redact in ([], ["--redact"])
        )
        for secret in (wreck.planted["duplicate"], wreck.planted["outer"], wreck.planted["inner"]):
            assert secret not in hidden
            assert secret in shown or form == "html"


@both_sources
def test_a_stack_goes_on_past_a_dynamic_method(wreck, source):
    report = wreck.report(source, "threads")
    (stack,) = [row["frames"] for row in report["tables"]["stacks"] if "Fixture.Wreck.Guard" in row["frames"]]
    assert any("lambda_method" in frame for frame in stack)
    assert not codes(report)
    assert not any("\n" in (row["name"] or "") for row in report["tables"]["threads"])


def test_a_dump_serves_wherever_a_snapshot_does(wreck):
    (pinned,) = [
        row for row in wreck.report("dump", "objects", "--pinned")["tables"]["objects"] if "UInt64[]" in row["type"]
    ]
    assert pinned["bytes"] == 24 + 8 * 333
    sql = "select count from types where name = 'Fixture.WreckOrder'"
    assert wreck.clrlens.json("query", wreck.file, sql, env=wreck.env)["tables"]["rows"] == [
        {"count": wreck.planted["orders"]}
    ]
    wreck.clrlens.run("gcdump", "convert", wreck.file, "-o", "made.gcdump", env=wreck.env)
    assert (
        wreck.clrlens.json("report", "made.gcdump", "leaks")["tables"]["paths"][0]["count"] == wreck.planted["orders"]
    )


@pytest.mark.parametrize(
    "line",
    [
        "gzip -1 <app.dmp >packed && clrlens report packed",
        "clrlens report - <app.dmp",
        pytest.param(
            "python3 -m zipfile -c packed /etc/passwd app.dmp && clrlens report packed", marks=pytest.mark.long
        ),
    ],
    ids=["gzip", "stdin", "zip"],
)
def test_a_dump_is_told_by_its_content(wreck, line):
    assert len(wreck.clrlens.shell(f"{line} locks --format json", env=wreck.env).json["tables"]["deadlocks"]) == 2


def test_two_dumps_show_what_grew(apps, clrlens, runtime):
    app = apps.start("leak")
    for name in ("before.dmp", "after.dmp"):
        app.go()
        clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", name)
    grown = clrlens.json("diff", "before.dmp", "after.dmp", env={"DOTNET_ROOT": machine.host(runtime).parent})["tables"]
    assert by("name", grown["types"])["Fixture.LeakedSession"]["count_delta"] == 2000
    assert grown["paths"][0]["path"][0] == "static Fixture.Leak.Sessions"


@pytest.mark.parametrize("kind", ["Heap", "Mini"])
def test_the_overview_of_a_crash_starts_with_its_exception(apps, clrlens, work, runtime, kind):
    file = work / "crash.dmp"
    settings = {"DbgEnableMiniDump": 1, "DbgMiniDumpType": {"Mini": 1, "Heap": 2}[kind], "DbgMiniDumpName": file}
    app = apps.start("wreck", env={f"COMPlus_{name}": value for name, value in settings.items()})
    planted = app.go()
    app.send("crash")
    app.wait(-signal.SIGABRT)

    env = {"DOTNET_ROOT": machine.host(runtime).parent}
    lines = clrlens.run("report", file, env=env).stdout.splitlines()
    assert [line.split(maxsplit=1) for line in lines[:3]] == [
        ["Crash"],
        ["Exception", "System.InvalidOperationException"],
        ["Message", planted["outer"]],
    ]
    report = clrlens.json("report", file, env=env)
    outer, inner = report["tables"]["exceptions"]
    assert outer["thread"] != planted["threads"]["Recover"]["os_id"], "which has caught the same"
    assert outer["frames"][0] == "Fixture.Wreck.Ship"
    assert (inner["type"], inner["message"], inner["frames"][0]) == (
        "System.FormatException",
        planted["inner"],
        "Fixture.Wreck.CheckAddress",
    )
    assert ("no-heap" in codes(report)) == (kind == "Mini")
    if kind == "Heap":
        assert clrlens.json("report", file, "leaks", env=env)["tables"]["paths"][0]["count"] == planted["orders"]
    for view in ("heap", "leaks", "locks", "async") if kind == "Mini" else ():
        result = clrlens.run("report", file, view, env=env, expect=3)
        assert "has no heap" in result.stderr
        assert not result.stdout


def test_a_dump_that_was_asked_for_is_no_crash(wreck):
    report = wreck.report("dump")
    assert report["summary"]["signal"] is None
    assert {row["thread"] for row in report["tables"]["exceptions"]} == {wreck.thread("Recover")}


def test_waits_that_are_easy_to_misread(apps, clrlens, runtime):
    app = apps.start("standstill")
    planted = app.go()
    clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "app.dmp")
    env = {"DOTNET_ROOT": machine.host(runtime).parent}
    for source in (["app.dmp"], ["-p", app.pid]):
        tables = clrlens.json("report", *source, "locks", env=env)["tables"]
        assert {(row["name"], row["holds"][-1], row["waits_for"][-1]) for row in tables["deadlocks"]} == {
            ("First", "A", "B"),
            ("Second", "B", "C"),
            ("Third", "C", "A"),
        }
        locks = by("field", tables["locks"])
        assert locks["Fixture.Standstill.A"]["kind"] == ("lock" if float(runtime) >= 9 else "monitor")
        assert locks["Fixture.Standstill.Gate"]["owner_name"] == "Keep"
        waits = collections.Counter((row["name"], row["lock"].split(".")[-1]) for row in tables["waiters"])
        assert waits == {
            ("First", "B"): 1,
            ("Second", "C"): 1,
            ("Third", "A"): 1,
            ("Follow", "Passed"): 1,
            ("Queue", "Gate"): planted["waiters"],
        }

        (chain,) = clrlens.json("report", *source, "async", env=env)["tables"]["chains"]
        assert (chain["count"], chain["awaits"], chain["await_number"]) == (
            2 * planted["requests"],
            "SemaphoreSlim+TaskNode",
            2,
        )
        fetch, when_all, gather = chain["frames"]
        assert (fetch, gather) == ("Fixture.Standstill.FetchAsync", "Fixture.Standstill.GatherAsync")
        assert "Promise" in when_all
    summary = clrlens.json("report", "app.dmp", "threads", env=env)["summary"]
    assert (summary["pool_running"], summary["pool_queued"]) == (planted["working"], planted["queued"])
