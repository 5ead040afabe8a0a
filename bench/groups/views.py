"""Every view of a trace beside `cpu`, on one recording that holds what they all need."""

from collections.abc import Iterator

import inputs
import tools
from groups.reading import folder_with
from measure import measure
from table import Row, duration

TIMES = 3
RUNS = 3

# Each view, and something that it must find in the shop.
VIEWS = {
    "wall": "WaitForSocketEvents",
    "alloc": "System.String",
    "contention": "Inventory.Reserve",
    "waits": "Checkout.ShippingCost",
    "exceptions": "System.FormatException",
    "stacks --event GCAllocationTick": "Checkout.RenderReceipt",
    "gc": "Housekeeping.FreeMemory",
    "jit": "tier 0",
    "startup": "first request",
    "threadpool": "Warmup",
    "requests": "GET /products/{id}",
    "database": "Commands",
    "info": "ThreadSample",
}


def rows() -> Iterator[Row]:
    file = inputs.mixed()
    with folder_with(file) as folder:
        cpu, *others = (
            measure(tools.clrlens(), "report", "FILE", *view.split(), folder=folder, runs=RUNS, prints=found)
            for view, found in {"cpu": "Catalog.EditDistance", **VIEWS}.items()
        )
    names = [f"`cpu`, {file.stat().st_size / inputs.MB:.0f} MB of mixed events", *(f"`{view}`" for view in VIEWS)]
    for name, cost in zip(names, [cpu, *others], strict=True):
        ratio = cost.cpu_s / cpu.cpu_s
        result, target = ("", "") if cost is cpu else (f"{ratio:.1f}x `cpu`", f"{TIMES}x")
        yield Row(name, f"{duration(cost.cpu_s)} CPU, {cost.peak_mib:,.0f} MiB", "", result, target, ratio <= TIMES)
