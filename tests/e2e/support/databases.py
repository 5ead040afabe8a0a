"""Database servers on loopback, for tests/apps/Web: Debian's PostgreSQL, and a mock that speaks to SqlClient."""

import os
import signal
import socket
import socketserver
import struct
import threading

from support import machine

PASSWORD = "swordfish-4417"


class Postgres:
    """PostgreSQL refuses to run as root, so there it is another user's."""

    def __init__(self, sandbox):
        programs = machine.installed("postgres").parent
        data = sandbox.folder("postgres") / "data"
        uid = machine.NOBODY if os.geteuid() == 0 else None
        sandbox.run(
            programs / "initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "web", data, uid=uid
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.server = server = sandbox.start(
            programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", uid=uid
        )
        server.wait_until(lambda: "ready to accept connections" in server.stderr, "PostgreSQL to start")
        self.connection_string = f"Host=127.0.0.1;Port={port};Username=web;Password={PASSWORD};Database=postgres"

    def close(self):
        """If it were killed with the sandbox, it would leave its shared memory behind."""
        self.server.signal(signal.SIGINT)
        self.server.wait()


class _TdsConnection(socketserver.StreamRequestHandler):
    """The least of [MS-TDS] that lets a client log in, and that answers each command with "done"."""

    PRELOGIN, LOGIN, REPLY = 0x12, 0x10, 0x04
    VERSION = bytes([16, 0, 0, 0])
    DONE = struct.pack("<BHHQ", 0xFD, 0, 0, 0)

    def handle(self):
        while header := self.rfile.read(8):
            kind, status, size = struct.unpack(">BBH4x", header)
            self.rfile.read(size - 8)
            if status & 1:
                body = self.answer(kind)
                self.wfile.write(struct.pack(">BBHHBx", self.REPLY, 1, 8 + len(body), 0, 1) + body)

    def answer(self, kind):
        if kind == self.PRELOGIN:  # the version, and "no encryption"
            return struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + self.VERSION + b"\0\0\2"
        if kind == self.LOGIN:
            acknowledgement = b"\1\x74\0\0\4\0" + self.VERSION
            return struct.pack("<BH", 0xAD, len(acknowledgement)) + acknowledgement + self.DONE
        return self.DONE


class MockSqlServer(socketserver.ThreadingTCPServer):
    """SQL Server itself is not in Debian. The client, and so the events, are the real ones."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _TdsConnection)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        port = self.server_address[1]
        self.connection_string = f"Server=127.0.0.1,{port};User Id=web;Password={PASSWORD};Encrypt=False"

    def close(self):
        self.shutdown()
        self.server_close()
