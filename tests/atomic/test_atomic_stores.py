"""Atomic schemas in object stores."""

import pytest

from fixtures.atomic import SHOP

pytestmark = pytest.mark.stores


def test_the_life_of_a_schema(bucket, lake):
    db = lake(bucket)
    db.run(f"{SHOP}; CREATE PERSISTENT VIEW v AS FROM lines")
    db.run("""BEGIN; ALTER TABLE orders RENAME TO old; ALTER TABLE lines RENAME TO orders;
        DROP TABLE old; CREATE TABLE lines AS SELECT 2 AS id, 20 AS price; COMMIT""")
    # A new session looks in the folder of that name first.
    assert lake(bucket).rows("FROM shop.lines") == [(2, 20)]
    assert lake(bucket).types("FROM shop.orders")[1][0] == "price"
    assert lake(bucket).run("INSERT INTO shop.lines VALUES (3, 30)") == 1
    lake(bucket).fails("FROM shop.old", status="NOT_FOUND")
    db.run(f"ATTACH '{bucket.url}/lake/shop' AS then_ (TYPE delta, VERSION 2)")
    assert db.rows("FROM then_.v") == [(1, 10)]
    db.run("ALTER SCHEMA shop SET (atomic = false)")
    later = lake(bucket)
    assert later.column("SHOW TABLES FROM shop") == ["lines", "orders", "v"]
    assert later.rows("FROM shop.v ORDER BY 1") == [(2, 20), (3, 30)]
    db.run("ALTER SCHEMA shop SET (atomic = true); DROP SCHEMA shop CASCADE")
    assert bucket.files("lake/") == []


def test_a_commit_takes_at_most_half_as_many_round_trips_again(s3, lake):
    db = lake(s3)
    db.run(f"CREATE TABLE main.plain (id INT, total INT); {SHOP}")

    def round_trips(table):
        db.run(f"INSERT INTO {table} VALUES (2, 20)")
        s3.proxy.clear()
        db.run(f"INSERT INTO {table} VALUES (3, 30)")
        return s3.proxy.round_trips

    assert round_trips("shop.orders") <= 1.5 * round_trips("main.plain")
