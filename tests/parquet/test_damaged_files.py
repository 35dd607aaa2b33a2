"""A damaged data file gives an error that names it, and a large one stays within memory_limit."""

import random
import struct

import pyarrow as pa
import pytest

import silt
from harness import parquet_bytes as raw
from harness.foreign import ForeignTable, array_of, field, map_of, struct_of
from harness.parquet_bytes import INT32, OPTIONAL, REPEATED, Group, Leaf, Long, table_of

ROWS = {"n": list(range(40)), "l": [["a", None, "é" * 9], None] * 20}


def sample(**options):
    t = ForeignTable("t", field("n", "long"), field("l", array_of("string")))
    return t, t.path / t.add(ROWS, name="data.parquet", **options)["path"]


def test_a_file_that_is_cut_off_anywhere(db):
    t, path = sample()
    whole = path.read_bytes()
    for length in [*range(13), *range(13, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        db.fails(f"FROM {t}", "data.parquet.*cut off", "CORRUPT")


def test_a_checksum_finds_any_change_to_a_page(db):
    t, path = sample(write_page_checksum=True, compression="none", write_statistics=False)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(struct.pack("<q", 17), struct.pack("<q", 71)))
    db.fails(f"FROM {t}", 'column "n" of file .*data.parquet.*checksum', "CORRUPT")
    assert db.column(f"SELECT l FROM {t}") == ROWS["l"]


@pytest.mark.parametrize("options", [{"compression": "none"}, {"data_page_version": "2.0"}])
def test_random_damage_gives_rows_or_an_error_that_names_the_file(db, options):
    t, path = sample(write_page_index=True, **options)
    whole, rng, messages = path.read_bytes(), random.Random(1), []
    for _ in range(120):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + 1 :])
        try:
            db.rows(f"FROM {t} WHERE n > 3")
        except silt.Error as error:
            messages.append(str(error))
    assert len(messages) > 20
    assert [message for message in messages if "data.parquet" not in message] == []


NUMBERS = Leaf("c", INT32, [1, 2])
PAIR = struct_of(field("a", "integer"), field("b", "integer"))


def entries(first, second, mark):
    return Group("c", [Group("array", [first, second], REPEATED)], converted=mark)


BAD_PAGES = {
    "a page larger than its chunk": ("integer", NUMBERS._replace(header={3: 2**31 - 1})),
    "a negative size": ("integer", NUMBERS._replace(header={3: -1})),
    "a vast expanded size": ("integer", NUMBERS._replace(codec=raw.SNAPPY, header={2: 2**31 - 1})),
    "more values than rows": ("integer", NUMBERS._replace(header={5: {1: 2**30, 2: raw.PLAIN}})),
    "fewer values than rows": ("integer", NUMBERS._replace(header={5: {1: 1, 2: raw.PLAIN}})),
    "no dictionary": ("integer", NUMBERS._replace(header={5: {1: 2, 2: 8}})),
    "values cut off": ("integer", NUMBERS._replace(compress=lambda body: body[:-1])),
    "text that is not UTF-8": ("string", Leaf("c", raw.BYTE_ARRAY, [b"ok", b"\xed\xa0\x80"])),
    "a character across two values": ("string", Leaf("c", raw.BYTE_ARRAY, [b"\xc3", b"a" * 0xA9])),
    "a list that starts in its middle": (
        array_of("integer"),
        Leaf("c", INT32, [1, 2], REPEATED, [(1, 1), (0, 1)]),
    ),
    "fields of unlike lengths": (
        array_of(PAIR),
        entries(
            Leaf("a", INT32, [1, 2], levels=[(0, 1), (1, 1)]),
            Leaf("b", INT32, [1], levels=[(0, 1)]),
            raw.LIST,
        ),
    ),
    "a NULL key": (
        map_of("integer", "integer"),
        entries(Leaf("k", INT32, [], OPTIONAL, [(0, 1)]), Leaf("v", INT32, [1]), raw.MAP),
    ),
}


@pytest.mark.parametrize("name", BAD_PAGES)
def test_a_damaged_page_names_its_column(db, name):
    t = table_of(*BAD_PAGES[name])
    db.fails(f"FROM {t}", 'column "c[.a-z]*" of file .*data.parquet', "CORRUPT")


@pytest.mark.parametrize(
    ("metadata", "footer"),
    [
        ({7: Long(2**40)}, {}),
        ({9: Long(-5)}, {}),
        ({5: Long(3)}, {}),
        ({1: raw.DOUBLE}, {}),
        ({}, {2: [{4: "root", 5: 2**30}]}),
    ],
)
def test_a_footer_is_not_believed(db, metadata, footer):
    t = table_of("integer", NUMBERS._replace(metadata=metadata), footer=footer)
    db.fails(f"FROM {t}", "data.parquet.*footer", "CORRUPT")


def doubling(depth):
    """An array whose two elements are the same bytes, and so on down."""
    inner = doubling(depth - 1) if depth else b"\0"
    return b"\x07\x02" + struct.pack("<3H", 0, 0, len(inner)) + inner


NO_KEYS = b"\1\0\0"


@pytest.mark.parametrize(
    ("metadata", "value"),
    [
        (b"", b"\0"),
        (b"\2\0\0", b"\0"),
        (b"\1\2\0\2\1ab", b"\0"),
        (b"\1\1\0\1\xff", b"\0"),
        (NO_KEYS, b"\x18\1\2"),
        (NO_KEYS, b"\xfc"),
        (NO_KEYS, b"\x05\xff"),
        (NO_KEYS, b"\x20\x63\1\0\0\0"),
        (NO_KEYS, b"\2\1\0\0\1\0"),
        (NO_KEYS, b"\3\1\x09\1\0"),
        (NO_KEYS, doubling(60)),
    ],
    ids=range(11),
)
def test_a_damaged_variant_never_reaches_the_engine(db, metadata, value):
    t = ForeignTable("t", field("v", "variant"), features=["variantType"])
    t.add({"v": [{"metadata": metadata, "value": value}]})
    db.fails(f"FROM {t}", 'column "v" of file .*variant is damaged', "CORRUPT")


def test_pages_count_against_memory_limit_and_row_groups_do_not(db):
    values = pa.repeat("x" * 4000, 20000)
    options = {"use_dictionary": False, "compression": "zstd", "write_batch_size": 64}
    small, large = (ForeignTable(name, field("s", "string")) for name in ("small", "large"))
    small.add({"s": values}, **options)
    large.add({"s": values}, data_page_size=2**30, max_rows_per_page=2**30, **options)
    db.run("SET threads = 1; SET memory_limit = '48MB'")
    assert db.value(f"SELECT sum(strlen(s)) FROM {small}") == 80_000_000
    db.fails(f"SELECT sum(strlen(s)) FROM {large}", "(?i)memory", "LIMIT")
    assert db.value(f"SELECT sum(strlen(s)) FROM {small}") == 80_000_000
