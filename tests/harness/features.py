"""Tables that use one feature each, and what their logs say once it is dropped."""

import json

from harness import delta

FILL = """INSERT INTO {t} VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, NULL);
          INSERT INTO {t} VALUES (5, 'a'); DELETE FROM {t} WHERE id = 2"""
ROWS = [(1, "a"), (3, "b"), (4, None), (5, "a")]

# The property that brings each feature, and what then puts it to use.
FEATURES = {
    "deletionVectors": ("'delta.enableDeletionVectors' = 'true'", ""),
    "columnMapping": ("'delta.columnMapping.mode' = 'name'", ""),
    "typeWidening": (
        "'delta.enableTypeWidening' = 'true'",
        "ALTER TABLE {t} ALTER id TYPE BIGINT",
    ),
    "v2Checkpoint": ("'delta.checkpointPolicy' = 'v2'", "CHECKPOINT {t}"),
    "vacuumProtocolCheck": ("'delta.feature.vacuumProtocolCheck' = 'supported'", ""),
    "rowTracking": ("'delta.enableRowTracking' = 'true'", ""),
    "inCommitTimestamp": ("'delta.enableInCommitTimestamps' = 'true'", ""),
    "domainMetadata": ("'delta.feature.domainMetadata' = 'supported'", ""),
    "materializePartitionColumns": (
        "'delta.feature.materializePartitionColumns' = 'supported'",
        "",
    ),
    "checkConstraints": (
        "'delta.constraints.c' = 'id > 0'",
        "ALTER TABLE {t} DROP CONSTRAINT c",
    ),
}
OF_READERS = list(FEATURES)[:5]


def make(db, folder, feature, more=""):
    """A table of ROWS in `folder`, with `more` properties. Returns its name in SQL."""
    table = f"delta.`{folder}`"
    properties, use = FEATURES[feature]
    db.run(f"""CREATE TABLE {table} (id INT, p STRING) PARTITIONED BY (p)
               TBLPROPERTIES ({properties}{more and ", "}{more})""")
    db.run(f"{FILL}; {use}".format(t=table))
    return table


def latest(folder, kind):
    """The newest action of a kind that a commit file holds."""
    found = (delta.actions(folder, version, kind) for version in reversed(delta.versions(folder)))
    return next(actions for actions in found if actions)[0]


def protocol(folder):
    return {
        key: sorted(value) if isinstance(value, list) else value
        for key, value in latest(folder, "protocol").items()
    }


def properties(folder):
    return latest(folder, "metaData")["configuration"]


def fields(folder):
    return json.loads(latest(folder, "metaData")["schemaString"])["fields"]


def operations(folder, after):
    newer = [version for version in delta.versions(folder) if version > after]
    return [delta.actions(folder, version, "commitInfo")[0]["operation"] for version in newer]
