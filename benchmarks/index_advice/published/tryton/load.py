"""Activates the modules, sets up the company, and adds the rows with `rows.sql`."""

import os
from pathlib import Path

import psycopg
from startup import DATABASE, NOW, start, transact


def install(connection):
    from trytond import backend
    from trytond.pool import Pool

    backend.Database(DATABASE).init()
    Pool(DATABASE).init(update=["party"], lang=["en"], activatedeps=True)
    # Tryton reads information_schema as it makes each table, which is slow with old statistics.
    connection.execute("ANALYZE")
    Pool(DATABASE).init(update=["sale"], lang=["en"], activatedeps=True)
    # Each module rewrites these rows, and leaves the tables mostly dead.
    connection.execute("VACUUM FULL ir_model, ir_model_field, ir_translation")


if __name__ == "__main__":
    start(seed=0)
    from company import set_up

    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        # Tryton makes its trigram indexes only where it finds the extension.
        connection.execute("CREATE EXTENSION pg_trgm")
        install(connection)
        transact(set_up)
        connection.execute("SELECT set_config('load.now', %s, false)", [NOW.isoformat()])
        connection.execute(Path(__file__).with_name("rows.sql").read_text())
