"""A silt session inside the test's process."""

import re
from typing import NamedTuple

import pytest

import silt

_TEXT_VALUES = 1  # silt_values
_COMMIT = 1  # silt_notice_kind


class Commit(NamedTuple):
    table: str
    version: int
    rows: int


class Session(silt.Connection):
    """A connection with short ways to ask. `warnings` and `commits` gather what it reported."""

    def __init__(self, warehouse, **options):
        super().__init__(warehouse, **options)
        self.warehouse = warehouse
        self.warnings, self.commits = [], []
        self.run("SET autoinstall_known_extensions = false")

    def _report(self, kind, message, table, version, rows):
        if kind == _COMMIT:
            self.commits.append(Commit(table.decode(), version, rows))
        else:
            self.warnings.append(message.decode())

    def run(self, sql, parameters=None):
        """Runs statements to their end, and returns how many rows the last one changed."""
        cursor = self.execute(sql, parameters)
        if cursor.description:
            cursor.fetchall()
        return cursor.rowcount

    def rows(self, sql, parameters=None):
        return self.execute(sql, parameters).fetchall()

    def dicts(self, sql, parameters=None):
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def column(self, sql, parameters=None):
        """The values of a query that has one column."""
        return [value for (value,) in self.rows(sql, parameters)]

    def value(self, sql, parameters=None):
        """The value of a query that has one row and one column."""
        [value] = self.column(sql, parameters)
        return value

    def types(self, sql):
        """Each column's name and SQL type."""
        return [column[:2] for column in self.execute(sql).description]

    def texts(self, sql):
        """The column names, and the rows with each value as the shell prints it."""
        with self._reporting():
            columns, *_, reader = self._session.run(sql, [], _TEXT_VALUES)
        rows = []
        while reader and (batch := reader.next()) is not None:
            rows += zip(*batch, strict=True)
        return [name for name, _ in columns], rows

    def fails(self, sql, match="", status=None, parameters=None):
        """Checks that `sql` fails, with a message or hint that the regular expression `match`
        finds and with a status such as "CONFLICT". Returns the error."""
        with pytest.raises(silt.Error) as caught:
            self.run(sql, parameters)
        error = caught.value
        assert re.search(match, str(error), re.DOTALL), f"{match!r} is not in: {error}"
        assert status in (None, error.status.name), f"{error.status.name}: {error}"
        return error
