"""The page, in Chromium. Its figures are held against `report`, whose own tests hold it against other readers."""

import json
import random
import re
import signal
import time
import urllib.parse
import urllib.request
from types import SimpleNamespace

import pytest

from support import machine
from support.apps import Apps
from support.browser import Browser
from support.tools import Clrlens

MARKUP = "</script><img src=x onerror=fail>\x1b[31m\u202e"
SHOWN = "</script><img src=x onerror=fail>\\x1b[31m\\u202e"
SECRETS = {"argument": "tiger-4711", "query": "otter-0815", "message": "heron-1234"}
PROFILES = "cpu-sampling,wall,gc-verbose,requests,waits,jit"
COUNTERS = "System.Runtime:0:1:EventCounterIntervalSec=0.5"


@pytest.fixture(scope="module")
def chromium(module_sandbox):
    browser = Browser(module_sandbox.folder("chromium"), size=(1000, 600))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """Whatever a test does, the page logs nothing, and asks for nothing but itself and its own modules."""
    yield chromium
    assert chromium.errors == []
    assert len([url for url in chromium.requests if not url.startswith("blob:")]) == 1


@pytest.fixture(scope="module")
def shop(module_sandbox):
    """A recording of the shop that holds the secrets and the markup, a snapshot of its heap, and their page."""
    clrlens, work = Clrlens(module_sandbox), module_sandbox.work
    app = Apps(module_sandbox).shop(password=SECRETS["argument"])
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def order(coupon):
        body = json.dumps({"productIds": [1], "coupon": coupon}).encode()
        opener.open(urllib.request.Request(app.url + "orders", body, {"Content-Type": "application/json"})).close()

    for _ in range(20):
        order("warm")
    trace, heap = work / "shop.nettrace", work / "shop.gcdump"
    recorder = clrlens.start(
        "trace", "collect", "-p", app.pid, "--profile", PROFILES, "--providers", COUNTERS, "-o", trace
    )
    recorder.wait_until(lambda: "Recording" in recorder.stderr, "the recording to start")
    end = time.monotonic() + 4
    while time.monotonic() < end:
        opener.open(f"{app.url}search?q={SECRETS['query']}").close()
        order(SECRETS["message"])
        order(MARKUP)
        time.sleep(0.1)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    clrlens.run("gcdump", "collect", "-p", app.pid, "-o", heap)
    app.close()
    clrlens.run("view", trace, heap)
    return SimpleNamespace(trace=trace, heap=heap, url=(work / "shop.html").as_uri(), clrlens=clrlens)


def state(browser):
    return dict(urllib.parse.parse_qsl(browser.evaluate("location.hash")[1:]))


def figure(browser, key):
    (value,) = browser.each(f'.figures [data-key="{key}"]', "e.dataset.value")
    return float(value)


def column(browser, table, index):
    return browser.each(f'[data-table="{table}"] tbody tr', f"e.cells[{index}].textContent")


def frame(name):
    return f'.flame [data-name="{name}"]'


def width(browser, name):
    """Of all the frames with that name, in percent of the graph."""
    return pytest.approx(sum(browser.each(frame(name), "parseFloat(e.style.width)")), abs=0.01)


def menu(browser):
    return browser.each("nav a", "e.firstChild.textContent")


def page_of(clrlens, work, *command, **options):
    clrlens.run(*command, "-o", "page.html", **options)
    return (work / "page.html").as_uri()


def write_stacks(file, stacks):
    file.write_text("".join(f"{stack} {weight}\n" for stack, weight in stacks.items()))
    return file


@pytest.fixture
def planted(clrlens, work):
    """Stacks whose every figure is plain to see."""
    stacks = {"main;parse;read": 300, "main;parse": 100, "main;render;read": 200, "main;render;draw": 400}
    return page_of(clrlens, work, "view", write_stacks(work / "planted.folded", stacks))


def test_every_panel_and_tab_draws(browser, shop):
    browser.open(shop.url)
    titles = menu(browser)
    assert titles == [
        *("Findings", "CPU", "Wall time", "Locks", "Waits", "Requests", "Database", "Exceptions", "Allocations"),
        *("GC", "Heap", "Leaks", "Process memory", "Thread pool", "JIT", "Counters", "Events", "Recording"),
    ]
    browser.drag(".plot", 0.3, 0.6)
    for title in titles:
        assert browser.each("h1") == [title]
        for tab in range(len(browser.each(".segments button"))):
            browser.evaluate(f"document.querySelectorAll('.segments button')[{tab}].click()")
        assert not re.search(
            r"\bNaN\b|undefined|\[object ", browser.evaluate("document.querySelector('main').innerText")
        ), title
        browser.press("]")
    assert browser.each("h1") == titles[:1]


def test_a_finding_leads_to_its_evidence(browser, clrlens, work):
    trace = machine.ROOT / "examples/shop/shop.nettrace.gz"
    browser.open(page_of(clrlens, work, "view", trace))
    findings = clrlens.json("doctor", trace)["tables"]["findings"]
    assert browser.each("main .card:first-of-type .finding", "e.dataset.id") == [finding["id"] for finding in findings]
    words = [finding["severity"].replace("info", "note") for finding in findings]
    assert browser.each("main .card:first-of-type .severity", "e.textContent") == words
    for rule, panel, marked, culprit in [
        ("induced-gc", "GC", "tr.marked", "Housekeeping.FreeMemory"),
        ("cpu-hotspot", "CPU", ".flame .found", "Catalog.EditDistance"),
    ]:
        card = f'.finding[data-id="{rule}"]'
        if not browser.each(card + "[open]"):
            browser.click(card + " summary")
        browser.click(card + " a")
        assert browser.each("h1") == [panel]
        assert culprit in browser.each(marked)[0]
        browser.evaluate("history.back()")
        browser.wait_for(card + "[open]")


@pytest.mark.parametrize(
    ("start", "end"),
    [(0.25, 0.7), *(pytest.param(*ends, marks=pytest.mark.long) for ends in [(0.001, 0.4), (0.999, 0.55)])],
)
def test_a_range_has_the_totals_of_report(browser, shop, start, end):
    browser.open(shop.url + "#panel=cpu")
    browser.drag(".plot", start, end)
    chosen = [
        word for key, value in state(browser).items() if key in ("from", "to") for word in (f"--{key}", value + "s")
    ]
    assert len(chosen) == (4 if start == 0.25 else 2)
    assert browser.each("main > .command code") == [" ".join(["clrlens report shop.nettrace cpu", *chosen])]
    for view, keys in {
        "cpu": ["total", "samples"],
        "wall": ["total", "samples"],
        "alloc": ["total"],
        "contention": ["total", "count"],
        "waits": ["total"],
        "exceptions": ["total"],
        "gc": ["count", "pause_total_ms"],
        "requests": ["requests", "failed"],
        "events": ["events"],
    }.items():
        report = shop.clrlens.json("report", shop.trace, view, "--top", 10_000 if view == "gc" else 1, *chosen)
        browser.click(f'nav a[data-focus="menu {view}"]')
        assert {key: figure(browser, key) for key in keys} == {
            key: pytest.approx(report["summary"][key], abs=0.01) for key in keys
        }, view
        if view == "gc":
            numbers = [str(row["number"]) for row in report["tables"]["collections"]]
            assert column(browser, "collections", 0) == numbers[:12]
    times = [float(text.removesuffix(" s")) for text in column(browser, "events", 0)]
    assert times == sorted(times) and times[0] >= float(state(browser).get("from", 0))
    browser.click("button", "Clear")
    assert figure(browser, "events") == shop.clrlens.json("report", shop.trace, "info")["summary"]["events"]


def test_traces_are_laid_end_to_end(browser, shop, clrlens, work):
    files = [machine.ROOT / "examples/shop/shop.nettrace.gz", shop.trace]
    browser.open(page_of(clrlens, work, "view", *files) + "#panel=exceptions&from=3.2&to=8")
    report = clrlens.json("report", *files, "exceptions", "--from=3.2s", "--to=8s")
    assert figure(browser, "total") == report["summary"]["total"]
    assert browser.each(".plot .file") == [file.name for file in files]


def test_a_thread_and_a_search_have_the_totals_of_report(browser, shop):
    browser.open(shop.url + "#panel=wall&from=1&to=3")
    thread = browser.each('select[aria-label="Thread"] option', "e.value")[1]
    browser.choose('select[aria-label="Thread"]', thread)
    wall = shop.clrlens.json("report", shop.trace, "wall", "--from=1s", "--to=3s", "--thread", thread)
    assert figure(browser, "total") == pytest.approx(wall["summary"]["total"], abs=0.01)

    browser.click("nav a", "Allocations")
    browser.press("/")
    browser.type("PlaceOrder")
    alloc = shop.clrlens.json("report", shop.trace, "alloc", "--from=1s", "--to=3s", "--focus", "PlaceOrder")
    assert float(browser.each('[aria-label="Found"]', "e.dataset.value")[0]) == pytest.approx(alloc["summary"]["total"])
    assert set(browser.each(".flame .found", "e.dataset.name")) == {"Shop.Checkout.PlaceOrder"}


def test_colours_tell_the_users_code_from_the_frameworks(browser, shop):
    browser.open(shop.url + "#panel=exceptions&fold=0&deep=1")
    assert browser.each(frame("Shop.Checkout.DiscountPercent") + ".user")
    assert browser.each(frame("System.Threading.Thread.StartCallback") + ".framework")
    browser.click("button", "My code")
    assert width(browser, "Shop.Checkout.PlaceOrder") == 100
    assert not browser.each(frame("System.Threading.Thread.StartCallback"))


def test_zoom_search_and_inversion(browser, planted):
    browser.open(planted + "#panel=cpu")
    assert [width(browser, name) for name in ("main", "parse", "render", "read")] == [100, 40, 60, 50]
    browser.click(frame("parse"))
    assert [width(browser, name) for name in ("parse", "render", "read")] == [100, 0, 75]
    browser.hover(frame("read"))
    assert "Total 300 (30.0%)" in browser.each(".tip")[0]
    browser.click("button", "Reset zoom")
    browser.click("input[type=search]")
    browser.type("/^(READ|draw)$/")
    assert sorted(browser.each(".flame .found")) == ["draw", "read", "read"]
    assert browser.each('[aria-label="Found"]') == ["900 · 90.0%"]
    browser.click("button", "Invert")
    assert browser.each(".flame > div", "e.style.getPropertyValue('--row') == 1 && [e.dataset.name, e.style.width]")[
        1:4
    ] == [["read", "50%"], ["draw", "40%"], ["parse", "10%"]]


def test_tables_of_methods(browser, planted):
    browser.open(planted + "#panel=cpu&tab=names")
    assert column(browser, "by-name", 4) == ["read", "draw", "parse", "main", "render"]
    assert column(browser, "by-name", 1) == ["500", "400", "100", "0", "0"]
    browser.click("th button", "Total")
    assert column(browser, "by-name", 3) == ["1,000", "600", "500", "400", "400"]
    browser.click(".method", "read")
    assert column(browser, "Called by", 3) == ["parse", "main", "render"]
    assert column(browser, "Called by", 1) == ["300", "300", "200"]
    browser.click(".segments button", "Tree")
    assert column(browser, "Calls", 3) == ["main", "render", "draw", "read", "parse"]
    browser.click('.opener[aria-label="parse"]')
    assert column(browser, "Calls", 1)[-2:] == ["400", "300"]


def test_a_table_sorts_and_filters(browser, shop):
    browser.open(shop.url + "#panel=requests")
    routes = shop.clrlens.json("report", shop.trace, "requests")["tables"]["routes"]
    counts = sorted(row["count"] for row in routes if row["name"].startswith("GET /"))
    browser.press("/")
    browser.type("get /")
    for expected in (counts[::-1], counts):
        browser.click('[data-table="routes"] th button', "Count")
        assert column(browser, "routes", 0) == [f"{count:,}" for count in expected]


def test_the_keyboard_and_the_address(browser, shop):
    browser.open(shop.url)
    background = "getComputedStyle(document.body).backgroundColor"
    light = browser.evaluate(background)
    browser.press("]", "t", "r", "ArrowRight", "ArrowRight")
    browser.press(*["ArrowRight"] * 4, shift=True)
    browser.press("f", "ArrowDown", "ArrowDown", "Enter")
    assert set(state(browser)) == {"panel", "theme", "from", "to", "zoom"}
    assert browser.evaluate(background) != light
    seen = f"[document.querySelector('main').innerText, {background}]"
    before = browser.evaluate(seen)

    browser.open(browser.evaluate("location.href"))
    assert browser.evaluate(seen) == before
    browser.press("Escape", "Escape", "?")
    assert state(browser) == {"panel": "cpu", "theme": "dark"}
    assert browser.each("dialog[open]")


def test_any_address_shows_a_page(browser, shop):
    browser.open(shop.url + "#panel=alloc&from=9e9&to=-1&zoom=x.7&thread=0x&label=?&tab=%00&q=/(/&types.sort=-")
    assert browser.each("h1") == ["Allocations"]


def test_a_heaps_types_lead_to_their_roots(browser, shop):
    browser.open(shop.url + "#panel=heap&types.filter=Shop.PageView")
    browser.click('[data-table="types"] a', "Shop.PageView")
    steps = browser.each('[data-table="roots"] tbody tr:first-child li')
    assert steps == ["static Cache", "ConcurrentDictionary<Guid,PageView>", "PageView"]
    browser.wait_for(frame("static Cache"))


def test_a_diff_is_red_and_blue(browser, clrlens, work):
    before = write_stacks(work / "a.folded", {"main;same": 1000, "main;grows": 1000, "main;goes": 2000})
    after = write_stacks(work / "b.folded", {"main;same": 1010, "main;grows": 2990})
    browser.open(page_of(clrlens, work, "diff", before, after, "--format", "html", "--fail-on", "self>+50%", expect=6))
    tones = {name: browser.each(frame(name), "e.classList[1]")[0] for name in ("same", "grows", "goes")}
    assert tones == {"same": "same", "grows": "more", "goes": "less"}
    for name, strongest in {"grows": 0, "goes": 2}.items():
        colour = re.findall(r"[\d.]+", browser.each(frame(name), "getComputedStyle(e).backgroundColor")[0])
        assert max(colour, key=float) == colour[strongest]
    browser.click(".segments button", "By name")
    assert column(browser, "by-name", 2)[:2] == ["−2,000", "+1,990"]  # noqa: RUF001


def test_folders_have_a_panel_for_each_pair(browser, clrlens, work):
    for side, weight in {"a": 1000, "b": 3000}.items():
        (work / side).mkdir()
        write_stacks(work / side / "one.folded", {"first": weight})
        write_stacks(work / side / "two.folded", {"second": 4000 - weight})
    browser.open(page_of(clrlens, work, "diff", "a", "b", "--format", "html"))
    browser.click("nav a", "two")
    assert browser.each(".flame .less", "e.dataset.name")[1:] == ["second"]


def test_redact(shop):
    for command in (["view"], ["report", "--format=html"], ["trace", "report", "--format=html"]):
        plain, redacted = (
            shop.clrlens.run(*command, shop.trace, "-o", "-", *more).stdout for more in ([], ["--redact"])
        )
        assert {kind: (secret in plain, secret in redacted) for kind, secret in SECRETS.items()} == dict.fromkeys(
            SECRETS, (True, False)
        )
        assert "Checkout.DiscountPercent" in redacted


@pytest.mark.parametrize(
    "command",
    [
        "report TRACE events --format json",
        "report TRACE events --format html --event ProcessInfo --event ExceptionThrown",
        "diff TRACE TRACE exceptions --format html",
        "query TRACE 'SELECT * FROM exceptions' --format csv",
        "query TRACE 'SELECT * FROM requests' --format csv",
        "query TRACE 'SELECT fields FROM events WHERE fields LIKE \"%-%\"' --format csv",
    ],
)
def test_redact_elsewhere(shop, command):
    line = "clrlens " + command.replace("TRACE", shop.trace.name).replace('"', "'\\''")
    plain, redacted = (shop.clrlens.shell(line + more).stdout for more in ("", " --redact"))
    assert any(secret in plain for secret in SECRETS.values())
    assert not any(secret in redacted for secret in SECRETS.values())


def test_markup_and_escapes_stay_text(browser, shop, clrlens, work):
    browser.open(shop.url + "#panel=exceptions&messages.filter=onerror")
    assert SHOWN in browser.each('[data-table="messages"] tbody tr')[0]

    file = write_stacks(work / "<b>x.folded", {f"main;{MARKUP}": 5})
    url = page_of(clrlens, work, "view", file)
    assert b"\x1b" not in (work / "page.html").read_bytes()
    for tab in ("", "names", "tree", "callers"):
        browser.open(f"{url}#panel=cpu&tab={tab}")
        assert SHOWN in browser.evaluate("document.querySelector('main').innerText")
        assert browser.each(".bar strong") == [file.name]
        assert not browser.each("img, .bar b")


def test_the_policy_forbids_what_the_page_does_not_do(chromium, planted):
    chromium.open(planted)
    attempts = """(async () => {
        const violations = [];
        addEventListener("securitypolicyviolation", (event) => violations.push(event.effectiveDirective));
        await fetch("data:,").catch(() => {});
        try { document.body.innerHTML = "<b>"; } catch {}
        await import("data:text/javascript,").catch(() => {});
        await new Promise((done) => setTimeout(done, 100));
        return violations.sort();
    })()"""
    assert chromium.evaluate(attempts) == ["connect-src", "require-trusted-types-for", "script-src-elem"]


def test_a_huge_profile_is_merged_and_keeps_its_totals(browser, clrlens, work):
    chance = random.Random(8)
    stacks = {";".join(f"m{chance.randrange(30)}" for _ in range(8)): chance.randrange(1, 9) for _ in range(30_000)}
    browser.open(page_of(clrlens, work, "view", write_stacks(work / "huge.folded", stacks)) + "#panel=cpu")
    assert (work / "page.html").stat().st_size < 5_000_000
    assert browser.each(".flame > div")[0] == f"All: {sum(stacks.values()):,}"
    assert any("are merged" in text for text in browser.each("footer"))


@pytest.mark.long
def test_a_dump_has_its_threads_and_its_heap(browser, clrlens, work, sandbox):
    app = Apps(sandbox).start("wreck")
    clrlens.run("dump", "collect", "-p", app.pid, "-o", "wreck.dmp")
    browser.open(page_of(clrlens, work, "view", "wreck.dmp") + "#panel=locks")
    assert menu(browser) == ["Findings", "Dump", "Threads", "Held locks", "Async", "Heap", "Leaks"]
    assert figure(browser, "deadlocks") == 1
    message = "the order cannot be shipped"
    assert message in (work / "page.html").read_text()
    assert message not in clrlens.run("view", "wreck.dmp", "--redact", "-o", "-").stdout


def test_other_inputs_and_commands(browser, shop, clrlens, work, corpus):
    counters = machine.ROOT / "tests/fuzz/seeds/counters/microsoft-csv"
    for command, title, selector in [
        (["view", corpus / "two-sampled.speedscope.json"], "CPU", ".flame"),
        (["view", corpus / "test2.gcdump"], "Heap", '[data-table="roots"]'),
        (["view", counters], "Counters", '[data-table="counters"]'),
        (["report", shop.trace, "gc", "--format=html", "--from=1s"], "GC", '[data-table="generations"]'),
        (["report", shop.trace, "wall", "--format=html", "--group-by=module"], "Wall time", '[data-table="methods"]'),
        (["report", shop.trace, "wall", "--format=html", "--tree", "--top=3"], "Wall time", '[data-table="tree"]'),
        (["report", shop.heap, "roots", "--type=PageView", "--format=html"], "Roots", ".path"),
        (["diff", shop.heap, shop.heap, "--format=html"], "Heap, before and after", ".flame .same"),
        (["query", shop.trace, "SELECT 7 AS seven", "--format=html"], "Query", "td"),
    ]:
        browser.open(page_of(clrlens, work, *command))
        if browser.each("h1") == ["Findings"]:
            browser.press("]")
        assert browser.each("h1") == [title]
        browser.wait_for(selector)
        assert browser.errors == []


def test_a_pipe_and_a_cut_file(browser, shop, clrlens, work):
    clrlens.shell(f"head -c {shop.trace.stat().st_size // 2} {shop.trace} | clrlens view -")
    browser.open((work / "page.html").as_uri() + "#panel=cpu")
    assert any("[truncated]" in text for text in browser.each(".notice"))
    assert (work / "page.html").stat().st_mode & 0o777 == 0o600


def test_bad_input_leaves_the_old_page(shop, clrlens, work):
    (work / "notes.html").write_text("old")
    (work / "notes.txt").write_text("no recording")
    assert "notes.txt" in clrlens.run("view", "notes.txt", expect=3).stderr
    assert "missing" in clrlens.run("view", shop.trace, "missing.nettrace", "-o", "notes.html", expect=3).stderr
    assert "would replace" in clrlens.run("view", shop.trace, "-o", shop.trace, expect=3).stderr
    assert (work / "notes.html").read_text() == "old"
