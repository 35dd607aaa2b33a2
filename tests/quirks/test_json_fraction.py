"""A decimal below one is a number in JSON."""

import json

import pytest

NARROW = "0.05::DECIMAL(2,2)"


def test_duckdb_still_has_the_fault(plain):
    wide = "to_json(0.05::DECIMAL(16,16))"
    assert plain.execute(f"SELECT {NARROW}::VARIANT::JSON, {wide}").fetchall() == [
        (".05", ".0500000000000000")
    ]
    assert plain.execute(f"SELECT to_json({NARROW}::VARIANT)").fetchall() == [('".05"',)]


@pytest.mark.parametrize("column", ["v", "wide"])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("@::JSON", 0.05),
        ("to_json(@)", 0.05),
        ("[@]::JSON", [0.05]),
        ("{'a': [@]}::JSON", {"a": [0.05]}),
        ("({'a': @}::STRUCT(a JSON)).a", 0.05),
        ("json_object('a', @)", {"a": 0.05}),
        ("json_array(@, MAP {'k': @})", [0.05, {"k": 0.05}]),
        ("json_group_array(@)", [0.05]),
        ("list_transform([@], x -> to_json(x))[1]", 0.05),
    ],
)
def test_every_way_to_json(db, column, expression, expected):
    db.run(f"CREATE TABLE t AS SELECT {NARROW}::VARIANT v, 0.05::DECIMAL(38,38) wide")
    assert json.loads(db.value(f"SELECT {expression.replace('@', column)} FROM t")) == expected


def test_only_numbers_are_mended(db):
    value = (
        f"""{{'.a': -{NARROW}, 'b': ['\\', '".5', ' .5'], 'c': 10.5, 'd': [{NARROW}, {NARROW}]}}"""
    )
    assert json.loads(db.value(f"SELECT {value}::VARIANT::JSON")) == {
        ".a": -0.05,
        "b": ["\\", '".5', " .5"],
        "c": 10.5,
        "d": [0.05, 0.05],
    }


def test_the_shell_and_copy_write_json(cli, tmp_path):
    cli.sql(f"CREATE TABLE t AS SELECT {{'p': {NARROW}}}::VARIANT v; COPY (FROM t) TO 'out.json'")
    assert json.loads(cli.sql("FROM t", "-json")) == [{"v": {"p": 0.05}}]
    assert json.loads((tmp_path / "out.json").read_text()) == {"v": {"p": 0.05}}


def test_null_stays_null(db):
    db.run("CREATE TABLE t AS SELECT nullif(range, 1)::VARIANT v, range i FROM range(2)")
    query = "SELECT to_json(v), json_array(v), to_json(v::VARCHAR) FROM t ORDER BY i"
    assert db.rows(query) == [("0", "[0]", '"0"'), (None, "[null]", None)]
