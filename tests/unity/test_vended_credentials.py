"""Catalog tables in object stores, opened with nothing but what the catalog vends."""

import json
import re
import time

import pytest

from harness import object_stores
from harness.proxy import ALWAYS, Proxy, Reply, answer
from harness.unity import Catalog

pytestmark = [pytest.mark.unity, pytest.mark.stores, pytest.mark.xdist_group("unity")]

HOUR_MS = 3_600_000


def temporary_keys(s3):
    keys = s3.temporary_keys()
    return keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]


def config_for(bucket):
    if bucket.url.startswith("s3:"):
        names = ("s3.access-key-id", "s3.secret-access-key", "s3.session-token")
        return dict(zip(names, temporary_keys(bucket), strict=True))
    if bucket.url.startswith("gs:"):
        return {"gcs.oauth-token": object_stores.TOKEN}
    return {"azure.sas-token": bucket.sas()}


def locate(bucket, session, monkeypatch):
    """Tells the session where the test's server is, and gives it no keys."""
    if bucket.url.startswith("s3:"):
        session.run(f"CREATE SECRET (TYPE s3, {bucket.place})")
    elif bucket.url.startswith("gs:"):
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", bucket.proxy.host)
    else:
        session.run(f"CREATE SECRET (TYPE azure, CONNECTION_STRING '{bucket.place}')")


def vend(unity, bucket, lifetime_ms=HOUR_MS):
    """Answers for the server, which would ask the real cloud. Returns the list of what it vends."""
    vended = []

    def credentials(request, _forward):
        table = re.search("/tables/([^/]+)/credentials", request.target)[1]
        vended.append(config_for(bucket))
        offer = {"prefix": f"{bucket.url}/{table}", "config": vended[-1]}
        offer["expiration-time-ms"] = int(time.time() * 1000) + lifetime_ms
        return Reply(200, json.dumps({"storage-credentials": [offer]}).encode())

    unity.proxy.on("GET", "/credentials", credentials, times=ALWAYS)
    return vended


def test_tables_on_s3_work_with_the_servers_own_credentials(s3, start_unity, connect, monkeypatch):
    keys = temporary_keys(s3)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.proxy.url)
    with start_unity(bucket_keys=(s3.url, *keys)) as server, Proxy(server.port) as proxy:
        unity = Catalog(server, proxy, storage_root=f"{s3.url}/managed")
        attach = unity.attach.replace("TOKEN", f"AWS_REGION '{object_stores.REGION}', TOKEN")
        writer, reader = connect(), connect()
        writer.run(attach)
        reader.run(attach)
        for name, place in (("m", ""), ("e", f"LOCATION '{s3.url}/external'")):
            writer.run(f"CREATE TABLE c.{name} {place} AS SELECT range AS id FROM range(3)")
            writer.run(f"INSERT INTO c.{name} VALUES (3); DELETE FROM c.{name} WHERE id = 1")
            writer.run(f"CHECKPOINT c.{name}")
            assert reader.column(f"FROM c.{name} ORDER BY id") == [0, 2, 3]
    assert any("_staged_commits" in key for key in s3.files("managed"))
    assert all(keys[0] in request.headers["authorization"] for request in s3.proxy.requests)


def test_vended_credentials_open_their_table_and_no_other(bucket, unity, uc, monkeypatch):
    vend(unity, bucket)
    locate(bucket, uc, monkeypatch)
    unity.register("t", f"{bucket.url}/t", {"id": "long"})
    uc.run("INSERT INTO c.t FROM range(3); UPDATE c.t SET id = 5 WHERE id = 0")
    assert uc.column("FROM c.t ORDER BY id") == [1, 2, 5]
    uc.fails(f"COPY (SELECT 1 AS id) TO '{bucket.url}/t2' (FORMAT delta)", status="DENIED")
    assert bucket.files("t2") == []
    uc.fails(f"FROM '{bucket.url}/t/*.parquet'", status="DENIED")


@pytest.fixture
def s3_table(s3, unity, uc, monkeypatch):
    locate(s3, uc, monkeypatch)
    unity.register("t", f"{s3.url}/t", {"id": "long"})


@pytest.mark.usefixtures("s3_table")
def test_credentials_are_kept_and_a_reader_asks_only_to_read(s3, unity, uc):
    vended = vend(unity, s3)
    uc.run("FROM c.t; FROM c.t")
    assert [r.target.split("=")[1] for r in unity.proxy.seen("", "/credentials")] == ["READ"]
    uc.run("INSERT INTO c.t VALUES (1)")
    asked = len(vended)
    uc.run("INSERT INTO c.t VALUES (2); INSERT INTO c.t VALUES (3); FROM c.t")
    assert len(vended) == asked


@pytest.mark.usefixtures("s3_table")
def test_credentials_are_renewed_before_they_expire(s3, unity, uc):
    vended = vend(unity, s3, lifetime_ms=1000)
    uc.run("INSERT INTO c.t VALUES (1)")
    stale = [config["s3.access-key-id"] for config in vended]
    time.sleep(1)
    s3.proxy.clear()
    assert uc.value("FROM c.t") == 1
    used = {
        re.search(r"Credential=(\w+)", r.headers["authorization"])[1] for r in s3.proxy.requests
    }
    assert used and used.isdisjoint(stale)


@pytest.mark.usefixtures("s3_table")
def test_credentials_for_another_location_are_not_used(s3, unity, uc):
    offer = {"prefix": f"{s3.url}/t2", "config": config_for(s3)}
    reply = answer(200, json.dumps({"storage-credentials": [offer]}))
    unity.proxy.on("GET", "/credentials", reply, times=ALWAYS)
    uc.fails("FROM c.t", "no credentials for the table's location")
    assert s3.proxy.requests == []


@pytest.mark.usefixtures("s3_table")
def test_a_query_outlasts_its_vended_credentials(s3, unity, uc):
    vended = vend(unity, s3)
    for number in range(8):
        uc.run(f"INSERT INTO c.t VALUES ({number}), (100)")
    asked, expiring = len(vended), vended[-1]["s3.access-key-id"]

    def refuse_the_old(request, forward):
        if expiring in request.headers["authorization"]:
            return Reply(400, b"<Error><Code>ExpiredToken</Code></Error>")
        return forward(request)

    s3.proxy.on("GET", r"\.parquet", refuse_the_old, ALWAYS, skip=2)
    uc.run("SET threads = 4")
    assert uc.value("SELECT sum(id) FROM c.t") == 828
    assert len(vended) == asked + 1


def first_region(s3):
    return s3.proxy.requests[0].headers["authorization"].split("/")[2]


@pytest.mark.parametrize(("scope", "winner"), [("s3://", "of-catalog"), ("{}/t", "of-secret")])
def test_the_narrower_of_two_regions_is_tried_first(s3, unity, db, scope, winner):
    vend(unity, s3)
    unity.register("t", f"{s3.url}/t", {"id": "long"})
    place = s3.place.replace(object_stores.REGION, "of-secret")
    db.run(f"CREATE SECRET (TYPE s3, {place}, SCOPE '{scope.format(s3.url)}')")
    db.run(unity.attach.replace("TOKEN", "AWS_REGION 'of-catalog', TOKEN"))
    db.run("INSERT INTO c.t VALUES (1)")
    assert first_region(s3) == winner
    assert db.value("FROM c.t") == 1


def test_a_table_needs_no_region(s3, unity, uc, monkeypatch):
    vend(unity, s3)
    unity.register("t", f"{s3.url}/t", {"id": "long"})
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.proxy.url)
    uc.run("INSERT INTO c.t VALUES (1)")
    assert first_region(s3) != object_stores.REGION
    assert uc.value("FROM c.t") == 1


def test_the_requester_pays_with_vended_credentials_too(s3, unity, uc):
    vend(unity, s3)
    unity.register("t", f"{s3.url}/t", {"id": "long"})
    uc.run(f"CREATE SECRET (TYPE s3, {s3.place}, REQUESTER_PAYS true)")
    uc.run("INSERT INTO c.t VALUES (1); FROM c.t")
    assert {r.headers.get("x-amz-request-payer") for r in s3.proxy.requests} == {"requester"}
