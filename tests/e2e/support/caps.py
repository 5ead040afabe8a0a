"""Caps on memory and time, under which the limits of docs/limits.md are tried.

The time is CPU time, so a busy machine cannot use it up. It is many times what the work takes, and far less than it
would take if it grew with the square of the input.
"""

import resource

from support.tools import Clrlens

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Capped(Clrlens):
    """Each run has `memory_mb` of heap and `cpu_s` of CPU time, and so has each of its children."""

    def __init__(self, sandbox, memory_mb=64, cpu_s=10):
        super().__init__(sandbox)
        self.wrapper = caps(memory_mb, cpu_s)

    def run(self, *args, **options):
        return super().run(*args, wrapper=self.wrapper, **options)

    def start(self, *args, **options):
        return super().start(*args, wrapper=self.wrapper, **options)


def caps(memory_mb=64, cpu_s=10):
    """A command prefix."""
    return ["prlimit", f"--data={memory_mb * MIB}", f"--cpu={cpu_s}", "--core=0"]


def cap(pid, memory_mb=64, cpu_s=30):
    """Caps a server that runs already, and the workers that it starts from now on."""
    for kind, limit in ((resource.RLIMIT_DATA, memory_mb * MIB), (resource.RLIMIT_CPU, cpu_s)):
        resource.prlimit(pid, kind, (limit, limit))
