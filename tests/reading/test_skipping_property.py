"""Skipping never changes an answer: random tables and conditions, against a plain DuckDB table."""

import json
import random
from pathlib import Path

import pytest

from harness.delta import actions, versions, write_commit
from harness.foreign import kept

LONG = "m" * 32


def texts(*values):
    return ["'" + value.replace("'", "''") + "'" for value in values]


# In rising order, so that a run of them gives a file with narrow bounds.
VALUES = {
    "BOOLEAN": ["false", "true"],
    "TINYINT": texts("-128", "-1", "0", "1", "7", "127"),
    "SMALLINT": texts("-32768", "-2", "0", "3", "32767"),
    "INTEGER": texts("-2147483648", "-5", "0", "1", "2", "3", "100", "2147483647"),
    "BIGINT": texts("-9223372036854775808", "0", "9007199254740992", "9007199254740993"),
    "FLOAT": texts("-inf", "-1e30", "-0.0", "0", "0.1", "0.10000001", "16777217", "inf", "nan"),
    "DOUBLE": texts("-inf", "-0.0", "5e-324", "0.1", "0.30000000000000004", "1e308", "inf", "nan"),
    "DECIMAL(6, 3)": texts("-999.999", "-0.001", "0", "2.5", "2.501", "999.999"),
    "DECIMAL(38, 4)": texts("-1", "0", "12345678901234567890.0001", "12345678901234567890.0002"),
    "VARCHAR": [
        *texts(" ", "%", "A", "a", "a\n\nb", "a\nb", "a'b", "a\\b", "a_", "ab"),
        "'ab' || chr(0) || 'c'",
        *texts(LONG, LONG + "a", LONG + "z", LONG + "😀z", "é" * 200, "ÿ", "\U0010ffff" * 40),
    ],
    "BLOB": texts("\\x00", "\\x00a", "a", "a\\x27", "b\\x5C"),
    "DATE": texts("0001-01-01", "1582-10-10", "1969-12-31", "1970-01-01", "2031-03-04"),
    "TIMESTAMP": texts(
        "1969-12-31 23:59:58.25",
        "1969-12-31 23:59:59.9999",
        "2031-03-04 00:00:00",
        "2031-03-04 08:00:00.2501",
        "2031-03-04 08:00:00.2507",
        "9999-12-30 23:59:59.999999",
    ),
    "TIMESTAMPTZ": texts(
        "1880-01-01 00:00:01+00",
        "1969-12-31 23:59:59.9999+00",
        "2031-03-03 23:00:00+00",
        "2031-03-04 08:00:00.2501+00",
        "2031-03-04 08:00:00.2507+00",
    ),
}
FAMILIES = [
    ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(38, 4)"],
    ["DATE", "TIMESTAMP", "TIMESTAMPTZ"],
]
FUNCTIONS = {
    "VARCHAR": ["lower({})", "reverse({})", "substr({}, 1, 1)"],
    "INTEGER": ["{} % 2", "{} // 2", "sign({})"],
    "DOUBLE": ["{} / 3", "-{}"],
    "FLOAT": ["{} * 0.1"],
    "DATE": ["date_trunc('year', {})"],
    "TIMESTAMPTZ": ["date_trunc('day', {})"],
}
OPERATORS = ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
PATTERNS = texts("a%", "a_", "a\n%", "%b", LONG + "%", LONG + "_z", "é%", "ÿ%", "a\\%", "")


class Case:
    def __init__(self, seed):
        self.random = random.Random(seed)
        kinds = list(VALUES)
        self.random.shuffle(kinds)
        self.columns = {f"c{i}": kind for i, kind in enumerate(kinds)}
        self.partitions = list(self.columns)[: seed % 3]
        self.fields = {f"s.{name}": self.random.choice(kinds) for name in ("a", "b")}

    def constant(self, kind, choices=None):
        if self.random.random() < 0.08:
            return f"NULL::{kind}"
        return f"({self.random.choice(choices or VALUES[kind])})::{kind}"

    def insert(self, first_id):
        """The rows of one file: each column has a few neighbouring values."""
        choices = {}
        for name, kind in (self.columns | self.fields).items():
            start = self.random.randrange(len(VALUES[kind]))
            choices[name] = VALUES[kind][start : start + self.random.randint(1, 2)]
        fixed = {name: self.constant(self.columns[name], choices[name]) for name in self.partitions}
        rows = []
        for row in range(self.random.randint(1, 3)):
            values = [
                fixed.get(name) or self.constant(kind, choices[name])
                for name, kind in self.columns.items()
            ]
            a, b = (self.constant(kind, choices[name]) for name, kind in self.fields.items())
            nested = f"{{'a': {a}, 'b': {b}}}" if self.random.random() < 0.9 else "NULL"
            rows.append(f"({first_id + row}, {', '.join(values)}, {nested})")
        return "VALUES " + ", ".join(rows)

    def definition(self):
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        return f"(id INT, {columns}, s STRUCT(a {self.fields['s.a']}, b {self.fields['s.b']}))"

    def test(self):
        known = self.columns | self.fields
        name = self.random.choice([*known, *self.partitions * 5])
        kind, pick = known[name], self.random.random()
        if kind in FUNCTIONS and self.random.random() < 0.2:
            name = self.random.choice(FUNCTIONS[kind]).format(name)
        family = next((family for family in FAMILIES if kind in family), [kind])
        other = self.random.choice(family) if self.random.random() < 0.2 else kind
        negated = self.random.choice(["", "", "NOT"])
        if pick < 0.1:
            return f"{name} IS {negated} NULL"
        if pick < 0.25:
            items = [self.constant(kind) for _ in range(self.random.choice([1, 2, 9]))]
            return f"{name} {negated} IN ({', '.join(items)})"
        if pick < 0.35:
            return f"{name} {negated} BETWEEN {self.constant(other)} AND {self.constant(other)}"
        if pick < 0.6 and kind == "VARCHAR":
            return f"{name} {negated} LIKE {self.random.choice(PATTERNS)}"
        return f"({name}) {self.random.choice(OPERATORS)} {self.constant(other)}"

    def condition(self, depth=2):
        pick = self.random.random()
        if depth == 0 or pick < 0.45:
            return self.test()
        if pick < 0.55:
            return f"NOT ({self.condition(depth - 1)})"
        joiner = self.random.choice(["AND", "OR"])
        return f"({self.condition(depth - 1)}) {joiner} ({self.condition(depth - 1)})"

    def thin_out_statistics(self, table):
        for version in versions(table):
            commit = actions(table, version)
            for add in (action["add"] for action in commit if "add" in action):
                pick = self.random.random()
                if pick < 0.1:
                    del add["stats"]
                elif pick < 0.3:
                    stats = json.loads(add["stats"], parse_float=lambda text: f"<{text}>")
                    stats.pop(self.random.choice(list(stats)))
                    add["stats"] = json.dumps(stats).replace('"<', "").replace('>"', "")
            write_commit(table, version, commit)
        for checksum in Path(table).glob("_delta_log/*.crc"):
            checksum.unlink()


def check_seed(connect, seed, conditions):
    case, writer = Case(seed), connect()
    partitioned = f"PARTITIONED BY ({', '.join(case.partitions)})" if case.partitions else ""
    mapping = case.random.choice(["none", "none", "name", "id"])
    inserts = [case.insert(10 * n) for n in range(8)]
    writer.run(
        f"CREATE TABLE t {case.definition()} {partitioned} LOCATION 't' "
        f"TBLPROPERTIES ('delta.columnMapping.mode' = '{mapping}'); BEGIN;"
        + "".join(f"INSERT INTO t {rows};" for rows in inserts)
        + "COMMIT"
    )
    writer.close()
    case.thin_out_statistics("t")
    if seed % 2:
        connect().run("CHECKPOINT t")

    db, unskipped = connect(), connect()
    zone = case.random.choice(["UTC", "Pacific/Kiritimati", "America/Lima"])
    unskipped.run(f"SET delta_skipping = false; SET TimeZone = '{zone}'")
    db.run(f"SET TimeZone = '{zone}'; CREATE TEMP TABLE plain {case.definition()}")
    db.run("".join(f"INSERT INTO plain {rows};" for rows in inserts))
    skipped = 0
    for _ in range(conditions):
        where = f"WHERE {case.condition()}"
        # In the select list, a condition is out of reach of the plain table's own skipping.
        expected = db.column(f"SELECT list(id) FILTER ({where}) FROM plain")[0] or []
        sql = f"SELECT id FROM t {where} ORDER BY id"
        assert db.column(sql) == sorted(expected), f"seed {seed}: {sql}"
        assert unskipped.column(sql) == sorted(expected), f"seed {seed}: {sql}"
        assert db.value(f"SELECT count(*) FROM t {where}") == len(expected), f"seed {seed}: {sql}"
        skipped = skipped or kept(db, sql) < 8
    assert skipped, f"seed {seed}: no condition skipped a file"


@pytest.mark.parametrize("seed", range(6))
def test_skipping_keeps_every_answer(connect, seed):
    check_seed(connect, seed, conditions=25)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6, 18))
def test_skipping_keeps_every_answer_of_more_tables(connect, seed):
    check_seed(connect, seed, conditions=60)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(18, 200))
def test_skipping_keeps_every_answer_at_length(connect, seed):
    check_seed(connect, seed, conditions=150)
