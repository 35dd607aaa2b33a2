"""Views that Unity Catalog stores."""

import pytest

from harness.proxy import answer, lose_reply

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]


@pytest.fixture
def t(uc):
    uc.run("CREATE TABLE c.s.t AS SELECT 1 AS id")
    return uc


def test_a_view_is_there_for_a_session_that_uses_another_alias(t, unity, connect):
    long_text = "é" * 300
    t.run(
        f"CREATE PERSISTENT VIEW c.s.V (key) COMMENT 'hi' AS SELECT id, '{long_text}' AS a FROM c.s.t"
    )
    described = unity.describe("v")
    assert (described["table_type"], described["comment"]) == ("VIEW", "hi")
    assert [column["name"] for column in described["columns"]] == ["key", "a"]
    assert described["view_definition"].startswith("DuckDB SQL:\nSELECT id")
    assert max(len(value.encode()) for value in described["properties"].values()) <= 255
    other = connect()
    other.run(unity.attach.replace(" AS c ", " AS d "))
    assert other.rows("FROM d.V") == [(1, long_text)]
    assert other.column("SHOW TABLES IN d") == ["t", "v"]
    assert other.column("SELECT name FROM (SHOW ALL TABLES)") == ["t", "v"]
    assert other.rows(
        "SELECT table_name, table_type FROM information_schema.tables ORDER BY 1"
    ) == [
        ("t", "BASE TABLE"),
        ("v", "VIEW"),
    ]
    assert other.warnings == []


def test_replace_rename_comment_and_drop(t, unity, attach):
    t.run(
        "USE c; SET persistent_views = true; CREATE VIEW v AS FROM t;"
        "CREATE OR REPLACE VIEW v AS SELECT id + 1 AS id FROM t;"
        "ALTER VIEW v RENAME TO w; COMMENT ON VIEW w IS 'two'"
    )
    assert attach().value("FROM c.w") == 2
    assert unity.describe("w")["comment"] == "two"
    for clash in [
        "CREATE VIEW w AS SELECT 1",
        "CREATE OR REPLACE VIEW t AS SELECT 1",
        "CREATE TABLE w (a INT)",
    ]:
        t.fails(clash, status="EXISTS")
    t.fails("DROP VIEW t", "not a view")
    t.fails("CREATE PERSISTENT MACRO m() AS 1", '"c" cannot store a macro', "UNSUPPORTED")
    t.run("DROP VIEW w")
    assert attach().column("SHOW TABLES IN c") == ["t"]


def test_a_refused_replacement_puts_the_old_view_back(t, unity):
    t.run("CREATE PERSISTENT VIEW c.v AS FROM c.t")
    refusal = '{"error_code": "INVALID_ARGUMENT", "message": "Unrecognized table type"}'
    unity.proxy.on("POST", "/tables$", answer(400, refusal))
    t.fails("CREATE OR REPLACE PERSISTENT VIEW c.v AS SELECT 2", "Unrecognized.*release 0.6")
    assert t.value("FROM c.v") == 1


@pytest.mark.parametrize("method", ["POST", "DELETE"])
def test_a_lost_reply_does_no_harm(t, unity, method):
    t.run("CREATE PERSISTENT VIEW c.v AS FROM c.t")
    unity.proxy.on(method, "/tables", lose_reply)
    assert t.value("CREATE OR REPLACE PERSISTENT VIEW c.v AS SELECT 2; FROM c.v") == 2


def test_another_engines_view_is_shown_and_left_as_it_is(t, unity):
    entry = {"name": "v", "catalog_name": unity.name, "schema_name": "s", "table_type": "VIEW"}
    unity.server.call(
        "POST", "/tables", entry | {"columns": [], "view_definition": 'SELECT "id" FROM t'}
    )
    assert t.value("SHOW CREATE VIEW c.v") == 'CREATE VIEW `s`.`v` AS SELECT "id" FROM t'
    t.fails("FROM c.v", "another engine", "UNSUPPORTED")
    t.fails("ALTER VIEW c.v RENAME TO w", "another engine made it", "UNSUPPORTED")
    assert t.column("SHOW VIEWS IN c") == ["v"]
