"""Reaching a live process: `trace collect` and `ps`."""

from collections.abc import Iterator

import inputs
import tools
from measure import Cost, measure
from table import Row, compare

# A row's name, and the options on either side.
PROFILES = {
    "same events": ("--profile", "dotnet-common,dotnet-sampled-thread-time"),
    "wall": ("--profile", "dotnet-sampled-thread-time"),
    "default profiles": (),
}


def collect(shop: tools.Target, profile: tuple[str, ...], *tool: object) -> tuple[Cost, int]:
    """Ten seconds: the cost, and the size of the last file."""
    file = shop.folder / "out.nettrace"
    options = (*profile, "--duration", "00:00:10", "-o", file)
    cost = measure(*tool, "collect", "-p", shop.pid, *options, folder=shop.folder, runs=3)
    size = file.stat().st_size
    file.unlink()
    return cost, size


def rows() -> Iterator[Row]:
    ours, peer = tools.clrlens(), tools.peer("dotnet-trace")

    with tools.shop(*inputs.MANY_THREADS) as shop:
        for name, profile in PROFILES.items():
            our_cost, our_size = collect(shop, profile, ours, "trace")
            peer_cost, peer_size = collect(shop, profile, peer)
            sizes = f"{our_size / inputs.MB:.0f} MB against {peer_size / inputs.MB:.0f} MB"
            job = f"`trace collect`, {name}, 10 s ({sizes})"
            yield compare(job, our_cost, peer_cost, times=2, cpu=True, within_mib=16)

    with tools.shop("--load", "0") as shop:
        our_cost, peer_cost = (
            measure(tool, "ps", folder=shop.folder, runs=21, prints=str(shop.pid)) for tool in (ours, peer)
        )
    yield compare("`ps`", our_cost, peer_cost, times=20, cpu=True)
