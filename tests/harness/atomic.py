"""An atomic schema's log, read as docs/atomic-format.md describes it, with none of silt's code."""

import json
import zlib
from pathlib import Path

LOG = "_schema.log"


def entry_path(schema, version):
    return Path(schema, LOG, f"{version:020}.json")


def parse(text):
    body, trailer = text.split(b"\n", 1)
    assert json.loads(trailer) == {"crc32": zlib.crc32(body)}
    return json.loads(body)


def encode(entry):
    body = json.dumps(entry).encode()
    return b'%s\n{"crc32":%d}\n' % (body, zlib.crc32(body))


def entries(schema):
    """Those of a local schema, oldest first."""
    paths = sorted(Path(schema, LOG).glob(f"{'[0-9]' * 20}.json"))
    return [parse(path.read_bytes()) for path in paths]


def live_tables(log):
    """Each table's record, by name, after all the entries of a log that was never cleaned."""
    tables = {}
    for entry in log:
        if entry["mode"] in ("off", "switching"):
            tables = {}
        tables |= {table["folder"]: table for table in entry["tables"]}
    return {table["name"]: table for table in tables.values() if table["standing"] == "live"}
