"""Taking heap snapshots, and exchanging them with Microsoft's tool."""

import contextlib
import json
import re
import signal
import time
import uuid

import pytest

from support import machine
from support.heap import codes, snapshot, totals, types
from support.recording import session_threads

SERVER = {"COMPlus_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "0"}
LARGE = 1_500_000  # objects whose walk takes a moment, and overflows a buffer of 1 MB


def assert_planted(report, planted):
    found = types(report)
    assert (report["summary"]["complete"], report["warnings"]) == (True, [])
    assert (found["Fixture.HeapItem"]["count"], found["Fixture.HeapItem"]["bytes"]) == (
        planted["items"],
        planted["item_bytes"],
    )
    assert (found["Fixture.HeapLink"]["count"], found["Fixture.HeapLink"]["retained_bytes"]) == (
        planted["links"],
        planted["link_bytes"],
    )
    assert found["Fixture.HeapItem"]["module"].startswith("Fixture")


@pytest.mark.smoke
@pytest.mark.parametrize("env", [{}, SERVER], ids=["workstation", "server"])
def test_planted_counts_are_exact(clrlens, apps, env):
    app = apps.start("heap", count=123_456, env=env)
    planted = app.go()
    assert planted["server"] == bool(env)
    for _ in range(2):  # the runtime names a type only once, unless it is made to forget
        report = clrlens.json("report", snapshot(clrlens, app), "heap")
        assert_planted(report, planted)
        assert types(report)["System.Int64[]"]["large_bytes"] == planted["large_bytes"]
        assert types(report)["Fixture.HeapKey"]["retained_bytes"] == 24 + 24 + planted["dependent_bytes"]
        assert sum(row["bytes"] for row in report["tables"]["generations"]) == report["summary"]["bytes"]
    app.exit()


@pytest.mark.long
@pytest.mark.runtimes("10")
@pytest.mark.parametrize("shape", [{"count": 20_000_000}, {"chain": 10_000_000}], ids=["array", "list"])
def test_tens_of_millions_of_objects(clrlens, apps, microsoft, shape):
    app = apps.start("heap", **shape)
    planted, file = app.go(), snapshot(clrlens, app, timeout=300)
    app.exit()
    assert_planted(clrlens.json("report", file, "heap", timeout=300), planted)
    (path,) = clrlens.json("report", file, "roots", "--type", "HeapLink", timeout=300)["tables"]["paths"]
    assert (path["path"], path["count"]) == (["static Chain", "Fixture.HeapLink"], planted["links"])
    assert len(clrlens.json("report", file, "heap", "--tree", timeout=300)["tables"]["tree"]) < 10_000
    ours = clrlens.run("gcdump", "report", file).stdout
    assert totals(microsoft.run("dotnet-gcdump", "report", file, timeout=300).stdout) == totals(ours)


def test_the_recipe_works_as_typed_and_tells_the_pause(clrlens, apps, work):
    name = f"Fixture{uuid.uuid4().hex}"
    app = apps.start("heap", name=name)
    result = clrlens.shell(f"dotnet-gcdump collect --process-id {app.pid} --timeout 60 -o snapshot1.gcdump")
    assert re.search(r"expect the process to pause.*\nThe process was paused for [\d.]+ m?s", result.stderr)
    assert (work / "snapshot1.gcdump").stat().st_mode & 0o777 == 0o600

    clrlens.run("gcdump", "collect", "-n", name, "-t", "60")
    assert len(list(work.glob(f"{time.strftime('%Y')}????_??????_{app.pid}.gcdump"))) == 1
    assert "References:" in clrlens.run("gcdump", "collect", "-p", app.pid, "-o", "plain", "-v").stderr
    assert (work / "plain.gcdump").exists()
    assert_planted(clrlens.json("report", snapshot(clrlens, app, "packed.gcdump.gz"), "heap"), app.go())
    piped = clrlens.shell(f"dotnet-gcdump collect -p {app.pid} -o - | clrlens report - heap --format json")
    assert_planted(piped.json, app.go())
    assert re.search(
        r"395,040 +12,345  Fixture.HeapItem  \[Fixture", clrlens.run("gcdump", "report", "-p", app.pid).stdout
    )


@pytest.mark.runtimes("8", "10")
def test_every_pause_is_told_and_so_are_missing_names(clrlens, apps, oracle):
    app = apps.start("heap", count=300_000)
    providers = "Microsoft-Windows-DotNETRuntime:0x1080001:4"  # collections, and the names of types
    witness = clrlens.start("trace", "collect", "-p", app.pid, "--providers", providers)
    witness.wait_for("Recording")
    told = "".join(clrlens.run("gcdump", "collect", "-p", app.pid, "-o", name).stderr for name in ("first", "second"))
    witness.signal(signal.SIGINT)
    witness.wait()
    pauses = re.findall(r"paused for ([\d.]+) (m?s)", told)
    told_ms = sum(float(length) * (1 if unit == "ms" else 1000) for length, unit in pauses)
    assert told_ms == pytest.approx(oracle.gc("trace.nettrace")["pause_total_ms"], rel=0.05, abs=5)
    assert codes(clrlens.json("report", "second.gcdump", "heap")) == ["unnamed-types"]


def test_microsofts_tool_reads_our_files(clrlens, apps, microsoft):
    app = apps.start("heap")
    file = snapshot(clrlens, app)
    theirs = microsoft.run("dotnet-gcdump", "report", file).stdout
    assert totals(theirs) == totals(clrlens.run("gcdump", "report", file).stdout)
    assert totals(theirs)[0] == clrlens.json("report", file, "heap")["summary"]["bytes"]
    assert re.search(r" 32 +12,345  Fixture.HeapItem  \[Fixture.dll\]", theirs)


def test_many_small_objects_rank_above_a_large_one(clrlens, apps):
    app = apps.start("heap", count=1_000_000)
    report = clrlens.run("gcdump", "report", snapshot(clrlens, app)).stdout
    rows = re.findall(r"^ +([\d,]+) +([\d,]+)  (\S+)", report, re.M)
    assert rows[0] == ("32,000,000", "1,000,000", "Fixture.HeapItem")
    assert "Fixture.HeapItem[]" in [name for _, _, name in rows]


def test_we_read_microsofts_files(clrlens, apps, microsoft):
    app = apps.start("heap")
    planted = app.go()
    collector = microsoft.start("dotnet-gcdump", "collect", "-p", app.pid, "-o", "theirs.gcdump", "-t", 120)
    while collector.running:  # it stalls on an idle process
        app.go()
        time.sleep(0.05)
    collector.wait()
    report = clrlens.json("report", "theirs.gcdump", "heap")
    assert_planted(report, planted)
    theirs = totals(microsoft.run("dotnet-gcdump", "report", "theirs.gcdump").stdout)
    assert theirs == totals(clrlens.run("gcdump", "report", "theirs.gcdump").stdout)
    assert theirs[0] == report["summary"]["bytes"]
    assert types(report)["System.Int64[]"]["large_bytes"] is None
    assert codes(clrlens.json("report", "theirs.gcdump", "objects", "--generation", "2", expect=3)) == ["not-recorded"]


def test_the_corpus_file_gives_its_figures(clrlens, corpus):
    expected = json.loads((corpus / "expected.json").read_text())["test2.gcdump"]["heap"]
    file = corpus / "test2.gcdump"
    assert totals(clrlens.run("gcdump", "report", file).stdout) == [expected["bytes"], expected["objects"]]
    summary = clrlens.json("report", file, "heap")["summary"]
    assert summary["bytes"] + summary["unreachable_bytes"] == expected["bytes"]
    # By a search from the root over Microsoft's own MemoryGraph. The rest is mostly timers that were let go.
    assert [summary[key] for key in ("objects", "bytes", "unreachable_objects")] == [14_745, 689_116, 123_473]
    assert "Unreachable: no root" in clrlens.run("report", file, "heap").stdout


def test_a_trace_with_a_walk_converts(clrlens, apps, work):
    app = apps.start("heap", count=100_000)  # a walk of 5 MB, which older runtimes repeat
    providers = "Microsoft-Windows-DotNETRuntime:0x1980001:5"
    clrlens.run(
        "trace", "collect", "-p", app.pid, "--providers", providers, "--duration", "300ms", "-o", "walk.nettrace"
    )
    clrlens.shell("dotnet-gcdump convert walk.nettrace")
    for file in ("walk.gcdump", "walk.nettrace"):
        assert_planted(clrlens.json("report", file, "heap"), app.go())

    whole = (work / "walk.nettrace").read_bytes()
    (work / "cut.nettrace").write_bytes(whole[:3_000_000])
    assert "incomplete" in clrlens.run("gcdump", "convert", "cut.nettrace", expect=2).stderr

    refusal = clrlens.run("gcdump", "convert", machine.ROOT / "tests/data/format-1.nettrace.gz", "-o", "none", expect=3)
    assert "holds no heap walk" in refusal.stderr
    assert not (work / "none.gcdump").exists()


def test_lost_events_are_retried_or_marked(clrlens, apps):
    app = apps.start("heap", count=LARGE)
    result = clrlens.run("gcdump", "collect", "-p", app.pid, "-o", "again.gcdump", "--buffersize", 1)
    assert "events were lost with a buffer of 1 MB. Trying again" in result.stderr
    assert_planted(clrlens.json("report", "again.gcdump", "heap"), app.go())

    file = snapshot(clrlens, app, "lossy.gcdump", "--buffersize", 1, "--retry:false", expect=2)
    for view in ([], ["heap"], ["objects", "--top", 1], ["leaks"], ["roots", "--type", "HeapItem"]):
        report = clrlens.json("report", file, *view, expect=2)
        assert "incomplete" in codes(report)
        assert report["summary"]["complete"] is False
    assert "incomplete" in clrlens.run("gcdump", "report", file, expect=2).stderr
    assert "incomplete" in codes(clrlens.json("query", file, "SELECT count(*) FROM types", expect=2))
    assert "incomplete" in clrlens.run("report", file, "heap", "--format", "folded", expect=2).stderr


@contextlib.contextmanager
def frozen_in_a_snapshot(clrlens, app, *options):
    """Yields `gcdump collect`, once it has reached a process that then stops answering."""
    collector = clrlens.start("gcdump", "collect", "-p", app.pid, *options)
    collector.wait_for("expect the process to pause")
    app.signal(signal.SIGSTOP)
    try:
        yield collector
    finally:
        if app.running:
            app.signal(signal.SIGCONT)


@pytest.mark.runtimes("3.1", "10")  # the first crashes if a request for a session is hung up on
def test_a_snapshot_that_fails_leaves_no_file(clrlens, apps, work):
    app = apps.start("heap", count=LARGE)
    with frozen_in_a_snapshot(clrlens, app, "--timeout", "1s") as collector:
        assert "timed out after 1.00 s" in collector.wait(expect=2).stderr
    with frozen_in_a_snapshot(clrlens, app) as collector:
        collector.signal(signal.SIGINT)
        assert "is not kept" in collector.wait(expect=2).stderr
    assert app.go()["items"] == LARGE
    with frozen_in_a_snapshot(clrlens, app) as collector:
        app.signal(signal.SIGKILL)
        assert collector.wait(expect=None).code in (1, 2)  # by whether it had begun
    assert list(work.iterdir()) == []


def test_a_series_outlasts_a_snapshot_that_times_out(clrlens, apps, work):
    app = apps.start("heap", count=100_000)
    collector = clrlens.start("gcdump", "collect", "-p", app.pid, "--timeout", "4s", "--every", "1s", "--repeat", 2)
    collector.wait_until(lambda: session_threads(app.pid) >= 2, "the sessions that come before the request")
    app.signal(signal.SIGSTOP)
    collector.wait_for("timed out")
    app.signal(signal.SIGCONT)
    told = collector.wait(expect=2).stderr
    assert re.search(
        r"paused for up to \S+ m?s so far.*timed out.*Snapshot complete.*1 of 2 snapshots failed", told, re.S
    )
    assert len(list(work.glob("*.gcdump"))) == 1


def test_a_full_disk_leaves_no_file(clrlens, apps, work):
    app = apps.start("heap", count=100_000)
    (work / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1m none disk && "$@"; code=$?; ls -A disk; exit $code'
    disk = [*machine.permitted("unshare", "--mount"), "sh", "-c", script, "sh"]
    result = clrlens.run("gcdump", "collect", "-p", app.pid, "-o", "disk/heap", wrapper=disk, expect=2)
    assert ("the disk is full" in result.stderr, result.stdout) == (True, "")

    refused = clrlens.run("gcdump", "collect", "-p", app.pid, "-o", "missing/heap", expect=3)
    assert "Taking" not in refused.stderr


def limit_memory(sandbox, used_mb, limit_mb=1000):
    """Sets the figures of a cgroup, and returns the command prefix that puts a program into it."""
    # A made-up group, since a test has no business changing the machine's own. It serves both versions of cgroups.
    group = sandbox.folder("group")
    for folder in (group, group / "memory"):
        folder.mkdir(exist_ok=True)
        for name, size in {"cgroup.procs": 0, "memory.max": limit_mb, "memory.current": used_mb}.items():
            (folder / name).write_text(f"{size << 20}\n")
    script = f'mount --bind {group} /sys/fs/cgroup && exec "$@"'
    return [*machine.permitted("unshare", "--mount"), "sh", "-c", script, "sh"]


@pytest.mark.runtimes("10")
@pytest.mark.parametrize("count", [12_345, 300_000])
def test_an_awaited_snapshot_is_tried_within_the_memory_that_is_left(clrlens, apps, sandbox, work, count):
    limited = limit_memory(
        sandbox, 69, limit_mb=84
    )  # room for 81,000 objects, and less than the process's size suggests
    app = apps.start("heap", count=count, wrapper=limited)
    collect = ("gcdump", "collect", "-p", app.pid, "-o", "late")
    clrlens.run(*collect, wrapper=limited, expect=1)
    result = clrlens.run(*collect, "--start-when", "memory>80%", wrapper=limited, expect=None)
    if count == 12_345:
        assert_planted(clrlens.json("report", "late.gcdump", "heap"), app.go())
    else:
        assert (result.code, list(work.iterdir())) == (2, [])
        assert "objects that clrlens can hold" in result.stderr
    app.exit()


def test_a_snapshot_that_endangers_the_target_is_declined(clrlens, apps, sandbox, work):
    limited = limit_memory(sandbox, 900)
    app = apps.start("heap", wrapper=limited)
    refusal = clrlens.run("gcdump", "collect", "-p", app.pid, wrapper=limited, expect=1).stderr
    assert "only 100 MiB is free of its memory limit of" in refusal
    assert "--force" in refusal
    assert re.search(r"it would grow by about [\d.]+ MiB", refusal)
    assert list(work.iterdir()) == []
    assert_planted(
        clrlens.json("report", snapshot(clrlens, app, "forced.gcdump", "--force", wrapper=limited), "heap"), app.go()
    )

    limit_memory(sandbox, 500)
    waiting = clrlens.start(
        "gcdump", "collect", "-p", app.pid, "--start-when", "memory>80%", "-o", "late", "-v", wrapper=limited
    )
    waiting.wait_for("Waiting for memory>80%")
    time.sleep(0.5)
    assert "Taking" not in waiting.stderr
    limit_memory(sandbox, 820)
    result = waiting.wait()
    assert_planted(clrlens.json("report", "late.gcdump", "heap"), app.go())
    assert int(re.search(r"Buffer: (\d+) MB", result.stderr)[1]) <= 180 - 50


def test_a_series_has_a_file_for_each(clrlens, apps, work):
    app = apps.start("heap")
    result = clrlens.run("gcdump", "collect", "-p", app.pid, "--every", "300ms", "--repeat", 3, "-o", "shop.gcdump")
    files = sorted(work.glob("shop_*.gcdump"))
    assert result.stderr.endswith(f"Next: clrlens diff {' '.join(file.name for file in files)}\n")
    assert len({clrlens.json("report", file, "heap")["summary"]["time_utc"] for file in files}) == 3

    endless = clrlens.start("gcdump", "collect", "-p", app.pid, "--every", "1h", "-o", ".")
    endless.wait_for("The next is due")
    endless.signal(signal.SIGTERM)
    endless.wait()
    assert len(list(work.glob(f"*_{app.pid}.gcdump"))) == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("collect --repeat 3", "--repeat needs to know when"),
        ("collect --every 1s -o -", "cannot share one stream"),
        ("report", "either a file or a process"),
        ("report a.gcdump -p 1", "either a file or a process"),
    ],
)
def test_bad_arguments(clrlens, words, complaint):
    assert complaint in clrlens.run("gcdump", *words.split(), expect=3).stderr
