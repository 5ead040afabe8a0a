"""Heap snapshots: `gcdump collect` and the view `heap`."""

import contextlib
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tools
from measure import Cost, measure
from table import Row, compare, duration

OBJECTS = 9_990_000  # with the runtime's own, just under the 10 million at which dotnet-gcdump stops
MORE_OBJECTS = 20_000_000
RUNS = 3
BYTES_PER_OBJECT = 48
STALL_S = 10
SIDECAR_MIB = 60


@dataclass(frozen=True)
class Snapshot:
    cost: Cost
    growth_mib: float  # of the target, at its peak


@contextlib.contextmanager
def idle_heap(objects: int, folder: Path) -> Iterator[int]:
    """The pid of a process that holds that many small objects, with two references to each, and does nothing."""
    command = [
        tools.script("setup", "sdk"),
        tools.script("build-app", "tests/apps/Fixture"),
        "heap",
        f"count={objects}",
    ]
    with subprocess.Popen(
        [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=tools.environment(folder)
    ) as process:
        try:
            if not process.stdout or process.stdout.readline() != b"ready\n":
                raise RuntimeError("the fixture did not start")
            yield process.pid
        finally:
            process.kill()


def memory_mib(pid: int, field: str) -> float:
    return int(re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[0]) / 1024


def collect(*tool: object, objects: int, file: Path) -> Snapshot:
    """From a process of its own, so that no snapshot finds memory that an earlier one left."""
    with idle_heap(objects, file.parent) as pid:
        before = memory_mib(pid, "VmRSS")
        cost = measure(*tool, "collect", "-p", pid, "-o", file, "--timeout", 300, folder=file.parent)
        return Snapshot(cost, memory_mib(pid, "VmHWM") - before)


def median(snapshots: list[Snapshot]) -> Snapshot:
    costs = [snapshot.cost for snapshot in snapshots]
    return Snapshot(
        Cost(
            statistics.median(cost.wall_s for cost in costs),
            statistics.median(cost.cpu_s for cost in costs),
            max(cost.peak_mib for cost in costs),
        ),
        statistics.median(snapshot.growth_mib for snapshot in snapshots),
    )


def planted_count(file: Path) -> int:
    command = [str(tools.clrlens()), "gcdump", "report", str(file), "--format", "json"]
    types = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["tables"]["types"]
    return sum(row["count"] for row in types if row["name"] == "Fixture.HeapItem")


def collect_rows(our_file: Path, peer_file: Path) -> Iterator[Row]:
    our_runs, peer_runs = [], []
    for _ in range(RUNS):
        our_runs.append(collect(tools.clrlens(), "gcdump", objects=OBJECTS, file=our_file))
        peer_runs.append(collect(tools.peer("dotnet-gcdump"), objects=OBJECTS, file=peer_file))
    ours, peer = median(our_runs), median(peer_runs)
    within_mib = OBJECTS * BYTES_PER_OBJECT >> 20
    yield compare("`gcdump collect`, 10 M objects", ours.cost, peer.cost, times=5, cpu=True, within_mib=within_mib)

    share = ours.growth_mib / peer.growth_mib
    our_cell, peer_cell = (f"{snapshot.growth_mib:,.0f} MiB" for snapshot in (ours, peer))
    yield Row("the same: the target's growth", our_cell, peer_cell, f"{share:.0%} of it", "50%", share <= 0.5)

    our_s, peer_s = (max(run.cost.wall_s for run in runs) for runs in (our_runs, peer_runs))
    job = "the same: the longest run on an idle target"
    yield Row(job, duration(our_s), duration(peer_s), f"{peer_s / our_s:.1f}x faster", "no stall", our_s < STALL_S)


def report_row(our_file: Path, peer_file: Path) -> Row:
    ours, peer = (
        measure(*command, folder=our_file.parent, runs=5, prints=f"{OBJECTS:,}")
        for command in (
            (tools.clrlens(), "report", our_file, "heap"),
            (tools.peer("dotnet-gcdump"), "report", peer_file),
        )
    )
    our_cell, peer_cell = (f"{duration(cost.wall_s)}, {cost.peak_mib:,.0f} MiB" for cost in (ours, peer))
    ratio = ours.wall_s / peer.wall_s
    job = "`heap` with retained sizes, 10 M objects, against a plain histogram"
    return Row(job, our_cell, peer_cell, f"{ratio:.1f}x the time", "3x the time", ratio <= 3)


def small_row(file: Path) -> Row:
    """What a sidecar with a tight limit has to afford."""
    cost = collect(tools.clrlens(), "gcdump", objects=1_000_000, file=file).cost
    cell = f"{duration(cost.cpu_s)} CPU, {cost.peak_mib:,.0f} MiB"
    return Row("`gcdump collect`, 1 M objects", cell, "", "", f"{SIDECAR_MIB} MiB", cost.peak_mib <= SIDECAR_MIB)


def large_row(file: Path) -> Row:
    cost = collect(tools.clrlens(), "gcdump", objects=MORE_OBJECTS, file=file).cost
    found = planted_count(file)
    cell = f"{duration(cost.cpu_s)} CPU, {cost.peak_mib:,.0f} MiB"
    return Row(
        "`gcdump collect`, 20 M objects", cell, "stops at 10 M", f"{found:,} found", "all", found == MORE_OBJECTS
    )


def rows() -> Iterator[Row]:
    with tools.scratch() as folder:
        our_file, peer_file = folder / "ours.gcdump", folder / "peer.gcdump"
        yield from collect_rows(our_file, peer_file)
        yield report_row(our_file, peer_file)
        yield small_row(our_file)
        yield large_row(our_file)
