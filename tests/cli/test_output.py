"""What the program prints, in each mode."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import require

AWKWARD = r"""
SELECT 1 a, NULL "b c", '' "e,f", 'a b' s, 'a,b' c, 'q"x' q, 'it''s' ap, 'é漢' u, 'NULL' n, 'a|b' p,
    ' x' sp, 1.50 d, 2.5::DOUBLE f, true bo, [1, 2] l, {'a': 'x y', 'b': [true]} st, MAP {'k': 1} m,
    '\xAA'::BLOB bl, DATE '2020-01-01' dt, TIMESTAMP '2020-01-01 10:11:12.5' ts, 'a\b/' bs;
SELECT 1 x WHERE false;
SELECT i, 'abc' || i AS name, NULL::INT n FROM range(9, 11) t(i);
SELECT 1 a, 2 a;
"""
CONTROL = r"SELECT E'l\nm' nl, E'a\tb' t, chr(1) one, E'\r' cr;"


@pytest.mark.slow
@pytest.mark.parametrize("header", [[], ["-noheader"]])
@pytest.mark.parametrize("mode", ["-csv", "-json", "-markdown"])
def test_output_equals_that_of_duckdbs_shell(cli, mode, header):
    found = list(Path(sys.prefix).glob("lib/*/site-packages/duckdb_cli/duckdb"))
    [duckdb] = require(found, "DuckDB's shell, from the duckdb-cli package")
    script = AWKWARD + (CONTROL if mode != "-markdown" else "")
    command = [duckdb, "-no-init", mode, *header]
    expected = subprocess.run(command, input=script.encode(), capture_output=True, check=True)
    assert cli.sql(script, mode, *header) == expected.stdout.decode()


def test_csv_quotes_only_what_needs_it(cli):
    printed = cli.sql("""SELECT NULL "a,b", '' e, 'x y' s, 'q"' q, E'l\\nm' l, 'é' u""", "-csv")
    assert printed == '"a,b",e,s,q,l,u\nNULL,,x y,"q""","l\nm","é"\n'


def test_json_keeps_types_and_escapes_names(cli):
    printed = cli.sql("""SELECT i "a""b", [i] l, NULL n, 'x' s FROM range(2) t(i)""", "-json")
    assert json.loads(printed) == [{'a"b': i, "l": [i], "n": None, "s": "x"} for i in range(2)]
    assert cli.sql("SELECT 1 WHERE false", "-json") == "[]\n"


def test_markdown_keeps_each_row_on_one_line(cli):
    assert cli.sql("SELECT 10 n, E'a|b\\nc' AS text", "-markdown").splitlines() == [
        "| n  |   text    |",
        "|---:|-----------|",
        "| 10 | a\\|b<br>c |",
    ]


def test_markdown_makes_no_tag_or_link_of_a_value(cli):
    printed = cli("-markdown", "-c", r"SELECT '<b> ![a](b) \| [1] (2)' AS v").stdout
    assert printed.splitlines()[2] == r"| \<b> ![a]\(b) \\\| [1] (2) |"


def test_the_default_box_has_types_and_lines_up_wide_characters(cli):
    assert cli.sql("FROM (VALUES (1, '漢字'), (200, NULL)) t(n, s)").splitlines() == [
        "┌─────────┬─────────┐",
        "│    n    │    s    │",
        "│ integer │ varchar │",
        "├─────────┼─────────┤",
        "│       1 │ 漢字    │",
        "│     200 │ NULL    │",
        "└─────────┴─────────┘",
    ]


def test_a_box_spells_out_what_a_terminal_would_obey(cli):
    printed = cli.sql(
        "SELECT chr(27) || '[2J' || chr(155) || chr(8238) || chr(10) s", "-box", "-noheader"
    )
    assert printed.splitlines()[1] == r"│ \x1B[2J\u009B\u202E\n │"


def test_errors_spell_out_control_characters_too(cli):
    assert r"\x1B[2J" in cli.fails("SELECT error(chr(27) || '[2J')")


@pytest.mark.parametrize("mode", ["-box", "-duckbox", "-markdown"])
def test_nothing_is_cut_when_the_output_is_not_a_terminal(cli, mode):
    last = "CASE WHEN i = 19999 THEN 'end' || repeat('!', 600) ELSE repeat('x', 500) END"
    printed = cli.sql(f"SELECT {last} FROM range(20000) t(i)", mode)
    assert printed.count("x" * 500) == 19999
    assert "end" + "!" * 600 in printed


def test_only_queries_and_reports_print(cli):
    done = cli("-csv", stdin="CREATE TABLE t (i INT); INSERT INTO t VALUES (1); SET threads = 1;")
    assert (done.stdout, done.stderr) == ("", "")
    assert cli("-csv", "-c", "FROM t").stdout == "i\n1\n"


def test_a_plan_prints_as_text_in_every_mode(cli):
    assert re.search("│ +(PROJECTION|Projections: 1) +│\n", cli.sql("EXPLAIN SELECT 1", "-csv"))
    assert "\\n" not in cli.sql("EXPLAIN SELECT 1", "-json")


def test_a_result_that_fails_half_way_is_not_closed(cli):
    sql = "SELECT CASE WHEN i < 1000000 THEN i ELSE error('late') END FROM range(1000001) t(i)"
    done = cli("-json", "-c", f"SET threads = 1; {sql}", status=1)
    assert "late" in done.stderr
    assert not done.stdout.endswith("]\n")


@pytest.mark.unsanitized
@pytest.mark.parametrize("mode", ["-csv", "-json", "-box"])
def test_rows_come_before_the_query_ends_and_a_closed_pipe_stops_it(cli, mode):
    with cli.start(mode, "-c", "FROM range(1000000000000000)") as silt:
        assert silt.stdout.readline()
        silt.stdout.close()
        assert (silt.wait(), silt.stderr.read()) == (1, "")


def test_a_full_disk_is_an_error(cli):
    with open("/dev/full", "w") as full, cli.start("-c", "SELECT 1", stdout=full) as silt:
        assert silt.wait() == 1
        assert os.strerror(28) in silt.stderr.read()
