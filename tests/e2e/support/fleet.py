"""A hub, and machines for its agents. An agent looks at every process in sight, so each machine is a pid namespace."""

import os
import socket
import ssl
import urllib.request
from pathlib import Path

from support import hub, machine
from support.apps import Apps
from support.process import children_of, wait_until
from support.tools import Clrlens

NO_PROXY = {
    name: None for kind in ("http", "https", "all", "no") for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def inner_pid(pid):
    return int(status(pid)["NSpid"].split()[-1])


def status(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)


def behind_wrapper(process):
    """Makes `process.pid` that of the clrlens behind nsenter or unshare, so that signals reach it."""

    def descend():
        if Path(f"/proc/{process.pid}/comm").read_text() == "clrlens\n":
            return True
        process.pid = next(iter(children_of(process.pid)), process.pid)
        return False

    process.wait_until(descend, "clrlens to start")
    return process


class Hub(hub.Hub):
    """One that has started. `run` and `rows` work on its data."""

    def __init__(self, sandbox, scheme="http", name="hub"):
        super().__init__(sandbox, data=sandbox.work / name, listen=f"{scheme}://127.0.0.1:0")
        self.start()
        self.port = int(self.url.rpartition(":")[2])

    def kill(self):
        self.process.close()

    def run(self, *words, **options):
        return self.clrlens.run(*words, "--data", self.data, **options)

    def rows(self, command, *words):
        (rows,) = self.run(command, "list", *words, "--format", "json").json["tables"].values()
        return rows

    def new_agent(self, name, *options):
        return self.run("agent", "new", name, *options).stdout.strip()

    def file(self, profile):
        return self.call("GET", f"profiles/{profile['id']}/file").body

    def await_profiles(self, count, query="", holds=lambda profile: True):
        def enough():
            found = [profile for profile in self.profiles(query) if holds(profile)]
            return len(found) >= count and found

        return wait_until(enough, f"{count} profiles with {query}", pause=0.2)

    def await_error(self, schedule, words):
        def error():
            (row,) = (row for row in self.get("schedules")["schedules"] if row["name"] == schedule)
            return words in (row["last_error"] or "")

        wait_until(error, f"the error '{words}'", pause=0.2)


def fetch(url, token=None):
    """From a server of the test's own on loopback, whose certificate is not in question."""
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=unchecked)
    )
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with opener.open(urllib.request.Request(url, headers=headers), timeout=60) as response:
        return response.read()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Node:
    """`inside` is the command prefix that runs a program there."""

    def __init__(self, sandbox, runtime=machine.NEWEST, name="node"):
        self.sandbox = sandbox
        self.apps = Apps(sandbox, runtime)
        self.clrlens = Clrlens(sandbox)
        self.state = sandbox.work / f"{name}-state"
        self.env = NO_PROXY | {"TMPDIR": sandbox.folder(f"{name}-tmp"), "HOSTNAME": None}
        init = sandbox.start("sh", "-c", "echo up; read -r line", wrapper=machine.in_container())
        init.wait_for("up")
        (pid,) = children_of(init.pid)
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        self.inside = machine.permitted("nsenter", f"--target={pid}", *user, "--pid", "--mount", f"--wd={sandbox.work}")

    def app(self, scenario="idle", env=None, wrapper=(), **options):
        app = self.apps.start(scenario, env=self.env | (env or {}), wrapper=[*self.inside, *wrapper], **options)
        app.inner_pid = inner_pid(app.pid)
        return app

    def agent(self, *options, token=None, env=None, wrapper=()):
        env = self.env | {"CLRLENS_TOKEN": token} | (env or {})
        words = ("agent", "run", "--state", self.state, *options)
        return self.clrlens.start(*words, env=env, wrapper=[*self.inside, *wrapper])

    def running_agent(self, *options, **more):
        agent = self.agent(*options, **more)
        agent.wait_for("is running")
        return behind_wrapper(agent)

    def spooled(self):
        return sorted(self.state.glob("spool/*.json"))
