"""The shell at a terminal, which tmux provides."""

import re
from pathlib import Path

import pytest

from harness import delta
from harness.terminal import Terminal

ENDLESS = "SELECT sum(hash(i))::DOUBLE FROM range(1000000000000) t(i)"


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as opened:
        yield opened


def test_each_commit_gets_a_line_and_an_error_does_not_end_the_shell(terminal):
    terminal.run("CREATE TABLE t (i INT);")
    assert "nope" in "".join(terminal.run("SELECT nope;"))
    [line] = terminal.run("INSERT INTO t FROM range(3);")
    assert "version 1" in line and "3 rows" in line


def test_a_long_result_shows_its_two_ends(terminal):
    for total in (40, 41, 2050, 5000):
        lines = terminal.run(f"FROM range({total});")
        shown = [int(number) for number in re.findall(r"│ +(\d+) │", "\n".join(lines))]
        assert shown == [*range(20), *range(total - 20, total)]
        assert lines[-1].split()[:2] == [str(total), "rows"]


def test_a_wide_result_fits_the_window(terminal):
    terminal.run(
        "CREATE VIEW v AS SELECT i, NULL AS nothing, repeat('漢', 90) a, COLUMNS(*)::TEXT || repeat('x', 50) b, b c, b d FROM range(2) t(i);"
    )
    lines = terminal.run("FROM v;")
    assert {len(line) + line.count("漢") for line in lines[:-1]} <= {78, 79, 80}
    assert "nothing" not in lines[1]
    assert lines[-1] == "  2 rows, 6 columns (4 shown); .mode csv shows all"


def test_one_wide_row_goes_down_the_page_whole(terminal):
    lines = terminal.run("SELECT 1 AS first, repeat('x', 200) AS second;")
    assert lines[1].startswith("│ first  │ 1 ")
    assert "".join(lines).count("x") == 200


def completes(terminal, *cases):
    for typed, shown in cases:
        terminal.type(typed + "\t")
        terminal.wait_for(shown)
        terminal.type("\x15")
        terminal.wait_for(">$")


def test_tab_completes_keywords_tables_and_commands(terminal):
    terminal.run("CREATE SCHEMA s; CREATE TABLE s.inner_one (i INT);")
    terminal.run("CREATE TABLE readings (i INT); CREATE TABLE reactors (i INT);")
    completes(
        terminal,
        ("SELE", "silt> SELECT$"),
        ("describe histo", "silt> describe history$"),
        ("FROM readi", "silt> FROM readings$"),
        ("FROM rea", "reactors  readings\nsilt> FROM rea$"),
        ("FROM s.", r"silt> FROM s\.inner_one$"),
        (".timel", r"silt> \.timeline$"),
        (".mode li", r"silt> \.mode line$"),
        (".schema s.i", r"silt> \.schema s\.inner_one$"),
    )


def test_tab_completes_columns_and_functions(terminal):
    terminal.run('CREATE TABLE a (name TEXT, "order" INT, "two words" INT, value_a INT);')
    terminal.run("CREATE SCHEMA s; CREATE TABLE s.b (value_b INT); CREATE MACRO my_own(x) AS x;")
    Path("rows.csv").write_text("height,width\n1,2\n")
    back = "\x02"  # one character to the left
    completes(
        terminal,
        ("SELECT na", "silt> SELECT name$"),
        ("FROM s.b WHERE va", "WHERE value_b$"),
        ("SELECT va FROM s.b" + back * 9, "SELECT value_b FROM s.b$"),
        ("FROM a, s.b WHERE value_", "value_a  value_b\n"),
        ("FROM a x JOIN s.b AS y ON y.", r"ON y\.value_b$"),
        ("FROM s.b; UPDATE a SET va", "SET value_a$"),
        ("INSERT INTO a (name, ord", '"order"$'),
        ('FROM a ORDER BY "two w', 'BY "two words"$'),
        ("FROM 'rows.csv' SELECT hei", "SELECT height$"),
        ("SELECT regexp_repl", r"regexp_replace\($"),
        ("SELECT my_o", r"my_own\($"),
        ("FROM read_parq", r"read_parquet\($"),
    )
    terminal.run("SET dialect = 'spark';")
    completes(terminal, ("UPDATE `a` SET two", "SET `two words`$"))
    terminal.type("FROM s.b\r")
    terminal.wait_for(r"\.\.\.>$")
    completes(terminal, ("WHERE va", "WHERE value_b$"))


def test_a_tab_that_finds_nothing_leaves_the_transaction_alone(terminal):
    Path("broken.parquet").write_text("not Parquet")
    terminal.run("CREATE TABLE t (i INT); CREATE TEMP TABLE own (i INT);")
    for table in ("t", "own"):
        terminal.run(f"BEGIN; INSERT INTO {table} VALUES (7);")
        completes(terminal, ("FROM nope, 'broken.parquet', a.b.c.d SELECT regexp_repl", r"ace\($"))
        assert "│       7 │" in terminal.run(f"COMMIT; FROM {table};")


def test_tab_completes_paths(terminal):
    Path("data/it's here").mkdir(parents=True)
    Path("data/load.sql").touch()
    Path("data/it's here/rows.csv").touch()
    completes(
        terminal,
        ("FROM 'da", "FROM 'data/$"),
        ("FROM read_csv('./data/i", r"'\./data/it''s here/$"),
        ("FROM 'data/", "it''s here/  load.sql\n"),
        ("FROM 'data/it''s here/r", r"here/rows\.csv$"),
        ("FROM delta.`da", "`data/$"),
        (".read ~/data/l", r"\.read ~/data/load\.sql$"),
    )


def test_history_keeps_the_lines_of_a_statement(tmp_path):
    # The first entry is as earlier releases wrote it.
    Path(".silt_history").write_text("_HiStOrY_V2_\nSELECT\\040'older';\n")
    with Terminal(tmp_path) as first:
        first.type("SELECT 41\r")
        first.wait_for(r"\.\.\.>$")
        first.type("  + 1 AS answer;\r")
        first.wait_for(r"(?s) 42 .*silt>$")
    with Terminal(tmp_path) as second:
        for key, shown in [
            ("Up", r"\nsilt> SELECT 41\n  \+ 1 AS answer;$"),
            ("Up", r"\nsilt> SELECT 'older';$"),
            ("Down", r"\nsilt> SELECT 41\n  \+ 1 AS answer;$"),
        ]:
            second.tmux("send-keys", key)
            second.wait_for(shown)
        second.tmux("send-keys", "Left", "Up", "BSpace", "Enter")
        second.wait_for(r"(?s)SELECT 4\n  \+ 1 AS answer;\n.* 5 .*silt>$")


def test_secrets_stay_out_of_the_history_file(terminal):
    terminal.run("SELECT 'harmless';")
    terminal.run("CREATE SECRET (TYPE s3, KEY_ID 'k', SECRET 'hunter2');")
    terminal.run("CRATE SECRT (TYPE unity_catalog, TOKEN 'hunter2');")
    terminal.run("SELECT 'https://me:hunter2@localhost/', 1;")
    terminal.run("SELECT 'abfss://c@a/t?sv=1&sig=hunter2';")
    terminal.run("ERASE FROM people WHERE name = 'hunter2';")
    saved = Path(".silt_history")
    assert "harmless" in saved.read_text()
    assert "hunter2" not in saved.read_text()
    assert saved.stat().st_mode & 0o077 == 0


def test_ctrl_c_cancels_a_write_that_shows_progress_and_commits_nothing(terminal, warehouse):
    terminal.run("CREATE TABLE t (d DOUBLE);")
    terminal.type(f"INSERT INTO t {ENDLESS};\r")
    terminal.wait_for("▕")
    terminal.type("\x03")
    assert "▕" not in terminal.wait_for(r"(?is)interrupted.*silt>$")
    assert len(terminal.run("DESCRIBE HISTORY t;")) > 0
    assert [path.name for path in warehouse.rglob("0*.json")] == [f"{0:020}.json"]
    assert delta.data_files(warehouse) == []


def test_ctrl_c_at_the_prompt_drops_what_was_typed(terminal):
    terminal.type("SELECT 'unfinished\r")
    terminal.wait_for(r"\.\.\.>$")
    terminal.type("\x03")
    terminal.wait_for(r"\nsilt>$")
    assert "│       7 │" in terminal.run("SELECT 7;")


def test_the_first_view_that_will_not_last_gets_a_hint(terminal, cli):
    for lasting_or_meant in (
        "CREATE TEMP VIEW a AS SELECT 1;",
        "CREATE PERSISTENT VIEW b AS SELECT 1;",
        "SET persistent_views = true; CREATE VIEW c AS SELECT 1; RESET persistent_views;",
    ):
        assert "Hint" not in "".join(terminal.run(lasting_or_meant))
    assert "CREATE PERSISTENT VIEW" in "".join(terminal.run("create or replace view d as from b;"))
    assert terminal.run("CREATE VIEW e AS SELECT 1;") == []
    assert cli("warehouse", "-c", "CREATE VIEW f AS SELECT 1").stderr == ""
