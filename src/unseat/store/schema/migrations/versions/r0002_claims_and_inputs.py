"""Plain names, claims that are made inside the server, a context's inputs, and pruning."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("SET LOCAL search_path = unseat")
    _rename()
    _replace_tickets()
    _follow_inputs()
    _add_pruning_and_traces()


def _rename() -> None:
    op.execute(
        """
        ALTER TABLE studies RENAME seat_round_id TO winner_round_id;
        ALTER TABLE studies RENAME seat_position TO winner_position;
        ALTER TABLE rounds RENAME seat_round_id TO winner_round_id;
        ALTER TABLE rounds RENAME seat_position TO winner_position;
        ALTER TABLE rounds RENAME patrons TO owner_client_ids;
        ALTER TABLE workers RENAME patron TO owner_client_id;
        ALTER TABLE seats RENAME TO resource_leases;
        ALTER TABLE resource_leases RENAME target TO resource;
        ALTER TABLE resource_leases RENAME CONSTRAINT seats_pkey TO resource_leases_pkey;
        ALTER TABLE setbacks RENAME TO failures;
        ALTER TABLE failures RENAME CONSTRAINT setbacks_pkey TO failures_pkey;
        ALTER TABLE failures RENAME CONSTRAINT setbacks_status TO failures_status;
        ALTER TABLE failures RENAME CONSTRAINT setbacks_round_id_fkey TO failures_round_id_fkey
        """
    )


def _replace_tickets() -> None:
    """No worker runs during a migration, so every claim goes back to its round."""
    op.execute(
        """
        INSERT INTO backlog (round_id, position) SELECT round_id, unnest(positions) FROM tickets;
        UPDATE backlog SET waits_for = NULL;
        DELETE FROM workers;
        ALTER TABLE workers ADD problems varchar NOT NULL, ADD paused_queues text[] NOT NULL;

        DROP TABLE tickets;
        CREATE TABLE tickets (
            id uuid PRIMARY KEY,
            round_id bigint NOT NULL REFERENCES rounds ON DELETE CASCADE,
            step int NOT NULL DEFAULT 0,
            lease_until timestamptz NOT NULL,
            context_id bigint,
            positions int[] NOT NULL DEFAULT '{}',
            keys uuid[] NOT NULL DEFAULT '{}',
            is_unlisted boolean NOT NULL DEFAULT false
        ) WITH (fillfactor = 50);
        ALTER TABLE tickets ALTER keys SET STORAGE EXTERNAL, ALTER positions SET STORAGE EXTERNAL;
        CREATE INDEX ix_unseat_tickets_round_id ON tickets (round_id);
        CREATE INDEX tickets_unlisted ON tickets (context_id) WHERE is_unlisted;
        CREATE TABLE claimed_keys (
            context_id bigint, key uuid, ticket_id uuid NOT NULL, PRIMARY KEY (context_id, key)
        );

        ALTER TABLE rounds RENAME reduce_sends TO sends;
        ALTER TABLE rounds RENAME reduce_sent_at TO sent_at;
        ALTER TABLE rounds
            ADD slots int NOT NULL DEFAULT 0,
            ADD starting_slots int NOT NULL DEFAULT 0,
            ADD fleet_slots int NOT NULL DEFAULT 1,
            ADD wakeups int NOT NULL DEFAULT 0,
            ADD declined_by uuid[] NOT NULL DEFAULT '{}',
            ADD ranks_by_value boolean;
        UPDATE rounds SET
            ranks_by_value = strpos(rule, '"objective": null, "require": []') > 0,
            wakeups = (state = 'reducing')::int, sent_at = finished_at;
        ALTER TABLE rounds ALTER ranks_by_value SET NOT NULL;
        CREATE INDEX rounds_queued ON rounds (queue) WHERE ended_at IS NULL;
        CREATE INDEX rounds_active ON rounds (queue) WHERE wakeups > 0 OR slots > 0
        """
    )


def _follow_inputs() -> None:
    op.execute(
        """
        ALTER TABLE rounds ADD change_reason varchar;
        ALTER TABLE contexts ADD base varchar, ADD problem_key varchar,
            ADD generation bigint NOT NULL DEFAULT 0, ADD packages varchar;
        UPDATE contexts c SET base = digest,
            problem_key = (SELECT problem_key FROM rounds WHERE context_id = c.id LIMIT 1);
        ALTER TABLE contexts ALTER base SET NOT NULL;
        CREATE INDEX ix_unseat_contexts_base ON contexts (base);
        CREATE INDEX contexts_problem ON contexts (scorer, problem_key);
        CREATE TABLE context_inputs (
            context_id bigint REFERENCES contexts ON DELETE CASCADE,
            name varchar, digest varchar, worker_id uuid, PRIMARY KEY (context_id, name)
        );
        CREATE TABLE scorer_versions (
            scorer varchar, version varchar, files varchar NOT NULL, stored_as varchar,
            PRIMARY KEY (scorer, version)
        );
        CREATE TABLE resets (
            id bigserial PRIMARY KEY,
            request uuid NOT NULL,
            scorer varchar NOT NULL,
            problem_key varchar NOT NULL,
            given_problem_key varchar NOT NULL,
            applies boolean NOT NULL,
            created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
            CONSTRAINT resets_request UNIQUE (request, given_problem_key)
        );
        CREATE INDEX ix_unseat_resets_scorer ON resets (scorer)
        """
    )


def _add_pruning_and_traces() -> None:
    op.execute(
        """
        ALTER TABLE rounds
            ADD race boolean NOT NULL DEFAULT false,
            ADD pruner varchar,
            ADD pruned int NOT NULL DEFAULT 0,
            ADD remeasured int NOT NULL DEFAULT 0,
            ADD finalists int[],
            ADD final_repeats int,
            DROP CONSTRAINT rounds_counts,
            ADD CONSTRAINT rounds_counts CHECK (state NOT IN ('reducing', 'decided')
                OR (remaining = 0 AND submitted = measured + cached + failed + pruned));
        ALTER TABLE scores ADD worker varchar, ADD trace varchar, ADD files_id uuid;
        ALTER TABLE failures
            ADD seconds float8, ADD worker varchar, ADD trace varchar, ADD finished_at timestamptz,
            DROP CONSTRAINT failures_status,
            ADD CONSTRAINT failures_status
                CHECK (status IN ('error', 'timeout', 'crashed', 'pruned'));
        CREATE TABLE attachments (
            files_id uuid, name varchar, part int, data bytea NOT NULL,
            created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
            PRIMARY KEY (files_id, name, part)
        );
        ALTER TABLE attachments ALTER data SET STORAGE EXTERNAL;
        CREATE TABLE step_reports (
            round_id bigint REFERENCES rounds ON DELETE CASCADE, position int,
            steps varchar NOT NULL, sent int NOT NULL, judged int NOT NULL DEFAULT 0,
            prune boolean NOT NULL DEFAULT false,
            PRIMARY KEY (round_id, position)
        )
        """
    )
