"""The cursors that a connection keeps for its frequent statements."""

import contextlib

import psycopg
import pytest

from unseat.store.database import Database


@pytest.fixture
def connection(database_url):
    with contextlib.closing(Database(database_url).connect()) as connection:
        yield connection


def test_a_statement_that_runs_again_leaves_its_earlier_rows_as_they_were(connection):
    values = [1, None, 2**40, 0.5, "text", b"bytes", [1, 2]] * 8  # often enough to be prepared
    answers = [connection.rows("SELECT %s", [value]) for value in values]
    assert answers == [[(value,)] for value in values]


def test_a_statement_that_failed_can_run_again(connection):
    with pytest.raises(psycopg.errors.DivisionByZero):
        connection.rows("SELECT 6 / %s", [0])
    assert connection.rows("SELECT 6 / %s", [2]) == [(3,)]
