"""silt through ADBC. `python -m silt.adbc` prints the driver's manifest, for other languages."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from silt import _native
from silt._connection import Location

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection

__all__ = ["connect"]

_ENTRYPOINT = "AdbcSiltInit"


def _library() -> str:
    package = Path(_native.__file__).resolve().parent
    in_wheel, in_build = package / "lib/libsilt.so", package.parent.parent / "libsilt.so"
    return str(in_wheel if in_wheel.exists() else in_build)


def connect(
    warehouse: Location | None = None, *, read_only: bool = False, autocommit: bool = False
) -> "Connection":
    """Opens a warehouse folder or URL. As with any ADBC driver, nothing lands until `commit`."""
    try:
        from adbc_driver_manager import dbapi  # noqa: PLC0415 - the manifest needs no extra
    except ImportError as missing:
        raise ImportError(
            "silt.adbc needs ADBC's driver manager: install silt-delta[adbc]"
        ) from missing
    options = {"adbc.connection.readonly": "true" if read_only else "false"}
    if warehouse is not None:
        options["uri"] = os.fspath(warehouse)
    return dbapi.connect(
        driver=_library(), entrypoint=_ENTRYPOINT, db_kwargs=options, autocommit=autocommit
    )


if __name__ == "__main__":
    _path = json.dumps(_library(), ensure_ascii=False)
    print(
        f'manifest_version = 1\nname = "silt"\nversion = "{_native.version}"\n\n'
        '[ADBC]\nversion = "1.1.0"\n\n'
        f'[Driver]\nentrypoint = "{_ENTRYPOINT}"\nshared = {_path}'
    )
