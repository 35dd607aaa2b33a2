"""What the real server lets a user do, one privilege at a time."""

import pytest

from harness.unity import IS_REAL, needs_jars

pytestmark = [*needs_jars(IS_REAL), pytest.mark.usefixtures("real_server")]

WRITES = (
    "INSERT INTO c.t VALUES (2)",
    "UPDATE c.t SET id = 3 WHERE id = 1",
    "DELETE FROM c.t WHERE id = 2",
    "ALTER TABLE c.t SET TBLPROPERTIES ('a' = 'b')",
    "CHECKPOINT c.t",
)


@pytest.fixture
def email(unity):
    return f"{unity.name}@example.com"


@pytest.fixture
def stranger(unity, email, connect):
    """The session of a user who has signed in, and has been granted nothing."""
    session = connect()
    session.run(unity.server.add_user(email).secret())
    return session


@pytest.fixture
def guest(unity, email, stranger):
    unity.grant(email, "", "USE CATALOG")
    unity.grant(email, "s", "USE SCHEMA")
    stranger.run(unity.attach.removeprefix(unity.secret))
    return stranger


def test_a_catalog_and_its_schemas_open_with_their_privileges(unity, email, stranger):
    attach = unity.attach.removeprefix(unity.secret)
    stranger.fails(attach, f'could not attach "{unity.name}".*403.*privilege', "DENIED")
    unity.grant(email, "", "USE CATALOG")
    stranger.run(attach)
    assert stranger.rows("SHOW SCHEMAS FROM c") == []
    stranger.fails("USE c", 'schema "s".*403', "DENIED")
    unity.grant(email, "s", "USE SCHEMA")
    stranger.run("USE c")


def test_reading_needs_select(unity, uc, email, guest, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id")
    guest.fails("FROM c.t", r'\.s\.t".*403', "DENIED")
    unity.grant(email, "s.t", "MODIFY")
    guest.fails("FROM c.t", r'cannot read.*\.s\.t".*403', "DENIED")
    unity.grant(email, "s.t", "SELECT")
    assert guest.value("FROM c.t") == 1


def test_writing_needs_modify_and_a_refusal_leaves_no_file(unity, uc, email, guest, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id")
    files = sorted(unity.folder("t").rglob("*"))
    unity.grant(email, "s.t", "SELECT")
    for sql in WRITES:
        guest.fails(sql, r'cannot write.*\.s\.t".*403', "DENIED")
    assert sorted(unity.folder("t").rglob("*")) == files
    unity.grant(email, "s.t", "MODIFY")
    guest.run(";".join(WRITES))
    assert (uc.value("FROM c.t"), guest.warnings) == (3, [])


def test_what_others_own_cannot_be_dropped_or_added_to(unity, uc, email, guest):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id")
    unity.grant(email, "s.t", "SELECT", "MODIFY")
    refused = {
        "DROP TABLE c.t": r'drop ".*\.s\.t"',
        "ALTER TABLE c.t RENAME TO u": r'rename ".*\.s\.t"',
        "CREATE TABLE c.u (id INT)": r'create ".*\.s\.u"',
        "CREATE SCHEMA c.other": 'create schema "other"',
        "DROP SCHEMA c.s CASCADE": 'drop schema "s"',
        "CREATE CATALOG other": 'create catalog "other"',
        f"DROP CATALOG {unity.name} CASCADE": f'drop catalog "{unity.name}"',
    }
    for sql, subject in refused.items():
        guest.fails(sql, f"could not {subject}.*403", "DENIED")
    assert uc.value("FROM c.t") == 1


def test_a_new_table_is_its_creators_and_the_catalogs_owner_may_drop_it(
    unity, uc, email, guest, place
):
    unity.grant(email, "s", "CREATE TABLE")
    guest.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)")
    assert guest.value("SELECT sum(id) FROM c.t") == 3
    uc.run("DROP TABLE c.t")
    assert guest.column("SHOW TABLES FROM c.s") == []


def test_a_location_that_another_table_has_is_refused_with_the_reason(uc, tmp_path):
    uc.run(f"CREATE TABLE c.t (id INT) LOCATION '{tmp_path}/t'")
    uc.fails(f"CREATE TABLE c.u USING delta LOCATION '{tmp_path}/t'", "overlaps", "DENIED")


def test_a_listing_reaches_past_a_page_of_hidden_tables(unity, email, guest, tmp_path):
    for i in range(105):
        unity.register(f"t{i:03}", tmp_path / str(i), {"id": "long"})
    unity.grant(email, "s.t104", "SELECT")
    assert guest.column("SHOW TABLES FROM c.s") == ["t104"]
