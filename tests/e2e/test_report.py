"""`report` on fresh recordings by Microsoft's tool: the planted answers, and TraceEvent's reading."""

import csv
import io
import re
import struct

import pytest

from support.compare import assert_same_collections, assert_same_events, row_named, warnings_of
from support.nettrace4 import nettrace
from support.peer import EVERYTHING, RUNTIME, SAMPLER


@pytest.mark.smoke
def test_cpu_leaves_out_the_sleepers_and_wall_does_not(peer_record, clrlens):
    planted = peer_record("hot", SAMPLER, seconds=1.5, sleepers=8)
    cpu = clrlens.json("report", "peer.nettrace", "cpu")
    methods = cpu["tables"]["methods"]
    assert methods[0]["name"] == f"Fixture.{planted['method']}"
    assert methods[0]["module"] == "Fixture"
    busy = row_named(methods, planted["caller"])["total"]
    assert 100 * methods[0]["self"] / busy == pytest.approx(planted["method_self_percent"], abs=10)
    assert cpu["summary"]["total"] < 1.5 * busy  # the main thread works too, on its answer
    assert (cpu["summary"]["source"], cpu["summary"]["unit"]) == ("estimated", "milliseconds")
    assert "cpu-estimated" in warnings_of(cpu)

    wall = clrlens.json("report", "peer.nettrace", "wall")
    threads = wall["summary"]["total"] / busy
    assert planted["sleepers"] < threads < planted["sleepers"] + 4
    assert sum(row["self"] for row in wall["tables"]["methods"]) == pytest.approx(wall["summary"]["total"])


def test_methods_read_like_csharp_and_reused_addresses_keep_apart(peer_record, clrlens):
    planted = peer_record("names", f"{SAMPLER},{RUNTIME}:0x18:5")
    report = clrlens.json("report", "peer.nettrace", "cpu")
    names = {row["name"] for row in report["tables"]["methods"]}
    assert f"System.Text.RegularExpressions.{planted['ready_to_run']}" in names
    assert {f"Fixture.{planted[kind]}" for kind in ("generic_method", "async_method")} <= names
    assert f"Fixture.{planted['lambda_in']}.lambda0" in names
    assert any(re.search(r"Box<\w+>\.Open$", name) for name in names)
    assert not any("d__" in name or "b__" in name for name in names)
    assert report["summary"]["unnamed_frames_percent"] < 1
    raw = clrlens.json("report", "peer.nettrace", "cpu", "--raw-names")["tables"]["methods"]
    assert any(re.search(r"<FetchAsync>d__\d+\.MoveNext\(\)$", row["name"]) for row in raw)

    folded = clrlens.run("report", "peer.nettrace", "cpu", "--format", "folded").stdout
    calls = set(re.findall(r"\.(Dynamic\d+)\([^;]*;[^;]*\.(Names.CalledBy\w+)\(", folded))
    assert calls == set(planted["dynamic_callees"].items())


def test_cut_stacks_stand_under_one_node_and_are_counted(peer_record, clrlens, oracle):
    planted = peer_record("deep-stack", SAMPLER)
    report = clrlens.json("report", "peer.nettrace", "wall", "--tree")
    cut = sum(stack["count"] for stack in oracle.stacks("peer.nettrace", SAMPLER) if len(stack["frames"]) == 100)
    assert report["summary"]["cut_stacks"] == cut > 0
    assert "100 frames" in warnings_of(report)["cut-stacks"]
    node = row_named(report["tables"]["tree"], "[cut stack]")
    assert (node["depth"], node["total_samples"]) == (0, cut)
    # Recursion counts once.
    assert row_named(report["tables"]["methods"], planted["method"])["total"] < 1.1 * node["total"]
    assert "* [cut stack]" in clrlens.run("report", "peer.nettrace", "cpu", "--tree").stdout


@pytest.mark.parametrize("server", [False, True])
def test_collections_are_the_planted_ones_and_traceevents(peer_record, clrlens, oracle, server):
    planted = peer_record("collections", f"{RUNTIME}:0x1:4,{SAMPLER}", env={"COMPlus_gcServer": int(server)})
    report = clrlens.json("report", "peer.nettrace", "gc")
    summary, tables = report["summary"], report["tables"]
    for key in ("count", "gen0", "gen1", "gen2", "induced"):
        assert summary[key] == planted[key], key
    assert summary["mode"] == ("server" if planted["server"] else "workstation")
    assert summary["background"] > 0
    assert [(row["short_name"], row["count"]) for row in tables["induced"]] == [
        (planted["induced_by"], planted["induced"])
    ]
    assert tables["collections"][0]["pinned_objects"] >= planted["pinned"]
    for row in tables["generations"]:
        pauses = sorted(gc["pause_ms"] for gc in tables["collections"] if gc["generation"] == row["generation"])
        assert (row["pause_p50_ms"], row["pause_max_ms"]) == (pauses[(len(pauses) - 1) // 2], pauses[-1])
    assert_same_collections(clrlens, oracle, "peer.nettrace")


@pytest.mark.parametrize(("keywords", "source"), [("0x1", "ticks"), ("0x80000000001", "sampled")])
def test_allocations_by_type_site_and_thread(peer_record, clrlens, work, runtime, keywords, source):
    planted = peer_record("allocations", f"{RUNTIME}:{keywords}:5", mb=600)
    report = clrlens.json("report", "peer.nettrace", "alloc")
    tables = report["tables"]
    assert report["summary"]["source"] == (source if runtime == "10" else "ticks")
    for kind, row, site in zip(planted["small"], tables["types"], tables["sites"], strict=False):
        assert (row["name"], site["name"], site["short_method"]) == (kind["type"], kind["type"], kind["site"])
        assert row["bytes"] == pytest.approx(kind["bytes"], rel=0.1)
    large = tables["large_objects"][0]
    assert (large["name"], large["short_method"]) == (planted["large"]["type"], planted["large"]["site"])
    assert report["summary"]["large_bytes"] == pytest.approx(planted["large"]["bytes"], rel=0.1)
    assert tables["threads"][0]["thread"] == planted["thread"]

    both = clrlens.shell("dotnet-trace report peer.nettrace --report-type gc-verbose").stdout
    assert "Pauses by generation" in both
    assert planted["small"][0]["type"] in both

    tick = ((RUNTIME, 10, 0), struct.pack("<II", 100_000, 0))
    (work / "ticks.nettrace").write_bytes(nettrace([tick]))
    merged = clrlens.json("report", "peer.nettrace", "ticks.nettrace", "alloc")
    assert ("mixed-allocations" in warnings_of(merged)) == (report["summary"]["source"] == "sampled")


@pytest.mark.since("6")
def test_an_eventsource_is_decoded_by_its_metadata(peer_record, clrlens):
    planted = peer_record("events", f"Fixture-Events:{EVERYTHING},Fixture-Structured:{EVERYTHING}")
    planted["Others"]["time"] = planted["Others"]["time"].replace("Z", ".000Z")
    events = clrlens.json("report", "peer.nettrace", "events", "--provider", "fixture-*")["tables"]["events"]
    assert {event["name"]: event["fields"] for event in events if event["name"] in planted} == planted

    texts = ["report", "peer.nettrace", "events", "--event", "Texts"]
    assert "\x1b" not in clrlens.run(*texts).stdout
    (row,) = csv.DictReader(io.StringIO(clrlens.run(*texts, "--format", "csv").stdout))
    assert planted["Texts"]["unicode"] in row["fields"]
    assert "Integers" in warnings_of(clrlens.json(*texts[:-1], "Integres"))["no-match"]


@pytest.mark.since("6")
def test_values_of_another_size_than_described(peer_record, clrlens):
    planted = peer_record("deviations", f"Fixture-Manifest:{EVERYTHING},Fixture-Named:{EVERYTHING}")
    events = clrlens.json("report", "peer.nettrace", "events", "--provider", "fixture-*")["tables"]["events"]
    assert {event["name"]: event["fields"] for event in events} == planted


@pytest.mark.smoke
def test_the_runtimes_events_equal_traceevents(peer_record, clrlens, oracle):
    peer_record("collections", f"{RUNTIME}:0x3F0401F83D:5")
    assert_same_events(clrlens, oracle, "peer.nettrace")
    assert (
        clrlens.json("report", "peer.nettrace", "info")["summary"]["events"] == oracle.info("peer.nettrace")["events"]
    )


def test_a_view_without_its_events_says_how_to_record_them(peer_record, clrlens):
    peer_record("exceptions", f"{RUNTIME}:0x8000:2")
    for view, profile in {"cpu": "cpu-sampling", "wall": "wall", "gc": "gc-collect", "alloc": "gc-verbose"}.items():
        report = clrlens.json("report", "peer.nettrace", view, expect=3)
        assert f"--profile {profile}" in warnings_of(report)["not-recorded"]
        assert report["summary"]["count" if view == "gc" else "total"] is None
    assert clrlens.json("report", "peer.nettrace")["summary"]["not_recorded"].startswith("cpu, gc, alloc")
    refusal = clrlens.run("trace", "convert", "peer.nettrace", "--format", "speedscope", expect=3).stderr
    assert "no thread samples" in refusal
    assert [file.name for file in clrlens.sandbox.work.iterdir()] == ["peer.nettrace"]
