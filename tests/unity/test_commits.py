"""Catalog commits under races and faults: rows appear exactly once, or not at all."""

import json
import os
import signal
import threading
import time

import pytest

from harness import delta, playground
from harness.proxy import ALWAYS, Reply, answer, answer_after, cut_reply, lose_reply, reset
from harness.unity import IS_REAL

# Without authorization the real server takes other paths, and the stand-in only skips a check.
pytestmark = [
    pytest.mark.unity,
    pytest.mark.xdist_group("unity"),
    pytest.mark.parametrize(
        "unity", ["open", "guarded"] if IS_REAL else ["guarded"], indirect=True
    ),
]

TABLE = "/tables/t$"
# The requests of one INSERT, as a method and how many of its kind come first.
STEPS = {"load": ("GET", 0), "ratify": ("POST", 0), "report": ("POST", 1)}


def delay(request, forward):
    time.sleep(0.1)
    return forward(request)


FAULTS = {
    "reset": reset,
    "lost reply": lose_reply,
    "cut reply": cut_reply,
    "delay": delay,
    "429": answer(429, headers={"Retry-After": "0"}),
    "500 before": answer(500),
    "503 after": answer_after(503),
    "409 after": answer_after(409, '{"error": {"type": "CommitVersionConflictException"}}'),
}


@pytest.fixture
def writer(uc):
    uc.run("CREATE TABLE c.t AS SELECT 0 AS id")
    return uc


def ids(session):
    return session.column("SELECT id FROM c.t ORDER BY id")


def test_a_commit_is_staged_ratified_published_and_reported(unity, writer):
    unity.proxy.clear()
    writer.run("INSERT INTO c.t VALUES (1)")
    assert [request.method for request in unity.proxy.seen("", TABLE)] == ["GET", "POST", "POST"]
    ratify, report = (json.loads(r.body)["updates"] for r in unity.proxy.seen("POST", TABLE))
    folder = unity.folder("t")
    staged = folder / "_delta_log/_staged_commits" / ratify[0]["commit"]["file-name"]
    assert staged.read_bytes() == delta.commit_path(folder, 1).read_bytes()
    first = delta.actions(folder, 1)[0]["commitInfo"]
    assert first["txnId"] and first["inCommitTimestamp"] == ratify[0]["commit"]["timestamp"]
    assert report[0]["latest-published-version"] == 1
    assert not unity.load("t").get("commits")

    unity.proxy.clear()
    writer.run("INSERT INTO c.t VALUES (2)")
    calls = [(request.method, request.target.split("/")[-1]) for request in unity.proxy.requests]
    assert calls == [("GET", "t"), ("POST", "t"), ("POST", "t"), ("POST", "metrics")]


def test_a_new_table_has_the_folder_that_spark_stages_its_commits_in(unity, writer):
    assert (unity.folder("t") / "_delta_log/_staged_commits").is_dir()


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_step_lands_the_rows_once(unity, writer, attach, step, fault):
    if (step, fault) == ("load", "409 after"):
        fault = "500 before"
    method, skip = STEPS[step]
    unity.proxy.on(method, TABLE, FAULTS[fault], skip=skip)
    writer.run("INSERT INTO c.t VALUES (1)")
    following = attach()
    following.run("INSERT INTO c.t VALUES (2)")
    assert ids(following) == [0, 1, 2]
    assert delta.versions(unity.folder("t")) == [0, 1, 2]


def run_killed(unity, cli, method, skip, server_acts, value=1):
    """Kills a writer while it waits for the reply to one of its requests."""
    process = cli.start(cli.warehouse)
    dead = threading.Event()

    def kill(request, forward):
        if server_acts:
            forward(request)
        os.kill(process.pid, signal.SIGKILL)
        dead.set()

    unity.proxy.on(method, TABLE, kill, skip=skip)
    process.communicate(f"{unity.attach} INSERT INTO c.t VALUES ({value});")
    assert dead.wait(60) and process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("server_acts", [False, True])
def test_the_next_writer_carries_on_after_one_is_killed(unity, writer, cli, step, server_acts):
    run_killed(unity, cli, *STEPS[step], server_acts)
    landed = [1] if step == "report" or (step == "ratify" and server_acts) else []
    assert ids(writer) == [0, *landed]
    writer.run("INSERT INTO c.t VALUES (2)")
    assert ids(writer) == [0, *landed, 2]
    assert delta.versions(unity.folder("t")) == list(range(2 + len(landed)))
    assert not unity.load("t").get("commits")


def test_a_backlog_of_unpublished_commits_is_read_and_then_cleared(unity, writer, cli):
    for value in range(1, 11):
        run_killed(unity, cli, "POST", 0, server_acts=True, value=value)
    assert delta.versions(unity.folder("t")) == [0]
    assert ids(writer) == list(range(11))
    assert writer.value("SELECT count(*) FROM c.t AT (VERSION => 4)") == 5
    assert len(writer.rows("DESCRIBE HISTORY c.t")) == 11
    writer.run("INSERT INTO c.t VALUES (11)")
    assert 429 in [request.status for request in unity.proxy.requests]
    assert delta.versions(unity.folder("t")) == list(range(12))


def test_an_unratified_commit_is_never_read(unity, writer, cli, attach):
    run_killed(unity, cli, "POST", 0, server_acts=False)
    folder = unity.folder("t")
    [staged] = folder.glob("_delta_log/_staged_commits/*")
    delta.commit_path(folder, 1).write_bytes(staged.read_bytes())
    assert ids(attach()) == [0]

    writer.run("INSERT INTO c.t VALUES (2)")
    assert "not the commit that the catalog ratified" in writer.warnings[0]
    assert ids(attach()) == [0, 2]


@pytest.mark.parametrize("server_acts", [False, True])
def test_a_writer_tells_its_commit_from_others_once_they_are_published(
    unity, writer, attach, server_acts
):
    other = attach()

    def overtake(request, forward):
        if server_acts:
            forward(request)
        other.run("INSERT INTO c.t VALUES (2); INSERT INTO c.t VALUES (3)")
        return Reply(504)

    unity.proxy.on("POST", TABLE, overtake)
    writer.run("INSERT INTO c.t VALUES (1)")
    assert ids(other) == [0, 1, 2, 3]
    assert writer.commits[-1].version == (1 if server_acts else 3)


def test_a_request_that_arrives_late_does_not_double_the_rows(unity, writer, attach):
    other, held = attach(), []

    def hold(request, _forward):
        held.append(request)
        return Reply(504)

    def deliver_the_first_before_it(request, forward):
        forward(held[0])
        other.run("INSERT INTO c.t VALUES (2)")
        return forward(request)

    unity.proxy.on("POST", TABLE, hold)
    unity.proxy.on("POST", TABLE, deliver_the_first_before_it)
    writer.run("INSERT INTO c.t VALUES (1)")
    assert 409 in [request.status for request in unity.proxy.requests]
    assert ids(other) == [0, 1, 2]


def test_a_success_that_is_not_the_catalogs_is_not_believed(unity, writer, attach):
    unity.proxy.on("POST", TABLE, answer(200, "<html>Please sign in</html>"))
    writer.run("INSERT INTO c.t VALUES (1)")
    assert ids(attach()) == [0, 1]


@pytest.mark.parametrize("server_acts", [False, True])
def test_a_writer_that_cannot_know_says_so_and_deletes_nothing(unity, writer, server_acts):
    gone = answer(503, headers={"Retry-After": "0"})

    def go_dark(request, forward):
        if server_acts:
            forward(request)
        unity.proxy.on("", "", gone, times=ALWAYS)
        return gone(request, forward)

    unity.proxy.on("POST", TABLE, go_dark)
    writer.fails("INSERT INTO c.t VALUES (1)", "could not tell whether", "OUTCOME_UNKNOWN")
    assert len(delta.data_files(unity.folder("t"))) == 2
    unity.proxy.clear()
    assert ids(writer) == ([0, 1] if server_acts else [0])


@pytest.mark.parametrize("status", [400, 403, 429, 501])
def test_a_refused_commit_leaves_no_data_file(unity, writer, status):
    refusal = answer(status, '{"message": "Not today"}', {"Retry-After": "0"})
    unity.proxy.on("POST", TABLE, refusal, times=ALWAYS)
    writer.fails("INSERT INTO c.t VALUES (1)", "nothing was committed.*Not today")
    assert len(delta.data_files(unity.folder("t"))) == 1


def test_a_table_replaced_meanwhile_gets_none_of_the_rows(writer, attach):
    other = attach()
    writer.run("BEGIN; INSERT INTO c.t VALUES (1)")
    other.run("ALTER TABLE c.t RENAME TO old; CREATE TABLE c.t AS SELECT 5 AS id")
    writer.fails("COMMIT", "replaced", "CONFLICT")
    assert (ids(other), other.column("FROM c.old")) == ([5], [0])


def test_changes_to_one_row_conflict(writer, attach):
    writer.run("BEGIN; UPDATE c.t SET id = 1")
    attach().run("UPDATE c.t SET id = 2")
    writer.fails("COMMIT", "version 1", "CONFLICT")
    assert ids(writer) == [2]


def test_an_error_names_the_tables_of_a_transaction_that_landed(unity, writer):
    writer.run("CREATE TABLE c.first (id INT)")
    unity.proxy.on("POST", TABLE, answer(403))
    writer.run("BEGIN; INSERT INTO c.first VALUES (1); INSERT INTO c.t VALUES (1)")
    writer.fails("COMMIT", r'Committed: "c.s.first".*Not committed: "c.s.t"', "PARTIAL_COMMIT")
    assert (writer.column("FROM c.first"), ids(writer)) == ([1], [0])


def test_twenty_racing_writers_all_land(unity, cli):
    outcomes, count = playground.race(cli, unity.attach, "c.t")
    assert [done.stderr for done in outcomes if done.returncode] == []
    assert count == 110
    assert delta.versions(unity.folder("t")) == list(range(21))


def test_without_retries_one_writer_wins_each_version(unity, cli):
    outcomes, count = playground.race(cli, unity.attach, "c.t", "SET delta_commit_retries = 0;")
    losers = [done.stderr for done in outcomes if done.returncode]
    assert all("conflict" in error.lower() for error in losers), losers
    winners = len(outcomes) - len(losers)
    assert count == 10 + 5 * winners
    assert unity.load("t")["latest-table-version"] == winners
