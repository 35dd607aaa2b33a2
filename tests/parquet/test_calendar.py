"""Dates and timestamps on Spark's hybrid calendar, which is Julian before October 1582."""

import datetime as dt
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import ROOT, delta

T = "delta.`t`"
CONVERT = "CONVERT TO DELTA parquet.`t`"
DAY = 86_400_000_000
JULIAN_YEAR_1, GREGORIAN_YEAR_1 = -719164, -719162
MODERN = 18262


def write(path, days, micros, *, int96=False, **marks):
    rows = pa.table(
        {
            "id": range(len(days)),
            "d": pa.array(days, pa.int32()).cast(pa.date32()),
            "ts": pa.array(micros, pa.timestamp("us", "UTC")),
        }
    )
    Path(path).parent.mkdir(exist_ok=True)
    marked = rows.replace_schema_metadata({f"org.apache.spark.{k}": v for k, v in marks.items()})
    pq.write_table(marked, path, use_deprecated_int96_timestamps=int96)


def numbers(db):
    return db.rows(f"SELECT d - DATE '1970-01-01', epoch_us(ts) FROM {T} ORDER BY id")


@pytest.mark.parametrize(
    ("marks", "int96", "date_moves", "timestamp_moves"),
    [
        ({"version": "4.1.1"}, False, False, False),
        ({"version": "4.1.1", "legacyDateTime": ""}, False, True, True),
        ({"version": "4.1.1", "legacyDateTime": ""}, True, True, False),
        ({"version": "4.1.1", "legacyINT96": ""}, True, False, True),
        ({"version": "3.0.3"}, False, False, False),
        ({"version": "3.0.3"}, True, False, True),
        ({"version": "2.4.8"}, False, True, True),
    ],
)
def test_the_footer_says_which_calendar(db, marks, int96, date_moves, timestamp_moves):
    days = [JULIAN_YEAR_1, None, MODERN]
    micros = [JULIAN_YEAR_1 * DAY, None, MODERN * DAY]
    write("t/a.parquet", days, micros, int96=int96, timeZone="UTC", **marks)
    db.run(CONVERT)

    first = (JULIAN_YEAR_1 + 2 * date_moves, (JULIAN_YEAR_1 + 2 * timestamp_moves) * DAY)
    assert numbers(db) == [first, (None, None), (MODERN, MODERN * DAY)]


def test_filters_find_old_dates_and_a_rewrite_keeps_them(db):
    days = [JULIAN_YEAR_1, MODERN]
    marks = {"version": "4.1.1", "legacyDateTime": "", "timeZone": "America/Los_Angeles"}
    write("t/a.parquet", days, [day * DAY + 8 * 3600_000_000 for day in days], **marks)
    db.run(f"{CONVERT}; SET TimeZone = 'UTC'")
    old = "d = DATE '0001-01-01' AND ts = TIMESTAMPTZ '0001-01-01 07:52:58Z'"
    assert db.column(f"SELECT id FROM {T} WHERE {old}") == [0]

    db.run(f"DELETE FROM {T} WHERE id = 1")

    assert delta.deltars_rows("t", sql="SELECT d FROM t") == [(dt.date(1, 1, 1),)]
    assert numbers(db) == [(GREGORIAN_YEAR_1, GREGORIAN_YEAR_1 * DAY + 28_378_000_000)]


@pytest.mark.parametrize(
    ("marks", "cause"),
    [({}, "does not name the time zone"), ({"timeZone": "Europe/Oslo"}, "Europe/Oslo")],
)
def test_an_old_timestamp_in_an_unknown_zone_is_an_error(db, marks, cause):
    write("t/a.parquet", [JULIAN_YEAR_1], [MODERN * DAY], version="2.4.8", **marks)
    write("t/b.parquet", [MODERN], [-30_000 * DAY], version="2.4.8", **marks)
    db.run(f"{CONVERT} NO STATISTICS")

    db.fails(f"FROM {T}", rf"b\.parquet.*{cause}", "UNSUPPORTED")
    assert db.value(f"SELECT min(d) FROM {T}") == dt.date(1, 1, 1)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_reads_the_same_values_in_every_zone(db, spark):
    table = (ROOT / "src/parquet/calendar_zones.inc").read_text()
    rng = random.Random(1)
    fixed = ['{"GMT+08:00", 28800}', '{"GMT-03:30", -12600}', '{"+08:00", 0}', '{"UTC-05:00", 0}']
    switches = [JULIAN_YEAR_1, -682945, -354220, -171595, -141427, -25567]
    for number, entry in enumerate(re.split(r"\n(?={)", table)[1:] + fixed):
        zone = rng.choice(" ".join(re.findall(r'"(.*?)"', entry)).split())
        standard, *past = map(int, re.findall(r" {*(-?\d+)", re.sub(r'".*?"', "", entry)))
        edges = [day * 86_400 - standard for day in switches] + past
        micros = [edge * 1_000_000 + step for edge in edges for step in (-1, 0)]
        micros += [rng.randrange(-900_000 * DAY, -20_000 * DAY) for _ in range(20)]
        if past:  # before year 1 Spark asks its JVM for a zone's past, and those differ
            micros = [value for value in micros if value >= edges[0] * 1_000_000]
        marks = {"version": "3.5.0", "legacyDateTime": "", "legacyINT96": "", "timeZone": zone}
        days = [value // DAY for value in micros]
        write(f"t/{number}.parquet", days, micros, int96=number % 2 == 1, **marks)
    query = "SELECT id, {}, {} FROM {} ORDER BY 1, 2, 3"
    plain = f"parquet.`{Path('t').resolve()}`"
    expected = spark.rows(query.format("unix_date(d)", "unix_micros(ts)", plain))

    db.run(CONVERT)

    assert db.rows(query.format("d - DATE '1970-01-01'", "epoch_us(ts)", T)) == expected
