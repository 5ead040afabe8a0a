"""A real terminal, and a made-up cgroup: what the tests of live commands share."""

import shlex

from support import machine
from support.process import wait_until


class Terminal:
    """A shell in a tmux of the test's own."""

    def __init__(self, sandbox, columns=80, rows=24):
        self.sandbox = sandbox
        self.socket = sandbox.folder("tmux") / "socket"
        self._tmux("new-session", "-d", "-x", columns, "-y", rows, "bash --norc")
        self._tmux("set-option", "status", "off")
        self.resize(columns, rows)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")

    def _tmux(self, *args):
        command = ("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *args)
        return self.sandbox.run(*command, env={"LC_ALL": "C.UTF-8", "PS1": "$ "}).stdout

    def type(self, *words, then=""):
        self.press(shlex.join(map(str, words)) + then, "Enter")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    def state(self, name):
        return self._tmux("display-message", "-p", f"#{{{name}}}").strip()

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, *texts):
        """Returns the first screen that shows them all."""
        try:
            return wait_until(lambda: all(map((screen := self.screen).__contains__, texts)) and screen, texts, 30)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen}") from None


def made_up_cgroup(sandbox, files):
    """A command prefix under which every cgroup has these files, and a function that rewrites one of them."""
    group = sandbox.folder("group")

    def write(name, content):
        for folder in (group, group / "memory", group / "cpu"):
            folder.mkdir(exist_ok=True)
            (folder / "new").write_text(f"{content}\n")
            (folder / "new").replace(folder / name)

    for name, content in ({"cgroup.procs": ""} | files).items():
        write(name, content)
    mount = f'mount --bind {group} /sys/fs/cgroup && exec "$@"'
    return [*machine.permitted("unshare", "--mount"), "sh", "-c", mount, "sh"], write
