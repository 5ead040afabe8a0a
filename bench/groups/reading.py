"""Reading a recording: `report` and `trace convert`."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

import inputs
import tools
from measure import Cost, measure
from table import Row, compare, scaling

HOT_METHOD = "Catalog.EditDistance"


@contextlib.contextmanager
def folder_with(file: Path) -> Iterator[Path]:
    """A new folder with `file` in it as FILE, so that the peer finds no index from an earlier run."""
    with file.open("rb") as stream:  # into the page cache, for both sides alike
        while stream.read(1 << 20):
            pass
    with tools.scratch() as folder:
        (folder / "FILE").hardlink_to(file)
        yield folder


def report(file: Path, *command: object, runs: int = 1, prints: str = HOT_METHOD) -> Cost:
    with folder_with(file) as folder:
        return measure(*command, folder=folder, runs=runs, prints=prints)


def convert(file: Path, *tool: object, runs: int = 1) -> Cost:
    with folder_with(file) as folder:
        cost = measure(*tool, "convert", "FILE", "--format", "speedscope", "-o", "out", folder=folder, runs=runs)
        if subprocess.run(["grep", "-qF", HOT_METHOD, folder / "out.speedscope.json"]).returncode != 0:
            raise RuntimeError(f"what {tool[0]} converted does not name {HOT_METHOD}")
        return cost


def rows() -> Iterator[Row]:
    ours, peer = tools.clrlens(), tools.peer("dotnet-trace")
    small, large = inputs.samples(), inputs.samples_tenfold()
    size, large_size = (f"{file.stat().st_size / inputs.MB:,.0f} MB" for file in (small, large))
    size_ratio = large.stat().st_size / small.stat().st_size

    our_cost = report(small, ours, "report", "FILE", runs=7)
    peer_cost = report(small, peer, "report", "FILE", "topN", prints="Top 5 Functions")
    yield compare(f"`report` against `topN`, {size} of samples", our_cost, peer_cost, times=200, within_mib=64)
    tenfold = report(large, ours, "report", "FILE", runs=3)
    yield scaling(f"`report`, {large_size}", our_cost, tenfold, size_ratio=size_ratio, flat_memory=True)

    our_cost, peer_cost = convert(small, ours, "trace", runs=7), convert(small, peer)
    yield compare(f"`trace convert` to speedscope, {size}", our_cost, peer_cost, times=50, within_mib=128)
    tenfold = convert(large, ours, "trace", runs=3)
    yield scaling(f"`trace convert`, {large_size}", our_cost, tenfold, size_ratio=size_ratio, flat_memory=False)
