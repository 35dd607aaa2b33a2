"""Release 1, built from this repository's history, beside today's program."""

import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, delta, require
from harness.cli import environment

COMMIT = "c40b30c"

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("release_1")]


@pytest.fixture(scope="module")
def program():
    home = Path(f"{BUILD}-release-1")
    if not (home / "Makefile").exists():
        source = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
        require(source.returncode == 0, f"commit {COMMIT} in the history")
        home.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x"], cwd=home, input=source.stdout, check=True)
    subprocess.run(["make", "BUILD=build"], cwd=home, env=environment(), check=True)
    return home / "build/silt"


@pytest.fixture
def release_1(program, warehouse):
    def run(script, status=0):
        command = [program, warehouse, "-csv", "-noheader", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True, env=environment())
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_what_release_1_stored_opens_whole(release_1, connect, warehouse):
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,note\n1,a\n2,b/c\n3,\n")
    release_1(
        """CREATE SCHEMA "my shop"; USE "my shop";
        CREATE TABLE "a/b" (id INT, note STRING) PARTITIONED BY (note) TBLPROPERTIES (
            'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true');
        COPY INTO "a/b" FROM 'in' FILEFORMAT = CSV; CHECKPOINT "a/b";
        UPDATE "a/b" SET id = 20 WHERE id = 2;
        CREATE TABLE linked LOCATION 'elsewhere' AS SELECT 7 AS id;
        CREATE TABLE copy SHALLOW CLONE linked"""
    )
    Path("in/2.csv").write_text("id,note\n4,d\n")
    db = connect()

    db.run("""USE "my shop"; COPY INTO "a/b" FROM 'in' FILEFORMAT = CSV""")

    assert db.column("SHOW TABLES") == ["a/b", "copy", "linked"]
    assert db.rows('FROM "a/b" ORDER BY id') == [(1, "a"), (3, None), (4, "d"), (20, "b/c")]
    assert db.column('SELECT id FROM "a/b" VERSION AS OF 1 ORDER BY id') == [1, 2, 3]
    assert db.column("""SELECT id FROM table_changes('"a/b"', 2, 2) ORDER BY id""") == [2, 20]
    assert db.column("""SELECT version FROM delta_loaded_files('"a/b"') ORDER BY path""") == [1, 3]
    assert db.rows("FROM linked, copy") == [(7, 7)]
    again = (
        """USE "my shop"; COPY INTO "a/b" FROM 'in' FILEFORMAT = CSV; SELECT sum(id) FROM "a/b" """
    )
    assert release_1(again).split()[-1] == "28"


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO shop.orders VALUES (2, 20)",
        "DELETE FROM shop.orders",
        "CREATE OR REPLACE TABLE shop.orders (id INT)",
        "ALTER TABLE shop.orders SET TBLPROPERTIES ('a' = 'b')",
        "VACUUM shop.orders",
    ],
)
def test_release_1_reads_an_atomic_table_and_cannot_write_it(shop, release_1, warehouse, statement):
    assert "siltAtomicSchema" in release_1(statement, status=1)

    assert release_1("FROM shop.orders") == "1,10\n"
    assert delta.versions(warehouse / "shop/orders") == [0]
