"""pretalx's reference set, picked by a model from its statements and plans before any advice."""

BUDGET = 40_000_000

# Slots and the activity log get nothing: they take the most writes, and each index that was tried
# on them saved about as many buffers as it cost. last_login is in no index, so logins stay HOT.
REFERENCE = [
    # Addresses, codes and slugs are compared without case, which no index of pretalx's serves.
    "event_event (upper(slug::text))",
    "person_user (upper(email::text))",
    "person_user (upper(code::text) text_pattern_ops)",
    "submission_submission (upper(code::text) text_pattern_ops)",
    "person_user (pw_reset_token) WHERE pw_reset_token IS NOT NULL",
    # The search boxes.
    "person_user USING gin (upper(name::text) gin_trgm_ops, upper(email::text) gin_trgm_ops)",
    "submission_submission USING gin (upper(title::text) gin_trgm_ops)",
    # Most of the rest is nested loops into these two keys, where a hash saves one page in three.
    "person_user USING hash (id)",
    "submission_submission USING hash (id)",
    # Counts and joins that then need no visit to the table.
    "submission_submission (event_id, state) INCLUDE (id)",
    "submission_submission (id) INCLUDE (state, event_id)",
    "submission_submission (track_id) INCLUDE (id)",
    "submission_speakerrole (user_id, submission_id)",
    "submission_speakerrole (submission_id) INCLUDE (user_id)",
    "submission_review (submission_id) INCLUDE (id, user_id)",
    "mail_queuedmail_submissions (submission_id, queuedmail_id)",
    # A speaker's profile, an event's current schedule and its outbox.
    "person_speakerprofile (event_id, user_id)",
    "schedule_schedule (event_id, published) INCLUDE (id) WHERE published IS NOT NULL",
    "mail_queuedmail (event_id, id) WHERE sent IS NULL",
]
