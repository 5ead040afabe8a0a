"""The memory of an agent that has recorded and uploaded over TLS, and is now idle."""

import contextlib
import os
import re
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import tools
from table import Row

IDLE_S = 30
SYSTEM_AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")


@contextlib.contextmanager
def running(*command: object, folder: Path) -> Iterator[int]:
    words = [str(word) for word in command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, env=tools.environment(folder), stdout=quiet, stderr=quiet) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def cpu_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def idle_agent(job: str, *, pinned: bool) -> Row:
    ours = tools.clrlens()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    url = f"https://localhost:{address[1]}"
    with (
        tools.scratch() as folder,
        running(ours, "hub", "serve", "--data", folder / "hub", "--listen", url, folder=folder),
    ):

        def ask(*words: str) -> str:
            return subprocess.run(
                [ours, *words, "--data", folder / "hub"], capture_output=True, text=True, check=True
            ).stdout

        time.sleep(2)
        (folder / "token").write_text(ask("agent", "new", "a"))
        (folder / "authorities").write_text(SYSTEM_AUTHORITIES.read_text() + ssl.get_server_certificate(address))
        trust = [] if pinned else ["--ca", folder / "authorities"]
        agent = [
            ours,
            "agent",
            "run",
            "--hub",
            url,
            "--token-file",
            folder / "token",
            "--state",
            folder / "state",
            *trust,
        ]
        # In a pid namespace, the shop is all that the agent sees.
        alone = [
            "unshare",
            *(["--map-root-user"] if os.geteuid() else []),
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]
        shop = [tools.script("setup", "sdk"), tools.script("build-app", "examples/shop")]
        with running(
            *alone, "sh", "-c", '"$1" "$2" & shift 2; exec "$@"', "sh", *shop, *agent, folder=folder
        ) as wrapper:
            time.sleep(3)
            ask("schedule", "new", "shop", "Shop", "dotnet", "30", "5")
            ask("agent", "profile", "a", "Shop", "--duration", "20s")
            pid = int(Path(f"/proc/{wrapper}/task/{wrapper}/children").read_text())
            before_s = cpu_s(pid)
            time.sleep(IDLE_S)
            percent = 100 * (cpu_s(pid) - before_s) / IDLE_S
            kib = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
    idle, peak = int(kib["VmRSS"]) / 1024, int(kib["VmHWM"]) / 1024
    return Row(job, f"{idle:.1f} MiB, {percent:.2f}% of a CPU", "", f"{peak:.1f} MiB at its peak", "10 MiB", idle <= 10)


def rows() -> Iterator[Row]:
    yield idle_agent("an idle agent, with a pinned hub", pinned=True)
    yield idle_agent("an idle agent, with the system's authorities", pinned=False)
