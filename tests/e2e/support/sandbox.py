"""A test's own folders and processes."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import machine
from support.process import TIMEOUT, Process


class Sandbox:
    """Programs start in `work`, with TMPDIR set to `tmp`. Both paths are short enough for a socket, and open to
    other users, which pytest's `tmp_path` is not."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="e2e-", dir="/tmp"))
        self.root.chmod(0o755)
        self.work = self.folder("work")
        self.tmp = self.folder("tmp")
        self._processes = []

    def folder(self, name):
        path = self.root / name
        path.mkdir(exist_ok=True)
        path.chmod(0o1777)
        return path

    def public_copy(self, file):
        """A copy that other users can run, wherever the checkout lies."""
        copy = self.folder("bin") / file.name
        if not copy.exists():
            shutil.copyfile(file, copy)
            copy.chmod(0o755)
        return copy

    def start(self, *command, env=None, cwd=None, uid=None, wrapper=(), kind=Process, **streams):
        """Starts a program. `env` adds variables, or with None removes them; `wrapper` is a command prefix."""
        user = [] if uid is None else machine.as_user(uid)
        variables = os.environ | _QUIET_DOTNET | {"TMPDIR": self.tmp} | (env or {})
        variables = {name: str(value) for name, value in variables.items() if value is not None}
        process = kind([*wrapper, *user, *command], variables, cwd or self.work, **streams)
        self._processes.append(process)
        return process

    def run(self, *command, expect=0, timeout=TIMEOUT, input=None, **options):
        """Runs a program to its end, and checks its exit code. `input` is bytes, and arrives through a pipe."""
        if input is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        process = self.start(*command, **options)
        if input is not None:
            process.popen.communicate(input, timeout)
        return process.wait(expect, timeout)

    def close(self):
        for process in reversed(self._processes):
            process.close()
        shutil.rmtree(self.root)


_QUIET_DOTNET = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    # `dotnet run` and `dotnet test` would otherwise leave build servers behind.
    "DOTNET_CLI_USE_MSBUILD_SERVER": "0",
    "MSBUILDDISABLENODEREUSE": "1",
    "UseSharedCompilation": "false",
}
