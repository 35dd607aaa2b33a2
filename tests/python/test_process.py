"""Threads, signals, forks, and the neighbours in the process."""

import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import silt
from harness.cli import TIMEOUT

ENDLESS = "SELECT sum(hash(i))::DOUBLE FROM range(1000000000000) t(i)"


def python(code):
    program = f"import os, silt\nENDLESS = {ENDLESS!r}\n{textwrap.dedent(code)}"
    return subprocess.run(
        [sys.executable, "-c", program],
        stdout=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT,
        check=True,
    ).stdout


def test_another_thread_runs_meanwhile_and_can_interrupt(db):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(db.fails, ENDLESS, "", "INTERRUPTED")
        while not running.done():
            db.interrupt()
            threading.Event().wait(0.01)
        running.result()
    assert db.value("SELECT 1") == 1


def test_threads_append_with_a_connection_each_or_a_shared_one(db, connect):
    db.run("CREATE TABLE t (i INT)")

    def append(first, con):
        for i in range(first, first + 5):
            con.execute("INSERT INTO t VALUES (?)", [i])
            assert con.execute("SELECT count(*) FROM t WHERE i = ?", [i]).fetchall() == [(1,)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(0, 20, 5), [connect(), connect(), db, db]))
    assert db.column("FROM t ORDER BY i") == list(range(20))


def test_ctrl_c_stops_a_write_that_then_commits_nothing(db):
    db.run("CREATE TABLE t (d DOUBLE)")
    main = threading.get_ident()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGINT]).start()
            db.execute(f"INSERT INTO t {ENDLESS}")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert db.rows("FROM t") == []


def test_a_forked_child_is_refused_the_parents_connection_and_opens_its_own():
    printed = python("""
        con = silt.connect("w")
        con.execute("CREATE TABLE t (i INT); BEGIN; INSERT INTO t VALUES (1)")
        rows = con.execute("FROM range(10000000)")
        if os.fork() == 0:
            for use in (lambda: con.execute("SELECT 1"), rows.fetchall):
                try:
                    use()
                except silt.Error as error:
                    print("fork" in str(error))
            silt.connect("w").execute("INSERT INTO t VALUES (2)")
            raise SystemExit  # a full exit, which must not undo the parent's transaction
        assert os.wait()[1] == 0
        con.commit()
        print(con.execute("FROM t ORDER BY i").fetchall())
    """)
    assert printed == "True\nTrue\n[(1,), (2,)]\n"


def test_a_fork_in_the_middle_of_a_statement_fails_at_once():
    printed = python("""
        import threading, warnings, pyarrow as pa
        warnings.simplefilter("ignore", DeprecationWarning)
        inside, done = threading.Event(), threading.Event()
        def batches():
            inside.set()
            done.wait()
            yield from ()
        con = silt.connect()
        schema = pa.schema({"i": pa.int8()})
        con.register("slow", pa.RecordBatchReader.from_batches(schema, batches()))
        threading.Thread(target=con.execute, args=["FROM slow"]).start()
        inside.wait()
        if os.fork() == 0:
            try:
                silt.connect()
            except silt.InterfaceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        done.set()
    """)
    assert "spawn" in printed


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["duckdb, deltalake, silt", "silt, deltalake, duckdb"])
def test_it_lives_beside_duckdb_and_deltalake(imports):
    program = f"""import {imports}
silt.write("t", duckdb.sql("SELECT 1::BIGINT AS i"))
deltalake.write_deltalake("t", silt.connect().execute("SELECT 2::BIGINT AS i"), mode="append")
rows = silt.read("t")
assert duckdb.sql("SELECT sum(i) FROM rows").fetchall() == [(3,)]
"""
    assert subprocess.call([sys.executable, "-c", program], timeout=TIMEOUT) == 0


def test_importing_it_needs_no_other_package():
    printed = python("""
        import sys
        print(silt.connect().execute("SELECT 1").fetchall())
        print({"pyarrow", "numpy", "pandas", "polars", "dask", "duckdb"} & set(sys.modules))
    """)
    assert printed == "[(1,)]\nset()\n"


def test_the_module_describes_itself():
    assert (silt.apilevel, silt.threadsafety, silt.paramstyle) == ("2.0", 1, "qmark")
    assert issubclass(silt.ConflictError, silt.DatabaseError)
