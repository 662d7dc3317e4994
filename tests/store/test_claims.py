"""The store's claims, driven through any order of slots that claim, write, hand back and die."""

import contextlib
import random
import uuid
from collections import Counter

import pytest

from support import scripted
from unseat.store.database import Database
from unseat.store.queue.recovery import expire_tickets, missing_messages
from unseat.store.queue.results import (
    AttemptFailure,
    Measured,
    Report,
    TicketLost,
    report_and_claim,
)
from unseat.store.queue.tickets import Ticket, grant_tickets
from unseat.store.queue.workers import Heartbeat, renew
from unseat.store.rounds.history import open_rounds
from unseat.workers.reducer import reduce_study


@pytest.mark.parametrize("seed", range(8))
def test_no_candidate_is_ever_held_or_stored_twice(fleet, seed):
    rng = random.Random(seed)
    # Overlapping lists with duplicates. At the quick pace, claims are large enough to go unlisted.
    lists = [[rng.randrange(500) for _ in range(rng.randrange(1, 400))] for _ in range(3)]
    pace, tickets, stored = rng.choice([1e-5, 3e-4, 3e-3]), [], Counter()
    with fleet.connect() as client, contextlib.closing(Database(fleet.database_url)) as database:
        rounds = [
            client.study(f"{seed}/{n}", scripted.echo, seed).submit(each)
            for n, each in enumerate(lists)
        ]

        def start_slot(round):
            offered = [Ticket(str(uuid.uuid4()), round, str(uuid.uuid4()), 600)]
            tickets.extend(database.autocommit(grant_tickets, offered, may_defer=False)[0])

        def write(ticket):
            items = list(ticket.items)
            done = rng.randint(0, len(items)) if rng.random() < 0.4 else len(items)
            report = Report(
                [Measured(i, "0", i.body, "t", "", "") for i in items[:done]], pace=pace
            )
            rest = items[done:]
            if rest and rng.random() < 0.3:
                report.failures = [AttemptFailure(rest.pop(), "retry", "", None, 0, True)]
            report.kept = rest[: rng.randint(0, len(rest))]
            then = "keep" if report.kept else rng.choice(["claim", "claim", "stop"])
            before = Ticket(**vars(ticket))
            is_held, _ = database.autocommit(report_and_claim, ticket, report, then)
            stored.update(item.body for item in items[:done])
            if not is_held:
                tickets.remove(ticket)
            elif rng.random() < 0.2:  # its answer was lost, and it is sent again
                database.autocommit(report_and_claim, before, report, then)
                assert before.items == ticket.items

        def die(ticket):
            fleet.sql("UPDATE tickets SET lease_until = '2000-01-01' WHERE id = %s", ticket.id)
            database.autocommit(expire_tickets, ticket.round.id)
            tickets.remove(ticket)
            with pytest.raises(TicketLost):
                database.autocommit(report_and_claim, ticket, Report(), "claim")

        deaths = 4
        while scoring := [r for r in database.autocommit(open_rounds) if r.state == "scoring"]:
            tickets[:] = [t for t in tickets if t.round.id in {r.id for r in scoring}]
            if not tickets or rng.random() < 0.3:
                start_slot(rng.choice(scoring))
            elif deaths and rng.random() < 0.05:
                deaths -= 1
                die(rng.choice(tickets))
            else:
                write(rng.choice(tickets))
            held = Counter(item.body for ticket in tickets for item in ticket.items)
            assert max((held + stored).values(), default=1) == 1

        for row in database.autocommit(open_rounds):
            database.autocommit(reduce_study, row.id)
        for round, candidates in zip(rounds, lists, strict=True):
            assert [score.value for _, score in round.wait(10).scored()] == candidates
    assert set(stored) == {str(candidate) for each in lists for candidate in each}
    for table in ("tickets", "claimed_keys", "backlog"):
        assert fleet.sql(f"SELECT * FROM {table}") == []


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_slot_gives_way_only_to_a_round_that_its_worker_would_take_now(fleet, is_paused):
    with fleet.connect() as client, contextlib.closing(Database(fleet.database_url)) as database:
        rounds = [
            client.study(f"{is_paused}/{n}", scorer, is_paused).submit([1, 2, 3])
            for n, scorer in enumerate([scripted.echo, scripted.scaled])
        ]
        own, other = database.autocommit(open_rounds)
        worker = str(uuid.uuid4())
        queues, paused = [own.queue, other.queue], [other.queue] * is_paused
        beat = Heartbeat(worker, "w", "h", None, 1, 1, queues, paused, [], {})
        database.autocommit(renew, beat, [], 600)
        database.autocommit(missing_messages, [])
        ticket = Ticket(str(uuid.uuid4()), own, worker, 600)
        database.autocommit(grant_tickets, [ticket], may_defer=False)
        database.autocommit(report_and_claim, ticket, Report(), "claim")

        report = Report([Measured(ticket.items[0], "0", "1", "t", "", "")])
        is_held, _ = database.autocommit(report_and_claim, ticket, report, "claim")

        for round in rounds:
            round.cancel()
        fleet.sql("DELETE FROM workers")
    assert is_held == is_paused


def test_tickets_that_are_asked_for_again_are_granted_once(fleet):
    with fleet.connect() as client, contextlib.closing(Database(fleet.database_url)) as database:
        round = client.study("again", scripted.echo, "again").submit([1, 2, 3])
        (row,) = database.autocommit(open_rounds)
        offered = [Ticket(str(uuid.uuid4()), row, str(uuid.uuid4()), 600) for _ in range(2)]
        answers = [database.autocommit(grant_tickets, offered, may_defer=True)[0] for _ in range(2)]
        slots = fleet.sql("SELECT slots, starting_slots FROM rounds WHERE id = %s", row.id)
        round.cancel()
    assert (answers, slots) == ([offered, offered], [(2, 2)])


def test_each_call_of_a_slot_writes_its_round_once(fleet):
    with fleet.connect() as client, contextlib.closing(Database(fleet.database_url)) as database:
        round = client.study("once", scripted.echo, "once").submit([1, 2, 1])
        (row,) = database.autocommit(open_rounds)
        fleet.sql(
            """
            CREATE TABLE writes ();
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO writes DEFAULT VALUES; RETURN NULL; END';
            CREATE TRIGGER note AFTER UPDATE ON rounds FOR EACH ROW EXECUTE FUNCTION note()
            """
        )
        ticket = Ticket(str(uuid.uuid4()), row, str(uuid.uuid4()), 600)
        database.autocommit(grant_tickets, [ticket], may_defer=False)
        calls, is_held = 1, True
        while is_held:
            report = Report([Measured(item, "0", item.body, "t", "", "") for item in ticket.items])
            is_held, messages = database.autocommit(report_and_claim, ticket, report, "claim")
            calls += 1
        writes = len(fleet.sql("DELETE FROM writes RETURNING 1"))
        fleet.sql("DROP FUNCTION note CASCADE; DROP TABLE writes")
        database.autocommit(reduce_study, row.id)
        counts = round.wait(10).counts
    assert (writes, [message.task for message in messages]) == (calls, ["reduce"])
    assert (counts.measured, counts.cached) == (2, 1)
