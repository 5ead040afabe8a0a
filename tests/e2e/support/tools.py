"""The program under test, and the independent readers that judge it."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from support import machine

LINKS = ("dotnet-trace", "dotnet-counters", "dotnet-stack", "dotnet-gcdump", "dotnet-dump", "dotnet-monitor")


class Clrlens:
    """Keyword arguments are those of Sandbox.run and Sandbox.start."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.path = Path(os.environ.get("CLRLENS") or machine.ROOT / "build/release/clrlens").resolve()
        if not self.path.exists():
            pytest.fail(f"{self.path} is missing: run scripts/build, or set CLRLENS", pytrace=False)

    def run(self, *args, **options):
        return self.sandbox.run(self._program(options), *args, **options)

    def start(self, *args, **options):
        return self.sandbox.start(self._program(options), *args, **options)

    def json(self, *args, **options):
        return self.run(*args, "--format", "json", **options).json

    def links(self):
        """A folder that holds `clrlens` and every `dotnet-X` link."""
        folder = self.sandbox.folder("links")
        for name in ("clrlens", *LINKS):
            if not (folder / name).exists():
                (folder / name).symlink_to(self.path)
        return folder

    def shell(self, line, env=None, **options):
        """Runs a command line as a user would type it, with the links first on PATH."""
        env = env or {}
        path = f"{self.links()}:{env.get('PATH', os.environ['PATH'])}"
        return self.sandbox.run("bash", "-o", "pipefail", "-c", line, env=env | {"PATH": path}, **options)

    def _program(self, options):
        return self.path if options.get("uid") is None else self.sandbox.public_copy(self.path)


class Microsoft:
    """Microsoft's released tools, without a network: `microsoft.run("dotnet-trace", "convert", ...)`."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def run(self, tool, *args, **options):
        return self.sandbox.run(machine.installed(tool), *args, **self._options(), **options)

    def start(self, tool, *args, **options):
        return self.sandbox.start(machine.installed(tool), *args, **self._options(), **options)

    def _options(self):
        return {"wrapper": machine.offline(), "env": {"DOTNET_ROOT": machine.installed("sdk").parent}}


class Oracle:
    """TraceEvent's reading of a file; tests/oracle has the fields. A filter is PROVIDER[/NAME] or PROVIDER/ID."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def info(self, file):
        return self._ask("info", file)

    def events(self, file, *filters):
        return self._ask("events", file, *filters)

    def gc(self, file):
        return self._ask("gc", file)

    def stacks(self, file, *filters):
        return self._ask("stacks", file, *filters)

    def dump(self, file):
        """ClrMD's reading."""
        return self._ask("dump", file)

    def _ask(self, *args):
        return self.sandbox.run(machine.host(), machine.built("tests/oracle"), *args).json


def read_speedscope(file):
    """Parses a file, and checks it against speedscope's own schema."""
    schema = json.loads((machine.installed("speedscope") / "dist/release/file-format-schema.json").read_text())
    document = json.loads(Path(file).read_text())
    jsonschema.validate(document, schema)
    return document


def read_pprof(sandbox, file):
    """Decodes a gzipped profile with npm's pprof-format, into the messages of profile.proto."""
    script = """
        const [decoder, file] = process.argv.slice(1);
        const profile = require(decoder).Profile.decode(zlib.gunzipSync(fs.readFileSync(file)));
        const plain = (key, value) => typeof value === "bigint" ? Number(value) : value;
        console.log(JSON.stringify({...profile, stringTable: profile.stringTable.strings}, plain));
    """
    return sandbox.run("node", "-e", script, machine.installed("pprof-format"), file).json
