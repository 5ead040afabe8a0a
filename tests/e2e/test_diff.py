"""`diff`, and its gate."""

import gzip
import itertools
import shutil
import signal

import pytest

from support.compare import row_named, warnings_of
from support.recording import collect

RULE = "self_percent>+5"


def record(clrlens, app, file, *options):
    recorder = collect(clrlens, "-p", app.pid, "-o", file, *options)
    planted = app.go()
    recorder.signal(signal.SIGTERM)
    recorder.wait()
    return planted


def write_folded(file, **weights):
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"main;{name} {weight}\n" for name, weight in weights.items()))


@pytest.mark.runtimes("10")
@pytest.mark.parametrize("independent", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_gate_trips_on_ten_points_and_passes_twenty_unchanged_pairs(apps, clrlens, independent):
    app = apps.start("mix", ms=1500, env={"COMPlus_TieredCompilation": 0})  # or the first run has the JIT's work
    app.go()
    files = [f"{run}.nettrace" for run in range(40 if independent else 5)]
    for file in files:
        record(clrlens, app, file, "--frequency", 1999)
    for before, after in zip(files[::2], files[1::2], strict=True) if independent else itertools.permutations(files, 2):
        assert clrlens.json("diff", before, after, "--fail-on", RULE)["summary"]["passed"]

    app.send("share 50")
    app.answers()
    planted = record(clrlens, app, "slower.nettrace", "--frequency", 1999)
    diff = clrlens.json("diff", files[0], "slower.nettrace", "--fail-on", RULE, expect=6)
    assert [row["name"] for row in diff["tables"]["gate"]] == [f"Fixture.{planted['method']}"]
    changed = row_named(diff["tables"]["methods"][:2], planted["method"])
    assert changed["significant"]
    assert changed["self_percent_delta"] == pytest.approx(10, abs=4)
    assert changed["self_delta"] == pytest.approx(changed["self_after"] - changed["self_before"], abs=1e-3)


def test_exact_counts_per_run_and_per_second(apps, clrlens):
    for count in (20, 30):
        record(clrlens, apps.start("exceptions", count=count), f"{count}.nettrace", "--profile", "exceptions")
    pair = ["diff", "20.nettrace", "30.nettrace", "exceptions"]
    diff = clrlens.json(*pair)
    assert [diff["summary"][f"total_{part}"] for part in ("before", "after", "delta")] == [20, 30, 10]
    assert [diff["tables"]["types"][0][f"count_{part}"] for part in ("before", "after", "delta")] == [20, 30, 10]
    seconds = diff["summary"]["duration_ms_after"] / 1000
    assert clrlens.json(*pair, "--per", "second")["summary"]["total_after"] == pytest.approx(30 / seconds)

    for rule, code in {"total>+49%": 6, "total>+50%": 0, "types.count > +9": 6, "count>10": 0, "total<-1": 0}.items():
        clrlens.run(*pair, "--fail-on", rule, expect=code)
    for args, words in [
        (["--fail-on", "totl>+5"], "names no figure"),
        (["--fail-on", "total=5"], "total <here> =5"),
        (["--fail-on", "total>+5 parsecs"], "<here> parsecs"),
        (["--fail-on", "total>+5", "--focus", "Nothing"], "matches no method"),
        (["--fail-on", "total>+5MB"], "total is not a size"),
        (["--fail-on", "self_percent>+5s"], "self_percent is not a time"),
        (["--per", "request"], "--profile requests"),
        (["--per", "operation"], "counts no operations"),
    ]:
        assert words in clrlens.run(*pair, *args, expect=3).stderr
    assert "--profile gc-collect" in clrlens.run(*pair[:-1], "gc", expect=3).stderr
    for view in ("info", "events"):
        assert clrlens.json(*pair[:-1], view)["summary"]["events_after"] > 30

    write_folded(clrlens.sandbox.work / "other.folded", work=500)
    assert "different kinds" in clrlens.run("diff", "20.nettrace", "other.folded", expect=3).stderr


@pytest.mark.since("8")
def test_per_request_divides_by_the_requests_view_count(apps, clrlens):
    shop = apps.shop(load=1)
    recording = ["trace", "collect", "-p", shop.pid, "--profile", "requests"]
    served = ["--stopping-event-provider-name=Microsoft.AspNetCore.Hosting", "--stopping-event-event-name=RequestStop"]
    clrlens.run(*recording, *served, "-o", "a")  # a shop that has just started may take seconds for its first request
    clrlens.run(*recording, "--duration", "1.5s", "-o", "b")
    summary = clrlens.json("diff", "a", "b", "--per", "request")["summary"]
    stops = clrlens.json(
        "report", "b", "events", "--provider", "Microsoft.AspNetCore.Hosting", "--event", "RequestStop"
    )
    total = clrlens.json("report", "b", "cpu")["summary"]["total"]
    assert summary["total_after"] == pytest.approx(total / stops["summary"]["events"], rel=1e-4)


def test_a_change_within_sampling_error_is_marked_and_does_not_trip(clrlens, work):
    write_folded(work / "a", parse=400, render=600)
    write_folded(work / "b", parse=460, render=540)
    diff = clrlens.json("diff", "a", "b", "--fail-on", RULE)
    parse = row_named(diff["tables"]["methods"], "parse")
    assert (parse["self_percent_delta"], parse["significant"]) == (pytest.approx(6), False)
    assert parse["self_percent_noise"] == pytest.approx(300 * ((0.4 * 0.6 + 0.46 * 0.54) / 1000) ** 0.5)

    write_folded(work / "doubtful", parse=147, render=153)
    assert "needs 800 of each" in clrlens.run("diff", "a", "doubtful", "--fail-on", RULE, expect=3).stderr
    write_folded(work / "few", parse=30, render=20)
    assert "too few samples" in clrlens.run("diff", "a", "few", "--fail-on", RULE, expect=3).stderr


def test_folders_pair_by_name(clrlens, work):
    for side, parse in (("main", 4000), ("branch", 6000)):
        write_folded(work / side / "Steady.folded", parse=4000, render=6000)
        write_folded(work / side / "Changed.folded", **{"parse": parse, "<b>|@all": 10000 - parse})
    diff = clrlens.json("diff", "main", "branch", "--fail-on", RULE, expect=6)
    assert diff["tables"]["pairs"] == [{"name": "Changed", "passed": False}, {"name": "Steady", "passed": True}]
    assert diff["sections"]["Changed"]["tables"]["gate"][0]["delta"] == 20
    assert "imported" in warnings_of(diff)

    markdown = clrlens.run("diff", "main", "branch", "--format", "markdown").stdout
    assert r"\<b\>\|@&#8203;all" in markdown
    assert "| +2,000 | yes | parse |" in markdown

    (work / "main/Steady.folded.gz").write_bytes(gzip.compress((work / "main/Steady.folded").read_bytes()))
    assert "Steady.folded is left out of main" in warnings_of(clrlens.json("diff", "main", "branch"))["same-name"]

    shutil.copyfile(work / "branch/Steady.folded", work / "branch/New.folded")
    for pair in (["main", "branch"], ["branch", "main"]):
        assert "main has no recording of New" in clrlens.run("diff", *pair, "--fail-on", RULE, expect=3).stderr
