"""The SQLAlchemy dialect, with pandas and the ORM, and under SQLAlchemy's own suite."""

import datetime as dt
import json
import os
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

import silt
from harness import delta
from harness.cli import environment
from silt.sqlalchemy import TINYINT, Spelt


@pytest.fixture
def engine(warehouse):
    made = sa.create_engine(f"silt:///{warehouse}")
    yield made
    made.dispose()


def test_to_sql_makes_one_file_and_read_sql_table_gives_the_frame_back(engine, warehouse):
    count = 2000
    frame = pd.DataFrame(
        {
            "n": pd.array([2**62 + i for i in range(count)], "int64"),
            "select": [None if i % 5 else f"it's ? :x %s {i}" for i in range(count)],
            "x": [i / 7 for i in range(count)],
            "flag": [i % 2 == 0 for i in range(count)],
            "at": pd.date_range("2031-03-04", periods=count, freq="61s", unit="us"),
            "instant": pd.date_range("2031-03-04", periods=count, tz="UTC", unit="us"),
        }
    )
    assert frame.to_sql("f", engine) == count
    table = warehouse / "main/f"
    assert (delta.versions(table), len(delta.data_files(table))) == ([0], 1)
    stored = delta.deltars_table(table).to_pandas().drop(columns="index")
    for back in (stored, pd.read_sql_table("f", engine, index_col="index").rename_axis(None)):
        pd.testing.assert_frame_equal(back, frame, check_index_type=False)


def test_replace_is_one_version_or_none(engine, warehouse):
    table = warehouse / "main/f"
    pd.DataFrame({"a": [1]}).to_sql("f", engine)
    for value, kind, problem in [
        ("long", sa.String(2), "2"),
        (dt.time(1), sa.Time, "no type for TIME"),
        (object(), sa.Text, "cannot be a parameter"),
        ("no", sa.Uuid, "badly formed"),
    ]:
        with pytest.raises(sa.exc.DatabaseError, match=f"rolled back.*{problem}"):
            pd.DataFrame({"b": [value]}).to_sql("f", engine, if_exists="replace", dtype={"b": kind})
    assert (delta.deltars_rows(table), delta.versions(table)) == ([(0, 1)], [0])
    pd.DataFrame({"b": ["x"]}).to_sql("f", engine, if_exists="replace", index=False)
    pd.DataFrame({"b": ["y"]}).to_sql("f", engine, if_exists="append", index=False)
    assert (delta.deltars_rows(table), delta.versions(table)) == ([("x",), ("y",)], [0, 1, 2])


def test_pandas_finds_a_name_with_capitals_again(engine):
    frame = pd.DataFrame({"A": [1]})
    for mode in ("fail", "replace"):
        frame.to_sql("Sales", engine, index=False, if_exists=mode)
    assert pd.read_sql_table("Sales", engine).equals(frame)
    assert sa.inspect(engine).get_table_names() == ["sales"]


def test_types_are_stored_as_their_like_and_reflected(engine, warehouse):
    moment = dt.datetime(2031, 3, 4, 5, 6, 7, 8)
    cases = [  # declared, in the log, reflected, a value
        (TINYINT, "byte", "TINYINT()", -128),
        (sa.Integer, "integer", "INTEGER()", 2**31 - 1),
        (sa.Float, "double", "DOUBLE()", 0.1),
        (sa.Float(23), "float", "REAL()", 0.5),
        (
            sa.Numeric,
            "decimal(38,18)",
            "DECIMAL(precision=38, scale=18)",
            Decimal("1.000000000001"),
        ),
        (sa.String(3), "string", "VARCHAR(length=3)", "é'?"),
        (sa.LargeBinary, "binary", "BLOB()", b"\0\xff"),
        (sa.DateTime, "timestamp_ntz", "TIMESTAMP()", moment),
        (
            sa.DateTime(True),
            "timestamp",
            "TIMESTAMP(timezone=True)",
            moment.replace(tzinfo=dt.timezone.utc),
        ),
        (sa.Uuid, "string", "VARCHAR()", uuid.UUID(int=7)),
        (sa.JSON, "string", "VARCHAR()", {"a": [1, None]}),
        (sa.ARRAY(sa.Integer, dimensions=2), "array", "ARRAY(INTEGER(), dimensions=2)", [[1], []]),
        (Spelt("STRUCT(a INT)"), "struct", "Spelt('STRUCT(a INTEGER)')", {"a": 1}),
    ]
    kinds, logged, reflected, values = zip(*cases, strict=True)
    table = sa.Table("t", sa.MetaData(), *(sa.Column(f"c{i}", k) for i, k in enumerate(kinds)))
    with engine.begin() as con:
        table.create(con)
        con.execute(table.insert().values(values))
        assert tuple(con.execute(table.select()).one()) == values
    fields = json.loads(delta.actions(warehouse / "main/t", 0, "metaData")[0]["schemaString"])[
        "fields"
    ]
    assert (
        tuple(f["type"] if isinstance(f["type"], str) else f["type"]["type"] for f in fields)
        == logged
    )
    assert tuple(repr(c["type"]) for c in sa.inspect(engine).get_columns("t")) == reflected


def test_a_reflected_table_can_be_made_again(engine, db):
    db.run("""CREATE TABLE a (
        id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH -5 INCREMENT BY 2) NOT NULL,
        "it's ""odd"" here" VARCHAR(80) DEFAULT ' GENERATED ALWAYS AS (1)' COMMENT 'two\nlines, ''quoted''',
        n INT, twice INT GENERATED ALWAYS AS (n * 2) COMMENT 'GENERATED', m MAP(TEXT, INT[]),
        CONSTRAINT positive CHECK (n > 0), CONSTRAINT k PRIMARY KEY (id) NOT ENFORCED,
        CONSTRAINT u UNIQUE (n, twice) NOT ENFORCED) COMMENT 'all of it'
    """)
    sa.Table("a", sa.MetaData(), autoload_with=engine).to_metadata(sa.MetaData(), name="b").create(
        engine
    )
    first, second = (db.value(f"SHOW CREATE TABLE {name}") for name in "ab")
    assert second.replace("TABLE b", "TABLE a", 1) == first


def test_the_orm_learns_its_keys(engine, warehouse):
    class Base(orm.DeclarativeBase):
        pass

    class Gauge(Base):
        __tablename__ = "gauges"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        name: orm.Mapped[str] = orm.mapped_column(index=True)

    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all(gauges := [Gauge(name="a"), Gauge(name="b"), Gauge(name="c")])
        session.flush()
        gauges[0].name = "z"
        session.delete(gauges[1])
        session.commit()
        assert session.scalars(sa.select(Gauge.name).order_by(Gauge.id)).all() == ["z", "c"]
    Base.metadata.drop_all(engine)
    assert not (warehouse / "main/gauges").exists()


def test_a_view_is_there_for_other_connections(engine, db):
    with engine.begin() as con:
        con.execute(sa.text("CREATE VIEW v AS SELECT 1 AS a"))
    assert db.rows("FROM v") == [(1,)]


def test_mistakes_are_told(engine, db, warehouse):
    for url, problem in [
        ("silt://lake", "silt:///folder"),
        ("silt:///lake?mode=ro", "but not mode"),
    ]:
        with pytest.raises(sa.exc.ArgumentError, match=problem):
            sa.create_engine(url)
    db.run("CREATE TABLE t AS SELECT 1 AS a")
    with pytest.raises(sa.exc.OperationalError) as caught, engine.begin() as con:
        con.execute(sa.text("UPDATE t SET a = 2"))
        db.run("UPDATE t SET a = 3")
    assert isinstance(caught.value.orig, silt.ConflictError)
    with pytest.raises(sa.exc.InvalidRequestError, match="no savepoints"), engine.begin() as con:
        con.begin_nested()
    reader = sa.create_engine(f"silt:///{warehouse}?read_only=true", poolclass=sa.NullPool)
    with pytest.raises(sa.exc.OperationalError, match="read-only"), reader.begin() as con:
        con.execute(sa.text("DROP TABLE t"))
    assert delta.deltars_rows(warehouse / "main/t") == [(3,)]


@pytest.mark.slow
def test_sqlalchemys_dialect_suite():
    Path("pytest.ini").write_text("[pytest]\n")
    Path("setup.cfg").write_text(
        "[sqla_testing]\nrequirement_cls = sqlalchemy_suite:Requirements\nprofile_file = profiles.txt\n"
        "[db]\ndefault = silt:///lake\n"
    )
    Path("conftest.py").write_text("from sqlalchemy.testing.plugin.pytestplugin import *")
    Path("test_suite.py").write_text("from sqlalchemy.testing.suite import *")
    folders = [Path(__file__).parent, Path(silt.__file__).parents[1]]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:xdist",
            "-p",
            "sqlalchemy_suite",
        ],
        env=environment({"PYTHONPATH": os.pathsep.join(map(str, folders))}),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-20000:] + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 1000
