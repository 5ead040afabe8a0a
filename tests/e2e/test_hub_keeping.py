"""A hub's data over time: retention, stores, backups, and the index of an earlier release."""

import gzip
import hashlib
import shutil
import sqlite3

import pytest

from support import machine
from support.hub import Hub, speedscope
from support.process import wait_until
from support.stores import Azurite, SeaweedFs


def ids_of(hub):
    return [profile["id"] for profile in hub.profiles()]


def test_retention_by_size_and_by_age(sandbox):
    files = [speedscope(A=10) for _ in range(4)]
    hub = Hub(sandbox, "--keep-size", 3 * len(files[0]), "--keep-for", "100d").start()
    ids = [hub.upload(content)["id"] for content in files]
    wait_until(lambda: ids_of(hub) == ids[1:] and len(hub.recordings()) == 3)
    assert hub.metric("stored_bytes") == 3 * len(files[0])
    assert "--keep-size" in hub.post("uploads", {"size": 4 * len(files[0])}, expect=413)["detail"]

    # A restart that forgets the option must not fall back to 30 days.
    hub.stop()
    for profile, days in zip(ids[1:], (101, 99), strict=False):
        hub.sql("UPDATE profiles SET received = received - ? * 86400000 WHERE id = ?", days, profile)
    hub.options = ()
    hub.start()
    wait_until(lambda: len(hub.recordings()) == 2)
    assert ids_of(hub) == ids[2:]
    assert {file.read_bytes() for file in hub.recordings()} == set(files[2:])


def test_a_backup_can_be_served(sandbox, clrlens):
    hub = Hub(sandbox, "--store", "elsewhere").start()
    files = [speedscope(A=10) for _ in range(3)]
    ids = [hub.upload(content)["id"] for content in files[:2]]
    clrlens.run("hub", "backup", "copy", "--data", hub.data)
    hub.call("DELETE", f"profiles/{ids.pop(0)}")
    ids.append(hub.upload(files[2])["id"])
    clrlens.run("hub", "backup", "copy", "--data", hub.data)
    assert "whole backup" in clrlens.run("hub", "backup", "copy", "--only-index", "--data", hub.data, expect=3).stderr
    assert "own data" in clrlens.run("hub", "backup", hub.data, "--data", hub.data, expect=3).stderr
    assert "cannot find" in clrlens.run("hub", "backup", "copy", "--data", "mistyped", expect=3).stderr

    (sandbox.work / "index.sqlite").write_bytes(hub.call("GET", "backup").body)
    index = sqlite3.connect(sandbox.work / "index.sqlite")
    assert index.execute("SELECT id FROM profiles ORDER BY id").fetchall() == [(number,) for number in ids]
    index.close()

    shutil.rmtree(sandbox.work / "elsewhere")
    hub.call("GET", f"profiles/{ids[0]}/file", expect=410)
    restored = Hub(sandbox, data=sandbox.work / "copy")
    restored.admin = hub.admin
    assert ids_of(restored.start()) == ids
    assert [restored.call("GET", f"profiles/{number}/file").body for number in ids] == files[1:]
    assert len(restored.recordings()) == 2
    assert (restored.data / "certificate.pem").read_bytes() == (hub.data / "certificate.pem").read_bytes()
    assert restored.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("kind", [SeaweedFs, pytest.param(Azurite, marks=pytest.mark.long)])
def test_recordings_in_an_object_store(sandbox, kind):
    store = kind(sandbox)
    address = f"{'s3' if kind is SeaweedFs else 'azure'}://profiles/fleet"
    store.start()
    hub = Hub(sandbox, "--store", address, env=store.environment()).start()
    store.wait_ready()
    content = speedscope(A=10)
    profile = hub.upload(content)["id"]
    ((name,),) = hub.sql("SELECT 'fleet/' || object FROM profiles")
    assert store.read("profiles", name)[0] == content
    assert hub.recordings() == []
    assert hub.call("GET", f"profiles/{profile}/file").body == content
    assert hub.get("merge?view=cpu")["summary"]["total"] == 100
    hub.clrlens.run("hub", "backup", "copy", "--data", hub.data, env=store.environment())
    assert [file.read_bytes() for file in sandbox.work.glob("copy/recordings/*/*")] == [content]
    hub.call("DELETE", f"profiles/{profile}")
    assert store.read("profiles", name)[0] is None


def test_nothing_is_acknowledged_while_the_store_fails(sandbox):
    hub = Hub(sandbox).start()
    (hub.data / "recordings").rmdir()
    (hub.data / "recordings").touch()
    content = speedscope(A=10)
    assert "cannot take in an upload" in hub.upload(content, expect=503)
    assert hub.profiles() == []
    (hub.data / "recordings").unlink()
    assert hub.post("uploads", {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()})["offset"]
    assert hub.call("GET", f"profiles/{hub.upload(content)['id']}/file").body == content


def test_the_first_index_still_opens(sandbox):
    hub = Hub(sandbox, "--keep-for", "30000d")
    (hub.data / "recordings").mkdir(parents=True)
    (hub.data / "index.sqlite").write_bytes(gzip.decompress((machine.ROOT / "tests/data/hub-1.sqlite.gz").read_bytes()))
    hub.admin = "clrlens_admin"
    hub.start()
    assert [(found["id"], found["verdict"], found["previous"]) for found in hub.profiles("service=orders")] == [
        (1, "first", None),
        (2, "regression", 1),
    ]
    assert hub.get("profiles/2")["regressions"][0]["method"] == "App.Work.Parse"
    work = hub.post("checkin", {}, token="clrlens_agent")
    assert [(schedule["name"], schedule["target"]) for schedule in work["schedules"]] == [
        ("api", {"pid": 1234, "app": "App"})
    ]
    later = hub.upload(
        speedscope(Parse=900, Render=900, Store=300), "clrlens_agent", schedule="api", labels={"service": "orders"}
    )
    assert (later["id"], later["previous"], later["culprit"]) == (3, 2, "App.Work.Render")
    assert hub.sql("PRAGMA journal_mode") == [("wal",)]


def test_an_index_that_cannot_be_read_is_left_alone(sandbox, clrlens):
    hub = Hub(sandbox).start()
    hub.stop()
    hub.sql("PRAGMA user_version = 1000")
    assert "a later release" in clrlens.run("hub", "list", "--data", hub.data, expect=4).stderr
    (hub.data / "index.sqlite").write_text("no database " * 100)
    assert "not a database" in clrlens.run("hub", "list", "--data", hub.data, expect=1).stderr
    assert (hub.data / "index.sqlite").read_text() == "no database " * 100


def test_metrics(sandbox):
    hub = Hub(sandbox).start()
    hub.upload(speedscope(A=10))
    hub.upload(b"\0nothing", expect=422)
    hub.post("checkin", {}, token=hub.agent("one"))
    hub.agent("two")
    expected = {"profiles": 1, "uploads_stored_total": 1, "uploads_refused_total": 1, "agents": 2, "agents_online": 1}
    assert {name: hub.metric(name) for name in expected} == expected
