"""Dot commands and flags that scripts use. What is expected is what DuckDB's shell prints."""

from pathlib import Path

import pytest

from harness import delta

TABLES = """
CREATE TABLE t (a INT NOT NULL, "b c" VARCHAR COMMENT 'it''s') PARTITIONED BY (a);
CREATE SCHEMA s; CREATE TABLE s.u (x STRUCT(y INT)); CREATE TABLE s."order" (i INT);
"""


def test_tables_covers_all_schemas_in_names_that_can_be_typed(cli):
    cli.sql(TABLES)
    others = "ATTACH 'own.db' AS own; CREATE TABLE own.n (i INT); CREATE VIEW s.v AS FROM t;\n"
    names = [name for (name,) in cli.rows(f"{others}.tables")]
    assert sorted(names) == ["own.main.n", 's."order"', "s.u", "s.v", "t"]
    assert cli.rows("USE s;\n.tables") == [('"order"',), ("u",), ("main.t",)]


def test_tables_takes_a_pattern(cli):
    assert cli.rows(".tables") == []
    cli.sql(TABLES)
    assert cli.rows(".tables U%") == cli.rows(".tables s._") == [("s.u",)]
    assert cli.rows(".tables s.o%") == cli.rows('.tables s."order"') == [('s."order"',)]
    assert cli.rows(".tables '['") == []


def test_schema_prints_statements_that_make_the_tables_again(cli):
    cli.sql(TABLES)
    printed = cli.sql("CREATE VIEW v AS SELECT a FROM t;\n.schema")
    assert "PARTITIONED BY" in printed
    described = 'DESCRIBE t; DESCRIBE s.u; DESCRIBE s."order"; DESCRIBE v;'
    again = cli("other", "-csv", stdin=f"CREATE SCHEMA s; {printed} {described}").stdout
    assert again == cli.sql(f"CREATE VIEW v AS SELECT a FROM t; {described}", "-csv")
    assert cli.sql(".schema u").count("CREATE") == 1
    assert cli.sql("CREATE TEMP TABLE z (i INT);\n.schema z") == "CREATE TEMP TABLE z(i INTEGER);\n"


def test_a_damaged_table_does_not_hide_the_others_from_schema(cli, warehouse):
    cli.sql(TABLES)
    next(warehouse.glob("**/t/_delta_log/0*.json")).write_text("{")
    done = cli(warehouse, stdin=".schema")
    assert done.stdout.count("CREATE TABLE") == 2 and "Warning" in done.stderr


def test_line_mode(cli):
    query = "FROM (VALUES (1, NULL), (2, 'x')) v(a, long_name);"
    expected = "        a = 1\nlong_name = NULL\n\n        a = 2\nlong_name = x\n"
    assert cli.sql(f".mode line\n{query}") == cli.sql(query, "-line") == expected
    assert cli.sql("SELECT 1 AS a; SELECT 1 WHERE false;", "-line") == "    a = 1\n"


@pytest.mark.parametrize(
    ("mode", "text", "line"),
    [
        ("csv", "''", ",x"),
        ("csv", "'a,b'", '"a,b",x'),
        ("csv", "'it''s'", '"it\'s",x'),
        ("line", "\\N", "    a = \\N"),
        ("box", "nil", "│ nil │ x │"),
        ("markdown", "|", "| \\| | x |"),
        ("json", "nil", '[{"a":null,"b":"x"}]'),
    ],
)
def test_nullvalue(cli, mode, text, line):
    printed = cli.sql(f".nullvalue {text}\nSELECT NULL::TEXT a, 'x' b;", f"-{mode}")
    assert line in printed.splitlines()


def test_maxrows_shows_both_ends_and_says_what_it_left_out(cli):
    cases = [(3, 5000), (1, 2), (0, 2), (4, 4), (4, 5), (7, 2050), (-1, 50)]
    script = "".join(f".maxrows {most}\nFROM range({total});\n" for most, total in cases)
    for (most, total), box in zip(cases, cli.sql(script).split("┌")[1:], strict=True):
        count = total if most < 0 else most
        shown = [int(word) for word in box.split("└")[0].split() if word.isdigit()]
        assert shown == [*range(count - count // 2), *range(total - count // 2, total)]
        assert (f"{total} rows ({count} shown)" in box) == (count < total)
    assert cli.sql(".maxrows") == "current max rows: 40\n"
    assert len(cli.rows(".maxrows 2\nFROM range(9);")) == 9
    assert "number of rows" in cli.fails(".maxrows many")


def test_output_lasts_and_once_does_not(cli):
    script = """.output all.csv
        SELECT 1; SELECT 2;
        .output
        SELECT 3;
        .once 'one file.json'
        .mode json
        SELECT 4 AS n; SELECT 5 AS n;
        .once ~/names
        .tables
        SELECT 6 AS n;"""
    printed = cli.sql(script, "-csv", "-noheader", env={"HOME": str(Path.cwd())})
    assert printed == '3\n[{"n":5}]\n[{"n":6}]\n'
    assert Path("all.csv").read_text() == "1\n2\n"
    assert Path("one file.json").read_text() == '[{"n":4}]\n'
    assert Path("names").read_text() == "[]\n"


def test_output_that_is_lost_is_an_error(cli):
    assert "No space left" in cli.fails(".output /dev/full\nSELECT 1;")
    assert "no/such" in cli.fails(".once no/such\nSELECT 1;")
    assert "command" in cli.fails(".once |less")
    assert "option" in cli.fails(".once -x")


def test_output_does_not_overwrite_a_table(cli, warehouse):
    cli.sql("CREATE TABLE t AS SELECT 1 AS i")
    [commit], [data] = list(warehouse.rglob("0*.json")), list(warehouse.rglob("*.parquet"))
    Path("link").symlink_to(data)
    for path in (commit, commit.with_name(f"{1:020}.json"), data, "link"):
        assert "inside a Delta table" in cli.fails(f".output {path}")
    assert len(delta.data_files(warehouse)) == 1 and cli.rows("FROM t") == [("1",)]


def test_with_bail_off_a_script_goes_on_and_still_fails(cli, warehouse):
    script = ".bail off\nSELECT nope;\n.nope\nSELECT 1;\n.bail on\nSELECT nope;\nSELECT 2;"
    done = cli(warehouse, "-csv", "-noheader", stdin=script, status=1)
    assert done.stdout == "1\n"
    assert [f"At line {n} " in done.stderr for n in (2, 3, 6)] == [True] * 3
    assert "42" in cli(warehouse, stdin=".bail off\nSELECT nope;\nSELECT 42;", status=1).stdout


def test_init_runs_first_and_flags_override_it(cli, warehouse):
    Path("start.sql").write_text(".mode json\nCREATE TEMP MACRO m() AS getvariable('x');")
    arguments = [warehouse, "-c", "SELECT m() AS m", "-init", "start.sql", "-D", "x=1"]
    assert cli(*arguments).stdout == '[{"m":"1"}]\n'
    assert cli("-csv", *arguments).stdout == "m\n1\n"
    assert cli.sql("SELECT m() AS m", "-init", "start.sql") == '[{"m":null}]\n'
    assert "missing.sql" in cli.fails("SELECT 1", "-init", "missing.sql")


def test_a_variable_is_text_and_never_sql(cli):
    value = "a=b'; DROP TABLE t; --"
    query = """SELECT getvariable('x') x, getvariable('o"dd') y, getvariable('empty') z"""
    printed = cli.sql(query, "-line", "-D", f"x={value}", '-Do"dd=007', "-D", "empty=")
    assert printed == f"    x = {value}\n    y = 007\n    z = \n"
    for wrong in ("x", "=1"):
        assert "NAME=VALUE" in cli.fails("", "-D", wrong)


def test_an_index_on_a_delta_table_says_what_to_write_instead(cli):
    cli.sql("CREATE TABLE t (i INT)")
    assert "OPTIMIZE name ZORDER BY" in cli.fails("CREATE INDEX fast ON t (i)")
    cli.sql("OPTIMIZE t ZORDER BY (i); ALTER TABLE t CLUSTER BY (i); OPTIMIZE t")


def test_the_shell_works_in_sparks_dialect(cli):
    cli.sql(TABLES)
    script = """SELECT "a\\";b", 'it\\'s;';\n.tables s.o%\n.schema s.o%\n.timeline s.`order`"""
    lines = cli.sql(script, "-spark", "-spark", "-csv", "-noheader", "-D", "x=1").splitlines()
    assert lines[:2] == ['"a"";b","it\'s;"', "s.`order`"]
    assert lines[2].startswith("CREATE TABLE s.")
    assert "current" in "".join(lines[3:])
