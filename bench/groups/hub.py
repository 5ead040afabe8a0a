"""One hub over TLS, with 100,000 profiles: its lists, 1,000 simulated agents, and a 1 GB upload."""

import asyncio
import contextlib
import gzip
import hashlib
import json
import os
import random
import re
import sqlite3
import ssl
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import inputs
import tools
from table import Row, duration

AGENTS, PROFILES, SERVICES = 1000, 100_000, 20
SECONDS = 90
UPLOAD_PERIOD = 30 * 60
MEMORY_MIB = 64


class Hub:
    """Like an agent, it makes a new connection for each call."""

    def __init__(self, data: Path, process: "subprocess.Popen[str]") -> None:
        self.data, self.pid = data, process.pid
        lines = iter(process.stderr or ())
        self.port = int(next(line for line in lines if "listening on" in line).rpartition(":")[2])
        make = [str(tools.clrlens()), "hub", "token", "new", "--role", "admin", "--data", str(data)]
        self.admin = subprocess.check_output(make, text=True, stderr=subprocess.DEVNULL).strip()
        self.trust = ssl.create_default_context(cafile=data / "certificate.pem")
        self.retries = 0

    async def call(self, method: str, path: str, body: object = b"", token: str = "") -> Any:
        """Tries again if the hub has no room, as an agent does."""
        for rest in (0.5, 1, 2, 4):
            with contextlib.suppress(ConnectionError):
                return await self.call_once(method, path, body, token)
            self.retries += 1
            await asyncio.sleep(rest)
        raise RuntimeError(f"the hub does not answer {method} {path}")

    async def call_once(self, method: str, path: str, body: object, token: str) -> Any:
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port, ssl=self.trust)
        headers = f"Host: localhost\r\nConnection: close\r\nAuthorization: Bearer {token or self.admin}"
        writer.write(
            f"{method} /api/v1/{path} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(payload)}\r\n\r\n".encode()
            + payload
        )
        head, _, answer = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        if not head or head.startswith(b"HTTP/1.1 503"):
            raise ConnectionError
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path} gave {head[:30]!r} {answer!r}")
        return json.loads(answer)

    async def upload(self, content: bytes, token: str, labels: dict[str, str]) -> None:
        announcement = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "labels": labels}
        state = await self.call("POST", "uploads", announcement | {"schedule": labels["service"]}, token)
        while state["state"] != "stored":
            path, offset = f"uploads/{state['id']}", state["offset"]
            if part := content[offset : offset + state["part_bytes"]]:
                state = await self.call("PUT", f"{path}?offset={offset}", part, token)
            else:
                state = await self.call("POST", f"{path}/finish", token=token)

    def peak_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024

    def cpu_seconds(self) -> tuple[float, float]:
        """Its own, and that of its workers."""
        ticks = [int(field) for field in Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:15]]
        return sum(ticks[:2]) / os.sysconf("SC_CLK_TCK"), sum(ticks[2:]) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def serving() -> Iterator[Hub]:
    with tools.scratch() as data:
        serve = [
            tools.clrlens(),
            "hub",
            "serve",
            "--data",
            data,
            "--listen",
            "https://127.0.0.1:0",
            "--keep-size",
            "1000GB",
        ]
        with subprocess.Popen([str(word) for word in serve], stderr=subprocess.PIPE, text=True) as process:
            try:
                yield Hub(data, process)
            finally:
                process.terminate()


def record_as_an_agent(path: Path, _size: int) -> None:
    with tools.shop() as shop:
        time.sleep(30)
        collect = [tools.clrlens(), "trace", "collect", "-p", shop.pid, "--frequency", 99, "--duration", 60, "-o", path]
        subprocess.run(
            [str(word) for word in collect], check=True, capture_output=True, env=tools.environment(shop.folder)
        )


def labels_of(agent: int) -> dict[str, str]:
    return {"service": f"service-{agent % SERVICES}", "version": "2", "pod": f"pod-{agent}", "namespace": "prod"}


def multiply_profile(hub: Hub) -> None:
    """Copies of the first one's rows, as the fleet would have sent them. Half are of one service."""
    with contextlib.closing(sqlite3.connect(hub.data / "index.sqlite", timeout=60)) as index, index:
        service = f"'service-' || iif(n % 2, 0, n / 2 % {SERVICES})"
        changes = {
            "id": "NULL",
            "sha256": "lower(hex(randomblob(32)))",
            "time": f"time - ({PROFILES} - n) * {1000 * UPLOAD_PERIOD // AGENTS}",
            "agent": f"'agent-' || (n % {AGENTS})",
            "service": service,
            "schedule": service,
            "version": "'1.' || (n / 10000)",
            "marked": "n % 101 = 0",
        }
        columns = ", ".join(changes.get(name, name) for _, name, *_ in index.execute("PRAGMA table_info(profiles)"))
        numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {PROFILES})"
        index.execute(f"{numbers} INSERT INTO profiles SELECT {columns} FROM numbers, (SELECT * FROM profiles LIMIT 1)")
        index.execute(
            "INSERT INTO details SELECT id, shares, regressions, d.findings, warnings "
            "FROM profiles, (SELECT * FROM details LIMIT 1) d WHERE id > 1"
        )


async def fleet(hub: Hub, trace: bytes) -> Row:
    tokens = [(await hub.call("POST", "agents", {"name": f"agent-{number}"}))["token"] for number in range(AGENTS)]
    for number in range(SERVICES):
        name = f"service-{number}"
        await hub.call("POST", "schedules", {"name": name, "target": f"service={name}", "every_seconds": UPLOAD_PERIOD})
    packed = gzip.compress(trace, mtime=0)
    await asyncio.sleep(6)  # until the hub has counted them
    turns = asyncio.Semaphore(64)  # or this process, when it falls behind, would leave handshakes half done
    waits: list[float] = []
    start, cpu_before = time.monotonic(), hub.cpu_seconds()

    async def check_in(number: int) -> None:
        news = {"processes": [{"pid": 1, "app": "Shop", "labels": labels_of(number)}]}
        await asyncio.sleep(25 * number / AGENTS)
        while (asked := time.monotonic()) < start + SECONDS:
            async with turns:
                pause = (await hub.call("POST", "checkin", news, tokens[number]))["poll_seconds"]
            waits.append(time.monotonic() - asked)
            await asyncio.sleep(min(pause * random.uniform(0.9, 1.1), start + SECONDS - time.monotonic()))

    async def upload(number: int) -> None:
        await asyncio.sleep(number * UPLOAD_PERIOD / AGENTS)
        # Another time in the gzip header makes it another file.
        await hub.upload(
            packed[:4] + (number + 1).to_bytes(4, "little") + packed[8:], tokens[number], labels_of(number)
        )

    uploads = SECONDS * AGENTS // UPLOAD_PERIOD
    await asyncio.gather(*map(check_in, range(AGENTS)), *map(upload, range(uploads)))
    elapsed = time.monotonic() - start
    own, workers = ((after - before) / elapsed for before, after in zip(cpu_before, hub.cpu_seconds(), strict=True))
    return Row(
        f"a hub with {AGENTS:,} agents, {SECONDS} s",
        f"{own:.2f} cores and {workers:.2f} in workers, {hub.peak_mib():.0f} MiB",
        "",
        f"{uploads} profiles of {len(packed) / 1e6:.1f} MB; {hub.retries} retries; "
        f"99% of {len(waits):,} check-ins within " + duration(statistics.quantiles(waits, n=100)[98]),
        f"keeps up, {MEMORY_MIB} MiB",
        elapsed < SECONDS + 10 and hub.peak_mib() <= MEMORY_MIB,
    )


async def lists(hub: Hub) -> Iterator[Row]:
    async def seconds(path: str) -> float:
        times = []
        for _ in range(7):
            began = time.monotonic()
            await hub.call("GET", path)
            times.append(time.monotonic() - began)
        tools.say(f"{path}: {duration(statistics.median(times))}")
        return statistics.median(times)

    oldest = (await hub.call("GET", "profiles?version=1.0"))["next"]
    filters = [
        "",
        f"after={oldest}",
        "service=service-0",
        "service=service-7&version=1.0",
        "service=service-0&version=none",
    ]
    filters += ["schedule=service-0&agent=agent-2", "marked=true", "marked=true&service=service-0", "limit=1000"]
    groups = {
        f"the slowest page of {PROFILES:,} profiles": [f"profiles?{query}" for query in filters],
        "the slowest of services, agents, schedules and a series": [
            "services",
            "agents",
            "schedules",
            "series?service=service-0",
        ],
    }
    slowest = {job: max([await seconds(path) for path in paths]) for job, paths in groups.items()}
    return (Row(job, duration(worst), "", "", "100 ms", worst < 0.1) for job, worst in slowest.items())


def record_flood(folder: Path) -> Path:
    file = folder / "flood.nettrace"
    app = [
        tools.script("setup", "sdk"),
        tools.script("build-app", "tests/apps/Fixture"),
        "flood",
        "count=10000",
        "padding=500",
    ]
    words = [str(word) for word in app]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=tools.environment(folder)
    ) as flood:
        assert flood.stdin and flood.stdout
        flood.stdout.readline()
        collect = [tools.clrlens(), "trace", "collect", "-p", flood.pid, "--providers", "Fixture-Flood", "-o", file]
        words = [str(word) for word in collect]
        with subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=tools.environment(folder)
        ) as recorder:
            while recorder.poll() is None and (not file.exists() or file.stat().st_size < 1000 * inputs.MB):
                flood.stdin.write(b"go\n")
                flood.stdout.readline()
                time.sleep(0.05)
            recorder.terminate()
        flood.kill()
    return file


def large_upload(hub: Hub, file: Path) -> Row:
    began = time.monotonic()
    upload = [str(tools.clrlens()), "hub", "upload", str(file), "--hub", f"https://127.0.0.1:{hub.port}"]
    subprocess.run(upload, check=True, capture_output=True, env=os.environ | {"CLRLENS_TOKEN": hub.admin})
    ours = f"{duration(time.monotonic() - began)}, {hub.peak_mib():.0f} MiB"
    job = f"an upload of {file.stat().st_size / 1e9:.1f} GB, examined and stored"
    return Row(job, ours, "", "", f"{MEMORY_MIB} MiB", hub.peak_mib() <= MEMORY_MIB)


def rows() -> Iterator[Row]:
    trace = inputs.recording("minute", 0, record_as_an_agent).read_bytes()
    with serving() as hub, tools.scratch() as folder:
        asyncio.run(hub.upload(trace, hub.admin, labels_of(0)))
        multiply_profile(hub)
        yield asyncio.run(fleet(hub, trace))
        yield from asyncio.run(lists(hub))
        yield large_upload(hub, record_flood(folder))
