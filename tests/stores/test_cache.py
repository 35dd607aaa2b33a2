"""The disk cache saves requests, and never changes an answer or who may have it."""

import json
import random
import stat
from pathlib import Path

import pytest

from harness.object_stores import SECRET, in_each_dialect
from harness.proxy import ALWAYS, Proxy, answer

DATA = r"\.parquet"
ROWS = "SELECT range AS id, hash(range, {}) >> 2 AS h FROM range({})"
SUM = "SELECT sum(h) FROM t"
ON = "SET delta_cache_directory = 'cache';"


def with_store(test):
    return pytest.mark.stores(pytest.mark.xdist_group("stores")(test))


def cached(lake, bucket):
    db = lake(bucket)
    db.run(ON)
    bucket.proxy.clear()
    return db


def make_table(db, rows=100_000, salt=0):
    """Gives the right answer to SUM."""
    query = ROWS.format(salt, rows)
    db.run(f"CREATE TABLE t AS SELECT id, h::BIGINT AS h FROM ({query})")
    return db.value(f"SELECT sum(h) FROM ({query})")


def blocks():
    return sorted(file for file in Path("cache").glob("*/*") if file.name != "usage")


def ranges_read(bucket):
    return [r.headers.get("range") for r in bucket.proxy.seen("GET", DATA)]


@with_store
@in_each_dialect
def test_another_process_asks_for_one_byte_of_each_file_and_then_for_none(bucket, lake, cli):
    right = make_table(lake(bucket), 400_000)
    attach = f"ATTACH '{bucket.url}/lake/main/t' AS t (TYPE delta);"
    assert str(right) in str(cli.rows(f"{bucket.secret}{ON}{attach}{SUM}"))
    db = cached(lake, bucket)
    assert db.value(SUM) == right
    assert db.value(SUM) == right
    assert ranges_read(bucket) == ["bytes=0-0"]
    db.run("RESET delta_cache_directory")
    assert db.value(SUM) == right
    assert len(ranges_read(bucket)) > 1


@with_store
def test_it_holds_only_data_and_only_for_its_user(s3, lake):
    db = cached(lake, s3)
    right = make_table(db, 100)
    db.run("CHECKPOINT t")
    assert cached(lake, s3).value(SUM) == right
    [block], [folder] = blocks(), Path("cache").iterdir()
    [data] = (key for key in s3.files() if key.endswith(".parquet") and "_delta_log" not in key)
    assert block.read_bytes()[:-8] == s3.get(data)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for file in folder.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert SECRET.encode() not in file.read_bytes()


@with_store
def test_damage_costs_only_requests(s3, lake):
    db, chance = cached(lake, s3), random.Random(17)
    right = make_table(db)
    assert db.value(SUM) == right

    def flipped(content):
        at = chance.randrange(len(content))
        return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]

    first = blocks()[0].read_bytes()
    for damage in (flipped, lambda c: c[:-1], lambda c: bytes(len(c)), lambda _: first):
        for file in [*chance.sample(blocks()[1:], 2), *Path("cache").glob("*/usage")]:
            file.write_bytes(damage(file.read_bytes()))
        s3.proxy.clear()
        assert db.value(SUM) == right
        assert len(ranges_read(s3)) == 1
        assert db.value(SUM) == right
        assert len(ranges_read(s3)) == 1


@with_store
def test_credentials_that_may_not_read_a_file_get_none_of_it(s3, lake):
    db = cached(lake, s3)
    assert make_table(db) == db.value(SUM)
    statements = [
        {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"},
        {"Effect": "Deny", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::*/*.parquet"},
    ]
    keys = s3.temporary_keys(json.dumps({"Version": "2012-10-17", "Statement": statements}))
    for session in (db, cached(lake, s3)):
        session.run(f"""CREATE OR REPLACE SECRET (TYPE s3, {s3.place},
            KEY_ID '{keys["AccessKeyId"]}', SECRET '{keys["SecretAccessKey"]}',
            SESSION_TOKEN '{keys["SessionToken"]}')""")
        assert session.value("SELECT count(*) FROM t") == 100_000
        session.fails(SUM, status="DENIED")


def put_table(s3, db, table_id, value):
    """One whose file has the same name, size and logged time whatever its value."""
    db.run(f"COPY (SELECT {value}::BIGINT AS h) TO 'one.parquet' (COMPRESSION uncompressed)")
    content = Path("one.parquet").read_bytes()
    field = {"name": "h", "type": "long", "nullable": True, "metadata": {}}
    metadata = {
        "id": table_id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": [field]}),
        "partitionColumns": [],
        "configuration": {},
    }
    add = {"path": "one.parquet", "size": len(content), "modificationTime": 0}
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": metadata},
        {"add": add | {"partitionValues": {}, "dataChange": True}},
    ]
    s3.put("lake/main/t/one.parquet", content)
    s3.put(f"lake/main/t/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)).encode())


@with_store
def test_a_file_of_the_same_name_is_not_mistaken_for_a_cached_one(s3, lake):
    db = cached(lake, s3)
    put_table(s3, db, "first", 1)
    assert db.value(SUM) == 1
    put_table(s3, db, "made again", 2)
    assert db.value(SUM) == 2
    put_table(s3, db, "made again", 3)  # only the store can tell this one apart
    assert cached(lake, s3).value(SUM) == 3


@with_store
def test_another_endpoint_is_asked_for_itself(s3, lake):
    db = cached(lake, s3)
    assert make_table(db, 100) == db.value(SUM)
    with Proxy(s3.port) as other:
        other.on("GET", DATA, answer(404), ALWAYS)
        db.run(s3.secret.replace(s3.proxy.host, other.host))
        db.fails(SUM, DATA)


@with_store
def test_processes_that_share_it_and_are_killed_keep_it_within_its_size(s3, lake, cli):
    right, most = make_table(lake(s3), 400_000), 1_500_000
    script = f"""{s3.secret}{ON} SET delta_cache_size = '1.5MB';
        ATTACH '{s3.url}/lake/main/t' AS t (TYPE delta);"""

    def reader(queries):
        return cli.start("-csv", "-noheader", "-c", script + f"{SUM};" * queries)

    with reader(4) as one, reader(4) as two, reader(1000) as doomed:
        assert doomed.stdout.readline()
        doomed.kill()
        for process in (one, two):
            assert process.stdout.read().split()[-4:] == [str(right)] * 4
    assert most / 2 < sum(block.stat().st_size for block in blocks()) <= most


def test_a_folder_that_others_can_enter_is_refused(db):
    db.run(ON)
    [folder] = Path("cache").iterdir()
    folder.chmod(0o755)
    db.fails(ON, "other users have access", "DENIED")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SET delta_cache_directory = 's3://bucket/cache'", "on the local disk"),
        ("SET delta_cache_size = 'plenty'", "delta_cache_size must be a size"),
        (f"SET enable_external_access = false; {ON}", "disabled by configuration"),
        (f"SET lock_configuration = true; {ON}", "has been locked"),
    ],
)
def test_a_bad_setting_leaves_it_off(db, sql, message):
    db.fails(sql, message)
    assert db.value("SELECT current_setting('delta_cache_directory')") == ""
    assert not Path("cache").exists()
