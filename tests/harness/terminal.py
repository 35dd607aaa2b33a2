"""The shell at a terminal, which tmux provides."""

import re
import shlex
import shutil
import subprocess
import time
import uuid

from harness import SILT, require
from harness.cli import environment


class Terminal:
    """silt in a window of 80 columns, on a tmux server of the test's own."""

    def __init__(self, folder, program=SILT):
        require(shutil.which("tmux"), "tmux")
        self.socket = f"tmux-{uuid.uuid4().hex}.socket"
        self.env = environment({"HOME": str(folder), "LANG": "C.UTF-8", "PYTHONPATH": ""})
        self.tmux(
            "new-session", "-d", "-x", "80", "-y", "120", shlex.join([str(program), "warehouse"])
        )
        self.wait_for(r"silt>$")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=check
        ).stdout

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 120
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p").rstrip()):
            assert time.monotonic() < deadline, f"{pattern!r} did not appear in:\n{screen}"
            time.sleep(0.02)
        return screen

    def run(self, line):
        """Clears the screen, enters a line, and returns the lines up to the next prompt."""
        self.type("\f")
        self.wait_for(r"\Asilt\*?>$")
        self.type(line + "\r")
        return self.wait_for(r"\nsilt\*?>$").splitlines()[1:-1]
