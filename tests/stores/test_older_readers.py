"""DROP FEATURE and manifests, in each object store."""

import pytest

from harness.delta import deltars_rows

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]


def test_a_table_is_readied_for_older_readers(bucket, lake):
    db = lake(bucket)
    generate = "GENERATE symlink_format_manifest FOR TABLE t"
    db.run(f"""CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
                   AS FROM (VALUES (1, 'a b'), (2, 'c')) v(id, p);
               ALTER TABLE t DROP FEATURE columnMapping; {generate};
               DELETE FROM t WHERE p = 'c'; {generate}""")
    url, options = bucket.for_deltars("lake/main/t")
    assert deltars_rows(url, storage_options=options) == [(1, "a b")]
    [manifest] = bucket.files("lake/main/t/_symlink_format_manifest/")
    assert manifest.endswith("/p=a b/manifest")
    files = db.column("SELECT data_file FROM delta_list_files('t')")
    assert bucket.get(manifest).decode().splitlines() == files
