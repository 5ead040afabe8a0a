"""What sampling costs the target: throughput, by a paired method, and memory."""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import tools
from table import Row

THREADS = 200
ROUNDS = 8
ROUND_S = 3
GROWTH_S = 50
BURSTS_ON_THE_FIRST_DAY = 2000 + 2880  # the ration of src/capture/bursts.c
DAILY_BYTES = 10_000_000

# What is measured, its options, and the percent that it may cost.
SAMPLERS = (
    ("kernel sampling", "--sampler kernel", 2),
    ("the fallback", "--sampler runtime", 8),
    ("a ring with kernel sampling", "--sampler kernel --last 30s", 2),
    ("a ring with the fallback", "--sampler runtime --last 30s", 2),
)


class Fixture:
    """A running scenario of tests/apps/Fixture."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.pid, self.commands, self.answers = process.pid, process.stdin, process.stdout
        if self.answers.readline() != "ready\n":
            raise RuntimeError("the fixture did not start")

    def progress(self) -> tuple[int, float]:
        """The rounds of work done, and the CPU seconds of all its threads, the sampler's included."""
        print("go", file=self.commands, flush=True)
        rounds = json.loads(self.answers.readline())["rounds"]
        return rounds, time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid(3) makes it

    def private_bytes(self) -> int:
        found = re.search(r"^Anonymous: +(\d+) kB", Path(f"/proc/{self.pid}/smaps_rollup").read_text(), re.MULTILINE)
        assert found
        return int(found[1]) * 1024


@contextlib.contextmanager
def fixture(folder: Path, *scenario: str) -> Iterator[Fixture]:
    command = [str(tools.script("setup", "sdk")), str(tools.script("build-app", "tests/apps/Fixture")), *scenario]
    environment = tools.environment(folder) | {"DOTNET_TieredCompilation": "0"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as process:
        try:
            yield Fixture(process)
        finally:
            process.kill()


@contextlib.contextmanager
def recording(collect: Sequence[object], target: Fixture, file: Path) -> Iterator[None]:
    """Records from before the block until after it. Without a command, it only waits as long."""
    if not collect:
        time.sleep(0.5)
        yield
        return
    file.unlink(missing_ok=True)
    command = [str(word) for word in (*collect, "-p", target.pid, "-o", file)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=tools.environment(file.parent)) as tool:
        try:
            while tool.poll() is None and not file.exists():
                time.sleep(0.05)
            time.sleep(0.5)  # for the first list of names, which is paid once
            yield
        finally:
            tool.send_signal(signal.SIGTERM)
    if tool.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} exited with {tool.returncode}")


def speed_ratio(first: Fixture, second: Fixture) -> float:
    before = first.progress(), second.progress()
    time.sleep(ROUND_S)
    after = first.progress(), second.progress()
    speeds = [(end[0] - start[0]) / (end[1] - start[1]) for start, end in zip(before, after, strict=True)]
    return speeds[0] / speeds[1]


def losses(name: str, collect: Sequence[object], pair: list[Fixture], folder: Path) -> list[float]:
    """Percent of throughput lost, for each two rounds. The twins swap roles, which cancels their differences."""
    tools.say(f"throughput under {name}")
    ratios = []
    for _ in range(ROUNDS):
        pair.reverse()
        with recording(collect, pair[0], folder / "out.nettrace"):
            ratios.append(speed_ratio(*pair))
    return [100 * (1 - statistics.geometric_mean(ratios[i : i + 2])) for i in range(0, ROUNDS, 2)]


def spread(percents: list[float]) -> str:
    return f"{statistics.median(percents):.1f}% ({min(percents):.1f} to {max(percents):.1f})"


def throughput_rows(folder: Path) -> Iterator[Row]:
    scenario = ("hot", f"sleepers={THREADS - 1}")
    with fixture(folder, *scenario) as one, fixture(folder, *scenario) as other:
        pair, cpu = [one, other], {max(os.sched_getaffinity(0))}
        for task in (task for twin in pair for task in Path(f"/proc/{twin.pid}/task").iterdir()):
            os.sched_setaffinity(int(task.name), cpu)

        noise = losses("nothing", (), pair, folder)
        is_quiet = all(abs(percent) <= 1.5 for percent in noise)
        yield Row("throughput lost to nothing (the control)", spread(noise), "", "", "within 1.5%", is_quiet)
        peer = losses("dotnet-trace", (tools.peer("dotnet-trace"), "collect"), pair, folder)
        for name, options, allowed in SAMPLERS:
            ours = losses(name, (tools.clrlens(), "trace", "collect", *options.split()), pair, folder)
            result = f"{statistics.median(peer) - statistics.median(ours):.0f} points less"
            job = f"throughput lost to {name}, {THREADS} threads"
            yield Row(job, spread(ours), spread(peer), result, f"{allowed}%", statistics.median(ours) <= allowed)


def count_bursts(file: Path) -> int:
    """Each starts two threads, and an idle process starts no others."""
    report = subprocess.check_output([tools.clrlens(), "report", file, "info", "--format", "json"])
    counts = {row["name"]: int(row["count"]) for row in json.loads(report)["tables"]["events"]}
    return counts.get("ThreadCreated", 0) // 2


def growth_row(folder: Path) -> Row:
    tools.say("growth under the fallback")
    file = folder / "growth.nettrace"
    # A list of names leaves freed memory behind, in which a leak would hide.
    collect = (tools.clrlens(), "trace", "collect", "--sampler", "runtime", "--rundown:false")
    with fixture(folder, "idle") as target, recording(collect, target, file):
        time.sleep(10)
        size, bursts = target.private_bytes(), count_bursts(file)
        time.sleep(GROWTH_S)
        size, bursts = target.private_bytes() - size, count_bursts(file) - bursts
    daily = size / bursts * BURSTS_ON_THE_FIRST_DAY
    ours, result = f"{size / bursts / 1000:.2f} KB ({bursts} bursts)", f"{daily / 1e6:.1f} MB on the first day"
    return Row("the target's growth for each burst", ours, "", result, "10 MB a day", daily < DAILY_BYTES)


def rows() -> Iterator[Row]:
    with tools.scratch() as folder:
        yield from throughput_rows(folder)
        yield growth_row(folder)
