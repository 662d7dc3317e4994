-- When a round wants more slots, and how a worker gives it some.
--
-- A message only wakes a worker. The slots that it starts then claim again and again without one.
--
-- A write of a round's row costs as much as several reads. So a caller locks the row, counts in its
-- copy `r`, and gives that to `wake_locked`, which writes it once.

-- The live workers that would measure this round.
CREATE FUNCTION workers_for(r rounds) RETURNS SETOF workers LANGUAGE sql STABLE AS $$
    SELECT * FROM workers w
    WHERE r.queue = ANY (w.queues) AND w.lease_until > statement_timestamp()
      AND (w.owner_client_id IS NULL OR w.owner_client_id = ANY (r.owner_client_ids))
      AND w.id <> ALL (r.declined_by)
$$;

-- The most slots that the round may have, or null for no limit.
-- Rounds on one target split its connections between them.
CREATE FUNCTION slot_cap(r rounds) RETURNS int LANGUAGE plpgsql STABLE AS $$
DECLARE
    rivals int;
    connections int;
BEGIN
    IF r.target IS NULL THEN
        RETURN r.max_concurrency;
    END IF;
    SELECT count(*) INTO rivals FROM rounds other
    WHERE (other.wakeups > 0 OR other.slots > 0) AND other.target = r.target AND other.id <> r.id;
    SELECT max(target_connections) INTO connections FROM workers_for(r);
    RETURN least(r.max_concurrency, greatest(1, connections / (rivals + 1)));
END $$;

-- How many more slots would find work now. Under 20 ms of work is not worth a slot.
CREATE FUNCTION slots_wanted(r rounds) RETURNS int LANGUAGE plpgsql STABLE AS $$
DECLARE
    ready int := r.unseen;
    share float8;
BEGIN
    IF r.state <> 'scoring' THEN
        RETURN (r.state = 'pinning' AND r.slots = 0)::int;
    END IF;
    IF r.remaining > r.unseen THEN
        SELECT ready + count(*) INTO ready FROM (
            SELECT FROM backlog
            WHERE waits_for IS NULL AND round_id = r.id AND not_before <= statement_timestamp()
            LIMIT 1000) due;
    END IF;
    SELECT least(1, pace / 0.02) INTO share FROM contexts WHERE id = r.context_id;
    RETURN greatest(0, least(slot_cap(r) - r.slots, ceil(ready * share) - r.starting_slots));
END $$;

-- Whether another round, which this worker would take, waits for a slot and has fewer than `below`.
CREATE FUNCTION is_outranked(r rounds, below int, worker uuid) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM workers w JOIN rounds other ON other.queue = ANY (w.queues)
        WHERE w.id = worker AND other.wakeups > 0 AND other.slots < below AND other.id <> r.id
          AND other.state <> 'reducing' AND w.id <> ALL (other.declined_by)
          AND other.queue <> ALL (w.paused_queues)
          AND (w.owner_client_id IS NULL OR w.owner_client_id = ANY (other.owner_client_ids)));
END $$;

-- Write the round's state and counts, and note that its message is about to be sent this many
-- times. Gives the copies, each the fields of a `Message`.
CREATE FUNCTION save_round(r rounds, copies int, attempt int) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    message jsonb;
BEGIN
    IF copies > 0 THEN
        r.wakeups := copies;
        r.sends := attempt;
        r.sent_at := clock_timestamp();
    END IF;
    UPDATE rounds SET
        state = r.state, finished_at = r.finished_at, best = r.best,
        cursor = r.cursor, unseen = r.unseen, remaining = r.remaining,
        measured = r.measured, cached = r.cached, failed = r.failed, pruned = r.pruned,
        infeasible = r.infeasible, remeasured = r.remeasured,
        slots = r.slots, starting_slots = r.starting_slots, fleet_slots = r.fleet_slots,
        wakeups = r.wakeups, sends = r.sends, sent_at = r.sent_at
    WHERE id = r.id;
    IF copies = 0 THEN
        RETURN '[]';
    END IF;
    SELECT jsonb_build_array(
        CASE r.state WHEN 'pinning' THEN 'prepare' WHEN 'scoring' THEN 'score' ELSE 'reduce' END,
        name, r.number, r.id, CASE WHEN r.state <> 'reducing' THEN r.queue END)
    INTO message FROM studies WHERE id = r.study_id;
    RETURN to_jsonb(array_fill(message, ARRAY[copies]));
END $$;

-- The messages that a round needs now: its reducer's, or some for more slots if none is on its
-- way. Its row is locked, so exactly one caller finds that it has finished.
CREATE FUNCTION wake_locked(r rounds, is_unsaved boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    copies int;
BEGIN
    IF r.state = 'scoring' AND r.remaining = 0 THEN
        r.state := 'reducing';
        r.finished_at := clock_timestamp();
        RETURN save_round(r, 1, 1);
    END IF;
    copies := CASE WHEN r.wakeups = 0 THEN slots_wanted(r) ELSE 0 END;
    IF copies > 0 THEN
        -- Each message is a round trip for its sender, so a large fleet is woken in waves.
        SELECT count(*) INTO copies FROM (SELECT FROM workers_for(r) LIMIT least(copies, 8)) w;
    END IF;
    RETURN CASE WHEN copies > 0 OR is_unsaved THEN save_round(r, copies, 1) ELSE '[]' END;
END $$;

CREATE FUNCTION wake(round bigint) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    r rounds;
BEGIN
    SELECT * INTO r FROM rounds
    WHERE id = round AND state IN ('pinning', 'scoring') FOR NO KEY UPDATE;
    RETURN wake_locked(r, false);
END $$;

-- Answer a wake-up: make a ticket for each offered slot that the round can use.
-- The worker names the tickets, so that a repeat of this call finds them.
CREATE FUNCTION grant_tickets(
    round bigint, known_state text, known_pins int, known_final boolean, worker uuid,
    offered uuid[], may_defer boolean, lease float8, OUT granted int, OUT messages jsonb
) LANGUAGE plpgsql AS $$
DECLARE
    r rounds;
BEGIN
    -- A ticket that a crash undoes is refused at its first use, so the disk can wait.
    SET LOCAL synchronous_commit = off;
    messages := '[]';
    SELECT * INTO r FROM rounds
    WHERE id = round AND state IN ('pinning', 'scoring') FOR NO KEY UPDATE;
    granted := 0;
    IF r.slots > 0 THEN
        -- As a subquery the array has no known length, so one plan is kept for every call.
        SELECT count(*) INTO granted FROM tickets WHERE id = ANY ((SELECT offered)::uuid[]);
    END IF;
    IF r.id IS NULL OR granted > 0 THEN
        RETURN;
    END IF;
    IF (r.state, r.pins, r.finalists IS NOT NULL) = (known_state, known_pins, known_final)
       AND NOT (may_defer AND r.slots > 0 AND is_outranked(r, r.slots, worker)) THEN
        granted := least(cardinality(offered), slots_wanted(r));
    END IF;
    INSERT INTO tickets (id, round_id, lease_until)
    SELECT unnest(offered[:granted]), round, clock_timestamp() + make_interval(secs => lease);
    r.slots := r.slots + granted;
    r.starting_slots := r.starting_slots + granted;
    r.wakeups := greatest(0, r.wakeups - 1);
    r.sends := 1;
    r.sent_at := clock_timestamp();
    SELECT coalesce(sum(w.slots), 1) INTO r.fleet_slots FROM workers_for(r) w;
    messages := wake_locked(r, true);
END $$;
