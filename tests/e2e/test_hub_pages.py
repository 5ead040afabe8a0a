"""The hub's pages, in Chromium, against one real hub."""

import hashlib
import json
import re
import urllib.parse
from types import SimpleNamespace

import pytest

from support import machine
from support.browser import Browser
from support.fleet import Hub, Node
from support.hub import speedscope
from support.process import wait_until

MARKUP = "<img src=x onerror=fail>/?#&%\u202e"
SHOWN = "<img src=x onerror=fail>/?#&%\\u202e"
USUAL, SLOWER = {"Parse": 1000, "Render": 3000}, {"Parse": 5000, "Render": 3000}


class Visitor(Browser):
    """Someone at the hub's pages."""

    def __init__(self, folder, hub):
        super().__init__(folder, loopback=True, size=(1280, 800))
        self.hub, self.token = hub, None
        self.open(hub.url, "form")

    def sign_in(self, token):
        if self.token:
            self.click(".bar button", "Sign out")
        self.wait_for("[name=token]:focus")
        self.type(token)
        self.press("Enter")
        self.wait_for("main[data-path]")
        self.token = token

    def visit(self, address):
        self.evaluate(f"location.hash = {json.dumps(address)}")
        self.arrive(address.partition("?")[0])

    def arrive(self, path):
        self.wait_for(f'main[data-path="{path}"]:not([aria-busy])')

    def submit(self, **values):
        self.wait_for("form")
        for name, value in values.items():
            self.choose(f"form [name={name}]", value)
        self.click("form .primary")

    def expect_refusal(self, status):
        """Chromium logs each."""
        wait_until(lambda: self.evaluate("true") and self.errors, "the refusal")
        assert f"status of {status}" in self.errors.pop(0)["entry"]["text"]

    def text(self, selector="main"):
        self.wait_for(selector)
        return " ".join(self.each(selector))

    def rows(self, table):
        titles = self.each(f'[data-table="{table}"] th')
        rows = self.each(f'[data-table="{table}"] tbody tr', "[...e.cells].map(cell => cell.textContent)")
        return [dict(zip(titles, row, strict=True)) for row in rows]

    def framed(self, selector, expression="e.textContent"):
        self.wait_for('.framed[data-state="shown"]')
        with self.in_frame():
            self.wait_for(selector)
            return self.each(selector, expression)


@pytest.fixture(scope="module")
def hub(module_sandbox):
    return Hub(module_sandbox)


@pytest.fixture(scope="module")
def orders(hub):
    """The ids of a service's profiles: two of version 1.0, and one of 1.1 in which Parse takes five times as long."""
    runs = [(USUAL, "1.0"), (USUAL, "1.0"), (SLOWER, "1.1")]
    ids = [hub.upload(speedscope(**run), labels={"service": "orders", "version": v})["id"] for run, v in runs]
    return SimpleNamespace(first=ids[0], usual=ids[1], slower=ids[2])


@pytest.fixture(scope="module")
def visitor(module_sandbox, hub):
    visitor = Visitor(module_sandbox.folder("chromium"), hub)
    yield visitor
    visitor.close()


@pytest.fixture
def page(visitor, hub):
    """An administrator's. Whatever a test does, it logs nothing, and asks nothing of anyone but the hub."""
    if visitor.token != hub.admin:
        visitor.sign_in(hub.admin)
    yield visitor
    errors, visitor.errors = visitor.errors, []
    assert errors == []
    assert [url for url in visitor.requests if not url.startswith((f"{hub.url}/", "blob:"))] == []


def test_the_files_come_with_a_strict_policy_and_are_cached_by_content(hub):
    policy = hub.call("GET", "/", token=None).headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    script = hub.call("GET", "/web/hub/app.js", token=None)
    assert script.body == (machine.ROOT / "web/hub/app.js").read_bytes()
    hub.call("GET", "/web/hub/app.js", token=None, headers={"If-None-Match": script.headers["ETag"]}, expect=304)
    hub.call("GET", "/web/hub/missing.js", token=None, expect=404)


def test_signing_in_leads_to_the_address_and_lasts_until_signing_out(page, hub, orders):
    page.click(".bar button", "Sign out")
    page.wait_for(".sign-in")
    page.token = None
    assert hub.sql("SELECT count(*) FROM sessions") == [(0,)]

    page.open(f"{hub.url}/#/profiles/{orders.slower}", ".sign-in")
    page.submit(token="clrlens_mistyped")
    page.expect_refusal(401)
    assert page.text("[role=alert]") == "The token is unknown here, or has been revoked"
    page.choose("[name=token]", "")
    page.click("[name=token]")
    page.sign_in(hub.admin)
    assert page.text("h1") == f"Profile #{orders.slower}"

    page.open(f"{hub.url}/#/audit", "[data-table]")
    assert page.rows("audit")[0]["Action"] == "sign-in"
    assert hub.admin not in page.evaluate("JSON.stringify([localStorage, document.cookie, location.href])")


def test_a_dropped_file_gets_its_findings_and_their_evidence(page, hub, sandbox, work):
    file = work / "<b>hot.speedscope.json"
    file.write_bytes(speedscope(Spin=9000, Rest=500))
    page.visit("/services")
    page.drop("main", file)
    assert "Spin" in page.text('.finding[data-id="cpu-hotspot"] summary code')
    assert file.name in page.text(".facts")
    number = page.text("h1").removeprefix("Profile #")
    page.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(saved := sandbox.folder("saved")))
    page.click("main a", "Download")
    assert wait_until(lambda: list(saved.glob("*.json")), "the download")[0].read_bytes() == file.read_bytes()

    page.click(".finding a", "See the evidence")
    assert "Spin" in page.framed("input[type=search]", "e.value")[0]
    assert page.framed("main h1") == ["CPU"]

    page.click("main a", "Back to its summary")
    page.click("main button.danger", "Delete")
    page.click("dialog .danger")
    page.arrive("/profiles")
    hub.call("GET", f"profiles/{number}", expect=404)


def test_a_refused_file_shows_the_cause_and_the_next_goes_on(page, hub, work):
    damaged, heap = work / "cut.nettrace.gz", machine.ROOT / "tests/data/format-1.gcdump.gz"
    whole = (machine.ROOT / "tests/data/format-1.nettrace.gz").read_bytes()
    damaged.write_bytes(whole[: len(whole) // 2])
    page.visit("/upload?" + urllib.parse.urlencode({"service": MARKUP, "version": MARKUP}))
    page.drop(".drop", damaged, heap)
    page.expect_refusal(422)
    assert re.match(r"cut\.nettrace\.gz is damaged", page.text('.uploads [data-state="refused"] [role=alert]'))

    page.click('.uploads [data-state="stored"] a', "Open profile")
    page.click(".heading .dim a", SHOWN)
    page.wait_for('[data-table="versions"]')
    assert page.text("h1") == SHOWN
    assert [(row["Version"], row["From"]) for row in page.rows("profiles")] == [(SHOWN, heap.name)]
    assert page.each("img") == []


def test_an_upload_outlasts_a_lost_connection_and_a_reload(page, hub, work):
    content = speedscope(Parse=10) + b" " * 700_000
    file = work / "large.speedscope.json"
    file.write_bytes(content)
    received = hub.metric("received_bytes_total")
    page.call("Network.setBlockedURLs", urls=[f"*offset={256 * 1024}"])  # the second part
    page.visit("/upload")
    page.drop(".drop", file)
    wait_until(lambda: "Trying again" in " ".join(page.each(".uploads")), "the upload to stall")
    assert 0 < page.each(".uploads progress", "e.value")[0] == hub.metric("received_bytes_total") - received

    page.open(f"{hub.url}/#/upload", ".drop")
    page.call("Network.setBlockedURLs", urls=[])
    page.drop(".drop", file)
    page.wait_for(".findings")
    number = page.text("h1").removeprefix("Profile #")
    assert hub.get(f"profiles/{number}")["profile"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert hub.metric("received_bytes_total") - received == len(content)


def test_the_history_marks_the_regression_and_leads_to_the_change(page, hub, orders):
    for hour, number in enumerate(vars(orders).values()):
        hub.sql(
            "UPDATE profiles SET time = 1700000000000 + ?1 * 3600000, cpu_cores = ?1 + 1 WHERE id = ?2", hour, number
        )
    page.visit("/services")
    page.click("main a", "orders")
    page.arrive("/services/orders")
    rows = page.rows("profiles")
    assert [row["CPU"] for row in rows] == ["3.00 cores", "2.00 cores", "1.00 cores"]
    assert [row["Length"] for row in rows] == ["80.0 s", "40.0 s", "40.0 s"]
    assert re.match(r"Regression.*Parse", rows[0]["Result"]) and rows[1]["Result"].startswith("Unchanged")
    marks = page.each(".trend .mark", "[+e.dataset.id, e.style.left, e.className]")
    assert marks == [[orders.slower, "100%", "mark"]]
    points = hub.get("series?service=orders")["points"]
    assert [(point["marked"], point["regressions"]) for point in points] == [(1, 0), (0, 0), (1, 1)]
    assert page.each(".trend .release") == ["1.0", "1.1"]
    assert "Not in these recordings: Allocation, GC pauses." in page.text("footer")

    page.each(".curves", "e.focus()")
    page.press("ArrowLeft")
    assert page.each(".legends b")[0] == "2.00 cores"
    page.press("ArrowRight", "Enter")
    assert re.search(r"Parse.* went from 25% to 6[23]% of the CPU time", page.text(".regression"))
    page.click(".regression a")
    assert "Parse" in page.framed("tbody tr:has(.grew)")[0]
    assert page.evaluate("location.hash") == f"#/compare?before={orders.usual}&after={orders.slower}&view=cpu"


def test_any_two_are_compared_and_a_version_is_merged(page, hub, orders):
    page.visit("/services/orders")
    page.click(f'[name=pick][value="{orders.slower}"]')
    page.click(f'[name=pick][value="{orders.first}"]')
    page.open(page.evaluate("location.href"), "[name=pick]")
    page.click("main a", f"Compare #{orders.first} with #{orders.slower}")
    assert "+375 ms" in page.framed("tbody .grew")  # Parse had 250 ms of each second, and has 625

    page.visit("/services/orders?version=1.0")
    assert len(page.rows("profiles")) == 2
    page.click("main a", "Merge these")
    page.framed(".flame")
    assert hub.get("audit")["entries"][0]["subject"] == f"profiles {orders.first}, {orders.usual}"

    page.submit(version="0.9")
    page.expect_refusal(404)
    assert page.text(".framed [role=alert]") == "No trace matches these filters"


def test_an_agent_is_made_profiles_now_and_reports_its_schedule(page, hub, sandbox):
    node = Node(sandbox)
    app = node.app()
    page.press("a")
    page.arrive("/agents")
    page.click("main button", "New agent")
    page.submit(name="node/1")
    token, url = re.fullmatch(r"CLRLENS_TOKEN=(\S+) clrlens agent run --hub (\S+)", page.text("dialog code")).groups()
    page.click("dialog button", "Done")
    page.wait_for('[data-table="agents"]')
    node.running_agent("--hub", url, token=token)
    wait_until(lambda: any(agent["processes"] for agent in hub.get("agents")["agents"]), "the agent to check in")

    page.click("main button", "Profile now")
    assert f"(pid {app.inner_pid}) on node/1" in page.text("dialog [name=target]")
    page.submit(seconds="1")
    assert "node/1" in page.text(".facts")

    page.visit("/schedules")
    page.click("main button", "New schedule")
    page.submit(name="nightly", target="service=absent")
    page.wait_for('[data-table="schedules"]')
    (row,) = page.rows("schedules")
    assert row["When"] == "30 s every 30 min"
    assert row["Last result"] == "no connected agent sees a process that matches service=absent"
    page.click("td .danger", "Remove")
    page.click("dialog .danger")
    page.wait_for(".blank")

    page.visit("/agents")
    assert [(row["State"], row["Sees"]) for row in page.rows("agents")] == [("Online", "Fixture")]
    page.click("td .danger", "Revoke")
    page.click("dialog .danger")
    page.wait_for("body:not(:has(.danger))")
    assert page.rows("agents")[0]["State"] == "Revoked"


def test_a_reader_is_offered_nothing_forbidden_and_is_signed_out_when_revoked(page, hub, orders):
    hub.agent("spare")
    hub.post("schedules", {"name": "all", "target": "service=orders", "every_seconds": 3600})
    page.sign_in(hub.post("tokens", {"role": "reader", "name": "ann"})["token"])
    assert page.each("nav a") == ["Services", "Profiles", "Compare", "Merge", "Agents", "Schedules"]
    for path in ("/agents", "/schedules", "/services/orders", f"/profiles/{orders.slower}"):
        page.visit(path)
        assert not re.search("Delete|Remove|Revoke|New |Profile now|Upload", page.text("button, .button")), path
    page.visit("/audit")
    assert "needs an administrator" in page.text("[role=alert]")

    hub.call("DELETE", "tokens/ann")
    page.press("s")
    page.expect_refusal(401)
    page.token = None
    assert "session has ended" in page.text(".sign-in [role=alert]")


def test_the_address_holds_the_state_of_the_viewer(page, orders):
    page.visit(f"/profiles/{orders.slower}/viewer")
    page.framed('nav a[href="#panel=cpu"]', "e.click()")
    wait_until(lambda: page.evaluate("location.hash").endswith("?at=panel%3Dcpu"), "the address")
    page.evaluate("history.back()")
    wait_until(lambda: page.evaluate("location.hash").endswith("/viewer"), "the earlier address")
    page.open(page.evaluate("location.href") + "?at=panel%3Dcpu")
    assert page.framed("main h1") == ["CPU"]


def test_a_long_history_has_pages(page, hub):
    for _ in range(51):
        hub.upload(speedscope(Parse=1), labels={"service": "many"})
    oldest, *_, newest = (profile["id"] for profile in hub.profiles("service=many"))
    page.visit("/profiles?service=many")
    page.click(f'[name=pick][value="{newest}"]')
    page.click("footer button", "Older")
    page.click(f'[name=pick][value="{oldest}"]')
    assert len(page.rows("profiles")) == 1
    assert page.text("header .primary") == f"Compare #{oldest} with #{newest}"


def test_the_theme_is_kept_and_reaches_the_viewer(page, hub, orders):
    page.press("t")
    page.open(f"{hub.url}/#/profiles/{orders.usual}/viewer")
    background = "getComputedStyle(e).backgroundColor"
    assert page.each("body", background) == page.framed("body:has(main)", background) == ["rgb(14, 17, 23)"]


@pytest.mark.long
def test_over_https(visitor, hub, sandbox, work):
    secure = Hub(sandbox, "https")
    file = work / "hot.speedscope.json"
    file.write_bytes(speedscope(Spin=900, Rest=50))
    visitor.call("Security.setIgnoreCertificateErrors", ignore=True)  # as one accepts the hub's own certificate
    visitor.open(secure.url.replace("127.0.0.1", "localhost"), "form")  # for a cookie of its own
    visitor.token = None
    visitor.sign_in(secure.admin)
    (cookie,) = visitor.call("Network.getCookies")["cookies"]
    assert cookie["secure"] and cookie["httpOnly"]
    visitor.drop("main", file)
    visitor.click(".finding a", "See the evidence")
    assert visitor.framed("main h1") == ["CPU"]
    assert visitor.errors == []
    visitor.token = hub.admin
    visitor.open(hub.url)
