"""What `--profile requests` costs a service whose requests do nothing, and reading a million of them."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tools
from measure import measure
from table import Row, scaling

BATCH = 100
REQUESTS = b"GET /users/ann/orders/7 HTTP/1.1\r\nHost: localhost\r\n\r\n" * BATCH
STATED_US = {"10": 20, "8": 70}  # as src/capture/profiles.c tells the user


@dataclass(frozen=True)
class Service:
    pid: int
    port: int
    folder: Path

    def cpu_us(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return 1e6 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def serve(self, count: int) -> float:
        """Returns its CPU time for each request, in microseconds. Pipelining keeps its threads from spinning."""
        before = self.cpu_us()
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            for _ in range(count // BATCH):
                connection.sendall(REQUESTS)
                answers = b""
                while answers.count(b"\r\n0\r\n\r\n") < BATCH:
                    if not (more := connection.recv(1 << 16)):
                        raise RuntimeError("the service hung up")
                    answers += more
        return (self.cpu_us() - before) / count

    def record(self, count: int) -> tuple[float, Path]:
        file = self.folder / f"{count}.nettrace"
        command = [
            str(tools.clrlens()),
            "trace",
            "collect",
            "-p",
            str(self.pid),
            "--profile",
            "requests",
            "-o",
            str(file),
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
            if not any(line.startswith("Recording") for line in recorder.stderr or ()):
                raise RuntimeError("the recording did not start")
            cpu_us = self.serve(count)
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
        return cpu_us, file


@contextlib.contextmanager
def service(runtime: str) -> Iterator[Service]:
    command = [tools.script("setup", f"runtime-{runtime}"), tools.script("build-app", "tests/apps/Web", runtime)]
    with (
        tools.scratch() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=tools.environment(folder)) as process,
    ):
        try:
            if not process.stdout or not (line := process.stdout.readline()).startswith("listening"):
                raise RuntimeError("the service did not start")
            yield Service(process.pid, int(line.rpartition(":")[2]), folder)
        finally:
            process.kill()


def cost(runtime: str, web: Service) -> Row:
    tools.say(f"requests to .NET {runtime}, with and without a recording")
    web.record(150_000)  # until both paths are fully compiled
    plain, recorded = web.serve(100_000), web.record(100_000)[0]
    job, added, stated = (
        f"a request's CPU under `--profile requests`, .NET {runtime}",
        recorded - plain,
        STATED_US[runtime],
    )
    return Row(
        job, f"{recorded:.0f} us, from {plain:.0f}", "", f"{added:.0f} us more", f"{stated} us", added <= 1.5 * stated
    )


def reading(web: Service) -> Row:
    small, large = web.folder / "100000.nettrace", web.record(1_000_000)[1]
    costs = (
        measure(tools.clrlens(), "report", file, "requests", folder=web.folder, runs=3, prints=count)
        for file, count in ((small, "100,000"), (large, "1,000,000"))
    )
    job = f"`requests`, a million of them ({large.stat().st_size / 1e6:.0f} MB) against a tenth"
    return scaling(job, *costs, size_ratio=10, flat_memory=True)


def rows() -> Iterator[Row]:
    with service("8") as web:
        yield cost("8", web)
    with service("10") as web:
        yield cost("10", web)
        yield reading(web)
