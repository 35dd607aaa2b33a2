import subprocess
from pathlib import Path

import pytest

from harness import ROOT


def check(root):
    return subprocess.run(
        [ROOT / "scripts/check-layers", root], capture_output=True, text=True, check=False
    )


def test_the_sources_keep_to_their_layers():
    done = check(ROOT)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/log/a.c", '"txn/txn.h"', "src/log may not include txn/txn.h"),
        ("src/log/a.h", "<txn/txn.h>", "src/log may not include txn/txn.h"),
        ("src/log/a.c", '"../txn/txn.h"', "layer/file.h"),
        ("src/command/a.c", "<duckdb.h>", "only src/engine"),
        ("src/engine/a.c", "<duckdb/main/config.hpp>", "only src/engine/adapter may include"),
        ("src/scan/a.cpp", "<vector>", "only src/engine/adapter may hold C++"),
        ("src/parquet/a.c", '"log/log.h"', "src/parquet may not include log/log.h"),
        ("src/command/a.c", '"sql/lexer.h"', "only src/sql may walk tokens"),
        ("cli/a.c", '"base/str.h"', "cli may not include"),
        ("python/native/a.c", '"src/base/str.h"', "python may not include"),
        ("src/extra/a.c", "<stdio.h>", "no place among the layers"),
    ],
)
def test_a_breach_is_found(file, header, complaint):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f"#include {header}\n")
    done = check(".")
    assert done.returncode == 1
    assert complaint in done.stderr


def test_tokens_cannot_be_reached_through_other_headers():
    chain = {
        "sql/b.h": "sql/lexer.h",
        "sql/a.h": "sql/b.h",
        "sql/a.c": "sql/a.h",
        "api/a.c": "sql/a.h",
    }
    for file, header in chain.items():
        Path("src", file).parent.mkdir(parents=True, exist_ok=True)
        Path("src", file).write_text(f'#include "{header}"\n')
    [complaint] = check(".").stderr.splitlines()
    assert complaint.startswith("src/api/a.c:1: only src/sql may walk tokens")
