"""A process that really runs out of memory gets an error, and goes on."""

import re
import resource
from pathlib import Path

import pytest

import silt
from harness import delta, faults
from harness.log_files import add, start_log

MIB = 1 << 20
LIMITS = {"RLIMIT_AS": "VmSize", "RLIMIT_DATA": "VmData"}


def alter_until_memory_ends(limit):
    db = silt.connect("warehouse")
    db.execute(f"CREATE TABLE t ({', '.join(f'c{i} INT' for i in range(3000))}); BEGIN")
    [used] = re.findall(rf"{LIMITS[limit]}:\s*(\d+)", Path("/proc/self/status").read_text())
    resource.setrlimit(getattr(resource, limit), (int(used) * 1024 + 40 * MIB, -1))
    with pytest.raises(silt.Error, match="memory") as caught:
        for number in range(2000):
            db.execute(f"ALTER TABLE t ADD COLUMN more{number} INT")
    assert caught.value.status.name == "LIMIT"
    db.execute("ROLLBACK; ALTER TABLE t ADD COLUMN last INT")


@pytest.mark.unsanitized
@pytest.mark.parametrize("limit", LIMITS)
def test_the_host_outlives_a_transaction_that_takes_all_memory(limit):
    assert faults.start(alter_until_memory_ends, limit).wait() == 0
    assert delta.versions("warehouse/main/t") == [0, 1]


@pytest.mark.parametrize("checkpointed", [False, True])
def test_the_list_of_files_keeps_to_its_limit(db, connect, checkpointed):
    start_log("t")
    stats = '{"numRecords":1}'
    delta.write_commit("t", 1, [add(f"{n:080}", stats=stats) for n in range(5000)])
    if checkpointed:
        connect().run("CHECKPOINT delta.`t`")
    count = "SELECT count(*) FROM delta.`t`"
    for _ in ("as it is read", "when it is known"):
        db.run("SET delta_file_list_limit = '200kb'")
        db.fails(count, r'table ".*/t" is past delta_file_list_limit', "LIMIT")
        db.run("SET delta_file_list_limit = '4mb'")
        assert db.value(count) == 5000
    db.fails("SET delta_file_list_limit = 'much'", "a size")
