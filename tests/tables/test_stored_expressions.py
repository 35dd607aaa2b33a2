"""An expression that a table stores means the same in silt, in DuckDB and in Spark."""

import json
import math

import pytest

from harness import delta

COLUMNS = """k INT, tiny TINYINT, i INT, big BIGINT, f FLOAT, d DOUBLE, n DECIMAL(10, 2),
    s STRING, digits STRING, b BOOLEAN, day DATE, wall TIMESTAMP, instant TIMESTAMPTZ,
    r STRUCT("a.b" INT), l INT[], "select" INT"""
ROWS = r"""VALUES
    (1, 100, 7, 5000000000, 0.1, 2.5, 10.25, 'a_b\c', ' 42', true, '2031-03-02',
     '2031-03-31 23:59:58.25', '2031-03-04 01:00:00+09', {'a.b': 1}, [1, 2], 1),
    (2, -3, -7, -3, -2.75, -3.5, -0.05, E' Élan\'s\n', '-7', false, '1969-12-31',
     '1969-12-31 00:00:00', '1969-12-31 23:59:58.25+00', {'a.b': NULL}, [], 2),
    (3, 1, 2, 2, 1e10, 1.005, 3.00, '', '0', true, '2024-01-31',
     '2024-02-29 12:00:00', '2024-02-29 12:00:00+00', NULL, [NULL], 3),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""

# As a user types them: DuckDB's own answer is the right one.
TYPED = r"""
i * 2 + big % 3 - -i
i - (big - 1)
i / 2
i // 2
n / 4
n * 1.5 + i
f <= 0.1
d::INT
n::INT
i::VARCHAR || '-' || day
concat(s, '-', i)
s LIKE 'a_b\%'
s ILIKE '%LAN%'
s NOT LIKE 'a!_%' ESCAPE '!'
s = E' Élan\'s\n' OR s = '${x}'
regexp_matches(s, 's$')
s SIMILAR TO '[a-c_]+\\.'
i NOT BETWEEN -1 AND 3 AND NOT b
(i > 0) IS NOT TRUE
i IN (2, 7, NULL)
i IS NOT DISTINCT FROM big
CASE WHEN i > 2 THEN 'high' WHEN i > 0 THEN 'low' END
CASE i WHEN 7 THEN 1.5 ELSE 2 END
coalesce(r."a.b", "select", 0)
greatest(i, tiny)
length(s) + len(l)
upper(substring(s, 2, 3))
lpad(digits, 5, '0')
left(s, i - 3) || right(s, tiny)
split_part(s, '_', 2)
starts_with(s, 'a') AND contains(s, '_')
ends_with(s, digits) OR suffix(s, '') AND prefix(s, '')
split_part(s, '_', 3)
round(n, 1)
mod(i, 3) * 2
sha256(s)
to_timestamp(i)
floor(d)
log(abs(big))
dayofweek(day)
isodow(day)
week(day)
extract(month FROM wall)
CAST(instant AS DATE)
day - DATE '2000-01-01'
day + 30
wall + INTERVAL 1 MONTH
day - INTERVAL '2 days'
instant + INTERVAL 90 MINUTES
wall > '2024-02-29 11:00:00'
wall = TIMESTAMP '2024-02-29 12:00:00'
date_trunc('hour', wall)
strftime(wall, '%Y-%m-%dT%H')
""".strip().split("\n")

# As Spark stores them: its answer is the right one.
STORED = r"""
tiny + 100
i / 2
f / 3
i DIV 2
i % 3 + 10L
n / 3
n / (n - 1.1)
7 / n
n * n - 0.5BD
n % 2
f > 0.1
f * 2F + 1D
CAST(d AS INT)
CAST(n AS BIGINT)
CAST(d AS DECIMAL(6, 2))
CAST(digits AS INT)
TRY_CAST(concat(digits, '.5') AS INT)
CAST(n AS STRING)
CAST(wall AS STRING)
CAST(instant AS LONG)
CAST(s AS BINARY)
concat(s, "\t'", '\'\u00e9\101', r'\n')
concat_ws('-', s, digits)
s LIKE 'a\\_b%'
s RLIKE '^\\s.*s$'
i <=> NULL
! b OR isnull(s)
`r` . `a.b` > - 1
nvl(nullif(i, 7), 0)
if(b, i, big)
substring(s, 0, 2)
substr(s, -2)
left(s, 2) || right(s, 1)
rpad(s, 3, 'xy')
right(s, i)
substring_index(s, '_', 1) || substring_index(s, '_', -5)
startswith(s, 'a') AND s ILIKE 'A%' AND i BETWEEN 1 AND 7
timestampadd(MONTH, i, wall)
trim(s)
instr(s, 'b')
octet_length(s)
md5(s)
split_part(s, '_', 3)
replace(s, '', 'x')
X'00ff'
round(d, 2)
round(n)
ceil(n)
ceil(f)
pmod(i, 3)
degrees(i)
sha2(s, 256)
from_unixtime(big)
unix_timestamp(day)
to_timestamp('2031-03-04 01:02:03')
sign(n)
sqrt(d)
ln(i)
isnan(f)
array_size(l)
dayofweek(day)
weekday(day)
weekofyear(day)
second(wall)
hour(instant)
to_date(instant)
date_add(day, i)
add_months(day, 1)
day - INTERVAL '1' MONTH
last_day(wall)
datediff(wall, day)
trunc(day, 'MM')
date_trunc('HOUR', instant)
date_format(instant, 'yyyy-MM-dd-HH')
instant > TIMESTAMP '2024-01-01 00:00:00'
day >= '2024-01-31'
""".strip().split("\n")


@pytest.fixture
def base(db):
    db.run(f"SET TimeZone = 'UTC'; CREATE TABLE delta.`base` ({COLUMNS})")
    db.run(f"INSERT INTO delta.`base` {ROWS}")
    return list(db.dicts("FROM delta.`base`")[0])


def fields(table):
    return json.loads(delta.actions(table, 0, "metaData")[0]["schemaString"])["fields"]


def comparable(value):
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def by_expression(expressions, rows):
    columns = ([comparable(value) for value in column] for column in zip(*rows, strict=True))
    return dict(zip(expressions, columns, strict=True))


def generated(db, table, expressions):
    db.run(f"INSERT INTO delta.`{table}` BY NAME FROM delta.`base`")
    return by_expression(
        expressions, db.rows(f"SELECT COLUMNS('^g\\d+$') FROM delta.`{table}` ORDER BY k")
    )


def create_typed(db):
    columns = ", ".join(f"g{n} AS ({expression})" for n, expression in enumerate(TYPED))
    db.run(f"CREATE TABLE delta.`typed` ({COLUMNS}, {columns})")
    return generated(db, "typed", TYPED)


def with_stored(base_table, table, extra_fields=(), properties=None):
    """A table like `base_table` whose definition holds text that no silt statement checked."""
    [metadata] = delta.actions(base_table, 0, "metaData")
    schema = {"type": "struct", "fields": [*fields(base_table), *extra_fields]}
    metadata |= {"schemaString": json.dumps(schema), "configuration": properties or {}}
    [protocol] = delta.actions(base_table, 0, "protocol")
    protocol["writerFeatures"] += ["generatedColumns", "checkConstraints"]
    delta.write_commit(table, 0, [{"protocol": protocol}, {"metaData": metadata}])


@pytest.mark.usefixtures("base")
def test_a_typed_expression_stores_what_a_query_of_it_gives(db):
    expected = db.rows(f"SELECT {', '.join(TYPED)} FROM delta.`base` ORDER BY k")
    assert create_typed(db) == by_expression(TYPED, expected)


@pytest.mark.usefixtures("base")
def test_show_create_table_gives_expressions_that_mean_the_same(db):
    expected = create_typed(db)
    db.run(db.value("SHOW CREATE TABLE delta.`typed`").replace("`typed`", "`again`", 1))
    assert generated(db, "again", TYPED) == expected


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_gives_our_expressions_the_same_types_and_values(db, base, spark):
    ours = create_typed(db)
    stored = [f["metadata"]["delta.generationExpression"] for f in fields("typed")[len(base) :]]
    table = spark.table("typed")
    query = f"SELECT {', '.join(stored)} FROM {table} ORDER BY k"
    assert by_expression(TYPED, spark.rows(query)) == ours
    declared = spark.types(f"SELECT * FROM {table} LIMIT 0")[len(base) :]
    assert [(e, t) for e, (_, t) in zip(stored, spark.types(query), strict=True)] == [
        (e, t) for e, (_, t) in zip(stored, declared, strict=True)
    ]
    spark.run(f"ALTER TABLE {table} ADD COLUMN more INT")  # Spark checks every expression again


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.usefixtures("base")
def test_sparks_expressions_give_sparks_values(db, spark):
    query = f"SELECT {', '.join(STORED)} FROM {spark.table('base')} ORDER BY k"
    names = {"int": "integer", "bigint": "long"}
    extra = [
        {
            "name": f"g{n}",
            "type": names.get(kind, kind),
            "nullable": True,
            "metadata": {"delta.generationExpression": expression},
        }
        for n, (expression, (_, kind)) in enumerate(zip(STORED, spark.types(query), strict=True))
    ]
    with_stored("base", "theirs", extra)
    assert generated(db, "theirs", STORED) == by_expression(STORED, spark.rows(query))


@pytest.mark.usefixtures("base")
def test_what_could_differ_or_reach_out_stops_writes_by_name_and_not_reads(db, tmp_path):
    cases = {
        "reflect('java.lang.System', 'getenv', s) <> ''": "reflect",
        "CAST(day AS DOUBLE) > 0": "CAST from date to double",
        "s RLIKE '(?=a)'": r"\(\?=",
        "date_format(day, 'YYYY') <> ''": "YYYY",
        "sum(i) > 0": "its own row",
        "s:a = 'b'": "not supported with the arguments",
        "day > i": "date and int",
        "current_setting('home_directory') <> ''": "current_setting",
        "(SELECT count(*) FROM read_text('secret')) > 0": "subquery",
        "i > 0); COPY (SELECT 1) TO 'leak.csv'; SELECT (1": "syntax error",
        "i > 0; COPY (SELECT 1) TO 'leak.csv'": "syntax error",
        "CAST(i AS `INT) FROM read_text('secret') --`) > 0": "no type named",
        "(" * 5000: "deeper",
        "-" + " -" * 5000 + "i > 0": "deeper",
        "sqrt(" * 250 + "d" + ")" * 250 + " > 0": "deeper",
    }
    for n, (expression, cause) in enumerate(cases.items()):
        with_stored("base", f"t{n}", properties={"delta.constraints.c": expression})
        db.fails(f"INSERT INTO delta.`t{n}` FROM delta.`base`", cause)
        assert db.rows(f"FROM delta.`t{n}`") == []
        db.run(f"ALTER TABLE delta.`t{n}` DROP CONSTRAINT c")
    assert not (tmp_path / "leak.csv").exists()


@pytest.mark.usefixtures("base")
def test_names_that_only_other_engines_store_are_known(db):
    """delta-rs stores a constraint in the SQL of DataFusion."""
    holds = "starts_with('ab', 'a') AND ends_with('ab', 'b') AND strpos('ab', 'b') = 2"
    holds += " AND CAST(k AS TEXT) <> '' AND k::INT8 >= 0 AND array_length(array(k)) = 1"
    holds += " AND array_contains([1, 7 // 2], 3) AND TIMESTAMPTZ '2031-03-04' > DATE '2031-01-01'"
    with_stored("base", "holds", properties={"delta.constraints.c": holds})
    with_stored("base", "fails", properties={"delta.constraints.c": f"NOT ({holds})"})
    assert db.run("INSERT INTO delta.`holds` FROM delta.`base`") > 0
    db.fails("INSERT INTO delta.`fails` FROM delta.`base`", "violated")
