"""Pages that are bounded by bytes as well as by rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from unseat.store.database import Connection

PAGE_BYTES = 8_000_000
PAGE_ROWS = 5000

# Postgres knows a stored text's length without reading it, so a row past the cut costs little.
_WITHIN_BYTES = """
    SELECT * FROM (SELECT *, sum(bytes) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) AS total
                   FROM ({query}) wanted) counted
    WHERE total - bytes < %(page_bytes)s ORDER BY place
"""


class Page(NamedTuple):
    rows: list[tuple[Any, ...]]
    #: Whether it reached the bound on bytes, so that rows may have been left out.
    is_full: bool

    def next_size(self, size: int) -> int:
        """How many rows to ask for next, so that the server counts few that it will not send."""
        return min(PAGE_ROWS, 2 * len(self.rows) if self.is_full else 8 * size)


def read_page(connection: Connection, query: str, parameters: Mapping[str, Any]) -> Page:
    """The query's rows, up to and including the one that fills a page.

    Its last two columns must be `place`, which orders the rows, and `bytes`. Both are cut off.
    """
    rows = connection.rows(
        _WITHIN_BYTES.format(query=query), {**parameters, "page_bytes": PAGE_BYTES}
    )
    return Page([row[:-3] for row in rows], bool(rows) and rows[-1][-1] >= PAGE_BYTES)
