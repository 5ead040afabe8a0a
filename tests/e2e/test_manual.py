"""The generated references, the stored surface, and the links between pages."""

import re

import pytest

from support import machine
from support.tools import Clrlens

PAGES = [*machine.ROOT.glob("*.md"), *machine.ROOT.glob("docs/*.md"), *machine.ROOT.glob("examples/*/*.md")]


@pytest.fixture(scope="module")
def today(module_sandbox):
    """A folder into which scripts/references has written, with no earlier surface to add to."""
    machine.permitted("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc")
    machine.built("tests/apps/Fixture")
    result = module_sandbox.run(
        machine.ROOT / "scripts/references", ".", env={"CLRLENS": Clrlens(module_sandbox).path}, expect=None
    )
    if "ptrace is forbidden" in result.stderr:
        machine.kernel_forbids("ptrace")
    assert result.code == 0, result
    return module_sandbox.work


@pytest.mark.parametrize("page", ["docs/commands.md", "docs/json.md"])
def test_a_reference_is_up_to_date(today, page):
    assert (machine.ROOT / page).read_text() == (today / page).read_text(), "run scripts/references"


def test_nothing_that_was_released_has_gone(today):
    released, present = (
        set((top / "tests/data/surface.txt").read_text().splitlines()) for top in (machine.ROOT, today)
    )
    kinds = {"clrlens", "json", "route", "reads", "stored", "exit", "warning", "setting", "shell", "monitor", "hub"}
    assert {line.split()[0] for line in released} >= kinds
    assert sorted(released - present) == []


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    linked = {path for path, _ in links(machine.ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in machine.ROOT.glob("docs/*.md")} - linked == set()
