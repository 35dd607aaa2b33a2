"""dbt's connections. Each is a session of its own."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from dbt.adapters.contracts.connection import AdapterResponse, ConnectionState
from dbt.adapters.events.logging import AdapterLogger
from dbt.adapters.exceptions import FailedToConnectError
from dbt.adapters.sql import SQLConnectionManager
from dbt_common.exceptions import DbtDatabaseError

from silt import _native
from silt._connection import _WARNING, Connection
from silt._cursor import Cursor
from silt._errors import Error, ProgrammingError
from silt._params import Parameters

_log = AdapterLogger("silt")
_BLANK = re.compile(r"(?:[\s;]|--[^\r\n]*(?![^\r\n])|/\*(?:(?!\*/).)*\*/)*", re.DOTALL)


def _statements(script: str) -> list[str]:
    found, rest = [], script.encode()
    while rest:
        length = _native.statement_length(rest) or len(rest)
        found.append(rest[:length].decode())
        rest = rest[length:]
    return [text for text in found if not _BLANK.fullmatch(text)] or [""]


class _Cursor(Cursor):
    """dbt puts all of a node's statements in one transaction, whatever they are."""

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        if parameters:
            return super().execute(sql, parameters)
        *earlier, last = _statements(sql)
        for statement in earlier:
            if self._execute_one(statement).description:
                self.fetchall()
        return self._execute_one(last)

    def _execute_one(self, statement: str) -> Cursor:
        try:
            return super().execute(statement)
        except ProgrammingError as error:
            if "cannot commit: no transaction" in error.message:
                return self  # dbt says COMMIT before hooks that run outside of one
            if "cannot run inside a transaction" not in error.message:
                raise
        self.connection.commit()
        super().execute(statement)
        self.connection.execute("BEGIN")
        return self


class _Session(Connection):
    def cursor(self) -> Cursor:
        return _Cursor(self)

    def _report(self, kind: int, message: bytes, *details: object) -> None:
        say = _log.warning if kind == _WARNING else _log.debug
        say("{}", message.decode(errors="replace"))


class SiltConnectionManager(SQLConnectionManager):
    TYPE = "silt"

    @classmethod
    def open(cls, connection: Any) -> Any:
        if connection.state == ConnectionState.OPEN:
            return connection
        connection.handle, connection.state = None, ConnectionState.FAIL
        try:
            with contextlib.ExitStack() as on_failure:
                session = on_failure.enter_context(_Session(connection.credentials.warehouse))
                for statement in connection.credentials.opening_statements():
                    session.execute(statement)  # not through dbt, which logs what it runs
                on_failure.pop_all()
        except Error as error:
            raise FailedToConnectError(str(error)) from None
        connection.handle, connection.state = session, ConnectionState.OPEN
        return connection

    def execute(self, sql: str, *arguments: Any, **options: Any) -> Any:
        with self.exception_handler(sql):  # a query can fail while its rows are fetched
            return super().execute(sql, *arguments, **options)

    @contextlib.contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            connection = self.get_thread_connection()
            connection.handle.rollback()
            connection.transaction_open = False
            raise DbtDatabaseError(str(error)) from error

    def cancel(self, connection: Any) -> None:
        connection.handle.interrupt()

    @classmethod
    def get_response(cls, cursor: Cursor) -> AdapterResponse:
        rows = cursor.rowcount if cursor.rowcount >= 0 else None
        return AdapterResponse("OK" if rows is None else f"OK {rows}", "OK", rows)

    @classmethod
    def data_type_code_to_name(cls, type_code: int | str) -> str:
        return str(type_code)
