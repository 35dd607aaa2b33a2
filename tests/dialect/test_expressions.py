"""Expressions in the Spark dialect: what needs no Spark to judge it."""

import datetime
import decimal
import random
import re

import pytest

import silt
from dialect import functions
from dialect.expressions import Generator


@pytest.fixture
def db(connect):
    session = connect()
    session.run("SET TimeZone = 'UTC'; SET dialect = 'spark'")
    return session


def test_the_manual_lists_the_table():
    assert functions.PAGE.read_text() == functions.page_with_list()
    assert len({row.name for row in functions.rows() if row.name.isidentifier()}) > 300


def test_every_row_of_the_table_is_read():
    for family in functions.FAMILIES:
        table = functions.source(family).partition("static const spark_function rows[]")[2]
        assert len(functions.ROW.findall(table)) == table.count("\n    {"), family


def test_what_has_no_row_is_refused_by_name_and_place(db):
    cases = {
        "SELECT 1,\n  list_sum(array(1))": r"function list_sum is not supported.*line 2, column 3",
        "SELECT read_text('x')": "function read_text",
        "SELECT silt_spark_text('user')": "function silt_spark_text",
        "SELECT upper(array(1))": r"upper is not supported with the arguments \(array<int>\)",
        "SELECT 'a' RLIKE '(?<=a)b'": r"\(\?<\" in a regular expression",
        "SELECT split('a', '(?<=a)')": r"\(\?<\" in a regular expression",
        "SELECT date_format(now(), 'YYYY')": "YYYY",
        "SELECT CAST(1 AS HUGEINT)": "type HUGEINT",
        "SELECT TIME '10:00'": "type TIME",
        "SELECT 'a' COLLATE UTF8_LCASE": "COLLATE",
        "SELECT rand(1)": "rand is not supported with",
        "SELECT CAST('today' AS DATE)": "special date",
        "SELECT parse_json('null') IS NULL": "variant",
    }
    for sql, cause in cases.items():
        db.fails(sql, cause, "UNSUPPORTED")


def test_a_value_that_could_differ_fails_its_statement(db):
    cases = {
        r"regexp_replace('a\n', 'a$', '')": "line break",
        r"'é' RLIKE '\\b'": "outside ASCII",
        "TRY_CAST(concat('10:', '00') AS TIMESTAMP)": "no date",
        "try_parse_json('0.12345678901234567890')": "cannot keep the number",
        "(SELECT approx_count_distinct(id) FROM range(1000))": "400 to 2,560",
    }
    for expression, cause in cases.items():
        db.fails(f"SELECT {expression}", cause)


def test_nested_calls_do_not_double_in_size(db):
    """Each of these repeats its argument, so 40 levels would otherwise never end."""
    assert db.value(f"SELECT {'sqrt(' * 40}id{')' * 40} FROM range(1, 2)") == 1
    assert db.value(f"SELECT {'nullif(' * 40}id{', 7)' * 40} FROM range(1, 2)") == 1
    db.fails(f"SELECT {'abs(' * 300}1{')' * 300}", "deeper", "LIMIT")
    db.fails(f"SELECT 1{' + 1' * 300}", "deeper", "LIMIT")
    assert db.value(f"SELECT {' OR '.join(f'id = {n}' for n in range(2000))} FROM range(1)")


def test_a_random_argument_is_worked_out_once(db):
    coin = "if(rand() < 0.5, -1, 4)"
    values = db.column(f"SELECT DISTINCT string(nullif({coin}, 4)) FROM range(500)")
    assert set(values) == {"-1", None}
    assert set(db.column(f"SELECT string(sqrt({coin})) FROM range(500)")) == {"NaN", "2.0"}
    assert set(db.column("SELECT size(array_distinct(array_repeat(rand(), 3))) FROM range(9)")) == {
        1
    }


def test_a_test_guards_the_cast_that_follows_it(db):
    db.run(
        "CREATE TABLE t USING delta AS SELECT if(id % 9 = 0, 'x', string(id % 3)) s FROM range(50000)"
    )
    guarded = "SELECT count(*) FROM t WHERE s RLIKE '^[0-9]+$' AND CAST(s AS INT) = 1"
    assert db.value(guarded) == db.value("SELECT count(*) FROM t WHERE s = '1'") > 0
    assert db.value("SELECT max(CASE WHEN s <> 'x' THEN int(s) END) FROM t") == 2


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 9))]
)
def test_any_arguments_give_a_value_or_an_error_of_our_own(db, seed):
    """DuckDB must never be the one to find that a translation makes no sense."""
    chooser = random.Random(seed)
    generator = Generator(chooser)
    db.run(f"CREATE TABLE edges USING delta AS {generator.table()}")
    odd = ["NULL", "array()", "map()", "x -> x", "(x, y) -> y", "''", "'a'", "parse_json('1')"]
    odd += ["{D}", "{Y}", "{K}", "array(NULL)", "struct(NULL)", "{ints}", "{s}", "{m}", "{time}"]
    faults = []
    for row in generator.rows:
        count = len(row.arguments.replace("|", "").replace("+", "")) - chooser.choice([0, 0, 0, 1])
        arguments = ", ".join(chooser.choice(odd) for _ in range(count))
        over = "OVER (ORDER BY k)" if row.family == "windows" else ""
        call = generator.fill(f"`{row.name}`({arguments}) {over}", 0)
        try:
            db.run(f"SELECT string(array({call})) FROM edges")
        except silt.Error as error:
            if re.search(
                "(Binder|Parser|Catalog|INTERNAL|Not implemented) Error|take these", str(error)
            ):
                faults.append(f"{call}: {str(error)[:150]}")
    assert not faults, "\n".join(faults)


def test_macros_do_not_reach_into_a_translation(db):
    db.run("SET dialect = 'duckdb'")
    for macro in ("upper(a)", "trunc(a)", "list_transform(a, b)", '"+"(a, b)', "nullif(a, b)"):
        db.run(f"CREATE TEMP MACRO {macro} AS 99")
    db.run("SET dialect = 'spark'")
    assert db.rows("SELECT upper('a'), int(2.7), transform(array(1), x -> x + 1), 4 / 2") == [
        ("A", 2, [2], 2.0)
    ]


def test_parameters_are_values_of_their_own_types(db):
    day, amount = datetime.date(2024, 2, 29), decimal.Decimal("1.50")
    sql = "SELECT ? + 1, ? * 2, upper(?), typeof(?), ?"
    assert db.rows(sql, [day, amount, "it's \\", 5, None]) == [
        (datetime.date(2024, 3, 1), 3, "IT'S \\", "int", None)
    ]
    named = "SELECT IDENTIFIER(:name) + :n FROM VALUES (2) AS t(a)"
    assert db.value(named, {"name": "t.a", "n": 1}) == 3
    db.fails("SELECT :missing", "no value was given", parameters={"other": 1})


def test_a_path_reads_json_text_as_in_databricks(db):
    """Spark 4.1 has it only for variants."""
    rows = """VALUES ('{"A": {"b c": [1, "x", null]}}') AS t(body)"""
    paths = "body:a.`b c`[1], body:a['b c'][0]::INT, body:a['b c'][2], body:['a'], body:A"
    assert db.rows(f"SELECT {paths} FROM {rows}") == [("x", 1, None, None, '{"b c":[1,"x",null]}')]


def test_the_kernels_check_what_they_are_given(db):
    db.run("SET dialect = 'duckdb'")
    for call in (
        "text('none')",
        "long('show', 1)",
        "text('pad', 1)",
        "text('show', [1])",
        "wide()",
    ):
        db.fails(f"SELECT silt_spark_{call}", "own use|these arguments|No function")
    db.fails("SELECT silt_spark_wide('decimal_add', 1.5, 1.5, 99, 99)", "takes decimals")


@pytest.mark.parametrize(
    "condition",
    [
        "i = 2",
        "i = '2'",
        "small IN (2, 70000)",
        "big BETWEEN 2 AND 2",
        "amount = 2",
        "amount > 1.999 AND amount < 2.001",
        "real = 2",
        'name = "n2"',
        "name LIKE 'n2%'",
        "day = '2024-01-02'",
        "day = date_sub(DATE '2024-01-03', 1)",
        "at = '2024-01-02 00:00:00'",
        "at = to_timestamp('02.01.2024', 'dd.MM.yyyy')",
        "at > TIMESTAMP '2024-01-02' - INTERVAL 1 HOUR AND at < DATE '2024-01-03'",
        "day > TIMESTAMP '2024-01-01 12:00' AND day <= TIMESTAMP '2024-01-02 12:00'",
        "wall = TIMESTAMP '2024-01-02'",
        "point.x <=> 2",
        "NOT (i <> 2)",
    ],
)
def test_comparisons_with_constants_skip_files(db, tmp_path, condition):
    row = (
        "SELECT {0} i, {0}S small, {0}L big, {0}.00 amount, {0}D real, 'n{0}' name, "
        "DATE '2024-01-0{0}' day, TIMESTAMP '2024-01-0{0}' at, named_struct('x', {0}) point, "
        "TIMESTAMP_NTZ '2024-01-0{0}' wall"
    )
    db.run(f"CREATE TABLE t USING delta LOCATION '{tmp_path}/t' AS {row.format(1)}")
    db.run(f"INSERT INTO t {row.format(3)}")
    for other in (tmp_path / "t").glob("*.parquet"):
        other.unlink()
    db.run(f"INSERT INTO t {row.format(2)}")

    assert db.column(f"SELECT name FROM t WHERE {condition}") == ["n2"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sum(int(s)) FILTER (WHERE s <> 'x')", 7),
        ("first(int(s), true) FILTER (WHERE s <> 'x')", 7),
        ("max(pmod(-7, -2147483648))", 2147483641),
        ("max(next_day(CAST(NULL AS DATE), s))", None),
        ("try_sum(9223372036854775807)", None),
        ("max(size(array_intersect(array(length(s)), NULL)))", None),
        ("max(typeof(NULL / 1.5))", "double"),
    ],
)
def test_what_other_seeds_found_on_spark(db, expression, expected):
    assert db.value(f"SELECT {expression} FROM VALUES ('x'), ('7') t(s)") == expected
