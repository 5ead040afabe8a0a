"""What one command costs."""

import functools
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tools


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float


@functools.cache
def launcher() -> Path:
    program = tools.ROOT / "build/bench/measure"
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O2", "-static", "-o", program, tools.ROOT / "bench/measure.c"], check=True)
    return program


def measure(*command: object, folder: Path, runs: int = 1, prints: str = "") -> Cost:
    """Runs a command without a network, in `folder`, which is its TMPDIR too; gives median times and the top peak.

    Each run must succeed and print `prints`, so that a command cannot win by doing nothing.
    """
    words = [str(word) for word in command]
    tools.say(" ".join(Path(word).name for word in words) + (f" ({runs} times)" if runs > 1 else ""))
    result = folder / "cost.txt"
    costs = []
    for _ in range(runs):
        process = subprocess.run(
            [tools.ROOT / "scripts/offline", launcher(), result, *words],
            cwd=folder,
            env=tools.environment(folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if process.returncode != 0 or prints not in process.stdout:
            fault = f"exited with {process.returncode}" if process.returncode else f"did not print '{prints}'"
            raise RuntimeError(f"{' '.join(words)} {fault}:\n{process.stdout[-2000:]}{process.stderr[-2000:]}")
        wall_s, cpu_s, peak_kib = map(float, result.read_text().split())
        costs.append(Cost(wall_s, cpu_s, peak_kib / 1024))
    return Cost(
        statistics.median(cost.wall_s for cost in costs),
        statistics.median(cost.cpu_s for cost in costs),
        max(cost.peak_mib for cost in costs),
    )
