"""Every upload carries a checksum, so the store refuses bytes that were damaged on the way."""

import base64
import dataclasses
import hashlib

import pytest

from harness.proxy import ALWAYS, Reply

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

LINE, LINES = b"x" * 999 + b"\n", 9000  # two parts


def test_whole_files_and_parts_carry_their_checksums(bucket, lake):
    db = lake(bucket)
    db.run("CREATE TABLE t AS FROM range(3); CHECKPOINT t")
    rows = f"SELECT repeat('x', 999) FROM range({LINES})"
    db.run(f"COPY ({rows}) TO '{bucket.url}/large.csv' (HEADER false)")
    assert bucket.get("large.csv") == LINE * LINES
    assert len(bucket.proxy.seen("PUT", "partNumber=|blockid=")) == 2
    for request in bucket.proxy.seen("PUT", "^(?!.*comp=blocklist)"):
        expected = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        assert request.headers.get("content-md5") == expected, request.target


def damage(request, forward):
    reply = forward(dataclasses.replace(request, body=request.body.replace(b"intact", b"broken")))
    reply.body = reply.body.replace(b"InvalidOperation", b"Md5Mismatch")  # Azurite's word, Azure's
    return reply


def test_a_file_that_is_damaged_on_the_way_is_sent_again(bucket, db):
    db.run(bucket.secret)
    if bucket.url.startswith("gs:"):  # a token, unlike a signature, does not cover the body
        db.run(
            f"CREATE OR REPLACE SECRET (TYPE gcs, {bucket.place}, "
            f"BEARER_TOKEN '{bucket.variables['GOOGLE_OAUTH_ACCESS_TOKEN']}')"
        )
    bucket.proxy.on("PUT", "", damage)
    db.run(f"COPY (SELECT 'intact') TO '{bucket.url}/a.csv' (HEADER false)")
    assert bucket.get("a.csv") == b"intact\n"
    assert [request.status // 100 for request in bucket.proxy.seen("PUT")] == [4, 2]


def test_a_bucket_with_object_lock_takes_a_table(s3, db):
    name = f"{s3.name}-locked"
    s3.client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    s3.client.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )

    def as_amazon(request, forward):
        """MinIO itself lets a put without a checksum by."""
        return forward(request) if "content-md5" in request.headers else Reply(400)

    s3.proxy.on("PUT", "", as_amazon, ALWAYS)
    db.run(f"{s3.secret} CREATE TABLE t LOCATION 's3://{name}/t' AS FROM range(3)")
    db.run("DELETE FROM t WHERE range = 1")
    assert db.column("FROM t ORDER BY 1") == [0, 2]
