"""The commands that call a hub's API, on its folder and from elsewhere."""

import gzip
import hashlib
import random

import pytest

from support import machine
from support.fleet import NO_PROXY, Hub
from support.process import wait_until
from support.stand_ins import Network

SHOP = machine.ROOT / "examples/shop/shop.nettrace.gz"


@pytest.fixture(params=["data", "hub"])
def ask(request, sandbox, clrlens):
    """Runs a command on the folder of a hub that is not serving, or over HTTPS."""
    if request.param == "data":
        return lambda *words, **options: clrlens.run(*words, "--data", "data", **options)
    hub = Hub(sandbox, "https")
    env = NO_PROXY | {"CLRLENS_TOKEN": hub.admin}
    return lambda *words, **options: clrlens.run(*words, "--hub", hub.url, env=env, **options)


def rows(result):
    (table,) = result.json["tables"].values()
    return table


def test_recordings_go_in_and_come_out(ask, work):
    (shop,) = rows(ask("hub", "upload", SHOP, "--label", "service=a&b c", "--label=version=1", "--format=json"))
    assert (shop["sha256"], shop["labels"]["version"]) == (hashlib.sha256(SHOP.read_bytes()).hexdigest(), "1")
    assert ask("hub", "upload", SHOP).stdout.split()[0] == str(shop["id"])
    (piped,) = rows(ask("hub", "upload", "-", "--format=json", input=b"Main;Work 3\n"))
    assert {row["id"] for row in rows(ask("hub", "list", "--format=json"))} == {shop["id"], piped["id"]}
    (listed,) = rows(ask("hub", "list", "--service", "a&b c", "--service-version=1", "--format=json"))
    assert {"id", "schedule", "time", "previous"} <= listed.keys()
    assert len(ask("hub", "list", "--top=1").stdout.splitlines()) == 1

    ask("hub", "get", shop["id"], "-o", "same.gz")
    ask("hub", "get", shop["id"], "-o", "plain.nettrace")
    assert (work / "same.gz").read_bytes() == ask("hub", "get", shop["id"], "-o", "-").stdout_bytes == SHOP.read_bytes()
    assert (work / "plain.nettrace").read_bytes() == gzip.decompress(SHOP.read_bytes())
    assert (work / "same.gz").stat().st_mode & 0o777 == 0o600

    ask("hub", "delete", shop["id"])
    ask("hub", "get", shop["id"], "-o", "same.gz", expect=3)
    assert (work / "same.gz").read_bytes() == SHOP.read_bytes()
    (work / "noise").write_bytes(random.Random(1).randbytes(5000))
    assert "cannot upload noise" in ask("hub", "upload", "noise", expect=3).stderr
    assert "cannot open missing" in ask("hub", "upload", "missing", expect=3).stderr
    assert "cannot upload noise" in ask("hub", "upload", SHOP, "noise", expect=2).stderr


def test_agents_schedules_and_tokens(ask):
    name = "a/b ?%'<i>"
    assert len(ask("agent", "new", name).stdout.split()) == 1
    ask("agent", "new", name, expect=3)
    ask("schedule", "new", name, "Orders.Api", "dotnet", "1.5", "00:00:20", "--profile", "wall")
    ask("schedule", "new", "many", "service=orders", "dotnet", "2h", 60, "--sample", 3)
    fields = ("target", "agent", "every_seconds", "duration_seconds", "profile", "sample")
    assert {row["name"]: [row[key] for key in fields] for row in rows(ask("schedule", "list", "--format=json"))} == {
        name: ["Orders.Api", name, 90, 20, "wall", None],
        "many": ["service=orders", None, 7200, 60, "cpu-sampling", 3],
    }
    for words, message in [
        ("x 1 java 30 60", "must be 'dotnet'"),
        ("x 1 dotnet soon 60", "EVERY"),
        ("x 1 dotnet 1 120", "between recordings"),
        ("x 1 dotnet 30 60 --profile cpu", "no profile"),
        ("x 1 dotnet 30 60 --agent nobody", "nobody"),
        ("x service= dotnet 30 60", "not a label"),
    ]:
        assert message in ask("schedule", "new", *words.split(), expect=3).stderr
    ask("schedule", "remove", name)
    ask("schedule", "remove", name, expect=3)
    assert [line.split()[0] for line in ask("schedule", "list").stdout.splitlines()] == ["many"]
    ask("agent", "revoke", name)
    assert [(row["name"], row["state"]) for row in rows(ask("agent", "list", "--format=json"))] == [(name, "revoked")]

    token = ask("hub", "token", "new", "--role=reader", "--name=kim").stdout.strip()
    ask("hub", "token", "revoke", "kim")
    listed = ask("hub", "token", "list", "--format=json")
    assert token not in listed.stdout
    assert [row["role"] for row in rows(listed) if row["revoked"]] == ["reader"]


def test_an_upload_goes_on_where_it_was_cut(sandbox, clrlens, work):
    hub = Hub(sandbox)
    (work / "large.folded").write_bytes((b"Main;" + b"Work" * 250 + b" 1\n") * 5000)
    env = NO_PROXY | {"CLRLENS_TOKEN": hub.admin}
    with Network(hub.port) as network:
        network.on_answer = lambda path: len(network.parts) == 2 and network.whole.clear()
        first = clrlens.start("hub", "upload", "large.folded", "--hub", network.url, env=env)
        wait_until(lambda: not network.whole.is_set(), "two parts")
        first.close()
        network.on_answer = lambda path: None
        network.whole.set()
        clrlens.run("hub", "upload", "large.folded", "--hub", network.url, env=env)
    assert len(network.parts) > 2
    assert sum(size for _, size in network.parts) == (work / "large.folded").stat().st_size
    (profile,) = hub.profiles()
    assert hub.file(profile) == (work / "large.folded").read_bytes()

    reader = {"CLRLENS_TOKEN": hub.run("hub", "token", "new", "--role=reader").stdout}
    clrlens.run("hub", "list", "--hub", hub.url, env=reader)
    clrlens.run("hub", "upload", "large.folded", "--hub", hub.url, env=reader, expect=1)
    assert "needs a token" in clrlens.run("hub", "list", "--hub", hub.url, env={"CLRLENS_TOKEN": None}, expect=3).stderr


@pytest.mark.parametrize("words", ["hub list", "hub token list", "agent list", "schedule list"])
def test_a_folder_that_may_be_a_typo_is_named_once(clrlens, words):
    assert "there is no folder typo" in clrlens.run(*words.split(), "--data", "typo").stderr
    assert "there is no folder" not in clrlens.run(*words.split(), "--data", "typo").stderr


def test_the_usual_folder_lists_nothing_before_its_first_use(clrlens, work):
    assert rows(clrlens.run("hub", "list", "--format=json", env={"XDG_DATA_HOME": work})) == []
