"""The limits of the views, at each and beyond it, under caps on memory and time. Totals stay right."""

import struct

import pytest

from support.caps import KIB, Capped
from support.heap import codes
from support.nettrace4 import THREAD, nettrace, text
from support.peer import RUNTIME, SAMPLER

HOSTING, DIAGNOSTIC_SOURCE = "Microsoft.AspNetCore.Hosting", "Microsoft-Diagnostics-DiagnosticSource"
REQUEST_START, REQUEST_STOP = (HOSTING, 3, 0, "RequestStart"), (HOSTING, 4, 0, "RequestStop")
SAMPLE = ((SAMPLER, 0, 0), struct.pack("<I", 2))


@pytest.fixture
def report(sandbox):
    def run(events, *words, memory_mb=64):
        return Capped(sandbox, memory_mb).json("report", "-", *words, input=nettrace(events))

    return run


def activity(number):
    return struct.pack("<4I", number + 1, 0, 0, 0xFF000000)


def word(number):
    """Without digits, which would pass for an id."""
    return str(number).translate(str.maketrans("0123456789", "ghijklmnop"))


def lock(number):
    start = (RUNTIME, 81, 2), struct.pack("<BHIIQ", 0, 0, 0x1000 + 8 * number, 0, 5)
    return [start, ((RUNTIME, 91, 1), struct.pack("<BHd", 0, 0, 1e6))]


def exception(message):
    return [((RUNTIME, 80, 1), text("Fault", str(message)) + bytes(12))]


def request(number, path=None):
    place = THREAD, activity(number)
    return [(REQUEST_START, text("GET", path or f"/{word(number)}"), *place), (REQUEST_STOP, b"", *place)]


def call(number):
    fields = struct.pack("<I", 2) + b"".join(struct.pack("<I", 18) + text(name) for name in ("scheme", "host"))
    start = ("System.Net.Http", 1, 0, "RequestStart", fields), text("http", word(number))
    return [(*event, THREAD, activity(number)) for event in (start, (("System.Net.Http", 2, 0, "RequestStop"), b""))]


def span(number, source="App", name=None, tags=""):
    payload = text(source, name or word(number)) + struct.pack("<H", 1) + text("*Enumerate", tags)
    kinds = (DIAGNOSTIC_SOURCE, 11, 0, "ActivityStart"), (DIAGNOSTIC_SOURCE, 12, 0, "ActivityStop")
    return [(kind, payload, THREAD, activity(number)) for kind in kinds]


def command(number):
    return span(number, "Npgsql", "query", f"[db.statement, select * from {word(number)}]")


GROUPED = {
    "locks": (10_000, lock, "contention", "locks", "lock", "[other locks]"),
    "messages": (2000, exception, "exceptions", "messages", "message", "[other messages]"),
    "routes": (5000, request, "requests", "routes", "name", "[other]"),
    "calls": (5000, call, "requests", "routes", "name", "[other]"),
    "activities": (5000, span, "requests", "routes", "name", "[other]"),
    "statements": (5000, command, "database", "statements", "statement", "[other]"),
}


@pytest.mark.parametrize("what", GROUPED)
def test_further_names_are_grouped(report, what):
    limit, make, view, table, column, other = GROUPED[what]
    count = 2 * limit
    events = [event for number in [*range(count), 0] for event in make(number)]  # the first keeps its own row
    counts = {row[column]: row["count"] for row in report(events, view)["tables"][table] if row["count"]}
    assert counts.pop(other) == count - limit
    assert sorted(counts.values()) == [1] * (limit - 1) + [2]


def test_a_message_has_500_characters(report):
    events = exception("a" * 499 + "b") + exception("a" * 499 + "bc") + exception("a" * 30_000)
    rows = report(events, "exceptions")["tables"]["messages"]
    assert {row["message"]: row["count"] for row in rows} == {"a" * 499 + "b": 2, "a" * 500: 1}


def test_a_name_has_8_kib(report):
    paths = ["/x" * 4093, "/y" * 20_000, "/z" + "/é" * 20_000]
    events = [event for number, path in enumerate(paths) for event in request(number, path)]
    names = sorted(row["name"] for row in report(events, "requests")["tables"]["routes"] if row["count"])
    assert [len(names), names[0]] == [3, f"GET {paths[0]}"]
    assert all(8 * KIB - 4 <= len(name.encode()) <= 8 * KIB for name in names)


def test_200_windows(sandbox):
    capped, words = Capped(sandbox), ("report", "-", "exceptions", "--interval", "1ms")
    windows = capped.json(*words, input=nettrace(exception("a") * 199))["tables"]["over_time"]
    assert (len(windows), sum(row["total"] for row in windows)) == (200, 199)
    for events, step_ms in ((200, 1), (2, 10**9)):
        data = nettrace(exception("a") * events, step_ms=step_ms)
        assert "more than 200 windows" in capped.run(*words, input=data, expect=3).stderr


@pytest.mark.parametrize("count", [100_001, *(pytest.param(n, marks=pytest.mark.long) for n in (100_000, 500_000))])
def test_100000_run_at_once(report, count):
    starts, stops = zip(*(request(number, "/a") for number in range(count)), strict=True)
    result = report(starts + stops, "requests", memory_mb=128)
    assert (result["summary"]["requests"], result["summary"]["unfinished"]) == (100_000, count - 100_000)
    assert ("too-many-running" in codes(result)) == (count > 100_000)
    assert len(result["tables"]["slowest"]) == 100


@pytest.mark.long
def test_slowest_gives_100000(report):
    events = [event for number in range(150_000) for event in request(number, "/a")]
    result = report(events, "requests", "--top", 200_000, memory_mb=256)
    assert (result["summary"]["requests"], len(result["tables"]["slowest"])) == (150_000, 100_000)


COMPILATION = [
    ((RUNTIME, 145, 1), struct.pack("<QQII", 1, 1, 1, 1) + text("", "M", "") + bytes(2)),
    ((RUNTIME, 143, 1), struct.pack("<QQQIII", 1, 1, 0x1000, 0x100, 1, 8) + text("", "M", "") + bytes(2)),
]
LOAD = [((RUNTIME, number, 0), bytes(2) + text("Lib", *[""] * 4) + bytes(8)) for number in (290, 291)]
TWO_SAMPLES = [SAMPLE, ((SAMPLER, 0, 0), struct.pack("<I", 1))]


MODULES = [
    ((RUNTIME, 152, 1), struct.pack("<QQII", 1, 1, 0, 0) + text(path, "") + bytes(2))
    for path in ("/System.Private.CoreLib.dll", "/Shop.dll")
]


@pytest.mark.long
@pytest.mark.parametrize(
    ("pair", "count"),
    [(COMPILATION, 199_999), (LOAD, 200_000), (TWO_SAMPLES, 100_000)],
    ids=["jit", "loads", "samples"],
)
def test_startup_keeps_200000(report, pair, count):
    events = MODULES + COMPILATION + pair * count
    assert "startup-too-long" not in codes(report(events, "startup", memory_mb=128))
    assert "startup-too-long" in codes(report(events + pair, "startup", memory_mb=128))


@pytest.mark.long
def test_threads_switches_are_forgotten(sandbox):
    """A million in one second would not fit under the cap."""
    start, stop = request(0, "/a")
    switch = ("System.Threading.Tasks.TplEventSource", 25, 0, "SetActivityId"), activity(0)
    events = [start, *[*[switch] * 999, SAMPLE] * 1000, stop]
    data = nettrace(events, step_ms=0.001)
    wall = Capped(sandbox).json("report", "-", "wall", "--activity", "/a", input=data)
    assert 50 <= wall["summary"]["samples"] < 1000  # one run of samples, of which only the last switches are known
