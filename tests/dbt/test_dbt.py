"""dbt itself, installed beside the wheel, on projects of our own and on its adapters' suite."""

import datetime
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from deltalake import DeltaTable

from harness import ROOT, object_stores
from harness.cli import environment

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "PYTHONDONTWRITEBYTECODE": "",
}

# One process takes all of a test's commands, since dbt needs seconds to start.
SERVER = """
import json, os, sys
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
from dbt.cli.main import dbtRunner
for line in sys.stdin:
    done = dbtRunner().invoke(json.loads(line))
    results = getattr(done.result, "results", [])
    said = {r.node.name: [str(r.status), r.message] for r in results}
    print(json.dumps([str(done.exception or ""), said]), file=answers, flush=True)
"""


@pytest.fixture(scope="session")
def env(installed):
    return installed("dbt", also=["-r", ROOT / "requirements/dbt.txt"])


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text))


class Project:
    def __init__(self, server, warehouse):
        self.server, self.warehouse = server, warehouse
        write({"dbt_project.yml": {"name": "p", "profile": "p"}})
        self.target()

    def target(self, **keys):
        target = {"type": "silt", "warehouse": str(self.warehouse), "threads": 4}
        target["settings"] = {"autoinstall_known_extensions": False}
        write({"profiles.yml": {"p": {"target": "t", "outputs": {"t": target | keys}}}})

    def models(self, **models):
        """Each is a query, or a query and its configuration."""
        for name, model in models.items():
            sql, config = (model, {}) if isinstance(model, str) else model
            settings = ", ".join(f"{key}={value!r}" for key, value in config.items())
            write({f"models/{name}.sql": f"{{{{ config({settings}) }}}}\n{sql}" if config else sql})

    def attempt(self, *arguments):
        """What stopped dbt, and each node's status and message."""
        print(json.dumps(arguments), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())

    def run(self, *arguments, failing=None):
        """Checks that just the nodes in `failing` fail, with the words given there."""
        stopped, results = self.attempt(*arguments)
        assert not stopped
        failed = {
            k: said for k, (status, said) in results.items() if status not in ("success", "pass")
        }
        assert failed.keys() == (failing or {}).keys(), failed
        for name, said in failed.items():
            assert re.search(failing[name], said, re.DOTALL), said


@pytest.fixture
def dbt(env, warehouse):
    with subprocess.Popen(
        [env.python, "-I", "-c", SERVER],
        env=environment(QUIET),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield Project(server, warehouse)


def versions(db, table):
    return db.value(f"SELECT count(*) FROM (DESCRIBE HISTORY {table})")


def test_the_basic_suite_of_dbt_tests_adapter(env):
    shutil.copy(Path(__file__).with_name("basic_suite.py"), ".")
    command = ["python", "-m", "pytest", "-q", "-p", "dbt.tests.fixtures.project", "basic_suite.py"]
    assert re.search(
        r"^\d\d passed(, \d+ warnings?)? in", env.run(*command, env=QUIET).stdout, re.M
    )


def test_the_page(env, connect):
    page = (ROOT / "docs/dbt.md").read_text()
    write(dict(re.findall(r"^```\w+\n\{?# (\S+).*?\n(.*?)^```", page, re.M | re.S)))
    [commands] = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    for _ in range(2):
        assert "2031-03-05" in env.run("bash", "-ec", commands, env=QUIET).stdout
    table = DeltaTable("lake/main/daily")
    assert (table.version(), table.metadata().partition_columns) == (1, ["day"])
    assert table.metadata().configuration["delta.enableChangeDataFeed"] == "true"
    assert connect("lake").column("SELECT amount FROM daily ORDER BY day") == [3.5, 4.25]


def test_without_the_extra_the_adapter_says_what_is_missing(installed):
    done = installed().run("python", "-c", "import dbt.adapters.silt", status=1)
    assert "install silt-delta[dbt]" in done.stderr


def test_incremental_strategies(dbt, db):
    db.run("CREATE TABLE src AS FROM (VALUES (1, 'a', 1), (2, 'a', 1), (3, 'b', 1)) t(id, part, n)")
    configs = {
        "appended": {},
        "merged": {"unique_key": "id", "cluster_by": "id"},
        "deleted": {"incremental_strategy": "delete+insert", "unique_key": ["id", "part"]},
        "parts": {"incremental_strategy": "insert_overwrite", "partition_by": ["part"]},
        "whole": {"incremental_strategy": "insert_overwrite"},
    }
    query = "select * from src"
    dbt.models(**{k: (query, {"materialized": "incremental"} | v) for k, v in configs.items()})
    dbt.run("run")
    db.run("INSERT OVERWRITE src VALUES (2, 'a', 2), (4, 'c', 2)")
    dbt.run("run")
    upserted = [(1, 1), (2, 2), (3, 1), (4, 2)]
    assert {name: db.rows(f"SELECT id, n FROM {name} ORDER BY ALL") for name in configs} == {
        "appended": [(1, 1), (2, 1), (2, 2), (3, 1), (4, 2)],
        "merged": upserted,
        "deleted": upserted,
        "parts": [(2, 2), (3, 1), (4, 2)],
        "whole": [(2, 2), (4, 2)],
    }
    assert {versions(db, name) for name in configs} == {2}

    overwrite = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    merge = {"materialized": "incremental", "unique_key": "id", "cluster_by": ["part", "id"]}
    dbt.models(
        whole=(query, overwrite | {"partition_by": "part"}),
        merged=(query, merge | {"tblproperties": {"owner.team": "it's us"}}),
    )
    dbt.run("run", "-s", "whole", "merged", failing={"whole": "partitioned by.*--full-refresh"})
    assert db.rows(
        "SELECT clusteringColumns, properties['owner.team'] FROM (DESCRIBE DETAIL merged)"
    ) == [(["part", "id"], "it's us")]
    dbt.run("run", "-s", "whole", "--full-refresh")
    assert db.value("SELECT count(*) FROM whole VERSION AS OF 0") == 3
    assert db.value("SELECT partitionColumns FROM (DESCRIBE DETAIL whole)") == ["part"]


def test_microbatch_replaces_only_its_days(dbt, db):
    db.run(
        "CREATE TABLE src AS SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00' + to_hours(12 * range) AS seen,"
        " 1 AS n FROM range(6)"
    )
    config = {"materialized": "incremental", "incremental_strategy": "microbatch"}
    config |= {"event_time": "seen", "batch_size": "day", "begin": "2020-01-01"}
    dbt.models(
        staged=("from src", {"event_time": "seen"}),
        batched=("select * from {{ ref('staged') }}", config),
    )
    dbt.run("run", "--event-time-start", "2020-01-01", "--event-time-end", "2020-01-04")
    db.run("UPDATE src SET n = 2; DELETE FROM src WHERE seen = '2020-01-02 12:00:00+00'")
    dbt.run("run", "--event-time-start", "2020-01-02", "--event-time-end", "2020-01-03")
    assert db.column("SELECT n FROM batched ORDER BY seen") == [1, 1, 2, 1, 1]


def test_a_change_of_columns_is_one_version_with_its_rows(dbt, db):
    features = {"delta.columnMapping.mode": "name", "delta.enableTypeWidening": True}
    base = {"materialized": "incremental"}
    configs = {
        "grown": base | {"on_schema_change": "append_new_columns"},
        "synced": base | {"on_schema_change": "sync_all_columns", "tblproperties": features},
        "unmapped": base | {"on_schema_change": "sync_all_columns"},
    }
    same = (
        "select sum(1) as total, uuid() as id, [1::utinyint] as l",
        base | {"on_schema_change": "fail"},
    )
    dbt.models(same=same, **{k: ("select 1 as a, 1 as b", v) for k, v in configs.items()})
    dbt.run("run")
    dbt.models(**{k: ("select 2::bigint as a, 'x' as c", v) for k, v in configs.items()})
    dbt.run("run", failing={"unmapped": "column mapping"})
    assert db.rows("FROM grown ORDER BY a") == [(1, 1, None), (2, None, "x")]
    assert db.types("FROM synced") == [("a", "BIGINT"), ("c", "VARCHAR")]
    assert db.rows("FROM unmapped") == [(1, 1)]
    assert [versions(db, name) for name in [*configs, "same"]] == [2, 2, 1, 2]


def test_a_model_that_fails_leaves_what_was_there(dbt, db):
    table = {"materialized": "table"}
    good = "select 1 as n"
    dbt.models(
        hooked=(good, table), to_view=(good, table), To_Table=good, broken=good, tidy=(good, table)
    )
    dbt.run("run")
    dbt.models(
        hooked=("select 2 as n", table | {"post_hook": "select error('no good')"}),
        to_view="select nope",
        To_Table=("select error('no good')::int as n", table),
        broken="select nope",
        granted=(good, table | {"grants": {"select": ["x"]}}),
        tidy=(
            "select 2 as n",
            table
            | {
                "pre_hook": {"sql": "set threads = 1", "transaction": False},
                "post_hook": "insert into {{ this }} values (3); optimize {{ this }}; -- done",
            },
        ),
    )
    failing = {"hooked": "no good", "to_view": "nope", "To_Table": "no good", "broken": "nope"}
    dbt.run("run", failing=failing | {"granted": "silt has no grants"})
    assert [db.value(f"FROM {name}") for name in failing] == [1, 1, 1, 1]
    assert db.column("FROM tidy ORDER BY n") == [2, 3]
    dbt.models(to_view="select 2 as n", To_Table=("select 2 as n", table))
    dbt.run("run", "-s", "to_view", "To_Table")
    assert db.column("SHOW VIEWS") == ["broken", "to_view"]
    assert db.rows("FROM to_view, to_table") == [(2, 2)]


def test_seeds_snapshots_contracts_tests_and_docs(dbt, db):
    documented = {
        "description": "It's here",
        "config": {"persist_docs": {"relation": True, "columns": True}},
    }
    column = {"name": "id", "description": "The key", "data_type": "integer"}
    rule = {"type": "check", "expression": "id < 3"}
    contract = {"config": documented["config"] | {"contract": {"enforced": True}}}
    snapshot = {
        "unique_key": "id",
        "strategy": "check",
        "check_cols": ["note"],
        "hard_deletes": "invalidate",
    }
    unit = {"name": "unit", "model": "v", "given": [{"input": "ref('s')", "rows": [{"id": 7}]}]}
    write(
        {
            "seeds/s.csv": 'id,big,note,seen,ok\n1,9007199254740993,"a,""b""\nc",2031-03-04 10:00:00,true\n2,,,,\n',
            "models/schema.yml": {
                "models": [
                    documented | {"name": "v", "columns": [column | {"data_tests": ["unique"]}]},
                    documented
                    | contract
                    | {"name": "t", "columns": [column | {"constraints": [rule]}]},
                ],
                "snapshots": [{"name": "past", "relation": "ref('s')", "config": snapshot}],
                "unit_tests": [unit | {"expect": {"rows": [{"id": 7}]}}],
            },
        }
    )
    query = "select id from {{ ref('s') }}"
    dbt.models(v=query, t=(query, {"materialized": "table"}))
    dbt.run("build", "--store-failures")
    assert db.rows("FROM s ORDER BY id") == [
        (1, 9007199254740993, 'a,"b"\nc', datetime.datetime(2031, 3, 4, 10), True),
        (2, None, None, None, None),
    ]
    write({"seeds/s.csv": "id,note\n1,new\n3,late\n"})
    dbt.run("build", failing={"t": "id < 3"})
    assert db.rows("SELECT id, dbt_valid_to IS NULL FROM past ORDER BY ALL") == [
        (1, False),
        (1, True),
        (2, False),
        (3, True),
    ]
    assert [versions(db, name) for name in ("s", "t", "past")] == [2, 1, 2]
    assert dbt.attempt("docs", "generate")[0] == ""
    nodes = json.loads(Path("target/catalog.json").read_text())["nodes"]
    for name in "tv":
        node = nodes[f"model.p.{name}"]
        assert (node["metadata"]["comment"], node["columns"]["id"]["comment"]) == (
            "It's here",
            "The key",
        )


def test_cross_database_macros(dbt, db):
    cases = {
        "dbt.dateadd('quarter', '1 + 1', \"date '2031-03-31'\")": datetime.datetime(2031, 9, 30),
        "dbt.datediff(\"'2031-01-31'\", \"'2031-02-01'\", 'month')": 1,
        "dbt.datediff(\"'2031-03-01'\", \"'2031-03-02'\", 'week')": 1,  # Saturday to Sunday
        "dbt.last_day(\"date '2031-02-03'\", 'month')": datetime.date(2031, 2, 28),
        "dbt.safe_cast(\"'x'\", dbt.type_int())": None,
        "dbt.split_part(\"'a-b'\", \"'-'\", -1)": "b",
        "dbt.listagg('range', \"'-'\", 'order by range desc', 2)": "2-1",
        "dbt.array_append(dbt.array_construct([]), 1)": [1],
    }
    dbt.models(
        m=f"select {', '.join(f'{{{{ {case} }}}} as c{i}' for i, case in enumerate(cases))} from range(3)"
    )
    dbt.run("run")
    assert db.rows("FROM m") == [tuple(cases.values())]


def test_a_mistake_in_the_profile_is_named_and_shows_no_secret(dbt):
    dbt.models(m="select 1")
    for keys, words in [
        ({"warehouse": ""}, "needs `warehouse:`"),
        ({"secrets": {"type": "s3", "secret": "hush"}}, "`secrets`.*must be a list"),
        ({"secrets": [{"type": "s3", "secret": "hush", "colour": "red"}]}, "colour"),
        ({"attach": [{"path": "x"}]}, "needs `path` and `alias`"),
        ({"attach": [{"path": "x", "alias": "x", "type": "delta"}]}, "no Delta table"),
    ]:
        dbt.target(**keys)
        assert re.search(words, dbt.attempt("run")[0])
    assert "hush" not in Path("logs/dbt.log").read_text()


@pytest.mark.stores
def test_a_warehouse_and_an_attached_table_in_s3(s3, lake, dbt):
    db = lake(s3)
    db.run(f"CREATE TABLE delta.`{s3.url}/events` AS SELECT 1 AS id")
    secret = {"type": "s3", "key_id": object_stores.KEY_ID, "secret": object_stores.SECRET}
    secret |= {"endpoint": s3.proxy.host, "use_ssl": False, "url_style": "path"}
    dbt.target(
        warehouse=f"{s3.url}/lake",
        schema="marts",
        secrets=[secret | {"region": object_stores.REGION}],
        attach=[{"path": f"{s3.url}/events", "alias": "events", "type": "delta"}],
    )
    source = {"name": "raw", "database": "events", "schema": "main", "tables": [{"name": "events"}]}
    write({"models/sources.yml": {"sources": [source]}})
    dbt.models(
        t=("from {{ source('raw', 'events') }}", {"materialized": "incremental"}),
        v="from {{ ref('t') }}",
    )
    dbt.run("run")
    dbt.run("run")
    assert db.column("FROM marts.v") == [1, 1]
    assert object_stores.SECRET not in Path("logs/dbt.log").read_text()


@pytest.mark.unity
@pytest.mark.xdist_group("unity")
def test_models_in_unity_catalog(unity, uc, dbt):
    dbt.target(
        database="c",
        schema="marts",
        secrets=[
            {"type": "unity_catalog", "endpoint": unity.proxy.url, "token": unity.server.token}
        ],
        attach=[{"path": unity.name, "alias": "c", "type": "unity_catalog"}],
    )
    dbt.models(t=("select 1 as id", {"materialized": "incremental"}), v="from {{ ref('t') }}")
    dbt.run("run")
    dbt.run("run")
    assert uc.column("FROM c.marts.v") == [1, 1]
