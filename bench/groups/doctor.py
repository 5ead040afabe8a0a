"""What a default visit of the doctor costs a healthy, busy web service."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tools
from table import Row

BATCH = 250  # enough that the service, and not this client, sets the pace
REQUESTS = b"GET /products/3 HTTP/1.1\r\nHost: localhost\r\n\r\n" * BATCH
ANSWERS_END = b"\r\n0\r\n\r\n"
WARM_UP_BATCHES = 1000  # by count, since the JIT needs longer on a crowded machine
MOST_LOST = 0.05


@dataclass(frozen=True)
class Service:
    pid: int
    connection: socket.socket

    def cpu_s(self) -> float:
        return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid(3) makes it

    def take_answers(self) -> None:
        missing, tail = BATCH, b""
        while missing:
            if not (more := self.connection.recv(1 << 20)):
                raise RuntimeError("the service hung up")
            text = tail + more
            missing -= text.count(ANSWERS_END)
            tail = text[1 - len(ANSWERS_END) :]


@contextlib.contextmanager
def service(folder: Path) -> Iterator[Service]:
    command = [str(tools.script("setup", "sdk")), str(tools.script("build-app", "tests/apps/Patients")), "web"]
    # Spinning while idle would hide a part of the cost.
    environment = tools.environment(folder) | {"DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0"}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    ) as app:
        try:
            if not app.stderr or not (line := app.stderr.readline()).startswith("listening"):
                raise RuntimeError("the service did not start")
            with socket.create_connection(("127.0.0.1", int(line.rpartition(":")[2]))) as connection:
                yield Service(app.pid, connection)
        finally:
            app.kill()


def serve_a_batch(*services: Service) -> None:
    for each in services:
        each.connection.sendall(REQUESTS)
    for each in services:
        each.take_answers()


def visit(patient: Service, twin: Service, folder: Path, sampler: str) -> tuple[float, float, float]:
    """Both answer the same requests. Returns the CPU seconds of the patient, its twin and the doctor."""
    command = [str(tools.clrlens()), "doctor", str(patient.pid), "--sampler", sampler, "--format", "json"]
    before, ours = (patient.cpu_s(), twin.cpu_s()), os.times()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=tools.environment(folder)
    ) as doctor:
        while doctor.poll() is None:
            serve_a_batch(patient, twin)
        report = json.loads(doctor.communicate()[0])
    if report["summary"]["verdict"] != "nothing wrong":
        raise RuntimeError(f"the service is not found healthy: {report['tables']['findings']}")
    doctors_s = sum(os.times()[2:4]) - sum(ours[2:4])
    return patient.cpu_s() - before[0], twin.cpu_s() - before[1], doctors_s


def first_visits(sampler: str) -> list[tuple[float, float, float]]:
    """A later visit costs less, since the JIT has by then optimised the runtime's code for counters."""
    with tools.scratch() as folder, service(folder) as first, service(folder) as second:
        for _ in range(WARM_UP_BATCHES):
            serve_a_batch(first, second)
        return [visit(first, second, folder, sampler), visit(second, first, folder, sampler)]


def rows() -> Iterator[Row]:
    for sampler, name in (("kernel", "the kernel's samples"), ("runtime", "the fallback")):
        tools.say(f"two web services warm up, and are visited with {name}")
        costs = first_visits(sampler)
        lost = 1 - 1 / statistics.geometric_mean(patients / twins for patients, twins, _ in costs)
        patients_s, twins_s, own_s = (statistics.mean(column) for column in zip(*costs, strict=True))
        ours = f"{patients_s:.2f} s CPU against {twins_s:.2f} s; {own_s:.2f} s in the doctor"
        job = f"throughput that a busy web service loses to a default visit, with {name}"
        yield Row(job, ours, "", f"{lost:.1%}", "5%", lost < MOST_LOST)
