"""nettrace 6, as `dotnet-trace collect-linux` writes it and as its specification allows, beside TraceEvent."""

import collections
import random
import struct
import uuid

import pytest

from support import nettrace6 as six
from support.apps import Apps
from support.compare import assert_same_collections, row_named, warnings_of
from support.peer import RUNTIME, record_with_peer
from support.tools import Microsoft, read_speedscope

MS = 1_000_000
JIT, LIBRARY, KERNEL = 0x7F10_0000_0000, 0x7F20_0000_0000, 0xFFFF_FFFF_8100_0000
SHOP, BILLING = 4312, 5000
VIEWS = ("info", "cpu", "gc", "events", "wall", "alloc")


def add_app(file, pid, app, hot_samples, time_ns=0):
    """Every app has its code at the same addresses. Plants `hot_samples` in Crunch, and 3 times 20 elsewhere."""
    file.process(pid, app, time_ns)
    methods = [
        (JIT, 0x100, f"void [{app}] {app}.Program::Main(string[])[QuickJitted]"),
        (JIT + 0x100, 0x100, f"instance int32[] [{app}] {app}.Orders::Crunch(int32)[OptimizedTier1]"),
    ]
    file.mapping(pid, "/memfd:doublemapper (deleted)", JIT, 0x10000, methods, time_ns)
    file.mapping(pid, "/usr/lib/libz.so.1", LIBRARY, 0x10000, [(LIBRARY + 0x100, 0x100, "deflate")], time_ns)
    file.mapping(pid, "vmlinux", 0xFFFF_8000_0000_0000, 1 << 47, [(KERNEL, 0x100, "do_syscall_64")], time_ns)
    main = JIT + 0x10
    stacks = [(JIT + 0x110, main)] * hot_samples
    stacks += [(LIBRARY + 0x110, main), (LIBRARY + 0x900, main), (KERNEL + 0x10, LIBRARY + 0x110, main)] * 20
    random.Random(1).shuffle(stacks)
    for number, stack in enumerate(stacks):
        file.sample(time_ns + (number + 1) * 2 * MS, pid, pid + number % 2, stack)


def one_app():
    file = six.CollectLinux(period_ns=2 * MS, block_events=40)
    add_app(file, SHOP, "Shop", 340)
    return file


def folded(clrlens, *options):
    lines = clrlens.run("report", "six.nettrace", "cpu", "--format", "folded", *options).stdout.splitlines()
    return [line.rpartition(" ") for line in lines]


@pytest.fixture(scope="module")
def collections_of_a_runtime(module_sandbox):
    record_with_peer(Apps(module_sandbox), Microsoft(module_sandbox), "collections", f"{RUNTIME}:0x1:4")
    return list(six.runtime_events_of((module_sandbox.work / "peer.nettrace").read_bytes()))


def test_cpu_samples_have_their_weights_and_names(clrlens, oracle, work):
    file = one_app()
    file.sample(900 * MS, SHOP, SHOP, (JIT + 0x10,), weight=5)
    (work / "six.nettrace").write_bytes(bytes(file))

    info = clrlens.json("report", "six.nettrace", "info")
    assert info["summary"]["events"] == oracle.info("six.nettrace")["events"]
    wanted = {"pid": SHOP, "app": "Shop", "processors": 4, "complete": True, "lost_events": 0}
    assert wanted.items() <= info["summary"].items()
    assert info["summary"]["start_utc"].startswith("2026-03-02T12:30:05.25")

    cpu = clrlens.json("report", "six.nettrace", "cpu")
    assert (cpu["summary"]["source"], cpu["summary"]["total"], cpu["warnings"]) == ("kernel", 810, [])
    places = {row["name"]: (row["module"], row["self"]) for row in cpu["tables"]["methods"]}
    assert places == {
        "Shop.Orders.Crunch": ("Shop", 680),
        "Shop.Program.Main": ("Shop", 10),
        "deflate": ("libz.so.1", 40),
        "[libz.so.1]": ("libz.so.1", 40),
        "do_syscall_64": ("kernel", 40),
    }
    kinds = {row["category"]: row["total"] for row in cpu["tables"]["categories"]}
    assert kinds == {"your code": 690, "other native": 80, "kernel": 40}

    clrlens.run("trace", "convert", "six.nettrace", "--format", "speedscope")
    read_speedscope(work / "six.speedscope.json")
    assert clrlens.json("report", "six.speedscope.json", "cpu")["summary"]["total"] == pytest.approx(810)
    assert clrlens.json("report", "six.nettrace", "six.nettrace", "cpu")["summary"]["total"] == 1620


def test_stacks_and_fields_are_traceevents(clrlens, oracle, work):
    (work / "six.nettrace").write_bytes(bytes(one_app()))
    ours = {
        tuple(
            "?" if "[libz" in frame else frame.split("!")[-1].split("(")[0] for frame in reversed(stack.split(";"))
        ): float(weight)
        for stack, _, weight in folded(clrlens, "--raw-names")
    }
    theirs = {
        tuple(frame.replace("::", ".").split("(")[0] for frame in stack["frames"]): stack["count"]
        for stack in oracle.stacks("six.nettrace", "Universal.Events")
    }
    total = sum(ours.values())
    assert {stack: round(400 * weight / total) for stack, weight in ours.items()} == theirs

    ours = clrlens.json("report", "six.nettrace", "events")["tables"]["events"]
    for our, their in zip(ours, oracle.events("six.nettrace"), strict=True):
        assert (our["time_ms"], our["thread"], our["provider"]) == (
            their["time_ms"],
            their["thread"],
            their["provider"],
        )
        assert their["fields"]
        assert their["fields"].items() <= our["fields"].items()


def test_a_real_perf_map_gives_the_names_of_the_runtimes_events(clrlens, apps, work):
    app = apps.start("names", env={"DOTNET_PerfMapEnabled": 3, "DOTNET_PerfMapJitDumpPath": work})
    app.go()
    app.exit()
    lines = [line.split(" ", 2) for line in (work / f"perf-{app.pid}.map").read_text().splitlines()]
    symbols = [(int(start, 16), int(size, 16), name) for start, size, name in lines if "::" in name and " [" in name]
    file = six.CollectLinux()
    file.mapping(SHOP, "/memfd:doublemapper (deleted)", 0x1000, 1 << 47, symbols)
    for number, (start, _, _) in enumerate(symbols):
        file.sample((number + 1) * MS, SHOP, SHOP, (start,))
    (work / "six.nettrace").write_bytes(bytes(file))
    methods = clrlens.json("report", "six.nettrace", "cpu")["tables"]["methods"]
    assert {"Fixture", "System.Private.CoreLib"} <= {row["module"] for row in methods}
    assert not [
        row for row in methods if "::" in row["name"] or not row["module"].startswith(("Fixture", "System", "Anon"))
    ]
    assert row_named(methods, "Program.Main")["module"] == "Fixture"


def test_processes_never_share_an_address(clrlens, work):
    file = one_app()
    add_app(file, BILLING, "Billing", 100)
    file.exit(BILLING, 500 * MS)
    add_app(file, BILLING, "Heir", 7, time_ns=600 * MS)
    file.sample(MS, 77, 77, (JIT + 0x110,))  # this one has no code there
    (work / "six.nettrace").write_bytes(bytes(file))

    everything = clrlens.json("report", "six.nettrace", "cpu")
    own = {row["name"]: row["self"] / 2 for row in everything["tables"]["methods"] if "Crunch" in row["name"]}
    assert own == {"Shop.Orders.Crunch": 340, "Billing.Orders.Crunch": 100, "Heir.Orders.Crunch": 7}
    assert row_named(everything["tables"]["methods"], "[unnamed]")["self"] == 2
    assert "4 processes: 4312 (Shop), 5000 (Billing), 5000 (Heir), 77" in warnings_of(everything)["several-processes"]

    shop = clrlens.json("report", "six.nettrace", "cpu", "--process", SHOP)
    assert (shop["summary"]["total"], shop["warnings"]) == (800, [])
    assert "4312 (Shop)" in clrlens.run("report", "six.nettrace", "--process", 9, expect=3).stderr
    events = clrlens.json("report", "six.nettrace", "events", "--event", "cpu")["tables"]["events"]
    assert collections.Counter(event["pid"] for event in events) == {SHOP: 400, BILLING: 227, 77: 1}


def test_a_runtimes_events_stay_with_their_process(collections_of_a_runtime, clrlens, oracle, work):
    file = one_app()
    file.runtime_events(SHOP, collections_of_a_runtime)
    (work / "six.nettrace").write_bytes(bytes(file))
    assert_same_collections(clrlens, oracle, "six.nettrace")
    alone = clrlens.json("report", "six.nettrace", "gc")

    file.runtime_events(BILLING, [(time_ns + 1000, *rest) for time_ns, *rest in collections_of_a_runtime])
    (work / "six.nettrace").write_bytes(bytes(file))
    both = clrlens.json("report", "six.nettrace", "gc")
    assert both["tables"]["collections"] == alone["tables"]["collections"]
    assert "every other view only 4312 (Shop)" in warnings_of(both)["several-processes"]
    other = clrlens.json("report", "six.nettrace", "gc", "--process", BILLING)["tables"]["collections"]
    shifts = [b["start_ms"] - a["start_ms"] for a, b in zip(alone["tables"]["collections"], other, strict=True)]
    assert shifts == pytest.approx([0.001] * len(other), abs=1e-5)


ACTIVITY = uuid.UUID("01020304-0506-0708-090a-0b0c0d0e0f10")


def rest_of_the_format(minor=0):
    """Plain headers, every new type of field, labels, a named thread, and 2 + 3 + 4 lost events."""
    described = six.fields(
        Signed=b"\x14",
        Unsigned=six.VARUINT,
        Flag=b"\x1a",
        Text=b"\x13" + six.CHAR8,
        Three=b"\x16\x08\3\0",
        Inner=b"\1" + six.fields(Wide=b"\x12"),
        Near=b"\x18\x09",
        Placed=b"\x19" + six.CHAR8,
    )
    payload = (
        b"\x05" + six.varint(1 << 40) + b"\1" + six.sized("né".encode()) + struct.pack("<3H", 1, 2, 3) + b"w\0\0\0"
    )
    payload += struct.pack("<4H2i", 4, 8, len(payload) + 16, 2, -7, 8) + b"ok"

    def row(sequence, time_ms, labels):
        rest = struct.pack("<IIQQIIqII", 1, sequence, 9, 9, 0, 0, six.START + time_ms * MS, labels, len(payload))
        return struct.pack("<I", len(rest + payload)) + rest + payload

    properties = b"\5" + six.string("about") + b"\6" + six.string("k") + six.string("v") + b"\x08\4\x09\2"
    labels = b"\3" + bytes(16) + b"\5" + six.string("k") + six.string("v") + b"\x81" + ACTIVITY.bytes_le
    return b"".join(
        [
            six.header(minor, ProcessId=SHOP),
            six.block(
                six.DEFINITIONS, six.sized(b"later") + six.definition(1, "Mine", 7, "All", described, properties)
            ),
            six.block(99, b"of a later version") if minor else b"",
            six.block(six.THREADS, six.thread(9, SHOP, 4400, "Worker")),
            six.block(six.LABELS, struct.pack("<II", 1, 1) + labels),
            six.event_block(MS, 2 * MS, row(1, 1, 1) + row(4, 2, 0), compressed=False),
            six.sequence_point(3 * MS, progress=[(9, 7)]),
            six.block(six.ENDED_THREADS, six.varint(9) + six.varint(11)),
            six.END,
        ]
    )


@pytest.mark.parametrize("minor", [0, 3])
def test_the_rest_of_the_format(clrlens, oracle, work, minor):
    (work / "six.nettrace").write_bytes(rest_of_the_format(minor))
    ours, theirs = clrlens.json("report", "six.nettrace", "info")["summary"], oracle.info("six.nettrace")
    assert (ours["events"], ours["lost_events"]) == (theirs["events"], theirs["lost_events"]) == (2, 9)
    first, second = clrlens.json("report", "six.nettrace", "events", "--thread", "Worker")["tables"]["events"]
    assert (first["thread"], first["activity"], second["activity"]) == (4400, str(ACTIVITY), None)
    numbers = {"Signed": -3, "Unsigned": 1 << 40, "Flag": True, "Three": [1, 2, 3], "Near": [-7, 8]}
    assert first["fields"] == {**numbers, "Text": "né", "Inner": {"Wide": "w"}, "Placed": "ok"}
    assert numbers.items() <= oracle.events("six.nettrace")[0]["fields"].items()


def test_a_cut_file_is_read_to_its_last_whole_block_and_repaired(clrlens, oracle, work):
    data = bytes(one_app())
    ends = six.block_ends(data)
    offsets = {*random.Random(1).sample(range(ends[0], len(data)), 40), *ends[:8], *(end + 3 for end in ends[-3:])}
    for number, offset in enumerate(sorted(offsets)):
        report = clrlens.json("report", "-", VIEWS[number % len(VIEWS)], input=data[:offset])
        last_whole = max(end for end in ends if end <= offset)
        assert f"ends at byte {last_whole:,} of {offset:,}" in warnings_of(report)["truncated"]
    for offset in (10, 18, ends[0] - 1):
        assert "inside its header" in clrlens.run("report", "-", input=data[:offset], expect=3).stderr

    # A writer that dies has not yet filled in the size of its last block.
    unfinished = data[: ends[30]] + six.END + data[ends[30] + 4 : ends[31]]
    assert f"ends at byte {ends[30]:,}" in warnings_of(clrlens.json("report", "-", input=unfinished))["truncated"]

    (work / "cut.nettrace").write_bytes(data[: ends[30] + 50])
    notes = clrlens.run("trace", "convert", "cut.nettrace", "--format", "nettrace").stderr
    assert "cut short" in notes
    assert "names" not in notes
    assert oracle.info("cut.repaired.nettrace")["events"] == clrlens.json("report", "cut.nettrace")["summary"]["events"]
    assert clrlens.run("trace", "convert", "-", "--format", "nettrace", "-o", "-", input=data).stdout_bytes == data


@pytest.mark.parametrize("filler", [b"\x00", b"\x02", b"\xff"])
@pytest.mark.parametrize("spoilt", range(21, 26), ids=["sequence-point", "stacks", "threads", "labels", "events"])
def test_reading_goes_on_behind_damage(clrlens, filler, spoilt):
    file = one_app()
    add_app(file, BILLING, "Billing", 0)
    data = bytes(file)
    start = six.block_ends(data)[spoilt]
    report = clrlens.json("report", "-", "cpu", input=data[:start] + filler * 10 + data[start + 10 :])
    assert f"at byte {start:,}" in warnings_of(report)["damaged"]
    assert "truncated" not in warnings_of(report)
    assert report["summary"]["samples"] == 460 - 40
    assert not [row for row in report["tables"]["methods"] if row["name"] in ("Billing.Orders.Crunch", "[unnamed]")]


def test_random_damage_never_crashes(clrlens):
    chance = random.Random(2)
    for number in range(90):
        data = bytearray(rest_of_the_format() if number % 3 == 0 else bytes(one_app()))
        for _ in range(4):
            data[chance.randrange(130, min(len(data), 2500))] = chance.randrange(256)
        result = clrlens.run("report", "-", VIEWS[number // 3 % 4], "--format", "json", input=bytes(data), expect=None)
        assert result.code in (0, 3)
        assert result.json["schema"] == 1
