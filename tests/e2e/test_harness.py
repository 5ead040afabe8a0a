"""The yardsticks themselves: Microsoft's recorder and the oracle must find what the fixture says that it planted."""

import json
import signal
import urllib.request

import pytest

from support import machine
from support.peer import EVERYTHING, RUNTIME, SAMPLER


def test_the_oracle_gives_the_corpus_figures(oracle, corpus):
    for name, expected in json.loads((corpus / "expected.json").read_text()).items():
        if "events" in expected:
            info = oracle.info(corpus / name)
            assert (info["events"], info["lost_events"]) == (expected["events"], expected["lost_events"]), name
        if "gc" in expected:
            found = oracle.gc(corpus / name)
            assert {key: found[key] for key in expected["gc"]} == pytest.approx(expected["gc"], abs=0.05), name


@pytest.mark.long
@pytest.mark.parametrize("server", [False, True])
def test_planted_collections(peer_record, oracle, server):
    settings = {"COMPlus_gcServer": int(server), "DOTNET_GCDynamicAdaptationMode": 0}
    planted = peer_record("collections", f"{RUNTIME}:0x1:4", env=settings)
    found = oracle.gc("peer.nettrace")
    for key in ("count", "gen0", "gen1", "gen2", "server"):
        assert found[key] == planted[key], key
    rows = found["collections"]
    assert rows[0]["number"] == planted["first_number"]
    assert rows[0]["pinned_objects"] >= planted["pinned"]
    assert "BackgroundGC" in {row["type"] for row in rows}
    assert {"Induced", "AllocSmall", "AllocLarge"} <= {row["reason"] for row in rows}


@pytest.mark.long
def test_planted_allocations(peer_record, oracle):
    planted = peer_record("allocations", f"{RUNTIME}:0x1:5")
    ticks = [event["fields"] for event in oracle.events("peer.nettrace", f"{RUNTIME}/10")]
    for kind in (*planted["small"], planted["large"]):
        found = sum(tick["AllocationAmount64"] for tick in ticks if tick["TypeName"] == kind["type"])
        assert found == pytest.approx(kind["bytes"], rel=0.2)


@pytest.mark.long
@pytest.mark.since("6")
def test_planted_fields(peer_record, oracle):
    planted = peer_record("events", f"Fixture-Events:{EVERYTHING},Fixture-Structured:{EVERYTHING}")
    events = oracle.events("peer.nettrace", "Fixture-Events", "Fixture-Structured")
    assert {event["name"]: event["fields"] for event in events if event["name"] in planted} == planted


@pytest.mark.long
@pytest.mark.parametrize(
    ("scenario", "providers", "event"),
    [
        ("flood", f"Fixture-Flood:{EVERYTHING}", "Fixture-Flood/1"),
        ("exceptions", f"{RUNTIME}:0x8000:2", f"{RUNTIME}/80"),
        ("contention", f"{RUNTIME}:0x4000:4", f"{RUNTIME}/81"),
    ],
)
def test_planted_counts(peer_record, oracle, scenario, providers, event):
    planted = peer_record(scenario, providers)
    assert len(oracle.events("peer.nettrace", event)) == planted["count"] > 0


@pytest.mark.long
def test_planted_names(peer_record, oracle):
    planted = peer_record("names", f"{SAMPLER},{RUNTIME}:0x18:5")
    frames = "\n".join(frame for stack in oracle.stacks("peer.nettrace", SAMPLER) for frame in stack["frames"])
    for name in (planted["ready_to_run"], planted["generic_method"], "Box`1", "<FetchAsync>", "<WithLambda>"):
        assert name in frames
    loads = [event["fields"] for event in oracle.events("peer.nettrace", f"{RUNTIME}/143")]
    addresses = [load["MethodStartAddress"] for load in loads if load["MethodName"] in planted["dynamic_callees"]]
    assert len(set(addresses)) < len(addresses) == len(planted["dynamic_callees"])


@pytest.mark.long
@pytest.mark.parametrize("scenario", ["hot", "many-threads", "deep-stack", "exception-storm", "parent"])
def test_scenarios_answer(apps, scenario):
    app = apps.start(scenario, exit_code=5)
    assert app.go()
    app.exit(expect=5)


def test_an_app_runs_in_a_container_as_another_user(apps, runtime):
    app = apps.start("idle", uid=machine.NOBODY, wrapper=machine.in_container())
    answers = app.go()
    assert answers["pid"] == 1 != app.pid
    assert answers["runtime"].startswith(runtime)


@pytest.mark.since("8")
def test_the_shop_serves(apps):
    shop = apps.shop(load=1)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{shop.url}search?q=nordic+oak+dsk,+small") as response:
        assert json.load(response)["name"] == "nordic oak desk, small"
    shop.signal(signal.SIGTERM)
    assert shop.wait().stderr == ""
