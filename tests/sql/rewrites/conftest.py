import pytest

from support.targets import benchmark_module, run

APPLICATION = benchmark_module("rewrites/application")

# Append-only, with no refunds and nothing deleted.
ORDERS = """
    CREATE TABLE orders (
        id int PRIMARY KEY, status text NOT NULL, total numeric(8, 2) NOT NULL,
        created_at timestamp NOT NULL, deleted_at timestamp, coupon int);
    INSERT INTO orders
    SELECT g, (ARRAY['new', 'paid', 'sent'])[1 + g % 3], g % 97,
           timestamp '2025-01-01' + g * interval '1 hour', NULL, g % 7
    FROM generate_series(1, 600) AS g;
    CREATE EXTENSION citext;
    CREATE TABLE "Odd Names" (
        "Key" citext PRIMARY KEY, "it's" char(2), during int4range, uid uuid UNIQUE,
        EXCLUDE USING gist (during WITH &&));
    INSERT INTO "Odd Names" VALUES ('a', 'x', '[1,2)');
    CREATE EXTENSION hstore;
    CREATE EXTENSION ltree;
    CREATE TABLE animals (legs int, moves text[], traits hstore, taxon ltree);
    CREATE TABLE birds (wings int) INHERITS (animals);
    INSERT INTO animals VALUES (4);
    CREATE FUNCTION spent_on(bigint) RETURNS bigint STABLE LANGUAGE sql
        RETURN (SELECT sum(spent) FROM replies WHERE ticket_id = $1);
    CREATE ROLE {role} LOGIN;
    GRANT USAGE ON SCHEMA audit TO {role};
    GRANT SELECT ON ALL TABLES IN SCHEMA public, audit TO {role}"""


@pytest.fixture(scope="session")
def desk_template(session_postgres):
    url = session_postgres.create_database()
    rows = APPLICATION.ROWS.format(tickets=300)
    run(url, APPLICATION.SCHEMA, rows, ORDERS.format(role="desk_reader"), "VACUUM ANALYZE")
    return url


@pytest.fixture(scope="module")
def shared_desk(postgres, desk_template):
    """The benchmark's help desk and a few more tables, for tests that leave them as they are."""
    url = postgres.create_database(desk_template)
    yield url
    postgres.drop_database(url)


@pytest.fixture
def desk(shared_desk, aim_at):
    """The owner's URL. Scorers in this process reach it as a role that can only read."""
    aim_at(shared_desk.replace("postgres@", "desk_reader@"))
    return shared_desk
