"""`dump collect`: the file is where it was asked for, ClrMD reads it, and the process takes no harm."""

import gzip
import json
import re
import shutil
import signal
import stat
import struct
from pathlib import Path

import pytest

from support import machine
from support.apps import Apps
from support.process import wait_until
from support.terminal import made_up_cgroup

MIB = 1 << 20


@pytest.fixture(scope="module")
def wreck(module_sandbox):
    return Apps(module_sandbox).start("wreck")


def is_core(file):
    """An ELF core that reaches as far as its last segment."""
    with Path(file).open("rb") as stream:
        header = stream.read(64)
        stream.seek(int.from_bytes(header[32:40], "little"))
        segments = stream.read(56 * int.from_bytes(header[56:58], "little"))
    end = max(offset + size for offset, size in struct.iter_unpack("<8xQ16xQ16x", segments))
    return header[:4] == b"\x7fELF" and header[16] == 4 and 0 < end <= Path(file).stat().st_size


def names(folder):
    return sorted(file.name for file in folder.iterdir() if not file.name.startswith(("dotnet-diag", "clr-debug")))


def mini(clrlens, app, *args, **options):
    return clrlens.run("dump", "collect", "-p", app.pid, "--type", "Mini", *args, **options)


def in_container(*mounts):
    """A container in which each of `mounts`, a folder and a size, is a tmpfs of its own."""
    script = "".join(f"mount -t tmpfs -o size={size},mode=1777 none {folder} && " for folder, size in mounts)
    return [*machine.in_container(), "sh", "-c", f'{script}exec "$@"', "sh"]


@pytest.mark.parametrize("kind", ["Full", "Heap", "Mini", "triage"])
def test_each_type_is_written_as_large_as_expected(apps, clrlens, work, kind):
    app = apps.start("idle")
    result = clrlens.shell(f"dotnet-dump collect --process-id {app.pid} --type {kind}")
    (file,) = work.iterdir()
    assert re.fullmatch(r"core_\d{8}_\d{6}", file.name)
    assert re.fullmatch(rf"Writing [a-z ]+ to {file}\nComplete\n", result.stdout)
    assert re.search(r"paused for up to [\d.]+ m?s", result.stderr)
    assert is_core(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    expected = float(re.search(r"expect about ([\d.]+) MiB", result.stderr)[1]) * MIB
    assert (0.8 if kind in ("Full", "Heap") else 0.1) < file.stat().st_size / expected < 1.1
    app.exit()


def test_a_stream_takes_little_memory_and_leaves_no_file(wreck, module_sandbox, clrlens, oracle, work):
    collector = clrlens.start("dump", "collect", "-p", wreck.pid, "--type", "Heap", "-o", "-", stdout=-1)
    with (work / "core").open("wb") as file:
        file.write(collector.popen.stdout.read(64 * MIB))
        peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{collector.pid}/status").read_text())[1])
        assert names(module_sandbox.tmp) == []
        planted = wreck.go()  # a reader that dawdles does not keep it paused
        shutil.copyfileobj(collector.popen.stdout, file)
    collector.wait()
    assert peak_kib < 8 * 1024
    counts = {row["name"]: row["count"] for row in oracle.dump("core")["types"]}
    assert counts["Fixture.WreckOrder"] == planted["orders"]


def test_names(wreck, clrlens, work):
    mini(clrlens, wreck, "-o", "100%_%p.dmp.gz")
    (work / "plain").write_bytes(gzip.decompress((work / f"100%_{wreck.pid}.dmp.gz").read_bytes()))
    assert is_core(work / "plain")
    (work / "a%sb").mkdir()
    mini(clrlens, wreck, "-o", "a%sb/x.dmp", "--every", "10ms", "--repeat", "2")
    series = list((work / "a%sb").iterdir())
    assert len(series) == 2
    assert all(re.fullmatch(r"x_\d{8}_\d{6}(_2)?\.dmp", file.name) and is_core(file) for file in series)


def test_the_runtime_logs_on_request(apps, clrlens):
    app = apps.start("idle")
    mini(clrlens, app)
    usual = len(app.stdout + app.stderr)
    mini(clrlens, app, "--diag")
    assert len(app.stdout + app.stderr) > 10 * usual


def test_a_condition_starts_it(apps, clrlens, work):
    app = apps.start("wreck")
    collector = clrlens.start("dump", "collect", "-p", app.pid, "--type", "Mini", "--start-when", "gc-heap-size>0")
    assert "gc-heap-size" in collector.wait().stderr
    assert [is_core(file) for file in work.iterdir()] == [True]


@pytest.mark.parametrize("uid", [None, machine.NOBODY])
def test_it_comes_out_of_a_container(apps, clrlens, sandbox, work, uid):
    app = apps.start("idle", uid=uid, wrapper=in_container((sandbox.tmp, "64m"), (work, "64m")))
    report = [] if apps.runtime == "3.1" else ["--crashreport"]
    mini(clrlens, app, "-o", "app.dmp", *report)
    assert is_core(work / "app.dmp")
    assert (work / "app.dmp").stat().st_uid == work.stat().st_uid
    if report:
        assert "Fixture.Program.Main" in json.dumps(json.loads((work / "app.dmp.crashreport.json").read_text()))
    assert names(Path(f"/proc/{app.pid}/root{sandbox.tmp}")) == names(Path(f"/proc/{app.pid}/root{work}")) == []


def test_a_sidecar_needs_only_a_shared_folder(apps, clrlens, sandbox, work):
    apps.start("idle", wrapper=machine.in_container())
    result = clrlens.run("dump", "collect", "--type", "Mini", "-o", "app.dmp", wrapper=machine.in_container())
    assert "cost is not known" in result.stderr
    assert is_core(work / "app.dmp")
    assert names(sandbox.tmp) == []


def test_a_small_disk_is_declined_and_a_lighter_type_offered(apps, clrlens, sandbox, work):
    app = apps.start("idle", wrapper=in_container((sandbox.tmp, "32m")))
    command = ("dump", "collect", "-p", app.pid, "--temp-dir", sandbox.tmp)
    declined = clrlens.run(*command, expect=1).stderr
    assert re.search(r"could fill the disk.* has 32.0 MiB free.*\n.*--type Mini", declined)
    assert "paused for" not in declined
    forced = clrlens.run(*command, "--force", expect=None)
    assert forced.code in (1, 2)
    assert "the disk is full" in forced.stderr or apps.runtime != machine.NEWEST
    assert names(work) == names(Path(f"/proc/{app.pid}/root{sandbox.tmp}")) == []
    app.exit()


def test_short_memory_is_declined(apps, clrlens, sandbox, work):
    limit, used = 1024 * MIB, 1000 * MIB
    files = {"memory.max": limit, "memory.current": used, "memory.limit_in_bytes": limit, "memory.usage_in_bytes": used}
    wrapper, _ = made_up_cgroup(sandbox, files)
    app = apps.start("idle", wrapper=wrapper)
    declined = mini(clrlens, app, wrapper=wrapper, expect=1).stderr
    assert re.search("could get the process killed.*only 24.0 MiB is free of its memory limit", declined)
    assert names(work) == []
    mini(clrlens, app, "--force", wrapper=wrapper)


def test_short_memory_is_offered_a_type_that_fits(apps, clrlens, sandbox):
    limit, used = 1024 * MIB, 964 * MIB
    files = {"memory.max": limit, "memory.current": used, "memory.limit_in_bytes": limit, "memory.usage_in_bytes": used}
    wrapper, _ = made_up_cgroup(sandbox, files)
    app = apps.start("idle", wrapper=[*wrapper, *in_container((sandbox.tmp, "4g"))])  # a tmpfs counts as memory
    command = ("dump", "collect", "-p", app.pid, "--temp-dir", sandbox.tmp)
    declined = clrlens.run(*command, wrapper=wrapper, expect=1).stderr
    assert re.search(r"could get the process killed.*\n.*--type Mini", declined)
    assert "paused for" in clrlens.run(*command, "--type", "Mini", wrapper=wrapper).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_it_leaves_the_process_running(apps, clrlens, sandbox, number):
    app = apps.start("hoard", heap=200)
    app.go()
    collector = clrlens.start("dump", "collect", "-p", app.pid, "-o", "-", stdout=-1)
    wait_until(
        lambda: any(
            "(deleted)" in str(fd.readlink()) and "clrlens-" in str(fd.readlink()) for fd in open_files(collector)
        )
    )
    collector.signal(number)
    collector.popen.stdout.read()
    collector.wait(2 if number == signal.SIGINT else -number)
    app.go()
    assert names(sandbox.tmp) == []
    app.exit()


def open_files(process):
    return list(Path(f"/proc/{process.pid}/fd").iterdir()) if "Writing" in process.stderr else []


def test_a_bundle_has_the_runtime_its_libraries_and_the_app(wreck, module_sandbox, clrlens, work):
    for _ in range(2):
        result = mini(clrlens, wreck, "-o", "app.dmp", "--bundle")
    assert "--sysroot app.dmp.sysroot" in result.stderr
    assert names(work) == ["app.dmp", "app.dmp.sysroot"]
    bundle = work / "app.dmp.sysroot"
    saved = {file.name for file in bundle.rglob("*")}
    assert {"libcoreclr.so", "libmscordaccore.so", "libstdc++.so.6", "libc.so.6", "ld-linux-x86-64.so.2"} <= saved
    app = module_sandbox.root / "apps/Fixture.dll"
    assert (bundle / app.relative_to("/")).read_bytes() == app.read_bytes()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-o", "missing/core"], "cannot create missing/core"),
        (["-o", "-", "--bundle"], "beside a stream"),
        (["-o", "-", "--crashreport"], "beside a stream"),
        (["-o", "-", "--repeat", "2", "--every", "1s"], "cannot share one stream"),
        (["--temp-dir", "/missing"], "cannot write to /missing"),
        (["--temp-dir", "relative"], "absolute path"),
        (["-o", "taken", "--bundle"], "not a bundle of yours"),
    ],
)
def test_a_mistake_costs_no_pause(wreck, clrlens, work, args, message):
    (work / "taken.sysroot").mkdir()
    result = mini(clrlens, wreck, *args, expect=3)
    assert message in result.stderr
    assert "Writing" not in result.stdout + result.stderr
    assert names(work) == ["taken.sysroot"]


@pytest.mark.runtimes("3.1")
def test_an_old_runtime_has_no_crash_report(apps, clrlens, work):
    assert ".NET 6 or later" in mini(clrlens, apps.start("idle"), "--crashreport", expect=4).stderr
    assert names(work) == []
