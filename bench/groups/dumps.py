"""Dumps: `dump collect`, and the shell of `dump analyze`."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import tools
from groups.heap import idle_heap
from measure import measure
from table import Row, compare, duration

OBJECTS = 10_000_000
RUNS = 5
STREAM_OBJECTS = 25_000_000  # a dump of a gigabyte
STREAM_MIB = 8


def shell_rows(job: str, dump: Path, command: str, prints: str, times: int) -> Iterator[Row]:
    """From the start of the program to its end."""
    ours, peer = (
        measure(*tool, "analyze", dump, "-c", command, "-c", "exit", folder=dump.parent, runs=runs, prints=prints)
        for tool, runs in (((tools.clrlens(), "dump"), RUNS), ((tools.peer("dotnet-dump"),), 1))
    )
    yield compare(job, ours, peer, times=times)
    yield compare("the same", ours, peer, times=times, cpu=True)


def middle_item(dump: Path) -> str:
    command = [str(tools.clrlens()), "dump", "analyze", str(dump), "-c", "dumpheap -short -type HeapItem -max 32"]
    listing = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=tools.environment(dump.parent))
    return listing[len(listing) // 2 :].split(b"\n", 2)[1].decode()


def stream_row(folder: Path) -> Row:
    with idle_heap(STREAM_OBJECTS, folder) as pid:
        cost = measure(tools.clrlens(), "dump", "collect", "-p", pid, "-o", "/dev/null", folder=folder)
    cell = f"{duration(cost.cpu_s)} CPU, {cost.peak_mib:,.0f} MiB"
    return Row(
        "`dump collect` into a stream, 25 M objects", cell, "", "", f"{STREAM_MIB} MiB", cost.peak_mib <= STREAM_MIB
    )


def rows() -> Iterator[Row]:
    with tools.scratch() as folder:
        dump = folder / "heap.dmp"
        with idle_heap(OBJECTS, folder) as pid:
            measure(tools.clrlens(), "dump", "collect", "-p", pid, "-o", dump, folder=folder)
        yield from shell_rows("`dumpheap -stat`, 10 M objects", dump, "dumpheap -stat", f"{OBJECTS:,}", times=10)
        yield from shell_rows(
            "`gcroot`, 10 M objects", dump, f"gcroot {middle_item(dump)}", "Fixture.HeapItem[]", times=20
        )
        yield stream_row(folder)
