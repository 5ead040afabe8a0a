"""Every command in the README and the manual runs as it is written, page by page, each on a host of its own.

A page's commands are found by themselves. One that needs a file, a placeholder or an exemption that the tables here
lack, fails. `pytest -rP` shows what each printed.
"""

import json
import re
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass, field

import pytest

from support import machine, pages
from support.apps import App, Apps
from support.host import Host
from support.terminal import made_up_cgroup
from support.tools import Clrlens
from support.web import Web

NOT_RUN = {
    r"kubectl (?!.*\bexec\b)": "needs a cluster; of `kubectl exec`, the command behind `--` is run",
    r".*\bdocker ": "needs a container engine",
    r"systemctl ": "needs systemd",
    r"scripts/test( --full)?$": "is what runs this test",
    r"scripts/references$": "rewrites the checkout; test_manual.py runs it into a folder",
    r"scripts/release$": "needs the cross compiler; its half for x86-64 makes the files that install.md is tried with",
    r"bench/run": "takes up to an hour, and a quiet machine",
    r"clrlens X ARGS": "is a pattern",
}

# A pattern, and what takes its place. {NAME} is one of `Reader.values`.
PLACEHOLDERS = {
    r"\[PATH\.\.\.\]": "scripts/demo",  # the whole tree would take minutes
    r" \[[^]]*\](\.\.\.)?": "",  # what is optional
    r"^kubectl .*\bexec\b.*? -- (/tmp/)?": "",
    r"\b(1234|4312|PID)\b": "{pid}",
    r"\bOrders\.Api\b|\bApp(?=\.dll)": "Shop",
    r"\./app\b": "dotnet Shop.dll",
    r"\bFILE\.\.\.": "trace.nettrace",
    r"\bBEFORE AFTER\b": "before.nettrace after.nettrace",
    r"\bSQL$": "'SELECT count(*) FROM events'",
    r"\bNAME TARGET dotnet EVERY SECONDS": "shop Shop dotnet 30 60",
    r"--trace-id \w+": "--trace-id {trace_id}",
    r"eyJ\w+\.\.\.": "{token}",
    r"--pin \w+\.\.\.": "--pin {pin}",
    r"(?<=-mt )[0-9a-f]+": "{method_table}",
    r"(?<=gcroot )[0-9a-f]+": "{address}",
    r"(?<=//)(hub\.example\.com|pyroscope)": "localhost",
    # Folders of the system
    r"(?<=[ =])/(tmp|diag|backups|usr/local)\b": "{root}",
    r"\bsudo ": "",  # DESTDIR is set
    r"^apt install": "apt install --simulate",
    # Long waits
    r"--(duration|after|cooldown) \d+[sm]\b": r"--\1 2500ms",
    r"--every \d+m\b": "--every 5s",
    r"cpu-usage>80 for 10s": "cpu-usage>0 for 1s",
    r"--filter '\*'": "--filter '*' --warmupCount 1 --iterationCount 5 --invocationCount 1024 --buildTimeout 600",
}

# Commands that do not end by themselves, and what they say once they are at work.
UNTIL_CTRL_C = {
    r"clrlens trace collect(?!.*(--duration|-when| -- |--diagnostic-port))": "Recording ",
    r"clrlens counters monitor": "\t",
    r"dotnet run .*examples/shop|DOTNET_DiagnosticPorts=": "listening on",
}
IN_THE_BACKGROUND = {
    r"clrlens hub serve": "7070",
    r"clrlens monitor collect": "Metrics are on",
    r"clrlens agent run .*--pyroscope": "Pyroscope",
    r"clrlens agent run": "api",
    r"clrlens trace collect --diagnostic-port": "waiting for a process",
}
IN_THE_CHECKOUT = r"scripts/|cmake "
SILENT = r"tar |clrlens dump analyze \S+$|scripts/(check-layers|test lint)"
FAILURE = r"(?m)^(clrlens: )?error\b|\b(no-match|no-samples|no-such-type|not-recorded|empty-table)\b"


def with_slow_requests(reader):
    """Each announces a body that never comes."""
    headers = "-H 'Content-Type: application/json' -H 'Content-Length: 9'"
    reader.host.start(f"while :; do curl --max-time 4 -X POST {headers} {reader.app.url}orders; sleep 0.1; done")


def with_a_hub(reader):
    for line in ("hub serve", "hub upload trace.nettrace --label service=orders"):
        reader.type(f"clrlens {line}")
    reader.host.env["CLRLENS_TOKEN"] = reader.type("clrlens hub token new --role reader").strip()


def with_pyroscope(reader):
    """It accepts anything. test_agent_pyroscope.py looks at what is pushed."""
    script = """if True:
        from http.server import *
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(200)
                self.end_headers()
        server = HTTPServer(("127.0.0.1", 4040), Handler)
        print("ready", flush=True)
        server.serve_forever()"""
    server = reader.host.start(shlex.join(["/usr/bin/python3", "-c", script]))
    server.wait_for("ready")
    reader.at_the_end.append(lambda: server.wait_for("POST /push.v1"))


def with_a_certificate(reader):
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    make = f"{machine.installed('openssl')} req -x509 -newkey rsa:2048 -nodes {subject} -keyout key.pem -out ca.pem"
    reader.host.start(make).wait()
    for key, file in {"Path": "ca.pem", "KeyPath": "key.pem"}.items():
        reader.host.env[f"Kestrel__Certificates__Default__{key}"] = reader.work / file


def with_the_pages_settings(reader):
    (settings,) = re.findall(r"```json\n(.*?)```", (machine.ROOT / reader.page).read_text(), re.S)
    file = reader.host.env["XDG_CONFIG_HOME"] / "dotnet-monitor/settings.json"
    file.parent.mkdir()
    file.write_text(settings.replace("/diag", reader.values["root"]).replace("Orders.Api", "Shop"))


def with_a_bundle_for_the_image(reader):
    reader.type("clrlens dump collect --type Mini --bundle -o small.dmp")
    (reader.work / "small.dmp.sysroot").rename(reader.work / "root")


def with_benchmarks(reader):
    machine.built("tests/apps/Benchmarks")  # which fetches their packages
    shutil.copytree(machine.ROOT / "tests/apps/Benchmarks", reader.work, dirs_exist_ok=True)


def with_the_examples(reader):
    shutil.copytree(machine.ROOT / "examples", reader.work / "examples")


def with_a_release(reader):
    machine.installed("man")
    reader.sandbox.run(
        machine.ROOT / "scripts/release", "x64", env={"CLRLENS_DIST": reader.work / "dist"}, timeout=1800
    )
    shutil.copytree(reader.work / "dist", reader.work, dirs_exist_ok=True)
    reader.host.env["MANPATH"] = f"{reader.values['root']}/share/man"


@dataclass
class Given:
    """What a page takes for granted, besides a running shop."""

    files: str = ""
    steps: list = field(default_factory=list)
    scenario: str = ""  # of the Fixture, in the shop's place
    nearly_full: bool = False  # the cgroup's memory


GIVEN = {
    "README.md": Given(steps=[with_slow_requests]),
    "docs/agents.md": Given(steps=[with_pyroscope]),
    "docs/comparing.md": Given("before.nettrace after.nettrace"),
    "docs/doctor.md": Given("trace.nettrace counters.csv before.gcdump after.gcdump"),
    "docs/dump-shell.md": Given(scenario="wreck"),
    "docs/dumps.md": Given("app.dmp before.dmp after.dmp", [with_a_bundle_for_the_image]),
    "docs/hub-api.md": Given("trace.nettrace", [with_a_hub]),
    "docs/hub.md": Given("trace.nettrace"),
    "docs/install.md": Given(steps=[with_a_release]),
    "docs/memory-leaks.md": Given(nearly_full=True),
    "docs/monitor-access.md": Given(steps=[with_a_certificate]),
    "docs/monitor.md": Given(steps=[with_the_pages_settings]),
    "docs/moving.md": Given("trace.nettrace"),
    "docs/page.md": Given("trace.nettrace heap.gcdump before.nettrace after.nettrace"),
    "docs/query.md": Given("trace.nettrace=requests heap.gcdump"),
    "docs/recording.md": Given(steps=[with_benchmarks]),
    "docs/reports.md": Given("trace.nettrace"),
    "docs/triggers.md": Given(steps=[with_slow_requests], nearly_full=True),
    "examples/shop/README.md": Given(steps=[with_the_examples]),
}
RECIPES = {
    "nettrace": "trace collect --profile cpu-sampling,gc-verbose --duration 4s",
    "gcdump": "gcdump collect",
    "dmp": "dump collect --type Heap",
    "csv": "counters collect --duration 3s",
}


def looked_up(table, line):
    return next((value for pattern, value in table.items() if re.match(pattern, line)), None)


def options_by_command(program):
    """From the program's own tables."""
    table = {}
    names = subprocess.check_output([program, "manual", "--format", "names"], text=True)
    for name, option in re.findall(r"^clrlens((?: [a-z][\w-]*)*)(?: (-\S+))?", names, re.M):
        table.setdefault(name.strip(), {"--help"}).add(option)
    return table


class Reader:
    """Someone who types what a page shows."""

    def __init__(self, sandbox, page):
        given = GIVEN.get(page, Given())
        self.sandbox, self.work, self.page = sandbox, sandbox.work, page
        self.at_the_end = []
        self.values = {"root": str(sandbox.folder("root"))}
        self.host = Host(sandbox, self._nearly_full_cgroup() if given.nearly_full else ())
        self.host.env |= {"DESTDIR": self.values["root"], "CURL_HOME": sandbox.root}
        (sandbox.root / ".curlrc").write_text("silent\nshow-error\nfail\n")
        self._start_app(given.scenario)
        for name in given.files.split():
            self._make(*name.split("="))
        for step in given.steps:
            step(self)

    def _nearly_full_cgroup(self):
        limit, used = 8 << 30, 7 << 30
        files = {"max": limit, "current": used, "limit_in_bytes": limit, "usage_in_bytes": used}
        return made_up_cgroup(self.sandbox, {f"memory.{name}": value for name, value in files.items()})[0]

    def _start_app(self, scenario):
        for file in machine.built("examples/shop").parent.glob("Shop.*"):
            shutil.copy(file, self.work)
        line = shlex.join(Apps(self.sandbox).command(scenario)) if scenario else "dotnet Shop.dll --load 4"
        self.app = self.host.start(line, kind=App)
        self.app.url = self.app.read_line().removeprefix("listening on ")
        self.values["pid"] = self.host.pid_of(self.app)

    def _make(self, name, kind=None):
        if kind != "requests":
            self.type(f"clrlens {RECIPES[name.partition('.')[2]]} -o {name}")
            return
        web = Web(self.sandbox, machine.NEWEST)  # the shop has no database
        try:
            with web.recording(name.partition(".")[0], "--profile", "requests"):
                web.get_all(["/mixed/100", "/sqlite/3", "/collect/0", "/npgsql/2"])
        finally:
            web.close()
            web.app.close()

    def follow(self, command):
        line = command.line
        for pattern, replacement in PLACEHOLDERS.items() if command.language != "sql" else ():
            line = re.sub(pattern, replacement, line)
        line = re.sub(r"\{(\w+)\}", lambda name: self._value(name[1]), line)
        if command.language == "sql":
            line = f"clrlens query heap.gcdump -- {shlex.quote(line)}"
        elif command.language == "sos":
            line = f"clrlens dump analyze hang.dmp -c {shlex.quote(line)}"
        elif command.inline and re.fullmatch(r"clrlens( [a-z-]+)+", line) and not re.search(" (ps|list|show)", line):
            line += " --help"  # it only names a command
        self.type(line)

    def _value(self, name):
        if name == "trace_id":
            rows = json.loads(self.type("clrlens report trace.nettrace requests --format json"))["tables"]["slowest"]
            return max(rows, key=lambda row: row["cpu_ms"] or 0)["trace_id"]
        return self.values[name]

    def type(self, line):
        """Runs a line, checks what it says, and returns its standard output."""
        print(f"$ {line}")
        if exported := re.fullmatch(r"export (\w+)=(\S+)", line):
            self.host.env[exported[1]] = exported[2]
            return ""
        # Each agent stands for a machine.
        env = {"XDG_STATE_HOME": self.sandbox.folder(f"state{len(self.at_the_end)}")}
        cwd = machine.ROOT if re.match(IN_THE_CHECKOUT, line) else None
        process = self.host.start(line.removesuffix("&"), cwd, env, stdin=subprocess.DEVNULL)
        if ready := looked_up(IN_THE_BACKGROUND, line):
            process.wait_for(ready)
            self.at_the_end.append(lambda: self._stop(process, line))
        elif ready := looked_up(UNTIL_CTRL_C, line):
            process.wait_for(ready, timeout=300)
            time.sleep(2)
            self._stop(process, line)
        else:
            self._check(process, line)
        self._learn(process.stdout + process.stderr)
        return process.stdout

    def _stop(self, process, line):
        self.host.interrupt(process)
        self._check(process, line)

    def _check(self, process, line):
        builds = re.search(r"scripts/|cmake|dotnet run", line)
        result = process.wait(None, timeout=1800 if builds else 120)
        said = result.stdout_bytes.decode(errors="replace") + result.stderr
        print(said[:3000])
        # A service that warms up, or a busy machine, may well break a gate's rule.
        assert result.code == 0 or ("--fail-on" in line and result.code == 6), process
        assert builds or not re.search(FAILURE, said), process
        written = [self.work / name for name in re.findall(r"(?: -o| >) ([\w/.-]+\.[\w.]+|token)(?: --|$)", line)]
        assert all(file.stat().st_size for file in written), process
        assert said.strip() or written or re.match(SILENT, line), process

    def _learn(self, said):
        patterns = {
            "token": r"Bearer (\S+)",
            "pin": r"SHA-256\D.*?([0-9a-f]{64})",
            "method_table": r"(?m)^([0-9a-f]{12}) .* Fixture.WreckOrder$",
            "address": r"(?m)^([0-9a-f]{12})$",
        }
        self.values |= {name: found[1] for name, pattern in patterns.items() if (found := re.search(pattern, said))}


def to_run(page):
    found = [command for command in pages.commands(page) if not looked_up(NOT_RUN, command.line)]
    return [command for number, command in enumerate(found) if not (command.inline and command in found[:number])]


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page == "docs/guide.md" else pytest.mark.long)
        for page in pages.PAGES
        if to_run(page)
    ],
)
def test_the_commands_of_a_page_run(sandbox, page):
    if any("curl" in command.line for command in to_run(page)) or with_slow_requests in GIVEN.get(page, Given()).steps:
        machine.installed("curl")
    reader = Reader(sandbox, page)
    for command in to_run(page):
        reader.follow(command)
    for step in reader.at_the_end:
        step()


def test_every_command_and_option_that_a_page_names_exists(sandbox):
    """Also in what is only a part of a command line, such as `report FILE events --event NAME`."""
    table = options_by_command(Clrlens(sandbox).path)
    verbs = "|".join({name.split()[0] for name in table if name})
    checked, unknown = 0, []
    for page in set(pages.PAGES) - {"docs/commands.md"}:
        for line in [*(command.line for command in pages.commands(page)), *pages.inline_code(page)]:
            if not (found := re.search(rf"(?:^|\bclrlens )((?:{verbs}) .*?)(?: -- |[|>\n]|$)", line)):
                continue
            words = found[1].split()
            name = next((name for count in (3, 2, 1) if (name := " ".join(words[:count])) in table), None)
            options = set(re.findall(r"(?<=[ \[])--?[a-z][\w-]*", found[1]))
            unknown += [f"{page}: {line}"] if not name or options - table[name] else []
            checked += 1
    assert unknown == [] and checked > 150


def test_every_exemption_and_placeholder_is_still_needed():
    lines = [command.line for page in pages.PAGES for command in pages.commands(page)]
    patterns = [*NOT_RUN, *PLACEHOLDERS, *UNTIL_CTRL_C, *IN_THE_BACKGROUND]
    assert [pattern for pattern in patterns if not any(re.search(pattern, line) for line in lines)] == []
    assert GIVEN.keys() <= set(pages.PAGES)
