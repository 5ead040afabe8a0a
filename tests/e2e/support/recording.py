"""What the tests of recording share."""

import contextlib
import socket
import struct
import threading
from pathlib import Path

from support.process import wait_until

RUNTIME = "Microsoft-Windows-DotNETRuntime"
SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
FLOOD = "Fixture-Flood:0xFFFFFFFFFFFFFFFF:5"
TRACE = "trace.nettrace"


def collect(clrlens, *args, **options):
    """Starts a recording, and waits until its sessions run."""
    recorder = clrlens.start("trace", "collect", *args, **options)
    recorder.wait_for("Recording ")
    return recorder


def wait_for_samples(clrlens, file, count=200):
    """Waits until the file holds that many samples, and the names of what ran before."""

    def enough():
        rows = clrlens.json("report", file, "info")["tables"]["events"] if Path(file).exists() else []
        counts = {row["name"]: row["count"] for row in rows}
        return counts.get("ThreadSample", 0) >= count and "ProcessInfo" in counts and "AssemblyDCStart" in counts

    wait_until(enough, "samples in the file")


def count(info, provider, event_id):
    """From the oracle's `info`."""
    return sum(row["count"] for row in info["counts"] if (row["provider"], row["id"]) == (provider, event_id))


def own_events(oracle, file, name):
    return [event["fields"] for event in oracle.events(file, f"Clrlens/{name}")]


def sampled_methods(oracle, file):
    return " ".join({frame for stack in oracle.stacks(file, SAMPLER) for frame in stack["frames"]})


def session_threads(pid):
    """From .NET 5 on: one for each open session, and one for the sampler. The server's thread has the same name."""
    names = []
    for file in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            names.append(file.read_text().strip())
    return names.count(".NET EventPipe") - 1


def socket_of(sandbox):
    (path,) = sandbox.tmp.glob("dotnet-diagnostic-*")
    return path


class Meddler:
    """A socket in front of a real runtime's, for faults that a runtime will not produce on demand.

    `replies` maps a command, as (set, id), to the bytes that answer it in the runtime's place, or to None for silence.
    """

    START, STOP, INFO = (2, 3), (2, 1), (4, 4)

    def __init__(self, sandbox, replies):
        self.path = sandbox.work / "meddler"
        self.port = f"{self.path},connect"
        self._runtime = str(socket_of(sandbox))
        self._replies = replies
        self.streams = []  # the clients' ends of sessions
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(self.path))
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @staticmethod
    def refusal(hresult):
        return b"DOTNET_IPC_V1\0" + struct.pack("<HBBHI", 24, 0xFF, 0xFF, 0, hresult)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as runtime, contextlib.suppress(OSError):
            if not (message := client.recv(65536)):
                return
            command = tuple(message[16:18])
            if command in self._replies:
                client.sendall(self._replies[command] or b"")
                client.recv(1)
                return
            if command[0] == self.START[0] and command != self.STOP:
                self.streams.append(client)
            runtime.connect(self._runtime)
            runtime.sendall(message)
            while data := runtime.recv(65536):
                client.sendall(data)
