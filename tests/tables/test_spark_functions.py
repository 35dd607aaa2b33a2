"""Stored expressions that hash, match patterns or read JSON give Spark's own values."""

import getpass
import json
import re
import zlib

import pytest

from harness import delta
from harness.foreign import ForeignTable, field

COLUMNS = """k INT, b BOOLEAN, tiny TINYINT, small SMALLINT, i INT, big BIGINT, f FLOAT, d DOUBLE,
    n4 DECIMAL(4, 1), n9 DECIMAL(9, 2), n18 DECIMAL(18, 0), n19 DECIMAL(19, 0), n38 DECIMAL(38, 3),
    s STRING, bytes BLOB, day DATE, wall TIMESTAMP, instant TIMESTAMPTZ, l STRING[],
    r STRUCT(a INT, b DOUBLE[])"""
ROWS = r"""VALUES
    (1, true, 127, 300, 7, 5000000000, 0.1, 2.5, 12.8, 1.28, 999999999999999999, 128, 0,
     'ann.lee@example.org, bob@x', '\x00\xFF\x80'::BLOB, '2031-03-02', '2031-03-31 23:59:58.25',
     '2031-03-09 07:30:00+00', ['a', NULL, ''], {'a': 1, 'b': [1, NULL]}),
    (2, false, -128, -1, -2147483648, -3, '-0.0'::FLOAT, '-0.0'::DOUBLE, -0.1, -9999999.99, -1, -128,
     -99999999999999999999999999999999999.999, ',Élan 😀 007,,$1\ and text of over 32 bytes ',
     ''::BLOB, '1969-12-31', '1969-12-31 00:00:00', '1969-12-31 23:59:58.25+00', [],
     {'a': NULL, 'b': NULL}),
    (3, true, 0, 0, 0, 0, -'NaN'::FLOAT, -'NaN'::DOUBLE, 0, 0, 0, -129, 32.768, '', 'abcde'::BLOB,
     '2024-01-31', '2024-02-29 12:00:00', '2024-11-03 05:30:00+00', ['é'], NULL),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
     NULL, NULL, NULL, NULL)"""
HASHED = [
    "b",
    "tiny",
    "small",
    "i",
    "big",
    "f",
    "d",
    "n4",
    "n9",
    "n18",
    "n19",
    "n38",
    "s",
    "bytes",
    "day",
    "wall",
    "instant",
    "l",
    "r",
]
HASHED += ["i, s, d", "NULL, 1, 'a'", "1.50", "tiny + 1", "n9 * n9", "length(s)", "array(i, big)"]

STORED = [f"{function}({a})" for function in ("hash", "xxhash64") for a in HASHED]
STORED += r"""
pmod(hash(i), 16)
crc32(s)
crc32(bytes)
from_utc_timestamp(instant, 'America/New_York')
from_utc_timestamp(instant, '+05:30')
from_utc_timestamp(instant, 'GMT-8')
from_utc_timestamp(wall, 'Asia/Kolkata')
from_utc_timestamp(day, 'UTC')
regexp_extract(s, '(\\w+)@(\\w+)')
regexp_extract(s, '(\\w+)@(\\w+)', 2)
regexp_extract(s, '\\d+', 0)
regexp_extract(s, '(z)?(.)$', 1)
regexp_extract(s, '([^,]*)$')
regexp_replace(s, '[aeiou]', '*')
regexp_replace(s, '(\\w+)@(\\w+)', '$2 at $1\\$\\\\$0')
regexp_replace(s, '\\s+$', '')
regexp_replace(s, '\\d*', '')
regexp_replace(s, '^,*', '>')
regexp_replace(s, '.', 'x')
split(s, ',')
split(s, '[ ,@]+', -1)
split(s, '(a|n)')
split(s, ',', 2)
from_utc_timestamp(instant, 'IST')
split(s, '\\.')[0]
size(split(s, ' '))
""".strip().splitlines()

# As a user types them, with DuckDB's meaning.
TYPED = r"""
regexp_extract(s, '(\w+)@(\w+)')
regexp_extract(s, '(\w+)@(\w+)', 2)
regexp_replace(s, '[aeiou]', '$')
regexp_replace(s, '(\w+)@(\w+)', '1\21\\')
regexp_replace(s, '^,*', '>')
regexp_replace(s, 'x*', '>')
regexp_replace(s, '(a)(n)', '\2\1\0', 'g')
split(s, '.')
string_split(s, ', ')
string_split_regex(s, '[ ,]')
""".strip().splitlines()

DOCUMENTS = [
    '{"a": {"x": 1.10, "y": [1e2, -0, -0.0, 1e-3, 1.5e-4, 1e7, 12345678.5, 1e400, 1e21, -2e-9]}}',
    '{"a": {"z": "é😀\\u001f/\\"\\n", "w": 12345678901234567890123, "t": true, "n": null}}',
    '{"a": "plain \\u00e9", "b c": [null, {"d": ""}]}',
    '{"a": null, "a": 2} and more',
    "{'a': 'it\\'s \"so\"', 'b c': ['\t']}",
    '[{"a": 1}, 2]',
    *['{"a": 1,', '{"a": NaN}', '{"a": 01}', "null", '"a"', "12 x", "12x", "", " "],
]
PATHS = ["$", "$.a", "$.a.y", "$.a.y[1]", "$['b c'][0]", "$.b c[1].d", "$[0].a", "$.a.n", "$.A"]


def define(table, base, generated=(), constraint=None):
    """A table with the columns of `base`, and expressions that no silt statement checked."""
    [protocol], [metadata] = (delta.actions(base, 0, kind) for kind in ("protocol", "metaData"))
    schema = json.loads(metadata["schemaString"])
    for number, (expression, kind) in enumerate(generated):
        column = field(f"g{number}", kind)
        column["metadata"]["delta.generationExpression"] = expression
        schema["fields"].append(column)
    metadata["schemaString"] = json.dumps(schema)
    metadata["configuration"] = {"delta.constraints.c": constraint} if constraint else {}
    if "writerFeatures" in protocol:
        protocol["writerFeatures"] += ["generatedColumns", "checkConstraints"]
    else:
        protocol["minWriterVersion"] = 4
    delta.write_commit(table, 0, [{"protocol": protocol}, {"metaData": metadata}])


def by_expression(expressions, rows):
    return dict(zip(expressions, zip(*rows, strict=True), strict=True))


def generated(db, expressions):
    db.run("INSERT INTO delta.`t` BY NAME FROM delta.`base`")
    return by_expression(
        expressions, db.rows(r"SELECT COLUMNS('^g\d+$') FROM delta.`t` ORDER BY k")
    )


@pytest.fixture
def base(db):
    db.run(f"SET TimeZone = 'UTC'; CREATE TABLE delta.`base` ({COLUMNS})")
    db.run(f"INSERT INTO delta.`base` {ROWS}")


def assert_as_in_spark(db, spark, expressions):
    query = f"SELECT {', '.join(expressions)} FROM {spark.table('base')} ORDER BY k"
    strings = {"type": "array", "elementType": "string", "containsNull": True}
    names = {"int": "integer", "bigint": "long", "array<string>": strings}
    kinds = [names.get(kind, kind) for _, kind in spark.types(query)]
    define("t", "base", zip(expressions, kinds, strict=True))
    ours, theirs = generated(db, expressions), by_expression(expressions, spark.rows(query))
    assert {e: (ours[e], theirs[e]) for e in expressions if ours[e] != theirs[e]} == {}


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.usefixtures("base")
def test_sparks_functions_give_sparks_values(db, spark):
    assert_as_in_spark(db, spark, [*STORED, "current_user()"])


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_get_json_object_gives_sparks_text(db, spark):
    db.run(
        "CREATE TABLE delta.`base` AS SELECT generate_subscripts($1, 1) AS k, unnest($1) AS s",
        [[*DOCUMENTS, None]],
    )
    assert_as_in_spark(db, spark, [f'get_json_object(s, "{path}")' for path in PATHS])


def create_typed(db):
    columns = ", ".join(f"g{n} AS ({expression})" for n, expression in enumerate(TYPED))
    db.run(f"CREATE TABLE delta.`t` ({COLUMNS}, {columns})")
    return generated(db, TYPED)


@pytest.mark.usefixtures("base")
def test_typed_patterns_keep_duckdbs_meaning(db):
    expected = db.rows(f"SELECT {', '.join(TYPED)} FROM delta.`base` ORDER BY k")
    assert create_typed(db) == by_expression(TYPED, expected)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.usefixtures("base")
def test_spark_agrees_with_what_was_typed(db, spark):
    ours = create_typed(db)
    fields = json.loads(delta.actions("t", 0, "metaData")[0]["schemaString"])["fields"]
    stored = [f["metadata"]["delta.generationExpression"] for f in fields[-len(TYPED) :]]
    theirs = spark.rows(f"SELECT {', '.join(stored)} FROM {spark.table('t')} ORDER BY k")
    assert by_expression(TYPED, theirs) == ours


def test_hashes_can_be_typed(db):
    columns = "s STRING, h AS (hash(s)), x AS (xxhash64(s)), c AS (crc32(s))"
    db.run(f"CREATE TABLE delta.`t` ({columns}); INSERT INTO delta.`t` (s) VALUES ('Spark')")
    from_spark = 228093765, -4294468057691064905
    assert db.rows("SELECT h, x, c FROM delta.`t`") == [(*from_spark, zlib.crc32(b"Spark"))]


def test_defaults_give_the_user_and_a_new_uuid_for_each_row(db, monkeypatch):
    monkeypatch.delenv("SPARK_USER", raising=False)
    columns = [field("who", "string"), field("id", "string")]
    for column, default in zip(columns, ["current_user", "uuid()"], strict=True):
        column["metadata"]["CURRENT_DEFAULT"] = default
    table = ForeignTable("t", field("k", "long"), *columns)
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7}
    table.commit({"protocol": protocol | {"writerFeatures": ["allowColumnDefaults"]}})
    db.run("INSERT INTO delta.`t` (k) FROM range(3)")
    assert set(db.column("SELECT who FROM delta.`t`")) == {getpass.getuser()}
    ids = set(db.column("SELECT id FROM delta.`t`"))
    assert len(ids) == 3
    assert all(re.fullmatch(r"\w{8}-\w{4}-4\w{3}-\w{4}-\w{12}", text) for text in ids)
    db.fails("CREATE TABLE delta.`u` (id STRING DEFAULT uuid())", "uuid")
    db.fails("CREATE TABLE delta.`u` (k INT, who AS (current_user))", "deterministic")


def test_what_would_differ_from_spark_is_refused_by_name(db):
    db.run("CREATE TABLE delta.`base` (s STRING, t TIMESTAMPTZ, m MAP(INT, INT))")
    cases = {
        "hash(m)": "hash is not supported with",
        "regexp_extract(s, '(?<=a)b', 0)": r"\(\?<",
        r"regexp_extract(s, '(a)\\1')": r"\\1",
        "regexp_extract(s, '(a)', 2)": "group that the pattern lacks",
        "regexp_extract(s, '(a*)+')": "repeated group",
        "regexp_extract(s, s)": "regexp_extract is not supported with",
        "regexp_replace(s, 'a*', '-')": "can match nothing",
        "regexp_replace(s, '^a|b{0,2}', '-')": "can match nothing",
        "regexp_replace(s, 'a', '$1')": "this replacement",
        "regexp_replace(s, 'a$', '-')": "ends in a line break",
        "split(s, '^a')": "anchor",
        "split(s, ',', length(s))": "split is not supported with",
        "get_json_object(s, '$.a[*][*]')": "get_json_object with this path",
        "from_utc_timestamp(t, 'BST')": "BST",
    }
    for number, (expression, cause) in enumerate(cases.items()):
        define(f"t{number}", "base", constraint=f"{expression} IS NOT NULL")
        db.fails(f"INSERT INTO delta.`t{number}` (s) VALUES (E'a\\n')", cause)
        assert delta.versions(f"t{number}") == [0]
