"""Migrates, adds the rows with `rows.sql`, and lets the scheduler plan the next runs."""

import asyncio
import os
from contextlib import closing
from pathlib import Path

import psycopg2
from loading import add_rows
from startup import NOW, start


async def load():
    from prefect.server.database import provide_database_interface
    from prefect.server.services.scheduler import schedule_deployments

    await provide_database_interface().create_db()
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db, db.cursor() as cursor:
        add_rows(cursor, Path(__file__).with_name("rows.sql"), NOW)
    await schedule_deployments()


if __name__ == "__main__":
    start(seed=0)
    asyncio.run(load())
