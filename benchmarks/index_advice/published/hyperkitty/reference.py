"""HyperKitty's reference set, picked by a model from its statements and plans before any advice."""

BUDGET = 40_000_000

REFERENCE = [
    "hyperkitty_email (mailinglist_id, date) INCLUDE (id, sender_id, sender_name)",
    "hyperkitty_email (thread_id) INCLUDE (id)",
    "hyperkitty_email (sender_id, date) INCLUDE (id, mailinglist_id, sender_name)",
    "hyperkitty_email USING hash (id)",
    "hyperkitty_email (id) WHERE in_reply_to IS NOT NULL AND parent_id IS NULL",
    "hyperkitty_thread (mailinglist_id, date_active) INCLUDE (id, starting_email_id)",
    "hyperkitty_thread USING hash (id)",
    "hyperkitty_vote USING hash (email_id)",
    "hyperkitty_vote (user_id, value) INCLUDE (email_id)",
    "hyperkitty_sender USING hash (address)",
    "hyperkitty_tagging (tag_id) INCLUDE (thread_id, user_id)",
    "auth_user (upper(username::text))",
]
