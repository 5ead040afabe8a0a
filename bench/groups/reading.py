"""Reading a recording: `report` and `trace convert`."""

from collections.abc import Iterator
from pathlib import Path

import inputs
import tools
from measure import Cost, measure
from table import Row, compare, scaling

HOT_METHOD = "Catalog.EditDistance"


def on_file(program: Path, file: Path, *command: str, runs: int = 1, prints: str = "") -> Cost:
    """Runs `command` on `file`, as FILE, in a new folder, so that the peer finds no index from an earlier run."""
    with file.open("rb") as stream:  # into the page cache, for both sides alike
        while stream.read(1 << 20):
            pass
    with tools.scratch() as folder:
        (folder / "FILE").hardlink_to(file)
        return measure(program, *command, folder=folder, runs=runs, prints=prints)


def rows() -> Iterator[Row]:
    ours, peer = tools.clrlens(), tools.peer("dotnet-trace")
    small, large = inputs.samples(), inputs.samples_tenfold()
    size, large_size = (f"{file.stat().st_size / inputs.MB:,.0f} MB" for file in (small, large))
    size_ratio = large.stat().st_size / small.stat().st_size

    report = on_file(ours, small, "report", "FILE", runs=7, prints=HOT_METHOD)
    top = on_file(peer, small, "report", "FILE", "topN", prints="Top 5 Functions")
    yield compare(f"`report` against `topN`, {size} of samples", report, top, times=100, within_mib=64)
    tenfold = on_file(ours, large, "report", "FILE", runs=3, prints=HOT_METHOD)
    yield scaling(f"`report`, {large_size}", report, tenfold, size_ratio=size_ratio, flat_memory=True)

    command = ("convert", "FILE", "--format", "speedscope", "--output", "out.speedscope.json")
    convert = on_file(ours, small, "trace", *command, runs=7)
    theirs = on_file(peer, small, *command, prints="Conversion complete")
    yield compare(f"`trace convert` to speedscope, {size}", convert, theirs, times=50, within_mib=128)
    tenfold = on_file(ours, large, "trace", *command, runs=3)
    yield scaling(f"`trace convert`, {large_size}", convert, tenfold, size_ratio=size_ratio, flat_memory=False)
