"""Looks for values in every name and byte under a table, and in its Parquet files as decoded."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def local_files(folder):
    """Each name below the folder, with its bytes."""
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else b"" for p in paths}


def _decoded(content):
    """Rows, whole dictionaries and statistics."""
    file = pq.ParquetFile(io.BytesIO(content))
    names = [field.name for field in file.schema_arrow if pa.types.is_string(field.type)]
    table = pq.read_table(io.BytesIO(content), read_dictionary=names)
    words = [chunk.dictionary.to_pylist() for name in names for chunk in table[name].chunks]
    return repr((table.to_pylist(), words, file.metadata.to_dict())).encode()


def traces(files, *values):
    """The names of those `files` that hold any of the values."""
    found = []
    for name, content in files.items():
        text = name.encode() + content
        if content.startswith(b"PAR1") and content.endswith(b"PAR1") and len(content) > 8:
            text += _decoded(content)
        if any(str(value).encode() in text for value in values):
            found.append(name)
    return sorted(found)
