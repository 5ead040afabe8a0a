"""CPU samples from either source, judged by planted shares, by /proc and by Microsoft's readers."""

import os
import re
import signal
import struct
import time
from pathlib import Path

import pytest

from support import machine
from support.process import wait_until
from support.recording import SAMPLER, TRACE, Meddler, collect, own_events, session_threads
from support.tools import read_speedscope

# Each method is compiled once, so that the JIT has no share of its own.
STEADY = {"COMPlus_TieredCompilation": 0}
SOURCES = ["kernel", "weighted"]


def process_ms(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def thread_ms(pid, thread):
    return int(Path(f"/proc/{pid}/task/{thread}/schedstat").read_text().split()[0]) / 1e6


def options_for(source, uid=None):
    if source == "weighted":
        return {"uid": uid, "wrapper": machine.without_perf()}
    machine.needs_perf(uid)
    return {"uid": uid}


class Profile:
    """Records until the process has used `cpu_ms`. `used` has what /proc says of it, and of each of `threads`."""

    def __init__(self, clrlens, pid, *args, cpu_ms=1000, threads=None, meanwhile=None, **options):
        def accounts():
            return {"process": process_ms(pid)} | {name: thread_ms(pid, id_) for name, id_ in (threads or {}).items()}

        recorder = collect(clrlens, "-p", pid, *args, **options)
        before = accounts()
        if meanwhile:
            meanwhile(recorder)
        wait_until(lambda: process_ms(pid) - before["process"] >= cpu_ms, "the process to use CPU time")
        self.used = {name: value - before[name] for name, value in accounts().items()}
        recorder.signal(signal.SIGINT)
        self.said = recorder.wait().stderr
        self.report = clrlens.json("report", TRACE, "cpu")
        self.summary = self.report["summary"]
        self.methods = {row["short_name"]: row for row in self.report["tables"]["methods"]}
        self.categories = {row["category"]: row["percent"] for row in self.report["tables"].get("categories", [])}
        self.warnings = {warning["code"]: warning["message"] for warning in self.report["warnings"]}

    def true_percent(self, name):
        return 100 * self.used[name] / self.used["process"]


def microsofts_shares(microsoft):
    """The exclusive percentages of topN, beside its row for idle time."""
    table = microsoft.run("dotnet-trace", "report", TRACE, "topN", "-n", "100").stdout
    rows = {
        name: float(own) for name, own in re.findall(r"^\d+\. +([^(\n]+?)(?:\(.*)? +[\d.]+% +([\d.]+)%", table, re.M)
    }
    working = 100 - rows.pop("clrlens!.[idle]")
    return {name: 100 * percent / working for name, percent in rows.items()}


def microsofts_times(microsoft, work):
    """The milliseconds in each frame of `convert`'s result, its callees included."""
    microsoft.run("dotnet-trace", "convert", TRACE, "--format", "speedscope")
    document = read_speedscope(work / "trace.speedscope.json")
    times = {}
    for event in (event for profile in document["profiles"] for event in profile["events"]):
        name = document["shared"]["frames"][event["frame"]]["name"].partition("(")[0]
        times[name] = times.get(name, 0) + (event["at"] if event["type"] == "C" else -event["at"])
    return times


@pytest.mark.quiet
@pytest.mark.parametrize("uid", [None, pytest.param(machine.NOBODY, marks=pytest.mark.long)], ids=["us", "nobody"])
def test_methods_without_a_safe_point_get_their_shares(clrlens, apps, microsoft, uid):
    app = apps.start("shares", sleepers=200, uid=uid, env=STEADY)
    planted = app.go()
    profile = Profile(clrlens, app.pid, cpu_ms=3000, **options_for("kernel", uid))
    assert profile.summary["source"] == "kernel" and not profile.warnings
    assert {name: profile.methods[name]["self_percent"] for name in planted} == pytest.approx(planted, abs=2)
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.05)
    assert profile.categories["your code"] > 95
    theirs = microsofts_shares(microsoft)
    assert {name: theirs[name] for name in planted} == pytest.approx(planted, abs=3)


@pytest.mark.quiet
def test_without_perf_events_sleeping_threads_are_not_hot(clrlens, apps):
    app = apps.start("hot", sleepers=20, env=STEADY)
    profile = Profile(clrlens, app.pid, cpu_ms=2000, **options_for("weighted"))
    assert profile.summary["source"] == "weighted"
    assert profile.methods["Hot.ProcessOrder"]["total_percent"] > 90
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.1)
    assert not [name for name in profile.methods if "Sleep" in name or "idle" in name]
    for note in (profile.said, profile.warnings["cpu-weighted"]):
        assert "seccomp" in note and "--cap-add PERFMON" in note and "short method" in note
    assert re.search(r"sampling paused the process for .* in all, [\d.]+% of the time", profile.said)
    wait_until(lambda: session_threads(app.pid) <= 0, "the sessions and the sampler to end")


@pytest.mark.quiet
@pytest.mark.parametrize("source", SOURCES)
def test_a_thread_that_works_in_bursts(clrlens, apps, microsoft, work, source):
    app = apps.start("bursty", env=STEADY)
    threads = app.go()
    profile = Profile(clrlens, app.pid, cpu_ms=2500, threads=threads, **options_for(source))
    truth = {name: profile.true_percent(name) for name in threads}
    assert profile.summary["source"] == source and truth["Bursty.Sprint"] > 5
    assert {name: profile.methods[name]["self_percent"] for name in threads} == pytest.approx(truth, abs=5)
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.05)
    assert "[idle]" not in profile.methods

    shares, times = microsofts_shares(microsoft), microsofts_times(microsoft, work)
    assert {name: shares[name] for name in threads} == pytest.approx(truth, abs=3)
    for name in threads:
        assert times[f"Fixture!Fixture.{name}"] == pytest.approx(profile.methods[name]["total"], rel=0.02)

    # Our own exports and rankings hold CPU time, and nothing else.
    assert "idle" not in clrlens.run("trace", "report", TRACE, "topN", "-n", "100").stdout
    clrlens.run("trace", "convert", TRACE, "--format", "speedscope", "-o", "ours.json")
    assert clrlens.json("report", "ours.json", "wall")["summary"]["total"] == pytest.approx(
        profile.summary["total"], rel=0.01
    )


def test_microsofts_readers_do_not_take_allocations_for_cpu_time(clrlens, apps, microsoft, work):
    app = apps.start("frugal", env=STEADY)
    costly = app.go()["costly"]
    profile = Profile(clrlens, app.pid, "--profile", "cpu-sampling,gc-verbose", cpu_ms=600)
    assert clrlens.json("report", TRACE, "alloc")["summary"]["samples"] > 100
    theirs = microsofts_times(microsoft, work)[f"Fixture!Fixture.{costly}"]
    assert theirs == pytest.approx(profile.methods[costly]["total"], rel=0.02)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("server", [True, False], ids=["server", "workstation"])
def test_a_thrashing_gc_is_the_main_cost(clrlens, apps, source, server):
    app = apps.start("thrash", env=STEADY | {"COMPlus_gcServer": int(server), "DOTNET_GCDynamicAdaptationMode": 0})
    if app.go()["server"] != server:
        machine.kernel_forbids("the server GC needs two CPUs")
    profile = Profile(clrlens, app.pid, **options_for(source))
    assert profile.categories["GC"] > 65
    assert next(iter(profile.methods)) == "[GC]"


@pytest.mark.since("8")
def test_the_shops_frames_have_names(clrlens, apps, oracle):
    shop = apps.shop(load=8)
    wait_until(lambda: process_ms(shop.pid) > 3000, "the shop to warm up")
    profile = Profile(clrlens, shop.pid, cpu_ms=2000, **options_for("kernel"))
    assert profile.summary["unnamed_frames_percent"] < 1
    assert {"your code", "framework", "GC", "other native"} <= set(profile.categories)

    # A stub calls nothing, so a frame without a name that is not a leaf is a method that we failed to name.
    managed = stubs = unnamed = 0
    for stack in oracle.stacks(TRACE, f"{SAMPLER}/CpuSample"):
        frames = [frame for frame in stack["frames"] if not frame.startswith(".")]
        managed += stack["count"] * len(frames)
        stubs += stack["count"] * frames[:1].count("?")
        unnamed += stack["count"] * frames[1:].count("?")
    assert managed > 1000 and unnamed < managed / 100 and stubs < managed / 10
    assert profile.methods.get("[stub]", {"total_samples": 0})["total_samples"] <= stubs + unnamed


def build_library(sandbox, *flags):
    source = sandbox.work / "engine.cc"
    source.write_text("""
        namespace engine {
        static volatile unsigned long state;
        __attribute__((noinline)) static void turn(int times) { while (times--) state = state * 3 + 1; }
        }
        extern "C" void spin() { engine::turn(1000000); }
    """)
    sandbox.run("g++", "-O0", "-shared", "-fPIC", *flags, "-o", "libengine.so", source)
    return sandbox.work / "libengine.so"


def test_native_frames_are_named_and_stored(clrlens, apps, sandbox, oracle):
    library = build_library(sandbox)
    Profile(clrlens, apps.start("native", library=library).pid, cpu_ms=300, **options_for("kernel"))
    library.unlink()
    report = clrlens.json("report", TRACE, "cpu")
    top = report["tables"]["methods"][0]
    assert (top["module"], top["name"], top["signature"]) == ("libengine.so", "engine::turn", "(int)")
    assert report["tables"]["categories"][0]["category"] == "other native"
    frames = oracle.stacks(TRACE, f"{SAMPLER}/0")[0]["frames"]
    assert "engine::turn" in frames[0] and "spin" in frames[1]
    assert any("Native.CallOut" in frame for frame in frames)


@pytest.mark.long
@pytest.mark.parametrize("source", SOURCES)
def test_managed_and_native_code_get_their_shares_or_the_bias_is_named(clrlens, apps, sandbox, source):
    app = apps.start("native", library=build_library(sandbox), managed=3, env=STEADY)
    profile = Profile(clrlens, app.pid, cpu_ms=4000, **options_for(source))
    if source == "kernel":
        shares = {row["name"]: row["self_percent"] for row in profile.methods.values()}
        assert (shares["Fixture.Native.Compute"], shares["engine::turn"]) == pytest.approx((75, 25), abs=5)
    else:
        assert "fall on safe points and see no native code" in profile.warnings["cpu-weighted"]


@pytest.mark.parametrize("fault", ["stripped", "damaged", "replaced"])
def test_a_library_without_usable_symbols_shows_its_name(clrlens, apps, sandbox, fault):
    library = build_library(sandbox, *(["-s"] if fault == "stripped" else []))
    if fault == "damaged":  # the loader never reads the sections
        with library.open("r+b") as file:
            file.seek(0x28)
            file.write(struct.pack("<Q", 2**63 - 9))
    app = apps.start("native", library=library)
    if fault == "replaced":
        library.unlink()
        build_library(sandbox, "-Dturn=other")
    profile = Profile(clrlens, app.pid, cpu_ms=300, **options_for("kernel"))
    assert next(iter(profile.methods)) == "[libengine.so]"
    assert profile.methods["Native.CallOut"]["total_percent"] > 50


def test_an_ordinary_user_gets_kernel_time_from_the_accounts(clrlens, apps):
    app = apps.start("native", uid=machine.NOBODY, env=STEADY)
    profile = Profile(clrlens, app.pid, cpu_ms=1500, **options_for("kernel", machine.NOBODY))
    assert profile.summary["source"] == "kernel" and profile.categories["kernel"] > 70
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.1)
    is_blind = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 2
    assert ("kernel-unsampled" in profile.warnings) == is_blind


@pytest.mark.parametrize("source", SOURCES)
def test_a_thread_that_is_born_later_in_another_namespace(clrlens, apps, source):
    app = apps.start("hot", late=True, wrapper=machine.in_container(), env=STEADY)
    answers = {}
    profile = Profile(clrlens, app.pid, meanwhile=lambda _: answers.update(app.go()), **options_for(source))
    assert profile.summary["source"] == source
    on_thread = clrlens.json("report", TRACE, "cpu", "--thread", answers["thread"])
    assert on_thread["tables"]["methods"][0]["short_name"] == "Hot.Crunch"
    assert on_thread["summary"]["total"] > profile.summary["total"] / 2


def test_a_launched_program_and_its_compiler(clrlens, apps):
    clrlens.run("trace", "collect", "--", *apps.command("hot", auto=500), **options_for("kernel"))
    report = clrlens.json("report", TRACE, "cpu")
    assert report["summary"]["source"] == "kernel" and report["summary"]["unnamed_frames_percent"] < 1
    assert "Hot.Crunch" in [row["short_name"] for row in report["tables"]["methods"][:3]]
    assert "JIT" in [row["category"] for row in report["tables"]["categories"]]


@pytest.mark.parametrize("depth", [100, 300])
def test_stacks_go_as_deep_as_the_kernel_allows(clrlens, apps, depth):
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    app = apps.start("deep-stack", depth=depth, ms=400)
    profile = Profile(clrlens, app.pid, cpu_ms=0, meanwhile=lambda _: app.go(), **options_for("kernel"))
    outermost = "[cut stack]" if depth > limit else "DeepStack.Go"
    assert profile.methods[outermost]["total"] >= profile.methods["Work.Spin"]["total"] > 0
    if depth > limit:
        assert "perf_event_max_stack" in profile.warnings["cut-stacks"]
    else:  # the JIT's own frames may go beyond
        assert profile.summary["cut_stacks"] < profile.summary["samples"] / 4


@pytest.mark.parametrize("source", SOURCES)
def test_wall_is_split_into_running_and_waiting(clrlens, apps, source):
    app = apps.start("bursty", sleepers=2, env=STEADY)
    threads = app.go()
    profile = Profile(clrlens, app.pid, "--profile", "cpu-sampling,wall", threads=threads, **options_for(source))
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.15)
    rows = {row["short_name"]: row for row in clrlens.json("report", TRACE, "wall")["tables"]["methods"]}
    assert all(row["running"] + row["waiting"] == pytest.approx(row["total"]) for row in rows.values())
    assert rows["Work.SleepForever"]["running"] < rows["Work.SleepForever"]["total"] / 20
    assert rows["Bursty.Steady"]["running"] == pytest.approx(profile.used["Bursty.Grind"], rel=0.25)
    assert rows["Bursty.Intermittent"]["running"] == pytest.approx(profile.used["Bursty.Sprint"], rel=0.4)


@pytest.mark.parametrize("source", SOURCES)
def test_threads_that_come_and_go(clrlens, apps, source):
    profile = Profile(clrlens, apps.start("churn", env=STEADY).pid, **options_for(source))
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.2)
    assert next(iter(profile.methods)) in ("Work.Spin", "[short-lived threads]")


@pytest.mark.long
@pytest.mark.parametrize("source", SOURCES)
def test_thousands_of_threads(clrlens, apps, source):
    profile = Profile(clrlens, apps.start("hot", sleepers=2000, env=STEADY).pid, **options_for(source))
    assert profile.summary["total"] == pytest.approx(profile.used["process"], rel=0.2)
    assert "Hot.Crunch" in profile.methods


def test_a_low_limit_on_open_files(clrlens, apps):
    machine.needs_perf()
    app = apps.start("hot", sleepers=100, env=STEADY)
    scarce = {"cpu_ms": 500, "wrapper": ["prlimit", "--nofile=100:100"]}
    automatic = Profile(clrlens, app.pid, **scarce)
    assert automatic.summary["source"] == "weighted" and "ulimit -n" in automatic.said
    assert automatic.summary["total"] > automatic.used["process"] * 0.8
    insisted = Profile(clrlens, app.pid, "--sampler", "kernel", **scarce)
    assert insisted.summary["source"] == "kernel"
    assert re.match(r"\d+ threads were not sampled", insisted.warnings["unsampled-threads"])


def test_the_accounts_leave_the_last_files_to_the_sessions(clrlens, apps):
    app = apps.start("hot", sleepers=100, env=STEADY)
    profile = Profile(clrlens, app.pid, cpu_ms=500, wrapper=["prlimit", "--nofile=24:24"])
    assert profile.summary["total"] > profile.used["process"] * 0.8
    assert "no-early-names" not in profile.warnings


def test_a_full_ring_in_little_locked_memory(clrlens, apps):
    def hold_up(recorder):
        recorder.signal(signal.SIGSTOP)
        start_ms = process_ms(app.pid)
        wait_until(lambda: process_ms(app.pid) > start_ms + 1200, "the ring to overflow")
        recorder.signal(signal.SIGCONT)
        time.sleep(0.3)

    app = apps.start("hot", uid=machine.NOBODY, env=STEADY)
    options = options_for("kernel", machine.NOBODY) | {"wrapper": ["prlimit", "--memlock=0:0"]}
    profile = Profile(clrlens, app.pid, "--frequency", 10000, cpu_ms=1800, meanwhile=hold_up, **options)
    lost = int(profile.warnings["lost-samples"].partition(" ")[0].replace(",", ""))
    assert "were lost" in profile.said
    assert profile.summary["total"] + lost / 10 == pytest.approx(profile.used["process"], rel=0.2)


def test_a_ring_that_is_full_to_the_end_counts_its_loss(clrlens, apps):
    """The kernel tells of a loss only with its next sample, and here there is none."""
    app = apps.start("hot", uid=machine.NOBODY, env=STEADY)
    options = options_for("kernel", machine.NOBODY) | {"wrapper": ["prlimit", "--memlock=0:0"]}
    recorder = collect(clrlens, "-p", app.pid, "--frequency", 10000, **options)
    start_ms = process_ms(app.pid)
    wait_until(lambda: process_ms(app.pid) > start_ms + 200, "the sampler to start")
    recorder.signal(signal.SIGSTOP)
    wait_until(lambda: process_ms(app.pid) > start_ms + 2000, "the ring to overflow")
    app.signal(signal.SIGSTOP)
    threads = Path(f"/proc/{app.pid}/task")
    wait_until(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")), "every thread to stop")
    used_ms = process_ms(app.pid) - start_ms
    recorder.signal(signal.SIGINT)
    recorder.signal(signal.SIGCONT)
    recorder.wait_for("were lost")
    app.signal(signal.SIGCONT)
    recorder.wait()
    report = clrlens.json("report", TRACE, "cpu")
    warnings = {warning["code"]: warning["message"] for warning in report["warnings"]}
    lost = int(warnings["lost-samples"].partition(" ")[0].replace(",", ""))
    assert report["summary"]["total"] + lost / 10 == pytest.approx(used_ms, rel=0.25)
    assert "unsampled-time" not in warnings


@pytest.mark.parametrize("how", ["refuse", "kill"])
def test_the_kernel_sampler_fails_with_the_reason(clrlens, apps, work, how):
    pid = apps.start("idle").pid
    for command in (["collect", "--sampler", "kernel"], ["collect-linux"]):
        said = clrlens.run("trace", *command, "-p", pid, wrapper=machine.without_perf(how), expect=1).stderr
        assert "a seccomp filter forbids perf events" in said and "--cap-add PERFMON" in said
    assert not list(work.iterdir())


def test_choices_reach_the_recording(clrlens, apps, oracle):
    machine.needs_perf()
    pid = apps.start("hot", env=STEADY).pid
    for command, sampler in [("collect-linux", ("kernel", 499)), ("collect --sampler runtime", ("weighted", 0))]:
        clrlens.shell(f"dotnet-trace {command} -p {pid} --duration 300ms")
        (started,) = own_events(oracle, TRACE, "RecordingStarted")
        assert (started["Sampler"], started["FrequencyHz"]) == sampler
    slow = Profile(clrlens, pid, "--frequency", 50, cpu_ms=600)
    assert slow.summary["samples"] == pytest.approx(slow.used["process"] / 20, rel=0.3)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--sampler", "runtime", "--frequency", "99"], "a frequency of its own"),
        (["--profile", "gc-collect", "--sampler", "kernel"], "none are asked for"),
        (["--frequency", "0"], "frequency"),
    ],
)
def test_options_that_could_do_nothing_are_refused(clrlens, args, message):
    assert message in clrlens.run("trace", "collect", "-p", 2**31 - 1, *args, expect=3).stderr


def test_a_process_out_of_sight_is_estimated(clrlens, apps):
    apps.start("hot", wrapper=machine.in_container(), env=STEADY)
    said = clrlens.run("trace", "collect", "--duration", "2s", wrapper=machine.in_container()).stderr
    report = clrlens.json("report", TRACE, "cpu")
    assert "outside our pid namespace" in said and report["summary"]["source"] == "estimated"
    assert report["tables"]["methods"][0]["short_name"] == "Hot.Crunch"


def test_a_relay_is_not_sampled_in_the_apps_place(clrlens, apps, sandbox):
    apps.start("hot", env=STEADY)
    with Meddler(sandbox, {}) as relay:
        clrlens.run("trace", "collect", "--dport", relay.port, "--duration", "2s")
    report = clrlens.json("report", TRACE, "cpu")
    assert (report["summary"]["source"], report["tables"]["methods"][0]["short_name"]) == ("estimated", "Hot.Crunch")


def test_a_stored_recording_of_kernel_samples_still_opens(clrlens, oracle):
    file = machine.ROOT / "tests/data/format-1-kernel.nettrace.gz"
    samples = oracle.events(file, f"{SAMPLER}/CpuSample")
    report = clrlens.json("report", file, "cpu")
    assert (report["summary"]["source"], report["summary"]["samples"]) == ("kernel", len(samples))
    assert report["summary"]["total"] == pytest.approx(sum(sample["fields"]["CpuNs"] for sample in samples) / 1e6)
    methods = {row["short_name"]: row["module"] for row in report["tables"]["methods"]}
    assert next(iter(methods)) == "Hot.Crunch" and methods["[libcoreclr.so]"] == "libcoreclr.so"
