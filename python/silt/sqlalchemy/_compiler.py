"""SQLAlchemy's statements and definitions as silt's SQL."""

from typing import Any

from sqlalchemy import exc, types, util
from sqlalchemy.sql import compiler


class Names(compiler.IdentifierPreparer):
    def _requires_quotes(self, value: str) -> bool:
        """Quotes do not make case matter here, and so no list of keywords has to be kept."""
        return True


class Statements(compiler.SQLCompiler):
    def limit_clause(self, select: Any, **kw: Any) -> str:
        parts = ("LIMIT", select._limit_clause), ("OFFSET", select._offset_clause)
        return "".join(f" {word} {self.process(n, **kw)}" for word, n in parts if n is not None)

    def for_update_clause(self, select: Any, **kw: Any) -> str:
        """There are no locks: a transaction whose reads went stale fails when it commits."""
        return ""

    def visit_empty_set_expr(self, element_types: Any, **kw: Any) -> str:
        return f"SELECT {', '.join(['NULL'] * len(element_types or [None]))} WHERE false"

    def _other_tables(self, word: str, tables: Any, hints: Any, kw: dict[str, Any]) -> str:
        kw |= {"asfrom": True, "fromhints": hints}
        return f"{word} " + ", ".join(self.process(table, **kw) for table in tables)

    def update_from_clause(
        self, update_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **kw: Any
    ) -> str:
        return self._other_tables("FROM", extra_froms, from_hints, kw)

    def delete_extra_from_clause(
        self, delete_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **kw: Any
    ) -> str:
        return self._other_tables("USING", extra_froms, from_hints, kw)

    def visit_floordiv_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        """`/` would take large integers through a DOUBLE."""
        left, right = self.process(binary.left, **kw), self.process(binary.right, **kw)
        whole = all(isinstance(side.type, types.Integer) for side in (binary.left, binary.right))
        return f"{left} // {right}" if whole else f"floor({left} / {right})"

    def visit_bitwise_xor_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"xor({self.process(binary.left, **kw)}, {self.process(binary.right, **kw)})"

    def visit_aggregate_strings_func(self, fn: Any, **kw: Any) -> str:
        return f"string_agg{self.function_argspec(fn, **kw)}"

    def _regexp(self, function: str, binary: Any, kw: dict[str, Any]) -> str:
        arguments = [self.process(binary.left, **kw), self.process(binary.right, **kw)]
        if flags := binary.modifiers["flags"]:
            arguments.append(self.render_literal_value(flags, types.String()))
        return f"{function}({', '.join(arguments)})"

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return self._regexp("regexp_matches", binary, kw)

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return "NOT " + self._regexp("regexp_matches", binary, kw)

    def visit_regexp_replace_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return self._regexp("regexp_replace", binary, kw)

    def visit_getitem_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"{self.process(binary.left, **kw)}[{self.process(binary.right, **kw)}]"

    def visit_json_getitem_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        arguments = f"{self.process(binary.left, **kw)}, {self.process(binary.right, **kw)}"
        if isinstance(binary.type, types.JSON):
            return f"json_extract({arguments})"
        kind = self.dialect.type_compiler_instance.process(binary.type)
        return f"CAST(json_extract_string({arguments}) AS {kind})"

    visit_json_path_getitem_op_binary = visit_json_getitem_op_binary


def _is_temporary(table: Any) -> bool:
    """Such a table is DuckDB's own, and not a Delta table."""
    return any(prefix.upper() in ("TEMP", "TEMPORARY") for prefix in table._prefixes)


class Definitions(compiler.DDLCompiler):
    def _text(self, text: str) -> str:
        return self.sql_compiler.render_literal_value(text, types.String())

    def get_column_specification(self, column: Any, **kw: Any) -> str:
        table = column.table
        is_delta = table is None or not _is_temporary(table)
        counts = (
            is_delta
            and table is not None
            and column is table.autoincrement_column
            and column.server_default is None
            and (column.default is None or column.default.is_sequence)
        )
        kind = self.type_compiler.process(column.type, type_expression=column)
        parts = [
            self.preparer.format_column(column),
            "BIGINT" if counts or column.identity else kind,
        ]
        if (default := self.get_column_default_string(column)) is not None:
            parts.append(f"DEFAULT {default}")
        parts += (
            self.process(rule) for rule in (column.computed, column.identity) if rule is not None
        )
        if counts:
            parts.append("GENERATED BY DEFAULT AS IDENTITY")
        if not column.nullable:
            parts.append("NOT NULL")
        if is_delta and column.comment is not None:
            parts.append(f"COMMENT {self._text(column.comment)}")
        return " ".join(parts)

    def get_identity_options(self, identity_options: Any) -> str:
        if identity_options.cycle or {identity_options.minvalue, identity_options.maxvalue} != {
            None
        }:
            raise exc.CompileError(
                "A Delta identity column has a start and an increment, but no bounds."
            )
        parts = ("START WITH", identity_options.start), ("INCREMENT BY", identity_options.increment)
        return " ".join(f"{words} {number:d}" for words, number in parts if number is not None)

    def visit_computed_column(self, generated: Any, **kw: Any) -> str:
        sql = self.sql_compiler.process(generated.sqltext, include_table=False, literal_binds=True)
        return f"GENERATED ALWAYS AS ({sql})"

    def post_create_table(self, table: Any) -> str:
        wanted = table.comment is not None and not _is_temporary(table)
        return f" COMMENT {self._text(table.comment)}" if wanted else ""

    def define_constraint_cascades(self, constraint: Any) -> str:
        if constraint.ondelete or constraint.onupdate:
            util.warn("silt does not enforce a foreign key, so ON DELETE and ON UPDATE do nothing.")
        return ""

    def define_constraint_deferrability(self, constraint: Any) -> str:
        """This is where a constraint's text ends."""
        is_key = not hasattr(constraint, "sqltext")
        return " NOT ENFORCED" if is_key and not _is_temporary(constraint.table) else ""

    def visit_create_index(self, create: Any, *args: Any, **kw: Any) -> str:
        """pandas asks for an index by default. Delta has none, and no answer depends on one."""
        if create.element.unique:
            util.warn(f"silt has no indexes, so {create.element.name} keeps nothing unique.")
        return ""

    def visit_drop_index(self, drop: Any, **kw: Any) -> str:
        return ""
