"""Strings, names and comments end for silt exactly where they end for DuckDB."""

import random

import duckdb

QUOTES = [("'", "'"), ("E'", "'"), ("$$", "$$"), ("$a$", "$a$"), ('1 AS "', '"')]
QUOTES += [("2 /*", "*/"), ("3 --", "\n"), ("4 --", "\r")]
PIECES = ["'", "''", '"', '""', "\\", "\\'", "$", "$$", "$a$", "/*", "*/", "--", "\n", "'\n'"]
PIECES += [";", "; SELECT ", ",", " ", "a", "`", "?", " FROM t VERSION AS OF 1 "]


def script(rng):
    items = (
        opener + "".join(rng.choices(PIECES, k=rng.randrange(5))) + closer
        for opener, closer in rng.choices(QUOTES, k=rng.randint(1, 3))
    )
    return "SELECT " + rng.choice([", ", "; SELECT "]).join(items)


def test_scripts_that_duckdb_runs_give_the_same_rows(db):
    rng = random.Random(1)
    compared = 0
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as reference:
        for _ in range(600):
            sql = script(rng)
            try:
                expected = reference.execute(sql).fetchall()
            except duckdb.Error:
                continue
            assert db.rows(sql) == expected, sql
            compared += 1
    assert compared > 200
