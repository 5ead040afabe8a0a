"""Artifacts reach a folder, a real S3 server and a real Azure one, whole, and also when those are away at first."""

import hashlib
import http.server
import re
import signal
import threading

import pytest

from support.monitor import Monitor, private_settings
from support.stores import Azurite, SeaweedFs, fetch, free_ports

MIB = 1 << 20


@pytest.fixture(scope="module")
def stores(module_sandbox):
    both = SeaweedFs(module_sandbox), Azurite(module_sandbox)
    yield both
    for store in both:
        store.stop()


def order(monitor, app, provider, route="/gcdump", **query):
    return monitor.get(route, app, egressProvider=provider, expect=202, **query).headers["Location"]


def deliver(monitor, app, provider, route="/gcdump", **query):
    try:
        return monitor.operation(order(monitor, app, provider, route, **query), "Succeeded")["resourceLocation"]
    except AssertionError as failure:
        complaints = [line for line in monitor.log.split("\n") if "cannot send" in line]
        raise AssertionError(f"nothing arrived at {provider}: {complaints}") from failure


def digest(content):
    return hashlib.sha256(content).hexdigest()


def spooled(folder):
    return sorted(folder.glob("*.data"))


def test_artifacts_wait_in_the_spool_for_their_stores_and_outlive_a_restart(sandbox, stores):
    s3, azure = stores
    for store in stores:
        store.stop()
    spool = sandbox.root / "spool"
    egress = {
        "S3Storage": {"s3": s3.settings("late", CopyBufferSize=5 * MIB)},
        "AzureBlobStorage": {"azure": azure.settings("late", BlobPrefix="pod 1", Metadata={"9-Zone": "ZONE"})},
        "Spool": {"DirectoryPath": str(spool)},
    }
    monitor = Monitor(sandbox, {"Egress": egress})
    app = monitor.start_app("idle", env={"ZONE": "west\r\nx-ms-meta-injected:  1"})
    for provider in ("s3", "azure"):
        location = order(monitor, app, provider, "/dump", type="Mini")
        monitor.process.wait_for(f"to '{provider}': cannot reach")
        assert monitor.get(location).json["status"] == "Running"
    originals = [file.read_bytes() for file in spooled(spool)]
    assert len(originals) == 2 and all(len(each) > 5 * MIB and each.startswith(b"\x7fELF") for each in originals)
    names = re.findall(r"cannot send (\S+) to", monitor.log)

    monitor.process.signal(signal.SIGKILL)
    monitor.process.wait(None)
    again = Monitor(
        sandbox,
        {
            "Egress": egress
            | {"AzureBlobStorage": {"azure": egress["AzureBlobStorage"]["azure"] | {"CopyBufferSize": MIB}}}
        },
    )
    for store in stores:
        store.start()
    again.process.wait_until(lambda: not any(spool.iterdir()), "an empty spool", timeout=150)

    content, headers = s3.read("late", names[0])
    assert digest(content) == digest(originals[0]) and headers["X-Amz-Meta-ArtifactType"] == "dump"
    content, headers = azure.read("late", f"pod 1/{names[-1]}")
    assert digest(content) == digest(originals[1]) and azure.log.count("comp=block HTTP") > 5
    assert (headers["x-ms-meta-_9_Zone"], headers["x-ms-meta-injected"]) == ("west__x-ms-meta-injected: 1", None)
    assert s3.SECRET not in monitor.log + again.log and azure.KEY not in monitor.log + again.log


def test_every_kind_of_credential_works_and_none_is_logged(sandbox, stores, clrlens):
    s3, azure = (store.start() for store in stores)
    profiles = sandbox.root / "credentials"
    lines = ("[default]", "aws_access_key_id=no", "[ci]", f"aws_access_key_id = {s3.KEY_ID}")
    profiles.write_text("\r\n".join((*lines, f"aws_secret_access_key = {s3.SECRET}")))
    bare_s3, bare_azure = (
        {"Endpoint": s3.endpoint, "BucketName": "keys"},
        {"AccountUri": azure.account_uri, "ContainerName": "keys"},
    )
    egress = {
        "S3Storage": {
            "s3-environment": {"BucketName": "keys"},
            "s3-profile": bare_s3 | {"AwsProfileName": "ci", "AwsProfilePath": str(profiles)},
            "presigned": s3.settings("keys", PreSignedUrlExpiry="00:10:00"),
            "s3-wrong": s3.settings("keys", SecretAccessKey="wrong-secret"),
        },
        "AzureBlobStorage": {
            "azure-environment": bare_azure,
            "named": bare_azure | {"AccountKeyName": "Mine"},
            "signature": bare_azure | {"SharedAccessSignature": "?" + azure.signature()},
        },
        "Properties": {"Mine": azure.KEY},
    }
    settings = {"Egress": egress, "Logging": {"LogLevel": {"Default": "Trace"}}}
    env = private_settings(sandbox) | s3.environment() | azure.environment()
    monitor = Monitor(sandbox, settings, env=env)
    app = monitor.start_app("idle")

    def assert_is_whole(content):
        assert clrlens.json("report", "-", "heap", input=content)["summary"]["complete"]

    for provider in ("s3-environment", "s3-profile"):
        assert_is_whole(s3.read("keys", deliver(monitor, app, provider).removeprefix("BucketName=keys, Key="))[0])
    presigned = deliver(monitor, app, "presigned")
    assert_is_whole(fetch(presigned)[0])
    for provider in egress["AzureBlobStorage"]:
        assert_is_whole(
            azure.read("keys", deliver(monitor, app, provider).removeprefix(f"{azure.account_uri}/keys/"))[0]
        )

    # One that was refused arrives once the settings are right.
    location = order(monitor, app, "s3-wrong")
    monitor.process.wait_for("SignatureDoesNotMatch")
    egress["S3Storage"]["s3-wrong"] = s3.settings("keys")
    monitor.reload(settings)
    monitor.operation(location, "Succeeded")

    shown = clrlens.run("monitor", "config", "show", "--configuration-file-path", monitor.file, env=env).stdout
    for secret in (s3.SECRET, "wrong-secret", azure.KEY, azure.signature().partition("sig=")[2], presigned[-64:]):
        assert secret not in monitor.log + shown


def test_the_spool_keeps_its_bound_and_a_cancelled_artifact_leaves_it(sandbox):
    spool, (port,) = sandbox.root / "spool", free_ports(1)
    away = {"Endpoint": f"http://127.0.0.1:{port}", "BucketName": "b", "AccessKeyId": "a", "SecretAccessKey": "s"}
    folder = {"DirectoryPath": str(sandbox.root / "new/er"), "IntermediateDirectoryPath": str(sandbox.root / "stage")}
    egress = {"S3Storage": {"away": away}, "FileSystem": {"near": folder}}
    monitor = Monitor(sandbox, {"Egress": egress | {"Spool": {"DirectoryPath": str(spool), "MaxSizeMegabytes": 2}}})
    app = monitor.start_app("idle")
    small, large = order(monitor, app, "away"), order(monitor, app, "away", "/dump", type="Mini")
    assert "dropped from the spool" in str(monitor.operation(large, "Failed")["error"])
    monitor.wait_until(lambda: len(spooled(spool)) == 1, "the small one to be there alone")

    path = deliver(monitor, app, "near", "/dump", type="Mini")  # larger than the bound too, but its store is there
    (file,) = (sandbox.root / "new/er").iterdir()
    assert str(file) == path and file.stat().st_size > 2 * MIB and file.stat().st_mode & 0o777 == 0o600
    assert not any((sandbox.root / "stage").iterdir())

    monitor.request("DELETE", small, expect=None)
    monitor.wait_until(lambda: not any(spool.iterdir()), "an empty spool")


class MoodyS3(http.server.BaseHTTPRequestHandler):
    """What a real store will not do on demand: it fails one part once, and the first joining after its 200."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = self.server.seen
        seen.append((self.command, self.path.partition("?")[2], self.headers, body))
        is_first = sum(each[:2] == seen[-1][:2] for each in seen) == 1
        status, text = 200, b"<Result><UploadId>a&amp;b</UploadId></Result>"
        if is_first and "partNumber=2" in self.path:
            status = 503
        elif is_first and self.command == "POST" and "uploadId" in self.path:
            text = b"<Error><Code>InternalError</Code></Error>"
        self.send_response(status)
        self.send_header("ETag", f'"{digest(body)}"')
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def test_parts_are_retried_failed_uploads_aborted_and_encryption_asked_for(sandbox):
    with http.server.HTTPServer(("127.0.0.1", 0), MoodyS3) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        s3 = {"Endpoint": url, "BucketName": "b", "AccessKeyId": "a", "SecretAccessKey": "s", "CopyBufferSize": 1}
        azure = {"AccountUri": f"{url}/a", "ContainerName": "c", "AccountKey": "AAAA", "EncryptionScope": "mine"}
        kms = {"UseKmsEncryption": True, "KmsEncryptionKey": "arn:key"}
        monitor = Monitor(sandbox, {"Egress": {"S3Storage": {"s3": s3 | kms}, "AzureBlobStorage": {"azure": azure}}})
        app = monitor.start_app("idle")
        deliver(monitor, app, "s3", "/dump", type="Mini")
        deliver(monitor, app, "azure")
        server.shutdown()

    *for_s3, for_azure = server.seen
    steps = [f"{method} {query}".replace("uploadId=a%26b", "id") for method, query, *_ in for_s3]
    assert steps[:4] == ["POST uploads=", "PUT partNumber=1&id", "PUT partNumber=2&id", "PUT partNumber=2&id"]
    again = steps.index("DELETE id") + 1
    assert steps[again - 2 : again + 1] == ["POST id", "DELETE id", "POST uploads="] and steps[-1] == "POST id"
    assert re.findall(r'"(\w+)"', for_s3[-1][3].decode()) == [digest(body) for *_, body in for_s3[again + 1 : -1]]
    assert for_s3[0][2]["x-amz-server-side-encryption"] == "aws:kms"
    assert for_s3[0][2]["x-amz-server-side-encryption-aws-kms-key-id"] == "arn:key"
    assert for_azure[2]["x-ms-encryption-scope"] == "mine"


class StallingStore(MoodyS3):
    """It refuses each first attempt, at its end for Azure, and then never answers S3's second part."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = self.path.partition("?")[2]
        self.server.seen.append(f"{self.command} {query}")
        if "partNumber=2" in query:
            self.rfile.read()
            return
        refuses = query in ("uploads=", "comp=blocklist") and self.server.seen.count(f"{self.command} {query}") == 1
        text = b"<Result><UploadId>one</UploadId></Result>"
        self.send_response(400 if refuses else 200)
        self.send_header("ETag", "tag")
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_PUT = do_POST = do_DELETE = answer


def test_uploads_share_no_blocks_and_a_stop_leaves_no_parts(sandbox):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StallingStore) as server:
        seen = server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url, spool = f"http://127.0.0.1:{server.server_port}", sandbox.root / "spool"
        s3 = {"Endpoint": url, "BucketName": "b", "AccessKeyId": "a", "SecretAccessKey": "s", "CopyBufferSize": 1}
        azure = {"AccountUri": f"{url}/a", "ContainerName": "c", "AccountKey": "AAAA", "CopyBufferSize": 4 * MIB}
        egress = {"S3Storage": {"s3": s3}, "AzureBlobStorage": {"azure": azure}, "Spool": {"DirectoryPath": str(spool)}}
        monitor = Monitor(sandbox, {"Egress": egress})
        app = monitor.start_app("idle")
        order(monitor, app, "s3", "/dump", type="Mini")
        monitor.process.wait_for("cannot send")
        deliver(monitor, app, "azure", "/dump", type="Mini")
        monitor.wait_until(lambda: "PUT partNumber=2&uploadId=one" in seen, "the part that stalls")
        monitor.process.signal(signal.SIGTERM)
        monitor.process.wait()
        server.shutdown()

    blocks = [step for step in seen if "blockid" in step]
    assert len(set(blocks)) == len(blocks) >= 4
    assert seen[-1] == "DELETE uploadId=one"
    assert len(spooled(spool)) == 1 and "shutting down; it waits in the spool" in monitor.log
