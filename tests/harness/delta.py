"""A Delta table as others see it: its files on disk, and its rows according to delta-rs."""

import json
from pathlib import Path

import deltalake
import pyarrow as pa


def commit_path(table, version):
    return Path(table, "_delta_log", f"{version:020}.json")


def versions(table):
    """The versions that have a commit file, in order."""
    return sorted(int(path.stem) for path in Path(table).glob(f"_delta_log/{'[0-9]' * 20}.json"))


def actions(table, version, kind=None):
    """One commit's actions; with a `kind` such as "add", the bodies of just those."""
    found = [json.loads(line) for line in commit_path(table, version).read_bytes().splitlines()]
    return found if kind is None else [action[kind] for action in found if kind in action]


def write_commit(table, version, commit):
    """Writes a commit file that holds exactly the given actions."""
    path = commit_path(table, version)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(action) + "\n" for action in commit))


def data_files(table):
    """Every Parquet file outside the log, whether or not a version uses it."""
    return sorted(path for path in Path(table).rglob("*.parquet") if "_delta_log" not in path.parts)


def deltars_table(table, version=None, sql="SELECT * FROM t", storage_options=None):
    """A query by delta-rs, as a pyarrow table. Its SQL engine applies deletion vectors."""
    opened = deltalake.DeltaTable(str(table), version=version, storage_options=storage_options)
    return pa.table(deltalake.QueryBuilder().register("t", opened).execute(sql).read_all())


def deltars_rows(table, version=None, sql="SELECT * FROM t ORDER BY 1", storage_options=None):
    """The same as tuples, with values in the form that `Session.rows` gives them."""
    columns = deltars_table(table, version, sql, storage_options).columns
    return list(zip(*(c.to_pylist(maps_as_pydicts="strict") for c in columns), strict=True))
