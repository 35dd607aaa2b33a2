"""Users' own files go through silt's store, with no extension. The clouds' clients check them."""

import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.object_stores import in_each_dialect
from harness.proxy import ALWAYS, answer, lose_reply, reset

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

# 20 MB of text, which is three parts.
LARGE = "SELECT range AS id, repeat('x', 1000) AS filler FROM range(20000)"
LARGE_TEXT = b"id,filler\n" + b"".join(b"%d,%s\n" % (n, b"x" * 1000) for n in range(20000))
PART, COMPLETION = "partNumber=|blockid=", r"\?uploadId=|comp=blocklist"


@pytest.fixture
def session(bucket, connect):
    opened = connect()
    opened.run(bucket.secret)
    return opened


def unfinished(bucket):
    """Azure has no abort, and drops its unjoined blocks by itself."""
    if bucket.url.startswith("abfss"):
        return []
    return bucket.client.list_multipart_uploads(Bucket=bucket.name).get("Uploads", [])


def test_each_format_is_read(bucket, session):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": range(1000)}), parquet, row_group_size=100)
    text = b"id\n" + b"".join(b"%d\n" % n for n in range(1000))
    files = {
        "a b+?.parquet": parquet.getvalue(),
        "a.csv": text,
        "a.csv.gz": gzip.compress(text),
        "a.json": b"".join(b'{"id": %d}\n' % n for n in range(1000)),
    }
    for name, body in files.items():
        bucket.put(name, body)
        assert session.value(f"SELECT sum(id) FROM '{bucket.url}/{name}'") == 499500
    bucket.put("empty", b"")
    assert session.value(f"SELECT content FROM read_text('{bucket.url}/empty')") == ""
    session.fails(f"FROM '{bucket.url}/missing.csv'", "missing.csv", "NOT_FOUND")


def test_each_format_is_written(bucket, session):
    for name in ("a.parquet", "a.csv.gz", "a.json"):
        session.run(f"COPY (SELECT 7 AS id) TO '{bucket.url}/{name}'")
    assert pq.read_table(io.BytesIO(bucket.get("a.parquet"))).to_pylist() == [{"id": 7}]
    assert gzip.decompress(bucket.get("a.csv.gz")) == b"id\n7\n"
    assert bucket.get("a.json") == b'{"id":7}\n'
    assert [request.method for request in bucket.proxy.seen("PUT|POST")] == ["PUT"] * 3


@in_each_dialect
def test_patterns_match_as_on_the_local_disk(bucket, session, tmp_path):
    names = ["a.csv", "ab.csv", "b.txt", "[x].csv", "p=1/a.csv", "p=1/q=2/a.csv", "p=2/b.csv"]
    for name in names:
        bucket.put(f"d/{name}", b"id\n1\n")
        (tmp_path / "d" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "d" / name).touch()

    def found(root, pattern):
        paths = session.column(f"FROM glob('{root}/{pattern}')")
        return sorted(path.removeprefix(str(root)) for path in paths)

    patterns = "d/* d/a*.csv d/?.* d/[!a]* d/[[]x].csv d/*/*.csv d/** d/**/a.csv */p=[12]/** d/z*"
    for pattern in patterns.split():
        assert found(bucket.url, pattern) == found(tmp_path, pattern), pattern

    bucket.proxy.clear()
    assert session.column(f"SELECT p FROM '{bucket.url}/d/p=*/*.csv' ORDER BY p") == [1, 2]
    assert all("prefix=d%2Fp%3D" in r.target for r in bucket.proxy.seen("GET", "prefix="))
    bucket.proxy.clear()
    assert session.column(f"SELECT size FROM read_blob('{bucket.url}/d/a*')") == [5, 5]
    assert len(bucket.proxy.requests) == 1


@in_each_dialect
def test_a_replaced_file_is_noticed(bucket, session):
    query = f"SELECT content FROM read_text('{bucket.url}/a')"
    for text in ("old", "new"):
        bucket.put("a", text.encode())
        assert session.value(query) == text

    def replace_first(request, forward):
        bucket.put("b", b"new")
        return forward(request)

    bucket.put("b", b"old")
    bucket.proxy.on("GET", "/b$", replace_first)
    session.fails(query.replace("/a'", "/b'"), "changed while it was being read")


def test_a_large_file_goes_in_parts_through_faults(bucket, session):
    listed = []

    def look_then_lose_reply(request, forward):
        listed.extend(bucket.files())
        return lose_reply(request, forward)

    bucket.proxy.on("PUT", PART, reset)
    bucket.proxy.on("PUT", PART, answer(503))
    bucket.proxy.on("PUT|POST", COMPLETION, look_then_lose_reply)
    session.run(f"COPY ({LARGE}) TO '{bucket.url}/large.csv'")
    assert listed == []
    assert bucket.get("large.csv") == LARGE_TEXT
    assert len({request.target for request in bucket.proxy.seen("PUT", PART)}) == 3
    assert session.value(f"SELECT sum(id) FROM '{bucket.url}/large.csv'") == sum(range(20000))


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_an_error_inside_a_200_is_no_success(bucket, session):
    late_failure = answer(200, "  <Error><Code>InternalError</Code></Error>")
    bucket.proxy.on("POST", COMPLETION, late_failure)
    session.run(f"COPY ({LARGE}) TO '{bucket.url}/large.csv'")
    assert bucket.get("large.csv") == LARGE_TEXT


@pytest.mark.parametrize("refused", [PART, COMPLETION])
def test_a_refused_upload_is_aborted(bucket, session, refused):
    bucket.put("large.csv", b"old")
    bucket.proxy.on("PUT|POST", refused, answer(403), ALWAYS)
    session.fails(f"COPY ({LARGE}) TO '{bucket.url}/large.csv'", "large.csv", "DENIED")
    session.run("SELECT 1")
    assert (bucket.get("large.csv"), unfinished(bucket)) == (b"old", [])


@in_each_dialect
@pytest.mark.parametrize(
    "target",
    [
        "d/old.csv'",
        "d/old.csv' (COMPRESSION gzip)",
        "d/old.csv' (FORMAT parquet)",
        "d' (PARTITION_BY p, OVERWRITE)",
        "d' (FILE_SIZE_BYTES '1MB', OVERWRITE)",
    ],
)
def test_a_failed_copy_changes_nothing(bucket, session, target):
    old = ["d/data_0.csv", "d/old.csv", "d/p=0/data_0.csv"]
    for name in old:
        bucket.put(name, b"old")
    rows = "SELECT range % 2 AS p, if(range < 15000, repeat('x', 1000), error('late')) AS v"
    session.run("SET threads = 1; SET partitioned_write_flush_threshold = 2048")
    session.fails(f"COPY ({rows} FROM range(20000)) TO '{bucket.url}/{target}", "late")
    session.run(f"COPY (SELECT 1) TO '{bucket.url}/next.csv'")
    assert bucket.files() == [*old, "next.csv"]
    assert [bucket.get(name) for name in old] == [b"old"] * 3
    assert unfinished(bucket) == []


@in_each_dialect
@pytest.mark.parametrize("folder", ["d", "d/"])
def test_a_folder_is_overwritten_or_appended_to(bucket, session, folder):
    copy = "COPY (SELECT range AS p, {} AS v FROM range({})) TO '{}' (PARTITION_BY p{})"
    target = f"{bucket.url}/{folder}"
    bucket.put("d2/neighbour", b"")
    session.run(copy.format(1, 3, target, ""))
    session.fails(copy.format(2, 2, target, ""), "not empty")
    session.run(copy.format(2, 2, target, ", OVERWRITE"))
    assert bucket.files() == ["d/p=0/data_0.csv", "d/p=1/data_0.csv", "d2/neighbour"]
    session.run(copy.format(3, 1, target, ", APPEND"))
    rows = session.rows(f"SELECT p, v FROM read_csv('{bucket.url}/d/') ORDER BY ALL")
    assert rows == [(0, 2), (0, 3), (1, 2)]
    session.run(f"COPY (SELECT 1) TO '{target}' (FILE_SIZE_BYTES '1MB', OVERWRITE)")
    assert bucket.files() == ["d/data_0.csv", "d2/neighbour"]


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_files_that_wait_for_the_end_do_not_all_wait_in_memory(bucket, session):
    rows = "SELECT range // 2048 AS p, repeat('x', 3000) AS v FROM range(12 * 2048)"
    session.run(f"COPY ({rows}) TO '{bucket.url}/d' (PARTITION_BY p)")
    assert len(bucket.proxy.seen("POST", COMPLETION)) == 2
    assert len(bucket.files()) == 12
    assert {bucket.get(name) for name in bucket.files()} == {b"v\n" + (b"x" * 3000 + b"\n") * 2048}
