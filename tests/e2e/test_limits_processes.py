"""The limits of what is recorded and shown of running processes and their dumps, under caps on memory and time."""

import json
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from support.caps import GIB, Capped, caps
from support.compare import warnings_of
from support.fleet import Node
from support.process import children_of, wait_until
from support.recording import FLOOD, TRACE, collect
from support.stand_ins import ScriptedHub

pytestmark = [pytest.mark.long, pytest.mark.runtimes("10")]


def dump_of(apps, clrlens, **excess):
    clrlens.run("dump", "collect", "-p", apps.start("excess", **excess).pid, "--type", "Heap", "-o", "dump")
    return "dump"


@pytest.mark.parametrize("beyond", [0, 1])
def test_an_exception_has_32_levels_and_65536_characters(apps, clrlens, sandbox, beyond):
    dump = dump_of(apps, clrlens, levels=32 + beyond, characters=65536 + beyond)
    rows = Capped(sandbox, memory_mb=1024).json("report", dump)["tables"]["exceptions"]
    assert [row["message"] for row in rows] == ["m" * 65536, *["inner"] * 31]


@pytest.mark.parametrize(("beyond", "ending"), [(0, ""), (7, "... <7 characters more>")])
def test_dumpobj_shows_a_mebibyte_of_characters(apps, clrlens, sandbox, beyond, ending):
    dump = dump_of(apps, clrlens, characters=2**20 + beyond)

    def ask(command):
        return Capped(sandbox, memory_mb=1024).run("dump", "analyze", dump, "-c", command).stdout

    holder = ask("dumpheap -short -type ExcessText").split()[-1]
    (text,) = re.findall(r" (\w{16}) Text$", ask(f"dumpobj {holder}"), re.MULTILINE)
    assert f"String:      {'x' * 2**20}{ending}\n" in ask(f"dumpobj {text}")


@pytest.mark.parametrize(("methods", "is_cut"), [(200, False), (201, True), (5000, True)])
def test_a_chain_of_awaits_shows_200_methods(apps, clrlens, sandbox, methods, is_cut):
    dump = dump_of(apps, clrlens, awaits=methods - 1)  # with WaitAsync
    (chain,) = Capped(sandbox, memory_mb=1024).json("report", dump, "async")["tables"]["chains"]
    assert len(chain["frames"]) == 200 + is_cut
    assert ("..." in chain["frames"]) == is_cut


@pytest.mark.parametrize(("tasks", "is_cut"), [(4000, False), (40000, True)])
def test_chains_have_16_million_steps(apps, clrlens, sandbox, tasks, is_cut):
    dump = dump_of(apps, clrlens, awaits=4094, tasks=tasks)
    report = Capped(sandbox, memory_mb=4096, cpu_s=60).json("report", dump, "async")
    assert ("too-many-awaits" in warnings_of(report)) == is_cut
    assert sum(row["count"] for row in report["tables"]["chains"]) == min(tasks, 4096)


def test_the_runtimes_library_has_8_gib(apps, clrlens):
    shell = clrlens.start("dump", "analyze", dump_of(apps, clrlens))

    def is_limited(helper):
        return re.search(rf"Max data size +{8 * GIB} ", Path(f"/proc/{helper}/limits").read_text())

    shell.wait_until(lambda: any(map(is_limited, children_of(shell.pid))), "the helper's limit")


def test_a_ring_carries_over_the_names_of_4096_threads(apps, sandbox):
    capped = Capped(sandbox, cpu_s=30)
    app = apps.start("idle", sleepers=4200)
    capped.run("trace", "collect", "-p", app.pid, "--profile", "gc-collect", "--last", "1s", "--duration", "5s")
    events = capped.json("report", TRACE, "events", "--event", "ThreadTimes")["tables"]["events"]
    assert sum(event["time_ms"] == 0 for event in events) == 4096


def test_events_that_come_too_late_to_be_sorted_are_counted(apps, sandbox):
    """The runtime sends ten times a second, so a process that is stopped has some that wait."""
    capped = Capped(sandbox)
    app = apps.start("incident")
    recorder = collect(capped, "-p", app.pid, "--providers", FLOOD)
    for number, seconds in [(signal.SIGSTOP, 2.5), (signal.SIGCONT, 0.57)] * 3:
        app.signal(number)
        time.sleep(seconds)
    recorder.signal(signal.SIGTERM)
    recorder.wait()
    assert "too late to keep their time" in warnings_of(capped.json("report", TRACE, "info"))["late-events"]


class CountingHub(ScriptedHub):
    most_processes = 0

    def answer(self, request, body):
        self.most_processes = max(self.most_processes, len(json.loads(body)["processes"]))
        return super().answer(request, body)


STAND_INS = """if True:
    import os, pathlib, sys, threading
    pathlib.Path("/proc/self/comm").write_text(".NET stand-in")
    if all(os.fork() for _ in range(520)):
        print("started", flush=True)
    threading.Thread(target=sys.stdin.read).start()"""


def test_a_check_in_lists_500_processes(sandbox):
    """So many runtimes would take gigabytes, and a thread's name is enough to be taken for one."""
    node = Node(sandbox)
    sandbox.start(sys.executable, "-c", STAND_INS, wrapper=node.inside).wait_for("started")
    with CountingHub() as hub:
        node.running_agent("--hub", hub.url, token="t", wrapper=caps())
        wait_until(lambda: hub.most_processes >= 500, "a full check-in")
    assert hub.most_processes == 500
