"""The real tools, beside the wheel."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, DEPS, ROOT, delta, require

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("drivers")]
OFFLINE = {"PLOOMBER_STATS_ENABLED": "false", "PLOOMBER_VERSION_CHECK_DISABLED": "true"}


@pytest.fixture(scope="module")
def env(installed):
    return installed("adbc", "sqlalchemy", also=["-r", ROOT / "requirements/peers/drivers.txt"])


def example(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


def test_the_adbc_page(env, tmp_path):
    env.run("python", "-c", example("adbc.md", "python"))
    assert delta.deltars_rows(Path("lake/main/readings")) == [("Millford", 142), ("Otter Weir", 90)]
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}
    env.run("bash", "-ec", example("adbc.md", "sh"), env=home)
    by_name = """if True:
        from adbc_driver_manager import dbapi
        with dbapi.connect("silt", "silt:///lake") as con, con.cursor() as cursor:
            print(cursor.execute("SELECT count(*) FROM readings").fetchall())"""
    assert env.run("python", "-c", by_name, env=home).stdout == "[(2,)]\n"


def test_the_sqlalchemy_page_and_jupysql(env, tmp_path):
    env.run("python", "-c", example("sqlalchemy.md", "python"))
    rows = [(0, "Millford", 142), (1, "Otter Weir", 90)]
    assert delta.deltars_rows(Path("lake/main/readings")) == rows
    assert not Path("lake/main/gauges").exists()
    more = """
found = %sql SELECT gauge FROM readings WHERE depth > 100
print(found)
frame = found.DataFrame()
%sql --persist frame
%sql --persist-replace frame
%sql --save deep --no-execute SELECT * FROM readings WHERE depth > 100
%sql CREATE TABLE copy AS SELECT * FROM readings
%sql INSERT INTO copy SELECT * FROM readings
count = %sql SELECT count(*) AS n FROM deep
assert list(count) == [(1,)]
tables = %sqlcmd tables
columns = %sqlcmd columns --table readings
print(tables, columns)
"""
    Path("notebook.ipy").write_text(example("sqlalchemy.md", "ipython") + more)
    done = env.run("ipython", "notebook.ipy", env=OFFLINE | {"HOME": str(tmp_path)})
    assert re.search(r"Millford(?s:.*)readings(?s:.*)depth +\| +BIGINT", done.stdout), done.stdout
    assert delta.deltars_rows(Path("lake/main/copy")) == sorted(rows * 2)
    assert delta.deltars_rows(Path("lake/main/frame")) == [(0, "Millford")]


@pytest.mark.parametrize("source", ["wheel", "make install"])
def test_a_program_in_c_loads_the_driver_by_its_manifest(env, source, tmp_path):
    manager = DEPS / "adbc-manager"
    require(manager.is_dir(), "the ADBC driver manager")
    manifest = tmp_path / "etc/adbc/drivers/silt.toml"
    if source == "wheel":
        manifest.parent.mkdir(parents=True)
        manifest.write_text(env.run("python", "-m", "silt.adbc").stdout)
    else:
        subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    flags = [f"-I{manager}/include", f"-L{manager}/lib", f"-Wl,-rpath,{manager}/lib"]
    env.run("cc", ROOT / "examples/adbc.c", *flags, "-ladbc_driver_manager", "-o", "adbc")
    assert [env.run("./adbc", manifest).stdout for _ in range(2)] == ["232 cm\n"] * 2
    table = Path("lake/main/readings")
    assert delta.deltars_rows(table) == [("Millford", 142), ("Otter Weir", 90)]
    assert delta.versions(table) == [0, 1]


@pytest.mark.parametrize(
    ("extra", "code"),
    [("adbc", "import silt.adbc; silt.adbc.connect()"), ("sqlalchemy", "import silt.sqlalchemy")],
)
def test_a_missing_extra_is_named(installed, extra, code):
    assert f"install silt-delta[{extra}]" in installed().run("python", "-c", code, status=1).stderr
