"""A table with one person to be erased, and the search for that person's values."""

from harness.traces import local_files, traces

UNCHECKED = "SET delta_retention_check = false"
# They sort last, so that they are in the statistics too.
VALUES = ("zzmail", "zzname", "zzland", "987654321")
PERSON = "(987654321, 'zzmail', 'zzname', 'zzland')"
OTHERS = [(1, "a", "ann", "fr"), (2, "b", "bob", "de"), (3, "c", "cy", "fr")]
ERASE = "ERASE FROM t WHERE email = 'zzmail'"
VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
PARTITIONED = "PARTITIONED BY (land)"


def people(db, layout="", name="t"):
    db.run(f"""{UNCHECKED};
        CREATE TABLE {name} (id INT, email STRING, name STRING, land STRING) {layout};
        INSERT INTO {name} VALUES {OTHERS[0]}, {PERSON}, {OTHERS[1]};
        INSERT INTO {name} VALUES {OTHERS[2]}""")


def left(table):
    return traces(local_files(table), *VALUES)
