"""Real object stores on loopback, and a bucket in each as the tests see it."""

import base64
import contextlib
import functools
import importlib.util
import os
import socket
import uuid

import pytest

from harness import DEPS, require
from harness.service import running

KEY_ID, SECRET = "silt-tests", "silt-tests-secret"
REGION = "eu-west-3"
DOMAIN = "store.test"  # MinIO takes names below it for buckets; only a proxy ever sees it
TOKEN = "ya29.token-for-the-tests"
ACCOUNT, ACCOUNT_KEY = "siltaccount", base64.b64encode(b"a key for the tests of silt.").decode()
HOW_TO_FETCH = "(run scripts/fetch-object-stores)"

# For a test of `bucket` in which GCS would only repeat S3.
in_each_dialect = pytest.mark.parametrize("bucket", ["s3", "azure"], indirect=True)


def sdk(module):
    """The clouds' clients are slow to import, and only tests with servers have them installed."""
    require(importlib.util.find_spec(module.split(".")[0]), f"the Python module {module}")
    return importlib.import_module(module)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _serving(command, variables, folder, port):
    # Neither server watches its standard input, so a shell in its process group does.
    watched = ["sh", "-c", 'exec 3<&0; (cat <&3; kill -KILL 0) & exec "$@"', "sh"]
    settings = ["env", "-u", "LD_PRELOAD", *(f"{k}={v}" for k, v in variables.items())]
    with running(command[0].name, [*watched, *settings, *command], folder, lambda: _listens(port)):
        yield port


def run_minio(folder):
    program = DEPS / "minio/bin/minio"
    require(program.exists(), f"MinIO {HOW_TO_FETCH}")
    port = _free_port()
    variables = {
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_SITE_REGION": REGION,
        "MINIO_DOMAIN": DOMAIN,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CI_CD": "on",  # smaller buffers
        "HOME": str(folder),
    }
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    return _serving(command, variables, folder, port)


def run_azurite(folder):
    program = DEPS / "azurite/node_modules/.bin/azurite-blob"
    require(program.exists(), f"Azurite {HOW_TO_FETCH}")
    port = _free_port()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    return _serving(command, {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}, folder, port)


@functools.cache
def aws_client(service, port):
    return sdk("boto3").client(
        service,
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
        region_name=REGION,
    )


class Bucket:
    """A new, empty bucket. silt reaches it through `proxy`, given the statement `secret` or the
    environment `variables`. The methods go straight to the server, with the cloud's own client."""

    def __init__(self, proxy):
        self.proxy = proxy
        self.name = f"b-{uuid.uuid4().hex[:12]}"

    def log_requests(self):
        return self.proxy.seen(pattern="_delta_log")


class S3Bucket(Bucket):
    scheme, secret_type = "s3", "s3"

    def __init__(self, proxy, minio_port):
        super().__init__(proxy)
        self.port = minio_port
        self.url = f"{self.scheme}://{self.name}"
        self.client = aws_client("s3", minio_port)
        self.client.create_bucket(Bucket=self.name)  # the client waits out the server's start
        self.place = f"ENDPOINT '{proxy.host}', USE_SSL false, URL_STYLE 'path', REGION '{REGION}'"
        self.secret = (
            f"CREATE OR REPLACE SECRET (TYPE {self.secret_type}, KEY_ID '{KEY_ID}', "
            f"SECRET '{SECRET}', {self.place});"
        )
        self.variables = {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": proxy.url,
        }

    def files(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=prefix
        )
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=key, Body=body)

    def temporary_keys(self, policy=None):
        """AccessKeyId, SecretAccessKey, SessionToken and Expiration, from the server's STS."""
        return aws_client("sts", self.port).assume_role(
            RoleArn="arn:aws:iam::000000000000:role/tests",
            RoleSessionName="tests",
            **({"Policy": policy} if policy else {}),
        )["Credentials"]

    def for_deltars(self, key):
        """A table's URL and storage options."""
        return f"s3://{self.name}/{key}", {
            "endpoint_url": f"http://127.0.0.1:{self.port}",
            "access_key_id": KEY_ID,
            "secret_access_key": SECRET,
            "region": REGION,
            "allow_http": "true",
        }


class GcsBucket(S3Bucket):
    scheme, secret_type = "gs", "gcs"

    def __init__(self, proxy, minio_port):
        super().__init__(proxy, minio_port)
        self.variables = {"GOOGLE_OAUTH_ACCESS_TOKEN": TOKEN, "STORAGE_EMULATOR_HOST": proxy.host}


class AzureBucket(Bucket):
    def __init__(self, proxy):
        super().__init__(proxy)
        self.url = f"abfss://{self.name}@{ACCOUNT}.dfs.core.windows.net"
        self.place = f"AccountName={ACCOUNT};BlobEndpoint={proxy.url}/{ACCOUNT}"
        self.connection_string = f"{self.place};AccountKey={ACCOUNT_KEY}"
        self.secret = (
            f"CREATE OR REPLACE SECRET (TYPE azure, CONNECTION_STRING '{self.connection_string}');"
        )
        self.variables = {"AZURE_STORAGE_CONNECTION_STRING": self.connection_string}
        self.direct = f"http://127.0.0.1:{proxy.server_port}/{ACCOUNT}"
        key = {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY}
        service = sdk("azure.storage.blob").BlobServiceClient(self.direct, key)
        self.client = service.create_container(self.name)

    def files(self, prefix=""):
        return [blob.name for blob in self.client.list_blobs(prefix or None)]

    def get(self, key):
        return self.client.download_blob(key).readall()

    def put(self, key, body):
        self.client.upload_blob(key, body, overwrite=True)

    def sas(self):
        """A shared access signature for the container."""
        return sdk("azure.storage.blob").generate_container_sas(
            ACCOUNT, self.name, ACCOUNT_KEY, permission="racwdl", expiry="2999-01-01T00:00:00Z"
        )

    def secret_with_sas(self):
        return self.secret.replace(
            f"AccountKey={ACCOUNT_KEY}", f"SharedAccessSignature={self.sas()}"
        )

    def for_deltars(self, key):
        return f"az://{self.name}/{key}", {
            "endpoint": self.direct,
            "account_name": ACCOUNT,
            "account_key": ACCOUNT_KEY,
            "allow_http": "true",
        }


def isolate_from_clouds(monkeypatch, home):
    """Hides the developer's own credentials, and switches off every metadata service."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "GCE_", "IDENTITY_", "STORAGE_EMULATOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "dev")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
