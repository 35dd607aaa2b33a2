import duckdb
import pytest


@pytest.fixture
def plain():
    """DuckDB without silt, of the release that silt embeds."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection
