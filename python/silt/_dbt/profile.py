"""A target in profiles.yml, and the statements that open each of its sessions."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from dbt.adapters.contracts.connection import Credentials
from dbt_common.exceptions import DbtRuntimeError

from silt._params import quote_name, quote_text


def literal(value: object) -> str:
    if isinstance(value, bool | int | float):
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return quote_text(str(value))


def _options(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{quote_name(str(key))} {literal(value)}" for key, value in options.items())


def _entries(entries: Any, section: str, *required: str) -> Iterator[dict[str, Any]]:
    """Copies of a section's entries. An error shows none of them, since they may be secret."""
    for entry in entries if isinstance(entries, list) else [None]:
        if not isinstance(entry, dict) or not all(entry.get(key) for key in required):
            raise DbtRuntimeError(
                f"`{section}` in the profile must be a list, and each entry needs "
                + " and ".join(f"`{key}`" for key in required)
            )
        yield dict(entry)


@dataclasses.dataclass
class SiltCredentials(Credentials):
    database: str = "warehouse"
    schema: str = "main"
    warehouse: str = ""
    # dbt would print a value that does not fit its declared type.
    secrets: Any = dataclasses.field(default_factory=list, repr=False)
    attach: Any = dataclasses.field(default_factory=list)
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def __pre_deserialize__(cls, data: dict[str, Any]) -> Any:
        if not data.get("warehouse"):
            raise DbtRuntimeError("a target of `type: silt` needs `warehouse:`, a folder or a URL")
        return super().__pre_deserialize__(data)

    @property
    def type(self) -> str:
        return "silt"

    @property
    def unique_field(self) -> str:
        return self.warehouse

    def _connection_keys(self) -> tuple[str, ...]:
        return ("warehouse", "database", "schema")

    def opening_statements(self) -> Iterator[str]:
        for number, secret in enumerate(_entries(self.secrets, "secrets", "type")):
            name = secret.pop("name", None)
            # Unity Catalog's default secret is the one without a name.
            if not name and not str(secret["type"]).lower().startswith(("uc", "unity")):
                name = f"dbt_{number}"
            yield f"CREATE SECRET {quote_name(name) if name else ''} ({_options(secret)})"
        for key, value in self.settings.items():
            yield f"SET {quote_name(key)} = {literal(value)}"
        for entry in _entries(self.attach, "attach", "path", "alias"):
            path, alias = quote_text(entry.pop("path")), quote_name(entry.pop("alias"))
            if str(entry.get("type", "duckdb")).lower() == "duckdb":
                entry["read_only"] = True  # each thread opens it, and two writers would ruin it
            yield f"ATTACH {path} AS {alias} ({_options(entry)})"
