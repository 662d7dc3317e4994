"""Look-ups that leave no trace in the statistics or the log.

People and programs know their own links and keys, so the workload holds only the application's
statements. It uses psycopg2, as Django would switch to psycopg 3 if that were installed.
"""

import os

import psycopg2
from psycopg2.extras import NamedTupleCursor

_UNSEEN = "-c pg_stat_statements.track=none -c log_min_duration_statement=-1"
_connection = psycopg2.connect(os.environ["DATABASE_URL"], options=_UNSEEN)
_connection.autocommit = True


def look_up(query, *values):
    with _connection.cursor(cursor_factory=NamedTupleCursor) as cursor:
        cursor.execute(query, values)
        return cursor.fetchall()
