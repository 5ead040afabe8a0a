"""Reaching a process across the walls that containers put up."""

import os
import signal

import pytest

from support import machine
from support.recording import SAMPLER, TRACE, collect, own_events, sampled_methods

SEVERAL_BURSTS = "3s"  # where the kernel cannot sample, one burst may find the thread in another method


def private_tmp(sandbox, setup=":"):
    """A command prefix for a container whose TMPDIR nobody outside can see."""
    script = f'mount -t tmpfs none {sandbox.tmp} && {setup} && exec "$@"'
    return [*machine.in_container(), "sh", "-c", script, "sh"]


def record(clrlens, *target, duration="500ms", **options):
    return clrlens.run("trace", "collect", *target, "--duration", duration, **options)


def listed(clrlens, **options):
    return {row["pid"]: row for row in clrlens.json("ps", **options)["tables"]["processes"]}


@pytest.mark.parametrize("length", [10, 60], ids=["own", "so-long-that-the-name-is-cut"])
def test_its_own_tmpdir(clrlens, apps, sandbox, oracle, length):
    app = apps.start("hot", env={"TMPDIR": sandbox.folder("t" * length)})
    assert listed(clrlens)[app.pid]["reachable"]
    record(clrlens, "-p", app.pid)
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)
    clrlens.run("dump", "collect", "-p", app.pid, "--type", "Mini", "-o", "app.dmp")
    trusted = {"DOTNET_ROOT": machine.host(apps.runtime).parent}
    assert "Hot.ProcessOrder" in clrlens.run("report", "app.dmp", "threads", env=trusted).stdout


@pytest.mark.smoke
def test_from_the_host(clrlens, apps, sandbox, oracle):
    app = apps.start("hot", wrapper=private_tmp(sandbox))
    inner_thread = app.go()["thread"]
    assert not list(sandbox.tmp.iterdir())
    assert listed(clrlens)[app.pid]["reachable"]
    record(clrlens, "-p", app.pid)
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)
    assert inner_thread in {row["ThreadId"] for row in own_events(oracle, TRACE, "ThreadTimes")}


def test_from_a_sidecar_that_shares_only_tmp(clrlens, apps, oracle):
    apps.start("hot", wrapper=machine.in_container())
    sidecar = {"wrapper": machine.in_container()}
    assert {pid: row["name"] for pid, row in listed(clrlens, **sidecar).items()} == {1: "Fixture"}
    for target in (["-p", "1"], ["-n", "fixture"]):
        assert "of Fixture" in record(clrlens, *target, **sidecar).stderr
    assert "of Fixture" in record(clrlens, duration=SEVERAL_BURSTS, **sidecar).stderr
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_with_no_dotnet_process_in_sight(clrlens):
    alone = {"wrapper": machine.in_container()}
    assert listed(clrlens, **alone) == {}
    assert "no .NET process is running" in record(clrlens, expect=1, **alone).stderr


def test_from_a_debug_container(clrlens, apps, sandbox, oracle, work):
    machine.as_user()
    app = apps.start("hot", uid=machine.NOBODY, wrapper=private_tmp(sandbox))
    inside = machine.permitted("nsenter", f"--target={app.pid}", "--pid", "unshare", "--mount-proc")
    debugger = [*inside, "setpriv", "--bounding-set=-all,+setuid,+setgid", "--inh-caps=-all"]
    sandbox.run("ls", "/proc/1/root/", wrapper=debugger, expect=2)

    assert listed(clrlens, wrapper=debugger)[1]["reachable"]
    record(clrlens, duration=SEVERAL_BURSTS, wrapper=debugger)
    assert (work / TRACE).stat().st_uid == os.geteuid()
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_a_time_namespace(clrlens, apps, oracle):
    shifted = machine.permitted("unshare", "--time", "--fork", "--kill-child", "--monotonic=5000", "--boottime=5000")
    assert "too late" not in record(clrlens, "-p", apps.start("hot", wrapper=shifted).pid).stderr
    events = oracle.events(TRACE, SAMPLER, "Clrlens/RecordingEnded")
    assert events[-1]["name"] == "RecordingEnded"
    assert 0 < events[0]["time_ms"] < events[-1]["time_ms"] < 30_000
    assert len({event["time_ms"] for event in events}) > len(events) / 2


def test_buffers_are_weighed_against_the_memory_limit(clrlens, apps, sandbox, oracle):
    # A made-up group, since a test has no business changing the machine's own. It serves both versions of cgroups.
    files = {"cgroup.procs": "", "memory.max": 500 << 20, "memory.current": 440 << 20, "cpu.max": "150000 100000"}
    group = sandbox.folder("group")
    for folder in (group, group / "memory", group / "cpu"):
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(f"{content}\n")
    limited = [
        *machine.permitted("unshare", "--mount"),
        "sh",
        "-c",
        f'mount --bind {group} /sys/fs/cgroup && exec "$@"',
        "sh",
    ]
    app = apps.start("idle", wrapper=limited)

    recorder = collect(clrlens, "-p", app.pid, wrapper=limited)
    recorder.signal(signal.SIGINT)
    assert "within 60.0 MiB of its memory limit, so its buffers get 10 MB, not 256" in recorder.wait().stderr
    (started,) = own_events(oracle, TRACE, "RecordingStarted")
    assert (started["MemoryLimit"], started["CpuQuota"]) == (500 << 20, 1.5)
    assert own_events(oracle, TRACE, "Resources")[0]["GroupMemoryBytes"] == 440 << 20
    assert "memory limit" not in record(clrlens, "-p", app.pid, "--force", wrapper=limited).stderr
