"""Planted leaks, found from one snapshot and from several."""

import pytest

from support.heap import codes, perfview_file, snapshot, types

LEAKED = "Fixture.LeakedSession"
HOLDERS = {
    "dictionary": ["static Sessions", "System.Collections.Generic.Dictionary<System.Int32,Fixture.LeakedSession>"],
    "event": ["static Changed", "System.Action"],
    "timer": ["System.Threading.TimerQueue"],
    "table": ["static Keys", "Fixture.LeakKey", "[value in a ConditionalWeakTable]"],
}


def assert_held_by(row, through):
    assert row["path"][-1] == LEAKED
    assert row["path"][0].startswith("static ")
    assert set(HOLDERS[through]) <= set(row["path"]), row["path"]


@pytest.mark.parametrize("through", HOLDERS)
def test_a_leak_is_ranked_first_beside_a_larger_cache(clrlens, apps, through):
    app = apps.start("leak", through=through, count=2000)
    files = []
    for number in range(3):
        leaked = app.go()["leaked"]
        files.append(snapshot(clrlens, app, f"{number}.gcdump"))

    first = clrlens.json("diff", *files[:2])["tables"]["types"][0]
    assert (first["name"], first["count_before"], first["count_delta"]) == (LEAKED, 2000, 2000)
    assert_held_by(first, through)

    series = clrlens.json("diff", *files)
    first = series["tables"]["types"][0]
    assert (first["name"], first["counts"], first["grew_every_time"]) == (LEAKED, [2000, 4000, 6000], True)
    assert types(series)["Fixture.CachedPage"]["count_delta"] == 0
    assert_held_by(series["tables"]["paths"][0], through)

    cache, leak = clrlens.json("report", files[-1], "leaks")["tables"]["paths"][:2]
    assert (cache["type"], cache["holder"]) == ("Fixture.CachedPage", "static Cache")
    assert (leak["type"], leak["count"]) == (LEAKED, leaked)
    assert_held_by(leak, through)
    assert leak["holder"] in clrlens.run("diff", *files).stdout


def write_series(work, counts):
    """A file for each pair of counts: of a cache that fills once, and of a leak."""
    files = [f"{number}.gcdump" for number in range(len(counts))]
    for file, (cached, leaked) in zip(files, counts, strict=True):
        roots = [("[.NET Roots]", 0, list(range(1, 1 + cached + leaked)))]
        (work / file).write_bytes(
            perfview_file(roots + [("Cached", 100, [])] * cached + [("Leaked", 100, [])] * leaked)
        )
    return files


def test_what_grew_every_time_comes_before_what_grew_once(clrlens, work):
    files = write_series(work, [(0, 1), (50, 3), (50, 5)])
    rows = clrlens.json("diff", *files)["tables"]["types"]
    assert [(row["name"], row["grew_every_time"]) for row in rows] == [("Leaked", True), ("Cached", False)]
    assert [row["name"] for row in clrlens.json("diff", files[0], files[2])["tables"]["types"]] == ["Cached", "Leaked"]
    clrlens.run("diff", *files, "--fail-on", "bytes>+10%", expect=6)
    clrlens.run("diff", *reversed(files), "--fail-on", "bytes>+10%")


@pytest.mark.parametrize(("loose", "expected"), [(0, ["App.A", "System.Byte[]"]), (9, ["System.Byte[]", "App.A"])])
def test_arrays_that_several_leaks_bring_stay_behind_the_largest(clrlens, work, loose, expected):
    for count in (1, 2):
        nodes = [("[.NET Roots]", 0, [])]
        for name, size in [("App.A", 1200), ("App.B", 1100), ("App.C", 1000)] * count:
            nodes[0][2].append(len(nodes))
            nodes += [(name, 24, [len(nodes) + 1]), ("System.Byte[]", size, [])]
        nodes[0][2].extend(range(len(nodes), len(nodes) + loose * count))
        (work / f"{count}.gcdump").write_bytes(perfview_file(nodes + [("System.Byte[]", 1000, [])] * loose * count))
    grown = types(clrlens.json("diff", "1.gcdump", "2.gcdump"))
    assert list(grown)[:2] == expected
    assert grown["System.Byte[]"]["holder"] == ("[other root]" if loose else "[other root] and other paths")


def test_a_diff_tells_what_is_wrong_with_its_snapshots(clrlens, apps):
    app = apps.start("heap", count=1_500_000)
    first, second = snapshot(clrlens, app, "first.gcdump"), snapshot(clrlens, app, "second.gcdump")
    assert codes(clrlens.json("diff", second, first)) == ["out-of-order"]
    lossy = snapshot(clrlens, app, "lossy.gcdump", "--buffersize", 1, "--retry:false", expect=2)
    assert codes(clrlens.json("diff", first, lossy, expect=2)) == ["incomplete"]
    assert "incomplete" in codes(clrlens.json("diff", first, lossy, second, expect=2))
