-- Claiming candidates that nobody has scored or is measuring.
--
-- Callers hold `lock_claims`. Under it a key is either scored, held by one ticket, or free.
-- A held key has a row in claimed_keys, so a claim costs the same however many are in flight.
-- Those rows would halve the rate of very cheap candidates, so a few large claims go unlisted
-- until another claim meets one of their keys.

-- Taken by every change to the claims of rounds that may share Scores. It also holds off
-- pruning, as its holder may link to cached Scores.
CREATE FUNCTION lock_claims(round bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('unseat pruning')),
            pg_advisory_xact_lock(hashtextextended(scorer || ' ' || version || problem_key, 0))
    FROM rounds WHERE id = round;
END $$;

-- About a second of work: long enough to hide the claim's cost, short enough to take turns.
CREATE FUNCTION claim_size(r rounds) RETURNS int LANGUAGE plpgsql STABLE AS $$
DECLARE
    pace float8 := (SELECT c.pace FROM contexts c WHERE c.id = r.context_id);
    slots float8 := least(r.fleet_slots, slot_cap(r));
    size float8;
BEGIN
    IF r.batch_size IS NOT NULL THEN
        -- A batch call's cost may be nearly all overhead, so time says little about its size.
        size := least(r.batch_size, ceil(r.submitted / slots));
        IF r.timeout IS NOT NULL THEN  -- it bounds each call, which must fit well within it
            size := least(size, coalesce(r.timeout / 2 / pace, 1));
        END IF;
    ELSIF pace IS NOT NULL AND r.pruner IS NULL THEN  -- a pruner must see each result at once
        -- Claims shrink towards the end of a round, so that the slots finish together, but only
        -- until being uneven would cost less than more claims do.
        size := greatest(r.remaining / 2.0 / slots, r.submitted / 64.0 / slots, 0.02 / pace);
        size := least(size, 1 / pace, 2000);
    END IF;
    RETURN greatest(1, floor(size));
END $$;

-- The next entries to look at, in order and within 8 MB: the backlog's, or else the unseen.
CREATE FUNCTION next_entries(
    r rounds, most int, OUT positions int[], OUT keys uuid[], OUT from_backlog boolean
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    sizes int[];
    bytes bigint := 0;
BEGIN
    most := greatest(1, least(most, 8000000 / greatest(1, r.mean_bytes)));
    IF r.remaining > r.unseen THEN
        SELECT array_agg(e.position), array_agg(e.key), array_agg(octet_length(e.body))
        INTO positions, keys, sizes
        FROM (SELECT b.position FROM backlog b
              WHERE b.waits_for IS NULL AND b.round_id = r.id
                AND b.not_before <= statement_timestamp()
              ORDER BY b.waits_for, b.round_id, b.position LIMIT most) b,
             LATERAL (SELECT * FROM entries
                      WHERE round_id = r.id AND position = b.position LIMIT 1) e;
    END IF;
    from_backlog := positions IS NOT NULL;
    IF NOT from_backlog AND r.unseen > 0 THEN
        -- Only pinning finishes entries ahead of the cursor, and the counts show if it did.
        SELECT array_agg(e.position), array_agg(e.key), array_agg(e.size)
        INTO positions, keys, sizes
        FROM (SELECT e.position, e.key, octet_length(e.body) AS size FROM entries e
              WHERE e.round_id = r.id AND e.position >= r.cursor
                AND (r.cursor >= 0 AND r.unseen = r.submitted - r.cursor OR NOT EXISTS (
                    SELECT FROM outcomes o
                    WHERE o.round_id = r.id AND o.position = e.position OFFSET 0))
              ORDER BY e.position LIMIT most) e;
    END IF;
    IF (SELECT sum(size) FROM unnest(sizes) size) > 8000000 THEN
        FOR n IN 1 .. cardinality(sizes) LOOP
            bytes := bytes + sizes[n];
            IF bytes > 8000000 THEN
                positions := positions[:greatest(1, n - 1)];
                keys := keys[:greatest(1, n - 1)];
                EXIT;
            END IF;
        END LOOP;
    END IF;
END $$;

-- Give rows in claimed_keys to each unlisted claim that holds one of these keys.
CREATE FUNCTION list_claims_on(context bigint, wanted uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH met AS (
        UPDATE tickets t SET is_unlisted = false
        WHERE t.is_unlisted AND t.context_id = context
          AND EXISTS (SELECT unnest(wanted) INTERSECT SELECT unnest(t.keys))
        RETURNING t.id, t.keys
    )
    INSERT INTO claimed_keys (context_id, key, ticket_id) SELECT context, unnest(keys), id FROM met;
END $$;

-- Give outcomes to entries that need no measuring. One with no Score has failed or been pruned.
CREATE FUNCTION finish_entries(
    INOUT r rounds, positions int[], score_ids bigint[], score_values float8[], pruned bigint
) LANGUAGE plpgsql AS $$
BEGIN
    WITH finished AS (
        INSERT INTO outcomes (round_id, position, score_id, value, cached)
        SELECT r.id, *, score_id IS NOT NULL
        FROM unnest(positions, score_ids, score_values) given (position, score_id, value)
        RETURNING *
    )
    SELECT r.cached + count(score_id), r.failed + count(*) - count(score_id) - pruned,
           r.infeasible + count(score_id) FILTER (WHERE value IS NULL),
           greatest(r.best, max(value) FILTER (WHERE r.ranks_by_value))
    INTO r.cached, r.failed, r.infeasible, r.best FROM finished WHERE position >= 0;
    r.pruned := r.pruned + pruned;
    r.remaining := r.remaining - cardinality(positions);
END $$;

-- Deal with up to `most` entries: finish those that are cached or have failed, set aside those
-- that another claim holds, and give at most `size` that are free.
CREATE FUNCTION sort_entries(
    INOUT r rounds, ticket uuid, context bigint, size int, most int,
    OUT looked_at int, OUT positions int[], OUT keys uuid[]
) LANGUAGE plpgsql AS $$
DECLARE
    page record := next_entries(r, most);
    has_failures boolean;
    has_unlisted boolean;
    suspect int;
    sums record;
BEGIN
    looked_at := 0;
    IF page.positions IS NULL THEN
        RETURN;
    END IF;
    SELECT EXISTS (SELECT FROM failures WHERE round_id = r.id),
           EXISTS (SELECT FROM tickets WHERE is_unlisted AND context_id = context)
    INTO has_failures, has_unlisted;
    IF has_failures THEN  -- a suspect runs alone, so that whatever it does next is its own
        SELECT min(l.n) INTO suspect FROM unnest(page.keys) WITH ORDINALITY l (key, n),
            LATERAL (SELECT * FROM failures WHERE round_id = r.id AND key = l.key LIMIT 1) f
        WHERE f.status IS NULL AND (f.crashes > 0 OR f.retries > 2 OR f.losses > 1);
    END IF;
    IF has_unlisted THEN
        PERFORM list_claims_on(context, page.keys);
    END IF;
    -- The window puts the keys in order, in which a large index is quicker to probe.
    WITH given AS (
        SELECT *, row_number() OVER (PARTITION BY key ORDER BY position) > 1 AS is_repeat
        FROM unnest(page.positions, page.keys) WITH ORDINALITY l (position, key, n)
        WHERE suspect IS NULL OR n <= greatest(1, suspect - 1)
    ), looked AS (
        SELECT l.position, l.key, hit.id AS score_id, hit.value,
               hit.id IS NOT NULL OR ended.status IS NOT NULL AS is_answered,
               hit.id IS NULL AND ended.status = 'pruned' AS is_pruned,
               coalesce(
                   (SELECT ticket_id FROM claimed_keys WHERE context_id = context AND key = l.key),
                   CASE WHEN l.is_repeat AND context IS NOT NULL THEN ticket END
               ) AS waits_for
        FROM given l
        LEFT JOIN LATERAL (
            SELECT s.id, CASE WHEN s.feasible THEN s.value END AS value FROM scores s
            WHERE s.context_id = context AND s.key = l.key
              AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp()) LIMIT 1
        ) hit ON true
        LEFT JOIN LATERAL (
            SELECT status FROM failures WHERE has_failures AND round_id = r.id AND key = l.key LIMIT 1
        ) ended ON true
        OFFSET 0  -- or each use of waits_for would repeat its probe
    ), counted AS (
        SELECT *, NOT is_answered AND waits_for IS NULL AS is_free,
               NOT is_answered AND waits_for IS NOT NULL AS is_waiting,
               count(*) FILTER (WHERE NOT is_answered AND waits_for IS NULL)
                        OVER (ORDER BY position) AS free_so_far
        FROM looked
    )
    SELECT count(*) AS seen, max(position) AS last,
           count(*) FILTER (WHERE position >= 0 AND is_pruned) AS pruned,
           array_agg(position) FILTER (WHERE is_free) AS positions,
           array_agg(key) FILTER (WHERE is_free) AS keys,
           array_agg(position) FILTER (WHERE is_waiting) AS waiting,
           array_agg(waits_for) FILTER (WHERE is_waiting) AS holders,
           array_agg(position) FILTER (WHERE is_answered) AS answered,
           array_agg(score_id) FILTER (WHERE is_answered) AS score_ids,
           array_agg(value) FILTER (WHERE is_answered) AS score_values
    INTO sums FROM counted WHERE free_so_far <= size;
    IF sums.answered IS NOT NULL THEN
        r := finish_entries(r, sums.answered, sums.score_ids, sums.score_values, sums.pruned);
    END IF;
    IF sums.waiting IS NOT NULL THEN
        INSERT INTO backlog (round_id, position, waits_for)
        SELECT r.id, * FROM unnest(sums.waiting, sums.holders)
        ON CONFLICT (round_id, position) DO UPDATE SET waits_for = excluded.waits_for;
    END IF;
    IF page.from_backlog THEN
        DELETE FROM backlog
        WHERE round_id = r.id AND position = ANY ((SELECT sums.answered || sums.positions)::int[]);
    ELSE
        r.cursor := sums.last + 1;
        r.unseen := r.unseen - sums.seen;
    END IF;
    looked_at := sums.seen;
    positions := sums.positions;
    keys := sums.keys;
END $$;

-- Put the round's next free candidates on the ticket. `has_more` with none claimed means that it
-- gave up skipping, so as to let go of the lock.
CREATE FUNCTION claim(INOUT r rounds, ticket uuid, OUT has_more boolean) LANGUAGE plpgsql AS $$
DECLARE
    size int := claim_size(r);
    context bigint := CASE WHEN r.repeats = 1 AND NOT r.advisory THEN r.context_id END;
    skipped int := 0;
    free record;
    unlisted boolean := false;
BEGIN
    LOOP
        free := sort_entries(r, ticket, context, size, size + skipped);
        r := free.r;
        has_more := free.looked_at > 0;
        EXIT WHEN free.positions IS NOT NULL;
        skipped := skipped + free.looked_at;
        IF NOT has_more OR skipped >= 5000 THEN
            RETURN;
        END IF;
    END LOOP;
    IF context IS NOT NULL AND cardinality(free.keys) > 32 THEN
        SELECT count(*) < 4 INTO unlisted FROM tickets WHERE is_unlisted AND context_id = context;
    END IF;
    UPDATE tickets SET
        context_id = context, positions = free.positions, keys = free.keys, is_unlisted = unlisted
    WHERE id = ticket;
    IF context IS NOT NULL AND NOT unlisted THEN
        INSERT INTO claimed_keys (context_id, key, ticket_id)
        SELECT context, unnest(free.keys), ticket;
    END IF;
END $$;

-- Leave the ticket holding only these, and wake the rounds whose duplicates waited on it.
CREATE FUNCTION narrow_claim(t tickets, kept_positions int[], kept_keys uuid[]) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    other bigint;
    messages jsonb := '[]';
BEGIN
    IF cardinality(t.keys) = 0 THEN
        RETURN messages;
    END IF;
    IF NOT t.is_unlisted THEN
        DELETE FROM claimed_keys
        WHERE context_id = t.context_id AND key = ANY (t.keys) AND key <> ALL (kept_keys);
    END IF;
    UPDATE tickets SET
        positions = kept_positions, keys = kept_keys,
        is_unlisted = is_unlisted AND cardinality(kept_keys) > 0
    WHERE id = t.id;
    FOR other IN
        WITH woken AS (UPDATE backlog SET waits_for = NULL WHERE waits_for = t.id RETURNING round_id)
        SELECT DISTINCT round_id FROM woken WHERE round_id <> t.round_id
    LOOP
        messages := messages || wake(other);
    END LOOP;
    RETURN messages;
END $$;

-- End a ticket. What it held must already have an outcome, or be in the backlog.
CREATE FUNCTION drop_ticket(ticket uuid) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    t tickets;
BEGIN
    DELETE FROM tickets WHERE id = ticket RETURNING * INTO t;
    UPDATE rounds SET slots = slots - 1, starting_slots = starting_slots - (t.step = 0)::int
    WHERE id = t.round_id;
    RETURN narrow_claim(t, '{}', '{}');
END $$;
