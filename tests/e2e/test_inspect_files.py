"""Dumps that are damaged, foreign or from elsewhere, and where the runtime's library may come from."""

import os
import re
import shutil
import signal
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import cores, machine
from support.apps import Apps
from support.process import children_of
from support.tools import Clrlens

DAC = "libmscordaccore.so"
OLDER = "8"  # which no usual folder has in the same build, unlike the SDK's


def framework(runtime):
    return max((machine.host(runtime).parent / "shared/Microsoft.NETCore.App").glob(f"{runtime}.*"))


@dataclass
class Foreign:
    """A dump whose runtime and app are no longer where it says."""

    file: Path
    folder: Path  # of the runtime, as the dump has it
    sysroot: Path
    version: str


@pytest.fixture(scope="module")
def foreign(module_sandbox):
    sandbox, source = module_sandbox, framework(OLDER)
    install = sandbox.root / "image/dotnet"
    folder = install / "shared/Microsoft.NETCore.App" / source.name
    shutil.copytree(source, folder)
    shutil.copytree(machine.host(OLDER).parent / "host", install / "host")
    shutil.copy(machine.host(OLDER), install)
    app = sandbox.start(install / "dotnet", *Apps(sandbox, OLDER).command("wreck")[1:])
    app.wait_for("ready")
    Clrlens(sandbox).run("dump", "collect", "-p", app.pid, "--type", "Heap", "-o", "app.dmp")
    app.close()

    sysroot = sandbox.root / "sysroot"
    moved = sysroot / sandbox.root.relative_to("/")
    moved.mkdir(parents=True)
    for name in ("image", "apps"):
        (sandbox.root / name).rename(moved / name)
    sysroot.chmod(0o700)
    return Foreign(sandbox.work / "app.dmp", folder, sysroot, source.name)


def leak_of(clrlens, *args, **options):
    return clrlens.json("report", *args, "leaks", **options)["tables"]["paths"][0]["path"][0]


def test_a_missing_runtime_is_named(clrlens, foreign):
    error = clrlens.run("report", foreign.file, expect=3).stderr
    notes = subprocess.check_output(["readelf", "-n", framework(OLDER) / "libcoreclr.so"], text=True)
    for part in (
        DAC,
        f".NET {foreign.version}",
        "glibc",
        re.findall(r"Build ID: (\w+)", notes)[0],
        "--sysroot",
        "docker export",
    ):
        assert part in error


def test_without_a_network_the_shell_names_what_it_lacks_or_works(clrlens, foreign):
    command = ("dump", "analyze", foreign.file, "-c", "dumpheap -stat")
    error = clrlens.run(*command, wrapper=machine.offline(), expect=3).stderr
    assert DAC in error and f".NET {foreign.version}" in error
    listing = clrlens.run(*command, "--sysroot", foreign.sysroot, wrapper=machine.offline()).stdout
    assert re.search(r" 1,000 +32,000 Fixture.WreckOrder\n", listing)


def test_an_unpacked_image_supplies_the_files(clrlens, foreign):
    assert leak_of(clrlens, foreign.file, "--sysroot", foreign.sysroot) == "static Fixture.WreckRegistry.Orders"


def test_every_reader_of_a_dump_takes_the_image(clrlens, foreign):
    image = ("--sysroot", foreign.sysroot)
    sql = "select count from types where name = 'Fixture.WreckOrder'"
    assert clrlens.json("query", foreign.file, sql, *image)["tables"]["rows"] == [{"count": 1000}]
    assert re.search(r" 1,000 +Fixture.WreckOrder ", clrlens.run("gcdump", "report", foreign.file, *image).stdout)
    clrlens.run("gcdump", "convert", foreign.file, "-o", "made.gcdump", *image)
    assert "is for a dump" in clrlens.run("gcdump", "report", "made.gcdump", *image, expect=3).stderr


def test_a_library_of_another_build_is_refused(clrlens, foreign, sandbox):
    alone = sandbox.folder("alone")
    shutil.copy(framework("6") / DAC, alone)
    mixed = shutil.copytree(alone, sandbox.root / "mixed")
    shutil.copy(framework(OLDER) / "libcoreclr.so", mixed)
    for folder in (framework("6"), alone, mixed):
        error = clrlens.run("report", foreign.file, "--dac", folder, expect=3).stderr
        assert "is of another build" in error
        assert f".NET {foreign.version}" in error


def test_a_library_is_never_loaded_because_a_dump_names_it(apps_on_older, clrlens):
    assert f"--dac {framework(OLDER)}" in clrlens.run("report", apps_on_older, expect=3).stderr
    assert "Debit" in clrlens.run("report", apps_on_older, "threads", "--dac", framework(OLDER)).stdout


@pytest.fixture
def apps_on_older(sandbox, clrlens):
    app = Apps(sandbox, OLDER).start("wreck")
    clrlens.run("dump", "collect", "-p", app.pid, "--type", "Mini", "-o", "mini.dmp")
    return "mini.dmp"


def test_an_install_that_others_can_change_is_not_trusted(clrlens, foreign):
    folder = foreign.sysroot / foreign.folder.relative_to("/")
    env = {"DOTNET_ROOT": folder.parents[2]}
    assert "Debit" in clrlens.run("report", foreign.file, "threads", env=env).stdout
    folder.chmod(0o777)
    try:
        assert "other users can change" in clrlens.run("report", foreign.file, env=env, expect=3).stderr
    finally:
        folder.chmod(0o755)


def test_the_helper_is_confined(clrlens, foreign):
    shell = clrlens.start("dump", "analyze", foreign.file, "--sysroot", foreign.sysroot)
    shell.send("clrthreads")
    shell.wait_for("ThreadCount")
    (helper,) = children_of(shell.pid)
    status = dict(line.split(":\t", 1) for line in Path(f"/proc/{helper}/status").read_text().splitlines())
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert b"TMPDIR" not in Path(f"/proc/{helper}/environ").read_bytes()


PROBE = """
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#define TRY(name, call) fprintf(stderr, "%s=%s ", name, (call) < 0 && errno == EPERM ? "refused" : "allowed")
__attribute__((constructor)) static void probe(void) {
    TRY("write", open("written", O_WRONLY | O_CREAT, 0600));
    TRY("socket", socket(AF_UNIX, SOCK_STREAM, 0));
    TRY("signal", kill(getpid(), 0));
    TRY("fork", fork());
    _exit(1);
}
"""


def test_a_library_is_confined_from_its_constructor_on(clrlens, foreign, sandbox, work):
    sandbox.run("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", DAC, input=PROBE.encode())
    error = clrlens.run("report", foreign.file, "--dac", work, expect=1).stderr
    assert "write=refused socket=refused signal=refused fork=refused" in error


def test_an_images_library_never_runs_as_root(clrlens, foreign):
    if os.geteuid() != 0:
        machine.kernel_forbids("only root can be root")
    stuck = machine.permitted("setpriv", "--bounding-set=-setuid")
    error = clrlens.run("report", foreign.file, "--sysroot", foreign.sysroot, wrapper=stuck, expect=1).stderr
    assert "must not run as root" in error


MUSL_RUNTIME = "/usr/share/dotnet/shared/Microsoft.NETCore.App/8.0.99/libcoreclr.so"
# The runtime's RuntimeInfo: its layout's version, three build ids, and 8.0.99.
SINGLE_FILE = b"DotNetRuntimeInfo\0\0\0" + struct.pack(
    "I72sIII", 2, 3 * (b"\x14" + cores.BUILD_ID + bytes(3)), 8, 0, 9925
)


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (b"MDMP\x93\xa7" + bytes(100), 4, "is a Windows dump"),
        (b"\xcf\xfa\xed\xfe" + bytes(8) + b"\4\0\0\0" + bytes(100), 4, "is a macOS dump"),
        (cores.made_up(MUSL_RUNTIME, machine=cores.ARM64), 4, "its architecture is arm64"),
        (cores.made_up("/usr/bin/sleep", "/lib/libc.so.6"), 3, "not of a .NET process: `made-up --flag`"),
        (
            cores.made_up(MUSL_RUNTIME, "/lib/ld-musl-x86_64.so.1"),
            3,
            f"8.0.99 for linux-musl-x64 (musl), build id {cores.BUILD_ID.hex()}",
        ),
        (
            cores.made_up("/app/Shop", "/app/Shop", offsets=[7, 0], data=SINGLE_FILE),
            3,
            "a single-file app does not ship",
        ),
        (cores.made_up(MUSL_RUNTIME)[:40], 3, "is cut short"),
        (cores.made_up(MUSL_RUNTIME)[:300], 3, "is cut short"),
    ],
    ids=["windows", "macos", "arm64", "native", "musl", "single-file", "cut-header", "cut-notes"],
)
def test_each_foreign_file_has_its_own_message(clrlens, work, content, code, message):
    (work / "file").write_bytes(content)
    for command in (["report"], ["dump", "analyze"]):
        error = clrlens.run(*command, "file", expect=code).stderr
        assert message in error
        assert "hint:" in error


def test_a_cut_dump_says_how_much_is_missing(clrlens, foreign, work):
    size = foreign.file.stat().st_size
    with foreign.file.open("rb") as whole:
        (work / "cut.dmp").write_bytes(whole.read(1_000_000))
    assert (
        f"cut short: it has 1,000,000 of at least {size:,} bytes" in clrlens.run("report", "cut.dmp", expect=3).stderr
    )


def test_a_damaged_heap_is_marked_incomplete(clrlens, foreign, work):
    file = Path(shutil.copy(foreign.file, work))
    listing = clrlens.run(
        "dump", "analyze", file, "--sysroot", foreign.sysroot, "-c", "dumpheap -short -type WreckOrder -max 32"
    )
    cores.overwrite(file, int(listing.stdout.split()[500], 16), b"\x41" * 8)
    report = clrlens.json("report", file, "heap", "--sysroot", foreign.sysroot, expect=2)
    assert not report["summary"]["complete"]
    assert "incomplete" in {warning["code"] for warning in report["warnings"]}


def test_a_dump_taken_during_a_collection_gets_a_warning(apps, clrlens, sandbox, runtime):
    """The runtime's own request waits for a collection to end, and createdump from outside does not."""
    app = apps.start("thrash")
    env = {"DOTNET_ROOT": machine.host(runtime).parent}
    for _ in range(20):
        sandbox.run(framework(runtime) / "createdump", "--withheap", "-f", "gc.dmp", app.pid)
        result = clrlens.run("report", "gc.dmp", "threads", "--format", "json", env=env)
        if "during-gc" in {warning["code"] for warning in result.json["warnings"]}:
            assert clrlens.run("report", "gc.dmp", "heap", env=env, expect=None).code in (0, 2, 3)
            return
    pytest.fail("no dump of a process that does nothing but collect was said to be of a collection")


@pytest.mark.long
def test_a_core_from_the_kernel(apps, clrlens, work, runtime):
    if Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        machine.kernel_forbids("cores go elsewhere")
    app = apps.start("wreck", wrapper=machine.permitted("prlimit", "--core=unlimited"))
    app.signal(signal.SIGSYS)
    app.wait(-signal.SIGSYS)
    (core,) = work.glob("core*")
    env = {"DOTNET_ROOT": machine.host(runtime).parent}
    assert clrlens.json("report", core, env=env)["summary"]["signal"] == "SIGSYS"
    assert leak_of(clrlens, core, env=env) == "static Fixture.WreckRegistry.Orders"
