"""Roundup's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 30_000_000

# Roundup connects anew for each request and reads lists through cursors. So their plans favour
# the first rows, and each index costs some reads of the catalog, which DECLARE is charged for.
# A trigram index on titles did not repay that.
LIVE = "WHERE __retired__ = 0"
UNRESOLVED = "(_status IS NULL OR _status IN (1, 2, 3, 4, 5, 6, 7))"
REFERENCE = [
    # Old tokens are cleared whenever a form is posted.
    "otks (otk_time)",
    # The mail gateway follows In-Reply-To.
    "_msg (lower(_messageid))",
    "_msg (_author)",
    # Most lists show the few unresolved issues, and need no visit to the table.
    "_issue (_assignedto) INCLUDE (id, _status, _priority, _activity, _creator)"
    f" {LIVE} AND {UNRESOLVED}",
    f"_issue (_activity) INCLUDE (id) {LIVE}",
    # A cursor ordered by id would walk the primary key, and visit the table for each row.
    f"_issue (_creator, id) {LIVE}",
    f"_issue (id) {LIVE}",
    # An issue's messages lie far apart.
    "issue_messages (nodeid) INCLUDE (linkid)",
]
