"""Who is alive and what they hold: workers, and the leases of their tickets and resources."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from unseat.store.database import Connection, array
from unseat.store.records import WorkerRow

# A locked ticket is being written or expired, and the next heartbeat will tell which. The commit
# does not wait for the disk, since a write to one of these tickets would wait with it.
_RENEW = """
    WITH until AS (
        SELECT clock_timestamp() + make_interval(secs => %(lease)s) AS moment,
               set_config('synchronous_commit', 'off', true)
    ), worker AS (
        INSERT INTO workers (id, name, host, owner_client_id, slots, target_connections, queues,
                             paused_queues, serves, problems, lease_until)
        SELECT %(id)s, %(name)s, %(host)s, %(owner_client_id)s, %(slots)s, %(target_connections)s,
               %(queues)s, %(paused_queues)s, %(serves)s, %(problems)s, moment
        FROM until
        ON CONFLICT (id) DO UPDATE SET
            queues = excluded.queues, paused_queues = excluded.paused_queues,
            serves = excluded.serves, problems = excluded.problems,
            lease_until = excluded.lease_until
    ), renewed_tickets AS (
        UPDATE tickets SET lease_until = (SELECT moment FROM until) WHERE id IN (
            SELECT id FROM tickets WHERE id = ANY (%(held)s::uuid[]) FOR NO KEY UPDATE SKIP LOCKED)
    ), renewed_resources AS (
        UPDATE resource_leases SET lease_until = (SELECT moment FROM until)
        WHERE id = ANY (%(held)s::uuid[]) RETURNING id
    )
    SELECT id::text FROM tickets WHERE id = ANY (%(held)s::uuid[])
    UNION ALL SELECT id::text FROM renewed_resources
"""
_LIVE_WORKERS = """
    SELECT id::text, name, host, owner_client_id::text, slots, queues, serves, problems
    FROM workers WHERE lease_until > statement_timestamp() ORDER BY started_at
"""


@dataclass(frozen=True)
class Heartbeat:
    """What a worker says of itself."""

    id: str
    name: str
    host: str
    owner_client_id: str | None
    slots: int
    target_connections: int
    queues: list[str]
    paused_queues: list[str]
    serves: list[dict[str, Any]]
    problems: dict[str, str]


def renew(
    connection: Connection, worker: Heartbeat, held: Collection[str], lease: float
) -> set[str]:
    """Extend the worker's lease, and those of the tickets and resources that it still holds."""
    texts = {"serves": json.dumps(worker.serves), "problems": json.dumps(worker.problems)}
    rows = connection.execute(_RENEW, vars(worker) | texts | {"held": array(held), "lease": lease})
    return {id for (id,) in rows}


def sign_off(connection: Connection, worker_id: str) -> None:
    connection.execute(
        "DELETE FROM workers WHERE id = %s OR lease_until < now() - interval '1 day'", (worker_id,)
    )


def live_workers(connection: Connection) -> list[WorkerRow]:
    rows = connection.execute(_LIVE_WORKERS)
    return [WorkerRow._make((*row[:-2], *map(json.loads, row[-2:]))) for row in rows]


def busy_slots(connection: Connection) -> dict[int, int]:
    """How many slots each round has at work, by its id."""
    query = "SELECT round_id, count(*) FROM tickets WHERE lease_until > now() GROUP BY round_id"
    return dict(connection.execute(query).fetchall())


def take_lease(connection: Connection, id: str, resource: str, capacity: int, lease: float) -> bool:
    query = "SELECT lease_resource(%s, %s, %s, %s)"
    return bool(connection.execute(query, (id, resource, capacity, lease)).fetchall()[0][0])


def end_lease(connection: Connection, id: str) -> None:
    connection.execute("DELETE FROM resource_leases WHERE id = %s", (id,))
