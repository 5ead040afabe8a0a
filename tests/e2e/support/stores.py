"""Real object stores on loopback, each with a reader that shares no code with ours.

A store has its ports from the start, and is down until `start`.
"""

import base64
import contextlib
import email.utils
import hashlib
import hmac
import json
import socket
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from support import machine


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def fetch(url, headers=None):
    """The body and the headers, or None twice if there is no such thing, or no server."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=60) as reply:
            return reply.read(), reply.headers
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 404, refusal.read()
    except (urllib.error.URLError, ConnectionError):
        pass
    return None, None


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Store:
    def __init__(self, sandbox, ports):
        self.sandbox = sandbox
        self.port, *self._ports = free_ports(ports)
        self._process = None

    def start(self):
        """Returns at once, and does nothing if it is running."""
        if not self._process:
            self._process = self.sandbox.start(*self._command(tempfile.mkdtemp(dir=self.sandbox.root)))
        return self

    def wait_ready(self):
        self.start()._process.wait_until(lambda: listens(self.port), "the store's port")
        return self

    def stop(self):
        """Kills it. The next start is empty."""
        if self._process and self._process.running:
            self._process.popen.kill()
            self._process.wait(None)
        self._process = None


class SeaweedFs(_Store):
    """S3. It is read through its filer, behind the S3 gateway."""

    KEY_ID, SECRET = "test-key-id", "test/secret+key"

    def __init__(self, sandbox):
        super().__init__(sandbox, 8)
        self.endpoint = f"http://127.0.0.1:{self.port}"

    def _command(self, folder):
        credentials = [{"accessKey": self.KEY_ID, "secretKey": self.SECRET}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = ("filer.port", "filer.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc")
        return [
            *(machine.installed("seaweedfs"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(
                "-master.telemetry=false",
                "-master.electionTimeout=1s",
                "-master.volumeSizeLimitMB=1024",
                "-volume.max=100",
                "-volume.minFreeSpace=0",
            ),
            *("-s3", f"-s3.config={folder}/s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"),
            *(f"-s3.localSocket={folder}/s3.sock", f"-filer.localSocket={folder}/filer.sock"),
            *(f"-{name}={port}" for name, port in zip((*names, "s3.port.grpc"), self._ports, strict=True)),
        ]

    def stop(self):
        super().stop()
        for port in self._ports:  # it makes these whatever TMPDIR says
            for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                leftover.unlink()

    def settings(self, bucket, **more):
        """A provider's section of the monitor's Egress:S3Storage."""
        keys = {"AccessKeyId": self.KEY_ID, "SecretAccessKey": self.SECRET}
        return {"Endpoint": self.endpoint, "BucketName": bucket, "ForcePathStyle": True} | keys | more

    def environment(self):
        keys = {"AWS_ACCESS_KEY_ID": self.KEY_ID, "AWS_SECRET_ACCESS_KEY": self.SECRET}
        return {"AWS_ENDPOINT_URL": self.endpoint} | keys

    def read(self, bucket, name):
        """The object's bytes and its headers, or None twice."""
        return fetch(f"http://127.0.0.1:{self._ports[0]}/buckets/{bucket}/{urllib.parse.quote(name)}")


class Azurite(_Store):
    """Azure Blob Storage."""

    ACCOUNT, KEY = "tests", base64.b64encode(b"the key of the account for tests").decode()

    def __init__(self, sandbox):
        super().__init__(sandbox, 1)
        self.account_uri = f"http://127.0.0.1:{self.port}/{self.ACCOUNT}"

    def _command(self, folder):
        return [
            *("env", f"AZURITE_ACCOUNTS={self.ACCOUNT}:{self.KEY}", "node"),
            machine.installed("azurite") / "dist/src/blob/main.js",
            *("--blobHost", "127.0.0.1", "--blobPort", self.port, "--location", folder, "--disableTelemetry"),
        ]

    @property
    def log(self):
        """A line for each request."""
        return self._process.stdout

    def settings(self, container, **more):
        """A provider's section of the monitor's Egress:AzureBlobStorage."""
        return {"AccountUri": self.account_uri, "ContainerName": container, "AccountKey": self.KEY} | more

    def environment(self):
        text = f"BlobEndpoint={self.account_uri};AccountName={self.ACCOUNT};AccountKey={self.KEY}"
        return {"AZURE_STORAGE_CONNECTION_STRING": text}

    def _sign(self, text):
        return base64.b64encode(hmac.digest(base64.b64decode(self.KEY), text.encode(), hashlib.sha256)).decode()

    def signature(self):
        """A shared access signature for the whole account."""
        terms = {"sp": "rwdc", "ss": "b", "srt": "co", "se": "2099-01-01T00:00:00Z", "sv": "2019-12-12"}
        text = "{}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(self.ACCOUNT, **terms)
        return urllib.parse.urlencode(terms | {"sig": self._sign(text)})

    def read(self, container, name):
        """The blob's bytes and its headers, or None twice."""
        path = f"/{container}/{urllib.parse.quote(name)}"
        headers = {"x-ms-date": email.utils.formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
        lines = "".join(f"{header}:{value}\n" for header, value in headers.items())
        proof = self._sign("GET" + "\n" * 12 + f"{lines}/{self.ACCOUNT}/{self.ACCOUNT}{path}")
        return fetch(self.account_uri + path, headers | {"Authorization": f"SharedKey {self.ACCOUNT}:{proof}"})
