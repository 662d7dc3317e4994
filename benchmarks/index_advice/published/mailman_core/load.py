"""Lets Mailman make its tables and its lists, and adds the other rows with `rows.sql`."""

from pathlib import Path

from loading import add_rows
from startup import NOW, started

LISTS, DOMAINS = 400, 4
KINDS = ("users", "devel", "announce", "docs", "board")

if __name__ == "__main__":
    with started("load"):
        from mailman.app.lifecycle import create_list
        from mailman.config import config
        from mailman.interfaces.domain import IDomainManager
        from zope.component import getUtility

        for n in range(DOMAINS):
            getUtility(IDomainManager).add(f"lists{n}.example.org")
        for n in range(1, LISTS + 1):
            create_list(f"project{n}-{KINDS[n % len(KINDS)]}@lists{n % DOMAINS}.example.org")
        config.db.commit()
        cursor = config.db.store.connection().connection.cursor()
        cursor.execute("CREATE EXTENSION pg_trgm")
        add_rows(cursor, Path(__file__).with_name("rows.sql"), NOW)
        config.db.commit()
