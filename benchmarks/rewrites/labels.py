"""The mutants that are equivalent to their original. The reasons are model-labelled."""

SAME_AFTER_ALL = {
    "tpch q13 9abbd8": "the counted column is a key, and each order joins once",
    "tpch q15 f31364": "no value is above the maximum",
    "tpcds q32 dfc602": "the limit is on a single row",
    "tpcds q35 e0cc7a": "the averaged column is a key of the group",
    "tpcds q38 76cc74": "INTERSECT removes duplicates anyway",
    "tpcds q75 7d0e74": "the UNION that follows removes duplicates anyway",
    "tpcds q87 56d4e4": "EXCEPT removes duplicates anyway",
    "application a02 d31fb9": "the join is along a foreign key that is NOT NULL",
    "application a05 01fd15": "a partial unique index covers the view's rows",
    "application a07 3615c7": "a CHECK implies the dropped predicate",
    "application a10 de8bc2": "the counted column is a key, and each ticket joins once",
    "application a19 9df2f5": "'low' is the enum's first label",
    "application a21 db87ac": "each person joins one distinct team",
    "application a24 3386eb": "'urgent' is the enum's last label",
    # Of the held-out set.
    "tpch q10 ab8bea": "the group already has the table's primary key",
    "tpcds q16 28b7b3": "the sort is of a single row",
    "tpcds q90 0c6eaa": "the sort is of a single row",
    "tpcds q95 8e8030": "the limit is on a single row",
    "tpcds q96 7e1101": "the sort is of a single row",
    "application a04 11e737": "a unique index covers the expression",
    "application a07 1309f4": "a CHECK and the other predicate imply the strict one",
    "application a14 cd9c62": "no partition holds a later year",
    "application a15 dabe9a": "no partition holds an earlier day",
    "application a16 dd348c": "every group has a row",
}
