"""`-- COMMAND`, and diagnostic ports in both directions."""

import shlex
import signal
import time

import pytest

from support import machine
from support.process import children_of, is_running, wait_until
from support.recording import RUNTIME, TRACE, collect, own_events, sampled_methods, socket_of


def planted_throws(oracle):
    throws = oracle.events(TRACE, f"{RUNTIME}/80")
    return sum(event["fields"]["ExceptionType"] == "Fixture.PlantedException" for event in throws)


def recorded_app(oracle):
    return own_events(oracle, TRACE, "RecordingStarted")[0]["App"]


def launched(recorder):
    """The pids of the keeper and of the command."""
    (keeper,) = wait_until(lambda: children_of(recorder.pid))
    (command,) = wait_until(lambda: children_of(keeper))
    return keeper, command


@pytest.mark.smoke
@pytest.mark.since("6")
def test_from_the_first_instruction_to_the_exit_code(clrlens, apps, oracle, sandbox):
    result = clrlens.run("trace", "collect", "--", *apps.command("exceptions", auto=0, exit_code=3), expect=3)
    assert result.stdout == "" and "Trace completed" in result.stderr
    assert planted_throws(oracle) == 25
    compiled = [event["fields"] for event in oracle.events(TRACE, f"{RUNTIME}/143")]
    assert ("Fixture.Program", "Main") in [(method["MethodNamespace"], method["MethodName"]) for method in compiled]
    assert not list(sandbox.tmp.iterdir())


@pytest.mark.runtimes("3.1")
def test_a_runtime_without_ports_is_joined_late(clrlens, apps, oracle):
    result = clrlens.run("trace", "collect", "--", *apps.command("hot", auto=2000, exit_code=3), expect=3)
    assert "first moments are missing" in result.stderr
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_a_child_of_the_app_is_not_left_waiting(clrlens, apps):
    parent = apps.command("parent", auto=0, exit_code=5)
    result = clrlens.run("trace", "collect", "--profile", "wall", "--show-child-io", "--", *parent, expect=5)
    assert '"child_exit_code":0' in result.stdout
    assert "Parent.Go" in {row["short_name"] for row in clrlens.json("report", TRACE, "wall")["tables"]["methods"]}


def test_a_talkative_child(clrlens, apps):
    assert clrlens.run("trace", "collect", "--", *apps.command("noisy"), expect=7).stdout == ""
    shown = clrlens.shell(
        f"clrlens trace collect --show-child-io -- {shlex.join(apps.command('noisy'))} 2>&1 | wc -c", expect=7
    )
    assert 200_000_000 <= int(shown.stdout) < 200_010_000


def test_the_childs_output_stays_out_of_a_streamed_trace(clrlens, apps, oracle, work):
    result = clrlens.run("trace", "collect", "-o", "-", "--show-child-io", "--", *apps.command("exceptions", auto=0))
    assert "ready\n" in result.stderr
    (work / TRACE).write_bytes(result.stdout_bytes)
    assert planted_throws(oracle) == 25


def test_the_command_ends_with_the_recording(clrlens, apps, oracle):
    recorder = collect(clrlens, "--duration", "1s", "--", *apps.command("hot"))
    keeper, command = launched(recorder)
    recorder.wait()
    assert not is_running(command)
    wait_until(lambda: not is_running(keeper))
    assert "Hot.Crunch" in sampled_methods(oracle, TRACE)


def test_commands_that_give_nothing_to_record(clrlens, work, sandbox):
    assert "cannot run ./absent" in clrlens.run("trace", "collect", "--", "./absent", expect=1).stderr
    assert "had started no .NET app" in clrlens.run("trace", "collect", "--", "true", expect=1).stderr
    assert "had started no .NET app" in clrlens.run("trace", "collect", "--", "sh", "-c", "exit 9", expect=9).stderr
    assert "forever" in clrlens.run("trace", "collect", "--resume-runtime:false", "--", "true", expect=3).stderr
    assert not list(work.iterdir()) and not list(sandbox.tmp.iterdir())


def test_nothing_is_left_suspended_after_clrlens_is_killed(clrlens, apps, work, sandbox):
    script = f"read line; {shlex.join(apps.command('parent', auto=0))} > answer"
    recorder = clrlens.start("trace", "collect", "--", "sh", "-c", script)
    keeper, _ = launched(recorder)
    recorder.signal(signal.SIGKILL)
    recorder.wait(-signal.SIGKILL)
    recorder.send()
    wait_until(lambda: not is_running(keeper), "the command to finish")
    assert '"child_exit_code":0' in (work / "answer").read_text()
    assert not list(sandbox.tmp.iterdir())


def test_the_command_dies_with_its_keeper(clrlens, apps, sandbox):
    recorder = collect(clrlens, "--", *apps.command("idle"))
    keeper, command = launched(recorder)
    sandbox.run("sh", "-c", f"kill -KILL {keeper}")
    recorder.wait(expect=128 + signal.SIGKILL)
    wait_until(lambda: not is_running(command), "the command to end")


@pytest.fixture
def project(sandbox):
    """Writes a project that needs no package, and returns the SDK's `dotnet`."""

    def write(program):
        (sandbox.work / "Orders.csproj").write_text(
            f"""<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
            <TargetFramework>net{machine.NEWEST}.0</TargetFramework><UseAppHost>false</UseAppHost>
            </PropertyGroup></Project>"""
        )
        (sandbox.work / "nuget.config").write_text(
            "<configuration><packageSources><clear/></packageSources></configuration>"
        )
        (sandbox.work / "Program.cs").write_text(program)
        return machine.installed("sdk")

    return write


def test_dotnet_run_traces_the_app(clrlens, oracle, project):
    dotnet = project(
        "for (var watch = System.Diagnostics.Stopwatch.StartNew(); watch.ElapsedMilliseconds < 900;) {} return 5;"
    )
    clrlens.run("trace", "collect", "--", dotnet, "run", "-c", "Release", expect=5, timeout=240)
    assert recorded_app(oracle) == "Orders"
    assert "Program.<Main>$" in sampled_methods(oracle, TRACE)


def test_dotnet_test_traces_the_test_host(clrlens, oracle):
    tests = machine.built("tests/apps/Suite")
    clrlens.run("trace", "collect", "--profile", "wall", "--", machine.installed("sdk"), "test", tests, timeout=240)
    assert recorded_app(oracle) == "testhost"
    assert "Suite.Checks.TakesItsTime" in sampled_methods(oracle, TRACE)


@pytest.mark.since("6")
def test_we_listen_and_the_app_connects(clrlens, apps, oracle, work):
    recorder = clrlens.start("trace", "collect", "--diagnostic-port", "port")
    recorder.wait_for(f"DOTNET_DiagnosticPorts={work}/port")
    apps.start("exceptions", auto=500, env={"DOTNET_DiagnosticPorts": work / "port"}, ready=False).wait()
    recorder.wait()
    assert planted_throws(oracle) == 25
    assert not (work / "port").exists()


def test_waiting_at_a_port_ends_on_a_signal(clrlens, work):
    recorder = clrlens.start("trace", "collect", "--diagnostic-port", "port,listen")
    recorder.wait_for("waiting for a process")
    assert "another program does" in clrlens.run("trace", "collect", "--dport", "port", expect=1).stderr
    recorder.signal(signal.SIGTERM)
    recorder.wait(expect=1)
    assert not list(work.iterdir())


@pytest.mark.since("6")
def test_the_app_listens_and_waits_until_it_is_resumed(clrlens, apps, oracle, sandbox):
    app = apps.start("exceptions", auto=500, env={"DOTNET_DefaultDiagnosticPortSuspend": 1}, ready=False)
    wait_until(lambda: list(sandbox.tmp.glob("dotnet-diagnostic-*")))
    port = f"{socket_of(sandbox)},connect"
    waiting = collect(clrlens, "--dport", port, "--resume-runtime:false", "-o", "waiting.nettrace")
    time.sleep(0.5)
    assert "ready" not in app.stdout
    clrlens.run("trace", "collect", "--dport", port)
    waiting.wait()
    assert planted_throws(oracle) == 25
