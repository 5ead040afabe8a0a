"""The benchmark's input files: recorded from the shop, once, and then kept in the cache."""

import fcntl
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import tools

MB = 1_000_000
MANY_THREADS = ("--idle-threads", "400")
EVERY_PROFILE = "cpu-sampling,gc-verbose,contention,waits,exceptions,jit,startup,requests"


def samples() -> Path:
    """100 MB of the runtime's samples, recorded by Microsoft's tool."""
    return recording("samples", 100 * MB, record_samples)


def samples_tenfold() -> Path:
    return recording("samples-tenfold", 10 * samples().stat().st_size, record_samples)


def mixed() -> Path:
    """100 MB of what all the views need, from the shop's launch on."""
    return recording("mixed", 100 * MB, record_mixed)


def recording(name: str, size: int, record: Callable[[Path, int], None]) -> Path:
    """A recording of at least `size` bytes."""
    path = tools.script("setup", "cache") / "bench" / f"{name}.nettrace"
    path.parent.mkdir(exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            tools.say(f"recording {size // MB} MB from the shop, as {path}")
            record(path, size)
    return path


def record_samples(path: Path, size: int) -> None:
    with tools.shop(*MANY_THREADS) as shop:
        collect = [tools.peer("dotnet-trace"), "collect", "-p", shop.pid, "--profile", "dotnet-sampled-thread-time"]
        grow([*collect, "-o", shop.folder / path.name], shop.folder / path.name, size).rename(path)


def record_mixed(path: Path, size: int) -> None:
    shop = [tools.script("setup", "sdk"), tools.script("build-app", "examples/shop"), "--load", 32]
    with tools.scratch() as folder:
        collect = [tools.clrlens(), "trace", "collect", "--profile", EVERY_PROFILE]
        grow([*collect, "-o", folder / path.name, "--", *shop], folder / path.name, size).rename(path)


def grow(command: list[object], file: Path, size: int) -> Path:
    """Lets a recorder run until its file has `size` bytes."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=tools.environment(file.parent)
    ) as recorder:
        try:
            while recorder.poll() is None and (not file.exists() or file.stat().st_size < size):
                time.sleep(0.1)
        finally:
            recorder.send_signal(signal.SIGTERM)  # an orderly stop, which writes the method names
    if recorder.returncode != 0 or file.stat().st_size < size:
        raise RuntimeError(f"{Path(words[0]).name} stopped early, with exit code {recorder.returncode}")
    return file
