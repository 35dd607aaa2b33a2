"""filename, file_row_number and _metadata."""

from pathlib import Path

import pyarrow.parquet as pq

from harness.delta import data_files


def test_a_row_says_where_it_is_from(db):
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS n, 'a b' AS p FROM range(3)")
    [path] = data_files(db.warehouse)
    assert db.rows("FROM t WHERE file_row_number = 1") == [(1, "a b")]
    [(name, number, about)] = db.rows(
        "SELECT filename, file_row_number, _metadata FROM t WHERE n = 2"
    )
    assert (name, pq.read_table(path)["n"][number].as_py()) == (str(path), 2)
    assert abs(about.pop("file_modification_time").timestamp() - path.stat().st_mtime) < 2
    size = path.stat().st_size
    assert about == {
        "file_path": path.as_uri().replace("%3D", "="),
        "file_name": path.name,
        "file_size": size,
        "file_block_start": 0,
        "file_block_length": size,
        "row_index": number,
    }
    assert db.run("DELETE FROM t WHERE _metadata.row_index = 0") == 1


def test_a_column_of_the_table_comes_before_one_of_ours(db):
    db.run("CREATE TABLE t AS SELECT 'a' AS FileName, 'b' AS file_row_number, 'c' AS _metadata")
    assert db.rows("SELECT filename, file_row_number, _metadata FROM t") == [("a", "b", "c")]


def test_an_alias_or_another_tables_column_comes_before_one_of_ours(db):
    db.run("CREATE TABLE t AS SELECT 'a.csv' AS source")
    for name in "ab":
        Path(f"{name}.csv").write_text("n\n1\n")
    assert db.rows(
        "SELECT source AS filename FROM t WHERE filename = 'a.csv' GROUP BY filename"
    ) == [("a.csv",)]
    new = "FROM read_csv(['a.csv', 'b.csv'], filename = true) WHERE NOT EXISTS (FROM t WHERE source = filename)"
    assert db.column(f"SELECT filename {new}") == ["b.csv"]
    assert db.run("INSERT INTO t SELECT filename FROM t") == 1


def test_a_pipe_is_refused_beside_them(cli):
    sql = (
        "CREATE TABLE t AS SELECT 1 AS a; SELECT t.filename "
        "FROM read_csv('/dev/stdin', header = false, columns = {a: 'INT'}) JOIN t USING (a)"
    )
    assert "cannot read the pipe" in cli("-c", sql, stdin="1\n", status=1).stderr
