"""`query`, against planted answers, TraceEvent, and Python's own SQLite."""

import sqlite3
import stat
from contextlib import closing
from types import SimpleNamespace

import pytest

from support import machine
from support.apps import Apps
from support.tools import Clrlens

OLD_TRACE = machine.ROOT / "tests/data/format-1.nettrace.gz"


def record(sandbox, scenario, profile, **options):
    file = sandbox.work / f"{scenario}.nettrace"
    app = Apps(sandbox).start(scenario, **options)
    recorder = Clrlens(sandbox).start("trace", "collect", "-p", app.pid, "--profile", profile, "-o", file)
    recorder.wait_for("Recording ")
    answers = app.go()
    app.exit()
    recorder.wait()
    return SimpleNamespace(file=file, answers=answers)


@pytest.fixture(scope="module")
def throws(module_sandbox):
    return record(module_sandbox, "exceptions", "cpu-sampling,gc-verbose")


def rows(clrlens, file, sql):
    return [tuple(row.values()) for row in clrlens.json("query", file, sql)["tables"]["rows"]]


def test_events_and_exceptions_are_those_that_traceevent_reads(clrlens, oracle, throws):
    assert rows(clrlens, throws.file, "SELECT count(*) FROM events") == [(oracle.info(throws.file)["events"],)]
    thrown = oracle.events(throws.file, "Microsoft-Windows-DotNETRuntime/80")
    expected = sorted((event["fields"]["ExceptionType"], event["fields"]["ExceptionMessage"]) for event in thrown)
    assert expected and sorted(rows(clrlens, throws.file, "SELECT type, message FROM exceptions")) == expected
    from_json = "SELECT json_extract(fields, '$.ExceptionType'), value FROM events, json_each(fields) "
    assert sorted(rows(clrlens, throws.file, from_json + "WHERE key = 'ExceptionMessage'")) == expected


def test_a_stack_keeps_its_id_from_one_query_to_the_next(clrlens, oracle, throws):
    counts = rows(clrlens, throws.file, "SELECT stack_id, count(*) FROM exceptions GROUP BY 1 ORDER BY 2 DESC")
    stack_id, count = counts[0]
    sql = f"SELECT name FROM stacks JOIN frames USING (frame_id) WHERE stack_id = {stack_id} AND is_user_code"
    names = [name for (name,) in rows(clrlens, throws.file, sql + " ORDER BY depth")]
    stacks = oracle.stacks(throws.file, "Microsoft-Windows-DotNETRuntime/80")
    (commonest,) = (stack for stack in stacks if stack["count"] == count)
    assert names[0] in next(frame for frame in commonest["frames"] if "System." not in frame.partition("(")[0])


def test_collections_and_their_pauses(clrlens, oracle, sandbox):
    file = record(sandbox, "collections", "gc-collect").file
    expected = [(gc["number"], gc["generation"]) for gc in oracle.gc(file)["collections"]]
    assert rows(clrlens, file, "SELECT number, generation FROM collections") == expected
    sql = "SELECT pause_ms, sum(end_ms - p.start_ms) FROM collections JOIN pauses p USING (number) GROUP BY number"
    pauses = rows(clrlens, file, sql)
    assert len(pauses) == len(expected) and all(whole == pytest.approx(parts, abs=1e-3) for whole, parts in pauses)


def test_samples_and_allocations_add_up_as_in_the_views(clrlens, sandbox):
    file = record(sandbox, "allocations", "cpu-sampling,gc-verbose").file
    for view, sql in {"alloc": "SELECT sum(bytes) FROM allocations", "cpu": "SELECT sum(cpu_ms) FROM samples"}.items():
        total = clrlens.json("report", file, view)["summary"]["total"]
        assert total and rows(clrlens, file, sql) == [(pytest.approx(total, rel=0.02),)]


def test_the_export_has_every_table_that_is_listed(clrlens, throws, work):
    listed = clrlens.json("query", throws.file)["tables"]
    counts = {table["name"]: table["rows"] for table in listed["tables"]}
    promised = "events samples stacks frames collections allocations exceptions requests commands"
    assert set(promised.split()) < set(counts)
    assert "time_ms" in clrlens.run("query", throws.file).stdout

    (work / "kept").write_text("kept")
    (work / "file:all.sqlite").symlink_to("kept")
    clrlens.run("query", throws.file, "-o", "file:all.sqlite")
    assert (work / "kept").read_text() == "kept" and len(list(work.iterdir())) == 2
    assert stat.S_IMODE((work / "file:all.sqlite").stat().st_mode) == 0o600
    with closing(sqlite3.connect(work / "file:all.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for name, count in counts.items():
            assert database.execute(f"SELECT count(*) FROM {name}").fetchone() == (count,)
            columns = [column[0] for column in database.execute(f"SELECT * FROM {name}").description]
            assert columns == [column["name"] for column in listed["columns"] if column["table"] == name]
        assert database.execute("SELECT count(*) FROM events WHERE NOT json_valid(fields)").fetchone() == (0,)

    clrlens.run("query", "missing.nettrace", "-o", "none.sqlite", expect=3)
    clrlens.run("query", throws.file, "SELECT 1", "-o", "none.sqlite", expect=3)
    assert len(list(work.iterdir())) == 2


def test_only_the_tables_that_are_named_are_loaded(clrlens):
    sql = "SELECT name AS samples FROM sqlite_schema WHERE NOT EXISTS (SELECT 1 FROM COMMANDS) -- events"
    result = clrlens.json("query", OLD_TRACE, sql)
    assert result["tables"]["rows"] == [{"samples": "commands"}]
    (warning,) = result["warnings"]
    assert warning["code"] == "empty-table" and "--profile database" in warning["message"]


def test_values_stay_what_they_are(clrlens):
    sql = "SELECT 1 a, 2.5 a, NULL n, x'00ff' b, '=1+' || char(27, 10) AS \"t\x1b\", 9007199254740993 big, '' e"
    assert clrlens.json("query", "-", sql, input=OLD_TRACE.read_bytes())["tables"]["rows"] == [
        {"a": 1, "a_2": 2.5, "n": None, "b": "00ff", "t\x1b": "=1+\x1b\n", "big": 9007199254740993, "e": ""}
    ]
    assert "\x1b" not in clrlens.run("query", OLD_TRACE, sql).stdout
    assert "'=1+" in clrlens.run("query", OLD_TRACE, sql, "--format", "csv").stdout

    many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600000) SELECT i FROM n"
    assert "(599,980 more)" in clrlens.run("query", OLD_TRACE, many).stdout
    assert clrlens.run("query", OLD_TRACE, many, "--format", "csv").stdout.split() == [
        "i",
        *map(str, range(1, 600_001)),
    ]


@pytest.mark.parametrize(
    ("sql", "messages"),
    [
        ("SELECT name\nFORM events", ["syntax error, at line 2, column 6: FORM  >>> events"]),
        ("SELECT 'é', nmae FROM events", ["line 1, column 13", ">>> nmae", "did you mean name?"]),
        ('SELECT "zzzzzz" FROM pauses', ["no such column", "pauses has number, start_ms, end_ms"]),
        ("SELECT * FROM event", [">>> event", "did you mean events?"]),
        ("SELECT * FROM zzzzzz", ["the tables are: events, samples"]),
        ("SELECT * FROM events WHERE", ["incomplete input, at line 1, column 27"]),
        ("SELECT 1; SELECT 2", ["a second one follows", ">>> SELECT 2"]),
        ("SELECT :x", ["parameter"]),
        ("SELECT abs(-9223372036854775807 - 1)", ["integer overflow"]),
        ("SELECT load_extension('x')", ["not authorized"]),
        (" -- nothing", ["it is empty"]),
        ("DELETE FROM events", ["read-only"]),
        ("INSERT INTO pauses VALUES (1, 2, 3) RETURNING *", ["read-only"]),
        ("ATTACH 'new.db' AS new", ["read-only"]),
        ("VACUUM INTO 'new.db'", ["read-only"]),
        ("PRAGMA temp_store_directory = '.'", ["read-only"]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_statement_says_where_and_writes_nothing(clrlens, work, sql, messages):
    result = clrlens.run("query", OLD_TRACE, sql, expect=3)
    assert all(message in result.stderr for message in messages), result.stderr
    assert not result.stdout and not list(work.iterdir())
