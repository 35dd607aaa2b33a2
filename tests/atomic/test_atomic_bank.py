"""Eight writers move money between two tables and record it in a third, beside readers and upkeep,
and all are killed again and again. No total may be wrong, and the history must be serializable."""

import io
import itertools
import json
import os
import random
import signal
import traceback
from pathlib import Path

import pytest

import silt
from harness import atomic, faults
from harness.faults import Fault
from harness.session import Session

WRITERS, READERS, CUSTOMERS, OPENING = 8, 2, 12, 50
KINDS = ("checking", "savings")
TABLES = (*KINDS, "ledger")
ACCOUNTS = f"SELECT i::INT AS id, {OPENING} AS balance FROM range({CUSTOMERS}) r(i)"
SETUP = f"""CREATE SCHEMA bank WITH (atomic = true); USE bank; BEGIN;
    CREATE TABLE checking PARTITIONED BY (id) AS {ACCOUNTS};
    CREATE TABLE savings PARTITIONED BY (id)
        TBLPROPERTIES ('delta.checkpointInterval' = '7') AS {ACCOUNTS};
    CREATE TABLE ledger (id TEXT, source TEXT, payer INT, target TEXT, payee INT, amount INT,
        seen_checking INT, seen_savings INT);
    COMMIT"""


def transfer(db, chance, name):
    """An account may be overdrawn if the other covers it, so a transfer depends on a table that it
    may not write."""
    source, target = chance.choice(KINDS), chance.choice(KINDS)
    payer, payee = chance.sample(range(CUSTOMERS), 2)
    db.run("BEGIN")
    seen = [db.value(f"SELECT balance FROM {kind} WHERE id = {payer}") for kind in KINDS]
    amount = chance.randint(0, sum(seen))
    db.run(f"UPDATE {source} SET balance = balance - {amount} WHERE id = {payer}")
    db.run(f"UPDATE {target} SET balance = balance + {amount} WHERE id = {payee}")
    row = [name, source, payer, target, payee, amount, *seen]
    db.run("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    db.run("COMMIT")


def audit(db, chance, _name):
    """Each table must agree with the ledger, in one statement or across several."""
    queries = [f"SELECT sum(balance) FROM {kind}" for kind in KINDS]
    queries.append("""SELECT coalesce(sum(amount * ((target = 'savings')::INT -
        (source = 'savings')::INT)), 0) FROM ledger""")
    if chance.random() < 0.5:
        [(checking, savings, saved)] = db.rows(f"SELECT ({'), ('.join(queries)})")
    else:
        db.run("BEGIN")
        checking, savings, saved = (db.value(query) for query in queries)
        db.run("COMMIT")
    assert (checking + saved, savings - saved) == (CUSTOMERS * OPENING,) * 2


def upkeep(db, chance, _name):
    table = chance.choice(TABLES)
    statements = [
        "OPTIMIZE ledger",
        f"CHECKPOINT {table}",
        f"VACUUM {table}",
        f"VACUUM {table} LOG",
    ]
    statements += ["VACUUM SCHEMA bank", "CREATE TABLE IF NOT EXISTS spare (id INT)"]
    db.run(chance.choice([*statements, "DROP TABLE IF EXISTS spare"]))


def work_until_killed(role, warehouse, secret, seed, receipts):
    chance = random.Random(seed)
    db = Session(warehouse)
    db.run(f"{secret} SET threads = 1; USE bank")
    if not secret:
        faults.arm(warehouse, Fault.KILL, chance.randint(1, 90))
    for number in itertools.count():
        if role is audit and number == 6:
            os.kill(os.getpid(), signal.SIGTERM)  # a reader may change no file
        if secret and number == 1:  # SIGALRM ends a process as abruptly as SIGKILL
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(0.001, 1.5))
        try:
            role(db, chance, f"{seed} {number}")
        except silt.ConflictError:
            if db.in_transaction:
                db.run("ROLLBACK")
            continue
        os.write(receipts, f"{role.__name__} {seed} {number}\n".encode())


def run_bank(warehouse, secret, kills):
    """Runs in a child, which forks the workers and replaces each one that is killed."""
    receipts = os.open("receipts", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    seeds, running = itertools.count(), {}

    def start(role):
        seed = next(seeds)
        if pid := os.fork():
            running[pid] = role
            return
        try:
            work_until_killed(role, warehouse, secret, seed, receipts)
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    for role in [transfer] * WRITERS + [audit] * READERS + [upkeep]:
        start(role)
    failed = False
    while running:
        pid, status = os.wait()
        role = running.pop(pid)
        failed |= -os.waitstatus_to_exitcode(status) not in (
            signal.SIGKILL,
            signal.SIGALRM,
            signal.SIGTERM,
        )
        kills -= role is transfer
        if kills >= WRITERS and not failed:
            start(role)
    assert not failed


class Folder:
    """The schema's files on a local disk."""

    def __init__(self, warehouse):
        self.root = warehouse / "bank"

    def names(self, folder):
        return sorted(path.name for path in (self.root / folder).iterdir())

    def read(self, name):
        return (self.root / name).read_bytes()

    def for_deltars(self, table):
        return self.root / table, None

    def local_copy(self, table):
        return self.root / table


class Prefix:
    """The same in a bucket."""

    def __init__(self, bucket):
        self.bucket = bucket

    def names(self, folder):
        return sorted(key.rsplit("/", 1)[1] for key in self.bucket.files(f"lake/bank/{folder}/"))

    def read(self, name):
        return self.bucket.get(f"lake/bank/{name}")

    def for_deltars(self, table):
        return self.bucket.for_deltars(f"lake/bank/{table}")

    def local_copy(self, table):
        """Spark's S3 connector is not among the tests' jars."""
        for key in self.bucket.files(f"lake/bank/{table}/"):
            Path(key).parent.mkdir(parents=True, exist_ok=True)
            Path(key).write_bytes(self.bucket.get(key))
        return Path("lake/bank", table)


def transfers_in_order(files):
    """From the schema's log and the ledger's files, without silt."""
    import pyarrow.parquet as pq  # noqa: PLC0415 - it starts threads, and the child forks

    versions = dict.fromkeys(TABLES, -1)
    for name in files.names(atomic.LOG):
        if not name.removesuffix(".json").isdigit():
            continue
        entry = atomic.parse(files.read(f"{atomic.LOG}/{name}"))
        changed = {t["name"]: t["version"] for t in entry["tables"] if t["name"] in TABLES}
        assert all(version == versions[table] + 1 for table, version in changed.items())
        versions |= changed
        if "ledger" not in changed:
            assert entry["operation"] != "UPDATE"
            continue
        commit = files.read(f"ledger/_delta_log/{changed['ledger']:020}.json")
        for action in map(json.loads, commit.splitlines()):
            if action.get("add", {}).get("dataChange"):
                data = io.BytesIO(files.read(f"ledger/{action['add']['path']}"))
                [row] = pq.read_table(data).to_pylist()
                assert changed.keys() == {"ledger", row["source"], row["target"]}
                yield row


def check_bank(db, files, spark):
    """Replays the transfers one at a time, in the log's order: each must have seen just that."""
    from harness.delta import deltars_rows  # noqa: PLC0415 - as above

    db.run("VACUUM SCHEMA bank")
    balances = {kind: [OPENING] * CUSTOMERS for kind in KINDS}
    ledger = list(transfers_in_order(files))
    for row in ledger:
        assert [row[f"seen_{k}"] for k in KINDS] == [balances[k][row["payer"]] for k in KINDS], row
        balances[row["source"]][row["payer"]] -= row["amount"]
        balances[row["target"]][row["payee"]] += row["amount"]
    receipts = [line.split(" ", 1) for line in Path("receipts").read_text().splitlines()]
    landed = [row["id"] for row in ledger]
    assert len(set(landed)) == len(landed)
    assert {name for role, name in receipts if role == "transfer"} <= set(landed)

    expected = {kind: list(enumerate(balances[kind])) for kind in KINDS}
    expected["ledger"] = sorted((row["id"], row["amount"]) for row in ledger)
    for table, rows in expected.items():
        query = f"SELECT id, {'amount' if table == 'ledger' else 'balance'} FROM {{}} ORDER BY id"
        location, options = files.for_deltars(table)
        assert db.rows(query.format(table)) == rows
        assert deltars_rows(location, sql=query.format("t"), storage_options=options) == rows
        assert spark.rows(query.format(spark.table(files.local_copy(table)))) == rows
    audits = sum(role == "audit" for role, _ in receipts)
    print(f"{len(ledger)} transfers, {audits} audits")
    assert ledger
    assert audits


def bank_test(db, secret, files, kills, spark):
    db.run(SETUP)
    with faults.start(run_bank, db.warehouse, secret, kills) as child:
        assert child.wait() == 0
    check_bank(db, files, spark)


SIZES = [pytest.param(24), pytest.param(1000, marks=pytest.mark.long)]


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("kills", SIZES)
def test_on_a_local_disk(db, spark, kills):
    bank_test(db, "", Folder(db.warehouse), kills, spark)


@pytest.mark.stores
@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("kills", SIZES)
def test_on_s3(s3, lake, spark, kills):
    direct = s3.secret.replace(s3.proxy.host, f"127.0.0.1:{s3.port}")
    bank_test(lake(s3), direct, Prefix(s3), kills, spark)
