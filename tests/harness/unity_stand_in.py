"""Stands in for the Unity Catalog server where its jars cannot be had. It follows release 0.6.

Every request and reply is checked against the models that the project generates from its OpenAPI
files (the package unitycatalog-client). Whatever does not fit is noted in `violations`.
"""

import copy
import json
import re
import shutil
import threading
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.proxy import Reply
from harness.unity_models import conform

PAGE = 100
MOST_UNPUBLISHED = 10
READER_FEATURES = ["catalogManaged", "v2Checkpoint", "vacuumProtocolCheck", "deletionVectors"]
WRITER_FEATURES = [*READER_FEATURES, "inCommitTimestamp"]
REQUIRED_PROPERTIES = {
    "delta.checkpointPolicy": "v2",
    "delta.enableDeletionVectors": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpoint.writeStatsAsStruct": "true",
    "delta.checkpoint.writeStatsAsJson": "true",
}
SUGGESTED_PROTOCOL = {
    "reader-features": ["columnMapping"],
    "writer-features": ["columnMapping", "domainMetadata", "rowTracking"],
}
SUGGESTED_PROPERTIES = {
    "delta.columnMapping.mode": "name",
    "delta.columnMapping.maxColumnId": None,
    "delta.enableRowTracking": "true",
    "delta.rowTracking.materializedRowIdColumnName": None,
    "delta.rowTracking.materializedRowCommitVersionColumnName": None,
    "delta.randomizeFilePrefixes": "true",
    "delta.parquet.compression.codec": "zstd",
}
DOMAIN_PROPERTIES = {
    "delta.clustering": ("clusteringColumns", "clusteringColumns"),
    "delta.rowTracking": ("rowIdHighWaterMark", "delta.rowTracking.rowIdHighWaterMark"),
}
NEVER_MS = 2**53


class ApiError(Exception):
    """A status, the core interface's code, the Delta interface's type, and a message."""


def check(condition, message):
    if not condition:
        raise ApiError(400, "INVALID_ARGUMENT", "InvalidParameterValueException", message)


def found(entries, key, kind):
    if key not in entries:
        code = f"{kind.upper()}_NOT_FOUND"
        raise ApiError(404, code, f"NoSuch{kind}Exception", f"{kind} not found: {key[-1]}")
    return entries[key]


def check_free(entries, key, kind):
    check(re.fullmatch(r"[\w@-]{1,255}", key[-1], re.ASCII), f"Invalid name: {key[-1]}")
    if key in entries:
        code = f"{kind.upper()}_ALREADY_EXISTS"
        raise ApiError(400, code, "AlreadyExistsException", f"{kind} already exists: {key[-1]}")


def respell(kind, spell):
    """A Delta type with its keys in the other interface's case."""
    if isinstance(kind, list):
        return [respell(item, spell) for item in kind]
    if not isinstance(kind, dict):
        return kind
    return {spell(k): v if k == "metadata" else respell(v, spell) for k, v in kind.items()}


def to_camel(key):
    return re.sub("-(.)", lambda letter: letter[1].upper(), key)


def to_kebab(key):
    return re.sub("[A-Z]", lambda letter: "-" + letter[0].lower(), key)


@dataclass
class Table:
    location: str
    kind: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    format: str = "DELTA"
    fields: list = field(default_factory=list)
    partitions: list = field(default_factory=list)
    properties: dict = field(default_factory=dict)
    comment: str | None = None
    view_definition: str | None = None
    commits: list = field(default_factory=list)  # those not yet reported as published
    latest: dict = field(default_factory=lambda: {"version": 0})

    def set_protocol(self, protocol):
        kept = {k: v for k, v in self.properties.items() if not k.startswith("delta.feature.")}
        listed = protocol.get("writer-features", [])
        self.properties = kept | {f"delta.feature.{name}": "supported" for name in listed}
        self.properties["delta.minReaderVersion"] = str(protocol["min-reader-version"])
        self.properties["delta.minWriterVersion"] = str(protocol["min-writer-version"])

    def set_domains(self, domains):
        for name, value in domains.items():
            member, key = DOMAIN_PROPERTIES[name]
            self.properties[key] = json.dumps(value[member], separators=(",", ":"))

    def check_contract(self):
        features = {f"delta.feature.{name}": "supported" for name in WRITER_FEATURES}
        for key, value in (REQUIRED_PROPERTIES | features).items():
            message = f"MANAGED table required property '{key}' must be '{value}'"
            check(self.kind != "MANAGED" or self.properties.get(key) == value, message)

    def add_commit(self, commit):
        check(self.kind == "MANAGED", "add-commit requires a MANAGED Delta table")
        check(min(v for v in commit.values() if isinstance(v, int)) > 0, "must be positive")
        check(commit["version"] <= self.latest["version"] + 1, "not the next version")
        if commit["version"] <= self.latest["version"]:
            kind = "CommitVersionConflictException"
            raise ApiError(409, "COMMIT_VERSION_CONFLICT", kind, "Commit version already accepted")
        if len(self.commits) >= MOST_UNPUBLISHED:
            kind = "ResourceExhaustedException"
            raise ApiError(429, "RESOURCE_EXHAUSTED", kind, "Max number of commits reached")
        self.commits.append(commit)
        self.latest = commit

    def apply(self, update):
        match update["action"]:
            case "add-commit":
                self.add_commit(update["commit"])
            case "set-latest-backfilled-version":
                published = update["latest-published-version"]
                check(0 < published <= self.latest["version"], "no such version to backfill")
                self.commits = [c for c in self.commits if c["version"] > published]
            case "set-columns":
                self.fields = respell(update["columns"]["fields"], to_camel)
            case "set-partition-columns":
                self.partitions = update["partition-columns"]
            case "set-properties":
                self.properties |= update["updates"]
            case "remove-properties":
                for key in update["removals"]:
                    self.properties.pop(key, None)
            case "set-table-comment":
                self.comment = update["comment"]
            case "set-protocol":
                self.set_protocol(update["protocol"])
            case "set-domain-metadata":
                self.set_domains(update["updates"])
            case "remove-domain-metadata":
                for name in update["domains"]:
                    self.properties.pop(DOMAIN_PROPERTIES[name][1], None)
            case "update-metadata-snapshot-version":
                check(self.kind == "EXTERNAL", "only supported for EXTERNAL Delta tables")
                self.properties["delta.lastUpdateVersion"] = str(update["last-commit-version"])

    def loaded(self):
        if self.format != "DELTA":
            raise ApiError(400, "", "UnsupportedTableFormatException", "not a Delta table")
        now = int(time.time() * 1000)
        metadata = {"etag": f"etag-{now}", "created-time": now, "updated-time": now}
        metadata |= {"table-type": self.kind, "table-uuid": self.id, "location": self.location}
        metadata["columns"] = {"type": "struct", "fields": respell(self.fields, to_kebab)}
        metadata |= {"partition-columns": self.partitions, "properties": self.properties}
        tail = {"commits": self.commits[::-1], "latest-table-version": self.latest["version"]}
        return {"metadata": metadata} | (tail if self.kind == "MANAGED" else {})

    def described(self, name):
        columns = [
            {"name": column["name"], "position": position, "type_json": json.dumps(column)}
            for position, column in enumerate(self.fields)
        ]
        for column in columns:
            if column["name"] in self.partitions:
                column["partition_index"] = self.partitions.index(column["name"])
        entry = {"name": name, "table_id": self.id, "table_type": self.kind, "columns": columns}
        if self.kind == "VIEW":
            entry["view_definition"] = self.view_definition
        else:
            entry |= {"data_source_format": self.format, "storage_location": self.location}
        entry["properties"] = self.properties
        return entry | ({} if self.comment is None else {"comment": self.comment})


ROUTES = []
DELTA = "/delta/v1/catalogs/{}/schemas/{}"


def route(method, path, takes=None, gives=None):
    """`{}` in `path` stands for a name. `takes` and `gives` name the models of the two bodies."""

    def register(handler):
        pattern = "/api/2.1/unity-catalog" + re.escape(path).replace(r"\{\}", "([^/.]+)")
        ROUTES.append((method, re.compile(pattern), takes, gives, handler))
        return handler

    return register


class StandIn:
    def __init__(self, storage_root, token, bucket_keys):
        self.storage_root, self.token, self.bucket_keys = storage_root, token, bucket_keys
        self.catalogs, self.schemas, self.tables, self.staged = {}, {}, {}, {}
        self.violations = []
        self.lock = threading.Lock()
        self.body = self.query = None  # of the request being served

    def serve(self, request):
        try:
            with self.lock:
                return Reply(200, json.dumps(self.dispatch(request)).encode())
        except ApiError as error:
            status, code, kind, message = error.args
            core = {"error_code": code, "message": message}
            delta = {"error": {"type": kind, "code": status, "message": message}}
            return Reply(
                status, json.dumps(delta if "/delta/" in request.target else core).encode()
            )
        except (ValueError, KeyError, TypeError) as error:
            self.violations.append(f"{request.method} {request.target}: {error!r}")
            return Reply(400, repr(error).encode())

    def dispatch(self, request):
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            raise ApiError(401, "UNAUTHENTICATED", "NotAuthorizedException", "No valid token")
        url = urlsplit(request.target)
        self.query, self.body = dict(parse_qsl(url.query)), json.loads(request.body or "null")
        for method, pattern, takes, gives, handler in ROUTES:
            if method == request.method and (match := pattern.fullmatch(url.path)):
                if takes:
                    conform(takes, self.body)
                result = handler(self, *map(unquote, match.groups()))
                if gives:
                    conform(gives, result)
                return result
        raise ApiError(404, "NOT_FOUND", "NotFoundException", "No such call")

    def page(self, key, entries):
        rest = sorted(name for name in entries if name > self.query.get("page_token", ""))
        more = {"next_page_token": rest[PAGE - 1]} if len(rest) >= PAGE else {}
        return {key: [entries[name] for name in rest[:PAGE]]} | more

    def remove(self, key, entries):
        """Removes a catalog, schema or table, and all that is in it."""
        inside = [k for k in (*self.schemas, *self.tables) if k[: len(key)] == key and k != key]
        if inside and self.query.get("force") != "true":
            raise ApiError(400, "FAILED_PRECONDITION", "", "Cannot delete what is not empty")
        for name in (*inside, key):
            self.schemas.pop(name, None)
            table = self.tables.pop(name, None)
            if table and table.kind == "MANAGED" and table.location.startswith("file:"):
                shutil.rmtree(unquote(urlsplit(table.location).path), ignore_errors=True)
        entries.pop(key, None)

    def schema(self, catalog, schema):
        found(self.catalogs, (catalog,), "Catalog")
        return found(self.schemas, (catalog, schema), "Schema")

    def table(self, catalog, schema, name):
        self.schema(catalog, schema)
        return found(self.tables, (catalog, schema, name), "Table")

    def add_table(self, catalog, schema, table):
        self.schema(catalog, schema)
        check_free(self.tables, (catalog, schema, self.body["name"]), "Table")
        table.properties = self.body.get("properties", {}) | table.properties
        table.comment = self.body.get("comment")
        table.check_contract()
        self.tables[catalog, schema, self.body["name"]] = table

    def keys_for(self, location, names):
        if location.startswith("file:"):
            return {}
        check(self.bucket_keys and location.startswith(self.bucket_keys[0]), "unknown bucket")
        return dict(zip(names, self.bucket_keys[1:], strict=True))

    def credentials(self, table, operation):
        names = ("s3.access-key-id", "s3.secret-access-key", "s3.session-token")
        offer = {"prefix": table.location, "operation": operation, "expiration-time-ms": NEVER_MS}
        return {"storage-credentials": [offer | {"config": self.keys_for(table.location, names)}]}

    def core_credentials(self, location):
        keys = self.keys_for(location, ("access_key_id", "secret_access_key", "session_token"))
        return {"aws_temp_credentials": keys} if keys else {}

    @route("POST", "/catalogs", "CreateCatalog", "CatalogInfo")
    def create_catalog(self):
        check_free(self.catalogs, (self.body["name"],), "Catalog")
        return self.catalogs.setdefault((self.body["name"],), self.body)

    @route("GET", "/catalogs/{}", gives="CatalogInfo")
    def get_catalog(self, name):
        return found(self.catalogs, (name,), "Catalog")

    @route("DELETE", "/catalogs/{}")
    def drop_catalog(self, name):
        self.get_catalog(name)
        self.remove((name,), self.catalogs)

    @route("POST", "/schemas", "CreateSchema", "SchemaInfo")
    def create_schema(self):
        key = (self.get_catalog(self.body["catalog_name"])["name"], self.body["name"])
        check_free(self.schemas, key, "Schema")
        return self.schemas.setdefault(key, self.body)

    @route("GET", "/schemas", gives="ListSchemasResponse")
    def list_schemas(self):
        catalog = self.get_catalog(self.query["catalog_name"])["name"]
        return self.page("schemas", {k[1]: v for k, v in self.schemas.items() if k[0] == catalog})

    @route("GET", "/schemas/{}.{}", gives="SchemaInfo")
    def get_schema(self, *key):
        return self.schema(*key)

    @route("DELETE", "/schemas/{}.{}")
    def drop_schema(self, *key):
        self.schema(*key)
        self.remove(key, self.schemas)

    @route("GET", "/tables", gives="ListTablesResponse")
    def list_tables(self):
        place = (self.query["catalog_name"], self.query["schema_name"])
        self.schema(*place)
        entries = {k[2]: t.described(k[2]) for k, t in self.tables.items() if k[:2] == place}
        return self.page("tables", entries)

    @route("POST", "/tables", "CreateTable", "TableInfo")
    def create_external_or_view(self):
        body = self.body
        if body["table_type"] == "VIEW":
            check(body.get("view_definition"), "view_definition is required for view")
            table = Table("", "VIEW", format="", view_definition=body["view_definition"])
        else:
            check(body["table_type"] == "EXTERNAL", "managed tables need the Delta API")
            location = re.sub("^/", "file:///", body["storage_location"])
            table = Table(location, "EXTERNAL", format=body["data_source_format"])
        table.fields = [json.loads(column["type_json"]) for column in body["columns"]]
        places = {
            c["partition_index"]: c["name"] for c in body["columns"] if "partition_index" in c
        }
        table.partitions = [places[index] for index in sorted(places)]
        self.add_table(body["catalog_name"], body["schema_name"], table)
        return table.described(body["name"])

    @route("GET", "/tables/{}.{}.{}", gives="TableInfo")
    def get_table(self, *key):
        return self.table(*key).described(key[2])

    @route("DELETE", "/tables/{}.{}.{}")
    def drop_table(self, *key):
        self.table(*key)
        self.remove(key, self.tables)

    @route(
        "POST",
        "/temporary-table-credentials",
        "GenerateTemporaryTableCredential",
        "TemporaryCredentials",
    )
    def vend_for_id(self):
        table = found({(t.id,): t for t in self.tables.values()}, (self.body["table_id"],), "Table")
        check(table.kind == "EXTERNAL", "managed tables need the Delta API")
        return self.core_credentials(table.location)

    @route(
        "POST",
        "/temporary-path-credentials",
        "GenerateTemporaryPathCredential",
        "TemporaryCredentials",
    )
    def vend_for_path(self):
        return self.core_credentials(self.body["url"])

    @route("GET", "/delta/v1/config", gives="DeltaCatalogConfig")
    def config(self):
        self.get_catalog(self.query["catalog"])
        metrics = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}/metrics"
        return {"endpoints": [metrics], "protocol-version": "1.0"}

    @route(
        "POST",
        DELTA + "/staging-tables",
        "DeltaCreateStagingTableRequest",
        "DeltaStagingTableResponse",
    )
    def stage(self, catalog, schema):
        self.schema(catalog, schema)
        check_free(self.tables, (catalog, schema, self.body["name"]), "Table")
        table = Table("", "MANAGED")
        root = self.get_catalog(catalog).get("storage_root", self.storage_root)
        table.location = f"{root}/__unitystorage/tables/{table.id}"
        self.staged[table.location,] = table
        protocol = {"min-reader-version": 3, "min-writer-version": 7}
        protocol |= {"reader-features": READER_FEATURES, "writer-features": WRITER_FEATURES}
        return self.credentials(table, "READ_WRITE") | {
            "table-id": table.id,
            "table-type": "MANAGED",
            "location": table.location,
            "required-protocol": protocol,
            "required-properties": REQUIRED_PROPERTIES | {"io.unitycatalog.tableId": table.id},
            "suggested-protocol": SUGGESTED_PROTOCOL,
            "suggested-properties": SUGGESTED_PROPERTIES,
        }

    @route("GET", "/delta/v1/staging-tables/{}/credentials", gives="DeltaCredentialsResponse")
    def vend_for_staged(self, table_id):
        table = found({(t.id,): t for t in self.staged.values()}, (table_id,), "Table")
        return self.credentials(table, "READ_WRITE")

    @route("POST", DELTA + "/tables", "DeltaCreateTableRequest", "DeltaLoadTableResponse")
    def create(self, catalog, schema):
        body = self.body
        table = Table(body["location"], body["table-type"])
        if table.kind == "MANAGED":
            table.id = found(self.staged, (table.location,), "Table").id
            check(body["properties"].get("io.unitycatalog.tableId") == table.id, "wrong table id")
        table.fields = respell(body["columns"]["fields"], to_camel)
        table.partitions = body.get("partition-columns", [])
        table.set_protocol(body["protocol"])
        table.set_domains(body.get("domain-metadata", {}))
        self.add_table(catalog, schema, table)
        self.staged.pop((table.location,), None)
        return table.loaded()

    @route("GET", DELTA + "/tables/{}", gives="DeltaLoadTableResponse")
    def load(self, *key):
        return self.table(*key).loaded()

    @route("POST", DELTA + "/tables/{}", "DeltaUpdateTableRequest", "DeltaLoadTableResponse")
    def update(self, *key):
        table = copy.deepcopy(self.table(*key))  # all of the updates, or none
        if {"type": "assert-table-uuid", "uuid": table.id} not in self.body["requirements"]:
            raise ApiError(
                409, "", "UpdateRequirementConflictException", "assert-table-uuid failed"
            )
        updates = {update["action"]: update for update in self.body["updates"]}
        check(len(updates) == len(self.body["updates"]), "At most one of each update is allowed")
        is_resent = "add-commit" in updates and (
            updates["add-commit"]["commit"] in (*table.commits, table.latest)
        )
        for update in () if is_resent else updates.values():
            table.apply(update)
        names = {column["name"] for column in table.fields}
        check(names.issuperset(table.partitions), "partition-columns references unknown column")
        if "set-protocol" in updates:
            table.check_contract()
        self.tables[key] = table
        return table.loaded()

    @route("GET", DELTA + "/tables/{}/credentials", gives="DeltaCredentialsResponse")
    def vend(self, *key):
        return self.credentials(self.table(*key), self.query["operation"])

    @route("POST", DELTA + "/tables/{}/metrics", "DeltaReportMetricsRequest")
    def take_metrics(self, *key):
        check(self.body["table-id"] == self.table(*key).id, "table-id does not match")

    @route("POST", DELTA + "/tables/{}/rename", "DeltaRenameTableRequest")
    def rename(self, *key):
        self.table(*key)
        renamed = (*key[:2], self.body["new-name"])
        check_free(self.tables, renamed, "Table")
        self.tables[renamed] = self.tables.pop(key)
