"""Random statements do to Delta tables what they do to DuckDB's own with the optimizer off.

A failure leaves replay.sql, all that silt was given, in the test's folder.
"""

import random
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import silt
from differential.domains import ZONES
from differential.statements import Author
from differential.twins import Twins

STEPS, LOOK_UPS = 40, 3  # look-ups for each step
# DuckDB's optimizer joins two bounds on a struct or list into a BETWEEN that it then refuses.
NESTED_RANGE = "Invalid type for BETWEEN"
QUICK, SLOW, LONG = range(2), range(2, 10), range(10, 400)


def difference(found, expected, among_equals=False):
    """What is wrong with the rows that were found, in any order; None if nothing is."""

    def counted(rows):
        if among_equals:
            rows = (tuple(v and v.lower().replace("-0.0", "0.0") for v in row) for row in rows)
        return Counter(rows)

    missing, extra = counted(expected) - counted(found), counted(found) - counted(expected)
    if not missing and not extra:
        return None
    return f"of {len(expected)}, {missing.total()} are missing, as {[*missing][:2]}, and {extra.total()} extra, as {[*extra][:2]}"


class Trial:
    def __init__(self, db, seed):
        self.rng = random.Random(seed)
        self.twins = Twins(db, self.rng)
        self.db, self.plain = db, self.twins.plain
        self.faults, self.compared = [], 0

    def _fault(self, statement, what):
        settings = self.plain.execute(
            "SELECT current_setting('TimeZone'), current_setting('default_collation')"
        ).fetchone()
        said = [*statement.before, statement.sql, f"with {statement.parameters} {settings}", what]
        self.faults.append("\n    ".join(said))

    def _expected(self, statement):
        """None for a statement that DuckDB refuses, as it does some mixtures of collations."""
        try:
            for definition in statement.before:
                self.twins.both(definition)
            # DuckDB would leave 0.0 where -0.0 is set, unless a list makes it write the row anew.
            sql = statement.sql.replace(" SET ", " SET spare = [], ")
            return self.plain.execute(sql, statement.parameters).fetchall()
        except (duckdb.BinderException, duckdb.ConversionException, duckdb.NotImplementedException):
            return None

    def query(self, statement):
        if (expected := self._expected(statement)) is None:
            return
        self.compared += 1
        try:
            found = self.db.rows(statement.sql, statement.parameters)
            wrong = difference(found, expected, statement.picks_among_equals)
        except silt.Error as error:
            wrong = None if NESTED_RANGE in str(error) else str(error)
        if wrong:
            self._fault(statement, wrong + self._blame(statement, expected))

    def _blame(self, statement, expected):
        self.twins.optimize_plain(True)
        try:
            found = self.plain.execute(statement.sql, statement.parameters).fetchall()
        except duckdb.Error as error:
            return f" (with its optimizer DuckDB fails: {error})"
        finally:
            self.twins.optimize_plain(False)
        differs = difference(found, expected, statement.picks_among_equals)
        return " (DuckDB's optimizer changes its own answer)" if differs else ""

    def _contents_differ(self):
        def cells(rows):
            return [
                (row[0], name, value)
                for row in rows
                for name, value in zip(names, row, strict=True)
            ]

        names = self.twins.names.split(", ")
        sql = f"SELECT COLUMNS(*)::VARCHAR FROM (SELECT {self.twins.names} FROM t)"
        found, expected = self.db.rows(sql), self.plain.execute(sql).fetchall()
        return difference(found, expected) and difference(cells(found), cells(expected))

    def change(self):
        """Returns whether the twins still agree. A change that empties the table is undone."""
        statement, count = Author(self.twins).change(), "SELECT count(*) FROM t"
        [before] = self.plain.execute(count).fetchone()
        self.plain.execute("CREATE OR REPLACE TABLE saved AS FROM t")
        if self._expected(statement) is None:
            return True
        self.compared += 1
        undone = self.plain.execute(count).fetchone()[0] < before * 0.7
        try:
            if undone:
                self.twins.delta("BEGIN")
            self.twins.script.append(f"{statement.sql} /* {statement.parameters} */")
            self.db.run(statement.sql, statement.parameters)
            wrong = self._contents_differ()
        except silt.Error as error:
            if NESTED_RANGE not in str(error):
                self._fault(statement, str(error))
            return False
        if wrong:
            self._fault(statement, wrong)
        elif undone:
            self.twins.delta("ROLLBACK")
            self.plain.execute("CREATE OR REPLACE TABLE t AS FROM saved")
        return not wrong

    def upkeep(self):
        rng, chance = self.rng, self.rng.random()
        if chance < 0.5:
            self.twins.both(f"SET TimeZone = '{rng.choice(ZONES)}'")
        elif chance < 0.7:
            self.twins.both(f"SET default_collation = '{rng.choice(['', 'nocase'])}'")
        elif chance < 0.9:
            self.twins.insert("t", rng.randint(1, 12))
        else:
            self.twins.delta("OPTIMIZE t")

    def run(self):
        assert not self._contents_differ()
        for _ in range(STEPS):
            for _ in range(LOOK_UPS):
                self.query(Author(self.twins).look_up())
            chance = self.rng.random()
            if chance < 0.7:
                self.query(Author(self.twins).query())
            elif chance < 0.8:
                self.upkeep()
            elif not self.change():
                return
            if self.faults:
                return
        assert self.compared > STEPS * (LOOK_UPS + 1) * 0.8


@pytest.mark.parametrize(
    "seed",
    [
        *QUICK,
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW),
        *(pytest.param(seed, marks=pytest.mark.long) for seed in LONG),
    ],
)
def test_delta_tables_answer_as_plain_ones(db, seed):
    trial = Trial(db, seed)
    try:
        trial.run()
    finally:
        Path("replay.sql").write_text("".join(f"{sql};\n" for sql in trial.twins.script))
        trial.plain.close()
    if trial.faults:
        pytest.fail("\n".join(trial.faults), pytrace=False)
