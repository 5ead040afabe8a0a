"""`top` in a real terminal, and `report -p PID memory`."""

import os
import re
import signal

import pytest

from support.process import children_of, wait_until
from support.recording import TRACE
from support.terminal import Terminal, made_up_cgroup

MIB = 1 << 20
GAUGES = ("CPU", "Memory", "GC heap", "Allocation", "GC pauses", "Thread pool", "Contention", "Exceptions", "Requests")
CHECK_SETTINGS = '; echo "code $? $(stty -g | cmp - before && echo restored)"'


def start_top(terminal, clrlens, *args):
    terminal.press("stty -g > before", "Enter")
    terminal.type(clrlens.path, "top", *args, then=CHECK_SETTINGS)


def assert_restored(terminal, code):
    terminal.wait_for(f"code {code} restored")
    assert [terminal.state(name) for name in ("alternate_on", "cursor_flag", "wrap_flag")] == ["0", "1", "1"]


def test_the_screen_its_keys_and_a_resize(clrlens, apps, sandbox, work):
    name = f"Orders{os.getpid()}.Api"
    planted = apps.start("hot", name=name).go()
    with Terminal(sandbox) as terminal:
        start_top(terminal, clrlens, name.lower())
        screen = terminal.wait_for("Hot.Crunch", "queued", "q quit").splitlines()
        assert len(screen) == 24 and screen[0].startswith(name) and screen[-1].startswith("m methods")
        assert all(line.startswith(gauge) for gauge, line in zip(GAUGES, screen[1:], strict=False))
        assert all(re.search("[▁-█]$", line) and len(line) == 80 for line in screen[1:9])

        terminal.press("t")
        terminal.wait_for("Threads, last 5 s", f"Thread ({planted['thread']})")
        terminal.press("u")
        terminal.wait_for("Thread stacks")
        terminal.resize(120, 40)
        terminal.press("m", "p")
        paused = terminal.wait_for("Paused", "Module").splitlines()
        assert len(paused) == 40 and len(paused[1]) == 120 and paused[-1].startswith("m methods")
        with pytest.raises(AssertionError, match="in vain"):
            wait_until(lambda: terminal.screen.splitlines()[1:] != paused[1:], timeout=1.3)
        terminal.resize(20, 5)
        terminal.press("p", "s")
        (saved,) = wait_until(lambda: list(work.glob("trace.*.nettrace")))
        terminal.resize(80, 24)
        terminal.press("q")
        assert_restored(terminal, 0)

    assert clrlens.json("report", saved, "cpu")["tables"]["methods"][0]["name"] == "Fixture.Hot.Crunch"
    assert "CPU Usage (%)" in {row["name"] for row in clrlens.json("report", saved, "counters")["tables"]["counters"]}
    assert not list(sandbox.tmp.glob("*clrlens*"))


@pytest.mark.parametrize("ending", ["Ctrl+C", "Ctrl+Z", "SIGTERM", "SIGABRT", "the app is killed"])
def test_the_terminal_is_always_restored(clrlens, apps, sandbox, ending):
    app = apps.start("idle")
    with Terminal(sandbox) as terminal:
        terminal.press("ulimit -c 0", "Enter")
        start_top(terminal, clrlens, app.pid)
        terminal.wait_for("q quit")
        (top,) = children_of(int(terminal.state("pane_pid")))
        if ending.startswith("Ctrl"):
            terminal.press(f"C-{ending[-1].lower()}")
        elif ending.startswith("SIG"):
            os.kill(top, getattr(signal, ending))
        else:
            app.signal(signal.SIGKILL)
        assert_restored(terminal, {"SIGABRT": 128 + signal.SIGABRT, "Ctrl+Z": 128 + signal.SIGSTOP}.get(ending, 0))
        if ending == "Ctrl+Z":
            terminal.press("fg", "Enter")
            terminal.wait_for("q quit")


@pytest.mark.since("8")
def test_without_a_terminal_it_reports_the_shops_troubles(clrlens, apps):
    shop = apps.shop(load=4)
    report = clrlens.json("top", shop.pid, "--duration", 5)
    summary = report["summary"]
    for figure in (
        "cpu_cores",
        "allocated_bytes_per_second",
        "gc_pause_percent",
        "requests_per_second",
        "pool_threads",
    ):
        assert summary[figure] > 0, figure
    assert report["tables"]["methods"]


def test_an_app_without_aspnet_gets_no_warning_about_it(clrlens, apps):
    assert "AspNetCore" not in clrlens.run("top", apps.start("idle").pid, "--duration", 1).stderr


def test_figures_stand_against_the_containers_limits(clrlens, apps, sandbox):
    files = {"memory.max": 500 * MIB, "memory.current": 200 * MIB, "cpu.max": "50000 100000"}
    limited, _ = made_up_cgroup(sandbox, files)
    app = apps.start("idle", wrapper=limited)
    with Terminal(sandbox) as terminal:
        terminal.type(*limited, clrlens.path, "top", app.pid)
        terminal.wait_for("of its quota of 0.5 cores", "200 MiB 40% of its limit of 500 MiB")


def parts_of(report):
    return {row["part"]: row["bytes"] for row in report["tables"]["parts"]}


def test_memory_is_split_into_what_was_planted(clrlens, apps):
    app = apps.start("hoard", heap=200, native=120, stacks=30, env={"DOTNET_GCHeapHardLimit": "40000000"})
    planted = app.go()
    report = clrlens.json("report", "-p", app.pid, "memory")
    clrlens.run("trace", "collect", "-p", app.pid, "--profile", "gc-collect", "--rundown:false", "--duration", "100ms")

    summary = report["summary"]
    assert summary["gc_limit_bytes"] == 1024 * MIB
    assert planted["heap"] <= summary["gc_used_bytes"] <= planted["heap"] + 15 * MIB
    assert planted["heap"] <= summary["gc_committed_bytes"] <= planted["heap"] + 80 * MIB
    for parts in (parts_of(report), parts_of(clrlens.json("report", TRACE, "memory"))):
        for part, name in (("gc_heap", "heap"), ("native", "native"), ("thread_stacks", "stacks")):
            assert planted[name] <= parts[part] <= planted[name] + 15 * MIB, part
        assert 10 * MIB < parts["code"] < 80 * MIB


def test_memory_shows_what_else_the_container_is_charged(clrlens, apps, sandbox):
    stat = f"anon {10 * MIB}\nfile {700 * MIB}\nshmem {300 * MIB}"
    limited, _ = made_up_cgroup(sandbox, {"memory.max": 1000 * MIB, "memory.current": 730 * MIB, "memory.stat": stat})
    app = apps.start("idle", wrapper=limited)
    report = clrlens.json("report", "-p", app.pid, "memory", wrapper=limited)
    parts, summary = parts_of(report), report["summary"]
    assert (summary["cgroup_bytes"], summary["limit_bytes"], summary["gc_limit_bytes"]) == (
        730 * MIB,
        1000 * MIB,
        750 * MIB,
    )
    assert parts["tmpfs"] == pytest.approx(300 * MIB, abs=10 * MIB) and parts["kernel"] == 20 * MIB
    assert 340 * MIB < parts["page_cache"] < 400 * MIB  # less the process's own assemblies and libraries
