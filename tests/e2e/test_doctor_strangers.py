"""The doctor on tests/apps/Strangers: programs that were written without knowledge of its rules.

When a case fails, suspect the rule. Change a program only if it lacks its fault, or has a greater one.
"""

import contextlib
import json
import os
import re
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import machine
from support.apps import App
from support.databases import Postgres
from support.process import wait_until
from support.recording import TRACE, collect

pytestmark = [pytest.mark.long, pytest.mark.runtimes("8", "10")]

DEEP, DATABASE, QUOTA, LAUNCH, SPOILED = "deep", "database", "quota", "launch", "spoiled"
# The heap peaks at 95% of its limit. With 4 MB more in the cache, the process runs out of memory.
NEARLY_FULL = {"DOTNET_GCHeapHardLimit": f"{128 << 20:x}", "TILE_CACHE_MB": 104}


@dataclass
class Case:
    """`planted` is a regular expression. It has alternatives where an expert might name the fault in either way."""

    id: str
    program: str
    planted: str = ""
    needs: str = ""
    env: dict = field(default_factory=dict)


FAULTY = [
    Case("cpu-hotspot", "customer-merge", "EditDistance"),
    Case("allocation-pressure", "catalog", "CloneAllProducts"),
    Case("boxing", "meter-rollup", "AddToUntypedTotals"),
    Case("loh-churn", "attachments", "BufferWholeAttachment"),
    Case("induced-gc", "invoices", "TidyUpAfterInvoice"),
    Case("long-gc-pauses", "sessions", "Concurrent|RenewSessions", env={"DOTNET_gcConcurrent": 0}),
    Case("heap-growth", "newsletter", "PreviewsByRequestId", DEEP),
    Case("native-memory-growth", "scanner", "DecodePageUnmanaged"),
    Case("threadpool-starvation", "checkout", "GetTaxRateBlocking"),
    Case("lock-contention", "price-feed", "ReloadWhileLocked", DEEP),
    Case("deadlock", "warehouse", "MoveShelvesToDock|MoveDockToShelves", DEEP),
    Case("exception-storm", "bank-import", "ParseOptionalFee"),
    Case("jit-warmup", "schema-export", "ReadyToRun", LAUNCH, {"DOTNET_ReadyToRun": 0}),
    Case("async-overhead", "fraud-scores", "WeighEachFeatureAsync"),
    Case("waiting", "shipping", "PollLabelPrinter"),
    Case("slow-queries", "order-history", "SearchArchiveAsync|order_archive", DATABASE),
    Case("repeated-queries", "order-list", "LoadLinesOneByOneAsync|order_lines", DATABASE),
    Case("cpu-throttled", "log-shipper-in-bursts", r"cpu\.max|cfs_quota_us|\b0\.10? (CPU|core)|\b100m\b", QUOTA),
    Case("memory-limit", "map-tiles", "HeapHardLimit", env=NEARLY_FULL),
    Case("debug-build", "FreightQuotes.dll", "FreightQuotes"),
    Case("costly-pattern", "address-check", "IsValidPostcode"),
    Case("recording-quality", "packet-gateway", "(?i)lost|dropped|Gateway-Packets", SPOILED),
]
HEALTHY = [
    Case("quiet-site", "store-finder"),
    Case("quiet-worker", "mail-queue"),
    Case("database-site", "order-status", needs=DATABASE),
    Case("busy-site", "store-finder-at-peak"),
    Case("busy-worker", "log-shipper"),
]


@contextlib.contextmanager
def tenth_of_a_core(name):
    """A command prefix that runs in a new cgroup below our own, since only the kernel can really throttle."""
    memberships = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    ours = {controller: path for _, controllers, path in memberships for controller in controllers.split(",")}
    if "cpu" in ours:
        group, file, quota = Path(f"/sys/fs/cgroup/cpu{ours['cpu']}", name), "cpu.cfs_quota_us", "10000"
    else:
        group, file, quota = Path(f"/sys/fs/cgroup{ours['']}", name), "cpu.max", "10000 100000"
    with contextlib.ExitStack() as cleanup:
        try:
            group.mkdir()
            cleanup.callback(group.rmdir)
            (group / file).write_text(quota)
        except OSError as error:
            machine.kernel_forbids(f"a cgroup with a CPU quota: {error}")
        cleanup.callback(wait_until, lambda: not (group / "cgroup.procs").read_text(), "the cgroup to empty")
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]


def command_of(case, runtime):
    dll = machine.built("tests/apps/Strangers", runtime)
    program = [dll.with_name(case.program)] if case.program.endswith(".dll") else [dll, case.program]
    return [machine.host(runtime), *program]


def stop(app):
    """With its visitors, and before its database or cgroup goes."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(app.pid, signal.SIGKILL)


@contextlib.contextmanager
def running(sandbox, case, runtime):
    """The program in its surroundings, warm."""
    command, env, wrapper = command_of(case, runtime), dict(case.env), ()
    with contextlib.ExitStack() as cleanup:
        if case.needs == DATABASE:
            env["POSTGRES"] = cleanup.enter_context(contextlib.closing(Postgres(sandbox))).connection_string
        if case.needs == QUOTA:
            wrapper = cleanup.enter_context(tenth_of_a_core(sandbox.root.name))
        app = sandbox.start(*command, env=env, wrapper=wrapper, kind=App)
        cleanup.callback(stop, app)
        app.wait_for("ready", timeout=100)
        yield app
        assert app.running and not app.stderr, f"the program or its visitors failed: {app}"


def spoil_a_recording(clrlens, app, **options):
    """The recorder stalls for most of its time, while the runtime has one megabyte to keep events in."""
    flood = ("--profile", "cpu-sampling", "--providers", "Gateway-Packets", "--buffersize", 1)
    recorder = collect(clrlens, "-p", app.pid, *flood, **options)
    time.sleep(1)
    recorder.signal(signal.SIGSTOP)
    time.sleep(5)
    recorder.signal(signal.SIGCONT)
    time.sleep(1)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert clrlens.json("report", TRACE, "info")["summary"]["lost_events"] > 1000
    return TRACE


@pytest.fixture(params=["kernel", "fallback"])
def findings_on(request, clrlens, sandbox, runtime):
    if request.param == "kernel":
        machine.needs_perf()
    options = {"wrapper": machine.without_perf()} if request.param == "fallback" else {}

    def doctor(*args, **more):
        return clrlens.run("doctor", "--format", "json", *args, **options, **more).json["tables"]["findings"]

    def visit(case):
        if case.needs == LAUNCH:
            return doctor("--duration", "8s", "--", *command_of(case, runtime), env=case.env)
        with running(sandbox, case, runtime) as app:
            if case.needs == SPOILED:
                return doctor(spoil_a_recording(clrlens, app, **options))
            return doctor("-p", app.pid, "--duration", "8s", *(["--deep"] if case.needs == DEEP else []))

    return visit


@pytest.mark.parametrize("case", FAULTY, ids=lambda case: case.id)
def test_the_fault_is_ranked_first_and_named(findings_on, case):
    findings = findings_on(case)
    shown = json.dumps(findings, indent=1)
    assert [finding["id"] for finding in findings[:1]] == [case.id], shown
    assert re.search(case.planted, str([findings[0][part] for part in ("culprit", "title", "evidence")])), shown


@pytest.mark.parametrize("case", HEALTHY, ids=lambda case: case.id)
def test_a_healthy_program_raises_no_alarm(findings_on, case):
    assert [finding for finding in findings_on(case) if finding["severity"] in ("warning", "critical")] == []
