"""Mailman's reference set, model-picked from its statements and trial replays."""

BUDGET = 48_000_000

# It was picked before any advice. Over half of what remains joins a roster to its addresses, or
# searches users and addresses with one OR. Covering the keys of those tables made the joins worse.
REFERENCE = [
    # Each check of a membership also looks for a user who prefers the address.
    '"user" (_preferred_address_id, id) WHERE _preferred_address_id IS NOT NULL',
    # A list's members are scattered over the table, and even a roster's count reads every column.
    "member (list_id, role, address_id) INCLUDE (user_id, id, _member_id, moderation_action,"
    " preferences_id, bounce_score, last_bounce_received, last_warning_sent, total_warnings_sent)",
    # The search for members.
    "address USING gin (email gin_trgm_ops, display_name gin_trgm_ops)",
    # Held posts and bounces are stored and fetched by this.
    "message (message_id)",
    # Each sender is checked against all of the list's bans and all of the site's.
    "ban (list_id, email) INCLUDE (id)",
    # After each bounce: the new events, and the members whose delivery bounces have stopped.
    "bounceevent (id) WHERE NOT processed",
    "preferences (id) WHERE delivery_status = 3",
    # The moderators' queues. Only these keys are sure to have short values.
    "pendedkeyvalue (key, value, pended_id) WHERE key IN ('list_id', 'type', 'token_owner')",
    "_request (mailing_list_id, request_type, id)",
    # The site's few owners.
    '"user" (id) WHERE is_server_owner',
]
