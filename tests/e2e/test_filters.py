"""Filters, groupings, merging and other people's files, on one recording of two threads with known phases."""

import datetime
import json
import shutil
import signal

import pytest

from support.apps import Apps
from support.compare import row_named, warnings_of
from support.recording import TRACE, collect
from support.tools import Clrlens


@pytest.fixture(scope="module")
def recording(module_sandbox):
    app = Apps(module_sandbox).start("phases")
    recorder = collect(Clrlens(module_sandbox), "-p", app.pid, "--profile", "wall")
    planted = app.go()
    recorder.signal(signal.SIGTERM)
    recorder.wait()
    return module_sandbox.work / TRACE, planted


@pytest.fixture
def planted(recording, work):
    shutil.copyfile(recording[0], work / TRACE)
    return recording[1]


@pytest.fixture
def report(clrlens, planted):
    return lambda *args, view="cpu", **options: clrlens.json("report", TRACE, view, *args, **options)


def methods(report):
    return {row["name"]: row for row in report["tables"]["methods"]}


def about(ms):
    return pytest.approx(ms, rel=0.2)


def test_focus_ignore_and_thread_choose_the_same_stacks(report, planted):
    climbing = about(planted["ms"] / 2)
    focused = report("--focus", r"^Climbing\.")
    assert focused["summary"]["total"] == climbing
    assert focused["summary"]["kept_percent"] < 40
    assert "Steady.Ledger.Post" not in methods(focused)
    assert report("--focus", "Spin", "--ignore", "ledger")["summary"]["total"] == climbing
    for thread in (planted["thread"], "climb*"):
        assert report("--thread", thread)["summary"]["total"] == climbing
    assert report("--thread", "climbing", view="wall")["summary"]["total"] == about(planted["ms"])
    events = report("--thread", "climbing", view="events")["tables"]["events"]
    assert {event["thread"] for event in events} == {planted["thread"]}


def test_recursion_counts_once(report, planted):
    assert methods(report())["Climbing.Index.Rebuild"]["total"] == about(planted["ms"] / 2)


def test_fold_and_my_code_charge_the_caller(report, planted):
    whole = report()["summary"]["total"]
    folded = report("--fold", r"Work\.Spin|Stopwatch")
    assert methods(folded)["Steady.Ledger.Post"]["self"] == about(planted["ms"])
    mine = report("--my-code")
    assert {row["module"] for row in mine["tables"]["methods"]} <= {"Fixture", ""}
    assert folded["summary"]["total"] == pytest.approx(whole) == mine["summary"]["total"]


@pytest.mark.parametrize(
    ("grouping", "name"),
    [("type", "Climbing.Index"), ("namespace", "Climbing"), ("thread", "Thread ({thread}) climbing")],
)
def test_groups(report, planted, grouping, name):
    assert methods(report("--group-by", grouping))[name.format(**planted)]["total"] == about(planted["ms"] / 2)
    assert methods(report("--group-by", "module"))["Fixture"]["total_percent"] > 90


def test_callers_and_callees(report, planted):
    callers = report("--callers", r"Work\.Spin$", "--tree")["tables"]
    assert [row["name"] for row in callers["callers"]] == ["Steady.Ledger.Post", "Climbing.Index.Hash"]
    assert [row["total"] for row in callers["callers"]] == [about(planted["ms"]), about(planted["ms"] / 2)]
    assert [row["name"] for row in callers["tree"][:2]] == ["Fixture.Work.Spin", "Steady.Ledger.Post"]
    callee = report("--callees", "Index.Rebuild")["tables"]["callees"][0]
    assert callee["name"].endswith(".ForEach")
    assert callee["total"] == about(planted["ms"] / 2)


def test_windows_show_a_namespace_that_climbs_and_a_range_selects_it(report, planted):
    windowed = report("--group-by", "namespace", "--interval", "100ms")
    windows = windowed["tables"]["over_time"]
    climbing = [methods(windowed)["Climbing"][f"total_{i + 1}"] for i in range(len(windows))]
    steady = [methods(windowed)["Steady"][f"total_{i + 1}"] for i in range(len(windows))]
    first, began = (next(i for i, ms in enumerate(series) if ms) for series in (climbing, steady))
    assert first - began == pytest.approx(planted["ms"] / 200, abs=1.5)
    assert sum(window["total"] for window in windows) == pytest.approx(windowed["summary"]["total"])

    edge = f"{windows[first]['start_ms']}ms"
    before, after = report("--to", edge), report("--from", edge)
    assert "Climbing.Index.Hash" not in methods(before)
    assert methods(after)["Climbing.Index.Rebuild"]["total"] == pytest.approx(sum(climbing), rel=0.01)
    assert before["summary"]["total"] + after["summary"]["total"] == pytest.approx(windowed["summary"]["total"])

    iso = report("--interval", "100ms", "--utc")["tables"]["over_time"][first]["start_utc"]
    in_tokyo = datetime.datetime.fromisoformat(iso).astimezone(datetime.timezone(datetime.timedelta(hours=9)))
    for moment in (iso, in_tokyo.isoformat()):
        assert report("--from", moment)["summary"]["total"] == pytest.approx(after["summary"]["total"])


def test_an_export_keeps_to_the_filters(clrlens, report):
    filters = ["--thread", "climbing", "--fold", "Spin|Stopwatch"]
    clrlens.run("report", TRACE, "cpu", *filters, "--format", "speedscope", "-o", "part.json")
    again = clrlens.json("report", "part.json", "cpu")
    assert again["summary"]["total"] == pytest.approx(report(*filters)["summary"]["total"], rel=1e-3)
    assert again["tables"]["methods"][0]["name"] == "Climbing.Index.Hash"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--focus", "Rebiuld"], "The nearest is Rebuild"),
        (["--thread", "climing"], "The nearest is climbing"),
        (["--callers", "Nothing"], "--callers 'Nothing' matches no method"),
    ],
)
def test_a_filter_that_matches_nothing_says_so(report, args, words):
    assert words in warnings_of(report(*args))["no-match"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["cpu", "--focus", "Index(Rebuild"], "Index <here> (Rebuild"),
        (["cpu", "--from", "1h"], "it lasts"),
        (["cpu", "--from", "1s", "--to", "500ms"], "not before"),
        (["cpu", "--from", "noon"], "neither an offset nor a time"),
        (["cpu", "--interval", "1ms"], "more than 200 windows"),
        (["gc", "--focus", "x"], "does not apply"),
    ],
)
def test_a_bad_filter_shows_what_is_wrong(clrlens, planted, args, words):
    assert words in clrlens.run("report", TRACE, *args, expect=3).stderr


def test_recordings_of_different_processes_merge(clrlens, report, peer_record):
    peer_record("hot", "Microsoft-DotNETCore-SampleProfiler", seconds=0.3)
    ours, theirs = report(), clrlens.json("report", "peer.nettrace", "cpu")
    merged = clrlens.json("report", TRACE, "peer.nettrace", TRACE, "cpu")
    assert merged["summary"]["total"] == pytest.approx(2 * ours["summary"]["total"] + theirs["summary"]["total"])
    for alone, times in ((ours, 2), (theirs, 1)):
        top = alone["tables"]["methods"][0]
        assert methods(merged)[top["name"]]["self"] == pytest.approx(times * top["self"])


def test_speedscope_from_us_and_from_dotnet_trace_reads_like_the_trace(clrlens, microsoft, report, planted):
    clrlens.run("trace", "convert", TRACE, "--format", "speedscope", "-o", "ours.json.gz")
    microsoft.run("dotnet-trace", "convert", TRACE, "--format", "speedscope", "-o", "theirs")
    for view in ("cpu", "wall"):
        assert clrlens.json("report", "ours.json.gz", view)["summary"]["total"] == pytest.approx(
            report(view=view)["summary"]["total"], rel=1e-3
        )
    theirs = clrlens.json("report", "theirs.speedscope.json", "cpu", "--thread", planted["thread"])
    assert theirs["summary"]["total"] == pytest.approx(report("--thread", "climbing")["summary"]["total"], rel=0.05)
    assert theirs["tables"]["methods"][0]["name"] == "Fixture.Work.Spin"
    assert not {"Threads", "CPU_TIME", "UNMANAGED_CODE_TIME"} & methods(theirs).keys()
    assert "another kind" in clrlens.run("report", TRACE, "ours.json.gz", expect=3).stderr


def test_another_profilers_speedscope_is_plain_stacks(clrlens, corpus):
    report = clrlens.json("report", corpus / "two-sampled.speedscope.json", "cpu")
    weights = {name: (row["self"], row["total"]) for name, row in methods(report).items()}
    assert weights == {"a": (0, 28000), "b": (10000, 28000), "c": (10000, 10000), "d": (8000, 8000)}
    assert "imported" in warnings_of(report)


FOLDED = "main;parse 30\nmain;parse;read file 50\n\n# a remark\nmain 20\n"
SPEEDSCOPE = json.dumps(
    {
        "profiles": [{"weights": [30, 50, 20], "samples": [[0, 1], [0, 1, 2], [0]], "type": "sampled", "unit": "none"}],
        "shared": {"frames": [{"name": "main"}, {"name": "parse", "line": 3}, {"name": "read file"}]},
    },
    indent=1,
)


@pytest.mark.parametrize("text", [FOLDED, SPEEDSCOPE], ids=["folded", "speedscope"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_text_reads_however_it_was_saved(clrlens, text, encoding, newline):
    report = clrlens.json("report", "-", "cpu", input=text.replace("\n", newline).encode(encoding))
    assert {name: row["self"] for name, row in methods(report).items()} == {"read file": 50, "parse": 30, "main": 20}
    assert report["summary"]["unit"] == "count"
    assert row_named(report["tables"]["methods"], "parse")["total_percent"] == 80


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FOLDED + "main;oops\nmain 1\n", "line 6 does not end in a weight"),
        (SPEEDSCOPE.replace("50,", "50;"), "in line 6"),
        (SPEEDSCOPE.replace("2\n", "7\n"), "uses frame 7"),
        (SPEEDSCOPE[:150], "cut short"),
    ],
)
def test_bad_text_is_refused_with_its_place(clrlens, text, words):
    assert words in clrlens.run("report", "-", "cpu", input=text.encode(), expect=3).stderr
