"""`trace convert` and `trace report`, beside Microsoft's on the same file."""

import collections
import json
import re
import shutil
import stat

import pytest

from support import machine
from support.apps import Apps
from support.peer import SAMPLER, record_with_peer
from support.tools import Microsoft, read_pprof, read_speedscope

CRUNCH = "Fixture!Fixture.Hot.Crunch(unsigned int64)"


@pytest.fixture(scope="module")
def hot_trace(module_sandbox):
    record_with_peer(Apps(module_sandbox), Microsoft(module_sandbox), "hot", SAMPLER, seconds=1, sleepers=3)
    return module_sandbox.work / "peer.nettrace"


@pytest.fixture
def trace(hot_trace, work):
    return shutil.copyfile(hot_trace, work / "trace.nettrace")


def inclusive_times(events):
    """Milliseconds by frame name, from (opens, name, time) events, which must nest and never go back in time."""
    times, open_frames, last = collections.Counter(), [], 0
    for opens, name, at in events:
        assert at >= last
        last = at
        if opens:
            open_frames.append((name, at))
        else:
            opened, since = open_frames.pop()
            assert opened == name
            times[name] += at - since
    assert not open_frames
    return times


def speedscope_times(document, profiles):
    names = [frame["name"] for frame in document["shared"]["frames"]]
    total = collections.Counter()
    for profile in profiles:
        assert (profile["startValue"], profile["endValue"]) == pytest.approx(
            (profile["events"][0]["at"], profile["events"][-1]["at"]), abs=5
        )
        total += inclusive_times((e["type"] == "O", names[e["frame"]], e["at"]) for e in profile["events"])
    return total


def test_every_format_has_microsofts_times(trace, clrlens, microsoft, work):
    microsoft.run("dotnet-trace", "convert", trace, "--format", "speedscope", "-o", "peer")
    theirs = json.loads((work / "peer.speedscope.json").read_text())
    expected = pytest.approx(speedscope_times(theirs, theirs["profiles"])[CRUNCH], rel=0.03)

    clrlens.shell("dotnet-trace convert trace.nettrace --format speedscope")
    ours = read_speedscope(work / "trace.speedscope.json")
    merged, *threads = ours["profiles"]
    assert re.fullmatch(r"clrlens@\S+ \(dotnet-trace compatible\)", ours["exporter"])
    assert {profile["name"] for profile in threads} == {profile["name"] for profile in theirs["profiles"]}
    assert speedscope_times(ours, threads)[CRUNCH] == expected
    assert speedscope_times(ours, [merged])[CRUNCH] == expected

    clrlens.shell("dotnet-trace convert trace.nettrace --format chromium")
    chromium = json.loads((work / "trace.chromium.json").read_text())
    total = collections.Counter()
    for thread in {event["tid"] for event in chromium["traceEvents"]}:
        events = [event for event in chromium["traceEvents"] if event["tid"] == thread]
        assert all(chromium["stackFrames"][str(event["sf"])]["name"] == event["name"] for event in events)
        total += inclusive_times((event["ph"] == "B", event["name"], event["ts"] / 1000) for event in events)
    assert total[CRUNCH] == expected

    clrlens.run("trace", "convert", trace, "--format", "pprof")
    pprof = read_pprof(clrlens.sandbox, work / "trace.pprof")
    strings = pprof["stringTable"]
    assert [strings[kind["unit"]] for kind in pprof["sampleType"]] == ["count", "nanoseconds"]
    (function,) = (function["id"] for function in pprof["function"] if strings[function["name"]] == CRUNCH)
    (location,) = (place["id"] for place in pprof["location"] if place["line"][0]["functionId"] == function)
    assert sum(sample["value"][1] for sample in pprof["sample"] if location in sample["locationId"]) / 1e6 == expected

    folded = clrlens.run("trace", "convert", "-", "--format", "folded", "-o", "-", input=trace.read_bytes()).stdout
    assert sum(int(line.rpartition(" ")[2]) for line in folded.splitlines() if CRUNCH in line) / 1e3 == expected


def test_the_first_profile_merges_all_threads(peer_record, clrlens, work):
    planted = peer_record("many-threads", SAMPLER, ms=3000, rest=500)
    clrlens.run("trace", "convert", "peer.nettrace", "--format", "Speedscope")
    document = json.loads((work / "peer.speedscope.json").read_text())
    merged, *threads = document["profiles"]
    assert {f"Thread ({thread})" for thread in planted["threads"]} <= {profile["name"] for profile in threads}
    method = f"Fixture!Fixture.{planted['method']}()"
    together = speedscope_times(document, [merged])[method]
    assert together == pytest.approx(speedscope_times(document, threads)[method], rel=1e-4)
    assert together > 0.9 * 3000 * len(planted["threads"])


@pytest.mark.parametrize(
    ("output", "written"),
    [
        ("a.json", "a.json"),
        ("a.speedscope.json", "a.speedscope.json"),
        ("a", "a.speedscope.json"),
        ("a.nettrace", "a.speedscope.json"),
        ("my results.v2/a", "my results.v2/a.speedscope.json"),
    ],
)
def test_the_converted_name(trace, clrlens, work, output, written):
    (work / "my results.v2").mkdir()
    clrlens.shell('dotnet-trace convert trace.nettrace --format speedscope --output "$out"', env={"out": output})
    assert {file for file in work.rglob("*") if file.is_file()} == {trace, work / written}
    assert stat.S_IMODE((work / written).stat().st_mode) == 0o600


def test_a_trace_in_a_read_only_folder_converts_without_a_side_file(trace, clrlens, work):
    unshare = machine.permitted("unshare", "--map-root-user", "--mount")
    mount = 'mount -o bind,ro "$PWD" "$PWD" && cd "$PWD" && exec "$@"'
    read_only = {"wrapper": [*unshare, "sh", "-c", mount, "sh"], "env": {"TMPDIR": work}}
    convert = ["trace", "convert", trace.name, "--format", "speedscope"]
    refusal = clrlens.run(*convert, expect=3, **read_only).stderr
    assert "read-only" in refusal and "--output" in refusal

    out = clrlens.sandbox.tmp / "out"
    out.mkdir()
    clrlens.run(*convert, "-o", out / "a.json", **read_only)
    assert [file.name for file in out.iterdir()] == ["a.json"]
    assert {"name": CRUNCH} in json.loads((out / "a.json").read_text())["shared"]["frames"]


def test_an_output_follows_no_link_and_spares_the_trace(trace, clrlens, work):
    original = trace.read_bytes()
    (work / "victim").write_text("precious")
    (work / "out.json").symlink_to("victim")
    clrlens.run("trace", "convert", trace, "--format", "speedscope", "-o", "out.json")
    assert (work / "victim").read_text() == "precious"
    assert (
        "replace the trace"
        in clrlens.run("trace", "convert", trace, "--format", "nettrace", "-o", trace, expect=3).stderr
    )
    assert "replace the trace" in clrlens.run("report", trace, "-o", trace, expect=3).stderr
    assert trace.read_bytes() == original


def test_top_n_has_microsofts_layout_and_figures_and_hides_nothing(trace, clrlens, microsoft):
    def rows(text):
        return {line[:77].split(None, 1)[1].strip(): line[77:].split() for line in text.splitlines()[1:]}

    theirs = microsoft.run("dotnet-trace", "report", trace, "topN", "-n", 9).stdout
    ours = clrlens.shell("dotnet-trace report trace.nettrace topN -n 9").stdout
    assert ours.splitlines()[0] == theirs.splitlines()[0].rstrip()
    crunch = "Hot.Crunch(unsigned int64)"
    for our, their in zip(rows(ours)[crunch], rows(theirs)[crunch], strict=True):
        assert float(our.rstrip("%")) == pytest.approx(float(their.rstrip("%")), abs=0.5)
    assert "Hot.ProcessOrder(unsigned int64)" in rows(ours)

    inclusive = clrlens.shell("dotnet-trace report trace.nettrace topN -n 10 --inclusive").stdout
    assert inclusive.startswith("Top 10 Functions (Inclusive)")
    shares = [float(line.split()[-2].rstrip("%")) for line in inclusive.splitlines()[1:]]
    assert shares == sorted(shares, reverse=True)
    assert "Hot.Crunch" in clrlens.shell("dotnet-trace report trace.nettrace --report-type cpu").stdout


def test_tables_are_sorted_cut_and_chosen(trace, clrlens):
    rows = clrlens.json("report", trace, "wall", "--sort", "total", "--top", 3)["tables"]["methods"]
    everything = clrlens.json("report", trace, "wall")["tables"]["methods"]
    assert [row["total"] for row in rows] == sorted((row["total"] for row in everything), reverse=True)[:3]
    table = clrlens.run("report", trace, "cpu", "--tree", "--table", "methods", "--format", "csv")
    assert table.stdout.startswith("self_percent,self,")
    assert "cpu-estimated" in table.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["report", "trace.nettrace", "cpuu"], "the views are: info, cpu"),
        (["report", "trace.nettrace", "gc", "--tree"], "does not apply"),
        (["report", "trace.nettrace", "cpu", "--sort", "nope"], "self_percent"),
        (["report", "trace.nettrace", "cpu", "--table", "nope"], "its tables are: methods"),
        (["report", "trace.nettrace", "--formt", "json"], "did you mean --format?"),
        (["report", "trace.nettrace", "--top", "0"], "bad value for --top"),
        (["report", "trace.nettrace", "-o", "missing/out.txt"], "cannot create missing/out.txt"),
        (["trace", "convert", "trace.nettrace"], "needs --format"),
        (["repot"], "did you mean `clrlens report`?"),
    ],
)
def test_a_bad_argument_names_the_next_step(trace, clrlens, args, message):
    assert message in clrlens.run(*args, expect=3).stderr


def test_a_full_disk_and_a_closed_pipe_have_their_own_messages(trace, clrlens):
    assert "disk is full" in clrlens.shell("clrlens report trace.nettrace > /dev/full", expect=2).stderr
    conversion = "dotnet-trace convert trace.nettrace --format speedscope -o - > /dev/full"
    assert "disk is full" in clrlens.shell(conversion, expect=2).stderr
    closed = clrlens.shell("clrlens report trace.nettrace events --format json | head -c 1", expect=2)
    assert "pipe was closed" in closed.stderr
