"""Each commit says who made it, and tells its caller what came of it."""

import os
import pwd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from deltalake import DeltaTable

import silt

LOGIN = pwd.getpwuid(os.getuid()).pw_name
MERGE = """MERGE INTO t USING (VALUES (1), (2), (9)) s(id) ON t.id = s.id
    WHEN MATCHED AND s.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 20
    WHEN NOT MATCHED THEN INSERT *"""
STATEMENTS = {
    "INSERT INTO t VALUES (7), (8)": ["t: version 2 (WRITE, 2 rows): 1 file added"],
    MERGE: ["t: version 2 (MERGE, 3 rows): 1 inserted, 1 updated, 1 deleted, "],
    "COPY INTO t FROM 'in.json' FILEFORMAT = JSON": ["t: version 2 (COPY INTO, 1 row): 1 file "],
    "OPTIMIZE t": ["t: version 2 (OPTIMIZE): 1 file added, 2 files removed"],
    "VACUUM t": [
        "t: version 2 (VACUUM START): 1 file to delete, 5 bytes to free",
        "t: version 3 (VACUUM END): 1 file deleted",
    ],
}


@pytest.fixture
def table(db, warehouse):
    db.run("CREATE TABLE t AS FROM (VALUES (1), (2)) v(id); INSERT INTO t VALUES (3)")
    Path("in.json").write_text('{"id": 5}\n')
    folder = Path(db.dicts("DESCRIBE DETAIL t")[0]["location"].removeprefix("file://"))
    (folder / "stray.parquet").write_text("waste")
    os.utime(folder / "stray.parquet", (0, 0))
    return folder


def test_the_setting_comes_before_the_login_name(db, table):
    db.run("""SET delta_user_name = 'Zoë "ops"'; DELETE FROM t WHERE id = 1""")
    db.run("RESET delta_user_name; OPTIMIZE t")
    expected = [LOGIN, 'Zoë "ops"', LOGIN, LOGIN]
    assert [entry["userName"] for entry in DeltaTable(table).history()] == expected
    assert db.column("SELECT userName FROM (DESCRIBE HISTORY t)") == expected


@pytest.mark.parametrize("sql", STATEMENTS)
def test_the_cursor_and_the_line_agree_with_the_log(db, table, sql):
    lines = []
    db._report = lambda _kind, message, *_: lines.append(message.decode())
    commits = db.execute(sql).commits
    logged = list(DeltaTable(table).history())[-3::-1]
    assert commits == [
        ("t", e["version"], e["operation"], {k: int(v) for k, v in e["operationMetrics"].items()})
        for e in logged
    ]
    for line, start in zip(lines, STATEMENTS[sql], strict=True):
        assert line.startswith(start)


def test_only_the_call_that_commits_has_commits(db, table):
    assert db.execute("DELETE FROM t WHERE id = 99").commits == []
    db.run("BEGIN; CREATE TABLE u (id INT)")
    assert db.execute("INSERT INTO t VALUES (4); INSERT INTO t VALUES (5)").commits == []
    made = {commit.table: commit for commit in db.execute("COMMIT").commits}
    assert (made["u"].version, made["t"].version, made["t"].metrics["numOutputRows"]) == (0, 2, 2)
    [commit] = db.executemany("INSERT INTO t VALUES (?)", [[6], [7], [8]]).commits
    assert (commit.version, commit.metrics["numOutputRows"]) == (3, 3)


def test_a_script_that_fails_still_lists_what_it_committed(db, table):
    cursor = db.cursor()
    with pytest.raises(silt.Error):
        cursor.execute("INSERT INTO t VALUES (4); INSERT INTO nowhere VALUES (5)")
    assert [commit.version for commit in cursor.commits] == [2]


def test_threads_that_share_a_connection_each_get_their_own(db, table):
    def insert(count):
        return db.execute(f"INSERT INTO t FROM range({count})").commits

    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(insert, range(1, 13)))
    assert [commit.metrics["numOutputRows"] for [commit] in made] == list(range(1, 13))


def test_a_script_prints_nothing_of_its_commits(cli, table):
    assert cli.sql("INSERT INTO t VALUES (4); VACUUM t") == ""
