"""The first rows of a result, for a notebook or a console."""

import html
from collections.abc import Sequence
from typing import Any

SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 80
_MORE = f"The first {SHOWN_ROWS} rows; there are more."

Columns = Sequence[tuple[str, str]]
Rows = Sequence[tuple[Any, ...]]


def _cell(value: Any) -> str:
    text = "NULL" if value is None else str(value)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[: _SHOWN_CHARACTERS - 1] + "…"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_html(columns: Columns, rows: Rows) -> str:
    head = "".join(
        f"<th>{html.escape(name)}<br><small>{html.escape(_cell(kind))}</small></th>"
        for name, kind in columns
    )
    body = "".join(
        "<tr>" + "".join(f"<td>{html.escape(_cell(value))}</td>" for value in row) + "</tr>"
        for row in rows[:SHOWN_ROWS]
    )
    more = f"<p>{_MORE}</p>" if len(rows) > SHOWN_ROWS else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def as_text(columns: Columns, rows: Rows) -> str:
    cells = [list(map(_cell, row)) for row in ([name for name, _ in columns], *rows[:SHOWN_ROWS])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join([*lines, _MORE] if len(rows) > SHOWN_ROWS else lines)
