"""`stack report`."""

import re


def threads_of(text):
    return dict(re.findall(r"^Thread \((0x[0-9A-F]+)\):\n((?:  .*\n)+)", text, re.MULTILINE))


def test_the_layout_and_frames_are_microsofts(clrlens, microsoft, apps):
    app = apps.start("hot", late=True, sleepers=3)
    ours = clrlens.run("stack", "report", "-p", app.pid).stdout
    theirs = microsoft.run("dotnet-stack", "report", "-p", app.pid).stdout
    sleepers = {thread: frames for thread, frames in threads_of(theirs).items() if "SleepForever" in frames}
    main = f"0x{app.pid:X}"
    assert len(sleepers) == 3 and sleepers.items() <= threads_of(ours).items()
    assert threads_of(ours)[main] == threads_of(theirs)[main]
    assert ours == "".join(f"Thread ({thread}):\n{frames}\n" for thread, frames in threads_of(ours).items())


def test_equal_stacks_are_merged_with_names_states_and_cpu(clrlens, apps, runtime):
    app = apps.start("hot", sleepers=20)
    planted = app.go()
    tables = clrlens.json("stack", "report", "-p", app.pid, "--group")["tables"]
    largest = tables["stacks"][0]
    assert largest["threads"] == 20 and "Fixture.Work.SleepForever" in largest["frames"]
    (busy,) = (thread for thread in tables["threads"] if thread["id"] == planted["thread"])
    assert busy["state"] == "running" and busy["cpu_percent"] > 2
    assert f"Fixture.{planted['caller']}" in tables["stacks"][busy["stack"] - 1]["frames"]
    sleepers = [thread for thread in tables["threads"] if thread["stack"] == 1]
    assert {(thread["state"], thread["cpu_percent"]) for thread in sleepers} == {("sleeping", 0)}

    text = clrlens.run("stack", "report", "-p", app.pid, "--group").stdout
    assert text.startswith("20 threads:\n")
    assert runtime == "3.1" or re.search(r"sleeper 7 +sleeping +0.0% CPU", text)


def test_symbolicate_is_refused_by_name(clrlens):
    assert "is not supported" in clrlens.shell("dotnet-stack symbolicate log.txt -d . --stdout", expect=4).stderr
