"""Running programs, with a time limit on every wait, and nothing left running after a test."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = 60


def wait_until(condition, what="the condition", timeout=TIMEOUT, pause=0.01):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain for {what}"
        time.sleep(pause)
    return value


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except OSError:
        return False


@dataclass
class Result:
    code: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self):
        return self.stdout_bytes.decode()

    @property
    def json(self):
        return json.loads(self.stdout)


class Process:
    """A running program. Its output goes to files, so it never blocks on a full pipe and can be read at any time.

    Standard input is a pipe that stays open. `streams` can replace `stdin`, `stdout` or `stderr`, as for Popen.
    """

    def __init__(self, command, env, cwd, **streams):
        self.command = [str(word) for word in command]
        self._stdout = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stdout": self._stdout, "stderr": self._stderr} | streams
        self.popen = subprocess.Popen(self.command, env=env, cwd=cwd, bufsize=0, start_new_session=True, **streams)
        self.pid = self.popen.pid

    @property
    def stdout(self):
        """What it has written so far."""
        return _content(self._stdout).decode(errors="replace")

    @property
    def stderr(self):
        return _content(self._stderr).decode(errors="replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def send(self, line=""):
        self.popen.stdin.write(f"{line}\n".encode())

    def signal(self, number):
        os.kill(self.pid, number)

    def wait_until(self, condition, what="the condition", timeout=TIMEOUT):
        """As the function of that name, but fails at once if the program ends first."""

        def holds():
            running = self.running
            value = condition()
            assert value or running, f"ended with {self.popen.returncode} before {what}: {self}"
            return value

        return wait_until(holds, what, timeout)

    def wait_for(self, text, timeout=TIMEOUT):
        """Waits for `text` on either output stream."""
        self.wait_until(lambda: text in self.stdout or text in self.stderr, repr(text), timeout)

    def wait(self, expect=0, timeout=TIMEOUT):
        """Waits for the end. `expect` is the exit code (-N for signal N), or None for any."""
        try:
            code = self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout} s: {self}") from None
        assert expect is None or code == expect, f"exit code {code}, not {expect}: {self}"
        return Result(code, _content(self._stdout), self.stderr)

    def close(self):
        """Kills it, and what it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        for stream in (self.popen.stdin, self.popen.stdout, self.popen.stderr, self._stdout, self._stderr):
            if stream:
                stream.close()

    def __str__(self):
        return f"{shlex.join(self.command)}\nstdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-4000:]}"


def _content(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
