"""Recordings by Microsoft's dotnet-trace."""

import signal
import time

RUNTIME = "Microsoft-Windows-DotNETRuntime"
SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
EVERYTHING = "0xFFFFFFFFFFFFFFFF:5"


def record_with_peer(apps, microsoft, scenario, providers, seconds=0, **options):
    """Records one `go` of a scenario, and `seconds` more, into peer.nettrace. Returns the planted answers."""
    app = apps.start(scenario, **options)
    file = apps.sandbox.work / "peer.nettrace"
    collector = microsoft.start("dotnet-trace", "collect", "-p", app.pid, "--providers", providers, "-o", file)
    collector.wait_for("Output File")
    answers = app.go()
    time.sleep(seconds)
    collector.signal(signal.SIGTERM)
    collector.wait()
    app.exit()
    return answers
