"""`counters monitor`, `collect` and `list` on real runtimes."""

import csv
import json
import signal
import subprocess

import pytest

from support import machine
from support.process import wait_until
from support.terminal import Terminal

BOTH = "Fixture-Counters,Fixture.Meter"


def rows_of(file):
    with file.open(newline="") as lines:
        header, *rows = csv.reader(lines)
    assert header == ["Timestamp", "Provider", "Counter Name", "Counter Type", "Mean/Increment"]
    assert {len(row) for row in rows} <= {5}
    return rows


def values(file, name):
    return [float(row[4]) for row in rows_of(file) if row[2] == name]


def collect(clrlens, app, *options, **more):
    collector = clrlens.start("counters", "collect", "-p", app.pid, *options, stdin=subprocess.DEVNULL, **more)
    collector.wait_for("Collecting")
    return collector


def finish(collector, file, *texts):
    collector.wait_until(lambda: file.exists() and all(text in file.read_text() for text in texts), str(texts))
    collector.signal(signal.SIGTERM)
    return collector.wait()


@pytest.mark.smoke
def test_the_recipes_work_as_typed(clrlens, apps, work, runtime):
    app = apps.start("counters")
    target = f"--process-id {app.pid} --counters System.Runtime"
    clrlens.shell(f"""
        dotnet-counters monitor {target} --refresh-interval 1 | head -n 20 > all.txt &
        dotnet-counters monitor -p {app.pid} --counters 'System.Runtime[cpu-usage,gc-heap-size]' | head -n 2 > two.txt &
        dotnet-stack report --process-id {app.pid} > stacks.txt
        dotnet-counters collect {target} --format json -o counters.json & collector=$!
        until grep -qs -i 'working.set' counters.json; do sleep 0.1; done
        kill $collector; wait $collector && wait""")

    memory = "dotnet.process.memory.working_set (By)" if runtime in ("9", "10") else "Working Set (MB)"
    assert memory in {event["name"] for event in json.loads((work / "counters.json").read_text())["Events"]}
    assert {len(line.split("\t")) for line in (work / "all.txt").read_text().splitlines()} == {4}
    two = [line.split("\t") for line in (work / "two.txt").read_text().splitlines()]
    assert [line[2] for line in two] == ["CPU Usage (%)", "GC Heap Size (MB)"]
    assert "  Fixture!Fixture.Program.Main(class System.String[])\n" in (work / "stacks.txt").read_text()


def test_planted_values_come_out_exactly_in_any_culture(clrlens, apps, work, runtime):
    app = apps.start("counters", comma=True)
    file = work / "counter.csv"
    has_meters = runtime != "3.1"
    collector = collect(clrlens, app, "--counters", BOTH)
    collector.wait_until(lambda: file.exists() and ("fixture.level" if has_meters else "Level") in file.read_text())
    planted = app.go()
    meters = ["Percentile=99", "north]"] if has_meters else []
    finish(collector, file, "sec),Rate,1234", *meters)

    assert set(values(file, "Level (m)")) == {planted["level"]}
    assert sum(values(file, "Orders (Count / 1 sec)")) == planted["orders"]
    if not has_meters:
        return
    assert set(values(file, "fixture.level (m)")) == {planted["level"]}
    assert sum(values(file, "fixture.orders ({order} / 1 sec)[paid=yes;region=north]")) == planted["orders"]
    for percentile in (50, 95, 99):
        assert values(file, f"fixture.latency (ms)[Percentile={percentile}]") == [pytest.approx(10 * percentile, 0.01)]
    assert set(values(file, f"fixture.tagged[=who={planted['tag']}]")) == {7}
    assert "'=1+1" in {row[2] for row in rows_of(file)}
    names = {row["name"] for row in clrlens.json("report", file, "counters")["tables"]["counters"]}
    assert {"=1+1", f"fixture.tagged[=who={planted['tag']}]"} <= names


@pytest.mark.long
@pytest.mark.runtimes("10")
def test_both_sides_in_a_german_locale(clrlens, apps, sandbox, work):
    german = {"LOCPATH": machine.installed("german"), "LC_ALL": "de_DE.UTF-8"}
    assert sandbox.run("locale", "decimal_point", env=german).stdout == ",\n"
    app = apps.start("counters", env=german | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "0"})
    file = work / "counter.csv"
    collector = collect(clrlens, app, "--counters", BOTH, env=german)
    collector.wait_until(lambda: file.exists() and "fixture.level" in file.read_text())
    planted = app.go()
    finish(collector, file, "Percentile=99", "Level")

    assert planted["written"] == "42,5"
    assert set(values(file, "Level (m)")) == set(values(file, "fixture.level (m)")) == {42.5}
    assert set(values(file, f"fixture.tagged[=who={planted['tag']}]")) == {7}
    latencies = {row[2].partition("[")[2]: float(row[4]) for row in rows_of(file) if "latency" in row[2]}
    assert latencies == pytest.approx({f"Percentile={each}]": 10 * each for each in (50, 95, 99)}, 0.01)


def test_monitor_into_a_pipe_gives_plain_lines_until_it_is_terminated(clrlens, apps):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    monitor = clrlens.start("counters", "monitor", "-p", apps.start("counters").pid, "--counters", BOTH, **streams)
    output = monitor.popen.stdout.readline()
    monitor.signal(signal.SIGTERM)
    output += monitor.popen.stdout.read()
    monitor.wait()
    assert output.endswith(b"\n") and b"\x1b" not in output and b"\r" not in output
    assert {len(line.split(b"\t")) for line in output.splitlines()} == {4}


def test_rows_match_microsofts_on_the_same_process(clrlens, microsoft, apps, work, runtime):
    app = apps.start("counters")
    options = ("--counters", f"System.Runtime,{BOTH}", "--format", "json")
    peer = ("dotnet-counters", "collect", "-p", app.pid, *options, "--duration", "00:00:04", "-o", "theirs")
    microsoft.run(*peer)
    clrlens.run("counters", "collect", "-p", app.pid, *options, "--duration", "3", "-o", "ours")

    if runtime == "6":  # where Microsoft's tool loses an instrument's unit
        (work / "theirs.json").write_text(
            (work / "theirs.json").read_text().replace("fixture.level", "fixture.level (m)")
        )
    theirs, ours = (json.loads((work / name).read_text()) for name in ("theirs.json", "ours.json"))
    assert list(ours) == list(theirs) and list(ours["Events"][0]) == list(theirs["Events"][0])

    def series(document):
        fields = ("provider", "name", "tags", "counterType", "meterTags", "instrumentTags")
        return {tuple(event[field] for field in fields) for event in document["Events"]}

    def planted(file):
        rows = clrlens.json("report", file, "counters")["tables"]["counters"]
        return {row["name"]: (row["min"], row["max"]) for row in rows if row["provider"].startswith("Fixture")}

    assert series(ours) == series(theirs)
    assert planted("ours.json") == planted("theirs.json")


def test_several_listeners_each_get_their_interval(clrlens, apps, work, runtime):
    app = apps.start("counters", listen=True)
    first = collect(clrlens, app, "--counters", "Fixture.Meter[fixture.tagged],Fixture-Counters", "-o", "first")
    second = collect(clrlens, app, "--counters", BOTH, "--refresh-interval", 2, "-o", "second")
    file = work / "second.csv"
    second.wait_until(lambda: file.exists() and "Level" in file.read_text())
    finish(first, work / "first.csv", "Level")
    planted = app.go()
    shares_meters = runtime not in ("3.1", "6")
    finish(second, file, *(["Rate,1234\n", "fixture.level", "north]"] if shares_meters else ["Level"]))

    assert planted["heard"] > 0
    assert {row[2] for row in rows_of(file) if row[3] == "Rate" and "Orders" in row[2]} == {"Orders (Count / 2 sec)"}
    assert set(values(file, "Level (m)")) == {planted["level"]}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_file_is_valid_however_the_run_ends(clrlens, apps, work, ending):
    app = apps.start("counters")
    file = work / "counter.json"
    empty = collect(clrlens, app, "--format", "json", "--refresh-interval", 100, "--counters", "Fixture-Counters")
    wait_until(file.exists)
    empty.signal(ending)
    empty.wait(expect=0 if ending == signal.SIGTERM else -ending)
    assert json.loads(file.read_text())["Events"] == []

    full = collect(clrlens, app, "--format", "json")
    full.wait_until(lambda: file.exists() and "working" in file.read_text().lower())
    (full if ending == signal.SIGKILL else app).signal(signal.SIGKILL)
    full.wait(expect=None)
    assert json.loads(file.read_text())["Events"]


@pytest.mark.since("6")
def test_a_launched_app_is_watched_and_gives_its_exit_code(clrlens, apps, work):
    command = apps.command("counters", auto=1500, exit_code=7)
    clrlens.run("counters", "collect", "--counters", "Fixture.Meter", "--", *command, expect=7)
    assert sum(values(work / "counter.csv", "fixture.orders ({order} / 1 sec)[paid=yes;region=north]")) == 1234


def test_unknown_names_are_reported_with_the_nearest(clrlens, apps):
    app = apps.start("counters")
    monitor = ("counters", "monitor", "-p", app.pid, "--counters")
    mistyped = clrlens.start(*monitor, "System.Runtime[cpu-usag]")
    partly = clrlens.start(*monitor, "System.Runtim,Fixture-Counters[levle,orders]")
    assert "did you mean cpu-usage?" in mistyped.wait(expect=3).stderr
    partly.wait_for("did you mean System.Runtime?")
    partly.wait_for("no counter 'levle' in this process; did you mean level?")
    assert "Orders" in partly.stdout
    assert "a ] is missing" in clrlens.run(*monitor, "System.Runtime[cpu-usage", expect=3).stderr


def test_list_tells_what_the_runtime_has(clrlens, apps, work, runtime):
    app = apps.start("exceptions")
    listed = clrlens.json("counters", "list", "-r", runtime)["tables"]["counters"]
    names = [row["name"] for row in listed if row["provider"] == "System.Runtime"]
    chosen = f"System.Runtime[{','.join(names)}]"
    result = clrlens.run("counters", "collect", "-p", app.pid, "--counters", chosen, "--duration", 3)
    assert "cpu-usage" in names and "warning" not in result.stderr


def test_the_screen_pauses_and_quits(clrlens, apps, sandbox):
    app = apps.start("counters")
    with Terminal(sandbox) as terminal:
        terminal.type(clrlens.path, "counters", "monitor", "-p", app.pid, "--counters", BOTH, then="; echo code $?")
        terminal.wait_for("[Fixture-Counters]", "Level (m)", "42.5", "Status: Running")
        terminal.press("p")
        terminal.wait_for("Status: Paused")
        app.send("level 1234.5")
        terminal.press("r")
        terminal.wait_for("1,234.5")
        terminal.press("q")
        terminal.wait_for("code 0")
