"""Object stores that throttle, fail, lose replies or do not keep their promises."""

import ssl
import subprocess
import threading

import pytest

import silt
from harness.object_stores import REGION, in_each_dialect
from harness.proxy import ALWAYS, Proxy, answer, answer_after, cut_reply, lose_reply, reset

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

COMMIT = r"_delta_log/\d+\.json"
TRANSIENT = {
    "throttled": answer(429),
    "busy": answer(503),
    "reset": reset,
    "lost reply": lose_reply,
    "error after success": answer_after(500),
    "cut reply": cut_reply,
}


def error_body(code):
    return f"<Error><Code>{code}</Code></Error>"


def with_table(bucket, lake):
    db = lake(bucket)
    db.run("CREATE TABLE t AS SELECT 1 AS id")
    bucket.proxy.clear()
    return db


@pytest.fixture
def table(bucket, lake):
    return with_table(bucket, lake)


@pytest.fixture
def s3_table(s3, lake):
    return with_table(s3, lake)


def test_a_commit_whose_reply_is_lost_lands_once(bucket, table):
    for number, fault in enumerate(TRANSIENT.values(), 2):
        bucket.proxy.on("PUT", COMMIT, fault)
        table.run(f"INSERT INTO t VALUES ({number})")
    assert table.column("FROM t ORDER BY 1") == list(range(1, len(TRANSIENT) + 2))
    assert [commit.version for commit in table.commits] == list(range(len(TRANSIENT) + 1))


@in_each_dialect
def test_a_commit_that_a_gateway_sends_twice_lands_once(bucket, table):
    bucket.proxy.on("PUT", COMMIT, lambda request, forward: forward(request) and forward(request))
    table.run("INSERT INTO t VALUES (2)")
    assert table.column("FROM t ORDER BY 1") == [1, 2]


@in_each_dialect
def test_a_rival_that_wins_while_we_are_in_doubt_is_not_taken_for_us(bucket, table, lake):
    rival = lake(bucket)
    bucket.proxy.on("PUT", COMMIT, lambda *_: rival.run("INSERT INTO t VALUES (3)") and None)
    table.run("INSERT INTO t VALUES (2)")
    assert table.column("FROM t ORDER BY 1") == [1, 2, 3]
    assert table.commits[-1].version == 2


def test_an_unknown_outcome_is_reported_and_keeps_its_files(s3, s3_table):
    s3.proxy.on("PUT", COMMIT, lose_reply)
    s3.proxy.on("", COMMIT, answer(403, error_body("AccessDenied")), times=ALWAYS)
    s3_table.fails("INSERT INTO t VALUES (2)", "may", "OUTCOME_UNKNOWN")
    s3.proxy.clear()
    assert s3_table.column("FROM t ORDER BY 1") == [1, 2]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("lost reply", "refused") else pytest.mark.long)
        for name in [*TRANSIENT, "refused"]
    ],
)
def test_each_request_of_a_change_fails_in_turn(s3, lake, name):
    db = lake(s3)
    db.run("""CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
        'delta.checkpointInterval' = '1') AS SELECT range AS id, 0 AS n FROM range(2)""")
    value, nth = 0, 0
    while True:
        s3.proxy.clear()
        s3.proxy.on("", "", TRANSIENT.get(name, answer(403, error_body("AccessDenied"))), skip=nth)
        error = None
        try:
            db.run("UPDATE t SET n = n + 1 WHERE id = 1")
        except silt.Error as caught:
            error = caught
        # DuckDB does not repeat every kind of failed request for a data file.
        assert not error or name == "refused" or ".parquet" in s3.proxy.requests[nth].target, error
        # With one fault, the outcome is unknown only if the check after a commit is refused.
        value += not error or error.status.name == "OUTCOME_UNKNOWN"
        if len(s3.proxy.requests) <= nth:
            break
        s3.proxy.clear()
        assert db.rows("FROM t ORDER BY 1") == [(0, 0), (1, value)], nth
        nth += 1
    assert nth > 4


def test_retries_are_bounded(s3, s3_table):
    s3.proxy.on("GET", "_delta_log", answer(503, error_body("SlowDown")), times=ALWAYS)
    s3_table.fails("FROM t", "too busy.*SlowDown", "IO")
    assert len(s3.log_requests()) == 8


def test_a_wait_for_a_retry_can_be_interrupted(s3, s3_table):
    def throttle(request, forward):
        threading.Timer(0.05, s3_table.interrupt).start()
        return answer(429, headers={"Retry-After": "30"})(request, forward)

    s3.proxy.on("GET", "_delta_log", throttle)
    s3_table.fails("FROM t", status="INTERRUPTED")
    assert len(s3.log_requests()) == 1


def test_an_interrupt_before_the_commit_leaves_no_file(s3, s3_table):
    before = s3.files()
    s3_table.run("BEGIN; INSERT INTO t VALUES (2)")
    s3.proxy.on("PUT", COMMIT, lambda *_: s3_table.interrupt() or answer(429)(*_))
    s3_table.fails("COMMIT", status="INTERRUPTED")
    assert s3.files() == before


def test_an_interrupt_during_the_commit_does_not_hide_that_it_landed(s3, s3_table):
    s3.proxy.on("PUT", COMMIT, lambda request, forward: s3_table.interrupt() or forward(request))
    s3_table.run("INSERT INTO t VALUES (2)")
    assert s3_table.column("FROM t ORDER BY 1") == [1, 2]


def test_a_certificate_is_checked(s3, s3_table, monkeypatch):
    names = "-subj /CN=silt -addext subjectAltName=IP:127.0.0.1"
    make = f"openssl req -x509 -newkey ed25519 -nodes {names} -keyout key.pem -out own.pem"
    subprocess.run(make.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with Proxy(s3.port, tls) as secure:
        s3_table.run(s3.secret.replace(s3.proxy.host, secure.host).replace("false", "true"))
        s3_table.fails("DESCRIBE HISTORY t", "certificate", "IO")
        assert secure.requests == []
        monkeypatch.setenv("CURL_CA_BUNDLE", "own.pem")
        assert len(s3_table.rows("DESCRIBE HISTORY t")) == 1


def test_a_store_that_ignores_the_condition_is_read_but_not_written(bucket, table, lake):
    def overwrite(request, forward):
        reply = forward(request)
        return reply if reply.status < 400 else answer(200)(request, forward)

    bucket.proxy.on("PUT", "", overwrite, times=ALWAYS)
    db = lake(bucket)
    before = [key for key in bucket.files() if "/." not in key]
    db.fails("INSERT INTO t VALUES (2)", "conditional puts", "UNSUPPORTED")
    assert not bucket.proxy.seen("PUT", COMMIT)
    assert bucket.files() == before
    assert db.column("FROM t") == [1]


@pytest.mark.parametrize(
    "body",
    [
        "<html>Please sign in</html>",
        "",
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><CommonPrefixes><Prefix>other/</Prefix></CommonPrefixes>"
        "</ListBucketResult>",
        "<ListBucketResult><IsTruncated>true</IsTruncated>"
        "<NextContinuationToken>same</NextContinuationToken></ListBucketResult>",
        '<!DOCTYPE a [<!ENTITY b "c">]><ListBucketResult>&b;</ListBucketResult>',
    ],
)
def test_a_bad_listing_is_never_taken_for_an_empty_one(s3, s3_table, body):
    s3.proxy.on("GET", "list-type", answer(200, body), times=ALWAYS)
    s3_table.fails("FROM t", "is not valid", "IO")


@in_each_dialect
def test_deletes_go_one_by_one_where_batches_are_refused(bucket, table):
    bucket.proxy.on("POST", "delete|batch", answer(501, error_body("NotImplemented")), ALWAYS)
    table.run("DROP TABLE t")
    assert bucket.files("lake/main/t/") == []


def test_a_delete_that_is_refused_within_a_batch_is_reported(s3, s3_table):
    s3.proxy.on("POST", "", answer(200, f"<DeleteResult>{error_body('Denied')}</DeleteResult>"), 9)
    s3.proxy.on("DELETE", "", answer(403, error_body("AccessDenied")), ALWAYS)
    s3_table.fails("DROP TABLE t", "could not delete.*access denied", "DENIED")


def test_no_such_bucket(bucket, db):
    db.run(bucket.secret)
    missing = bucket.url.replace(bucket.name, "missing")
    db.fails(f"FROM delta_scan('{missing}/t')", 'no (bucket|container) named "missing"')


def test_wrong_region(s3, s3_table):
    """As at another region's endpoint, where signing for the bucket's does not help."""
    s3.proxy.on("", "", answer(301, headers={"x-amz-bucket-region": REGION}), ALWAYS)
    s3_table.run(s3.secret.replace(REGION, "us-west-2"))
    s3_table.fails("FROM t", f"wrong region: the bucket is in {REGION}.*Set REGION")


def test_wrong_key(bucket, table):
    table.run(bucket.secret.replace("SECRET '", "SECRET 'x").replace("Key=", "Key=AAAA"))
    error = table.fails("FROM t", 'access denied.*the secret "__default_', "DENIED")
    assert "silt-tests-secret" not in str(error)


def test_no_credentials(s3, s3_table):
    s3_table.run(f"CREATE OR REPLACE SECRET (TYPE s3, {s3.place})")
    s3_table.fails("FROM t", "no credentials were found.*CREATE SECRET.*credential_chain", "DENIED")


def test_expired_credentials(s3, s3_table):
    s3.proxy.on("", "", answer(400, error_body("ExpiredToken")), times=ALWAYS)
    s3_table.fails("FROM t", "have expired.*Renew", "DENIED")


def test_a_signature_in_a_url_stays_out_of_errors(azure, lake):
    db = lake(azure)
    db.run("CREATE TABLE t AS SELECT 1 AS id")
    db.run(azure.secret_with_sas())
    azure.proxy.on("GET", "_delta_log", reset, times=ALWAYS)
    assert "sig=" not in str(db.fails("FROM t", "no whole reply", "IO"))
