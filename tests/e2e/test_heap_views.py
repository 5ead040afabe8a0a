"""The views of a heap snapshot."""

import contextlib
import sqlite3

import pytest

from support import machine
from support.apps import Apps
from support.heap import codes, perfview_file, snapshot, types
from support.tools import Clrlens, read_speedscope


@pytest.fixture(scope="module")
def planted(module_sandbox):
    """The answers of the scenario `heap`, and its snapshot under `file`."""
    app = Apps(module_sandbox).start("heap")
    answers = app.go() | {"file": module_sandbox.work / snapshot(Clrlens(module_sandbox), app)}
    app.exit()
    return answers


def paths(clrlens, file, *args):
    return clrlens.json("report", file, *args)["tables"]["paths"]


def objects(clrlens, planted, *args):
    return clrlens.json("report", planted["file"], "objects", *args)["tables"]["objects"]


def test_what_two_hold_is_retained_by_neither(clrlens, planted):
    found = types(clrlens.json("report", planted["file"], "heap"))
    assert found["Fixture.HeapShared"]["retained_bytes"] == 2 * 24
    array = found["Fixture.HeapItem[]"]
    assert array["retained_bytes"] == array["bytes"] + planted["item_bytes"]


def test_the_dominator_tree_is_text_and_a_flame_graph(clrlens, planted, work):
    report = clrlens.json("report", planted["file"], "heap", "--tree")
    tree = report["tables"]["tree"]
    assert [(row["name"], row["depth"], row["retained_bytes"]) for row in tree[:2]] == [
        ("static Large", 0, planted["large_bytes"]),
        ("System.Int64[]", 1, planted["large_bytes"]),
    ]
    assert sum(row["retained_bytes"] for row in tree if row["depth"] == 0) == report["summary"]["bytes"]
    assert "static Large" in clrlens.run("report", planted["file"], "heap", "--tree").stdout

    folded = clrlens.run("report", planted["file"], "heap", "--tree", "--format", "folded").stdout.splitlines()
    assert f"static Chain;Fixture.HeapLink {planted['link_bytes']}" in folded
    clrlens.run("report", planted["file"], "heap", "--format", "speedscope", "-o", "heap.json")
    (profile,) = read_speedscope(work / "heap.json")["profiles"]
    assert (profile["unit"], profile["endValue"] - profile["startValue"]) == ("bytes", report["summary"]["bytes"])


def test_the_tree_names_the_static_of_what_a_running_method_holds_too(clrlens, work):
    nodes = [
        ("[.NET Roots]", 0, [1, 2]),
        ("[local vars]", 0, [3]),
        ("[static var App.Store.Orders]", 0, [3]),
        ("App.Order[]", 100, [4]),
        ("App.Order", 40, []),
    ]
    (work / "busy.gcdump").write_bytes(perfview_file(nodes))
    assert sorted(clrlens.run("report", "busy.gcdump", "heap", "--format", "folded").stdout.splitlines()) == [
        "static App.Store.Orders and other roots;App.Order[] 100",
        "static App.Store.Orders and other roots;App.Order[];App.Order 40",
    ]


def test_objects_are_chosen_and_have_their_holders(clrlens, planted):
    large = objects(clrlens, planted, "--min-size", "1MB")
    assert [(row["type"], row["bytes"], row["holder"]) for row in large[:2]] == [
        ("System.Int64[]", planted["large_bytes"], "static Large"),
        ("System.Single[]", planted["dependent_bytes"], "static Key"),
    ]
    assert len(large) == 3
    assert objects(clrlens, planted, "--generation", "large")[:3] == large
    assert all(row["bytes"] < 85_000 for row in objects(clrlens, planted, "--generation", "1"))
    pinned = objects(clrlens, planted, "--pinned")[0]
    assert (pinned["bytes"], pinned["holder"]) == (planted["pinned_bytes"], "[pinning handle]")
    assert len({row["address"] for row in objects(clrlens, planted, "--type", "HeapItem")}) == planted["items"]
    (heaviest,) = objects(clrlens, planted, "--type", "Fixture.*", "--sort", "retained_bytes", "--top", 1)
    assert heaviest["type"] == "Fixture.HeapKey"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HeapLink", [["static Chain", "Fixture.HeapLink"]]),
        ("fixture.heapitem", [["static Items", "Fixture.HeapItem[]", "Fixture.HeapItem"]]),
        ("WeaklyHeld", [["static Strong", "Fixture.HeapWeaklyHeld"]]),
        (
            "HeapDependent",
            [["static Key", "Fixture.HeapKey", "[value in a ConditionalWeakTable]", "Fixture.HeapDependent"]],
        ),
        ("short[]", [[f"static {field}", "Fixture.HeapShared", "System.Int16[]"] for field in ("First", "Second")]),
    ],
)
def test_roots_has_every_path_and_no_other(clrlens, planted, name, expected):
    assert sorted(row["path"] for row in paths(clrlens, planted["file"], "roots", "--type", name)) == expected


def test_sql_has_objects_types_and_references(clrlens, planted, work):
    def rows(sql):
        return [list(row.values()) for row in clrlens.json("query", planted["file"], sql)["tables"]["rows"]]

    assert rows("SELECT count(*), sum(bytes) FROM objects WHERE type = 'Fixture.HeapItem'") == [
        [planted["items"], planted["item_bytes"]]
    ]
    assert rows("SELECT retained_bytes FROM types WHERE name = 'Fixture.HeapLink'") == [[planted["link_bytes"]]]
    assert rows(
        "SELECT refs.root FROM objects JOIN refs AS field ON field.to_id = id JOIN refs ON refs.to_id = field.from_id "
        "WHERE type = 'System.Int16[]' AND dominator_id IS NULL ORDER BY 1"
    ) == [["static First"], ["static Second"]]
    listed = clrlens.json("query", planted["file"], "-o", "heap.sqlite")["tables"]["tables"]
    assert [table["name"] for table in listed] == ["objects", "types", "refs"]
    with contextlib.closing(sqlite3.connect(work / "heap.sqlite")) as database:
        assert database.execute("SELECT max(bytes) FROM objects").fetchone() == (planted["large_bytes"],)
    assert "another kind of file" in clrlens.run("query", planted["file"], "SELECT * FROM events", expect=3).stderr


def test_mistakes_get_a_next_step(clrlens, planted):
    file = planted["file"]
    assert "Did you mean HeapLink?" in clrlens.run("report", file, "roots", "--type", "HeapLnk").stdout
    assert "needs --type" in clrlens.run("report", file, "roots", expect=3).stderr
    assert "its views are: heap, objects, roots, leaks" in clrlens.run("report", file, "gc", expect=3).stderr
    assert "it is for these views: objects" in clrlens.run("report", file, "leaks", "--pinned", expect=3).stderr


def test_a_cut_or_damaged_file_is_refused(clrlens, planted, work):
    whole = planted["file"].read_bytes()
    damaged = whole.replace(b"MemoryGraph\6", b"MemoryGraph\7")
    for content, code, complaint in [
        (whole[: len(whole) // 2], 3, "cut short"),
        (whole[:-1], 3, "cut short"),
        (damaged, 3, "damaged before byte"),
        (perfview_file([("[.NET Roots]", 0, [])], version=7), 4, "version of the format"),
    ]:
        (work / "bad.gcdump").write_bytes(content)
        assert complaint in clrlens.run("report", "bad.gcdump", expect=code).stderr


def test_a_sampled_file_is_scaled_and_dead_objects_stand_apart(clrlens, work):
    nodes = [
        ("[.NET Roots]", 0, [1]),
        ("[static var App.Store.Orders]", 0, [2]),
        ("App.Order[] (Bytes > 1K,Ptrs,ElemSize=8)", 2000, [3, 4]),
        ("App.Order", 40, []),
        ("App.Order", 40, []),
        ("App.Dead\x1b[2J", 24, []),
    ]
    (work / "sampled.gcdump").write_bytes(perfview_file(nodes, {"App.Order": 100}))
    report = clrlens.json("report", "sampled.gcdump", "heap")
    assert codes(report) == ["sampled"]
    assert [(name, row["count"], row["retained_bytes"]) for name, row in types(report).items()] == [
        ("App.Order", 200, 8000),
        ("App.Order[]", 1, 10_000),
    ]
    assert [report["summary"][key] for key in ("objects", "bytes", "unreachable_bytes")] == [201, 10_000, 24]
    (path,) = paths(clrlens, "sampled.gcdump", "roots", "--type", "Order")
    assert path["path"] == ["static App.Store.Orders", "App.Order[]", "App.Order"]
    assert "App.Dead\\x1b[2J" in clrlens.run("gcdump", "report", "sampled.gcdump").stdout


def test_a_snapshot_of_format_version_1_still_opens(clrlens):
    file = machine.ROOT / "tests/data/format-1.gcdump.gz"
    assert types(clrlens.json("report", file, "heap"))["Fixture.HeapItem"]["count"] == 100
    assert "[value in a ConditionalWeakTable]" in paths(clrlens, file, "roots", "--type", "HeapDependent")[0]["path"]
