"""A server that lives as long as a `with` block."""

import contextlib
import subprocess
import time

START_TIMEOUT = 600  # seconds; only there to end a hang


@contextlib.contextmanager
def running(name, command, folder, is_ready):
    """Starts `command` in `folder` and waits for `is_ready()`. The server must stop when its
    standard input closes, which also happens if we are killed. Ctrl-C does not reach it."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.05)
        yield process
    finally:
        process.stdin.close()
        try:
            process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
