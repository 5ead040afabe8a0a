"""tests/apps/Web with its databases, and recordings of chosen requests to it."""

import contextlib
import json
import signal
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from support import machine
from support.apps import App
from support.databases import MockSqlServer, Postgres
from support.tools import Clrlens

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_WARM_UP = (
    "/prepare /after-delay/1 /on-pool/1 /background/1 /mixed/2 /sqlite/1 /ef-postgres/1 /npgsql/1 /sqlclient/1 /call/1"
    " /job/1 /import/1 /allocate/1 /collect/0"
)


class Web:
    def __init__(self, sandbox, runtime):
        self.sandbox = sandbox
        self.runtime = runtime
        self.clrlens = Clrlens(sandbox)
        self.postgres = Postgres(sandbox)
        self.sql_server = MockSqlServer()
        self.app = sandbox.start(
            machine.host(runtime),
            machine.built("tests/apps/Web", runtime),
            env={
                "POSTGRES": self.postgres.connection_string,
                "SQLSERVER": self.sql_server.connection_string,
                "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": None,  # SqlClient refuses to work without ICU
            },
            kind=App,
        )
        self.url = self.app.read_line().removeprefix("listening on ")
        for path in _WARM_UP.split():
            self.get(path)

    def close(self):
        self.postgres.close()
        self.sql_server.close()

    def get(self, path, status=200):
        """What the request measured of itself."""
        try:
            response = _OPENER.open(self.url + path, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            assert response.status == status, path
            return json.loads(response.read() or "null")

    def get_all(self, paths, at_once=50):
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(self.get, paths))

    @contextlib.contextmanager
    def recording(self, name, *options):
        """Records the requests made inside the block. Gives the recorder, whose `file` is whole after the block."""
        file = self.sandbox.work / f"{name}.nettrace"
        recorder = self.clrlens.start("trace", "collect", "-p", self.app.pid, "-o", file, *options)
        recorder.file = file
        recorder.wait_until(lambda: "Recording" in recorder.stderr, "the recording to start")
        yield recorder
        self.get("/sleep/50")
        time.sleep(0.2)  # a request's last event comes after its answer
        recorder.signal(signal.SIGINT)
        recorder.wait()
