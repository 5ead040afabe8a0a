"""The programs that the benchmark runs, installed or built on first use."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


@functools.cache
def script(name: str, *args: str) -> Path:
    """Runs one of scripts/, and returns the path that it prints."""
    output = subprocess.run([ROOT / "scripts" / name, *args], stdout=subprocess.PIPE, text=True, check=True).stdout
    return Path(output.strip())


def clrlens() -> Path:
    """The static build, unless CLRLENS names another."""
    chosen = os.environ.get("CLRLENS")
    return Path(chosen).resolve() if chosen else script("build", "static")


def peer(name: str) -> Path:
    """One of Microsoft's released tools, such as `dotnet-trace`."""
    return script("setup", name)


def environment(tmpdir: Path) -> dict[str, str]:
    """For both sides and their target. A private TMPDIR keeps the diagnostics sockets of others out of sight."""
    return os.environ | {"TMPDIR": str(tmpdir), "DOTNET_ROOT": str(script("setup", "sdk").parent)}


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder beside the cache, since /tmp may be held in memory and some outputs take gigabytes."""
    with tempfile.TemporaryDirectory(dir=script("setup", "cache"), prefix="run-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Target:
    pid: int
    folder: Path  # its TMPDIR


@contextlib.contextmanager
def shop(*options: str) -> Iterator[Target]:
    """The shop, warmed up and under its own load."""
    command = [script("setup", "sdk"), script("build-app", "examples/shop"), *options]
    with (
        scratch() as folder,
        subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, env=environment(folder)) as process,
    ):
        try:
            if not process.stdout or not process.stdout.readline().startswith(b"listening"):
                raise RuntimeError("the shop did not start")
            time.sleep(3)
            yield Target(process.pid, folder)
        finally:
            process.kill()
