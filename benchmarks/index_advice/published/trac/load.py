"""Installs Trac, and adds the rows with `rows.sql`."""

from pathlib import Path

from startup import DATABASE, NOW, site

if __name__ == "__main__":
    with site(DATABASE) as (env, _), env.db_transaction as db:
        cursor = db.cursor()
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.now', %s, true)", [str(NOW.timestamp())])
        cursor.execute(Path(__file__).with_name("rows.sql").read_text())
