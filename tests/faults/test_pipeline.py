"""examples/pipeline runs for several days of input, and is killed at seeded file system calls.
Its tables, as delta-rs reads them, must equal a recompute in plain Python from all the input."""

import datetime as dt
import itertools
import json
import random
import re
import shutil
import signal
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness import ROOT, delta, faults
from harness.faults import Fault
from harness.session import Session

EXAMPLE = ROOT / "examples/pipeline"
SCRIPT = EXAMPLE / "daily.sql"
TABLES = ("order_events", "customer_events", "forgotten", "orders", "customers", "daily_sales")
FIRST_DAY = dt.datetime(2031, 3, 1)
CUSTOMERS = 30
MOST_CALLS = 150  # a whole run makes about twice as many


class Shop:
    """Makes each day's files, and remembers what was in them."""

    def __init__(self, chance):
        self.chance, self.days = chance, 0
        self.orders, self.details, self.forgotten, self.bad = [], [], set(), []
        self.seconds = iter(chance.sample(range(86400), 20_000))  # no two events are at one time

    def moment(self):
        """A third of the events are up to two days late."""
        day = self.days - self.chance.choice([0, 0, 0, 0, 1, 2])
        return FIRST_DAY + dt.timedelta(days=day, seconds=next(self.seconds))

    def order(self):
        order_id = self.chance.randrange(40 * self.days + 40)
        day = FIRST_DAY.date() + dt.timedelta(days=self.chance.randrange(order_id // 40 + 1))
        amount = Decimal(self.chance.randrange(1, 99999)).scaleb(-2)
        status = self.chance.choice(["placed", "paid", "cancelled"])
        return order_id, order_id % CUSTOMERS, day, amount, status, self.moment()

    def detail(self):
        customer = self.chance.randrange(CUSTOMERS)
        email = f"person-{customer}-{self.chance.randrange(3)}@example.com"
        return customer, email, f"city {self.chance.randrange(9)}", self.moment()

    def write(self, name, header, good, bad):
        self.bad += bad
        lines = good + bad
        self.chance.shuffle(lines)
        path = Path("landing", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in header + lines))

    def deliver(self):
        day = self.days
        orders = [self.order() for _ in range(80)] + self.orders[-3:]
        details = [self.detail() for _ in range(20)] + self.details[-2:]
        forgotten = [self.chance.choice(details)[0]] if day % 2 else []
        self.write(
            f"orders/{day}.csv",
            ["order_id,customer_id,day,amount,status,changed_at"],
            [",".join(map(str, order)) for order in orders],
            [f"{day},ragged", f"{day},1,2031-03-01,much,paid,2031-03-01 00:00:00"],
        )
        names = ("customer_id", "email", "city", "changed_at")
        lines = [json.dumps(dict(zip(names, row, strict=True)), default=str) for row in details]
        self.write(f"customers/{day}.json", [], lines, [f'{{"customer_id": {day}, "city": "cut'])
        self.write(f"forget/{day}.csv", ["customer_id"], list(map(str, forgotten)), [])
        self.orders += orders
        self.details += details
        self.forgotten.update(forgotten)
        self.days += 1

    def recompute(self):
        latest = {order[0]: order for order in sorted(self.orders, key=lambda order: order[-1])}
        amounts = defaultdict(list)
        for _, _, day, amount, status, _ in latest.values():
            if status != "cancelled":
                amounts[day].append(amount)
        details = [detail for detail in self.details if detail[0] not in self.forgotten]
        in_order = sorted(set(details), key=lambda detail: (detail[0], detail[-1]))
        return {
            "order_events": self.orders,
            "customer_events": details,
            "orders": latest.values(),
            "customers": [
                (*this, then[-1] if then and then[0] == this[0] else None)
                for this, then in itertools.zip_longest(in_order, in_order[1:])
            ],
            "daily_sales": [(day, len(each), sum(each)) for day, each in amounts.items()],
        }


def set_aside():
    lines = [
        line for path in Path("bad").glob("*/*.json") for line in path.read_text().splitlines()
    ]
    return sorted(json.loads(line)["record"] for line in lines)


def check(shop):
    for table, rows in shop.recompute().items():
        assert sorted(delta.deltars_rows(Path("lake/main", table))) == sorted(rows), table
    assert set_aside() == sorted(shop.bad)
    stored = {path: path.read_bytes() for path in Path("lake").rglob("*") if path.is_file()}
    for customer in shop.forgotten:
        email = f"person-{customer}-"
        assert [path for path, data in stored.items() if email.encode() in data] == []
        for path in (path for path in stored if path.suffix == ".parquet"):
            assert email not in str(pq.read_table(path).to_pylist()), path


def run_until_killed(nth):
    """Runs in the child."""
    session = Session("lake")
    faults.arm(Path.cwd(), Fault.KILL, nth)
    session.run(SCRIPT.read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 30))]
)
def test_the_pipeline_survives_being_killed(seed, cli):
    chance = random.Random(seed)
    shop, kills = Shop(chance), 0
    for day in range(6):
        shop.deliver()
        for _ in range(3):
            with faults.start(run_until_killed, chance.randint(1, MOST_CALLS)) as child:
                assert child.wait() in (0, -signal.SIGKILL)
            kills += child.returncode != 0
        # On other days the next files arrive on top of whatever the kills have left.
        if day in (0, 5) or chance.random() < 0.5:
            assert "failed" not in cli("lake", "-f", SCRIPT).stdout
            check(shop)
        if day == 0:  # so that MAINTAIN vacuums within the test's time
            brief = "'delta.deletedFileRetentionDuration' = 'interval 0 seconds'"
            cli(
                "lake",
                stdin="".join(f"ALTER TABLE {t} SET TBLPROPERTIES ({brief});" for t in TABLES),
            )
    history = " UNION ".join(f"SELECT operation FROM (DESCRIBE HISTORY {t})" for t in TABLES)
    assert {"ERASE", "OPTIMIZE", "VACUUM END"} <= set(
        cli("lake", "-csv", "-c", history).stdout.splitlines()
    )
    assert kills >= 6


def test_the_example_runs_on_its_own_files_and_a_second_run_commits_nothing(cli):
    shutil.copytree(EXAMPLE / "landing", "landing")
    cli("lake", "-f", SCRIPT)
    assert delta.deltars_rows("lake/main/daily_sales") == [(FIRST_DAY.date(), 2, Decimal("47.25"))]
    assert [row[0] for row in delta.deltars_rows("lake/main/customers")] == [1, 2, 2]
    assert set_aside() == ["3,2,2031-03-01,a lot,placed,2031-03-01 11:00:00"]
    before = [delta.versions(Path("lake/main", table)) for table in TABLES]
    cli("lake", "-f", SCRIPT)
    assert [delta.versions(Path("lake/main", table)) for table in TABLES] == before


def test_the_recipes_do_what_they_say(db):
    blocks = re.findall(r"^```sql\n(.*?)^```$", (ROOT / "docs/recipes.md").read_text(), re.M | re.S)
    pipeline, publish, undo, _ = blocks
    [consume] = re.findall(r"MERGE.*?;", pipeline, re.S)
    db.run(pipeline)
    db.fails(publish.replace("500", "-500"), "an amount is negative")
    db.run("ROLLBACK")
    assert db.rows(f"{consume} FROM totals") == [("tea", 7)]
    assert db.rows(f"{publish}{consume} FROM totals ORDER BY ALL") == [("jam", 500), ("tea", 7)]
    assert db.rows(f"{undo}{consume} FROM totals ORDER BY ALL") == [("jam", 5), ("tea", 7)]
