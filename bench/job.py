"""What passes between the runner and the process that does one job with one engine."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Answer = Any  # anything that JSON holds

# The statements of every engine that speaks SQL. The table is t, and a MERGE's source is s.
AGGREGATE = (
    "SELECT category, count(*), sum(price), max(name), sum(amount) "
    "FROM t GROUP BY category ORDER BY category"
)
POINT_QUERY = "SELECT id, name FROM t WHERE id = {}"
WRITERS = 8
WIDE_COLUMNS = [f"n{number}" for number in range(6)]  # beside id and name, in the large checkpoint
FILE_BYTES = 128 << 20  # what every engine aims its files at. All compress with Snappy.

# Over t, whose files are in time order, and the small table `days`.
EVENT_QUERIES = {
    "latest_day": "SELECT count(*), sum(amount) FROM t WHERE day = (SELECT max(day) FROM t)",
    "top_ten": "SELECT id, amount FROM t ORDER BY seen DESC LIMIT 10",
    "extremes": "SELECT min(id), max(id), min(day), max(day) FROM t",
    "star_join": "SELECT weekday, count(*), sum(amount) FROM t JOIN days ON t.day = days.day "
    "WHERE weeks_ago = 1 GROUP BY weekday ORDER BY weekday",
}


@dataclass
class Job:
    """`table` is there already, unless the job is to make it. `size` is the job's own number."""

    name: str
    table: str
    source: str = ""
    size: int = 0
    sql: str = ""  # a query, or the condition of a DELETE or UPDATE
    parts: dict[str, float] = field(default_factory=dict)
    cpu_seconds: float = 0
    first_start: float = 0  # of the timed parts, by the monotonic clock
    last_end: float = 0

    @contextlib.contextmanager
    def timed(self, part: str = "all") -> Iterator[None]:
        start, cpu = time.monotonic(), time.process_time()
        yield
        self.first_start, self.last_end = self.first_start or start, time.monotonic()
        self.parts[part] = self.last_end - start
        self.cpu_seconds += time.process_time() - cpu


@dataclass
class Outcome:
    answer: Answer
    parts: dict[str, float]  # seconds
    cpu_seconds: float  # of this process alone
    peak_mb: float
    start_up: float  # seconds for imports and opening the engine
    first_start: float
    last_end: float


def plain(rows: list[tuple[Any, ...]]) -> list[list[Any]]:
    """Rows as JSON holds them, with numbers of every kind alike."""
    return [[_plain_value(value) for value in row] for row in rows]


def _plain_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    return float(value) if hasattr(value, "__float__") else str(value)


def text(value: object) -> str:
    """A SQL string."""
    return "'" + str(value).replace("'", "''") + "'"
