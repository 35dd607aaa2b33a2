"""In an object store, files are worked on side by side, however few the threads."""

import json
import threading
import time

import deltalake
import pytest

from harness.proxy import ALWAYS, answer

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

DATA = r"\.parquet"
FILES, AT_ONCE = 24, 8
ROWS = f"SELECT range AS id, range % {FILES} AS p FROM range({FILES * 10})"
TOTAL = sum(range(FILES * 10))
# One file of about 15 MB, in ten row groups.
LARGE = "SELECT range AS id, (hash(range) >> 2)::BIGINT AS h FROM range(1200000)"
PATIENCE = 30  # seconds; only there to end a hang


class Meeting:
    """Holds requests back until `size` of them are waiting at once."""

    def __init__(self, proxy, method, size=AT_ONCE, skip=0):
        self.size, self.arrived, self.happened = size, [], False
        self.over = threading.Event()
        proxy.on(method, DATA, self.join, times=size, skip=skip)

    def join(self, request, forward):
        self.arrived.append(request)
        if len(self.arrived) == self.size and not self.over.is_set():
            self.happened = True
        else:
            self.over.wait(PATIENCE)
        self.over.set()
        return forward(request)


class Traffic:
    """Finds the most bytes that were on their way at once."""

    def __init__(self, proxy, method):
        self.sizes, self.peaks = [], []
        proxy.on(method, DATA, self.count, ALWAYS)

    def count(self, request, forward):
        first, last = request.headers.get("range", "bytes=0-0").removeprefix("bytes=").split("-")
        size = len(request.body) + int(last) - int(first)
        self.sizes.append(size)
        self.peaks.append(sum(self.sizes))
        time.sleep(0.05)  # so that requests would pile up if they could
        reply = forward(request)
        self.sizes.remove(size)
        return reply


@pytest.fixture
def db(s3, lake):
    session = lake(s3)
    session.run(f"SET threads = 1; CREATE TABLE t PARTITIONED BY (p) AS {ROWS}")
    s3.proxy.clear()
    return session


def stored_ids(s3, table="t"):
    url, options = s3.for_deltars(f"lake/main/{table}")
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(url, None, options))
    return sorted(query.execute("SELECT id FROM t").read_all()["id"].to_pylist())


def test_partitions_are_uploaded_at_once(s3, db):
    uploads = Meeting(s3.proxy, "PUT")
    db.run(f"INSERT INTO t {ROWS}")
    assert uploads.happened
    assert stored_ids(s3) == sorted([*range(FILES * 10)] * 2)


@pytest.mark.parametrize("statement", [f"INSERT INTO t {ROWS}", "OPTIMIZE t"])
@pytest.mark.parametrize("before", [0, FILES - 1])
def test_an_upload_that_fails_behind_commits_nothing(s3, db, statement, before):
    db.run(f"INSERT INTO t {ROWS}")
    files = s3.files()
    s3.proxy.on("PUT", DATA, answer(400), skip=before)
    db.fails(statement, "could not write")
    assert s3.files() == files


def test_a_scan_opens_files_at_once_and_keeps_their_order(s3, db):
    actions = map(json.loads, s3.get(f"lake/main/t/_delta_log/{0:020}.json").splitlines())
    parts = [int(action["add"]["partitionValues"]["p"]) for action in actions if "add" in action]
    reads = Meeting(s3.proxy, "GET", skip=1)
    assert db.column("SELECT id FROM t") == [i for p in parts for i in range(p, FILES * 10, FILES)]
    assert reads.happened
    assert len(s3.proxy.seen("GET", DATA)) == FILES


@pytest.mark.parametrize("ending", ["LIMIT 1", "ORDER BY id DESC LIMIT 1"])
def test_a_query_that_ends_early_fetches_little(s3, db, ending):
    assert len(db.rows(f"SELECT id FROM t {ending}")) == 1
    assert len(s3.proxy.seen("GET", DATA)) <= 3


def test_a_file_that_fails_ahead_fails_only_the_queries_that_reach_it(s3, db):
    *_, last = db.column("SELECT p FROM t WHERE id >= 0")
    s3.proxy.on("GET", rf"p(=|%3D){last}/", answer(403), ALWAYS)
    assert len(db.rows("SELECT id FROM t WHERE id % 2 = 0 LIMIT 12")) == 12
    db.fails("SELECT sum(id) FROM t", f"p={last}/")


def test_optimize_fetches_and_uploads_at_once(s3, db):
    db.run(f"INSERT INTO t {ROWS}")
    s3.proxy.clear()
    reads, uploads = Meeting(s3.proxy, "GET"), Meeting(s3.proxy, "PUT")
    db.run("OPTIMIZE t")
    assert reads.happened and uploads.happened
    assert len(s3.proxy.seen("GET", DATA)) == 2 * FILES
    assert stored_ids(s3) == sorted([*range(FILES * 10)] * 2)


def test_a_row_change_fetches_at_once_both_to_find_and_to_rewrite(s3, db):
    finding = Meeting(s3.proxy, "GET", skip=1)
    rewriting = Meeting(s3.proxy, "GET", skip=FILES + 1 - AT_ONCE)
    db.run(f"DELETE FROM t WHERE id < {FILES}")
    assert finding.happened and rewriting.happened
    assert stored_ids(s3) == list(range(FILES, FILES * 10))


def test_row_groups_are_fetched_at_once_and_only_once(s3, lake):
    db = lake(s3)
    db.run(f"SET threads = 1; CREATE TABLE big AS {LARGE}; INSERT INTO big VALUES (-1, 0)")
    right = db.rows(f"SELECT count(*) + 1, sum(h) FROM ({LARGE})")
    for statement in ("SELECT count(*), sum(h) FROM big", "OPTIMIZE big"):
        s3.proxy.clear()
        reads = Meeting(s3.proxy, "GET", size=4, skip=3)
        db.run(statement)
        assert reads.happened
        ranges = [(r.target, r.headers["range"]) for r in s3.proxy.seen("GET", DATA)]
        assert len(ranges) == len(set(ranges)) <= 13
        assert db.rows("SELECT count(*), sum(h) FROM big") == right


def test_what_is_fetched_ahead_stays_within_an_eighth_of_the_memory_limit(s3, lake):
    db = lake(s3)
    db.run(f"SET threads = 1; CREATE TABLE big AS {LARGE}")
    right = db.value(f"SELECT sum(h) FROM ({LARGE})")
    reads = Traffic(s3.proxy, "GET")
    db.run("SET memory_limit = '20MB'")
    assert db.value("SELECT sum(h) FROM big") == right
    assert 0 < max(reads.peaks) <= 20e6 / 8
    used = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag = 'ALLOCATOR'"
    idle = db.value(used)
    db.execute("FROM big").fetchmany(5000)  # and the rest is never asked for
    assert db.value(used) == idle


def test_so_does_what_goes_up_behind(s3, lake):
    db, uploads = lake(s3), Traffic(s3.proxy, "PUT")
    db.run(f"""SET threads = 1; SET memory_limit = '24MB';
        CREATE TABLE big PARTITIONED BY (p) AS SELECT *, id % 16 AS p FROM ({LARGE})""")
    assert 0 < max(uploads.peaks) <= 24e6 / 8
    assert db.value("SELECT sum(h) FROM big") == db.value(f"SELECT sum(h) FROM ({LARGE})")
