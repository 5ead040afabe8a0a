"""Each rule of the doctor, on a program with that fault, and all of them on programs with none."""

import json

import pytest

from support import machine
from support.patients import Patient, alarms, results, start, visit_all

# Those of one ward run side by side, and leave each other enough of two cores.
WARDS = [
    [
        Patient("cpu-hotspot", "Duplicates.CountDuplicates"),
        Patient("deadlock", "Bank.Transfer"),
        Patient("lock-contention", "Stock.Reserve"),
        Patient("threadpool-starvation", "Carriers.ShippingCost"),
        Patient("exception-storm", "Coupons.PercentOf"),
        Patient("induced-gc", "Housekeeper.FreeMemory"),
        Patient("idle"),
    ],
    [
        Patient("allocation-pressure", "LogLines.CountErrors"),
        Patient("debug-build", "Tariffs.dll"),
        Patient("native-memory-growth", "Scanner.CapturePage"),
        Patient("waiting", "Prices.FetchRateAsync"),
        Patient("consumer"),
    ],
    [
        Patient("async-overhead", "Checksums.SumReadingsAsync"),
        Patient("boxing", "Sensors.FillWindow"),
        Patient("loh-churn", "Thumbnails.Decode"),
        Patient("memory-limit", "GCHeapHardLimit", env={"DOTNET_GCHeapHardLimit": "4000000"}),
        Patient("cache"),
    ],
    [
        Patient("costly-pattern", "Patterns.IsPostcode"),
        Patient("jit-warmup", "Filters.BuildPredicate"),
        Patient("cpu-throttled", "cpu.max"),
        Patient("heap-growth-event", "Ticker.PriceChanged", "heap-growth", options=("--deep",)),
        Patient("heap-growth", "OpenSessions", options=("--deep",)),
    ],
    [
        Patient("slow-queries", "Reports.CountReturning"),
        Patient("repeated-queries", "Reports.LoadBasket"),
        Patient("costly-concatenation", "Patterns.RenderLabels", "costly-pattern"),
    ],
    [
        Patient("long-gc-pauses", "DOTNET_gcConcurrent=0", env={"DOTNET_gcConcurrent": "0"}),
        Patient("busy-pipeline"),
    ],
    [Patient("busy-web")],
]
LONG_WARD = [
    Patient("costly-reflection", "Patterns.CountFilled", "costly-pattern"),
    Patient("costly-file", "Patterns.Audit", "costly-pattern"),
    Patient("costly-logging", "Patterns.Route", "costly-pattern"),
]
SETTINGS = [
    pytest.param("10", "kernel", id="net10-kernel"),
    pytest.param("10", "runtime", id="net10-fallback", marks=pytest.mark.long),
    pytest.param("8", "kernel", id="net8-kernel", marks=pytest.mark.long),
    pytest.param("8", "runtime", id="net8-fallback", marks=pytest.mark.long),
]


def cases(wards, marks=()):
    return [pytest.param(ward, id="+".join(patient.name for patient in ward), marks=marks) for ward in wards]


def is_right(patient, report):
    findings = report["tables"]["findings"]
    if patient.culprit is None:
        return not alarms(report) and report["summary"]["verdict"] == "nothing wrong"
    ids = [finding["id"] for finding in findings]
    return (
        ids[:1] == [patient.finding]
        and findings[0]["severity"] != "info"
        and patient.culprit in (findings[0]["culprit"] or "")
        and all(findings[0][part] for part in ("title", "evidence", "advice", "command"))
        and all(finding["caused_by"] in (None, *ids[:rank]) for rank, finding in enumerate(findings))
        and results(report)[patient.finding] == "found"
    )


def judge(patient, report):
    """What is wrong with the report, or None."""
    check = [check for check in report["tables"]["checks"] if check["id"] == patient.finding]
    shown = f"{patient.name}: {json.dumps(report['tables']['findings'], indent=1)} {check}"
    return None if is_right(patient, report) else shown


@pytest.mark.parametrize(("version", "sampler"), SETTINGS)
@pytest.mark.parametrize("ward", cases(WARDS) + cases([LONG_WARD], pytest.mark.long))
def test_the_planted_fault_comes_first_and_the_healthy_are_left_alone(sandbox, ward, version, sampler):
    if sampler == "kernel":
        machine.needs_perf()
    reports = visit_all(sandbox, ward, version, sampler, "6s")
    mistakes = [mistake for patient in ward if (mistake := judge(patient, reports[patient.name]))]
    assert not mistakes, "\n".join(mistakes)


@pytest.mark.parametrize(("version", "sampler"), SETTINGS)
def test_lost_events_come_first(sandbox, clrlens, version, sampler):
    if sampler == "kernel":
        machine.needs_perf()
    app = start(sandbox, "recording-quality", version)
    flood = ("--profile", "cpu-sampling", "--providers", "Patients-Telemetry", "--buffersize", "1")
    clrlens.run("trace", "collect", "-p", app.pid, *flood, "--sampler", sampler, "--duration", "1500ms")
    report = clrlens.json("doctor", "trace.nettrace")
    assert not judge(Patient("recording-quality", "--buffersize"), report)
