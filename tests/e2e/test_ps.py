"""`ps`, and choosing a process. Other .NET processes may run on the machine, so each test looks only at its own."""

import os
import signal
import uuid

import pytest

from support import machine
from support.process import wait_until
from support.recording import socket_of


def row_of(clrlens, app, **options):
    (row,) = [row for row in clrlens.json("ps", **options)["tables"]["processes"] if row["pid"] == app.pid]
    return row


def unique_name():
    return f"Orders{uuid.uuid4().hex[:8]}.Api"


def refusal(clrlens, *target, expect=1, **options):
    return clrlens.run("trace", "collect", *target, expect=expect, **options).stderr


@pytest.mark.smoke
def test_lists_an_app_with_its_name_and_runtime(clrlens, apps, runtime):
    app = apps.start("idle", name="Orders.Api")
    row = row_of(clrlens, app)
    assert (row["name"], row["reachable"]) == ("Orders.Api", True)
    assert row["runtime"].startswith(f"{runtime}.")
    assert row["command"].endswith("Orders.Api.dll idle")


def test_text_has_the_pid_first_and_no_header(clrlens, apps, sandbox):
    app = apps.start("idle", name="Orders.Api")
    other = sandbox.start("sleep", "60")
    lines = [line.split() for line in clrlens.shell("dotnet-trace ps").stdout.splitlines()]
    assert [str(app.pid), "Orders.Api"] in [line[:2] for line in lines]
    assert all(line[0].isdigit() and line[0] != str(other.pid) for line in lines)


def test_a_stopped_process_is_listed_with_the_reason(clrlens, apps):
    app = apps.start("idle")
    app.signal(signal.SIGSTOP)
    wait_until(lambda: not row_of(clrlens, app)["reachable"])
    assert "stopped" in row_of(clrlens, app)["reason"]
    assert f"kill -CONT {app.pid}" in refusal(clrlens, "-p", app.pid)


def test_a_runtime_that_does_not_answer_does_not_hang_the_list(clrlens, apps, sandbox):
    app = apps.start("idle")
    # The runtime serves one connection at a time, and waits for this one to speak.
    script = (
        "import socket,sys; s=socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print('in',flush=True); input()"
    )
    sandbox.start("/usr/bin/python3", "-c", script, socket_of(sandbox)).wait_for("in")
    assert "did not answer" in row_of(clrlens, app, timeout=20)["reason"]
    assert "did not answer within 500 ms" in refusal(clrlens, "-p", app.pid, "--timeout", "500ms")


def test_diagnostics_turned_off(clrlens, apps):
    app = apps.start("idle", env={"DOTNET_EnableDiagnostics": "0"})
    assert "DOTNET_EnableDiagnostics=0" in row_of(clrlens, app)["reason"]
    assert "turned off by DOTNET_EnableDiagnostics=0" in refusal(clrlens, "-p", app.pid)


def test_a_deleted_socket(clrlens, apps, sandbox):
    app = apps.start("idle")
    socket_of(sandbox).unlink()
    assert f"no diagnostics socket in {sandbox.tmp}" in refusal(clrlens, "-p", app.pid)


def test_a_stale_socket(clrlens, apps, sandbox, work):
    app = apps.start("idle")
    app.signal(signal.SIGKILL)
    app.wait(-signal.SIGKILL)
    assert "stale" in refusal(clrlens, "-p", app.pid)
    assert "stale" in refusal(clrlens, "--diagnostic-port", f"{socket_of(sandbox)},connect")
    assert not list(work.iterdir())


def test_no_such_process_and_not_dotnet(clrlens):
    assert "there is no process 2147483647\n" in refusal(clrlens, "-p", 2**31 - 1)
    assert "it is not a .NET process" in refusal(clrlens, "-p", os.getpid())


def test_another_users_process(clrlens, apps):
    app = apps.start("idle")
    machine.as_user()
    assert "another user (uid 0)" in row_of(clrlens, app, uid=machine.NOBODY)["reason"]
    assert "another user (uid 0)" in refusal(clrlens, "-p", app.pid, uid=machine.NOBODY)


def test_a_name_in_any_case_and_a_near_miss(clrlens, apps):
    name = unique_name()
    app = apps.start("idle", name=name)
    result = clrlens.run("trace", "collect", "-n", name.upper(), "--duration", "100ms")
    assert f"pid {app.pid}" in result.stderr
    assert f"did you mean '{name}'" in refusal(clrlens, "-n", name[:-1], expect=3)

    twin = apps.start("idle", name=name)
    for target in (["-n", name], []):
        message = refusal(clrlens, *target, expect=3)
        assert f"{app.pid} ({name})" in message and f"{twin.pid} ({name})" in message


def test_a_process_that_has_only_just_been_started(clrlens, apps):
    app = apps.start("idle", ready=False)
    assert "Trace completed" in clrlens.run("trace", "collect", "-p", app.pid, "--duration", "300ms").stderr
