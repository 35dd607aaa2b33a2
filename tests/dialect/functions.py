"""The table of Spark's functions, read from its rows in src/sql/spark/functions/.

`python -m dialect.functions`, in tests/, writes the list in docs/spark-functions.md.
"""

import re
from typing import NamedTuple

from harness import ROOT

PAGE = ROOT / "docs/spark-functions.md"
FAMILIES = "conditionals maths strings matches dates arrays lambdas maps json hashes aggregates"
FAMILIES = ["operators", *FAMILIES.split(), "windows"]
ROW = re.compile(r'^    \{((?:"[^"]*"\s*)+), *\s*"([^"]*)",\s*"([^"]*)"', re.M)
LISTED = re.compile(r"(?<=\| Family \| Functions \|\n\|---\|---\|\n)(\|.*\n)*")


class Function(NamedTuple):
    family: str
    name: str
    arguments: str
    result: str


def source(family):
    return (ROOT / f"src/sql/spark/functions/{family}.c").read_text()


def rows():
    for family in FAMILIES:
        table = source(family).partition("static const spark_function rows[]")[2]
        for names, arguments, result in ROW.findall(table):
            for name in "".join(re.findall(r'"([^"]*)"', names)).split():
                yield Function(family, name, arguments, result)


def page_with_list():
    lines = []
    for family in FAMILIES:
        title = re.match(r"/\* ([^.]*)", source(family))[1]
        names = {row.name for row in rows() if row.family == family and row.name.isidentifier()}
        lines.append(f"| {title} | {', '.join(f'`{name}`' for name in sorted(names))} |\n")
    return LISTED.sub("".join(lines), PAGE.read_text(), count=1)


if __name__ == "__main__":
    PAGE.write_text(page_with_list())
