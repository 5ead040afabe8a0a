"""Every command of docs/guide.md runs, on the shop."""

import re
import shutil

from support import machine


def test_the_guides_commands_run(apps, clrlens, work):
    guide = (machine.ROOT / "docs/guide.md").read_text()
    commands = [line for block in re.findall(r"```sh\n(.*?)```", guide, re.S) for line in block.splitlines()]
    assert len(commands) > 20
    shop = apps.shop(load=4)
    for file in machine.built("examples/shop", machine.NEWEST).parent.glob("Shop.*"):
        shutil.copy(file, work)
    path = f"{machine.host().parent}:/usr/bin:/bin"
    for command in commands:
        shorter = command.replace("1234", str(shop.pid)).replace("--duration 30s", "--duration 2500ms")
        # A service that warms up may well break the gate's rule.
        result = clrlens.shell(shorter, env={"PATH": path}, expect=None)
        assert result.code == 0 or ("--fail-on" in command and result.code == 6), result
        assert "no-match" not in result.stdout, command
    assert "| Before |" in (work / "diff.md").read_text()
