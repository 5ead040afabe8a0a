"""How long a look at a live heap stops its process."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import tools
from groups.heap import OBJECTS, idle_heap
from table import Row, duration

RUNS = 3
SECONDS = {"ms": 0.001, "s": 1}


def pause_s(*arguments: object, folder: Path) -> float:
    command = [str(word) for word in (tools.clrlens(), *arguments)]
    done = subprocess.run(command, capture_output=True, check=True, text=True, env=tools.environment(folder))
    number, unit = re.findall(r"paused for ([\d.]+) (m?s)", done.stderr + done.stdout)[0]
    return float(number) * SECONDS[unit]


def rows() -> Iterator[Row]:
    """The peer is our own gcdump, whose pause is the runtime's collection and heap walk, as with Microsoft's."""
    with tools.scratch() as folder, idle_heap(OBJECTS, folder) as pid:
        commands = (
            ("report", "-p", pid, "heap"),
            ("gcdump", "collect", "-p", pid, "-o", folder / "heap.gcdump", "--timeout", 300),
        )
        runs = [[pause_s(*command, folder=folder) for command in commands] for _ in range(RUNS)]
    ours, peer = (statistics.median(pauses) for pauses in zip(*runs, strict=True))
    job = "the pause of a live `heap`, 10 M objects, against a gcdump's"
    yield Row(job, duration(ours), duration(peer), f"{ours / peer:.0%} of it", "33%", ours <= peer / 3)
