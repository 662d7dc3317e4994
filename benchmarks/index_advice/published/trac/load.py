"""Installs Trac, and adds the rows with `rows.sql`."""

from pathlib import Path

from loading import add_rows
from startup import DATABASE, NOW, site

if __name__ == "__main__":
    with site(DATABASE) as (env, _), env.db_transaction as db:
        cursor = db.cursor()
        cursor.execute("CREATE EXTENSION pg_trgm")
        add_rows(cursor, Path(__file__).with_name("rows.sql"), NOW)
