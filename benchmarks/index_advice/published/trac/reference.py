"""Trac's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000

# The search of tickets and of comments gets nothing: either trigram index is over the budget.
OPEN = "WHERE coalesce(status, '') <> 'closed'"
REFERENCE = [
    # "My Tickets" looks for the user's comments, three times for each page.
    "ticket_change (author) INCLUDE (ticket) WHERE field = 'comment'",
    # The stock reports read the few open tickets. The predicate does the work, not the key.
    "ticket (priority) WHERE status <> 'closed'",
    # The query page wraps each column in coalesce().
    "ticket (coalesce(reporter, ''))",
    "ticket (coalesce(milestone, ''))",
    f"ticket (coalesce(owner, '')) {OPEN}",
    f"ticket (coalesce(component, '')) {OPEN}",
    "ticket USING gin (coalesce(summary, '') gin_trgm_ops)",
    f"ticket USING gin (coalesce(keywords, '') gin_trgm_ops, coalesce(cc, '') gin_trgm_ops) {OPEN}",
    "ticket_custom (name) INCLUDE (ticket, value) WHERE name IN ('parent', 'reviewer')",
    # Recent changes. A comment's update is no longer HOT: 7% more WAL records, 9% fewer buffers.
    "ticket (changetime)",
    # The roadmap and a milestone's page use the bare column, and need no visit to the table.
    "ticket (milestone) INCLUDE (id, status, owner, component)",
    # The timeline.
    "attachment (time)",
    # The list of known users, which is read again whenever an address changes.
    "session_attribute (name) INCLUDE (sid, value)"
    " WHERE authenticated = 1 AND name IN ('name', 'email')",
    # The parts of the search box that fit.
    "wiki USING gin (name gin_trgm_ops, author gin_trgm_ops, text gin_trgm_ops)",
    "ticket_custom USING gin (value gin_trgm_ops)",
    "attachment USING gin (filename gin_trgm_ops, description gin_trgm_ops, author gin_trgm_ops)",
]
