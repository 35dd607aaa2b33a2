"""What scripts written for DuckDB's httpfs and azure extensions begin with."""

import ssl
import subprocess
from pathlib import Path

import pytest

from harness.cli import Cli
from harness.object_stores import KEY_ID, REGION, SECRET
from harness.proxy import ALWAYS, Proxy, answer

with_servers = pytest.mark.xdist_group("stores")


def test_the_extensions_need_not_be_there(cloud_environment, db):
    db.run("""INSTALL httpfs; LOAD httpfs; INSTALL 'azure'; LOAD azure; INSTALL aws; LOAD aws;
        SET http_retries = 2; SET azure_transport_option_type = 'curl'; SET s3_region = 'r'""")
    assert db.value("SELECT current_setting('s3_region')") == "r"
    assert list(Path.home().rglob("*.duckdb_extension")) == []


def test_the_web_is_left_to_httpfs(cloud_environment, db):
    """It would refuse to load if its types of secret were taken."""
    db.run("SET autoload_known_extensions = false; CREATE SECRET (TYPE s3, KEY_ID 'k')")
    assert db.column("SELECT type FROM duckdb_secret_types()") == ["http"]
    db.fails("FROM 'https://127.0.0.1/a.csv'", "httpfs")


def test_secrets_are_listed_and_dropped(cloud_environment, db):
    db.run("""CREATE SECRET (TYPE s3, KEY_ID 'k', SECRET 'hunter2', USE_SSL 0);
        CREATE SECRET narrow (TYPE s3, SCOPE 's3://b/x', SESSION_TOKEN 'hunter2');
        CREATE SECRET z (TYPE azure, CONNECTION_STRING 'AccountKey=hunter2')""")
    listed = db.rows("SELECT name, type, provider, secret_string FROM duckdb_secrets() ORDER BY 1")
    assert [row[:3] for row in listed] == [
        ("__default_s3", "s3", "config"),
        ("narrow", "s3", "config"),
        ("z", "azure", "config"),
    ]
    assert listed[0][3].endswith("key_id=k;secret=redacted;use_ssl=false")
    assert "hunter2" not in str(listed)
    which = "SELECT name FROM which_secret('s3://b/x/y', 's3')"
    assert db.value(which) == "narrow"
    db.run("DROP SECRET narrow")
    assert db.value(which) == "__default_s3"
    db.fails("DROP SECRET narrow", "non-existent")
    db.fails("CREATE SECRET y (TYPE s3, CONNECTION_STRING 'x')", "no option", "INVALID")
    db.fails("CREATE SECRET y (TYPE s3, PROVIDER guess)", "no provider", "INVALID")


def test_a_persistent_secret_is_not_replaced_unasked(cloud_environment):
    create = "CREATE PERSISTENT SECRET {} (TYPE gcs, KEY_ID '{}')"
    Cli("w").sql(create.format("kept", "first"))
    assert "already exists" in Cli("w").fails(create.format("kept", "second"))
    Cli("w").sql(create.format("IF NOT EXISTS kept", "third"))
    [(text,)] = Cli("w").rows("SELECT secret_string FROM duckdb_secrets() WHERE persistent")
    assert text.endswith("key_id=first")
    Cli("w").sql("DROP SECRET kept")
    assert list(Path.home().rglob("*.duckdb_secret")) == []


PUBLIC = "CREATE OR REPLACE SECRET (TYPE s3, KEY_ID '', ENDPOINT '{}', URL_STYLE 'path'{})"
WRITE = "COPY (SELECT 1) TO 's3://b/a.csv'"


def test_a_proxy_from_a_setting_or_a_secret(cloud_environment, monkeypatch, db):
    monkeypatch.setenv("no_proxy", "")
    with Proxy() as store, Proxy() as first, Proxy() as second:
        for proxy in (first, second):
            proxy.on("PUT", f"^{store.url}/b/a.csv", answer(200))
        db.run(f"{PUBLIC.format(store.url, '')}; SET http_proxy = '{first.host}'; {WRITE}")
        own = f", HTTP_PROXY '{second.host}', HTTP_PROXY_USERNAME 'u', HTTP_PROXY_PASSWORD 'p'"
        db.run(f"{PUBLIC.format(store.url, own)}; {WRITE}")
        assert [len(each.seen("PUT")) for each in (store, first, second)] == [0, 1, 1]
        assert second.requests[0].headers["proxy-authorization"] == "Basic dTpw"


def test_a_certificate_is_checked_unless_the_secret_says_not_to(cloud_environment, db):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=store"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with Proxy(tls=tls) as store:
        store.on("PUT", "", answer(200), ALWAYS)
        db.run(f"{PUBLIC.format(store.url, ', VERIFY_SSL false')}; {WRITE}")
        db.fails(f"{PUBLIC.format(store.url, '')}; {WRITE}", "certificate")
        db.run(f"SET ca_cert_file = 'cert.pem'; {WRITE}")
        assert len(store.seen("PUT")) == 2


@pytest.mark.stores
@with_servers
def test_a_bucket_names_its_region_once(s3, db):
    s3.put("a.csv", b"id\n1\n")
    db.run(s3.secret.replace(f", REGION '{REGION}'", ""))
    s3.proxy.on("HEAD", "", answer(301, headers={"x-amz-bucket-region": REGION}))
    assert db.value(f"FROM '{s3.url}/a.csv'") == 1
    assert all(f"/{REGION}/" in r.headers["authorization"] for r in s3.proxy.requests[1:])


@pytest.mark.stores
@with_servers
def test_settings_stand_in_for_a_secret(s3, db):
    db.run(f"""SET s3_access_key_id = '{KEY_ID}'; SET s3_secret_access_key = '{SECRET}';
        SET s3_region = '{REGION}'; SET GLOBAL s3_endpoint = '{s3.proxy.host}';
        SET s3_use_ssl = false; SET s3_url_style = 'path'; SET s3_session_token = 'stale'""")
    copy = f"COPY (SELECT 1 AS id) TO '{s3.url}/a.csv'"
    db.fails(copy, status="DENIED")
    db.run(f"CREATE SECRET s (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}'); {copy}")
    db.run("DROP SECRET s; RESET s3_session_token")
    db.run(f"CREATE TABLE t LOCATION '{s3.url}/t' AS FROM '{s3.url}/a.csv'")
    assert db.rows("FROM t") == [(1,)]


@pytest.mark.stores
@with_servers
@pytest.mark.parametrize("scheme", ["az", "abfs", "wasbs"])
def test_azures_setting_and_schemes(azure, db, scheme):
    db.run(f"SET azure_storage_connection_string = '{azure.connection_string}'")
    url = f"{scheme}://{azure.name}/a.parquet"
    for number in (1, 2):
        db.run(f"COPY (SELECT {number}) TO '{url}'")
        assert db.value(f"FROM '{url}'") == number
