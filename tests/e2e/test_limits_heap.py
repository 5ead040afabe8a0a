"""The limits of heap snapshots, and what happens when memory runs out."""

import struct
import subprocess

import pytest

from support.caps import GIB, Capped
from support.heap import codes, perfview_file, types
from support.nettrace4 import BLOCK_HEADER, pieces_of, preamble, row, text
from support.peer import RUNTIME

FIRST, STEP = 0x10000, 16  # the objects' addresses


def walk(objects, references=(), size=STEP):
    """A heap walk, in pieces. `objects` holds each one's count of references, and `references` runs of (object, count).
    The first object is the root."""
    kinds = [(RUNTIME, number, 0) for number in (15, 16, 18, 19)] + [(RUNTIME, 1, 2), (RUNTIME, 2, 1)]

    def event(kind, payload):
        return b"EventBlock", BLOCK_HEADER + row(kind, 1, payload)

    def blocks():
        yield from preamble(kinds)
        yield event(5, struct.pack("<IIIIHQ", 1, 2, 1, 0, 0, 0))
        yield event(1, struct.pack("<IHQQIIB", 1, 0, 7, 0, 0, 0, 0) + text("Node") + bytes(4))
        yield event(2, struct.pack("<IIHIBII", 0, 1, 0, FIRST, 0, 0, 0))
        for index, first in enumerate(range(0, len(objects), 2000)):
            part = enumerate(objects[first : first + 2000], first)
            rows = [struct.pack("<IQQQ", FIRST + STEP * at, size, 7, count) for at, count in part]
            yield event(3, struct.pack("<IIH", index, len(rows), 0) + b"".join(rows))
        for index, run in enumerate(references):
            yield event(4, struct.pack("<IIH", index, len(run) // 8, 0) + run)
        yield event(6, struct.pack("<IIH", 1, 2, 0))

    return pieces_of(blocks())


def to(*objects):
    return b"".join(struct.pack("<II", FIRST + STEP * at, 0) for at in objects)


def chain(length):
    runs = (to(*range(first, min(first + 5000, length))) for first in range(1, length, 5000))
    return b"".join(walk([1] * (length - 1) + [0], runs))


@pytest.mark.parametrize(
    ("size", "warnings"), [(2 * GIB - 1, []), (2 * GIB, ["huge-objects"]), (90 * GIB, ["huge-objects"])]
)
def test_a_gcdump_tells_sizes_below_2_gib(sandbox, work, size, warnings):
    capped = Capped(sandbox)
    (work / "walk.nettrace").write_bytes(b"".join(walk([0], size=size)))
    assert capped.json("report", "walk.nettrace", "heap")["summary"]["bytes"] == size
    capped.run("gcdump", "convert", "walk.nettrace")
    heap = capped.json("report", "walk.gcdump", "heap")
    assert (heap["summary"]["bytes"], codes(heap)) == (2 * GIB - 1, warnings)


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("fits", [True, False])
def test_a_gcdump_holds_2_gib_of_references(sandbox, work, fits):
    """A reference across more than 2**20 objects takes 4 bytes."""
    capped, last, run = Capped(sandbox, memory_mb=8000, cpu_s=300), 1_100_000, 8000
    runs = 2 * GIB // (4 * run) - (100 if fits else 0)
    command = capped.start("gcdump", "convert", "-", "-o", "heap.gcdump", stdin=subprocess.PIPE)
    command.popen.stdin.writelines(walk([runs * run] + [0] * last, [to(last) * run] * runs))
    command.popen.stdin.close()
    result = command.wait(0 if fits else 4, timeout=400)
    if fits:
        assert (work / "heap.gcdump").stat().st_size > 2 * GIB
        assert capped.json("report", "heap.gcdump", "heap", timeout=400)["summary"]["objects"] == 1 + last
    else:
        assert "more than a .gcdump can hold" in result.stderr
        assert not list(work.iterdir())


@pytest.mark.parametrize(("version", "code"), [(8, 4), (9, 0), (10, 0)])
def test_versions(sandbox, version, code):
    file = perfview_file([("[root]", 0, [1]), ("Node", 24, [])], version=version)
    result = Capped(sandbox).run("report", "-", "heap", input=file, expect=code)
    assert not code or "version of the format" in result.stderr


@pytest.mark.parametrize("steps", [40, 41, 50_000])
def test_a_path_has_40_steps(sandbox, steps):
    links = [(f"Link{number % 50}", 24, [number + 2]) for number in range(steps - 2)]
    file = perfview_file([("[root]", 0, [1]), *links, ("Leaf", 24, [])])
    (row,) = Capped(sandbox).json("report", "-", "roots", "--type", "Leaf", input=file)["tables"]["paths"]
    assert (row["path"][1], row["path"][-1]) == ("Link0", "Leaf")
    assert 20 < len(row["path"]) <= 40
    assert ("..." in row["path"]) == (steps > 40)


OBJECTS = 500_000


@pytest.fixture(scope="module")
def large(module_sandbox):
    """A folder with one long list, as a trace and as a snapshot."""
    (module_sandbox.work / "list.nettrace").write_bytes(chain(OBJECTS))
    Capped(module_sandbox).run("gcdump", "convert", "list.nettrace")
    return module_sandbox.work


def test_the_views_hold_65_bytes_for_each_object(sandbox, large):
    capped = Capped(sandbox, memory_mb=4 + 65 * OBJECTS // 2**20)
    node = types(capped.json("report", large / "list.gcdump", "heap"))["Node"]
    assert (node["count"], node["retained_bytes"]) == (OBJECTS, STEP * OBJECTS)


@pytest.mark.parametrize(
    "words",
    [
        "report {}/list.gcdump heap -o out.json",
        "gcdump convert {}/list.nettrace -o out.gcdump",
        "view {}/list.gcdump -o out.html",
        "query {}/list.gcdump -o out.sqlite",
        "query {}/list.gcdump select(length(randomblob(1e9)))",
        "diff {0}/list.gcdump {0}/list.gcdump",
        "doctor {}/list.gcdump",
    ],
)
def test_running_out_of_memory_is_an_error_that_leaves_no_file(sandbox, work, large, words):
    refusal = Capped(sandbox, memory_mb=12).run(*words.format(large).split(), expect=2).stderr
    assert "error: out of memory\n  cause: `ulimit -d` allows 12.0 MiB\n  hint: " in refusal
    assert not list(work.iterdir())


@pytest.mark.long
def test_a_process_goes_on_when_its_reader_runs_out_of_memory(sandbox, apps, work):
    app = apps.start("heap", count=1_000_000)
    for words in (("report", "leaks"), ("gcdump", "collect")):
        assert "out of memory" in Capped(sandbox, memory_mb=24).run(*words, "-p", app.pid, expect=2).stderr
        assert app.go()["items"] == 1_000_000
    assert not list(work.iterdir())
