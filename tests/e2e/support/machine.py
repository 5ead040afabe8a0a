"""What this machine offers: installed tools, built apps, and the kernel's permission."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
RUNTIMES = ("3.1", "6", "8", "9", "10")
NEWEST = RUNTIMES[-1]
NOBODY = 65534
KERNEL_FORBIDS = "the kernel forbids it"
UNAVAILABLE = 4  # the exit code of scripts/setup


@functools.cache
def _script(*command):
    return subprocess.run([ROOT / "scripts" / command[0], *command[1:]], capture_output=True, text=True)


def _path_from(*command):
    result = _script(*command)
    if result.returncode == UNAVAILABLE:
        pytest.skip(result.stderr.strip())
    if result.returncode != 0:
        pytest.fail(f"scripts/{' '.join(command)} failed:\n{result.stderr}", pytrace=False)
    return Path(result.stdout.strip())


def installed(name):
    """The path of anything that scripts/setup knows."""
    return _path_from("setup", name)


def built(folder, runtime=NEWEST):
    """The .dll of the C# project in a folder such as `examples/shop`."""
    return _path_from("build-app", folder, runtime)


def published(folder, kind):
    """The program of a C# project, shipped in one of the ways that scripts/publish-app knows."""
    return _path_from("publish-app", folder, kind)


def host(runtime=NEWEST):
    """A runtime's `dotnet`."""
    return installed(f"runtime-{runtime}")


def kernel_forbids(what):
    """The only skip that passes under CI=true."""
    pytest.skip(f"{KERNEL_FORBIDS}: {what}")


@functools.cache
def _refusal(*wrapper):
    result = subprocess.run([*wrapper, "true"], capture_output=True, text=True)
    return result.returncode and (result.stderr.strip() or f"{wrapper[0]} failed")


def permitted(*wrapper):
    """Returns a command prefix such as `unshare --pid --fork`, or skips the test if it is not permitted."""
    if refusal := _refusal(*wrapper):
        if not any(sign in refusal for sign in ("not permitted", "Permission denied", "No space left")):
            pytest.fail(refusal)
        kernel_forbids(refusal)
    return list(wrapper)


def as_user(uid=NOBODY):
    """A command prefix that runs as another user."""
    if os.geteuid() != 0:
        kernel_forbids("only root can become another user")
    return permitted("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups")


def in_container():
    """A command prefix that gives new pid and mount namespaces, with a /proc of their own."""
    unprivileged = [] if os.geteuid() == 0 else ["--map-root-user"]
    return permitted("unshare", *unprivileged, "--pid", "--fork", "--kill-child", "--mount-proc")


def offline():
    """A command prefix that takes the network away."""
    return permitted(str(ROOT / "scripts/offline"))


def without_perf(how="refuse"):
    """A command prefix that forbids perf events, as a container does; with "kill", on pain of death."""
    return permitted("/usr/bin/python3", str(Path(__file__).with_name("without_perf.py")), how)


@functools.cache
def _perf_errno(uid):
    """Asks for the least: a timer on oneself, outside the kernel."""
    script = """if True:
        import ctypes, platform, struct
        attributes = ctypes.create_string_buffer(struct.pack("II32xQ", 1, 128, 0b1100001), 128)
        number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
        opened = ctypes.CDLL(None, use_errno=True).syscall(number, attributes, 0, -1, -1, ctypes.c_ulong(0)) >= 0
        print(0 if opened else ctypes.get_errno())"""
    user = [] if uid is None else as_user(uid)
    return int(subprocess.check_output([*user, "/usr/bin/python3", "-c", script], cwd="/"))


def needs_perf(uid=None):
    """Skips the test unless perf events are allowed."""
    if number := _perf_errno(uid):
        kernel_forbids(f"perf_event_open: {os.strerror(number)}")
