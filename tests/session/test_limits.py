"""Input past each stated limit is refused, by a program with little memory and little CPU time."""

import contextlib
import http.server
import json
import os
import resource
import struct
import threading
from pathlib import Path

import pytest

from harness import delta

MIB = 1 << 20

# A sanitizer's shadow memory does not fit under the cap.
pytestmark = pytest.mark.unsanitized


def capped(megabytes=600, cpu_seconds=20):
    def apply():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MIB, megabytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    return {"preexec_fn": apply}


def nested_struct(depth):
    return "STRUCT<a: " * depth + "INT" + ">" * depth


def columns(count):
    return ", ".join(f"c{i} INT" for i in range(count))


STATEMENTS = {
    "brackets": (lambda: "SELECT " + "(" * 500_000 + "1" + ")" * 500_000, "1000"),
    "subqueries": (lambda: "FROM (" * 100_000 + "SELECT 1" + ")" * 100_000, "1000"),
    "operators": (lambda: "SELECT 1" + " + 1" * 100_000, "1000"),
    "type": (lambda: f"CREATE TABLE t (s {nested_struct(50_000)})", "100"),
    "columns": (lambda: f"CREATE TABLE t ({columns(100_001)})", "100000"),
    "check": (lambda: f"CREATE TABLE t (b BOOLEAN, CHECK ({'NOT ' * 200_000} b))", "limit of 200"),
    "explain": (lambda: "EXPLAIN " * 200_000 + "SELECT 1", "EXPLAIN"),
    "reports": (
        lambda: "FROM " + "delta_list_files((FROM " * 450 + "t" + "))" * 450,
        "inside each other",
    ),
    # Each of these is small, and would grow to gigabytes.
    "quoted queries": (
        lambda: (
            "".join(f"FROM query($q{i}$" for i in range(20_000))
            + "".join(f"$q{i}$)" for i in reversed(range(20_000)))
        ),
        "inside each other",
    ),
    "doubling check": (
        lambda: (
            "CREATE TABLE t (s TEXT, n INT"
            + f", CHECK ({'left(' * 18}s{', n)' * 18} > '')" * 100
            + ")"
        ),
        "too complex",
    ),
    "repeated name": (
        lambda: f"CREATE TABLE t ({'s' * 200_000} STRUCT({columns(8000)}))",
        "full names",
    ),
    "repeated default": (
        lambda: (
            f"CREATE TABLE u (s VARCHAR DEFAULT '{'x' * 200_000}'); INSERT INTO u VALUES "
            + ", ".join(["(DEFAULT)"] * 20_000)
        ),
        "with its defaults",
    ),
    "pattern": (
        lambda: (
            "CREATE TABLE u (i INT); COPY INTO u FROM '.' FILEFORMAT = CSV "
            + f"PATTERN = '{'{' * 30_000}a{'}' * 30_000}'"
        ),
        "braces",
    ),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_past_a_limit_is_refused(cli, warehouse, name):
    make, expected = STATEMENTS[name]
    assert expected in cli.fails(make(), **capped())
    assert delta.versions(warehouse / "main/t") == []


def test_an_endless_statement_is_refused(cli):
    with open("script.sql", "wb") as script:
        script.write(b"SELECT '")
        for _ in range(257):
            script.write(b"x" * MIB)
    assert "limit" in cli(cli.warehouse, "-f", "script.sql", status=1, **capped(1200)).stderr
    os.remove("script.sql")


def test_a_table_just_inside_the_limits_works(cli):
    script = f"""CREATE TABLE t ({columns(2000)}, s {nested_struct(30)});
                 INSERT INTO t (c1999) VALUES (7);
                 SELECT {"(" * 200}c1999{")" * 200} FROM t WHERE c0 IS NULL"""
    assert cli.rows(script, **capped(2000)) == [("7",)]


def test_a_wide_struct_is_not_copied_for_each_mention(cli):
    mentions = ", ".join(["[s]"] * 3000)
    cli.sql(
        f"CREATE TABLE t (s STRUCT({columns(20_000)}), CHECK (size([{mentions}]) > 0))", **capped()
    )


@pytest.fixture
def table(cli, warehouse):
    cli.sql("""CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')
               AS FROM range(9); DELETE FROM t WHERE range = 1""")
    return warehouse / "main/t"


def test_a_deeply_nested_log_line_is_refused(cli, table):
    delta.commit_path(table, 2).write_text('{"add":' + "[" * 10**6 + "]" * 10**6 + "}\n")
    assert "1000 levels" in cli.fails("FROM t", **capped())


def test_a_line_of_unknown_actions_takes_little_memory(cli, table):
    delta.commit_path(table, 2).write_text("{" + '"":0,' * 3_000_000 + '"":0}\n')
    assert cli.rows("SELECT count(*) FROM table_changes('t', 1)", **capped()) == [("1",)]


def test_a_deeply_nested_schema_is_refused(cli, table):
    [metadata] = delta.actions(table, 0, "metaData")
    element = '{"type":"array","containsNull":true,"elementType":' * 300 + '"long"' + "}" * 300
    field = f'{{"name":"range","nullable":true,"metadata":{{}},"type":{element}}}'
    metadata["schemaString"] = f'{{"type":"struct","fields":[{field}]}}'
    delta.write_commit(table, 2, [{"metaData": metadata}])
    assert "100" in cli.fails("FROM t", **capped())


def test_a_huge_log_file_is_refused_unread(cli, table):
    path = delta.commit_path(table, 2)
    path.touch()
    os.truncate(path, 5 << 30)  # sparse
    message = cli.fails("FROM t", **capped())
    assert path.name in message
    assert "5368709120 bytes are too many" in message


@pytest.mark.parametrize("size", [500 * MIB, 2**31 - 1])
def test_a_lying_deletion_vector_size_allocates_nothing(cli, table, size):
    commit = delta.actions(table, 1)
    [vector] = [action["add"]["deletionVector"] for action in commit if "add" in action]
    vector["sizeInBytes"] = size
    delta.write_commit(table, 1, commit)
    [path] = table.rglob("deletion_vector_*.bin")
    stored = path.read_bytes()
    path.write_bytes(stored[:1] + struct.pack(">i", size) + stored[5:])
    message = cli.fails("FROM t", **capped(400))
    assert "deletion vector" in message
    assert "memory" not in message


class EndlessReply(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(1 << 50))
        self.end_headers()
        with contextlib.suppress(OSError):
            while True:
                self.wfile.write(b" " * MIB)

    def log_message(self, *_):
        pass


def test_an_endless_listing_is_refused(cli):
    with http.server.HTTPServer(("127.0.0.1", 0), EndlessReply) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        try:
            done = cli("s3://bucket/lake", "-c", "SHOW TABLES", env=env, status=1, **capped(1000))
        finally:
            server.shutdown()
    assert "is too large" in done.stderr


def usage(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    kilobytes = int(status.split("RssAnon:")[1].split()[0])
    return len(os.listdir(f"/proc/{process.pid}/fd")), kilobytes


ROUND = """
CREATE OR REPLACE TEMP TABLE scratch AS FROM kept WHERE id > {i} % 3;
SELECT count(*) FROM kept VERSION AS OF 0 JOIN scratch USING (id) WHERE id < {i};
ATTACH '{warehouse}/main/kept' AS alias (TYPE delta, VERSION 0);
FROM alias LIMIT 1;
PREPARE p AS FROM kept WHERE id = $1;
EXECUTE p({i});
SET delta_user_metadata = 'round {i}';
CREATE TABLE brief{i} AS SELECT {i} AS id;
BEGIN;
INSERT INTO brief{i} VALUES (1);
ROLLBACK;
INSERT INTO brief{i} VALUES (2), (3);
UPDATE brief{i} SET id = 4 WHERE id = 2;
MERGE INTO brief{i} b USING kept k ON b.id = k.id WHEN MATCHED THEN DELETE;
DESCRIBE HISTORY brief{i};
DESCRIBE DETAIL brief{i};
FROM brief{i};
SHOW TABLES;
DROP TABLE brief{i};
SELECT 'done';
"""


@pytest.mark.parametrize("statements", [800, pytest.param(100_000, marks=pytest.mark.long)])
def test_a_long_session_holds_steady(cli, warehouse, statements):
    cli.sql("CREATE TABLE kept AS FROM range(5) r(id); INSERT INTO kept VALUES (5)")
    rounds = statements // ROUND.count(";")
    with cli.start(warehouse, "-csv", "-noheader") as process:
        samples = []
        for i in range(rounds):
            process.stdin.write(ROUND.format(i=i, warehouse=warehouse))
            process.stdin.flush()
            while (line := process.stdout.readline()) != "done\n":
                assert line, process.stderr.read()
            samples.append(usage(process))
    early, late = samples[rounds // 4], samples[-1]
    print(json.dumps({"descriptors, kB after a quarter": early, "at the end": late}))
    assert late[0] == early[0]
    assert late[1] - early[1] < 16 * 1024


def test_what_a_session_keeps_does_not_grow_with_the_tables_and_views_it_has_seen(db):
    db.run("""CREATE TABLE viewed AS FROM range(3); CREATE VIEW old AS FROM viewed;
              CREATE TABLE called AS FROM range(4); CREATE MACRO calls() AS TABLE FROM called;
              CREATE TABLE parts PARTITIONED BY (a) AS FROM (VALUES (1, 2), (2, 1)) v(a, b);
              CREATE VIEW swapped AS SELECT b AS a, a AS b FROM parts""")
    db.run(f"ATTACH '{db.warehouse}/main/viewed' AS pinned (TYPE delta, VERSION 0); FROM pinned")
    db.run("DROP TABLE called")
    for i in range(140):
        db.run(f"""CREATE TABLE brief{i} (id INT); INSERT INTO brief{i} VALUES (1);
                   FROM brief{i}; DROP TABLE brief{i}""")
    assert db.value("SELECT count(DISTINCT path) FROM duckdb_external_file_cache()") < 50

    # Named in this way, the list of views is not brought up to date first.
    db.run("CREATE MACRO views() AS TABLE FROM json_execute_serialized_sql("
           "json_serialize_sql('FROM duckdb_views() WHERE NOT internal'))")  # fmt: skip
    assert db.value("SELECT count(*) FROM views()") < 50
    db.run("CREATE TABLE called AS FROM range(5)")
    assert [db.value(f"SELECT count(*) FROM {t}") for t in ("old", "calls()", "pinned")] == [
        3,
        5,
        3,
    ]
    assert db.rows("FROM swapped WHERE a = 2") == [(2, 1)]
    assert "kept 1 of 2 files" in db.rows("EXPLAIN FROM parts WHERE a = 2")[-1][1]
