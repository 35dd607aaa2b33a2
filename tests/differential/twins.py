"""Random Delta tables, each with a twin in plain DuckDB."""

import duckdb
from deltalake import WriterProperties, write_deltalake

from differential.domains import COLUMNS, LEVELS, VARIANT, ZONES

_DELICATE = ["k", "k", "b", "s", "d", "f", "w", "ts", "level"]
_PARTITIONS = ["level", "level", "level", "b", "n", '"by"', "b", "dt", "m", "ts", "ntz", "big", "d"]
_GENERATED = [
    ("DATE", "CAST(ts AS DATE)"),
    ("DATE", "CAST(ntz AS DATE)"),
    ("INT", "year(ts)"),
    ("INT", "hour(ts)"),
    ("TIMESTAMPTZ", "date_trunc('day', ts)"),
    ("TIMESTAMP", "date_trunc('hour', ntz)"),
    ("VARCHAR", "strftime(ts, '%Y-%m')"),
    ("VARCHAR", "strftime(ntz, '%Y-%m-%d-%H')"),
]
_PROPERTIES = [
    ("delta.enableDeletionVectors", ["true", "true", "false"]),
    ("delta.columnMapping.mode", ["none", "none", "name", "id"]),
    ("delta.checkpointInterval", ["3", "100"]),
    ("delta.dataSkippingNumIndexedCols", ["32", "32", "32", "4"]),
    ("delta.enableChangeDataFeed", ["false", "false", "true"]),
    ("delta.enableRowTracking", ["false", "false", "false", "true"]),
]
_PRELUDE = f"""CREATE TEMP TYPE severity AS ENUM {tuple(LEVELS)};
    CREATE TEMP MACRO same(x) AS x;
    CREATE TEMP MACRO within(x, low, high) AS x >= low AND x <= high"""


class Twins:
    """The tables t and u, in `db` and in `plain`. `script` is what `db` has been given."""

    def __init__(self, db, rng):
        self.db, self.rng, self.script, self.next_id = db, rng, [], 0
        self.plain = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.optimize_plain(False)
        by_deltars = rng.random() < 0.35
        self.columns = {c: d for c, d in COLUMNS.items() if not (by_deltars and d is VARIANT)}
        self.names = ", ".join(["id", *self.columns])
        # Statements favour a few columns, among them those that the table is partitioned by.
        self.favoured = [*rng.sample(_DELICATE, 2), rng.choice(list(self.columns))]
        self.both(_PRELUDE)
        self.both(f"SET TimeZone = '{rng.choice(ZONES)}'")
        for table in "tu":
            self.plain.execute(f"CREATE TABLE {table} ({self._definitions()}, spare INT[])")
        (self._write_by_deltars if by_deltars else self._write_by_silt)()
        self.delta(f"CREATE TABLE u ({self._definitions()})")
        self.next_id, last = 0, self.next_id
        for _ in range(2):
            self.insert("u", rng.randint(2, 12))
        self.next_id = max(self.next_id, last)

    def optimize_plain(self, on):
        """One pass stays, which picks a join's sides: DuckDB cannot plan every MERGE without it."""
        passes = (
            "SELECT string_agg(name) FROM duckdb_optimizers() WHERE name <> 'build_side_probe_side'"
        )
        off = "" if on else self.plain.execute(passes).fetchone()[0]
        self.plain.execute(f"SET disabled_optimizers = '{off}'")

    def delta(self, sql):
        self.script.append(sql)
        self.db.run(sql)

    def both(self, sql):
        self.plain.execute(sql)
        self.delta(sql)

    def _definitions(self):
        types = (f"{c} {domain.type.removeprefix('JSON::')}" for c, domain in self.columns.items())
        return ", ".join(["id BIGINT", *types])

    def _rows(self, count):
        """A query in which each column has runs of a few values that are near each other, so that
        statistics can rule files, row groups and pages out."""
        rng, columns = self.rng, ["id"]
        for name, domain in self.columns.items():
            start = rng.randrange(len(domain.values))
            values = domain.values[start : start + rng.choice([1, 1, 2, 3, 4])]
            values = rng.choice([values, values, values, [*values, None], [None, *values], [None]])
            run = rng.choice([1, max(1, count // 7), -(-count // len(values))])
            cases = (f"WHEN {i} THEN {domain.literal(value)}" for i, value in enumerate(values))
            columns.append(f"CASE id // {run} % {len(values)} {' '.join(cases)} END AS {name}")
        self.next_id += count
        return (
            f"SELECT {', '.join(columns)} FROM range({self.next_id - count}, {self.next_id}) r(id)"
        )

    def insert(self, table, count):
        self.both(f"INSERT INTO {table} ({self.names}) {self._rows(count)}")

    def _sizes(self, most):
        sizes = [self.rng.randint(1, most) for _ in range(self.rng.randint(3, 7))]
        return [*sizes, 5000] if self.rng.random() < 0.07 else sizes

    def _write_by_silt(self):
        rng, definitions = self.rng, self._definitions()
        partitions = sorted(set(rng.sample(_PARTITIONS, rng.choice([0, 0, 1, 1, 2]))))
        self.favoured += partitions * 2
        if rng.random() < 0.3:
            kind, expression = rng.choice(_GENERATED)
            definitions += f", g {kind} GENERATED ALWAYS AS ({expression})"
            partitions = [*partitions[:1], "g"]
            self.favoured += ["ntz" if "ntz" in expression else "ts"] * 3
        layout = f"PARTITIONED BY ({', '.join(partitions)})" if partitions else ""
        properties = ", ".join(f"'{key}' = '{rng.choice(values)}'" for key, values in _PROPERTIES)
        self.delta(f"CREATE TABLE t ({definitions}) {layout} TBLPROPERTIES ({properties})")
        for size in self._sizes(30):
            self.insert("t", size)

    def _write_by_deltars(self):
        rng, folder = self.rng, self.db.warehouse.parent / "by-deltars"
        partitions = rng.sample(["level", "b", "dt"], rng.choice([0, 0, 1]))
        self.favoured += partitions * 2
        self.plain.execute("SET TimeZone = 'UTC'")
        for size in self._sizes(60):
            rows, page = self._rows(size), rng.choice([2, 5]) if size < 1000 else 300
            self.plain.execute(f"INSERT INTO t ({self.names}) {rows}")
            properties = WriterProperties(
                write_batch_size=page,
                data_page_row_count_limit=page,
                max_row_group_size=page * rng.choice([3, 8]),
                dictionary_page_size_limit=rng.choice([1, 1 << 20]),
                statistics_truncate_length=rng.choice([3, 64]),
                compression=rng.choice(["SNAPPY", "ZSTD", "UNCOMPRESSED"]),
            )
            table = self.plain.execute(rows).to_arrow_table()
            write_deltalake(
                folder, table, mode="append", partition_by=partitions, writer_properties=properties
            )
        self.both(f"SET TimeZone = '{rng.choice(ZONES)}'")
        self.delta(f"CREATE TABLE t LOCATION '{folder}'")
        if rng.random() < 0.5:
            self.delta("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
