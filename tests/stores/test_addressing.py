"""Finding a bucket: its region, and whether its endpoint wants it in the path or the host's name.
Names other than loopback's are only ever told to a proxy of ours, which connects to none."""

import dataclasses
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness.object_stores import DOMAIN, KEY_ID, REGION, SECRET
from harness.proxy import ALWAYS, Proxy, Reply, answer

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

ELSEWHERE = "us-west-2"


def error(status, code):
    return answer(status, f"<Error><Code>{code}</Code></Error>")


def region_of(request):
    return request.headers["authorization"].split("/")[2]


def use_table(db, bucket):
    db.run(f"CREATE TABLE t LOCATION '{bucket.url}/t' AS FROM range(3); INSERT INTO t VALUES (7)")
    assert db.value("SELECT sum(range * range) FROM t") == 54
    assert "t/_delta_log/00000000000000000001.json" in bucket.files()


def test_a_bucket_outside_the_given_region_is_found_once(s3, db):
    db.run(s3.secret.replace(REGION, ELSEWHERE))
    use_table(db, s3)
    regions = [region_of(request) for request in s3.proxy.requests]
    assert regions[0] == ELSEWHERE and set(regions[regions.index(REGION) :]) == {REGION}


@pytest.mark.parametrize(
    "refusal",
    [error(400, "IllegalLocationConstraintException"), error(301, "PermanentRedirect")],
    ids=["opt-in region", "redirect"],
)
@pytest.mark.parametrize("statement", ["FROM '{}/a.csv'", "FROM glob('{}/*')"])
def test_a_bucket_is_asked_for_a_region_that_the_refusal_leaves_out(s3, db, refusal, statement):
    def serve(request, forward):
        if region_of(request) == REGION:
            return forward(request)
        if (request.method, request.target) == ("HEAD", f"/{s3.name}/"):
            return Reply(400, headers={"x-amz-bucket-region": REGION})
        return refusal(request, forward)

    s3.put("a.csv", b"id\n1\n")
    s3.proxy.on("", "", serve, ALWAYS)
    db.run(s3.secret.replace(REGION, ELSEWHERE))
    assert len(db.rows(statement.format(s3.url))) == 1


def test_a_region_is_remembered_for_its_own_bucket_only(s3, db):
    db.run(s3.secret)
    s3.proxy.on("", "^/far/", answer(301, headers={"x-amz-bucket-region": ELSEWHERE}), ALWAYS)
    db.fails("FROM 's3://far/a.csv'", f"the bucket is in {ELSEWHERE}")
    assert [region_of(request) for request in s3.proxy.requests] == [REGION, ELSEWHERE]
    s3.proxy.clear()
    use_table(db, s3)
    assert {region_of(request) for request in s3.proxy.requests} == {REGION}


def at_domain(s3, db, monkeypatch, options="", keys=f"KEY_ID '{KEY_ID}', SECRET '{SECRET}'"):
    """Gives the store a domain name, by making its proxy the session's way out."""
    monkeypatch.setenv("http_proxy", s3.proxy.url)
    place = f"ENDPOINT '{DOMAIN}', USE_SSL false, REGION '{REGION}'"
    db.run(f"CREATE SECRET (TYPE s3, {keys}, {place} {options})")


def serve_styles(s3, path=None, vhost=None):
    """Each style gets to the server, unless a fault is given for it."""

    def serve(request, forward):
        fault = path if request.headers["host"] == DOMAIN else vhost
        direct = dataclasses.replace(request, target=re.sub("^http://[^/]+", "", request.target))
        return fault(direct, forward) if fault else forward(direct)

    s3.proxy.on("", "", serve, ALWAYS)


def hosts(s3):
    return [urlsplit(request.target).hostname for request in s3.proxy.requests]


def test_a_custom_endpoint_gets_the_bucket_in_the_path(s3, db, monkeypatch):
    serve_styles(s3)
    at_domain(s3, db, monkeypatch)
    use_table(db, s3)
    assert set(hosts(s3)) == {DOMAIN}


def test_a_secrets_own_style_rules(s3, db, monkeypatch):
    serve_styles(s3)
    at_domain(s3, db, monkeypatch, ", URL_STYLE 'vhost'")
    use_table(db, s3)
    assert set(hosts(s3)) == {f"{s3.name}.{DOMAIN}"}


def test_a_style_that_was_chosen_is_not_changed(s3, db, monkeypatch):
    serve_styles(s3, path=error(403, "SecondLevelDomainForbidden"))
    at_domain(s3, db, monkeypatch, ", URL_STYLE 'path'")
    db.fails(f"FROM delta_scan('{s3.url}/t')", "host's name.*URL_STYLE 'vhost'")
    assert set(hosts(s3)) == {DOMAIN}


@pytest.mark.parametrize(
    "refusal",
    [error(403, "SecondLevelDomainForbidden"), error(400, "InvalidRequest"), answer(404, "nginx")],
    ids=["a known code", "another code", "a gateway"],
)
def test_an_endpoint_with_only_virtual_hosts_needs_no_setting(s3, db, monkeypatch, refusal):
    serve_styles(s3, path=refusal)
    at_domain(s3, db, monkeypatch)
    use_table(db, s3)
    s3.proxy.requests.clear()
    db.run("INSERT INTO t VALUES (8)")
    assert set(hosts(s3)) == {f"{s3.name}.{DOMAIN}"}


def test_virtual_hosts_are_found_with_keys_that_cannot_list(s3, db, monkeypatch):
    rights = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::*"}
    keys = s3.temporary_keys(json.dumps({"Version": "2012-10-17", "Statement": [rights]}))
    reader = "KEY_ID '{AccessKeyId}', SECRET '{SecretAccessKey}', SESSION_TOKEN '{SessionToken}'"
    s3.put("a.csv", b"id\n1\n")
    serve_styles(s3, path=error(403, "PathStyleDomainForbidden"))
    at_domain(s3, db, monkeypatch, keys=reader.format(**keys))
    assert db.value(f"FROM '{s3.url}/a.csv'") == 1


def test_a_refused_write_does_not_go_to_a_store_that_ignores_the_host(s3, db, monkeypatch):
    """Such a store would put the file in the bucket "other"."""
    serve_styles(
        s3, path=error(403, "AccessDenied"), vhost=answer(200, "<ListAllMyBucketsResult/>")
    )
    at_domain(s3, db, monkeypatch)
    db.fails(f"COPY (SELECT 1) TO '{s3.url}/other/a.csv'", "access denied", "DENIED")
    assert s3.proxy.seen("GET", f"{s3.name}.{DOMAIN}")
    assert not s3.proxy.seen("PUT", f"{s3.name}.{DOMAIN}")


@pytest.mark.parametrize(
    ("region", "host"),
    [("cn-north-1", "sts.cn-north-1.amazonaws.com.cn"), (REGION, f"sts.{REGION}.amazonaws.com")],
)
def test_a_regions_token_service_is_in_its_own_domain(
    cloud_environment, monkeypatch, db, region, host
):
    Path("token").write_text("a.b.c")
    with Proxy() as dead_end:
        monkeypatch.setenv("https_proxy", dead_end.url)
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "token")
        monkeypatch.setenv("AWS_ROLE_ARN", "arn:role")
        db.fails(f"CREATE SECRET (TYPE s3, PROVIDER credential_chain, REGION '{region}')")
        assert {request.target for request in dead_end.requests} == {f"{host}:443"}
