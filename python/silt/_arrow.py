"""Arrow batches as Python values, read through the C data interface so that pyarrow is optional."""

import ctypes
import datetime as dt
import decimal
import struct
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from silt._errors import DataError, NotSupportedError


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Schema._fields_ = [
    *((name, ctypes.c_char_p) for name in ("format", "name", "metadata")),
    *((name, ctypes.c_int64) for name in ("flags", "n_children")),
    ("children", ctypes.POINTER(ctypes.POINTER(_Schema))),
    ("dictionary", ctypes.POINTER(_Schema)),
]
_Array._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "null_count", "offset")),
    *((name, ctypes.c_int64) for name in ("n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_Array))),
    ("dictionary", ctypes.POINTER(_Array)),
]

# Arrow's format strings, and the `struct` code of what each one stores.
_NUMBERS = dict(zip("cCsSiIlLefg", "bBhHiIqQefd", strict=True))
_MICROSECONDS = {"s": (10**6, 1), "m": (1000, 1), "u": (1, 1), "n": (1, 1000)}
_EPOCH = dt.datetime(1970, 1, 1)
_EXACT = decimal.Context(prec=80)


class _Column:
    """One array and its type."""

    def __init__(self, schema: _Schema, array: _Array) -> None:
        self.schema, self.array = schema, array
        self.format: str = schema.format.decode()
        self.length: int = array.length
        self.offset: int = array.offset

    def read(self, buffer: int, start: int, end: int) -> bytes:
        if start == end:
            return b""
        return (ctypes.c_char * (end - start)).from_address(self.array.buffers[buffer] + start).raw

    def slots(self, width: int, buffer: int = 1, extra: int = 0) -> bytes:
        return self.read(buffer, self.offset * width, (self.offset + self.length + extra) * width)

    def numbers(self, code: str, buffer: int = 1, extra: int = 0) -> list[Any]:
        data = self.slots(struct.calcsize(code), buffer, extra)
        return list(struct.unpack(f"{self.length + extra}{code}", data))

    def offsets(self, large: bool) -> list[int]:
        return self.numbers("q" if large else "i", extra=1)

    def bits(self, buffer: int) -> list[bool]:
        end = self.offset + self.length
        data = self.read(buffer, 0, (end + 7) // 8)
        return [data[i >> 3] >> (i & 7) & 1 == 1 for i in range(self.offset, end)]

    def child(self, index: int) -> "_Column":
        return _Column(self.schema.children[index][0], self.array.children[index][0])

    def fields(self) -> list[list[Any]]:
        end = self.offset + self.length
        return [self.child(i).values()[self.offset : end] for i in range(self.array.n_children)]

    def values(self) -> list[Any]:
        if self.format == "n" or self.length == 0:
            return [None] * self.length
        stored, convert = self.stored()
        if self.schema.dictionary:
            convert = (
                _Column(self.schema.dictionary[0], self.array.dictionary[0]).values().__getitem__
            )
        # What lies under a NULL is arbitrary, so it must not reach `convert`.
        if (
            self.array.null_count != 0
            and not self.format.startswith("+u")
            and self.array.buffers[0]
        ):
            stored = [v if valid else None for v, valid in zip(stored, self.bits(0), strict=True)]
        return [None if v is None else convert(v) for v in stored] if convert else stored

    def stored(self) -> tuple[list[Any], Callable[[Any], Any] | None]:
        """The values as they are stored, and what turns one of them into its Python form."""
        kind, _, detail = self.format.partition(":")
        if kind in _NUMBERS:
            return self.numbers(_NUMBERS[kind]), None
        if kind == "b":
            return self.bits(1), None
        if kind in ("u", "U", "z", "Z"):
            offsets = self.offsets(large=kind.isupper())
            data = self.read(2, 0, offsets[-1])
            return [data[a:b] for a, b in pairwise(offsets)], bytes.decode if kind in "uU" else None
        if kind == "w":
            return _split(self.slots(int(detail)), int(detail)), None
        if kind == "d":
            _, scale, bits, *_ = map(int, [*detail.split(","), "128"])
            return _split(self.slots(bits // 8), bits // 8), lambda data: _decimal(data, scale)
        if kind.startswith("t"):
            return self.temporal(kind, zoned=bool(detail))
        if kind.startswith("+"):
            return self.nested(kind, detail), None
        raise self.unsupported()

    def temporal(self, kind: str, zoned: bool) -> tuple[list[Any], Callable[[Any], Any]]:
        if kind == "tdD":
            return self.numbers("i"), _date
        if kind == "tin":
            return list(struct.iter_unpack("iiq", self.slots(16))), _interval
        if kind not in ("tss", "tsm", "tsu", "tsn", "ttu", "ttn"):
            raise self.unsupported()
        times, per = _MICROSECONDS[kind[2]]
        if kind.startswith("tt"):
            return self.numbers("q"), lambda ticks: _time(ticks // per)
        epoch = _EPOCH.replace(tzinfo=dt.timezone.utc) if zoned else _EPOCH
        return self.numbers("q"), lambda ticks: _timestamp(epoch, ticks, ticks * times // per)

    def nested(self, kind: str, detail: str) -> list[Any]:
        if kind == "+s":
            names = [self.schema.children[i][0].name.decode() for i in range(self.array.n_children)]
            rows = zip(*self.fields(), strict=True)
            if len(set(names)) < len(names):  # ROW(1, 2) has no names
                return list(rows)
            return [dict(zip(names, row, strict=True)) for row in rows]
        if kind in ("+l", "+L"):
            items = self.child(0).values()
            return [items[a:b] for a, b in pairwise(self.offsets(large=kind == "+L"))]
        if kind == "+w":
            return _split(self.child(0).values(), int(detail))[self.offset :][: self.length]
        if kind == "+m":
            keys, values = self.child(0).fields()
            return [_map(keys[a:b], values[a:b]) for a, b in pairwise(self.offsets(large=False))]
        if kind == "+us":
            members = dict(zip(map(int, detail.split(",")), self.fields(), strict=True))
            return [members[tag][row] for row, tag in enumerate(self.numbers("b", buffer=0))]
        raise self.unsupported()

    def unsupported(self) -> NotSupportedError:
        return NotSupportedError(
            f"values of Arrow format {self.format!r} have no Python form",
            "Cast the column to VARCHAR, or read the result as Arrow.",
        )


def _split(items: Any, size: int) -> list[Any]:
    return [items[i : i + size] for i in range(0, len(items), size)]


def _map(keys: list[Any], values: list[Any]) -> Any:
    pairs = list(zip(keys, values, strict=True))
    return pairs if keys and isinstance(keys[0], list | dict) else dict(pairs)


def _decimal(data: bytes, scale: int) -> decimal.Decimal:
    return decimal.Decimal(int.from_bytes(data, "little", signed=True)).scaleb(-scale, _EXACT)


def _date(days: int) -> dt.date:
    if abs(days) == 2**31 - 1:  # infinity
        return dt.date.max if days > 0 else dt.date.min
    return _EPOCH.date() + dt.timedelta(days)


def _time(microseconds: int) -> dt.time:
    if microseconds >= 86_400_000_000:
        raise OverflowError("24:00:00 is not a time of day")
    return (_EPOCH + dt.timedelta(0, 0, microseconds)).time()


def _timestamp(epoch: dt.datetime, ticks: int, microseconds: int) -> dt.datetime:
    if abs(ticks) == 2**63 - 1:  # infinity
        return (dt.datetime.max if ticks > 0 else dt.datetime.min).replace(tzinfo=epoch.tzinfo)
    return epoch + dt.timedelta(0, 0, microseconds)


def _interval(parts: tuple[int, int, int]) -> dt.timedelta:
    months, days, nanoseconds = parts
    return dt.timedelta(30 * months + days, 0, nanoseconds // 1000)


def columns(schema: int, batch: int, limit: int | None = None) -> list[list[Any]]:
    """The columns of the batch at an address, cut to `limit` rows."""
    table = _Column(_Schema.from_address(schema), _Array.from_address(batch))
    decoded = []
    for index in range(table.array.n_children):
        column = table.child(index)
        column.offset += table.offset
        column.length = table.length if limit is None else min(table.length, limit)
        try:
            decoded.append(column.values())
        except OverflowError as error:
            raise DataError(
                f"column {column.schema.name.decode()!r} holds a value outside Python's range",
                "Cast the column to VARCHAR, or read the result as Arrow.",
            ) from error
    return decoded
