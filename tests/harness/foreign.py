"""Delta tables put together file by file, the way that other writers leave them."""

import json
import re
import struct
import uuid
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from harness.delta import write_commit

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_VECTOR_MAGIC, _ROARING_WITHOUT_RUNS = 1681511377, 12346


def field(name, kind, *, physical=None, number=None, was=None):
    """A column. `physical` and `number` map it, and `was` is the type that it was widened from."""
    metadata = {}
    if number is not None:
        metadata["delta.columnMapping.physicalName"] = physical or f"col-{number}"
        metadata["delta.columnMapping.id"] = number
    if was:
        metadata["delta.typeChanges"] = [{"fromType": was, "toType": kind}]
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def struct_of(*fields):
    return {"type": "struct", "fields": list(fields)}


def array_of(element):
    return {"type": "array", "elementType": element, "containsNull": True}


def map_of(key, value):
    return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}


def _z85(data):
    words = struct.iter_unpack(">I", data + b"\0" * (-len(data) % 4))
    return "".join(_Z85[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))


def _bitmap(rows):
    """A vector of at most 4,096 row numbers in each block of 65,536."""
    blocks = {}
    for row in sorted(rows):
        blocks.setdefault(row >> 16, []).append(row & 0xFFFF)
    head = struct.pack("<II", _ROARING_WITHOUT_RUNS, len(blocks))
    head += b"".join(struct.pack("<HH", key, len(low) - 1) for key, low in blocks.items())
    offsets, body = b"", b""
    for low in blocks.values():
        offsets += struct.pack("<I", len(head) + 4 * len(blocks) + len(body))
        body += struct.pack(f"<{len(low)}H", *low)
    return struct.pack("<IQI", _VECTOR_MAGIC, 1, 0) + head + offsets + body


class ForeignTable:
    """Each of `add`, `commit` and the constructor writes one version. Use it in an f-string."""

    def __init__(self, path, *fields, partitions=(), features=(), properties=None):
        self.path, self.version = Path(path).resolve(), -1
        protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
        if features:
            names = list(features)
            protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
            protocol |= {"readerFeatures": names, "writerFeatures": names}
        self.metadata = {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(struct_of(*fields)),
            "partitionColumns": list(partitions),
            "configuration": properties or {},
        }
        self.commit({"protocol": protocol}, {"metaData": self.metadata})

    def __str__(self):
        return f"delta_scan('{self.path}')"

    def commit(self, *actions):
        self.version += 1
        write_commit(self.path, self.version, actions)

    def file(self, rows, *, name=None, partition=None, stats=None, **parquet_options):
        """Writes a data file, and returns the body of its add action."""
        name = name or f"{uuid.uuid4()}.parquet"
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(rows), self.path / name, store_schema=False, **parquet_options)
        add = {
            "path": quote(name),
            "partitionValues": partition or {},
            "size": (self.path / name).stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
        }
        if stats is not None:
            add["stats"] = stats if isinstance(stats, str) else json.dumps(stats)
        return add

    def add(self, rows, *, vector=None, **options):
        add = self.file(rows, **options) | ({"deletionVector": vector} if vector else {})
        self.commit({"add": add})
        return add

    def adopt(self, path):
        """Adds a file that something else wrote into the table's folder."""
        add = {"path": quote(path.name), "partitionValues": {}, "size": path.stat().st_size}
        self.commit({"add": add | {"modificationTime": 0, "dataChange": True}})

    def vector(self, rows, storage="i"):
        """Stores a deletion vector inline ("i"), by relative ("u") or by absolute path ("p")."""
        data, name = _bitmap(rows), uuid.uuid4()
        descriptor = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(rows)}
        if storage == "i":
            return descriptor | {"pathOrInlineDv": _z85(data)}
        path = self.path / f"deletion_vector_{name}.bin"
        size, checksum = struct.pack(">I", len(data)), struct.pack(">I", zlib.crc32(data))
        path.write_bytes(b"\1" + size + data + checksum)
        where = _z85(name.bytes) if storage == "u" else path.as_uri()
        return descriptor | {"pathOrInlineDv": where, "offset": 1}


def bounds(column, low, high, rows=1, nulls=0):
    """The statistics of a file with one column."""
    return {
        "numRecords": rows,
        "minValues": {column: low},
        "maxValues": {column: high},
        "nullCount": {column: nulls},
    }


def explained(db, sql, parameters=None):
    """What EXPLAIN says about the files of a query's Delta tables."""
    return dict(db.rows(f"EXPLAIN {sql}", parameters))["delta_files"]


def kept(db, sql, parameters=None):
    """How many files a query reads, over all its tables."""
    return sum(map(int, re.findall(r"kept (\d+) of", explained(db, sql, parameters))))


class Read(NamedTuple):
    files: int
    groups: int
    size: int


def read(db, sql, parameters=None):
    """What running the query reads of all its tables, by EXPLAIN ANALYZE."""
    said = explained(db, f"ANALYZE {sql}", parameters)
    found = re.findall(r"read (\d+) files, (\d+) of their \d+ row groups, (\d+) bytes", said)
    return Read(*(sum(int(line[n]) for line in found) for n in range(3)))
