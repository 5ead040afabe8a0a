"""Our reading of a file beside TraceEvent's."""

import collections
import re

import pytest

from support.peer import RUNTIME

# Bit sets that TraceEvent turns into an enumeration of its own.
REINTERPRETED = {"CompactMechanisms", "ExpandMechanisms"}
KINDS = {"NonConcurrentGC": "blocking", "BackgroundGC": "background", "ForegroundGC": "foreground"}


def warnings_of(report):
    return {warning["code"]: warning["message"] for warning in report["warnings"]}


def row_named(rows, name):
    (row,) = (row for row in rows if row["name"].endswith(name))
    return row


def _plain(value):
    """One spelling for what the two readers write differently: signs, truth values and fractions of a second."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(element) for element in value]
    if isinstance(value, str):
        return re.sub(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.0+)?Z$", r"\1", value)
    return int(value) if isinstance(value, bool) else value


def _same(ours, theirs):
    if isinstance(ours, int) and isinstance(theirs, int) and theirs < 0 <= ours:
        return ours - theirs in (1 << 16, 1 << 32, 1 << 64)  # TraceEvent reads most unsigned fields as signed
    return ours == theirs


def assert_same_events(clrlens, oracle, file):
    """The same events at the same times, and equal values in every field that both readers decode."""
    ours, theirs = clrlens.json("report", file, "events")["tables"]["events"], oracle.events(file)
    assert [event["time_ms"] for event in ours] == sorted(event["time_ms"] for event in ours)
    assert len(ours) == len(theirs)

    def by_source(events):
        groups = collections.defaultdict(list)
        for event in events:
            # TraceEvent gives each kind of GCDynamicEvent an id of its own making.
            number = 39 if event["provider"] == RUNTIME and event["id"] > 65000 else event["id"]
            groups[event["provider"], number, event["thread"] & 0xFFFFFFFF].append(event)
        return groups

    ours, theirs = by_source(ours), by_source(theirs)
    assert {key: len(group) for key, group in ours.items()} == {key: len(group) for key, group in theirs.items()}
    compared = offered = 0
    for key, group in theirs.items():
        for our, their in zip(ours[key], group, strict=True):
            assert abs(our["time_ms"] - their["time_ms"]) < 0.001
            fields = {name.lower(): _plain(value) for name, value in our["fields"].items()}
            if "methodflags" in fields:
                fields["methodflags"] &= 0x7F  # TraceEvent shows the tier apart
            for name, value in their["fields"].items():
                offered += 1
                if name.lower() in fields and value is not None and name not in REINTERPRETED:
                    compared += 1
                    assert _same(fields[name.lower()], _plain(value)), f"{name}: {our} {their}"
    assert compared > 0.8 * offered


def _restart_after(oracle, file, suspended_ms):
    """When the thread that began a suspension ended it. The sampler's own restart can come just before."""
    begin = min(oracle.events(file, f"{RUNTIME}/9"), key=lambda event: abs(event["time_ms"] - suspended_ms))
    restarts = oracle.events(file, f"{RUNTIME}/3")
    return min(end["time_ms"] for end in restarts if end["thread"] == begin["thread"] and end["time_ms"] > suspended_ms)


def assert_same_collections(clrlens, oracle, file):
    ours, theirs = clrlens.json("report", file, "gc")["tables"]["collections"], oracle.gc(file)["collections"]
    assert len(ours) == len(theirs) > 0
    for our, their in zip(ours, theirs, strict=True):
        assert our["kind"] == KINDS[their["type"]]
        for key in (
            "number",
            "generation",
            "reason",
            "before_bytes",
            "after_bytes",
            "promoted_bytes",
            "pinned_objects",
        ):
            assert their[key] in (our[key], None), f"{key}: {our} {their}"
        if our["kind"] == "background" and our["pause_ms"] > their["duration_ms"]:
            # If it ran wholly within its first suspension, TraceEvent counts only the start of that.
            restart = _restart_after(oracle, file, their["pause_start_ms"])
            if restart > their["start_ms"] + their["duration_ms"]:
                their["pause_ms"] = restart - their["pause_start_ms"]
        for key in ("start_ms", "pause_start_ms", "pause_ms", "suspend_ms", "duration_ms"):
            assert our[key] == pytest.approx(their[key], abs=0.001), f"{key}: {our} {their}"
        sizes = [our[f"{part}_bytes"] for part in ("gen0", "gen1", "gen2", "loh", "poh")]
        assert sizes == their["generation_after_bytes"]
