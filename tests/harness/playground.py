"""A Unity Catalog to try silt on: `make playground`, and with "race", `make playground-race`."""

import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import unity
from harness.cli import SILT, Cli

WRITERS, AT_ONCE, ROWS_EACH, ROWS_BEFORE = 20, 8, 5, 10
ATTACH = "ATTACH 'unity' AS unity (TYPE unity_catalog, DEFAULT_SCHEMA 'my_schema'); USE unity;"
TABLES = """
CREATE CATALOG unity;
ATTACH 'unity' (TYPE unity_catalog);
CREATE SCHEMA unity.my_schema;
CREATE TABLE unity.my_schema.pets (uuid STRING, name STRING, age INT, adopted BOOLEAN)
    LOCATION '{folder}/pets';
INSERT INTO unity.my_schema.pets VALUES (uuid(), 'Biscuit', 3, true);
CREATE TABLE unity.my_schema.visits (writer INT, n INT)
    TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported');
"""


def race(cli, attach, table, settings=""):
    """Runs the writers on a new table. Returns each one's finished process, and the row count."""
    cli.sql(
        f"{attach} CREATE TABLE {table} AS SELECT 0 AS writer, range AS n FROM range({ROWS_BEFORE})"
    )

    def write(writer):
        insert = f"INSERT INTO {table} SELECT {writer}, range FROM range({ROWS_EACH})"
        return cli(cli.warehouse, stdin=f"{attach} {settings} {insert}", status=None)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes = list(pool.map(write, range(1, WRITERS + 1)))
    [(count,)] = cli.rows(f"{attach} SELECT count(writer) FROM {table}")
    return outcomes, int(count)


def show_races(cli, attach):
    races = {"with_retries": "", "without_retries": "SET delta_commit_retries = 0;"}
    for table, settings in races.items():
        print(f"\n{WRITERS} writers, {AT_ONCE} at a time, {ROWS_EACH} rows each. {settings}")
        outcomes, count = race(cli, attach, table, settings)
        for writer, done in enumerate(outcomes, 1):
            outcome = done.stderr.splitlines()[0] if done.returncode else "committed"
            print(f"  writer {writer:2}: {outcome}")
        winners = sum(done.returncode == 0 for done in outcomes)
        print(f"{count} rows: {ROWS_BEFORE} + {ROWS_EACH} x {winners} winners")
        if count != ROWS_BEFORE + ROWS_EACH * winners:
            sys.exit("The count is wrong.")


def open_shell(cli, attach):
    print("Attached: unity.my_schema.pets (external) and unity.my_schema.visits (catalog-managed).")
    print("Leaving the shell stops the server and deletes both.", flush=True)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the shell's to handle
    return subprocess.run([SILT, cli.warehouse, "-cmd", attach], check=False).returncode


def main(mode="shell"):
    if unity.IS_REAL:
        print("Starting Unity Catalog on loopback.", flush=True)
    else:
        print("The Unity Catalog server could not be fetched, so this is the tests' stand-in.")
    with tempfile.TemporaryDirectory(prefix="silt-playground-") as name:
        folder = Path(name)
        with unity.run_server(folder) as server:
            print(f"It answers at http://127.0.0.1:{server.port}, with authorization off.")
            cli, attach = Cli(folder / "warehouse"), server.secret() + ATTACH
            cli.sql(server.secret() + TABLES.format(folder=folder))
            return show_races(cli, attach) if mode == "race" else open_shell(cli, attach)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
