"""The store's own contract tests, run in each object store."""

import subprocess

import pytest

from harness import BUILD
from harness.cli import TIMEOUT, environment

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]


def test_the_contract_holds_with_credentials_from_the_environment(bucket):
    command = [BUILD / "tests/unit/test_store", bucket.url]
    assert subprocess.call(command, env=environment(bucket.variables), timeout=TIMEOUT) == 0
    assert bucket.files() == []
    batches = bucket.proxy.seen("POST", "delete|batch")
    assert batches and {request.status for request in batches} <= {200, 202}
    assert not bucket.proxy.seen("DELETE", "%2541"), "a batch was repeated file by file"
