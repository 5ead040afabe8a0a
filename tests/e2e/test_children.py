"""`trace collect --children`: a file for each .NET process under a command, and folders that `diff` pairs."""

import shlex
import shutil
import signal

import pytest

from support import machine
from support.compare import row_named, warnings_of
from support.peer import RUNTIME
from support.process import children_of, is_running, wait_until

CHILDREN = ("trace", "collect", "--children")


def script(*lines):
    return ["sh", "-c", "\n".join(lines)]


def thrower(apps, name, count):
    return shlex.join(apps.command("exceptions", name=name, count=count, auto=0))


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def throws_in(oracle, file):
    return len(oracle.events(file, f"{RUNTIME}/80"))


def test_each_child_gets_a_file_and_two_runs_pair_up(clrlens, apps, oracle, work):
    command = script(
        f"{thrower(apps, 'Orders', 3)} & {thrower(apps, 'Billing', 4)}; wait",
        f"{machine.installed('sdk')} --version",
        thrower(apps, "Orders", 5),
        "exit 7",
    )
    clrlens.run(*CHILDREN, "-o", "runs/a", "--", *command, expect=7)
    planted = {"Billing.nettrace": 4, "Orders-2.nettrace": 5, "Orders.nettrace": 3}
    assert {name: throws_in(oracle, f"runs/a/{name}") for name in names_in(work / "runs/a")} == planted

    # A second run into a folder keeps the earlier files, and they are not taken for pairs.
    shutil.copytree(work / "runs/a", work / "runs/b")
    clrlens.run(*CHILDREN, "-o", "runs/b", "--", *command, expect=7)
    assert len(names_in(work / "runs/b")) == 6
    diff = clrlens.json("diff", "runs/a", "runs/b", "exceptions")
    assert sorted(pair["name"] for pair in diff["tables"]["pairs"]) == ["Billing", "Orders", "Orders-2"]
    assert "counts operations" in clrlens.run("diff", "runs/a", "runs/b", "--per", "operation", expect=3).stderr


def test_a_pattern_chooses_and_the_others_run_on(clrlens, apps, work):
    command = script(
        f"{thrower(apps, 'Orders', 3)} && {shlex.join(apps.command('hot', name='Billing', auto=300))} && touch done"
    )
    clrlens.run("trace", "collect", "--children=^bill", "-o", "out", "--", *command)
    assert (names_in(work / "out"), names_in(work)) == (["Billing.nettrace"], ["done", "out"])
    assert row_named(clrlens.json("report", "out/Billing.nettrace", "cpu")["tables"]["methods"], "Hot.Crunch")["total"]


def test_a_name_stays_inside_the_folder(clrlens, apps, work):
    names = ['../../Up.Run(text: "a/b")', "é" * 200 + "1", "é" * 200 + "2"]
    command = script(*(f"{thrower(apps, 'Job', 1)} --benchmarkName {shlex.quote(name)}" for name in names))
    # The fixture knows no such option, and dies of it.
    assert "error:" not in clrlens.run(*CHILDREN, "-o", "out", "--", *command, expect=128 + signal.SIGABRT).stderr
    short, *long = names_in(work / "out")
    assert short == "Up.Run_text_a_b.nettrace"
    assert [name[:76] for name in long] == ["é" * 75 + "_"] * 2


def test_a_child_that_cannot_be_recorded_runs_on(clrlens, apps, work):
    command = script(f"rmdir out; {thrower(apps, 'Orders', 1)} && touch done")
    assert "cannot record Orders" in clrlens.run(*CHILDREN, "-o", "out", "--", *command, expect=2).stderr
    assert (work / "done").exists()


def test_children_start_although_clrlens_was_killed(clrlens, apps, work):
    command = script("touch began; until [ -e go ]; do sleep 0.05; done", f"{thrower(apps, 'Late', 1)} && touch done")
    recorder = clrlens.start(*CHILDREN, "-o", "out", "--", *command)
    wait_until((work / "began").exists)
    recorder.signal(signal.SIGKILL)
    (work / "go").touch()
    wait_until((work / "done").exists)


def test_a_signal_ends_every_recording_and_the_command(clrlens, apps, work):
    idlers = (shlex.join(apps.command("idle", name=name, auto=60_000)) for name in ("One", "Two"))
    recorder = clrlens.start(*CHILDREN, "--show-child-io", "-o", "out", "--", *script(" & ".join(idlers), "wait"))
    recorder.wait_until(lambda: recorder.stdout.count("ready") == 2)
    (keeper,) = children_of(recorder.pid)
    recorder.signal(signal.SIGTERM)
    recorder.wait()
    for name in ("One", "Two"):
        summary = clrlens.json("report", f"out/{name}.nettrace", "info")["summary"]
        assert (summary["complete"], summary["end_reason"]) == (True, "signal")
    wait_until(lambda: not is_running(keeper))


def test_a_server_that_is_left_behind_does_not_hold_us_up(clrlens, apps):
    server = shlex.join(apps.command("idle", name="Server", auto=60_000))
    clrlens.run(
        *CHILDREN, "-o", "out", "--", *script(f"{server} >log &", "until grep -q ready log; do sleep 0.05; done")
    )
    summary = clrlens.json("report", "out/Server.nettrace", "info")["summary"]
    assert (summary["complete"], summary["end_reason"]) == (True, "command-ended")
    assert is_running(summary["pid"])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--", "true"], 3, "-o DIR"),
        (["-o", "-", "--", "true"], 3, "-o DIR"),
        (["-o", "out"], 3, "needs a command"),
        (["-o", "file", "--", "true"], 3, "names a folder"),
        (["-o", "out", "--format", "speedscope", "--", "true"], 3, "trace convert"),
        (["-o", "out", "--last", "5s", "--", "true"], 3, "flight recorder"),
        (["-o", "out", "--profile", "cpu-smapling", "--", "true"], 3, "cpu-sampling"),
        (["-o", "out", "--children=(", "--", "true"], 3, "bad value for --children"),
        (["-o", "out", "--", "./missing"], 1, "cannot run"),
        (["-o", "out", "--", "true"], 1, "started no .NET app"),
        (["-o", "out", "--", "sh", "-c", "exit 9"], 9, "started no .NET app"),
    ],
)
def test_what_cannot_work_says_why(clrlens, work, arguments, code, words):
    (work / "file").touch()
    assert words in clrlens.run(*CHILDREN, *arguments, expect=code).stderr


@pytest.mark.long
def test_dotnet_test_gives_a_file_for_each_assembly(clrlens, work):
    suites = [machine.built(f"tests/apps/{name}") for name in ("Suite", "SecondSuite")]
    command = [machine.installed("sdk"), "test", *suites]
    clrlens.run(*CHILDREN, "--profile", "wall", "-o", "out", "--", *command, timeout=240)
    assert names_in(work / "out") == ["SecondSuite.nettrace", "Suite.nettrace"]
    for name in names_in(work / "out"):
        report = clrlens.json("report", f"out/{name}", "wall")
        assert row_named(report["tables"]["methods"], "Checks.TakesItsTime")
        assert "interrupted" not in warnings_of(report)


ITERATIONS, INVOCATIONS = 8, 512


@pytest.mark.long
def test_the_gate_trips_on_a_uniform_slowdown_of_benchmarkdotnet(clrlens, sandbox, work):
    project = shutil.copytree(machine.ROOT / "tests/apps/Benchmarks", sandbox.root / "Benchmarks")
    job = ["--warmupCount", 3, "--iterationCount", ITERATIONS, "--invocationCount", INVOCATIONS, "--buildTimeout", 600]
    command = [machine.installed("sdk"), "run", "-c", "Release", "--project", project, "--", "--filter", "*", *job]
    command = script(f"cd {project}", shlex.join(map(str, command)))
    for folder, percent in {"main": 100, "same": 100, "slow": 150}.items():
        clrlens.run(*CHILDREN, "-o", folder, "--", *command, env={"WORK_PERCENT": percent}, timeout=900)
    benchmarks = ["Shop.Prices.Parse_text_a_b_c", "Shop.Prices.Total"]
    assert names_in(work / "slow") == [f"{name}.nettrace" for name in ("Benchmarks", *benchmarks)]

    gate = ("--per", "operation", "--fail-on", "total>+15%")
    assert "Benchmarks is left out" in warnings_of(clrlens.json("diff", "main", "same", *gate))["no-operations"]
    slow = clrlens.json("diff", "main", "slow", *gate, expect=6)
    assert slow["tables"]["pairs"] == [{"name": name, "passed": False} for name in benchmarks]
    for name in benchmarks:
        summary = slow["sections"][name]["summary"]
        assert summary["total_after"] / summary["total_before"] == pytest.approx(1.5, abs=0.2)
        assert summary["denominator_before"] == ITERATIONS * INVOCATIONS
