"""Parquet files put together byte by byte, for what today's writers no longer write."""

import struct
from typing import NamedTuple

from harness.foreign import ForeignTable, field

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, _, DECIMAL, DATE = range(7)
UINT_32 = 13
PLAIN, RLE, BIT_PACKED = 0, 3, 4
UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4 = range(6)
_FORMATS = {INT32: "<i", INT64: "<q", FLOAT: "<f", DOUBLE: "<d"}


class Long(int):
    """Thrift's i64. Any other int is an i32."""


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _kind(value):
    kinds = {bool: 1 if value else 2, int: 5, Long: 6, bytes: 8, str: 8, list: 9, dict: 12}
    return kinds[type(value)]


def thrift(value):
    """The compact protocol. A struct is a dict by field id, in which None is left out."""
    if isinstance(value, bool):
        return bytes([_kind(value)])
    if isinstance(value, int):
        return _varint(value << 1 ^ value >> 63)
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return _varint(len(data)) + data
    if isinstance(value, list):
        kind = _kind(value[0]) if value else 12
        return bytes([0xF0 | kind]) + _varint(len(value)) + b"".join(map(thrift, value))
    fields = [(key, item) for key, item in sorted(value.items()) if item is not None]
    parts = [
        bytes([_kind(item)]) + thrift(key) + (b"" if isinstance(item, bool) else thrift(item))
        for key, item in fields
    ]
    return b"".join(parts) + b"\0"


def plain(kind, values):
    if kind == BYTE_ARRAY:
        return b"".join(struct.pack("<I", len(value)) + value for value in values)
    return b"".join(struct.pack(_FORMATS[kind], v) if kind in _FORMATS else v for v in values)


class Leaf(NamedTuple):
    """A primitive node and its one chunk. `levels` are (repetition, definition) pairs, and default
    to a row for each value. `element`, `header` and `metadata` override Thrift fields by id."""

    name: str
    kind: int
    values: list
    repetition: int = REQUIRED
    levels: list | None = None
    converted: int | None = None
    element: dict | None = None
    header: dict | None = None
    metadata: dict | None = None
    level_encoding: int = RLE
    page_levels: int = 1000
    codec: int = UNCOMPRESSED
    compress: object = bytes


class Group(NamedTuple):
    name: str
    children: list
    repetition: int = REQUIRED
    converted: int | None = None


def _encode_levels(levels, greatest, encoding):
    width = greatest.bit_length()
    if not width:
        return b""
    if encoding == RLE:
        return plain(BYTE_ARRAY, [b"".join(bytes([2, level]) for level in levels)])
    bits = "".join(f"{level:0{width}b}" for level in levels)
    return bytes(int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))


def _pages(leaf, levels, most):
    values, encoding, pages = iter(leaf.values), leaf.level_encoding, b""
    for at in range(0, len(levels), leaf.page_levels):
        repetitions, definitions = zip(*levels[at : at + leaf.page_levels], strict=True)
        body = _encode_levels(repetitions, most[0], encoding)
        body += _encode_levels(definitions, most[1], encoding)
        body += plain(leaf.kind, [next(values) for level in definitions if level == most[1]])
        stored = leaf.compress(body)
        data = {1: len(definitions), 2: PLAIN, 3: encoding, 4: encoding}
        header = {1: 0, 2: len(body), 3: len(stored), 5: data} | (leaf.header or {})
        pages += thrift(header) + stored
    return pages


def parquet_bytes(*nodes, footer=None):
    """A file of one row group. `footer` overrides the fields of FileMetaData."""
    data, schema, chunks, rows = bytearray(b"PAR1"), [{4: "root", 5: len(nodes)}], [], []

    def visit(node, path, repetition, definition):
        path = [*path, node.name]
        most = repetition + (node.repetition == REPEATED), definition + (node.repetition > REQUIRED)
        element = {3: node.repetition, 4: node.name, 6: node.converted}
        if isinstance(node, Group):
            schema.append(element | {5: len(node.children)})
            for child in node.children:
                visit(child, path, *most)
            return
        schema.append(element | {1: node.kind} | (node.element or {}))
        levels = node.levels or [(0, most[1])] * len(node.values)
        pages, start = _pages(node, levels, most), Long(len(data))
        sizes = {5: Long(len(levels)), 6: Long(len(pages)), 7: Long(len(pages)), 9: start}
        metadata = {1: node.kind, 2: [PLAIN], 3: path, 4: node.codec} | sizes
        chunks.append({2: start, 3: metadata | (node.metadata or {})})
        rows.append(Long(sum(level[0] == 0 for level in levels)))
        data.extend(pages)

    for node in nodes:
        visit(node, [], 0, 0)
    group = {1: chunks, 2: Long(len(data)), 3: rows[0]}
    end = thrift({1: 1, 2: schema, 3: rows[0], 4: [group]} | (footer or {}))
    return bytes(data) + end + struct.pack("<I", len(end)) + b"PAR1"


def table_of(kind, node, footer=None):
    """A table with one column of that Delta type, and one file that stores it as `node`."""
    table = ForeignTable("t", field(node.name, kind))
    (table.path / "data.parquet").write_bytes(parquet_bytes(node, footer=footer))
    table.adopt(table.path / "data.parquet")
    return table
