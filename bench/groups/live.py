"""Watching a live process: `counters collect` and `stack report`."""

from collections.abc import Iterator

import inputs
import tools
from measure import Cost, measure
from table import Row, compare


def collect(shop: tools.Target, *tool: object) -> Cost:
    file = shop.folder / "counters.csv"
    options = ("--counters", "System.Runtime,Microsoft.AspNetCore.Hosting", "--duration", "00:00:10", "-o", file)
    cost = measure(*tool, "collect", "-p", shop.pid, *options, folder=shop.folder, runs=3)
    if file.read_text().count("dotnet.process.memory.working_set") < 8:
        raise RuntimeError(f"{tool[0]} left too few values in {file}")
    file.unlink()
    return cost


def stacks(shop: tools.Target, *tool: object) -> Cost:
    return measure(*tool, "report", "-p", shop.pid, folder=shop.folder, runs=5, prints="Thread.Sleep")


def rows() -> Iterator[Row]:
    ours = tools.clrlens()
    with tools.shop(*inputs.MANY_THREADS) as shop:
        our_cost, peer_cost = collect(shop, ours, "counters"), collect(shop, tools.peer("dotnet-counters"))
        yield compare("`counters collect`, 10 s", our_cost, peer_cost, times=20, cpu=True, within_mib=8)
        our_cost, peer_cost = stacks(shop, ours, "stack"), stacks(shop, tools.peer("dotnet-stack"))
        yield compare("`stack report`", our_cost, peer_cost, times=10, cpu=True)
