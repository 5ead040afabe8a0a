"""What a recording holds, judged by Microsoft's readers and by what the test program planted."""

import gzip
import re
import signal
import stat
import time
import zipfile

import pytest

from support import machine
from support.compare import warnings_of
from support.process import wait_until
from support.recording import (
    FLOOD,
    RUNTIME,
    SAMPLER,
    TRACE,
    collect,
    count,
    own_events,
    sampled_methods,
    session_threads,
    wait_for_samples,
)
from support.tools import read_speedscope

GC_START, SUSPEND_BEGIN, RESTART_END, ALLOCATION_TICK, THROW, METHOD_LOAD = 1, 9, 3, 10, 80, 143


def record(clrlens, app, *args):
    """Records one `go`, and returns its answers and what clrlens said."""
    recorder = collect(clrlens, "-p", app.pid, *args)
    answers = app.go()
    recorder.signal(signal.SIGINT)
    return answers, recorder.wait().stderr


def assert_microsoft_names(microsoft, work, method, module="Fixture"):
    microsoft.run("dotnet-trace", "convert", TRACE, "--format", "speedscope")
    assert f"{module}!Fixture.{method}(" in (work / "trace.speedscope.json").read_text()
    assert method in microsoft.run("dotnet-trace", "report", TRACE, "topN", "-n", "1000").stdout


@pytest.mark.smoke
def test_default_recording(clrlens, apps, oracle, microsoft, work, runtime):
    app = apps.start("hot", sleepers=2, name="Orders.Api")
    busy = app.go()["thread"]
    result = clrlens.shell(f"dotnet-trace collect --process-id {app.pid} --duration 00:00:00:01")
    assert result.stdout == ""
    assert result.stderr.endswith("Next: clrlens report trace.nettrace\n")
    assert stat.S_IMODE((work / TRACE).stat().st_mode) == 0o600

    info = oracle.info(TRACE)
    assert info["lost_events"] == 0
    assert f" {info['events']:,} events" in result.stderr
    assert count(info, RUNTIME, SUSPEND_BEGIN) == 0 and count(info, RUNTIME, RESTART_END) == 0
    assert_microsoft_names(microsoft, work, "Hot.Crunch", "Orders.Api")
    assert clrlens.json("report", TRACE, "cpu")["tables"]["methods"][0]["short_name"] == "Hot.Crunch"

    own = {event["name"]: event["fields"] for event in oracle.events(TRACE, "Clrlens")}
    assert (own["RecordingStarted"]["App"], own["RecordingStarted"]["Profiles"]) == ("Orders.Api", "cpu-sampling")
    assert own["RecordingStarted"]["Runtime"].startswith(f"{runtime}.")
    assert (own["RecordingEnded"]["Reason"], own["RecordingEnded"]["Complete"]) == ("duration", True)
    assert own["ThreadTimes"]["CpuNs"] > 0 and own["Resources"]["ResidentBytes"] > 10_000_000
    times = [row["CpuNs"] for row in own_events(oracle, TRACE, "ThreadTimes") if row["ThreadId"] == busy]
    assert len(times) >= 2 and times == sorted(set(times))


@pytest.mark.smoke
@pytest.mark.parametrize("profile", ["cpu-sampling", "gc-collect"])
def test_collections_equal_those_planted(clrlens, apps, oracle, profile):
    answers, _ = record(clrlens, apps.start("collections"), "--profile", profile)
    seen = oracle.gc(TRACE)
    assert {key: seen[key] for key in ("count", "gen0", "gen1", "gen2")} == {
        key: answers[key] for key in ("count", "gen0", "gen1", "gen2")
    }
    assert all(0 < row["pause_ms"] < 5000 for row in seen["collections"])
    info = oracle.info(TRACE)
    assert count(info, RUNTIME, ALLOCATION_TICK) == 0
    assert count(info, RUNTIME, SUSPEND_BEGIN) == count(info, RUNTIME, RESTART_END) >= answers["count"]


def test_a_union_keeps_each_level_apart(clrlens, apps, oracle):
    app = apps.start("collections")
    answers, _ = record(clrlens, app, "--profile", "gc-collect", "--providers", f"{RUNTIME}:0x4000:5")
    info = oracle.info(TRACE)
    assert (count(info, RUNTIME, GC_START), count(info, RUNTIME, ALLOCATION_TICK)) == (answers["count"], 0)

    answers, _ = record(clrlens, app, "--profile", "dotnet-common,gc-verbose")
    info = oracle.info(TRACE)
    assert count(info, RUNTIME, GC_START) == answers["count"] and count(info, RUNTIME, ALLOCATION_TICK) > 0


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["--profile", "cpu-sampling,exceptions,dotnet-common", "--clrevents", "exception+jit", "--clreventlevel", "5"],
    ],
    ids=["default", "overlapping"],
)
def test_each_event_is_there_once(clrlens, apps, oracle, args):
    answers, _ = record(clrlens, apps.start("exceptions", count=1234), *args)
    events = oracle.events(TRACE, f"{RUNTIME}/{THROW}", f"{RUNTIME}/{METHOD_LOAD}")
    assert sum(event["fields"].get("ExceptionType") == answers["type"] for event in events) == 1234
    starts = [event["fields"]["MethodStartAddress"] for event in events if event["id"] == METHOD_LOAD]
    assert starts and len(starts) == len(set(starts))


def test_a_storm_of_exceptions_ends_their_recording(clrlens, apps, oracle):
    app = apps.start("exceptions", count=20_000)
    recorder = collect(clrlens, "-p", app.pid)
    planted = 0
    while "later ones are not recorded" not in recorder.stderr:
        planted += app.go()["count"]
        assert planted < 1_000_000
    wait_until(lambda: session_threads(app.pid) <= 3, "the end of that session")
    planted += app.go()["count"]
    assert recorder.running
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert 5000 < count(oracle.info(TRACE), RUNTIME, THROW) <= planted - 20_000
    assert "exception-storm" in [warning["code"] for warning in clrlens.json("report", TRACE, "info")["warnings"]]


def flooded(clrlens):
    rows = clrlens.json("report", TRACE, "events", "--provider", "Fixture-Flood", "--event", "Numbered")
    return [row["fields"]["number"] for row in rows["tables"]["events"]]


def test_a_flood_arrives_whole_and_in_order(clrlens, apps, oracle):
    answers, said = record(clrlens, apps.start("flood", count=150_000, padding=40), "--providers", FLOOD)
    assert flooded(clrlens) == list(range(answers["count"]))
    assert oracle.info(TRACE)["lost_events"] == 0 and "lost" not in said


def test_32_ones_mean_every_keyword_and_a_silent_provider_is_named(clrlens, apps, oracle):
    _, said = record(clrlens, apps.start("flood", count=10), "--providers", "Fixture-Flood:0xFFFFFFFF:5,Fixture-Flod:1")
    assert len(flooded(clrlens)) == 10
    (notice,) = own_events(oracle, TRACE, "Notice")
    assert notice["Code"] == "silent-provider" and notice["Message"].startswith("Fixture-Flod sent no events")
    assert notice["Message"] in said


def test_reported_loss_equals_the_gaps(clrlens, apps, oracle, work):
    app = apps.start("flood", count=50_000, padding=100)
    recorder = collect(clrlens, "-p", app.pid, "--providers", FLOOD, "--buffersize", "1")
    wait_for_samples(clrlens, work / TRACE, 0)
    wait_until(lambda: session_threads(app.pid) <= 2, "the end of the rundown, which would wait for us")
    recorder.signal(signal.SIGSTOP)
    app.go()
    recorder.signal(signal.SIGCONT)
    recorder.signal(signal.SIGINT)
    said = recorder.wait().stderr
    missing = 50_000 - len(flooded(clrlens))
    lost = oracle.info(TRACE)["lost_events"]
    # The full buffer may also cost the few notes that the runtime writes when a session ends.
    assert 0 < missing <= lost <= missing + 2
    assert f"{lost:,} events were lost" in said

    views = re.search(r"the views are: (.*)", clrlens.run("report", TRACE, "nothing", expect=3).stderr)[1].split(", ")
    of_traces = set(views) - {"stacks", "heap", "objects", "roots", "leaks", "locks", "async"}
    assert {"info", "cpu", "gc"} < of_traces
    commands = [["report", TRACE, view, "--top", 1] for view in of_traces]
    commands += [["report", TRACE], ["report", TRACE, "stacks", "--event", "Numbered"], ["doctor", TRACE]]
    for command in [*commands, ["query", TRACE], ["diff", TRACE, TRACE, "info"]]:
        assert f"{lost:,}" in warnings_of(clrlens.json(*command, expect=None))["lost-events"], command
    for form in ("text", "csv", "markdown", "html", "folded"):
        result = clrlens.run("report", TRACE, "stacks", "--event", "Numbered", "--format", form, "-o", "-")
        assert f"{lost:,} events" in result.stdout + result.stderr, form


@pytest.mark.smoke
@pytest.mark.parametrize("seconds", [0, pytest.param(5, marks=pytest.mark.long)], ids=["at-once", "later"])
def test_names_survive_the_death_of_the_target(clrlens, apps, oracle, microsoft, work, seconds):
    app = apps.start("hot", sleepers=1)
    time.sleep(seconds)  # all that is hot has then been compiled before the recording
    recorder = collect(clrlens, "-p", app.pid)
    time.sleep(seconds)
    wait_for_samples(clrlens, work / TRACE, 500)
    app.signal(signal.SIGKILL)
    assert "ended abruptly" in recorder.wait(expect=2).stderr
    assert_microsoft_names(microsoft, work, "Hot.Crunch")
    assert clrlens.json("report", TRACE, "cpu")["tables"]["methods"][0]["short_name"] == "Hot.Crunch"
    assert own_events(oracle, TRACE, "RecordingEnded")[0]["Complete"] is False


@pytest.mark.smoke
def test_names_survive_the_death_of_clrlens_and_the_target_is_let_go(clrlens, apps, microsoft, work):
    app = apps.start("hot", sleepers=1, late="true")
    recorder = collect(clrlens, "-p", app.pid, "--profile", "cpu-sampling,wall")
    wait_for_samples(clrlens, work / TRACE)
    app.go()
    wait_until(lambda: "Hot.Crunch" in clrlens.run("report", TRACE, "cpu").stdout)
    if apps.runtime not in ("3.1", "6"):  # whose threads have no such names
        assert session_threads(app.pid) == 4
    recorder.signal(signal.SIGKILL)
    recorder.wait(-signal.SIGKILL)
    assert_microsoft_names(microsoft, work, "Hot.Crunch")
    wait_until(lambda: session_threads(app.pid) <= 0, "the sessions and the sampler to end")
    assert app.go()["rounds"] > 0


def test_cpu_samples_survive_the_death_of_clrlens(clrlens, apps, microsoft, work):
    app = apps.start("hot", sleepers=1, late="true")
    recorder = collect(clrlens, "-p", app.pid)
    app.go()
    wait_for_samples(clrlens, work / TRACE)
    recorder.signal(signal.SIGKILL)
    recorder.wait(-signal.SIGKILL)
    assert_microsoft_names(microsoft, work, "Hot.Crunch")
    # A session ends at its next event, and methods that are called often enough get compiled again.
    wait_until(lambda: app.go() and session_threads(app.pid) <= 0, "the sessions to end")


def test_precompiled_code_that_first_runs_later_is_named_after_a_crash(clrlens, apps, oracle, work):
    app = apps.start("exceptions", count=1)
    recorder = collect(clrlens, "-p", app.pid, "--profile", "cpu-sampling,wall")
    wait_for_samples(clrlens, work / TRACE, 1)
    app.go()  # whose answer is the process's first JSON
    wait_until(lambda: "ExceptionThrown" in clrlens.run("report", TRACE, "info", "--top", "99").stdout)
    wait_for_samples(clrlens, work / TRACE, count(oracle.info(TRACE), SAMPLER, 0) + 100)
    recorder.signal(signal.SIGKILL)
    recorder.wait(-signal.SIGKILL)
    frames = [frame for stack in oracle.stacks(TRACE, SAMPLER) for frame in stack["frames"] * stack["count"]]
    assert frames.count("?") < len(frames) / 100
    methods = clrlens.json("report", TRACE, "wall")["tables"]["methods"]
    assert {row["module"] for row in methods if row["short_name"].startswith("JsonSerializer.")} == {"System.Text.Json"}


def test_precompiled_generic_and_dynamic_methods_have_names(clrlens, apps):
    planted, _ = record(clrlens, apps.start("names", ms=60), "--profile", "wall")
    report = clrlens.json("report", TRACE, "wall")
    names = {row["short_name"].partition("(")[0] for row in report["tables"]["methods"]}  # an overload has arguments
    assert {planted["ready_to_run"], planted["generic_method"]} <= names
    assert any(name.endswith(tuple(planted["dynamic_callees"])) for name in names)
    assert report["summary"]["unnamed_frames_percent"] < 1


def test_without_rundown(clrlens, apps, oracle):
    nameless = ["trace", "collect", "-p", apps.start("hot").pid, "--rundown:false", "--duration", "600ms"]
    clrlens.run(*nameless)
    assert "Hot.Crunch" not in sampled_methods(oracle, TRACE)
    assert re.search(r"\d% of .* no name.*--rundown false", clrlens.run("report", TRACE, "cpu").stdout, re.S)
    clrlens.run(*nameless, "--profile", "wall")
    providers = {row["provider"] for row in oracle.info(TRACE)["counts"]}
    assert SAMPLER in providers and f"{RUNTIME}Rundown" not in providers


def test_provider_arguments_reach_the_app(clrlens, apps, work):
    recorder = collect(
        clrlens, "-p", apps.start("idle").pid, "--providers", "System.Runtime:0:1:EventCounterIntervalSec=1"
    )
    wait_until(lambda: (work / TRACE).exists() and "working-set".encode("utf-16-le") in (work / TRACE).read_bytes())
    recorder.signal(signal.SIGINT)
    recorder.wait()


@pytest.mark.since("6")
def test_the_database_profile_holds_commands_and_no_connection_string(clrlens, apps, oracle, work):
    answers, _ = record(clrlens, apps.start("queries"), "--profile", "database")
    assert answers["secret"].encode("utf-16-le") not in (work / TRACE).read_bytes()
    events = str(oracle.events(TRACE, "Microsoft-Diagnostics-DiagnosticSource"))
    assert f"[db.connection_string, ],[db.statement, {answers['statement']}]" in events


def test_earlier_files_are_kept_and_links_are_not_followed(clrlens, apps, work):
    app = apps.start("idle")
    quick = ["trace", "collect", "-p", app.pid, "--duration", "100ms"]
    (work / TRACE).write_text("first")
    assert "the earlier trace.nettrace is now" in clrlens.run(*quick).stderr
    (kept,) = work.glob("trace.*.nettrace")
    assert re.fullmatch(r"trace\.\d{8}-\d{6}\.nettrace", kept.name)

    (work / "link.nettrace").symlink_to(kept)
    clrlens.run(*quick, "-o", "link.nettrace")
    assert kept.read_text() == "first" and not (work / "link.nettrace").is_symlink()


def test_compressed_converted_and_streamed(clrlens, apps, oracle, work):
    quick = ["trace", "collect", "-p", apps.start("hot").pid, "--duration", "300ms"]
    clrlens.run(*quick, "-o", "a.nettrace.gz")
    clrlens.run(*quick, "-o", "b.nettrace.zip")
    clrlens.run(*quick, "-o", "c.nettrace", "--format", "Speedscope")
    streamed = clrlens.run(*quick, "-o", "-").stdout_bytes
    assert {file.name for file in work.iterdir()} == {
        "a.nettrace.gz",
        "b.nettrace.zip",
        "c.nettrace",
        "c.speedscope.json",
    }
    assert any(
        "Hot.Crunch" in frame["name"] for frame in read_speedscope(work / "c.speedscope.json")["shared"]["frames"]
    )
    with zipfile.ZipFile(work / "b.nettrace.zip") as archive:
        zipped = archive.read("b.nettrace")
    for content in (gzip.decompress((work / "a.nettrace.gz").read_bytes()), zipped, streamed):
        (work / TRACE).write_bytes(content)
        assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_recipes(clrlens, apps):
    pid = apps.start("idle").pid
    for recipe, warns in {
        "--profile cpu-sampling --duration 00:02:00 --output cpu.nettrace": False,
        "--profile gc-verbose --duration 00:00:00:30": False,
        "--profile gc-verbose": True,
        "--profile gc-collect --duration 00:00:01:00": False,
        "--profile database": False,
        '--providers "Microsoft-AspNetCore-Server-Kestrel:0xFFFFFFFF:4"': False,
        f"--providers {RUNTIME}:0x4000:5 -o contention.nettrace": False,
        f"--providers {RUNTIME}:0x1F000080018:5": False,
        "--profile wall": True,
        "": False,
    }.items():
        line = f"exec {clrlens.links()}/dotnet-trace collect --process-id {pid} {recipe}"
        recorder = clrlens.sandbox.start("sh", "-c", line)
        recorder.wait_for("Recording ")
        recorder.signal(signal.SIGINT)
        said = recorder.wait().stderr
        assert "Trace completed" in said and ("has no limit" in said) == warns


def test_list_profiles(clrlens):
    names = [line.split()[0] for line in clrlens.shell("dotnet-trace list-profiles").stdout.splitlines()]
    assert {"cpu-sampling", "wall", "gc-collect", "gc-verbose", "dotnet-common", "database"} <= set(names)
    rows = {row["name"]: row for row in clrlens.json("trace", "list-profiles")["tables"]["profiles"]}
    assert rows["gc-verbose"]["providers"] == f"{RUNTIME}:0x8003:5"


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["--profile", "gc-verbos"], 3, "did you mean gc-verbose?"),
        (["--providers", "A:xyz"], 3, "'xyz' is not a hexadecimal mask"),
        (["--providers", "A:1:loud"], 3, "'loud' is not a level"),
        (["--providers", ":1"], 3, "it has no name"),
        (["--providers", "A:1:1:k=1,a:1:1:k=2"], 3, "two different sets of arguments"),
        (["--providers", "A:1:1:k=" + "v" * 40_000], 3, "do not fit"),
        (["--clrevents", "gc+contension"], 3, "did you mean contention?"),
        (["--clreventlevel", "5"], 3, "--clrevents"),
        (["--buffersize", "0"], 3, "--buffersize"),
        (["--stopping-event-event-name", "A"], 3, "needs --stopping-event-provider-name"),
        (["--stopping-event-provider-name", "Absent"], 3, "can never come"),
        (["-n", "a"], 3, "only one of"),
        (["-o", "missing/trace.nettrace"], 3, "cannot create missing/trace.nettrace"),
        (["-o", "-", "--format", "speedscope"], 3, "needs the trace in a file"),
        (["--dsrouter", "android"], 4, "--dsrouter is not supported"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_arguments_are_refused_before_any_process_is_sought(clrlens, work, args, code, message):
    assert message in clrlens.run("trace", "collect", "-p", 2**31 - 1, *args, expect=code).stderr
    assert not list(work.iterdir())


def test_what_is_refused_by_name(clrlens, apps, work):
    assert "whole machine" in clrlens.run("trace", "collect-linux", "--duration", "1", expect=4).stderr
    app = apps.start("idle")
    said = clrlens.run("trace", "collect", "-p", app.pid, "--buffering-mode", "Block", expect=4).stderr
    assert "--buffering-mode Block needs .NET 11" in said
    assert not list(work.iterdir())
    app.exit()


def test_format_1_still_opens(clrlens, oracle):
    file = machine.ROOT / "tests/data/format-1.nettrace.gz"
    info = clrlens.json("report", file, "info")
    assert info["summary"]["complete"] and not info["warnings"]
    assert info["summary"]["events"] == oracle.info(file)["events"]
    assert clrlens.json("report", file, "cpu")["tables"]["methods"][0]["short_name"] == "Hot.Crunch"
