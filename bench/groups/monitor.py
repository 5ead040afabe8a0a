"""The monitor as a sidecar: at rest, after much use, and while it streams a dump. It has TLS and a token throughout."""

import contextlib
import http.client
import re
import ssl
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tools
from table import Row

IDLE_S = 30
CAPTURES = ("/stacks", "/exceptions", "/livemetrics?durationSeconds=0", "/logs?durationSeconds=0", "/gcdump")
QUESTIONS = ("/processes", "/process", "/env", "/info", "/metrics", "/operations", "/collectionrules")


def resident_mib(pid: int | str, key: str = "VmRSS") -> float:
    with contextlib.suppress(OSError):
        if found := re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def cpu_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class Sidecar:
    """In listen mode, so that it sees no process but ours."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.stack = stack
        self.env = tools.environment(folder) | {"HOME": str(folder)}
        self.env["DotnetMonitorTestSettings__SharedConfigDirectoryOverride"] = str(folder / "none")
        self.port, log = folder / "port.sock", folder / "log"
        addresses = ("--urls", "https://127.0.0.1:0", "--metricUrls", "http://127.0.0.1:0")
        command = [tools.clrlens(), "monitor", "collect", "--temp-apikey", "--diagnostic-port", self.port, *addresses]
        output = stack.enter_context(log.open("w"))
        process = stack.enter_context(subprocess.Popen([str(word) for word in command], env=self.env, stdout=output))
        stack.callback(process.terminate)
        self.pid: int = process.pid
        while not (found := re.search(r"(?s)(Bearer \S+).*listening on: https://(\S+)", log.read_text())):
            if process.poll() is not None:
                raise RuntimeError("the monitor did not start")
            time.sleep(0.05)
        self.headers, self.address = {"Authorization": found[1]}, found[2]

    def start_app(self, *scenario: str) -> subprocess.Popen[bytes]:
        """Closing its input ends it."""
        command = [str(tools.script("setup", "sdk")), str(tools.script("build-app", "tests/apps/Fixture")), *scenario]
        env = self.env | {"DOTNET_DiagnosticPorts": str(self.port)}
        app = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not app.stdout or app.stdout.readline() != b"ready\n":
            raise RuntimeError("the app did not start")
        return app

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self.address, timeout=300, context=ssl._create_unverified_context())

    def get(self, connection: http.client.HTTPSConnection, path: str, pid: int) -> http.client.HTTPResponse:
        while True:
            connection.request("GET", f"{path}{'&' if '?' in path else '?'}pid={pid}", headers=self.headers)
            response = connection.getresponse()
            if response.status == 200:
                return response
            if (detail := response.read()) and response.status != 429:
                raise RuntimeError(f"{path}: {detail!r}")
            time.sleep(0.05)

    def workers(self) -> list[str]:
        return Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()


def use(sidecar: Sidecar, pids: list[int], requests: int) -> float:
    """Of each 100 requests 5 are captures, and one of those is abandoned; 2 processes come and go. Returns the size."""

    def ask(paths: tuple[str, ...], count: int) -> None:
        with contextlib.closing(sidecar.connect()) as connection:
            for i in range(count):
                sidecar.get(connection, paths[i % len(paths)], pids[i % len(pids)]).read()

    def abandon() -> None:
        for i in range(requests // 100):
            with contextlib.closing(sidecar.connect()) as connection:
                sidecar.get(connection, ("/trace", "/logs")[i % 2] + "?durationSeconds=-1", pids[0]).close()

    def restart() -> None:
        for _ in range(requests // 50):
            sidecar.start_app("idle").communicate()

    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(ask, QUESTIONS, requests * 95 // 100), pool.submit(ask, CAPTURES, requests * 4 // 100)]
        for job in [*asked, pool.submit(abandon), pool.submit(restart)]:
            job.result()
    while sidecar.workers():
        time.sleep(0.1)
    time.sleep(2)
    return resident_mib(sidecar.pid)


def stream_dump(sidecar: Sidecar) -> tuple[int, float]:
    """Returns its bytes, and the sum of the peaks of the monitor and its worker."""
    with sidecar.start_app("hoard", "heap=950") as app, contextlib.closing(sidecar.connect()) as connection:
        if app.stdin and app.stdout:
            app.stdin.write(b"go\n")
            app.stdin.flush()
            app.stdout.readline()
        response, size, worker_mib = sidecar.get(connection, "/dump", app.pid), 0, 0.0
        while piece := response.read(1 << 20):
            size += len(piece)
            worker_mib = max(worker_mib, sum(resident_mib(worker, "VmHWM") for worker in sidecar.workers()))
        return size, resident_mib(sidecar.pid, "VmHWM") + worker_mib


def rows() -> Iterator[Row]:
    with tools.scratch() as folder, contextlib.ExitStack() as stack:
        sidecar = Sidecar(folder, stack)
        pids = [stack.enter_context(sidecar.start_app("idle")).pid for _ in range(3)]
        before_s = cpu_s(sidecar.pid)
        time.sleep(IDLE_S)
        percent, mib = 100 * (cpu_s(sidecar.pid) - before_s) / IDLE_S, resident_mib(sidecar.pid)
        ours = f"{mib:.1f} MiB, {percent:.2f}% of a core"
        yield Row("the monitor at rest, 3 processes", ours, "", "", "15 MiB, 1%", mib <= 15 and percent < 1)

        warm_mib, used_mib = use(sidecar, pids, 500), use(sidecar, pids, 10_000)
        growth = f"{used_mib - warm_mib:+.2f} MiB since the first 500"
        holds = used_mib <= min(15, warm_mib + 0.5)
        yield Row("after 10,000 requests and 200 restarts", f"{used_mib:.1f} MiB", "", growth, "15 MiB, flat", holds)

        size, mib = stream_dump(sidecar)
        yield Row(
            f"streaming a dump of {size / 1e9:.2f} GB", f"{mib:.1f} MiB", "", "", "32 MiB", mib <= 32 and size >= 1e9
        )
