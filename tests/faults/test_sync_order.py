"""What a power cut would leave, judged from a trace of system calls: all that a commit names is
synced before it appears, and the commit is synced before it is acknowledged."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SILT, require
from harness.cli import TIMEOUT, environment

pytestmark = pytest.mark.unsanitized  # LeakSanitizer cannot work under a tracer

CALLS = "openat,mkdir,mkdirat,write,pwrite64,sendfile,fsync,rename,renameat,renameat2"
CALL = re.compile(r"(\w+)\((.*)\)\s+= (\d+)")
COMMIT = re.compile(r"/_delta_log/\d{20}\.json$")
MUST_LAST = re.compile(r"\.parquet$|/deletion_vector_[^/]*\.bin$")
STATEMENTS = [
    """CREATE TABLE t PARTITIONED BY (p, q) TBLPROPERTIES (
        'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true')
        AS SELECT range AS id, range % 3 AS p, 'x' AS q FROM range(30)""",
    "INSERT INTO t VALUES (100, 0, 'x'), (101, 7, 'y')",
    "DELETE FROM t WHERE id = 3",
    "UPDATE t SET id = -4 WHERE id = 4",
    """MERGE INTO t USING (VALUES (5, 2, 'x'), (200, 8, 'z')) s(id, p, q) ON t.id = s.id
        WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *""",
    "BEGIN; INSERT INTO t VALUES (300, 9, 'x'); DELETE FROM t WHERE id = 6; COMMIT",
    "CREATE TABLE copied DEEP CLONE t",
    "OPTIMIZE t",
    "COPY (FROM t) TO 'warehouse/far/down/out' (FORMAT delta)",
]


def finished_calls(trace):
    """Each successful call as (name, arguments), at the moment it returned."""
    begun = {}
    for line in trace.splitlines():
        thread, text = line.split(None, 1)
        if text.endswith("<unfinished ...>"):
            begun[thread] = text.removesuffix("<unfinished ...>")
            continue
        if text.startswith("<..."):
            text = begun.pop(thread) + text.split("resumed>", 1)[1]
        if call := CALL.match(text):
            yield call[1], call[2]


class Disk:
    """Tracks the contents and the names below `root` that a power cut could still undo."""

    def __init__(self, root):
        self.root = str(root)
        self.files, self.loose_contents, self.loose_names = set(), set(), set()
        self.commits, self.acknowledged = [], 0

    def assert_lasts(self, path):
        assert path not in self.loose_contents, f"{path} was not synced"
        for name in (path, *map(str, Path(path).parents)):
            assert name not in self.loose_names, f"the folder that holds {name} was not synced"

    def apply(self, name, arguments):
        handle = re.match(r"\d+<(.*?)>", arguments)
        paths = [p for p in re.findall(r'"([^"]*)"', arguments) if p.startswith(self.root)]
        if name == "write" and arguments.startswith("1<"):
            self.acknowledge()
        elif name in ("write", "pwrite64", "sendfile"):
            self.loose_contents.add(handle[1])
        elif name == "fsync":
            self.loose_contents.discard(handle[1])
            self.loose_names = {n for n in self.loose_names if str(Path(n).parent) != handle[1]}
        elif paths and name.startswith("rename"):
            self.rename(*paths)
        elif paths and (name.startswith("mkdir") or "O_CREAT" in arguments):
            self.add(str(Path(paths[0])))

    def add(self, path):
        self.files.add(path)
        self.loose_names.add(path)

    def rename(self, old, new):
        self.files.discard(old)
        self.add(new)
        if old in self.loose_contents:
            self.loose_contents.add(new)
        if COMMIT.search(new):
            assert new not in self.loose_contents, f"{new} appeared before it was synced"
            for file in self.files:
                if MUST_LAST.search(file) and Path(file).exists():
                    self.assert_lasts(file)
            self.commits.append(new)

    def acknowledge(self):
        for commit in self.commits:
            self.assert_lasts(commit)
        self.acknowledged = len(self.commits)


def test_files_are_synced_before_a_commit_and_a_commit_before_its_acknowledgement(warehouse):
    strace = require(shutil.which("strace"), "strace")
    script = "".join(f"{statement}; SELECT 'done';\n" for statement in STATEMENTS)
    command = [strace, "-f", "-y", "-qq", "-s0", "-e", f"trace={CALLS}", "-o", "trace"]
    subprocess.run(
        [*command, SILT, warehouse, "-csv", "-c", script],
        env=environment(),
        stdout=subprocess.PIPE,
        timeout=TIMEOUT,
        check=True,
    )
    disk, moments = Disk(warehouse), set()
    for call in finished_calls(Path("trace").read_text()):
        disk.apply(*call)
        moments.add(disk.acknowledged)
    assert moments == set(range(len(STATEMENTS) + 1))
    on_disk = {str(path) for path in warehouse.rglob("*")}
    assert set(disk.commits) == set(filter(COMMIT.search, on_disk))
    assert set(filter(MUST_LAST.search, on_disk)) <= disk.files
    assert any("deletion_vector" in file for file in on_disk)
    assert any("_change_data" in file for file in on_disk)
