-- Storing what a slot measured, and giving it its next claim, in one round trip.

-- Each ordinal counts from 1 among the ticket's candidates. The texts have a line for each Score.
CREATE FUNCTION store_scores(
    INOUT r rounds, t tickets, ordinals int[], durations float8[], score_values float8[],
    feasibles boolean[], details text, repeats text, traces text, files text, ranked_best float8,
    worker_name text, OUT first_id bigint
) LANGUAGE plpgsql AS $$
DECLARE
    -- Slices are copies in memory, where a subscript would fetch the stored array each time.
    positions int[] := t.positions[:];
    keys uuid[] := t.keys[:];
    sums record;
BEGIN
    WITH given AS MATERIALIZED (
        SELECT nextval('scores_id_seq') AS id, positions[g.n] AS position, g.*
        FROM unnest(ordinals, durations, score_values, feasibles, string_to_array(details, E'\n'),
                    string_to_array(repeats, E'\n', ''), string_to_array(traces, E'\n', ''),
                    string_to_array(files, E'\n', '')::uuid[])
             AS g (n, seconds, value, feasible, detail, samples, trace, files_id)
    ), stored AS (
        INSERT INTO scores (id, context_id, key, value, feasible, detail, seconds, samples,
                            worker, trace, files_id, expires_at)
        SELECT id, r.context_id, CASE WHEN t.context_id IS NOT NULL THEN keys[n] END, value,
               feasible, coalesce(detail, ''), seconds, samples, worker_name, trace, files_id,
               statement_timestamp() + make_interval(secs => r.ttl)
        FROM given
    ), linked AS (
        INSERT INTO outcomes (round_id, position, score_id, value, cached)
        SELECT r.id, position, id, CASE WHEN feasible THEN value END, false FROM given
    )
    SELECT min(id) AS first_id, count(*) FILTER (WHERE position >= 0) AS measured,
           count(*) FILTER (WHERE position >= 0 AND NOT feasible) AS infeasible,
           count(*) FILTER (WHERE position < 0 AND position = r.incumbent_position) AS remeasured,
           max(value) FILTER (WHERE position >= 0 AND feasible) AS best
    INTO sums FROM given;
    r.remaining := r.remaining - cardinality(ordinals);
    r.measured := r.measured + sums.measured;
    r.infeasible := r.infeasible + sums.infeasible;
    r.remeasured := r.remeasured + sums.remeasured;
    r.best := greatest(r.best, CASE WHEN r.ranks_by_value THEN sums.best ELSE ranked_best END);
    first_id := sums.first_id;
END $$;

-- Charge each candidate a try: it fails on its last one, and else returns to the backlog.
-- `given` is a list of objects, each an `AttemptFailure` with its kind's `Tries`.
CREATE FUNCTION store_failures(round bigint, given jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    g record;
    f failures;
    used int;
    is_pruned boolean;
BEGIN
    FOR g IN
        SELECT one.*, (SELECT key FROM entries WHERE round_id = round AND position = one.position)
        FROM jsonb_to_recordset(given) AS one (
            position int, counter text, most int, status text, made_progress boolean,
            reason text, traceback text, retry_after float8, seconds float8, worker text,
            trace text)
    LOOP
        INSERT INTO failures AS old (round_id, key, position, crashes, retries, losses, reason)
        VALUES (round, g.key, g.position, (g.counter = 'crashes')::int,
                (g.counter = 'retries')::int, (g.counter = 'losses')::int, '')
        ON CONFLICT (round_id, key) DO UPDATE SET
            crashes = old.crashes + excluded.crashes, losses = old.losses + excluded.losses,
            retries = CASE WHEN g.made_progress THEN 0 ELSE old.retries END + excluded.retries
        RETURNING * INTO f;
        used := CASE g.counter WHEN 'crashes' THEN f.crashes WHEN 'retries' THEN f.retries
                               WHEN 'losses' THEN f.losses ELSE 1 END;
        UPDATE failures SET
            position = g.position, traceback = g.traceback, seconds = g.seconds, worker = g.worker,
            trace = g.trace, finished_at = statement_timestamp(),
            status = CASE WHEN used >= g.most THEN g.status END,
            reason = concat(g.reason, CASE WHEN used > 1 THEN ' (tried ' || used || ' times)' END)
        WHERE round_id = round AND key = g.key AND status IS NULL;
        IF used >= g.most OR f.status IS NOT NULL THEN
            INSERT INTO outcomes (round_id, position, cached) VALUES (round, g.position, false);
            is_pruned := coalesce(f.status, g.status) = 'pruned';
            UPDATE rounds SET
                remaining = remaining - 1, pruned = pruned + (g.position >= 0 AND is_pruned)::int,
                failed = failed + (g.position >= 0 AND NOT is_pruned)::int
            WHERE id = round;
        ELSE
            INSERT INTO backlog (round_id, position, not_before)
            VALUES (round, g.position, statement_timestamp() + make_interval(
                secs => (g.counter = 'retries')::int
                        * least(3600, coalesce(g.retry_after, 0.5 * 2 ^ (used - 1)))));
        END IF;
    END LOOP;
END $$;

-- Store a slot's report. Then, as `next` says: `keep` the candidates in `kept`, `claim` more
-- while the round has the turn, or `stop`. `fate` comes back as held, ended or lost.
--
-- The step is the fence. A ticket that is gone or at another step changes nothing, and one that
-- is a step ahead shows that this call has already committed, so only its answer is given again.
CREATE PROCEDURE report_and_claim(
    round bigint, ticket uuid, known_step int, worker uuid, lease float8, next text,
    ordinals int[], durations float8[], score_values float8[], feasibles boolean[], details text,
    repeats text, traces text, files text, worker_name text, ranked_best float8, new_pace float8,
    failed jsonb, handed_back int[], kept int[],
    INOUT fate text = NULL, INOUT messages jsonb = NULL, INOUT round_timeout float8 = NULL,
    INOUT claimed text = NULL, INOUT bodies text = NULL
) LANGUAGE plpgsql AS $$
DECLARE
    r rounds;
    t tickets;
    result record;
    first_score bigint;
    is_last boolean;
BEGIN
    SET LOCAL synchronous_commit = off;
    fate := 'lost';
    messages := '[]';
    PERFORM lock_claims(round);
    SELECT * INTO r FROM rounds
    WHERE id = round AND state IN ('pinning', 'scoring') FOR NO KEY UPDATE;
    SELECT * INTO t FROM tickets WHERE id = ticket AND round_id = r.id FOR UPDATE;
    IF t.id IS NULL OR t.step NOT IN (known_step, known_step + 1) THEN
        RETURN;
    END IF;
    fate := 'held';
    round_timeout := r.timeout;
    is_last := cardinality(ordinals) = r.remaining;
    IF t.step = known_step THEN
        -- Each step is skipped when it has nothing to do: starting one costs more than a row does.
        IF failed <> '[]' THEN
            PERFORM store_failures(round, failed);
            SELECT * INTO r FROM rounds WHERE id = round;
        END IF;
        IF cardinality(ordinals) > 0 THEN
            result := store_scores(r, t, ordinals, durations, score_values, feasibles,
                                   details, repeats, traces, files, ranked_best, worker_name);
            r := result.r;
            first_score := result.first_id;
        END IF;
        IF cardinality(handed_back) > 0 THEN
            INSERT INTO backlog (round_id, position) SELECT round, unnest(handed_back);
        END IF;
        IF new_pace IS NOT NULL OR cardinality(ordinals) > 0 THEN
            UPDATE contexts SET
                pace = coalesce(new_pace, pace), scores = scores + cardinality(ordinals)
            WHERE id = r.context_id;
        END IF;
        IF cardinality(t.keys) > 0 THEN
            messages := narrow_claim(t, ARRAY(SELECT t.positions[n] FROM unnest(kept) n),
                                        ARRAY(SELECT t.keys[n] FROM unnest(kept) n));
        END IF;
        -- A slot goes to a waiting round that has none, or at least two fewer than this one.
        IF next = 'claim' AND (is_last OR r.slots > 1 AND r.slots > slot_cap(r)
                               OR t.step > 0 AND is_outranked(r, greatest(1, r.slots - 1), worker))
        THEN
            next := 'stop';
        END IF;
        IF next = 'claim' THEN
            result := claim(r, ticket);
            r := result.r;
            next := CASE WHEN result.has_more THEN 'keep' ELSE 'stop' END;
        END IF;
        IF next = 'stop' THEN
            fate := 'ended';
            DELETE FROM tickets WHERE id = ticket;
            r.slots := r.slots - 1;
        ELSE
            UPDATE tickets SET
                step = step + 1, lease_until = clock_timestamp() + make_interval(secs => lease)
            WHERE id = ticket;
        END IF;
        r.starting_slots := r.starting_slots - (t.step = 0)::int;
        messages := messages || wake_locked(r, true);
    END IF;

    -- Nothing that is shared stays locked while the disk and the network take their time.
    COMMIT;
    IF fate = 'held' AND cardinality(kept) = 0 THEN
        SELECT string_agg(held::text, ' '), string_agg(e.body, E'\n') INTO claimed, bodies
        FROM tickets, unnest(positions) held,
             LATERAL (SELECT body FROM entries WHERE round_id = round AND position = held LIMIT 1) e
        WHERE id = ticket;
    END IF;
    -- A row lock is a write, so this transaction's commit waits until the Scores are on disk.
    -- A round's last ones get there with its decision, which comes next.
    IF first_score IS NOT NULL AND NOT is_last THEN
        PERFORM FROM scores WHERE id = first_score FOR KEY SHARE;
    END IF;
END $$;
