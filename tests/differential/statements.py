"""Random statements over the tables t and u, which say the same few things in many ways."""

import re
from typing import NamedTuple

from differential.domains import (
    BOOLEAN,
    IDS,
    LEVEL,
    LIST,
    SEVERITY,
    STRUCT,
    TEXT,
    parts_of,
    quoted,
    views_of,
)

_COMPARISONS = [
    "=",
    "=",
    "=",
    "<",
    "<=",
    ">",
    ">=",
    "<>",
    "IS DISTINCT FROM",
    "IS NOT DISTINCT FROM",
]
_PATTERNS = ["a%", "A%", "long long%", "%a", "_", "in%", "a", "x" * 31 + "é%"]


class Statement(NamedTuple):
    sql: str
    parameters: dict | None
    before: list[str]  # definitions that it needs
    # Which of two equal values comes out is open: 0.0 or -0.0, and 'a' or 'A' under a collation.
    picks_among_equals: bool


class Author:
    """Makes one statement."""

    def __init__(self, twins):
        self.twins, self.rng = twins, twins.rng
        self.parameters, self.before = {}, []
        self.takes_parameters, self.takes_subqueries = True, True
        self.picks_among_equals = False

    def _one_of(self, *makers):
        return self.rng.choice(makers)()

    def _finished(self, sql):
        used = {name: self.parameters[name] for name in re.findall(r"\$(p\d+)", sql)}
        return Statement(sql, used or None, self.before, self.picks_among_equals)

    # Values

    def _column(self):
        rng, columns = self.rng, self.twins.columns
        name = rng.choice(rng.choice([self.twins.favoured, self.twins.favoured, ["id", *columns]]))
        return name, columns.get(name, IDS)

    def _term(self, plain=False):
        """An expression of one column, with @ for its table, and the values to compare it with."""
        name, domain = self._column()
        term = f"@.{name}"
        if parts_of(domain):
            part, domain = self.rng.choice(parts_of(domain))
            term = f"({part.replace('@', term)})"
        if not plain and views_of(domain) and self.rng.random() < 0.45:
            view, domain = self.rng.choice(views_of(domain))
            term = f"({view.replace('@', term)})"
        return term, domain

    def _parameter(self, value):
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f"${name}"

    def _passable(self, domain):
        """DuckDB's Python package passes NaN as NULL."""
        if not self.takes_parameters or any(domain is d for d in (SEVERITY, STRUCT, LIST)):
            return []
        return [value for value in domain.values if str(value) != "nan"]

    def _constant(self, domain):
        rng, chance = self.rng, self.rng.random()
        literal = domain.literal(None if rng.random() < 0.04 else rng.choice(domain.values))
        if chance < 0.15 and self._passable(domain):
            return self._parameter(rng.choice(self._passable(domain)))
        if chance < 0.3 and self.takes_subqueries:
            return rng.choice([f"(SELECT {literal})", f"same({literal})"])
        return literal

    # Conditions

    def _in_list(self, term, domain):
        rng, negation = self.rng, self.rng.choice(["", "", "NOT "])
        count = rng.choice([1, 2, 3, 7])
        if rng.random() < 0.4 and self._passable(domain) and self.takes_subqueries:
            values = self._parameter(rng.choices(self._passable(domain), k=count))
            spelling = rng.choice(["{} IN {}", "{} = ANY({})", "{} IN (SELECT unnest({}))"])
            return f"{negation}({spelling.format(term, values)})"
        return f"{term} {negation}IN ({', '.join(self._constant(domain) for _ in range(count))})"

    def _against_subquery(self, term, alias, depth):
        rng, inner = self.rng, f"q{depth}"
        own, other = term.replace("@", alias), term.replace("@", inner)
        rows = f"FROM {rng.choice('tuu')} {inner} WHERE {self._condition(inner, depth + 2)}"
        negation, comparison = rng.choice(["", "", "NOT "]), rng.choice(_COMPARISONS[:-2])
        return rng.choice(
            [
                f"{own} {negation}IN (SELECT {other} {rows})",
                f"{negation}EXISTS (SELECT 1 {rows} AND {other} = {own})",
                f"{own} {comparison} (SELECT {rng.choice(['min', 'max'])}({other}) {rows})",
                f"{own} {comparison} {rng.choice(['ANY', 'ALL'])} (SELECT {other} {rows})",
            ]
        )

    def _test(self, alias, depth):
        rng, (pattern, domain) = self.rng, self._term()
        term, chance = pattern.replace("@", alias), rng.random()
        a, b, comparison = self._constant(domain), self._constant(domain), rng.choice(_COMPARISONS)
        if chance < 0.15 and depth < 2:
            return self._against_subquery(pattern, alias, depth)
        if chance < 0.3:
            return self._in_list(term, domain)
        if chance < 0.6 and domain is BOOLEAN:
            return term + rng.choice(["", " IS TRUE", " IS NOT TRUE", " IS FALSE", " IS NOT FALSE"])
        if chance < 0.45 and (domain is TEXT or domain is LEVEL):
            spelling = rng.choice(
                ["{} LIKE {}", "{} NOT LIKE {}", "{} ILIKE {}", "starts_with({}, rtrim({}, '%'))"]
            )
            return spelling.format(term, quoted(rng.choice(_PATTERNS)))
        return rng.choice(
            [
                *[f"{term} {comparison} {a}"] * 5,
                f"{a} {comparison} {term}",
                f"{term} {rng.choice(['', 'NOT '])}BETWEEN {a} AND {b}",
                f"within({term}, {a}, {b})",
                f"{term} IS {rng.choice(['', 'NOT '])}NULL",
            ]
        )

    def _condition(self, alias, depth=0):
        rng, chance = self.rng, self.rng.random()
        if chance < 0.5 - 0.2 * depth:
            a, b = self._condition(alias, depth + 1), self._condition(alias, depth + 1)
            said = rng.choice([f"{a} AND {b}", f"{a} OR {b}"])
        else:
            said = self._test(alias, depth)
        spellings = [
            "NOT ({})",
            "({}) IS TRUE",
            "({}) IS NOT TRUE",
            "({}) IS FALSE",
            "({}) IS NOT FALSE",
            "({}) IS NULL",
            "({}) IS DISTINCT FROM false",
            "coalesce({}, true)",
            "CASE WHEN {} THEN true END",
        ]
        return f"({rng.choice(spellings).format(said) if rng.random() < 0.25 else said})"

    # Queries

    def _stored_rows(self, table):
        """A query for a definition, which can hold no parameter."""
        self.takes_parameters = False
        where = self.rng.choice(["true", self._condition("z", 1)])
        self.takes_parameters = True
        return f"SELECT {self.twins.names} FROM {table} z WHERE {where}"

    def _defined(self, definition, use):
        self.before.append(f"CREATE OR REPLACE TEMP {definition}")
        return use

    def _source(self, table="t"):
        if self.rng.random() < 0.6:
            return table
        name = f"{table}{len(self.before)}"
        others = ", ".join(c for c in self.twins.columns if c not in ("n", '"by"'))
        return self._one_of(
            lambda: f"({self._stored_rows(table)})",
            lambda: f'(SELECT id, z.by n, z.n "by", {others} FROM {table} z)',
            lambda: f"query({quoted(self._stored_rows(table))})",
            lambda: f"(WITH c AS MATERIALIZED ({self._stored_rows(table)}) FROM c)",
            lambda: self._defined(f"VIEW v{name} AS {self._stored_rows(table)}", f"v{name}"),
            lambda: self._defined(
                f"MACRO m{name}() AS TABLE {self._stored_rows(table)}", f"m{name}()"
            ),
        )

    def _rows(self, filtered=0.5):
        where = f" WHERE {self._condition('a')}" if self.rng.random() < filtered else ""
        return f"FROM {self._source()} a{where}"

    def _own_term(self):
        return self._term(plain=self.rng.random() < 0.7)[0].replace("@", "a")

    def _order(self, term):
        return term + self.rng.choice(["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])

    def _limit(self):
        return f"LIMIT {self.rng.choice([1, 2, 5, 10, 60])} OFFSET {self.rng.choice([0, 0, 0, 1, 7, 30])}"

    def _filtered(self):
        return f"SELECT a.id, {self._own_term()} AS x, a.{self._column()[0]} AS y {self._rows(1)}"

    def _top(self):
        self.picks_among_equals = True  # a full sort drops the sign of a zero in its key
        order = self._order(self._own_term())
        return f"SELECT a.id, a.{self._column()[0]} AS y {self._rows()} ORDER BY {order}, a.id {self._limit()}"

    def _tied_term(self):
        self.picks_among_equals = True
        while "noaccent" in (term := self._own_term()):
            pass
        return term

    def _top_values(self):
        return f"SELECT {self._tied_term()} AS x {self._rows()} ORDER BY {self._order('x')} {self._limit()}"

    def _aggregates(self):
        term = self._tied_term()
        calls = [
            f"min({term})",
            f"max({term})",
            f"count({term})",
            "count(*)",
            f"max({self._tied_term()})",
        ]
        chosen = self.rng.sample(calls, self.rng.randint(1, 3))
        return (
            f"SELECT {', '.join(f'{call} AS x{i}' for i, call in enumerate(chosen))} {self._rows()}"
        )

    def _groups(self):
        return f"SELECT {self._tied_term()} AS x, count(*) AS c, sum(a.id) AS y {self._rows()} GROUP BY 1"

    def _first_of_each(self):
        window = f"PARTITION BY {self._own_term()} ORDER BY {self._order(self._own_term())}"
        test = self.rng.choice(["= 1", "<= 2"])
        return f"SELECT a.id, a.s {self._rows()} QUALIFY row_number() OVER ({window}, a.id) {test}"

    def _match(self, left, right):
        term, comparison = (
            self._term()[0],
            self.rng.choice(["=", "=", "=", "IS NOT DISTINCT FROM", "<", ">="]),
        )
        return f"{term.replace('@', left)} {comparison} {term.replace('@', right)}"

    def _join(self):
        kind = self.rng.choice(["", "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        right = f"(FROM {self._source('u')} o WHERE {self._condition('o', 1)})"
        other = "" if kind in ("SEMI", "ANTI") else ", o.id AS other"
        where = self.rng.choice(["true", self._condition("a", 1)])
        return f"SELECT a.id{other} FROM {self._source()} a {kind} JOIN {right} o ON {self._match('a', 'o')} WHERE {where}"

    def query(self):
        sql = self._one_of(
            *[self._filtered] * 5,
            self._top,
            self._top_values,
            self._aggregates,
            self._aggregates,
            self._groups,
            self._first_of_each,
            self._join,
            self._join,
        )
        return self._finished(f"SELECT COLUMNS(*)::VARCHAR FROM ({sql})")

    def look_up(self):
        """A query with one test, which is the kind that reaches the scan whole."""
        self.takes_subqueries = False
        return self._finished(f"SELECT id::VARCHAR FROM t a WHERE {self._test('a', 2)}")

    # Changes

    def _assignments(self, source=None):
        rng, columns, said = self.rng, self.twins.columns, []
        for name in {self._column()[0]: None for _ in range(rng.randint(1, 3))}:
            if name != "id":
                value = columns[name].literal(rng.choice([None, *columns[name].values]))
                said.append(
                    f"{name} = {f'{source}.{name}' if source and rng.random() < 0.5 else value}"
                )
        return ", ".join(said) or 'n = a."by", "by" = a.n'

    def _merge(self):
        rng, twins = self.rng, self.twins
        rows = f"FROM {self._source(rng.choice('tu'))} o WHERE {self._condition('o', 1)}"
        on, key = "a.id = o.id", self._term(plain=True)[0]
        if rng.random() < 0.5:  # a target row may meet one source row at most
            rows += f" QUALIFY o.id = min(o.id) OVER (PARTITION BY {key.replace('@', 'o')})"
            on = f"{key.replace('@', 'a')} {rng.choice(['=', 'IS NOT DISTINCT FROM'])} {key.replace('@', 'o')}"
        self.takes_subqueries = False  # DuckDB's own MERGE cannot plan them in its conditions
        if rng.random() < 0.4:
            on += f" AND {self._condition('a', 2)}"
        values = ", ".join([f"o.id + {twins.next_id}", *(f"o.{name}" for name in twins.columns)])
        twins.next_id *= 2
        clauses = [
            f"WHEN MATCHED AND {self._condition(rng.choice('ao'), 2)} THEN DELETE",
            f"WHEN MATCHED THEN UPDATE SET {self._assignments('o')}",
            f"WHEN NOT MATCHED THEN INSERT ({twins.names}) VALUES ({values})",
            f"WHEN NOT MATCHED BY SOURCE AND {self._condition('a', 2)} THEN "
            + rng.choice(["DELETE", f"UPDATE SET {self._assignments()}"]),
        ]
        chosen = [clauses[i] for i in sorted(rng.sample(range(4), rng.randint(1, 4)))]
        return f"MERGE INTO t a USING ({rows}) o ON {on} {' '.join(chosen)}"

    def change(self):
        sql = self._one_of(
            lambda: f"DELETE FROM t a WHERE {self._condition('a')}",
            lambda: (
                f"DELETE FROM t a USING {self._source('u')} o WHERE {self._match('a', 'o')} AND {self._condition('o', 1)}"
            ),
            lambda: f"UPDATE t a SET {self._assignments()} WHERE {self._condition('a')}",
            lambda: f"UPDATE t a SET {self._assignments()} WHERE {self._condition('a')}",
            lambda: (
                f"UPDATE t a SET {self._assignments('o')} FROM {self._source('u')} o WHERE a.id = o.id AND {self._condition('a', 1)}"
            ),
            self._merge,
            self._merge,
        )
        return self._finished(sql)
