"""The dbt adapter. Its SQL is in dbt/include/silt, and docs/dbt.md is its manual."""

try:
    from dbt.adapters.base import AdapterPlugin
except ImportError as missing:
    raise ImportError("silt's dbt adapter needs dbt: install silt-delta[dbt]") from missing

from dbt.include import silt as macros
from silt._dbt.adapter import SiltAdapter
from silt._dbt.profile import SiltCredentials

Plugin = AdapterPlugin(
    adapter=SiltAdapter, credentials=SiltCredentials, include_path=macros.__path__[0]
)
