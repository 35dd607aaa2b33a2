"""DuckDB, with extensions from their PyPI packages and never from the network."""

import importlib.resources

import duckdb

from bench.job import text


def connect(*extensions: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for name in extensions:
        folder = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
        path = folder / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"
        connection.execute(f"LOAD {text(path)}")
    return connection
