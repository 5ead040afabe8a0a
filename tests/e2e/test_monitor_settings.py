"""Where the monitor's settings come from, what it makes of wrong ones, and how it takes in changes."""

import json
import re

import pytest

from support.monitor import Monitor, private_settings

PRIVATE = ("--urls", "http://127.0.0.1:0", "--metricUrls", "http://127.0.0.1:0", "--diagnostic-port", "port.sock")


@pytest.fixture
def run(clrlens, sandbox):
    def run(*command, content=None, env=None, expect=0):
        if content is not None:
            (sandbox.work / "my.json").write_bytes(
                content if isinstance(content, bytes) else json.dumps(content).encode()
            )
            command = (*command, "--configuration-file-path", "my.json")
        return clrlens.run("monitor", *command, env=private_settings(sandbox) | (env or {}), expect=expect)

    return run


def test_each_source_wins_over_those_before(run, sandbox):
    user = sandbox.folder("home") / ".config/dotnet-monitor"
    user.mkdir(parents=True)
    env, more = {}, []
    steps = {
        "command": lambda url: more.extend(["--urls", url]),
        "aspnet": lambda url: env.update(ASPNETCORE_URLS=url),
        "plain": lambda url: env.update(Urls=url),
        "user": lambda url: (user / "settings.json").write_text(json.dumps({"urls": url})),
        "shared": lambda url: (sandbox.folder("etc") / "settings.json").write_text(json.dumps({"URLS": url})),
        "key": lambda url: (sandbox.folder("etc") / "Urls").write_text(f"{url}\n"),
        "prefixed": lambda url: env.update(DotnetMonitor_Urls=url),
        "named": lambda url: more.extend(["--configuration-file-path", sandbox.work / "a.json"]),
    }
    (sandbox.work / "a.json").write_text('{"Urls": "http://named"}')
    assert run("config", "show").json["Urls"] == "https://localhost:52323"
    for name, step in steps.items():
        step(f"http://{name}")
        shown = run("config", "show", *more, env=env)
        assert (shown.json["Urls"], shown.stderr) == (f"http://{name}", "")
    assert re.search(r'"http://named", // .*a\.json', run("config", "show", "--show-sources", *more, env=env).stdout)


def test_a_variable_sets_one_element(run):
    content = {"DefaultProcess": {"Filters": [{"Key": "ProcessName"}]}}
    env = {
        "DefaultProcess__Filters__0__Value": "a",
        "DOTNETMONITOR_DEFAULTPROCESS__FILTERS__1__ProcessId": 1,
        "STORAGE": "x",
    }
    shown = run("config", "show", content=content, env=env)
    assert shown.json["DefaultProcess"]["Filters"] == [{"Value": "a", "Key": "ProcessName"}, {"ProcessId": "1"}]
    assert shown.stderr == ""


LENIENT = """// a comment
{ /* and another */ "globalCOUNTER": {"intervalseconds": "7", "MaxHistograms": null,},
  "Storage:DumpTempFolder": "/tmp/gr\\u00fc\u00dfe//", "Metrics": {"Enabled": "False"},
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_as_lenient_as_dotnet(run, encoding):
    shown = run("config", "show", content=LENIENT.replace("\n", "\r\n").encode(encoding))
    assert shown.json["globalCOUNTER"]["intervalseconds"] == "7"
    assert (shown.json["Storage"]["DumpTempFolder"], shown.json["Metrics"]["Enabled"]) == ("/tmp/grüße//", "False")
    assert shown.stderr == ""


def with_rule(trigger="Startup", action=None, settings=None, **trigger_settings):
    actions = [{"Type": action, "Settings": settings}] if action else []
    return {"CollectionRules": {"R": {"Trigger": {"Type": trigger, "Settings": trigger_settings}, "Actions": actions}}}


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (b'{\n"a": 1\n"b": 2}', 3, "my.json.*line 3"),
        (b"", 3, "my.json"),
        (b"[1]", 3, "one JSON object"),
        (b'{"Urls": "a", "urls": "b"}', 3, "Urls .*comes twice"),
        (b'{"a":' * 100, 3, "my.json"),
        (b" " * (2 << 20), 3, "larger than 1 MiB"),
        ({"Metrics": {"Enabled": "yes"}}, 3, r"Metrics:Enabled \(from my.json\): 'yes' is not true or false"),
        ({"Metrics": "on"}, 3, "Metrics .*a section belongs here"),
        ({"GlobalCounter": {"IntervalSeconds": 0}}, 3, "GlobalCounter:IntervalSeconds .*from 1 to 86400"),
        ({"DefaultProcess": {"Filters": [{"Value": "app"}]}}, 3, "Filters:0 .*not a process id"),
        ({"Urls": "ftp://127.0.0.1:0"}, 3, "Urls"),
        ({"CollectionRules": {"R": {"Trigger": "Gone"}}}, 3, "R:Trigger .*no template 'Gone'"),
        ({"CollectionRules": {"R": {"Limits": {"ActionCount": 1}}}}, 3, "CollectionRules:R .*Trigger is missing"),
        (with_rule("CpuUsge"), 3, "R:Trigger:Type .*did you mean CPUUsage"),
        (with_rule("CPUUsage", SlidingWindowDuration=30), 3, "SlidingWindowDuration .*counts days"),
        (with_rule("CPUUsage", GreaterThan=9, LessThan=3), 3, "has to be less"),
        (with_rule("AspNetRequestCount"), 3, "needs RequestCount"),
        (with_rule("AspNetResponseStatus", StatusCodes=["5xx"], ResponseCount=1), 3, "StatusCodes:0"),
        (with_rule(action="CollectDump"), 3, "Actions:0 .*needs Egress"),
        (with_rule(action="CollectDump", settings={"Egress": "gone"}), 3, "Settings:Egress .*no provider 'gone'"),
        (with_rule(action="Execute", settings={"Path": "/bin/$(Process.Name)"}), 3, "choose the program"),
        (
            with_rule(action="Execute", settings={"Path": "a", "Arguments": "$(Actions.B.Value)"}),
            3,
            "stands for nothing",
        ),
        (with_rule(action="LoadProfiler"), 4, "LoadProfiler is not supported"),
        ({"InProcessFeatures": {"ParameterCapturing": {"Enabled": True}}}, 4, "ParameterCapturing.*not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_setting_stops_the_start(run, content, code, message):
    assert re.search(message, run("collect", "--no-auth", *PRIVATE, content=content, expect=code).stderr, re.DOTALL)


def test_unknown_settings_warn_and_secrets_stay_hidden(run):
    store = {
        "BucketName": "b",
        "RegionName": "r",
        "AccessKeyId": "i",
        "SecretAccessKey": "hunter2",
        "SecretKey": "hunter3",
    }
    content = {"Egress": {"S3Storage": {"s": store}}, "Metrics": {"MetricCount": 3, "Enabeld": True}}
    shown = run("config", "show", content=content)
    assert "Metrics:Enabeld (from my.json): there is no such setting; did you mean Enabled?" in shown.stderr
    assert "Metrics:MetricCount (from my.json): this has no effect" in shown.stderr
    assert shown.json["Egress"]["S3Storage"]["s"]["BucketName"] == "b"
    assert "hunter" not in shown.stdout + shown.stderr
    assert run("config", "show", "--level", "Full", content=content).json["Egress"]["S3Storage"]["s"] == store


def test_changes_are_taken_in_and_a_bad_one_is_not(sandbox):
    def has_stacks():
        return {"name": "call_stacks", "enabled": True} in monitor.get("/info").json["capabilities"]

    # As Kubernetes mounts a ConfigMap, and swaps it.
    etc, key = sandbox.folder("etc"), "InProcessFeatures__CallStacks__Enabled"
    for version, value in (("..1", "true"), ("..2", "false")):
        (etc / version).mkdir()
        (etc / version / key).write_text(value)
    (etc / "..data").symlink_to("..1")
    (etc / key).symlink_to(f"..data/{key}")
    monitor = Monitor(sandbox, env={"Logging__Console__FormatterName": "json"})
    assert has_stacks()
    (etc / "..new").symlink_to("..2")
    (etc / "..new").rename(etc / "..data")
    monitor.wait_until(lambda: not has_stacks(), "the swap to count")

    stacks = {"InProcessFeatures": {"CallStacks": {"Enabled": True}}}
    monitor.write_settings(stacks | {"Metrics": {"Enabled": "perhaps"}})
    monitor.process.wait_for("the old ones stay")
    assert not has_stacks()
    monitor.reload(stacks | {"Urls": "http://127.0.0.1:0/"})
    assert has_stacks()
    entries = {entry["Message"]: entry["LogLevel"] for entry in map(json.loads, monitor.log.splitlines())}
    assert entries["the change to Urls takes effect at the next start"] == "Warning"
    assert [level for message, level in entries.items() if "Metrics:Enabled" in message] == ["Error"]
