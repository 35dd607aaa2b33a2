"""Loads every module in fixtures/ as a plugin, so that each topic keeps its fixtures apart."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
pytest_plugins = [f"fixtures.{path.stem}" for path in Path(__file__).parent.glob("fixtures/*.py")]
