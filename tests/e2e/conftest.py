"""Fixtures, the choice of runtimes, and the rule about skipping. pyproject.toml lists the markers."""

import fcntl
import functools
import os
import signal
import threading
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import machine  # noqa: E402
from support.apps import Apps  # noqa: E402
from support.peer import record_with_peer  # noqa: E402
from support.sandbox import Sandbox  # noqa: E402
from support.tools import Clrlens, Microsoft, Oracle  # noqa: E402


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the programs that tests stop with it would inherit that.
    # A worker may start on another thread, but inherits what its controller has set.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_generate_tests(metafunc):
    if "runtime" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker
    if marker("runtimes"):
        runtimes = marker("runtimes").args
    elif marker("smoke") or metafunc.config.getoption("full"):
        runtimes = machine.RUNTIMES
    else:
        runtimes = [machine.NEWEST]
    if marker("since"):
        runtimes = [runtime for runtime in runtimes if float(runtime) >= float(marker("since").args[0])]
    metafunc.parametrize("runtime", runtimes, ids=lambda runtime: f"net{runtime}")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    # Together at the end, the quiet tests wait least for the others.
    items.sort(key=lambda item: item.get_closest_marker("quiet") is not None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true" and machine.KERNEL_FORBIDS not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped under CI=true: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Parallel workers share a lock, which a quiet test takes alone. The turnstile keeps it from starving."""
    folder = machine.ROOT / "build"
    folder.mkdir(exist_ok=True)
    with (folder / "e2e-cpus.lock").open("w") as cpus:
        with (folder / "e2e-turnstile.lock").open("w") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            fcntl.flock(cpus, fcntl.LOCK_EX if item.get_closest_marker("quiet") else fcntl.LOCK_SH)
        yield


def _sandbox():
    sandbox = Sandbox()
    yield sandbox
    sandbox.close()


sandbox = pytest.fixture(_sandbox, name="sandbox")
# For a recording that several tests of one file read: `Apps(module_sandbox)`, `Clrlens(module_sandbox)`.
module_sandbox = pytest.fixture(_sandbox, name="module_sandbox", scope="module")


@pytest.fixture
def work(sandbox):
    """The folder in which programs start."""
    return sandbox.work


@pytest.fixture
def clrlens(sandbox):
    return Clrlens(sandbox)


@pytest.fixture
def apps(sandbox, runtime):
    return Apps(sandbox, runtime)


@pytest.fixture
def microsoft(sandbox):
    return Microsoft(sandbox)


@pytest.fixture
def peer_record(apps, microsoft):
    return functools.partial(record_with_peer, apps, microsoft)


@pytest.fixture
def oracle(sandbox):
    return Oracle(sandbox)


@pytest.fixture
def corpus():
    """A folder of public recordings by other people, with their figures in expected.json."""
    if not os.environ.get("CLRLENS_CORPUS"):
        pytest.skip("CLRLENS_CORPUS is not set")
    return Path(os.environ["CLRLENS_CORPUS"]).resolve(strict=True)
