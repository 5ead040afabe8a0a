"""Pushing to Pyroscope, against a stand-in that was written from its source."""

import base64
import time

import pytest

from support.fleet import Hub, Node
from support.stand_ins import Pyroscope
from support.tools import read_pprof


@pytest.fixture
def pyroscope():
    with Pyroscope() as server:
        yield server


def decode(sandbox, push):
    """Returns the profile types, as Pyroscope names them, the nanoseconds under each function, and the pprof."""
    file = sandbox.work / "pushed.pprof"
    file.write_bytes(push["pprof"])
    pprof = read_pprof(sandbox, file)
    text = pprof["stringTable"]
    period = f"{text[pprof['periodType']['type']]}:{text[pprof['periodType']['unit']]}"
    name = push["labels"]["__name__"]
    types = [f"{name}:{text[kind['type']]}:{text[kind['unit']]}:{period}" for kind in pprof["sampleType"]]
    functions = {function["id"]: text[function["name"]] for function in pprof["function"]}
    names = {place["id"]: functions[place["line"][0]["functionId"]] for place in pprof["location"]}
    totals = dict.fromkeys(names.values(), 0)
    for sample in pprof["sample"]:
        assert not any(label["str"] for label in sample["label"])
        for place in set(sample["locationId"]):
            totals[names[place]] += sample["value"][1]
    return types, totals, pprof


def test_with_a_schedule_on_the_command_line(sandbox, pyroscope):
    node = Node(sandbox)
    node.app("hot", env={"OTEL_SERVICE_NAME": "orders {eu}, é", "HOSTNAME": "pod-1"})
    node.app(name="Other")
    pyroscope.refusal = (503, "unavailable", "no ingester is ready")
    agent = node.running_agent(
        *("--pyroscope", f"{pyroscope.url}/prefix/", "--pyroscope-tenant=team", "--target=pod=pod-1"),
        *("--every=3s", "--duration=2s", "--profile=cpu-sampling,wall"),
        *("--label=node=n1", "--label=app.kubernetes.io/part-of=shop", "--label=__name__=mine"),
        env={"CLRLENS_PYROSCOPE_TOKEN": "123:secret"},
    )
    agent.wait_for("no ingester is ready")
    pyroscope.refusal = None
    agent.wait_until(lambda: {push["id"] for push in pyroscope.pushes} > {pyroscope.refused[0]["id"]}, "a second try")
    agent.wait_until(lambda: len({push["labels"]["__name__"] for push in pyroscope.pushes}) == 2, "both kinds")
    pyroscope.refusal = (400, "invalid_argument", "outside of the ingestion window")
    agent.wait_for("Pyroscope refused a recording")
    assert "outside of the ingestion window" in agent.stderr
    assert "secret" not in agent.stderr
    agent.close()

    assert len({push["id"] for push in pyroscope.pushes}) == len(pyroscope.pushes)
    for name, kind in [("process_cpu", "cpu"), ("wall", "wall")]:
        push = next(push for push in pyroscope.pushes if push["labels"]["__name__"] == name)
        assert push["path"] == "/prefix/push.v1.PusherService/Push"
        assert push["headers"]["X-Scope-OrgID"] == "team"
        assert push["headers"]["Authorization"] == "Basic " + base64.b64encode(b"123:secret").decode()
        assert push["labels"] == {
            "__name__": name,
            "service_name": "orders {eu}, é",
            "app": "Fixture",
            "pod": "pod-1",
            "node": "n1",
            "app_kubernetes_io_part_of": "shop",
            "label___name__": "mine",
        }
        types, totals, pprof = decode(sandbox, push)
        assert f"{name}:{kind}:nanoseconds:{kind}:nanoseconds" in types
        (crunch,) = (total for function, total in totals.items() if "Hot.Crunch" in function)
        assert 0 < crunch <= pprof["durationNanos"]
        assert abs(pprof["timeNanos"] / 1e9 - time.time()) < 300


def test_beside_a_hub(sandbox, pyroscope):
    hub, node = Hub(sandbox), Node(sandbox)
    node.app("hot")
    token = hub.new_agent("a")
    hub.run("schedule", "new", "api", "Fixture", "dotnet", "1s", 1)
    pyroscope.refusal = (429, "resource_exhausted", "slow down")
    agent = node.running_agent("--hub", hub.url, "--pyroscope", pyroscope.url, token=token)
    hub.await_profiles(2)

    hub.kill()
    pyroscope.refusal = None
    agent.wait_until(lambda: len(pyroscope.pushes) >= 3, "pushes while the hub is away")
    assert {push["labels"]["service_name"] for push in pyroscope.pushes} == {"Fixture"}
    assert not any("Authorization" in push["headers"] for push in pyroscope.pushes)
