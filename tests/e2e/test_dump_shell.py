"""`dump analyze` on dumps of the Fixture's wreck: against what it planted, ClrMD, and dotnet-dump's own lines."""

import contextlib
import functools
import os
import re
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import machine
from support.apps import Apps
from support.process import children_of, is_running, wait_until
from support.sandbox import Sandbox
from support.terminal import Terminal
from support.tools import Clrlens

GC = {"workstation": {}, "server": {"COMPlus_gcServer": "1"}}
BOTH = ["workstation", pytest.param("server", marks=pytest.mark.long)]


@dataclass
class Dump:
    clrlens: Clrlens
    file: Path
    runtime: str
    planted: dict

    @property
    def env(self):
        return {"DOTNET_ROOT": machine.host(self.runtime).parent}

    def run(self, *commands, **options):
        words = [word for command in commands for word in ("-c", command)]
        return self.clrlens.run("dump", "analyze", self.file, *words, env=self.env, **options)

    def __call__(self, *commands):
        return self.run(*commands).stdout

    def address(self, type_name):
        """Of the last object of exactly this type."""
        (table,) = re.findall(rf"^(\w+) .* {re.escape(type_name)}$", self(f"dumpheap -stat -type {type_name}"), re.M)
        return self(f"dumpheap -short -mt {table}").split()[-1]

    def on(self, thread):
        return f"setthread -t {self.planted['threads'][thread]['os_id']}"


@pytest.fixture(scope="module")
def dump_of():
    @functools.cache
    def take(runtime, gc, kind="Full"):
        sandbox = sandboxes.enter_context(contextlib.closing(Sandbox()))
        app = Apps(sandbox, runtime).start("wreck", env=GC[gc])
        planted = app.go()
        assert planted["server"] == (gc == "server")
        symbols = machine.built("tests/apps/Fixture", runtime).with_suffix(".pdb")
        shutil.copyfile(symbols, sandbox.folder("apps") / symbols.name)
        clrlens = Clrlens(sandbox)
        clrlens.shell(f"dotnet-dump collect --process-id {app.pid} --type {kind} -o app_crash.dmp")
        app.exit()
        return Dump(clrlens, sandbox.work / "app_crash.dmp", runtime, planted)

    with contextlib.ExitStack() as sandboxes:
        yield take


@pytest.fixture
def dump(dump_of, runtime):
    return dump_of(runtime, "workstation")


def sums(text):
    """By type: the count and the bytes."""
    rows = re.findall(r"^ *[0-9a-f]{12} +([\d,]+) +([\d,]+) (\S.*)$", text.partition("Statistics:")[2], re.M)
    return {name: (int(count.replace(",", "")), int(size.replace(",", ""))) for count, size, name in rows}


def fields(text):
    return {name: value for value, name in re.findall(r"(?:instance|static) +(\S+) (\S+)$", text, re.M)}


def follow_the_recipe(dump, oracle):
    def analyze(*commands):
        return dump.clrlens.shell(
            "dotnet-dump analyze app_crash.dmp", input="\n".join(commands).encode(), env=dump.env
        ).stdout

    planted, theirs = dump.planted, oracle.dump(dump.file)
    stat = analyze("dumpheap -stat")
    assert sums(stat)["Fixture.WreckOrder"] == (planted["orders"], planted["order_bytes"])
    rows = re.findall(r"^ *([0-9a-f]{12}) +([\d,]+) +([\d,]+) \S", stat.partition("Total ")[0], re.M)
    ours = {int(table, 16): (int(count.replace(",", "")), int(size.replace(",", ""))) for table, count, size in rows}
    assert ours == {row["method_table"]: (row["count"], row["bytes"]) for row in theirs["types"]}

    table = re.search(r"^(\w+) .* Fixture.WreckOrder$", stat, re.M)[1]
    orders = re.findall(rf"^ +(\w+) +{table} +32 $", analyze(f"dumpheap -mt {table}"), re.M)
    assert len(orders) == planted["orders"]
    path = rf"\(static variable: Fixture.WreckRegistry.Orders\)\n.* Fixture.WreckOrder\[\] \n +-> {orders[7]} "
    assert re.search(path, analyze(f"gcroot {orders[7]}"))

    indexes = {int(os_id): index for index, os_id in re.findall(r"^.(\d+) 0x\w+ \((\d+)\)$", analyze("threads"), re.M)}
    commands = [
        line for thread in theirs["threads"] for line in (f"setthread {indexes[thread['os_id']]}", "clrstack -n")
    ]
    stacks = analyze(*commands).split("OS Thread Id: ")[1:]
    for stack, thread in zip(stacks, theirs["threads"], strict=True):
        frames = re.findall(r"^[0-9A-F]{16} [0-9A-F]{16} ([^[].*)$", stack, re.M)
        for frame, expected in zip(frames, filter(None, thread["frames"]), strict=True):
            assert frame == expected or expected.endswith("!Unknown")  # ClrMD, in a Heap dump before .NET 8

    locks = analyze("syncblk", "dumpheap -thinlock")
    owners = re.findall(r" [0-9A-F]{16} (\w+) +\d+   (\w{16}) ", locks)
    owners += [(owner, address) for address, owner in re.findall(r"^ +(\w{12}) +\w{12} +0x(\w+) ", locks, re.M)]
    assert {(int(owner, 16), int(address, 16)) for owner, address in owners} == {
        (lock["owner_os_id"], lock["address"]) for lock in theirs["locks"]
    }
    cycle = locks.partition("DEADLOCK of 2 threads:")[2]
    for name, wanted, owner in (("Debit", "Vault", "Credit"), ("Credit", "Ledger", "Debit")):
        index = indexes[planted["threads"][owner]["os_id"]]
        assert re.search(
            rf"in Fixture.Wreck.{name}\(\)\n +waits for Fixture.Wreck{wanted} .* thread {index} holds", cycle
        )
    assert re.search(r"awaited by .* in Fixture.Wreck.Audit\(\)", locks)
    assert "Audit" not in cycle

    # From .NET 9 on, ClrMD misses thread statics, and under the server GC statics too. Nothing else may be added.
    live = {int(address, 16) for address in analyze("dumpheap -live -short").split()}
    assert live >= set(theirs["live"])
    for roots in analyze(*(f"gcroot -limit 1 {address:x}" for address in live - set(theirs["live"]))).split(
        "unique roots.\n"
    )[:-1]:
        assert float(dump.runtime) >= 9
        assert roots.startswith("Static Variables:"), roots
    counts = sums(analyze("dumpheap -live -stat -type Fixture.Wreck"))
    assert {f"Fixture.Wreck{name}" for name in ("Local", "PerThread", "Cached", "Dependent")} <= set(counts)
    assert "Fixture.WreckGarbage" not in counts


@pytest.mark.smoke
@pytest.mark.parametrize("gc", BOTH)
def test_the_recipe(dump_of, oracle, runtime, gc):
    follow_the_recipe(dump_of(runtime, gc), oracle)


def test_the_recipe_on_a_heap_dump_of_the_server_gc(dump_of, oracle, runtime):
    follow_the_recipe(dump_of(runtime, "server", "Heap"), oracle)


@pytest.mark.parametrize("gc", BOTH)
def test_the_lines_are_those_of_dotnet_dump(dump_of, microsoft, runtime, gc):
    dump = dump_of(runtime, gc)
    table = re.search(r"^(\w+) ", dump("dumpheap -stat -type Fixture.WreckGarbage").split("\n")[2])[1]
    held = [dump.address(f"Fixture.Wreck{name}") for name in ("Local", "Ledger")]
    lines = "-n" if runtime == "3.1" else ""  # where SOS is a statement off in a handler
    commands = [
        *("dumpheap -stat", f"dumpheap -mt {table}", "dumpheap -stat -bycount -min 100 -max 5000"),
        *(f"gcroot {address}" for address in held),
        *("threads", f"clrstack -all {lines}", dump.on("Debit"), "threads", "clrstack", "clrstack -a"),
        *(f"objsize -stat {dump.address('Fixture.WreckSample')}", "dumpheap -thinlock", "syncblk"),
    ]
    words = [word for command in (*commands, "exit") for word in ("-c", command)]
    theirs = microsoft.run("dotnet-dump", "analyze", dump.file, *words).stdout
    chatter = r"^(Loading core dump|WARNING: This dump|Caching GC roots.*\nSubsequent runs.*\n).*\n"
    ours = dump(*commands).partition("\nLock on ")[0]
    assert ours.split("\n") == re.sub(chatter, "", theirs, flags=re.M).split("\n")


def test_the_heap_is_filtered(dump):
    planted = dump.planted
    assert sums(dump("dumpheap -dead -type WreckGarbage")) == {"Fixture.WreckGarbage": (77, 24 * planted["dead"])}
    assert sums(dump("dumpheap -stat -gen gen0 -type Fixture.WreckG")).keys() == {"Fixture.WreckGarbage"}
    assert sums(dump("dumpheap -stat -gen loh -type Byte"))["System.Byte[]"] == (1, 100_024)
    assert re.search(rf" 1,001 +[\d,]+ {planted['duplicate']}\n$", dump("dumpheap -strings -stat"))
    start = int(dump.address("Fixture.WreckSample"), 16)
    assert list(sums(dump(f"dumpheap {start:x} {start + 1:#x}"))) == ["Fixture.WreckSample"]

    layout = dump("eeheap -gc")
    segment, begin = re.search(r"Large object heap.*\n.*\n +(\w+) +(\w+)", layout).groups()
    large = dump(f"dumpheap -short -heap 0 -segment {segment}").split()
    assert large[0] == begin
    assert large == dump("dumpheap -short -gen large").split()
    allocated = int(re.search(r"GC Allocated Heap Size: .*\((\d+)\)", layout)[1])
    assert 0.8 < sum(size for _, size in sums(dump("dumpheap -stat")).values()) / allocated <= 1


def test_each_kind_of_root_is_named(dump):
    def roots(name, options=""):
        return dump(f"gcroot {options} {dump.address(f'Fixture.Wreck{name}')}")

    assert re.search(
        r"HandleTable:\n +\w+ \(strong handle\)\n +-> \w+ +Fixture.WreckHandled \n\nFound 1 ", roots("Handled")
    )
    assert "Fixture.WreckDependent (dependent handle)" in roots("Dependent")
    assert "Fixture.Wreck.PerThread" in roots("PerThread")
    assert "Found 1 unique" in roots("Cached")
    assert "Fixture.Wreck.Guard()" in roots("Local")
    assert roots("Garbage") == roots("Local", "-nostacks") == "Found 0 unique roots.\n"
    assert roots("Ledger", "-limit 2").endswith("Found 2 unique roots.\n")
    assert re.search(r"\(_items\)\n.*\(\[999\]\)\n", roots("Order", "-fields"))
    assert "(Fixture.WreckRegistry.Orders)" in roots("Order", "-all")
    assert re.search(r"Pinned +\w+ +2688 +System.UInt64\[\]", dump("gchandles -type pinned"))
    assert re.search(
        rf"Dependent .* 0*{dump.address('Fixture.WreckDependent')} Fixture.WreckKey", dump("gchandles"), re.I
    )
    assert sums(dump("fq -stat"))["System.Threading.Thread"][0] >= len(dump.planted["threads"])


def test_exactly_the_live_objects_have_roots(apps, clrlens, oracle):
    """A dictionary of 40,000 entries is a large array of structs, which the search for roots reads in parts."""
    app = apps.start("leak")
    app.go()
    clrlens.run("dump", "collect", "-p", app.pid, "-o", "core")
    analyze = functools.partial(
        clrlens.run, "dump", "analyze", "core", env={"DOTNET_ROOT": machine.host(apps.runtime).parent}
    )
    objects = re.findall(r"^ +(\w{12}) +\w{12} +[\d,]+ $", analyze("-c", "dumpheap").stdout, re.M)[::17]
    script = "".join(f"gcroot -limit 1 {address}\n" for address in objects)
    answers = analyze(input=script.encode()).stdout.split(" unique roots.\n")[:-1]
    live = set(oracle.dump("core")["live"])
    assert sum("Fixture.CachedPage" in answer for answer in answers) > 1000
    for address, answer in zip(objects, answers, strict=True):
        assert (answer != "Found 0") == (int(address, 16) in live) or answer.startswith("Static Variables:"), answer


def test_values_are_shown(dump):
    text = dump(f"do {dump.address('Fixture.WreckSample')}")
    sample = fields(text)
    numbers = {
        "Inherited": 7,
        "Flag": 1,
        "Letter": 78,
        "Small": 200,
        "Short": -300,
        "Long": -5_000_000_000,
        "Ratio": 2.5,
    }
    assert {name: float(sample[name]) for name in numbers} == numbers
    assert (sample["Day"], int(sample["Nothing"], 16)) == ("5", 0)
    assert "String:      \n" in dump(f"do {fields(dump('do ' + sample['Text']))['Empty']}")
    assert r"String:      line one\nline two \x1b[31mred\u202e" + "\n" in dump(f"dumpobj -nofields {sample['Text']}")
    assert not re.search("[\x1b\u202e]", dump("dumpheap -strings"))

    references = dump(f"do -nofields -refs {dump.address('Fixture.WreckSample')}").partition("Type\n")[2]
    named = {name: address for name, _, address, _ in map(str.split, references.splitlines())}
    assert named.keys() == {"Text", "Point.Label", "Numbers", "Words", "Points", "Grid", "Large"}
    assert named["Text"] == sample["Text"]

    point = fields(dump(f"dumpvc {re.search(r'^([0-9a-f]+) .* Point$', text, re.M)[1]} {sample['Point']}"))
    assert point["X"] == "3"
    assert "String:      origin\n" in dump(f"do {point['Label']}")
    assert re.findall(r"^(\S+) \w{16} (\d)$", dump(f"da {sample['Grid']}"), re.M)[3:5] == [
        ("[1][0]", "4"),
        ("[1][1]", "5"),
    ]
    assert re.search(r"\n\[1\] \w+ 20\n$", dump(f"dumparray -start 1 -length 1 {sample['Numbers']}"))
    assert re.search(r"String: +first\n\[1\] null\n.*third", dump(f"da -details -nofields {sample['Words']}"), re.S)
    assert re.findall(r"(\d) X$", dump(f"da -details {sample['Points']}"), re.M) == ["1", "2"]


def test_threads_and_their_work_are_shown(dump):
    planted = dump.planted
    recover = planted["threads"]["Recover"]
    row = rf"^ +\d+ +{recover['id']} +{recover['os_id']:x} .* System.InvalidOperationException \w+$"
    assert re.search(row, dump("clrthreads"), re.M)
    thrown = dump("clrthreads -managedexception", "pe -nested -lines")
    source = (machine.ROOT / "tests/apps/Fixture/Scenarios/Wreck.cs").read_text().split("\n")
    line = 1 + next(number for number, text in enumerate(source) if "new FormatException" in text)
    inner = rf"{planted['inner']}.*Fixture.dll!Fixture.Wreck.CheckAddress\(\)\+0x\w+ \[\S+/Wreck.cs @ {line}\]"
    assert re.search(rf"{planted['outer']}.*Wreck.Ship.*Nested exception.*{inner}", thrown, re.S)
    assert "no current managed exception" in dump(dump.on("Debit"), "printexception")
    assert "Fixture.WreckLocal" in dump(dump.on("Guard"), "dso")
    assert "Name Guard\n" in dump("threads -v")

    merged = dump("pstacks")
    assert re.search(rf"~~~~ {planted['threads']['Audit']['os_id']:x}\n(.*Monitor.*\n)+ +1 Fixture.Wreck.Audit", merged)
    assert dump.runtime != machine.NEWEST or "\n    5 System.Threading.Thread.StartCallback()\n" in merged

    awaits = r"Task<System.Int32>\n  \S.*<ChargeAsync>.*\n    \S.*<PlaceAsync>.*\n      \S.*<ServeAsync>"
    assert re.search(awaits, dump("dumpasync --type PlaceAsync"))
    assert re.search(awaits, dump("dumpasync --coalesce"))
    assert re.search(r" 1 +Fixture.Wreck\+<PlaceAsync>", dump("dumpasync --stats"))
    assert int(fields(dump("dumpasync -f --type Serve"))["<>4__this"], 16) == int(dump.address("Fixture.Wreck"), 16)
    assert re.search(awaits, dump("dumpasync --tasks --type PlaceAsync"))
    assert re.search(r" 1 +System.Threading.Tasks.Task<System.Int32>\n", dump("dumpasync --tasks --stats"))
    assert "(RanToCompletion)" not in dump("dumpasync --tasks")
    assert "(RanToCompletion) System.Threading.Tasks.Task" in dump("dumpasync --tasks --completed")
    assert re.fullmatch(r"\w{16} \w{8} /\S+/libcoreclr.so\nTotal .*\n", dump("lm -n ^libcoreclr.so"))
    assert "/Fixture.dll\n" in dump("clrmodules")


def test_a_method_that_awaits_several_counts_once(apps, clrlens):
    app = apps.start("standstill", requests=3)
    app.go()
    clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "app.dmp")
    env = {"DOTNET_ROOT": machine.host(apps.runtime).parent}
    stats = clrlens.run("dump", "analyze", "app.dmp", "-c", "dumpasync --stats", env=env).stdout
    assert re.search(r" 3 +\S+<GatherAsync>", stats)
    assert re.search(r" 6 +\S+<FetchAsync>", stats)


def test_a_crash_dump_opens_at_its_exception(apps, clrlens, work):
    settings = {"COMPlus_DbgEnableMiniDump": "1", "COMPlus_DbgMiniDumpName": work / "crash.dmp"}
    app = apps.start("wreck", env=settings)
    planted = app.go()
    app.send("crash")
    app.wait(expect=None)
    env = {"DOTNET_ROOT": machine.host(apps.runtime).parent}
    text = clrlens.run("dump", "analyze", "crash.dmp", "-c", "pe -nested", "-c", "clrstack", env=env).stdout
    assert re.search(rf"{planted['outer']}.*{planted['inner']}.*Call Site.*Fixture.Wreck.Ship", text, re.S)


def test_a_starved_pool_is_shown(apps, clrlens):
    app = apps.start("starvation", env={"COMPlus_ThreadPool_ForceMaxWorkerThreads": "2"})
    app.send("go")
    env = {"DOTNET_ROOT": machine.host(apps.runtime).parent}

    def pool():
        clrlens.run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "core")
        text = clrlens.run("dump", "analyze", "core", "-c", "threadpool -wi", env=env).stdout
        return text if re.search(r"Items Queued: +[1-9]", text) else None

    text = wait_until(pool)
    assert re.search(r"Workers Running: +2\nWorkers Idle: +0\n", text)
    items = re.findall(r"^Global +\w{16} System.Threading.QueueUserWorkItemCallback", text, re.M)
    assert f"Items Queued:     {len(items)}\n" in text


@pytest.mark.parametrize("kind", ["Mini", pytest.param("Triage", marks=pytest.mark.long)])
def test_a_small_dump_has_stacks_and_no_heap(dump_of, runtime, kind):
    dump = dump_of(runtime, "workstation", kind)
    assert "Fixture.Wreck.Debit()" in dump("clrstack -all")
    dump.clrlens.shell("gzip -1 -k app_crash.dmp")
    assert "Fixture.Wreck.Debit" in dump.clrlens.run("report", "app_crash.dmp.gz", "threads", env=dump.env).stdout
    for command in ("dumpheap -stat", "gcroot 1000", "objsize 1000", "eeheap -gc", "dumpasync", "gchandles", "dso"):
        result = dump.run(command, expect=3)
        assert not result.stdout
        assert "no heap" in result.stderr


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("dumphep", 3, "did you mean dumpheap?"),
        ("dumpheap -stats", 3, "did you mean -stat?"),
        ("dumpheap -mt", 3, "-mt needs a value"),
        ("dumpheap -mt 1234", 3, "1234 is not a method table"),
        ("dumpheap -min ten", 3, "-min needs a number"),
        ("dumpheap -heap 7", 3, "no part of the heap"),
        ("dumpheap -type 'Open", 3, "quote is not closed"),
        ("gcroot", 3, "ADDRESS is missing"),
        ("gcroot 1 2", 3, "one word too many"),
        ("do 10", 3, "no memory at 10"),
        ("do 1ffffffffffffffff", 3, "needs an address"),
        ("setthread 999", 3, "no thread has the index 999"),
        ("clrstack -i", 4, "-i is not supported"),
        ("verifyheap", 4, "verifyheap is not supported"),
    ],
)
def test_a_mistake_ends_only_its_command(dump_of, command, code, message):
    result = dump_of(machine.NEWEST, "workstation").run(command, "threads", expect=code)
    assert message in result.stderr
    assert result.stdout.startswith("*0 ")


def test_a_script_may_come_from_any_editor_or_debugger(dump):
    script = '\ufeff# a comment\r\n\r\n!DumpHeap -Stat -type "Fixture.WreckGate"\r\nsos Help do\r\nq\r\nthreads'
    text = dump.run(input=script.encode()).stdout
    assert list(sums(text)) == ["Fixture.WreckGate"]
    assert text.endswith("dumpvc MT VALUE\n")
    names = re.findall(r"^  (\w+)", dump("help"), re.M)
    assert re.findall(r"^(\w+).*: \w", dump(*(f"{name} --help" for name in names)), re.M)[:1] == names[:1]
    with dump.file.open("rb") as file:
        assert dump.clrlens.run("dump", "analyze", "-", "-c", "threads", stdin=file, env=dump.env).stdout == dump(
            "threads"
        )


@pytest.mark.parametrize("number", [signal.SIGSEGV, pytest.param(signal.SIGSTOP, marks=pytest.mark.long)])
def test_a_crash_or_hang_of_the_helper_ends_only_that_command(dump, number):
    shell = dump.clrlens.start("dump", "analyze", dump.file, "--markers", env=dump.env)
    shell.wait_for("<END_COMMAND_OUTPUT>")
    (helper,) = children_of(shell.pid)
    os.kill(helper, number)
    wait_until(lambda: number == signal.SIGSTOP or not is_running(helper))
    shell.send("syncblk\nsyncblk\nexit")
    result = shell.wait(expect=2)
    failed, repeated = result.stdout.split("<END_COMMAND_ERROR>\n")
    assert ("crashed with signal 11" if number == signal.SIGSEGV else "hung") in result.stderr
    assert failed == "<END_COMMAND_OUTPUT>\n"
    assert "DEADLOCK" in repeated


@pytest.mark.parametrize("term", ["xterm", "without-terminfo"])
def test_lines_are_edited_completed_and_remembered(dump, sandbox, term):
    def start():
        settings = (f"TERM={term}", f"XDG_STATE_HOME={sandbox.work}", f"DOTNET_ROOT={dump.env['DOTNET_ROOT']}")
        terminal.press("clear", "Enter")
        terminal.type("env", *settings, dump.clrlens.path, "dump", "analyze", dump.file, then="; echo ended with $?")
        assert "Tab completes.\n>\n" in terminal.wait_for("Tab completes.\n>")

    with Terminal(sandbox, columns=120, rows=50) as terminal:
        start()
        terminal.press("dumph", "Tab", "-sta", "Tab", "-type WreckGte", "Left", "Left", "a", "Enter")
        terminal.wait_for("> dumpheap -stat -type WreckGate", "Total 1 objects, 24 bytes\n>")
        terminal.press("mistake")
        terminal.wait_for("> mistake")
        terminal.press("C-c")
        wait_until(lambda: terminal.screen.rstrip().endswith("\n>"))
        terminal.press("C-d")
        terminal.wait_for("ended with 0")
        start()
        terminal.press("Up", "BSpace", "BSpace", "BSpace", "BSpace", "Vault", "Enter")
        terminal.wait_for("24 Fixture.WreckVault")
