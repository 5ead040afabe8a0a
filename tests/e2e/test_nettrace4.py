"""Traces that no runtime here will write, such as a 32-bit one, made from the specification of nettrace 4."""

import struct

from support.compare import assert_same_collections, assert_same_events
from support.nettrace4 import file_of, nettrace, text
from support.peer import RUNTIME, SAMPLER

CODE = 0xF0001000  # with the top bit set, which a reader must not take for a sign
MODULE = 0x80004000
BEFORE = [4_000_000, 300_000, 20_000, 3_000_000_000]
AFTER = [0, 500_000, 20_000, 100_000]


def method(start, name):
    naming = text("Shop.Cart", name, "void  ()")
    return RUNTIME, 143, 1, struct.pack("<QQQIII", start, MODULE, start, 0x100, 0x06000001, 8) + naming + bytes(2)


def allocation(size, name):
    head = struct.pack("<IIHQI", size, 0, 0, size, 0x90001234)
    return RUNTIME, 10, 3, head + text(name) + struct.pack("<II", 0, 0xA0005678)


def collection():
    generations = b"".join(struct.pack("<I36x", size) for size in BEFORE)
    sizes = b"".join(struct.pack("<QQ", size, 0) for size in AFTER)
    return [
        (RUNTIME, 9, 1, struct.pack("<IIH", 1, 0, 0)),
        (RUNTIME, 8, 1, bytes(2)),
        (RUNTIME, 1, 2, struct.pack("<IIIIHQ", 1, 1, 0, 0, 0, 0)),
        (RUNTIME, 205, 2, struct.pack("<QiIIIIHII", 0, 1, 1, 0, 0, 0, 0, 0, 0)),
        (RUNTIME, 204, 3, struct.pack("<H6I6III", 0, *range(1, 7), *[0] * 6, 7, len(BEFORE)) + generations),
        (RUNTIME, 2, 1, struct.pack("<IIH", 1, 1, 0)),
        (RUNTIME, 4, 1, sizes + struct.pack("<QQIIIH", 0, 0, 5, 0, 0, 0)),
        (RUNTIME, 7, 1, bytes(2)),
        (RUNTIME, 3, 1, bytes(2)),
    ]


def test_pointers_of_four_bytes_in_stacks_and_payloads(clrlens, oracle, work):
    module = struct.pack("<QQII", MODULE, 1, 0, 0) + text("C:\\shop\\Shop.dll", "") + bytes(2)
    events = [(RUNTIME, 152, 1, module), method(CODE, "Add"), method(CODE + 0x100, "Main")]
    events += [allocation(400_000, "Shop.Line"), allocation(100_000, "System.String"), *collection()]
    events += [(SAMPLER, 0, 0, struct.pack("<I", 2))] * 20
    typed = [(event[:3], event[3]) for event in events]
    (work / "x86.nettrace").write_bytes(nettrace(typed, [CODE + 8, CODE + 0x108]))

    overview = clrlens.json("report", "x86.nettrace")
    assert (overview["summary"]["pointer_bits"], overview["summary"]["events"]) == (32, len(events))
    sites = overview["sections"]["alloc"]["tables"]["sites"]
    assert [(site["name"], site["short_method"], site["bytes"]) for site in sites] == [
        ("Shop.Line", "Cart.Add", 400_000),
        ("System.String", "Cart.Add", 100_000),
    ]
    (gc,) = clrlens.json("report", "x86.nettrace", "gc")["tables"]["collections"]
    assert (gc["before_bytes"], gc["after_bytes"], gc["pause_ms"]) == (sum(BEFORE), sum(AFTER), 8)
    folded = clrlens.run("trace", "convert", "x86.nettrace", "--format", "folded", "-o", "-").stdout
    assert folded.startswith("Shop!Shop.Cart.Main();Shop!Shop.Cart.Add() ")
    assert_same_events(clrlens, oracle, "x86.nettrace")
    assert_same_collections(clrlens, oracle, "x86.nettrace")


def test_a_thread_that_a_sequence_point_omits_is_forgotten(clrlens):
    def point(*threads):
        return b"SPBlock", struct.pack("<QI", 0, len(threads)) + b"".join(struct.pack("<QI", *t) for t in threads)

    # Thread 1 lives on, and drops 7 events. Thread 2 drops 100 and ends; a new one with its id drops 30.
    data = file_of(point((1, 5), (2, 100)), point((1, 7)), point((1, 7), (2, 30)))
    assert clrlens.json("report", "-", "info", input=data)["summary"]["lost_events"] == 137


def test_allocated_types_read_like_csharp(clrlens):
    raw = "System.Collections.Generic.List`1[System.Int32]"
    events = [allocation(100_000, raw), allocation(50_000, "Shop.Cart+<Add>d__1")]
    data = nettrace([(event[:3], event[3]) for event in events])
    tables = clrlens.json("report", "-", "alloc", input=data)["tables"]
    for table in ("types", "sites"):
        assert [(row["name"], row["short_name"]) for row in tables[table]] == [
            (raw, "System.Collections.Generic.List<int>"),
            ("Shop.Cart+<Add>d__1", "Shop.Cart+<Add>d__1"),
        ]
    assert clrlens.json("report", "-", "alloc", "--raw-names", input=data)["tables"]["types"][0]["short_name"] == raw


def test_the_kernel_is_not_blamed_for_a_stack_that_the_runtime_cut(clrlens):
    for size in (256, 512, 1024):  # one of these makes an allocation's kind that of a sample from the kernel
        tick = (RUNTIME, 10, 4), allocation(100_000, "Shop.Line")[3] + struct.pack("<Q", size)
        report = clrlens.json("report", "-", "alloc", input=nettrace([tick], [CODE] * 100))
        assert [w for w in report["warnings"] if w["code"] == "cut-stacks" and "100 frames" in w["message"]]
