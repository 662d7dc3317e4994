"""HyperKitty's reference set, picked by a model from its statements and plans before any advice."""

BUDGET = 40_000_000

# No index helps to find a list's first mail, as HyperKitty turns index scans off for that.
# Mails get no (date) INCLUDE (id): it lures a member's list of votes into walking every mail.
REFERENCE = [
    # A list's recent threads and mails, which most pages and every delivery go through.
    "hyperkitty_thread (mailinglist_id, date_active)"
    " INCLUDE (id, starting_email_id, thread_id, category_id)",
    "hyperkitty_email (mailinglist_id, date) INCLUDE (id, sender_id, sender_name)",
    # Any wider, or with the date in its key, and this tree grows a third level.
    "hyperkitty_email (thread_id, id) INCLUDE (date)",
    # Lookups and nested loops by key, where a hash saves a page each time.
    "hyperkitty_email USING hash (id)",
    "hyperkitty_thread USING hash (id)",
    "hyperkitty_sender USING hash (address)",
    "hyperkitty_vote USING hash (email_id)",
    "hyperkitty_vote USING hash (email_id) WHERE value = -1",
    "auth_user USING hash (id)",
    # Profiles and tags. Without the second, the planner starts from all of a list's mails.
    "hyperkitty_email (sender_id, date) INCLUDE (id, mailinglist_id, sender_name)",
    "hyperkitty_vote (user_id, value) INCLUDE (email_id)",
    "hyperkitty_lastview (user_id, view_date)",
    "hyperkitty_tagging (tag_id) INCLUDE (thread_id, user_id)",
    # Signing in, and the job that looks for replies without a parent.
    "auth_user (upper(username::text))",
    "auth_user (email)",
    "hyperkitty_email (id) WHERE in_reply_to IS NOT NULL AND parent_id IS NULL",
    # Polls skip the queue's emptied pages. The lock is left out, so taking a task stays HOT.
    "django_q_ormq (key)",
]
