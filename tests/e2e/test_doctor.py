"""The doctor's command: its inputs and outputs, and patients that misbehave. test_doctor_rules.py has the findings."""

import csv
import io
import json
import re
import shutil
import signal

import pytest

from support import machine
from support.heap import perfview_file
from support.patients import alarms, results, start
from support.process import is_running
from support.terminal import Terminal
from support.tools import Clrlens

SHOP = machine.ROOT / "examples/shop/shop.nettrace.gz"
IDS = """cpu-hotspot allocation-pressure boxing loh-churn induced-gc long-gc-pauses heap-growth native-memory-growth
threadpool-starvation lock-contention deadlock exception-storm jit-warmup async-overhead waiting slow-queries
repeated-queries cpu-throttled memory-limit debug-build costly-pattern recording-quality""".split()  # noqa: SIM905


def culprits(report):
    return {finding["id"]: finding["culprit"] for finding in report["tables"]["findings"]}


@pytest.fixture(scope="module")
def visits(module_sandbox):
    """Visits that only wait, side by side. Each is a result; `kept` has left its folder."""
    clrlens = Clrlens(module_sandbox)
    names = ("hostile-text", "exception-storm", "induced-gc", "lock-contention", "heap-growth")
    hostile, dying, hanging, interrupted, leaking = apps = [start(module_sandbox, name, ready=False) for name in names]
    assert [app.read_line() for app in apps] == ["ready"] * len(apps)

    def visit(app, *options):
        return clrlens.start("doctor", app.pid, "--format", "json", *options)

    doctors = {
        "kept": clrlens.start("doctor", hostile.pid, "--duration", "3s", "-o", "kept/", "--fail-on", "warning"),
        "dying": visit(dying, "--duration", "60s", "-o", "dying"),
        "hanging": visit(hanging, "--duration", "6s", "--timeout", "3s", "-o", "hanging"),
        "interrupted": visit(interrupted, "--duration", "60s"),
        "leaking": visit(leaking, "--duration", "6s"),
    }

    def has_watched(folder):
        file = module_sandbox.work / folder / "watch.nettrace"
        return file.exists() and clrlens.json("report", file, "info")["summary"]["duration_ms"] > 2000

    doctors["hanging"].wait_until(lambda: has_watched("hanging"))
    hanging.signal(signal.SIGSTOP)
    doctors["dying"].wait_until(lambda: has_watched("dying"))
    dying.signal(signal.SIGKILL)
    doctors["kept"].wait(6)
    doctors["interrupted"].signal(signal.SIGINT)
    ended = {name: doctor.wait(None) for name, doctor in doctors.items()}
    for app in apps:
        app.popen.kill()
    return ended


def test_a_visit_keeps_its_recordings_and_the_page(visits, module_sandbox):
    text = visits["kept"].stdout
    assert re.match(r"1 (warning|critical finding).*: Patients, process \d+, \.NET 10", text)
    assert "Where  Patients.Coupons.PercentOf" in text
    assert text.endswith("The page: kept/doctor.html\n")
    assert "PercentOf" in (module_sandbox.work / "kept/doctor.html").read_text()
    (command,) = re.findall(r"More   (.*)", text)
    assert "PercentOf" in Clrlens(module_sandbox).shell(command).stdout


def test_a_visit_without_a_folder_leaves_nothing_behind(visits, module_sandbox):
    assert not list(module_sandbox.tmp.glob("*doctor*"))
    assert "trace collect -p" in visits["interrupted"].json["tables"]["findings"][0]["command"]


@pytest.mark.parametrize(
    ("case", "code", "warning", "finding", "culprit"),
    [
        ("dying", 2, "cut-short", "exception-storm", "Coupons.PercentOf"),
        ("hanging", 2, "visit-failed", "induced-gc", "Housekeeper.FreeMemory"),
        ("interrupted", 0, "cut-short", "lock-contention", "Stock.Reserve"),
    ],
)
def test_a_visit_that_ends_early_gives_what_it_gathered(visits, case, code, warning, finding, culprit):
    report = visits[case].json
    assert visits[case].code == code
    assert warning in [each["code"] for each in report["warnings"]]
    assert culprit in culprits(report)[finding]


def test_without_deep_a_leak_says_what_names_its_field(visits):
    first = visits["leaking"].json["tables"]["findings"][0]
    assert first["id"] == "heap-growth"
    assert "--deep" in first["advice"]
    assert visits["leaking"].json["summary"]["paused_ms"] == 0


@pytest.mark.usefixtures("visits")
def test_a_driver_that_is_only_loaded_does_not_count(module_sandbox):
    """Every patient loads EF Core."""
    report = Clrlens(module_sandbox).json("doctor", "kept/watch.nettrace")
    details = {check["id"]: check["detail"] for check in report["tables"]["checks"]}
    assert details["slow-queries"] == "none of the database drivers that we know has run"


@pytest.mark.usefixtures("visits")
def test_a_kept_visit_can_be_examined_again(module_sandbox):
    clrlens, work = Clrlens(module_sandbox), module_sandbox.work
    files = sorted((work / "kept").glob("*.nettrace"), key=lambda file: file.stat().st_mtime_ns)
    expected = clrlens.json("doctor", *(file.relative_to(work) for file in files))["tables"]
    assert clrlens.json("doctor", "kept/")["tables"] == expected
    assert "named" in clrlens.run("doctor", "kept", expect=3).stderr  # an app of that name, and not its last visit

    (work / "empty").mkdir()
    assert "holds no recordings" in clrlens.run("doctor", "empty/", expect=3).stderr


@pytest.mark.usefixtures("visits")
def test_markup_and_escapes_stay_text(module_sandbox):
    clrlens, file = Clrlens(module_sandbox), "kept/watch.nettrace"
    assert "<script>alert(1)</script>\x1b]0;owned" in clrlens.json("doctor", file)["tables"]["findings"][0]["evidence"]
    text, markdown, page = (
        clrlens.run("doctor", file, "--format", kind).stdout for kind in ("text", "markdown", "html")
    )
    assert r"</script>\x1b]0;owned\x07" in text
    assert r"\<script\>" in markdown
    assert r"\[x\](y)" in markdown
    assert "<script>alert" not in page
    assert not re.search("[\x1b\x07]", text + markdown + page)


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize("kind", ["text", "json", "csv", "markdown", "html"])
def test_redact_leaves_out_messages(module_sandbox, kind):
    command = ("doctor", "kept/watch.nettrace", "--format", kind)
    assert "hunter2" in Clrlens(module_sandbox).run(*command).stdout
    assert "hunter2" not in Clrlens(module_sandbox).run(*command, "--redact").stdout


def test_the_shops_recording_shows_its_planted_faults(clrlens):
    report = clrlens.json("doctor", SHOP)
    planted = {
        "cpu-hotspot": "Shop.Catalog.EditDistance",
        "costly-pattern": "Shop.Checkout.RenderReceipt",
        "loh-churn": "Shop.PriceList.Export",
        "induced-gc": "Shop.Housekeeping.FreeMemory",
        "exception-storm": "Shop.Checkout.DiscountPercent",
    }
    assert planted.items() <= culprits(report).items()
    assert sorted(results(report)) == sorted(IDS)
    assert all(check["detail"] for check in report["tables"]["checks"])
    for finding in report["tables"]["findings"]:
        assert results(report)[finding["id"]] == "found"
        if " -p " not in finding["command"]:
            assert "no-match" not in clrlens.shell(finding["command"]).stdout


def test_formats_and_gates(clrlens, work):
    findings = clrlens.json("doctor", SHOP)["tables"]["findings"]
    rows = list(csv.DictReader(io.StringIO(clrlens.run("doctor", SHOP, "--format", "csv").stdout)))
    assert [row["title"] for row in rows] == [finding["title"] for finding in findings]
    assert len(clrlens.run("doctor", SHOP, "--format", "csv", "--table", "checks").stdout.splitlines()) == 1 + len(IDS)
    clrlens.run("doctor", SHOP, "-o", "result.json")
    assert json.loads((work / "result.json").read_text())["tables"]["findings"] == findings
    assert clrlens.json("doctor", "-", input=SHOP.read_bytes())["summary"]["verdict"] == "warning"
    for severity, code in (("info", 6), ("warning", 6), ("critical", 0)):
        clrlens.run("doctor", SHOP, "--fail-on", severity, expect=code)


def test_a_terminal_gets_lines_that_fit(clrlens, sandbox):
    shutil.copy(SHOP, sandbox.work / "shop.gz")
    evidence = clrlens.json("doctor", SHOP)["tables"]["findings"][0]["evidence"]
    with Terminal(sandbox, columns=60, rows=150) as terminal:
        terminal.type(clrlens.path, "doctor", "shop.gz")
        screen = terminal.wait_for("Passed")
    assert evidence not in screen
    assert evidence in screen.replace("\n" + " " * 10, " ")


def test_stacks_from_other_profilers(clrlens, work):
    (work / "hot.folded").write_text("Main;Orders.Place;Prices.Sum 900\nMain;Orders.Place;System.String.Trim 100\n")
    report = clrlens.json("doctor", "hot.folded")
    assert culprits(report) == {"cpu-hotspot": "Prices.Sum"}
    assert results(report)["induced-gc"] == "not checked"


@pytest.mark.parametrize(("count", "size", "result"), [(1, 1 << 20, "passed"), (64, 1 << 14, "found")])
def test_one_buffer_in_passing_is_no_leak(clrlens, work, count, size, result):
    for name, buffers in (("before", 1), ("after", 1 + count)):
        nodes = [("[.NET Roots]", 0, [1]), ("App.Export", 24, range(2, 2 + buffers))]
        (work / f"{name}.gcdump").write_bytes(perfview_file(nodes + [("System.Byte[]", size, [])] * buffers))
    assert results(clrlens.json("doctor", "before.gcdump", "after.gcdump"))["heap-growth"] == result


def test_a_file_of_counters(clrlens, work):
    lines = ["Timestamp,Provider,Counter Name,Counter Type,Mean/Increment"]
    for tick in range(30):
        start = f"03/01/2025 12:{tick // 12:02}:{tick % 12 * 5:02},System.Runtime"
        lines += [
            f"{start},CPU Usage (%),Metric,3",
            f"{start},Exception Count (Count / 5 sec),Rate,1500",
            f"{start},ThreadPool Thread Count,Metric,{8 + 2 * tick}",
            f"{start},ThreadPool Queue Length,Metric,{20 * tick}",
            f"{start},Gen 2 Size (B),Metric,{(50 + 4 * tick) << 20}",
            f"{start},LOH Size (B),Metric,{5 << 20}",
        ]
    (work / "counters.csv").write_text("\n".join(lines) + "\n")
    report = clrlens.json("doctor", "counters.csv")
    titles = {finding["id"]: finding["title"] for finding in alarms(report)}
    assert titles.keys() == {"exception-storm", "threadpool-starvation", "heap-growth"}
    assert titles["exception-storm"].startswith("300 exceptions")


def test_microsofts_recordings_alone_and_together(sandbox, clrlens, microsoft):
    starved, leaking = apps = [start(sandbox, name, ready=False) for name in ("threadpool-starvation", "heap-growth")]
    assert [app.read_line() for app in apps] == ["ready", "ready"]
    clrlens.run("gcdump", "collect", "-p", leaking.pid, "-o", "before")
    microsoft.run(
        "dotnet-trace",
        "collect",
        "-p",
        starved.pid,
        "--duration",
        "00:00:02",
        "--format",
        "speedscope",
        "-o",
        "ms.nettrace",
    )
    clrlens.run("gcdump", "collect", "-p", leaking.pid, "-o", "after")
    clrlens.run("trace", "collect", "-p", starved.pid, "--profile", "waits", "--duration", "1500ms")

    for file in ("ms.nettrace", "ms.speedscope.json", "trace.nettrace"):
        first = clrlens.json("doctor", file)["tables"]["findings"][0]
        assert (first["id"], first["culprit"]) == ("threadpool-starvation", "Patients.Carriers.ShippingCost")
    assert not alarms(clrlens.json("doctor", "after.gcdump"))
    together = culprits(clrlens.json("doctor", "after.gcdump", "ms.speedscope.json", "before.gcdump"))
    assert "OpenSessions" in together["heap-growth"]
    assert "threadpool-starvation" in together


@pytest.mark.since("8")
def test_a_deadlock_has_its_locks_and_owners_with_deep_and_in_a_dump(apps, sandbox, clrlens):
    app = start(sandbox, "deadlock", apps.runtime)
    env = {"DOTNET_ROOT": machine.host(apps.runtime).parent}
    visit = clrlens.run("doctor", app.pid, "--deep", "--duration", "2s", "--format", "json", env=env)
    deep = visit.json
    assert deep["summary"]["paused_ms"] > 0
    assert visit.stderr.count("expect the process to pause") == 1
    clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "stuck.dmp")
    for report in (deep, clrlens.json("doctor", "stuck.dmp", env=env)):
        (finding,) = alarms(report)
        assert (finding["id"], finding["severity"]) == ("deadlock", "critical")
        assert re.search(
            r"In \S+Transfer, thread \d+ \(payments\) waits for \S+Ledger, which .*?\(auditor\)", finding["evidence"]
        )
        assert re.search(r"In \S+Reconcile, thread \d+ \(auditor\) waits for \S+Accounts", finding["evidence"])
    clrlens.run("doctor", "stuck.dmp", SHOP, "--sysroot", "/", "-o", "both.html", env=env)


def test_a_launched_program_is_examined_and_ended(clrlens):
    command = (machine.host(), machine.built("tests/apps/Patients"), "induced-gc")
    report = clrlens.run("doctor", "--duration", "3s", "--format", "json", "--", *command).json
    assert "FreeMemory" in culprits(report)["induced-gc"]
    assert not is_running(report["summary"]["pid"])


@pytest.mark.long
def test_every_runtime_can_be_visited(clrlens, apps):
    app = apps.start("idle")
    report = clrlens.json("doctor", app.pid, "--duration", "2s")
    assert report["summary"]["verdict"] == "nothing wrong"
    assert report["summary"]["runtime"].startswith(apps.runtime)


@pytest.mark.long
def test_an_idle_process_by_its_name(sandbox, clrlens, apps):
    apps.start("idle", name="DoctorsIdler")
    text = clrlens.run("doctor", "doctorsidler", "--fail-on", "info").stdout
    assert text.startswith("Nothing wrong: DoctorsIdler")
    assert all(name in text for name in IDS)
    assert not list(sandbox.work.iterdir())


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["missing.nettrace"], 3, "missing.nettrace"),
        (["No.Such.App"], 3, "No.Such.App"),
        ([SHOP, "--deep"], 3, "are for a process"),
        ([SHOP, "-p", "1"], 3, "both files and a process"),
        (["1", "--duration", "1s"], 3, "at least 2 s"),
        ([SHOP, "--fail-on", "bad"], 3, "critical"),
        ([SHOP, "-o", "no/such/folder"], 3, "cannot create the folder"),
        (["-", "--format", "html"], 3, "save it as a file"),
    ],
)
def test_bad_arguments(clrlens, arguments, code, message):
    assert message in clrlens.run("doctor", *arguments, expect=code).stderr
