"""Tables that other projects wrote read as their authors expect."""

import subprocess
import sys

import pytest

from harness import SILT
from harness.cli import environment


@pytest.mark.slow
def test_every_case_of_the_conformance_corpus_passes(shared):
    check = [sys.executable, shared / "corpus" / "check.py", "--silt", SILT]
    done = subprocess.run(check, capture_output=True, text=True, env=environment(), check=False)
    assert done.returncode == 0, done.stdout + done.stderr
