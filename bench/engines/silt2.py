"""silt on DuckDB 2.0, whose library the runner puts first on the search path."""

from bench.engines import silt


class Engine(silt.Engine):
    def __init__(self) -> None:
        super().__init__()
        [(version,)] = self.rows("SELECT version()")
        if not version.startswith("v2."):
            raise RuntimeError(f"this is DuckDB {version}: run scripts/fetch-library duckdb2")
