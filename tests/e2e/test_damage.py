"""Files as they reach us: packed, piped, cut, damaged, or not traces at all."""

import gzip
import io
import random
import re
import struct
import zipfile

import pytest

from support.apps import Apps
from support.compare import warnings_of
from support.peer import RUNTIME, SAMPLER, record_with_peer
from support.tools import Microsoft, Oracle

VIEWS = ("info", "cpu", "wall", "gc", "alloc", "events")


@pytest.fixture(scope="module")
def original(module_sandbox):
    """The bytes of a trace, and TraceEvent's count of its events."""
    providers = f"{SAMPLER},{RUNTIME}:0x1:5"
    record_with_peer(Apps(module_sandbox), Microsoft(module_sandbox), "allocations", providers, seconds=0.5, mb=50)
    return (module_sandbox.work / "peer.nettrace").read_bytes(), Oracle(module_sandbox).info("peer.nettrace")["events"]


class Unseekable(io.BytesIO):
    """Makes zipfile put each member's sizes behind it."""

    def seek(self, *_):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, sink=io.BytesIO, **options):
    out = sink()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            with archive.open(name, "w", **options) as member:
                member.write(data)
    return out.getvalue()


def block_ends(data):
    """The offsets behind each block, from the format's framing alone."""
    at = re.search(rb"Trace\x06", data).end() + 49
    ends = [at]
    while data[at] == 5:
        at += 15 + struct.unpack_from("<I", data, at + 11)[0] + 1
        at = (at + 4 + 3 & ~3) + struct.unpack_from("<I", data, at)[0] + 1
        ends.append(at)
    return ends


PACKINGS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "joined-gzips": lambda data: gzip.compress(data[:5000]) + gzip.compress(data[5000:]),
    "zip": lambda data: zipped({"a.nettrace": data}),
    "stored-zip": lambda data: zipped({"a.nettrace": data}, zipfile.ZIP_STORED, force_zip64=True),
    "streamed-zip": lambda data: zipped({"notes.txt": b"hello", "trace": data}, sink=Unseekable),
    "macos-zip": lambda data: zipped({"out/": b"", "__MACOSX/._a.nettrace": b"fork", "out/a.nettrace": data}),
    "zip-of-gzip": lambda data: zipped({"log.gz": gzip.compress(b"log"), "a.nettrace.gz": gzip.compress(data)}),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_any_packing_reads_from_a_file_and_a_pipe(original, clrlens, work, packing):
    data, events = original
    packed = PACKINGS[packing](data)
    (work / "no extension").write_bytes(packed)
    for report in clrlens.json("report", "no extension", "info"), clrlens.json("report", "-", "info", input=packed):
        assert (report["summary"]["events"], report["summary"]["complete"], report["warnings"]) == (events, True, [])


def test_a_second_trace_in_a_zip_is_mentioned(original, clrlens):
    report = clrlens.json("report", "-", "info", input=zipped({"a.nettrace": original[0], "b.nettrace": original[0]}))
    assert "b.nettrace" in warnings_of(report)["several-in-zip"]


def test_a_cut_file_is_read_to_its_last_whole_block(original, clrlens, work):
    data, _ = original
    ends = block_ends(data)
    offsets = {*random.Random(1).sample(range(ends[0], len(data)), 170), *ends[:10], *(end + 1 for end in ends[:10])}
    offsets |= {end - 1 for end in ends[1:10]} | {len(data) - 1}
    for number, offset in enumerate(sorted(offsets)):
        (work / "cut").write_bytes(data[:offset])
        report = clrlens.json("report", "cut", VIEWS[number % len(VIEWS)], "--top", 5)
        last_whole = max(end for end in ends if end <= offset)
        assert f"ends at byte {last_whole:,} of {offset:,}" in warnings_of(report)["truncated"]
    for offset in (8, 20, ends[0] - 1):
        assert "inside its header" in clrlens.run("report", "-", input=data[:offset], expect=3).stderr


@pytest.mark.long
@pytest.mark.timeout(900)
def test_every_view_of_a_cut_file_has_all_of_its_whole_blocks(original, clrlens, oracle, work):
    data, _ = original
    ends = block_ends(data)
    events = {}
    for offset in random.Random(2).sample(range(ends[0], len(data)), 200):
        last_whole = max(end for end in ends if end <= offset)
        if last_whole not in events:
            (work / "closed.nettrace").write_bytes(data[:last_whole] + b"\x01")  # the tag that ends a stream
            events[last_whole] = oracle.info("closed.nettrace")["events"]
        (work / "cut").write_bytes(data[:offset])
        reports = {view: clrlens.json("report", "cut", view, "--top", 5) for view in VIEWS}
        assert reports["info"]["summary"]["events"] == events[last_whole]
        for report in reports.values():
            assert f"ends at byte {last_whole:,} of {offset:,}" in warnings_of(report)["truncated"]


def test_a_repaired_file_opens_in_microsofts_readers(original, clrlens, microsoft, oracle, work):
    data, events = original
    ends = block_ends(data)
    (work / "cut.nettrace").write_bytes(data[: ends[len(ends) // 2] + 50])
    ours = clrlens.json("report", "cut.nettrace")
    assert not ours["summary"]["complete"]
    assert "comes at the end of this file" in warnings_of(ours)["unnamed-frames"]

    assert "cut short" in clrlens.run("trace", "convert", "cut.nettrace", "--format", "nettrace").stderr
    assert 0 < oracle.info("cut.repaired.nettrace")["events"] == ours["summary"]["events"] < events
    assert "Functions" in microsoft.run("dotnet-trace", "report", "cut.repaired.nettrace", "topN").stdout
    assert clrlens.run("trace", "convert", "-", "--format", "nettrace", "-o", "-", input=data).stdout_bytes == data


@pytest.mark.parametrize("packing", ["gzip", "zip", "stored-zip"])
def test_a_cut_archive_gives_what_it_holds(original, clrlens, packing):
    data, events = original
    packed = PACKINGS[packing](data)
    report = clrlens.json("report", "-", "info", input=packed[: len(packed) // 2])
    assert 0 < report["summary"]["events"] < events
    assert {"truncated", "damaged"} <= warnings_of(report).keys()


@pytest.mark.parametrize("filler", [b"\x00", b"\x01", b"\xff"])
def test_reading_goes_on_behind_damage(original, clrlens, filler):
    data, events = original
    start = next(end for end in block_ends(data)[4:] if data[end + 15 : end + 25] == b"EventBlock")
    report = clrlens.json("report", "-", input=data[:start] + filler * 100 + data[start + 100 :])
    assert f"at byte {start:,}" in warnings_of(report)["damaged"]
    assert not report["summary"]["complete"]
    assert events // 2 < report["summary"]["events"] < events
    assert report["sections"]["cpu"]["summary"]["unnamed_frames_percent"] < 5


def test_random_damage_never_crashes(original, clrlens, work):
    chance = random.Random(2)
    for number in range(120):
        data = bytearray(original[0])
        for _ in range(20):
            data[chance.randrange(200, min(len(data), 60_000))] = chance.randrange(256)
        (work / "damaged").write_bytes(data)
        result = clrlens.run(
            "report", "damaged", VIEWS[number % len(VIEWS)], "--top", 5, "--format", "json", expect=None
        )
        assert result.code in (0, 3)
        assert result.json["schema"] == 1


ETL = struct.pack("<I", 65536).ljust(72, b"\0") + b"\x02\x00\x02\xc0".ljust(500, b"\0")


@pytest.mark.parametrize(
    ("name", "data", "code", "words"),
    [
        ("trace", ETL, 4, ["ETL", "PerfView"]),
        ("a.zip", zipped({"symbols/a.pdb": b"x", "PerfViewData.etl": ETL}), 4, ["ETL"]),
        ("a.diagsession", zipped({"sc.user_aux.etl": ETL, "metadata.xml": b"<a/>"}), 4, [".diagsession", "Visual"]),
        ("a.dtp", b"\x01\x02\x03", 4, ["dotTrace"]),
        ("a.nettrace", "Nettrace".encode("utf-16"), 4, ["UTF-16", "PowerShell"]),
        ("a.nettrace", b"Nettrace" + struct.pack("<III", 0, 7, 0), 4, ["nettrace 7"]),
        ("a.nettrace", b"", 3, ["is empty"]),
        ("a.nettrace", b"\x00\x7f" * 50, 3, ["not a trace"]),
        ("a.zip", zipped({"a.bin": b"\x00\x7f"}), 3, ["zip without a trace"]),
        ("a.zip", zipped({"a.nettrace": b"Nettrace"}, zipfile.ZIP_BZIP2), 3, ["other than deflate"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_trace_is_refused_by_name(clrlens, work, name, data, code, words):
    (work / name).write_bytes(data)
    refusal = clrlens.run("report", name, expect=code).stderr
    assert all(word in refusal for word in [*words, "hint:"])


def test_a_missing_file_and_a_folder(clrlens):
    assert "no such file" in clrlens.run("report", "missing", expect=3).stderr
    assert "is a folder" in clrlens.run("report", ".", expect=3).stderr
