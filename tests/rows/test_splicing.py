"""Without deletion vectors, what a statement leaves alone is copied and not encoded again."""

import json
import random

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness.delta import actions, deltars_table, versions

GROUP = 16_000  # enough rows for a row group to be copied


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


def last(table, kind):
    return actions(table, versions(table)[-1], kind)


def chunks(table, adds):
    """The bytes of each column chunk, by column."""
    found = {}
    for add in adds:
        content, footer = (table / add["path"]).read_bytes(), pq.read_metadata(table / add["path"])
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                stored = content[start : start + chunk.total_compressed_size]
                found.setdefault(chunk.path_in_schema, []).append(stored)
    return found


def append_groups(table, first, groups):
    """One file by delta-rs, whose bytes silt's own encoder would not give."""
    ids = pa.array(range(first, first + groups * GROUP), pa.int64())
    rows = pa.table({"id": ids, "n": pc.multiply(ids, 2), "text": ids.cast(pa.string())})
    properties = deltalake.WriterProperties(max_row_group_size=GROUP, compression="SNAPPY")
    deltalake.write_deltalake(table, rows, mode="append", writer_properties=properties)


@pytest.mark.parametrize(("statement", "encoded_again"), [
    ("UPDATE {} SET n = -1 WHERE id = 20000", {"n"}),
    ("MERGE INTO {} USING (SELECT 20000 AS id) USING (id) WHEN MATCHED THEN UPDATE SET n = -1", {"n"}),
    ("DELETE FROM {} WHERE id = 20000", {"id", "n", "text"}),
])  # fmt: skip
def test_chunks_that_do_not_change_keep_their_bytes(db, table, statement, encoded_again):
    append_groups(table, 0, 3)
    before = chunks(table, last(table, "add"))
    assert db.run(statement.format(f"'{table}'")) == 1
    after = chunks(table, last(table, "add"))
    for column, groups in before.items():
        same = [old == new for old, new in zip(groups, after[column], strict=True)]
        assert same == [True, column not in encoded_again, True]


def test_an_update_in_place_still_meets_the_tables_rules(db, table):
    db.run(f"""CREATE TABLE t (id BIGINT, n BIGINT NOT NULL, m BIGINT, k TINYINT) LOCATION '{table}';
               INSERT INTO t SELECT i, i, i, 0 FROM range({GROUP}) r(i);
               ALTER TABLE t ADD CONSTRAINT ordered CHECK (m <= id)""")
    before = sorted(table.rglob("*"))
    db.fails("UPDATE t SET n = NULL WHERE id = 5", "table .* NOT NULL", "CONSTRAINT")
    db.fails("UPDATE t SET k = 300 WHERE id = 5", "does not fit", "CONSTRAINT")
    db.fails("UPDATE t SET m = 6 WHERE id = 5", "ordered", "CONSTRAINT")
    db.fails("UPDATE t SET n = s.i FROM range(2) s(i) WHERE id = 5", "multiple source rows")
    assert sorted(table.rglob("*")) == before


LAYOUTS = [
    "",
    "PARTITIONED BY (p) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
    "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
    "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')",
    "TBLPROPERTIES ('delta.enableRowTracking' = 'true')",
]
SETTINGS = [
    "n = t.n + 1",
    "n = NULL, text = 'set'",
    "s = {a: t.id::INT, l: [1, NULL]}",
    "m = t.m + 1",
    "p = 1 - t.p",
    "x = -t.x",
]
SIZE = 2 * GROUP


def random_statement(rng, step):
    low = rng.randrange(3 * SIZE)
    where = rng.choice(
        [f"t.id BETWEEN {low} AND {low + 99}", f"t.id % 997 = {step}", f"t.id < {low}"]
    )
    setting = rng.choice(SETTINGS)
    source = f"(SELECT {low} + i * 211 AS k FROM range(300) r(i) ORDER BY hash(i)) ON t.id = k"
    return rng.choice([
        f"UPDATE @ t SET {setting}",
        f"UPDATE @ t SET {setting} WHERE {where}",
        f"UPDATE @ t SET {setting} WHERE {where}",
        f"DELETE FROM @ t WHERE {where} AND t.id % 5 = 0",
        f"""MERGE INTO @ t USING {source} WHEN MATCHED AND k % 2 = 0 THEN UPDATE SET {setting}
            WHEN MATCHED THEN UPDATE SET text = 'merged'
            WHEN NOT MATCHED THEN INSERT (id, p) VALUES (k, 0)""",
        f"""MERGE INTO @ t USING {source} WHEN MATCHED AND k < {low + 999} THEN DELETE
            WHEN MATCHED THEN UPDATE SET {setting}""",
    ])  # fmt: skip


def check_statistics(table):
    for add in last(table, "add"):
        stats, stored = (
            json.loads(add["stats"]),
            pq.read_table(table / add["path"], partitioning=None),
        )
        assert stats["numRecords"] == stored.num_rows
        for name, column in zip(stored.column_names[:3], stored.columns, strict=False):
            assert stats["nullCount"][name] == column.null_count
            assert stats["minValues"].get(name) == pc.min(column).as_py()
            assert stats["maxValues"].get(name) == pc.max(column).as_py()


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 5))]
)
def test_delta_rs_reads_what_random_statements_leave(db, table, seed):
    rng = random.Random(seed)
    columns = "id BIGINT, n BIGINT, m INT, text VARCHAR, x DOUBLE, s STRUCT(a INT, l INT[]), p INT"
    db.run(f"""CREATE TABLE delta ({columns}, twice INT GENERATED ALWAYS AS (m * 2)) {LAYOUTS[seed]}
               LOCATION '{table}'; CREATE TEMP TABLE model ({columns})""")
    for first, size in ((0, SIZE), (SIZE, SIZE), (2 * SIZE, 500)):
        for name in ("delta", "model"):
            db.run(f"""INSERT INTO {name} SELECT i, nullif(i % 7, 0), i % 100, 'row ' || i, i / 3,
                       if(i % 9 > 0, {{a: i % 4, l: range(i % 3)}}, NULL), i % 2
                       FROM range({first}, {first + size}) r(i)""")
    for step in range(10):
        statement = random_statement(rng, step)
        assert db.run(statement.replace("@", "delta")) == db.run(statement.replace("@", "model"))
        check_statistics(table)
        found = deltars_table(table, sql="SELECT * FROM t ORDER BY id")
        expected = db.execute("SELECT *, m * 2 AS twice FROM model ORDER BY id").to_arrow()
        assert found.cast(expected.schema).equals(expected), statement
        if step == 5 and "Vectors" in LAYOUTS[seed]:
            db.run("ALTER TABLE delta SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')")
