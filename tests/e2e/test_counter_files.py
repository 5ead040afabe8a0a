"""`report FILE counters`, on files as tools and spreadsheets write them."""

import json
from datetime import datetime, timedelta

import pytest

from support.recording import TRACE

HEADER = ("Timestamp", "Provider", "Counter Name", "Counter Type", "Mean/Increment")
START = datetime(2025, 3, 14, 23, 59, 57)
SERIES = {
    "Heap (MB)": [1000.5, 2000.5, 3000.5, 4000.5, 5000.5],
    'Tagged[path=/a,b "c"]': [3, 3, 3, 3, 3],
    "=Falling": [0.125, 0.1, 0.075, 0.05, 0.025],
}
EXPECTED = {
    "Heap (MB)": (1000.5, 3000.5, 5000.5, "rising", "▂▄▅▇█"),
    'Tagged[path=/a,b "c"]': (3, 3, 3, "steady", "█████"),
    "=Falling": (0.025, 0.075, 0.125, "falling", "█▇▅▄▂"),
}


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def csv_text(separator=",", time="%Y-%m-%dT%H:%M:%SZ", number=str, name=quoted, end="\n", above="", order=1):
    rows = [
        ((START + timedelta(seconds=i)).strftime(time), "App", name(title), "Metric", number(values[i]))
        for i in range(5)
        for title, values in SERIES.items()
    ]
    return above + "".join(separator.join(row) + end for row in (HEADER, *rows[::order]))


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def figures(report):
    rows = report["tables"]["counters"]
    return {row["name"]: (row["min"], row["mean"], row["max"], row["trend"], row["sparkline"]) for row in rows}


SPELLINGS = {
    "ours": csv_text().encode(),
    "microsoft": csv_text(time="%m/%d/%Y %H:%M:%S", name=str).encode(),
    "microsoft with decimal commas": csv_text(time="%d.%m.%Y %H:%M:%S", name=str, number=german).encode(),
    "semicolons": csv_text(";", "%d.%m.%Y %H:%M:%S", german, end="\r\n", above="sep=;\r\n").encode("utf-8-sig"),
    "title": csv_text(time="%d/%m/%y %I:%M:%S %p", above='Counters of "Shop,,,,\n,,,,\n').encode(),
    "tabs": csv_text("\t", "%d-%b-%Y %H:%M:%S", lambda n: f"{n:,}".replace(",", "\u202f")).encode("utf-16"),
    "thousands": csv_text(number=lambda n: quoted(f"{n:,}"), end=",,\n").encode(),
    "latest first": csv_text(order=-1).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_result(clrlens, spelling):
    report = clrlens.json("report", "-", "counters", input=SPELLINGS[spelling])
    assert (figures(report), report["summary"]["duration_ms"], report["warnings"]) == (EXPECTED, 4000, [])


def test_a_name_may_span_lines(clrlens):
    name = "short\n" + "long " * 100
    text = ",".join(HEADER) + f"\n2025-03-14 10:00:00,App,{quoted(name + 'x')},Metric,1\n"
    assert list(figures(clrlens.json("report", "-", input=text.encode()))) == [name + "x"]


def test_what_is_doubtful_is_named(clrlens):
    def codes(text):
        report = clrlens.json("report", "-", "counters", input=text.encode())
        assert figures(report) == EXPECTED
        return [warning["code"] for warning in report["warnings"]]

    assert codes(csv_text(time="01/02/2025 10:00:0%w")) == ["ambiguous-date"]
    assert codes(csv_text(time="%m/%d/%Y %H:%M")) == ["coarse-times"]
    assert codes(csv_text() + "Total,,,,15021\n") == ["skipped-rows"]

    text = ";".join(HEADER) + "\n2025-03-14 10:00:00;App;Heap;Metric;1,234\n"
    assert "'1,234' in line 2 is ambiguous" in clrlens.run("report", "-", input=text.encode(), expect=3).stderr
    text = ";".join(HEADER[:4]) + "\n2025-03-14 10:00:00;App;Heap;Metric\n"
    assert "no column 'Mean/Increment'" in clrlens.run("report", "-", input=text.encode(), expect=3).stderr


def test_json_that_its_writer_left_unfinished(clrlens):
    events = [
        {"timestamp": f"2025-03-14T10:00:0{i}.1234567+01:00", "provider": "App", "name": name, "value": values[i]}
        for i in range(5)
        for name, values in SERIES.items()
    ]
    text = json.dumps({"TargetProcess": "dotnet", "Events": events})
    assert figures(clrlens.json("report", "-", input=text.encode())) == EXPECTED
    cut = clrlens.json("report", "-", input=(text[:-2] + ', {"time').encode())
    assert (figures(cut), [warning["code"] for warning in cut["warnings"]]) == (EXPECTED, ["truncated"])
    later = clrlens.json("report", "-", "counters", "--from", "2.5s", input=text.encode())
    assert figures(later)["Heap (MB)"][:3] == (4000.5, 4500.5, 5000.5)


def test_a_trace_that_holds_counters(clrlens, apps):
    app = apps.start("counters")
    providers = "Fixture-Counters:0:1:EventCounterIntervalSec=1"
    clrlens.run("trace", "collect", "-p", app.pid, "--providers", providers, "--duration", "2.5s")
    found = figures(clrlens.json("report", TRACE, "counters"))
    assert found["Level (m)"][:3] == (42.5, 42.5, 42.5)
    assert found["Memory: Code (MB)"][0] > 10
