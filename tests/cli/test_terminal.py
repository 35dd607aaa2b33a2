"""The shell at a terminal, which tmux provides."""

import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import SILT, delta, require
from harness.cli import environment

ENDLESS = "SELECT sum(hash(i))::DOUBLE FROM range(1000000000000) t(i)"


class Terminal:
    """silt in a window of 80 columns, on a tmux server of the test's own."""

    def __init__(self, folder):
        self.env = environment({"HOME": str(folder), "LANG": "C.UTF-8"})
        self.tmux(
            "new-session", "-d", "-x", "80", "-y", "120", shlex.join([str(SILT), "warehouse"])
        )
        self.wait_for(r"silt>$")

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *arguments]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=check
        ).stdout

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 120
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p").rstrip()):
            assert time.monotonic() < deadline, f"{pattern!r} did not appear in:\n{screen}"
            time.sleep(0.02)
        return screen

    def run(self, line):
        """Clears the screen, enters a line, and returns the lines up to the next prompt."""
        self.type("\f")
        self.wait_for(r"\Asilt\*?>$")
        self.type(line + "\r")
        return self.wait_for(r"\nsilt\*?>$").splitlines()[1:-1]


@pytest.fixture
def terminal(tmp_path):
    require(shutil.which("tmux"), "tmux")
    opened = Terminal(tmp_path)
    yield opened
    opened.tmux("kill-server", check=False)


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


def test_tab_completes_keywords_tables_and_commands(terminal):
    terminal.run("CREATE SCHEMA s; CREATE TABLE s.inner_one (i INT);")
    terminal.run("CREATE TABLE readings (i INT); CREATE TABLE reactors (i INT);")
    for typed, shown in [
        ("SELE", "silt> SELECT$"),
        ("describe histo", "silt> describe history$"),
        ("FROM readi", "silt> FROM readings$"),
        ("FROM rea", "reactors  readings\nsilt> FROM rea$"),
        ("FROM s.", r"silt> FROM s\.inner_one$"),
        (".timel", r"silt> \.timeline$"),
    ]:
        terminal.type(typed + "\t")
        terminal.wait_for(shown)
        terminal.type("\x15")
        terminal.wait_for("silt>$")


def test_a_statement_over_several_lines_is_recalled_as_one(terminal):
    terminal.type("SELECT\r")
    terminal.wait_for(r"\.\.\.>$")
    terminal.type("\b41 + 1;\r")
    terminal.wait_for(r"(?s) 42 .*silt>$")
    terminal.tmux("send-keys", "Up")
    terminal.wait_for(r"silt> SELECT 41 \+ 1;$")


def test_secrets_stay_out_of_the_history_file(terminal):
    terminal.run("SELECT 'harmless';")
    terminal.run("CREATE SECRET (TYPE s3, KEY_ID 'k', SECRET 'hunter2');")
    terminal.run("CRATE SECRT (TYPE unity_catalog, TOKEN 'hunter2');")
    terminal.run("SELECT 'https://me:hunter2@localhost/', 1;")
    terminal.run("SELECT 'abfss://c@a/t?sv=1&sig=hunter2';")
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
