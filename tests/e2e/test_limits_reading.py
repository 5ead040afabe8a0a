"""The limits of reading files, at each and beyond it, under caps on memory and time."""

import gzip
import io
import json
import signal
import struct
import zipfile

import pytest

from support import nettrace6
from support.caps import KIB, MIB, Capped
from support.compare import warnings_of
from support.heap import codes
from support.nettrace4 import BLOCK_HEADER, begin, file_of, nettrace, preamble, row, text
from support.peer import RUNTIME, SAMPLER

TICK = ("App", 1, 0, "Tick")
SAMPLE = ((SAMPLER, 0, 0), struct.pack("<I", 2))
ONE_EVENT = (b"EventBlock", BLOCK_HEADER + row(1, 1, b""))


@pytest.fixture
def capped(sandbox):
    return Capped(sandbox)


@pytest.mark.parametrize(("version", "code"), [(4, 0), (5, 0), (9, 4)])
def test_versions(capped, version, code):
    data = nettrace([(TICK, b"")]).replace(begin(b"Trace", 4), begin(b"Trace", version))
    result = capped.run("report", "-", "info", input=data, expect=code)
    assert not code or f"nettrace {version}" in result.stderr


@pytest.mark.parametrize(
    ("size", "events", "warnings"), [(64 * MIB, 3, []), (64 * MIB + 1, 2, ["damaged", "missing-stacks"])]
)
def test_a_block_holds_64_mib(sandbox, work, size, events, warnings):
    large = BLOCK_HEADER + row(1, 1, bytes(size - len(BLOCK_HEADER) - 10))
    assert len(large) == size
    (work / "a").write_bytes(file_of(*preamble([TICK]), ONE_EVENT, (b"EventBlock", large), ONE_EVENT))
    info = Capped(sandbox, memory_mb=32 if warnings else 200).json("report", "a", "info")
    assert (info["summary"]["events"], codes(info)) == (events, warnings)


@pytest.mark.parametrize("claim", [64 * MIB, 2**32 - 1])
def test_the_size_that_a_block_claims_costs_no_memory(sandbox, claim):
    data = file_of(*preamble([TICK]), ONE_EVENT)[:-1] + begin(b"EventBlock", 2) + struct.pack("<I", claim) + bytes(99)
    info = Capped(sandbox, memory_mb=16).json("report", "-", "info", input=data)
    assert (info["summary"]["events"], info["summary"]["complete"]) == (1, False)


def test_the_code_of_32766_processes_is_named(capped):
    trace = nettrace6.CollectLinux()
    for pid in range(1, 32_768):
        if pid in (1, 32_766, 32_767):
            trace.mapping(pid, "/lib/app.so", 0x1000, 0x1000, [(0x1000, 0x100, f"of_{pid}")], time_ns=pid)
            trace.sample(pid, pid, pid, [0x1010])
        else:
            trace.exit(pid, pid)
    cpu = capped.json("report", "-", "cpu", input=bytes(trace))
    assert {row["name"]: row["samples"] for row in cpu["tables"]["methods"]} == {
        "of_1": 1,
        "of_32766": 1,
        "[unnamed]": 1,
    }
    assert "32,766" in next(each["message"] for each in cpu["warnings"] if each["code"] == "unnamed-frames")


def nested_in_4(depth):
    opening, field = struct.pack("<II", 1, 1), struct.pack("<II", 1, 9) + text("n")  # a struct; an Int32
    return nettrace([((*TICK, opening * depth + field + text("s") * depth), struct.pack("<i", 5))])


def nested_in_6(depth):
    described = nettrace6.fields(n=b"\x09")
    for _ in range(depth):
        described = nettrace6.fields(s=b"\1" + described)
    trace = nettrace6.CollectLinux()
    trace.add(1, 1, 1, ("App", 1, "Tick", described, b""), struct.pack("<i", 5))
    return bytes(trace)


@pytest.mark.parametrize("make", [nested_in_4, nested_in_6])
@pytest.mark.parametrize("depth", [16, 17, 5000])
def test_fields_nest_16_deep(capped, make, depth):
    (event,) = capped.json("report", "-", "events", input=make(depth))["tables"]["events"]
    assert event["fields"] == (json.loads('{"s":' * 16 + '{"n":5}' + "}" * 16) if depth == 16 else {"_raw": "05000000"})


@pytest.mark.parametrize(("megabytes", "is_sorted"), [(31, True), (100, False)])
def test_32_mib_of_events_are_put_in_order(capped, work, megabytes, is_sorted):
    kind = (*TICK, struct.pack("<II", 1, 18) + text("Note"))
    count, payload = 16 * megabytes, text("x" * (32 * KIB - 100))
    latest_first = [(b"EventBlock", BLOCK_HEADER + row(1, count - i, payload)) for i in range(count)]
    (work / "a").write_bytes(file_of(*preamble([kind]), *latest_first))
    report = capped.json("query", "a", "select time_ms from events order by rowid")
    times = [each["time_ms"] for each in report["tables"]["rows"]]
    assert ("unsorted-events" not in warnings_of(report)) == is_sorted
    assert sorted(times) == list(range(1, count + 1))
    assert (times == sorted(times)) == is_sorted


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", data)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_packings_nest_three_deep(capped, pack):
    data = pack(pack(pack(nettrace([(TICK, b"")]))))
    assert capped.json("report", "-", "info", input=data)["summary"]["events"] == 1
    assert "packed more than three times" in capped.run("report", "-", "info", input=pack(data), expect=3).stderr


def test_a_zip_with_a_password_is_refused(capped):
    data = bytearray(zipped(nettrace([(TICK, b"")])))
    data[6] |= 1
    assert "password" in capped.run("report", "-", "info", input=bytes(data), expect=3).stderr


def speedscope(name="a", extra="0"):
    profile = '{"type":"sampled","name":"t","unit":"none","startValue":0,"endValue":1,"samples":[[0]],"weights":[1]}'
    schema = "https://www.speedscope.app/file-format-schema.json"
    return (
        f'{{"$schema":"{schema}","extra":{extra},"shared":{{"frames":[{{"name":"{name}"}}]}},"profiles":[{profile}]}}'
    )


@pytest.mark.parametrize(
    ("limit", "make", "words"),
    [
        (16 * MIB, lambda size: speedscope(name="c" * size), "at most 16 MiB"),
        (200, lambda depth: speedscope(extra="[" * depth + "0" + "]" * depth), "less nesting"),
    ],
    ids=["a string", "nesting"],
)
def test_json(sandbox, work, limit, make, words):
    (work / "a").write_text(make(limit))
    assert Capped(sandbox, memory_mb=400).json("report", "a", "cpu")["summary"]["total"] == 1
    for size in (limit + 1, 3 * limit):
        (work / "a").write_text(make(size))
        assert words in Capped(sandbox, memory_mb=40).run("report", "a", "cpu", expect=3).stderr


@pytest.mark.parametrize(
    ("size", "total"), [(16 * MIB, 7), (16 * MIB + 1, 1), pytest.param(80 * MIB, 1, marks=pytest.mark.long)]
)
def test_reading_ends_at_a_line_of_over_16_mib(sandbox, work, size, total):
    (work / "a").write_text("a;b 1\n" + "c" * (size - 2) + " 2\na;d 4\n")
    cpu = Capped(sandbox, memory_mb=64 if total == 1 else 400).json("report", "a", "cpu")
    assert (cpu["summary"]["total"], "truncated" in codes(cpu)) == (total, total == 1)


@pytest.mark.parametrize(
    "pattern", ["b" * 4096, "|".join(["bb"] * 1365) + "bb", "(" * 2047 + "bb" + ")" * 2047], ids=len
)
def test_a_pattern_has_4096_characters(capped, pattern):
    stacks = f"a;{'b' * 4096} 2\na;c 3\n".encode()
    assert capped.json("report", "-", "cpu", "--focus", pattern, input=stacks)["summary"]["total"] == 2
    assert "4096" in capped.run("report", "-", "cpu", "--focus", pattern + "b", input=stacks, expect=3).stderr


COUNTERS = "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n"


@pytest.mark.parametrize(("count", "warnings"), [(100_000, []), (100_001, ["too-many-series"])])
def test_100000_series(sandbox, count, warnings):
    rows = "".join(f"2025-03-14T12:00:00Z,App,c{i},Metric,{i}\n" for i in range(count))
    result = Capped(sandbox, memory_mb=256).run(
        "report", "-", "counters", "--format=csv", input=(COUNTERS + rows).encode()
    )
    assert result.stdout.count("\n") == 1 + 100_000
    assert ("only the first 100,000" in result.stderr) == bool(warnings)


def test_a_header_lies_within_16_kib(capped):
    def file(header_end):
        return ("x" * (header_end - len(COUNTERS) - 1) + f"\n{COUNTERS}2025-03-14T12:00:00Z,App,c,Metric,1\n").encode()

    assert len(capped.json("report", "-", "counters", input=file(16 * KIB))["tables"]["counters"]) == 1
    assert "not a trace" in capped.run("report", "-", "counters", input=file(16 * KIB + len(COUNTERS)), expect=3).stderr


@pytest.fixture(scope="module")
def long_trace(module_sandbox):
    """1.5 million samples, of which no two in a row have one stack."""
    stacks = b"".join(struct.pack("<II", 4, 0x1000 * n) for n in (1, 2))
    method = [
        struct.pack("<QQQIII", at, 1, at, 0x100, 1, 8) + text("App", name, "void  ()") + bytes(2)
        for at, name in ((0x1000, "A"), (0x2000, "B"))
    ]
    blocks = [*preamble([SAMPLE[0], (RUNTIME, 143, 1)]), (b"StackBlock", struct.pack("<II", 2, 2) + stacks)]
    blocks.append((b"EventBlock", BLOCK_HEADER + b"".join(row(2, 0, each) for each in method)))
    one = row(1, 1, SAMPLE[1])
    pair = b"".join(one[:3] + bytes([stack]) + one[4:] for stack in (2, 3))
    for first in range(0, 1_500_000, 10_000):
        blocks.append((b"EventBlock", BLOCK_HEADER + row(1, first + 1, SAMPLE[1]) + (pair * 5000)[: -len(one)]))
        blocks.append((b"SPBlock", struct.pack("<QI", (first + 10_000) * 10_000, 0)))
        blocks += [preamble([])[1], blocks[2]]
    path = module_sandbox.work / "long.nettrace"
    path.write_bytes(file_of(*blocks))
    return path


@pytest.mark.long
@pytest.mark.parametrize(
    ("words", "mark"),
    [
        ("report {} events --format csv", "ThreadSample"),
        ("trace convert {} --format speedscope -o -", '"O"'),
        ("trace convert {} --format chromium -o -", '"B"'),
    ],
)
def test_ordered_output_spills_to_a_file_without_a_name(sandbox, long_trace, words, mark):
    capped = Capped(sandbox, memory_mb=16, cpu_s=30)
    line = f"{' '.join(capped.wrapper)} clrlens {words.format(long_trace)} | tr , '\\n' | grep -cF '{mark}'"
    assert int(capped.shell(line).stdout) >= 1_499_000
    assert not list(sandbox.tmp.iterdir())


@pytest.mark.long
def test_a_query_keeps_32_mib_in_memory(sandbox, long_trace):
    sql = "select count(*) as n, count(distinct time_ms) as times from events where name = 'ThreadSample'"
    (row,) = Capped(sandbox, memory_mb=100, cpu_s=60).json("query", long_trace, sql)["tables"]["rows"]
    assert row == {"n": 1_500_000, "times": 1_500_000}
    assert not list(sandbox.tmp.iterdir())


def test_a_signal_leaves_no_half_written_file(capped, work):
    for number in (signal.SIGINT, signal.SIGTERM):
        command = capped.start("query", "-", "-o", "out.sqlite")
        command.wait_until(lambda: list(work.iterdir()), "the draft")
        command.signal(number)
        command.wait(-number)
        assert not list(work.iterdir())
