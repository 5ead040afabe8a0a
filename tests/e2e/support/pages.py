"""The pages of the manual, and the commands that they show."""

import re
import shlex
from dataclasses import dataclass

from support import machine

PAGES = sorted(
    str(page.relative_to(machine.ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md")
    for page in machine.ROOT.glob(pattern)
)

_PIECE = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```|(?<=\n\n)(?P<indented>(?:    .*\n)+)|`(?P<inline>[^`]+)`", re.M
)
# Inline code is a command line if it begins like one of these.
_PROGRAM = re.compile(
    r"(clrlens|sudo|cmake|apt|tar|man|curl|git|kubectl|docker|systemctl) .*|(scripts/[\w-]+|bench/run)( .*)?", re.S
)


@dataclass(frozen=True)
class Command:
    line: str
    language: str = "sh"  # or `sql`, or `sos` for the dump shell
    inline: bool = False


def commands(page):
    """In their order. A block holds commands unless it is a diagram, JSON, or output with no prompt."""
    for piece in _PIECE.finditer((machine.ROOT / page).read_text()):
        block = piece["fenced"] or piece["indented"]
        if piece["inline"]:
            if _PROGRAM.fullmatch(piece["inline"]):
                yield Command(" ".join(piece["inline"].replace("\\|", "|").split()), inline=True)
        elif piece["language"] == "text":
            for prompt, line in re.findall(r"^([$>]) (.*)", block, re.M):
                yield Command(line, "sh" if prompt == "$" else "sos")
        elif piece["language"] == "sql":
            yield Command(block, "sql")
        elif piece["language"] not in ("json", "yaml") and "─" not in block:
            yield from map(Command, _lines_of(block))


def inline_code(page):
    pieces = _PIECE.finditer((machine.ROOT / page).read_text())
    return [" ".join(piece["inline"].split()) for piece in pieces if piece["inline"]]


def _lines_of(block):
    """Without comments. A line goes on behind a backslash, and within quotes."""
    line = ""
    for more in block.replace("\\\n", "").splitlines():
        line = f"{line}\n{more}".strip()
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            continue
        if words:
            yield re.sub(r" +# .*", "", line)
        line = ""
    assert not line, f"a quote is left open: {line}"
