"""MERGE against DuckDB's own: keys of every kind, and many clauses."""

import random

import pytest

from harness.delta import actions, deltars_rows, versions

ENUM = "ENUM('b', 'a', 'C')"
# The target's type and values, the source's values, and the settings to compare them under.
KEYS = [
    ("VARCHAR", ["'a'", "'B'", "'c'", "''"], ["'A' COLLATE nocase", "'b'"], ""),
    ("VARCHAR", ["'a'", "'B'", "'é'"], ["'A'", "'e'"], "SET default_collation = 'nocase.noaccent'"),
    ("VARCHAR", ["'a'", "'A'", "'b'"], ["'a' COLLATE C", "'A'"], "SET default_collation = 'nocase'"),
    ("VARCHAR", ["'a'", "'b'", "'C'", "'d'"], [f"'a'::{ENUM}", f"'C'::{ENUM}"], ""),
    ("VARCHAR", ["'1'", "'01'", "'2'"], ["1"], ""),
    ("VARCHAR", ["''", "'a' || chr(0)", "repeat('z', 99)"], ["''", "'a' || chr(0)", "repeat('z', 99)"], ""),
    ("INT", ["1", "2", "NULL"], ["'01'", "NULL"], ""),
    ("INT", ["1", "2", "3"], ["1.0", "2.5", "99999999999"], ""),
    ("INT", ["0", "1", "2"], ["true"], ""),
    ("BIGINT", ["9007199254740993", "5"], ["9007199254740992::DOUBLE"], ""),
    ("BIGINT", ["-1", "7"], ["7::UHUGEINT"], ""),
    ("DECIMAL(5, 2)", ["1.25", "1.3", "2"], ["1.3::DECIMAL(38, 1)", "2"], ""),
    ("DOUBLE", ["'nan'", "'-0.0'", "1"], ["'nan'::DOUBLE", "0"], ""),
    ("BLOB", [r"'\xFF'", "'a'"], [r"'\xFF'::BLOB"], ""),
    ("DATE", ["'2020-01-01'", "'0001-01-01'"], ["TIMESTAMP '2020-01-01'"], ""),
    ("DATE", ["'2020-01-01'", "'0001-01-01'"], ["DATE '0001-01-01'", "DATE 'infinity'"], ""),
    ("TIMESTAMPTZ", ["'1850-01-01 00:00:00Z'", "'2020-01-01 00:00:00Z'"],
     ["TIMESTAMPTZ '1850-01-01 00:00:00Z'"], "SET TimeZone = 'Europe/Amsterdam'"),
    ("TIMESTAMPTZ", ["'2020-01-01 00:00:00Z'"], ["TIMESTAMPTZ '2020-01-01 00:00:00Z'"], "SET Calendar = 'japanese'"),
    ("TIMESTAMPTZ", ["'2020-01-01 05:00:00Z'"], ["TIMESTAMP '2020-01-01'"], "SET TimeZone = 'America/New_York'"),
    ("TIMESTAMP_NTZ", ["'2021-03-14 02:30:00'", "'2021-03-14 03:30:00'"],
     ["TIMESTAMPTZ '2021-03-14 07:30:00Z'"], "SET TimeZone = 'America/New_York'"),
]  # fmt: skip
CONDITIONS = ["ON t.k = s.k", "USING (k)", "ON s.k IS NOT DISTINCT FROM t.k AND n >= 0"]


def outcome(db, sql):
    try:
        return sorted(db.column(sql))
    except Exception as error:
        return str(error).split(":")[0]


@pytest.mark.parametrize(("kind", "stored", "keys", "settings"), KEYS)
def test_pruning_by_keys_loses_no_match(db, kind, stored, keys, settings):
    db.run(f"CREATE TABLE d (k {kind}, n INT)")
    for n, value in enumerate(stored):
        db.run(f"INSERT INTO d VALUES ({value}, {n})")
    db.run(f"CREATE TEMP TABLE m AS FROM d; {settings}")
    source = f"({' UNION ALL '.join(f'SELECT NULL AS other, {key} AS k' for key in keys)}) s"
    for on in CONDITIONS:
        expected = outcome(db, f"SELECT DISTINCT n FROM m t JOIN {source} {on}")
        assert expected
        db.run("BEGIN")
        merge = f"MERGE INTO d t USING {source} {on} WHEN MATCHED THEN DELETE RETURNING n"
        assert outcome(db, merge) == expected
        db.run("ROLLBACK")


@pytest.mark.parametrize(("on", "matched"), [
    ("t.k::INT = s.k", 2),
    ("TRY_CAST(t.n AS TINYINT) IS NOT DISTINCT FROM s.none", 1),
    ("t.k = s.k OR t.n = 1", 1),
    ("NOT t.k = s.k", 2),
    ("t.n BETWEEN 0 AND t.k = s.k", 0),
])  # fmt: skip
def test_a_condition_that_only_looks_like_a_key_prunes_nothing(db, on, matched):
    db.run("CREATE TABLE t (k DECIMAL(4, 1), n INT)")
    db.run("INSERT INTO t VALUES (1.6, 1); INSERT INTO t VALUES (2.2, 1000)")
    source = "(SELECT 2 AS k, NULL::TINYINT AS none) s"
    assert db.run(f"MERGE INTO t USING {source} ON {on} WHEN MATCHED THEN DELETE") == matched


@pytest.mark.parametrize(
    "on", ["same(t.k, s.k)", "(s.k = t.k AND EXISTS (SELECT 1))", "t.k = s.text::BIGINT"]
)
def test_keys_are_found_however_they_are_spelled(db, tmp_path, on):
    db.run(
        f"CREATE TABLE t (k INT) LOCATION '{tmp_path / 't'}'; CREATE TEMP MACRO same(a, b) AS a = b"
    )
    db.run("INSERT INTO t VALUES (500); INSERT INTO t VALUES (1)")
    (tmp_path / "t" / actions(tmp_path / "t", 1, "add")[0]["path"]).write_bytes(b"not Parquet")
    source = "(SELECT i AS k, i::VARCHAR AS text FROM range(1, 1000, 2) r(i)) s"
    assert db.run(f"MERGE INTO t USING {source} ON {on} WHEN MATCHED THEN DELETE") == 1


VALUES = {
    "a": ["7", "'8'", "2.6", "NULL", "DEFAULT", "(SELECT max(range) FROM range(5))"],
    "b": ["'x'", "1.50", "true", "DATE '2020-01-02'", "DEFAULT"],
    "c": ["0.1", "3", "9007199254740993", "1e-3::FLOAT"],
    "d": ["{x: 1, y: 'p'}", "{y: 2}", "NULL", "(SELECT {x: 5, y: 'q'})"],
}


@pytest.mark.parametrize("seed", range(3))
def test_many_clauses_each_keep_their_own_values(db, tmp_path, seed):
    rng = random.Random(seed)
    columns = "(id INT, a BIGINT DEFAULT 5, b VARCHAR DEFAULT 'none', c DOUBLE, d STRUCT(x INT, y VARCHAR))"
    db.run(
        f"CREATE TABLE delta {columns} LOCATION '{tmp_path / 't'}'; CREATE TEMP TABLE model {columns}"
    )
    clauses = []
    for n in range(12):
        chosen = {c: rng.choice(VALUES[c]) for c in rng.sample(sorted(VALUES), rng.randint(1, 4))}
        settings = ", ".join(f"{column} = {value}" for column, value in chosen.items())
        clauses += [
            f"WHEN MATCHED AND s.id % 13 = {n} THEN UPDATE SET {settings}",
            f"WHEN NOT MATCHED BY SOURCE AND id % 13 = {n} THEN UPDATE SET {settings}",
            f"""WHEN NOT MATCHED AND id % 13 = {n}
                THEN INSERT (id, {", ".join(chosen)}) VALUES (id, {", ".join(chosen.values())})""",
        ]
    for name in ("delta", "model"):
        db.run(f"INSERT INTO {name} SELECT i, i, i, i, {{x: i, y: 'old'}} FROM range(40) r(i)")
        db.run(f"MERGE INTO {name} t USING range(20, 60) s(id) ON t.id = s.id {' '.join(clauses)}")
    assert db.rows("FROM delta ORDER BY id") == db.rows("FROM model ORDER BY id")
    assert len(deltars_rows(tmp_path / "t")) == db.value("SELECT count(*) FROM model")


@pytest.mark.parametrize(("second", "message"), [
    ("INSERT (s) VALUES ({x: 1, extra: 2})", 'no field "extra"'),
    ("INSERT (s) VALUES ((SELECT {x: 1, extra: 2}))", 'no field "extra"'),
    ("INSERT (n) VALUES (300)", 'table .* "300" does not fit column "n"'),
    ("INSERT (k) VALUES (NULL)", "takes no value"),
])  # fmt: skip
def test_clauses_that_share_columns_are_checked_as_one_alone_is(db, tmp_path, second, message):
    db.run(f"""CREATE TABLE t (k BIGINT GENERATED ALWAYS AS IDENTITY, n TINYINT, s STRUCT(x INT))
               LOCATION '{tmp_path / "t"}'""")
    db.fails(f"""MERGE INTO t USING range(2) r(i) ON false WHEN NOT MATCHED AND i = 0
                 THEN INSERT (n) VALUES (1) WHEN NOT MATCHED THEN {second}""", message)  # fmt: skip
    assert versions(tmp_path / "t") == [0]
