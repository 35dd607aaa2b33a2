"""Runs the examples in the README and docs/, each page in an empty folder.

A page's ```sql blocks run in order in one session, and its ```python blocks as one program. A
comment just above a block changes that:

    <!-- fails: TEXT -->   The SQL block must fail, with TEXT in its message.
    <!-- needs: WHAT -->   The block cannot run here, as when it needs a cloud account.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from harness.cli import TIMEOUT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"(?:^<!-- (fails|needs): ([^\n]*) -->\n+)?^```(\w+)\n(.*?)^```$", re.M | re.S)


def blocks(page, language):
    """Each runnable block's code, and the text of its error if it must fail."""
    found = BLOCK.findall(page.read_text())
    return [
        (code, text) for note, text, name, code in found if name == language and note != "needs"
    ]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("sql")
def test_sql_examples_run(page, connect):
    db = connect("silt-warehouse")
    for code, failure in blocks(page, "sql"):
        if failure:
            db.fails(code, re.escape(failure))
        else:
            print(code)
            db.run(code)


@pytest.mark.slow
@pages_with("python")
def test_python_examples_run(page):
    Path("example.py").write_text("\n".join(code for code, _ in blocks(page, "python")))
    subprocess.run([sys.executable, "example.py"], check=True, timeout=TIMEOUT)


def prose(page):
    return BLOCK.sub("", page.read_text())


def exists(page, target, anchor):
    path = page.parent / target if target else page
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?![a-z]+:)([^)#\s]*)#?([^)\s]*)", prose(page))
    assert [link for link in links if not exists(page, *link)] == []
