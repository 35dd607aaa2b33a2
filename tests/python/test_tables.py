"""silt.read, silt.write and silt.Table."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pytest

import silt
from harness import delta


def rows(*numbers):
    return pa.table({"i": pa.array(numbers, pa.int64()), "p": [f"p{n % 2}" for n in numbers]})


def numbers(*arguments, **options):
    return sorted(row[0] for row in silt.read(*arguments, **options))


def test_each_mode_of_writing():
    path = Path("it's a `table`")
    silt.write(path, rows(1, 2), partition_by="p")
    with pytest.raises(silt.ProgrammingError, match="mode='append'"):
        silt.write(path, rows(9))
    silt.write(path, rows(9), mode="ignore")
    silt.write(path, rows(3).select(["p", "i"]), mode="append", partition_by=["p"])
    silt.write(path, rows(4), mode="overwrite")
    assert [numbers(path, version=v) for v in range(3)] == [[1, 2], [1, 2, 3], [4]]
    assert delta.deltars_rows(path.resolve(), 1) == [(1, "p1"), (2, "p0"), (3, "p1")]
    assert delta.actions(path, 0, "metaData")[0]["partitionColumns"] == ["p"]


@pytest.mark.parametrize("mode", ["append", "overwrite", "ignore"])
def test_any_mode_makes_a_missing_table_even_from_a_stream(mode):
    silt.write("t", rows(1, 2).to_reader(), mode=mode)
    assert (numbers("t"), delta.versions("t")) == ([1, 2], [0])


def test_writers_that_race_to_make_the_table_all_land():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: silt.write("t", rows(i), mode="append"), range(4)))
    assert numbers("t") == [0, 1, 2, 3]


def test_a_write_that_does_not_suit_the_table_is_refused():
    silt.write("t", rows(1))
    with pytest.raises(silt.ProgrammingError, match="partitioned by"):
        silt.write("t", rows(2), mode="append", partition_by="p")
    with pytest.raises(silt.ProgrammingError, match="The modes are"):
        silt.write("t", rows(2), mode="upsert")
    with pytest.raises(silt.Error, match="extra"):
        silt.write("t", pa.table({"i": [1], "extra": [2]}), mode="append")
    assert delta.versions("t") == [0]


def test_a_typical_pandas_frame_goes_there_and_back():
    when = pd.to_datetime(["2026-01-02 03:04:05.678", None, "2026-01-03 00:00:00.0"]).as_unit("ns")
    frame = pd.DataFrame(
        {"when": when, "kind": pd.Categorical(["a", "b", None]), "x": [1.5, None, 3]}
    )
    silt.write("t", frame.iloc[[2, 0, 1]])
    assert silt.read("t").fetchall() == [
        (dt.datetime(2026, 1, 3), None, 3.0),
        (dt.datetime(2026, 1, 2, 3, 4, 5, 678000), "a", 1.5),
        (None, "b", None),
    ]


@pytest.mark.parametrize("index", [pd.RangeIndex(7, 9, name="id"), pd.Index([7, 8], name="id")])
def test_a_named_pandas_index_is_a_column(index):
    silt.write("t", pd.DataFrame({"x": ["a", "b"]}, index=index))
    assert silt.read("t").to_arrow().to_pydict() == {"x": ["a", "b"], "id": [7, 8]}


@pytest.mark.filterwarnings("ignore:.*column mapping")
def test_nested_nanoseconds_become_microseconds():
    fields = [(name, pa.timestamp("ns")) for name in ("TIMESTAMP_NS", "a TIMESTAMP_NS)")]
    value = [{name: 1000 for name, _ in fields}]
    silt.write("t", pa.table({"l": pa.array([value], pa.list_(pa.struct(fields)))}))
    micro = dt.datetime(1970, 1, 1, 0, 0, 0, 1)
    assert silt.read("t").fetchall() == [([{name: micro for name, _ in fields}],)]


def test_delta_rs_filters_are_explained():
    with pytest.raises(silt.ProgrammingError, match="SQL condition"):
        silt.read("t", where=[("i", ">", 1)])


def test_reading_some_columns_and_rows_as_of_a_time():
    silt.write("t", rows(1, 2, 3))
    [commit] = silt.Table("t").history()
    assert silt.read("t", commit["timestamp"], columns=["p"], where="i = 2 -- two").fetchall() == [
        ("p0",)
    ]
    with pytest.raises(silt.ProgrammingError, match="missing"):
        silt.Table("missing")


def test_a_connection_lends_its_names_and_its_transaction(db):
    db.run("CREATE SCHEMA s")
    with db.transaction():
        silt.write('s."my table"', rows(1), connection=db)
        silt.write('s."my table"', rows(2), mode="append", connection=db)
    assert numbers('s."my table"', connection=db) == [1, 2]
    assert silt.Table('s."my table"', connection=db).version() == 0


def test_a_table_is_restored_compacted_and_vacuumed():
    for i in range(3):
        silt.write("t", rows(i), mode="append")
    table = silt.Table("t")
    table.restore(1)
    table.optimize()
    assert [commit["operation"] for commit in table.history(2)] == ["OPTIMIZE", "RESTORE"]
    assert (table.version(), numbers("t"), len(table.read(2).fetchall())) == (4, [0, 1], 3)

    assert table.vacuum() == []
    assert len(table.vacuum(0, enforce_retention_duration=False)) == 3
    assert len(delta.data_files("t")) == 4
    with pytest.raises(silt.Error, match="delta_retention_check"):
        table.vacuum(0, dry_run=False)
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert len(delta.data_files("t")) == 1
    assert {v["version"]: v["status"] for v in table.versions()}[2] == "files missing"


def test_a_notebook_shows_the_history_as_a_table_and_the_timeline_as_a_picture():
    silt.write("t", rows(1))
    table = silt.Table("t")
    assert "<td>CREATE TABLE AS SELECT</td>" in table.history()._repr_html_()
    for shown in (table, table.timeline()):
        assert ElementTree.fromstring(shown._repr_svg_()).tag.endswith("svg")
