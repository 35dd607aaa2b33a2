"""Random statements on a Delta table and on a plain DuckDB table: every version and its change
feed must agree."""

import random
from collections import Counter

import pytest

from harness.delta import deltars_rows

FEATURES = [
    "'delta.enableDeletionVectors' = 'true'",
    "'delta.enableChangeDataFeed' = 'true'",
    "'delta.enableRowTracking' = 'true'",
    "'delta.enableInCommitTimestamps' = 'true'",
    "'delta.columnMapping.mode' = 'name'",
    "'delta.checkpointPolicy' = 'v2'",
    "'delta.checkpoint.writeStatsAsStruct' = 'true'",
]
COLUMNS = "uid INT, k INT, p VARCHAR, stamp INT, s STRUCT(a INT, b VARCHAR)"
ROW = "uid, k, p, stamp, s.a, s.b, s IS NULL"
SOURCE = "u(uid, k, p, stamp, s)"


class Statements:
    """Makes pairs of a statement for Delta and its equal for DuckDB.

    No two rows share a `uid`, and every update sets `stamp`, so the table before and after a
    statement tells exactly which change rows it must give.
    """

    def __init__(self, rng):
        self.rng, self.uid, self.stamp = rng, 0, 0

    def next(self):
        self.stamp += 1
        weights = {
            self.insert: 6, self.update: 4, self.update_from: 1, self.delete: 3,
            self.delete_using: 1, self.merge: 5, self.replace_where: 1, self.overwrite: 0.3,
            self.truncate: 0.3,
        }  # fmt: skip
        made = self.rng.choices(list(weights), list(weights.values()))[0]()
        return (made, made) if isinstance(made, str) else made

    def part(self):
        return self.rng.choice(["'a'", "'b c'", "'5%'", "NULL"])

    def values(self, part=None):
        """Rows with distinct keys."""
        rows = []
        for key in self.rng.sample([*range(20), "NULL"], self.rng.randint(1, 8)):
            self.uid += 1
            s = self.rng.choice(["NULL", f"{{a: {self.rng.randrange(5)}, b: 'x'}}"])
            rows.append(f"""({self.uid}, {key}::INT, {part or self.part()}::VARCHAR, {self.stamp},
                            {s}::STRUCT(a INT, b VARCHAR))""")
        return f"(VALUES {', '.join(rows)})"

    def condition(self, table="t", depth=0):
        rng = self.rng
        if depth < 2 and rng.random() < 0.3:
            left, right = (self.condition(table, depth + 1) for _ in range(2))
            return f"({left} {rng.choice(['AND', 'OR', 'AND NOT'])} {right})"
        return rng.choice([
            f"{table}.k {rng.choice(['<', '>', '=', '<>'])} {rng.randrange(20)}",
            f"{table}.k % 3 = {rng.randrange(3)}",
            f"{table}.k IN ({rng.randrange(20)}, {rng.randrange(20)})",
            f"{table}.k IS NULL",
            f"{table}.p IS NOT DISTINCT FROM {self.part()}",
            f"{table}.p <> 'a'",
            f"{table}.s.a > {rng.randrange(4)}",
            f"{table}.uid > (SELECT avg(o.uid) FROM t o)",
        ])  # fmt: skip

    def assignments(self, table):
        """A SET list that takes values from `table`. DuckDB cannot set one field of a struct."""
        choices = [
            [f"k = ({table}.k + 7) % 20"] * 2,
            [f"p = {self.rng.choice([self.part(), table + '.p'])}"] * 2,
            [f"s.a = {table}.k", f"s = {{a: {table}.k, b: t.s.b}}"],
        ]
        chosen = self.rng.sample(choices, self.rng.randint(0, 2))
        return [", ".join([f"stamp = {self.stamp}", *(pair[i] for pair in chosen)]) for i in (0, 1)]

    def insert(self):
        return f"INSERT INTO t FROM {self.values()}"

    def update(self):
        where = f"WHERE {self.condition()}" if self.rng.random() < 0.9 else ""
        return [f"UPDATE t SET {sets} {where}" for sets in self.assignments("t")]

    def update_from(self):
        rest = f"FROM {self.values()} {SOURCE} WHERE u.k = t.k AND {self.condition('u')}"
        return [f"UPDATE t SET {sets} {rest}" for sets in self.assignments("u")]

    def delete(self):
        return f"DELETE FROM t WHERE {self.condition()}"

    def delete_using(self):
        return f"DELETE FROM t USING {self.values()} {SOURCE} WHERE u.p = t.p AND u.k > t.k + 8"

    def clauses(self, when, tables, actions):
        count = self.rng.randrange(3)
        for i in range(count):
            plain = i == count - 1 and self.rng.random() < 0.6 and "SOURCE" not in when
            test = "" if plain else f"AND {self.condition(self.rng.choice(tables))}"
            yield [f"WHEN {when} {test} THEN {action}" for action in self.rng.choice(actions)]

    def merge(self):
        def changes(table):
            return [[f"UPDATE SET {sets}" for sets in self.assignments(table)], ["DELETE"] * 2]

        inserts = [["INSERT *"] * 2, ["INSERT (k, uid) VALUES (u.k + 1, u.uid)"] * 2]
        clauses = [
            *self.clauses("MATCHED", "tu", changes("u")),
            *self.clauses("NOT MATCHED", "u", inserts),
            *self.clauses("NOT MATCHED BY SOURCE", "t", changes("t")),
        ] or [["WHEN MATCHED THEN DELETE"] * 2]
        on = self.rng.choice(["t.k = u.k", "t.k IS NOT DISTINCT FROM u.k", "t.k = u.k AND t.p = u.p",
                              "u.k = t.k + 1 AND t.p <> 'a'"])  # fmt: skip
        start = f"MERGE INTO t USING {self.values()} {SOURCE} ON {on} "
        return [start + " ".join(clause[i] for clause in clauses) for i in (0, 1)]

    def replace_where(self):
        rows = self.values("'a'")
        where = self.rng.choice(["p = 'a'", f"p = 'a' OR k > {self.rng.randrange(20)}"])
        return (f"INSERT INTO t REPLACE WHERE {where} SELECT * FROM {rows}",
                f"DELETE FROM t WHERE {where}; INSERT INTO t FROM {rows}")  # fmt: skip

    def overwrite(self):
        rows = self.values()
        return f"INSERT OVERWRITE t FROM {rows}", f"DELETE FROM t; INSERT INTO t FROM {rows}"

    def truncate(self):
        return "TRUNCATE t"


def changes_between(before, after):
    old, new = ({row[0]: row for row in rows} for rows in (before, after))
    found = [("delete", *row) for uid, row in old.items() if uid not in new]
    found += [("insert", *row) for uid, row in new.items() if uid not in old]
    for uid in old.keys() & new.keys():
        if old[uid] != new[uid]:
            found += [("update_preimage", *old[uid]), ("update_postimage", *new[uid])]
    return Counter(found)


def check_feed(db, version, before, after, exactly):
    feed = db.rows(f"SELECT _change_type, {ROW} FROM table_changes('t', {version}, {version})")
    if exactly:
        assert Counter(feed) == changes_between(before, after)
    gone = Counter(row[1:] for row in feed if row[0] in ("delete", "update_preimage"))
    come = Counter(row[1:] for row in feed if row[0] in ("insert", "update_postimage"))
    assert gone <= Counter(before)
    assert Counter(before) - gone + come == Counter(after)


def run_step(db, model, statements):
    """One statement or one transaction, on both. Returns how many statements it had."""
    rng = statements.rng
    count = rng.choice([1, 1, 1, 2, 4])
    end = rng.choice(["COMMIT"] * 4 + ["ROLLBACK"])
    pairs = [statements.next() for _ in range(count)]
    for ours, theirs in [("BEGIN",) * 2, *pairs, (end,) * 2] if count > 1 else pairs:
        print(f"{ours};")
        changed, expected = db.run(ours), model.run(theirs)
        assert changed == expected or not ours.startswith(("UPDATE", "DELETE", "MERGE"))
        assert Counter(db.rows(f"SELECT {ROW} FROM t")) == Counter(
            model.rows(f"SELECT {ROW} FROM t")
        )
    return count


def check_against_model(connect, folder, seed, steps):
    rng = random.Random(seed)
    # The first seeds go through every mix of vectors, feed and row tracking.
    chosen = [f for i, f in enumerate(FEATURES) if (seed >> i & 1 if i < 3 else rng.random() < 0.4)]
    properties = ", ".join(["'delta.checkpointInterval' = '4'", *chosen])
    create = f"""CREATE TABLE t ({COLUMNS}) {rng.choice(["", "PARTITIONED BY (p)"])}
                 LOCATION '{folder / "t"}' TBLPROPERTIES ({properties})"""
    print(f"{create};")
    db, model, statements = connect(), connect(folder / "unused"), Statements(rng)
    db.run(create)
    model.run(f"CREATE TEMP TABLE t ({COLUMNS})")

    history = [[]]
    for _ in range(steps):
        if rng.random() < 0.05:
            db.run("OPTIMIZE t")
            count = 1
        else:
            count = run_step(db, model, statements)
        rows = model.rows(f"SELECT {ROW} FROM t ORDER BY uid")
        if db.commits[-1].version < len(history):
            assert rows == history[-1]
            continue
        assert db.commits[-1].version == len(history)
        if FEATURES[1] in chosen:
            check_feed(db, len(history), history[-1], rows, exactly=count == 1)
        history.append(rows)

    fresh = connect()
    for version, rows in enumerate(history):
        assert fresh.rows(f"SELECT {ROW} FROM t VERSION AS OF {version} ORDER BY uid") == rows
    if FEATURES[4] not in chosen and FEATURES[5] not in chosen:
        read = deltars_rows(folder / "t", sql="SELECT uid, k, p, stamp FROM t ORDER BY 1")
        assert read == [row[:4] for row in history[-1]]


@pytest.mark.parametrize(
    "seed", [2, 5, 7, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 1, 3, 4, 6))]
)
def test_every_version_and_its_feed_match_the_model(connect, tmp_path, seed):
    check_against_model(connect, tmp_path, seed, steps=15)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8, 72))
def test_long_histories_match_the_model(connect, tmp_path, seed):
    check_against_model(connect, tmp_path, seed, steps=60)
