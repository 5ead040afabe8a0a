"""An agent with a real hub and real processes."""

import gzip
import json
import os
import signal
from pathlib import Path

import pytest

from support import machine
from support.fleet import NO_PROXY, Hub, Node, free_port, is_listening
from support.process import children_of, wait_until
from support.recording import own_events, sampled_methods
from support.stand_ins import Proxy, ScriptedHub


@pytest.fixture
def node(sandbox, runtime):
    return Node(sandbox, runtime)


@pytest.fixture
def hub(sandbox):
    return Hub(sandbox)


def schedule(hub, name, target, *options, every="2s", seconds=1):
    hub.run("schedule", "new", name, target, "dotnet", every, seconds, *options)


def test_the_recipes(clrlens, sandbox, node):
    home = {"XDG_DATA_HOME": sandbox.work / "home"}
    app = node.app("hot", name="Orders.Api")
    made = clrlens.shell("clrlens agent new prod-api-1", env=home)
    (token,) = made.stdout.split()
    assert token not in made.stderr
    clrlens.shell(f"clrlens schedule new api {app.inner_pid} dotnet 30 60", env=home)

    port = free_port()
    server = clrlens.start("hub", "serve", "--listen", f"http://127.0.0.1:{port}", env=home)
    server.wait_until(lambda: is_listening(port))
    agent = node.running_agent("--hub", f"http://127.0.0.1:{port}", token=token)
    agent.wait_for(f"schedule api: recording Orders.Api (pid {app.inner_pid})")

    def listed(command):
        (rows,) = clrlens.json(command, "list", env=home)["tables"].values()
        return rows

    wait_until(lambda: listed("schedule")[0]["app"] == "Orders.Api", pause=0.2)
    (row,) = listed("schedule")
    assert (row["agent"], row["every_seconds"], row["duration_seconds"]) == ("prod-api-1", 1800, 60)
    assert [(row["name"], row["state"]) for row in listed("agent")] == [("prod-api-1", "online")]
    sockets = Path(f"/proc/{agent.pid}/net/tcp").read_text().splitlines()[1:]
    listening = {f"socket:[{line.split()[9]}]" for line in sockets if line.split()[3] == "0A"}
    assert not listening & {os.path.realpath(fd).rpartition("/")[2] for fd in Path(f"/proc/{agent.pid}/fd").iterdir()}

    # Stopping keeps the recording that is under way, and a restart does not repeat it.
    wait_until(lambda: any(file.stat().st_size for file in node.state.glob("spool/.clrlens-*")), "a part of the trace")
    agent.signal(signal.SIGTERM)
    agent.wait()
    (profile,) = listed("hub")
    assert (profile["schedule"], profile["service"], profile["previous"]) == ("api", "Orders.Api", None)
    (stored,) = json.loads((node.state / "schedules.json").read_text())["schedules"]
    assert 1500 < stored["due_unix_ms"] / 1000 - (node.state / "schedules.json").stat().st_mtime < 2000


def test_a_pid_stands_for_its_app(hub, node, oracle, work):
    first = node.app(name="Orders")
    node.app(name="Other")
    node.running_agent("--hub", hub.url, token=hub.new_agent("a"))
    schedule(hub, "api", first.inner_pid)
    hub.await_profiles(1)
    first.exit()
    hub.await_error("api", "no .NET process is named 'Orders'")
    assert "no .NET process is named" in hub.run("schedule", "list").stdout

    second = node.app("hot", name="Orders", env={"OTEL_RESOURCE_ATTRIBUTES": "service.version=2"})
    profile = hub.await_profiles(2, "version=2")[-1]
    assert {profile["service"] for profile in hub.profiles()} == {"Orders"}
    assert hub.rows("schedule")[0]["last_error"] is None
    hub.run("hub", "get", profile["id"], "-o", "got.nettrace")
    assert "Hot.Crunch" in sampled_methods(oracle, work / "got.nettrace")
    (started,) = own_events(oracle, work / "got.nettrace", "RecordingStarted")
    assert started["Sampler"] != "kernel" or started["FrequencyHz"] == 99
    assert hub.clrlens.json("report", "got.nettrace", "info")["summary"]["pid"] == second.inner_pid


def test_labels_cover_many_processes_on_enrolled_agents(sandbox):
    hub = Hub(sandbox, "https")
    token = hub.new_agent("fleet", "--enrol")
    schedule(hub, "all", "service=orders,namespace=prod")
    schedule(hub, "nobody", "service=none")
    attributes = "service.name=overruled, service.version = 1.4%2C%20%3Cb%3E ,k8s.namespace.name="
    east, west = Node(sandbox, name="east"), Node(sandbox, name="west")
    for node, pod, namespace in [(east, "p1", "prod"), (east, "p2", "prod"), (east, "t", "test"), (west, "p3", "prod")]:
        node.app(
            env={"HOSTNAME": pod, "OTEL_SERVICE_NAME": "orders", "OTEL_RESOURCE_ATTRIBUTES": attributes + namespace}
        )
    agents = [
        node.running_agent("--hub", hub.url, "--name", name, "--label", f"node={name}", "--label=zone=a=b", token=token)
        for node, name in [(east, "east"), (west, "west")]
    ]

    wait_until(lambda: len({profile["labels"]["pod"] for profile in hub.profiles()}) >= 3, "every pod", pause=0.2)
    common = {"service": "orders", "version": "1.4, <b>", "namespace": "prod", "app": "Fixture", "zone": "a=b"}
    assert {profile["labels"]["pod"]: (profile["agent"], profile["labels"]) for profile in hub.profiles()} == {
        pod: (name, common | {"pod": pod, "node": name})
        for pod, name in [("p1", "east"), ("p2", "east"), ("p3", "west")]
    }
    hub.await_error("nobody", "no")

    hub.run("schedule", "remove", "all")
    agents[0].wait_for("schedule all: removed")
    schedule(hub, "one", "service=orders,namespace=test", "--sample", 1)
    assert hub.await_profiles(1, "schedule=one")[0]["labels"]["pod"] == "t"

    # An agent that lost its state comes back under its name, unless that was revoked.
    agents[1].close()
    west.running_agent("--hub", hub.url, "--name", "west", token=token).wait_for("checked in at the hub as west")
    assert sorted(row["name"] for row in hub.rows("agent")) == ["east", "fleet", "west"]
    hub.run("agent", "revoke", "east")
    assert "does not accept this agent" in agents[0].wait(1).stderr
    assert json.loads((east.state / "schedules.json").read_text())["schedules"] == []


def test_profile_now_through_a_proxy(sandbox, node):
    hub = Hub(sandbox, "https")
    node.app(name="Orders")
    with Proxy(hub.port) as proxy:
        agent = node.running_agent(
            "--hub", "https://hub.test", token=hub.new_agent("a"), env={"https_proxy": proxy.url}
        )
        agent.wait_for("checked in")
        schedule(hub, "busy", "Orders", every="1m", seconds=60)
        agent.wait_for("schedule busy: recording")
        now = ("agent", "profile", "a", "orders", "--duration=1s", "--profile=wall", "--format=json")
        (profile,) = hub.run(*now).json["tables"]["profiles"]
        assert (profile["agent"], profile["schedule"], profile["service"]) == ("a", None, "Orders")
        assert hub.get(f"orders/{profile['order']}")["result"] == profile["id"]
        assert "there is no process 99999" in hub.run("agent", "profile", "a", 99999, expect=1).stderr
        assert set(proxy.asked) == {"CONNECT hub.test:443"}

        hub.run("schedule", "remove", "busy")
        agent.wait_until(lambda: not children_of(agent.pid), "the recording to be given up")
        assert len(hub.profiles()) == 1


def test_an_order_does_not_outlast_a_killed_agent(hub, node):
    app, token = node.app(), hub.new_agent("a")
    order = f"orders/{hub.post('orders', {'target': app.inner_pid, 'duration_seconds': 600})['id']}"
    agent = node.running_agent("--hub", hub.url, token=token)
    wait_until(lambda: hub.get(order)["state"] == "recording")
    agent.signal(signal.SIGKILL)
    agent.popen.wait()
    node.running_agent("--hub", hub.url, token=token)
    assert "was restarted" in wait_until(lambda: hub.get(order)["error"])


def test_only_the_right_hub_is_believed(sandbox, node):
    hub, impostor = Hub(sandbox, "https"), Hub(sandbox, "https", "impostor")
    token = hub.new_agent("a")
    for url, given in [(impostor.url, token), (hub.url, token.partition(".")[0])]:
        agent = node.running_agent("--hub", url, token=given)
        agent.wait_for("cannot check in")
        assert "certificate" in agent.stderr
        agent.signal(signal.SIGTERM)
        agent.wait()
    assert hub.rows("agent")[0]["state"] == "new"
    pin = token.partition(".")[2]
    node.running_agent("--hub", hub.url, "--pin", pin, token=token.partition(".")[0]).wait_for("checked in")
    assert "is running already" in node.agent("--hub", hub.url, token=token).wait(1).stderr


def test_the_spool_is_bounded_and_outlives_the_agent(hub, node):
    node.app()
    token = hub.new_agent("a")
    schedule(hub, "api", "Fixture", every="1s")
    agent = node.running_agent("--hub", hub.url, token=token)
    size = hub.await_profiles(1)[0]["bytes"]
    hub.kill()
    agent.close()

    agent = node.running_agent("--hub", hub.url, "--spool-size", int(2.5 * size), token=token)
    agent.wait_for("the spool is full")
    agent.signal(signal.SIGTERM)
    agent.wait()
    waiting = [file.with_suffix(".data").read_bytes() for file in node.spooled()]
    assert len(waiting) >= 2
    assert sum(map(len, waiting[:-1])) <= 2.5 * size
    assert all(gzip.decompress(trace).startswith(b"Nettrace") for trace in waiting)

    hub.start()
    hub.run("schedule", "remove", "api")
    node.running_agent("--hub", hub.url, token=token).wait_until(lambda: not node.spooled(), "an empty spool")
    stored = [hub.file(profile) for profile in hub.profiles()]
    assert [stored.count(trace) for trace in waiting] == [1] * len(waiting)


def test_the_state_of_the_first_release_is_read(node, work):
    with ScriptedHub() as hub:
        (node.state / "spool").mkdir(parents=True, mode=0o700)
        for file in (machine.ROOT / "tests/data/agent-state-1").rglob("*.*"):
            text = file.read_text().replace("https://hub.example.com", hub.url)
            (node.state / file.relative_to(machine.ROOT / "tests/data/agent-state-1")).write_text(text)
        agent = node.running_agent("--hub", hub.url, token="t")
        agent.wait_for("schedule api: removed")
        agent.wait_until(lambda: "api" in hub.errors, "the refusal to be reported")
    (upload,) = hub.uploads
    assert (upload["schedule"], upload["order"], upload["labels"]) == ("api", 7, {"service": "orders"})
    assert "no room for it" in hub.errors["api"]
    assert not node.spooled()


def test_a_hub_can_ask_for_a_profile_and_nothing_else(node, work):
    node.app()
    usual = {"target": {"app": "Fixture"}, "duration_seconds": 1, "profile": "gc-collect"}
    asked = {
        1: ({"profile": "wall --output=planted"}, "there is no profile"),
        2: ({"profile": "Microsoft-Windows-DotNETRuntime:0xffff:5"}, "there is no profile"),
        3: ({"duration_seconds": 1e300}, "from a second to an hour"),
        4: ({"target": {"port": "planted"}}, "no such kind of target"),
        5: ({"target": {"pid": -1}}, "no such kind of target"),
        6: ({"target": {"app": "-- touch planted"}}, "no .NET process is named"),
        7: ({"target": {"pid": 1}}, "not a .NET process"),
        8: ({"command": "touch planted", "output": "planted", "type": "dump"}, "no room for it"),
    }
    orders = [usual | change | {"id": number} for number, (change, _) in asked.items()]
    with ScriptedHub(orders=orders, schedules=[usual | {"id": 1, "name": "\x1b[2J", "every_seconds": 0}]) as hub:
        agent = node.running_agent("--hub", hub.url, token="t")
        agent.wait_until(lambda: len(hub.errors) == len(asked) + 1, "an answer to each")
    for number, (_, words) in asked.items():
        assert words in hub.errors[number]
    assert "between recordings" in hub.errors["\x1b[2J"]
    assert [upload["order"] for upload in hub.uploads] == [8]
    assert agent.stderr.count(": recording ") == 1
    assert not list(work.rglob("planted"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "somewhere to send"),
        ("--hub http://hub.test", "https"),
        ("--hub HUB --label service", "not a label"),
        ("--hub HUB --label a=1 --label a=2", "given twice"),
        ("--hub HUB --spool-size 100", "give it a unit"),
        ("--hub HUB --every 1m", "--every is for --pyroscope"),
        ("--hub HUB --token-file missing", "cannot read the file"),
        ("--pyroscope HUB", "needs --every"),
        ("--pyroscope HUB --every 5s --duration 10s", "between recordings"),
        ("--pyroscope HUB --every 5s --profile jit", "nothing that goes to Pyroscope"),
        ("--pyroscope http://pyroscope.test --every 5s", "without TLS"),
    ],
)
def test_wrong_options(clrlens, words, message):
    env = NO_PROXY | {"CLRLENS_TOKEN": "t", "CLRLENS_PYROSCOPE_TOKEN": "t"}
    words = words.replace("HUB", "http://127.0.0.1:1").split()
    alone = [*machine.offline(), *machine.in_container()]
    assert message in clrlens.run("agent", "run", "--state=state", *words, env=env, wrapper=alone, expect=3).stderr
