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
from urllib.parse import unquote, urlencode, urlsplit

import pytest

from harness import DEPS, ROOT
from harness.identity import AUDIENCE, IdentityProvider
from harness.proxy import ALWAYS, Proxy
from harness.service import running

API = "/api/2.1/unity-catalog"
CONTROL_API = "/api/1.0/unity-control"
JARS = Path(os.environ.get("SILT_UNITY_JARS", DEPS / "unity"))
IS_REAL = any(JARS.glob("unitycatalog-server-*.jar"))


def needs_jars(found):
    """Marks for tests that the stand-in cannot serve. Without their jars they are left to
    `make test-long`, where `require` says what is missing."""
    return [
        pytest.mark.unity,
        pytest.mark.xdist_group("unity"),
        *([] if found else [pytest.mark.long]),
    ]


class RefusalError(Exception):
    """The server did not answer with a 2xx."""


@dataclass
class Server:
    port: int
    token: str
    identities: IdentityProvider | None = None  # for the real server, with authorization on

    def _send(self, method, path, body, content_type):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            text = reply.read()
        if reply.status >= 300:
            raise RefusalError(f"{reply.status}: {text.decode()}")
        return json.loads(text) if text.startswith(b"{") else None

    def call(self, method, path, body=None, api=API):
        """One request, made without silt. `path` is below the API's root."""
        return self._send(method, api + path, body and json.dumps(body), "application/json")

    def add_user(self, email):
        """Makes a user who has no privileges, and returns the server as that user reaches it."""
        user = {"displayName": email, "emails": [{"value": email, "primary": True}]}
        self.call("POST", "/scim2/Users", user, CONTROL_API)
        exchange = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
            "subject_token": self.identities.token_for(email),
        }
        form = "application/x-www-form-urlencoded"
        granted = self._send("POST", f"{CONTROL_API}/auth/tokens", urlencode(exchange), form)
        return Server(self.port, granted["access_token"])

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
def _real_server(folder, authorization, bucket_keys, listener):
    identities = IdentityProvider(folder, listener) if authorization else None
    settings = {
        "server.authorization": "enable" if authorization else "disable",
        "server.allowed-issuers": listener.url,
        "server.audiences": AUDIENCE,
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
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        port = vacancy.getsockname()[1]
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-cp", JARS / "*"]
    command += [ROOT / "tests/services/unity/Launcher.java", port]
    with running("Unity Catalog", command, folder, lambda: _answers(port)):
        token = (conf / "token.txt").read_text().strip() if authorization else "not-checked"
        yield Server(port, token, identities)


@contextlib.contextmanager
def _stand_in(folder, authorization, bucket_keys, listener):
    from harness.unity_stand_in import StandIn  # noqa: PLC0415 - its models are slow to import

    token = uuid.uuid4().hex
    catalog = StandIn((folder / "tables").as_uri(), token if authorization else None, bucket_keys)
    listener.on("", "", lambda request, _forward: catalog.serve(request), times=ALWAYS)
    yield Server(listener.port, token)
    assert not catalog.violations, "\n".join(catalog.violations)


@contextlib.contextmanager
def run_server(folder, authorization=False, bucket_keys=()):
    """`bucket_keys` is an S3 bucket's URL, and the key id, secret and session token to vend."""
    start = _real_server if IS_REAL else _stand_in
    with Proxy() as listener, start(folder, authorization, bucket_keys, listener) as server:
        yield server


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

    def grant(self, user, name, *privileges):
        """`name` is "", "s" or "s.table": the catalog, a schema or a table."""
        parts = [self.name, *filter(None, name.split("."))]
        kind = ("catalog", "schema", "table")[len(parts) - 1]
        change = {"principal": user, "add": privileges, "remove": []}
        self.server.call("PATCH", f"/permissions/{kind}/{'.'.join(parts)}", {"changes": [change]})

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
