"""A host of the test's own, on which commands run as they are typed."""

import contextlib
import os
import re
import signal
from pathlib import Path

from support import machine
from support.process import children_of
from support.tools import Clrlens

_INIT = """if True:
    import fcntl, signal, socket, struct, sys
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("up", flush=True)
    sys.stdin.read()"""  # so that it ends even if the tests are killed


class Host:
    """Its only network is its loopback, on which every port is free, and it sees only its own processes."""

    def __init__(self, sandbox, wrapper=()):
        self.sandbox = sandbox
        init = sandbox.start(*machine.in_container(), "--net", *wrapper, "/usr/bin/python3", "-c", _INIT)
        init.wait_for("up")
        (self._init,) = children_of(init.pid)
        self.env = {
            "PATH": f"{Clrlens(sandbox).links()}:{machine.host().parent}:{os.environ['PATH']}",
            **{f"XDG_{kind}_HOME": sandbox.folder(kind.lower()) for kind in ("CONFIG", "DATA", "STATE")},
            **{name: None for name in os.environ if name.lower().endswith("_proxy")},
        }

    def start(self, line, cwd=None, env=None, **options):
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        enter = ["nsenter", f"--target={self._init}", *user, "--pid", "--mount", "--net"]
        # `nsenter --wd` would leave the folder in our mount namespace.
        shell = ["env", f"--chdir={cwd or self.sandbox.work}", "bash", "-o", "pipefail", "-c", line]
        return self.sandbox.start(*enter, *shell, env=self.env | (env or {}), **options)

    @staticmethod
    def pid_of(process):
        """As the host sees it."""
        (pid,) = children_of(process.pid)
        return re.search(r"NSpid:.*\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1]

    @staticmethod
    def interrupt(process):
        """As Ctrl+C does, but for `nsenter`, which has to live to pass on the exit code."""
        family = children_of(process.pid)
        for pid in family:
            family += children_of(pid)
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == process.pid:
                    os.kill(pid, signal.SIGINT)
