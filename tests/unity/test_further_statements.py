"""Spark's further statements, on tables that a catalog names or manages."""

import pytest

from harness import features

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]

DROP = "ALTER TABLE c.t DROP FEATURE deletionVectors"
GENERATE = "GENERATE symlink_format_manifest FOR TABLE c.t"


def test_a_managed_table_keeps_its_protocol_and_gets_no_manifest(uc):
    uc.run("CREATE TABLE c.t PARTITIONED BY (p) AS SELECT 1 AS id, 2 AS p")
    for sql in (DROP, GENERATE):
        uc.fails(sql, "its catalog manages", "DENIED")
    assert uc.rows("SHOW PARTITIONS c.t") == [(2,)]
    uc.run("""ALTER TABLE c.t REPLACE COLUMNS (id INT, more INT, p INT);
              CREATE TABLE c.u LIKE c.t; CREATE TABLE delta.`free` LIKE c.t;
              INSERT INTO c.u FROM c.t; INSERT INTO delta.`free` FROM c.u@v1""")
    assert uc.rows("FROM delta.`free`") == [(1, None, 2)]
    assert "catalogManaged" not in features.protocol("free")["readerFeatures"]


def test_an_external_table_can_lose_a_feature(uc, attach, tmp_path):
    uc.run(f"""CREATE TABLE c.t LOCATION '{tmp_path}/t' TBLPROPERTIES
                   ('delta.enableDeletionVectors' = 'true') AS SELECT unnest([1, 2]) AS id;
               DELETE FROM c.t WHERE id = 1; {DROP}; {GENERATE}""")
    assert features.protocol(tmp_path / "t")["minReaderVersion"] == 1
    assert attach().rows("FROM c.t") == [(2,)]
    assert uc.warnings == []
