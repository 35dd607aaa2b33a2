"""Where dbt looks for the adapter of `type: silt`."""

from silt._dbt import Plugin

__all__ = ["Plugin"]
