"""Installs Roundup, and adds the rows with `rows.sql`."""

from pathlib import Path

from loading import add_rows
from roundup import instance
from roundup.password import Password
from startup import NOW, PASSWORD, site

if __name__ == "__main__":
    with site("load") as (home, _):
        tracker = instance.open(home)
        tracker.init(Password(PASSWORD, config=tracker.config))
        db = tracker.open("admin")
        db.cursor.execute("CREATE EXTENSION pg_trgm")
        add_rows(db.cursor, Path(__file__).with_name("rows.sql"), NOW)
        db.commit()
        db.close()
