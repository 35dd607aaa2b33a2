"""Random nested Arrow types and values of them, with the edges that readers get wrong."""

import datetime
import decimal
import math
import struct

import pyarrow as pa

from harness.foreign import array_of, field, map_of, struct_of

_EXACT = decimal.Context(prec=40)
_EPOCH = datetime.datetime(1970, 1, 1)
_NAMES = {
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
    pa.timestamp("us", "UTC"): "timestamp",
    pa.timestamp("us"): "timestamp_ntz",
}
PRIMITIVES = [*_NAMES, *(pa.decimal128(digits, 2) for digits in (4, 9, 18, 25, 38))]


def delta_type(kind):
    if pa.types.is_struct(kind):
        return struct_of(*(field(part.name, delta_type(part.type)) for part in kind))
    if pa.types.is_map(kind):
        return map_of(delta_type(kind.key_type), delta_type(kind.item_type))
    if pa.types.is_list(kind):
        return array_of(delta_type(kind.value_type))
    return _NAMES.get(kind) or f"decimal({kind.precision},{kind.scale})"


def random_field(rng, name, depth):
    """Its type is nested `depth` deep at most, and once at least unless that is 0."""

    def inner(name):
        return random_field(rng, name, rng.randrange(depth))

    shape = rng.choice(["struct", "list", "map"]) if depth else None
    if shape == "struct":
        kind = pa.struct([inner(f"f{number}") for number in range(rng.randint(1, 3))])
    elif shape == "list":
        kind = pa.list_(inner("element"))
    elif shape == "map":
        kind = pa.map_(rng.choice([pa.string(), pa.int32()]), inner("value"))
    else:
        kind = rng.choice(PRIMITIVES)
    return pa.field(name, kind, nullable=rng.random() < 0.8)


def _whole(rng, least, most):
    if rng.random() < 0.05:
        return rng.choice([least, most, 0])
    return rng.randint(least, most) >> rng.choice([0, 0, most.bit_length() // 2])


def _primitive(rng, kind):
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        return _whole(rng, -(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1)
    if pa.types.is_floating(kind):
        if rng.random() < 0.02:
            return rng.choice([math.nan, math.inf, -math.inf, 0.0, -0.0])
        number = rng.uniform(-1e6, 1e6)
        return struct.unpack("f", struct.pack("f", number))[0] if kind == pa.float32() else number
    if pa.types.is_decimal(kind):
        most = 10**kind.precision - 1
        return decimal.Decimal(_whole(rng, -most, most)).scaleb(-kind.scale, _EXACT)
    if pa.types.is_string(kind):
        start = rng.choice(["", "", "a shared start ", "ñ" * 70])
        return start + "".join(rng.choices("abc '€😀", k=rng.randrange(14)))
    if pa.types.is_binary(kind):
        return rng.choice([b"", b"\xff" * 70]) + rng.randbytes(rng.randrange(14))
    days = rng.choice([rng.randint(-700000, -150000), rng.randint(-9000, 2000000)])
    moment = _EPOCH + datetime.timedelta(days, microseconds=rng.randrange(86400 * 10**6))
    return (
        moment.date() if pa.types.is_date(kind) else moment.replace(tzinfo=kind.tz and datetime.UTC)
    )


def _value(rng, part, nulls):
    kind = part.type
    if part.nullable and rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {inner.name: _value(rng, inner, nulls) for inner in kind}
    if not pa.types.is_nested(kind):
        return _primitive(rng, kind)
    length = range(rng.choice([0, 1, 1, 2, 3]))
    if pa.types.is_map(kind):
        return {_primitive(rng, kind.key_type): _value(rng, kind.item_field, nulls) for _ in length}
    return [_value(rng, kind.value_field, nulls) for _ in length]


def sql_order(value):
    """A key that sorts as SQL does, with NaN equal to itself and above all else."""
    return (1, 0) if isinstance(value, float) and math.isnan(value) else (0, value)


def random_column(rng, part, rows):
    """Few or many distinct values, often in order so that bounds tell pages apart."""
    nulls = rng.choice([0, 0.02, 0.3])
    choices = [_value(rng, part, nulls) for _ in range(rng.choice([3, 40, rows // 3]))]
    values = rng.choices(choices, k=rows)
    if not pa.types.is_nested(part.type) and rng.random() < 0.7:
        values.sort(key=lambda value: (-1, 0) if value is None else sql_order(value))
    return values


def random_table(rng, rows):
    """The schema, and the values by column: a row number, each primitive type, and nested ones."""
    parts = [pa.field(f"p{n}", kind, rng.random() < 0.8) for n, kind in enumerate(PRIMITIVES)]
    parts += [random_field(rng, f"n{number}", 3) for number in range(5)]
    columns = {part.name: random_column(rng, part, rows) for part in parts}
    return pa.schema([("id", pa.int64()), *parts]), {"id": list(range(rows))} | columns
