import subprocess
import sys

import psycopg
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from support.fleet import Fleet
from unseat.store.database import Database
from unseat.store.models import StoreModel
from unseat.store.schema.revisions import REVISIONS, SCHEMA

CONSTRAINTS = """
    SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'unseat'::regnamespace
    UNION ALL SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'unseat'
"""


def engine_for(url):
    return sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(url), poolclass=sqlalchemy.NullPool
    )


def test_the_migrations_build_the_declared_tables_in_their_own_schema(postgres, database_url):
    Database(database_url).open().close()
    options = {
        "include_schemas": True,
        "version_table_schema": SCHEMA,
        "compare_server_default": True,
    }
    with (
        engine_for(database_url).begin() as migrated,
        engine_for(postgres.create_database()).begin() as declared,
    ):
        assert (
            compare_metadata(
                MigrationContext.configure(migrated, opts=options), StoreModel.metadata
            )
            == []
        )
        declared.exec_driver_sql("CREATE SCHEMA unseat")
        StoreModel.metadata.create_all(declared)
        built = {row for row in migrated.exec_driver_sql(CONSTRAINTS) if "alembic" not in row[0]}
        assert built == set(declared.exec_driver_sql(CONSTRAINTS))


def test_the_list_of_revisions_is_alembic_s():
    config = Config()
    config.set_main_option("script_location", "unseat.store.schema:migrations")
    found = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(found)) == REVISIONS


def test_several_processes_can_set_up_an_empty_store_at_once(database_url):
    code = (
        "import sys, alembic.command; from unseat.store.database import Database;"
        "print(flush=True); input(); Database(sys.argv[1]).open().close()"
    )
    command = [sys.executable, "-c", code, database_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    racers = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
    for racer in racers:
        racer.communicate()
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SELECT count(*) FROM unseat.installation").fetchone() == (1,)


@pytest.mark.parametrize(
    "command", [pytest.param("status", marks=pytest.mark.slow), "migrate", "worker"]
)
def test_a_store_from_a_newer_release_is_refused(database_url, redis, command):
    Database(database_url).open().close()
    with Fleet(database_url, redis.url) as fleet:
        fleet.sql("UPDATE alembic_version SET version_num = '9999'")
        done = fleet.cli(command)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "newer release" in done.stderr
