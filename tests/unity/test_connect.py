"""Signing in, attaching and browsing."""

import base64
import json
import ssl
import subprocess

import pytest

from harness.proxy import ALWAYS, Proxy, Reply, answer, reset

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]


def attach_sql(unity, options=""):
    return f"ATTACH '{unity.name}' AS c (TYPE unity_catalog{options})"


@pytest.mark.parametrize("unity", ["open", "guarded"], indirect=True)
def test_a_table_is_reached_with_or_without_its_schema(uc):
    uc.run("CREATE TABLE c.pets AS SELECT 1 AS id")
    for name in ("c.pets", "c.s.pets", "C.S.Pets"):
        assert uc.rows(f"FROM {name}") == [(1,)]
    uc.run("USE c")
    assert uc.rows("FROM pets") == [(1,)]
    assert uc.column("SHOW TABLES") == ["pets"]
    assert [row[:2] for row in uc.rows("DESCRIBE pets")] == [("id", "INTEGER")]


def test_a_named_secret_is_used_and_a_missing_one_named(unity, db):
    db.run("CREATE SECRET (TYPE unity_catalog, TOKEN 'wrong', ENDPOINT 'http://127.0.0.1:1')")
    db.run(
        f"CREATE SECRET Mine (TYPE unity_catalog, TOKEN '{unity.server.token}', "
        f"ENDPOINT '{unity.proxy.url}/', AWS_REGION 'eu-west-3')"
    )
    db.run(attach_sql(unity, ", SECRET mine"))
    assert [row[1] for row in db.rows("SHOW SCHEMAS FROM c")] == ["s"]
    db.fails(attach_sql(unity, ", SECRET other"), 'no secret "other"')
    db.fails(attach_sql(unity, ", COLOUR 'red'"), "no ATTACH option COLOUR")


def test_the_databricks_variables_serve_when_there_is_no_secret(unity, cli):
    script = f"{attach_sql(unity)}; SELECT count(*) FROM information_schema.schemata WHERE false"
    env = {"DATABRICKS_HOST": unity.proxy.url, "DATABRICKS_TOKEN": unity.server.token}
    cli.sql(script, env=env)
    assert unity.proxy.requests[0].headers["user-agent"].startswith("silt/")
    assert "CREATE SECRET" in cli.fails(script, env={"DATABRICKS_HOST": ""})


def test_a_missing_catalog_schema_or_table_is_named(unity, uc):
    uc.fails("ATTACH 'nowhere' (TYPE unity_catalog)", 'no catalog "nowhere"', "NOT_FOUND")
    uc.fails("FROM c.nothing", "nothing")
    uc.fails("CREATE TABLE c.nowhere.t (id INT)", "nowhere", "NOT_FOUND")
    uc.fails('CREATE TABLE c.s."a.b" (id INT)', "does not allow the name", "INVALID")


def test_a_wrong_token_is_refused_and_never_shown(unity, db):
    token = "a-token-that-nobody-should-see"
    db.run(f"CREATE SECRET (TYPE unity_catalog, TOKEN '{token}', ENDPOINT '{unity.proxy.url}')")
    assert token not in str(db.fails(attach_sql(unity), "401", "DENIED"))
    unity.proxy.on("", "", answer(403, f"who is {token}?"))
    assert token not in str(db.fails(attach_sql(unity), "403: who is", "DENIED"))


def test_a_replaced_secret_is_taken_up_only_for_the_same_server(unity, uc):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id")
    replace = "CREATE OR REPLACE SECRET (TYPE unity_catalog, TOKEN 'another', ENDPOINT '{}')"
    uc.run(replace.format("http://127.0.0.1:1"))
    assert uc.value("FROM c.t") == 1
    uc.run(replace.format(unity.proxy.url))
    uc.fails("FROM c.t", "401")


def test_a_redirect_does_not_take_the_token_elsewhere(unity, db):
    with Proxy() as elsewhere:
        unity.proxy.on("", "", answer(307, headers={"Location": elsewhere.url}))
        db.fails(unity.attach, "follows no redirect")
        assert elsewhere.requests == []


def test_a_certificate_that_nobody_vouches_for_is_refused(db, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key -out cert"
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Proxy() as server:
        server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
        db.run(f"CREATE SECRET (TYPE unity_catalog, TOKEN 't', ENDPOINT '{server.host}')")
        db.fails("ATTACH 'unity' (TYPE unity_catalog)", "(?i)certificate")
        assert server.requests == []


class Issuer:
    """Sells tokens for one client, and exchanges the latest for the server's own on the way in."""

    def __init__(self, unity, lifetime):
        self.unity, self.lifetime, self.sold = unity, lifetime, 0
        self.valid = None
        unity.proxy.on("POST", "^/oidc/v1/token$", self.sell, times=ALWAYS)
        unity.proxy.on("", "", self.admit, times=ALWAYS)

    def sell(self, request, _forward):
        if request.headers["authorization"] != "Basic " + base64.b64encode(b"me:hush").decode():
            return Reply(401, b'{"error": "invalid_client"}')
        assert request.body == b"grant_type=client_credentials&scope=all-apis"
        self.sold += 1
        self.valid = f"bought-token-{self.sold}"
        token = {"access_token": self.valid, "expires_in": self.lifetime}
        return Reply(200, json.dumps(token).encode())

    def admit(self, request, forward):
        if request.headers["authorization"] != f"Bearer {self.valid}":
            return Reply(401)
        request.headers["authorization"] = f"Bearer {self.unity.server.token}"
        return forward(request)

    def sign_in(self, secret="hush"):
        return (
            f"CREATE SECRET (TYPE unity_catalog, CLIENT_ID 'me', CLIENT_SECRET '{secret}', "
            f"ENDPOINT '{self.unity.proxy.url}'); {attach_sql(self.unity)}"
        )


def test_an_oauth_token_is_kept_until_it_is_rejected(unity, db):
    issuer = Issuer(unity, lifetime=3600)
    db.run(f"{issuer.sign_in()}; CREATE TABLE c.s.t AS SELECT 1 AS id")
    assert issuer.sold == 1
    issuer.valid = "revoked"
    db.run("INSERT INTO c.s.t VALUES (2)")
    assert (db.value("SELECT sum(id) FROM c.s.t"), issuer.sold) == (3, 2)


def test_an_oauth_token_is_renewed_before_it_expires(unity, db):
    issuer = Issuer(unity, lifetime=1)
    db.run(issuer.sign_in())
    assert issuer.sold > 1
    assert 401 not in [request.status for request in unity.proxy.requests]


def test_wrong_oauth_credentials_are_explained(unity, db):
    error = db.fails(Issuer(unity, 3600).sign_in("mistyped"), "invalid_client", "DENIED")
    assert "mistyped" not in str(error)


def test_listings_follow_every_page_and_a_query_lists_nothing(unity, uc, tmp_path):
    names = [f"t{i:03}" for i in range(105)]
    for name in names:
        unity.register(name, tmp_path / name, {"id": "long"})
        unity.server.call("POST", "/schemas", {"name": name, "catalog_name": unity.name})
    assert uc.column("SHOW TABLES FROM c.s") == names
    assert [row[1] for row in uc.rows("SHOW SCHEMAS FROM c")] == ["s", *names]
    listed = [row[2:5] for row in uc.rows("SHOW ALL TABLES")]
    assert listed == [(name, ["id"], ["BIGINT"]) for name in names]

    unity.proxy.clear()
    uc.run("INSERT INTO c.t104 VALUES (1)")
    assert uc.value("FROM c.t104") == 1
    uc.fails("FROM c.Missing")
    assert unity.proxy.seen("GET", r"/tables\?") == []


@pytest.mark.long
@pytest.mark.parametrize("unity", ["open"], indirect=True)
def test_ten_thousand_tables_are_listed_and_a_query_asks_for_one(unity, uc, tmp_path):
    names = [f"t{i:04}" for i in range(10_000)]
    for name in names:
        unity.register(name, tmp_path / name, {"id": "long"})
    assert uc.column("SHOW TABLES FROM c.s") == names
    assert [row[2] for row in uc.rows("SHOW ALL TABLES")] == names

    unity.proxy.clear()
    uc.run("INSERT INTO c.t9999 VALUES (1)")
    assert uc.value("FROM c.t9999") == 1
    assert [row[0] for row in uc.rows("DESCRIBE c.t9999")] == ["id"]
    assert unity.proxy.seen("", "t9999") == unity.proxy.requests


def test_an_empty_page_is_not_the_last_and_a_circle_is_an_error(unity, uc):
    pages = [{"next_page_token": "a b"}, {"tables": [{"name": "late"}], "next_page_token": ""}]
    for page in pages:
        unity.proxy.on("GET", r"/tables\?", answer(200, json.dumps(page)))
    assert uc.column("SHOW TABLES FROM c.s") == ["late"]
    assert unity.proxy.seen("GET", r"/tables\?")[1].target.endswith("page_token=a%20b")
    unity.proxy.on("GET", r"/tables\?", answer(200, json.dumps(pages[0])), times=ALWAYS)
    uc.fails("SHOW TABLES FROM c.s", "runs in a circle")


def test_names_in_mixed_case_are_found(unity, uc, tmp_path):
    unity.server.call("POST", "/schemas", {"name": "Sales", "catalog_name": unity.name})
    unity.register("Orders", tmp_path / "orders", {"id": "long"}, schema_name="Sales")
    uc.run("INSERT INTO c.sales.Orders VALUES (1)")
    assert uc.value("FROM c.SALES.Orders") == 1


def test_a_table_that_is_not_delta_is_refused_by_name(unity, uc, tmp_path):
    unity.register("plain", tmp_path / "plain", {"id": "long"}, data_source_format="CSV")
    uc.fails("FROM c.plain", "plain.*not stored as Delta", "UNSUPPORTED")


def test_reads_outlast_passing_faults(unity, uc):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id")
    for fault in (reset, answer(429, headers={"Retry-After": "0"}), answer(503, "<html>")):
        unity.proxy.on("GET", "/tables/t$", fault)
    assert uc.value("FROM c.t") == 1


@pytest.mark.parametrize(
    "body",
    [
        "<html>Please sign in</html>",
        "{}",
        '{"metadata": {"table-uuid": "u", "location": "relative"}}',
    ],
)
def test_a_reply_that_makes_no_sense_is_an_error(unity, uc, body):
    unity.proxy.on("GET", "/tables/t$", answer(200, body))
    uc.fails("FROM c.t", "could not look up.*reply", "CORRUPT")


def test_a_read_only_attachment_changes_nothing(unity, uc):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id")
    uc.run("DETACH c; " + attach_sql(unity, ", DEFAULT_SCHEMA 's', READ_ONLY"))
    unity.proxy.clear()
    for sql in ("INSERT INTO c.t VALUES (2)", "DROP TABLE c.t", "CREATE TABLE c.u (id INT)"):
        uc.fails(sql, "read-only", "DENIED")
    uc.fails("CREATE SCHEMA c.other", "read-only", "DENIED")
    assert uc.value("FROM c.t") == 1
    assert unity.proxy.seen("POST|DELETE") == []
