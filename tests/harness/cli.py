"""The silt program, run as a user would run it."""

import csv
import io
import os
import subprocess

from harness import SILT

TIMEOUT = 120  # seconds; only there to end a hang


def environment(extra=None):
    """The environment of a program that we built. A sanitizer is preloaded only into Python, and
    leaks are looked for everywhere else."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("LD_PRELOAD", "ASAN_OPTIONS")}
    return (
        inherited | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"} | (extra or {})
    )


class Cli:
    """`cli(*arguments)` passes exactly those; `sql`, `rows` and `fails` use `warehouse`."""

    def __init__(self, warehouse):
        self.warehouse = warehouse

    def __call__(self, *arguments, stdin="", env=None, status=0, **options):
        """Runs to the end and checks the exit status, unless `status` is None. The output is
        text, or bytes if `stdin` is."""
        raw = isinstance(stdin, bytes)
        done = subprocess.run(
            [SILT, *map(str, arguments)],
            input=stdin if raw else stdin.encode(),
            capture_output=True,
            env=environment(env),
            timeout=TIMEOUT,
            check=False,
            **options,
        )
        done.stderr = done.stderr.decode(errors="replace")
        done.stdout = done.stdout if raw else done.stdout.decode()
        assert status in (None, done.returncode), f"status {done.returncode}: {done.stderr}"
        return done

    def sql(self, script, *flags, **options):
        """Runs a script that must succeed, and returns what it printed."""
        return self(self.warehouse, *flags, stdin=script, **options).stdout

    def rows(self, script, **options):
        """The rows that a script prints, as tuples of text."""
        printed = self.sql(script, "-csv", "-noheader", **options)
        return [tuple(row) for row in csv.reader(io.StringIO(printed, newline=""))]

    def fails(self, script, *flags, **options):
        """Runs a script that must fail, and returns its standard error."""
        return self(self.warehouse, *flags, stdin=script, status=1, **options).stderr

    def start(self, *arguments, env=None, **options):
        """Starts the program with pipes on all three streams. The caller waits for it."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [SILT, *map(str, arguments)]
        return subprocess.Popen(command, env=environment(env), text=True, **pipes | options)
