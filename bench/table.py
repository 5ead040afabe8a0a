"""The rows of docs/performance.md, and the targets that they are held to."""

from collections.abc import Iterable
from dataclasses import dataclass

from measure import Cost


@dataclass(frozen=True)
class Row:
    job: str
    ours: str
    peer: str
    result: str
    target: str
    holds: bool


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def compare(job: str, ours: Cost, peer: Cost, *, times: int, cpu: bool = False, within_mib: int | None = None) -> Row:
    """We must take at most 1/`times` of the peer's wall time, or with `cpu`, of its CPU time."""

    def seconds(cost: Cost) -> float:
        return cost.cpu_s if cpu else cost.wall_s

    def cell(cost: Cost) -> str:
        return f"{duration(seconds(cost))}{' CPU' if cpu else ''}, {cost.peak_mib:,.0f} MiB"

    ratio = seconds(peer) / seconds(ours)
    result = f"{ratio:.{0 if ratio >= 10 else 1}f}x {'less CPU' if cpu else 'faster'}"
    target = f"{times}x" + (f", {within_mib} MiB" if within_mib else "")
    holds = ratio >= times and (within_mib is None or ours.peak_mib <= within_mib)
    return Row(job, cell(ours), cell(peer), result, target, holds)


def scaling(job: str, small: Cost, large: Cost, *, size_ratio: float, flat_memory: bool) -> Row:
    """Time must be linear in the input's size, and with `flat_memory` the peak must not follow it.

    Both allow a quarter more, for noise and for the rarer stacks that only a longer recording has.
    """
    slack = 1.25
    time_ratio, memory_ratio = large.wall_s / small.wall_s, large.peak_mib / small.peak_mib
    return Row(
        job,
        f"{duration(large.wall_s)}, {large.peak_mib:,.0f} MiB",
        "",
        f"{time_ratio:.1f}x the time, {memory_ratio:.2f}x the memory",
        "linear time" + (", flat memory" if flat_memory else ""),
        time_ratio <= size_ratio * slack and (not flat_memory or memory_ratio <= slack),
    )


def markdown(rows: Iterable[Row]) -> str:
    lines = ["| Job | clrlens | Microsoft's | Result | Target | Holds |", "|---|---|---|---|---|---|"]
    for row in rows:
        cells = (row.job, row.ours, row.peer, row.result, row.target, "yes" if row.holds else "**no**")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
