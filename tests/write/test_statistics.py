"""Statistics are bounds that any engine may skip files by."""

import json
import random
from decimal import Decimal

from harness import delta, tables


def test_statistics_cover_columns_and_struct_fields(db):
    tables.create(
        db,
        '(n INT, "a.b" STRING, a STRUCT<b: DATE>, small DECIMAL(4, 4), l INT[], p INT) '
        "PARTITIONED BY (p)",
    )
    db.run(
        "INSERT INTO t VALUES (5, 'x', {b: '2031-03-04'}, 0.5, [1], 1), "
        "(-1, '', NULL, -0.5, NULL, 1), (NULL, 'y', {b: NULL}, NULL, [NULL], 1)"
    )

    assert tables.last_stats() == {
        "numRecords": 3,
        "minValues": {"n": -1, "a.b": "", "a": {"b": "2031-03-04"}, "small": -0.5},
        "maxValues": {"n": 5, "a.b": "y", "a": {"b": "2031-03-04"}, "small": 0.5},
        "nullCount": {"n": 1, "a.b": 0, "a": {"b": 2}, "small": 1},
    }


def test_a_nan_in_any_row_group_leaves_no_maximum(db):
    tables.create(
        db,
        "AS SELECT range::DOUBLE AS plain, if(range = 5, 'nan'::DOUBLE, 2) AS x, "
        "{y: x::FLOAT} AS s FROM range(300000)",
    )

    assert tables.last_stats()["maxValues"] == {"plain": 299999}
    assert db.value("SELECT count(*) FROM t WHERE x > 50") == 1


def test_infinities_leave_valid_json(db):
    tables.create(db, "(x DOUBLE, d DATE, ts TIMESTAMPTZ)")
    db.run("INSERT INTO t VALUES ('inf', 'infinity', '-infinity'), (1, '2031-03-04', '2031-03-04')")

    [added] = tables.last("add")
    stats = json.loads(added["stats"], parse_constant=lambda word: 1 / 0)
    assert set(stats["maxValues"]) == {"ts"}
    assert set(stats["minValues"]) == {"x", "d"}
    assert (
        db.value("SELECT count(*) FROM t WHERE x > 2 AND d > '9999-01-01' AND ts < '0001-01-01'")
        == 1
    )


def test_cut_bounds_still_hold(db):
    long = "m" * 32 + "😀z"
    tables.create(db, "(s STRING, wide STRING, ts TIMESTAMPTZ, d DECIMAL(38, 4))")
    db.run("SET TimeZone = 'Asia/Tokyo'")
    db.run(
        "INSERT INTO t VALUES (?, repeat('é', 300), '2031-03-04 08:00:00.2507+00', "
        "12345678901234567890.0001)",
        [long],
    )

    [added] = tables.last("add")
    stats = json.loads(added["stats"], parse_float=Decimal)
    assert stats["minValues"]["s"].encode() <= long.encode() <= stats["maxValues"]["s"].encode()
    assert stats["minValues"]["ts"] == "2031-03-04T08:00:00.250Z"
    assert stats["maxValues"]["d"] == Decimal("12345678901234567890.0001")
    for condition in (f"s = '{long}'", f"wide = '{'é' * 300}'", "ts > '2031-03-04 08:00:00.2505Z'"):
        query = f"SELECT count(*) FROM t WHERE {condition}"
        assert db.rows(query) == delta.deltars_rows("t", sql=query) == [(1,)]


def test_bounds_over_many_row_groups_are_the_true_ones(db):
    """The groups differ in sign and size, which a comparison of their bytes would get wrong."""
    chooser = random.Random(7)
    scales = [chooser.choice([-1, 1]) * 10 ** chooser.randrange(9) for _ in range(4)]
    tables.create(
        db,
        "AS SELECT n AS i, n::DECIMAL(18, 2) AS d18, n::DECIMAL(38, 2) AS d38, n::DOUBLE AS f, "
        "chr(abs(n % 50000)::INT + 1) AS s, DATE '1970-01-01' + (n % 9999)::INT AS day "
        f"FROM (SELECT {scales}[range // 122880 + 1]::BIGINT * (range % 97 + 1) AS n "
        "FROM range(4 * 122880))",
    )

    stats = tables.last_stats()
    for bound in ("min", "max"):
        [true] = db.dicts(f"SELECT {bound}(COLUMNS(*)) FROM '{delta.data_files('t')[0]}'")
        assert stats[f"{bound}Values"] == true | {"day": str(true["day"])}


def test_the_table_chooses_the_columns_and_clustering_adds_its_own(db):
    tables.create(
        db, "(a INT, b INT, c INT) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 1)"
    )
    tables.create(db, "(a INT, b INT, c INT) CLUSTER BY (c)", "k")
    metadata = tables.last("metaData", "k")[0]
    metadata["configuration"]["delta.dataSkippingStatsColumns"] = "b"
    delta.write_commit("k", 1, [{"metaData": metadata}])

    db.run("INSERT INTO t VALUES (1, 2, 3); INSERT INTO k VALUES (1, 2, 3)")

    assert tables.last_stats()["minValues"] == {"a": 1}
    assert tables.last_stats("k")["minValues"] == {"b": 2, "c": 3}
