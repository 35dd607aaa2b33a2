"""Random typed expressions over edge values, for every row of the table of functions.

A form is text with gaps such as {s}. Each gap names a pool below, and is filled with one of that
pool's columns, one of its values, or another call that gives its type.
"""

import re

from dialect import functions

ROWS = 10
COLUMNS_PER_POOL = 2


def texts(*values):
    return ["'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'" for value in values]


def each(values):
    return [value.strip() for value in values.split("|")]


DAYS = each(
    "2024-02-29|2023-02-28|2024-01-31|1969-12-31|2024-03-10|2024-11-03|2021-01-03|1900-03-01"
)
TIMES = each(
    "2024-02-29 23:59:59.999999|1969-12-31 23:59:58.25|2024-03-10 02:30:00|2024-03-09 02:30:00|"
    "2024-11-03 01:30:00|2024-11-02 01:30:00|2024-01-31 00:00:00|2020-12-31 12:00:01.5|"
    "2024-10-03 01:15:00|2024-03-31 02:10:00|2024-10-27 02:30:00"
)
DOCUMENTS = texts(
    '{"a": 1, "b": "x", "c": [1, 2, null], "d": {"e": 2.50, "f": true}, "t": "2024-02-29 01:02:03"}',
    '{"a": "1", "b": {"z": 1.0, "y": [ ]}, "c": [{"a": 1}, {"a": "é"}, {"b": 2}], "d": null}',
    '{"a": 3000000000, "b": -1.5, "c": [1.5], "d": {"e": "7", "f": 1}, "t": 86400, "A": 2}',
    '{"b": "", "c": [], "d": {}, "t": "soon"}',
    '[{"a": 1}, {"a": 2, "b": "y"}]',
    *["[1, 2]", '{"a": 1,', '"text"', "12", "", "{}"],
)
# Each has a type and values, and is a few columns of the table.
POOLS = {
    "?": ("BOOLEAN", ["true", "false"]),
    "tiny": ("TINYINT", each("0Y|1Y|-1Y|127Y|-128Y|45Y")),
    "short": ("SMALLINT", each("0S|-7S|250S|32767S")),
    "i": ("INT", each("0|1|2|3|-1|-2|5|12|-7|31")),
    "int": ("INT", each("0|1|-1|15|-25|1000|2147483647|-2147483648")),
    "l": ("BIGINT", each("0L|1L|-1L|65L|321L|1709251199L|-86401L")),
    "long": ("BIGINT", each("0L|-3L|5000000000L|9223372036854775807L|-9223372036854775808L")),
    "float": ("FLOAT", each("0F|0.1F|-2.5F|1.5F|16777217F|1e-5F|3e38F|float('nan')")),
    "f": (
        "DOUBLE",
        each(
            "0D|-0D|1D|-1D|0.5D|2.5D|-3.5D|1.005D|0.1D|1234567.891D|1e7|1e-4|1e300|-1e19|"
            "double('nan')|double('inf')|double('-inf')"
        ),
    ),
    "tame": ("DOUBLE", each("0D|1D|-1D|2.5D|100.25D|7D|-3.5D")),
    "x": ("DECIMAL(10,2)", each("0.00|1.50|-2.50|0.05|12.35|-0.01|99999999.99|250.00")),
    "fine": (
        "DECIMAL(38,18)",
        each("0|1.000000000000000005|-2.5|12345678901234567890.123456789|3"),
    ),
    "wide": ("DECIMAL(38,0)", each(f"0|7|-15|{10**19}|{10**38 - 1}")),
    "part": ("DECIMAL(9,9)", each("0.5|-0.999999999|0.000000015|0.125")),
    "s": (
        "STRING",
        texts(
            *[
                "",
                " ",
                "a",
                "b",
                ",",
                "a,b,,c",
                "  two  words ",
                "Élan 😀 ß",
                "ΟΔΟΣ İ",
                "aaa",
                "%_",
            ],
            *["Tymczak", "ann.lee@example.org", "x=1&y=a+b%20c", "k:1,j:2:3,m", 'it\'s \\ "so"\t'],
        ),
    ),
    "number": (
        "STRING",
        texts(*each("0|12|-7|+3|1.5|-0.005|1e3|.5|5.|1d|NaN|-inf|0x1F|1_0|300|t|No|x|"), " 42 "),
    ),
    "b": ("BINARY", [*each("X''|X'61'|X'C3A9'|X'616263'"), f"X'{'4a' * 60}'"]),
    "d": ("DATE", [f"DATE '{day}'" for day in DAYS]),
    "z": ("TIMESTAMP", [f"TIMESTAMP '{t}'" for t in [*TIMES, "2024-11-03 06:30:00Z"]]),
    "w": ("TIMESTAMP_NTZ", [f"TIMESTAMP_NTZ '{time}'" for time in TIMES]),
    "when": (
        "STRING",
        texts(
            *DAYS[:3],
            *TIMES[:5],
            *each("2024|2024-2|2024-2-9 1:2|2023-02-29|2024-02-29T01:02:03Z|2024-02-29 x|20240229"),
            *each("2024-02-29 01:02:03.1234567+05:30|2024-02-29 24:00:00|2024-03-01 10:00:00 UTC|"),
        ),
    ),
    "zone": (
        "STRING",
        texts(*each("UTC|America/New_York|Europe/Berlin|Asia/Kolkata|+05:30|-8|GMT+1|PST|EST")),
    ),
    "amount": ("STRING", texts(*each("1|12.5|1,234.56|-$1,234.5|$7|+12|1234|n/a||1.234"))),
    "json": ("STRING", DOCUMENTS),
    "url": (
        "STRING",
        texts(
            "https://example.org",
            "http://me:x@www.example.org:8080/a/b%20c?x=1&y=&z#top",
            "https://example.org/?",
            "s3a://bucket-1/a@b/c=1?yy=2&y=3#?",
            "no url",
        ),
    ),
    "ints": (
        "ARRAY<INT>",
        each("array()|array(1)|array(3, 1, 2)|array(2, NULL, 2, NULL, 5)|array(NULL)|array(0, -1)"),
    ),
    "strings": (
        "ARRAY<STRING>",
        each("array()|array('')|array('b', NULL, 'a', 'b')|array('é', 'a')"),
    ),
    "reals": (
        "ARRAY<DOUBLE>",
        each("array(1D, double('nan'), -1D)|array(0.5D, NULL)|array(1D, 1D)"),
    ),
    "arrays": (
        "ARRAY<ARRAY<INT>>",
        each("array(array(2), array(), array(1, NULL), array(1, 0))|array(array(1), NULL)|array()"),
    ),
    "r": (
        "STRUCT<p: INT, q: STRING>",
        each("struct(1, 'a')|struct(1, NULL)|struct(NULL, 'b')|struct(2, '')|struct(NULL, NULL)"),
    ),
    "structs": (
        "ARRAY<STRUCT<p: INT, q: STRING>>",
        [
            f"CAST({value} AS ARRAY<STRUCT<p: INT, q: STRING>>)"
            for value in each(
                "array(struct(2, 'a'), struct(1, NULL))|array(struct(1, 'b'), NULL)|array()|"
                "array(struct(1, 'b'), struct(NULL, 'c'), struct(1, NULL))"
            )
        ],
    ),
    "m": ("MAP<STRING, INT>", each("map()|map('a', 1)|map('b', NULL, 'c', 3)|map('', 0, 'a', 2)")),
}
NUMBERS = each("{tiny}|{short}|{i}|{int}|{l}|{long}|{float}|{f}|{x}|{x}|{fine}|{wide}|{part}")
ATOMS = each("{n}|{n}|{s}|{?}|{d}|{z}|{w}|{b}")
TYPES = each(
    "BOOLEAN|TINYINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL(5,1)|DECIMAL(38,10)|DECIMAL|STRING|STRING"
)
FORMATS = each(
    "yyyy-MM-dd|yyyyMMdd|dd/MM/yy|d MMM yyyy|MMMM d, y|yyyy-MM-dd HH:mm:ss|yyyyMMddHHmmss|"
    "yyyy-MM-dd'T'HH:mm:ss.SSSXXX|yyyy-DDD|M/d/yyyy h:mm a|yyyy-MM-dd[ HH:mm]|yyyy-MM|"
    "yyyy-MM-dd kk:mm:ss.SSSSSS Z|yy-L-d K''m X"
)
# These are never columns.
CHOICES = {
    "n": NUMBERS,
    "I": NUMBERS[:6],
    "a": each("{ints}|{ints}|{strings}|{reals}|{arrays}|{structs}"),
    "A": ["{ints}"],
    "M": ["{m}"],
    "o": [*ATOMS, "{a}", "{r}"],
    "*": [*ATOMS, "{a}", "{r}", "{m}"],
    "instant": POOLS["z"][1],
    "time": each("{d}|{z}|{w}"),
    "K": each("0|1|2|-1|-2|5"),
    "Y": each(
        "INTERVAL 1 MONTH|INTERVAL '-1-1' YEAR TO MONTH|INTERVAL 4 YEARS|INTERVAL '3 months'"
    ),
    "D": each(
        "INTERVAL 1 DAY|INTERVAL -2 WEEKS|INTERVAL 25 HOURS|INTERVAL '1 02:03:04.5' DAY TO SECOND|"
        "INTERVAL '90 minutes'|INTERVAL 1 HOUR 5 MILLISECONDS|INTERVAL -'1' SECOND"
    ),
    "type": TYPES,
    "format": texts(*FORMATS),
    "printed": texts(*FORMATS, "EEE EEEE Q QQQ D S xx", "yyyyy hh:mm:ss.SSSSSSSSS"),
    "unit": each("YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND|MILLISECOND|MICROSECOND"),
    "field": each("YEAR|YEAROFWEEK|QTR|MON|WEEK|DAY|DOW|DOW_ISO|DOY|HOUR|MINUTE|SECOND"),
    "pattern": texts(
        *[
            "(a)",
            "([a-z]+)",
            r"(\w)\W",
            r"(\s+)",
            "(,|@)",
            r"(\p{L})a?",
            "(?i)(T|A)",
            "(x)?(?:a|b)",
        ],
        *[r"(\d)", r"([^,]+),", r"(?<name>\.)", r"(\p{Punct})", r"(\x61)", "(.)"],
    ),
    "anchored": texts("^(a*)", r"(\w+)$", r"^\s*(.)", r"\b(\w)"),
    "like": texts("a%", "%a%", "_", "%", r"\%\_", "É_an _ %", "", r"%\\%", "%A", "_,_%"),
    "document": DOCUMENTS[:3] + DOCUMENTS[4:6],
    "part_of_url": each("PROTOCOL|AUTHORITY|USERINFO|HOST|FILE|PATH|QUERY|REF"),
    "path": texts(*each("$|$.a|$.b|$.c|$.c[1]|$.c[0].a|$.d.e|$['d'].f|$[1].a|$.t|$.none")),
    "schema": texts(
        "a INT, b STRING, c ARRAY<INT>",
        "a DOUBLE, d STRUCT<e: DECIMAL(3,1), f: BOOLEAN>, t TIMESTAMP",
        "STRUCT<a: BIGINT, b: FLOAT, t: DATE>",
        "ARRAY<STRUCT<a: INT, b: STRING>>",
        "MAP<STRING, STRING>",
        "ARRAY<TINYINT>",
    ),
    "order": each(
        "ORDER BY k|PARTITION BY flag0 ORDER BY i0 DESC, k|ORDER BY r0, k|ORDER BY d0 NULLS LAST, k"
    ),
    "ties": each("ORDER BY i0|PARTITION BY flag0 ORDER BY s0 DESC|ORDER BY ints0"),
    "frame": each(
        "{ties}|PARTITION BY flag1|{order} ROWS 1 PRECEDING|{order} ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING|"
        "ORDER BY i0 RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING|ORDER BY d0 RANGE 40 PRECEDING|"
        "ORDER BY w0 DESC RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND UNBOUNDED FOLLOWING"
    ),
    "nulls": each("|IGNORE NULLS|RESPECT NULLS"),
}
# Values that can be brought to one type. Each $ of a form takes one of a group, as = does in a row.
ALIKE = [
    *[NUMBERS] * 4,
    *[["{s}"], ["{?}"], ["{b}"], ["{ints}"], ["{r}"], ["{structs}"], ["{i}", "NULL"], ["{D}"]],
    *[each("{d}|{z}|{w}"), each("{i}|{number}"), each("{d}|{when}"), each("{ints}|{reals}")],
]
CASTS = [
    *["{n} AS {type}"] * 6,
    *["{number} AS {type}"] * 3,
    *each("{?} AS {type}|{*} AS STRING|{*} AS STRING|{z} AS BIGINT|{z} AS DOUBLE|{D} AS STRING"),
    *[f"{{{v}}} AS {t}" for v in ("when", "time") for t in ("DATE", "TIMESTAMP", "TIMESTAMP_NTZ")],
    *each("{l} AS TIMESTAMP|{x} AS TIMESTAMP|{s} AS BINARY|{D} AS BIGINT|{i} AS INTERVAL HOUR"),
    *each(
        "{reals} AS ARRAY<STRING>|{r} AS STRUCT<u: DOUBLE, v: BINARY>|{m} AS MAP<STRING, DOUBLE>"
    ),
]
NOW = "@() BETWEEN DATE '2020-01-01' AND DATE '2999-01-01'"
# Where a row's letters do not say enough. A list holds whole forms, in which @ is the function's
# name; a string holds only arguments.
FORMS = {
    "+ - * / % div": ["{n} @ {n}"] * 8 + ["{number} @ {i}", "NULL @ {n}"],
    "+ -": each("{time} @ {D}|{time} @ {Y}|{d} @ {i}|{D} @ {D}|string({Y} @ {Y})|@ {n}|{z} @ {D}"),
    "-": each("{when} - {D}|{time} - {time}|{d} - {d}|- {D}"),
    "* /": each("{D} @ {i}|{D} @ {x}|string({Y} @ {i})"),
    "= < <= > >= != <=>": ["$ @ $", "$ @ $", "w0 @ {instant}", "{instant} @ d0"],
    "& | ^": ["{I} @ {I}"],
    "<< >> >>>": ["{I} @ {i}"],
    "~": ["~{I}"],
    "||": ["{s} || {n}", "{ints} || {ints}", "{b} || {b}"],
    "and or": ["{?} @ {?} @ {?}"],
    "not": each("NOT {?}|{?} IS NOT TRUE|$ IS DISTINCT FROM $"),
    "in": each("$ IN ($, $)|$ NOT IN ($, $, $)"),
    "between": ["$ BETWEEN $ AND $"],
    "like ilike": each("{s} @ {like}|{s} NOT @ {like}|{s} @ 'a!,%' ESCAPE ','"),
    "like-any like-all ilike-any ilike-all": each(
        "{s} LIKE ANY ({like}, {like})|{s} ILIKE ALL ({like}, NULL)"
    ),
    "not-like-any not-like-all not-ilike-any not-ilike-all": ["{s} NOT LIKE ALL ({like}, {like})"],
    "[]": each("{a}[{i}]|{m}[{s}]|{r}['q']|({r}).p|({structs}).q|({m}).a"),
    "()": ["(i0, {s})"],
    ":": each("try_parse_json({json}):d.e::STRING|try_parse_json({json}):c[0]::STRING"),
    "if": [
        *each("if({?}, $, $)|CASE WHEN {?} THEN $ WHEN {?} THEN $ END"),
        "CASE $ WHEN $ THEN 1 ELSE {n} END",
        *[f"{word}({cast})" for word in ("CAST", "TRY_CAST") for cast in CASTS],
    ],
    "nullif equal_null": "$, $",
    "greatest least": "$, $|$, $, $",
    "boolean tinyint smallint int bigint float double decimal": "{n}|{number}",
    "binary": "{s}",
    "date timestamp to_timestamp_ntz": "{when}|{time}",
    "raise_error": ["if({?}, {s}, raise_error({s}))"],
    "mod try_add try_subtract try_multiply try_divide try_mod": "{n}, {n}|{n}, {n}|{I}, {I}",
    "pmod": "{I}, {I}|{f}, {f}|{x}, {x}",
    "round bround": "{n}|{n}, {K}|{f}, {K}|{x}, {K}",
    "rand random": ["@() BETWEEN 0 AND 1"],
    "randn": ["abs(randn()) < 100"],
    "uuid": ["length(uuid())"],
    "conv": "{number}, 10, 2|{number}, 16, -10|{s}, 36, 16",
    "format_string printf": [
        "@('%s|%5s|%-4s|', {s}, {f}, {?})",
        "@('%d %,d %05d%%', {I}, {I}, {i})",
        "@('%f %.2f %,10.1f', {tame}, {tame}, {tame})",
        "@('%2$s %1$x', abs({l}), {s})",
    ],
    "concat_ws": "{s}, {s}, {n}|{s}, {strings}, {s}, {ints}",
    "elt": "{i}, {s}, {s}",
    "mask": "{s}|{s}, 'Q', NULL, '#', '*'",
    "unhex": "{number}|hex({s})",
    "unbase64": "base64({s})|{s}",
    "encode": "{s}, 'UTF-8'",
    "decode": "{b}, 'utf-8'|{i}, {i}, {n}, {l}, {n}|{s}, NULL, $, {s}, $, $",
    "to_binary": "{number}|{s}, 'utf-8'",
    "to_char to_varchar": "{time}, {printed}",
    "parse_url": "{url}, '{part_of_url}'|{url}, '{part_of_url}'|{url}, 'QUERY', 'y'",
    "width_bucket": "{f}, {tame}, {tame}, {i}",
    "array_insert": "{ints}, {i}, {i}|{strings}, {i}, {s}",
    "array_sort": "{a}|{strings}, (x, y) -> nvl(length(y), 1) - nvl(length(x), 1)",
    "schema_of_json": "{document}|{document}",
    "rlike regexp regexp_like regexp_instr regexp_substr regexp_count regexp_extract regexp_extract_all": (
        "{s}, {pattern}|{s}, {anchored}"
    ),
    "regexp_replace": "{s}, {pattern}, '<$1$0>'|{s}, {anchored}, ''",
    "split": "{s}, {pattern}|{s}, ',', {K}|{s}, ''",
    "str_to_map": "{s}|{s}, '&', '='",
    "current_date curdate current_timestamp now localtimestamp": [NOW],
    "year month dayofweek hour last_day": "{time}|{when}",
    "extract": [
        "extract({field} FROM {time})",
        "extract({unit} FROM {z} - {z})",
        "extract(MONTH FROM {Y})",
    ],
    "date_part datepart": "'{field}', {time}",
    "date_add dateadd": "{time}, {i}|{unit}, {i}, {time}",
    "timestampadd": "{unit}, {i}, {time}|{unit}, {i}, {z}",
    "datediff date_diff": "{time}, {time}|{unit}, {z}, {z}",
    "timestampdiff timediff": "{unit}, {time}, {time}",
    "next_day": "{d}, 'tu'|{time}, 'Sunday'|{d}, {s}",
    "trunc": "{time}, '{unit}'|{d}, 'mm'",
    "date_trunc": "'{unit}', {time}|'{unit}', {z}",
    "date_format": "{time}, {printed}|{z}, {printed}",
    "from_unixtime": "{l}|{l}, {printed}",
    "to_date try_to_date to_timestamp to_timestamp_ltz try_to_timestamp unix_timestamp to_unix_timestamp": (
        "{when}|{time}|{when}, {format}|date_format({z}, {format:1}), {format:1}"
    ),
    "timestamp_seconds": "{l}|{x}|{tame}",
    "timestamp_millis timestamp_micros": "{l}",
    "+make_interval": [
        "{time} + make_interval({i}, {i}, 1, {i})",
        "{z} + make_interval(0, 1, 0, {i}, {i}, 0, {x})",
    ],
    "-make_interval": ["{time} - make_interval(0, {i}, 0, {i}, {i})"],
    "nanvl": "{f}, {n}|{float}, {float}",
    "to_number try_to_number": "{amount}, '999,999.99'|{amount}, 'S$9,999.00'|{amount}, 'S9999'",
    "map_zip_with": "{m}, {m}, (k, a, b) -> concat_ws('-', k, a, b)",
    "make_date": "2024, {i}, {i}",
    "make_timestamp make_timestamp_ltz make_timestamp_ntz": "2024, 11, 3, {i}, 30, {x}",
    "make_timestamp": "2024, 11, 3, 1, 30, {i}, {zone}",
    "make_dt_interval": "{i}, {i}, {i}, {x}|{i}",
    "from_utc_timestamp to_utc_timestamp": "{time}, {zone}|{z}, {zone}",
    "convert_timezone": "{zone}, {zone}, {w}",
    "array_contains array_position array_remove array_append array_prepend": (
        "{ints}, {i}|{strings}, {s}|{reals}, {f}|{structs}, r0|{ints}, {l}"
    ),
    "array_union array_intersect array_except arrays_overlap": (
        "{ints}, {ints}|{strings}, {strings}|{reals}, {ints}|{structs}, {structs}"
    ),
    "array_join": "{strings}, {s}|{strings}, {s}, {s}",
    "arrays_zip": "ints0, {strings}",
    "flatten": "{arrays}",
    "sort_array": "{a}|{a}, false",
    "sequence": (
        "{i}, {i}|{tiny}, {i}, {i}|{d}, {d}, INTERVAL 7 MONTHS|d0, d0 + {i}|"
        "z0, z0 + INTERVAL 2 DAYS, INTERVAL 1 DAY|z0, z0 + INTERVAL 30 HOURS, INTERVAL 5 HOURS|"
        "w0, w0 - INTERVAL 3 MONTHS, INTERVAL -1 MONTH"
    ),
    "transform": (
        "{ints}, x -> x + {n}|{a}, (x, n) -> struct(n, x)|"
        "{arrays}, x -> transform(x, y -> y * size(x))|{structs}, x -> x.q"
    ),
    "filter exists forall": "{ints}, x -> x > {i}|{strings}, x -> x IS NULL",
    "aggregate reduce": (
        "{ints}, 0L, (sum, x) -> sum + x|{strings}, {i}, (n, x) -> n + length(x), n -> nvl(n, 0) / 2"
    ),
    "zip_with": "{ints}, {strings}, (x, y) -> concat_ws('-', x, y)",
    "map_filter": "{m}, (k, v) -> v > {i}",
    "transform_keys transform_values": "{m}, (k, v) -> concat(k, '!')|{m}, (k, v) -> v * 1.5",
    "map": "{s}, $, {s}, $|{i}, {*}|",
    "map_from_arrays": "{ints}, {ints}|array(1, 2), {strings}",
    "map_from_entries": "{structs}",
    "map_contains_key": "{m}, {s}",
    "element_at try_element_at": "{m}, {s}|{a}, {i}",
    "named_struct": "'one', {*}, 'Two', {*}",
    "struct": "i0, {*} AS named, {n} + 1",
    "get_json_object": "{json}, {path}|{json}, {path}|{json}, '$.c[*]'|{json}, '$.c[*].a'",
    "json_array_length json_object_keys parse_json try_parse_json": "{json}",
    "from_json": "{json}, {schema}|{json}, {schema}",
    "to_json": "named_struct('one', {*}, 'two', {*})|array({*})|map('k', {*})|try_parse_json({json})",
    "variant_get try_variant_get": (
        "try_parse_json({json}), {path}, '{type}'|try_parse_json({json}), {path}, 'string'|"
        "try_parse_json({json}), '$.c', 'array<int>'|try_parse_json({json}), '$.d', 'struct<e: int>'"
    ),
    "hash xxhash64": "{o}|{o}, {o}, {o}",
    "sha2": "{s}, 256|{b}, 0|{s}, 224|{s}, 384|{s}, 512|{s}, 1",
    "count": "*|{*}|DISTINCT {o}|DISTINCT {i}, {?}",
    "sum avg mean try_avg": "{n}|{x}|DISTINCT {i}|{number}",
    # Whether Spark's sum of BIGINTs overflows depends on the order of the rows.
    "try_sum": "{i}|{f}|{x}|DISTINCT {i}|{number}",
    "sum avg": "{z} - {z}",
    "min_by max_by": "{*}, k|k, struct(r0, k)",
    "first first_value last last_value": [
        "@({*}) {nulls} OVER ({order})",
        "@({i}, true) OVER ({order} ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
        "@(if(k = 3, k, NULL)) IGNORE NULLS",
    ],
    "any_value": "if(k = 3, k, NULL), true",
    "mode": "k > 2",
    "collect_list array_agg collect_set": ["sort_array(@({s}))", "sort_array(@(DISTINCT {r}))"],
    "listagg string_agg": ["@({s}, '; ') WITHIN GROUP (ORDER BY k DESC)", "length(@({s}))"],
    "stddev std stddev_samp variance var_samp stddev_pop var_pop skewness kurtosis median": (
        "{tame}|{i}"
    ),
    "covar_pop covar_samp": "{tame}, {i}",
    "corr": "k, k * k",
    "percentile percentile_approx approx_percentile": "{i}, 0.3|{l}, 0.5|{tame}, array(0.5, 0.9, 0, 1)",
    "percentile_cont percentile_disc": each(
        "@(0.3) WITHIN GROUP (ORDER BY i0)|@(0.5) WITHIN GROUP (ORDER BY x0 DESC)"
    ),
    "row_number": ["@() OVER ({order})"],
    "rank dense_rank percent_rank cume_dist": ["@() OVER ({ties})"],
    "ntile": ["@(3) OVER ({order})"],
    "lag lead": each(
        "@({*}) {nulls} OVER ({order})|@({i}, {K}, {i}) OVER ({order})|@(s0, 2, 'z') {nulls} OVER ({order})"
    ),
    "nth_value": ["@({*}, 2) {nulls} OVER ({order})"],
}
# What may stand for a pool inside another call: the rest could give values too large to print.
INNER = {"s": "strings", "d": "dates", "z": "dates"}
GAP = re.compile(r"\{([\w?*]+)(:1)?\}|\$(?![\w.\['])")


def forms_of(row):
    given = [forms for names, forms in FORMS.items() if row.name in names.split()]
    if given:
        whole = (f if isinstance(f, list) else [f"@({a})" for a in f.split("|")] for f in given)
        return [form.replace("@", row.name) for forms in whole for form in forms]
    needed, _, optional = row.arguments.replace("+", row.arguments[-2:-1]).partition("|")
    lists = {needed, needed + optional}
    gaps = (", ".join("$" if c == "=" else f"{{{c}}}" for c in letters) for letters in lists)
    return sorted(f"{row.name}({arguments})" for arguments in gaps)


def column(pool, number):
    return f"{pool.replace('?', 'flag')}{number}"


class Generator:
    def __init__(self, random):
        self.random = random
        self.rows = list(functions.rows())

    def table(self):
        """A query for the edge values. Each column has a NULL, and `k` numbers the rows."""
        names, columns = ["k"], [range(ROWS)]
        for pool, (kind, values) in POOLS.items():
            for number in range(COLUMNS_PER_POOL):
                chosen = ["NULL", *(self.random.sample(values, len(values)) * ROWS)[: ROWS - 1]]
                self.random.shuffle(chosen)
                names.append(column(pool, number))
                columns.append([f"CAST({value} AS {kind})" for value in chosen])
        rows = ", ".join(f"({', '.join(map(str, row))})" for row in zip(*columns, strict=True))
        return f"SELECT * FROM VALUES {rows} AS t({', '.join(names)})"

    def value(self, pool, depth):
        choose, chance = self.random.choice, self.random.random()
        if pool in CHOICES:
            chosen = choose(CHOICES[pool])
            return chosen if chosen.startswith("'") else self.fill(chosen, depth)
        if depth > 0 and pool in INNER and chance < 0.15:
            row = choose([r for r in self.rows if (r.result, r.family) == (pool, INNER[pool])])
            forms = [
                form for form in forms_of(row) if form.startswith(row.name) and form[-1] == ")"
            ]
            if forms and row.arguments:
                return self.fill(choose(forms), depth - 1)
        kind, values = POOLS[pool]
        if chance < 0.8:
            return column(pool, self.random.randrange(COLUMNS_PER_POOL))
        return f"CAST({choose(values)} AS {kind})" if "<" in kind else choose(values)

    def fill(self, form, depth):
        alike, kept = self.random.choice(ALIKE), {}

        def gap(found):
            if not found[1]:
                return self.fill(self.random.choice(alike), depth)
            value = self.value(found[1], depth)
            return kept.setdefault(found[1], value) if found[2] else value

        return GAP.sub(gap, form)

    def expressions(self, family):
        """Each form of each function of a family, once."""
        forms = (
            form
            for row in self.rows
            if row.family == family
            for form in forms_of_once(row, self.rows)
        )
        return [self.fill(form, 1) for form in forms]


def forms_of_once(row, rows):
    """Forms that are given by name serve all the rows of that name."""
    is_given = any(row.name in names.split() for names in FORMS)
    is_first = row == next(other for other in rows if other.name == row.name)
    return forms_of(row) if is_first or not is_given else []
