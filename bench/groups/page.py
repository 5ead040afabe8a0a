"""The page of a 100 MB trace: its size, and how long a browser takes to show it."""

import os
from collections.abc import Iterator

import inputs
import tools
from groups.reading import folder_with
from measure import measure
from table import Row, duration

MOST_MB = 10
MOST_SECONDS = 2
BROWSER = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    " --disable-sync --window-size=1440,900 --virtual-time-budget=1000 --screenshot=page.png --dump-dom"
)


def rows() -> Iterator[Row]:
    file = inputs.samples()
    browser = [tools.script("setup", "chromium"), *BROWSER.split(), *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with folder_with(file) as folder:
        page = folder / "page.html"
        making = measure(tools.clrlens(), "view", "FILE", "-o", page, folder=folder, runs=3)
        size_mb = page.stat().st_size / inputs.MB
        job = f"`view`, {file.stat().st_size / inputs.MB:.0f} MB of samples"
        cost = f"{duration(making.wall_s)}, {making.peak_mib:,.0f} MiB"
        yield Row(job, cost, "", f"a page of {size_mb:.1f} MB", f"{MOST_MB} MB", size_mb < MOST_MB)

        # The wall view has all 400 threads, and so the most to sum up.
        for job, state in {"its first screen": "", "its `wall` panel": "#panel=wall"}.items():
            command = (*browser, f"--user-data-dir={folder}/profile", page.as_uri() + state)
            seconds = measure(*command, folder=folder, runs=5, prints='<div class="flame"').wall_s
            yield Row(f"starting Chromium, and {job}", duration(seconds), "", "", f"{MOST_SECONDS} s", seconds < MOST_SECONDS)
