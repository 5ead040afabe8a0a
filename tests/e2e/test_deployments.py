"""The ways in which an app is shipped. These tests back the table in docs/deployments.md.

tests/apps/Shipped/Program.cs lists the planted answers.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import machine
from support.apps import App
from support.process import children_of
from support.recording import TRACE, own_events, sampled_methods
from support.sandbox import Sandbox
from support.terminal import Terminal
from support.tools import Clrlens

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

SINGLE_FILES = ["single-file", "trimmed"]
BARE_ROOTS = ["pivot_root", "chroot"]  # a self-contained app, with no shell and no dotnet beside it
WITH_JIT = ["self-contained", "ready-to-run", "bundled", *SINGLE_FILES, *BARE_ROOTS]
ALL = [*WITH_JIT, "aot"]

HOT = "Shipped.Pricing.Quote"
DEADLOCKED = {"Shipped.Ledger.Debit", "Shipped.Ledger.Credit"}
ORDERS = 20_000

# As a container's runtime does it. The old root is taken away.
PIVOT = """if True:
    import ctypes, os, platform, sys
    libc = ctypes.CDLL(None)
    os.chdir(sys.argv[1])
    assert libc.syscall({"x86_64": 155, "aarch64": 41}[platform.machine()], b".", b".") == libc.umount2(b".", 2) == 0
    os.chdir("/")
    os.execv(sys.argv[2], sys.argv[2:])"""


def program_of(kind):
    return machine.published("tests/apps/Shipped", "self-contained" if kind in BARE_ROOTS else kind)


def bare_root(sandbox, kind):
    """A command that starts the app in a root that has only it and the libraries that it needs."""
    root, program = sandbox.folder("root"), program_of(kind)
    shutil.copytree(program.parent, root / "app")
    needed = sandbox.run("ldd", program, program.parent / "libcoreclr.so", program.parent / "libSystem.Native.so")
    for library in set(re.findall(r"(/\S+) \(0x", needed.stdout)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    for folder in ("proc", "dev", "tmp"):
        (root / folder).mkdir()
    mounts = (
        f'mount --bind {root} {root} && mount -t proc none {root}/proc && mount --rbind /dev {root}/dev && exec "$@"'
    )
    enter = ["chroot"] if kind == "chroot" else ["/usr/bin/python3", "-c", PIVOT]
    return [*machine.in_container(), "sh", "-c", mounts, "sh", *enter, root, "/app/Shipped"]


def start(sandbox, *command, **options):
    app = sandbox.start(*command, kind=App, **options)
    assert app.read_line() == "ready", app
    while Path(f"/proc/{app.pid}/exe").readlink().name != "Shipped":
        (app.pid,) = children_of(app.pid)
    return app


@dataclass
class Deployment:
    kind: str
    pid: int
    clrlens: Clrlens
    work: Path

    def view(self, profile, view, *options):
        self.clrlens.run("trace", "collect", "-p", self.pid, "--duration", "2s", "--profile", profile, *options)
        return self.clrlens.json("report", TRACE, view)

    def view_with_any(self, profile, view):
        """Records until something has happened: a collection may be far off, and a crowded machine has few waits."""
        for _ in range(20):
            if (report := self.view(profile, view))["summary"]["count"]:
                return report
        pytest.fail(f"nothing for the view {view} was seen")

    def library(self):
        """The options for a runtime's library, whichever runtime this machine has installed."""
        return [] if self.kind == "bundled" else ["--dac", program_of("self-contained").parent]


@pytest.fixture(scope="module")
def shipped(request):
    kind, sandbox = request.param, Sandbox()
    try:
        if kind in BARE_ROOTS:
            app = start(sandbox, *bare_root(sandbox, kind), env={"TMPDIR": None})
        else:
            app = start(sandbox, program_of(kind), env={"DOTNET_ROOT": machine.host().parent})
        yield Deployment(kind, app.pid, Clrlens(sandbox), sandbox.work)
    finally:
        sandbox.close()


def on(kinds):
    return pytest.mark.parametrize("shipped", kinds, indirect=True)


def by_name(report, table):
    return {row["name"]: row for row in report["tables"][table]}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def culprits(report):
    return {row["id"]: row["culprit"] for row in report["tables"]["findings"]}


def results(report):
    return {row["id"]: row["result"] for row in report["tables"]["checks"]}


def assert_deadlock(report):
    assert report["summary"]["app"] == "Shipped"
    assert {row["method"] for row in report["tables"]["deadlocks"]} == DEADLOCKED


@on(ALL)
def test_ps(shipped):
    (row,) = [row for row in shipped.clrlens.json("ps")["tables"]["processes"] if row["pid"] == shipped.pid]
    assert (row["name"], row["reachable"], row["runtime"][:3]) == ("Shipped", True, "10.")


@on(ALL)
@pytest.mark.parametrize("sampler", ["kernel", "runtime"])
def test_cpu(shipped, sampler, oracle):
    if sampler == "kernel":
        machine.needs_perf()
    report = shipped.view("cpu-sampling", "cpu", "--sampler", sampler)
    hottest, methods = report["tables"]["methods"][0], by_name(report, "methods")
    assert (hottest["name"], hottest["module"]) == (HOT, "Shipped")
    assert "Shipped.Program.Serve" in methods
    assert not [name for name, row in methods.items() if "Wait" in name and row["self_percent"] > 5]
    assert "Pricing.Quote" in sampled_methods(oracle, shipped.work / TRACE)
    if sampler == "kernel":  # the runtime does not pass for the app
        assert "[Shipped]" not in methods
        assert "[runtime in Shipped]" in methods or shipped.kind not in SINGLE_FILES


@on(ALL)
def test_allocations_and_collections(shipped):
    report = shipped.view("gc-verbose", "alloc")
    assert report["tables"]["types"][0]["name"] == "Shipped.Receipt[]"
    assert ("no-stacks" in codes(report)) == (shipped.kind == "aot")
    assert report["tables"]["methods"][0]["name"] == (
        "[no stack]" if shipped.kind == "aot" else "Shipped.Billing.Print"
    )
    assert shipped.view_with_any("gc-collect", "gc")["summary"]["pause_total_ms"] > 0
    assert shipped.clrlens.json("report", TRACE, "info")["summary"]["processors"] <= os.cpu_count()


@on(ALL)
def test_exceptions_and_waits_for_locks(shipped):
    thrown = shipped.view("exceptions", "exceptions")
    waits = shipped.view_with_any("contention", "contention")
    assert thrown["tables"]["types"][0]["name"] == "System.TimeoutException"
    if shipped.kind == "aot":
        assert "no-stacks" in codes(thrown) & codes(waits)
    else:
        assert "Shipped.Courier.DeliverAsync" in by_name(thrown, "methods")
        assert {"Shipped.Stock.Reserve", "Shipped.Stock.Count"} & by_name(waits, "methods").keys()


@on(ALL)
def test_counters_and_memory(shipped):
    shipped.clrlens.run("counters", "collect", "-p", shipped.pid, "--duration", "3s", "-o", "counters.csv")
    allocated = re.findall(r"total_allocated.*,([\d.]+)$", (shipped.work / "counters.csv").read_text(), re.M)
    assert max(map(float, allocated)) > 1e6
    assert re.search(r"GC heap used +[\d.]+ MiB", shipped.clrlens.run("report", "-p", shipped.pid, "memory").stdout)


@on(ALL)
def test_top(shipped):
    with Terminal(shipped.clrlens.sandbox, columns=160) as terminal:
        terminal.type(shipped.clrlens.path, "top", shipped.pid)
        terminal.wait_for("Pricing.Quote")
        terminal.press("q")


@on(ALL)
def test_stacks(shipped):
    stacks = shipped.clrlens.run("stack", "report", "-p", shipped.pid).stdout
    assert all(f"Shipped!{method}" in stacks for method in DEADLOCKED)
    assert "?!?" not in stacks


@on(ALL)
def test_heap_snapshot(shipped):
    shipped.clrlens.run("gcdump", "collect", "-p", shipped.pid, "-o", "app.gcdump")
    heap = shipped.clrlens.json("report", "app.gcdump", "heap")
    assert by_name(heap, "types")["Shipped.Order"]["count"] == ORDERS
    path = shipped.clrlens.json("report", "app.gcdump", "leaks")["tables"]["paths"][0]["path"]
    assert ("(static fields)" if shipped.kind == "aot" else "static Orders") in path
    assert path[-1] == "Shipped.Order"


@on(ALL)
def test_doctor(shipped):
    report = shipped.clrlens.json("doctor", shipped.pid, "--duration", "6s")
    assert culprits(report)["cpu-hotspot"] == HOT
    assert set(culprits(report)["deadlock"].split(" and ")) == DEADLOCKED
    (command,) = [row["command"] for row in report["tables"]["findings"] if row["id"] == "deadlock"]
    if shipped.kind not in SINGLE_FILES + BARE_ROOTS:  # which may need --dac, or are known there by another pid
        assert "Ledger.Debit" in shipped.clrlens.shell(command).stdout


@on(["self-contained", "ready-to-run", "bundled", *BARE_ROOTS, "aot"])
def test_doctor_deep(shipped):
    report = shipped.clrlens.json("doctor", shipped.pid, "--duration", "6s", "--deep")
    (deadlock,) = [row for row in report["tables"]["findings"] if row["id"] == "deadlock"]
    assert ("Ledger.Payer" in deadlock["evidence"]) == (shipped.kind != "aot")
    assert ("no-locks" in codes(report)) == (shipped.kind == "aot")
    assert "no-snapshot" not in codes(report)


@on(WITH_JIT)
def test_looking_inside(shipped):
    library = shipped.library() if shipped.kind in SINGLE_FILES else []
    assert_deadlock(shipped.clrlens.json("report", "-p", shipped.pid, "locks", *library))
    heap = shipped.clrlens.json("report", "-p", shipped.pid, "heap", *library)
    assert by_name(heap, "types")["Shipped.Order"]["count"] == ORDERS


@on(WITH_JIT)
def test_dump(shipped):
    clrlens, collect = shipped.clrlens, ["dump", "collect", "-p", shipped.pid, "-o", "app.dmp"]
    if shipped.kind in SINGLE_FILES:
        assert "use --type Full" in clrlens.run(*collect, "--type", "Heap", expect=4).stderr
    clrlens.run(*collect)
    assert_deadlock(clrlens.json("report", "app.dmp", "locks", *shipped.library()))
    shell = clrlens.run("dump", "analyze", "app.dmp", *shipped.library(), "-c", "clrmodules", "-c", "dumpheap -stat")
    (shipped.work / "app.dmp").unlink()
    assert len(re.findall(r"^\w{16} (?!0{8})\w{8} \S*Shipped.dll$", shell.stdout, re.M)) == 1
    assert re.search(rf" {ORDERS:,} .* Shipped.Order$", shell.stdout, re.M)


@on(["aot"])
def test_native_aot_has_no_dump_and_no_inside(shipped):
    for command in (["dump", "collect"], ["report", "locks"], ["report", "heap"]):
        said = shipped.clrlens.run(command[0], *command[1:], "-p", shipped.pid, expect=4).stderr
        assert "compiled with Native AOT" in said
        assert "clrlens gcdump collect" in said


@pytest.mark.parametrize("kind", [kind for kind in ALL if kind not in BARE_ROOTS])
def test_from_its_start(clrlens, kind):
    env = {"DOTNET_ROOT": machine.host().parent}
    clrlens.run("trace", "collect", "--", program_of(kind), 3000, env=env, expect=7)
    assert clrlens.json("report", TRACE, "cpu")["tables"]["methods"][0]["name"] == HOT


def test_one_copied_file_traces_a_self_contained_app_without_dotnet(sandbox):
    static = sandbox.run(machine.ROOT / "scripts/build", "static", timeout=900).stdout.strip()
    app = start(sandbox, *bare_root(sandbox, "pivot_root"), env={"TMPDIR": None})
    shutil.copy(static, sandbox.folder("root") / "clrlens")
    if os.geteuid() != 0:
        machine.kernel_forbids("only root can enter another's namespaces")
    inside = ["nsenter", f"--target={app.pid}", "--mount", "--pid", "/clrlens"]
    env = {"TMPDIR": None, "DOTNET_ROOT": None}
    assert not {"sh", "dotnet"} & {file.name for file in sandbox.folder("root").rglob("*")}
    sandbox.run(*inside, "trace", "collect", "--duration", "2s", env=env)
    report = sandbox.run(*inside, "report", TRACE, "cpu", "--format", "json", env=env).json
    assert report["tables"]["methods"][0]["name"] == HOT
    assert_deadlock(sandbox.run(*inside, "report", "-p", 1, "locks", "--format", "json", env=env).json)


@pytest.mark.parametrize("kind", ["self-contained", "bundled", "trimmed"])
def test_its_settings_are_found_however_it_was_started(sandbox, clrlens, oracle, kind):
    env = {"PATH": f"{program_of(kind).parent}:{os.environ['PATH']}", "DOTNET_ROOT": machine.host().parent}
    app = start(sandbox, "env", "Shipped", env=env)
    clrlens.run("trace", "collect", "-p", app.pid, "--duration", "200ms")
    (started,) = own_events(oracle, TRACE, "RecordingStarted")
    assert started["GcLimit"] == 1 << 30


def test_a_single_file_is_known_without_its_doubly_mapped_code(sandbox, clrlens):
    app = start(sandbox, program_of("trimmed"), env={"DOTNET_EnableWriteXorExecute": 0})
    assert_deadlock(clrlens.json("report", "-p", app.pid, "locks", "--dac", program_of("self-contained").parent))


@pytest.mark.parametrize("sampler", ["kernel", "runtime"])
def test_native_aot_without_its_symbols(sandbox, clrlens, sampler):
    if sampler == "kernel":
        machine.needs_perf()
    program = sandbox.public_copy(program_of("aot"))
    symbols = program.with_suffix(".dbg")
    shutil.copy(program_of("aot-silent").with_suffix(".dbg"), symbols)  # of another build
    app = start(sandbox, program)
    record = ["trace", "collect", "-p", app.pid, "--duration", "2s", "--sampler", sampler]
    for command in (record, ["stack", "report", "-p", app.pid], ["gcdump", "collect", "-p", app.pid]):
        assert "Shipped.dbg of the same build is not beside the program" in clrlens.run(*command).stderr
    report = clrlens.json("report", TRACE, "cpu")
    assert report["tables"]["methods"][0]["name"] == "[unnamed]"
    assert "no-symbols" in codes(report)
    doctor = clrlens.json("doctor", app.pid, "--duration", "3s", "--sampler", sampler)
    assert results(doctor)["cpu-hotspot"] == results(doctor)["deadlock"] == "not checked"
    assert culprits(doctor)["recording-quality"] == "StripSymbols"

    shutil.copy(program_of("aot").with_suffix(".dbg"), symbols)
    clrlens.run(*record)
    assert clrlens.json("report", TRACE, "cpu")["tables"]["methods"][0]["name"] == HOT


def test_native_aot_without_diagnostics(sandbox, clrlens):
    program = program_of("aot-silent")
    app = start(sandbox, program)
    (row,) = [row for row in clrlens.json("ps")["tables"]["processes"] if row["pid"] == app.pid]
    assert (row["name"], row["reachable"]) == ("Shipped", False)
    verbs = ["trace collect", "counters collect", "stack report", "gcdump collect", "dump collect", "doctor"]
    for verb in [*verbs, "report memory"]:
        said = clrlens.run(*verb.split(), "-p", app.pid, expect=1).stderr
        assert "compiled with Native AOT" in said
        assert "EventSourceSupport=true" in said
    assert "compiled with Native AOT" in clrlens.run("report", "-p", app.pid, "locks", expect=4).stderr
    app.close()

    assert "EventSourceSupport=true" in clrlens.run("trace", "collect", "--", program, 1000, expect=7).stderr
    endless = clrlens.run("trace", "collect", "--timeout", "2s", "--", program, 600_000, expect=1)
    assert "EventSourceSupport=true" in endless.stderr
