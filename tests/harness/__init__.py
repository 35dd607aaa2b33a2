"""Where things are, and what a test does when something that it needs is missing.

SILT_BUILD names the build folder under test (default: build). SILT_SHARED names the folder that
holds the conformance corpus (default: shared, beside the checkout).
"""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEPS = ROOT / os.environ.get("SILT_DEPS", ".deps")
BUILD = ROOT / os.environ.get("SILT_BUILD", "build")
SHARED = ROOT / os.environ.get("SILT_SHARED", "../shared")
SILT = BUILD / "silt"

# `import silt` finds the package under test, here and in every child process.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join([str(BUILD / "python"), str(ROOT / "tests")])
# Tests talk to loopback only, and give the same answers in every time zone.
os.environ |= {"TZ": "UTC", "AWS_EC2_METADATA_DISABLED": "true"}


def require(found, what):
    """Returns `found` if it is true. Otherwise skips the test, or fails it when CI=true."""
    if found:
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"missing: {what}")
    pytest.skip(f"missing: {what}")
