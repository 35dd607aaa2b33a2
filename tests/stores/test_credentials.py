"""Every source of credentials serves both the log and the data files. Token and metadata services
are stood in for on loopback."""

import base64
import json
import subprocess
import time
import urllib.parse
from pathlib import Path

import pytest

from harness.cli import Cli
from harness.object_stores import KEY_ID, REGION, SECRET, TOKEN
from harness.proxy import ALWAYS, Proxy, Reply, answer

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

TOKEN_REPLY = json.dumps({"access_token": TOKEN, "expires_in": 3600})


@pytest.fixture
def service():
    with Proxy() as proxy:
        yield proxy


@pytest.fixture
def set_variables(monkeypatch):
    return lambda **variables: [monkeypatch.setenv(k, str(v)) for k, v in variables.items()]


def assert_works(bucket, secret=""):
    """Rows from a query go through DuckDB, where a short VALUES list would not."""
    script = f"{secret}; CREATE OR REPLACE TABLE t AS FROM range(7, 8); SELECT range + 1 FROM t"
    assert Cli(f"{bucket.url}/lake").rows(script) == [("8",)]


def keys_as_json(keys, **changes):
    return json.dumps(keys | changes, default=lambda time: time.isoformat())


def form_of(request):
    return dict(urllib.parse.parse_qsl(request.body.decode()))


def test_environment_variables(bucket, set_variables):
    set_variables(**bucket.variables)
    assert_works(bucket)


def test_a_credential_chain_serves_tables_and_plain_files(s3, set_variables, db):
    chain = f"CREATE SECRET (TYPE s3, PROVIDER credential_chain, {s3.place})"
    db.fails(chain, "found nothing", "DENIED")
    set_variables(AWS_ACCESS_KEY_ID=KEY_ID, AWS_SECRET_ACCESS_KEY=SECRET)
    assert_works(s3, chain)
    db.run(f"{chain}; COPY (SELECT 5) TO '{s3.url}/plain.csv' (HEADER false)")
    assert s3.get("plain.csv") == b"5\n"


def test_profile_files_as_people_save_them(s3, set_variables):
    Path("config").write_bytes(
        f"\ufeff[profile work] # mine\r\nregion={REGION}\r\nendpoint_url = {s3.proxy.url}/\r\n"
        "s3 =\r\n  region = nested\r\n[default]\r\nregion = other\r\n".encode()
    )
    Path("keys").write_text(
        f"; keys\n[ work ]\nAWS_ACCESS_KEY_ID = {KEY_ID} \n\naws_secret_access_key={SECRET}"
    )
    set_variables(AWS_CONFIG_FILE="config", AWS_SHARED_CREDENTIALS_FILE="keys")
    chain = "CREATE SECRET (TYPE s3, PROVIDER credential_chain, CHAIN 'env;config', PROFILE '{}')"
    assert_works(s3, chain.format("work"))
    assert 'no AWS profile named "play"' in Cli("w").fails(chain.format("play"))
    set_variables(AWS_PROFILE="work")
    assert_works(s3)


def test_a_profile_that_runs_a_program(s3, set_variables):
    Path("keys.json").write_text(keys_as_json(s3.temporary_keys()))
    Path("config").write_text("[default]\ncredential_process = cat keys.json\n")
    set_variables(AWS_CONFIG_FILE="config", AWS_REGION=REGION, AWS_ENDPOINT_URL_S3=s3.proxy.url)
    assert_works(s3)


def test_web_identity(s3, service, set_variables):
    fields = "".join(f"<{k}>{v}</{k}>" for k, v in s3.temporary_keys().items())
    result = "AssumeRoleWithWebIdentityResult"
    reply = f"<R><{result}><Credentials>{fields}</Credentials></{result}></R>"
    service.on("POST", "", answer(200, reply))
    Path("token").write_text("a.b+c\n")
    set_variables(AWS_WEB_IDENTITY_TOKEN_FILE="token", AWS_ROLE_ARN="arn:role", AWS_REGION=REGION)
    set_variables(AWS_ENDPOINT_URL_STS=service.url, AWS_ENDPOINT_URL_S3=s3.proxy.url)
    assert_works(s3)
    [request] = service.requests
    assert form_of(request)["WebIdentityToken"] == "a.b+c"


@pytest.fixture
def container(s3, service, set_variables):
    """Hands out new temporary keys at each request, said to last `container.life` seconds."""

    def hand_out(_request, _forward):
        end = time.strftime("%FT%TZ", time.gmtime(time.time() + service.life))
        service.keys = s3.temporary_keys()
        return Reply(200, keys_as_json(service.keys, Expiration=end).encode())

    service.life = 3600
    service.on("GET", "", hand_out, ALWAYS)
    set_variables(AWS_CONTAINER_CREDENTIALS_FULL_URI=service.url, AWS_REGION=REGION)
    set_variables(AWS_ENDPOINT_URL=s3.proxy.url)
    return service


def keys_used(proxy):
    return {r.headers["authorization"].split("=")[1].split("/")[0] for r in proxy.requests}


def test_credentials_are_fetched_once_and_again_when_rejected(s3, container, connect):
    db = connect(f"{s3.url}/lake")
    db.run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    assert len(container.requests) == 1
    s3.proxy.on("GET", "_delta_log", answer(400, "<Error><Code>ExpiredToken</Code></Error>"))
    assert db.value("SELECT sum(id) FROM t") == 3
    assert len(container.requests) == 2


@pytest.mark.parametrize("begin", ["SELECT 1", "BEGIN; CREATE TEMP TABLE own AS FROM v"])
def test_credentials_are_renewed_before_they_expire(s3, container, connect, begin):
    db = connect(f"{s3.url}/lake")
    container.life = 3
    db.run(f"CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS FROM t; {begin}")
    old = keys_used(s3.proxy)
    container.life = 3600
    time.sleep(1.6)
    s3.proxy.clear()
    assert db.value("SELECT sum(id) FROM v") == 1
    db.run("INSERT INTO t FROM range(2)")
    assert s3.proxy.seen("PUT", r"\.parquet")
    assert keys_used(s3.proxy) == {container.keys["AccessKeyId"]} != old


def test_instance_metadata_is_asked_only_by_a_chain_and_can_be_switched_off(
    s3, service, set_variables
):
    service.on("PUT", "/latest/api/token$", answer(200, "pass"), ALWAYS)
    service.on("GET", "security-credentials/$", answer(200, "role"), ALWAYS)
    service.on("GET", "credentials/role$", answer(200, keys_as_json(s3.temporary_keys())), ALWAYS)
    chain = f"CREATE SECRET (TYPE s3, PROVIDER credential_chain, {s3.place})"
    set_variables(AWS_EC2_METADATA_SERVICE_ENDPOINT=service.url, AWS_ENDPOINT_URL=s3.proxy.url)
    assert "found nothing" in Cli("w").fails(chain)
    set_variables(AWS_EC2_METADATA_DISABLED="false")
    assert "no credentials were found" in Cli(s3.url).fails("FROM t")
    assert service.requests == []
    assert_works(s3, chain)
    assert service.requests[-1].headers["x-aws-ec2-metadata-token"] == "pass"


def test_the_longest_scope_wins_for_log_and_data(s3, db):
    def only(folder):
        allowed = [f"arn:aws:s3:::{s3.name}", f"arn:aws:s3:::{s3.name}/{folder}/*"]
        statement = {"Effect": "Allow", "Action": "s3:*", "Resource": allowed}
        keys = s3.temporary_keys(json.dumps({"Version": "2012-10-17", "Statement": [statement]}))
        return (
            f"TYPE s3, {s3.place}, KEY_ID '{keys['AccessKeyId']}', "
            f"SECRET '{keys['SecretAccessKey']}', SESSION_TOKEN '{keys['SessionToken']}'"
        )

    db.run(f"""CREATE SECRET wide ({only("a")});
        CREATE SECRET narrow ({only("ab")}, SCOPE ['s3://unused', '{s3.url}/ab/']);
        CREATE TABLE a LOCATION '{s3.url}/a' AS SELECT 1 AS id;
        CREATE TABLE b LOCATION 's3a://{s3.name}/ab' AS SELECT 2 AS id""")
    assert db.rows("FROM a, b") == [(1, 2)]
    db.run("DROP SECRET narrow")
    db.fails("INSERT INTO b VALUES (3)", "403|denied")
    db.run(f"CREATE OR REPLACE SECRET wide ({only('ab')}); INSERT INTO b FROM range(3, 4)")
    assert db.value("SELECT sum(id) FROM b") == 5


def test_a_secret_for_one_table_covers_its_folder(bucket):
    scope = f"SECRET (SCOPE '{bucket.url}/lake/main/t/', "
    create = f"CREATE TABLE t LOCATION '{bucket.url}/lake/main/t' AS FROM range(3)"
    script = f"{bucket.secret.replace('SECRET (', scope)} {create}; SELECT sum(range) FROM t"
    assert Cli("w").rows(script) == [("3",)]


def test_a_shared_access_signature(azure):
    assert_works(azure, azure.secret_with_sas())


def test_a_key_for_one_account_is_not_sent_to_another(azure, db):
    db.run(azure.secret)
    db.fails("FROM delta_scan('abfss://c@other.dfs.core.windows.net/t')", 'not "other"', "DENIED")
    assert azure.proxy.requests == []


def test_a_token_is_not_sent_outside_azure(cloud_environment, db):
    db.run("CREATE SECRET (TYPE azure, PROVIDER access_token, ACCESS_TOKEN 'x')")
    db.fails("FROM delta_scan('abfss://c@a.dfs.localhost/t')", "not a domain of Azure", "INVALID")


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ("service_principal, TENANT_ID 't', CLIENT_ID 'c', CLIENT_SECRET 's'", "/t/oauth2/v2.0/"),
        ("credential_chain, CHAIN 'workload_identity'", "/tenant/oauth2/v2.0/token"),
        ("managed_identity", "/metadata/identity/oauth2/token"),
    ],
)
def test_azure_tokens_reach_the_log(cloud_environment, service, set_variables, db, options, path):
    """Azurite and DuckDB take tokens only over TLS, so this stops at the first request."""
    service.on("", path, answer(200, TOKEN_REPLY), ALWAYS)
    service.on("", "", answer(403), ALWAYS)
    Path("token").write_text("federated")
    set_variables(AZURE_AUTHORITY_HOST=service.url, AZURE_POD_IDENTITY_AUTHORITY_HOST=service.url)
    set_variables(AZURE_FEDERATED_TOKEN_FILE="token", AZURE_TENANT_ID="tenant")
    secret = f"CREATE OR REPLACE SECRET (TYPE azure, ENDPOINT '{service.url}', PROVIDER {options})"
    if options == "managed_identity":
        db.fails(f"{secret}; FROM delta_scan('az://c/t')", "no credentials were found")
        assert not service.seen("", path)
        set_variables(AZURE_TOKEN_CREDENTIALS="prod")
    db.fails(f"{secret}; FROM delta_scan('az://c/t')", "access denied to the credentials")
    assert service.seen("", "^/c")[-1].headers["authorization"] == f"Bearer {TOKEN}"


def test_a_google_service_account(gcs, service, set_variables):
    subprocess.run(["openssl", "genrsa", "-out", "key.pem"], check=True)
    pem = Path("key.pem").read_text()
    account = {"type": "service_account", "client_email": "a@b", "private_key": pem}
    Path("key.json").write_text(json.dumps(account | {"token_uri": service.url}))
    service.on("POST", "", answer(200, TOKEN_REPLY))
    set_variables(GOOGLE_APPLICATION_CREDENTIALS="key.json", STORAGE_EMULATOR_HOST=gcs.proxy.host)
    assert_works(gcs)
    signed, _, signature = form_of(service.requests[0])["assertion"].rpartition(".")
    expected = subprocess.check_output(
        ["openssl", "sha256", "-sign", "key.pem"], input=signed.encode()
    )
    assert signature == base64.urlsafe_b64encode(expected).decode().rstrip("=")
    claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"]) == ("a@b", service.url)


def test_a_google_user(gcs, service, set_variables):
    user = {"type": "authorized_user", "refresh_token": "1//r", "token_uri": service.url}
    Path("user.json").write_text(json.dumps(user))
    service.on("POST", "", answer(200, TOKEN_REPLY))
    set_variables(GOOGLE_APPLICATION_CREDENTIALS="user.json", STORAGE_EMULATOR_HOST=gcs.proxy.url)
    assert_works(gcs)
    assert form_of(service.requests[0])["refresh_token"] == "1//r"


def test_googles_metadata_service_can_be_switched_off(gcs, service, set_variables):
    service.on("GET", "/default/token$", answer(200, TOKEN_REPLY), ALWAYS)
    chain = f"CREATE SECRET (TYPE gcs, PROVIDER credential_chain, {gcs.place})"
    set_variables(GCE_METADATA_HOST=service.host)
    assert "found nothing" in Cli("w").fails(chain)
    assert service.requests == []
    set_variables(NO_GCE_CHECK="false")
    assert_works(gcs, chain)


def test_secrets_stay_out_of_errors(cloud_environment, db):
    for options in ("MISSPELT 1", "USE_SSL 'perhaps'", "REGION nowhere(1)", "SCOPE (1 +)"):
        error = db.fails(f"CREATE SECRET (TYPE s3, SECRET 'hunter2', {options})")
        assert "hunter2" not in str(error)
    db.run("CREATE SECRET s (TYPE s3, KEY_ID 'k', SECRET 'hunter2')")
    db.fails("CREATE SECRET S (TYPE unity_catalog, TOKEN 't')", "already exists", "EXISTS")
    assert "hunter2" not in str(db.rows("FROM duckdb_secrets()"))


def test_a_line_break_in_a_token_cannot_add_a_header(s3, db):
    db.run(s3.secret.replace("KEY_ID", "SESSION_TOKEN 'a\r\nx-added: 1', KEY_ID"))
    db.fails(f"FROM delta_scan('{s3.url}/t')", "control character", "INVALID")
    assert s3.proxy.requests == []


def test_a_persistent_secret_serves_later_sessions(bucket, set_variables, tmp_path):
    set_variables(HOME=tmp_path)
    Cli("w").sql(bucket.secret.replace("SECRET (", "PERSISTENT SECRET kept ("))
    assert_works(bucket)
    Cli(f"{bucket.url}/lake").fails("FROM t; DROP PERSISTENT SECRET kept; FROM t")


@pytest.mark.parametrize(
    "statement",
    [
        "FROM c",
        "FROM c WHERE id > 0",
        "CREATE TABLE copied AS FROM c",
        "CREATE TEMP TABLE copied AS FROM c",
        "COPY c TO 'copied.csv'",
        "INSERT INTO c FROM c WHERE id > 0",
        "DELETE FROM c WHERE id = 1",
        "MERGE INTO c USING range(1) s ON id = range WHEN MATCHED THEN DELETE",
    ],
)
def test_a_clones_files_get_the_credentials_of_their_own_store(
    s3, set_variables, connect, statement
):
    set_variables(**s3.variables)
    connect().run(f"""CREATE TABLE t LOCATION '{s3.url}/t' AS FROM range(3) r(id);
        CREATE TABLE c SHALLOW CLONE t""")
    s3.proxy.clear()
    connect().run("SET s3_url_style = 'path'; SET http_retries = 0; " + statement)
    assert s3.proxy.seen("GET", r"\.parquet")


def test_a_query_outlasts_its_credentials(s3, container, connect):
    db = connect(f"{s3.url}/lake")
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS id, range AS p FROM range(40)")
    first = container.keys["AccessKeyId"]

    def expire_first(request, forward):
        if first in request.headers["authorization"]:
            return Reply(400, b"<Error><Code>ExpiredToken</Code></Error>")
        return forward(request)

    s3.proxy.on("GET", r"\.parquet", expire_first, ALWAYS, skip=5)
    db.run("SET threads = 4")
    assert db.value("SELECT sum(id * id) FROM t") == sum(n * n for n in range(40))
    assert len(container.requests) == 2
