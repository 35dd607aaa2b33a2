"""An atomic schema's earlier versions, and its log: compacted, cleaned, or damaged."""

import contextlib

import pytest

import silt
from harness import atomic, faults
from harness.delta import deltars_rows
from harness.faults import Fault
from harness.session import Session

BAD_LOAD = """BEGIN; UPDATE orders SET total = 0; ALTER TABLE orders RENAME TO spare;
    ALTER TABLE lines RENAME TO orders; CREATE TABLE lines (other TEXT);
    DROP TABLE kept; CREATE TABLE kept AS SELECT 'impostor' AS who;
    CREATE OR REPLACE PERSISTENT VIEW sums AS SELECT -1; CREATE PERSISTENT VIEW extra AS SELECT 1;
    COMMIT"""
GOOD = [(1, 10, 1, 10, 5, 10)]


@pytest.fixture
def spoiled(shop):
    """Good at version 3, and spoiled at 4."""
    shop.run("CREATE TABLE kept AS SELECT 5 AS n")
    shop.run("CREATE PERSISTENT VIEW sums AS SELECT sum(total) AS total FROM orders")
    shop.run(BAD_LOAD)
    return shop


def as_of(db, kind):
    if kind == "VERSION":
        return 3
    return db.value(
        "SELECT '''' || timestamp || '''' FROM (DESCRIBE HISTORY SCHEMA shop) WHERE version = 3"
    )


@pytest.mark.parametrize("kind", ["VERSION", "TIMESTAMP"])
def test_attach_opens_the_whole_schema_as_it_was(spoiled, connect, warehouse, kind):
    db = connect("another")
    db.run(f"ATTACH '{warehouse}/shop' AS old (TYPE delta, {kind} {as_of(spoiled, kind)})")
    assert db.rows("FROM old.orders, old.lines, old.kept, old.sums") == GOOD
    assert db.column("SHOW TABLES FROM old") == ["kept", "lines", "orders", "sums"]
    assert db.column("SELECT version FROM (DESCRIBE HISTORY SCHEMA old)") == [3, 2, 1, 0]
    db.fails("DELETE FROM old.orders", "read-only", "DENIED")
    db.fails("DROP TABLE old.orders", "read-only", "DENIED")


def test_then_and_now_in_one_statement(shop):
    shop.run("CREATE PERSISTENT VIEW named AS SELECT total FROM shop.orders")
    shop.run(
        "ATTACH 'shop' AS pinned (TYPE delta, PIN_SNAPSHOT); ATTACH 'shop' AS live (TYPE delta)"
    )
    shop.run("UPDATE orders SET total = 11; INSERT INTO orders FROM pinned.orders")
    assert shop.column("SELECT total FROM live.orders ORDER BY 1") == [10, 11]
    assert shop.column("FROM pinned.named") == [10]
    shop.fails("ATTACH 'shop' AS x (TYPE delta, VERSION 9)", "has 0 to 4", "NOT_FOUND")
    shop.fails("ATTACH 'shop' AS x (TYPE delta, TIMESTAMP '2001-01-01')", "before the oldest")
    shop.fails("ATTACH 'shop' AS x (TYPE delta, TIMESTAMP '2999-01-01')", "in the future")
    shop.fails("ATTACH 'nowhere' AS x (TYPE delta)", "no Delta table", "NOT_FOUND")


@pytest.mark.parametrize("kind", ["VERSION", "TIMESTAMP"])
def test_restore_undoes_a_bad_load_in_one_step(spoiled, warehouse, kind):
    spoiled.run(f"RESTORE SCHEMA shop TO {kind} AS OF {as_of(spoiled, kind)}")
    assert spoiled.rows("FROM orders, lines, kept, sums") == GOOD
    assert spoiled.column("SHOW TABLES") == ["kept", "lines", "orders", "sums"]
    last = spoiled.rows("SELECT version, operation FROM (DESCRIBE HISTORY SCHEMA shop LIMIT 1)")
    assert last == [(5, "RESTORE SCHEMA")]
    assert deltars_rows(warehouse / "shop/kept") == [(5,)]
    spoiled.run("INSERT INTO kept VALUES (6); RESTORE SCHEMA shop TO VERSION AS OF 4")
    assert spoiled.rows("FROM kept, sums, spare") == [("impostor", -1, 1, 0)]


def test_a_restore_that_cannot_be_whole_changes_nothing(spoiled):
    spoiled.run("SET delta_retention_check = false; VACUUM spare RETAIN 0 HOURS")
    before = spoiled.rows("DESCRIBE HISTORY SCHEMA shop")
    spoiled.fails("RESTORE SCHEMA shop TO VERSION AS OF 3", 'restore schema "shop".*orders')
    assert spoiled.rows("DESCRIBE HISTORY SCHEMA shop") == before
    assert spoiled.rows("FROM kept") == [("impostor",)]


def test_a_dropped_table_shuts_others_out_until_it_is_deleted(shop, warehouse):
    folder = warehouse / "shop/lines"
    shop.run("CREATE TABLE main.copy SHALLOW CLONE lines; DROP TABLE lines")
    with pytest.raises(Exception, match="siltDroppedTable"):
        deltars_rows(folder)
    shop.fails(f"FROM delta_scan('{folder}')", "was dropped", "NOT_FOUND")
    shop.run("VACUUM SCHEMA shop; ATTACH 'shop' AS old (TYPE delta, VERSION 1)")
    assert shop.rows("FROM old.lines") == [(1, 10)]
    shop.fails("VACUUM SCHEMA shop RETAIN 0 HOURS", "delta_retention_check", "INVALID")
    shop.run("SET delta_retention_check = false")
    assert shop.column("VACUUM SCHEMA shop RETAIN 0 HOURS DRY RUN") == [str(folder)]
    assert folder.exists()
    shop.run("VACUUM SCHEMA shop RETAIN 0 HOURS")
    assert not folder.exists()
    assert shop.rows("FROM main.copy") == [(1, 10)]
    shop.run("CREATE TABLE lines AS SELECT 'again' AS kind")
    assert deltars_rows(folder) == [("again",)]
    shop.fails("FROM old.lines", "VACUUM SCHEMA has deleted")


def redefine(db, times):
    db.run(";".join(f"CREATE OR REPLACE PERSISTENT VIEW v AS SELECT {n}" for n in range(times)))


def test_a_cleaned_log_serves_new_sessions_and_stalled_ones(shop, other, connect, warehouse):
    other.run("BEGIN; INSERT INTO orders VALUES (2, 20)")
    redefine(shop, 60)
    shop.run("SET delta_retention_check = false; VACUUM SCHEMA shop RETAIN 0 HOURS")
    names = sorted(path.name for path in (warehouse / "shop" / atomic.LOG).iterdir())
    assert names == [f"{61:020}.json", f"{61:020}.summary.json", "_last_summary"]
    other.run("COMMIT")
    db = connect()
    assert db.rows("SELECT count(*), (FROM shop.v) FROM shop.orders") == [(2, 59)]
    assert db.column("SELECT version FROM (DESCRIBE HISTORY SCHEMA shop)") == [62, 61]
    db.fails("RESTORE SCHEMA shop TO VERSION AS OF 60", "has 61 to 62", "NOT_FOUND")


def test_expired_entries_go_by_themselves(shop, warehouse):
    schema = warehouse / "shop"
    log = atomic.entries(schema)
    for version in range(2, 999):
        log.append(log[-1] | {"version": version, "id": f"id {version}", "tables": []})
        log[-1]["previousId"] = log[-2]["id"]
    recent = shop.value("SELECT epoch_ms(now())") - 10_000
    for entry in log:
        entry["timestamp"] = entry["version"] + (0 if entry["version"] < 900 else recent)
        atomic.entry_path(schema, entry["version"]).write_bytes(atomic.encode(entry))
    shop.run("INSERT INTO orders VALUES (2, 20); INSERT INTO orders VALUES (3, 30)")
    assert [entry["version"] for entry in atomic.entries(schema)] == list(range(899, 1001))
    assert shop.value("SELECT count(*) FROM orders, lines") == 3


def count_calls(warehouse, call):
    """Runs in a child: how many such calls a first query makes."""
    for nth in range(1, 1000):
        db = Session(warehouse)
        faults.arm(warehouse, Fault.ERROR, nth, call)
        with contextlib.suppress(silt.Error):
            db.run("FROM shop.orders")
        db.close()
        if not faults.disarm():
            print(nth - 1)
            return


def test_opening_reads_no_folder_and_few_entries(shop, warehouse):
    def calls(name):
        return int(faults.start(count_calls, warehouse, name).communicate()[0])

    shop.run("ALTER TABLE orders SET TBLPROPERTIES ('a' = 'b'); CHECKPOINT orders")
    redefine(shop, 49)
    early = calls("open")
    redefine(shop, 200)
    assert (calls("open"), calls("opendir")) == (early, 0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[:60],
        lambda text: text.replace(b'"version":1,"staged', b'"version":0,"staged'),
        lambda text: atomic.encode(atomic.parse(text) | {"previousId": "another"}),
        lambda text: atomic.encode(atomic.parse(text) | {"tables": [{"name": 1}]}),
        lambda text: atomic.encode(atomic.parse(text) | {"version": 7}),
        lambda text: None,
    ],
)
def test_a_damaged_entry_is_named(shop, connect, warehouse, damage):
    shop.run("INSERT INTO orders VALUES (2, 20); INSERT INTO lines VALUES (2, 20)")
    path = atomic.entry_path(warehouse / "shop", 2)
    whole = path.read_bytes()
    path.unlink()
    if (damaged := damage(whole)) is not None:
        path.write_bytes(damaged)
    db = connect()
    db.fails("FROM shop.orders", str(path), "CORRUPT")
    db.fails("INSERT INTO shop.lines VALUES (3, 30)", str(path), "CORRUPT")
    path.write_bytes(whole)
    assert db.value("SELECT count(*) FROM shop.orders") == 2


def test_a_later_format_is_refused(shop, connect, warehouse):
    path = atomic.entry_path(warehouse / "shop", 1)
    path.write_bytes(atomic.encode(atomic.parse(path.read_bytes()) | {"format": 2}))
    connect().fails("FROM shop.orders", f"{path}.*format 2", "UNSUPPORTED")


def test_a_lost_last_entry_does_not_fork_a_table(shop, connect, warehouse):
    shop.run("INSERT INTO orders VALUES (2, 20)")
    atomic.entry_path(warehouse / "shop", 2).unlink()
    connect().fails("INSERT INTO shop.orders VALUES (3, 30)", "does not ratify", "CORRUPT")


def test_the_hint_and_summaries_can_be_lost(shop, connect, warehouse):
    redefine(shop, 50)
    log = warehouse / "shop" / atomic.LOG
    summary = log / f"{50:020}.summary.json"
    (log / "_last_summary").write_text('{"version": 7}')
    assert connect().value("FROM shop.v") == 49
    summary.write_text("{")
    connect().fails("FROM shop.v", f"{summary}.*delete it", "CORRUPT")
    summary.unlink()
    assert connect().value("FROM shop.v") == 49


def test_a_schema_that_cannot_be_mended_can_be_dropped(shop, connect, warehouse):
    atomic.entry_path(warehouse / "shop", 1).write_text("")
    db = connect()
    db.fails("DROP SCHEMA shop", status="CORRUPT")
    db.run("DROP SCHEMA shop CASCADE")
    assert not (warehouse / "shop").exists()
