"""What silt can do, and its connections and transactions."""

from types import ModuleType
from typing import Any, NoReturn

from sqlalchemy import event, exc, util
from sqlalchemy.engine import URL

import silt
from silt.sqlalchemy import _compiler, _types
from silt.sqlalchemy._reflection import Reflection

_URL_FORMS = "Write silt:///folder, silt:////absolute/folder or silt:///s3://bucket/folder."


class _Connection(silt.Connection):
    """pandas commits even while an error is on its way out, and what came before must not land."""

    failure: BaseException | None = None  # of the last statement

    def cursor(self) -> silt.Cursor:
        self.failure = None
        return super().cursor()

    def commit(self) -> None:
        if self.failure and self.in_transaction:
            self.rollback()
            raise silt.DatabaseError(
                f"the transaction was rolled back, since its last statement failed: {self.failure}"
            )
        super().commit()


def _note_failure(context: Any) -> None:
    if context.connection and not context.connection.closed and not context.connection.invalidated:
        context.connection.connection.dbapi_connection.failure = context.original_exception


class Dialect(Reflection):
    name = driver = "silt"
    default_paramstyle = "qmark"
    supports_statement_cache = True

    statement_compiler = _compiler.Statements
    ddl_compiler = _compiler.Definitions
    type_compiler_cls = _types.Compiler
    preparer = _compiler.Names
    colspecs = _types.CONVERSIONS

    max_identifier_length = 200
    supports_native_boolean = supports_native_decimal = True
    supports_comments = inline_comments = supports_identity_columns = True
    supports_default_values = supports_default_metavalue = supports_multivalues_insert = True
    supports_empty_insert = postfetch_lastrowid = div_is_floordiv = False
    insert_returning = update_returning = delete_returning = True
    update_returning_multifrom = delete_returning_multifrom = False
    # Only for RETURNING. Each page is a file, so they are large.
    use_insertmanyvalues = True
    insertmanyvalues_page_size = 100_000
    insertmanyvalues_max_parameters = 1_000_000

    def __init__(self, json_serializer: Any = None, json_deserializer: Any = None, **options: Any):
        super().__init__(**options)
        self._json_serializer, self._json_deserializer = json_serializer, json_deserializer

    @classmethod
    def import_dbapi(cls) -> ModuleType:
        return silt

    def create_connect_args(self, url: URL) -> tuple[list[Any], dict[str, Any]]:
        if url.host or url.port or url.username or url.password:
            raise exc.ArgumentError(f"A silt URL has no host or user. {_URL_FORMS}")
        if unknown := sorted(set(url.query) - {"read_only"}):
            raise exc.ArgumentError(f"A silt URL takes read_only, but not {', '.join(unknown)}.")
        if url.database == ":memory:":
            raise exc.ArgumentError(f"A warehouse cannot be in memory. {_URL_FORMS}")
        read_only = util.asbool(url.query.get("read_only", False))
        return [url.database or None], {"read_only": read_only, "autocommit": False}

    def connect(self, *arguments: Any, **options: Any) -> Any:
        connection = _Connection(*arguments, **options)
        # A view of the session's own would be lost to the pool's other connections.
        connection.execute("SET delta_ddl_in_transaction = true; SET persistent_views = true")
        connection.commit()
        return connection

    @classmethod
    def engine_created(cls, engine: Any) -> None:
        event.listen(engine, "handle_error", _note_failure)

    def _get_server_version_info(self, connection: Any) -> tuple[int, ...]:
        return tuple(int(part) for part in silt.__version__.split(".") if part.isdigit())

    def is_disconnect(self, e: Exception, connection: Any, cursor: Any) -> bool:
        return isinstance(e, silt.InterfaceError) and e.message.startswith(
            ("the connection is closed", "a connection cannot be used after a fork")
        )

    def get_isolation_level_values(self, dbapi_conn: Any) -> Any:
        return ["AUTOCOMMIT", "SNAPSHOT"]

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return "AUTOCOMMIT" if dbapi_connection.autocommit else "SNAPSHOT"

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        dbapi_connection.autocommit = level == "AUTOCOMMIT"

    def detect_autocommit_setting(self, dbapi_conn: Any) -> bool:
        return bool(dbapi_conn.autocommit)

    def do_savepoint(self, connection: Any, name: str) -> NoReturn:
        raise exc.InvalidRequestError("silt has no savepoints. Commit or roll back as a whole.")
