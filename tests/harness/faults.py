"""Makes file system calls fail, through the library built from tests/faults/shim.c.

The library has to be preloaded, so the work runs in a child: `start(function, *arguments)`.
"""

import ctypes
import enum
import json
import os
import runpy
import subprocess
import sys

from harness import BUILD

SHIM = BUILD / "tests/faults/libfault_shim.so"


class Fault(enum.IntEnum):
    """As in shim.c."""

    ERROR = 1
    FULL = 2
    LANDED = 3
    OUTAGE = 4
    KILL = 5
    MEMORY = 6
    FAMINE = 7


def arm(folder, fault, nth, only=""):
    ctypes.CDLL(SHIM).faults_arm(os.fsencode(folder), int(fault), ctypes.c_long(nth), only.encode())


def disarm():
    """The call that was hit; empty if there were too few."""
    function = ctypes.CDLL(SHIM).faults_disarm
    function.restype = ctypes.c_char_p
    return function().decode()


def count(folder, fault, action):
    """At how many of the action's calls `fault` can be injected."""
    never = 2**30
    arm(folder, fault, never)
    action()
    disarm()
    return never - ctypes.CDLL(SHIM).faults_calls_left()


def start(function, *arguments):
    """Calls a test module's function in a new process, whose output is piped. The arguments go
    as JSON."""
    preload = f"{os.environ.get('LD_PRELOAD', '')} {SHIM}"
    call = json.dumps([function.__code__.co_filename, function.__name__, arguments], default=str)
    return subprocess.Popen(
        [sys.executable, "-m", "harness.faults", call],
        env=os.environ | {"LD_PRELOAD": preload},
        stdout=subprocess.PIPE,
        text=True,
    )


if __name__ == "__main__":
    file, name, given = json.loads(sys.argv[1])
    runpy.run_path(file)[name](*given)
