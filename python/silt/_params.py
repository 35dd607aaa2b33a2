"""Python values as statement parameters, and names as SQL text."""

import datetime as dt
import decimal
import numbers
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from silt._errors import misuse

if TYPE_CHECKING:
    from silt._native import Param

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]

_NULL, _BOOL, _INT, _DOUBLE, _TEXT, _BLOB = range(6)  # silt_param_kind


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def encode(parameters: Parameters | None) -> "list[Param]":
    if parameters is None:
        return []
    if isinstance(parameters, Mapping):
        return [_param(str(name), value) for name, value in parameters.items()]
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Iterable):
        raise misuse("parameters must be a sequence or a mapping", "Put a single one in a list.")
    return [_param(None, value) for value in parameters]


def encode_sets(sets: Iterable[Parameters]) -> "tuple[list[Param], int]":
    """The parameters of one set after another, and the number of sets."""
    params: list[Param] = []
    count = width = 0
    for count, parameters in enumerate(sets, 1):
        one = encode(parameters)
        if count > 1 and len(one) != width:
            raise misuse(f"parameter set {count} has {len(one)} values, but the first has {width}")
        width = len(one)
        params += one
    return params, count


def _param(name: str | None, value: Any) -> "Param":
    value = _plain(value)
    if value is None:
        return name, _NULL, None, 0, 0.0, b""
    if isinstance(value, bool):
        return name, _BOOL, None, value, 0.0, b""
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return name, _INT, None, value, 0.0, b""
    if isinstance(value, float):
        return name, _DOUBLE, None, 0, value, b""
    if isinstance(value, str):
        return name, _TEXT, None, 0, 0.0, value
    if isinstance(value, bytes):
        return name, _BLOB, None, 0, 0.0, value
    return name, _TEXT, _type([value]), 0, 0.0, _text(value)


def _plain(value: Any) -> Any:
    """Turns look-alikes, such as NumPy's scalars and arrays, into the built-in they stand for."""
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple):
        return list(value)
    if type(value).__name__ in ("NaTType", "NAType"):  # pandas.NaT and pandas.NA
        return None
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):
        value = value.astype(f"{value.dtype.kind}8[us]")  # nanoseconds would come as integers
    return value.tolist() if hasattr(value, "tolist") else value


_SIMPLE_TYPES: dict[type, str] = {
    bool: "BOOLEAN",
    str: "VARCHAR",
    bytes: "BLOB",
    uuid.UUID: "UUID",
    dt.timedelta: "INTERVAL",
    dt.datetime: "TIMESTAMP",
    dt.date: "DATE",
    dt.time: "TIME",
}


def _type(values: list[Any]) -> str:
    """The SQL type that holds all of `values` exactly."""
    values = [value for value in map(_plain, values) if value is not None]
    if not values:
        return '"NULL"'  # which casts to any type, so an empty list suits any column
    if all(isinstance(value, list) for value in values):
        return _type([item for value in values for item in value]) + "[]"
    if all(isinstance(value, Mapping) and value for value in values):
        names = dict.fromkeys(name for value in values for name in value)
        fields = (f"{quote_name(str(n))} {_type([v.get(n) for v in values])}" for n in names)
        return f"STRUCT({', '.join(fields)})"
    if all(
        isinstance(v, numbers.Real | decimal.Decimal) and not isinstance(v, bool) for v in values
    ):
        return _number_type(values)
    found = {_simple_type(value) for value in values}
    if len(found) > 1:
        raise misuse(f"a list parameter mixes the types {', '.join(sorted(found))}")
    return found.pop()


def _simple_type(value: Any) -> str:
    for python_type, name in _SIMPLE_TYPES.items():
        if isinstance(value, python_type):
            return name + "TZ" if getattr(value, "tzinfo", None) else name
    raise misuse(f"a {type(value).__name__} cannot be a parameter here")


def _number_type(values: list[Any]) -> str:
    if all(isinstance(value, int) for value in values):
        return "BIGINT" if all(-(2**63) <= value < 2**63 for value in values) else "HUGEINT"
    if not all(
        isinstance(v, int | decimal.Decimal) and decimal.Decimal(v).is_finite() for v in values
    ):
        return "DOUBLE"
    exact = [decimal.Decimal(value) for value in values]
    scale = max(0, *(-int(value.as_tuple().exponent) for value in exact))
    digits = max(1, scale + max(0, *(value.adjusted() + 1 for value in exact)))
    if digits > 38:
        raise misuse(f"a decimal parameter needs {digits} digits, and the most is 38")
    return f"DECIMAL({digits}, {scale})"


def _text(value: Any) -> str:
    """The text that a cast to the value's type reads back."""
    if isinstance(value, list):
        return "[" + ", ".join(map(_nested_text, value)) + "]"
    if isinstance(value, Mapping):
        fields = (f"{_nested_text(str(name))}: {_nested_text(v)}" for name, v in value.items())
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, dt.timedelta):
        return f"{value.days} days {value.seconds * 10**6 + value.microseconds} microseconds"
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        return "".join(f"\\x{byte:02X}" for byte in value)
    return str(value)


def _nested_text(value: Any) -> str:
    value = _plain(value)
    if value is None:
        return "NULL"
    if isinstance(value, list | Mapping):
        return _text(value)
    return "'" + _text(value).replace("\\", "\\\\").replace("'", "\\'") + "'"
