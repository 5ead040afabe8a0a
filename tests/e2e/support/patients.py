"""tests/apps/Patients: programs with one planted fault each, or none, and the doctor's visits to them."""

import contextlib
import threading
import time
from dataclasses import dataclass, field

from support import machine
from support.apps import App
from support.terminal import made_up_cgroup
from support.tools import Clrlens


@dataclass
class Patient:
    """`name` is the scenario. The first finding has to be `finding`, with `culprit` in its culprit."""

    name: str
    culprit: str = None
    finding: str = None
    env: dict = field(default_factory=dict)
    options: tuple = ()

    def __post_init__(self):
        self.finding = self.finding or self.name


def start(sandbox, name, runtime=machine.NEWEST, ready=True, **options):
    app = sandbox.start(machine.host(runtime), machine.built("tests/apps/Patients", runtime), name, kind=App, **options)
    if ready:
        assert app.read_line() == "ready", app
    return app


@contextlib.contextmanager
def throttled(sandbox):
    """A command prefix under which the cgroup's accounts say that four periods in five are throttled."""
    wrapper, write = made_up_cgroup(sandbox, {"cpu.max": "25000 100000", "cpu.stat": ""})
    over = threading.Event()

    def keep_accounts():
        began = time.monotonic()
        while not over.wait(0.1):
            periods = int(10 * (time.monotonic() - began))
            write(
                "cpu.stat", f"nr_periods {periods}\nnr_throttled {periods * 4 // 5}\nthrottled_usec {periods * 50000}"
            )

    keeper = threading.Thread(target=keep_accounts)
    keeper.start()
    try:
        yield wrapper
    finally:
        over.set()
        keeper.join()


def visit_all(sandbox, patients, runtime, sampler, duration):
    """Starts the patients side by side, visits them, and ends them. Returns each one's report, by its name."""
    clrlens = Clrlens(sandbox)
    with contextlib.ExitStack() as stack:
        apps = []
        for patient in patients:
            wrapper = stack.enter_context(throttled(sandbox)) if patient.name == "cpu-throttled" else ()
            app = start(sandbox, patient.name, runtime, ready=False, env=patient.env, wrapper=wrapper)
            stack.callback(app.popen.kill)
            apps.append((patient, app, wrapper))
        for _, app, _ in apps:
            assert app.read_line() == "ready", app
        options = ("--duration", duration, "--sampler", sampler, "--format", "json")
        doctors = [
            clrlens.start("doctor", app.pid, *options, *patient.options, wrapper=wrapper)
            for patient, app, wrapper in apps
        ]
        return {patient.name: doctor.wait().json for patient, doctor in zip(patients, doctors, strict=True)}


def alarms(report):
    return [finding for finding in report["tables"]["findings"] if finding["severity"] != "info"]


def results(report):
    return {check["id"]: check["result"] for check in report["tables"]["checks"]}
