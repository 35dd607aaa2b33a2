"""Tables named by their path, for tests that look at the files too."""

import json

from harness import delta


def create(db, definition, path="t"):
    """Makes a table in the test's folder, and attaches it under the same name."""
    db.run(f"CREATE TABLE delta.`{path}` {definition}")
    db.run(f"ATTACH '{path}' AS {path} (TYPE delta)")


def last(kind, path="t"):
    """The actions of one kind in the newest commit."""
    return delta.actions(path, delta.versions(path)[-1], kind)


def last_stats(path="t"):
    """The statistics of the one file that the newest commit adds."""
    [added] = last("add", path)
    return json.loads(added["stats"])


def last_commit(path="t"):
    [info] = last("commitInfo", path)
    return info
