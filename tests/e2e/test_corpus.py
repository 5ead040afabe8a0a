"""Other people's recordings: older runtimes, Windows and macOS."""

import json

import pytest

from support.compare import assert_same_collections, assert_same_events

GOLDEN = "dotnet-5.0-SampleProfiler-single-thread"


def test_every_trace_gives_its_figures(clrlens, corpus):
    traces = json.loads((corpus / "expected.json").read_text())
    for name, expected in traces.items():
        if "events" in expected:
            info = clrlens.json("report", corpus / name, "info")["summary"]
            assert (info["events"], info["lost_events"], info["complete"]) == (
                expected["events"],
                expected["lost_events"],
                True,
            ), name
        if "gc" in expected:
            found = clrlens.json("report", corpus / name, "gc")["summary"]
            assert {key: found[key] for key in expected["gc"]} == pytest.approx(expected["gc"], abs=0.05), name


def test_stack_times_equal_another_profilers(clrlens, corpus):
    def weights(text, scale):
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) * scale for line in text.splitlines()}

    expected = weights((corpus / f"{GOLDEN}.txt").read_text(), 1e-6)
    folded = clrlens.run("trace", "convert", corpus / f"{GOLDEN}.golden.nettrace", "--format", "folded", "-o", "-")
    assert weights(folded.stdout, 1e-3) == pytest.approx(expected, rel=0.01, abs=2)


def test_windows_events_and_collections_equal_traceevents(clrlens, oracle, corpus):
    assert_same_events(clrlens, oracle, corpus / "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace.zip")
    assert_same_collections(clrlens, oracle, corpus / "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace.zip")


def test_netperf_is_refused_by_name(clrlens, corpus):
    (file,) = corpus.glob("*.netperf.zip")
    refusal = clrlens.run("report", "-", input=file.read_bytes(), expect=4).stderr
    assert ".netperf" in refusal
    assert "PerfView" in refusal
