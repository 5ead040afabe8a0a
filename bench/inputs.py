"""The benchmark's input files: recorded from the shop by Microsoft's tool, once, and then kept in the cache."""

import fcntl
import signal
import subprocess
import time
from pathlib import Path

import tools

MB = 1_000_000
MANY_THREADS = ("--idle-threads", "400")


def samples() -> Path:
    """100 MB of the runtime's samples."""
    return recording("samples", 100 * MB, "dotnet-sampled-thread-time")


def samples_tenfold() -> Path:
    return recording("samples-tenfold", 10 * samples().stat().st_size, "dotnet-sampled-thread-time")


def recording(name: str, size: int, profile: str) -> Path:
    """A recording of at least `size` bytes."""
    path = tools.script("setup", "cache") / "bench" / f"{name}.nettrace"
    path.parent.mkdir(exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            tools.say(f"recording {size // MB} MB from the shop, as {path}")
            record(path, size, profile)
    return path


def record(path: Path, size: int, profile: str) -> None:
    with tools.shop(*MANY_THREADS) as shop:
        growing = shop.folder / path.name
        command = [str(tools.peer("dotnet-trace")), "collect", "-p", str(shop.pid), "--profile", profile]
        with subprocess.Popen(
            [*command, "-o", str(growing)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=tools.environment(shop.folder),
        ) as collector:
            try:
                while collector.poll() is None and (not growing.exists() or growing.stat().st_size < size):
                    time.sleep(0.1)
            finally:
                collector.send_signal(signal.SIGTERM)  # an orderly stop, which writes the method names
        if collector.returncode != 0 or growing.stat().st_size < size:
            raise RuntimeError(f"dotnet-trace stopped early, with exit code {collector.returncode}")
        growing.rename(path)
