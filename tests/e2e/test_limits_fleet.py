"""The limits of the hub and of agents, at each and beyond it, under caps on memory and time."""

import gzip
import os

import pytest

from support import fleet
from support.caps import MIB, cap, caps
from support.fleet import Node
from support.hub import Hub, speedscope
from support.process import wait_until
from support.stand_ins import ScriptedHub

MINUTE_MS, HOUR_MS, DAY_MS = 60_000, 3_600_000, 86_400_000


@pytest.fixture(scope="module")
def hub(module_sandbox):
    hub = Hub(module_sandbox).start()
    cap(hub.process.pid, memory_mb=128, cpu_s=60)
    return hub


def packed(size, packed_size=0):
    """Folded stacks of `size` bytes, as gzip of many members. An empty one's extra field pads it to `packed_size`."""
    line = b"a;" + os.urandom(8).hex().encode() + b" 1\n"
    head, full = line.ljust(size % MIB + MIB, b"\n"), (b"a;" + b"b" * (MIB - 5) + b" 1\n")
    data = gzip.compress(head) + gzip.compress(full) * (size // MIB - 1)
    padding = b"\x1f\x8b\x08\x04" + bytes(6) + (978).to_bytes(2, "little") + bytes(978) + b"\3" + bytes(9)
    return data + padding * ((packed_size - len(data)) // len(padding))


@pytest.mark.parametrize(
    ("size", "packed_size", "refusal"),
    [
        (256 * MIB + 1, 0, "more than 256 MiB"),
        pytest.param(256 * MIB, 0, None, marks=pytest.mark.long),
        pytest.param(300 * MIB, 300 * MIB // 199, None, marks=pytest.mark.long),
        pytest.param(300 * MIB, 300 * MIB // 201, "more than 29", marks=pytest.mark.long),
        pytest.param(4000 * MIB, 0, "expands to more than", marks=pytest.mark.long),
    ],
)
def test_an_upload_expands_200_times_or_to_256_mib(hub, size, packed_size, refusal):
    if refusal:
        assert refusal in hub.upload(packed(size, packed_size), expect=422)
    else:
        assert hub.upload(packed(size, packed_size))["kind"] == "trace"


LABELS = {f"label{number}": "é".ljust(256, "v") for number in range(32)}


@pytest.mark.parametrize("excess", [{"one": "more"}, {"label31": "v" * 257}], ids=["count", "length"])
def test_32_labels_of_256_characters(hub, excess):
    assert hub.upload(speedscope(A=1), labels=LABELS)["labels"] == LABELS
    assert "32 labels" in hub.post("uploads", {"size": 1, "labels": LABELS | excess}, expect=400)["detail"]
    kept = hub.upload(speedscope(A=1), hub.agent(f"with-{next(iter(excess))}"), labels=LABELS | excess)["labels"]
    assert kept == {name: value for name, value in LABELS.items() if name not in excess}


@pytest.mark.long
def test_a_merge_has_50_traces(hub):
    for number in range(100):
        hub.upload(speedscope(**{f"M{number}": 1}), labels={"service": "many"})
    reply = hub.call("GET", "merge?service=many&view=cpu")
    assert (reply.headers["X-Clrlens-Matched"], reply.headers["X-Clrlens-Merged"]) == ("100", "50")
    names = {row["name"] for row in reply.json["tables"]["methods"] if row["self"]}
    assert names == {f"App.Work.M{number}" for number in range(1, 100, 2)}


def test_a_comparison_knows_50_methods(hub):
    profile = hub.upload(speedscope(**{f"M{number}": 100 + number for number in range(60)}))
    known = hub.sql("SELECT key FROM details, json_each(shares, '$.cpu.methods') WHERE profile = ?", profile["id"])
    assert {name.rpartition(".")[2] for (name,) in known} == {f"M{number}" for number in range(10, 60)}


def test_what_waits_too_long_is_given_up(sandbox):
    hub = Hub(sandbox).start()
    enrolment = hub.agent("fleet", enrol=True)
    agents = [hub.post("enrol", {"name": name}, token=enrolment)["token"] for name in ("recent", "silent")]
    uploads = [hub.post("uploads", {"size": 1})["id"] for _ in range(2)]
    hub.agent("busy")
    orders = [hub.post("orders", {"agent": "busy", "target": target})["id"] for target in "AB"]
    hub.stop()
    for late, upload, order, name in zip((False, True), uploads, orders, ("recent", "silent"), strict=True):
        age = "UPDATE {} SET {} = unixepoch() * 1000 - ? WHERE {} = ?".format
        hub.sql(age("uploads", "touched", "id"), DAY_MS + (2000 if late else -HOUR_MS), upload)
        hub.sql(age("orders", "created", "id"), 2 * MINUTE_MS + (2000 if late else -MINUTE_MS), order)
        hub.sql(age("tokens", "last_seen", "name"), 7 * DAY_MS + (2000 if late else -HOUR_MS), name)
    hub.start()
    wait_until(lambda: hub.sql("SELECT id FROM uploads") == [(uploads[0],)], "the old upload to go")
    assert [hub.get(f"orders/{order}")["state"] for order in orders] == ["waiting", "failed"]
    hub.post("checkin", {}, token=agents[0])
    hub.post("checkin", {}, token=agents[1], expect=401)


@pytest.mark.long
def test_agents_ask_less_often_in_a_large_fleet(sandbox):
    hub = Hub(sandbox).start()
    token = hub.agent("first")
    assert hub.post("checkin", {}, token=token)["poll_seconds"] == 1
    for number in range(1100):
        hub.agent(f"agent-{number}")
    wait_until(lambda: hub.post("checkin", {}, token=token)["poll_seconds"] >= 25, "the count", pause=0.5)
    hub.stop()
    hub.start()
    wait_until(lambda: hub.post("checkin", {}, token=token)["poll_seconds"] == 25, "the count", pause=0.5)


AGENTS_LABELS = [f"--label=a{number}={'v' * 200}" for number in range(16)]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([*AGENTS_LABELS, "--label=b=v"], "more than 16 labels"), ([AGENTS_LABELS[0] + "v"], "longer than 200 bytes")],
    ids=["count", "length"],
)
def test_an_agent_has_16_labels_of_200_bytes(sandbox, labels, message):
    with ScriptedHub() as hub:
        agent = Node(sandbox).agent("--hub", hub.url, *labels, token="t", wrapper=caps())
        assert message in agent.wait(3).stderr


def test_an_agent_has_200_schedules_of_a_second_to_an_hour(sandbox):
    lengths = [0.999, 3600.001, 1, *[3600] * 200]
    usual = {"target": {"app": "Absent"}, "every_seconds": 86400, "profile": "gc-collect"}
    schedules = [usual | {"id": n, "name": f"s{n}", "duration_seconds": length} for n, length in enumerate(lengths, 1)]
    with ScriptedHub(schedules=schedules) as hub:
        agent = Node(sandbox).running_agent("--hub", hub.url, *AGENTS_LABELS, token="t", wrapper=caps())
        agent.wait_until(lambda: {"s1", "s2", "s203"} <= set(hub.errors), "the refusals")
    refused = {name: words for name, words in hub.errors.items() if "Absent" not in words}
    assert set(refused) == {"s1", "s2", "s203"}
    assert "a second to an hour" in refused["s1"] and "a second to an hour" in refused["s2"]
    assert "200 others" in refused["s203"]


@pytest.mark.long
def test_1000_recordings_wait(sandbox):
    node, usual = Node(sandbox), {"target": {"labels": {"service": "Fixture"}}, "profile": "gc-collect"}
    for _ in range(6):
        node.app()
    schedules = [usual | {"id": n, "name": f"s{n}", "every_seconds": 5, "duration_seconds": 5} for n in range(1, 201)]
    with ScriptedHub(schedules=schedules) as hub:
        agent = node.running_agent("--hub", hub.url, token="t", wrapper=caps(cpu_s=30))
        agent.wait_until(
            lambda: any("1000 recordings wait" in words for words in list(hub.errors.values())), "a refusal"
        )


@pytest.mark.long
def test_a_recording_is_ended_at_256_mib_and_kept(sandbox):
    hub, node = fleet.Hub(sandbox), Node(sandbox)
    app = node.app("excess", count=1_000_000, length=30_000)
    agent = node.running_agent("--hub", hub.url, token=hub.new_agent("a"), wrapper=caps(memory_mb=128, cpu_s=120))
    hub.run("schedule", "new", "storm", app.inner_pid, "dotnet", "1h", 600, "--profile", "exceptions")
    agent.wait_for(": recording ")
    app.send("go")
    agent.wait_for("ended early, at 256 MiB", timeout=150)
    hub.await_error("storm", "ended early, at 256 MiB")
    wait_until(lambda: node.spooled() or hub.profiles(), "the recording")
