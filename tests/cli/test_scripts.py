"""Flags, scripts and dot commands."""

import signal
from pathlib import Path

import pytest

from harness import delta


def test_commands_and_files_run_in_order_whatever_the_place_of_other_flags(cli):
    Path("two.sql").write_text("SELECT 2")
    done = cli(
        "-c", "SELECT 1", "-f", "two.sql", "--csv", "-c", "SELECT 3", "-noheader", stdin="bad"
    )
    assert done.stdout == "1\n2\n3\n"


def test_cmd_comes_before_standard_input(cli):
    assert cli("-csv", "-cmd", "CREATE VIEW v AS SELECT 1 a", stdin="FROM v").stdout == "a\n1\n"
    assert cli("-cmd", "nope", stdin="SELECT 1", status=1).stdout == ""


def test_the_default_warehouse_is_made_only_when_written(cli):
    cli("-c", "SHOW TABLES")
    assert list(Path().iterdir()) == []
    cli("-c", "CREATE TABLE t (i INT)")
    assert Path("silt-warehouse").is_dir()


def test_a_script_stops_at_its_first_error_and_names_the_line(cli):
    Path("s.sql").write_text("SELECT 1;\n-- a comment\n\nSELECT\n nope; SELECT 2;\nSELECT 3;")
    done = cli("-csv", "-noheader", "-f", "s.sql", "-c", "SELECT 4", status=1)
    assert done.stdout == "1\n"
    assert "nope" in done.stderr
    assert done.stderr.endswith("At line 4 of s.sql\n")


def test_readonly_refuses_writes(cli):
    cli.sql("CREATE TABLE t AS SELECT 1 i")
    assert "read-only" in cli.fails("INSERT INTO t VALUES (2)", "-readonly")
    assert cli.sql("FROM t", "-readonly", "-csv") == "i\n1\n"


def test_a_transaction_left_open_is_rolled_back_with_a_warning(cli, warehouse):
    done = cli(warehouse, stdin="CREATE TABLE t (i INT); BEGIN; INSERT INTO t VALUES (1);")
    assert "rolled back" in done.stderr
    assert delta.data_files(warehouse) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-nope"], "no option -nope"),
        (["-c"], "-c needs a value"),
        (["a", "SELECT 1"], "Pass SQL with -c"),
        (["-f", "missing.sql"], "could not read missing.sql"),
        (["-f", "."], "Is a directory"),
        (["-c", ".nope"], "no command .nope"),
        (["-c", ".mode xml"], "The modes are"),
        (["-c", ".timer"], "usage: .timer on|off"),
        (["-c", ".timer maybe"], "expected on or off"),
        (["-c", ".timeline t a b c d"], "usage: .timeline"),
        (["-c", ".timeline t t.png"], "ends in .svg"),
        (["-c", ".timeline lake/t"], "path in quotes"),
    ],
)
def test_misuse_is_explained(cli, arguments, message):
    done = cli(*arguments, status=1)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_script_or_a_table_given_as_the_warehouse_gets_a_warning(cli):
    Path("load.sql").write_text("CREATE TABLE t (i INT)")
    assert "-f FILE" in cli("load.sql").stderr
    assert cli("lake", "-f", "load.sql").stderr == ""
    assert "ATTACH" in cli("lake/main/t").stderr


def test_help_and_version(cli):
    assert cli("-help").stdout.startswith("Usage: silt")
    assert cli("--version").stdout.startswith("silt 0.")
    assert ".timeline" in cli("-c", ".help").stdout


@pytest.mark.parametrize(
    "script",
    [
        b"\xef\xbb\xbf.mode csv\r\n.headers off\r\nSELECT 'a;b';\r\nSELECT 2\r\n",
        b"#!/usr/bin/env silt\n/* x; /* y */ */ -- z;\n  .mode csv;\n.headers off -- none\nSELECT 'a;b';;SELECT 2 -- end",
        b".mode csv\n.headers OFF\nSELECT $$a;b$$; SELECT\n.5 * 4 // 1 = 2 AND true AS x WHERE false; SELECT 2;\n.quit\nbad",
    ],
)
def test_scripts_as_people_save_them(cli, script):
    assert cli(stdin=script).stdout == b"a;b\n2\n"


def test_a_utf16_script_is_refused_by_name(cli):
    assert "UTF-16" in cli(stdin="SELECT 1;".encode("utf-16"), status=1).stderr


def test_a_statement_longer_than_any_buffer(cli):
    assert cli.rows("SELECT length('" + "x;\n" * 1_000_000 + "'); SELECT 2") == [
        ("3000000",),
        ("2",),
    ]


def test_read_runs_a_script_and_refuses_a_loop(cli):
    Path("my script.sql").write_text(".mode csv\nSELECT 1 a")
    assert cli.sql(".read 'my script.sql'\nSELECT 2 b") == "a\n1\nb\n2\n"
    Path("loop.sql").write_text(".read loop.sql")
    assert cli.fails(".read loop.sql").count("nested") == 1


def test_tables_lists_them(cli):
    assert cli.rows("CREATE TABLE b (i INT); CREATE TABLE a (i INT);\n.tables") == [("a",), ("b",)]


def test_the_timer_keeps_out_of_the_results(cli):
    done = cli("-csv", stdin=".timer on\nSELECT 1 a;\n.timer off\nSELECT 2 b;")
    assert done.stdout == "a\n1\nb\n2\n"
    assert done.stderr.count("Run Time (s): real ") == 1


def test_standard_input_can_be_a_source_for_a_command(cli, warehouse):
    cli(warehouse, "-c", "CREATE TABLE t AS FROM read_csv('/dev/stdin')", stdin="a,b\n1,x\n2,y\n")
    assert cli.rows("FROM t") == [("1", "x"), ("2", "y")]


def test_a_piped_statement_is_answered_before_the_next_arrives(cli):
    with cli.start("-csv", "-noheader") as silt:
        for number in range(3):
            silt.stdin.write(f"SELECT {number};\n")
            silt.stdin.flush()
            assert silt.stdout.readline() == f"{number}\n"
        silt.send_signal(signal.SIGINT)
        assert silt.wait() == 130
