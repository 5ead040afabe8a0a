"""Which profiles a hub marks, and whom it tells. tests/unit/test_regression.c tries the statistics."""

import gzip

from support import machine
from support.fleet import Node
from support.hub import Hub, Webhook, speedscope
from support.process import wait_until

USUAL = {"Parse": 300, "Render": 600, "Store": 300}
SLOW = USUAL | {"Parse": 1200}


def verdicts(profiles):
    return [(profile["verdict"], profile["culprit"]) for profile in profiles]


def test_a_planted_change_is_a_regression_in_that_method(sandbox):
    node = Node(sandbox)
    app = node.app("traffic")
    with Webhook() as webhook:
        hub = Hub(sandbox, "--webhook", webhook.url).start()
        node.running_agent("--hub", hub.url, token=hub.agent("prod-api-1"))

        # The schedule is made anew for each run, so that no recording spans the change.
        def run(seconds=5):
            count = len(hub.profiles())
            hub.clrlens.run(
                "schedule", "new", "api", app.inner_pid, "dotnet", f"{3 * seconds}s", seconds, "--data", hub.data
            )
            profile = wait_until(lambda: hub.profiles()[count:], "a profile", pause=0.1)[0]
            hub.call("DELETE", "schedules/api")
            if hub.sql("SELECT standing FROM profiles WHERE id = ?", profile["id"]) == [("too-few-samples",)]:
                hub.call("DELETE", f"profiles/{profile['id']}")  # on a busy machine
                return run(2 * seconds)
            return profile

        profiles = [run(), run()]
        app.send("parse 10")
        planted = app.answers()["method"]
        profiles.append(run())
        assert verdicts(profiles) == [("first", None), ("unchanged", None), ("regression", planted)]
        assert [profile["previous"] for profile in profiles] == [None, profiles[0]["id"], profiles[1]["id"]]
        (notice,) = wait_until(lambda: [notice for notice in webhook.taken if notice["regressions"]])
        assert [regression["method"] for regression in notice["regressions"]] == [planted]


def test_more_traffic_is_no_regression(sandbox, apps, clrlens):
    hub = Hub(sandbox).start()
    app = apps.start("traffic", rate=10)
    for rate in (90, 10):
        clrlens.run("trace", "collect", "-p", app.pid, "--duration", "2.5s", "-o", "run.nettrace")
        app.send(f"rate {rate}")
        hub.upload((sandbox.work / "run.nettrace").read_bytes())
    quiet, busy = hub.profiles()
    changes = hub.get(f"compare?before={quiet['id']}&after={busy['id']}")["tables"]["methods"]
    assert {row["name"]: row["self_percent_delta"] for row in changes}["Fixture.Traffic.Render"] > 10
    assert busy["verdict"] == "unchanged"


def test_warm_up_is_neither_marked_nor_a_measure(sandbox):
    hub = Hub(sandbox).start()
    steady = hub.upload(speedscope(**USUAL), schedule="api", labels={"service": "Shop"})
    starting = gzip.decompress((machine.ROOT / "examples/shop/shop.nettrace.gz").read_bytes())
    hub.sql("UPDATE profiles SET time = 1000")
    warming = hub.upload(starting, schedule="api")
    assert (warming["verdict"], warming["previous"], warming["new_findings"]) == ("warm-up", steady["id"], 0)
    hub.sql("UPDATE profiles SET time = 2000 WHERE id = ?", warming["id"])
    later = hub.upload(speedscope(**SLOW), schedule="api", labels={"service": "Shop"})
    assert (later["verdict"], later["previous"]) == ("regression", steady["id"])


def test_each_schedule_and_service_has_its_own_history(sandbox):
    hub = Hub(sandbox).start()
    lines = [("api", "orders"), ("api", "billing"), ("other", "orders")]
    firsts = [hub.upload(speedscope(**USUAL), schedule=name, labels={"service": service}) for name, service in lines]
    seconds = [
        hub.upload(speedscope(**samples), schedule=name, labels={"service": service})
        for (name, service), samples in zip(lines, (SLOW, USUAL, {"Parse": 5}), strict=True)
    ]
    assert [profile["previous"] for profile in seconds] == [profile["id"] for profile in firsts]
    assert verdicts(seconds) == [("regression", "App.Work.Parse"), ("unchanged", None), ("too-few-samples", None)]
    (regression,) = hub.get(f"profiles/{seconds[0]['id']}")["regressions"]
    assert (regression["before_percent"], round(regression["after_percent"])) == (25, 57)
    assert "2.3 times" in regression["message"]


def test_the_webhook_hears_once_although_it_fails_and_the_hub_crashes(sandbox):
    with Webhook(*[503] * 100) as webhook:
        hub = Hub(sandbox, env={"CLRLENS_WEBHOOK": webhook.url}).start()
        labels = {"service": "<!channel>"}
        hub.upload(speedscope(**USUAL), labels=labels)
        hub.sql("DELETE FROM notices")
        marked = hub.upload(speedscope(**SLOW), labels=labels)
        # As in a rolling upgrade, old and new take turns.
        rest = [hub.upload(speedscope(**samples), labels=labels) for samples in (USUAL, SLOW)]
        assert [profile["verdict"] for profile in (marked, *rest)] == ["regression", "unchanged", "unchanged"]
        wait_until(lambda: marked["sha256"] in webhook.keys)
        hub.process.wait_for("will be asked again")
        assert "sesame" not in hub.process.stderr
        hub.process.close()

        webhook.script.clear()
        hub.start()
        wait_until(lambda: hub.metric("notices_waiting") == 0)
        (notice,) = webhook.taken
        assert (notice["profile"], webhook.keys[-1]) == (marked, marked["sha256"])
        assert "&lt;!channel&gt;" in notice["text"]
        assert "Regression: App.Work.Parse" in notice["text"]


def test_a_finding_is_new_once(sandbox, apps, clrlens):
    hub = Hub(sandbox).start()
    hub.upload(speedscope(**USUAL), labels={"service": "Fixture"})
    hub.sql("UPDATE profiles SET time = 1000")
    app = apps.start("exception-storm")
    app.send("go")
    for _ in range(2):
        clrlens.run("trace", "collect", "-p", app.pid, "--duration", "1s", "-o", "run.nettrace")
        hub.upload((sandbox.work / "run.nettrace").read_bytes())
    _, first, second = (
        {finding["id"]: finding["new"] for finding in hub.get(f"profiles/{profile['id']}")["findings"]}
        for profile in hub.profiles()
    )
    assert (first["exception-storm"], second["exception-storm"]) == (True, False)
    assert hub.profiles()[1] in hub.profiles("marked=true")
