-- Finding what lost its worker or its message. None of it reads a round that nobody serves.

-- A message is sent again after 2 s, then at intervals that double up to 5 minutes. Where its
-- queue is empty it is certainly lost, so there is no back-off.
CREATE FUNCTION is_overdue(r rounds, is_queue_empty boolean) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT r.sent_at < statement_timestamp() - make_interval(
        secs => CASE WHEN is_queue_empty THEN 2 ELSE least(300, 2 ^ least(r.sends, 10)) END)
$$;

-- A process that froze halfway through a statement is not idle, so no timeout would free its
-- study. This ends such a connection of unseat's own; its process tries again when it wakes.
CREATE FUNCTION free_stalled_studies() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stalled int;
BEGIN
    FOR stalled IN
        SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user
          AND (application_name = 'unseat' OR starts_with(application_name, 'unseat worker '))
          AND state = 'active' AND wait_event_type = 'Client'
          AND query_start < statement_timestamp() - interval '2.5 s'
    LOOP
        PERFORM pg_terminate_backend(stalled) WHERE EXISTS (
            SELECT FROM pg_locks
            WHERE pid = stalled AND relation = 'studies'::regclass AND mode <> 'AccessShareLock');
    END LOOP;
END $$;

-- Begin a sweep, unless another has just begun. Gives the rounds that have expired tickets, and
-- the queues whose messages are overdue, where '' is the reducers'.
CREATE FUNCTION begin_sweep(lease float8, OUT expired bigint[], OUT queues text[])
LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE installation SET swept_at = statement_timestamp()
    WHERE id IN (
        SELECT id FROM installation
        WHERE swept_at NOT BETWEEN statement_timestamp() - interval '0.2 s'
                               AND statement_timestamp() + interval '1 minute'
          AND EXISTS (SELECT FROM rounds WHERE ended_at IS NULL)
        FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM free_stalled_studies();
    -- Nobody could renew while the store was down, so a restart gives everyone a new lease.
    expired := ARRAY(
        SELECT DISTINCT round_id FROM tickets
        WHERE lease_until < statement_timestamp()
          AND pg_postmaster_start_time() < statement_timestamp() - make_interval(secs => lease));
    queues := ARRAY(
        SELECT DISTINCT CASE WHEN r.state = 'reducing' THEN '' ELSE r.queue END FROM rounds r
        WHERE r.wakeups > 0 AND is_overdue(r, true));
END $$;

-- Charge a try, as `loss` says, to each candidate on a round's expired tickets, and free them.
CREATE FUNCTION expire_tickets(round bigint, loss jsonb, OUT expired int, OUT messages jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    r rounds;
    t tickets;
BEGIN
    SET LOCAL lock_timeout = '500ms';  -- one stuck round must not stall the rest
    expired := 0;
    messages := '[]';
    PERFORM lock_claims(round);
    SELECT * INTO r FROM rounds
    WHERE id = round AND state IN ('pinning', 'scoring') FOR NO KEY UPDATE;
    FOR t IN
        SELECT * FROM tickets
        WHERE round_id = r.id AND lease_until < statement_timestamp() FOR UPDATE
    LOOP
        expired := expired + 1;
        PERFORM store_failures(round, jsonb_agg(loss || jsonb_build_object('position', held)))
        FROM unnest(t.positions) held;
        messages := messages || drop_ticket(t.id);
    END LOOP;
    IF r.state = 'pinning' AND expired > 0 THEN
        UPDATE rounds SET pins = pins + 1 WHERE id = round;
        IF r.pins >= (loss->>'most')::int THEN
            messages := stop_round(round, 'aborted', format(
                'Reading the fingerprint failed again and again: %s.', loss->>'reason'), false);
        END IF;
    END IF;
    messages := messages || wake(round);
END $$;

-- The messages that are missing: overdue ones, and those for work that has become ready or has
-- found its first worker.
CREATE FUNCTION missing_messages(empty_queues text[]) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    r rounds;
    messages jsonb := '[]';
BEGIN
    SET LOCAL synchronous_commit = off;
    FOR r IN
        SELECT * FROM rounds waiting
        WHERE wakeups > 0 AND is_overdue(
            waiting, CASE WHEN state = 'reducing' THEN '' ELSE queue END = ANY (empty_queues))
        FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        IF r.state = 'reducing' OR slots_wanted(r) > 0 AND EXISTS (SELECT FROM workers_for(r)) THEN
            messages := messages || save_round(r, 1, r.sends + 1);
        ELSE
            UPDATE rounds SET wakeups = 0 WHERE id = r.id;
        END IF;
    END LOOP;
    FOR r IN
        SELECT * FROM rounds WHERE id = ANY (ARRAY(
            SELECT open.id
            FROM (SELECT DISTINCT unnest(queues) AS queue, owner_client_id AS client FROM workers
                  WHERE lease_until > statement_timestamp()) served,
                 LATERAL (SELECT * FROM rounds open
                          WHERE open.queue = served.queue AND open.ended_at IS NULL
                            AND (client IS NULL OR client = ANY (open.owner_client_ids))
                            AND open.wakeups = 0 OFFSET 0) open
            WHERE slots_wanted(ROW(open.*)::rounds) > 0))
        ORDER BY id FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        messages := messages || wake(r.id);
    END LOOP;
    RETURN messages;
END $$;
