"""The SQLAlchemy dialect behind `create_engine("silt:///lake")`."""

try:
    import sqlalchemy  # noqa: F401
except ImportError as missing:
    raise ImportError(
        "silt.sqlalchemy needs SQLAlchemy: install silt-delta[sqlalchemy]"
    ) from missing

from silt.sqlalchemy._dialect import Dialect
from silt.sqlalchemy._types import TINYINT, Spelt

__all__ = ["TINYINT", "Dialect", "Spelt"]
