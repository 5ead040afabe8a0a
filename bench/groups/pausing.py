"""How long a look at a live heap stops its process."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import tools
from groups.heap import OBJECTS, idle_heap
from table import Row, duration

RUNS = 3


def ask(*arguments: object, folder: Path) -> dict[str, float]:
    command = [str(word) for word in (tools.clrlens(), *arguments, "--format", "json")]
    done = subprocess.run(command, capture_output=True, check=True, env=tools.environment(folder))
    summary: dict[str, float] = json.loads(done.stdout)["summary"]
    return summary


def rows() -> Iterator[Row]:
    """The peer is our own gcdump, whose pause is the runtime's collection and heap walk, as with Microsoft's."""
    with tools.scratch() as folder, idle_heap(OBJECTS, folder) as pid:
        commands = (
            ("report", "-p", pid, "heap"),
            ("gcdump", "collect", "-p", pid, "-o", folder / "heap.gcdump", "--timeout", 300),
        )
        runs = [[ask(*command, folder=folder)["pause_ms"] / 1000 for command in commands] for _ in range(RUNS)]
    ours, peer = (statistics.median(pauses) for pauses in zip(*runs, strict=True))
    job = "the pause of a live `heap`, 10 M objects, against a gcdump's"
    yield Row(job, duration(ours), duration(peer), f"{ours / peer:.0%} of it", "33%", ours <= peer / 3)
