"""The exceptions of DB-API 2.0, and silt's own below them."""

import builtins
import enum


class Status(enum.IntEnum):
    """How a call failed: `silt_status` in silt.h."""

    ERROR = 1
    INVALID = 2
    NOT_FOUND = 3
    EXISTS = 4
    CONFLICT = 5
    CONSTRAINT = 6
    UNSUPPORTED = 7
    CORRUPT = 8
    IO = 9
    DENIED = 10
    INTERRUPTED = 11
    LIMIT = 12
    OUTCOME_UNKNOWN = 13
    PARTIAL_COMMIT = 14


class Warning(builtins.Warning):  # noqa: A001 - DB-API's name
    """Something that did not stop a statement. Reported through the `warnings` module."""


class Error(Exception):
    """The base of every error. `hint` gives the way out, and may be empty."""

    def __init__(self, message: str, hint: str = "", status: Status = Status.ERROR) -> None:
        super().__init__(message, hint, status)
        self.message = message
        self.hint = hint
        self.status = status

    def __str__(self) -> str:
        return f"{self.message}\nHint: {self.hint}" if self.hint else self.message


class InterfaceError(Error):
    """The package was misused, as by running a statement on a closed connection."""


class DatabaseError(Error):
    """A statement failed."""


class DataError(DatabaseError):
    """A value has no Python form."""


class OperationalError(DatabaseError):
    """Storage, the network or a permission failed, a limit was passed, or work was interrupted."""


class IntegrityError(DatabaseError):
    """A value does not fit its column, or breaks a constraint."""


class InternalError(DatabaseError):
    """Stored data is damaged."""


class ProgrammingError(DatabaseError):
    """The statement is wrong, or names something that is missing or already there."""


class NotSupportedError(DatabaseError):
    """The table or statement needs something that silt lacks."""


class ConflictError(OperationalError):
    """Another writer won and nothing was committed. Running the statement again may succeed."""


class OutcomeUnknownError(OperationalError):
    """A commit may or may not have landed. Look at the table's history before trying again."""


class PartialCommitError(DatabaseError):
    """Some of a transaction's tables were committed and some not. The message says which."""


_CLASSES: dict[Status, type[Error]] = {
    Status.ERROR: DatabaseError,
    Status.INVALID: ProgrammingError,
    Status.NOT_FOUND: ProgrammingError,
    Status.EXISTS: ProgrammingError,
    Status.CONFLICT: ConflictError,
    Status.CONSTRAINT: IntegrityError,
    Status.UNSUPPORTED: NotSupportedError,
    Status.CORRUPT: InternalError,
    Status.IO: OperationalError,
    Status.DENIED: OperationalError,
    Status.INTERRUPTED: OperationalError,
    Status.LIMIT: OperationalError,
    Status.OUTCOME_UNKNOWN: OutcomeUnknownError,
    Status.PARTIAL_COMMIT: PartialCommitError,
}


def from_status(code: int, message: bytes, hint: bytes) -> Error:
    """The exception for a failed C call. A long message may be cut inside a character."""
    status = Status(code) if code in _CLASSES else Status.ERROR
    return _CLASSES[status](message.decode(errors="replace"), hint.decode(errors="replace"), status)


def misuse(message: str, hint: str = "") -> ProgrammingError:
    return ProgrammingError(message, hint, Status.INVALID)
