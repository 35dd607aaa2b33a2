"""Sessions whose clock the test sets. They live in a child process that has simulated_clock.c
preloaded, and are driven through a pipe. The clock stands still until it is moved."""

import ctypes
import os
import pickle
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import silt
from harness.session import Session


class Simulation:
    def __init__(self, library):
        preload = " ".join(filter(None, [os.environ.get("LD_PRELOAD"), str(library)]))
        self.process = subprocess.Popen(
            [sys.executable, "-c", "import harness, harness.simulation as s; s.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"LD_PRELOAD": preload},
        )
        self.now = None

    def call(self, *request):
        """Raises EOFError if the child dies."""
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        failure, value = pickle.load(self.process.stdout)
        assert not failure, failure
        return value

    def set(self, instant):
        self.now = instant
        self.call(None, "set_clock", round(instant.timestamp() * 1000))

    def advance(self, **duration):
        self.set(self.now + timedelta(**duration))

    def crash_at_delete(self, nth):
        self.call(None, "crash_at_delete", nth)

    def connect(self, warehouse):
        return RemoteSession(self, self.call(None, "connect", str(warehouse)))

    def close(self):
        self.process.communicate()


class RemoteSession:
    """Has the methods of a Session that return plain values, and those of Served."""

    def __init__(self, simulation, number):
        self._call = partial(simulation.call, number)

    def __getattr__(self, name):
        return partial(self._call, name)


class Served(Session):
    def error(self, sql):
        """The message that `sql` fails with, or None if it works."""
        try:
            self.run(sql)
        except silt.Error as error:
            return str(error)
        return None

    def reported(self):
        return self.warnings


class Host:
    def __init__(self):
        self.sessions = []
        self.shim = ctypes.CDLL(None)

    def set_clock(self, epoch_ms):
        self.shim.simulated_clock_set(ctypes.c_int64(epoch_ms))

    def crash_at_delete(self, nth):
        self.shim.simulated_crash_at_delete(nth)

    def connect(self, warehouse):
        self.sessions.append(Served(Path(warehouse)))
        return len(self.sessions) - 1

    def close_all(self):
        while self.sessions:
            self.sessions.pop().close()


def serve():
    host = Host()
    while sys.stdin.buffer.peek(1):
        number, method, *arguments = pickle.load(sys.stdin.buffer)
        target = host if number is None else host.sessions[number]
        try:
            reply = None, getattr(target, method)(*arguments)
        except silt.Error as error:
            reply = f"{arguments}: {error}", None
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
