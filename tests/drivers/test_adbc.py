"""The ADBC driver, through Arrow's driver manager. delta-rs reads what it wrote."""

import datetime as dt
import threading
from decimal import Decimal

import adbc_driver_manager as adbc
import adbc_driver_sqlite.dbapi
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import silt.adbc
from harness import delta

ROWS = pa.table({"i": [1, 2], "s": ["a", None]})
MORE = pa.table({"s": ["c"], "i": [3]})


@pytest.fixture
def con(warehouse):
    with silt.adbc.connect(warehouse, autocommit=True) as connection:
        yield connection


@pytest.fixture
def cur(con):
    with con.cursor() as cursor:
        yield cursor


@pytest.fixture
def table(cur, warehouse):
    assert cur.adbc_ingest("t", ROWS) == 2
    return warehouse / "main/t"


def rows(cursor, sql, parameters=None):
    cursor.execute(sql, parameters)
    return cursor.fetchall()


def test_queries_stream_and_changes_are_counted(cur, table):
    cur.execute("FROM range(1000000000000)")
    assert cur.fetch_record_batch().read_next_batch()["range"][0].as_py() == 0
    cur.execute("UPDATE t SET s = 'b' WHERE i > ?", [1])
    assert (cur.rowcount, cur.description) == (1, [])
    assert rows(cur, "FROM t VERSION AS OF $v ORDER BY i", {"v": 0}) == [(1, "a"), (2, None)]
    assert delta.deltars_rows(table) == [(1, "a"), (2, "b")]


def test_a_result_outlives_the_next_statement(con, cur, table):
    cur.execute("FROM range(300000)")
    with con.cursor() as other:
        other.execute("DELETE FROM t")
    assert cur.fetch_arrow_table().num_rows == 300000


VALUES = {
    "flag": pa.array([True, False, None]),
    "small": pa.array([-128, 0, None], pa.int8()),
    "big": pa.array([-(2**63), 2**63 - 1, None]),
    "single": pa.array([0.1, 3.4e38, None], pa.float32()),
    "double": pa.array([5e-324, float("-inf"), None]),
    "exact": pa.array([Decimal("-0.000000000000000001"), 10**19, None], pa.decimal128(38, 18)),
    "text": pa.array(["it's \\ ? \0 é", "", None]),
    "bytes": pa.array([b"\0\xff'\\x", b"", None]),
    "day": pa.array([dt.date(1, 1, 1), dt.date(9999, 12, 31), None]),
    "naive": pa.array([-1, 2**52, None], pa.timestamp("us")),
    "instant": pa.array([-(2**52), 1, None], pa.timestamp("us", "UTC")),
    "list": pa.array([["a,b", "NULL", None, "'", " ", ""], [], None]),
    "struct": pa.array([{"a b": 1, "c": "x'\\"}, {"a b": None, "c": None}, None]),
    "map": pa.array([[("k=", 1)], [], None], pa.map_(pa.string(), pa.int64())),
}


def test_every_type_is_a_parameter_and_many_sets_are_one_file(cur, warehouse):
    sets, marks = pa.table({"n": [0, 1, 2]} | VALUES), ", ".join("?" * (len(VALUES) + 1))
    cur.execute("SET TimeZone = 'Europe/Amsterdam'")  # whose old offsets have seconds
    cur.adbc_ingest("v", sets.slice(0, 0))
    cur.executemany(f"INSERT INTO v VALUES ({marks})", sets)
    assert (cur.rowcount, len(delta.data_files(warehouse / "main/v"))) == (3, 1)
    stored = delta.deltars_table(warehouse / "main/v", sql="SELECT * FROM t ORDER BY n")
    assert stored.to_pylist() == sets.to_pylist()
    cur.execute(f"SELECT {marks}", sets)
    given = cur.fetch_arrow_table().rename_columns(sets.column_names)
    assert given.to_pylist() == sets.to_pylist()
    assert rows(cur, "SELECT current_setting('TimeZone')") == [("Europe/Amsterdam",)]


def test_parameters_may_be_encoded_sliced_and_nameless(cur):
    columns = [
        pa.array(["x", "y", "x"]).dictionary_encode(),
        pa.array(["p", "q", "r"], pa.string_view()),
    ]
    sets = pa.record_batch([*columns, pa.nulls(3)], names=["", "", ""]).slice(1)
    assert rows(cur, "SELECT ? || ?, ? IS NULL", sets) == [("yq", True), ("xr", True)]
    assert rows(cur, "SELECT round(1.26, ?), DATE '2031-03-04' > ?", [1, "2031-01-01"]) == [
        (Decimal("1.3"), True)
    ]


def test_many_sets_land_together_or_not_at_all(cur, table):
    sets = pa.table({"i": ["3", "4", "five"]})
    for run in (cur.execute, cur.executemany):
        for sql in ("INSERT INTO t (i) VALUES (?)", "INSERT INTO t (i) VALUES (?) RETURNING i"):
            with pytest.raises(adbc.Error, match="five"):
                run(sql, sets)
    cur.executemany("INSERT INTO t (i) VALUES (?)", [])
    assert delta.versions(table) == [0]
    assert rows(cur, "INSERT INTO t (i) VALUES (?) RETURNING i", sets.slice(0, 2)) == [(3,), (4,)]
    assert delta.versions(table) == [0, 1]


def test_ingest_in_every_mode(cur, table, warehouse):
    with pytest.raises(adbc.ProgrammingError, match="ALREADY_EXISTS"):
        cur.adbc_ingest("t", MORE, "create")
    with pytest.raises(adbc.ProgrammingError, match='NOT_FOUND.*"?u"?'):
        cur.adbc_ingest("u", MORE, "append")
    for mode in ("append", "create_append"):
        assert cur.adbc_ingest("t", MORE, mode) == 1
    assert delta.deltars_rows(table) == [(1, "a"), (2, None), (3, "c"), (3, "c")]
    assert cur.adbc_ingest("t", pa.table({"other": [0.5]}), "replace") == 1
    assert (delta.deltars_rows(table), delta.versions(table)) == ([(0.5,)], [0, 1, 2, 3])
    for name, mode in [("u", "create_append"), ("w", "replace")]:
        assert cur.adbc_ingest(name, ROWS.to_reader(1), mode) == 2
        assert delta.deltars_rows(warehouse / "main" / name) == [(1, "a"), (2, None)]


def test_ingest_into_a_schema_or_a_temporary_table(con, cur, table):
    cur.execute('CREATE SCHEMA "s""1"')
    cur.adbc_ingest('a "b".c', MORE, catalog_name="warehouse", db_schema_name='s"1')
    assert rows(cur, 'FROM "s""1"."a ""b"".c"') == [("c", 3)]
    for mode in ("create_append", "replace", "append"):
        with con.cursor() as fresh:
            fresh.adbc_ingest("t", MORE, mode, temporary=True)
    assert (rows(cur, "FROM t"), delta.versions(table)) == ([("c", 3)] * 2, [0])


@pytest.mark.parametrize("mode", ["append", "replace", "create_append"])
def test_a_stream_that_breaks_leaves_nothing(cur, table, mode):
    def batches():
        yield from ROWS.to_batches()
        raise ValueError("the source broke")

    with pytest.raises(adbc.Error, match="the source broke"):
        cur.adbc_ingest("t", pa.RecordBatchReader.from_batches(ROWS.schema, batches()), mode)
    assert (delta.versions(table), len(delta.data_files(table))) == ([0], 1)
    assert rows(cur, "SHOW TABLES") == [("t",)]


def test_transactions(table, warehouse):
    with silt.adbc.connect(warehouse) as manual, manual.cursor() as cursor:
        cursor.adbc_ingest("t", MORE, "append")
        cursor.adbc_ingest("u", MORE)
        assert rows(cursor, "SELECT count(*) FROM t, u") == [(3,)]
        manual.rollback()
        cursor.execute("DELETE FROM t WHERE i = 1")
        cursor.adbc_ingest("t", MORE, "append")
        assert delta.versions(table) == [0]
        manual.commit()
        cursor.execute("DELETE FROM t WHERE i = 2")
        manual.adbc_connection.set_autocommit(True)
        with pytest.raises(adbc.ProgrammingError, match="INVALID_STATE.*autocommit is on"):
            manual.adbc_connection.commit()
        manual.adbc_connection.set_autocommit(False)
        cursor.execute("DELETE FROM t")
    assert (delta.deltars_rows(table), delta.versions(table)) == ([(3, "c")], [0, 1, 2])
    assert delta.versions(warehouse / "main/u") == []


def test_errors_tell_their_kind(cur, table, warehouse):
    with silt.adbc.connect(warehouse) as loser, loser.cursor() as cursor:
        cursor.execute("UPDATE t SET i = 5")
        cur.execute("UPDATE t SET i = 6")
        with pytest.raises(adbc.OperationalError, match="Hint") as caught:
            loser.commit()
    assert (caught.value.sqlstate, caught.value.vendor_code) == ("40001", silt.Status.CONFLICT)
    with silt.adbc.connect(warehouse, read_only=True) as reader, reader.cursor() as cursor:
        assert rows(cursor, "SELECT count(*) FROM t WHERE i = ?", [6]) == [(2,)]
        with pytest.raises(adbc.ProgrammingError, match="UNAUTHORIZED.*read-only"):
            cursor.adbc_ingest("t", MORE, "append")
    with pytest.raises(adbc.Error, match="far in"):
        cur.execute("SELECT if(range = 5000000, error('far in'), 1) FROM range(6000000)")
        cur.fetch_arrow_table()
    with pytest.raises(adbc.NotSupportedError, match="no such option as colour"):
        cur.adbc_statement.set_options(colour="red")


@pytest.mark.parametrize("target", ["cursor", "connection"])
def test_cancel_stops_a_write_and_commits_nothing(con, cur, table, target):
    stop = threading.Event()

    def cancel():
        while not stop.wait(0.02):
            (cur if target == "cursor" else con).adbc_cancel()

    thread = threading.Thread(target=cancel)
    thread.start()
    try:
        with pytest.raises(adbc.OperationalError, match="CANCELLED"):
            cur.execute("INSERT INTO t SELECT max(hash(range) % 9), 'x' FROM range(10000000000000)")
    finally:
        stop.set()
        thread.join()
    assert (rows(cur, "SELECT count(*) FROM t"), delta.versions(table)) == ([(2,)], [0])


def objects(con, **filters):
    found = con.adbc_get_objects(catalog_filter="ware%", **filters).read_all()
    found.validate(full=True)
    [catalog] = found.to_pylist()
    return catalog["catalog_db_schemas"]


def test_objects_at_each_depth_and_by_pattern(con, cur, table):
    cur.execute("CREATE SCHEMA s; CREATE SCHEMA empty; CREATE VIEW s.v AS FROM t")
    cur.execute(
        "CREATE TABLE s.parts (id INT NOT NULL COMMENT 'key', cost DECIMAL(5, 2) DEFAULT 1)"
    )
    assert objects(con, depth="catalogs") is None
    assert objects(con, depth="db_schemas") == [
        {"db_schema_name": name, "db_schema_tables": None} for name in ("empty", "main", "s")
    ]

    def tables(**filters):
        return [t for s in objects(con, **filters) for t in s["db_schema_tables"]]

    assert [tuple(t.values()) for t in tables(depth="tables")] == [
        ("t", "BASE TABLE", None, None),
        ("parts", "BASE TABLE", None, None),
        ("v", "VIEW", None, None),
    ]
    assert tables(table_name_filter="it's") == tables(db_schema_filter="") == []
    [parts] = tables(table_name_filter="P_r%")
    wanted = ["column_name", "ordinal_position", "remarks", "xdbc_type_name", "xdbc_nullable"]
    assert [[column[key] for key in wanted] for column in parts["table_columns"]] == [
        ["id", 1, "key", "INTEGER", 0],
        ["cost", 2, None, "DECIMAL(5,2)", 1],
    ]
    [parts] = tables(table_name_filter="parts", column_name_filter="c%")
    assert [column["column_name"] for column in parts["table_columns"]] == ["cost"]


def test_objects_have_the_schema_that_arrows_own_driver_gives(con):
    with adbc_driver_sqlite.dbapi.connect() as peer:
        for ask in (
            lambda c: c.adbc_get_objects().schema,
            lambda c: pa.RecordBatchReader.from_stream(c.adbc_connection.get_info()).schema,
            lambda c: pa.RecordBatchReader.from_stream(c.adbc_connection.get_table_types()).schema,
        ):
            assert ask(con).equals(ask(peer)), f"{ask(con)}\n{ask(peer)}"


def test_the_constraints_of_duckdbs_tables_are_listed(con, cur):
    cur.execute(
        "CREATE TEMP TABLE a (k INT PRIMARY KEY); CREATE TEMP TABLE b (r INT REFERENCES a (k))"
    )
    [temp] = (
        con.adbc_get_objects(catalog_filter="temp", table_name_filter="b").read_all().to_pylist()
    )
    [rule] = temp["catalog_db_schemas"][0]["db_schema_tables"][0]["table_constraints"]
    assert (rule["constraint_type"], rule["constraint_column_names"]) == ("FOREIGN KEY", ["r"])
    assert [tuple(use.values()) for use in rule["constraint_column_usage"]] == [
        ("temp", "main", "a", "k")
    ]


def test_schemas_types_and_the_current_place(con, cur, table):
    cur.execute("CREATE SCHEMA memory; CREATE TABLE warehouse.memory.n (a INT NOT NULL, b DATE)")
    expected = pa.schema([pa.field("a", pa.int32(), False), ("b", pa.date32())])
    assert (
        con.adbc_get_table_schema("n", catalog_filter="warehouse", db_schema_filter="memory")
        == expected
    )
    with pytest.raises(adbc.ProgrammingError, match="NOT_FOUND"):
        con.adbc_get_table_schema("n")
    con.adbc_current_db_schema = "memory"
    assert (con.adbc_current_catalog, con.adbc_current_db_schema) == ("warehouse", "memory")
    assert cur.adbc_execute_schema("SELECT b, ? AS c FROM n; -- all", [0.5]) == pa.schema(
        [("b", pa.date32()), ("c", pa.float64())]
    )
    with pytest.raises(adbc.ProgrammingError):
        cur.adbc_execute_schema("DELETE FROM main.t")
    assert delta.versions(table) == [0]
    assert con.adbc_get_table_types() == ["BASE TABLE", "LOCAL TEMPORARY", "VIEW"]
    info = con.adbc_get_info()
    assert (info["vendor_name"], info["driver_version"]) == ("silt", silt.__version__)


def test_pandas(warehouse):
    frame = pd.DataFrame({"n": [1, 2], "at": pd.to_datetime(["2031-03-04", None]).as_unit("ns")})
    with silt.adbc.connect(warehouse) as con:
        assert frame.to_sql("Frame", con, index=False) == 2
        with pytest.raises(ValueError, match="already exists"):
            frame.to_sql("Frame", con, index=False)
        frame.to_sql("Frame", con, index=False, if_exists="append")
        assert pd.read_sql_table("Frame", con)["n"].sort_values().tolist() == [1, 1, 2, 2]
        with pytest.raises(pd.errors.DatabaseError):
            pd.DataFrame({"t": [dt.time(1)]}).to_sql("Frame", con, if_exists="replace")
        with pytest.raises(adbc.Error, match="rolled back"):
            con.commit()
        assert len(delta.deltars_rows(warehouse / "main/frame")) == 4
        frame[:1].to_sql("Frame", con, index=False, if_exists="replace")
        assert pd.read_sql("FROM frame", con).shape == (1, 2)
    assert delta.deltars_rows(warehouse / "main/frame") == [(1, dt.datetime(2031, 3, 4))]


def test_nanoseconds_are_refused_only_if_they_would_be_lost(cur, warehouse):
    with pytest.raises(adbc.Error, match="column at holds 1970-01-01 00:00:00.000001001"):
        cur.adbc_ingest("n", pa.table({"at": pa.array([1000, 1001], pa.timestamp("ns"))}))
    assert delta.versions(warehouse / "main/n") == []


def test_polars(warehouse):
    frame = pl.DataFrame({"n": [1, 2], "s": ["a", None], "l": [[1.5], []]})
    with silt.adbc.connect(warehouse) as con:
        for mode, count in [("append", 2), ("append", 4), ("replace", 2)]:
            assert frame.write_database("main.f", con, engine="adbc", if_table_exists=mode) == 2
            assert len(delta.deltars_rows(warehouse / "main/f")) == count
        assert pl.read_database("FROM f ORDER BY n", con).equals(frame)
