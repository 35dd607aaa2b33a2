"""Requests are the cost of an object store, so they are counted."""

import concurrent.futures
import json

import pytest

from harness.object_stores import in_each_dialect

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]


def put_all(bucket, objects):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(bucket.put, objects, objects.values()))


def test_a_repeated_query_makes_one_request_to_the_log(bucket, lake):
    lake(bucket).run("CREATE TABLE t AS SELECT 1 AS id; CHECKPOINT t; INSERT INTO t VALUES (2)")
    db = lake(bucket)
    assert db.value("SELECT sum(id) FROM t WHERE id > 0") == 3
    bucket.proxy.clear()
    assert db.value("SELECT sum(id) FROM t WHERE id > 0") == 3
    assert len(bucket.log_requests()) == 1


@pytest.mark.parametrize("partitioning", ["", "PARTITIONED BY (p)"])
def test_a_small_append_makes_at_most_five_requests(bucket, lake, partitioning):
    lake(bucket).run(f"CREATE TABLE t {partitioning} AS SELECT 1 AS id, 'a' AS p")
    db = lake(bucket)
    db.run("FROM t")
    for _ in range(2):  # the first also tests the store's conditional puts
        bucket.proxy.clear()
        db.run("INSERT INTO t VALUES (2, 'b')")
        assert len(bucket.proxy.requests) <= 5, bucket.proxy.requests


def test_a_hundred_commits_open_in_about_ten_round_trips(s3, lake):
    lake(s3).run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); CHECKPOINT t")
    commit = json.dumps({"txn": {"appId": "a", "version": 1}}).encode()
    put_all(s3, {f"lake/main/t/_delta_log/{v:020}.json": commit for v in range(2, 102)})
    db = lake(s3)
    s3.proxy.clear()
    s3.proxy.latency = 0.2  # enough that a busy machine does not stagger parallel requests
    assert db.value("SELECT count(*) FROM t") == 2
    assert s3.proxy.round_trips <= 12, s3.proxy.requests
    commits = s3.proxy.seen("GET", r"_delta_log/\d+\.json")
    assert len({request.target for request in commits}) == len(commits) >= 100
    assert len({request.connection for request in commits}) <= 32
    assert all("start-after=" in r.target for r in s3.proxy.seen("GET", "prefix=.*_delta_log"))


def test_deletion_vectors_are_fetched_in_parallel(s3, lake):
    db = lake(s3)
    db.run("""CREATE TABLE t PARTITIONED BY (p)
        TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')
        AS SELECT range AS id, range % 8 AS p FROM range(32)""")
    for row in range(8):
        db.run(f"DELETE FROM t WHERE id = {row}")
    s3.proxy.clear()
    s3.proxy.latency = 0.2
    assert lake(s3).value("SELECT sum(id) FROM t") == sum(range(8, 32))
    vectors = s3.proxy.seen("GET", "deletion_vector")
    assert len(vectors) == 8
    assert len({request.round_trip for request in vectors}) <= 2


@in_each_dialect
def test_data_files_are_read_in_ranges(bucket, lake):
    lake(bucket).run("CREATE TABLE t AS SELECT range AS id, md5(id::TEXT) AS h FROM range(200000)")
    bucket.proxy.clear()
    assert lake(bucket).value("SELECT sum(id) FROM t") == sum(range(200000))
    reads = bucket.proxy.seen("GET", r"\.parquet")
    assert reads and {request.status for request in reads} == {206}


@in_each_dialect
def test_vacuum_follows_pages_and_deletes_in_batches(bucket, lake):
    def small_pages(request, forward):
        request.target += "&maxresults=100"
        return forward(request)

    db = lake(bucket)
    db.run("CREATE TABLE t AS SELECT 1 AS id; SET delta_retention_check = false")
    live = [key for key in bucket.files() if "_delta_log" not in key]
    on_azure = bucket.url.startswith("abfss")
    strays = 300 if on_azure else 1001
    put_all(bucket, {f"lake/main/t/stray-{n}.parquet": b"x" for n in range(strays)})
    bucket.proxy.clear()
    if on_azure:  # a real page holds 5,000; a SAS, unlike a key, lets the proxy ask for fewer
        db.run(bucket.secret_with_sas())
        bucket.proxy.on("GET", "comp=list", small_pages, times=100)
    db.run("VACUUM t RETAIN 0 HOURS")
    assert [key for key in bucket.files() if "_delta_log" not in key] == live
    assert bucket.proxy.seen("GET", "continuation-token=|marker=")
    assert len(bucket.proxy.seen("POST|DELETE")) == 2
