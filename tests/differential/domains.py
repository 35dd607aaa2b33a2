"""The columns of the random tables, the values that they draw from, and ways to speak of them."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "America/Sao_Paulo", "Pacific/Kiritimati"]
LEVELS = ["debug", "info", "warn", "error"]  # as an ENUM, not in the order of their text

_LONG = "long " * 20
_TICK = timedelta(microseconds=1)
# Around a gap at midnight in Sao Paulo, a new year, and New York's gap and repeated hour.
_EDGES = [(2018, 11, 4, 3), (2024, 1, 1), (2024, 3, 10, 7), (2024, 11, 3, 6)]
_STEPS = [timedelta(hours=-5), timedelta(minutes=-30), -_TICK, 0 * _TICK, 1500 * _TICK]
_STEPS += [timedelta(minutes=30), timedelta(hours=5)]
_TIMES = [datetime(1969, 12, 31, 23, 59, 59, 999999)]
_TIMES += [datetime(*edge) + step for edge in _EDGES for step in _STEPS]
_FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 1.5, 2.0, 2.5, 16777217.0, 1e30, math.inf, math.nan]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Domain(NamedTuple):
    """Values of one type, in their order."""

    type: str
    values: list

    def literal(self, value):
        if value is None:
            return f"NULL::{self.type}"
        if isinstance(value, bytes):
            return f"unhex('{value.hex()}')"
        if self.type == "VARCHAR":
            return quoted(value)
        return f"{quoted(str(value))}::{self.type}"


INT = Domain("INT", [-(2**31), -7, -1, 0, 1, 2, 3, 5, 25, 1000, 2**31 - 1])
BIGINT = Domain("BIGINT", [-(2**63), -1, 0, 2, 2**31, 2**53, 2**53 + 1, 2**63 - 1])
IDS = Domain("BIGINT", [0, 1, 3, 8, 13, 21, 34, 55, 89, 144, 2047, 2048, 4000])
DOUBLE = Domain("DOUBLE", _FLOATS)
FLOAT = Domain("FLOAT", _FLOATS)
MONEY = Domain(
    "DECIMAL(9,2)",
    [Decimal(n) for n in ["-9999999.99", "-1.50", "0.00", "0.05", "0.10", "2.00", "2.50"]],
)
WIDE = Domain(
    "DECIMAL(38,10)",
    [
        Decimal(n)
        for n in [
            "-12345678901234567890.0000000001",
            "-1.5",
            "0",
            "0.1",
            "12345678901234567890.0000000001",
            "12345678901234567890.0000000002",
        ]
    ],
)
TEXT = Domain(
    "VARCHAR",
    sorted(
        [
            "",
            " ",
            "1",
            "10",
            "2",
            "A",
            "B",
            "Zebra",
            "a",
            "a%",
            "ab",
            "b",
            "e",
            "it's",
            "é",
            "\U0010ffff" * 40,
            _LONG,
            _LONG + "a",
            _LONG + "z",
            _LONG.upper(),
            "x" * 31 + "éa",
        ]
    ),
)
LEVEL = Domain("VARCHAR", sorted(LEVELS))
BLOB = Domain(
    "BLOB",
    [b"", b"\0", b"\0\0", b"A", b"\\x41", b"a" * 70, b"\x7f", b"\x80", b"\xff", b"\xff" * 70],
)
BOOLEAN = Domain("BOOLEAN", [False, True])
DATE = Domain(
    "DATE",
    [
        date(1, 1, 1),
        date(1582, 10, 10),
        *sorted({time.date() for time in _TIMES}),
        date(9999, 12, 30),
    ],
)
LOCAL = Domain("TIMESTAMP", _TIMES)
INSTANT = Domain("TIMESTAMPTZ", [time.replace(tzinfo=UTC) for time in _TIMES])
SEVERITY = Domain("severity", LEVELS)
YEAR = Domain("INT", [1969, 1970, 2018, 2023, 2024])
HOUR = Domain("INT", [0, 1, 2, 3, 6, 23])
STRUCT = Domain(
    "STRUCT(x INT, y VARCHAR, z STRUCT(d DOUBLE))",
    [
        "{x: NULL, y: NULL, z: NULL}",
        "{x: -1, y: A, z: {d: NULL}}",
        "{x: 1, y: NULL, z: {d: -0.0}}",
        "{x: 2, y: a, z: {d: nan}}",
        "{x: 5, y: b, z: {d: 2.5}}",
    ],
)
MAP = Domain("MAP(VARCHAR, INT)", ["{}", "{a=1}", "{a=NULL, n=2}", "{A=5, a=3}"])
LIST = Domain("INT[]", ["[]", "[NULL]", "[1]", "[1, 2, 3]", "[5, NULL, 0]"])
VARIANT = Domain("JSON::VARIANT", ["1", '"a"', "[1,2]", '{"n":1}', '{"n":5,"s":"a"}', '{"s":"B"}'])

COLUMNS = {
    "n": INT,
    '"by"': INT,
    "big": BIGINT,
    "d": DOUBLE,
    "f": FLOAT,
    "m": MONEY,
    "w": WIDE,
    "s": TEXT,
    "level": LEVEL,
    "k": BLOB,
    "b": BOOLEAN,
    "dt": DATE,
    "ts": INSTANT,
    "ntz": LOCAL,
    "st": STRUCT,
    "mp": MAP,
    "l": LIST,
    "v": VARIANT,
}

# Expressions of a value, which is at the @, each with the values that it is compared with.
_VIEWS = [
    (
        INT,
        [
            ("@::BIGINT", BIGINT),
            ("@", DOUBLE),
            ("@", MONEY),
            ("@::VARCHAR", TEXT),
            ("@::FLOAT", FLOAT),
            ("@::BIGINT + 1", INT),
            ("-(@::BIGINT)", INT),
            ("@ % 3", INT),
            ("@::BOOLEAN", BOOLEAN),
            ("TRY_CAST(@ AS TINYINT)", INT),
            ("coalesce(@, 1)", INT),
        ],
    ),
    (BIGINT, [("@", DOUBLE), ("@", INT), ("TRY_CAST(@ AS INT)", INT), ("@::HUGEINT", BIGINT)]),
    (IDS, [("@ // 10", INT), ("@ + 1", IDS), ("@", MONEY)]),
    (
        DOUBLE,
        [
            ("@", INT),
            ("-@", DOUBLE),
            ("@::FLOAT", FLOAT),
            ("isnan(@)", BOOLEAN),
            ("TRY_CAST(@ AS INT)", INT),
            ("abs(@)", DOUBLE),
        ],
    ),
    (FLOAT, [("@", DOUBLE), ("@", INT), ("@", MONEY)]),
    (MONEY, [("@", INT), ("@", DOUBLE), ("@::INT", INT), ("@::DECIMAL(12,1)", MONEY), ("@", WIDE)]),
    (WIDE, [("@", MONEY), ("@", DOUBLE), ("@", BIGINT)]),
    (
        TEXT,
        [
            ("@ COLLATE nocase", TEXT),
            ("@ COLLATE noaccent", TEXT),
            ("@ COLLATE de", TEXT),
            ("@ COLLATE C", TEXT),
            ("lower(@)", TEXT),
            ("@[:1]", TEXT),
            ("TRY_CAST(@ AS INT)", INT),
            ("encode(@)", BLOB),
            ("length(@)", INT),
        ],
    ),
    (
        LEVEL,
        [
            ("@::severity", SEVERITY),
            ("@::severity", SEVERITY),
            ("upper(@) COLLATE nocase", LEVEL),
            ("({k: @}).k", LEVEL),
            ("CASE @ WHEN 'info' THEN 2.5::DOUBLE ELSE 7 END::INT", INT),
        ],
    ),
    (BLOB, [("octet_length(@)", INT), ("@::VARCHAR", TEXT)]),
    (BOOLEAN, [("@::INT", INT), ("NOT @", BOOLEAN), ("@ IS TRUE", BOOLEAN)]),
    (
        DATE,
        [
            ("@", LOCAL),
            ("@", INSTANT),
            ("year(@)", YEAR),
            ("@ + 1", DATE),
            ("date_trunc('month', @)", DATE),
        ],
    ),
    (
        INSTANT,
        [
            ("@", DATE),
            ("@", LOCAL),
            ("@::DATE", DATE),
            ("@::TIMESTAMP", LOCAL),
            ("year(@)", YEAR),
            ("hour(@)", HOUR),
            ("date_trunc('day', @)", INSTANT),
            ("@ AT TIME ZONE 'America/New_York'", LOCAL),
            ("@ + INTERVAL 30 MINUTE", INSTANT),
        ],
    ),
    (
        LOCAL,
        [
            ("@", DATE),
            ("@", INSTANT),
            ("@::DATE", DATE),
            ("@::TIMESTAMPTZ", INSTANT),
            ("@::TIMESTAMP_MS", LOCAL),
            ("@::TIMESTAMP_S", LOCAL),
            ("date_trunc('hour', @)", LOCAL),
            ("year(@)", YEAR),
        ],
    ),
]

# The parts of nested values.
_PARTS = [
    (
        STRUCT,
        [
            ("@.x", INT),
            ("@['y']", TEXT),
            ("@.z.d", DOUBLE),
            ("struct_extract(@, 'x')", INT),
            ("@.z IS NULL", BOOLEAN),
            ("@", STRUCT),
        ],
    ),
    (MAP, [("@['a']", INT), ("@['n']", INT), ("cardinality(@)::INT", INT)]),
    (LIST, [("@[1]", INT), ("len(@)", INT), ("list_contains(@, 1)", BOOLEAN), ("@", LIST)]),
    (VARIANT, [("TRY_CAST(@.n AS INT)", INT), ("@['s']::VARCHAR", TEXT), ("@ IS NULL", BOOLEAN)]),
]


def views_of(domain):
    return next((views for of, views in _VIEWS if of is domain), [])


def parts_of(domain):
    return next((parts for of, parts in _PARTS if of is domain), [])
