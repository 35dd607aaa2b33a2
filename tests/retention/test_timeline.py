"""`.timeline`, in the terminal and as a picture."""

import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.delta import commit_path, data_files, write_commit
from harness.log_files import DAY, set_time, start_log

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def table(db, warehouse):
    """Versions 0 to 4, two days apart, the last a day ago; one has lost its file."""
    db.run("""CREATE TABLE "<t&>" (id INT) TBLPROPERTIES ('delta.checkpointInterval' = '3',
        'delta.logRetentionDuration' = '4 days', 'delta.deletedFileRetentionDuration' = '2 days')""")
    db.run('INSERT INTO "<t&>" VALUES (1)')
    [path] = (warehouse / "main").iterdir()
    data_files(path)[0].unlink()
    db.run('TRUNCATE "<t&>"; INSERT INTO "<t&>" VALUES (3); INSERT INTO "<t&>" VALUES (4)')
    for version in range(5):
        set_time(commit_path(path, version), time.time() - (9 - 2 * version) * DAY)
    return '"<t&>"'


def test_the_terminal_shows_statuses_checkpoints_and_edges_in_their_places(cli, table):
    letters, *rows = cli.sql(f".timeline {table}\n").splitlines()[:6]

    statuses = ["at risk", "files missing", "retained", "retained", "current"]
    assert [row[:17].strip().split(maxsplit=1) for row in rows] == [
        [f"v{n}", s] for n, s in enumerate(statuses)
    ]
    assert ["◆" in row for row in rows] == [False, False, False, True, False]
    assert (
        rows[2].index("▓")
        < letters.index("L")
        < rows[3].index("◆")
        < letters.index("F")
        < rows[4].index("█")
    )
    assert max(map(len, rows)) <= 80


def test_the_picture_is_sound_svg(cli, table):
    cli.sql(f".timeline {table} picture.svg\n")

    picture = ElementTree.fromstring(Path("picture.svg").read_text())
    texts = [text.text for text in picture.iter(f"{SVG}text")]
    assert texts[:3] == [f"Versions of {table}", "v0", "at risk"]
    assert sum("retention reaches back to" in text for text in texts) == 2
    bars = [bar for bar in picture.iter(f"{SVG}rect") if bar.get("x")]
    widths = [float(bar.get("width")) for bar in bars]
    assert widths[:4] == pytest.approx([widths[0]] * 4, abs=1)


def test_a_long_history_is_grouped(cli):
    start_log("t")
    for version in range(1, 500):
        write_commit("t", version, [{"commitInfo": {}}])

    lines = cli.sql(".timeline delta.`t`\n").splitlines()

    assert len(lines) < 35
    assert lines[1].split()[:2] == ["v0-20", "retained"]


def test_a_missing_table_is_an_error(cli):
    assert "nowhere" in cli.fails(".timeline nowhere\n")
