"""Runs each cmocka program in tests/unit, which `make test` builds first."""

import subprocess

import pytest

from harness import BUILD, ROOT
from harness.cli import TIMEOUT, environment


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit_program(name):
    program = BUILD / "tests/unit" / name
    assert subprocess.call([program], env=environment(), timeout=TIMEOUT) == 0
