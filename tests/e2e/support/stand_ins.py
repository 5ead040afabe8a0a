"""Servers on loopback that stand between an agent and its hub, or in place of Pyroscope or of a hub."""

import contextlib
import http.client
import http.server
import json
import re
import select
import socket
import threading


class Server:
    """A subclass has `answer(request, body)`, which returns a status, a type and a body, or None to hang up."""

    def __init__(self):
        owner = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with contextlib.suppress(OSError, http.client.HTTPException):
                    if answer := owner.answer(self, body):
                        status, kind, content = answer
                        self.send_response(status)
                        self.send_header("Content-Type", kind)
                        self.send_header("Content-Length", len(content))
                        self.end_headers()
                        self.wfile.write(content)

            do_POST = do_PUT = do_CONNECT = respond

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()


class Proxy(Server):
    """Tunnels to `port` on loopback, whichever host is asked for."""

    def __init__(self, port):
        self.port, self.asked = port, []
        super().__init__()

    def answer(self, request, _):
        self.asked.append(f"{request.command} {request.path}")
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {request.connection: server, server: request.connection}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


class Network(Server):
    """Passes requests on to a hub, and witnesses them. While `whole` is clear it is silent, in both directions."""

    def __init__(self, port):
        self.port = port
        self.announced = set()  # digests
        self.acknowledged = []  # profiles, as the hub gave them
        self.parts = []  # offsets and sizes
        self.on_request = self.on_answer = lambda path: None
        self.whole, self.ended = threading.Event(), threading.Event()
        self.whole.set()
        self.hangs_up = True  # on what it swallowed, once it is whole again
        super().__init__()

    def _is_lost(self):
        if self.whole.is_set():
            return False
        (self.whole if self.hangs_up else self.ended).wait(300)
        return True

    def answer(self, request, body):
        if len(body) < int(request.headers.get("Content-Length", 0)):
            return None
        if request.path.endswith("/uploads"):
            self.announced.add(json.loads(body)["sha256"])
        self.on_request(request.path)
        if self._is_lost():
            return None
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as hub:
            hub.request(request.command, request.path, body, dict(request.headers))
            response = hub.getresponse()
            content = response.read()
        if request.command == "PUT":
            self.parts.append((int(request.path.rpartition("=")[2]), len(body)))
        if "/uploads" in request.path and response.status < 300 and json.loads(content)["state"] == "stored":
            self.acknowledged.append(json.loads(content)["profile"])
        self.on_answer(request.path)
        return None if self._is_lost() else (response.status, response.getheader("Content-Type", ""), content)

    def __exit__(self, *_):
        self.whole.set()
        self.ended.set()
        super().__exit__()


class ScriptedHub(Server):
    """Answers every check-in with `script`, and refuses every upload."""

    def __init__(self, **script):
        self.script, self.errors, self.uploads = script, {}, []
        super().__init__()

    def answer(self, request, body):
        asked = json.loads(body)
        if request.path.endswith("/uploads"):
            self.uploads.append(asked)
            return 413, "application/problem+json", b'{"detail": "no room for it"}'
        self.errors |= {error.get("schedule") or error["order"]: error["message"] for error in asked["errors"]}
        return as_json({"agent": "a", "poll_seconds": 0.2, "schedules": [], "orders": []} | self.script)


def _sized_fields(message):
    """The fields of a protobuf message that has only texts and messages, by number."""

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            byte = message[at]
            value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
            if byte < 0x80:
                return value

    fields, at = {}, 0
    while at < len(message):
        tag, size = varint(), varint()
        assert tag & 7 == 2
        fields.setdefault(tag >> 3, []).append(message[at : at + size])
        at += size
    return fields


class Pyroscope(Server):
    """Its Push call, with its distributor's rules for labels. `refusal` is a status, a code and a message."""

    def __init__(self):
        self.pushes, self.refused, self.refusal = [], [], None
        super().__init__()

    def answer(self, request, body):
        if not request.path.endswith("/push.v1.PusherService/Push"):
            return 404, "text/plain", b""
        if request.headers["Content-Type"] != "application/proto":
            return 415, "text/plain", b""
        (series,) = map(_sized_fields, _sized_fields(body)[1])
        (sample,) = map(_sized_fields, series[2])
        pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(_sized_fields, series[1])]
        labels = dict(pairs)
        push = {"path": request.path, "headers": request.headers, "labels": labels, "pprof": sample[1][0]}
        push["id"] = sample[2][0].decode()
        are_valid = (
            len(labels) == len(pairs) <= 30
            and all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", name) for name in labels)
            and labels.get("__name__")
            and labels.get("service_name")
        )
        if refusal := self.refusal if are_valid else (400, "invalid_argument", "invalid labels"):
            self.refused.append(push)
            return as_json({"code": refusal[1], "message": refusal[2]}, refusal[0])
        self.pushes.append(push)
        return 200, "application/proto", b""
