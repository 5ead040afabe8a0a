"""Collection rules on real processes: each trigger, each action, the limits, and both modes."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import monitor_shapes as shapes
from support.monitor import Monitor, fetch
from support.monitor_shapes import shaped
from support.process import wait_until
from support.stores import Azurite, SeaweedFs

DEFAULTS = {"Actions": {"Egress": "folder"}, "Triggers": {"SlidingWindowDuration": "00:00:02"}}
FLOOD = [{"Name": "Fixture-Flood"}]


def part(kind, name=None, wait=None, **settings):
    """A trigger or an action."""
    return (
        {"Type": kind, "Settings": settings}
        | ({"Name": name} if name else {})
        | ({"WaitForCompletion": wait} if wait else {})
    )


def rule(app, trigger, *actions, **limits):
    return {
        "Filters": [{"ProcessName": app}],
        "Trigger": trigger,
        "Actions": actions,
        "Limits": {"ActionCount": 1} | limits,
    }


def shell(script, *words, **more):
    return part("Execute", Path="sh", Arguments=" ".join(["-c", f'"{script}"', "sh", *words]), **more)


def with_rules(rules, **more):
    return {"CollectionRules": rules, "CollectionRuleDefaults": DEFAULTS} | more


def fired(monitor, app):
    """How often each rule has."""
    names = shaped(monitor.get("/collectionrules", app).json, shapes.RULES)
    return {name: shaped(monitor.rule(app, name), shapes.RULE)["lifetimeOccurrences"] for name in names}


def wait_for_readings(monitor, app):
    monitor.wait_until(lambda: app.uid in monitor.get("/metrics").text, "the first readings")


def test_cpu_heap_and_exceptions_each_fire_once_into_stores_that_are_down(sandbox, oracle, microsoft, work):
    """In connect mode, where Microsoft's monitor runs no rules."""
    s3, azure = SeaweedFs(sandbox), Azurite(sandbox)
    hot = part("CollectTrace", Profile="Cpu", Duration="00:00:01", Egress="s3", ArtifactName="hot.nettrace")
    rules = {
        "Cpu": rule("Hot", part("CPUUsage", GreaterThan=0.5), hot),
        "Heap": rule(
            "Hoard", part("GCHeapSize", GreaterThan=30), part("CollectGCDump", Egress="azure", ArtifactName="heap")
        ),
        "Spike": rule(
            "Thrower",
            part("ExceptionRate", GreaterThan=50),
            part("CollectExceptions", Egress="s3", ArtifactName="thrown"),
            part("CollectExceptions", name="Second", Egress="azure", ArtifactName="thrown"),
        ),
    }
    egress = {"S3Storage": {"s3": s3.settings("rules")}, "AzureBlobStorage": {"azure": azure.settings("rules")}}
    monitor = Monitor(sandbox, with_rules(rules, Egress=egress), listen=False)
    inside = {"wrapper": monitor.beside()}
    hoard = monitor.start_app("hoard", name="Hoard", heap=40, **inside)
    thrower = monitor.start_app("exceptions", name="Thrower", count=200, **inside)
    wait_for_readings(monitor, thrower)
    assert (fired(monitor, hoard), fired(monitor, thrower)) == ({"Heap": 0}, {"Spike": 0})

    hoard.go()
    thrower.go()
    busy = monitor.start_app("hot", name="Hot", **inside)
    for app, name in ((hoard, "Heap"), (thrower, "Spike"), (busy, "Cpu")):
        assert monitor.wait_for_rule(app, name, "Finished")["lifetimeOccurrences"] == 1
    busy.exit()
    thrower.go()
    assert [row["status"] for row in monitor.get("/operations").json] == ["Running"] * 4

    for store in (s3, azure):
        store.start()
    try:
        wait_until(lambda: {row["status"] for row in monitor.get("/operations").json} == {"Succeeded"}, "uploads", 120)
        (work / "hot.nettrace").write_bytes(s3.read("rules", "hot.nettrace")[0])
        (work / "heap.gcdump").write_bytes(azure.read("rules", "heap")[0])
        for store in (s3, azure):
            assert store.read("rules", "thrown")[0].count(b"Fixture.PlantedException: planted\n") == 20
        headers = azure.read("rules", "thrown")[1]
        keys = ("CollectionRuleName", "ActionListIndex", "ActionName", "ArtifactSource_RuntimeInstanceCookie")
        metadata = [headers[f"x-ms-meta-DotnetMonitor_{key}"] for key in keys]
        assert metadata == ["Spike", "1", "Second", thrower.uid.replace("-", "")]
    finally:
        for store in (s3, azure):
            store.stop()
    assert "Hot.Crunch" in json.dumps(oracle.stacks(work / "hot.nettrace", "Microsoft-DotNETCore-SampleProfiler"))
    assert "Fixture.Hoard" in microsoft.run("dotnet-gcdump", "report", work / "heap.gcdump").stdout
    assert len(monitor.get("/operations").json) == 4


def test_counter_triggers_limits_and_templates(sandbox):
    """The app has a listener of its own, at another interval than one of the monitor's."""
    level = {"ProviderName": "Fixture-Counters", "CounterName": "level"}
    gauge = {"MeterName": "Fixture.Meter", "InstrumentName": "fixture.level", "SlidingWindowDuration": "00:00:01"}
    latency = gauge | {"InstrumentName": "fixture.latency", "GreaterThan": 900}
    rules = {
        "Between": rule("Fixture", part("EventCounter", GreaterThan=90, LessThan=110, **level)),
        "Below": rule("Fixture", part("EventCounter", LessThan=10, **level)),
        "Slowest": rule("Fixture", part("EventMeter", HistogramPercentile=99, **latency)),
        "Median": rule("Fixture", part("EventMeter", HistogramPercentile=50, **latency)),
        "Queue": rule("Fixture", part("ThreadpoolQueueLength", LessThan=1)),
        "Brief": rule("Fixture", part("ThreadpoolQueueLength"), RuleDuration="00:00:01"),
        "Throttled": {"Filters": ["Ours"], "Trigger": "High", "Actions": ["Nothing"], "Limits": "Twice"},
        "Other": rule("Another", part("Startup")),
    }
    templates = {
        "CollectionRuleFilters": {"Ours": {"Key": "CommandLine", "Value": "fixture.DLL", "MatchType": "Contains"}},
        "CollectionRuleTriggers": {"High": part("EventMeter", GreaterThan=50, **gauge)},
        "CollectionRuleActions": {"Nothing": part("Execute", Path="true")},
        "CollectionRuleLimits": {"Twice": {"ActionCount": 2, "ActionCountSlidingWindowDuration": "01:00:00"}},
    }
    intervals = {"IntervalSeconds": 1, "Providers": {"Fixture-Counters": {"IntervalSeconds": 2}}}
    settings = with_rules(rules, Templates=templates, GlobalCounter=intervals)
    monitor = Monitor(sandbox, settings)
    app = monitor.start_app("counters", listen="true")
    app.send("level 100")
    app.answers()
    throttled = monitor.wait_for_rule(app, "Throttled", "Throttled")
    assert throttled["actionCountSlidingWindowDurationLimit"] == "01:00:00"
    assert "00:58:00" < throttled["slidingWindowDurationCountdown"] <= "01:00:00"
    for name in ("Between", "Queue", "Brief"):
        monitor.wait_for_rule(app, name, "Finished")
    wait_until(lambda: (app.go(), time.sleep(0.3), fired(monitor, app)["Slowest"])[-1], "the percentile to fire")
    expected = {"Between": 1, "Below": 0, "Slowest": 1, "Median": 0, "Queue": 1, "Brief": 0, "Throttled": 2}
    assert fired(monitor, app) == expected

    del rules["Below"]
    rules["Other"] = rule("Fixture", part("Startup"))
    monitor.reload(settings)
    del expected["Below"]
    assert fired(monitor, app) == expected | {"Other": 1}


@pytest.mark.long
def test_two_listeners_at_five_seconds_beside_the_apps_own_at_one(sandbox, clrlens, work):
    level = {"ProviderName": "Fixture-Counters", "CounterName": "level", "SlidingWindowDuration": "00:00:10"}
    rules = {"High": rule("Fixture", part("EventCounter", GreaterThan=90, **level))}
    metrics = {"Providers": [{"ProviderName": "Fixture-Counters"}]}
    monitor = Monitor(sandbox, with_rules(rules, GlobalCounter={"IntervalSeconds": 5}, Metrics=metrics))
    app = monitor.start_app("counters", listen="true")
    options = ("-p", app.pid, "--counters", "Fixture-Counters", "--refresh-interval", 5, "--duration", "17s")
    collectors = {name: clrlens.start("counters", "collect", *options, "-o", name) for name in ("a.csv", "b.csv")}
    app.send("level 100")
    app.answers()

    with (
        monitor.open("/livemetrics", app, durationSeconds=-1) as first,
        monitor.open("/livemetrics", app, durationSeconds=-1) as second,
    ):
        for response in (first, second):
            readings = (json.loads(line.removeprefix(b"\x1e")) for line in response)
            assert any((reading["name"], reading["value"]) == ("level", 100) for reading in readings)
    monitor.wait_for_rule(app, "High", "Finished")
    assert fired(monitor, app) == {"High": 1}
    for name, collector in collectors.items():
        collector.wait()
        text = (work / name).read_text()
        assert 2 <= text.count("Level (m)") <= 4 and "Level (m),Metric,100\n" in text
    assert app.go()["heard"] > 0


def test_request_triggers(sandbox):
    def requests(kind, **settings):
        return rule("Web", part(kind, SlidingWindowDuration="00:10:00", **settings), ActionCount=9)

    slow = {"RequestCount": 1, "RequestDuration": "00:00:01"}
    rules = {
        "Count": requests(
            "AspNetRequestCount", RequestCount=3, IncludePaths=["/answer/**/*"], ExcludePaths=["**/*.js"]
        ),
        "Status": requests("AspNetResponseStatus", StatusCodes=["418", "500-599"], ResponseCount=2),
        "Hangs": requests("AspNetRequestDuration", IncludePaths=["/parked/*"], **slow),
    }
    monitor = Monitor(sandbox, with_rules(rules))
    web = monitor.start_web()

    def ask(*paths):
        for path in paths:
            fetch(web.url + path, expect=None)

    with ThreadPoolExecutor() as pool:
        ask("/answer/404/a", "/answer/418/b/c.js", "/answer/200/c", "/log/1")
        pool.submit(ask, "/parked/a")
        try:
            monitor.wait_until(lambda: fired(monitor, web)["Hangs"], "a request that hangs to count")
        finally:
            ask("/collect/1")
    assert fired(monitor, web) == {"Count": 0, "Status": 0, "Hangs": 1}
    ask("/answer/503/d")
    monitor.wait_until(lambda: fired(monitor, web) == {"Count": 1, "Status": 1, "Hangs": 1})

    monitor.get("/trace", web, profile="requests", durationSeconds=0)  # whose end clears what the triggers asked for
    monitor.wait_until(lambda: ask("/answer/500/e") or time.sleep(0.1) or fired(monitor, web)["Status"] > 1)


def test_startup_actions_begin_before_the_app_does(sandbox, oracle, work):
    stopping = {"ProviderName": "Fixture-Flood", "EventName": "Numbered", "PayloadFilter": {"padding": "planted"}}
    actions = [
        part("SetEnvironmentVariable", Name="PLANTED", Value="by $(Process.ProcessId)"),
        part("GetEnvironmentVariable", name="Read", Name="PLANTED"),
        shell("exit 7", name="Failed", IgnoreExitCode=True),
        part("Execute", Path="touch", Arguments="$(Actions.Read.Value) code-$(Actions.Failed.ExitCode)"),
        part("CollectTrace", Providers=FLOOD, StoppingEvent=stopping, Duration="00:05:00", ArtifactName="first"),
    ]
    failing = [shell("exit 3", wait=True), part("Execute", Path="touch", Arguments="never")]
    rules = {"Start": rule("Fixture", part("Startup"), *actions), "Fails": rule("Fixture", part("Startup"), *failing)}
    monitor = Monitor(sandbox, with_rules(rules))
    app = monitor.start_app("incident", rate=1)
    assert monitor.rule(app, "Start")["state"] == "ActionExecuting"
    app.go()
    monitor.wait_for_rule(app, "Start", "Finished")
    assert oracle.events(monitor.egress / "first", "Fixture-Flood/Numbered")[0]["fields"]["number"] == 0
    assert {file.name for file in work.iterdir()} == {f"by {app.pid}", "code-7"}
    assert "exit code 3" in monitor.log
    assert "30 s" not in monitor.log


def test_every_collection_and_the_seconds_before_the_trigger(sandbox, oracle, work):
    brief = {"Duration": "00:00:01"}
    actions = [
        part("CollectTrace", Providers=FLOOD, PreTriggerDuration="00:00:20", ArtifactName="before", **brief),
        part("CollectStacks", name="Stacks", ArtifactName="$(Monitor.HostName)-$(Process.RuntimeId)"),
        part("Execute", Path="cp", Arguments="$(Actions.Stacks.EgressPath) copy.json"),
        part("CollectLiveMetrics", Duration="00:00:02", ArtifactName="metrics"),
        part("CollectLogs", ArtifactName="logs", **brief),
        part("CollectReport", View="gc", ArtifactName="report", **brief),
        part("RunDoctor", wait=True, ArtifactName="doctor", Duration="00:00:02"),
        part("CollectDump", Type="Mini"),
        part("CollectStacks", ArtifactName="after the dump"),
    ]
    monitor = Monitor(sandbox, with_rules({"All": rule("Fixture", part("ExceptionRate", GreaterThan=0), *actions)}))
    app = monitor.start_app("incident", rate=1)
    wait_for_readings(monitor, app)
    monitor.wait_until(lambda: any(b"N\0u\0m\0b\0e\0r\0e\0d" in f.read_bytes() for f in sandbox.tmp.glob("*.nettrace")))
    assert monitor.get("/operations").json == []
    written = app.go()["written"]
    monitor.wait_for_rule(app, "All", "Finished")

    assert {row["status"] for row in monitor.get("/operations").json} == {"Succeeded"}, monitor.log
    files = {file.name: file for file in monitor.egress.iterdir()}
    numbers = [event["fields"]["number"] for event in oracle.events(files.pop("before"), "Fixture-Flood/Numbered")]
    assert {written - 2, -1, written + 2} <= set(numbers)
    assert files.pop(f"{socket.gethostname()}-{app.uid}").read_text() == (work / "copy.json").read_text()
    shaped(json.loads((work / "copy.json").read_text()), shapes.STACKS)
    assert '"name":"cpu-usage"' in files.pop("metrics").read_text()
    assert files.pop("logs").read_text() == ""
    assert [json.loads(files.pop(name).read_text())["view"] for name in ("report", "doctor")] == ["gc", "doctor"]
    assert "Main" in files.pop("after_the_dump").read_text()
    ((name, dump),) = files.items()
    assert (name[:5], dump.read_bytes()[:4]) == ("core_", b"\x7fELF")
    wait_until(lambda: not monitor.workers() and not list(sandbox.tmp.glob("*.nettrace*")), "the ring to go")


def test_a_name_steers_nothing(sandbox, work):
    name = '-x;touch pwned;$(Process.ProcessId)`id`"\r\nX-Evil: 1 ..'
    actions = [
        shell("echo $(Process.Name) $(Process.CommandLine) > in-script"),
        shell("echo $# > count", "$(Process.Name)", "$(Process.CommandLine)"),
        part("Execute", Path="touch", Arguments="$(Process.Name)"),
        part("CollectStacks", ArtifactName="../$(Process.Name)"),
    ]
    monitor = Monitor(
        sandbox,
        with_rules(
            {"All": {"Trigger": part("GCHeapSize", LessThan=999), "Actions": actions, "Limits": {"ActionCount": 1}}}
        ),
    )
    app = monitor.start_app("idle", wrapper=["bash", "-c", 'exec -a "$0" "$@"', name])
    assert monitor.get("/process", app).json["name"] == name
    monitor.wait_for_rule(app, "All", "Finished")

    tamed = "_x_touch_pwned___Process.ProcessId__id____X-Evil__1_._"
    assert {file.name for file in work.iterdir()} == {"in-script", "count", tamed}
    assert (work / "in-script").read_text().split()[0] == tamed
    assert (work / "count").read_text() == "2\n"
    assert [file.name.endswith(tamed) for file in monitor.egress.iterdir()] == [True]
    assert "X-Evil" not in monitor.get("/stacks", app).headers
    assert "\nX-Evil" not in monitor.log + monitor.get("/metrics").text


@pytest.mark.long
def test_a_sliding_window_opens_again(sandbox):
    limits = {"ActionCountSlidingWindowDuration": "00:00:04"}
    monitor = Monitor(sandbox, with_rules({"Again": rule("Fixture", part("GCHeapSize", LessThan=999), **limits)}))
    app = monitor.start_app("idle")
    monitor.wait_for_rule(app, "Again", "Throttled")
    again = monitor.wait_until(lambda: (now := monitor.rule(app, "Again"))["lifetimeOccurrences"] == 2 and now)
    assert again["slidingWindowOccurrences"] == 1
