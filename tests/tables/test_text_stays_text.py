"""Awkward characters in names, properties and paths change nothing but the text that they are in."""

import json
from pathlib import Path

import pytest

from harness import delta

AWKWARD = [
    'it\'s "x" `y` \\',
    "a; DROP TABLE canary; -- /* $$ $1 ?",
    "line\nbreak\r\ttab",
    "..%2F%41 %s%n *[a]{b} #=é😀",
]


def name(text):
    return '"' + text.replace('"', '""') + '"'


def string(text):
    return "'" + text.replace("'", "''") + "'"


def ticked(text):
    return "`" + text.replace("`", "``") + "`"


@pytest.fixture(autouse=True)
def canary(db):
    db.run("CREATE TABLE canary AS SELECT 1 AS alive")
    yield
    assert db.rows("FROM canary") == [(1,)]


def use_every_way(db, table):
    """Leaves the rows (2,) and (3,) in a table that has just the column id and the row (1,)."""
    db.run(f"""INSERT INTO {table} SELECT id + 1 FROM {table} VERSION AS OF 0;
               UPDATE {table} SET id = 0 WHERE id = 1;
               MERGE INTO {table} t USING (SELECT 3 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;
               DELETE FROM {table} WHERE id = 0;
               ALTER TABLE {table} ADD CONSTRAINT positive CHECK (id > 0);
               OPTIMIZE {table}; CHECKPOINT {table}; TRUNCATE TABLE {table};
               RESTORE {table} TO VERSION AS OF 5; VACUUM {table}; FSCK REPAIR TABLE {table};
               CREATE TABLE shallow SHALLOW CLONE {table}; CREATE TABLE deep DEEP CLONE {table}""")
    for report in ("DESCRIBE", "DESCRIBE HISTORY", "DESCRIBE DETAIL", "SHOW TBLPROPERTIES"):
        assert db.value(f"SELECT count(*) FROM ({report} {table})") > 0
    for copy in (table, "shallow", "deep"):
        assert db.column(f"FROM {copy} ORDER BY id") == [2, 3]


@pytest.mark.parametrize("text", AWKWARD)
def test_in_the_names_of_schemas_and_tables(db, warehouse, text):
    table = f"{name(text)}.{ticked(text)}"
    db.run(f"CREATE SCHEMA {name(text)}; CREATE TABLE {table} AS SELECT 1 AS id")
    use_every_way(db, table)
    db.run(f"USE {name(text)}; ALTER TABLE {table} RENAME TO {name(text + '2')}")
    assert db.column("SELECT name FROM (SHOW TABLES)") == [text.lower() + "2"]
    db.run(f"USE main; DROP SCHEMA {name(text)} CASCADE")
    assert list(Path.cwd().iterdir()) == [warehouse]


@pytest.mark.parametrize("text", AWKWARD)
def test_in_paths(db, warehouse, text):
    db.run(f"CREATE TABLE named LOCATION {string(text)} AS SELECT 1 AS id")
    use_every_way(db, f"delta.{ticked(text)}")
    db.run(f"ATTACH {string(text)} AS {name(text)} (TYPE delta)")
    for table in ("named", name(text), f"delta_scan({string(text)})"):
        assert db.column(f"FROM {table} ORDER BY id") == [2, 3]
    db.run(f"COPY named TO {string(text + '2')} (FORMAT delta)")
    Path(text + "2", "_delta_log").rename(Path(text + "2", "_was_log"))
    db.run(f"CONVERT TO DELTA parquet.{ticked(text + '2')}")
    assert db.column(f"FROM delta.{ticked(text + '2')} ORDER BY id") == [2, 3]
    folders = {Path(folder).parts[0] for folder in (warehouse.name, text, text + "2")}
    assert {path.name for path in Path.cwd().iterdir()} == folders


@pytest.mark.parametrize("text", AWKWARD)
def test_in_columns_comments_properties_and_expressions(db, text):
    c, s, p, value = name(text), name(text + "s"), name(text + "p"), string(text)
    db.run(f"""CREATE TABLE delta.`t` (
                   {c} INT NOT NULL COMMENT {value}, {s} STRUCT({c} STRING COMMENT {value}),
                   {p} STRING DEFAULT {value}, g STRING GENERATED ALWAYS AS ({s}.{c} || {value}),
                   CONSTRAINT {c} CHECK ({c} > 0 AND {p} = {value}))
               PARTITIONED BY ({p}) COMMENT {value}
               TBLPROPERTIES ({value} = {value}, 'delta.enableChangeDataFeed' = 'true');
               INSERT INTO delta.`t` ({c}, {s}) VALUES (1, {{{c}: 'x'}}), (2, NULL);
               UPDATE delta.`t` SET {s}.{c} = 'y' WHERE {c} = 1;
               MERGE INTO delta.`t` t USING (SELECT 2 AS {c}) u ON t.{c} = u.{c} WHEN MATCHED THEN DELETE;
               OPTIMIZE delta.`t` WHERE {p} = {value} ZORDER BY ({c}); CHECKPOINT delta.`t`""")
    row = {text: 1, text + "s": {text: "y"}, text + "p": text, "g": "y" + text}
    assert db.dicts(f"FROM delta.`t` WHERE {s}.{c} = 'y' AND {p} = {value}") == [row]
    db.fails(f"INSERT INTO delta.`t` ({c}) VALUES (0)", "", "CONSTRAINT")
    assert db.rows(f"SHOW TBLPROPERTIES delta.`t` ({value})") == [(text, text)]

    def definition(table):
        [metadata] = delta.actions(table, 0, "metaData")
        fields = json.loads(metadata["schemaString"])["fields"]
        notes = [{k: v for k, v in f["metadata"].items() if "Mapping" not in k} for f in fields]
        return (
            notes,
            metadata["configuration"],
            metadata["description"],
            metadata["partitionColumns"],
        )

    db.run(db.value("SHOW CREATE TABLE delta.`t`").replace("`t`", "`again`", 1))
    assert definition("again") == definition("t")
    db.run(f"""ALTER TABLE delta.`t` DROP CONSTRAINT {c}; ALTER TABLE delta.`t` RENAME {c} TO id;
               ALTER TABLE delta.`t` ADD {c} INT; ALTER TABLE delta.`t` UNSET TBLPROPERTIES ({value})""")
    assert db.rows(f"SELECT id, {c} FROM delta.`t`") == [(1, None)]
