"""Looking inside a live process: wherever it runs, whatever state it is in, and without harm to it."""

import os
import signal
import time
from pathlib import Path

import pytest

from support import machine
from support.process import children_of, is_running, wait_until


def states(pid):
    """The kernel's letter for each thread. `t` is a stop by a tracer."""
    return {
        stat.read_bytes().rpartition(b")")[2].split()[0].decode() for stat in Path(f"/proc/{pid}/task").glob("*/stat")
    }


def deadlocked(clrlens, *target, **options):
    return {
        row["name"]: row["thread"] for row in clrlens.json("report", *target, "locks", **options)["tables"]["deadlocks"]
    }


def test_with_diagnostics_off_and_while_it_is_stopped(apps, clrlens):
    app = apps.start("wreck", name="Silent", env={"COMPlus_EnableDiagnostics": "0"})
    assert set(deadlocked(clrlens, "-p", app.pid)) == {"Debit", "Credit"}
    app.signal(signal.SIGSTOP)
    wait_until(lambda: states(app.pid) == {"T"})
    assert set(deadlocked(clrlens, "-n", "Silent")) == {"Debit", "Credit"}
    wait_until(lambda: states(app.pid) == {"T"}, "it to stay stopped")
    app.signal(signal.SIGCONT)
    assert app.go()


def test_in_a_container_with_its_own_runtime(apps, clrlens, sandbox, runtime):
    """The container has the runtime at a path where the host has nothing."""
    inside = sandbox.folder("inside")
    script = f'mount --bind {machine.host(runtime).parent} {inside} && shift && exec {inside}/dotnet "$@"'
    app = apps.start("wreck", wrapper=[*machine.in_container(), "sh", "-c", script, "sh"])
    threads = app.go()["threads"]
    assert deadlocked(clrlens, "-p", app.pid) == {name: threads[name]["os_id"] for name in ("Debit", "Credit")}


def test_where_ptrace_is_forbidden_it_offers_the_dump(apps, clrlens):
    app = apps.start("idle")
    error = clrlens.run("report", "-p", app.pid, "threads", uid=machine.NOBODY, expect=1).stderr
    assert "ptrace is forbidden" in error
    assert f"clrlens dump collect -p {app.pid}" in error


def test_as_its_own_user(apps, clrlens):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()):
        machine.kernel_forbids("Yama keeps a user from tracing its own processes")
    app = apps.start("wreck", uid=machine.NOBODY)
    assert len(deadlocked(clrlens, "-p", app.pid, uid=machine.NOBODY)) == 2


def test_mistakes_cost_no_pause(apps, clrlens):
    app = apps.start("idle")
    for words, code, message in [
        (["-p", app.pid, "roots"], 3, "needs --type"),
        (["-p", app.pid, "threads", "--retained"], 3, "--retained does not apply"),
        (["-p", app.pid, "heap", "--sysroot", "/"], 3, "--sysroot is for a dump"),
        (["-p", os.getpid(), "heap"], 1, "not a .NET process"),
        (["--diagnostic-port", "socket,connect", "heap"], 4, "take a dump"),
    ]:
        error = clrlens.run("report", *words, expect=code).stderr
        assert message in error
        assert "paused" not in error


def test_a_heap_too_large_to_copy_is_refused(apps, clrlens, sandbox):
    app = apps.start("hoard", heap=20)
    app.go()
    (sandbox.work / "meminfo").write_text("MemAvailable: 30000 kB\n")
    short = {
        "wrapper": [
            *machine.permitted("unshare", "--mount"),
            "sh",
            "-c",
            'mount --bind meminfo /proc/meminfo && exec "$@"',
            "sh",
        ]
    }
    assert "of memory are free" in clrlens.run("report", "-p", app.pid, "leaks", expect=1, **short).stderr
    assert clrlens.json("report", "-p", app.pid, "heap", **short)["summary"]["bytes"] > 20 << 20
    assert clrlens.json("report", "-p", app.pid, "leaks", "--force", **short)["tables"]["paths"][0]["count"] == 20


def catch_in_pause(clrlens, app):
    """Returns a clrlens that has been stopped while it holds every thread of `app`."""
    while True:
        looker = clrlens.start("report", "-p", app.pid, "heap")
        while looker.running and states(app.pid) != {"t"}:
            time.sleep(0.001)
        looker.popen.send_signal(signal.SIGSTOP)
        wait_until(lambda looker=looker: not looker.running or states(looker.pid) == {"T"})
        if states(app.pid) == {"t"}:
            return looker
        looker.close()


def test_killing_clrlens_in_the_pause_leaves_the_target_running(apps, clrlens):
    app = apps.start("heap", count=2_000_000)
    looker = catch_in_pause(clrlens, app)
    (helper,) = children_of(looker.pid)
    looker.signal(signal.SIGKILL)
    assert app.go()["items"] == 2_000_000
    assert "TracerPid:\t0\n" in Path(f"/proc/{app.pid}/status").read_text()
    wait_until(lambda: not is_running(helper), "the helper to end too")


def test_ctrl_z_waits_for_the_end_of_the_pause(apps, clrlens):
    app = apps.start("heap", count=2_000_000)
    looker = catch_in_pause(clrlens, app)
    for status in Path(f"/proc/{looker.pid}/task").glob("*/status"):
        (blocked,) = [int(line.split()[1], 16) for line in status.read_text().splitlines() if line.startswith("SigBlk")]
        assert blocked >> (signal.SIGTSTP - 1) & 1


@pytest.mark.parametrize("server", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_process_that_collects_all_the_time_gets_a_right_answer_or_a_warning(apps, clrlens, runtime, server):
    app = apps.start("thrash", env={"COMPlus_gcServer": server})
    report = clrlens.json("report", "-p", app.pid, "heap", expect=None)
    counts = {row["name"]: row["count"] for row in report["tables"]["types"]}
    warnings = {warning["code"] for warning in report["warnings"]}
    assert counts.get("Fixture.Thrash+Node") == 1_000_000 or "during-gc" in warnings


@pytest.mark.long
@pytest.mark.runtimes("10")
def test_a_service_that_is_still_loading_types_can_be_read(apps, clrlens):
    """About one look in four finds the runtime's table of types changed halfway, which sends its library in circles."""
    shop = apps.shop(load=2)
    for _ in range(5):
        assert clrlens.json("report", "-p", shop.pid, "leaks")["tables"]["paths"]
