"""The Python package, installed into a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import DEPS, ROOT

pytestmark = [pytest.mark.slow]

MAIN_JOB = """
import sys
import silt

assert silt.__file__.startswith(sys.prefix)
with silt.connect("warehouse") as con:
    con.execute("CREATE TABLE t AS FROM 'january.csv'")
    con.execute("INSERT INTO t VALUES ('2026-02-01', ?, 1, 2.5)", ["Tern Sluice"])
    assert [row[0] for row in con.execute("DESCRIBE HISTORY t")] == [1, 0]
    assert con.execute("SELECT count(*) FROM t VERSION AS OF 0").fetchall() == [(6,)]
    silt.write("copy", con.execute("FROM t"))
assert len(silt.read("copy").fetchall()) == 7
"""


def run(*command):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["SILT_DEPS"] = str(DEPS)  # saves fetching the libraries again
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def built_wheel():
    return run(ROOT / "scripts/build-wheel", "dist").strip()


def git_url():
    """A repository of the files as they are now, committed or not."""
    listed = run("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            Path("clone", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("clone", name))
    git = ["git", "-C", "clone", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        run(*git, *step)
    return f"git+file://{Path('clone').resolve()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_installed_package_runs_the_main_job_with_nothing_else(source):
    run(sys.executable, "-m", "venv", "env")
    # The wheel is built as a user's would be. To save time, the second build is not optimised.
    run("env/bin/pip", "install", "--quiet", "--config-settings=cmake.build-type=None", source())
    shutil.rmtree("clone", ignore_errors=True)
    shutil.copy(ROOT / "examples/january.csv", ".")

    assert run("env/bin/pip", "freeze").count("\n") == 1
    run("env/bin/python", "-c", MAIN_JOB)
    assert run("env/bin/silt", "warehouse", "-csv", "-c", "SELECT count(*) n FROM t") == "n\n7\n"
    loaded = run("ldd", *Path("env/lib").glob("*/site-packages/silt/_native*.so"))
    assert str(DEPS) not in loaded
    assert list(Path("env/lib").glob("*/site-packages/silt/py.typed"))
