"""A Unity Catalog server on loopback: the real one if `scripts/fetch-jars unity` could get it, and
otherwise the stand-in. SILT_UNITY_JARS names another folder that holds the server's jars."""

import contextlib
import http.client
import json
import os
import socket
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness import DEPS, ROOT
from harness.proxy import ALWAYS, Proxy
from harness.service import running

API = "/api/2.1/unity-catalog"
JARS = Path(os.environ.get("SILT_UNITY_JARS", DEPS / "unity"))
IS_REAL = any(JARS.glob("unitycatalog-server-*.jar"))


class RefusalError(Exception):
    """The server did not answer with a 2xx."""


@dataclass
class Server:
    port: int
    token: str

    def call(self, method, path, body=None):
        """One request, made without silt. `path` is below the API's root."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, API + path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read()
        if reply.status >= 300:
            raise RefusalError(f"{reply.status}: {text.decode()}")
        return json.loads(text) if text.startswith(b"{") else None

    def secret(self, endpoint=None):
        endpoint = endpoint or f"http://127.0.0.1:{self.port}"
        return (
            f"CREATE OR REPLACE SECRET (TYPE unity_catalog, TOKEN '{self.token}', "
            f"ENDPOINT '{endpoint}');"
        )


def _answers(port):
    try:
        Server(port, "").call("GET", "/catalogs")
    except RefusalError:
        pass
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _real_server(folder, authorization, bucket_keys):
    settings = {
        "server.authorization": "enable" if authorization else "disable",
        "server.managed-table.enabled": "true",
        "server.managed-table.use-delta-api-only": "true",
        "storage-root.tables": (folder / "tables").as_uri(),
    }
    # With a session token the server hands these out as they are, and never calls AWS.
    names = ("bucketPath", "accessKey", "secretKey", "sessionToken")
    settings |= {f"s3.{name}.0": value for name, value in zip(names, bucket_keys, strict=False)}
    conf = folder / "etc/conf"
    conf.mkdir(parents=True)
    (conf / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-cp", JARS / "*"]
    command += [ROOT / "tests/services/unity/Launcher.java", port]
    with running("Unity Catalog", command, folder, lambda: _answers(port)):
        token = (conf / "token.txt").read_text().strip() if authorization else "not-checked"
        yield Server(port, token)


@contextlib.contextmanager
def _stand_in(folder, authorization, bucket_keys):
    from harness.unity_stand_in import StandIn  # noqa: PLC0415 - its models are slow to import

    token = uuid.uuid4().hex
    catalog = StandIn((folder / "tables").as_uri(), token if authorization else None, bucket_keys)
    with Proxy() as listener:
        listener.on("", "", lambda request, _forward: catalog.serve(request), times=ALWAYS)
        yield Server(listener.port, token)
    assert not catalog.violations, "\n".join(catalog.violations)


def run_server(folder, authorization=False, bucket_keys=()):
    """`bucket_keys` is an S3 bucket's URL, and the key id, secret and session token to vend."""
    return (_real_server if IS_REAL else _stand_in)(folder, authorization, bucket_keys)


class Catalog:
    """A new catalog with the schema "s". The script `attach` makes it "c", by way of `proxy`."""

    def __init__(self, server, proxy, **members):
        self.server, self.proxy = server, proxy
        self.name = f"c{uuid.uuid4().hex[:12]}"
        server.call("POST", "/catalogs", {"name": self.name, **members})
        server.call("POST", "/schemas", {"name": "s", "catalog_name": self.name})
        self.secret = server.secret(proxy.url)
        self.attach = (
            f"{self.secret} ATTACH '{self.name}' AS c (TYPE unity_catalog, DEFAULT_SCHEMA 's');"
        )

    def describe(self, table):
        return self.server.call("GET", f"/tables/{self.name}.s.{table}")

    def load(self, table):
        return self.server.call("GET", f"/delta/v1/catalogs/{self.name}/schemas/s/tables/{table}")

    def folder(self, table):
        return Path(unquote(urlsplit(self.describe(table)["storage_location"]).path))

    def register(self, table, location, columns, **members):
        """Adds an external table, as another client would. `columns` maps names to Delta types."""
        described = [
            {
                "name": name,
                "position": position,
                "nullable": True,
                "type_name": {"integer": "INT"}.get(kind, kind.upper()),
                "type_text": kind,
                "type_json": json.dumps(
                    {"name": name, "type": kind, "nullable": True, "metadata": {}}
                ),
            }
            for position, (name, kind) in enumerate(columns.items())
        ]
        for index, name in enumerate(members.pop("partition_by", [])):
            described[list(columns).index(name)]["partition_index"] = index
        entry = {"name": table, "catalog_name": self.name, "schema_name": "s"}
        entry |= {"table_type": "EXTERNAL", "data_source_format": "DELTA", "columns": described}
        self.server.call("POST", "/tables", entry | {"storage_location": str(location)} | members)
