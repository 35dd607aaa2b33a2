"""An S3 that is some way off: MinIO on loopback, behind a proxy that delays every request."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import boto3

from bench.data import link_copy
from bench.processes import DEPS, ROOT

LATENCY_SECONDS = 0.03
_KEY_ID, _SECRET, _REGION, _BUCKET = "bench", "bench-secret", "us-east-1", "bench"
_START_SECONDS = 60
# So that the server goes with us, even if we are killed. `kill 0` reaches only its own session.
_ENDS_WITH_INPUT = ["/bin/sh", "-c", 'exec 3<&0; (cat <&3; kill -KILL 0) & exec "$@"', "sh"]
_BATCH = 1000  # the most keys in one request to delete


class SlowStore:
    """The engines go through the proxy. The methods go straight to the server."""

    def __init__(self, server_port: int, proxy_port: int) -> None:
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")} | {
            "AWS_ACCESS_KEY_ID": _KEY_ID,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_REGION": _REGION,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy_port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        self._client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{server_port}",
            aws_access_key_id=_KEY_ID,
            aws_secret_access_key=_SECRET,
            region_name=_REGION,
        )
        self._client.create_bucket(Bucket=_BUCKET)  # the client waits out the server's start
        self._place, self._table = "", ""

    def hold(self, table: str) -> str:
        """Leaves the store with just a copy of a local table, or without one empty. Gives its URL.
        No job changes a file that is there, so deleting what one added restores the copy."""
        if table != self._table or not table:
            self._place, self._table = uuid.uuid4().hex, table
        wanted = {
            f"{self._place}/{file.relative_to(table)}": file
            for file in (Path(table).rglob("*") if table else [])
            if file.is_file()
        }
        there = self._keys()
        doomed = [{"Key": key} for key in there - wanted.keys()]
        for at in range(0, len(doomed), _BATCH):
            self._client.delete_objects(
                Bucket=_BUCKET, Delete={"Objects": doomed[at : at + _BATCH]}
            )
        for key in wanted.keys() - there:
            self._client.put_object(Bucket=_BUCKET, Key=key, Body=wanted[key].read_bytes())
        return f"s3://{_BUCKET}/{self._place}"

    def download(self, folder: Path) -> None:
        """The table as it is now."""
        if self._table:
            link_copy(Path(self._table), folder)
        for key in self._keys():
            file = folder / Path(key).relative_to(self._place)
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self._client.get_object(Bucket=_BUCKET, Key=key)["Body"].read())

    def _keys(self) -> set[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=_BUCKET)
        return {item["Key"] for page in pages for item in page.get("Contents", [])}


def _await_server(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError("MinIO did not start")


@contextlib.contextmanager
def running(folder: Path) -> Iterator[SlowStore]:
    """`folder` holds the server's files for so long."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    minio = [str(DEPS / "minio/bin/minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    settings = {
        "MINIO_ROOT_USER": _KEY_ID,
        "MINIO_ROOT_PASSWORD": _SECRET,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "HOME": str(folder),
        "PATH": os.defpath,
    }
    delay = [sys.executable, "-m", "bench.latency", str(port), str(LATENCY_SECONDS)]
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        server = stack.enter_context(
            subprocess.Popen(
                [*_ENDS_WITH_INPUT, *minio, str(folder / "data")],
                env=settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        )
        proxy = stack.enter_context(
            subprocess.Popen(delay, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        _await_server(server, port)
        yield SlowStore(port, int(next(iter(proxy.stdout or []))))
