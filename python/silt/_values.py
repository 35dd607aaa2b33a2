"""The Python form of the values that Arrow stores as something else; see native/decode.h."""

import datetime as dt
import decimal
import re
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from silt._errors import DataError, NotSupportedError

Converter: TypeAlias = Callable[[Any], Any]

_AS_STORED = re.compile(r"[nbcCsSiIlLefguUzZw]|v[uz]|\+([lLw]|us)")
_MICROSECONDS = {"s": (10**6, 1), "m": (1000, 1), "u": (1, 1), "n": (1, 1000)}
_EPOCH = dt.datetime(1970, 1, 1)
_EXACT = decimal.Context(prec=80)
_WAY_OUT = "Cast the column to VARCHAR, or read the result as Arrow."


def converter(arrow_format: str, names: list[str], column: str | None) -> Converter | None:
    """What converts a value of this format, which has fields of these names, if anything must."""
    kind, _, detail = arrow_format.partition(":")
    if _AS_STORED.fullmatch(kind):
        return None
    if kind == "+s":
        is_named = len(set(names)) == len(names)  # ROW(1, 2) has no names
        return (lambda fields: dict(zip(names, fields, strict=True))) if is_named else None
    if kind == "+m":
        return _map
    if kind == "d":
        scale = int(detail.split(",")[1])
        return lambda data: _decimal(data, scale)
    convert = _temporal(kind, zoned=bool(detail))
    if convert is None:
        raise NotSupportedError(
            f"values of Arrow format {arrow_format!r} have no Python form", _WAY_OUT
        )

    def within_range(stored: Any) -> Any:
        try:
            return convert(stored)
        except OverflowError as error:
            raise DataError(
                f"column {column!r} holds a value outside Python's range", _WAY_OUT
            ) from error

    return within_range


def _temporal(kind: str, zoned: bool) -> Converter | None:
    if kind not in ("tss", "tsm", "tsu", "tsn", "ttu", "ttn"):
        others: dict[str, Converter] = {"tdD": _date, "tin": _interval}
        return others.get(kind)
    times, per = _MICROSECONDS[kind[2]]
    if kind.startswith("tt"):
        return lambda ticks: _time(ticks // per)
    epoch = _EPOCH.replace(tzinfo=dt.timezone.utc) if zoned else _EPOCH
    return lambda ticks: _timestamp(epoch, ticks, ticks * times // per)


def _map(entries: list[dict[str, Any]]) -> Any:
    pairs = [(entry["key"], entry["value"]) for entry in entries]
    return pairs if pairs and isinstance(pairs[0][0], list | dict) else dict(pairs)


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


def _interval(data: bytes) -> dt.timedelta:
    months, days, nanoseconds = struct.unpack("iiq", data)
    return dt.timedelta(30 * months + days, 0, nanoseconds // 1000)
