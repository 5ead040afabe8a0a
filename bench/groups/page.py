"""The page of a 100 MB trace: its size, and how long a browser takes to show it."""

import importlib
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import inputs
import tools
from groups.reading import folder_with
from measure import measure
from table import Row, duration

MOST_MB = 10
MOST_SECONDS = 2
RUNS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"


def browser_rows(page: Path) -> Iterator[Row]:
    """With the tests' driver."""
    tools.script("setup", "test")
    sys.path.append(str(tools.ROOT / "tests/e2e"))
    browser = importlib.import_module("support.browser").Browser(page.parent / "chromium")
    times: dict[str, list[float]] = {"opening it": [], "opening its `wall` panel": [], "choosing a range there": []}
    first, wall, choosing = times.values()
    try:
        for _ in range(RUNS):
            for seconds, state in ((first, ""), (wall, "#panel=wall")):
                browser.open(page.as_uri() + state, ready=".flame > div")
                seconds.append(browser.evaluate(PAINTED))
            start = time.monotonic()
            browser.drag(".plot", 0.2, 0.8)
            browser.wait_for("main > .command")
            choosing.append(time.monotonic() - start)
    finally:
        browser.close()
    for job, seconds in times.items():
        median = statistics.median(seconds)
        yield Row(job, duration(median), "", "", f"{MOST_SECONDS} s", median < MOST_SECONDS)


def rows() -> Iterator[Row]:
    file = inputs.samples()
    with folder_with(file) as folder:
        page = folder / "page.html"
        making = measure(tools.clrlens(), "view", "FILE", "-o", page, folder=folder, runs=3)
        size_mb = page.stat().st_size / inputs.MB
        job = f"`view`, {file.stat().st_size / inputs.MB:.0f} MB of samples"
        cost = f"{duration(making.cpu_s)} CPU, {making.peak_mib:,.0f} MiB"
        yield Row(job, cost, "", f"a page of {size_mb:.1f} MB", f"{MOST_MB} MB", size_mb < MOST_MB)
        yield from browser_rows(page)
