"""What `make playground` and `make playground-race` run."""

import re
import socket
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.unity,
    pytest.mark.xdist_group("unity"),
    pytest.mark.usefixtures("start_unity"),
]


def play(*arguments, typed=""):
    command = [sys.executable, "-m", "harness.playground", *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_shell_opens_on_two_tables_and_leaving_it_stops_the_server():
    printed = play(
        typed=""".mode csv
        SELECT length(uuid), name, age, adopted FROM unity.my_schema.pets;
        INSERT INTO visits VALUES (7, 8); FROM visits; SHOW TBLPROPERTIES visits;"""
    )
    assert {"36,Biscuit,3,true", "7,8"} <= set(printed.splitlines())
    assert "io.unitycatalog.tableId" in printed
    port = int(re.search(r"http://127\.0\.0\.1:(\d+)", printed)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_race_prints_each_writers_outcome():
    printed = play("race")
    outcomes = re.findall(r"writer +\d+: (.*)", printed)
    assert len(outcomes) == 40 and set(outcomes[:20]) == {"committed"}
    winners = outcomes[20:].count("committed")
    assert re.findall(r"(\d+) rows: ", printed) == ["110", str(10 + 5 * winners)]
