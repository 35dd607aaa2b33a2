"""A managed table is compacted after a write only with its catalog's leave."""

import pytest

from harness.proxy import ALWAYS
from harness.unity_replies import permit_reorganization

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]


def test_automatic_compaction_needs_the_catalogs_leave(unity, uc):
    inserts = "".join(f"INSERT INTO c.t VALUES ({n});" for n in range(50))
    uc.run(f"""CREATE TABLE c.t (id INT) TBLPROPERTIES ('delta.autoOptimize.autoCompact' = 'true');
               BEGIN; {inserts} COMMIT""")
    assert uc.dicts("DESCRIBE DETAIL c.t")[0]["numFiles"] == 50
    unity.proxy.on("GET", "/tables/t$", permit_reorganization, times=ALWAYS)
    uc.run("INSERT INTO c.t VALUES (50)")
    assert uc.dicts("DESCRIBE DETAIL c.t")[0]["numFiles"] == 1
    assert uc.column("FROM c.t ORDER BY id") == list(range(51))
