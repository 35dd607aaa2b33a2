"""The type objects and constructors that DB-API 2.0 asks for."""

import datetime as dt
import re

Date = dt.date
Time = dt.time
Timestamp = dt.datetime
Binary = bytes
DateFromTicks = dt.date.fromtimestamp
TimestampFromTicks = dt.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> dt.time:  # noqa: N802 - DB-API's name
    return dt.datetime.fromtimestamp(ticks).time()


class _TypeGroup:
    """Equal to each SQL type in `Cursor.description` that matches a pattern."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and bool(self._pattern.fullmatch(other)))

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = _TypeGroup(r"VARCHAR|JSON|ENUM(\(.*\))?")
BINARY = _TypeGroup(r"BLOB")
NUMBER = _TypeGroup(r"U?((TINY|SMALL|BIG|HUGE)INT|INTEGER)|FLOAT|DOUBLE|DECIMAL\(.*\)")
DATETIME = _TypeGroup(r"DATE|TIME[A-Z_ ]*")
ROWID = _TypeGroup(r"(?!)")
