"""Lets Alerta make its tables, and adds the rows with `rows.sql`."""

import contextlib
import os
from pathlib import Path

import bcrypt
import psycopg2
from loading import add_rows
from startup import NOW, PASSWORD, start

if __name__ == "__main__":
    start("load")
    # The fewest rounds, so that signing in takes no time.
    hashed = bcrypt.hashpw(PASSWORD.encode(), b"$2a$04$" + b"." * 22).decode()
    with contextlib.closing(psycopg2.connect(os.environ["DATABASE_URL"])) as connection:
        cursor = connection.cursor()
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.password', %s, true)", [hashed])
        add_rows(cursor, Path(__file__).with_name("rows.sql"), NOW)
        connection.commit()
