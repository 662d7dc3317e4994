"""A written row also has values that its statement does not give."""

import pytest

from support.targets import run
from unseat.sql import Query
from unseat.sql.indexes.scoring.measuring.written_rows import passing_shares
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE DOMAIN stage AS text DEFAULT 'new';
    CREATE TABLE t (id int, stage stage, owner text, twice int GENERATED ALWAYS AS (id * 2) STORED);
    INSERT INTO t DEFAULT VALUES;
    CREATE FUNCTION assign() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.owner = 'nobody'; RETURN NEW; END $$;
    CREATE TRIGGER assign BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION assign()"""
TESTS = ("id IS NOT NULL", "stage = 'new'", "owner IS NOT NULL", "twice IS NOT NULL")


@pytest.mark.parametrize(
    ("write", "shares"),
    [
        ("INSERT INTO t (id) VALUES (1), (NULL)", [0.5, 1, None, None]),
        ("UPDATE t SET id = 1", [1, 1, 0, None]),
    ],
)
def test_a_domain_gives_a_default_and_triggers_and_generated_columns_are_unknown(
    postgres, aim_at, write, shares
):
    run(url := postgres.create_database(), SCHEMA)
    aim_at(url)
    with transaction("main", 30) as session:
        pairs = [("t", test) for test in TESTS]
        found = passing_shares(session, TableCatalog(session), Query("w", write), pairs, ())
    assert [found.get(test) for test in TESTS] == shares
