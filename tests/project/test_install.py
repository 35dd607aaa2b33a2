"""What `make install` and `make demo` give."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SILT
from harness.cli import environment


def run(*command, **variables):
    env = environment(variables)
    env.pop("LD_LIBRARY_PATH", None)  # an installation must find its own libraries
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


@pytest.mark.xdist_group("install")
def test_the_installed_program_needs_nothing_from_the_checkout(prefix):
    libraries = re.findall(r"=> (/\S+)", run("ldd", prefix / "bin/silt"))
    assert any(Path(path).is_relative_to(prefix) for path in libraries)
    assert [
        p for p in libraries if Path(p).is_relative_to(ROOT) or Path(p).is_relative_to(BUILD)
    ] == []
    sql = "CREATE TABLE t AS SELECT 7 AS i; FROM t"
    assert run(prefix / "bin/silt", "-csv", "-c", sql) == "i\n7\n"


@pytest.mark.unsanitized
@pytest.mark.xdist_group("install")
@pytest.mark.parametrize(
    "compiler", [["cc", "-std=c99", "-pedantic"], ["c++", "-xc++", "-std=c++20"]], ids=["c", "c++"]
)
def test_the_example_builds_with_pkg_config(prefix, compiler):
    [description] = prefix.rglob("silt.pc")
    flags = run("pkg-config", "--cflags", "--libs", "silt", PKG_CONFIG_PATH=str(description.parent))
    run(*compiler, "-Wall", "-Werror", ROOT / "examples/append.c", *flags.split(), "-o", "append")
    assert run("./append") == "142 cm\n"
    assert run("./append", "it's") == "142 cm\n142 cm\n"


def test_the_library_exports_exactly_the_header_and_the_adbc_driver():
    exported = run(
        "nm", "--dynamic", "--defined-only", "--format=just-symbols", BUILD / "libsilt.so"
    )
    declared = re.findall(
        r"^SILT_API [^(]*?(silt_\w+)\(", (ROOT / "include/silt.h").read_text(), re.M
    )
    assert sorted(exported.split()) == sorted([*declared, "AdbcSiltInit", "AdbcDriverInit"])


def test_the_demo_runs_twice():
    for _ in range(2):
        shown = run(ROOT / "scripts/demo", SILT, "demo")
        assert "CREATE TABLE AS SELECT" in shown
        assert re.search(r"Millford +│ +5 │ +263 │(?s:.*)Millford +│ +3 │ +171 │", shown)
        assert "│ 2026-02-16 │ Tern Sluice │" in shown
