"""Every way in which a recording ends."""

import os
import pty
import signal
import socket
import subprocess
import time

import pytest

from support import machine
from support.process import wait_until
from support.recording import (
    FLOOD,
    RUNTIME,
    TRACE,
    Meddler,
    collect,
    own_events,
    sampled_methods,
    session_threads,
    socket_of,
    wait_for_samples,
)


def ending(oracle, file=TRACE):
    (fields,) = own_events(oracle, file, "RecordingEnded")
    return fields["Reason"], fields["Complete"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_gives_a_complete_file(clrlens, apps, oracle, work, name):
    recorder = collect(clrlens, "-p", apps.start("hot").pid, wrapper=["env", "--default-signal=HUP"])
    recorder.send()  # only a terminal's Enter counts
    wait_for_samples(clrlens, work / TRACE)
    recorder.signal(signal.Signals[name])
    recorder.wait()
    assert ending(oracle) == ("signal", True)
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_hangup_under_nohup_changes_nothing(clrlens, apps, oracle):
    recorder = collect(clrlens, "-p", apps.start("idle").pid, "--duration", "1s", wrapper=["nohup"])
    recorder.signal(signal.SIGHUP)
    recorder.wait()
    assert ending(oracle) == ("duration", True)


def test_enter_at_a_terminal_with_progress(clrlens, apps, oracle):
    screen, terminal = pty.openpty()
    recorder = clrlens.start(
        *["trace", "collect", "-p", apps.start("idle").pid],
        wrapper=["sh", "-c", 'exec "$@" <>"$0" 2>&0', os.ttyname(terminal)],
        env={"TERM": "xterm"},
    )
    shown = b""
    while b"[00:00:0" not in shown:
        shown += os.read(screen, 4096)
    assert b"Enter or Ctrl+C stops it" in shown
    os.write(screen, b"\n")
    recorder.wait()
    os.close(screen)
    os.close(terminal)
    assert ending(oracle) == ("enter", True)


@pytest.mark.smoke
def test_the_targets_exit(clrlens, apps, oracle, work):
    app = apps.start("hot")
    recorder = collect(clrlens, "-p", app.pid)
    wait_for_samples(clrlens, work / TRACE)
    app.exit()
    assert "the process has exited" in recorder.wait().stderr
    assert ending(oracle) == ("target-exited", True)


def test_a_stopping_event_with_a_payload_filter(clrlens, apps, oracle):
    app = apps.start("flood", count=10)
    stopping = ["--stopping-event-provider-name", "fixture-flood", "--stopping-event-event-name", "Numbered"]
    recorder = collect(
        clrlens, "-p", app.pid, "--providers", FLOOD, *stopping, "--stopping-event-payload-filter=number:15"
    )
    app.go()
    time.sleep(0.5)
    assert recorder.running
    app.go()
    recorder.wait()
    assert ending(oracle) == ("stopping-event", True)
    assert 15 in [event["fields"]["number"] for event in oracle.events(TRACE, "Fixture-Flood/Numbered")]


def test_a_stopping_event_of_the_runtime_by_perfviews_name(clrlens, apps, oracle):
    app = apps.start("hot", late="true")
    recorder = collect(
        *[clrlens, "-p", app.pid, "--providers", f"{RUNTIME}:0x10:5", "--stopping-event-provider-name", RUNTIME],
        *["--stopping-event-event-name", "Method/JittingStarted"],
        *["--stopping-event-payload-filter", "MethodNamespace:Fixture.Hot,MethodName:Crunch"],
    )
    app.go()
    recorder.wait()
    assert ending(oracle) == ("stopping-event", True)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (None, "did not answer within"),
        (Meddler.refusal(0x80004005), "the runtime refused (0x80004005)"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not that of a .NET runtime"),
    ],
    ids=["silence", "refusal", "nonsense"],
)
def test_a_runtime_that_will_not_start(clrlens, apps, sandbox, work, reply, message):
    apps.start("idle")
    (work / TRACE).write_text("earlier")
    with Meddler(sandbox, {Meddler.START: reply}) as meddler:
        said = clrlens.run("trace", "collect", "--dport", meddler.port, "--timeout", "2s", expect=1).stderr
    assert "cannot start tracing" in said and message in said
    assert {file.name for file in work.iterdir()} == {TRACE, "meddler"}
    assert (work / TRACE).read_text() == "earlier"


def test_a_runtime_that_streams_on_and_never_stops(clrlens, apps, sandbox, oracle):
    app = apps.start("hot")
    with Meddler(sandbox, {Meddler.STOP: None}) as meddler:
        options = ["--profile=cpu-sampling,wall", "--duration=1s", "--timeout=2s"]
        result = clrlens.run("trace", "collect", "--dport", meddler.port, *options, expect=2)
    assert "did not answer the request to stop" in result.stderr
    assert ending(oracle) == ("duration", False)
    assert len(oracle.stacks(TRACE, "Microsoft-DotNETCore-SampleProfiler")) > 0
    app.exit()


def test_a_stream_is_read_on_while_its_stop_is_unanswered(clrlens, apps, sandbox):
    """A runtime whose stream breaks just then ends the next session too, whoever has asked for that."""
    apps.start("idle")
    with Meddler(sandbox, {Meddler.STOP: None}) as meddler:
        options = ["--providers=Nobody", "--rundown:false", "--duration=200ms", "--timeout=1s"]
        clrlens.run("trace", "collect", "--dport", meddler.port, *options, expect=2)
        (stream,) = meddler.streams
        stream.sendall(bytes(4 << 20))
        stream.shutdown(socket.SHUT_WR)
        wait_until(lambda: stream.recv(1) == b"", "the reader to hang up")


def test_a_second_signal_stops_at_once_and_keeps_the_file(clrlens, apps, oracle, work):
    app = apps.start("hot")
    recorder = collect(clrlens, "-p", app.pid, "--timeout", "10m")
    wait_for_samples(clrlens, work / TRACE)
    app.signal(signal.SIGSTOP)
    recorder.signal(signal.SIGINT)
    recorder.wait_for("Stopping")
    time.sleep(0.2)  # a quicker one counts as an echo of the first
    recorder.signal(signal.SIGINT)
    assert "stopped at once" in recorder.wait(expect=2).stderr
    assert ending(oracle) == ("signal", False)
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_a_closed_pipe(clrlens, apps):
    app = apps.start("hot")
    result = clrlens.shell(f"clrlens trace collect -p {app.pid} --profile cpu-sampling,wall -o - | head -c 8", expect=2)
    assert result.stdout == "Nettrace" and "the pipe was closed" in result.stderr
    wait_until(lambda: session_threads(app.pid) <= 0, "the sessions to end")


def test_a_blocked_pipe_keeps_neither_signals_nor_memory_waiting(clrlens, apps):
    app = apps.start("flood", count=200_000, padding=100)
    recorder = collect(clrlens, "-p", app.pid, "--providers", FLOOD, "-o", "-", "--timeout=2s", stdout=subprocess.PIPE)
    app.go()
    recorder.signal(signal.SIGTERM)
    assert "the reader of the output took nothing" in recorder.wait(expect=2).stderr
    app.exit()


def test_a_slow_pipe_loses_nothing(clrlens, apps, oracle, work):
    app = apps.start("flood", count=50_000, padding=100)
    recorder = collect(clrlens, "-p", app.pid, "--providers", FLOOD, "-o", "-", stdout=subprocess.PIPE)
    app.go()
    time.sleep(1)
    recorder.signal(signal.SIGTERM)
    (work / TRACE).write_bytes(recorder.popen.stdout.read())
    recorder.wait()
    assert {row["name"]: row["count"] for row in oracle.info(TRACE)["counts"]}["Numbered"] == 50_000
    assert ending(oracle) == ("signal", True)


def on_small_disk(sandbox, size):
    """A command prefix that mounts a disk of that size at `disk`, and afterwards copies its trace out."""
    script = f'mount -t tmpfs -o size={size} none disk && "$@"; code=$?; cp disk/{TRACE} .; exit $code'
    (sandbox.work / "disk").mkdir()
    return [*machine.permitted("unshare", "--map-root-user", "--mount"), "sh", "-c", script, "sh"]


def test_a_nearly_full_disk_stops_in_good_order(clrlens, apps, sandbox, oracle):
    app = apps.start("flood", count=1000, padding=100)
    disk = on_small_disk(sandbox, "16m")
    recorder = collect(
        clrlens, "--dport", f"{socket_of(sandbox)},connect", "--providers", FLOOD, "-o", f"disk/{TRACE}", wrapper=disk
    )
    while recorder.running:
        app.go()
        time.sleep(0.05)
    assert "the disk is nearly full" in recorder.wait(expect=2).stderr
    assert ending(oracle)[0] == "disk-full"


def test_a_full_disk_leaves_a_valid_file(clrlens, apps, sandbox, oracle):
    app = apps.start("flood", count=50_000, padding=100)
    disk = on_small_disk(sandbox, "2m")
    recorder = collect(
        clrlens, "--dport", f"{socket_of(sandbox)},connect", "--providers", FLOOD, "-o", f"disk/{TRACE}", wrapper=disk
    )
    app.go()
    assert "the disk is" in recorder.wait(expect=2).stderr
    assert oracle.info(TRACE)["events"] > 1000


def test_a_slow_stop_does_not_dilute_the_rates(clrlens, apps):
    app = apps.start("idle")
    begun = time.monotonic()
    recorder = collect(clrlens, "-p", app.pid, "--profile", "gc-collect")
    app.signal(signal.SIGSTOP)
    recorder.signal(signal.SIGINT)
    recorder.wait_for("Stopping")
    longest_ms = 1000 * (time.monotonic() - begun) + 100
    time.sleep(1)
    app.signal(signal.SIGCONT)
    recorder.wait()
    assert 0 < clrlens.json("report", TRACE, "gc")["summary"]["duration_ms"] < longest_ms
