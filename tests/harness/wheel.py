"""The wheel under test, and environments that have it installed.

SILT_WHEEL names a finished wheel, as `make test-servers` does with the one that can be published.
Without it, one is packed for this machine alone, with the compilers of the build folder. Wheel and
environments are kept beside that folder, and made again only when they are out of date.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, DEPS, ROOT, SILT
from harness.cli import environment

HOME = Path(f"{BUILD}-wheel")
TIMEOUT = 1800  # seconds; only there to end a hang


@contextmanager
def locked(name):
    """Whichever worker comes first does the work, and the others find it done."""
    HOME.mkdir(exist_ok=True)
    with open(HOME / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Environment:
    """A virtual environment, in which nothing of the checkout can be imported."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.bin = self.folder / "bin"
        self.python = self.bin / "python"
        if not (self.bin / "pip").exists():
            subprocess.run([sys.executable, "-m", "venv", self.folder], check=True)

    def run(self, *command, env=None, status=0, **options):
        """Runs a command with `bin` first on the PATH, and checks its status unless that is None."""
        variables = environment({"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"})
        variables.pop("PYTHONPATH", None)
        done = subprocess.run(
            list(map(str, command)),
            env=variables | (env or {}),
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
            **options,
        )
        assert status in (None, done.returncode), f"{done.stdout}\n{done.stderr}"
        return done

    def pip(self, *arguments, env=None, **options):
        shared = {"SILT_DEPS": str(DEPS)}  # saves fetching the libraries again
        command = [self.python, "-m", "pip", "--disable-pip-version-check", *arguments]
        return self.run(*command, env=shared | (env or {}), **options)


def settings_of_build_folder():
    """With these, a compiler cache already holds every object file."""
    wanted = r"^(CMAKE_(?:C|CXX)_COMPILER(?:_LAUNCHER)?|SILT_WERROR):\w+=(.+)$"
    found = re.findall(wanted, (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return [f"--config-settings=cmake.define.{name}={value}" for name, value in found]


def find_wheel():
    if os.environ.get("SILT_WHEEL"):
        return ROOT / os.environ["SILT_WHEEL"]
    inputs = [SILT, BUILD / "libsilt.so", BUILD / "build.ninja", ROOT / "pyproject.toml"]
    inputs += [*BUILD.glob("python/silt/*.so"), *ROOT.glob("python/**/*")]
    changed = max(p.stat().st_mtime for p in inputs if p.is_file() and p.suffix != ".pyc")
    with locked("wheel"):
        if not any(wheel.stat().st_mtime > changed for wheel in HOME.glob("dist/*.whl")):
            shutil.rmtree(HOME / "dist", ignore_errors=True)
            options = [f"--config-settings=build-dir={HOME}", *settings_of_build_folder()]
            builder = Environment(HOME / "env-builder")
            builder.pip("wheel", "--no-deps", "--wheel-dir", HOME / "dist", *options, ROOT)
        return next(HOME.glob("dist/*.whl"))


def install(wheel, extras, also):
    name = "-".join(["env", *sorted(extras)])
    wanted = [f"{wheel}[{','.join(extras)}]" if extras else str(wheel), *map(str, also)]
    lists = [Path(item).read_text() for item in wanted if item.endswith(".txt")]
    stamp = repr([wheel.stat().st_mtime, wanted, lists])
    with locked(name):
        env = Environment(HOME / name)
        record = env.folder / "installed.txt"
        if not record.exists() or record.read_text() != stamp:
            if record.exists():
                env.pip("uninstall", "--yes", "silt-delta")
            env.pip("install", "--quiet", "--no-compile", *wanted)
            record.write_text(stamp)
        return env
