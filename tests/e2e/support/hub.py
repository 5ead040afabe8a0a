"""A real hub on loopback, and a client of its API that shares nothing with ours."""

import contextlib
import hashlib
import http.client
import http.server
import json
import re
import sqlite3
import ssl
import threading
import uuid
from dataclasses import dataclass
from urllib.parse import urlsplit

from support.process import TIMEOUT
from support.tools import Clrlens


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def detail(self):
        return self.json["detail"]


class Hub:
    """`Hub(sandbox, *options).start()`. `admin` is a token, which calls use unless told otherwise."""

    def __init__(self, sandbox, *options, data=None, listen="http://127.0.0.1:0", env=None):
        self.clrlens = Clrlens(sandbox)
        self.data = data or sandbox.work / "hub"
        self.options = options
        self.url = listen
        self.env = env
        self.admin = None
        self.process = None

    def start(self, **options):
        """A later start listens on the same port."""
        serve = ("hub", "serve", "--data", self.data, "--listen", self.url, *self.options)
        self.process = self.clrlens.start(*serve, env=self.env, **options)
        self.url = self.process.wait_until(lambda: re.search(r"listening on (\S+)\n", self.process.stderr))[1]
        if not self.admin:
            made = self.clrlens.run("hub", "token", "new", "--role", "admin", "--data", self.data)
            self.admin = made.stdout.strip()
        return self

    def stop(self):
        self.process.popen.terminate()
        self.process.wait()

    def connect(self):
        address = urlsplit(self.url).netloc
        if self.url.startswith("http:"):
            return http.client.HTTPConnection(address, timeout=TIMEOUT)
        context = ssl.create_default_context(cafile=self.data / "certificate.pem")
        return http.client.HTTPSConnection(address, timeout=TIMEOUT, context=context)

    def call(self, method, path, body=None, token=..., headers=None, expect=None):
        """A path without a leading slash is under /api/v1. `body` is bytes, or becomes JSON. token=None sends none."""
        token = self.admin if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path if path.startswith("/") else f"/api/v1/{path}", payload, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        assert reply.status == expect if expect else reply.status < 300, (method, path, reply.status, reply.body[:500])
        return reply

    def get(self, path, **options):
        return self.call("GET", path, **options).json

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options).json

    def agent(self, name, **fields):
        return self.post("agents", {"name": name, **fields})["token"]

    def send(self, content, token=..., **fields):
        """Announces a file and sends all its parts. Returns the upload's state."""
        announcement = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()} | fields
        state = self.post("uploads", announcement, token=token)
        while (offset := state["offset"]) < len(content):
            part = content[offset : offset + state["part_bytes"]]
            state = self.call("PUT", f"uploads/{state['id']}?offset={offset}", part, token).json
        return state

    def upload(self, content, token=..., expect=None, **fields):
        """Returns the profile, or with `expect` the words of the refusal."""
        path = f"uploads/{self.send(content, token, **fields)['id']}/finish"
        if expect:
            return self.post(path, token=token, expect=expect)["detail"]
        while (state := self.post(path, token=token))["state"] != "stored":
            assert state["state"] == "examining"
        return state["profile"]

    def profiles(self, query=""):
        """Oldest first."""
        return self.get(f"profiles?limit=1000&{query}")["profiles"][::-1]

    def metric(self, name):
        return int(re.search(rf"^clrlens_hub_{name} (\d+)$", self.call("GET", "/metrics").body.decode(), re.M)[1])

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.data / "index.sqlite", timeout=TIMEOUT)) as index, index:
            return index.execute(statement, values).fetchall()

    def recordings(self):
        return sorted(file for file in (self.data / "recordings").rglob("*") if file.is_file())


def speedscope(**samples):
    """A new file of one busy thread, in which each method of App has so many samples of 10 ms."""
    names = ["Main", *samples]
    frames = [{"name": f"App!App.Work.{name}()"} for name in names]
    stacks = [[0, names.index(name)] for name, count in samples.items() for _ in range(count)]
    profile = {"type": "sampled", "name": "main", "unit": "milliseconds", "startValue": 0, "endValue": 10 * len(stacks)}
    profile |= {"samples": stacks, "weights": [10] * len(stacks)}
    schema = "https://www.speedscope.app/file-format-schema.json"
    document = {"$schema": schema, "name": uuid.uuid4().hex, "shared": {"frames": frames}, "profiles": [profile]}
    return json.dumps(document).encode()


class Webhook(http.server.ThreadingHTTPServer):
    """Keeps what it takes in `taken`, and first answers with the statuses in `script`."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.script = list(script)
        self.keys, self.taken = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/hook?secret=sesame"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _WebhookHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.script.pop(0) if self.server.script else 204
        self.server.keys.append(self.headers["Idempotency-Key"])
        if status < 300:
            self.server.taken.append(notice)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass
