"""The .NET programs that tests examine: tests/apps/Fixture and examples/shop."""

import json
import shutil
from pathlib import Path

from support import machine
from support.process import Process, children_of

# What the runtime prints among the app's output while it writes a dump.
_CREATEDUMP = ("[createdump]", "Gathering state", "Writing ", "Written ", "Dump successfully", "Target process")


class App(Process):
    """A running Fixture. `pid` is the .NET process as we see it, also behind a wrapper."""

    _lines_read = 0

    def read_line(self):
        lines = self.wait_until(lambda: self.stdout.split("\n")[self._lines_read : -1], "a line of output")
        self._lines_read += 1
        return lines[0]

    def answers(self):
        """Waits for the answer to a command that `send` has sent."""
        while (line := self.read_line()).startswith(_CREATEDUMP):
            pass
        return json.loads(line)

    def go(self):
        """Has the scenario do its work, and returns the planted answers."""
        self.send("go")
        return self.answers()

    def exit(self, expect=0):
        self.send("exit")
        return self.wait(expect)

    def look_behind_wrapper(self):
        while Path(f"/proc/{self.pid}/exe").resolve().name != "dotnet":
            (self.pid,) = children_of(self.pid)


class Apps:
    def __init__(self, sandbox, runtime=machine.NEWEST):
        self.sandbox = sandbox
        self.runtime = runtime

    def command(self, scenario, name="Fixture", **options):
        """The command line of a scenario, from a copy called `name`.dll. `exit_code=3` becomes `exit-code=3`."""
        original = machine.built("tests/apps/Fixture", self.runtime)
        copy = self.sandbox.folder("apps") / f"{name}.dll"
        if not copy.exists():
            for suffix in (".dll", ".runtimeconfig.json"):
                shutil.copyfile(original.with_suffix(suffix), copy.with_suffix(suffix)).chmod(0o644)
        settings = [f"{option.replace('_', '-')}={value}" for option, value in options.items()]
        return [str(machine.host(self.runtime)), str(copy), scenario, *settings]

    def start(self, scenario, env=None, uid=None, wrapper=(), ready=True, **options):
        """Starts a scenario and waits for `ready`; say ready=False if it starts suspended."""
        app = self.sandbox.start(*self.command(scenario, **options), env=env, uid=uid, wrapper=wrapper, kind=App)
        if ready:
            assert app.read_line() == "ready", app
            app.look_behind_wrapper()
        return app

    def shop(self, env=None, **options):
        """Starts the shop, on .NET 8 or later, and waits until it listens at `url`."""
        settings = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
        dll = machine.built("examples/shop", self.runtime)
        shop = self.sandbox.start(machine.host(self.runtime), dll, *settings, env=env, kind=App)
        shop.url = shop.read_line().removeprefix("listening on ")
        return shop
