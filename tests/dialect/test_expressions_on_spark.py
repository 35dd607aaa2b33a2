"""Random expressions over edge values give Spark's values, types and names, or are refused."""

import math
import random
import re

import pytest

import silt
from dialect.expressions import ROWS, Generator
from dialect.functions import FAMILIES
from harness.spark import SparkError

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

ZONES = ["America/New_York", "Europe/Berlin", "UTC", "Asia/Kolkata"]
BATCH = 40
NUMBER = re.compile(r"-?\d+\.\d+(?:E-?\d+)?")
# The two libraries of mathematics may part in the last digit, as may sums in another order.
INEXACT = re.compile(
    r"\b(a?(sin|cos|tan)h?|atan2|exp\w*|hypot|cot|ln|log\w*|pow\w*|cbrt|degrees|radians|(try_)?(sum|avg)|mean|"
    r"std\w*|var_\w*|variance|covar\w*|corr|skewness|kurtosis|median|percentile\w*)\("
)
# What silt says when a row has a value in Spark that it cannot work out.
DECLINED = re.compile(r"cannot give Spark's|cannot do %|cannot keep the number|in a variant cannot")
DUCKDB_WORDS = {"string": "VARCHAR", "int": "INTEGER", "binary": "BLOB", "void": '"NULL"'}
DUCKDB_WORDS |= {"timestamp": "TIMESTAMP WITH TIME ZONE", "timestamp_ntz": "TIMESTAMP"}


def same_text(expression, ours, theirs):
    if ours == theirs or None in (ours, theirs) or NUMBER.sub("", ours) != NUMBER.sub("", theirs):
        return ours == theirs
    pairs = list(zip(NUMBER.findall(ours), NUMBER.findall(theirs), strict=True))
    if INEXACT.search(expression):
        return all(math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-9) for a, b in pairs)
    # Before release 19, Java prints some numbers with more digits than they need.
    return all(
        a == b or ("E" in a and len(a) < len(b) and math.isclose(float(a), float(b), rel_tol=1e-7))
        for a, b in pairs
    )


def same_name(ours, theirs):
    """But for the few names that show what Spark's analysis made of the expression."""
    ours, theirs = (re.sub(r"TIMESTAMP '.*?'", "", name) for name in (ours, theirs))
    rewritten = r"^array_sort\((?!.*lambda)|\.\d+ [<>]|[<>]=? -?\d+\.|^between.*\d\.\d"
    return ours == theirs or re.search(rewritten, ours) or theirs.startswith("cast(")


class Comparison:
    """Silt is asked first, row by row if it fails. Spark, which is slow, is asked in batches."""

    def __init__(self, db, spark, grouped):
        self.db, self.spark, self.grouped = db, spark, grouped
        self.faults, self.refused, self.compared = [], [], 0

    def query(self, columns, rows=None):
        where = "" if rows is None else f"WHERE k IN ({', '.join(map(str, rows))})"
        key, group = ("k DIV 4", "GROUP BY 1") if self.grouped else ("k", "")
        return f"SELECT {key}, {', '.join(columns)} FROM edges {where} {group}"

    def ours(self, shown, rows=None):
        try:
            return dict(self.db.rows(self.query([shown], rows)))
        except silt.Error as error:
            return error

    def describe(self, expression):
        """Its column's name and type, and how to print it; None if it is refused."""
        try:
            _, (name, kind) = self.db.types(self.query([expression], [-1]))
        except silt.Error as error:
            if error.status.name in ("UNSUPPORTED", "INVALID") and "(line 1" in str(error):
                self.refused.append(expression)
            else:
                self.check_both_fail(expression, expression, error, None)
            return None
        printer = "to_json" if "BLOB" in kind else "string"
        return name, kind, f"{printer}(array_repeat({expression}, 1)) || typeof({expression})"

    def check_values(self, cases, rows=None):
        try:
            answer = self.spark.rows(self.query([shown for _, shown, _ in cases], rows))
        except SparkError as error:
            if len(cases) == 1:
                self.faults.append(
                    f"{cases[0][0]} {rows}\n    only Spark fails: {str(error)[:200]}"
                )
                return
            self.check_values(cases[: len(cases) // 2], rows)
            self.check_values(cases[len(cases) // 2 :], rows)
            return
        for number, (expression, _, ours) in enumerate(cases, 1):
            self.compared += 1
            for row in answer:
                if not same_text(expression, ours[row[0]], row[number]):
                    self.fault(expression, row[0], f"{ours[row[0]]} but Spark {row[number]}")
                    break

    def fault(self, expression, row, what):
        read = re.findall(r"\b[a-z]+[01]\b", expression)
        given = (
            self.ours(f"string(struct({', '.join(dict.fromkeys(read))}))", [row]) if read else ""
        )
        self.faults.append(f"{expression} {'' if self.grouped else given}\n    {what[:400]}")

    def check_failing(self, expression, shown, chooser):
        """Spark must give the rows that silt gives, and fail on one that silt fails on."""
        outcomes = {k: self.ours(shown, [k]) for k in range(ROWS)}
        good = {k: v[k] for k, v in outcomes.items() if isinstance(v, dict)}
        if good:
            self.check_values([(expression, shown, good)], list(good))
        failed = [k for k in outcomes if k not in good and not DECLINED.search(str(outcomes[k]))]
        if len(good) == ROWS:
            self.faults.append(f"{expression}\n    fails only for all rows at once")
        for k in chooser.sample(failed, min(len(failed), 1)):
            self.check_both_fail(expression, shown, outcomes[k], [k])

    def check_both_fail(self, expression, shown, error, rows):
        try:
            answer = self.spark.rows(self.query([shown], rows))
        except SparkError:
            return
        if "cannot be cast" in str(error) and str(answer[0][1]).startswith("[null]"):
            return  # Spark passes over the other arguments once one is NULL
        self.fault(expression, rows[0] if rows else 0, f"{str(error)[:200]} but Spark {answer}")

    def check_columns(self, described):
        theirs = self.spark.types(self.query(list(described)) + " LIMIT 0")[1:]
        for (expression, (name, kind, _)), column in zip(described.items(), theirs, strict=True):
            expected = DUCKDB_WORDS.get(column[1], column[1].upper())
            if (
                "<" not in expected
                and not expected.startswith(("INTERVAL", '"'))
                and kind != expected
            ):
                self.faults.append(f"{expression}\n    is {kind} but in Spark {column[1]}")
            if not same_name(name, column[0]):
                self.faults.append(f"{expression}\n    is named {name} but in Spark {column[0]}")

    def run(self, expressions, chooser):
        described = {e: found for e in expressions if (found := self.describe(e))}
        whole = []
        for expression, (_, _, shown) in described.items():
            ours = self.ours(shown)
            if isinstance(ours, dict):
                whole.append((expression, shown, ours))
            elif self.grouped or " OVER " in expression:
                self.check_both_fail(expression, shown, ours, None)
            else:
                self.check_failing(expression, shown, chooser)
        for start in range(0, len(whole), BATCH):
            batch, before = whole[start : start + BATCH], len(self.faults)
            self.check_values(batch)
            failed = "".join(fault for fault in self.faults[before:] if "only Spark" in fault)
            self.check_columns({e: described[e] for e, _, _ in batch if e not in failed})


def compare(db, spark, family, seed):
    chooser = random.Random(f"{family} {seed}")
    generator = Generator(chooser)
    zone, table = ZONES[seed % len(ZONES)], generator.table()
    db.run("SET dialect = 'spark'")
    for engine in (db, spark):
        engine.run(f"SET TIME ZONE '{zone}'")
    db.run(f"CREATE TABLE edges USING delta AS {table}")
    spark.run("SET spark.sql.legacy.storeAnalyzedPlanForView = true")
    spark.run(f"CREATE TEMP VIEW edges AS {table}")
    # After the word ARRAY, Spark's lexer takes >> for two brackets.
    expressions = sorted(generator.expressions(family), key=lambda e: " >>" not in e)
    windows = [e for e in expressions if family == "aggregates" and " OVER " in e]
    if family == "aggregates":
        plain = [e for e in expressions if re.match(r"(sum|avg|count|max|bool_or)\((?!DIS)", e)]
        windows += [generator.fill(f"{e} OVER ({{frame}})", 0) for e in plain * 2]
        expressions += [generator.fill(f"{e} FILTER (WHERE {{?}})", 0) for e in plain]

    first, second = Comparison(db, spark, family == "aggregates"), Comparison(db, spark, False)
    first.run([e for e in expressions if e not in windows], chooser)
    second.run(windows, chooser)

    print("refused:", *first.refused, *second.refused, sep="\n  ")
    faults = first.faults + second.faults
    assert not faults, f"seed {seed}, in {zone}:\n" + "\n".join(faults)
    assert first.compared > 0.7 * (len(expressions) - len(windows))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_function(db, spark, family):
    compare(db, spark, family, 0)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(1, 9))
@pytest.mark.parametrize("family", FAMILIES)
def test_every_function_with_more_seeds(db, spark, family, seed):
    compare(db, spark, family, seed)
