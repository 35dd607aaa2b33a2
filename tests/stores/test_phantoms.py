"""MinIO takes a write back if its client dies before the answer. A listing can catch the file in
between, and a read of it then finds nothing."""

import itertools

import pytest

pytestmark = pytest.mark.stores

STATEMENTS = [
    "FROM s.t",
    "INSERT INTO s.t VALUES (7)",
    "UPDATE s.t SET id = id + 1",
    "SELECT version FROM (DESCRIBE HISTORY s.t)",
    "SELECT id FROM table_changes('s.t', 0)",
    "FROM s.t TIMESTAMP AS OF now()",
    "CHECKPOINT s.t",
    "SELECT count(*) FROM (DESCRIBE VERSIONS s.t)",
    "SELECT count(*) FROM (EXPLAIN RETENTION s.t)",
    "SELECT id FROM new_changes('s.t', 'reader')",
    "BEGIN; DELETE FROM s.t WHERE id = 2; INSERT INTO s.t VALUES (9); COMMIT; FROM s.t",
    "VACUUM s.t; VACUUM s.t LOG; OPTIMIZE s.t; FROM s.t",
    "RESTORE s.t TO VERSION AS OF 1; FROM s.t",
]


def result(db, sql):
    cursor = db.execute(sql)
    return sorted(cursor.fetchall()) if cursor.description else cursor.rowcount


def haunt(s3, folder, listing):
    """The folder's next commit is there during just one of its listings. Gives a list that then
    has that commit's name."""
    shown = []

    def fault(request, forward):
        commits = [key for key in s3.files(f"{folder}/") if key[len(folder) + 1 : -5].isdigit()]
        shown.append(f"{folder}/{len(commits):020}.json")
        s3.put(shown[0], s3.get(commits[-1]))
        reply = forward(request)
        s3.client.delete_object(Bucket=s3.name, Key=shown[0])
        return reply

    s3.proxy.clear()
    s3.proxy.on("GET", f"prefix=[^&]*{folder.rpartition('/')[2]}", fault, skip=listing)
    return shown


@pytest.mark.parametrize("is_new", [True, False], ids=["new session", "old session"])
@pytest.mark.parametrize(
    ("atomic", "folder"),
    [("false", "t/_delta_log"), ("true", "t/_delta_log"), ("true", "_schema.log")],
)
def test_a_commit_that_is_listed_and_taken_back_changes_nothing(s3, lake, atomic, folder, is_new):
    db, twin = lake(s3), lake(s3)
    for name in ("s", "twin"):
        db.run(f"""CREATE SCHEMA {name} WITH (atomic = {atomic});
            CREATE TABLE {name}.t TBLPROPERTIES ('delta.enableChangeDataFeed' = true)
            AS SELECT 1 AS id""")
    haunted = 0
    for sql in STATEMENTS:
        for listing in itertools.count():
            session = lake(s3) if is_new else db
            shown = haunt(s3, f"lake/s/{folder}", listing)
            given = result(session, sql)
            s3.proxy.clear()
            expected = result(twin, sql.replace("s.t", "twin.t"))
            assert given == expected, (sql, listing)
            if not shown:
                break
            haunted += 1
    assert haunted
    assert result(lake(s3), "FROM s.t") == result(twin, "FROM twin.t")
