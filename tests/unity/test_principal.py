"""Commits through a catalog carry the name that it knows the writer by."""

import json
import os
import pwd

import pytest

from harness import delta
from harness.identity import IdentityProvider
from harness.proxy import ALWAYS, Proxy, answer

pytestmark = [
    pytest.mark.unity,
    pytest.mark.xdist_group("unity"),
    pytest.mark.parametrize("unity", ["open"], indirect=True),
]

LOGIN = pwd.getpwuid(os.getuid()).pw_name
ME = "scim/v2/Me"


def sign_in(db, unity, options):
    db.run(
        f"CREATE OR REPLACE SECRET (TYPE unity_catalog, ENDPOINT '{unity.proxy.url}', {options})"
    )


def start(db, unity, options, place=""):
    sign_in(db, unity, options)
    db.run(f"{unity.attach.removeprefix(unity.secret)} CREATE TABLE c.t (id INT) {place}")


def authors(unity):
    folder = unity.folder("t")
    return [delta.actions(folder, v, "commitInfo")[0]["userName"] for v in delta.versions(folder)]


def test_a_signed_token_names_its_user(unity, db, place, tmp_path):
    names = ["a@example.com", "ab???>>>@example.com", "abc~~~@example.com"]
    with Proxy() as listener:
        tokens = list(map(IdentityProvider(tmp_path, listener).token_for, names))
    start(db, unity, "TOKEN 'opaque'", place)
    for token in (*tokens, "no.base64!.here", ".."):
        sign_in(db, unity, f"TOKEN '{token}'")
        db.run("INSERT INTO c.t VALUES (1)")
    sign_in(db, unity, f"TOKEN '{tokens[0]}'")
    db.run("SET delta_user_name = 'nightly'; INSERT INTO c.t VALUES (1)")
    assert authors(unity) == [LOGIN, *names, LOGIN, LOGIN, "nightly"]


def test_a_service_is_known_by_its_client_id(unity, db):
    unity.proxy.on("POST", "oidc", answer(200, json.dumps({"access_token": "bought"})), ALWAYS)
    start(db, unity, "CLIENT_ID 'loader', CLIENT_SECRET 'hush'")
    assert authors(unity) == ["loader"]


def test_databricks_is_asked_once_about_a_personal_token(unity, db):
    unity.proxy.on("GET", ME, answer(200, json.dumps({"userName": "a@example.com"})))
    start(db, unity, "TOKEN 'dapi-one'")
    db.run("INSERT INTO c.t VALUES (1)")
    sign_in(db, unity, "TOKEN 'dapi-of-whom-nothing-is-told'")
    db.run("INSERT INTO c.t VALUES (2)")
    assert authors(unity) == ["a@example.com", "a@example.com", LOGIN]
