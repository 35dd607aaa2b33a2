"""A machine that is set up for delta-rs or the clouds' own tools is set up for silt."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from harness.cli import Cli
from harness.object_stores import ACCOUNT, ACCOUNT_KEY, KEY_ID, REGION, SECRET, TOKEN
from harness.proxy import ALWAYS, Proxy, answer, certified

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

TOKEN_REPLY = json.dumps({"access_token": TOKEN, "expires_in": 3600})


@pytest.fixture
def service():
    with Proxy() as proxy:
        proxy.on("POST", "", answer(200, TOKEN_REPLY), ALWAYS)
        yield proxy


def assert_works(bucket, setup="", **variables):
    script = f"{setup}; CREATE TABLE t AS FROM range(7, 8); SELECT range + 1 FROM t"
    assert Cli(f"{bucket.url}/lake").rows(script, env=variables) == [("8",)]
    assert bucket.files("lake")


def test_aws_endpoint(s3):
    s3.variables["AWS_ENDPOINT"] = s3.variables.pop("AWS_ENDPOINT_URL")
    assert_works(s3, **s3.variables)


def test_amazons_own_name_for_the_endpoint_comes_first(s3, service):
    assert_works(s3, **s3.variables, AWS_ENDPOINT=service.url)
    assert service.requests == []


def azure_chain(endpoint):
    return (
        "CREATE SECRET (TYPE azure, PROVIDER credential_chain, CHAIN 'env', "
        f"ACCOUNT_NAME '{ACCOUNT}', ENDPOINT '{endpoint}/{ACCOUNT}')"
    )


@pytest.mark.parametrize("name", ["AZURE_STORAGE_SAS_KEY", "AZURE_STORAGE_ACCESS_KEY"])
def test_azure_keys(azure, name):
    key = azure.sas() if "SAS" in name else ACCOUNT_KEY
    assert_works(azure, azure_chain(azure.proxy.url), **{name: key})


def test_azure_tokens(cloud_environment, service):
    """Azurite takes tokens only over TLS, so this stops at the first request."""
    service.on("GET|HEAD", "", answer(403), ALWAYS)

    def token_sent(**variables):
        script = f"{azure_chain(service.url)}; FROM delta_scan('az://c/t')"
        Cli("w").fails(script, env=variables | {"AZURE_AUTHORITY_HOST": service.url})
        return service.seen("GET|HEAD")[-1].headers["authorization"]

    assert token_sent(AZURE_STORAGE_TOKEN="given") == "Bearer given"
    principal = {
        f"AZURE_STORAGE_{n}": n.lower() for n in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")
    }
    assert token_sent(**principal, AZURE_CLIENT_ID="another") == f"Bearer {TOKEN}"
    request = service.seen("POST", "^/tenant_id/oauth2/")[0]
    form = dict(parse_qsl(request.body.decode()))
    assert (form["client_id"], form["client_secret"]) == ("client_id", "client_secret")


def service_account(token_url):
    key = subprocess.check_output(["openssl", "genrsa"], text=True)
    account = {"type": "service_account", "client_email": "a@b", "private_key": key}
    return json.dumps(account | {"token_uri": token_url})


@pytest.mark.parametrize("suffix", ["", "_PATH", "_KEY"])
def test_a_google_service_account(gcs, service, suffix):
    Path("key.json").write_text(service_account(service.url))
    value = Path("key.json").read_text() if suffix == "_KEY" else "key.json"
    variables = {f"GOOGLE_SERVICE_ACCOUNT{suffix}": value}
    assert_works(gcs, STORAGE_EMULATOR_HOST=gcs.proxy.host, **variables)


def test_an_address_under_that_name_leaves_gclouds_login_in_use(gcs, service):
    login = Path.home() / ".config/gcloud/application_default_credentials.json"
    login.parent.mkdir(parents=True)
    login.write_text(json.dumps({"type": "authorized_user", "token_uri": service.url}))
    others = {"GOOGLE_SERVICE_ACCOUNT": "a@b", "GOOGLE_SERVICE_ACCOUNT_KEY": "ewo="}
    assert_works(gcs, STORAGE_EMULATOR_HOST=gcs.proxy.host, **others)


@pytest.mark.parametrize("has_keys", [False, True])
def test_a_profile_from_aws_login(s3, has_keys):
    profile = "[profile me]\nlogin_session = arn:aws:iam::000000000000:user/me\n"
    profile += f"region = {REGION}\nendpoint_url = {s3.proxy.url}\n"
    if has_keys:
        profile += f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    Path("config").write_text(profile)
    Path("keys.json").write_text(json.dumps(s3.temporary_keys(), default=lambda t: t.isoformat()))
    Path("aws").write_text('#!/bin/sh\necho "$@" > asked; cat keys.json\n')
    Path("aws").chmod(0o700)
    path = f"{Path.cwd()}:{os.environ['PATH']}"
    assert_works(s3, AWS_CONFIG_FILE="config", AWS_PROFILE="me", PATH=path)
    asked = [file.read_text() for file in Path().glob("asked")]
    assert asked == ([] if has_keys else ["configure export-credentials --profile me\n"])


def test_one_file_of_certificates_serves_the_log_the_data_and_tokens(gcs):
    with Proxy(gcs.proxy.port, tls := certified("own.pem")) as store, Proxy(tls=tls) as service:
        service.on("POST", "", answer(200, TOKEN_REPLY), ALWAYS)
        account = service_account(service.url)
        variables = {"GOOGLE_SERVICE_ACCOUNT_KEY": account, "STORAGE_EMULATOR_HOST": store.url}
        assert "certificate" in Cli(f"{gcs.url}/lake").fails("FROM t", env=variables)
        assert service.requests == []
        assert_works(gcs, "SET ca_cert_file = 'own.pem'", **variables)
        assert store.seen("GET", r"\.parquet") and store.seen("PUT", "_delta_log")


def test_that_file_serves_a_catalog_without_shutting_out_others(cloud_environment, monkeypatch, db):
    certified("other.pem")
    with Proxy(tls=certified("own.pem")) as server:
        server.on("GET", "", answer(200, "{}"), ALWAYS)
        db.run(f"CREATE SECRET (TYPE unity_catalog, TOKEN 't', ENDPOINT '{server.url}')")
        attach = "ATTACH 'c' (TYPE unity_catalog); DETACH c"
        db.run(f"SET ca_cert_file = 'own.pem'; {attach}")
        db.fails(f"SET ca_cert_file = 'other.pem'; {attach}", "certificate")
        monkeypatch.setenv("CURL_CA_BUNDLE", "own.pem")
        db.run(attach)
