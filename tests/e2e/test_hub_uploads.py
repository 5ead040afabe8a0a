"""What a hub takes in, what it refuses, and what it gives back."""

import contextlib
import gzip
import hashlib
import io
import os
import signal
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from support import machine
from support.hub import Hub, speedscope
from support.process import children_of, wait_until

DATA = machine.ROOT / "tests/data"
SHOP = (machine.ROOT / "examples/shop/shop.nettrace.gz").read_bytes()
TRACE = gzip.decompress((DATA / "format-1.nettrace.gz").read_bytes())


@pytest.fixture(scope="module")
def hub(module_sandbox):
    return Hub(module_sandbox, "--max-upload", "20MB").start()


def test_an_upload_resumes_after_a_crash_and_is_stored_once(sandbox):
    hub = Hub(sandbox).start()
    announcement = {"size": len(SHOP), "sha256": hashlib.sha256(SHOP).hexdigest(), "name": "shop.nettrace.gz"}
    path = f"uploads/{hub.post('uploads', announcement)['id']}"
    assert hub.call("PUT", f"{path}?offset=0", SHOP[:1000]).json["offset"] == 1000
    assert hub.call("PUT", f"{path}?offset=0", b"again").json["offset"] == 1000
    assert hub.call("PUT", f"{path}?offset=5000", b"ahead").json["offset"] == 1000
    assert hub.post(f"{path}/finish")["state"] == "receiving"
    hub.process.close()

    hub.start()
    assert hub.post("uploads", announcement)["offset"] == 1000
    profile = hub.upload(SHOP, name="shop.nettrace.gz")
    hub.process.close()

    hub.start()
    assert hub.post("uploads", announcement)["profile"] == profile
    assert hub.upload(SHOP, sha256=None) == hub.upload(SHOP, hub.agent("other")) == profile
    assert hub.profiles() == [profile]
    wait_until(lambda: len(hub.recordings()) == 1)
    assert hub.call("GET", f"profiles/{profile['id']}/file").body == SHOP
    assert not list((hub.data / "uploads").iterdir())

    assert (profile["service"], profile["kind"]) == ("Shop", "trace")
    commands = {finding["culprit"]: finding["command"] for finding in hub.get(f"profiles/{profile['id']}")["findings"]}
    assert commands["Shop.Checkout.RenderReceipt"].startswith("clrlens report shop.nettrace.gz ")


def test_parts_from_before_the_machine_started_are_not_trusted(sandbox):
    """A power cut can leave a file with its size and without its bytes."""
    hub = Hub(sandbox).start()
    announcement = {"size": len(SHOP), "sha256": hashlib.sha256(SHOP).hexdigest()}
    name = hub.post("uploads", announcement)["id"]
    assert hub.call("PUT", f"uploads/{name}?offset=0", bytes(1000)).json["offset"] == 1000
    (part,) = (hub.data / "uploads").iterdir()
    os.utime(part, (0, 0))
    assert hub.post("uploads", announcement)["offset"] == 0
    assert hub.upload(SHOP)["sha256"] == announcement["sha256"]


def test_many_at_once(hub):
    files = [speedscope(A=10)] * 4 + [speedscope(A=10) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda content: hub.upload(content)["id"], files))
    assert (len(set(ids[:4])), len(set(ids))) == (1, 5)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ((DATA / "format-1.gcdump.gz").read_bytes(), "heap"),
        (b"main;work 5\nmain;rest 1\n", "trace"),
        (
            b"Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n01/02/2026 03:04:05,App,Load,Metric,1\n",
            "counters",
        ),
    ],
    ids=["gcdump", "folded", "counters"],
)
def test_any_file_that_we_read(hub, content, kind):
    profile = hub.upload(content)
    assert (profile["kind"], profile["verdict"], profile["cpu_cores"]) == (kind, "not-compared", None)
    page = hub.call("GET", f"profiles/{profile['id']}/report?format=html")
    assert page.body.startswith(b"<!doctype html>")
    assert "sandbox" in page.headers["Content-Security-Policy"]


def endless():
    """2 GB from 5 kB, which begin as a trace does."""
    packer = zlib.compressobj(9, wbits=31)
    zeros = packer.compress(bytes(20_000_000)) + packer.flush()
    return gzip.compress(gzip.compress(TRACE[:200]) + zeros * 100)


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("trace.nettrace", TRACE)
        writer.writestr("more", content)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("make", "fields", "words"),
    [
        (lambda: os.urandom(5000), {}, "is not a trace"),
        (lambda: b"PERFILE2" + bytes(100), {}, "Linux perf"),
        (lambda: TRACE[: len(TRACE) // 2], {}, "cut short"),
        (lambda: TRACE[:3000] + b"\xff" * 20_000 + TRACE[23_000:], {}, "damaged"),
        (lambda: SHOP[:-1000], {}, "compressed data is cut short"),
        (lambda: TRACE, {"sha256": "0" * 64}, "SHA-256"),
        (endless, {}, "expands to more than 256 MiB"),
        (lambda: zipped(endless()), {}, "expands to more than 256 MiB"),
    ],
    ids=["noise", "foreign", "cut", "damaged", "cut-gzip", "altered", "endless", "endless-member"],
)
def test_a_bad_upload_is_refused_with_the_cause(hub, make, fields, words):
    before = hub.profiles()
    refusal = hub.upload(make(), name="a bad one", expect=422, **fields)
    assert words in refusal
    assert refusal.startswith("a bad one")
    assert hub.profiles() == before
    assert not list((hub.data / "uploads").iterdir()) + list((hub.data / "work").iterdir())


def test_limits(hub):
    assert "--max-upload" in hub.post("uploads", {"size": 20_000_001}, expect=413)["detail"]
    assert "empty" in hub.post("uploads", {"size": 0}, expect=422)["detail"]
    state = hub.post("uploads", {"size": 10})
    hub.call("PUT", f"uploads/{state['id']}?offset=0", bytes(11), expect=413)
    hub.call("DELETE", f"uploads/{state['id']}")
    hub.call("PUT", f"uploads/{state['id']}?offset=0", bytes(10), expect=404)
    for wrong in ({}, {"size": -1}, {"size": 1.5}, {"size": 1, "sha256": "x"}, {"size": 1, "labels": {"a": 1}}, []):
        hub.post("uploads", wrong, expect=400)

    agent = hub.agent("hoarder")
    unfinished = [hub.send(bytes([number]), agent)["id"] for number in range(20)]
    assert len(list((hub.data / "uploads").iterdir())) == 16
    for upload in unfinished[4:]:
        hub.call("DELETE", f"uploads/{upload}", token=agent)


def test_a_worker_that_is_killed_costs_nothing_and_one_that_outgrows_its_memory_refuses(sandbox):
    hub = Hub(sandbox).start()
    path = f"uploads/{hub.send(SHOP)['id']}/finish"
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(hub.post, path, expect=503)
        children = Path(f"/proc/{hub.process.pid}/task/{hub.process.pid}/children")
        (worker,) = wait_until(
            lambda: children.read_text().split() if children.exists() else children_of(hub.process.pid)
        )
        os.kill(int(worker), signal.SIGKILL)
        assert "killed" in answer.result()["detail"]
    assert hub.upload(SHOP)["service"] == "Shop"

    hub.stop()
    hub.options = ("--worker-memory", "8MB")
    many_stacks = "".join(f"main;a{number};b{number} 1\n" for number in range(200_000)).encode()
    assert "too large to examine" in hub.start().upload(many_stacks, expect=413)
    assert len(hub.profiles()) == 1


def test_names_stay_text(hub):
    text = "../'\"; DROP TABLE profiles;--<b>%s\r\nX: é"
    agent = hub.agent(text)
    hub.post("schedules", {"name": text, "agent": text, "target": text, "every_seconds": 60})
    labels = {"service": text, "version": text, text: text}
    for name in ("../../-o x; $(y)\r\n.json", "--help", "cpu", "-", ".."):
        profile = hub.upload(speedscope(A=5), agent, name=name, schedule=text, labels=labels)
        assert hub.get(f"profiles/{profile['id']}/report?view=cpu")["summary"]["total"] == 50
        assert "X" not in hub.call("GET", f"profiles/{profile['id']}/file").headers
    word = quote(text, safe="")
    assert [found["labels"] for found in hub.profiles(f"service={word}&agent={word}&schedule={word}")] == [labels] * 5
    assert text in [service["name"] for service in hub.get("services")["services"]]
    hub.call("DELETE", f"schedules/{word}")
    hub.call("DELETE", f"agents/{word}")
    for wrong in ("view=--output", "format=x", "top=-o"):
        hub.call("GET", f"profiles/{profile['id']}/report?{wrong}", expect=400)


def test_lists_series_merges_and_comparisons(hub):
    ids = [
        hub.upload(speedscope(A=100 * number, B=50), labels={"service": "maths", "version": version})["id"]
        for number, version in enumerate(("1", "1", "2"), 1)
    ]
    first = hub.get("profiles?service=maths&limit=2")
    rest = hub.get(f"profiles?service=maths&limit=2&after={first['next']}")
    assert [profile["id"] for profile in first["profiles"] + rest["profiles"]] == ids[::-1]
    assert rest["next"] is None
    assert [profile["id"] for profile in hub.profiles(f"service=maths&from={first['profiles'][1]['time']}")] == ids[1:]
    assert (len(hub.profiles("service=maths&from=1h")), hub.profiles("to=2001-02-03")) == (3, [])
    for wrong in ("from=soon", "limit=0", "after=x", "marked=1"):
        hub.call("GET", f"profiles?{wrong}", expect=400)

    series = hub.get("series?service=maths")
    assert sum(point["cpu_cores"] * point["profiles"] for point in series["points"]) == 3
    assert [(version["version"], version["profiles"]) for version in series["versions"]] == [("1", 2), ("2", 1)]

    merged = hub.get("merge?service=maths&version=1&view=cpu")["tables"]["methods"]
    assert {method["name"]: method["self"] for method in merged[:2]} == {"App.Work.A": 3000, "App.Work.B": 1000}
    hub.call("GET", "merge?service=nothing", expect=404)
    change = hub.get(f"compare?before={ids[0]}&after={ids[2]}&per=run")["tables"]["methods"][0]
    assert (change["name"], change["self_delta"]) == ("App.Work.A", 2000)
    assert hub.get(f"compare?before={ids[0]}&after={ids[0]}")["summary"]["per"] == "second"
    words = hub.call("GET", f"compare?before={ids[0]}&after={ids[2]}&format=text").body.decode()
    assert f"{ids[0]}-recording" in words and f"{ids[2]}-recording" in words
    heap = hub.upload((DATA / "format-1.gcdump.gz").read_bytes())["id"]
    hub.call("GET", f"compare?before={ids[0]}&after={heap}", expect=422)


def test_analyses_that_wait_are_bounded_and_end_with_their_clients(sandbox):
    hub = Hub(sandbox, "--workers", "1").start()
    report = f"profiles/{hub.upload(speedscope(A=1))['id']}/report"
    (recording,) = hub.recordings()
    content = recording.read_bytes()
    recording.unlink()
    os.mkfifo(recording)  # which holds up the worker, as a slow disk would
    with contextlib.ExitStack() as waiting:
        for _ in range(64):
            connection = waiting.enter_context(contextlib.closing(hub.connect()))
            connection.request("GET", f"/api/v1/{report}", headers={"Authorization": f"Bearer {hub.admin}"})
        wait_until(lambda: hub.sql("SELECT count(*) FROM audit WHERE action = 'view'") == [(64,)])
        assert "too much to examine" in hub.get(report, expect=503)["detail"]
        hub.post("checkin", {}, token=hub.agent("still served"))
    wait_until(lambda: not any((hub.data / "work").iterdir()), "the analyses to be given up")
    recording.unlink()
    recording.write_bytes(content)
    hub.get(report)


def test_prometheus_has_no_complaint_about_the_metrics(hub, sandbox):
    page = hub.call("GET", "/metrics").body
    assert b"\nclrlens_hub_" in page
    sandbox.run(machine.installed("prometheus") / "promtool", "check", "metrics", input=page)


@pytest.mark.long
def test_a_dump_gets_its_findings(sandbox, clrlens, apps, work):
    clrlens.run("dump", "collect", "-p", apps.start("wreck").pid, "--type", "Heap", "-o", "wreck.dmp")
    hub = Hub(sandbox).start()
    profile = hub.upload((work / "wreck.dmp").read_bytes(), name="wreck.dmp")
    assert hub.get(f"profiles/{profile['id']}")["findings"][0]["id"] == "deadlock"
