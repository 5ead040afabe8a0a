"""Hub and agent are killed, and the network between them fails. Nothing acknowledged is lost, and nothing doubled."""

import contextlib
import gzip
import hashlib
import random
import signal
import threading
import time

import pytest

from support.fleet import Hub, Node
from support.process import children_of, is_running, wait_until
from support.stand_ins import Network


def await_upload(network, step):
    """Returns as a request of that step of an upload sets out for the hub."""
    seen = threading.Event()
    network.on_request = lambda path: step in path and seen.set()
    assert seen.wait(120), f"no upload came to {step}"


def partition(network, node):
    """It begins between the hub's acknowledgement and the agent, and lasts while two more recordings are made."""
    acknowledged = len(network.acknowledged)
    network.on_answer = lambda path: len(network.acknowledged) > acknowledged and network.whole.clear()
    wait_until(lambda: not network.whole.is_set(), "an acknowledgement")
    network.on_answer = lambda path: None
    waiting = len(node.spooled())
    wait_until(lambda: len(node.spooled()) >= waiting + 2, "recordings during the partition")
    network.whole.set()
    wait_until(lambda: len(network.acknowledged) > acknowledged + 2, "uploads after the partition", timeout=150)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("kills", [4, pytest.param(50, marks=pytest.mark.long)])
def test_kills_and_a_partition(sandbox, kills):
    chance = random.Random(kills)
    hub, node = Hub(sandbox), Node(sandbox)
    apps = [node.app(env={"HOSTNAME": pod}) for pod in ("p1", "p2")]
    token = hub.new_agent("fleet", "--enrol")
    hub.run("schedule", "new", "api", "service=Fixture", "dotnet", "1s", 1)
    spooled = set()

    def note_spool():
        for file in node.spooled():
            with contextlib.suppress(FileNotFoundError):
                if file.stat().st_size:  # else it was killed while it was being added
                    spooled.add(hashlib.sha256(file.with_suffix(".data").read_bytes()).hexdigest())

    with Network(hub.port) as network:
        network.hangs_up = kills < 50  # the long test leaves that to the agent's deadlines
        agent = node.running_agent("--hub", network.url, token=token)
        for kill in range(kills):
            # An upload is brief, so most moments are drawn from within one.
            if step := chance.choice([None, "/uploads", "offset=", "/finish", "/finish"]):
                await_upload(network, step)
            time.sleep(chance.uniform(0, 2) if not step else 10 ** chance.uniform(-3, -0.5))
            if kill % 2:
                hub.kill()
                time.sleep(chance.uniform(0, 0.5))
                hub.start()
            else:
                workers = children_of(agent.pid)
                agent.signal(signal.SIGKILL)
                agent.wait(None)
                note_spool()
                wait_until(lambda workers=workers: not any(map(is_running, workers)), "the workers to end")
                agent = node.running_agent("--hub", network.url, token=token)
            if kill == kills // 2:
                partition(network, node)

        hub.run("schedule", "remove", "api")
        agent.wait_for("schedule api: removed")
        agent.wait_until(lambda: not children_of(agent.pid) and not node.spooled(), "an empty spool", timeout=150)
        agent.signal(signal.SIGTERM)
        agent.wait()

    hub.kill()
    hub.start()
    profiles = hub.profiles()
    stored = {profile["id"]: hub.file(profile) for profile in profiles}
    digests = {number: hashlib.sha256(trace).hexdigest() for number, trace in stored.items()}
    assert len(network.acknowledged) > kills // 2
    assert {(profile["id"], profile["sha256"]) for profile in network.acknowledged} <= set(digests.items())
    assert sorted(digests.values()) == sorted(network.announced | spooled)
    assert len({(profile["labels"]["pod"], profile["time"]) for profile in profiles}) == len(profiles)
    assert all(gzip.decompress(trace).startswith(b"Nettrace") for trace in stored.values())
    assert not list(node.state.glob("spool/*"))
    for app in apps:
        assert app.go()["pid"] == app.inner_pid

    hub.kill()
    assert hub.sql("PRAGMA integrity_check") == [("ok",)]
    assert hub.sql("PRAGMA foreign_key_check") == []
