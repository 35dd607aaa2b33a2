"""Seeded Arrow tables of every Delta type but VARIANT, with the values that writers get wrong."""

import random
from decimal import Context, Decimal

import numpy as np
import pyarrow as pa

PRIMITIVES = [
    pa.bool_(),
    pa.int8(),
    pa.int16(),
    pa.int32(),
    pa.int64(),
    pa.float32(),
    pa.float64(),
    *(pa.decimal128(*size) for size in [(3, 1), (9, 0), (18, 4), (19, 19), (28, 2), (38, 10)]),
    pa.string(),
    pa.binary(),
    pa.date32(),
    pa.timestamp("us"),
    pa.timestamp("us", "UTC"),
]
FIRST_DAY, LAST_DAY = -700_000, 2_900_000
MICROS_PER_DAY = 86_400_000_000


class Tables:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)

    def nested_type(self, depth=3):
        inner = self.random.choice(PRIMITIVES) if depth == 1 else self.nested_type(depth - 1)
        other = self.random.choice(PRIMITIVES)
        return self.random.choice(
            [
                pa.list_(inner),
                pa.struct({"a": inner, "b": other}),
                pa.map_(self.random.choice([pa.string(), pa.int64()]), inner),
            ]
        )

    def schema(self):
        types = [*PRIMITIVES, *(self.nested_type(depth) for depth in (1, 1, 2, 2, 3))]
        return pa.schema({f"c{number}": kind for number, kind in enumerate(types)})

    def table(self, schema, first_id, count):
        columns = {field.name: self.column(field.type, count) for field in schema}
        return pa.table({"id": np.arange(first_id, first_id + count), **columns})

    def column(self, kind, count):
        """Few values or many; in runs or in none; with no NULLs, some, long stretches or only."""
        distinct = min(self.random.choice([1, 3, 300, 3000, count]), count) or 1
        picks = self.numbers.integers(0, distinct, count)
        if distinct == count:
            picks = np.arange(count)
        if self.random.random() < 0.3:
            picks.sort()
        nulls = self.numbers.random(count) < self.random.choice([0, 0, 0, 0.01, 0.01, 0.5, 0.5, 1])
        if self.random.random() < 0.15:
            nulls[: count // 2] = True
        return self.values(kind, distinct).take(pa.array(picks, mask=nulls))

    def values(self, kind, count):
        if pa.types.is_struct(kind):
            children = [self.column(field.type, count) for field in kind]
            return pa.StructArray.from_arrays(children, fields=list(kind))
        if pa.types.is_list(kind) or pa.types.is_map(kind):
            offsets = np.append(0, self.numbers.integers(0, 4, count).cumsum()).astype("int32")
            total = int(offsets[-1])
            if pa.types.is_list(kind):
                return pa.ListArray.from_arrays(offsets, self.column(kind.value_type, total))
            keys = pa.array(np.arange(total) % 50).cast(kind.key_type)
            return pa.MapArray.from_arrays(offsets, keys, self.column(kind.item_type, total))
        if pa.types.is_floating(kind):
            return self.floats(kind, count)
        if pa.types.is_decimal(kind):
            most, exact = 10**kind.precision - 1, Context(prec=40)
            drawn = [self.random.randint(-most, most) for _ in range(min(count, 500))]
            pool = [Decimal(n).scaleb(-kind.scale, exact) for n in [*drawn, most, -most, 0, -1]]
            return pa.array(pool, kind).take(self.numbers.integers(0, len(pool), count))
        if kind in (pa.string(), pa.binary()):
            starts = ["", "é", "\0", "m" * 11, "😀" * 20, "\x7f" * 70, "z" * 300]
            starts = self.random.sample(starts, 2)
            ends = self.numbers.integers(0, 10 ** self.random.choice([1, 6, 15]), count)
            texts = [starts[end % 2] + (str(end) if end else "") for end in ends.tolist()]
            if kind == pa.string():
                return pa.array(texts, kind)
            return pa.array([text.encode().replace(b"\x7f", b"\xff") for text in texts], kind)
        if kind == pa.bool_():
            return pa.array(self.numbers.random(count) < 0.5)
        return self.integers(kind, count)

    def integers(self, kind, count):
        stored = np.dtype(f"int{kind.bit_width}")
        low, high = np.iinfo(stored).min, np.iinfo(stored).max
        if pa.types.is_temporal(kind):
            unit = 1 if kind == pa.date32() else MICROS_PER_DAY
            low, high = FIRST_DAY * unit, LAST_DAY * unit
        if self.random.random() < 0.3:
            low, high = -100, 100
        drawn = self.numbers.integers(low, high, count, dtype=stored, endpoint=True)
        drawn[1:3] = [low, high][: len(drawn[1:3])]
        return pa.array(drawn).view(kind)

    def floats(self, kind, count):
        drawn = self.numbers.normal(0, 1000, count).astype(f"float{kind.bit_width}")
        odd = self.random.choice(
            [[0.0, -0.0], [-0.0, 0.0, np.inf, -np.inf], [np.nan, -np.nan, 0.0]]
        )
        drawn[: len(odd)] = odd[:count]
        return pa.array(drawn)


def _as_bits(kind):
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _as_bits(field.type) for field in kind})
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _as_bits(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_as_bits(kind.value_type))
    return {pa.float32(): pa.int32(), pa.float64(): pa.int64()}.get(kind, kind)


def assert_same_bits(found, expected):
    """In any order of rows. `expected` is in the order of its ids."""
    found = found.select(expected.column_names).cast(expected.schema).sort_by("id")
    for field in expected.schema:
        got, wanted = (
            table[field.name].combine_chunks().view(_as_bits(field.type))
            for table in (found, expected)
        )
        assert got.equals(wanted), f"{field}: {wanted.diff(got)[:500] if len(got) < 999 else ''}"
