"""What is shipped: the packages, the static file on its own, and the build for arm64."""

import json
import os
import re
import shutil

import pytest

from support import machine
from support.apps import Apps
from support.terminal import Terminal
from support.tools import LINKS


@pytest.fixture(scope="module")
def dist(module_sandbox):
    folder = module_sandbox.folder("dist")
    module_sandbox.run(machine.ROOT / "scripts/release", "x64", env={"CLRLENS_DIST": folder}, timeout=900)
    return folder


@pytest.fixture(scope="module")
def usr(module_sandbox, dist):
    """/usr of a root into which dpkg has installed the main package."""
    return install(module_sandbox, "main", *dist.glob("clrlens_*.deb"))


@pytest.fixture(scope="module")
def busy(module_sandbox):
    return Apps(module_sandbox).start("hot")


def install(sandbox, name, *packages):
    root = sandbox.folder(name)
    (root / "var/lib/dpkg").mkdir(parents=True)
    # Slim images tell dpkg to leave out manuals.
    options = ["--force-not-root", "--force-bad-path", "--path-include=*", f"--log={root}/log", f"--root={root}"]
    sandbox.run("dpkg", *options, "--install", *packages)
    return root / "usr"


def assert_diagnoses(sandbox, program, app):
    report = sandbox.run(program, "doctor", app.pid, "--duration", "3s", "--format", "json").json
    culprits = {row["id"]: row["culprit"] for row in report["tables"]["findings"]}
    assert "Hot." in culprits["cpu-hotspot"]


def test_the_package_diagnoses_a_running_app(module_sandbox, usr, busy):
    assert [file.name for file in (usr / "bin").iterdir()] == ["clrlens"]
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (usr / "share/doc/clrlens/THIRD-PARTY-NOTICES.txt").read_text()
    assert_diagnoses(module_sandbox, usr / "bin/clrlens", busy)


def test_the_links_are_a_package_of_their_own(sandbox, dist):
    usr = install(sandbox, "both", *dist.glob("*.deb"))
    for link in LINKS:
        assert sandbox.run(usr / "bin" / link, "--help").stdout.startswith(f"{link}: ")


def test_the_tarball_and_the_checksums(sandbox, dist, work):
    checked = sandbox.run("sha256sum", "--check", "SHA256SUMS", cwd=dist).stdout.splitlines()
    assert len(checked) == len(list(dist.iterdir())) - 1
    sandbox.run("tar", "-xzf", *dist.glob("*.tar.gz"))
    assert (work / "bin/clrlens").read_bytes() == (dist / "clrlens-linux-x64").read_bytes()
    assert (work / "share/man/man1/clrlens.1").stat().st_mode & 0o777 == 0o644


def test_the_static_file_works_alone_in_an_empty_root(sandbox, dist, busy):
    root = sandbox.folder("root")
    (root / "proc").mkdir()
    shutil.copy(dist / "clrlens-linux-x64", root / "clrlens")
    if os.geteuid() != 0:
        machine.kernel_forbids("only root can change its root and still reach other processes")
    enter = f'mount --rbind /proc {root}/proc && exec chroot {root} /clrlens "$@"'
    inside = [*machine.permitted("unshare", "--mount"), "sh", "-c", enter, "sh"]
    sandbox.run(*inside, "trace", "collect", "-p", busy.pid, "--duration", "1s", env={"TMPDIR": None})
    report = sandbox.run(*inside, "report", "trace.nettrace", "cpu", "--format", "json", env={"TMPDIR": None}).json
    assert report["tables"]["methods"][0]["name"].endswith(("Hot.Crunch", "Hot.ProcessOrder"))


def bash_offers(sandbox, usr, *words):
    script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _clrlens; printf "%s\\n" "${COMPREPLY[@]}"'
    completion = usr / "share/bash-completion/completions/clrlens"
    return sandbox.run(
        "bash", "-c", script, completion, *words, env={"PATH": f"{usr}/bin:/usr/bin:/bin"}
    ).stdout.split()


def test_bash_completes_commands_options_views_and_files(sandbox, usr, work):
    (work / "allocating.nettrace").touch()
    assert bash_offers(sandbox, usr, "clrlens", "tra") == ["trace"]
    assert bash_offers(sandbox, usr, "clrlens", "comp") == []
    assert bash_offers(sandbox, usr, "dotnet-trace", "collect", "--dur") == ["--duration"]
    assert bash_offers(sandbox, usr, "clrlens", "trace", "convert", "--format", "sp") == ["speedscope"]
    assert bash_offers(sandbox, usr, "clrlens", "report", "x", "all") == ["alloc", "allocating.nettrace"]
    assert bash_offers(sandbox, usr, "clrlens", "trace", "collect", "--", "all") == ["allocating.nettrace"]


@pytest.mark.long
@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_complete_on_a_terminal(sandbox, usr, shell):
    machine.installed("shells")
    start, load = {
        "zsh": ("-f", f"fpath+={usr}/share/zsh/vendor-completions; autoload compinit; compinit -Du"),
        "fish": ("--no-config", f"source {usr}/share/fish/vendor_completions.d/clrlens.fish"),
    }[shell]
    with Terminal(sandbox, columns=200) as terminal:
        terminal.type("env", f"PATH={usr}/bin:/usr/bin:/bin", f"HOME={sandbox.work}", shell, start)
        terminal.press(f"{load}; echo loaded | tr a-z A-Z", "Enter")
        terminal.wait_for("LOADED")
        terminal.press("clrlens trac", "Tab", "conv", "Tab", "--form", "Tab", "spe", "Tab")
        terminal.wait_for("clrlens trace convert --format speedscope")


@pytest.mark.long
def test_the_man_pages_are_well_formed(sandbox, usr):
    machine.installed("shells")
    pages = {}
    for page in (usr / "share/man/man1").iterdir():
        result = sandbox.run("sh", "-c", 'zcat "$0" | groff -man -ww -Tascii -P-cbou', page)
        assert not result.stderr, page
        pages[page.name] = result.stdout
    named = re.findall(r"(clrlens-\w+)\(1\)", pages["clrlens.1.gz"])
    assert {f"{name}.1.gz" for name in named} == pages.keys() - {"clrlens.1.gz"}
    assert "--duration" in pages["clrlens-trace.1.gz"]


@pytest.mark.long
@pytest.mark.timeout(1200)
def test_installed_from_a_clone(sandbox, work, busy):
    sandbox.run("git", "clone", "-q", f"file://{machine.ROOT}", "clone")
    sandbox.run("scripts/build", cwd=work / "clone", timeout=1200)
    sandbox.run("cmake", "--install", "clone/build/release", "--prefix", work / "local")
    shutil.rmtree(work / "clone")
    assert_diagnoses(sandbox, work / "local/bin/clrlens", busy)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_arm64_passes_the_unit_and_corpus_tests_under_qemu(sandbox, work, corpus):
    program = sandbox.run(machine.ROOT / "scripts/build", "arm64", timeout=1200).stdout.strip()
    assert "AArch64" in sandbox.run("readelf", "-h", program).stdout
    sandbox.run("ctest", "--test-dir", machine.ROOT / "build/arm64", "--no-tests=error", timeout=600)
    emulated = work / "clrlens"
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64 {json.dumps(program)} "$@"\n')
    emulated.chmod(0o755)
    tests = ["/usr/bin/python3", "-m", "pytest", "-q", "tests/e2e/test_corpus.py"]
    result = sandbox.run(*tests, cwd=machine.ROOT, env={"CLRLENS": emulated, "CLRLENS_CORPUS": corpus}, timeout=600)
    assert "skipped" not in result.stdout
