"""The `requests` and `database` views, activities in stack views, and the query that joins them, on tests/apps/Web."""

import json
import re
import signal
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import machine
from support.databases import PASSWORD
from support.sandbox import Sandbox
from support.tools import Microsoft, read_speedscope
from support.web import Web

FIND_ON_SQLITE = 'SELECT "i"."Id", "i"."Name" FROM "Items" AS "i" WHERE "i"."Id" = '
FIND_ON_POSTGRES = 'SELECT i."Id", i."Name" FROM "Items" AS i WHERE i."Id" = '


@pytest.fixture(scope="module", params=["10", pytest.param("8", marks=pytest.mark.long)], ids="net{}".format)
def web(request):
    sandbox = Sandbox()
    try:
        web = Web(sandbox, request.param)
        yield web
        web.close()
    finally:
        sandbox.close()


def report(web, file, *args, **options):
    return web.clrlens.json("report", file, *args, **options)


def by(key, rows):
    return {row[key]: row for row in rows}


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def starting(rows, text):
    (row,) = (row for row in rows if row["statement"].startswith(text))
    return row


def kernel_sampled(web, file):
    """The tables of `requests`, for a test that needs true CPU samples."""
    result = report(web, file, "requests")
    if result["summary"]["cpu_source"] != "kernel":
        machine.kernel_forbids(warnings(report(web, file, "cpu"))["cpu-weighted"])
    return result["tables"]


def run_commands(web):
    answers = {path: web.get(path) for path in ["/sqlite/7", "/sqlite/3", "/sqlite/1", "/ef-postgres/5", "/npgsql/4"]}
    web.get("/npgsql-error")
    web.get("/sqlclient/2")
    return answers


@pytest.fixture(scope="module")
def tour(web):
    """One recording of every kind of request."""
    with web.recording("tour", "--profile", "requests,gc-verbose") as recorder:
        answers = run_commands(web)
        for path in [
            *("/users/ann/orders/7?coupon=hunter2", "/users/users/orders/8", "/users/7/orders/7", "/files/a/b%20c.txt"),
            *("/call/60", "/job/40", "/import/40", "/database-job", "/allocate/40"),
        ]:
            answers[path] = web.get(path)
        web.get("/fail/now", status=500)
        web.get("/wp-admin/setup.php", status=404)
        *answers["parked"], answers["collect"] = web.get_all(["/parked/a", "/parked/b", "/parked/c", "/collect/3"])
        stuck = threading.Thread(target=web.get, args=["/parked/stuck"])
        stuck.start()
        web.get("/sleep/300")
    web.get("/collect/1")
    stuck.join()
    result = report(web, recorder.file, "requests")
    return SimpleNamespace(file=recorder.file, answers=answers, result=result, said=recorder.stderr, **result["tables"])


def test_requests_are_grouped_by_route(tour):
    counts = {row["name"]: row["count"] for row in tour.routes if row["kind"] == "request"}
    assert counts == {
        **{"GET /users/{name}/orders/{order}": 3, "GET /files/{path}": 1, "GET /sleep/{ms}": 3, "GET /call/{ms}": 1},
        **{"GET /sqlite/{count}": 3, "GET /ef-postgres/{count}": 1, "GET /npgsql/{count}": 1, "GET /npgsql-error": 1},
        **{"GET /sqlclient/{count}": 1, "GET /job/{ms}": 1, "GET /import/{ms}": 1, "GET /database-job": 1},
        **{"GET /allocate/{mb}": 1, "GET /fail/{reason}": 1, "GET [no route]": 1, "GET /parked/{name}": 3},
        **{"GET /collect/{parked}": 1},
    }
    summary = tour.result["summary"]
    assert (summary["requests"], summary["failed"]) == (sum(counts.values()), 1)
    routes = by("name", tour.routes)
    assert routes["GET /fail/{reason}"]["failed"] == 1
    assert routes["GET /sqlite/{count}"]["commands"] == 8 + 4 + 2
    sleeps = sorted(row["duration_ms"] for row in tour.slowest if row["name"] == "GET /sleep/{ms}")
    assert sleeps[0] > 45 and sleeps[-1] > 295
    assert routes["GET /sleep/{ms}"]["p50_ms"] == pytest.approx(sleeps[1], rel=0.01)
    assert routes["GET /sleep/{ms}"]["p99_ms"] == sleeps[2]


def test_the_profile_states_its_cost_and_takes_no_stacks_where_it_can(web, tour, oracle):
    assert "following requests costs" in tour.said
    stacks = oracle.stacks(tour.file, "Microsoft.AspNetCore.Hosting/RequestStart", "Microsoft.AspNetCore.Hosting/3")
    assert any(stack["frames"] for stack in stacks) == (web.runtime == "8")


def test_the_slowest_have_their_trace_ids_and_a_stuck_request_is_among_them(web, tour):
    slowest = by("url", tour.slowest)
    for path, answer in tour.answers.items():
        if path.startswith(("/users", "/sqlite", "/npgsql/")):
            assert (slowest[path]["trace_id"], slowest[path]["outcome"]) == (answer["trace"], "200")
    stuck = slowest["/parked/stuck"]
    assert stuck["outcome"] == "running" and stuck["duration_ms"] > 250 and len(stuck["trace_id"]) == 32
    closing = "SELECT min(time_ms) AS ms FROM events WHERE name = 'DCEndInit'"
    (rundown,) = web.clrlens.json("query", tour.file, closing)["tables"]["rows"]
    assert stuck["start_ms"] + stuck["duration_ms"] <= rundown["ms"]
    assert by("name", tour.routes)["GET /parked/{name}"]["unfinished"] == 1
    assert slowest["/fail/now"]["outcome"] == "failed"
    durations = [row["duration_ms"] for row in tour.slowest]
    assert durations == sorted(durations, reverse=True)


def test_calls_and_activities(web, tour):
    nested, routes = by("name", tour.nested), by("name", tour.routes)
    call = nested[f"GET {web.url}/sleep/{{id}}"]
    assert call["kind"] == "call" and 55 < call["max_ms"] <= tour.answers["/call/60"]["waited"]
    assert nested["Web.Jobs/Quote"]["max_ms"] >= call["max_ms"]
    assert (
        routes["GET /call/{ms}"]["http_ms"]
        == pytest.approx(call["http_ms"])
        == pytest.approx(call["total_ms"], rel=0.5)
    )
    job = routes["Web.Jobs/Reindex"]
    assert job["kind"] == "activity" and job["max_ms"] > 75
    assert routes["Web.Jobs/Purge"]["commands"] == 3
    assert "Web.Jobs/Purge" in warnings(tour.result)["activity-lost"]
    assert by("name", kernel_sampled(web, tour.file)["routes"])["Web.Jobs/Reindex"]["cpu_ms"] > 20


def test_any_start_and_stop_pair(web):
    with web.recording("pairs", "--profile", "requests", "--providers", "Web-Jobs") as recorder:
        web.get("/import/60")
    row = by("name", kernel_sampled(web, recorder.file)["routes"])["Web-Jobs/Import"]
    assert row["count"] == 1 and row["max_ms"] > 115 and row["cpu_ms"] > 30 and row["other_wait_ms"] > 30


def test_filters(web, tour):
    def routes(*args):
        result = report(web, tour.file, "requests", *args)
        return {row["name"]: row["count"] for row in result["tables"]["routes"]}, warnings(result).get("no-match")

    users = {"GET /users/{name}/orders/{order}": 3}
    assert routes("--activity", "users.*orders") == routes("--activity", *users) == (users, None)
    trace_id = tour.answers["/sqlite/7"]["trace"]
    for spelling in (trace_id.upper(), f"00-{trace_id}-00f067aa0ba902b7-01"):
        assert routes("--trace-id", spelling) == ({"GET /sqlite/{count}": 1}, None)
    assert "The nearest is GET /sqlite/{count}" in routes("--activity", "sqlit3")[1]
    assert "1" * 32 in routes("--trace-id", "1" * 32)[1]
    assert "32 hexadecimal digits" in web.clrlens.run("report", tour.file, "cpu", "--trace-id", "x", expect=3).stderr
    assert "--activity" in web.clrlens.run("report", tour.file, "gc", "--activity", "x", expect=3).stderr

    start_ms = by("url", tour.slowest)["/sleep/300"]["start_ms"]
    late, _ = routes("--from", f"{start_ms - 0.001:.3f}ms")
    assert late["GET /sleep/{ms}"] == 2 and "GET /sqlite/{count}" not in late
    assert report(web, tour.file, "database", "--trace-id", trace_id)["summary"]["commands"] == 8


def test_activities_in_other_stack_views(web, tour):
    rows = by("name", report(web, tour.file, "alloc", "--group-by", "activity")["tables"]["methods"])
    assert rows["GET /allocate/{mb}"]["total"] == pytest.approx(40e6, rel=0.2)
    only = report(web, tour.file, "alloc", "--activity", "allocate")
    assert only["summary"]["total"] == pytest.approx(rows["GET /allocate/{mb}"]["total"])
    (thrower,) = report(web, tour.file, "exceptions", "--activity", "fail", "--group-by", "activity")["tables"][
        "methods"
    ]
    assert thrower["name"] == "GET /fail/{reason}"
    (warning,) = (
        w for w in report(web, tour.file, "alloc", "--activity", "zzz")["warnings"] if w["code"] == "no-match"
    )
    assert "'zzz'" in warning["message"]
    kernel_sampled(web, tour.file)
    web.clrlens.run("report", tour.file, "cpu", "--activity", "Reindex", "--format", "speedscope", "-o", "job.json")
    frames = read_speedscope(web.sandbox.work / "job.json")["shared"]["frames"]
    assert any("Work.Burn" in frame["name"] for frame in frames)


@pytest.fixture(scope="module")
def twins(web):
    """Two requests of each route, which only their trace ids tell apart."""
    with web.recording("twins", "--profile", "requests,gc-verbose,waits") as recorder:
        answers = [web.get(f"/mixed/{ms}") for ms in (60, 200)]
        for mb in (10, 30):
            web.get(f"/allocate/{mb}")
        for reason in ("first", "second"):
            web.get(f"/fail/{reason}", status=500)
    slowest = report(web, recorder.file, "requests")["tables"]["slowest"]
    return SimpleNamespace(file=recorder.file, answers=answers, ids={row["url"]: row["trace_id"] for row in slowest})


def test_one_request_in_each_stack_view(web, twins):
    def only(view, url):
        return report(web, twins.file, view, "--trace-id", twins.ids[url])

    short = only("contention", "/mixed/60")["summary"]
    assert (short["count"], short["total"]) == (1, pytest.approx(twins.answers[0]["locked"], rel=0.25, abs=10))
    assert short["max_ms"] is None  # and not the other request's
    assert only("alloc", "/allocate/10")["summary"]["total"] == pytest.approx(10e6, rel=0.3)
    assert {row["message"] for row in only("exceptions", "/fail/second")["tables"]["messages"]} == {"second"}
    for view in ("contention", "waits"):
        each = [only(view, url)["summary"]["total"] for url in ("/mixed/60", "/mixed/200")]
        assert report(web, twins.file, view, "--activity", "mixed")["summary"]["total"] == pytest.approx(sum(each))
        assert not report(web, twins.file, view, "--activity", "fail", "--focus", "WaitForLock")["summary"]["total"]


def test_per_request_counts_only_the_selected_requests(web, twins):
    diff = web.clrlens.json("diff", twins.file, twins.file, "alloc", "--activity", "allocate", "--per", "request")
    assert diff["summary"]["denominator_after"] == 2
    assert diff["summary"]["total_after"] == pytest.approx(20e6, rel=0.2)


def test_a_routes_cpu_time_has_the_noise_of_its_samples(web, twins):
    kernel_sampled(web, twins.file)
    samples = report(web, twins.file, "cpu", "--activity", "mixed", "--focus", "Work.Burn")["summary"]["samples"]
    diff = web.clrlens.json("diff", twins.file, twins.file, "requests")
    row = by("name", diff["tables"]["routes"])["GET /mixed/{ms}"]
    assert row["cpu_ms_noise"] == pytest.approx(3 * (2 * samples) ** 0.5 * 1000 / 499, rel=0.25)


def test_merged_files_add_up(web, tour, twins):
    for view, table, key in [("requests", "routes", "name"), ("database", "statements", "statement")]:
        first, second, both = (
            report(web, *files, view) for files in ([tour.file], [twins.file], [tour.file, twins.file])
        )
        counts = [Counter({row[key]: row["count"] or 0 for row in r["tables"][table]}) for r in (first, second, both)]
        assert counts[0] + counts[1] == +counts[2]
        apart_ms = first["summary"]["duration_ms"] + second["summary"]["duration_ms"]
        assert both["summary"]["duration_ms"] == pytest.approx(apart_ms, abs=1)


def check_statements(result, answers):
    statements = result["tables"]["statements"]
    for text, expected in {
        FIND_ON_SQLITE: (11, 0, "EF Core"),
        FIND_ON_POSTGRES: (5, 0, "EF Core"),
        "SELECT ?, ... AS secret": (4, 0, "Npgsql"),
        "SELECT * FROM missing": (1, 1, "Npgsql"),
        "UPDATE stock SET sold = sold + ?": (2, 0, "SqlClient"),
        "UPDATE audit SET seen = seen + ?": (2, 0, "SqlClient"),
        "DELETE FROM closed": (1, 1, "SqlClient"),
    }.items():
        row = starting(statements, text)
        assert (row["count"], row["failed"], row["source"]) == expected
    assert starting(statements, FIND_ON_POSTGRES)["database"] == "postgres"

    repeat = starting(result["tables"]["repeats"], FIND_ON_SQLITE)
    assert (repeat["request"], repeat["most"], repeat["requests"], repeat["count"]) == ("GET /sqlite/{count}", 7, 2, 10)
    assert repeat["trace_id"] == answers["/sqlite/7"]["trace"]
    assert not any("COUNT" in row["statement"].upper() for row in result["tables"]["repeats"])
    use = starting(result["tables"]["requests"], FIND_ON_SQLITE)
    assert (use["request"], use["requests"], use["count"]) == ("GET /sqlite/{count}", 3, 11)


def test_commands_in_a_recording_of_requests(web, tour):
    result = report(web, tour.file, "database")
    check_statements(result, tour.answers)
    assert starting(result["tables"]["requests"], "SELECT now()")["request"] == "Web.Jobs/Purge"


@pytest.mark.parametrize("profile", ["database", "requests,database"])
def test_each_command_is_counted_once(web, profile):
    with web.recording("commands", "--profile", profile) as recorder:
        answers = run_commands(web)
    result = report(web, recorder.file, "database")
    check_statements(result, answers)
    assert result["summary"]["commands"] == 14 + 6 + 4 + 1 + 5
    assert starting(result["tables"]["statements"], FIND_ON_SQLITE)["caller"] == "Web.Commands.FindOneByOne"
    for secret in (PASSWORD, "Username="):
        assert secret.encode("utf-16-le") not in recorder.file.read_bytes()
    if profile == "database":
        requests = report(web, recorder.file, "requests")
        route = by("name", requests["tables"]["routes"])["GET /npgsql/{count}"]
        assert route["database_ms"] > 0 and route["cpu_ms"] is route["lock_ms"] is route["other_wait_ms"] is None
        assert "--profile requests" in warnings(requests)["not-followed"]
        gate = ["diff", recorder.file, recorder.file, "requests", "--fail-on"]
        assert "cannot judge" in web.clrlens.run(*gate, "routes.cpu_ms>+10%", expect=3).stderr
        web.clrlens.run(*gate, "routes.database_ms>+10%")


def test_microsofts_database_profile(web):
    file = web.sandbox.work / "microsoft.nettrace"
    command = ["dotnet-trace", "collect", "-p", web.app.pid, "--profile", "database", "-o", file]
    recorder = Microsoft(web.sandbox).start(*command)
    recorder.wait_until(lambda: file.exists() and file.stat().st_size, "the recording to start")
    web.get("/sqlite/6")
    recorder.signal(signal.SIGINT)
    recorder.wait()
    result = report(web, file, "database")
    assert result["summary"]["commands"] == 7
    assert starting(result["tables"]["requests"], FIND_ON_SQLITE)["request"] == "[no request]"
    assert "ConnectionString" not in json.dumps(result) and "Mode=Memory" not in json.dumps(result)


@pytest.mark.parametrize(("view", "secret"), [("requests", "hunter2"), ("database", "card-4111")])
def test_redact(web, tour, view, secret):
    assert secret in json.dumps(report(web, tour.file, view))
    assert secret not in json.dumps(report(web, tour.file, view, "--redact"))
    table = "commands" if view == "database" else view
    for command in (["view", tour.file, "-o", "-"], ["query", tour.file, f"SELECT * FROM {table}", "--format=json"]):
        assert secret in web.clrlens.run(*command).stdout
        assert secret not in web.clrlens.run(*command, "--redact").stdout


def test_a_trace_without_the_events_names_the_profile(web):
    with web.recording("hosting", "--profile", "gc-verbose") as recorder:
        web.get("/allocate/1")
    for args, profile in {
        "requests": "requests",
        "database": "database",
        "alloc --group-by activity": "requests",
    }.items():
        result = report(web, recorder.file, *args.split(), expect=3)
        assert f"--profile {profile}" in warnings(result)["not-recorded"]
        assert result["summary"].get("requests") is result["summary"].get("commands") is None


def test_the_manuals_query_lists_each_full_collection_with_the_requests_it_delayed(web, tour):
    queries = re.findall(r'clrlens query \S+ "(.*?)"', Path(machine.ROOT / "docs/query.md").read_text(), re.DOTALL)
    results = [web.clrlens.json("query", tour.file, sql)["tables"]["rows"] for sql in queries]
    assert len(results) > 3 and all(results)
    collect = tour.answers["collect"]
    delayed = [row for row in results[0] if row["number"] == collect["number"]]
    assert {row["trace_id"] for row in delayed} == {answer["trace"] for answer in (collect, *tour.answers["parked"])}
    for row in delayed:
        assert row["delayed_ms"] == pytest.approx(row["pause_ms"]) and row["pause_ms"] > collect["pause"] / 2
    parked = by("url", tour.slowest)["/parked/a"]
    assert parked["gc_ms"] >= delayed[0]["pause_ms"] - 0.001


@pytest.mark.quiet
def test_cpu_after_an_await_is_charged_to_its_route(web):
    paths = ["/after-delay/30", "/on-pool/15", "/sleep/30", "/background/5"] * 50
    with web.recording("shares", "--profile", "requests") as recorder:
        answers = web.get_all(paths, at_once=50)
    burnt = dict.fromkeys(("GET /after-delay/{ms}", "GET /on-pool/{ms}", "GET /sleep/{ms}", "[no request]"), 0)
    for name, answer in zip(list(burnt) * 50, answers, strict=True):
        burnt[name] += answer.get("cpu", 0)
    planted = {name: 100 * ms / sum(burnt.values()) for name, ms in burnt.items()}

    routes = by("name", kernel_sampled(web, recorder.file)["routes"])
    charged = {name: 100 * routes[name]["cpu_ms"] / sum(burnt.values()) for name in planted}
    assert charged.pop("[no request]") > planted["[no request]"] - 5  # the server's and the JIT's time is there too
    assert charged == pytest.approx({name: planted[name] for name in charged}, abs=5)
    assert sum(row["cpu_percent"] for row in routes.values()) == pytest.approx(100, abs=2)
    assert routes["GET /background/{ms}"]["cpu_percent"] < 5

    rows = by(
        "name", report(web, recorder.file, "cpu", "--group-by", "activity", "--focus", "Work.Burn")["tables"]["methods"]
    )
    rows["[no request]"] = rows["[no activity]"]
    assert {name: rows.get(name, {}).get("total_percent", 0) for name in planted} == pytest.approx(planted, abs=5)
    one = report(web, recorder.file, "cpu", "--trace-id", answers[0]["trace"])["summary"]["total"]
    assert one == pytest.approx(answers[0]["cpu"], rel=0.5)


@pytest.mark.quiet
def test_a_requests_time_is_split_as_planted(web):
    with web.recording("split", "--profile", "requests") as recorder:
        planted = web.get("/mixed/400")
    row = by("trace_id", kernel_sampled(web, recorder.file)["slowest"])[planted["trace"]]
    found = {
        "cpu": row["cpu_ms"],
        "locked": row["lock_ms"],
        "database": row["database_ms"],
        "waiting": row["other_wait_ms"],
    }
    assert found == pytest.approx({part: planted[part] for part in found}, rel=0.1)
    assert sum(found.values()) + row["gc_ms"] == pytest.approx(row["duration_ms"])
    blocked = report(web, recorder.file, "contention", "--trace-id", planted["trace"])["summary"]["total"]
    assert blocked == pytest.approx(planted["locked"], rel=0.1)


@pytest.mark.quiet
def test_without_the_kernel_the_runtimes_samples_are_charged(web):
    with web.recording("weighted", "--profile", "requests,wall", "--sampler", "runtime") as recorder:
        planted = web.get("/mixed/400")
    result = report(web, recorder.file, "requests")
    assert result["summary"]["cpu_source"] == "weighted"
    row = by("trace_id", result["tables"]["slowest"])[planted["trace"]]
    assert row["cpu_ms"] == pytest.approx(planted["cpu"], rel=0.1)
    waiting = report(web, recorder.file, "wall", "--trace-id", planted["trace"], "--focus", "WaitForLock")
    assert waiting["summary"]["total"] == pytest.approx(planted["locked"], rel=0.25)


@pytest.mark.smoke
def test_the_profile_starts_on_every_runtime_and_none_is_not_the_same_as_not_recorded(clrlens, apps):
    clrlens.run("trace", "collect", "-p", apps.start("idle").pid, "--profile", "requests", "--duration", "200ms")
    assert clrlens.json("report", "trace.nettrace", "requests")["summary"]["requests"] == 0
    assert clrlens.json("report", "trace.nettrace", "database")["summary"]["commands"] == 0
