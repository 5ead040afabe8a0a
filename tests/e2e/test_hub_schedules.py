"""What a hub asks of its agents, which these tests play."""

import pytest

from support.hub import Hub, speedscope
from support.process import wait_until


@pytest.fixture
def hub(sandbox):
    return Hub(sandbox).start()


def schedule(hub, expect=201, **fields):
    return hub.post("schedules", {"name": "api", "every_seconds": 60, "duration_seconds": 1} | fields, expect=expect)


def process(pid, app="Orders", **labels):
    return {"pid": pid, "app": app, "labels": labels}


def state(hub):
    (only,) = hub.get("schedules")["schedules"]
    return only


def test_a_pid_stands_for_its_app_and_the_last_result_shows(hub):
    agent = hub.agent("only")
    assert schedule(hub, target="1234")["last_error"] == "the agent only is not connected"

    def target(*processes, **news):
        return hub.post("checkin", {"processes": processes} | news, token=agent)["schedules"][0]["target"]

    assert target(process(7)) == {"pid": 1234}
    assert target(process(1234)) == target(process(1234, "Other")) == {"pid": 1234, "app": "Orders"}
    target(errors=[{"schedule": "api", "message": "it has gone"}])
    assert state(hub)["last_error"] == hub.get("agents")["agents"][0]["last_error"] == "it has gone"
    profile = hub.upload(speedscope(A=1), agent, schedule="api")["id"]
    assert (state(hub)["last_error"], state(hub)["last_profile"], state(hub)["app"]) == (None, profile, "Orders")
    assert hub.upload(b"\0nothing", agent, schedule="api", expect=422) == state(hub)["last_error"]
    hub.call("DELETE", "schedules/api")
    assert hub.post("checkin", {}, token=agent)["schedules"] == []


def test_labels_reach_future_agents(hub):
    assert "no connected agent sees" in schedule(hub, target="service=orders, namespace=prod")["last_error"]
    agent = hub.agent("later")
    work = hub.post("checkin", {"processes": [process(1, service="orders", namespace="test")]}, token=agent)
    assert work["schedules"][0]["target"] == {"labels": {"service": "orders", "namespace": "prod"}}
    assert state(hub)["last_error"]
    hub.post("checkin", {"processes": [process(1, service="orders", namespace="prod", pod="a")]}, token=agent)
    assert state(hub)["last_error"] is None


def test_a_sample_is_so_many_processes_of_the_whole_fleet(hub):
    agents = {name: hub.agent(name) for name in "abc"}
    seen = {"processes": [process(1, service="orders"), process(2, service="orders"), process(3, service="other")]}
    for token in agents.values():
        hub.post("checkin", seen, token=token)
    schedule(hub, target="service=orders", sample=4)
    wait_until(lambda: hub.get("orders")["orders"])
    work = {name: hub.post("checkin", seen, token=token) for name, token in agents.items()}
    chosen = {(name, order["target"]["pid"]) for name in agents for order in work[name]["orders"]}
    assert (len(chosen), len(hub.get("orders")["orders"])) == (4, 4)
    assert {pid for _, pid in chosen} == {1, 2}
    assert not any(work[name]["schedules"] for name in agents)

    order = hub.get("orders")["orders"][0]
    assert hub.upload(speedscope(A=1), agents[order["agent"]], order=order["id"])["schedule"] == "api"


def test_profile_now(hub):
    agent = hub.agent("only")
    done, failed, lost = (hub.post("orders", {"target": "Orders", "duration_seconds": 2})["id"] for _ in range(3))
    for _ in range(2):
        assert [order["id"] for order in hub.post("checkin", {}, token=agent)["orders"]] == [done, failed, lost]
    news = {"taken": [done, failed, lost], "errors": [{"order": failed, "message": "no such process"}]}
    assert hub.post("checkin", news, token=agent)["orders"] == []
    profile = hub.upload(speedscope(A=1), agent, order=done)["id"]
    assert hub.get(f"orders/{lost}")["state"] == "recording"
    hub.sql("UPDATE orders SET created = created - 3600000")
    wait_until(lambda: hub.get(f"orders/{lost}")["state"] == "failed")
    assert [(order["state"], order["result"], order["error"]) for order in hub.get("orders")["orders"][1:]] == [
        ("failed", None, "no such process"),
        ("done", profile, None),
    ]


def test_a_schedule_that_cannot_work_is_refused(hub):
    assert "no agent yet" in schedule(hub, 400, target="Orders")["detail"]
    hub.agent("a"), hub.agent("b")
    for fields, words in [
        ({"agent": None}, "there are 2 agents"),
        ({"agent": "c"}, "no agent named 'c'"),
        ({"target": "service="}, "not a list of labels"),
        ({"target": "0"}, "a pid"),
        ({"target": "5", "sample": 1}, "not of a pid"),
        ({"profile": "cpu-sampling,dump"}, "dump"),
        ({"duration_seconds": 61}, "cannot begin every"),
        ({"duration_seconds": 0.5}, "duration_seconds"),
        ({"every_seconds": 0}, "every_seconds"),
        ({"name": "x" * 101}, "1 to 100"),
    ]:
        assert words in schedule(hub, 400, **{"target": "Orders", "agent": "a"} | fields)["detail"]
    schedule(hub, target="Orders", agent="a")
    schedule(hub, 409, target="Orders", agent="b")


def test_an_order_fails_when_its_agent_goes_away_but_not_when_the_hub_did(hub):
    agents = {name: hub.agent(name) for name in ("silent", "alive")}
    orders = {name: hub.post("orders", {"agent": name, "target": "Orders"})["id"] for name in agents}
    for name, token in agents.items():
        hub.post("checkin", {"taken": [orders[name]]}, token=token)
    hub.sql("UPDATE tokens SET last_seen = last_seen - 61000 WHERE name = 'silent'")
    untaken = hub.post("orders", {"agent": "alive", "target": "Orders"})["id"]
    hub.sql("UPDATE orders SET created = 0 WHERE id = ?", untaken)
    wait_until(lambda: not hub.sql("SELECT 1 FROM orders WHERE state = 'waiting'"), "a turn of the upkeep")
    assert hub.get(f"orders/{orders['silent']}")["state"] == "recording"

    hub.sql("UPDATE settings SET value = value - 61000 WHERE key = 'serving_since'")
    assert "went away" in wait_until(lambda: hub.get(f"orders/{orders['silent']}")["error"])
    hub.post("checkin", {"just_started": True}, token=agents["silent"])
    assert hub.get(f"orders/{orders['alive']}")["state"] == "recording"
    hub.upload(speedscope(A=1), agents["silent"], order=orders["silent"])
    assert hub.get(f"orders/{orders['silent']}").items() >= {"state": "done", "error": None}.items()
