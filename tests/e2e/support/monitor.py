"""A running `clrlens monitor collect` that sees only the test's own processes, and a client for it."""

import http.client
import json
import os
import re
import ssl
import urllib.parse
from dataclasses import dataclass

from support import machine
from support.apps import App, Apps
from support.process import children_of
from support.tools import Clrlens


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def records(self):
        """Of newline-delimited JSON or a JSON sequence."""
        return [json.loads(line.lstrip("\x1e")) for line in self.text.split("\n") if line]


def open_request(url, method="GET", body=None, headers=None):
    """Sends a request to a server of the test's, whatever its certificate, and returns the response unread."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=60, context=ssl._create_unverified_context())
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    target = parts.path + (f"?{parts.query}" if parts.query else "")
    connection.request(method, target, body, {"Connection": "close"} | (headers or {}))
    return connection.getresponse()


def fetch(url, method="GET", body=None, headers=None, expect=200):
    """`expect` is the status, or None for any."""
    with open_request(url, method, body, headers) as response:
        reply = Reply(response.status, response.headers, response.read())
    assert expect in (None, reply.status), f"{method} {url} gave {reply.status}: {reply.body[:1000]}"
    return reply


def private_settings(sandbox):
    """Variables that move the usual places of settings into the sandbox: `etc`, and `home`."""
    return {
        "DotnetMonitorTestSettings__SharedConfigDirectoryOverride": sandbox.folder("etc"),
        "HOME": sandbox.folder("home"),
        "XDG_CONFIG_HOME": None,
        "XDG_DATA_HOME": None,
        "XDG_STATE_HOME": None,
    }


class Monitor:
    """In listen mode, unless `listen` is false. Then it has a pid namespace of its own, as with `contained`.

    `settings` go into a file, over counters each second and a folder `egress` that is the provider "folder".
    Set `token` to have requests carry one. Keyword arguments of requests that are not named below form the query.
    """

    def __init__(self, sandbox, settings=None, *options, auth=("--no-auth",), listen=True, contained=False, **more):
        self.sandbox = sandbox
        self.token = None
        self.file = sandbox.root / "settings.json"
        self.egress = sandbox.root / "egress"
        self.port = sandbox.folder("diag") / "port.sock" if listen else None
        self.write_settings(settings or {})
        wrapper = machine.in_container() if contained or not listen else []
        self.process = Clrlens(sandbox).start(
            *("monitor", "collect", "--configuration-file-path", self.file, *auth, *options),
            *("--urls", f"{more.get('scheme', 'http')}://127.0.0.1:0", "--metricUrls", "http://127.0.0.1:0"),
            *(("--diagnostic-port", self.port) if listen else ()),
            env=private_settings(sandbox) | more.get("env", {}),
            wrapper=wrapper,
        )
        self.url = self.process.wait_until(lambda: self._logged(r"Now listening on: ([^\s\"]+)"), "its address")
        self.metrics_url = self._logged(r"Metrics are on: ([^\s\"]+)")
        (self.pid,) = children_of(self.process.pid) if wrapper else (self.process.pid,)

    @property
    def log(self):
        return self.process.stdout + self.process.stderr

    def _logged(self, pattern):
        return (match := re.search(pattern, self.log)) and match[1]

    def write_settings(self, settings):
        usual = {"GlobalCounter": {"IntervalSeconds": 1}, "Egress": {}}
        merged = usual | settings
        folder = {"folder": {"DirectoryPath": str(self.egress)}}
        merged["Egress"] = {"FileSystem": folder} | merged["Egress"]
        self.file.write_text(json.dumps(merged))

    def reload(self, settings):
        before = self.log.count("have been read again")
        self.write_settings(settings)
        self.wait_until(lambda: self.log.count("have been read again") > before, "the reload")

    def wait_until(self, condition, what="the condition"):
        return self.process.wait_until(condition, what)

    def beside(self):
        """A command prefix that enters its namespaces."""
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        return machine.permitted("nsenter", f"--target={self.pid}", *user, "--pid", "--mount")

    def start_app(self, scenario, runtime=machine.NEWEST, env=None, **options):
        """A Fixture that it serves, with the `uid` by which requests name it."""
        return self._adopt(lambda port: Apps(self.sandbox, runtime).start(scenario, env=port | (env or {}), **options))

    def start_web(self, runtime=machine.NEWEST):
        """tests/apps/Web, without its databases, at `url`."""

        def start(port):
            dll = machine.built("tests/apps/Web", runtime)
            web = self.sandbox.start(machine.host(runtime), dll, "--logs=true", env=port, kind=App)
            web.url = web.read_line().removeprefix("listening on ")
            return web

        return self._adopt(start)

    def _adopt(self, start):
        before = self.uids()
        app = start({"DOTNET_DiagnosticPorts": self.port})
        (app.uid,) = self.wait_until(lambda: self.uids() - before, "the app to be listed")
        return app

    def uids(self):
        return {process["uid"] for process in self.get("/processes").json}

    def _prepare(self, path, app, body, accept, query):
        query = {name: value for name, value in (query | {"uid": app and app.uid}).items() if value is not None}
        headers = {"Accept": accept, "Authorization": self.token and f"Bearer {self.token}"}
        url = path if "://" in path else self.url + path
        return {
            "url": url + (f"?{urllib.parse.urlencode(query)}" if query else ""),
            "body": body if body is None or isinstance(body, bytes) else json.dumps(body),
            "headers": {name: value for name, value in headers.items() if value},
        }

    def request(self, method, path, app=None, body=None, accept=None, expect=200, **query):
        return fetch(method=method, expect=expect, **self._prepare(path, app, body, accept, query))

    def get(self, path, app=None, **options):
        return self.request("GET", path, app, **options)

    def open(self, path, app=None, body=None, accept=None, **query):
        """A response whose head has come. With a body, the request is a POST."""
        response = open_request(
            method="GET" if body is None else "POST", **self._prepare(path, app, body, accept, query)
        )
        assert response.status == 200, response.read()
        return response

    def operation(self, location, *states):
        """Waits until the operation is in one of the states, and returns it."""

        def reached():
            status = self.get(location, expect=None).json
            assert status["status"] in states or status["status"] not in ("Succeeded", "Failed", "Cancelled"), status
            return status["status"] in states and status

        return self.wait_until(reached, f"the state {states}")

    def rule(self, app, name):
        return self.get(f"/collectionrules/{name}", app).json

    def wait_for_rule(self, app, name, state):
        return self.wait_until(lambda: (rule := self.rule(app, name))["state"] == state and rule, f"{name} {state}")

    def workers(self):
        return children_of(self.pid)
