"""Conditions, series and the flight recorder."""

import signal
import threading
import time
import urllib.request

import pytest

from support import machine
from support.apps import App
from support.process import wait_until
from support.recording import FLOOD, TRACE, collect, own_events
from support.terminal import made_up_cgroup

WITH_FLOOD = ("--profile", "cpu-sampling", "--providers", FLOOD)


def wait_for_wraps(recorder, file, count):
    """Each wrap puts a new file under the name."""
    starts = set()

    def has_wrapped():
        if file.exists():
            with file.open("rb") as trace:
                starts.add(trace.read(100))
        return len(starts) > count

    recorder.wait_until(has_wrapped, f"{count} wraps")


def assert_whole_and_named(clrlens, oracle, file):
    """In our reader and in Microsoft's. Returns the numbers of the flood's events."""
    summary = clrlens.json("report", file, "info")["summary"]
    assert (summary["lost_events"], oracle.info(file)["lost_events"], summary["app"]) == (0, 0, "Fixture")
    ours = {
        row["name"]
        for row in clrlens.json("report", file, "stacks", "--provider", "Fixture-Flood")["tables"]["methods"]
    }
    theirs = " ".join(frame for stack in oracle.stacks(file, "Fixture-Flood") for frame in stack["frames"])
    assert "Fixture.Incident.Chatter" in ours and "Fixture.Incident.Chatter()" in theirs
    numbers = [event["fields"]["number"] for event in oracle.events(file, "Fixture-Flood/Numbered")]
    steady = [number for number in numbers if number >= 0]
    assert steady == list(range(steady[0], steady[-1] + 1)) and steady[0] > 0
    return numbers


def test_a_wrapped_ring_leaves_what_led_up_to_the_trigger(clrlens, apps, oracle, microsoft, work):
    app = apps.start("incident")
    recorder = collect(clrlens, "-p", app.pid, *WITH_FLOOD, "--last", "1s", "--stop-when", "exception=PlantedException")
    wait_for_wraps(recorder, work / TRACE, 4)
    planted = app.go()
    assert "Fixture.PlantedException was thrown" in recorder.wait().stderr

    assert -1 in assert_whole_and_named(clrlens, oracle, TRACE)
    (triggered,) = clrlens.json("report", TRACE, "events", "--event", "Triggered")["tables"]["events"]
    assert triggered["time_ms"] == pytest.approx(1000, abs=20)
    assert clrlens.json("report", TRACE, "info")["summary"]["end_reason"] == "trigger"
    largest = clrlens.json("report", TRACE, "threads")["tables"]["stacks"][0]
    assert largest["threads"] == planted["sleepers"] and "Fixture.Work.SleepForever" in largest["frames"]
    cpu = clrlens.json("report", TRACE, "cpu")
    assert "Fixture.Work.Spin" in {row["name"] for row in cpu["tables"]["methods"]}
    assert cpu["summary"]["source"] != "kernel" or "libcoreclr.so" in {
        row["module"] for row in cpu["tables"]["methods"]
    }
    assert "Work.Spin" in microsoft.run("dotnet-trace", "report", TRACE, "topN").stdout
    assert [file.name for file in work.iterdir() if "etlx" not in file.name] == [TRACE]


def test_a_ring_is_bounded_saves_copies_and_survives_a_kill_of_both(clrlens, apps, oracle, work):
    limit = 2_000_000
    app = apps.start("incident", padding=500, rate=30)
    recorder = collect(clrlens, "-p", app.pid, *WITH_FLOOD, "--max-size", "2MB")
    wait_for_wraps(recorder, work / TRACE, 6)
    recorder.signal(signal.SIGUSR1)
    recorder.wait_for("Saved a copy")
    wait_for_wraps(recorder, work / TRACE, 1)
    recorder.signal(signal.SIGKILL)
    app.signal(signal.SIGKILL)
    recorder.wait(expect=-signal.SIGKILL)

    (copy,) = work.glob("trace.*.nettrace")
    info = clrlens.json("report", copy, "info")
    assert (info["summary"]["complete"], info["summary"]["end_reason"]) == (True, "copy")
    assert "interrupted" not in {warning["code"] for warning in info["warnings"]}
    assert limit / 3 < copy.stat().st_size <= limit and (work / TRACE).stat().st_size < 1.3 * limit
    assert assert_whole_and_named(clrlens, oracle, copy)[-1] < assert_whole_and_named(clrlens, oracle, TRACE)[-1]


@pytest.mark.long
@pytest.mark.runtimes("10")
@pytest.mark.timeout(600)
def test_five_minutes_in_a_ring_of_20_mb(clrlens, apps, oracle, work):
    limit = 20_000_000
    app = apps.start("incident", padding=200, rate=20)
    ring = ("--max-size", "20MB", "--stop-when", "exception=PlantedException")
    recorder = collect(clrlens, "-p", app.pid, *WITH_FLOOD, *ring)
    end = time.monotonic() + 300
    while time.monotonic() < end:
        time.sleep(1)
        assert (work / TRACE).stat().st_size < 1.1 * limit
    app.go()
    assert "Fixture.PlantedException was thrown" in recorder.wait().stderr

    assert limit / 2 < (work / TRACE).stat().st_size < 1.1 * limit
    assert -1 in assert_whole_and_named(clrlens, oracle, TRACE)
    (triggered,) = clrlens.json("report", TRACE, "events", "--event", "Triggered")["tables"]["events"]
    assert 5000 < triggered["time_ms"] < 150_000
    before = ("--from", f"{triggered['time_ms'] - 5000:.0f}ms", "--to", f"{triggered['time_ms']:.0f}ms")
    cpu = clrlens.json("report", TRACE, "cpu", *before)
    assert "Fixture.Work.Spin" in {row["name"] for row in cpu["tables"]["methods"]}
    assert cpu["summary"]["unnamed_frames_percent"] < 1


@pytest.mark.since("8")
def test_a_slow_request_fires_while_it_runs(clrlens, sandbox, oracle, runtime):
    web = sandbox.start(machine.host(runtime), machine.built("tests/apps/Web", runtime), kind=App)
    url = web.read_line().removeprefix("listening on ")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        try:
            opener.open(url + path, timeout=60).close()
        except OSError:
            assert path == "/sleep/50000"

    get("/sleep/1")
    recorder = collect(clrlens, "-p", web.pid, "--last", "30s", "--stop-when", "request>2s")
    recorder.wait_for("Waiting for")
    for _ in range(100):
        get("/sleep/1")
    slow = threading.Thread(target=get, args=["/sleep/50000"], daemon=True)
    slow.start()
    recorder.wait()
    assert slow.is_alive()
    (triggered,) = own_events(oracle, TRACE, "Triggered")
    assert triggered["Evidence"].startswith("GET /sleep/50000 had run for")
    starts = oracle.events(TRACE, "Microsoft.AspNetCore.Hosting")
    assert sum("path" in event["fields"] for event in starts) == 101


def test_a_counter_has_to_hold_and_each_firing_makes_a_file(clrlens, apps, oracle, work):
    app = apps.start("counters", listen=True)
    options = ("--start-when", "Fixture-Counters[level]>100 for 2s", "--after", "300ms", "--repeat", 2)
    recorder = clrlens.start("trace", "collect", "-p", app.pid, *options, "--cooldown", "200ms")
    recorder.wait_for("Waiting for")
    with pytest.raises(AssertionError, match="in vain"):
        recorder.wait_for("Triggered", timeout=1.5)
    app.send("level 101")
    recorder.wait()

    files = sorted(work.iterdir())
    assert len(files) == 2 and all(file.match("trace.*-*.nettrace") for file in files)
    assert own_events(oracle, files[1], "Triggered")[0]["Evidence"] == "level was 101 m"


def test_the_first_cpu_usage_of_a_busy_process_is_not_taken_for_idleness(clrlens, apps):
    app = apps.start("hot")
    app.go()
    recorder = clrlens.start("trace", "collect", "-p", app.pid, "--start-when", "cpu-usage<0.2")
    recorder.wait_for("Waiting for")
    with pytest.raises(AssertionError, match="in vain"):
        recorder.wait_for("Triggered", timeout=2)


def test_a_pause_fires_and_the_recording_goes_on_after_it(clrlens, apps):
    app = apps.start("collections")
    conditions = ("--stop-when", "gc-pause>1h", "--stop-when", "gc-pause>10us")
    recorder = collect(clrlens, "-p", app.pid, "--profile", "wall", *conditions, "--after", "1s")
    recorder.wait_for("Waiting for")
    with pytest.raises(AssertionError, match="in vain"):  # the sampler's own pauses do not count
        recorder.wait_for("Triggered", timeout=0.7)
    app.go()
    assert "Triggered by gc-pause>10us" in recorder.wait().stderr
    (triggered,) = clrlens.json("report", TRACE, "events", "--event", "Triggered")["tables"]["events"]
    assert clrlens.json("report", TRACE, "info")["summary"]["duration_ms"] > triggered["time_ms"] + 1000
    assert clrlens.json("report", TRACE, "gc")["summary"]["induced"] > 0


def test_memory_near_the_limit_takes_a_snapshot(clrlens, apps, sandbox, work):
    files = {"memory.max": 1000 << 20, "memory.current": 850 << 20, "memory.stat": f"inactive_file {100 << 20}"}
    limited, write = made_up_cgroup(sandbox, files)
    app = apps.start("idle", wrapper=limited)
    snapshot = ("gcdump", "collect", "-p", app.pid, "--start-when", "memory>80%", "-o", "heap")
    collector = clrlens.start(*snapshot, wrapper=limited)
    collector.wait_for("Waiting for")
    with pytest.raises(AssertionError, match="in vain"):  # idle page cache does not count
        collector.wait_for("Triggered", timeout=0.7)
    write("memory.stat", "inactive_file 0")
    assert "850 MiB was in use, 85.0% of" in collector.wait().stderr
    assert clrlens.json("report", work / "heap.gcdump", "heap")["summary"]["objects"] > 100


def test_every_makes_a_series_and_a_ring_can_go_to_a_pipe(clrlens, apps, sandbox, work):
    app = apps.start("idle")
    target = ("trace", "collect", "-p", app.pid, "--duration", "200ms")
    clrlens.run(*target, "--every", "1s", "--repeat", 2, "-o", "t.nettrace.gz")
    assert [clrlens.json("report", file, "info")["summary"]["complete"] for file in work.iterdir()] == [True, True]
    piped = clrlens.run(*target, "--last", "5s", "-o", "-").stdout_bytes
    assert clrlens.json("report", "-", "info", input=piped)["summary"]["complete"]
    assert not list(sandbox.tmp.glob("*clrlens*"))


def test_waiting_ends_with_the_process(clrlens, apps, work):
    app = apps.start("idle")
    recorder = clrlens.start("trace", "collect", "-p", app.pid, "--start-when", "exception=Never", "--last", "5s")
    recorder.wait_for("Waiting for")
    assert "give the condition as --stop-when" in recorder.stderr
    app.exit()
    assert "the process exited before any condition held" in recorder.wait(expect=1).stderr
    wait_until(lambda: not list(work.iterdir()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--stop-when", "cpu-usag>80"), "did you mean cpu-usage?"),
        (("--stop-when", "cpu-usage"), "a shell takes"),
        (("--start-when", "request>2"), "a duration with its unit"),
        (("--start-when", "memory>80"), "'memory>80%'"),
        (("--start-when", "queue-depth>5"), "MyApp[queue-depth]"),
        (("--repeat", "3"), "--repeat needs to know when"),
        (("--every", "1m"), "nothing ends the first trace"),
        (("--after", "5s"), "once a condition has fired"),
        (("--max-size", "20"), "give it a unit"),
    ],
)
def test_what_makes_no_sense_is_refused_before_attaching(clrlens, options, message):
    assert message in clrlens.run("trace", "collect", "-n", "NoSuchApp", *options, expect=3).stderr
